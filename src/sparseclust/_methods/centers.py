"""Where `CMeans` puts its centres: at the means, on a sphere, or on a far row if one is empty."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from .._array.device import Array, Host, namespace
from .._array.ops import TINY, at_least, download, epsilon, floats, full, nearest, one_hot, upload
from .._data.blocks import Block
from .._data.dataset import Dataset
from .kernels import relative_distances, squared_distances
from .loop import Columns


@dataclass(frozen=True)
class Means:
    """A centre is the mean of its rows."""

    def __call__(self, means: Array, shares: Array, weights: Array, columns: Columns) -> Array:
        return means


@dataclass(frozen=True)
class Spherical:
    """The best centres of one common length, so that the nearest has the largest cosine.

    Angles are taken at the caller's zero or, as in a correlation, at the columns' mean.
    """

    centered: bool = False

    def __call__(self, means: Array, shares: Array, weights: Array, columns: Columns) -> Array:
        xp = namespace(means)
        apex = columns.mean if self.centered else columns.origin
        rays = means - apex
        lengths = xp.sqrt(at_least((rays * rays) @ weights[..., None], TINY))
        radius = (shares.mT @ lengths) / xp.sum(shares, axis=-2, keepdims=True)
        return apex + rays * (radius / lengths)


CenterRule: TypeAlias = Means | Spherical


class _Farthest(NamedTuple):
    distances: Host  # (s,): to the nearest centre
    rows: Host  # (s, p)


def refill_empty(data: Dataset, centers: Array, weights: Array, columns: Columns) -> Array | None:
    """Move each empty cluster to the row farthest from all centres; None if none could move."""
    empty = download(data.sum(partial(_counts, centers, weights))) == 0
    rounding = 100 * epsilon(weights) * download(weights @ columns.variance)
    refilled = download(centers)
    moved = False
    while empty.any():
        parts = data.each(partial(_farthest, upload(refilled, weights), weights))
        for start in np.flatnonzero(empty.any(axis=1)):
            best = parts[np.argmax([part.distances[start] for part in parts])]
            if best.distances[start] <= rounding[start]:
                empty[start] = False
                continue
            cluster = empty[start].argmax()
            refilled[start, cluster] = best.rows[start]
            empty[start, cluster] = False
            moved = True
    return upload(refilled, weights) if moved else None


def _counts(centers: Array, weights: Array, block: Block) -> Array:
    u = one_hot(nearest(relative_distances(block, centers, weights)), centers.shape[-2], centers)
    return namespace(u).sum(block.weigh(u), axis=-1)


def _farthest(centers: Array, weights: Array, data: Dataset) -> _Farthest:
    xp = namespace(centers)
    best = full((centers.shape[0], 1), -1.0, centers)
    rows = centers[:, 0, :]
    for block in data.blocks():
        gap = xp.min(squared_distances(block, centers, weights), axis=-2)
        gap = gap if block.weights is None else gap * floats(block.weights > 0, gap)
        marker = one_hot(xp.argmax(gap, axis=-1, keepdims=True), block.n_rows, gap).mT
        largest = xp.max(gap, axis=-1, keepdims=True)
        rows = xp.where(largest > best, block.sums(marker)[:, 0, :], rows)
        best = xp.maximum(largest, best)
    return _Farthest(download(best)[:, 0], download(rows))
