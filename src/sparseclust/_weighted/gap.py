"""The gap statistic: how much more the data explains, under an L1 bound, than shuffled copies."""

import math
from dataclasses import dataclass, replace

import numpy as np

from .._arrays import TINY, download, pick
from .._backend import Array, Host, namespace, place_of
from .._rows.principal import principal_scores
from .._rows.rows import rows_of
from .._rows.space import Space
from .._search.seeding import cluster_views
from .search import Candidate, Search
from .solver import State, from_labels, solve
from .weights import Bound

N_SHUFFLES = 10
_GRID = 8
_BATCH = 1 << 21


@dataclass(frozen=True)
class GapCurve:
    """The gap statistic along a grid of L1 bounds.

    Attributes
    ----------
    l1_bounds : ndarray of shape (n_bounds,)
        The grid, in increasing order.
    gaps : ndarray of shape (n_bounds,)
        The log objective of the data, less its mean over shuffled copies.
    standard_errors : ndarray of shape (n_bounds,)
        Of each gap: the shuffles' standard deviation times sqrt(1 + 1 / n_shuffles).
    n_features : ndarray of shape (n_bounds,)
        How many columns each bound keeps.
    l1_bound : float
        The smallest bound whose gap is within one standard error of the best.
    """

    l1_bounds: Host
    gaps: Host
    standard_errors: Host
    n_features: Host
    l1_bound: float


def gap_curve(
    search: Search, candidate: Candidate, bounds: Host | None = None, n_shuffles: int = N_SHUFFLES
) -> tuple[GapCurve, Candidate]:
    """Return the curve, and the fit at its chosen bound. `candidate` is the lasso's fit."""
    scaled, c = candidate.scaled, search.c
    if bounds is None:
        # Past the L1 norm of the lasso's weights, a bound only admits columns like noise.
        bounds = np.unique(
            np.geomspace(1, max(float(download(candidate.state.weights).sum()), 1), _GRID + 1)[1:]
        )
    real, states = _descend(scaled.space, candidate.labels, c, bounds)
    fitting = max(_BATCH // math.prod(scaled.Z.shape), 1)
    sizes = [min(fitting, n_shuffles - done) for done in range(0, n_shuffles, fitting)]
    null = np.concatenate(
        [_descend(*_shuffled(search, candidate, size), c, bounds)[0] for size in sizes], axis=1
    )
    gaps, errors = (
        real[:, 0] - null.mean(axis=1),
        null.std(axis=1, ddof=1) * math.sqrt(1 + 1 / n_shuffles),
    )
    chosen = int(np.argmax(gaps >= (gaps - errors)[gaps.argmax()]))
    kept = np.array([np.count_nonzero(download(state.weights)) for state in states])
    return GapCurve(bounds, gaps, errors, kept, float(bounds[chosen])), Candidate(
        search.judge, scaled, states[chosen]
    )


def _descend(space: Space, labels: Array, c: int, bounds: Host) -> tuple[Host, list[State]]:
    """Return log objectives (bounds, s) and states, each fit starting from the next looser one."""
    state, objectives, states = from_labels(space, labels, c, Bound(float(bounds[-1]))), [], []
    for bound in bounds[::-1]:
        run = solve(space, state, Bound(float(bound)), max_iter=10, tol=0.03)
        state = run.state
        objectives.append(np.log(np.maximum(run.objective, TINY)))
        states.append(state)
    return np.array(objectives[::-1]), states[::-1]


def _shuffled(search: Search, candidate: Candidate, size: int) -> tuple[Space, Array]:
    """Return copies with every column shuffled, and a start for each.

    The starts are made as the data's last one was: by k-means on the weighted kept columns.
    """
    scaled, rng, c = candidate.scaled, search.rng, search.c
    xp, (n, p) = namespace(scaled.Z), scaled.Z.shape
    weights = search.sample.row_weights
    if weights is None:
        order = rng.permuted(np.broadcast_to(np.arange(n), (size, p, n)), axis=-1)
    else:
        order = rng.choice(n, (size, p, n), p=weights / weights.sum())
    flat = place_of(scaled.Z).put((order.mT * p + np.arange(p)).reshape(-1), "int64")
    copies = xp.reshape(xp.take(xp.reshape(scaled.Z, (-1,)), flat), (size, n, p))
    root = xp.sqrt(pick(candidate.state.weights * scaled.space.units, candidate.kept, axis=1))
    views = [
        principal_scores(pick(copies[i, ...], candidate.kept, axis=1) * root, None, c - 1, rng)
        for i in range(size)
    ]
    return replace(scaled.space, rows=rows_of(copies, None, c)), cluster_views(views, None, c, rng)
