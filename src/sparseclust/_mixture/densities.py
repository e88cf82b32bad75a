"""Student-t and Gaussian log densities, and the degrees of freedom."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import digamma

from .._arrays import full, pick
from .._backend import Array, Host, namespace
from .._rows.blocks import Block
from .._rows.distances import distances


@dataclass(frozen=True)
class Components:
    """Mixtures of c components, for s starts."""

    means: Array  # (s, c, p)
    spread: Array  # one variance a column (s, p), or covariances (s, c, p, p)
    proportions: Array  # (s, c)
    df: Host  # (s,); infinite for Gaussians

    def take(self, starts: list[int] | Host) -> "Components":
        at = np.asarray(starts)
        arrays = (pick(x, at, axis=0) for x in (self.means, self.spread, self.proportions))
        return Components(*arrays, self.df[at])  # type: ignore[call-arg]


class Density:
    """Components, prepared once for the blocks of a pass."""

    def __init__(self, components: Components) -> None:
        xp, spread, p = namespace(components.means), components.spread, components.means.shape[-1]
        self.means, self.p = components.means, p
        if spread.ndim == 2:
            self.metric, self.whitening = 1 / spread, None
            half_log_det = xp.sum(xp.log(spread), axis=-1, keepdims=True) / 2
        else:
            root = xp.linalg.cholesky(spread)
            self.whitening = xp.linalg.inv(root)
            half_log_det = xp.sum(xp.log(xp.linalg.diagonal(root)), axis=-1)
        self.df = None if np.isinf(components.df[0]) else _filled(components.df, spread)
        constant = _filled([_log_constant(df, p) for df in components.df], spread)
        self.offset = (xp.log(components.proportions) - half_log_det)[..., None] + constant

    def distances(self, block: Block, squares: Block | None = None) -> Array:
        """Return squared Mahalanobis distances (s, c, n)."""
        if self.whitening is None:
            return distances(block, self.means, self.metric, squares)
        xp, Z, parts = namespace(self.means), block.dense(), []
        for k in range(self.means.shape[1]):
            white = self.whitening[:, k, ...] @ (Z - self.means[:, k, None, :]).mT
            parts.append(xp.sum(white * white, axis=-2))
        return xp.stack(parts, axis=1)

    def scores(self, d: Array) -> Array:
        """Return log(proportion x density) at squared distances d."""
        if self.df is None:
            return self.offset - d / 2
        return self.offset - (self.df + self.p) / 2 * namespace(d).log1p(d / self.df)

    def trust(self, d: Array) -> Array | None:
        """Return the t weights, which fall with distance, or None for Gaussians."""
        return None if self.df is None else (self.df + self.p) / (self.df + d)


def _filled(values: Host | list[float], like: Array) -> Array:
    """Return host numbers as (s, 1, 1). Filling, unlike uploading, does not wait for a GPU."""
    return namespace(like).stack([full((1, 1), float(value), like) for value in values])


def _log_constant(df: float, p: int) -> float:
    if df > 1e8:
        return -p / 2 * math.log(2 * math.pi)
    return math.lgamma((df + p) / 2) - math.lgamma(df / 2) - p / 2 * math.log(math.pi * df)


def least_df(n: float, p: int, c: int) -> float:
    """Return the lower limit of the degrees of freedom; below it the likelihood has no maximum."""
    return max(1.0, 2 * p * c / max(n - c, 1))


def next_df(df: float, statistic: float, p: int, low: float) -> float:
    """Return EM's update in [low, low + 100], given the t weights' mean of y - 1 - log y."""
    target = statistic + _phi(df + p)
    if not _phi(low + 100) < target < _phi(low):
        return low if target >= _phi(low) else low + 100
    return float(brentq(lambda v: _phi(v) - target, low, low + 100))


def _phi(df: float) -> float:
    return math.log(df / 2) - float(digamma(df / 2))
