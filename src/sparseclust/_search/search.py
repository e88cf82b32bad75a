"""The search's one entry, and the choice of its route."""

import numpy as np

from .._methods.tmixture import TMixture
from . import config, mixture_search, weighted_search
from .candidates import Candidate
from .from_sketch import textbook_method
from .mixtures import suited
from .plan import Plan
from .problem import Problem
from .published import published
from .shortcut import crowded
from .space import over_all_columns


def search(problem: Problem, plan: Plan, rng: np.random.Generator, n: int = 1) -> list[Candidate]:
    """Return up to n candidates that group the sample differently, best first."""
    c = plan.n_clusters
    assert c is not None
    plan.progress("search")
    plan = suited(plan, problem.space)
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
