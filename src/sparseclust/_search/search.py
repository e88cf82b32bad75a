"""The search's one entry, and the choice of its route."""

from typing import NamedTuple

import numpy as np

from .._methods.tmixture import TMixture
from . import config, mixture_search, weighted_search
from .candidates import Candidate
from .from_sketch import textbook_method
from .n_clusters import score_numbers
from .plan import Plan
from .problem import Problem
from .published import published
from .shortcut import crowded
from .space import over_all_columns


class Found(NamedTuple):
    candidates: list[Candidate]  # best first
    scores: dict[int, float] | None  # of each number of clusters, if that was to be chosen


def search(problem: Problem, plan: Plan, rng: np.random.Generator, n_groupings: int = 1) -> Found:
    """Return up to `n_groupings` candidates that group the sample differently."""
    if plan.n_clusters is not None:
        return Found(_candidates(problem, plan, plan.n_clusters, n_groupings, rng), None)
    numbers = range(1, problem.space.most_clusters + 1)
    found = {c: _candidates(problem, plan, c, n_groupings, rng) for c in numbers}
    scores = score_numbers(problem.space.inliers, {c: found[c][0] for c in numbers})
    return Found(found[max(numbers, key=scores.__getitem__)], scores)


def _candidates(
    problem: Problem, plan: Plan, c: int, n: int, rng: np.random.Generator
) -> list[Candidate]:
    plan.progress("search")
    if plan.seeding is None and c > config.FULL_POOL_CLUSTERS:
        return [crowded(problem, plan, c, rng)]
    if isinstance(plan.method, TMixture):
        return mixture_search.search(problem, plan, plan.method, c, n, rng)
    if plan.is_textbook:
        return [_published_textbook(problem, plan, c, rng)]
    return weighted_search.search(problem, plan, plan.method, c, n, rng)


def _published_textbook(
    problem: Problem, plan: Plan, c: int, rng: np.random.Generator
) -> Candidate:
    assert plan.seeding is not None
    space = problem.space
    scaled = over_all_columns(problem.table, space.sample, space.scaled(None).scaling)
    return published(scaled, textbook_method(space), plan.seeding, c, rng)
