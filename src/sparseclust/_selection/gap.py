"""The gap statistic: how much more the data explains, under an L1 bound, than shuffled copies."""

import math
from dataclasses import dataclass, replace

import numpy as np

from .._array import threads
from .._array.device import Host
from .._array.ops import TINY
from .._data.dataset import dataset_of
from .._methods.cmeans import CMeans, Params
from .._methods.feature_weights import L1Bound
from .._methods.loop import Stop, solve
from .._methods.memberships import Hard
from .._numerics import kmeans
from .._numerics.principal import principal_scores
from .._search.partition import Centers, from_labels
from .._search.space import Scaled

N_SHUFFLES = 10
_BATCH = 1 << 21  # copies x rows x columns, on two threads
_GAP_GRID = 8
_GAP_STEP = Stop(max_iter=10, tol=0.03)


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
        How many of the sample's columns each bound keeps.
    l1_bound : float
        The smallest bound whose gap is within one standard error of the best.
    """

    l1_bounds: Host
    gaps: Host
    standard_errors: Host
    n_features: Host
    l1_bound: float


def default_bounds(lasso_weights: Host) -> Host:
    """Return a grid up to the L1 norm of the lasso's weights. Past it, only noise would enter."""
    top = max(float(lasso_weights.sum()), 1)
    return np.unique(np.geomspace(1, top, _GAP_GRID + 1)[1:])


def gap_curve(
    scaled: Scaled, labels: Host, c: int, bounds: Host, n_shuffles: int, rng: np.random.Generator
) -> tuple[GapCurve, Centers]:
    """Return the curve from the lasso's partition (n,), and the fit at the chosen bound."""
    real, fits = _descend(scaled, labels[None], c, bounds)
    n_batches = min(2 * math.ceil(n_shuffles * scaled.Z.size / _BATCH), n_shuffles)
    sizes = map(len, np.array_split(np.arange(n_shuffles), n_batches))

    def null(batch: tuple[int, int]) -> Host:
        size, seed = batch
        own = np.random.default_rng(seed)
        return _descend(*_shuffled(scaled, fits[-1].weights[0], size, c, own), c, bounds)[0]

    shuffled = np.hstack(
        threads.each(null, zip(sizes, rng.integers(1 << 62, size=n_batches), strict=True))
    )
    gaps = real[:, 0] - shuffled.mean(axis=1)
    errors = shuffled.std(axis=1, ddof=1) * math.sqrt(1 + 1 / n_shuffles)
    chosen = int(np.argmax(gaps >= (gaps - errors)[gaps.argmax()]))
    n_features = np.array([np.count_nonzero(fit.weights) for fit in fits])
    bound = float(bounds[chosen])
    fit = Centers(CMeans(Hard(), L1Bound(bound)), fits[chosen].on_host)
    return GapCurve(bounds, gaps, errors, n_features, bound), fit


def _descend(scaled: Scaled, labels: Host, c: int, bounds: Host) -> tuple[Host, list[Params]]:
    """Return log objectives (bounds, s) and fits, each starting from the next looser one."""
    methods = [CMeans(Hard(), L1Bound(float(bound))) for bound in bounds[::-1]]
    params = from_labels(scaled, labels, c, methods[0])
    runs = []
    for method in methods:
        runs.append(solve(method, scaled.data, scaled.columns, params, _GAP_STEP))
        params = runs[-1].params
    objectives = np.log(np.maximum([run.objective for run in runs], TINY))
    return objectives[::-1], [run.params for run in runs[::-1]]


def _shuffled(
    scaled: Scaled, weights: Host, size: int, c: int, rng: np.random.Generator
) -> tuple[Scaled, Host]:
    """Return copies with every column shuffled, and k-means on the weighted columns of each."""
    n, p = scaled.Z.shape
    row_weights = np.hstack([block.mass()[0] for block in scaled.data.blocks()]).astype(float)
    if np.ptp(row_weights) == 0:
        order = rng.permuted(np.broadcast_to(np.arange(n), (size, p, n)), axis=-1)
    else:
        order = rng.choice(n, (size, p, n), p=row_weights / row_weights.sum())
    copies = np.take_along_axis(scaled.Z[None], order.mT, axis=1)
    kept = weights > 0
    root = np.sqrt(weights[kept])
    projections = [principal_scores(copy[:, kept] * root, None, c - 1) for copy in copies]
    starts = kmeans.cluster(projections, None, c)
    return replace(scaled, data=dataset_of(copies, None, c)), starts
