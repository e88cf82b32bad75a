"""Schema inference: what some rows tell of the columns, beyond their types."""

from dataclasses import replace

import numpy as np

from .._array.device import Host
from .._data.counts import (
    may_be_counts,
)
from .._data.dataset import Dataset
from .._data.one_hot import one_hot_blocks, two_valued
from .._search.request import Request
from . import labels
from .as_counts import as_counts
from .containers import Input
from .drawn import (
    MOST_COLUMNS,
    drawn,
    is_open,
    read_rows,
)
from .schema import Schema
from .screening import without_labels, without_unrelated

_FIRST_ROWS = 32
_FIRST_VALUES = 1 << 21


def readings_of(given: Input, request: Request) -> list[Input]:
    """Return the ways to read a table, likeliest first. The search chooses among them.

    Each adds to the schema: identifiers, counts, one-hot blocks, and categories of no use.
    """
    schema = given.schema
    data = given.data
    is_asked = request.scaling == "counts"
    if not (is_asked or is_open(given, request)):
        return [given]
    size = min(max(_FIRST_VALUES // data.source.n_columns, 4), _FIRST_ROWS, data.n_counted)
    first = read_rows(data, data.counted(np.arange(size)))[:, schema.starts]
    is_number = np.ones(schema.n_inputs, bool)
    is_number[[*schema.categories, *schema.ordered, *schema.ignored]] = False
    if request.chooses_columns or schema.names is not None:
        suspects = labels.may_be_labels(first)
        if schema.library is not None:
            whole = np.flatnonzero(~(np.abs(first - first.round()) > 0).any(axis=0))
            suspects[[j for j in whole.tolist() if labels.named(schema.name(j))]] = True
        schema = without_labels(given, is_number & suspects, request)
    is_number[list(schema.ignored)] = False
    is_free = request.scaling == "auto" and request.chooses_columns and request.may_bend
    counted = None
    if is_asked or (is_free and may_be_counts(first[:, is_number])):
        counted, is_likely = as_counts(given.under(schema), is_asked)
    if is_asked and counted is not None:
        return [counted]
    if request.chooses_columns and schema.n_inputs <= MOST_COLUMNS:
        schema = _with_one_hot(schema, data, is_number & two_valued(first))
    plain = without_unrelated(given.under(schema), request)
    if counted is None:
        return plain
    return [counted, plain[0]] if is_likely else [*plain, counted]


def _with_one_hot(schema: Schema, data: Dataset, suspects: Host) -> Schema:
    pairs = suspects[1:] & suspects[:-1]
    suspects = np.r_[pairs, False] | np.r_[False, pairs]
    if not suspects.any():
        return schema
    # A column after each run keeps the runs apart.
    at = np.flatnonzero(suspects | np.r_[False, suspects[:-1]])
    blocks = one_hot_blocks(drawn(data, schema.starts[at]), suspects[at])
    return replace(schema, one_hot=tuple(range(at[x[0]], at[x[-1]] + 1) for x in blocks))
