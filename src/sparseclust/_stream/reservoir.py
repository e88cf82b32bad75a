"""A bounded random sample of a stream. Each row draws a key, and those with the least are kept."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from .._array.device import Host
from .._data.draw import SAMPLE_ROWS
from .._input.containers import Input
from .rows import Rows, joined

_VALUES = 1 << 22  # that the sample holds, within these numbers of rows:
_ROWS = (SAMPLE_ROWS // 2, 8 * SAMPLE_ROWS)
_ROWS_A_CLUSTER = 32
_MOSTLY_ZERO = 0.25  # the share of non-zeros below which rows are held sparse
_WIDE = 200  # columns, from which that is worth it


class _Part(NamedTuple):
    rows: Rows
    weights: Host  # as the caller gave them
    keys: Host


@dataclass(frozen=True)
class Reservoir:
    capacity: int
    is_sparse: bool
    parts: tuple[_Part, ...] = ()
    rate: float = 1.0  # the share of the stream that is kept: the rows with a key below it
    n_rows: int = 0  # that have been offered
    mass: float = 0.0  # their total weight

    @classmethod
    def for_rows_like(cls, given: Input, c: int) -> Self:
        p = given.schema.n_inputs
        entries = given.given.entries()
        is_sparse = p > _WIDE and entries < _MOSTLY_ZERO * p
        is_sparse = is_sparse and given.frame is None and not given.schema.categories
        fitting = int(np.clip(_VALUES // (entries if is_sparse else p), *_ROWS))
        return cls(max(fitting, _ROWS_A_CLUSTER * c), is_sparse)

    def plus(self, given: Input) -> Self:
        """Offer a batch."""
        data = given.given
        grown, positions, keys = self.offered(data.n_counted, data.mass * given.mean_weight)
        if not len(positions):
            return grown
        index = data.counted(positions)
        rows = Rows.of(given, index, self.is_sparse)
        return grown.holding(rows, data.weights_at(index) * given.mean_weight, keys)

    def offered(self, n: int, mass: float) -> tuple[Self, Host, Host]:
        """Count more rows, and return the positions and the keys of those that are to be held."""
        rate = min(self.capacity / (self.n_rows + n), 1.0)
        rng = np.random.default_rng(self.n_rows)
        positions = np.sort(rng.choice(n, rng.binomial(n, rate), replace=False))
        grown = replace(self, rate=rate, n_rows=self.n_rows + n, mass=self.mass + mass)
        return grown, positions, rng.uniform(0, rate, len(positions))

    def holding(self, rows: Rows, weights: Host, keys: Host) -> Self:
        grown = replace(self, parts=(*self.parts, _Part(rows, weights, keys)))
        # Rows that have lost their place are cleared out seldom, so that a batch costs little.
        n_held = sum(len(part.keys) for part in grown.parts)
        return replace(self, parts=(grown._kept(),)) if n_held > 2 * self.capacity else grown

    def sample(self) -> tuple[Rows, Host | None]:
        """Return the rows, and their weights unless those are equal."""
        rows, weights, _ = self._kept()
        return rows, weights if np.ptp(weights) > 1e-9 * weights.max() else None

    def _kept(self) -> _Part:
        rows, weights, keys = zip(*self.parts, strict=True)
        at = np.flatnonzero(np.concatenate(keys) < self.rate)
        return _Part(joined(rows).at(at), np.concatenate(weights)[at], np.concatenate(keys)[at])
