"""The lasso on the means: which columns it keeps, and how it shrinks them. Host arrays."""

import math
from dataclasses import dataclass

import numpy as np

from .._arrays import download
from .._backend import Host
from .._search.bic import column_prices
from .solver import Problem, Sums, column_fits


@dataclass(frozen=True)
class MeansLasso:
    """The lasso at fixed memberships. Penalties are in units of sqrt(n / c), like a z-score."""

    free: Host  # (c, p)
    common: Host  # (p,)
    gain: Host  # (p,)
    give: Host  # (c, p): how far a unit of penalty moves each mean
    entry: Host  # (p,): the penalty below which a column's means part
    prices: Host

    @classmethod
    def at(cls, problem: Problem, sums: Sums) -> "MeansLasso":
        free, common, variance_free, variance_common, gain, _ = (
            download(x)[0] for x in column_fits(problem, sums)
        )
        c, p = free.shape
        W = np.maximum(download(sums.W)[0] / download(sums.N).sum(), 1e-12)[:, None] * math.sqrt(
            problem.n * c
        )
        entry = (
            np.abs(W * (free - common)).max(axis=0) / variance_common[0] * download(problem.allowed)
        )
        return cls(
            free,
            common[0],
            gain[0],
            variance_free / W,
            entry,
            column_prices(problem.n, problem.n_columns, c, p),
        )

    def support(self, penalty: float | None, max_features: int | None) -> tuple[Host, float]:
        """Return the kept columns and the penalty; None cuts where the extended BIC is best."""
        order = np.argsort(-self.entry, kind="stable")
        entries = np.r_[self.entry[order], 0]
        if penalty is None:
            k = 1 + int(np.argmax(np.cumsum(self.gain[order]) - self.prices))
        else:
            k = max(int(np.count_nonzero(self.entry > penalty)), 1) if penalty else len(order)
        if penalty is None or k > (max_features or k):
            k = min(k, max_features or k)
            penalty = float(entries[k - 1 : k + 1].mean())
        return np.argsort(order) < k, penalty

    def shrunk(self, penalty: float, kept: Host) -> Host:
        """Soft-threshold the means around a level that is fitted too, not around 0."""
        # The best column is kept at any penalty, so its means must not meet.
        reach = self.give * np.where(self.entry > penalty, penalty, self.entry / 2)
        low, high = self.free.min(axis=0), self.free.max(axis=0)
        for _ in range(60):
            level = (low + high) / 2
            rising = (np.clip(self.free - level, -reach, reach) / self.give).sum(axis=0) > 0
            low, high = np.where(rising, level, low), np.where(rising, high, level)
        apart = self.free - level
        return np.where(
            kept, level + np.sign(apart) * np.maximum(np.abs(apart) - reach, 0), self.common
        )
