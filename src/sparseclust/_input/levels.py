"""The levels of a category: which values are the same, and which level a new value is."""

import math
import unicodedata
from collections import Counter
from typing import Any

import numpy as np

from .._array.device import Host
from .frames import Distinct
from .labels import IDENTIFIER
from .schema import Category

MOST_LEVELS = 100
_MOST_DIGITS = 15  # that a float holds


def is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or type(value).__name__ == "NAType" or value != value


def is_float(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def spelled(value: Any) -> str:
    """Return a value as text, in which 1 and 1.0 are the same."""
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if is_whole else value)


def level_counts(column: Distinct, is_text: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    for value, count in zip(column.values, column.counts.tolist(), strict=True):
        if not is_missing(value):
            counts[_key(value, is_text)] += count
    return counts


def why_no_category(column: Distinct, is_text: bool) -> str | None:
    """Return the reason to leave a column out, if its common values cover too few rows."""
    counts = np.sort(list(level_counts(column, is_text).values()))[::-1]
    common = counts[:MOST_LEVELS]
    if 2 * common[common > 1].sum() >= counts.sum():
        return None
    if 2 * sum(len(str(x).split(maxsplit=3)) > 3 for x in column.values) >= len(counts):
        return "free text"
    return IDENTIFIER if len(counts) > counts.sum() / 2 else "too many levels"


def category_of(column: Distinct, is_text: bool) -> Category:
    """Return the commonest levels, sorted, each in its commonest spelling."""
    counts = level_counts(column, is_text)
    keys = set(sorted(counts, key=lambda key: (-counts[key], key))[:MOST_LEVELS])
    spellings = sorted(
        (count, spelled(value).strip() if is_text else spelled(value))
        for value, count in zip(column.values, column.counts.tolist(), strict=True)
        if not is_missing(value) and _key(value, is_text) in keys
    )
    shown = {_key(spelling, is_text): spelling for _, spelling in spellings}
    return Category(tuple(shown[key] for key in sorted(keys)), is_text)


def positions(column: Distinct, category: Category) -> Host:
    """Return the position of each distinct value's level, or NaN if it has none of them.

    A value that is spelled like no level may still equal one: a CSV file turns "01" into 1.
    """
    by_key = {_key(level, category.is_text): i for i, level in enumerate(category.levels)}
    by_value = {x: i for i, x in enumerate(level_numbers(category).tolist())}
    keys = (None if is_missing(x) else _key(x, category.is_text) for x in column.values)
    found = (
        math.nan if key is None else by_key.get(key, by_value.get(_value(key), math.nan))
        for key in keys
    )
    return np.fromiter(found, "float32")


def codes_of(column: Distinct, category: Category) -> Host:
    """Return the position of each row's level, or NaN."""
    return np.append(positions(column, category), np.float32("nan"))[column.codes]


def level_numbers(category: Category) -> Host:
    """Return the levels as they would stand in an array of numbers; NaN for one that cannot."""
    return np.array([_value(level) for level in category.levels])


def _value(level: str) -> float:
    level = {"true": "1", "false": "0"}.get(level.casefold(), level)
    is_long = level.isdigit() and len(level) > _MOST_DIGITS
    return float(level) if is_float(level) and not is_long else math.nan


def _key(value: Any, is_text: bool) -> str:
    if is_text:
        return unicodedata.normalize("NFKC", spelled(value)).strip().casefold()
    return unicodedata.normalize("NFC", spelled(value))
