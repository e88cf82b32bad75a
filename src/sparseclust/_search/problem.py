"""A table that is ready to be fitted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._array.device import Array
from .._array.ops import pick
from .._data.column_stats import Table
from . import config
from .space import Space


@dataclass(frozen=True)
class Problem:
    table: Table  # after the row step, if the caller asked for one
    raw: Table  # in the caller's units, for what is reported
    space: Space  # of the sample

    @cached_property
    def is_tame(self) -> Array:
        """The mask of the table's rows that lie no farther out than the sample's inliers may."""
        inliers = self.space.inliers
        data = self.table.data.through(inliers.standard)
        ones = data.put(np.ones((1, data.transform.width)))
        norms = data.by_row(lambda block: block.norms(ones)[0, :])
        farthest = data.row_device.xp.max(pick(norms, inliers.sample.draw.index, 0))
        return norms <= config.STRAY_CUT * farthest
