"""What sorting tells of each column of the sample: steps, ties, quantiles, entropy and ranks."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, ndtri

from .._array.device import Host

N_QUANTILES = 21
_GAUSSIAN_WIDTH = math.sqrt(2 * math.pi * math.e)  # the exponential of a unit Gaussian's entropy
_VALUES_AT_ONCE = 1 << 16
_FLOAT32_SPREAD = 0.01  # of a deviation; groups that are tighter lose their digits in float32


class Shapes(NamedTuple):
    """Of standardised columns, in their units. Arrays are (p,) unless noted."""

    quantiles: Host  # (N_QUANTILES, p), from the minimum to the maximum in equal shares
    tied: Host  # the share of values that repeat another
    spike: Host  # the share of rows that hold the most common value, to the nearest quantile
    step: Host  # that the column is recorded in, or 0 if no value repeats
    local_spread: Host  # a deviation that ignores the gaps between groups; 1 if discrete
    clumpiness: Host  # how much lower the entropy is at a fine resolution than at a coarse one
    skewness: Host
    kurtosis: Host

    @property
    def median(self) -> Host:
        return self.quantiles[N_QUANTILES // 2]

    @property
    def floor(self) -> Host:
        """The least variance that a column's steps let clusters leave."""
        return np.minimum(self.step**2 / (2 * math.pi), 0.9)

    @property
    def strains_float32(self) -> bool:
        """Whether groups lie so far apart that float32 loses the spread within them."""
        spread = np.median(np.diff(self.quantiles[::2], axis=0), axis=0) / 0.32
        return bool(((spread < _FLOAT32_SPREAD) & (self.tied < 0.9) & (self.spike < 0.25)).any())


def column_spans(n: int, p: int) -> Iterator[slice]:
    """Yield ranges of columns that fit the cache."""
    size = max(_VALUES_AT_ONCE // n, 16)
    return (slice(start, start + size) for start in range(0, p, size))


def shapes_of(Z: Host) -> Shapes:
    rng = _dither_source()
    parts = [_shapes(np.sort(Z.T[span], axis=1), rng) for span in column_spans(*Z.shape)]
    return Shapes(*(np.concatenate(field, axis=-1) for field in zip(*parts, strict=True)))


def normal_scores(Z: Host, step: Host) -> Host:
    """Return each column's ranks, mapped to the quantiles of a unit Gaussian."""
    n, p = Z.shape
    table = ndtri((np.arange(n) + 0.5) / n)
    table /= max(table.std(), 1e-30)
    rng = _dither_source()
    scores = np.empty((p, n), np.float32)
    for span in column_spans(n, p):
        order = np.argsort(_dithered(Z.T[span], step[span], rng), axis=1)
        order += n * np.arange(len(order))[:, None]
        scores[span].ravel()[order] = table.astype(np.float32)
    return scores.T


def _shapes(ordered: Host, rng: np.random.Generator) -> Shapes:
    """Describe sorted columns, held as rows (p, n)."""
    n = ordered.shape[1]
    quantiles = ordered[:, np.linspace(0, n - 1, N_QUANTILES).round().astype(int)].T.astype(float)
    repeats = (quantiles == quantiles[::2, None]).sum(axis=1).max(axis=0)
    spike = (repeats - 1) / (N_QUANTILES - 1)
    tied = np.count_nonzero(ordered[:, 1:] == ordered[:, :-1], axis=1) / n
    step = np.zeros(len(ordered))
    step[tied > 0] = _steps(ordered[tied > 0])

    continuous = tied < 0.5
    smooth = _dithered(ordered[continuous], step[continuous], rng)
    smooth = np.sort(smooth, axis=1) if step[continuous].any() else smooth
    local_spread = np.ones(len(ordered))
    local_spread[continuous] = np.exp(_entropy(smooth, n // 100)) / _GAUSSIAN_WIDTH
    inner = smooth[:, n // 50 : n - n // 50]
    clumpiness = np.zeros(len(ordered))
    clumpiness[continuous] = _entropy(inner, inner.shape[1] // 3) - _entropy(inner, n // 100)

    squares = ordered * ordered
    return Shapes(
        quantiles=quantiles,
        tied=tied,
        spike=spike,
        step=step,
        local_spread=np.clip(local_spread, 1e-9, 1),
        clumpiness=clumpiness * (spike < 0.15),
        skewness=np.vecdot(squares, ordered) / n,
        kurtosis=np.maximum(np.vecdot(squares, squares) / n, 1),
    )


def _steps(ordered: Host) -> Host:
    """Return the smallest gap between common values if those hold most rows, else between all.

    With the plain smallest gap, one mean-imputed row would make a 0/1 column look continuous.
    """
    n = ordered.shape[1]
    run = max(2, math.ceil(n / 100))
    heads = ordered[:, : n - run + 1]
    common = heads == ordered[:, run - 1 :]
    opens = common[:, 1:] & (heads[:, 1:] != heads[:, :-1])
    n_values = common[:, :1].sum(axis=1) + np.count_nonzero(opens, axis=1)
    discrete = (n_values >= 2) & (
        np.count_nonzero(common, axis=1) + (run - 1) * n_values >= 0.9 * n
    )
    gaps = _smallest_gap(ordered)
    gaps[discrete] = _smallest_gap(np.sort(np.where(common[discrete], heads[discrete], np.nan)))
    return np.where(np.isfinite(gaps), gaps, 0)


def _smallest_gap(ordered: Host) -> Host:
    gaps = np.diff(ordered, axis=1)
    return np.where(gaps > 0, gaps, np.inf).min(axis=1, initial=np.inf)


def _dither_source() -> np.random.Generator:
    """Breaking ties is no choice of the search's, so it does not follow the caller's seed."""
    return np.random.default_rng(0)


def _dithered(values: Host, step: Host, rng: np.random.Generator) -> Host:
    """Spread values (p, n) over their step, or tied rows would seem to agree."""
    if not step.any():
        return values
    width = np.where(step > 0, np.maximum(step, 1e-4), 0).astype(np.float32)
    return values + width[:, None] * (rng.random(values.shape, np.float32) - 0.5)


def _entropy(ordered: Host, m: int) -> Host:
    """Estimate each row's entropy from the spacings of every m-th of its sorted values."""
    n = ordered.shape[1]
    m = max(min(max(m, 3), n - 1), 1)
    stride = min(max(m // 3, 1), 8)
    spacings = (ordered[:, m::stride] - ordered[:, : n - m : stride]) * (n / m)
    return np.log(spacings + 1e-30).mean(axis=1) + math.log(m) - digamma(m)
