"""What a column of text or objects holds: numbers, dates, or else the levels of a category."""

import math
import re
import sys
from collections import Counter
from datetime import timedelta
from numbers import Number
from typing import Any

import numpy as np
from dateutil import parser

from .._array.device import Host
from .._data.column_stats import LARGEST_VALUE
from . import labels
from .frames import Distinct
from .levels import is_float, is_missing, level_counts

_SIGN = r"[-+\N{MINUS SIGN}(]?"
_MONEY = r"([a-z]{0,2}[$€£¥₹]|usd|eur|gbp|chf)?\s?"
_GROUPED = r"\d{1,3}(?P<apart>[.,'\s])(\d{2,3}(?P=apart))*\d{3}"
_DIGITS = rf"(({_GROUPED}|\d+)((?!(?P=apart))[.,]\d*)?|[.,]\d+)(e[-+]?\d+)?"
_NUMBER = re.compile(rf"{_SIGN}{_MONEY}{_SIGN}{_DIGITS}\s?%?{_MONEY}\)?")
_WITH_UNIT = re.compile(rf"{_SIGN}{_MONEY}{_DIGITS}\s?(?P<unit>[^\d\s]{{1,8}})")
_CODE = re.compile(r"0\d+|\d{16,}|[a-z]+-?\d{4,}")  # that a number would not be written as
_DURATION = re.compile(r"(-?\d+) days?,? \+?(\d+):(\d\d):(\d\d\.?\d*)")  # as pandas writes one
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_FEW_LEVELS = 12  # which are a category, whatever they look like
_LONGEST = 64  # characters, of a date or a number
_TRIED_AS_DATES = 32


def are_numbers(column: Distinct, name: str) -> bool:
    """Tell whether the values are meant as numbers, even if they cannot all be read as such."""
    known = [x for x in column.values if not is_missing(x)]
    if not all(isinstance(x, str | Number | np.bool_ | timedelta) for x in known):
        return False
    texts = [x.strip().casefold()[:_LONGEST] for x in known if isinstance(x, str)]
    n_others = sum(
        not (is_float(x) or _NUMBER.fullmatch(x) or _DURATION.fullmatch(x)) for x in texts
    )
    has_few = len(level_counts(column, True)) <= _FEW_LEVELS
    if any(map(_CODE.fullmatch, texts)) or (n_others and (has_few or labels.named(name))):
        return False
    units = Counter(found["unit"] for x in texts if (found := _WITH_UNIT.fullmatch(x)))
    return 2 * min(n_others, len(known) - max(units.values(), default=0)) <= len(known)


def as_numbers(column: Distinct, name: str | int, is_used: bool = True) -> Host:
    """Return a column as floats. What is no number is refused, or missing if it is of no use."""
    numbers = [_number(x) for x in column.values]
    unread = [x for x, number in zip(column.values, numbers, strict=True) if number is None]
    if is_used and (refused := unread or _may_be_thousands(column.values)):
        raise _refusal(refused, name)
    found = np.array([*numbers, None], float)
    return np.where(is_used | (np.abs(found) <= LARGEST_VALUE), found, np.nan)[column.codes]


def are_dates(column: Distinct) -> bool:
    """Shifts, ratios and versions can be read as dates too. So a few values must show a year."""
    known = [x for x in column.values if not is_missing(x)]
    needs_year = len(known) <= _FEW_LEVELS
    tried = known[:_TRIED_AS_DATES]
    return 2 * sum(_is_date(x, needs_year) for x in tried) >= len(tried)


def _is_date(value: Any, needs_year: bool) -> bool:
    if not isinstance(value, str):
        return hasattr(value, "isoformat")
    if len(value) > _LONGEST or is_float(value) or value.isalpha():
        return False
    try:
        year = parser.parse(value, ignoretz=True).year
    except (ValueError, ArithmeticError):
        return False
    return bool(labels.is_recent(year)) and (str(year) in value or not needs_year)


def _number(value: Any) -> float | None:
    """A bound, such as "90+" or "<5", counts as its number, and a duration in seconds."""
    if is_missing(value):
        return math.nan
    if isinstance(value, timedelta | np.timedelta64):
        return float(np.timedelta64(value) / np.timedelta64(1, "s"))
    if isinstance(value, str):
        if parts := _DURATION.fullmatch(value.strip()):
            return float(np.array(parts.groups(), float) @ [86_400, 3600, 60, 1])
        bare = value.strip().lstrip("<>=≤≥").removesuffix("+")
        return float(bare) if is_float(bare) else None
    is_real = isinstance(value, Number | np.bool_) and not isinstance(value, complex)
    is_huge = isinstance(value, int) and abs(value) > sys.float_info.max
    return math.inf if is_huge else float(value) if is_real else None


def _may_be_thousands(values: list[Any]) -> list[str]:
    """Return the likes of "1.200", if they stand among whole numbers."""
    texts = [x.strip() for x in values if isinstance(x, str) and not is_missing(x)]
    dotted = [x for x in texts if "." in x]
    is_unclear = len(dotted) < len(texts) and all(map(_THOUSANDS.fullmatch, dotted))
    return dotted if is_unclear and any(x.endswith("0") for x in dotted) else []


def _refusal(refused: list[Any], name: str | int) -> ValueError:
    value = refused[0]
    if isinstance(value, complex):
        return ValueError(f"Complex data not supported: column {name!r} holds complex numbers.")
    has_commas = any(re.fullmatch(r"-?[\d.]+,(\d{1,2}|\d{4,})", str(x).strip()) for x in refused)
    cause = "with decimal commas" if has_commas else "or text among numbers"
    return ValueError(
        f"Column {name!r} holds numbers as text, {cause}, such as {value!r:.60}. Convert it to "
        "numbers, with NaN only for missing ones (read_csv has the options decimal, thousands and "
        "na_values). If it is a category or a scale with words at its ends, name it in "
        "categorical_features when you fit."
    )
