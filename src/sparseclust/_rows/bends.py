"""Choose, for each skewed or heavy-tailed column, the asinh map that makes it most Gaussian."""

import numpy as np
from scipy.special import ndtri

from .._backend import Host

_MISFIT = 0.1  # of a column's Gaussian quantile plot, below which it is left alone
_GAIN = 0.5  # a bend must at least halve the misfit


def choose_bends(quantiles: Host, n: int) -> tuple[Host, Host]:
    """Return each column's origin and knee, from equally spaced quantiles (k, p) of n rows.

    The knee is 0 where no bend helps. An origin at either end gives a shifted logarithm, and one
    at the median pulls in both tails.
    """
    k, p = quantiles.shape
    gaussian = ndtri((np.linspace(0, n - 1, k) + 0.5) / n)
    gaussian /= np.linalg.norm(gaussian)

    def misfit(values: Host) -> Host:
        values = values - values.mean(axis=0)
        return 1 - (gaussian @ values) ** 2 / np.maximum((values**2).sum(axis=0), 1e-300)

    origin, knee, plain = np.zeros(p), np.zeros(p), misfit(quantiles)
    odd = np.flatnonzero(plain > _MISFIT)
    values, best = quantiles[:, odd], _GAIN * plain[odd]
    for anchor in (values[0], values[k // 2], values[-1]):
        away = np.sort(np.abs(values - anchor), axis=0)
        ties = (away == 0).sum(axis=0)
        typical = away[np.minimum((ties + k) // 2, k - 1), np.arange(len(odd))]
        for share in (4, 1, 0.4, 0.15):
            width = np.maximum(share * typical, 1e-12)
            trial = misfit(np.arcsinh((values - anchor) / width))
            better = trial < best
            best = np.minimum(trial, best)
            origin[odd[better]], knee[odd[better]] = anchor[better], width[better]
    return origin, knee
