"""The weights of rows. They stay on their device, and the host reads only a few of them."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._array.cached import cached_property
from .._array.device import (
    Array,
    Device,
    Host,
    detached,
    device_of,
    is_device_array,
    namespace,
    to_host,
)
from .._array.ops import at_most, download, floats, pick, take

_HEAVIEST_SHARE = 0.02  # of the total, that one row may weigh in the search
_LONE_ROWS = 2  # effective rows, that one row may count for where columns are chosen
_LONE_GAIN = 0.25  # or more, while alone it would explain less than this of one column in all
_CAPPING_ROUNDS = 30


class _Summary(NamedTuple):
    n_counted: float
    n_heaviest: float
    heaviest: float
    total: float
    squares: float


@dataclass(frozen=True, eq=False)
class RowWeights:
    """A row of weight 0 does not count."""

    values: Array  # (n,)

    @property
    def n_counted(self) -> int:
        return int(self._summary.n_counted)

    @property
    def total(self) -> float:
        return self._summary.total

    @property
    def heaviest(self) -> float:
        return self._summary.heaviest

    @property
    def n_effective(self) -> float:
        """How many rows of equal weight would give a mean of the same precision."""
        return self.total**2 / self._summary.squares

    @property
    def are_even(self) -> bool:
        """Whether all rows that count weigh the same."""
        return self._summary.n_heaviest == self._summary.n_counted

    def at(self, index: Host) -> Host:
        return download(pick(self.values, index, 0))

    def counted(self, positions: Host) -> Host:
        """Return the indices of some rows, given their positions among those that count."""
        return positions if self._counted is None else to_host(pick(self._counted, positions, 0))

    def with_mean_one(self) -> "RowWeights":
        return RowWeights(self.values * (self.n_counted / self.total))

    def capped(self, n_columns: int | None = None) -> "RowWeights":
        """Return these weights, cut down until no row outweighs the rest.

        For a choice among so many columns, cut them further: alone in a cluster, a heavy row
        would look like a group of equal rows, which explains a little of every column.
        """
        weights = self
        for _ in range(_CAPPING_ROUNDS):
            share = max(_HEAVIEST_SHARE, 4 / self.n_counted)
            if n_columns is not None:
                share = min(share, max(_LONE_ROWS / weights.n_effective, _LONE_GAIN / n_columns))
            if weights.heaviest <= 1.01 * share * weights.total:
                break
            weights = RowWeights(at_most(weights.values, share * weights.total))
        return weights

    def drawn(self, size: int, rng: np.random.Generator) -> Host:
        """Draw indices in proportion to weight, with replacement, in rising order."""
        values = self.values if self._counted is None else take(self.values, self._counted, 0)
        running = namespace(values).cumulative_sum(values)
        draws = device_of(running).put(np.sort(rng.random(size)), "float64") * running[-1]
        positions = to_host(namespace(running).searchsorted(running, draws, side="right"))
        return self.counted(np.minimum(positions, self.n_counted - 1))

    @cached_property
    def _counted(self) -> Array | None:
        if self.n_counted == self.values.shape[0]:
            return None
        return namespace(self.values).nonzero(self.values > 0)[0]

    @cached_property
    def _summary(self) -> _Summary:
        values = self.values
        xp = namespace(values)
        with device_of(values).computing():
            heaviest = xp.max(values)
            masks = (values > 0, values == heaviest)
            counts = (floats(xp.asarray(xp.count_nonzero(x)), values) for x in masks)
            found = xp.stack([*counts, heaviest, xp.sum(values), values @ values])
        return _Summary(*download(found).tolist())


def as_weights(values: Array | None) -> RowWeights | None:
    return None if values is None else RowWeights(values)


def read_weights(sample_weight: Any, n: int, device: Device) -> tuple[RowWeights | None, float]:
    """Return weights of mean 1, or None if all are equal, and the mean of the positive ones."""
    given = detached(sample_weight) if is_device_array(sample_weight) else to_host(sample_weight)
    if not _is_real(given):
        raise ValueError(f"sample_weight must hold real numbers; got dtype {given.dtype}.")
    if tuple(given.shape) not in ((), (n,)):
        shape = tuple(given.shape)
        raise ValueError(f"sample_weight must have shape ({n},), one per row; got {shape}.")
    xp = device.xp
    values = xp.broadcast_to(device.put(given, "float64"), (n,))
    if not xp.all((values >= 0) & (values < math.inf)) or np.ma.is_masked(sample_weight):
        raise ValueError(
            "sample_weight must be finite and not negative, with no NaN or missing value."
        )
    top = float(xp.max(values))
    if top == 0:
        raise ValueError("Every sample_weight is zero; at least one weight must be positive.")
    weights = RowWeights(values / top)  # so that their sum cannot overflow
    mean = top * (weights.total / weights.n_counted)
    return None if weights.are_even and weights.n_counted == n else weights.with_mean_one(), mean


def _is_real(x: Array) -> bool:
    if isinstance(x, np.ndarray):
        return x.dtype.kind in "biufO"
    return not namespace(x).isdtype(x.dtype, "complex floating")
