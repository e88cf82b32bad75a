"""Schema inference: what some rows tell of the columns, beyond their types."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from .._array.device import Array, Host
from .._array.ops import TINY, download, floats
from .._data.blocks import Block, SparseBlock
from .._data.counts import (
    Counts,
    are_whole,
    are_words,
    can_be_counts,
    look_like_counts,
    may_be_counts,
    require_counts,
)
from .._data.dataset import Dataset
from .._data.draw import SAMPLE_ROWS
from .._data.levels import is_level, variables_of
from .._data.one_hot import one_hot_blocks, two_valued
from .._search.request import Request
from .._search.starts import PAIRED_COLUMNS
from . import identifiers, text
from .containers import Input
from .relations import relations
from .schema import Schema

_FEWEST_ROWS = 20
_FIRST_ROWS = 32
_FIRST_VALUES = 1 << 21
_COUNTED_VALUES = 1 << 23  # from which counts are told
_MOST_ROWS = 1 << 16  # in which to look for the ties that an identifier lacks
_MOST_IDENTIFIERS = 3  # more are ranks
_MOST_FLAGS = 4096  # columns, among which to look for one-hot blocks


def readings_of(given: Input, request: Request) -> list[Input]:
    """Return the ways to read a table, likeliest first. The search chooses among them.

    Each adds to the schema: identifiers, counts, one-hot blocks, and categories of no use.
    """
    schema = given.schema
    data = given.data
    is_asked = request.scaling == "counts"
    is_open = request.chooses_columns or schema.library is not None or schema.levelled
    if not is_asked and (data.n_counted < _FEWEST_ROWS or not is_open):
        return [given]
    size = min(max(_FIRST_VALUES // data.source.n_columns, 4), _FIRST_ROWS, data.n_counted)
    first = _read(data, data.counted(np.arange(size)))[:, schema.starts]
    is_number = np.ones(schema.n_inputs, bool)
    is_number[list(schema.categories)] = False
    if request.chooses_columns or schema.names is not None:
        suspects = identifiers.may_be_labels(first)
        if schema.library is not None:
            suspects |= [identifiers.is_named(schema.name(j)) for j in range(schema.n_inputs)]
        schema = _with_identifiers(schema, data, is_number & suspects)
    is_number[list(schema.ignored)] = False
    is_free = request.scaling == "auto" and request.chooses_columns and request.may_bend
    counted = None
    if is_asked or (is_free and may_be_counts(first[:, is_number])):
        counted, is_likely = _as_counts(given.under(schema), is_asked)
    if is_asked and counted is not None:
        return [counted]
    if request.chooses_columns and schema.n_inputs <= _MOST_FLAGS:
        schema = _with_one_hot(schema, data, is_number & two_valued(first))
    plain = _without_unrelated(given.under(schema), request)
    if counted is None:
        return plain
    return [counted, plain[0]] if is_likely else [*plain, counted]


def _without_unrelated(given: Input, request: Request) -> list[Input]:
    """Drop the categories that tell nothing alone. If they do together, also offer them all."""
    data = given.data
    categories = data.categories
    if categories is None or request.keeps_every_column:
        return [given]
    numbers = np.flatnonzero(categories < 0)
    numbers = numbers[:: max(-(-len(numbers) // (2 * PAIRED_COLUMNS)), 1)]
    columns = np.union1d(numbers, np.flatnonzero(categories >= 0))
    variables = variables_of(categories, columns)
    c = request.n_clusters or 2
    found = relations(_drawn(data, columns), variables, is_level(categories, columns), c)
    dropped = np.unique(categories[categories >= 0])[found.unrelated].tolist()
    screened = given.under(given.schema.without(dropped))
    return [screened, given] if found.together and request.chooses_columns else [screened]


def _as_counts(given: Input, is_asked: bool) -> tuple[Input | None, bool]:
    """Return the table as counts, unless it cannot be, and whether that is the likelier reading."""
    schema = given.schema
    # On the scale of normalised counts, a category would outweigh all genes or words.
    others = dict.fromkeys(schema.levelled, "a category among counts")
    schema = replace(schema.without(list(others)), ignored=schema.ignored | others)
    data = given.under(schema).data
    size = min(SAMPLE_ROWS, max(_COUNTED_VALUES // data.source.n_columns, _FEWEST_ROWS))
    rows = replace(data, has_gaps=True).sparse_subset(_drawn_rows(data, size))
    X = sparse.vstack([block.Z for block in rows.blocks()], format="csr")
    if not (is_asked or can_be_counts(X)):
        return None, False
    require_counts(X.data)
    totals = X.sum(axis=1)
    totals = totals[totals > 0] if (totals > 0).any() else np.ones(1)
    counts = Counts(float(np.median(totals)), np.empty(0), are_words(totals), are_whole(X.data))
    if counts.are_words:
        present = download(data.sum(_rows_with_counts))[0]
        # A word that the fit never saw says nothing, and one that is in every row hardly more.
        weights = np.log((data.n_counted + 2) / (present + 1)) * (present > 0)
    else:
        mean = counts.logarithms(SparseBlock(X, offset=np.zeros(X.shape[1]))).Z.mean(axis=0)
        # With a trace of every gene, no cell has a product of 0.
        weights = mean + 0.01 * mean.mean() + TINY
        weights /= weights @ mean + TINY
    return given.under(
        replace(schema, counts=replace(counts, weights=weights))
    ), is_asked or look_like_counts(X)


def _rows_with_counts(block: Block) -> Array:
    return block.holding(floats(block.values > 0, block.values)).sums(block.mass())


def _read(data: Dataset, index: Host) -> Host:
    return replace(data.host_subset(index), dtype="float64", has_gaps=True).to_host()


def _drawn(data: Dataset, columns: Host, size: int = SAMPLE_ROWS) -> Host:
    return _read(data.select(columns), _drawn_rows(data, size))


def _drawn_rows(data: Dataset, size: int) -> Host:
    """The draw does not follow the caller's seed, so the fit's own draws stay as they were."""
    n = data.n_counted
    return data.counted(np.sort(np.random.default_rng(0).choice(n, min(size, n), replace=False)))


def _with_identifiers(schema: Schema, data: Dataset, suspects: Host) -> Schema:
    found: dict[int, str] = {}
    open_columns = np.flatnonzero(suspects)[:PAIRED_COLUMNS]
    for size in (SAMPLE_ROWS, _MOST_ROWS):
        if not open_columns.size:
            break
        X = _drawn(data, schema.starts[open_columns], size)
        doubtful = []
        for j, column in zip(open_columns.tolist(), X.T, strict=True):
            values = column[~np.isnan(column)]
            if identifiers.are_dates(values):
                found[j] = text.DATES
            elif verdict := identifiers.is_identifier(values, schema.name(j)):
                found[j] = text.IDENTIFIER
            elif verdict is None and data.n_counted > size:
                doubtful.append(j)
        open_columns = np.array(doubtful[: 4 * _MOST_IDENTIFIERS], int)
    ids = [j for j, reason in found.items() if reason == text.IDENTIFIER]
    n_usable = schema.n_inputs - len(schema.ignored)
    if len(found) == n_usable:
        return schema
    if len(ids) > _MOST_IDENTIFIERS:
        found = {
            j: x for j, x in found.items() if j not in ids or identifiers.is_named(schema.name(j))
        }
    return (
        replace(schema, ignored=dict(sorted((schema.ignored | found).items()))) if found else schema
    )


def _with_one_hot(schema: Schema, data: Dataset, suspects: Host) -> Schema:
    pairs = suspects[1:] & suspects[:-1]
    suspects = np.r_[pairs, False] | np.r_[False, pairs]
    if not suspects.any():
        return schema
    # A column after each run keeps the runs apart.
    at = np.flatnonzero(suspects | np.r_[False, suspects[:-1]])
    blocks = one_hot_blocks(_drawn(data, schema.starts[at]), suspects[at])
    return replace(schema, one_hot=tuple(range(at[x[0]], at[x[-1]] + 1) for x in blocks))
