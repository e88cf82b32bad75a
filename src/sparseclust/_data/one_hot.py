"""Categories as 0/1 columns: finding them in a plain array, and reading their levels back."""

from typing import NamedTuple

import numpy as np

from .._array.device import Host

_OVERLAPS_BY_CHANCE = 10  # that independent columns would show, before their absence is a sign


def two_valued(X: Host) -> Host:
    """Return the mask of columns with at most two known values."""
    return ((np.fmin.reduce(X) == X) | (np.fmax.reduce(X) == X) | np.isnan(X)).all(axis=0)


def raised(X: Host) -> Host:
    """Return where two-valued columns have their higher value."""
    return np.fmin.reduce(X) < X


def one_hot_blocks(X: Host, allowed: Host) -> tuple[range, ...]:
    """Return the runs of adjacent columns, among those allowed, of which no row raises two."""
    usable = np.r_[two_valued(X) & allowed, False]
    high = np.ascontiguousarray(raised(X).T)
    gaps = np.ascontiguousarray(np.isnan(X).T)
    sizes = high.sum(axis=1)
    blocks = []
    stop = 0
    for start in np.flatnonzero(usable[:-1] & (sizes > 0)).tolist():
        if start < stop:
            continue
        taken = high[start]
        overlaps = 0.0
        end = start + 1
        while usable[end] and not (taken & high[end]).any() and not (taken | gaps[start]).all():
            overlaps += np.count_nonzero(taken) * sizes[end] / len(X)
            taken = taken | high[end]
            end += 1
        is_complete = end > start + 1 and (taken | gaps[start]).all()
        if is_complete or overlaps > _OVERLAPS_BY_CHANCE:
            blocks.append(range(start, end))
        stop = end if blocks and blocks[-1].start == start else end - 1
    return tuple(blocks)


class Indicators(NamedTuple):
    """Categories side by side, in each of which every row has exactly one level."""

    H: Host  # (n, levels), in float32
    starts: Host  # each category's first level

    @classmethod
    def of(cls, X: Host, variables: Host) -> "Indicators":
        """Take two-valued columns. Rows that raise none of a category's get one more level."""
        parts = []
        for high in np.split(raised(X), np.flatnonzero(np.diff(variables)) + 1, axis=1):
            high = np.c_[high, ~high.any(axis=1)]
            parts.append(high[:, high.any(axis=0)])
        starts = np.cumsum([0, *(part.shape[1] for part in parts[:-1])])
        return cls(np.concatenate(parts, axis=1, dtype=np.float32), starts)

    @property
    def sizes(self) -> Host:
        return np.diff(self.starts, append=self.H.shape[1])

    def totals(self, values: Host, axis: int = -1) -> Host:
        """Add up values by category, along an axis of levels."""
        return np.add.reduceat(values, self.starts, axis=axis)
