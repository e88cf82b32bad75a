"""A table that is ready to be fitted."""

from dataclasses import dataclass

from .._data.column_stats import Table
from .space import Space


@dataclass(frozen=True)
class Problem:
    table: Table  # after the row step, if the caller asked for one
    raw: Table  # in the caller's units, for what is reported
    space: Space  # of the sample
