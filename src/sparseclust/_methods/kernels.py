"""Weighted squared distances from the rows of a block to centres, and the nearest centre."""

import numpy as np

from .._array.device import Array, namespace
from .._array.ops import TINY, nearest
from .._data.blocks import Block

_MANY = 85  # clusters, from which NumPy is faster with each row's distances together


class Distances:
    """To `centers` (..., c, p), under column `weights` (..., p)."""

    def __init__(self, centers: Array, weights: Array) -> None:
        xp = namespace(centers)
        self._weights = weights[..., None, :]
        weighted = centers * self._weights
        self._slopes = -2 * weighted
        self._levels = xp.sum(weighted * centers, axis=-1, keepdims=True)
        c, p = centers.shape[-2:]
        self._is_single = isinstance(centers, np.ndarray) and centers.size == c * p
        self._slopes_by_row = np.ascontiguousarray(self._slopes.mT) if self._is_single else None

    def relative(self, block: Block) -> Array:
        """Return squared distances (..., c, n) less each row's own squared norm."""
        if self._is_single and block.has_long_rows:
            return np.add(block.project(self._slopes_by_row).mT, self._levels, order="C")
        distances = block.dot(self._slopes)
        distances += self._levels
        return distances

    def squared(self, block: Block, squares: Block | None = None) -> Array:
        """Return sum_j w_j (z_ij - v_kj)^2 as (..., c, n). It is never zero."""
        return self._completed(self.relative(block), block, squares)

    def _completed(self, distances: Array, block: Block, squares: Block | None = None) -> Array:
        """Turn relative distances into squared ones, in their place."""
        distances += block.norms(self._weights) if squares is None else squares.dot(self._weights)
        # Rounding can leave a row on its centre just below zero.
        distances = namespace(distances).abs(distances)
        distances += TINY
        return distances

    def least(self, block: Block) -> tuple[Array, Array]:
        """Return the labels (n,), and each row's squared distance to that centre."""
        labels, relative = self.ranked(block)
        least = namespace(relative).min(relative, axis=-2, keepdims=True)
        return labels, self._completed(least, block)[0, :]

    def nearest(self, block: Block) -> Array:
        """Return the labels (..., n). A row's own norm does not change which centre is nearest."""
        return self.ranked(block)[0]

    def ranked(self, block: Block) -> tuple[Array, Array]:
        """Return the labels with the relative distances, which may lie in memory by row."""
        if not (self._is_single and (block.has_long_rows or self._levels.size >= _MANY)):
            distances = self.relative(block)
            return nearest(distances), distances
        distances = block.project(self._slopes_by_row)
        distances += self._levels.mT
        return distances.argmin(axis=-1), distances.mT


def relative_distances(block: Block, centers: Array, weights: Array) -> Array:
    return Distances(centers, weights).relative(block)


def squared_distances(
    block: Block, centers: Array, weights: Array, squares: Block | None = None
) -> Array:
    return Distances(centers, weights).squared(block, squares)
