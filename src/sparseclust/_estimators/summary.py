"""`summary()`: each cluster's size and markers, as data, text and HTML."""

import math
from dataclasses import asdict, dataclass, field
from html import escape
from itertools import islice
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np

from .._array.device import Host
from .._data.schema import Schema
from .._refine.results import Clusters
from .wording import aligned, html_block, html_row, listed, printable, verdict_in_words

if TYPE_CHECKING:
    from .base import BaseClusterer

_LEAST_EFFECT = 0.2
_NAMES_SHOWN = 12
_LINE = 100
_DROPPED = "(dropped)"
_HEADINGS = ("column", "effect", "mean", "other rows", "other clusters")


@dataclass(frozen=True)
class Marker:
    """A column that sets one cluster apart.

    `mean` and `others` are its means in that cluster and in all other rows, in the caller's
    units. `effect` is their difference in standard deviations of the column. `lowest` and
    `highest` span the other clusters' means: a cluster between them stands apart with no effect.
    `kept` is False for a column that differs but has no weight in the fit.

    A category is marked by one `level`, and its means are the shares of rows that have it.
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


@dataclass(frozen=True)
class ClusterSummary:
    """One cluster. Under `sample_weight`, `size` is its total weight, rounded."""

    label: int
    size: int
    share: float
    markers: list[Marker]


@dataclass(frozen=True, repr=False)
class Summary:
    """What a fit found. Print it, show it in a notebook, or read its fields.

    Attributes
    ----------
    clusters : list of ClusterSummary
    kept : list of str
        The names of the kept columns, most important first.
    n_features : int
    settings : dict
        The values that the fit chose or used: `penalty` or `l1_bound`, `scaling`, `m`, `df`, and
        `metric` if it is the cosine.
    evidence : float
    verdict : str
        In words: whether these are separate groups, or slices of one cloud.
    touching : list of (int, int)
        The pairs of clusters that run into each other.
    difference : str or None
        For a model from `alternatives`, how its grouping differs from the first.
    is_weighted : bool
        Whether sizes and shares are of `sample_weight`.
    ignored : dict
        The columns that were left out, each with the reason.
    """

    estimator: str
    clusters: list[ClusterSummary]
    kept: list[str]
    n_features: int
    settings: dict[str, Any]
    evidence: float
    verdict: str
    touching: list[tuple[int, int]]
    difference: str | None = None
    is_weighted: bool = False
    ignored: dict[str, str] = field(default_factory=dict)

    def to_records(self) -> list[dict[str, Any]]:
        """Return one dict for each marker, ready for `pandas.DataFrame` or `polars.DataFrame`."""
        return [
            {"cluster": cluster.label, "size": cluster.size, **asdict(marker)}
            for cluster in self.clusters
            for marker in cluster.markers
        ]

    def __repr__(self) -> str:
        cells = [_cells(marker) for cluster in self.clusters for marker in cluster.markers]
        head, *rows = aligned([_HEADINGS, *cells])
        remaining = iter(rows)
        lines = [self._title(), fill(self.verdict, _LINE)]
        for cluster in self.clusters:
            lines += ["", _caption(cluster, self.is_weighted)]
            lines += [head, *islice(remaining, len(cluster.markers))] if cluster.markers else []
        return "\n".join([*lines, "", *self._footer()])

    def _repr_html_(self) -> str:
        rows = []
        for cluster in self.clusters:
            caption = _caption(cluster, self.is_weighted)
            rows.append(f'<tr><th colspan="5" style="text-align:left">{caption}</th></tr>')
            rows += [html_row("td", _cells(marker)) for marker in cluster.markers]
        head = html_row("th", _HEADINGS)
        table = f"<table><thead>{head}</thead><tbody>{''.join(rows)}</tbody></table>"
        footer = "<br>".join(map(escape, self._footer()))
        title = f"<b>{escape(self._title())}</b><p>{escape(self.verdict)}</p>"
        return html_block(f"{title}{table}<p>{footer}</p>")

    def _title(self) -> str:
        return f"{self.estimator}: {len(self.clusters)} cluster{'s' * (len(self.clusters) > 1)}"

    def _footer(self) -> list[str]:
        markers = [marker for cluster in self.clusters for marker in cluster.markers]
        used = ", ".join(
            f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}"
            for name, value in self.settings.items()
        )
        ignored = [f"{name} ({reason})" for name, reason in self.ignored.items()]
        lines = [
            "Effect is the difference from the other rows, in standard deviations"
            if markers
            else None,
            f"{_DROPPED} marks a column that differs, but was not used to form the clusters"
            if not all(marker.kept for marker in markers)
            else None,
            f"Kept {len(self.kept):,} of {self.n_features:,} columns: "
            f"{listed(self.kept, _NAMES_SHOWN)}",
            f"Left out: {listed(ignored, _NAMES_SHOWN)}" if ignored else None,
            self.difference,
            f"Fitted with {used}",
            f"Evidence: {self.evidence:,.1f} (above 0 speaks for groups)"
            if len(self.clusters) > 1
            else None,
        ]
        return list(filter(None, lines))


def _caption(cluster: ClusterSummary, is_weighted: bool) -> str:
    share = "under 0.1%" if 0 < cluster.share < 0.001 else f"{cluster.share:.1%}"
    if is_weighted:
        return f"Cluster {cluster.label}: {share} of the weight"
    return f"Cluster {cluster.label}: {cluster.size:,} row{'s' * (cluster.size != 1)} ({share})"


def _cells(marker: Marker) -> tuple[str, ...]:
    means = np.array([marker.mean, marker.others, marker.lowest, marker.highest])
    is_number = marker.level is None
    mean, others, lowest, highest = _written(means) if is_number else (f"{x:z.0%}" for x in means)
    return (
        printable(marker.name if is_number else f"{marker.name} = {marker.level}")
        + ("" if marker.kept else f" {_DROPPED}"),
        f"{marker.effect:+z.2f}",
        mean,
        others,
        lowest if lowest == highest else f"{lowest} to {highest}",
    )


def _written(means: Host) -> list[str]:
    """Write means with the decimals that show their differences, and no rounding residue."""
    decimals = 2 - math.floor(math.log10(np.ptp(means)))
    if decimals <= 8 and np.abs(means).max() < 1e15:
        grouping = "," * bool(np.abs(means).max() >= 10_000)  # years have none
        return [f"{x:z{grouping}.{max(decimals, 0)}f}" for x in means]
    digits = 3 + int(math.log10(max(np.abs(means).max() / np.ptp(means), 1)))
    return [f"{round(float(x), decimals):z.{digits}g}" for x in means]


def _contrast(clusters: Clusters, k: int) -> tuple[Host, Host]:
    """Return the other clusters' shares of the other rows, and their means."""
    others = np.flatnonzero((clusters.mass > 0) & (np.arange(len(clusters.mass)) != k))
    return clusters.mass[others] / clusters.mass[others].sum(), clusters.means[others]


