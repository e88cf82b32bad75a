"""Groups that first show in a later batch: each becomes a part, and then may earn a cluster."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from .._array.device import Host
from .._array.ops import TINY
from .._data.blocks import Block
from .._data.cluster_stats import ClusterStats
from .._data.completion import completed
from .._data.dataset import Dataset
from .._data.draw import SAMPLE_ROWS
from .._families.running import Running, Tally
from .._numerics import kmeans
from .._numerics.penalty import sure_penalty
from .._numerics.principal import principal_scores
from .._numerics.trimming import FEWEST_ROWS

_DRIFT_NOISE = 1e-3  # of a variance, added to a squared standard error
_DRIFT_Z = (
    4.0  # standard errors beyond the largest of so many, from which a batch is unlike the rest
)
_NEW_PIECES = 64  # the most that a batch is cut into, to look for such groups
_NEW_GROUP = 12.0  # squared deviations from every part; the halves of one Gaussian lie 7 apart
_FAR_PART = (
    100.0  # squared deviations, from which a small part is strays rather than a cluster's tail
)
_SMALL_CLUSTER = 0.1  # of an even share of the rows
_LEAST_WITHIN = 0.05  # of the median column's variance within the parts, lest a quiet one decide


def surprise(old: Tally, batch: Tally) -> Host:
    """Return how far each column's means or spread in a batch are off; chance stays below 1."""
    variance = np.maximum(old.within, old.within.mean()) + TINY
    rows = old.cells * batch.cells / np.maximum(old.cells + batch.cells, TINY)
    # Centres move a little with every batch, which a long one would show.
    noise = 1 / np.maximum(rows, TINY) + _DRIFT_NOISE
    moved = ((batch.means - old.means) ** 2 / noise).max(axis=0) / variance
    widened = np.maximum(batch.within - old.within, 0) / variance
    noise = 4 / batch.mass.sum() + 4 / old.mass.sum() + _DRIFT_NOISE
    return np.maximum(moved, widened**2 / noise) / (2 * math.log(old.means.size) + _DRIFT_Z**2)


