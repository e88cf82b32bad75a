"""The search of the `Lasso*` and `Sparse*` k-means and c-means, which is always for a hard fit."""

from dataclasses import replace

import numpy as np

from .._methods.cmeans import CMeans
from .._methods.feature_weights import L1Bound, Lasso, Unweighted
from .._methods.memberships import Hard
from . import config, score
from .candidates import Candidate, as_candidates, from_labels
from .evidence import dependence, shape
from .measures import measure
from .partitions import agreement
from .plan import KMeansPlusPlus, Plan
from .pool import Options, build_pool, clear_candidate
from .problem import Problem
from .published import published
from .small_clusters import with_best_small_clusters
from .space import Space, over_all_columns

_ALTERNATION_STARTS = 50


def search(
    problem: Problem, plan: Plan, method: CMeans, c: int, n: int, rng: np.random.Generator
) -> list[Candidate]:
    space = problem.space.inliers
    rule = method.weight_rule
    assert isinstance(rule, Lasso | L1Bound)
    # An automatic bound is chosen later, from the lasso's fit.
    rule = Lasso(None) if rule == L1Bound(None) else rule
    if c == 1:
        scaled = space.scaled("standard" if plan.scaling == "auto" else plan.scaling)
        plain = CMeans(Hard(), Unweighted())
        params = from_labels(scaled, np.zeros((1, space.n_rows), int), 1, plain)
        return as_candidates(scaled, params, ["mean"], [plain])
    if plan.seeding is not None:
        first, *others = (
            _published(problem, plan, rule, name, c, rng) for name in _paper_scalings(space, plan)
        )
        return [next((x for x in others if _is_far_better(space, x, first)), first)]
    cosine = plan.metric != "euclidean"
    options = Options(rule, plan.scaling, cosine, plan.relax, plan.progress)
    if isinstance(rule, L1Bound):
        return _under_bound(problem, plan, options, c, n, rng)
    return ranked(space, options, c, n)


def ranked(space: Space, options: Options, c: int, n: int) -> list[Candidate]:
    """Return up to n candidates of the pool that group the rows differently, best first."""
    clear = clear_candidate(space, options, c)
    if clear and n == 1:
        return [clear]
    pool = build_pool(space, options, c)
    measured = measure(space, pool, c)
    order = score.rank(score.predicted(measured), measured.agreement, n)
    found = [with_best_small_clusters(space, pool.candidates[i], pool.candidates) for i in order]
    return _led_by(clear, found, n) if clear else found


def likeliest(space: Space, candidates: list[Candidate], c: int) -> Candidate:
    """Choose among a few candidates without the score, which needs a whole pool."""
    if len(candidates) == 1:
        return candidates[0]
    labels = np.array([candidate.labels for candidate in candidates])
    nats = np.maximum(dependence(space, labels, c).nats, 0) + shape(space, labels, c).nats
    if space.embedded is not None:
        nats += np.maximum(shape(space.embedded, labels, c).nats, 0)
    same = agreement(labels, labels[[nats.argmax()]], c)[:, 0] >= config.SAME
    return candidates[int(same.argmax())]


def _led_by(first: Candidate, others: list[Candidate], n: int) -> list[Candidate]:
    labels = np.array([candidate.labels for candidate in others])
    agrees = agreement(labels, first.labels[None], len(first.centers))[:, 0]
    return [first, *(x for x, ari in zip(others, agrees, strict=True) if ari < config.DISTINCT)][:n]


def _paper_scalings(space: Space, plan: Plan) -> list[str | None]:
    if plan.scaling != "auto":
        return [plan.scaling]
    return ["standard", None] if space.shares_unit else ["standard"]


def _published(
    problem: Problem,
    plan: Plan,
    rule: Lasso | L1Bound,
    scaling: str | None,
    c: int,
    rng: np.random.Generator,
) -> Candidate:
    space = problem.space.inliers
    scaled = over_all_columns(problem.table, space.sample, space.scaled(scaling).scaling)
    assert plan.seeding is not None
    return published(scaled, CMeans(Hard(), rule), plan.seeding, c, rng)


def _under_bound(
    problem: Problem, plan: Plan, options: Options, c: int, n: int, rng: np.random.Generator
) -> list[Candidate]:
    """Under a given bound, follow sparcl's route unless another fit is far better supported."""
    space = problem.space.inliers
    scaling = "standard" if plan.scaling == "auto" else plan.scaling
    as_sparcl = replace(plan, seeding=KMeansPlusPlus(_ALTERNATION_STARTS))
    theirs = _published(problem, as_sparcl, options.rule, scaling, c, rng)
    found = ranked(space, options, c, n)
    return found if _is_far_better(space, found[0], theirs) else _led_by(theirs, found, n)


def _is_far_better(space: Space, rival: Candidate, first: Candidate) -> bool:
    c = len(first.centers)
    labels = np.array([first.labels, rival.labels])
    nats = np.maximum(dependence(space, labels, c).nats, 0)
    nats = nats if nats.any() else np.maximum(shape(space, labels, c).nats, 0)
    return bool(nats[1] > config.PUBLISHED_LEAD * nats[0])
