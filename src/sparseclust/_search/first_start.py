"""From a sketch to candidates: under the papers' weights, and with equal ones."""

from dataclasses import replace

import numpy as np

from .._array.device import HOST, Host
from .._array.ops import unit_length
from .._data.dataset import Output
from .._data.levels import levels_of, whole_categories
from .._methods.centers import Means, Spherical
from .._methods.cmeans import CMeans, Params
from .._methods.feature_weights import Frozen, Lasso, Unweighted, WeightRule
from .._methods.memberships import Hard
from .._numerics.kmeans import in_place
from .._numerics.partitions import agreement
from .._numerics.penalty import n_tested, penalty_for
from .partition import Centers, Partition, distances_to
from .problem import Problem
from .representations import Candidate, Embedded, Representation
from .request import Request
from .score import DISTINCT
from .sketch import Sketch

_CAUTION = 2.0  # times the penalty of a sure test, since the labels were fitted to the noise too


def from_sketch(sketch: Sketch, problem: Problem, request: Request) -> list[Candidate]:
    """Select columns by what the sketch explains. No iteration is needed."""
    name = sketch.scaling.name
    rule = request.rule
    if request.scaling not in ("auto", name):
        return []
    if isinstance(rule, Lasso):
        c = len(sketch.sizes)
        p = n_tested(len(sketch.explained), sketch.rows.has_gaps)
        penalty = penalty_for(rule, sketch.explained, sketch.rows.n_effective, c, p, _CAUTION)
        rule = replace(rule, penalty=penalty)
    kept = rule(np.ones(len(sketch.explained)), sketch.explained).weights > 0
    even = "standard" if request.scaling == "auto" and name is None else name
    forms: list[tuple[str | None, WeightRule]] = [(even, rule)]
    if request.relax and isinstance(rule, Lasso):
        forms.append((name, Frozen(None, rule.penalty)))
    return [_candidate(sketch, problem, *form, kept) for form in forms]


def textbook(sketch: Sketch, problem: Problem, n: int) -> list[Partition]:
    """Return up to n of the sketch's partitions that differ, least sum of squares first."""
    agrees = agreement(sketch.labels, sketch.labels) if n > 1 else np.ones((1, 1))
    unit_rows = sketch.scaling.transform.unit_rows
    method = CMeans(Hard(), Unweighted(), Spherical() if unit_rows else Means())
    ones = np.ones((1, len(sketch.variance)))
    found = []
    for i in np.flatnonzero(~np.triu(agrees >= DISTINCT, 1).any(axis=0))[:n]:
        params = Params(sketch.stats[i].means[None], ones, sketch.explained[None])
        fit = Centers(method, params)
        found.append(Partition(problem, sketch.labels[i], sketch.scaling, fit, sketch.draw))
    return found


def _candidate(
    sketch: Sketch, problem: Problem, name: str | None, rule: WeightRule, kept: Host
) -> Candidate:
    table = problem.table
    space = problem.space.inliers
    representation = Representation(problem, name)
    scaled = representation.scaled
    scaling = scaled.scaling
    has_all = np.isin(table.varying[kept], space.sample.columns).all()
    scaling = scaling if has_all else scaling.widened(table)
    transform = scaling.transform
    at = sketch.scaling.transform.locate(transform)
    centers = transform.column_step(sketch.scaling.transform.inverse(sketch.stats[0].means)[:, at])
    explained = np.minimum(sketch.explained[at], 1 - scaling.floor / scaling.spread**2)
    if levels := levels_of(table.data.categories, transform.columns, HOST):
        explained = levels.mean(explained, scaling.spread**2)
    weights = unit_length(
        1.0 * whole_categories(kept[at], table.data.categories, transform.columns)
    )
    if not isinstance(rule, Frozen):
        weights = rule(scaling.spread**2, explained).weights
    fit = Centers(CMeans(Hard(), rule), Params(centers[None], weights[None], explained[None]))
    if has_all:
        distances = distances_to(scaled.data, fit)
    else:
        rows = table.data.through(transform).host_subset(space.sample.draw.index)
        rows, to_centers = in_place(rows, centers, weights)
        output = Output(rows.dtype, (len(centers),))
        distances = rows.map(lambda block: to_centers.relative(block).mT, output, HOST).T
        representation = Embedded(problem, name) if space.embedded else representation
    return representation.candidate(scaling, fit, distances, sketch.draw)
