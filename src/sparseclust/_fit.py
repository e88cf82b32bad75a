"""The one pipeline: from a table that has had its first pass, search, refine, and assess."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from ._array.device import HOST, Array
from ._data.cluster_stats import order_of_appearance
from ._data.dataset import Output
from ._families import unwanted
from ._families.plan import Plan
from ._families.raw_means import with_raw_means
from ._families.results import Fitted
from ._families.trimmed import described_by_inliers
from ._methods.cmeans import CMeans
from ._methods.feature_weights import Lasso
from ._methods.memberships import Hard
from ._search.cascade import STAGES, Stage, search
from ._search.partition import Partition
from ._search.problem import Problem, has_known_cells
from ._search.space import Space
from ._search.workbench import Workbench
from ._selection.n_clusters import rate_numbers
from ._selection.shape_signs import are_convex, have_finer_groups
from ._selection.verdict import verdict

_ROUNDS = 10  # of fitting again, without the rows of clusters that are no groups


def fit(bench: Workbench, plan: Plan, rng: np.random.Generator, n: int = 1) -> Iterator[Fitted]:
    """Yield the best fit, and then some from partitions that group the rows differently."""
    bench, plan = _with_metric(bench, plan, rng)
    data = bench.described.raw.data
    least = plan.request.least_share(data.n_counted)
    if least * (plan.n_clusters or 1) > 1 + 1e-9:
        raise ValueError(
            f"min_cluster_size={plan.min_cluster_size:g} leaves no room for "
            f"{plan.n_clusters or 1} clusters in {data.n_counted:,} rows."
        )
    if plan.n_clusters is None and plan.min_cluster_size:
        plan = replace(plan, max_clusters=max(min(plan.max_clusters, int(1 / least)), 2))
    for _ in range(_ROUNDS):
        fits = _fits(bench, plan, rng, n)
        first = next(fits)
        rows = unwanted.other_rows(first, plan)
        narrower = None if rows is None else _keeping(bench, rows)
        if narrower is None:
            break
        bench = narrower
    if plan.n_clusters is None and unwanted.too_small(first, plan).any():
        fewer = replace(plan, n_clusters=len(first.centers) - 1)
        first = next(_fits(bench.asked_for(fewer.request), fewer, rng, 1))
    yield first
    yield from (x for x in fits if not unwanted.too_small(x, plan).any())


def _fits(bench: Workbench, plan: Plan, rng: np.random.Generator, n: int) -> Iterator[Fitted]:
    if plan.n_clusters is None:
        return _fits_of_best_number(bench, plan, rng, n)
    return (_finished(x, plan, rng) for x in _partitions(bench, plan, rng, n))


def _keeping(bench: Workbench, rows: Array) -> Workbench | None:
    """Return a workbench on which only these rows have a say, if they are enough."""
    try:
        return bench.keeping(rows)
    except ValueError:
        return None


def best_partition(bench: Workbench, plan: Plan, rng: np.random.Generator) -> Partition:
    """Return what `fit` would refine, for a given number of clusters."""
    bench, plan = _with_metric(bench.asked_for(plan.request), plan, rng)
    return next(_partitions(bench, plan, rng, 1))


def refine(partition: Partition, plan: Plan, rng: np.random.Generator) -> Fitted:
    """Take a partition to a fixed point of the plan's method on all rows."""
    problem = partition.problem.for_clusters(len(partition.centers))
    fitted = plan.family.from_partition(replace(partition, problem=problem), plan, rng)
    return replace(fitted, reading=problem.reading)


def _partitions(
    bench: Workbench, plan: Plan, rng: np.random.Generator, n: int, stages: Sequence[Stage] = STAGES
) -> Iterator[Partition]:
    c = plan.n_clusters
    assert c is not None
    if plan.seeding is not None and (c > 1 or bench.request.is_textbook):
        plan.progress("search")
        yield plan.family.published(bench.wide, plan, rng)
        return
    found = search(bench, c, n, stages)
    best = next(found)
    first = plan.family.first(best, plan, rng)
    yield from [best] if first is best else [first, best]
    yield from found


