"""Whole numbers that measure nothing: identifiers, codes, and dates written as 20240131.

Where the values prove it, the column is left out. A name or a pattern only raises a doubt.
"""

import math
import re
from typing import NamedTuple

import numpy as np

from .._array.device import Host

DATES = "dates or times"
IDENTIFIER = "an identifier"

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_LAST_WORDS = {
    IDENTIFIER: ("no", "nr", "num", "key", "index", "unnamed", "zip", "plz", "pin", "ip", "sku"),
    DATES: ("ts",),
}
_ENDINGS = {IDENTIFIER: ("id", "code", "number", "phone"), DATES: ("date", "timestamp")}
_BY_CHANCE = 20  # ties or holes that a measurement would show, before their absence is a sign
_ALLOWED = 0.25  # of those, for rows that were entered twice, or deleted
_JUMP = 20  # times the median step
_YEARS = (1900, 2100)
_EPOCH = (9e8, 2.2e9)  # in seconds, from 1998 to 2039


class Finding(NamedTuple):
    reason: str | None = None  # to leave the column out
    is_proven: bool = False  # otherwise it stays if it goes with other columns
    wants_rows: bool = False  # whether more of them might prove it


def named(name: str) -> str | None:
    """Return what a column's name suggests that it is."""
    words = [word.casefold() for word in _WORDS.findall(name)] or [""]
    for reason, endings in _ENDINGS.items():
        if (
            words[-1] in _LAST_WORDS[reason]
            or words[-1].endswith(endings)
            or words[0] in endings[:1]
        ):
            return reason
    return None


def is_recent(year: Host | int) -> Host | bool:
    return (year >= _YEARS[0]) & (year < _YEARS[1])


def may_be_labels(X: Host) -> Host:
    """Return the mask of columns whose first few rows leave open that they are no measurement."""
    whole = np.flatnonzero((np.round(X) == X).any(axis=0))
    whole = whole[((np.round(X[:, whole]) == X[:, whole]) | np.isnan(X[:, whole])).all(axis=0)]
    mask = np.fmin.reduce(X) >= _EPOCH[0]
    X = X[:, whole]
    repeats = np.count_nonzero(np.diff(np.sort(X, axis=0), axis=0) == 0, axis=0)
    rises = (np.diff(X, axis=0) >= 0).all(axis=0) & (repeats < len(X) - 3)
    mask[whole] = (repeats <= len(X) // 4) | rises | (np.fmin.reduce(X) >= 100 * _YEARS[0])
    return mask


def judged(values: Host, name: str) -> Finding:
    """Take a column's known values, in the order of its rows."""
    if len(values) and _are_instants(values):
        values = values.round()
    distinct = np.unique(values)
    if not len(distinct) or (np.round(distinct) != distinct).any():
        return Finding()
    if _are_dates(distinct):
        return Finding(DATES, is_proven=True)
    if len(distinct) < 3:
        return Finding()
    reason = named(name) or (DATES if _are_instants(distinct) else None)
    if len(distinct) < _BY_CHANCE:
        return Finding(reason)
    runs = bool((np.diff(values) >= 0).all())
    is_handed_out = _is_handed_out(distinct, len(values))
    if is_handed_out or (runs and reason):
        return Finding(reason or IDENTIFIER, is_proven=True)
    return Finding(IDENTIFIER if runs else reason, wants_rows=is_handed_out is None)


def _is_handed_out(distinct: Host, n: int) -> bool | None:
    """Whole numbers that lie this close would often repeat, and leave holes, had chance drawn them.

    None means that more rows might tell.
    """
    if np.abs(distinct).max() >= 2**53:
        return False
    steps = np.diff(distinct).astype(int)
    # A jump to another range of numbers, or over an outage, leaves no places that could be hit.
    jumps = steps > _JUMP * np.median(steps)
    places = steps[~jumps].sum() / np.gcd.reduce(steps[~jumps]) + 1 + jumps.sum()
    hit_by_chance = -places * math.expm1(-n / places)
    most = min(n, places)
    if most - len(distinct) > _ALLOWED * (most - hit_by_chance):
        return False
    return True if most - hit_by_chance >= _BY_CHANCE or places == n == len(distinct) else None


def _are_dates(distinct: Host) -> bool:
    """Tell whether all are a year and a month, and maybe a day, an hour, a minute and a second."""
    n_fields = round(math.log10(max(distinct[0], 1) / 2000) / 2)
    if not 1 <= n_fields <= 5 or not np.all(is_recent(distinct // 100**n_fields)):
        return False
    fields = distinct // 100 ** np.arange(n_fields)[::-1, None] % 100
    low, high = np.array([[1, 1, 0, 0, 0], [12, 31, 23, 59, 59]])[:, :n_fields, None]
    return bool(((fields >= low) & (fields <= high)).all())


def _are_instants(values: Host) -> bool:
    low, high = np.outer(_EPOCH, 1000.0 ** np.arange(4))
    return bool(((values.min() >= low) & (values.max() <= high)).any())
