"""A frame's columns as one array of numbers, in which a category holds the codes of its levels."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np

from .._array.device import Host
from . import text
from .frames import NUMERIC, Distinct, Frame, Kind
from .schema import Category, Schema

_PROBED_ROWS = 2048  # from which a column of text is judged, so that an identifier is never read
_NAMES_SHOWN = 10
_FEWEST_UNKNOWN = 20  # rows; in fewer, a new level is no surprise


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
    ignored: dict[int, str] = {}
    decoded: dict[int, Host] = {}
    for j in (j for j, kind in enumerate(kinds) if kind not in NUMERIC):
        is_text = own[j] == "values"
        found = _holdings(frame, j, kinds[j], is_text, schema.key(j))
        if isinstance(found, str):
            categories[j], ignored[j] = Category(()), found
        elif isinstance(found, Distinct):
            categories[j] = text.category_of(found, is_text)
            decoded[j] = text.codes_of(found, categories[j]).astype("float32")
            if len(categories[j].levels) == 1 and np.isnan(decoded[j]).any():
                categories[j], ignored[j] = Category(()), "one value and blanks, which are missing"
                del decoded[j]
        else:
            decoded[j] = found
    if len(ignored) == schema.n_inputs:
        reasons = (f"{schema.key(j)!r} ({reason})" for j, reason in ignored.items())
        raise ValueError(
            f"Every column of X is left out: {', '.join(islice(reasons, _NAMES_SHOWN))}."
        )
    schema = replace(schema, categories=categories, ignored=ignored)
    numeric = {j: j for j, kind in enumerate(kinds) if kind in NUMERIC}
    return _assembled(frame, kinds, schema, numeric, decoded), schema


def apply(frame: Frame, schema: Schema, owner: str) -> Host:
    """Return the numbers of new rows, in the columns and levels that a fit has learnt."""
    kinds = frame.kinds()
    numeric: dict[int, int] = {}
    decoded: dict[int, Host] = {}
    for j, at in _places(frame, schema, owner).items():
        if j in schema.levelled:
            decoded[j] = _codes(_distinct(frame, at, schema.key(j)), kinds[at], schema, j)
        elif j in schema.categories:
            continue
        elif kinds[at] in NUMERIC:
            numeric[j] = at
        else:
            decoded[j] = text.as_numbers(_distinct(frame, at, schema.key(j)), schema.key(j))
    return _assembled(frame, kinds, schema, numeric, decoded)


def _codes(column: Distinct, kind: Kind, schema: Schema, j: int) -> Host:
    category = schema.categories[j]
    known = [not text.is_missing(x) for x in column.values]
    if kind in NUMERIC and any(known):
        require_numeric_levels(schema, j, column.values)
        # A CSV file turns the level "01" into the number 1.
        category = category._replace(levels=tuple(map(text.as_a_number_reads, category.levels)))
    codes = text.codes_of(column, category).astype("float32")
    if column.counts[known].sum() >= _FEWEST_UNKNOWN and np.isnan(codes).all():
        warnings.warn(
            f"Column {schema.key(j)!r} holds none of the levels of the fit, such as "
            f"{category.levels[0]!r}, so all of it counts as missing.",
            stacklevel=2,
        )
    return codes


def require_numeric_levels(schema: Schema, j: int, values: Sequence[Any] = ()) -> None:
    """Refuse numbers for a category of words: every row would silently count as missing."""
    category = schema.categories[j]
    are_flags = any(isinstance(x, bool) for x in values)
    if np.isnan(text.level_numbers(category)).all() and not are_flags:
        raise ValueError(
            f"Column {schema.key(j)!r} holds numbers, but was fitted as a category with levels "
            f"such as {category.levels[0]!r}. Pass the table as it was passed to fit."
        )


def require_width(p: int, is_named: bool, schema: Schema, owner: str) -> None:
    """Check columns that can only be taken by position, in scikit-learn's words."""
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


def places_by_name(labels: Sequence[Any], schema: Schema, owner: str) -> dict[int, int]:
    """Return where each column of the fit is among these. One that was left out need not be."""
    p = schema.n_inputs
    own = tuple(map(str, labels))
    names = schema.names or tuple(map(str, range(p)))
    needed = [j for j in range(p) if j not in schema.ignored]
    if own == names:
        return {j: j for j in needed}
    counts = Counter(own)
    if missing := [names[j] for j in needed if names[j] not in counts]:
        is_named = names_of(labels) is not None
        if is_named and schema.names is not None:
            shown = ", ".join(map(repr, missing[:_NAMES_SHOWN]))
            more = f" and {len(missing) - _NAMES_SHOWN:,} more" * (len(missing) > _NAMES_SHOWN)
            raise ValueError(f"X lacks columns that {owner} was fitted on: {shown}{more}.")
        require_width(len(own), is_named, schema, owner)
        return {j: j for j in needed}
    fitted = Counter(names)
    if repeated := [names[j] for j in needed if counts[names[j]] > 1 or fitted[names[j]] > 1]:
        raise ValueError(
            f"More than one column is named {repeated[0]!r}, so X must have exactly the columns "
            "of the fit, in their order."
        )
    places = {name: at for at, name in enumerate(own)}
    return {j: places[names[j]] for j in needed}


def _places(frame: Frame, schema: Schema, owner: str) -> dict[int, int]:
    if frame.library is not None:
        return places_by_name(frame.labels, schema, owner)
    require_width(frame.shape[1], False, schema, owner)
    return {j: j for j in range(schema.n_inputs) if j not in schema.ignored}


def _holdings(
    frame: Frame, j: int, kind: Kind, is_text: bool, name: str | int
) -> str | Distinct | Host:
    """Return the reason to leave a column out, the values of its category, or its numbers."""
    if kind == "date":
        return text.DATES
    n = frame.shape[0]
    rows = np.random.default_rng(0).choice(n, _PROBED_ROWS, False) if n > _PROBED_ROWS else None
    probe = _distinct(frame, j, name, rows)
    if rows is not None and all(map(text.is_missing, probe.values)):
        rows, probe = None, _distinct(frame, j, name)

    def whole() -> Distinct:
        return probe if rows is None else _distinct(frame, j, name)

    if kind == "values":
        if text.holds_numbers(probe):
            return text.as_numbers(whole(), name)
        if text.are_dates(probe):
            return text.DATES
        if text.are_amounts(probe):
            raise text.numbers_as_text(whole(), name)
    return text.why_no_category(probe, is_text) or whole()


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
    is_single = is_single and bool(numeric) and all(j in schema.categories for j in decoded)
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
