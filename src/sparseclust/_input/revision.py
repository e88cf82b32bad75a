"""What only the first pass shows of the columns: that they are empty, or hold codes."""

from dataclasses import replace

import numpy as np

from .._array.device import Host
from .._search.problem import Described
from .._search.request import Request
from . import missing_codes
from .containers import Input
from .drawn import (
    MOST_COLUMNS,
    PARTNERS,
    is_open,
    read_rows,
    spread_over,
)

_PROBED_ROWS = 192  # in which, with the farthest, a column must show a code


def revised(given: Input, reading: Input, described: Described, request: Request) -> Input | None:
    """Return the table without what a reading's first pass has shown: empty columns, and codes.

    Return None if there are neither. A code that is too rare to be drawn is in the farthest rows.
    """
    schema = reading.schema
    raw = described.raw
    if not is_open(given, request):
        return None
    is_number = ~np.isnan(schema.of_numbers(np.zeros(len(schema.owners))))
    is_empty = is_number & (raw.known[schema.starts] == 0)
    found = given.schema.ignoring(dict.fromkeys(np.flatnonzero(is_empty).tolist(), "no values"))
    is_number[list(schema.ordered)] = False
    may_have_gaps = raw.data.gap_refusal is None
    if may_have_gaps and schema.counts is None and len(raw.varying) <= MOST_COLUMNS:
        codes = _missing_codes(described, is_number[schema.owners])
        found = replace(found, missing_codes={int(schema.owners[j]): x for j, x in codes.items()})
    return given.under(found) if is_empty.any() or found.missing_codes else None


def _missing_codes(described: Described, is_number: Host) -> dict[int, tuple[float, ...]]:
    raw = described.raw
    data = raw.data.raw().select(raw.varying)
    index = described.draw.index
    is_drawn = described.draw.is_whole | ~np.isin(index, described.searched.farthest)
    few = np.union1d(raw.farthest, index[:: -(-len(index) // _PROBED_ROWS)])
    suspects = np.flatnonzero(
        missing_codes.may_have_codes(read_rows(data, few)) & is_number[raw.varying]
    )
    if not len(suspects):
        return {}
    at = np.union1d(suspects[:PARTNERS], spread_over(np.arange(len(raw.varying)), PARTNERS))
    X = read_rows(data.select(at), index)
    found = missing_codes.codes_in(X, np.flatnonzero(np.isin(at, suspects)), is_drawn)
    return {int(raw.varying[at[j]]): codes for j, codes in found.items()}