def _fits_of_best_number(
    bench: Workbench, plan: Plan, rng: np.random.Generator, n: int
) -> Iterator[Fitted]:
    """Fit the likeliest number of clusters, or 1 if that fit shows no groups."""
    free = replace(bench.request, rule=Lasso(None), relax=True)
    is_free = free == bench.request and plan.seeding is None
    odds, stages = rate_numbers(bench if is_free else bench.asked_for(free), plan.max_clusters)

    def fits_of(c: int) -> Iterator[Fitted]:
        given = replace(plan, n_clusters=c)
        own, left = (bench, stages) if is_free else (bench.asked_for(given.request), STAGES)
        return (_finished(x, given, rng) for x in _partitions(own, given, rng, n, left))

    fits = fits_of(max(odds, key=odds.__getitem__, default=1))
    if plan.family.assesses_itself:
        yield from fits
        return
    first = next(fits)
    scores = {1: 0.0} | {c: first.evidence + x for c, x in odds.items()}
    for fitted in fits_of(1) if odds and first.evidence <= 0 else chain([first], fits):
        yield replace(fitted, n_clusters_scores=scores)


def _with_metric(bench: Workbench, plan: Plan, rng: np.random.Generator) -> tuple[Workbench, Plan]:
    """Sums of squares cannot compare two metrics, so a textbook "auto" asks the lasso's search."""
    if not (plan.request.is_textbook and plan.metric == "auto" and plan.seeding is None):
        return bench, plan
    asked = replace(plan, method=CMeans(Hard(), Lasso(None)), scaling="auto", relax=True)
    free = Workbench.of(bench.readings, asked.request, rng)
    if plan.n_clusters is None:
        plan = replace(plan, metric=next(fit(free, asked, rng)).model.transform.metric)
    else:
        plan = replace(plan, metric=best_partition(free, asked, rng).scaling.transform.metric)
    return Workbench.of(bench.readings, plan.request, rng), plan


def _finished(partition: Partition, plan: Plan, rng: np.random.Generator) -> Fitted:
    fitted = refine(partition, plan, rng)
    if plan.given_centers is None:
        fitted = numbered_by_appearance(fitted)
    if plan.family.assesses_itself:
        return fitted
    fitted = described_by_inliers(partition.problem, fitted)
    return assessed(partition.problem, with_raw_means(fitted))


def numbered_by_appearance(fitted: Fitted) -> Fitted:
    model = fitted.model
    return fitted.reordered(
        order_of_appearance(fitted.data, model.labels(fitted.data), len(model.centers))
    )


def assessed(problem: Problem, fitted: Fitted) -> Fitted:
    """Add the verdict on the sample, as the fitted model labels it."""
    space = problem.space.inliers
    rows = fitted.data.subset(space.sample.draw.index)
    labels = rows.map(fitted.model.labels(rows), Output("int64"), HOST)
    clusters = fitted.clusters
    if rows.has_gaps:
        kept = rows.select(clusters.support[rows.transform.columns])
        is_told = kept.map(has_known_cells, Output("bool"), HOST)
        told = np.average(is_told, weights=space.sample.draw.fair_weights)
        searched = problem.table.data.n_counted / problem.raw.data.n_counted
        clusters = replace(clusters, blank_share=float(1 - told * searched))
        if 4 * len(clusters.mass) < is_told.sum() < len(is_told):
            space = Space(space.sample.keeping(is_told), space.most_clusters)
            labels = labels[is_told]
    evidence, touching = verdict(space, labels, fitted.settings["scaling"])
    kept = clusters.support[space.sample.columns]
    is_convex = touching is None or not len(touching) or are_convex(space, kept, labels)
    has_finer = is_convex and have_finer_groups(space, kept, labels)
    clusters = replace(clusters, touching=touching, are_convex=is_convex, have_finer=has_finer)
    return replace(fitted, evidence=evidence, clusters=clusters)
