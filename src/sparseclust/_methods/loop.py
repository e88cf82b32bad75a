"""The one loop that iterates every method: a pass of sums over the rows, then a small update.

Every array has a leading axis of s starts. Rows come last, as in (s, clusters, rows), so that
reductions over the clusters vectorise.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np

from .._array.device import Array, Host, namespace
from .._array.ops import download
from .._data.blocks import Block
from .._data.dataset import Dataset
from .._data.levels import Levels

Params = TypeVar("Params")
Readings: TypeAlias = dict[str, Host]
"""An iteration's few numbers (s,) that the host steers by. One is the "objective"."""


@dataclass(frozen=True)
class Columns:
    """What an M step knows of the transformed columns. Arrays are (p,)."""

    mean: Array
    variance: Array
    floor: Array  # the least variance that clusters can leave: a 0/1 column must not win with 0
    origin: Array  # where the caller's zero lies
    n_rows: float  # effective, under row weights
    n_tested: int  # the columns among which these were chosen
    levels: Levels | None = None  # if some are the levels of categories


class Stop(NamedTuple):
    max_iter: int
    tol: float
    patience: float = math.inf  # the iterations after which a stalled objective ends a fit


class Update(NamedTuple, Generic[Params]):
    params: Params
    readings: dict[str, Array]


class Method(Protocol[Params]):
    def e_step(self, params: Params, block: Block) -> Any:
        """Return a block's `Stats`: a named tuple of sums that add across blocks."""

    def m_step(self, stats: Any, params: Params, columns: Columns) -> Update[Params]:
        """Return the parameters that are best for these sums. This never waits for the device."""

    def host_step(
        self, params: Params, readings: Readings, data: Dataset, columns: Columns
    ) -> Params:
        """Make the part of the update that needs the readings on the host."""

    def has_converged(self, history: Sequence[Readings], stop: Stop) -> bool: ...

    def predict(self, params: Params, block: Block) -> Array:
        """Return the labels (s, n) of a block."""


@dataclass(frozen=True)
class Run(Generic[Params]):
    params: Params
    stats: Any  # of the last pass
    history: Host  # the objective, as (iterations, s)
    converged: bool

    @property
    def objective(self) -> Host:
        return self.history[-1]


def solve(
    method: Method[Params],
    data: Dataset,
    columns: Columns,
    params: Params,
    stop: Stop,
    on_step: Callable[[], object] = lambda: None,
    passes: Callable[[Any, Params], Any] | None = None,
) -> Run[Params]:
    """Iterate a method from `params`, with one read from the device an iteration.

    `passes` is a cheaper way to the sums that a method's E step gives on `data`.
    """
    history: list[Readings] = []
    converged = False
    while len(history) < stop.max_iter and not converged:
        stats = passes(method, params) if passes else data.reduce(partial(method.e_step, params))
        params, readings = method.m_step(stats, params, columns)
        history.append(_fetch(readings))
        params = method.host_step(params, history[-1], data, columns)
        converged = len(history) > 1 and method.has_converged(history, stop)
        on_step()
    return Run(params, stats, np.array([past["objective"] for past in history]), converged)


def _fetch(readings: dict[str, Array]) -> Readings:
    stacked = namespace(readings["objective"]).stack(list(readings.values()))
    return dict(zip(readings, download(stacked), strict=True))
