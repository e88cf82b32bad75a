"""What a column of text or objects holds: a category, numbers, dates, identifiers or prose."""

import math
import re
from collections import Counter
from collections.abc import Callable
from datetime import timedelta
from numbers import Number
from typing import Any

import numpy as np

from .._array.device import Host
from .frames import Distinct
from .schema import Category

MOST_LEVELS = 100
DATES = "dates or times"
IDENTIFIER = "an identifier"

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(st|nd|rd|th)?"
_TIME = r"\d{1,2}:\d\d.{0,24}"
_CALENDAR = (
    r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}",
    r"\d{1,2}[-/.] ?\d{1,2}[-/.] ?(\d\d){1,2}",
    r"(19|20)\d\d[-/](\d\d|w\d\d|q\d)",
    r"\d{1,2}[-/](19|20)\d\d",
    r"\d{8}t\d{4,6}z?",
    rf"{_DAY}[-/. ]*(of )?{_MONTH}([-/, ]*(\d\d){{1,2}})?",
    rf"{_MONTH}[-/ ]*({_DAY}[-/, ]+)?\d{{1,4}}",
    rf"\d{{4}}[-/ ]{_MONTH}([-/ ]{_DAY})?",
)
_DATE = re.compile(rf"([a-z]{{3,9}},? )?({'|'.join(_CALENDAR)})([t, ]+{_TIME})?|{_TIME}")
_SIGN = r"[-+\N{MINUS SIGN}(]?"
_MONEY = r"([a-z]{0,2}[$€£¥₹]|usd|eur|gbp|chf)?\s?"
_DIGITS = r"(\d+([.,'\s]\d{2,3})*([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?"
_NUMBER = re.compile(rf"{_SIGN}{_MONEY}{_SIGN}{_DIGITS}\s?%?{_MONEY}\)?")
_WITH_UNIT = re.compile(rf"{_SIGN}{_MONEY}{_DIGITS}\s?([^\d\s]{{1,8}})")
_FEW_AMOUNTS = 12  # with a unit, such as "36 months", may be the levels of a category
_LONGEST = 64  # characters, of a date or a number


def is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or type(value).__name__ == "NAType" or value != value


def spelled(value: Any) -> str:
    """Return a value as text, in which 1 and 1.0 are the same."""
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if is_whole else value)


def as_a_number_reads(level: str) -> str:
    return spelled(float(level)) if _is_float(level) and not _is_long(level) else level


def _is_long(level: str) -> bool:
    """Tell whether a float would lose digits of it."""
    return level.isdigit() and len(level) > 15


def holds_numbers(column: Distinct) -> bool:
    return all(isinstance(x, Number | np.bool_) or is_missing(x) for x in column.values)


def as_numbers(column: Distinct, name: str | int) -> Host:
    """Return a column of objects as floats, or raise on the first that is no number."""
    known = [x for x in column.values if not is_missing(x)]
    if any(isinstance(x, complex) for x in known):
        raise ValueError(f"Complex data not supported: column {name!r} holds complex numbers.")
    if any(isinstance(x, str | bytes | timedelta) or hasattr(x, "isoformat") for x in known):
        raise numbers_as_text(column, name)
    numbers = [math.nan if is_missing(x) else float(x) for x in column.values]
    return np.array([*numbers, math.nan])[column.codes]


def numbers_as_text(column: Distinct, name: str | int) -> ValueError:
    """Name the value that most likely kept the column from being read as numbers."""
    texts = [x for x in column.values if isinstance(x, str) and x]
    others = (x for x in column.values if not (is_missing(x) or isinstance(x, Number)))
    value = next((x for x in texts if not _is_float(x)), None) or next(others)
    return ValueError(
        f"Column {name!r} holds numbers as text, or text among numbers, such as {value!r:.60}. "
        "Convert it to numbers, with NaN only for missing ones (read_csv has the options decimal, "
        "thousands and na_values). If it is a category or a scale with words at its ends, name it "
        "in categorical_features when you fit."
    )


