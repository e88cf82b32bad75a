"""The one pipeline: describe the table, sample it, search, refine on all rows, assess."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ._array.device import HOST
from ._data.cluster_stats import order_of_appearance
from ._data.column_stats import Table, describe
from ._data.dataset import Dataset, Output
from ._data.draw import Draw, draw_rows, with_farthest
from ._data.sample import count_distinct, sample_size, take_sample
from ._methods.cmeans import CMeans
from ._methods.feature_weights import L1Bound, Lasso
from ._methods.memberships import Hard
from ._refine.cmeans import refine_cmeans
from ._refine.l1_bound import choose_bound
from ._refine.mixture import refine_mixture
from ._refine.results import Fitted
from ._search import config
from ._search.candidates import Candidate
from ._search.evidence import evidence
from ._search.plan import Plan
from ._search.problem import Problem
from ._search.search import search
from ._search.shortcut import shortcut
from ._search.space import Space


class Described(NamedTuple):
    table: Table  # after the row step, if the caller asked for one
    raw: Table
    draw: Draw  # the rows of the sample


class Start(NamedTuple):
    problem: Problem
    candidate: Candidate
    scores: dict[int, float] | None = None  # of each number of clusters, if that was to be chosen


def fit(data: Dataset, plan: Plan, rng: np.random.Generator, n: int = 1) -> Iterator[Fitted]:
    """Yield the best fit, and then some from candidates that group the rows differently."""
    for problem, candidate, scores in starts(data, plan, rng, n):
        fitted = refine(problem, candidate, plan, rng)
        if plan.given_centers is None:
            fitted = numbered_by_appearance(fitted)
        yield replace(fitted, evidence=assess(problem, fitted), n_clusters_scores=scores)


def starts(data: Dataset, plan: Plan, rng: np.random.Generator, n: int = 1) -> Iterator[Start]:
    """Yield the best candidate, and about n in all. The pool is built only if it is needed."""
    if plan.is_textbook and plan.metric == "auto" and plan.seeding is None:
        plan = replace(plan, metric=_metric_of_the_lasso(data, plan, rng))
    described = describe_and_draw(data, plan, rng)
    if quick := shortcut(described.table, described.draw, plan, n, rng):
        problem = _problem(described, quick.space, plan)
        yield from (Start(problem, candidate) for candidate in quick.candidates)
        if plan.is_textbook or quick.space.most_clusters > config.FULL_POOL_CLUSTERS:
            return
    problem = prepare(described, plan, rng)
    found = search(problem, plan, rng, n)
    yield from (Start(problem, candidate, found.scores) for candidate in found.candidates)


def describe_and_draw(data: Dataset, plan: Plan, rng: np.random.Generator) -> Described:
    """Make the first pass. Raise if there are too few rows for the clusters."""
    plan.progress("describe")
    n = data.n_counted
    c = plan.n_clusters or min(plan.max_clusters, max(n // 2, 1))
    if n < c:
        counted = "" if data.weights is None else " with a weight above zero"
        raise ValueError(f"X has {n} rows{counted} (n_samples={n}), too few for {c} clusters.")
    data = replace(data, n_clusters=c)
    draw = draw_rows(data, sample_size(c), rng)
    data.source.expect(draw.index)
    table = raw = describe(data)
    if plan.metric == "cosine":
        table = describe(raw.data.through(data.transform.with_unit_rows()))
    return Described(table, raw, with_farthest(draw, table))


def prepare(described: Described, plan: Plan, rng: np.random.Generator) -> Problem:
    """Read the sample that the pool is built on."""
    c = described.table.data.n_clusters
    sample = take_sample(described.table, described.draw, c, rng)
    return _problem(described, Space(sample, c, finds_strays=plan.ignores_strays), plan)


def _problem(described: Described, space: Space, plan: Plan) -> Problem:
    table = described.table
    c = space.most_clusters
    distinct = count_distinct(table, space.sample.X, c)
    if distinct < c and plan.n_clusters is not None:
        raise ValueError(f"X has {distinct} distinct rows, too few for {c} clusters.")
    space = space if distinct == c else replace(space, most_clusters=distinct)
    return Problem(table.widened() if space.shapes.strains_float32 else table, described.raw, space)


def _metric_of_the_lasso(data: Dataset, plan: Plan, rng: np.random.Generator) -> str:
    """Sums of squares cannot compare two metrics, so "auto" asks the lasso's search."""
    asked = replace(plan, method=CMeans(Hard(), Lasso(None)), scaling="auto", relax=True)
    transform = next(starts(data, asked, rng)).candidate.scaling.transform
    return "cosine" if transform.unit_rows else "euclidean"


def refine(problem: Problem, candidate: Candidate, plan: Plan, rng: np.random.Generator) -> Fitted:
    """Take a candidate to a fixed point of the plan's method on all rows."""
    if not isinstance(plan.method, CMeans):
        return refine_mixture(problem, candidate, plan)
    if plan.method.weight_rule == L1Bound(None):
        choice = choose_bound(problem, candidate, plan, rng)
        candidate = choice.candidate
        plan = replace(plan, method=replace(plan.method, weight_rule=L1Bound(choice.bound)))
    return refine_cmeans(problem, candidate, plan)


def numbered_by_appearance(fitted: Fitted) -> Fitted:
    model = fitted.model
    order = order_of_appearance(fitted.data, model.labels(fitted.data), len(model.centers))
    return replace(
        fitted,
        model=model.reordered(order),
        clusters=fitted.clusters.reordered(order),
        centers=fitted.centers[order],
        restart=fitted.restart.reordered(order),
    )


def assess(problem: Problem, fitted: Fitted) -> float:
    """Return the evidence for groups in the sample, as the fitted model labels it."""
    space = problem.space.inliers
    rows = fitted.data.subset(space.sample.draw.index)
    labels = rows.map(fitted.model.labels(rows), Output("int64"), HOST)
    return evidence(space, labels, len(fitted.centers))
