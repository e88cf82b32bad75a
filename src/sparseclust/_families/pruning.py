"""On real wide data almost every column is significant. Keep only as many as make the groups."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np

from .._array.device import HOST, Array, Host
from .._array.ops import TINY, download, floats, one_hot
from .._data.blocks import Block
from .._data.cluster_stats import ClusterStats
from .._data.dataset import Dataset, Output
from .._data.levels import whole_categories
from .._methods.kernels import Distances, relative_distances
from .._numerics.margins import margins
from .._numerics.partitions import adjusted_rand, agreement
from .._search.partition import Partition
from .._search.pool import FEW_COLUMNS

T = TypeVar("T")

_REPRODUCED = 0.85  # the least ARI with the fit on all columns, however unsure the search was
_KEPT = 0.9  # of the ARI and the margins that all columns reach, on rows left out
_FOLDS = 4
_BLANK = 0.005  # of the rows
_MOST_VALUES = 1 << 24  # sizes x clusters x columns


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


def pruned(
    partition: Partition,
    rows: Dataset,
    labels: Host,
    stats: ClusterStats,
    weights: Host,
    refit: Callable[[Host], tuple[T, Host]],
) -> T | None:
    """Return the fit on the fewest markers that label the sample's rows as all columns do.

    `rows` hold the columns that `stats` and `weights` describe. `refit` takes a mask of them, and
    returns a fit with its labels. The surer the search was of its labels, the fewer may change.
    """
    c, p = stats.means.shape
    sizes = FEW_COLUMNS * 2 ** np.arange(6)
    sizes = sizes[2 * sizes <= max(p, 2 * FEW_COLUMNS)]
    if len(sizes) * c * p > _MOST_VALUES:
        return None
    least = max(0.997 * partition.certainty, _REPRODUCED)
    rank = markers_in_turn(stats, weights)
    rows = rows.cached()
    left_out = None
    for i, few in enumerate(rank < sizes[:, None]):
        distances = Distances(rows.put(stats.means), rows.put(weights * few))
        if adjusted_rand(rows.map(distances.nearest, Output("int64"), HOST), labels) < least:
            continue
        if left_out is None:
            left_out = _hold_on_rows_left_out(rows, labels, stats, weights, sizes)
        if not left_out[i] or (
            partition.problem.space.sample.mostly_zero and _blanks_rows(rows, few)
        ):
            continue
        fit, own = refit(whole_categories(few, rows.categories, rows.transform.columns))
        if adjusted_rand(own, labels) >= least:
            return fit
    return None


def _blanks_rows(rows: Dataset, few: Host) -> bool:
    """Tell whether rows of a table that is mostly zero would have no value left to be told by."""
    rows = rows.raw().select(rows.transform.columns)
    masks = rows.put([few, np.ones(len(few))])

    def kernel(block: Block) -> Array:
        return block.holding(floats(block.values != 0, block.values)).dot(masks).mT < 0.5

    in_few, in_all = rows.map(kernel, Output("bool", (2,)), HOST).mean(axis=0)
    return bool(in_few - in_all > _BLANK)


def _hold_on_rows_left_out(
    rows: Dataset, labels: Host, stats: ClusterStats, weights: Host, sizes: Host
) -> Host:
    """Tell of each number of markers whether it predicts rows that had no part in choosing them.

    With few rows, a short list of columns can fit any partition by chance.
    """
    n = len(labels)
    c, p = stats.means.shape
    sizes = np.r_[sizes, p]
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
    agrees = agreement(distances.argmin(axis=1), labels[None])[:, 0]
    margin = np.array([np.minimum(margins(x, labels).nearest, 3)[labels].mean() for x in distances])
    return (agrees >= _KEPT * agrees[-1]) & (margin >= _KEPT * margin[-1])


def _sums(rows: Dataset, members: Host) -> Host:
    return download(
        sum(block.sums(rows.put(members[:, span])) for span, block in rows.placed_blocks())
    )
