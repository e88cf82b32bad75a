"""Leaving out the labels and the categories that have nothing to do with the other columns."""

import numpy as np

from .._array.device import Host
from .._data.dataset import Dataset
from .._data.draw import SAMPLE_ROWS
from .._data.levels import is_level, variables_of
from .._search.request import Request
from .._search.starts import PAIRED_COLUMNS
from . import labels
from .containers import Input
from .drawn import PARTNERS, drawn, spread_over
from .relations import are_related, hold_the_only_groups, relations
from .schema import Schema

_MOST_ROWS = 1 << 16  # in which to look for the ties that an identifier lacks
_MOST_IDENTIFIERS = 3  # without such a name; more are ranks


def without_unrelated(given: Input, request: Request) -> list[Input]:
    """Drop the categories that tell nothing alone. If they do together, also offer them all."""
    data = given.data
    categories = data.categories
    if categories is None or request.keeps_every_column:
        return [given]
    is_left_out = np.isin(given.schema.owners, given.schema.left_out)
    numbers = spread_over(np.flatnonzero((categories < 0) & ~is_left_out), 2 * PAIRED_COLUMNS)
    columns = np.union1d(numbers, np.flatnonzero(categories >= 0))
    variables = variables_of(categories, columns)
    c = request.n_clusters or 2
    X = drawn(data, columns)
    is_blank = np.isnan(X).all(axis=1)
    found = relations(
        X if is_blank.all() else X[~is_blank], variables, is_level(categories, columns), c
    )
    dropped = np.unique(categories[categories >= 0])[found.unrelated].tolist()
    screened = given.under(given.schema.without(dropped))
    return [screened, given] if found.together and request.chooses_columns else [screened]


def without_labels(given: Input, suspects: Host, request: Request) -> Schema:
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
    rest = without_unrelated(given.under(schema.ignoring(reasons)), request)[0]
    partners = np.flatnonzero(~np.isin(rest.schema.owners, rest.schema.left_out))
    others = drawn(rest.data, spread_over(partners, PARTNERS))
    own = drawn(given.data, schema.starts[doubtful])
    stays = are_related(own, others)
    if request.chooses_columns and not stays.all():
        stays |= hold_the_only_groups(own, others)
    return schema.ignoring({j: x for j, x in reasons.items() if j not in doubtful[stays]})


def _findings(schema: Schema, data: Dataset, suspects: Host) -> dict[int, labels.Finding]:
    found: dict[int, labels.Finding] = {}
    open_columns = np.flatnonzero(suspects)[:PAIRED_COLUMNS].tolist()
    for size in (SAMPLE_ROWS, _MOST_ROWS):
        if open_columns:
            X = drawn(data, schema.starts[open_columns], size)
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
