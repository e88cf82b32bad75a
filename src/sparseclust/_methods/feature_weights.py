"""How `CMeans` weighs the columns: by a lasso penalty, under an L1 bound, or not at all.

A rule takes each column's `variance` t and the share R of it that the clusters explain, both
(..., p). A `penalty` or `bound` of None is yet to be chosen.

Equation numbers are those of "Sparse Fuzzy C-Means Clustering with Lasso Penalty" (S-FCM-Lasso,
doi:10.3390/sym16091208) and "Lasso-Based k-Means++ Clustering" (Lasso-KM++,
doi:10.3390/electronics14071429).
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from .._array.device import Array, namespace
from .._array.ops import (
    TINY,
    arange,
    at_least,
    floats,
    rank_descending,
    sort_descending,
    unit_length,
)


class Weighting(NamedTuple):
    """The objective is the inner product of these two."""

    weights: Array
    gain: Array


@dataclass(frozen=True)
class Lasso:
    """S-FCM-Lasso, Eq. 9, and Lasso-KM++, Eq. 5: soft-threshold the gains, then normalise.

    Repair: both papers threshold minus the within-cluster sum of squares, which is negative, and
    largest in size for the noisiest column. Here it is the total less that sum, t R, as in the
    method that they extend. So `penalty`, a number or (s, 1), is a share of a column's variance.
    """

    penalty: Any
    max_features: int | None = None

    def __call__(self, variance: Array, explained: Array) -> Weighting:
        xp = namespace(explained)
        gain = variance * (explained - self.penalty)
        weights = at_least(gain, 0.0)  # Eq. 9
        if self.max_features is not None and self.max_features < gain.shape[-1]:
            weights = xp.where(rank_descending(gain) < self.max_features, weights, 0.0)
        top = xp.max(weights, axis=-1, keepdims=True)
        # If no column passes, the best one stays.
        best = arange(gain.shape[-1], gain) == xp.argmax(explained, axis=-1, keepdims=True)
        return Weighting(unit_length(xp.where(top > 0, weights / top, floats(best, gain))), gain)


@dataclass(frozen=True)
class L1Bound:
    """Lasso-KM++, Eq. 1 (Lasso-KM1++): maximise w . t R under |w|_2 <= 1 and |w|_1 <= `bound`.

    Repair: the paper divides only the total sum of squares by n, so every gain is negative. Here
    both are divided. The threshold is solved for, in place of a binary search.
    """

    bound: Any

    def __call__(self, variance: Array, explained: Array) -> Weighting:
        xp = namespace(explained)
        gain = variance * explained
        # Shortfalls from the best gain keep their precision when the best gains nearly tie.
        top = at_least(xp.max(gain, axis=-1, keepdims=True), TINY)
        shortfall = 1 - at_least(gain, 0.0) / top
        level = _smallest_threshold(shortfall, self.bound)
        thresholded = at_least(level - shortfall, 0.0)  # S(a, Delta) of Step 4
        weights = unit_length(xp.where(level > 0, thresholded, floats(shortfall == 0, gain)))
        # Where the best columns tie, no threshold meets the bound, and the L2 norm gives way.
        excess = at_least(xp.sum(weights, axis=-1, keepdims=True) / self.bound, 1.0)
        return Weighting(weights / excess, gain)


def _smallest_threshold(shortfall: Array, bound: float) -> Array:
    """Return the highest level (..., 1) at which (level - shortfall)+ has L1 / L2 <= bound."""
    xp = namespace(shortfall)
    ordered = -sort_descending(-shortfall)
    k = floats(arange(shortfall.shape[-1], shortfall) + 1, shortfall)
    mean = xp.cumulative_sum(ordered, axis=-1) / k
    variance = at_least(xp.cumulative_sum(ordered * ordered, axis=-1) / k - mean * mean, 0.0)
    # With k columns kept, L1 / L2 equals the bound at this level.
    level = mean + bound * xp.sqrt(variance / at_least(k - bound**2, TINY))
    level = xp.where(k > bound**2, level, 2.0)
    following = xp.concat([ordered[..., 1:], xp.ones_like(ordered[..., :1])], axis=-1)
    keeps_k = level <= following
    first = xp.argmax(floats(keeps_k, level), axis=-1, keepdims=True)
    binds = xp.any(keeps_k, axis=-1, keepdims=True)
    return xp.where(binds, xp.take_along_axis(level, first, axis=-1), 1.0)


@dataclass(frozen=True)
class Frozen:
    """Weights that do not change. A relaxed fit is a method with these."""

    weights: Array
    penalty: Any = 0.0

    def __call__(self, variance: Array, explained: Array) -> Weighting:
        gain = variance * (explained - self.penalty)
        return Weighting(namespace(gain).broadcast_to(self.weights, gain.shape), gain)


@dataclass(frozen=True)
class Unweighted:
    """The textbook methods: every column has weight 1."""

    def __call__(self, variance: Array, explained: Array) -> Weighting:
        return Weighting(namespace(explained).ones_like(explained), variance * explained)


WeightRule: TypeAlias = Lasso | L1Bound | Frozen | Unweighted
