"""Weighted squared distances from the rows of a block to centres."""

from .._arrays import TINY
from .._backend import Array, namespace
from .blocks import Block


def closeness(block: Block, centers: Array, metric: Array) -> Array:
    """Return squared distances (..., c, n) less each row's own squared norm.

    `centers` is (..., c, p) and `metric` (..., p). The norm does not change which is nearest.
    """
    pulled = centers * metric[..., None, :]
    scores = block.dot(-2 * pulled)
    scores += namespace(centers).sum(pulled * centers, axis=-1, keepdims=True)
    return scores


def distances(block: Block, centers: Array, metric: Array, squares: Block | None = None) -> Array:
    """Return positive squared distances (..., c, n)."""
    scores = closeness(block, centers, metric)
    known = block.norms is not None
    scores += block.norms if known else (squares or block.squared()).dot(metric[..., None, :])
    # Rounding can leave a row on its centre just below zero.
    return namespace(scores).abs(scores) + TINY
