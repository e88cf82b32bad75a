"""The search of the mixtures: the pool's best groupings, each iterated under the mixture."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from .._array.device import Host, to_host
from .._array.ops import nearest
from .._data.principal import principal_scores
from .._methods.feature_weights import Lasso
from .._methods.kernels import relative_distances
from .._methods.tmixture import TMixture
from . import config, kmeans, score
from .candidates import Candidate
from .measures import measure
from .mixture_fitter import MixtureFitter
from .mixtures import nearness
from .partitions import first_best
from .plan import Plan
from .pool import Options, build_pool, clear_candidate
from .problem import Problem
from .seeding import first_centers
from .small_clusters import with_best_small_clusters
from .space import Space, over_all_columns
from .weighted_search import likeliest


def search(
    problem: Problem, plan: Plan, method: TMixture, c: int, n: int, rng: np.random.Generator
) -> list[Candidate]:
    space = problem.space.inliers if method.is_gaussian else problem.space
    fitter = MixtureFitter(space, plan, method, c)
    if c == 1:
        return [fitter.on("standard", {"mean": np.zeros(space.n_rows, int)})[0].candidate]
    if plan.seeding is not None:
        return [_published(problem, fitter, rng)]
    inliers = space.inliers
    options = Options(Lasso(None), "auto", cosine=True, relax=True, progress=plan.progress)
    clear = clear_candidate(inliers, options, c)
    first = [likeliest(inliers, fitter.from_candidates([clear]), c)] if clear else []
    if first and n == 1:
        return first
    pool = build_pool(inliers, options, c)
    measured = measure(inliers, pool, c)
    scores = score.predicted(measured)
    order = score.rank(scores, measured.agreement, config.MIXTURE_STARTS)
    # A plainer k-means can stand for the one on more rows, but its mixture may not.
    on_more_rows = measured.measures["more rows"] > 0
    if on_more_rows.any() and not on_more_rows[order].any():
        order.append(int(np.where(on_more_rows, scores, -np.inf).argmax()))
    starts = [with_best_small_clusters(inliers, pool.candidates[i], pool.candidates) for i in order]
    mixtures = first + fitter.from_candidates(starts, _robust_starts(space, c))
    measured = measure(inliers, replace(pool, candidates=mixtures + pool.candidates), c)
    scores = score.predicted(measured)
    if first:
        scores[0] = np.max(scores) + 1
    eligible = np.arange(len(scores)) < len(mixtures)
    # The score was fitted on k-means, so among like partitions the likelihood knows better.
    alike = measured.agreement[:, eligible] >= config.SIMILAR
    order = score.rank(scores, measured.agreement, n, eligible)
    return [with_best_small_clusters(inliers, mixtures[alike[i].argmax()], mixtures) for i in order]


def _robust_starts(space: Space, c: int) -> dict[str, Host]:
    """Cluster with far rows pulled in and made light, lest scattered ones take a cluster."""
    weights = nearness(space) ** 2 * ~space.strays * (1 if space.weights is None else space.weights)
    Z = space.with_strays("standard").Z
    P = principal_scores(np.clip(Z, -4, 4), weights, 2 * c + 4)
    labels = kmeans.cluster([P[:, : c - 1], P], weights + 1e-9, c)
    return dict(zip(("robust", "robust, wide"), labels, strict=True))


def _published(problem: Problem, fitter: MixtureFitter, rng: np.random.Generator) -> Candidate:
    """Run EM on all columns from the nearest-centre partition of each of the papers' starts."""
    space = problem.space
    c = fitter.c
    assert fitter.plan.seeding is not None
    scaled = over_all_columns(problem.table, space.sample, space.scaled("standard").scaling)
    data = scaled.data
    std = data.transform.slopes(0.0)
    weights = data.put((std / std.max()) ** 2 if space.shares_unit else np.ones(len(std)))
    fits = []
    for centers in first_centers(fitter.plan.seeding, data, weights, c, rng):
        distances = data.concat(partial(relative_distances, centers=centers, weights=weights))
        labels = to_host(nearest(distances))
        fits += fitter.fit(scaled, {f"published {i}": row for i, row in enumerate(labels)})
    # A component that sits on a row or two has an unbounded likelihood.
    smallest = np.array([np.bincount(x.candidate.labels, minlength=c).min() for x in fits])
    enough = smallest >= min(3, math.ceil(space.n_rows / (4 * c)), smallest.max())
    objectives = np.where(enough, [x.objective for x in fits], -np.inf)
    return fits[first_best(objectives)].candidate
