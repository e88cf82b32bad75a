"""Student-t and Gaussian components: their log densities, and the degrees of freedom."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.special import digamma

from .._array.device import Array, Host, namespace
from .._array.ops import filled, pick
from .._data.blocks import Block
from .kernels import squared_distances

_DF_RANGE = 100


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

    def log_joint(self, d: Array) -> Array:
        """Return log(proportion x density) at squared distances d."""
        if self._df is None:
            return self._log_peak - d / 2
        p = self.means.shape[-1]
        return self._log_peak - (self._df + p) / 2 * namespace(d).log1p(d / self._df)

    def t_weights(self, d: Array) -> Array | None:
        """F-MT-Lasso, Eq. 1: a row weighs less the farther it is. None for Gaussians.

        Repair: the paper has df + p - 2, the mode of the latent scale. EM takes its mean.
        """
        return None if self._df is None else (self._df + self.means.shape[-1]) / (self._df + d)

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


def _log_constant(df: float, p: int) -> float:
    if df > 1e8:
        return -p / 2 * math.log(2 * math.pi)
    return math.lgamma((df + p) / 2) - math.lgamma(df / 2) - p / 2 * math.log(math.pi * df)


def least_df(n: float, p: int, c: int) -> float:
    """Return the lower limit of the degrees of freedom; below it the likelihood has no maximum."""
    return max(1.0, 2 * p * c / max(n - c, 1))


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


def _phi(df: float) -> float:
    return math.log(df / 2) - float(digamma(df / 2))
