"""Markers: the columns that set one cluster apart from the other rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._array.device import Host
from .._families.results import Clusters
from .._input.schema import Schema

LEAST_EFFECT = 0.2
_PSEUDO_COUNT = 0.5  # added over the rows of the smaller side, so that a fold change is finite


@dataclass(frozen=True)
class Marker:
    """A column that sets one cluster apart.

    `mean` and `others` are its means in that cluster and in all other rows, in the caller's
    units. `effect` is their difference in standard deviations of the column. `lowest` and
    `highest` span the other clusters' means: a cluster between them stands apart with no effect.
    `kept` is False for a column that differs but has no weight in the fit.

    A category is marked by one `level`, and its means are the shares of rows that have it.

    For counts, means are of rows brought to the median total, and `effect` is on the logarithmic
    scale of the fit. `fold_change` is `mean` over `others`, each with half a count added over the
    rows of the smaller side. `expressed` and `others_expressed` are the shares of rows in which the
    count is not zero.
    """

    name: str
    column: int
    effect: float
    mean: float
    others: float
    lowest: float
    highest: float
    kept: bool
    level: str | None = None
    fold_change: float | None = None
    expressed: float | None = None
    others_expressed: float | None = None


class Contrasts(NamedTuple):
    """One cluster against the other rows, in every encoded column (p,)."""

    effect: Host
    strength: Host  # the size of the effect, or of the gap to the nearest cluster if that is more
    mean: Host
    others: Host
    lowest: Host
    highest: Host
    fold_change: Host | None = None
    expressed: Host | None = None
    others_expressed: Host | None = None


def contrasts(clusters: Clusters, k: int) -> Contrasts:
    is_other = (clusters.mass > 0) & (np.arange(len(clusters.mass)) != k)
    rest = np.flatnonzero(is_other) if is_other.any() else np.array([k])
    cells = clusters.mass[:, None] if clusters.known is None else clusters.known
    shares = (cells[rest] + 1e-300) / (cells[rest] + 1e-300).sum(axis=0)

    def elsewhere(values: Host) -> Host:
        return (shares * values[rest]).sum(axis=0)

    std = np.where(clusters.std > 0, clusters.std, np.inf)
    effect = (clusters.means[k] - elsewhere(clusters.means)) / std * (cells[k] > 0)
    nearest = np.abs(clusters.means[k] - clusters.means[rest]).min(axis=0) / std * (cells[k] > 0)
    are_counts = clusters.raw is not None and len(clusters.raw) > 1
    means = clusters.raw[1] if clusters.raw is not None and are_counts else clusters.means
    span = means[rest].min(axis=0), means[rest].max(axis=0)
    found = Contrasts(
        effect, np.maximum(np.abs(effect), nearest), means[k], elsewhere(means), *span
    )
    if clusters.raw is None or not are_counts:
        return found
    pseudo = _PSEUDO_COUNT / max(min(clusters.mass[k], clusters.mass[rest].sum()), 1)
    return found._replace(
        fold_change=(found.mean + pseudo) / (found.others + pseudo),
        expressed=clusters.raw[2, k],
        others_expressed=elsewhere(clusters.raw[2]),
    )


def markers(
    clusters: Clusters, schema: Schema, k: int, count: int, raised_only: bool = False
) -> dict[int, Marker]:
    """Return a cluster's markers by their encoded columns, strongest first.

    They are ranked within the cluster, so a small one's show whatever their overall importance.
    A dropped column counts too, if its difference is beyond chance.
    """
    found = contrasts(clusters, k)
    mass = clusters.mass[k]
    cells = mass if clusters.known is None else clusters.known[k]
    strength = np.maximum(found.effect, 0) if raised_only else found.strength
    if found.fold_change is not None:
        # A common word can be higher in counts, and lower in a row scaled to length 1.
        strength = strength * (found.effect * (found.fold_change - 1) >= 0)
    z_scores = strength * np.sqrt(cells * (1 - mass / clusters.mass.sum()))
    chance = np.sqrt(2 * np.log(100 * clusters.means.size))
    strength = strength * (clusters.support | (z_scores > chance))
    for j in schema.levelled:
        levels = slice(*np.searchsorted(schema.owners, [j, j + 1]))
        strength[levels] = _of_best_level(strength[levels], found.effect[levels])
    top = np.argsort(-strength, kind="stable")[:count]
    top = top[strength[top] >= min(LEAST_EFFECT, max(strength.max(), 1e-9))]
    return {j: _marker(found, clusters, schema, j) for j in top.tolist()}


def _of_best_level(strength: Host, effects: Host) -> Host:
    """A category is marked once: by a level that the cluster has, unless one it lacks says more."""
    best = np.argmax(strength * np.where(effects > 0, 2, 1))
    return strength * (np.arange(len(strength)) == best)


def _marker(found: Contrasts, clusters: Clusters, schema: Schema, j: int) -> Marker:
    own = int(schema.owners[j])
    values = {name: float(x[j]) for name, x in found._asdict().items() if x is not None}
    del values["strength"]
    kept = bool(clusters.support[j])
    return Marker(schema.name(own), own, kept=kept, level=schema.level(j), **values)