def new_centers(data: Dataset, running: Running, columns: Host) -> Host:
    """Return the means (k, columns) of the batch's groups that lie clear of every part."""
    n = data.n_counted
    positions = np.sort(np.random.default_rng(0).choice(n, min(n, SAMPLE_ROWS), replace=False))
    X = data.select(columns).host_subset(data.counted(positions)).to_host()
    k = max(min(2 * len(running.owners), _NEW_PIECES, len(X) // FEWEST_ROWS), 1)
    old = running.groups.select(columns)
    X = np.where(np.isnan(X).all(axis=0), old.pooled.means, X)
    X = completed(X, np.arange(len(columns)), k)
    scale = np.sqrt(_variance(running)[columns])
    labels = np.zeros(len(X), int)
    if k > 1:
        labels = kmeans.cluster([principal_scores(X / scale, None, k)], None, k)[0]
    pieces = Tally.of(ClusterStats.of(Block(X), labels, k), X.var(axis=0))
    scale = np.maximum(scale, np.sqrt(pieces.within))
    pieces = pieces.grouped(*_fused(pieces, scale, np.zeros(k, int)))
    # However few rows a part has, its mean is where it is.
    old = replace(old, mass=np.full(len(old.mass), np.inf))
    is_clear = (_separation(pieces, old, scale) > _NEW_GROUP).all(axis=1)
    return pieces.means[is_clear & (pieces.mass >= min(FEWEST_ROWS, len(X) / 2))]


def telling_weights(running: Running, parts: Tally) -> Host:
    """Return the inverse variances (p,) of the columns in which parts differ; 0 for the others."""
    variance = _variance(running)
    between = parts.stats.between()
    explained = between / (between + variance)
    n = max(parts.mass.sum() / running.row_mass, len(parts.mass) + 1)
    least = sure_penalty(n, max(len(parts.mass), 2), len(variance))
    return (explained >= min(least, explained.max())) / variance


class Regrouping(NamedTuple):
    fused: Host  # the new part of each old one, or -1
    owners: Host  # of the new parts
    has_moved: bool  # whether any part is now another cluster's


def regrouped(running: Running, c: int) -> Regrouping:
    """Share the parts among c clusters by Ward's rule. Each number stays with most of its rows."""
    weights = telling_weights(running, running.groups)
    at = np.flatnonzero(weights)
    parts = running.groups.select(at)
    scale = weights[at] ** -0.5
    groups = _by_ward(parts, scale, (parts.mass >= FEWEST_ROWS) | (running.owners >= 0), c)
    counts = np.flatnonzero(groups >= 0)
    overlap = np.zeros((c, c + 1))
    np.add.at(overlap, (groups[counts], running.owners[counts]), parts.mass[counts] + TINY)
    owners = np.full(len(groups), -1)
    owners[counts] = linear_sum_assignment(overlap[:, :c], maximize=True)[1][groups[counts]]
    has_moved = bool(((owners != running.owners) & (running.owners >= 0)).any())
    fused, k = _fused(parts, scale, owners, most=2 * c + FEWEST_ROWS - 1)
    new = np.full(k, -1)
    new[fused[fused >= 0]] = owners[fused >= 0]
    return Regrouping(fused, new, has_moved)


def _by_ward(parts: Tally, scale: Host, counts: Host, c: int) -> Host:
    """Merge the parts that count into c groups. Others get -1, and so does a small, far one.

    Beyond some distance, farther is no dearer, or ten rows with a code of 999 would earn a cluster.
    """
    groups = np.where(counts, np.cumsum(counts) - 1, -1)
    for k in range(int(counts.sum()), c, -1):
        merged = parts.grouped(groups, k)
        mass = merged.mass + TINY
        apart = cdist(*[merged.means / scale] * 2, "sqeuclidean")
        cost = (np.minimum(apart, _FAR_PART) + np.log1p(apart)) / np.add.outer(1 / mass, 1 / mass)
        np.fill_diagonal(cost, np.inf)
        small, large = sorted(np.unravel_index(cost.argmin(), cost.shape), key=mass.__getitem__)
        is_stray = apart[small, large] > _FAR_PART and mass[small] < _SMALL_CLUSTER * mass[large]
        groups[groups == small] = -1 if is_stray else large
        groups -= groups > small
    return groups


def _variance(running: Running) -> Host:
    within = running.groups.within
    assert running.least_noise is not None
    least = np.maximum(running.least_noise, _LEAST_WITHIN * np.median(within))
    return np.maximum(within, least) + 1e-12


def _separation(a: Tally, b: Tally, scale: Host) -> Host:
    """Return the squared distances between means, in deviations, beyond what chance gives."""
    chance = len(scale) + 3 * math.sqrt(2 * len(scale))
    noise = 1 / np.maximum(a.mass, TINY)[:, None] + 1 / np.maximum(b.mass, TINY)
    return cdist(a.means / scale, b.means / scale, "sqeuclidean") - chance * noise


def _fused(sets: Tally, scale: Host, owners: Host, most: float = math.inf) -> tuple[Host, int]:
    """Join sets of one owner that are not clear of each other, or too many. Few strays stay.

    Return the new set of each, and their number.
    """
    new = np.arange(len(owners))
    strays = np.flatnonzero(owners < 0)
    strays = strays[np.argsort(sets.mass[strays], kind="stable")]
    new[strays[:-FEWEST_ROWS]] = -1
    new[strays[sets.mass[strays] == 0]] = -1
    while True:
        first, labels = np.unique(new[new >= 0], return_inverse=True)
        compact = np.full(len(new), -1)
        compact[new >= 0] = labels
        merged = sets.grouped(compact, len(first))
        own = owners[first]
        may_join = np.triu((own[:, None] == own) & (own >= 0), 1)
        apart = np.where(may_join, _separation(merged, merged, scale), np.inf)
        if apart.min() > _NEW_GROUP and (len(first) <= most or not may_join.any()):
            return compact, len(first)
        a, b = np.unravel_index(apart.argmin(), apart.shape)
        new[new == first[b]] = first[a]
