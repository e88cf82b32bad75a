"""The one pipeline: describe the table, sample it, search, refine on all rows, assess."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from ._array.device import HOST, Array
from ._data.blocks import Block
from ._data.cluster_stats import order_of_appearance
from ._data.column_stats import Table, describe, redescribed
from ._data.counts import most_variable
from ._data.dataset import Dataset, Output
from ._data.draw import Draw, draw_rows, with_farthest
from ._data.row_weights import RowWeights
from ._data.sample import count_distinct, sample_size, take_sample
from ._methods.cmeans import CMeans
from ._methods.feature_weights import L1Bound, Lasso
from ._methods.memberships import Hard
from ._methods.models import CMeansModel
from ._refine.cmeans import refine_cmeans
from ._refine.l1_bound import choose_bound
from ._refine.mixture import refine_mixture
from ._refine.raw_means import with_raw_means
from ._refine.results import Fitted
from ._refine.strays import described_without_strays
from ._search import config
from ._search.candidates import Candidate
from ._search.n_clusters import at_most, rate_numbers
from ._search.plan import Plan
from ._search.pool import Options
from ._search.problem import Problem
from ._search.search import search
from ._search.shortcut import plain_number, shortcut
from ._search.space import Space
from ._search.verdict import verdict


class Described(NamedTuple):
    table: Table  # after the row step, if the caller asked for one
    raw: Table
    searched: Table  # like `table`, but no row is heavy enough to pass for a group
    draw: Draw  # the rows of the sample

    def for_clusters(self, c: int) -> "Described":
        table, raw, searched = (replace(x, data=replace(x.data, n_clusters=c)) for x in self[:3])
        return Described(table, table if self.raw is self.table else raw, searched, self.draw)


class Start(NamedTuple):
    problem: Problem
    candidate: Candidate


def fit(data: Dataset, plan: Plan, rng: np.random.Generator, n: int = 1) -> Iterator[Fitted]:
    """Yield the best fit, and then some from candidates that group the rows differently."""
    plan = _with_metric(data, plan, rng)
    described = describe_and_draw(data, plan, rng)
    if plan.n_clusters is None:
        return _fits_of_best_number(described, plan, rng, n)
    return _fits(described, plan, rng, n)


def starts(data: Dataset, plan: Plan, rng: np.random.Generator) -> Iterator[Start]:
    """Yield what `fit` would refine, for a given number of clusters."""
    plan = _with_metric(data, plan, rng)
    return _starts(describe_and_draw(data, plan, rng), plan, rng, 1)


def _fits(described: Described, plan: Plan, rng: np.random.Generator, n: int) -> Iterator[Fitted]:
    for problem, candidate in _starts(described, plan, rng, n):
        fitted = refine(problem, candidate, plan, rng)
        if plan.given_centers is None:
            fitted = numbered_by_appearance(fitted)
        fitted = _with_shares(described_without_strays(problem, fitted))
        yield assessed(problem, with_raw_means(fitted))


def _fits_of_best_number(
    described: Described, plan: Plan, rng: np.random.Generator, n: int
) -> Iterator[Fitted]:
    """Fit the likeliest number of clusters, or 1 if that fit shows no groups."""

    def fits_of(c: int) -> Iterator[Fitted]:
        return _fits(described.for_clusters(c), replace(plan, n_clusters=c), rng, n)

    odds = at_most(_odds_of_numbers(described, plan, rng), plan.max_clusters)
    fits = fits_of(max(odds, key=odds.__getitem__, default=1))
    first = next(fits)
    scores = {1: 0.0} | {c: first.evidence + float(x) for c, x in odds.items()}
    for fitted in fits_of(1) if odds and first.evidence <= 0 else chain([first], fits):
        yield replace(fitted, n_clusters_scores=scores)


def _odds_of_numbers(
    described: Described, plan: Plan, rng: np.random.Generator
) -> dict[int, float]:
    if described.table.data.n_clusters == 1:
        return {}
    if odds := plain_number(described.searched, described.draw, plan, rng):
        return odds
    space = prepare(described, plan, rng).space.inliers.without_copies
    cosine = plan.metric != "euclidean" or not isinstance(plan.method, CMeans)
    options = Options(Lasso(None), plan.scaling, cosine, relax=True, progress=plan.progress)
    return rate_numbers(space, options) if space.most_clusters > 1 else {}


def _starts(described: Described, plan: Plan, rng: np.random.Generator, n: int) -> Iterator[Start]:
    """Yield the best candidate, and about n in all. The pool is built only if it is needed."""
    if quick := shortcut(described.searched, described.draw, plan, n, rng):
        problem = _problem(described, quick.space, plan)
        yield from (Start(problem, candidate) for candidate in quick.candidates)
        if plan.is_textbook or quick.space.most_clusters > config.FULL_POOL_CLUSTERS:
            return
    problem = prepare(described, plan, rng)
    yield from (Start(problem, candidate) for candidate in search(problem, plan, rng, n))


def describe_and_draw(data: Dataset, plan: Plan, rng: np.random.Generator) -> Described:
    """Make the first pass. Raise if there are too few rows for the clusters."""
    plan.progress("describe")
    n = data.n_counted
    c = plan.n_clusters or min(max(plan.max_clusters, config.NUMBERS_TRIED), max(n // 2, 1))
    if n < c:
        counted = "" if data.weights is None else " with a weight above zero"
        raise ValueError(f"X has {n} rows{counted} (n_samples={n}), too few for {c} clusters.")
    data = replace(data, n_clusters=c)
    tempered = _tempered_weights(data, plan)
    draw = draw_rows(data.reweighted(tempered) if tempered else data, sample_size(c), rng)
    data.source.expect(draw.index)
    table = raw = describe(data)
    if plan.metric == "cosine":
        table = describe(raw.data.through(data.transform.with_unit_rows()))
    if plan.relax and not draw.is_whole:
        table = _with_variable_genes(table, raw)
    searched = redescribed(table, tempered) if tempered else table
    return Described(table, raw, searched, with_farthest(draw, searched))


def _tempered_weights(data: Dataset, plan: Plan) -> RowWeights | None:
    """Return the weights to search under, or None if the caller's will do."""
    if data.weights is None or plan.is_textbook or plan.seeding is not None:
        return None
    capped = data.weights.capped(data.transform.width)
    return None if capped is data.weights else capped


