"""The means and covariances of `TMixture`, from the sums of a pass.

Equation numbers are those of "Fuzzy model-based sparse clustering with multivariate t-mixtures"
(F-MT-Lasso, doi:10.1080/08839514.2023.2169299).
"""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from .._array.device import Array, namespace
from .._array.ops import at_least, epsilon, identity
from .._data.blocks import Block
from .ebic import Selection
from .loop import Columns

TRACE = 1e-10  # of a row, so that an empty component still has a mean


class Stats(NamedTuple):
    """Sums over rows x, each times its weight. u is z^m scaled to sum to 1, and y a t weight."""

    sizes: Array  # sum u: (s, c)
    counts: Array  # sum u y: (s, c, 1)
    sums: Array  # sum u y x: (s, c, p)
    squares: Array  # sum_k sum u y x^2: (s, p); or scatter around the old means: (s, c, p, p)
    log_t_weights: Array = None  # sum_k sum u log y: (s,)
    objective: Array = None  # (s,)
    known: Array = None  # sum u y over known cells: (s, c, p); None if none is missing
    n_known: Array = None  # sum 1 over known cells: (1, p); likewise

    @property
    def cells(self) -> Array:
        """What `sums` are divided by."""
        return self.counts if self.known is None else self.known


class Fit(NamedTuple):
    means: Array
    covariances: Array
    kept: Array  # (s, p)
    price: Array  # (s,): of the kept columns, in nats
    divisor: Array  # (s,): of the sums of squares


class ColumnFits(NamedTuple):
    """Each column, fitted both with a mean for each cluster and with one common mean."""

    free: Array  # (s, c, p)
    common: Array  # (s, 1, p)
    variance_free: Array  # (s, p)
    variance_common: Array  # (s, p)
    gain: Array  # (s, p): the nats that the free means save
    divisor: Array  # (s,)


def fit_columns(stats: Stats, columns: Columns) -> ColumnFits:
    xp = namespace(stats.sums)
    counts = stats.cells + TRACE
    total = xp.sum(counts, axis=-2)
    n = xp.sum(stats.sizes, axis=-1, keepdims=True)
    n_known = n if stats.n_known is None else stats.n_known + TRACE
    free = stats.sums / counts  # Eq. 7
    common = xp.sum(stats.sums, axis=-2, keepdims=True) / total[..., None, :]
    within = at_least(stats.squares - xp.sum(stats.sums * free, axis=-2), 0.0)
    between = xp.sum(counts * (free - common) ** 2, axis=-2)
    # Eq. 8 divides by the t weights. That is the faster EM, but ascends only while no floor binds.
    unbound = xp.all(within / total >= columns.floor, axis=-1, keepdims=True)
    divisor = xp.where(unbound, total, n_known)
    left_free = within / divisor  # Eq. 8
    left_common = (within + between) / divisor
    variance_free = xp.maximum(left_free, columns.floor)
    variance_common = xp.maximum(left_common, columns.floor)
    gain = xp.log(variance_common / variance_free)
    gain += left_common / variance_common - left_free / variance_free
    gain *= columns.n_rows / 2 * (n_known / n)
    if columns.levels is not None:
        gain = columns.levels.mean(gain)
    by_row = xp.where(unbound, xp.sum(stats.counts + TRACE, axis=-2), n)
    return ColumnFits(free, common, variance_free, variance_common, gain, by_row[:, 0])


@dataclass(frozen=True)
class TiedDiagonal:
    """One variance a column, for all components. A column that is not selected has one mean."""

    selection: Selection

    def squares(self, block: Block, squares: Block | None, uy: Array, means: Array) -> Array:
        return (squares or block.squared()).sums(namespace(uy).sum(uy, axis=-2))

    def fit(self, stats: Stats, old_means: Array, columns: Columns) -> Fit:
        xp = namespace(stats.sums)
        fits = fit_columns(stats, columns)
        kept, price = self.selection(fits.gain, stats.sums.shape[-2], columns)
        means = xp.where(kept[:, None, :], fits.free, fits.common)
        variances = xp.where(kept, fits.variance_free, fits.variance_common)
        return Fit(means, variances, kept, price, fits.divisor)


@dataclass(frozen=True)
class FullCovariance:
    """A covariance matrix for each component, on all columns."""

    def squares(self, block: Block, squares: Block | None, uy: Array, means: Array) -> Array:
        Z = block.dense()
        scatters = []
        for k in range(uy.shape[1]):
            apart = Z - means[:, k, None, :]
            scatters.append((apart.mT * uy[:, k, None, :]) @ apart)
        return namespace(uy).stack(scatters, axis=1)

    def fit(self, stats: Stats, old_means: Array, columns: Columns) -> Fit:
        xp = namespace(stats.sums)
        counts = stats.counts + TRACE
        sizes = stats.sizes[..., None] + TRACE
        # The trace lies at the old mean, about which the scatter was summed.
        moved = (stats.sums - stats.counts * old_means) / counts
        means = old_means + moved
        scatter = stats.squares - (counts * moved)[..., None] * moved[..., None, :]
        covariances = (scatter + scatter.mT) / (2 * sizes[..., None])
        # The ridge keeps a cluster with fewer rows than columns invertible, whatever the rounding.
        p = means.shape[-1]
        rounding = epsilon(means) * (8 * p * xp.linalg.diagonal(stats.squares) / sizes + means**2)
        shortfall = at_least(columns.floor - xp.linalg.diagonal(covariances), 0.0)
        ridge = shortfall + 1e-4 * columns.floor + rounding
        covariances += ridge[..., None] * identity(p, means)
        n = xp.sum(stats.sizes, axis=-1)
        return Fit(means, covariances, xp.ones_like(means[:, 0, :]) > 0, xp.zeros_like(n), n)


Covariance: TypeAlias = TiedDiagonal | FullCovariance
