"""Weighted squared distances from the rows of a block to centres."""

from .._array.device import Array, namespace
from .._array.ops import TINY
from .._data.blocks import Block


def relative_distances(block: Block, centers: Array, weights: Array) -> Array:
    """Return squared distances (..., c, n) less each row's own squared norm.

    `centers` is (..., c, p) and `weights` (..., p). The norm does not change which is nearest.
    """
    weighted = centers * weights[..., None, :]
    distances = block.dot(-2 * weighted)
    distances += namespace(centers).sum(weighted * centers, axis=-1, keepdims=True)
    return distances


def squared_distances(
    block: Block, centers: Array, weights: Array, squares: Block | None = None
) -> Array:
    """Return sum_j w_j (z_ij - v_kj)^2 as (..., c, n). It is never zero."""
    distances = relative_distances(block, centers, weights)
    distances += (squares or block.squared()).dot(weights[..., None, :])
    # Rounding can leave a row on its centre just below zero.
    return namespace(distances).abs(distances) + TINY
