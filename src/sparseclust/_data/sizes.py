"""How many rows make a block, and whether a copy of a table is affordable."""

import math
from typing import NamedTuple

import numpy as np

from .._array.device import Device
from .sources import Source

_SMALL_BYTES = 1 << 26  # a copy of this size is always affordable
_SMALL_SPARSE_BYTES = 1 << 28  # likewise; to pick and scale sparse columns anew costs far more
_LARGEST_CACHE = 1 << 32
_MOST_ROWS = 1 << 19  # of a block, whose own sums may be in float32


class Sizes(NamedTuple):
    source: Source
    device: Device
    dtype: str
    n_clusters: int
    has_gaps: bool  # then a block holds a mask too
    keeps_zeros: bool  # whether sparse rows stay sparse

    def spans(self, n_rows: int, width: int) -> list[slice]:
        """Split rows of this many columns into blocks."""
        budget = self.device.block_bytes()
        # A wide block needs enough rows to outweigh the (c, p) sums that it returns.
        enough = 16 * self.n_clusters * width * np.dtype(self.dtype).itemsize
        budget = max(budget, min(enough, 4 * budget))
        count = math.ceil(n_rows * (2 * self._row_bytes(width) + 8 * self.n_clusters) / budget)
        count = max(count, math.ceil(n_rows / _MOST_ROWS))
        # An even number of equal blocks keeps threads equally busy.
        size = math.ceil(n_rows / (count + count % 2)) if count > 1 else max(n_rows, 1)
        return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]

    def fits(self, n_rows: int, width: int) -> bool:
        needed = n_rows * self._row_bytes(width) * (1 + self.has_gaps)
        free = self.device.free_bytes()
        if free is not None:
            return needed <= free / 2
        whole = self.source.n_rows * self._row_bytes(self.source.n_columns)
        share = min(whole / (5 if self.source.in_memory else 8), _LARGEST_CACHE)
        return needed <= max(share, _SMALL_SPARSE_BYTES if self.source.is_sparse else _SMALL_BYTES)

    def _row_bytes(self, width: int) -> float:
        size = np.dtype(self.dtype).itemsize
        if self.source.is_sparse and self.keeps_zeros:
            return (size + 4) * min(self.source.density * self.source.n_columns, width)
        return size * width
