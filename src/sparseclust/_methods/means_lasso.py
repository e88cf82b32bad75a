"""F-MT-Lasso's penalty on the means (Eq. 6), at fixed memberships. Arrays are on the host.

From "Fuzzy model-based sparse clustering with multivariate t-mixtures"
(doi:10.1080/08839514.2023.2169299). Eq. 6 moves each mean towards a level by
lambda sigma^2 / sum_i z^m y. A column whose means all reach the level is dropped.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from .._array.device import Host
from .._array.ops import download
from .covariances import Stats, fit_columns
from .ebic import column_prices
from .loop import Columns


class Support(NamedTuple):
    kept: Host
    penalty: float


@dataclass(frozen=True)
class MeansLasso:
    free: Host  # (c, p): Eq. 7
    common: Host  # (p,)
    gain: Host  # (p,): the nats that the free means save
    reach: Host  # (c, p): how far a penalty of 1 moves each mean
    entry: Host  # (p,): the penalty below which a column's means part
    prices: Host  # (p,): of 1, 2, ... columns

    @classmethod
    def in_z_scores(cls, stats: Stats, columns: Columns) -> Self:
        """Measure lambda in units of sqrt(n / c), so that it reads as a z-score."""
        fits = fit_columns(stats, columns)
        free = download(fits.free)[0]
        common = download(fits.common)[0, 0]
        gain = download(fits.gain)[0]
        c = len(free)
        shares = np.maximum(download(stats.cells)[0] / download(stats.sizes).sum(), 1e-12)
        counts = shares * math.sqrt(columns.n_rows * c)
        reach = download(fits.variance_free) / counts
        entry = np.abs(counts * (free - common)).max(axis=0) / download(fits.variance_common)[0]
        if stats.n_known is not None:
            # The standard error of a mean of fewer cells is larger, but less than in proportion.
            root = np.sqrt(
                np.maximum(download(stats.n_known)[0] / download(stats.sizes).sum(), 1e-12)
            )
            reach, entry = reach * root, entry / root
        if columns.levels is not None:
            entry = columns.levels.largest(entry)
        prices = column_prices(gain, c, columns.n_rows, columns.n_tested)
        return cls(free, common, gain, reach, entry, prices)

    def on_paper_scale(self, n_rows: float, slopes: Host) -> Self:
        """Measure lambda as Eq. 6 does: on sums over the rows, in the caller's units."""
        reach = self.reach * slopes / math.sqrt(n_rows / len(self.free))
        entry = (np.abs(self.free - self.common) / reach).max(axis=0) * (self.entry > 0)
        return replace(self, reach=reach, entry=entry)

    def among(self, allowed: Host) -> Self:
        """Let only these columns enter."""
        return replace(self, gain=self.gain * allowed, entry=self.entry * allowed)

    def support(self, penalty: float | None, max_features: int | None) -> Support:
        """Return the columns that outlast a penalty. The best one always does.

        Repair: the paper picks lambda by hand. None cuts the order in which the columns enter
        where the extended BIC is best.
        """
        order = np.argsort(-self.entry, kind="stable")
        if penalty is None:
            k = 1 + int(np.argmax(np.cumsum(self.gain[order]) - self.prices))
        else:
            k = max(int(np.count_nonzero(self.entry > penalty)), 1) if penalty else len(order)
        if penalty is None or k > (max_features or k):
            k = min(k, max_features or k)
            penalty = self.penalty_for(k)
        return Support(np.argsort(order) < k, penalty)

    def penalty_for(self, k: int) -> float:
        """Return a penalty that k columns outlast."""
        return float(np.r_[np.sort(self.entry)[::-1], 0][k - 1 : k + 1].mean())

    def shrunk(self, support: Support) -> Host:
        """Eq. 6: return the soft-thresholded means.

        Repair: the paper's level is 0, so its result depends on where the origin lies. Here the
        level is fitted too, by bisection.
        """
        # The best column is kept at any penalty, so its means must not meet.
        penalty = np.where(self.entry > support.penalty, support.penalty, self.entry / 2)
        threshold = penalty * self.reach
        low = self.free.min(axis=0)
        high = self.free.max(axis=0)
        for _ in range(60):
            level = (low + high) / 2
            rising = (np.clip(self.free - level, -threshold, threshold) / self.reach).sum(
                axis=0
            ) > 0
            low = np.where(rising, level, low)
            high = np.where(rising, high, level)
        apart = self.free - level
        means = level + np.sign(apart) * np.maximum(np.abs(apart) - threshold, 0)  # Eq. 6
        return np.where(support.kept, means, self.common)
