"""Weighted squared distances from the rows of a block to centres, and the nearest centre."""

import numpy as np

from .._array.device import Array, namespace
from .._array.ops import TINY, at_least, floats, nearest
from .._data.blocks import Block

_MANY = 85  # clusters, from which NumPy is faster with each row's distances together
_TIE = 1e-20  # a distance that only orders the clusters


class Distances:
    """To `centers` (..., c, p), under column `weights` (..., p). Missing cells are left out.

    Given the clusters' `shares` (c,), a row with nothing known is nearest to the largest.
    """

    def __init__(self, centers: Array, weights: Array, shares: Array | None = None) -> None:
        xp = namespace(centers)
        self._weights = weights[..., None, :]
        weighted = centers * self._weights
        self._slopes = -2 * weighted
        self._squares = weighted * centers
        self._levels = xp.sum(self._squares, axis=-1, keepdims=True)
        self._shares = shares
        c, p = centers.shape[-2:]
        self._is_single = isinstance(centers, np.ndarray) and centers.size == c * p
        self._slopes_by_row = np.ascontiguousarray(self._slopes.mT) if self._is_single else None

    def relative(self, block: Block) -> Array:
        """Return squared distances (..., c, n) less each row's own squared norm."""
        if block.known is not None:
            return self._on_known_cells(block, block.known)
        if self._is_single and block.has_long_rows:
            return np.add(block.project(self._slopes_by_row).mT, self._levels, order="C")
        distances = block.dot(self._slopes)
        distances += self._levels
        return distances

    def _on_known_cells(self, block: Block, known: Block) -> Array:
        distances = block.dot(self._slopes)
        distances += known.dot(self._squares)
        if self._shares is None:
            return distances
        is_blank = known_share(block, self._weights) == 0
        return namespace(distances).where(is_blank, _TIE * (1 - self._shares[:, None]), distances)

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
        return labels, self._least_of(relative, block)

    def to_nearest(self, block: Block) -> Array:
        """Return each row's squared distance (..., n) to the nearest centre."""
        return self._least_of(self.relative(block), block)

    def _least_of(self, relative: Array, block: Block) -> Array:
        least = namespace(relative).min(relative, axis=-2, keepdims=True)
        return self._completed(least, block)[..., 0, :]

    def nearest(self, block: Block) -> Array:
        """Return the labels (..., n). A row's own norm does not change which centre is nearest."""
        return self.ranked(block)[0]

    def ranked(self, block: Block) -> tuple[Array, Array]:
        """Return the labels with the relative distances, which may lie in memory by row."""
        is_by_row = self._is_single and (block.has_long_rows or self._levels.size >= _MANY)
        if not is_by_row or block.known is not None:
            distances = self.relative(block)
            return nearest(distances), distances
        distances = block.project(self._slopes_by_row)
        distances += self._levels.mT
        return distances.argmin(axis=-1), distances.mT


def known_share(block: Block, weights: Array) -> Array:
    """Return the share (..., 1, n) of the columns of weight (..., 1, p) that each row knows."""
    assert block.known is not None
    xp = namespace(weights)
    kept = floats(weights > 0, weights)
    return xp.round(block.known.dot(kept)) / at_least(xp.sum(kept, axis=-1, keepdims=True), 1.0)


def relative_distances(block: Block, centers: Array, weights: Array) -> Array:
    return Distances(centers, weights).relative(block)


def squared_distances(
    block: Block, centers: Array, weights: Array, squares: Block | None = None
) -> Array:
    return Distances(centers, weights).squared(block, squares)
