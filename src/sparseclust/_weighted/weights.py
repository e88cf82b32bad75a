"""How columns are weighted: not at all, under a lasso penalty, or under an L1 bound.

A rule takes each column's variance `total` and the share of it that is `explained`, both
(..., p). It returns the weights and the gains, whose inner product is the objective.
"""

from dataclasses import dataclass
from typing import TypeAlias

from .._arrays import TINY, arange, at_least, floats, rank_descending, sort_descending
from .._backend import Array, namespace


@dataclass(frozen=True)
class Fixed:
    weights: Array
    penalty: Array | float = 0.0

    def __call__(self, total: Array, explained: Array) -> tuple[Array, Array]:
        gain = total * (explained - self.penalty)
        return namespace(gain).broadcast_to(self.weights, gain.shape), gain


@dataclass(frozen=True)
class Lasso:
    """Keep the columns whose explained share exceeds `penalty`: a number, or (s, 1)."""

    penalty: Array | float
    max_features: int | None = None

    def __call__(self, total: Array, explained: Array) -> tuple[Array, Array]:
        xp, gain = namespace(explained), total * (explained - self.penalty)
        weights = at_least(gain, 0.0)
        if self.max_features is not None and self.max_features < gain.shape[-1]:
            weights = xp.where(rank_descending(gain) < self.max_features, weights, 0.0)
        top = xp.max(weights, axis=-1, keepdims=True)
        best = floats(
            arange(gain.shape[-1], gain) == xp.argmax(explained, axis=-1, keepdims=True), gain
        )
        return unit_length(xp.where(top > 0, weights / top, best)), gain


@dataclass(frozen=True)
class Bound:
    """Maximise under |w|_2 <= 1 and |w|_1 <= `bound`, by the smallest soft threshold that does."""

    bound: float

    def __call__(self, total: Array, explained: Array) -> tuple[Array, Array]:
        xp, gain, s = namespace(explained), total * explained, self.bound
        # Shortfalls from the best gain keep their precision when the best gains nearly tie.
        top = at_least(xp.max(gain, axis=-1, keepdims=True), TINY)
        short = 1 - at_least(gain, 0.0) / top
        ordered = -sort_descending(-short)
        k = floats(arange(gain.shape[-1], gain) + 1, gain)
        mean = xp.cumulative_sum(ordered, axis=-1) / k
        variance = at_least(xp.cumulative_sum(ordered * ordered, axis=-1) / k - mean * mean, 0.0)
        # With k columns kept, weights (level - short) have L1 / L2 = s at this level.
        level = xp.where(k > s * s, mean + s * xp.sqrt(variance / at_least(k - s * s, TINY)), 2.0)
        following = xp.concat([ordered[..., 1:], xp.ones_like(top)], axis=-1)
        first = xp.argmax(floats(level <= following, gain), axis=-1, keepdims=True)
        binds = xp.any(level <= following, axis=-1, keepdims=True)
        level = xp.where(binds, xp.take_along_axis(level, first, axis=-1), 1.0)
        weights = unit_length(
            xp.where(level > 0, at_least(level - short, 0.0), floats(short == 0, gain))
        )
        # Where the best columns tie, no threshold meets the bound, and the L2 norm gives way.
        return weights / at_least(xp.sum(weights, axis=-1, keepdims=True) / s, 1.0), gain


WeightRule: TypeAlias = Fixed | Lasso | Bound


def unit_length(weights: Array) -> Array:
    xp = namespace(weights)
    return weights / xp.sqrt(at_least(xp.sum(weights * weights, axis=-1, keepdims=True), TINY))
