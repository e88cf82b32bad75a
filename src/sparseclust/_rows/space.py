"""Rows together with the moments and units of their columns."""

from dataclasses import dataclass

from .._arrays import TINY, at_least
from .._backend import Array
from .blocks import Block
from .rows import Rows, Sums


@dataclass(frozen=True)
class Space:
    """All arrays are (p,), and describe the standardised columns of `rows`."""

    rows: Rows
    mean: Array
    variance: Array
    units: Array  # what a column's squared differences count for: 1 if it is standardised
    cap: Array  # the largest share of its variance that can count as explained

    @property
    def total(self) -> Array:
        """Each column's variance in its units."""
        return self.units * self.variance


def moments(rows: Rows) -> tuple[Array, Array]:
    """Return the mean and variance of each column, in one pass."""
    xp, like = rows.place.xp, rows.put([0.0])

    def kernel(block: Block) -> Sums:
        mass = block.mass(like)
        return xp.sum(mass), block.sums(mass), block.squared().sums(mass)

    total, first, second = rows.sum(kernel)
    mean = first[0, :] / total
    return mean, at_least(second[0, :] / total - mean * mean, TINY)
