"""A frame's columns as one array of numbers, in which a category holds the codes of its levels."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from .._array.device import Host
from . import levels, text
from .frames import NUMERIC, Distinct, Frame, Kind
from .labels import DATES
from .schema import Category, Schema

_PROBED_ROWS = 2048  # from which a column of text is judged, so that an identifier is never read
_NAMES_SHOWN = 10
_FEWEST_UNKNOWN = 5  # rows; in fewer, a new level is no surprise
_UNKNOWN_SHARE = 0.05


class Reader(NamedTuple):
    """What a fitted estimator asks of new rows."""

    owner: str | None  # its name, for messages; None if the rows have been accepted before
    is_used: Host  # the mask of the caller's columns that must be there, and readable
    knows_all_levels: bool = True  # otherwise it goes on learning, and a new one is no surprise

    @classmethod
    def lenient(cls, schema: Schema) -> "Reader":
        return cls(None, np.zeros(schema.n_inputs, bool), False)


def names_of(labels: Sequence[Any]) -> tuple[str, ...] | None:
    """Labels of any type are names, but not the positions that a table has for want of any."""
    names = tuple(map(str, labels))
    are_positions = all(isinstance(x, Integral) and x == j for j, x in enumerate(labels))
    return None if are_positions else names


def positions_of(categorical: Any, schema: Schema) -> list[int]:
    """Return the columns that the parameter `categorical_features` names."""
    if categorical is None or (isinstance(categorical, str) and categorical == "auto"):
        return []
    given = np.asarray(categorical, dtype=object)
    p = schema.n_inputs
    if given.ndim == 1 and all(isinstance(x, bool | np.bool_) for x in given):
        if len(given) in (0, p):
            return np.flatnonzero(given).tolist()
    elif given.ndim == 1 and all(isinstance(x, Integral) and 0 <= int(x) < p for x in given):
        return sorted(set(map(int, given)))
    elif given.ndim == 1 and all(isinstance(x, str) for x in given):
        if unknown := [x for x in given if x not in (schema.names or ())]:
            raise ValueError(f"categorical_features names columns that X lacks: {unknown}.")
        return [j for j, name in enumerate(schema.names or ()) if name in set(given)]
    raise ValueError(
        f"categorical_features must be 'auto', or a list of names, of positions below {p}, or of "
        f"{p} booleans; got {categorical!r}."
    )


def learn(frame: Frame, schema: Schema, named: list[int]) -> tuple[Host, Schema]:
    """Return a frame's numbers, and the schema with what its columns hold."""
    own = frame.kinds()
    kinds: list[Kind] = ["declared" if j in named else kind for j, kind in enumerate(own)]
    categories: dict[int, Category] = {}
    ordered: dict[int, Category] = {}
    ignored: dict[int, str] = {}
    decoded: dict[int, Host] = {}
    for j in (j for j, kind in enumerate(kinds) if kind not in NUMERIC):
        is_text = own[j] == "values"
        found = _holdings(frame, j, kinds[j], is_text, schema.key(j))
        if isinstance(found, str):
            categories[j], ignored[j] = Category(()), found
        elif not isinstance(found, Distinct):
            decoded[j] = found
        elif kinds[j] == "ordered":
            ordered[j] = Category(tuple(map(levels.spelled, frame.order(j))))
            decoded[j] = levels.codes_of(found, ordered[j])
        else:
            categories[j] = levels.category_of(found, is_text)
            decoded[j] = levels.codes_of(found, categories[j])
            if len(categories[j].levels) == 1 and np.isnan(decoded[j]).any():
                categories[j], ignored[j] = Category(()), "one value and blanks, which are missing"
                del decoded[j]
    if len(ignored) == schema.n_inputs:
        reasons = (f"{schema.key(j)!r} ({reason})" for j, reason in ignored.items())
        raise ValueError(
            f"Every column of X is left out: {', '.join(islice(reasons, _NAMES_SHOWN))}."
        )
    schema = replace(schema, categories=categories, ordered=ordered, ignored=ignored)
    numeric = {j: j for j, kind in enumerate(kinds) if kind in NUMERIC}
    return _assembled(frame, kinds, schema, numeric, decoded), schema


