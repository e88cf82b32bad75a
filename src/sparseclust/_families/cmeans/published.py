"""The route that the papers publish: their starts, on all columns, and the best objective."""

from dataclasses import replace
from itertools import chain

import numpy as np

from ..._array.device import Array, namespace
from ..._array.ops import download, epsilon, full, unit_length
from ..._methods.centers import Means, Spherical
from ..._methods.cmeans import CMeans, Params
from ..._methods.feature_weights import Frozen, L1Bound, Lasso, Unweighted
from ..._methods.loop import Stop, solve
from ..._methods.memberships import Hard
from ..._numerics.partitions import first_best
from ..._search.features import dependence, shape
from ..._search.partition import Centers, Partition, exploring, partition_of, settled, sharpened
from ..._search.problem import Problem
from ..._search.space import Scaled, over_all_columns
from ..plan import Plan
from ..seeding import GivenCenters, KMeansPlusPlus, Seeding, first_centers

_ALTERNATIONS = 10
_EXACT = Stop(max_iter=30, tol=1e-4)  # a tolerance below the move of one row
_LEAD = 1.5  # times the nats of the published route, that another fit needs
_SPARCL_WORK = 1 << 17  # starts x clusters squared


def published(problem: Problem, plan: Plan, rng: np.random.Generator) -> Partition:
    """Take standardised columns, unless the caller's own units do far better."""
    names = [plan.scaling]
    if plan.scaling == "auto":
        names = ["standard", None] if problem.space.inliers.shares_unit else ["standard"]
    first, *others = (_under(name, problem, plan, rng) for name in names)
    return next((x for x in others if _is_far_better(x, first)), first)


def sparcl_unless_far_better(best: Partition, plan: Plan, rng: np.random.Generator) -> Partition:
    """Under a given bound, follow sparcl's route."""
    c = len(best.centers)
    if not isinstance(plan.request.rule, L1Bound) or c == 1 or best.problem.reading:
        return best
    n_init = int(np.clip(_SPARCL_WORK // c**2, 1, 50))
    as_sparcl = replace(plan, n_clusters=c, seeding=KMeansPlusPlus(n_init))
    theirs = _under(
        "standard" if plan.scaling == "auto" else plan.scaling, best.problem, as_sparcl, rng
    )
    return best if _is_far_better(best, theirs) else theirs


def _is_far_better(rival: Partition, first: Partition) -> bool:
    space = first.problem.space.inliers
    c = len(first.centers)
    labels = np.array([first.labels, rival.labels])
    nats = np.maximum(dependence(space, labels, c).nats, 0)
    nats = nats if nats.any() else np.maximum(shape(space, labels, c).nats, 0)
    return bool(nats[1] > _LEAD * nats[0])


def _under(name: str | None, problem: Problem, plan: Plan, rng: np.random.Generator) -> Partition:
    assert plan.seeding is not None
    assert plan.n_clusters is not None
    space = problem.space.inliers
    scaled = over_all_columns(problem.table, space.sample, space.scaled(name).scaling)
    is_spherical = plan.request.is_textbook and scaled.scaling.transform.unit_rows
    method = CMeans(Hard(), plan.request.rule, Spherical() if is_spherical else Means())
    return partition_of(
        problem, scaled, _hard_fit(scaled, method, plan.seeding, plan.n_clusters, rng)
    )


def _hard_fit(
    scaled: Scaled, method: CMeans, seeding: Seeding, c: int, rng: np.random.Generator
) -> Centers:
    """Run a method from each start, with equal weights at first."""
    rule = method.weight_rule
    ones = full((scaled.data.transform.width,), 1.0, scaled.columns.mean)
    if isinstance(rule, L1Bound) and not isinstance(seeding, GivenCenters):
        return _alternate(scaled, rule, seeding, c, rng)
    weights = ones if isinstance(rule, Unweighted) else unit_length(ones)
    hard = replace(exploring(rule, scaled, c), center_rule=method.center_rule)
    params = _best_start(scaled, hard, weights, seeding, c, rng)
    if not isinstance(rule, Lasso):
        return Centers(hard, params.on_host)
    (found,) = settled(scaled, params, rule)
    return next(iter(sharpened(scaled, found)), found) if rule.penalty is None else found


def _best_start(
    scaled: Scaled,
    method: CMeans,
    weights: Array,
    seeding: Seeding,
    c: int,
    rng: np.random.Generator,
    known: tuple[Array, ...] = (),
) -> Params:
    """Return the best optimum from `known` centres and from the seeding's."""
    xp = namespace(weights)
    tie = max(1e-10, 50 * epsilon(weights))
    best = None
    top = -np.inf
    for centers in chain(known, first_centers(seeding, scaled.data, weights, c, rng)):
        start = Params(centers, xp.broadcast_to(weights, centers[:, 0, :].shape))
        run = solve(method, scaled.data, scaled.columns, start, _EXACT)
        if best is None or run.objective.max() > top + tie * abs(top):
            best = run.params.take([first_best(run.objective, tie)])
            top = run.objective.max()
    assert best is not None
    return best


def _alternate(
    scaled: Scaled, rule: L1Bound, seeding: Seeding, c: int, rng: np.random.Generator
) -> Centers:
    """Follow Witten and Tibshirani, as sparcl does: k-means to its end, new weights, and again."""
    variance = scaled.columns.variance
    weights = unit_length(namespace(variance).ones_like(variance))
    known: tuple[Array, ...] = ()
    for _ in range(_ALTERNATIONS):
        method = CMeans(Hard(), Frozen(weights))
        params = _best_start(scaled, method, weights, seeding, c, rng, known)
        known = (params.centers,)
        before = weights
        weights = rule(variance, params.explained).weights[0, :]
        if np.abs(download(weights - before)).max() < 1e-4:
            break
    params = replace(params, weights=weights[None, :])
    return Centers(CMeans(Hard(), rule), params.on_host)
