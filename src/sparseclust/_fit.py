"""The one pipeline: describe the table, sample it, search, refine on all rows, assess."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ._array.device import HOST
from ._data.cluster_stats import order_of_appearance
from ._data.column_stats import describe
from ._data.dataset import Dataset, Output
from ._data.draw import draw_rows, with_farthest
from ._data.sample import count_distinct, sample_size, take_sample
from ._methods.cmeans import CMeans
from ._methods.feature_weights import L1Bound, Lasso, Unweighted
from ._methods.memberships import Hard
from ._refine.cmeans import refine_cmeans
from ._refine.l1_bound import choose_bound
from ._refine.mixture import refine_mixture
from ._refine.results import Fitted
from ._search.candidates import Candidate
from ._search.evidence import evidence
from ._search.plan import Plan
from ._search.problem import Problem
from ._search.search import search
from ._search.space import Space


def fit(data: Dataset, plan: Plan, rng: np.random.Generator, n: int = 1) -> Iterator[Fitted]:
    """Yield the best fit, and then up to n - 1 from candidates that group the rows differently."""
    problem = prepare(data, plan, rng)
    found = search(problem, plan, rng, n)
    for candidate in found.candidates:
        fitted = refine(problem, candidate, plan, rng)
        if plan.given_centers is None:
            fitted = numbered_by_appearance(fitted)
        yield replace(fitted, evidence=assess(problem, fitted), n_clusters_scores=found.scores)


def prepare(data: Dataset, plan: Plan, rng: np.random.Generator) -> Problem:
    """Describe and sample the rows. Raise if there are too few for the clusters."""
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
    sample = take_sample(table, with_farthest(draw, table), c, rng)
    distinct = count_distinct(table, sample.X, c)
    if distinct < c and plan.n_clusters is not None:
        raise ValueError(f"X has {distinct} distinct rows, too few for {c} clusters.")
    space = Space(sample, distinct, finds_strays=plan.ignores_strays)
    if space.shapes.strains_float32:
        table = replace(table, data=replace(table.data, dtype=data.device.widest))
    problem = Problem(table, raw, space)
    if _textbook_needs_cosine(problem, plan, rng):
        return prepare(data, replace(plan, metric="cosine"), rng)
    return problem


def _textbook_needs_cosine(problem: Problem, plan: Plan, rng: np.random.Generator) -> bool:
    """Sums of squares cannot compare two metrics, so "auto" asks the lasso's search."""
    is_textbook = isinstance(plan.method, CMeans) and plan.method.weight_rule == Unweighted()
    if not is_textbook or plan.metric != "auto" or plan.seeding is not None:
        return False
    asked = replace(plan, method=CMeans(Hard(), Lasso(None)), scaling="auto", relax=True)
    return search(problem, asked, rng).candidates[0].scaling.transform.unit_rows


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