def apply(frame: Frame, schema: Schema, reader: Reader) -> Host:
    """Return the numbers of new rows, in the columns and levels that a fit has learnt.

    In a column that the model does not use, what is absent or cannot be read is missing.
    """
    kinds = frame.kinds()
    numeric: dict[int, int] = {}
    decoded: dict[int, Host] = {}
    is_used = reader.is_used
    places = places_in(frame, schema, reader)
    with_levels = schema.levelled | schema.ordered
    for j in sorted({*range(schema.n_inputs)} - {*schema.left_out}):
        at = places.get(j)
        if at is not None and kinds[at] in NUMERIC and j not in with_levels:
            numeric[j] = at
        elif at is None or (column := _new_values(frame, at, schema.key(j), is_used[j])) is None:
            decoded[j] = np.full(frame.shape[0], np.nan, "float32")
        elif j in with_levels:
            if is_used[j] and kinds[at] in NUMERIC:
                require_numeric_levels(schema, j, column.values)
            if is_used[j] and reader.knows_all_levels:
                _warn_of_new_levels(column, with_levels[j], schema.key(j))
            decoded[j] = levels.codes_of(column, with_levels[j])
        else:
            # In a stream, "XL" after "38" and "40" shows that the column is a category.
            is_strict = reader.knows_all_levels or text.are_numbers(column, schema.name(j))
            decoded[j] = text.as_numbers(column, schema.key(j), is_used[j] and is_strict)
    return _assembled(frame, kinds, schema, numeric, decoded)


def _new_values(frame: Frame, at: int, name: str | int, is_used: bool) -> Distinct | None:
    try:
        return _distinct(frame, at, name)
    except TypeError:
        if is_used:
            raise
        return None


def _warn_of_new_levels(column: Distinct, category: Category, name: str | int) -> None:
    """Warn if many rows hold levels that the fit has not seen, since those count as missing."""
    counts = column.counts * [not levels.is_missing(x) for x in column.values]
    unknown = counts * np.isnan(levels.positions(column, category))
    # Where the fit kept only the commonest levels, up to half of its own rows had others.
    usual = 0.6 if len(category.levels) == levels.MOST_LEVELS else _UNKNOWN_SHARE
    if unknown.sum() < max(_FEWEST_UNKNOWN, usual * counts.sum()):
        return
    commonest = np.argsort(-unknown, kind="stable")[: min(np.count_nonzero(unknown), _NAMES_SHOWN)]
    shown = ", ".join(f"{column.values[i]!r:.40}" for i in commonest)
    warnings.warn(
        f"Column {name!r} holds none of the levels of the fit in {unknown.sum():,} of "
        f"{len(column.codes):,} rows, which count as missing there. They hold {shown}; the fit had "
        f"levels such as {category.levels[0]!r}.",
        stacklevel=2,
    )


def require_numeric_levels(schema: Schema, j: int, values: Sequence[Any] = (0,)) -> None:
    """Refuse numbers for a category of words: every row would silently count as missing."""
    category = (schema.categories | schema.ordered)[j]
    are_numbers = any(not (isinstance(x, bool) or levels.is_missing(x)) for x in values)
    if are_numbers and np.isnan(levels.level_numbers(category)).all():
        raise ValueError(
            f"Column {schema.key(j)!r} holds numbers, but was fitted as a category with levels "
            f"such as {category.levels[0]!r}. Pass the table as it was passed to fit."
        )


def require_width(p: int, is_named: bool, schema: Schema, owner: str | None) -> None:
    """Check columns that can only be taken by position, in scikit-learn's words."""
    if owner is None:
        return
    if is_named and schema.names is None:
        warnings.warn(
            f"X has feature names, but {owner} was fitted without feature names", stacklevel=2
        )
    elif schema.names is not None and schema.library is not None:
        warnings.warn(
            f"X does not have valid feature names, but {owner} was fitted with feature names",
            stacklevel=2,
        )
    if p != schema.n_inputs:
        raise ValueError(
            f"X has {p} features, but {owner} is expecting {schema.n_inputs} features as input."
        )


