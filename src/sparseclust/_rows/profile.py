"""What one sort of the sample tells: normal scores, quantiles and the steps of discrete columns."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from .._arrays import download, pick, upload
from .._backend import Array, Host, namespace, place_of, to_host

N_QUANTILES = 21


@dataclass(frozen=True)
class Profile:
    scores: Array  # (n, p): each column's ranks, mapped to the quantiles of a unit Gaussian
    quantiles: Host  # (N_QUANTILES, p), from the minimum to the maximum in equal shares
    step: Host  # the step that a column is recorded in
    distinct: Host  # the number of different values

    def mapped(self, quantiles: Host) -> "Profile":
        """Return the profile after a monotone map that takes the quantiles to these."""
        return replace(self, quantiles=quantiles)

    @property
    def median(self) -> Host:
        return self.quantiles[N_QUANTILES // 2]

    @property
    def tied(self) -> Host:
        """The share of rows that hold a column's most common value, to the nearest quantile."""
        return np.max(
            [(self.quantiles == q).sum(axis=0) - 1 for q in self.quantiles[::4]], axis=0
        ) / (N_QUANTILES - 1)

    @property
    def spread(self) -> Host:
        """A standard deviation that ignores outliers and the gaps between groups; 0 if discrete."""
        return np.median(np.diff(self.quantiles[::2], axis=0), axis=0) / 0.32


def profile(Z: Array, weights: Array | None, rng: np.random.Generator) -> Profile:
    xp, n = namespace(Z), Z.shape[0]
    # Flattening lays each column out in one piece, which sorts several times faster.
    columns = xp.reshape(xp.reshape(Z.mT, (-1,)), (-1, n))
    order = xp.argsort(columns, axis=1, stable=False)
    ordered = xp.take_along_axis(columns, order, axis=1)
    gaps = ordered[:, 1:] - ordered[:, :-1]
    distinct = 1 + to_host(xp.count_nonzero(gaps, axis=1))
    step = np.zeros(len(distinct))
    if (tied := np.flatnonzero(distinct < n)).size:
        order = _break_ties(columns, order, tied, rng)
        step[tied] = _steps(pick(ordered, tied, axis=0))
    quantiles = pick(ordered, np.linspace(0, n - 1, N_QUANTILES).round().astype(int), axis=1)
    return Profile(_normal_scores(order, weights, Z), download(quantiles).T, step, distinct)


def _break_ties(columns: Array, order: Array, tied: Host, rng: np.random.Generator) -> Array:
    """Sort the tied columns again from a random order, or equal rows would seem to agree."""
    xp, (p, n) = namespace(columns), columns.shape
    shuffled = rng.permuted(np.broadcast_to(np.arange(n), (len(tied), n)), axis=1)
    shuffle = place_of(columns).put(shuffled, "int64")
    values = xp.take_along_axis(pick(columns, tied, axis=0), shuffle, axis=1)
    again = xp.take_along_axis(shuffle, xp.argsort(values, axis=1, stable=True), axis=1)
    source = np.arange(p)
    source[tied] = p + np.arange(len(tied))
    return pick(xp.concat([order, again]), source, axis=0)


def _steps(ordered: Array) -> Host:
    """Return the smallest gap between common values if they hold most rows, else between all.

    With the plain smallest gap, one mean-imputed row would make a 0/1 column look continuous.
    """
    xp, n = namespace(ordered), ordered.shape[1]
    run = max(2, math.ceil(n / 100))
    heads = ordered[:, : n - run + 1]
    common = heads == ordered[:, run - 1 :]
    opens = xp.concat([common[:, :1], common[:, 1:] & (heads[:, 1:] != heads[:, :-1])], axis=1)
    n_values, n_heads = (to_host(xp.count_nonzero(x, axis=1)) for x in (opens, common))
    discrete = np.flatnonzero((n_values >= 2) & (n_heads + (run - 1) * n_values >= 0.9 * n))
    step = _smallest_gap(ordered)
    if discrete.size:
        values = pick(xp.where(common, heads, math.inf), discrete, axis=0)
        step[discrete] = _smallest_gap(xp.sort(values, axis=1, stable=False))
    return np.where(np.isfinite(step), step, 0)


def _smallest_gap(ordered: Array) -> Host:
    xp, gaps = namespace(ordered), ordered[:, 1:] - ordered[:, :-1]
    return download(xp.min(xp.where(gaps > 0, gaps, math.inf), axis=1))


def _normal_scores(order: Array, weights: Array | None, like: Array) -> Array:
    xp, (p, n) = namespace(order), order.shape
    # The inverse permutation. NumPy sorts 16-bit integers by radix, in linear time.
    rank = xp.argsort(xp.astype(order, xp.int16 if n < 1 << 15 else xp.int32), axis=1, stable=True)
    if weights is not None:
        mass = xp.reshape(xp.take(weights / xp.mean(weights), xp.reshape(order, (-1,))), (p, n))
        middle = xp.take_along_axis(xp.cumulative_sum(mass, axis=1) - mass / 2, rank, axis=1)
        rank = xp.astype(xp.clip(middle, 0.0, n - 1.0), xp.int64)
    table = ndtri((np.arange(n) + 0.5) / n)
    scores = xp.take(upload(table / table.std(), like), xp.reshape(rank, (-1,)))
    return xp.reshape(scores, (p, n)).mT