def _with_variable_genes(table: Table, raw: Table) -> Table:
    """Of many cells, the variances already tell which genes can make groups."""
    counts = table.data.preparation and table.data.preparation.counts
    genes = table.varying
    if not counts or counts.are_words or len(genes) <= 2 * config.VARIABLE_GENES:
        return table
    variable = most_variable(raw.mean[genes], raw.std[genes], config.VARIABLE_GENES)
    return replace(table, data=table.data.select(variable))


def prepare(described: Described, plan: Plan, rng: np.random.Generator) -> Problem:
    """Read the sample that the pool is built on."""
    c = described.table.data.n_clusters
    sample = take_sample(described.searched, described.draw, c, rng)
    return _problem(described, Space(sample, c, finds_strays=plan.ignores_strays), plan)


def _problem(described: Described, space: Space, plan: Plan) -> Problem:
    table = described.table
    c = space.most_clusters
    distinct = count_distinct(table, space.sample.X, c)
    if distinct < c and plan.n_clusters is not None:
        raise ValueError(f"X has {distinct} distinct rows, too few for {c} clusters.")
    space = space if distinct == c else replace(space, most_clusters=distinct)
    return Problem(table.widened() if space.shapes.strains_float32 else table, described.raw, space)


def _with_metric(data: Dataset, plan: Plan, rng: np.random.Generator) -> Plan:
    """Sums of squares cannot compare two metrics, so a textbook "auto" asks the lasso's search."""
    if not (plan.is_textbook and plan.metric == "auto" and plan.seeding is None):
        return plan
    asked = replace(plan, method=CMeans(Hard(), Lasso(None)), scaling="auto", relax=True)
    if plan.n_clusters is None:
        transform = next(fit(data, asked, rng)).model.transform
    else:
        transform = next(starts(data, asked, rng)).candidate.scaling.transform
    return replace(plan, metric="cosine" if transform.unit_rows else "euclidean")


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
        running=fitted.running and fitted.running.reordered(order),
    )


def _with_shares(fitted: Fitted) -> Fitted:
    if not isinstance(fitted.model, CMeansModel):
        return fitted
    mass = fitted.clusters.mass
    return replace(fitted, model=replace(fitted.model, shares=mass / mass.sum()))


def assessed(problem: Problem, fitted: Fitted) -> Fitted:
    """Add the verdict on the sample, as the fitted model labels it."""
    space = problem.space.inliers
    rows = fitted.data.subset(space.sample.draw.index)
    labels = rows.map(fitted.model.labels(rows), Output("int64"), HOST)
    clusters = fitted.clusters
    if rows.has_gaps:
        kept = rows.select(clusters.support[rows.transform.columns])
        is_told = kept.map(_has_known_cells, Output("bool"), HOST)
        clusters = replace(
            clusters, blank_share=float(np.average(~is_told, weights=space.fair_weights))
        )
        if 4 * len(clusters.mass) < is_told.sum() < len(is_told):
            space = Space(space.sample.keeping(is_told), space.most_clusters)
            labels = labels[is_told]
    evidence, touching = verdict(space, labels, fitted.settings["scaling"])
    return replace(fitted, evidence=evidence, clusters=replace(clusters, touching=touching))


def _has_known_cells(block: Block) -> Array:
    assert block.known is not None
    return block.known.row_totals() > 0.5