def marker_columns(model: "BaseClusterer", n_markers: int) -> list[Host]:
    """Return each cluster's markers as encoded columns, strongest first.

    They are ranked within the cluster, so a small one's show whatever their overall importance.
    A dropped column counts too, if its difference is beyond chance.
    """
    clusters = model._clusters
    std = np.where(clusters.std > 0, clusters.std, np.inf)
    chance = np.sqrt(2 * np.log(100 * clusters.means.size))
    found = []
    for k, mass in enumerate(clusters.mass):
        share, means = _contrast(clusters, k)
        if not mass or not share.size:
            found.append(np.empty(0, int))
            continue
        apart = (clusters.means[k] - means) / std
        strength = np.maximum(np.abs(share @ apart), np.abs(apart).min(axis=0))
        cells = mass if clusters.known is None else clusters.known[k]
        z_scores = strength * np.sqrt(cells * (1 - mass / clusters.mass.sum()))
        strength *= (clusters.support | (z_scores > chance)) & (cells > 0)
        for j in model._schema.levelled:
            levels = slice(*np.searchsorted(model._schema.owners, [j, j + 1]))
            strength[levels] = _of_best_level(strength[levels], share @ apart[:, levels])
        top = np.argsort(-strength, kind="stable")[:n_markers]
        found.append(top[strength[top] >= min(_LEAST_EFFECT, max(strength.max(), 1e-9))])
    return found


def _of_best_level(strength: Host, effects: Host) -> Host:
    """A category is marked once: by a level that the cluster has, unless one it lacks says more."""
    best = np.argmax(strength * np.where(effects > 0, 2, 1))
    return strength * (np.arange(len(strength)) == best)


def _marker(clusters: Clusters, schema: Schema, k: int, j: int) -> Marker:
    share, means = _contrast(clusters, k)
    mean = float(clusters.means[k, j])
    column = means[:, j]
    others = float(share @ column)
    effect = (mean - others) / float(clusters.std[j])
    kept = bool(clusters.support[j])
    own = int(schema.owners[j])
    span = float(column.min()), float(column.max())
    return Marker(schema.name(own), own, effect, mean, others, *span, kept, schema.level(j))


def summarise(model: "BaseClusterer", n_markers: int) -> Summary:
    clusters = model._clusters
    names = model._column_names()
    described = []
    for k, columns in enumerate(marker_columns(model, n_markers)):
        markers = [_marker(clusters, model._schema, k, int(j)) for j in columns]
        mass = float(clusters.mass[k])
        described.append(ClusterSummary(k, round(mass), mass / float(clusters.mass.sum()), markers))
    chosen = ("penalty", "lam", "l1_bound", "scaling", "m", "df")
    settings = {name: getattr(model, f"{name}_") for name in chosen if hasattr(model, f"{name}_")}
    if model._model.transform.unit_rows:
        settings["metric"] = "cosine"
    is_chosen = len(getattr(model, "n_clusters_scores_", ())) > 1
    return Summary(
        type(model).__name__,
        described,
        [names[j] for j in model._ranked_columns()],
        len(names),
        settings,
        model.evidence_,
        f"{verdict_in_words(model.evidence_, clusters, is_chosen)}.",
        [] if clusters.touching is None else list(map(tuple, clusters.touching.tolist())),
        model._difference,
        clusters.is_weighted,
        {names[j]: reason for j, reason in model._schema.ignored.items()},
    )
