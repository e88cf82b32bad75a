"""Columns of whole numbers that measure nothing: identifiers, and dates written as 20240131."""

import re

import numpy as np

from .._array.device import Host

_NAME = re.compile(
    r"(.*[\W_])?(?i:id|uid)|.+[\W_](?i:no|nr)\.?|.*[a-z](ID|Id)|(?i:id[\W_].*|unnamed: \d+)"
)
_TIES_BY_CHANCE = 20  # that a measurement would show, before their absence is a sign
_TIES_ALLOWED = 0.05  # of those, for rows that were entered twice
_JUMP = 20  # times the median step
_FEWEST_DATES = 5


def may_be_labels(X: Host) -> Host:
    """Return the mask of columns whose first few rows leave open that they are no measurement."""
    whole = np.flatnonzero((np.round(X) == X).any(axis=0))
    mask = np.zeros(X.shape[1], bool)
    X = X[:, whole]
    repeats = np.count_nonzero(np.diff(np.sort(X, axis=0), axis=0) == 0, axis=0)
    is_whole = ((np.round(X) == X) | np.isnan(X)).all(axis=0)
    mask[whole] = is_whole & ((repeats <= len(X) // 16) | _in_calendar(X).all(axis=0))
    return mask


def are_dates(values: Host) -> bool:
    return bool(_in_calendar(values).all()) and len(np.unique(values)) >= _FEWEST_DATES


def is_named(name: str) -> bool:
    """Tell whether a column is named as identifiers are."""
    return bool(_NAME.fullmatch(name.strip()))


def is_identifier(values: Host, name: str) -> bool | None:
    """Judge a column's known values. None means that more of its rows might tell.

    Whole numbers that lie this close would often repeat, had they not been handed out in turn.
    """
    distinct = np.unique(values)
    if len(distinct) < _TIES_BY_CHANCE or (np.round(distinct) != distinct).any():
        return False
    if is_named(name):
        return True
    if np.abs(distinct).max() >= 2**53:
        return False
    steps = np.diff(distinct).astype(int)
    # A jump to another range of numbers, or over an outage, leaves no places that could be hit.
    jumps = steps > _JUMP * np.median(steps)
    places = steps[~jumps].sum() / np.gcd.reduce(steps[~jumps]) + 1 + jumps.sum()
    ties = len(values) - len(distinct)
    by_chance = len(values) ** 2 / (2 * places)
    if ties > _TIES_ALLOWED * by_chance:
        return False
    return True if by_chance >= _TIES_BY_CHANCE or places == len(values) else None


def _in_calendar(X: Host) -> Host:
    month, day = np.divmod(X % 10_000, 100)
    is_date = (X >= 19e6) & (X < 21e6) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    return (is_date & (np.round(X) == X)) | np.isnan(X)
