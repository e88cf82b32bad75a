"""Starts for k-means and the c-means on all columns: the least sum of squares wins."""

from dataclasses import replace

import numpy as np

from .._array.device import Host
from .._array.ops import download
from .._data.column_stats import moments
from .._methods.centers import Means, Spherical
from .._methods.cmeans import CMeans, Params
from .._methods.loop import Stop, solve
from .._methods.memberships import Hard
from . import config, kmeans
from .all_columns import on_all_columns
from .candidates import Candidate, as_candidates, from_labels
from .partitions import agreement
from .plan import Plan
from .problem import Problem
from .published import published
from .score import rank
from .space import Space, columns_of, over_all_columns


def search(
    problem: Problem, plan: Plan, method: CMeans, c: int, n: int, rng: np.random.Generator
) -> list[Candidate]:
    space = problem.space
    hard = CMeans(Hard(), method.weight_rule, Spherical() if space.sample.unit_rows else Means())
    if plan.seeding is not None:
        scaled = over_all_columns(problem.table, space.sample, space.scaled(None).scaling)
        return [published(scaled, hard, plan.seeding, c, rng)]
    scaled = space.scaled(None)
    scaled = replace(
        scaled, data=replace(scaled.data, held=None).reweighted(space.fair_weights).cached()
    )
    scaled = replace(
        scaled, columns=columns_of(scaled.data, scaled.scaling, space.sample, moments(scaled.data))
    )
    start = from_labels(scaled, _starts(space, c, plan.n_init, rng), c, hard)
    run = solve(hard, scaled.data, scaled.columns, start, config.TEXTBOOK)
    s = len(run.objective)
    found = as_candidates(scaled, run.params, ["principal"] * s, [hard] * s)
    labels = np.array([candidate.labels for candidate in found])
    best = kmeans.first_best(run.objective)
    # Only the best has a say in the first choice, and the others in the order of their objective.
    scores = np.where(np.arange(s) == best, 10.0, run.objective / max(run.objective.max(), 1e-30))
    others = rank(scores, agreement(labels, labels, c), n)[1:]
    first = found[best]
    if space.sample.embedding is not None and c > 1:
        first = _better_on_all_rows(problem, hard, first, on_all_columns(space, c, hard))
    return [first, *(found[i] for i in others)]


def _starts(space: Space, c: int, n_init: int, rng: np.random.Generator) -> Host:
    P = space.scores(None)
    # Noise columns hide groups from the leading axes least, and small groups show on later ones.
    depths = sorted({min(max(q, 1), P.shape[1]) for q in (c - 1, 2 * c + 4, P.shape[1])})
    projections = [P[:, :q] for q in depths]
    first = kmeans.cluster(projections, space.fair_weights, c)
    tries = min(config.TEXTBOOK_WORK // (c * len(P)), n_init) - len(first)
    if tries <= 0:
        return first
    more = [projections[-1 - i % len(depths)] for i in range(tries)]
    return np.r_[first, kmeans.cluster(more, space.fair_weights, c, rng)]


def _better_on_all_rows(problem: Problem, method: CMeans, *rivals: Candidate) -> Candidate:
    """The sample's rows would favour the centres that were fitted to them, so all rows judge."""
    table = problem.table
    scaling = rivals[0].scaling.widened(table)
    data = table.data.through(scaling.transform)
    centers = np.tile(table.mean[table.varying], (len(rivals), len(rivals[0].centers), 1))
    for own, rival in zip(centers, rivals, strict=True):
        transform = rival.scaling.transform
        own[:, scaling.transform.locate(transform)] = transform.inverse(rival.centers)
    weights = np.ones((len(rivals), scaling.transform.width))
    start = Params(data.put(scaling.transform.column_step(centers)), data.put(weights))
    columns = columns_of(data, scaling, problem.space.sample, moments(data))
    run = solve(method, data, columns, start, Stop(2, 0))
    best = kmeans.first_best(run.objective)
    params = Params(download(run.params.centers)[best : best + 1], weights[:1])
    return replace(rivals[best], scaling=scaling, method=method, params=params)