def are_dates(column: Distinct) -> bool:
    return _mostly(column, lambda x: hasattr(x, "isoformat") or _matches(_DATE, x))


def are_amounts(column: Distinct) -> bool:
    """Tell whether text is numbers, with or without separators, a currency or a unit."""
    if _are_codes(column):
        return False
    if _mostly(column, lambda x: isinstance(x, Number) or _matches(_NUMBER, x)):
        return True
    units = Counter(found.groups()[-1] for x in column.values if (found := _matches(_WITH_UNIT, x)))
    return max(units.values(), default=0) > max(_FEW_AMOUNTS, len(column.values) / 2)


def why_no_category(column: Distinct, is_text: bool) -> str | None:
    """Return the reason to leave a column out, if its common values cover too few rows."""
    counts = np.sort(list(_counts(column, is_text).values()))[::-1]
    common = counts[:MOST_LEVELS]
    if 2 * common[common > 1].sum() >= counts.sum():
        return None
    if _mostly(column, lambda x: len(str(x).split(maxsplit=3)) > 3):
        return "free text"
    return IDENTIFIER if len(counts) > counts.sum() / 2 else "too many levels"


def category_of(column: Distinct, is_text: bool) -> Category:
    """Return the commonest levels, sorted, each in its commonest spelling."""
    counts = _counts(column, is_text)
    keys = set(sorted(counts, key=lambda key: (-counts[key], key))[:MOST_LEVELS])
    spellings = sorted(
        (count, spelled(value).strip() if is_text else spelled(value))
        for value, count in zip(column.values, column.counts.tolist(), strict=True)
        if not is_missing(value) and _key(value, is_text) in keys
    )
    shown = {_key(spelling, is_text): spelling for _, spelling in spellings}
    return Category(tuple(shown[key] for key in sorted(keys)), is_text)


def codes_of(column: Distinct, category: Category) -> Host:
    """Return the position of each row's level, or NaN if it has none of them."""
    places = {_key(level, category.is_text): i for i, level in enumerate(category.levels)}
    codes = [places.get(_key(value, category.is_text), math.nan) for value in column.values]
    return np.array([*codes, math.nan])[column.codes]


def level_numbers(category: Category) -> Host:
    """Return the levels as they would stand in an array of numbers; NaN for one that cannot."""
    numbers = ({"True": "1", "False": "0"}.get(level, level) for level in category.levels)
    return np.array([float(x) if _is_float(x) else math.nan for x in numbers])


def _key(value: Any, is_text: bool) -> str:
    return spelled(value).strip().casefold() if is_text else spelled(value)


def _counts(column: Distinct, is_text: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    for value, count in zip(column.values, column.counts.tolist(), strict=True):
        if not is_missing(value):
            counts[_key(value, is_text)] += count
    return counts


def _are_codes(column: Distinct) -> bool:
    """Tell whether every row has its own string of digits, as with account numbers."""
    values = [x for x in column.values if not is_missing(x)]
    are_digits = all(isinstance(x, str) and x.strip().isdigit() for x in values)
    if not are_digits or len(values) < max(20, 0.99 * sum(_counts(column, True).values())):
        return False
    lengths = {len(x.strip()) for x in values}
    return len(lengths) == 1 and (min(lengths) > 7 or any(x.strip()[0] == "0" for x in values))


def _mostly(column: Distinct, test: Callable[[Any], Any]) -> bool:
    """Tell whether at least half of the distinct values pass a test."""
    passed = [bool(test(x)) for x in column.values if not is_missing(x)]
    return 2 * sum(passed) >= len(passed) > 0


def _matches(pattern: re.Pattern[str], value: Any) -> re.Match[str] | None:
    is_short_text = isinstance(value, str) and len(value) <= _LONGEST
    return pattern.fullmatch(value.strip().casefold()) if is_short_text else None


def _is_float(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
