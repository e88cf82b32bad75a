"""The columns that are the levels of one category, and are kept or dropped together.

`categories` gives each of a table's columns the number of its category, or -1; None stands for a
table without any. A category's levels are adjacent.
"""

from typing import NamedTuple

import numpy as np

from .._array.device import Array, Device, Host, namespace, to_host
from .._array.ops import TINY, at_least


class Levels(NamedTuple):
    """For each of some columns (p,), the range of those that belong to its variable."""

    start: Array
    stop: Array

    def total(self, x: Array) -> Array:
        """Give each level the sum of x (..., p) over its category. A number keeps its own."""
        xp = namespace(x)
        is_shared = self.stop - self.start > 1
        running = xp.cumulative_sum(xp.where(is_shared, x, 0.0), axis=-1, include_initial=True)
        totals = xp.take(running, self.stop, axis=-1) - xp.take(running, self.start, axis=-1)
        return xp.where(is_shared, totals, x)

    def mean(self, x: Array, weights: Array | None = None) -> Array:
        """Like `total`, for a weighted mean."""
        weights = namespace(x).ones_like(x) if weights is None else weights
        return self.total(x * weights) / at_least(self.total(weights), TINY)

    def largest(self, x: Host) -> Host:
        """Like `total`, for the maximum of host values (p,)."""
        starts, variables = np.unique(to_host(self.start), return_inverse=True)
        return np.maximum.reduceat(x, starts)[variables]


def is_level(categories: Host | None, columns: Host) -> Host:
    return np.zeros(len(columns), bool) if categories is None else categories[columns] >= 0


def variables_of(categories: Host | None, columns: Host) -> Host:
    """Number the variables of some columns from 0 up. A number is a variable by itself."""
    if categories is None:
        return np.arange(len(columns))
    own = categories[columns]
    return np.cumsum((own < 0) | (np.diff(own, prepend=-1) != 0)) - 1


def levels_of(categories: Host | None, columns: Host, device: Device) -> Levels | None:
    if not is_level(categories, columns).any():
        return None
    variables = variables_of(categories, columns)
    edges = np.searchsorted(variables, [variables, variables + 1])
    return Levels(*(device.put(x, "int64") for x in edges))


def whole_categories(mask: Host, categories: Host | None, columns: Host) -> Host:
    """Extend a mask of some columns to all levels of the categories that it touches."""
    variables = variables_of(categories, columns)
    return np.isin(variables, variables[mask])
