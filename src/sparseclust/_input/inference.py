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
from .._search.problem import Described
from .._search.request import Request
from .._search.starts import PAIRED_COLUMNS
from . import labels, missing_codes
from .containers import Input
from .relations import are_related, hold_the_only_groups, relations
from .schema import Schema

_FEWEST_ROWS = 20
_FIRST_ROWS = 32
_FIRST_VALUES = 1 << 21
_COUNTED_VALUES = 1 << 23  # from which counts are told
_MOST_ROWS = 1 << 16  # in which to look for the ties that an identifier lacks
_MOST_IDENTIFIERS = 3  # more are ranks
_MOST_FLAGS = 4096  # columns, among which to look for one-hot blocks and for codes
_PROBED_ROWS = 192  # in which, with the farthest, a column must show a code
_PARTNERS = 256  # columns, that a doubtful one is tested against


def readings_of(given: Input, request: Request) -> list[Input]:
    """Return the ways to read a table, likeliest first. The search chooses among them.

    Each adds to the schema: identifiers, counts, one-hot blocks, and categories of no use.
    """
    schema = given.schema
    data = given.data
    is_asked = request.scaling == "counts"
    if not (is_asked or _is_open(given, request)):
        return [given]
    size = min(max(_FIRST_VALUES // data.source.n_columns, 4), _FIRST_ROWS, data.n_counted)
    first = _read(data, data.counted(np.arange(size)))[:, schema.starts]
    is_number = np.ones(schema.n_inputs, bool)
    is_number[[*schema.categories, *schema.ordered, *schema.ignored]] = False
    if request.chooses_columns or schema.names is not None:
        suspects = labels.may_be_labels(first)
        if schema.library is not None:
            whole = np.flatnonzero(~(np.abs(first - first.round()) > 0).any(axis=0))
            suspects[[j for j in whole.tolist() if labels.named(schema.name(j))]] = True
        schema = _without_labels(given, is_number & suspects, request)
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


def revised(given: Input, reading: Input, described: Described, request: Request) -> Input | None:
    """Return the table without what a reading's first pass has shown: empty columns, and codes.

    Return None if there are neither. A code that is too rare to be drawn is in the farthest rows.
    """
    schema = reading.schema
    raw = described.raw
    if not _is_open(given, request):
        return None
    is_number = ~np.isnan(schema.of_numbers(np.zeros(len(schema.owners))))
    is_empty = is_number & (raw.known[schema.starts] == 0)
    found = given.schema.ignoring(dict.fromkeys(np.flatnonzero(is_empty).tolist(), "no values"))
    is_number[list(schema.ordered)] = False
    may_have_gaps = raw.data.gap_refusal is None
    if may_have_gaps and schema.counts is None and len(raw.varying) <= _MOST_FLAGS:
        codes = _missing_codes(described, is_number[schema.owners])
        found = replace(found, missing_codes={int(schema.owners[j]): x for j, x in codes.items()})
    return given.under(found) if is_empty.any() or found.missing_codes else None


def _is_open(given: Input, request: Request) -> bool:
    """The textbook estimators take a plain array as it is."""
    schema = given.schema
    is_free = request.chooses_columns or schema.library is not None or bool(schema.levelled)
    return is_free and given.data.n_counted >= _FEWEST_ROWS


def _missing_codes(described: Described, is_number: Host) -> dict[int, tuple[float, ...]]:
    raw = described.raw
    data = raw.data.raw().select(raw.varying)
    index = described.draw.index
    is_drawn = described.draw.is_whole | ~np.isin(index, described.searched.farthest)
    few = np.union1d(raw.farthest, index[:: -(-len(index) // _PROBED_ROWS)])
    suspects = np.flatnonzero(
        missing_codes.may_have_codes(_read(data, few)) & is_number[raw.varying]
    )
    if not len(suspects):
        return {}
    at = np.union1d(suspects[:_PARTNERS], _spread_over(np.arange(len(raw.varying)), _PARTNERS))
    X = _read(data.select(at), index)
    found = missing_codes.codes_in(X, np.flatnonzero(np.isin(at, suspects)), is_drawn)
    return {int(raw.varying[at[j]]): codes for j, codes in found.items()}


def _spread_over(columns: Host, most: int) -> Host:
    return columns[:: max(-(-len(columns) // most), 1)]


def _without_unrelated(given: Input, request: Request) -> list[Input]:
    """Drop the categories that tell nothing alone. If they do together, also offer them all."""
    data = given.data
    categories = data.categories
    if categories is None or request.keeps_every_column:
        return [given]
    is_left_out = np.isin(given.schema.owners, given.schema.left_out)
    numbers = _spread_over(np.flatnonzero((categories < 0) & ~is_left_out), 2 * PAIRED_COLUMNS)
    columns = np.union1d(numbers, np.flatnonzero(categories >= 0))
    variables = variables_of(categories, columns)
    c = request.n_clusters or 2
    X = _drawn(data, columns)
    is_blank = np.isnan(X).all(axis=1)
    found = relations(
        X if is_blank.all() else X[~is_blank], variables, is_level(categories, columns), c
    )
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


def _without_labels(given: Input, suspects: Host, request: Request) -> Schema:
    """Leave out the identifiers and dates, and the doubtful columns that go with no other."""
    schema = given.schema
    found = _findings(schema, given.data, suspects)
    if len(found) == schema.n_inputs - len(schema.ignored):
        found = {j: x for j, x in found.items() if x.is_proven}
    if not found or len(found) == schema.n_inputs - len(schema.ignored):
        return schema
    reasons = {j: str(x.reason) for j, x in found.items()}
    doubtful = np.array([j for j, x in found.items() if not x.is_proven], int)
    if not len(doubtful):
        return schema.ignoring(reasons)
    rest = _without_unrelated(given.under(schema.ignoring(reasons)), request)[0]
    partners = np.flatnonzero(~np.isin(rest.schema.owners, rest.schema.left_out))
    others = _drawn(rest.data, _spread_over(partners, _PARTNERS))
    own = _drawn(given.data, schema.starts[doubtful])
    stays = are_related(own, others)
    if request.chooses_columns and not stays.all():
        stays |= hold_the_only_groups(own, others)
    return schema.ignoring({j: x for j, x in reasons.items() if j not in doubtful[stays]})


def _findings(schema: Schema, data: Dataset, suspects: Host) -> dict[int, labels.Finding]:
    found: dict[int, labels.Finding] = {}
    open_columns = np.flatnonzero(suspects)[:PAIRED_COLUMNS].tolist()
    for size in (SAMPLE_ROWS, _MOST_ROWS):
        if open_columns:
            X = _drawn(data, schema.starts[open_columns], size)
            for j, column in zip(open_columns, X.T, strict=True):
                found[j] = labels.judged(column[np.isfinite(column)], schema.name(j))
        wanting = [j for j in open_columns if found[j].wants_rows and data.n_counted > size]
        open_columns = wanting[: 4 * _MOST_IDENTIFIERS]
    unnamed = [
        j
        for j, x in found.items()
        if x.reason == labels.IDENTIFIER and not labels.named(schema.name(j))
    ]
    ranks = unnamed if len(unnamed) > _MOST_IDENTIFIERS else []
    return {j: x for j, x in found.items() if x.reason and j not in ranks}


def _with_one_hot(schema: Schema, data: Dataset, suspects: Host) -> Schema:
    pairs = suspects[1:] & suspects[:-1]
    suspects = np.r_[pairs, False] | np.r_[False, pairs]
    if not suspects.any():
        return schema
    # A column after each run keeps the runs apart.
    at = np.flatnonzero(suspects | np.r_[False, suspects[:-1]])
    blocks = one_hot_blocks(_drawn(data, schema.starts[at]), suspects[at])
    return replace(schema, one_hot=tuple(range(at[x[0]], at[x[-1]] + 1) for x in blocks))
