"""Student-t and Gaussian components: their log densities, and the degrees of freedom."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import digamma, gammaln

from .._array.cached import cached_property
from .._array.device import Array, Host, namespace
from .._array.ops import filled, full, pick, upload
from .._data.blocks import Block
from .kernels import squared_distances

_DF_RANGE = 100
_DF_WITH_LEVELS = 100.0


@dataclass(frozen=True)
class Components:
    """Mixtures of c components, for s starts."""

    means: Array  # (s, c, p)
    covariances: Array  # one variance a column (s, p), or full ones (s, c, p, p)
    proportions: Array  # (s, c)
    df: Host  # (s,); infinite for Gaussians
    kept: Array = None  # (s, p): the columns whose means differ, once there has been an M step
    price: Array = None  # (s,): the nats that those columns cost

    def take(self, starts: Sequence[int] | Host) -> "Components":
        at = np.asarray(starts)
        return Components(
            means=pick(self.means, at, axis=0),
            covariances=pick(self.covariances, at, axis=0),
            proportions=pick(self.proportions, at, axis=0),
            df=self.df[at],
            kept=pick(self.kept, at, axis=0),
        )

    @property
    def is_diagonal(self) -> bool:
        return bool(self.covariances.ndim == 2)

    def distances(self, block: Block, squares: Block | None = None) -> Array:
        """Return squared Mahalanobis distances (s, c, n)."""
        if self.is_diagonal:
            return squared_distances(block, self.means, self._whitening, squares)
        xp = namespace(self.means)
        Z = block.dense()
        distances = []
        for k in range(self.means.shape[1]):
            white = self._whitening[:, k, ...] @ (Z - self.means[:, k, None, :]).mT
            distances.append(xp.sum(white * white, axis=-2))
        return xp.stack(distances, axis=1)

    def log_joint(self, d: Array, block: Block) -> Array:
        """Return log(proportion x density) of a block's known cells, at squared distances d."""
        p = self._n_known(block)
        peak = self._log_peak if block.known is None else self._marginal_log_peak(block.known, p)
        if self._df is None:
            return peak - d / 2
        return peak - (self._df + p) / 2 * namespace(d).log1p(d / self._df)

    def log_t_weights(self, y: Array, block: Block) -> Array:
        """Return log y, less what it gains on average from a row's missing cells."""
        log_y = namespace(y).log(y)
        if block.known is None:
            return log_y
        return log_y - self._by_row(self._phi_gaps, self._n_known(block))

    def t_weights(self, d: Array, block: Block) -> Array | None:
        """F-MT-Lasso, Eq. 1: a row weighs less the farther it is. None for Gaussians.

        Repair: the paper has df + p - 2, the mode of the latent scale. EM takes its mean.
        """
        return None if self._df is None else (self._df + self._n_known(block)) / (self._df + d)

    def _n_known(self, block: Block) -> Array | int:
        """Return the number of each row's known cells, as (1, n)."""
        p = self.means.shape[-1]
        if block.known is None:
            return int(p)
        return namespace(self.means).round(block.known.dot(full((1, p), 1.0, self.means)))

    def _marginal_log_peak(self, known: Block, n_known: Array) -> Array:
        xp = namespace(self.means)
        half_log_det = known.dot(xp.log(self.covariances)[:, None, :]) / 2
        constant = self._by_row(self._log_constants, n_known)
        return xp.log(self.proportions)[..., None] + (constant - half_log_det)

    def _by_row(self, table: Array, n_known: Array) -> Array:
        """Look up a function (s, p + 1) of the number of known cells, as (s, 1, n)."""
        xp = namespace(table)
        return xp.take(table, xp.astype(n_known[0, :], xp.int64), axis=1)[:, None, :]

    @cached_property
    def _log_constants(self) -> Array:
        sizes = np.arange(self.means.shape[-1] + 1)
        return upload(np.array([_log_constant(df, sizes) for df in self.df]), self.means)

    @cached_property
    def _phi_gaps(self) -> Array:
        phi = _phi(self.df[:, None] + np.arange(self.means.shape[-1] + 1))
        return upload(phi - phi[:, -1:], self.means)

    @cached_property
    def _df(self) -> Array | None:
        return None if np.isinf(self.df[0]) else filled(self.df, self.means)

    @cached_property
    def _whitening(self) -> Array:
        """The inverse variances, or the inverse Cholesky factors."""
        linalg = namespace(self.means).linalg
        if self.is_diagonal:
            return 1 / self.covariances
        return linalg.inv(linalg.cholesky(self.covariances))

    @cached_property
    def _log_peak(self) -> Array:
        xp = namespace(self.means)
        if self.is_diagonal:
            half_log_det = xp.sum(xp.log(self.covariances), axis=-1, keepdims=True) / 2
        else:
            half_log_det = -xp.sum(xp.log(xp.linalg.diagonal(self._whitening)), axis=-1)
        constant = filled([_log_constant(df, self.means.shape[-1]) for df in self.df], self.means)
        return (xp.log(self.proportions) - half_log_det)[..., None] + constant


def _log_constant(df: float, p: Any) -> Any:
    if df > 1e8:
        return -p / 2 * math.log(2 * math.pi)
    return gammaln((df + p) / 2) - gammaln(df / 2) - p / 2 * math.log(math.pi * df)


def least_df(n: float, p: int, c: int, has_levels: bool = False) -> float:
    """Return the lower limit of the degrees of freedom; below it the likelihood has no maximum.

    With categories it is higher, or a row with an unusual level would count as a heavy tail.
    """
    return max(_DF_WITH_LEVELS if has_levels else 1.0, 2 * p * c / max(n - c, 1))


def next_df(df: float, statistic: float, p: int, low: float) -> float:
    """F-MT-Lasso, Eq. 4: solve phi(v) = `statistic`, the t weights' mean of y - 1 - log y.

    Repair: the paper leaves out EM's term phi(df + p), and v then runs away from the truth. Here
    all clusters share one v, in [low, low + 100].
    """
    target = statistic + _phi(df + p)
    high = low + _DF_RANGE
    if not _phi(high) < target < _phi(low):
        return low if target >= _phi(low) else high
    return float(brentq(lambda v: _phi(v) - target, low, high))


def _phi(df: Any) -> Any:
    return np.log(df / 2) - digamma(df / 2)
