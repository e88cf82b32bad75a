"""Codes for "missing", such as -999: values that repeat far outside the rest of their column.

A zero is no code, and neither is a value that goes with other columns.
"""

from itertools import product

import numpy as np

from .._array.device import Host
from .._numerics.trimming import FEWEST_ROWS
from .relations import are_related

_MOST_CODES = 3  # on either side of a column, as for "refused", "don't know" and "not asked"
_FAR = 3.0  # deviations of the rest, from its last value
_FEWEST_VALUES = 10  # of the rest, beside which any number can be a code
_MOST_SHARE = 0.2  # of the rows, unless the code is negative, or nines from:
_BLATANT = 990
_ENOUGH_DRAWN = 12  # rows of a code, with which the farthest rows need not be asked


def may_have_codes(X: Host) -> Host:
    """Return the mask of the columns that end in a repeated value, and have a wide gap."""
    low = np.fmin.reduce(X)
    high = np.fmax.reduce(X)
    mask = np.any([((end == X).sum(axis=0) > 1) & (end != 0) for end in (low, high)], axis=0)
    ordered = np.sort(X[:, mask], axis=0)
    steps = np.nan_to_num(np.diff(ordered, axis=0))
    has_gap = 4 * steps.max(axis=0, initial=0) > (high - low)[mask]
    has_one_negative = (low[mask] < 0) & ((ordered < 0) == (ordered == low[mask])).all(axis=0)
    mask[mask] = (has_gap | has_one_negative) & (np.count_nonzero(steps, axis=0) > 1)
    return mask


def codes_in(X: Host, suspects: Host, is_drawn: Host) -> dict[int, tuple[float, ...]]:
    """Return the codes of some columns. Rows that were not drawn are the table's farthest."""
    doubts = [(j, value) for j in suspects.tolist() for value in _outer_values(X[:, j])]
    if not doubts:
        return {}
    columns = np.array([j for j, _ in doubts])
    holds = np.column_stack([X[:, j] == value for j, value in doubts])
    # A row that skips one question may skip others, and is none the less ordinary for it.
    others = X.copy()
    for (j, value), rows in zip(doubts, holds.T, strict=True):
        others[rows & _is_usual_code(value, X[:, j]), j] = np.nan
    is_partner = columns[:, None] != np.arange(X.shape[1])
    goes_along = np.where(
        holds[is_drawn].sum(axis=0) >= _ENOUGH_DRAWN,
        are_related(holds[is_drawn], others[is_drawn], is_partner),
        are_related(holds, others, is_partner),
    )
    found: dict[int, tuple[float, ...]] = {}
    for (j, value), is_value in zip(doubts, goes_along, strict=True):
        if not is_value and (X.shape[1] > 1 or _is_usual_code(value, X[:, j])):
            found[j] = (*found.get(j, ()), value)
    return found


def _outer_values(column: Host) -> list[float]:
    """Return the most values that can be taken off a column's ends, far from what is left."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    best: list[float] = []
    for low, high in product(range(_MOST_CODES + 1), repeat=2):
        is_outer = ~np.isin(np.arange(len(values)), range(low, len(values) - high))
        rest = values[~is_outer]
        if len(rest) < 2:
            continue
        sizes = counts[~is_outer]
        repeated = np.flatnonzero(is_outer & (counts >= FEWEST_ROWS) & (values != 0))
        far = _FAR * np.sqrt(np.cov(rest, fweights=sizes))
        is_varied = len(rest) >= _FEWEST_VALUES and 2 * sizes.max() < sizes.sum()
        found = []
        for value, count in zip(values[repeated].tolist(), counts[repeated], strict=True):
            gap = max(rest[0] - value, value - rest[-1])
            # A negative value among amounts is far at any distance.
            is_apart = value < 0 <= rest[0] and gap > 5 * np.median(np.diff(rest))
            if _is_usual_code(value, values):
                is_far = is_apart or gap > max(far, np.ptp(rest) / 2)
            else:
                is_far = is_varied and gap > max(far, np.ptp(rest))
            # So many rows at a price of 99, or a load of 100, are a group.
            is_blatant = _is_usual_code(value, values) and not 0 < value < _BLATANT
            found += [value] * bool(is_far and (is_blatant or count < _MOST_SHARE * counts.sum()))
        if len(found) == len(repeated) > len(best):
            best = found
    return best


def _is_usual_code(value: float, column: Host) -> bool:
    """Tell whether it is written with nines, as 99, -998 and 999.9 are, or is the only negative."""
    digits = f"{abs(value):.7g}".replace(".", "")
    has_nines = set(digits[:-1]) <= {"9"} and digits[-1] in ("789" if digits[1:] else "9")
    return has_nines or (value < 0 and len(np.unique(column[column < 0])) <= _MOST_CODES)
