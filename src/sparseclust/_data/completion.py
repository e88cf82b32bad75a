"""The sample with its gaps filled, for the search. The fit itself leaves missing cells out.

A mean would put a spike into each column, and a false group between the true ones. Here a gap takes
the value of a row that is like its own, so columns keep their shapes and rows their groups.
"""

import math

import numpy as np

from .._array import threads
from .._array.device import Host
from .._array.ops import TINY

_ROUNDS = 3
_FEW_GAPS = 0.15  # the share of cells below which one round fewer serves
_NEIGHBORS = (4, 12)  # the range; within it, a quarter of a mean cluster
_MOST_DONORS = 2048
_MOST_COMPARED = 1024  # columns, whose correlations are all taken
_PLAINLY = 0.5  # a correlation
_OWN_GUESS = 0.2  # what a filled cell counts for in the next round, so that a row picks one group
_DISTANCES_AT_ONCE = 1 << 18


def completed(X: Host, variables: Host, c: int) -> Host:
    """Return X (n, p) without NaN. The columns of one variable take the same donor."""
    known = ~np.isnan(X)
    if known.all():
        return X
    # The draws are no choice of the fit's, so they do not follow the caller's seed.
    rng = np.random.default_rng(0)
    is_whole = _by_variable(known, variables)
    donors = random_donors(is_whole, rng)
    X = np.where(known.any(axis=0), X, 0)
    compared = np.arange(X.shape[1])[:: -(-X.shape[1] // _MOST_COMPARED)]
    Z = _standardised(X[:, compared], known[:, compared])
    Z *= np.sqrt(_relevance(Z, known[:, compared], variables[compared]))
    k = min(int(np.clip(len(X) / c / 4, *_NEIGHBORS)), len(X) - 1)
    gaps = np.nonzero(~is_whole)
    for done in range(_ROUNDS - (known.mean() > 1 - _FEW_GAPS) if k else 0):
        filled = np.take_along_axis(Z, donors[:, variables[compared]], axis=0)
        trust = np.where(known[:, compared], 1, _OWN_GUESS * bool(done)).astype(Z.dtype)
        # A row that knows no telling cell starts from its random values, or all such would tie.
        trust[~(known[:, compared] & (Z != 0)).any(axis=1)] = 1
        near = _neighbors(filled, trust, k, rng)[gaps[0]]
        chance = is_whole[near, gaps[1][:, None]] * (1 + rng.random(near.shape, np.float32))
        chosen = near[np.arange(len(near)), chance.argmax(axis=1)]
        donors[gaps] = np.where(chance.any(axis=1), chosen, donors[gaps])
    taken = np.nan_to_num(np.take_along_axis(X, donors[:, variables], axis=0))
    return np.where(known, X, _untied(taken, X, known, rng))


def random_donors(is_known: Host, rng: np.random.Generator) -> Host:
    """Return for each cell (n, p) its own row if it is known, or else a random one where it is."""
    n = len(is_known)
    order = np.argsort(~is_known, axis=0, kind="stable")
    drawn = (rng.random(is_known.shape) * is_known.sum(axis=0)).astype(int)
    return np.where(is_known, np.arange(n)[:, None], np.take_along_axis(order, drawn, axis=0))


def _by_variable(known: Host, variables: Host) -> Host:
    starts = np.flatnonzero(np.diff(variables, prepend=-1))
    return np.logical_and.reduceat(known, starts, axis=1)


def _standardised(X: Host, known: Host) -> Host:
    """Return z-scores with 0 in the gaps. Far values are pulled in, lest they set the scale."""
    counts = np.maximum(known.sum(axis=0), 1)
    Z = np.where(known, X, 0)
    for limit in (5.0, 5.0, math.inf):
        Z = (Z - Z.sum(axis=0) / counts) * known
        Z /= np.maximum(np.abs(Z).max(axis=0), 1e-300)
        Z = np.clip(Z / np.sqrt((Z * Z).sum(axis=0) / counts + TINY), -limit, limit)
    return Z.astype(np.float32)


def _relevance(Z: Host, known: Host, variables: Host) -> Host:
    """Weigh columns by how far they follow others or have two modes, beyond chance."""
    p = Z.shape[1]
    counted = known.astype(Z.dtype)
    both = np.maximum(counted.T @ counted, 1)
    beyond = ((Z.T @ Z) ** 2 / both - 4 * math.log(p + 1)) / both
    dependence = np.where(variables[:, None] == variables, 0, np.maximum(beyond, 0)).max(axis=0)
    n = both.diagonal()
    flatness = (3 - ((Z * Z) ** 2).sum(axis=0) / n - 3 * np.sqrt(24 / n)) / 2
    relevance = np.maximum(np.sqrt(dependence), flatness)
    # Where some columns plainly tell, the others must not choose donors, or they would seem to too.
    others = 0.3 * max(relevance.sum(), 1e-3) / p * (relevance.max() < _PLAINLY)
    return (relevance + others).astype(Z.dtype)


def _neighbors(Z: Host, trust: Host, k: int, rng: np.random.Generator) -> Host:
    """Return the k nearest rows (n, k) to each, in the cells that it trusts."""
    n = len(Z)
    # In random order, so that rows which tie do not all take the first.
    pool = rng.permutation(n)[:_MOST_DONORS]
    sides = np.c_[Z[pool] ** 2, -2 * Z[pool]].T
    place = np.full(n, -1)
    place[pool] = np.arange(len(pool))

    def nearest(rows: Host) -> Host:
        distances = np.c_[trust[rows], trust[rows] * Z[rows]] @ sides
        inside = np.flatnonzero(place[rows] >= 0)
        distances[inside, place[rows[inside]]] = np.inf
        return pool[np.argpartition(distances, k - 1, axis=1)[:, :k]]

    pieces = np.array_split(np.arange(n), math.ceil(n * len(pool) / _DISTANCES_AT_ONCE))
    return np.concatenate(threads.each(nearest, pieces))


def _untied(taken: Host, X: Host, known: Host, rng: np.random.Generator) -> Host:
    """Move copies a little, in columns whose values seldom repeat, or those would look discrete."""
    steps = np.diff(np.sort(X, axis=0), axis=0)
    n_steps = np.maximum(known.sum(axis=0) - 1, 1)
    is_continuous = np.count_nonzero(steps == 0, axis=0) < 0.1 * n_steps
    typical = np.take_along_axis(np.sort(steps, axis=0), n_steps[None] // 2 % len(steps), axis=0)
    return taken + np.nan_to_num(typical) * is_continuous * rng.uniform(-1, 1, X.shape)
