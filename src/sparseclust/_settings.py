"""An estimator's parameters, checked and in the form that the solvers take."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias

import numpy as np

from ._backend import Host, to_host

MAX_CLUSTERS = 2048
Auto: TypeAlias = float | Literal["auto"]


@dataclass(frozen=True)
class Settings:
    """`None` stands for "auto" in `n_clusters`, `penalty`, `l1_bound`, `m` and `df`."""

    n_clusters: int | None = None
    max_clusters: int = 10
    selection: Literal["none", "penalty", "l1_bound"] = "penalty"
    membership: Literal["hard", "fuzzy", "possibilistic"] = "hard"
    penalty: float | None = None
    l1_bound: float | None = None
    max_features: int | None = None
    m: float | None = None
    exclusive: bool = True
    df: float | None = None
    covariance_type: str = "tied_diag"
    refit: bool = True
    scaling: str | None = "auto"
    relax: bool = True
    init: str | Host = "auto"
    n_init: int = 10
    max_iter: int = 300
    tol: float = 1e-3
    tick: Callable[[str], object] = lambda _stage: None

    @property
    def screens(self) -> bool:
        """Whether the search may save time by leaving out unpromising columns."""
        return self.selection != "none" or self.covariance_type == "full"

    @property
    def centers(self) -> Host | None:
        """The centres to start from, if the caller gave them."""
        return None if isinstance(self.init, str) else self.init


def check_integer(
    name: str, value: Any, low: int, high: float = math.inf, words: tuple[Any, ...] = ()
) -> Any:
    """Return an integer in range, or None for one of the words that may stand in for it."""
    if _is_among(value, words):
        return None
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        limits = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise _refusal(name, value, f"an integer {limits}", words)
    return int(value)


def check_number(name: str, value: Any, interval: str, words: tuple[Any, ...] = ()) -> Any:
    """Return a float in an interval written like "[0, 1)", or None for one of the words."""
    if _is_among(value, words):
        return None
    low, high = (float(end) for end in interval[1:-1].split(","))
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    on_closed_end = (number == low and interval[0] == "[") or (
        number == high and interval[-1] == "]"
    )
    if not (low < number < high or on_closed_end):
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


def check_init(value: Any) -> str | Host:
    if isinstance(value, str):
        return str(check_choice("init", value, ("auto", "k-means++", "random")))
    try:
        centers = to_host(value).astype(float, casting="same_kind")
    except (TypeError, ValueError):
        centers = np.empty(0)
    if centers.ndim != 2 or not np.isfinite(centers).all():
        raise ValueError(
            "init must be 'auto', 'k-means++', 'random' or a 2-D array of finite centres; "
            f"got {value!r}."
        )
    return centers


def _is_among(value: Any, words: tuple[Any, ...]) -> bool:
    return (value is None or isinstance(value, str)) and value in words


def _refusal(name: str, value: Any, wanted: str, words: tuple[Any, ...]) -> ValueError:
    return ValueError(f"{name} must be {' or '.join([*map(repr, words), wanted])}; got {value!r}.")


CHECKS: dict[str, Callable[[Any], Any]] = {
    "n_clusters": lambda x: check_integer("n_clusters", x, 1, MAX_CLUSTERS),
    "max_clusters": lambda x: check_integer("max_clusters", x, 2, MAX_CLUSTERS),
    "penalty": lambda x: check_number("penalty", x, "[0, 1)", ("auto",)),
    "l1_bound": lambda x: check_number("l1_bound", x, "[1, inf)", ("auto",)),
    "max_features": lambda x: check_integer("max_features", x, 1, words=(None,)),
    "m": lambda x: check_number("m", x, "(1, 100]", ("auto",)),
    "exclusive": lambda x: check_flag("exclusive", x),
    "df": lambda x: check_number("df", x, "(0, inf]", ("auto",)),
    "covariance_type": lambda x: check_choice("covariance_type", x, ("full", "tied_diag")),
    "refit": lambda x: check_flag("refit", x),
    "scaling": lambda x: check_choice("scaling", x, ("auto", "standard", "asinh", None)),
    "relax": lambda x: check_flag("relax", x),
    "init": check_init,
    "n_init": lambda x: check_integer("n_init", x, 1),
    "max_iter": lambda x: check_integer("max_iter", x, 1),
    "tol": lambda x: check_number("tol", x, "[0, inf)"),
}