def places_by_name(labels: Sequence[Any], schema: Schema, reader: Reader) -> dict[int, int]:
    """Return where the fit's columns are among these. Only those that are used must be."""
    own = tuple(map(str, labels))
    names = schema.names or tuple(map(str, range(schema.n_inputs)))
    in_order = {j: j for j in range(schema.n_inputs)}
    if own == names:
        return in_order
    owner = reader.owner
    needed = np.flatnonzero(reader.is_used).tolist()
    counts = Counter(own)
    # A column of vectors that are all absent has not been spread.
    entries = {
        x: stem
        for x in names
        if x not in counts and (stem := x.rpartition("[")[0]) and stem in counts
    }
    counts.update(entries.keys())
    is_named = names_of(labels) is not None
    # Labels that are mere positions may have shifted, unless all are there.
    asked = needed if is_named and schema.names is not None else in_order.keys() - schema.ignored
    if missing := [names[j] for j in asked if names[j] not in counts]:
        if is_named and schema.names is not None:
            shown = ", ".join(map(repr, missing[:_NAMES_SHOWN]))
            more = f" and {len(missing) - _NAMES_SHOWN:,} more" * (len(missing) > _NAMES_SHOWN)
            raise ValueError(f"X lacks columns that {owner} was fitted on: {shown}{more}.")
        require_width(len(own), is_named, schema, owner)
        return in_order
    fitted = Counter(names)
    if repeated := [names[j] for j in needed if counts[names[j]] > 1 or fitted[names[j]] > 1]:
        raise ValueError(
            f"More than one column is named {repeated[0]!r}, so X must have exactly the columns "
            "of the fit, in their order."
        )
    places = {name: at for at, name in enumerate(own)}
    places |= {name: places[stem] for name, stem in entries.items()}
    return {j: places[name] for j, name in enumerate(names) if counts[name] == fitted[name] == 1}


def places_in(frame: Frame, schema: Schema, reader: Reader) -> dict[int, int]:
    if frame.library is not None:
        return places_by_name(frame.labels, schema, reader)
    require_width(frame.shape[1], False, schema, reader.owner)
    return {j: j for j in range(schema.n_inputs)}


def _holdings(
    frame: Frame, j: int, kind: Kind, is_text: bool, name: str | int
) -> str | Distinct | Host:
    """Return the reason to leave a column out, the values of its category, or its numbers."""
    if kind == "date":
        return DATES
    n = frame.shape[0]
    rows = np.random.default_rng(0).choice(n, _PROBED_ROWS, False) if n > _PROBED_ROWS else None
    try:
        probe = _distinct(frame, j, name, rows)
    except TypeError:
        if frame.library is None:
            raise
        return "lists or records"
    if rows is not None and all(map(levels.is_missing, probe.values)):
        rows, probe = None, _distinct(frame, j, name)

    def whole() -> Distinct:
        return probe if rows is None else _distinct(frame, j, name)

    if kind == "ordered":
        are_numbers = all(isinstance(x, Real) for x in frame.order(j))
        return text.as_numbers(whole(), name) if are_numbers else whole()
    if kind == "values":
        # The rows that were not probed may show that a column is codes, or has few levels.
        if text.are_numbers(probe, str(name)) and text.are_numbers(column := whole(), str(name)):
            return text.as_numbers(column, name, is_used=not frame.is_checked)
        if text.are_dates(probe):
            return DATES
    return levels.why_no_category(probe, is_text) or whole()


def _distinct(frame: Frame, j: int, name: str | int, rows: Host | None = None) -> Distinct:
    try:
        return frame.distinct(j, rows)
    except TypeError as error:
        raise TypeError(
            f"Each cell of the X argument must be a string or a number, but column {name!r} holds "
            f"collections ({error})."
        ) from error


def _assembled(
    frame: Frame,
    kinds: list[Kind],
    schema: Schema,
    numeric: dict[int, int],
    decoded: dict[int, Host],
) -> Host:
    """Join the frame's numeric columns, by their places, and the decoded ones. Others are 0."""
    is_single = all(kinds[at] == "float32" for at in numeric.values())
    is_single = is_single and bool(numeric) and all(x.dtype == "float32" for x in decoded.values())
    dtype = "float32" if is_single else "float64"
    if len(numeric) == schema.n_inputs:
        return frame.numbers(list(numeric.values()), dtype)
    X = np.zeros((frame.shape[0], schema.n_inputs), dtype, order="F")
    pairs = list(numeric.items())
    size = max((1 << 22) // len(X), 1)
    for first in range(0, len(pairs), size):
        columns, places = zip(*pairs[first : first + size], strict=True)
        X.T[list(columns)] = frame.numbers(places, dtype).T
    for j, values in decoded.items():
        X[:, j] = values
    return X
