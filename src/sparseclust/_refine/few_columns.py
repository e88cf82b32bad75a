"""On real wide data almost every column is significant. Keep only as many as make the groups."""

from functools import partial
from typing import NamedTuple

import numpy as np

from .._array.device import HOST, Array, Host
from .._array.ops import TINY, download, floats, one_hot
from .._data.blocks import Block
from .._data.cluster_stats import ClusterStats
from .._data.dataset import Dataset, Output
from .._methods.kernels import Distances, relative_distances
from .._search import config
from .._search.partitions import agreement

_FOLDS = 4
_MARKERS = 2  # for each cluster, at the least
_LOST = 1e-3  # of the rows
_BLANK = 0.005  # of the rows
_MOST_VALUES = 1 << 24  # sizes x clusters x columns


class _Trial(NamedTuple):
    labels: Host  # (sizes, n): of rows left out
    separation: Host  # (sizes,)


def markers_in_turn(stats: ClusterStats, weights: Host) -> Host:
    """Rank columns (p,): each cluster's best marker, then each one's second, and so on.

    So a small cluster has as many markers as a large one.
    """
    centers = stats.means[stats.mass > 0] * np.sqrt(weights)
    mass = stats.mass[stats.mass > 0, None]
    others = ((mass * centers).sum(axis=0) - mass * centers) / np.maximum(mass.sum() - mass, TINY)
    strength = np.abs(centers - others)
    turn = np.argsort(np.argsort(-strength, axis=1, kind="stable"), axis=1).min(axis=0)
    return np.argsort(np.lexsort((-strength.max(axis=0), turn)))


def few_columns(rows: Dataset, labels: Host, stats: ClusterStats, weights: Host) -> list[Host]:
    """Return masks of few markers that predict a partition as well as all do, shortest first.

    `rows` are the sample's, over the columns that `stats` and `weights` describe.
    """
    c, p = stats.means.shape
    sizes = np.r_[_sizes(p), p]
    if p <= config.FEW_COLUMNS or len(sizes) * c * p > _MOST_VALUES:
        return []
    trial = _left_out(rows, labels, stats, weights, sizes)
    agrees = agreement(trial.labels, labels[None], c)[:, 0]
    enough = (agrees >= config.PREDICTED * agrees[-1]) & (
        trial.separation >= config.SEPARATION_KEPT * trial.separation[-1]
    )
    rank = markers_in_turn(stats, weights)
    return [rank < size for size in sizes[enough & (sizes < p)]]


def leaves_rows_blank(rows: Dataset, few: Host) -> bool:
    """Tell whether rows of a table that is mostly zero would have no value left to be told by."""
    rows = rows.raw().select(rows.transform.columns)
    masks = rows.put([few, np.ones(len(few))])

    def kernel(block: Block) -> Array:
        return block.holding(floats(block.values != 0, block.values)).dot(masks).mT < 0.5

    in_few, in_all = rows.map(kernel, Output("bool", (2,)), HOST).mean(axis=0)
    return bool(in_few - in_all > _BLANK)


def sure_columns(rows: Dataset, labels: Host, stats: ClusterStats, weights: Host) -> list[Host]:
    """Like `few_columns`, for independent columns: each adds to the rest, so no row may be lost."""
    c, p = stats.means.shape
    sizes = _sizes(p)[_sizes(p) >= _MARKERS * c]
    rank = markers_in_turn(stats, weights) if sizes.size else np.empty(0)
    for few in (rank < size for size in sizes):
        distances = Distances(rows.put(stats.means), rows.put(weights * few))
        if np.mean(rows.map(distances.nearest, Output("int64"), HOST) != labels) < _LOST:
            return [few]
    return []


def _sizes(p: int) -> Host:
    sizes = config.FEW_COLUMNS * 2 ** np.arange(6)
    return sizes[2 * sizes <= max(p, 2 * config.FEW_COLUMNS)]


def _left_out(
    rows: Dataset, labels: Host, stats: ClusterStats, weights: Host, sizes: Host
) -> _Trial:
    """Predict each fold from markers and centres that it had no part in.

    With few rows, a short list of columns can fit any partition by chance.
    """
    n = len(labels)
    c = len(stats.mass)
    fold = np.empty(n, int)
    fold[np.argsort(labels, kind="stable")] = np.arange(n) % _FOLDS
    members = one_hot(labels, c, np.empty(0)) * rows.weights_at()
    distances = np.empty((len(sizes), c, n))
    for held in (fold == k for k in range(_FOLDS)):
        own = members * held
        mass = stats.mass - own.sum(axis=1)
        sums = stats.mass[:, None] * stats.means - _sums(rows, own)
        usable = mass > 1e-6 * stats.mass
        means = np.where(usable[:, None], sums / np.where(usable, mass, 1)[:, None], stats.means)
        rank = markers_in_turn(ClusterStats(mass * usable, means), weights)
        masked = rows.put(weights * (rank < sizes[:, None]))
        centers = rows.put(np.broadcast_to(means, (len(sizes), *means.shape)))
        relative = rows.concat(partial(relative_distances, centers=centers, weights=masked))
        distances[..., held] = download(relative)[..., held]
    return _Trial(distances.argmin(axis=1), _separation(distances, labels))


def _sums(rows: Dataset, members: Host) -> Host:
    return download(
        sum(block.sums(rows.put(members[:, span])) for span, block in rows.placed_blocks())
    )


def _separation(distances: Host, labels: Host) -> Host:
    """Return how many deviations a row's cluster is from its nearest boundary, on average."""
    _, c, n = distances.shape
    margins = distances - distances[:, labels, np.arange(n)][:, None]
    members = one_hot(labels, c, distances)
    counts = members.sum(axis=1)
    mean = margins @ members.T / np.maximum(counts, 1)
    squares = (margins**2) @ members.T - counts * mean**2
    # A pair's spread is pooled over its two clusters, since one may hold few rows.
    pooled = (squares + squares.mT) / np.maximum(counts[:, None] + counts - 2, 1)
    clearance = (mean + mean.mT) / 2 / np.sqrt(np.maximum(pooled, TINY))
    clearance[:, np.eye(c, dtype=bool)] = np.inf
    return np.minimum(clearance.min(axis=1), 3.0) @ counts / n
