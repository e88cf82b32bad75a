"""From an estimator's parameters to the objects that the pipeline takes, or to a clear error."""

import math
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias

import numpy as np

from .._array.device import to_host
from .._families.plan import MeansPenalty
from .._families.seeding import GivenCenters, KMeansPlusPlus, RandomRows, Seeding
from .._methods.feature_weights import L1Bound, Lasso
from .._methods.memberships import Fuzzy, Possibilistic

MAX_CLUSTERS = 2048
MAX_CENTER_VALUES = 1 << 26  # clusters x columns; a fit holds about ten such arrays of float64
Auto: TypeAlias = float | Literal["auto"]


def fuzzy(m: Any) -> Fuzzy:
    return Fuzzy(check_number("m", m, "(1, 100]", ("auto",)))


def possibilistic(m: Any, exclusive: Any) -> Possibilistic:
    return Possibilistic(fuzzy(m).m, check_flag("exclusive", exclusive))


def lasso(penalty: Any, max_features: Any) -> Lasso:
    return Lasso(check_number("penalty", penalty, "[0, 1)", ("auto",)), _limit(max_features))


def l1_bound(bound: Any) -> L1Bound:
    return L1Bound(check_number("l1_bound", bound, "[1, inf)", ("auto",)))


def means_penalty(penalty: Any, lam: Any, max_features: Any, refit: Any) -> MeansPenalty:
    z_score = check_number("penalty", penalty, "[0, inf)", ("auto",))
    lam = check_number("lam", lam, "[0, inf)", (None,))
    if z_score is not None and lam is not None:
        raise ValueError(f"Give penalty or lam, not both; got penalty={penalty!r} and lam={lam:g}.")
    return MeansPenalty(z_score, lam, _limit(max_features), check_flag("refit", refit))


def degrees_of_freedom(df: Any) -> float | None:
    return check_number("df", df, "(0, inf]", ("auto",))


def seeding(init: Any, n_init: int) -> Seeding | None:
    if isinstance(init, str):
        starts = {"auto": None, "k-means++": KMeansPlusPlus(n_init), "random": RandomRows(n_init)}
        return starts[check_choice("init", init, tuple(starts))]
    try:
        centers = to_host(init).astype(float, casting="same_kind")
    except (TypeError, ValueError):
        centers = np.empty(0)
    if centers.ndim != 2 or np.isinf(centers).any():
        raise ValueError(
            "init must be 'auto', 'k-means++', 'random' or a 2-D array of finite centres; "
            f"got {init!r}."
        )
    return GivenCenters(centers)


def cluster_size(size: Any) -> float:
    """Return a count, or a share below 1; 0 for no limit."""
    if isinstance(size, Real) and not isinstance(size, Integral):
        if not 0 < float(size) < 1:
            raise _refusal("min_cluster_size", size, "an integer, or a share below 1", (None,))
        return float(size)
    return int(check_integer("min_cluster_size", size, 1, words=(None,)) or 0)


def _limit(max_features: Any) -> int | None:
    return check_integer("max_features", max_features, 1, words=(None,))


def check_integer(
    name: str, value: Any, low: int, high: float = math.inf, words: tuple[Any, ...] = ()
) -> Any:
    """Return an integer in range, or None for one of the words that may stand in for it."""
    if _is_among(value, words):
        return None
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        limits = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise _refusal(name, value, f"an integer {limits}" if low < high else str(low), words)
    return int(value)


def check_number(name: str, value: Any, interval: str, words: tuple[Any, ...] = ()) -> Any:
    """Return a float in an interval written like "[0, 1)", or None for one of the words."""
    if _is_among(value, words):
        return None
    low, high = (float(end) for end in interval[1:-1].split(","))
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    above = number >= low if interval[0] == "[" else number > low
    below = number <= high if interval[-1] == "]" else number < high
    if not (above and below):
        raise _refusal(name, value, f"a number in the range {interval}", words)
    return number


def check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> Any:
    if not _is_among(value, choices):
        raise ValueError(f"{name} must be one of {list(choices)}; got {value!r}.")
    return value


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, Integral | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def _is_among(value: Any, words: tuple[Any, ...]) -> bool:
    return (value is None or isinstance(value, str)) and value in words


def _refusal(name: str, value: Any, wanted: str, words: tuple[Any, ...]) -> ValueError:
    return ValueError(f"{name} must be {' or '.join([*map(repr, words), wanted])}; got {value!r}.")


def require_room_for_centers(c: int, p: int) -> None:
    if c * p > MAX_CENTER_VALUES:
        raise ValueError(
            f"{c:,} clusters of {p:,} columns are too many: the limit is {MAX_CENTER_VALUES:,} "
            "values in the centres. Drop the columns that are all zero, as most hashed ones are, "
            "or ask for fewer clusters."
        )
