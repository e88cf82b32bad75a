"""A finished fit of the weighted family, in the caller's columns and units."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..._array.device import Host
from ..._array.ops import unit_length
from ..._data.blocks import Block
from ..._data.column_stats import Table
from ..._data.transform import Transform
from ..._methods.centers import Spherical
from ..._methods.cmeans import CMeans, Params
from ..._methods.feature_weights import Frozen, L1Bound, Lasso, Unweighted
from ..._methods.memberships import Hard
from ..._methods.models import CMeansModel
from ..._search.partition import Centers, Partition
from ..._search.problem import Problem
from ..results import (
    Clusters,
    Fitted,
    hard_and_soft_stats,
    hard_stats,
    importances,
    in_caller_units,
)
from ..running import Running, Tally, held_spread
from ..trimmed import with_outlier_scale
from .rounds import Fit, State

_CANCELS = {"float32": 0.05, "float64": 1e-4}  # of the total sum of squares


def report(partition: Partition, method: CMeans, fit: Fit) -> Fitted:
    problem = partition.problem
    model = fit.model
    run = (fit.soft or fit).run
    work = fit.work
    data = fit.active.data
    n_columns = data.source.n_columns
    state = fit.state.updated(fit.active.at, run.params)
    kept = model.weights > 0
    rule = fit.method.weight_rule
    penalty = float(getattr(rule, "penalty", 0.0))
    gain = (work.variance * (fit.state.explained - penalty))[fit.active.at]
    graded = gain if isinstance(rule, Frozen | Unweighted) else model.weights
    history = run.history[:, 0] * model.unit**2
    if isinstance(rule, Unweighted):
        history = data.n_counted * (work.variance.sum() * model.unit**2 - history)
        last = _sum_of_squares(fit, history[-1])
        if data.has_gaps:
            history += last - history[-1]  # the method counts a missing cell as unexplained
        history[-1] = last

    settings: dict[str, Any] = {
        "scaling": work.scaling.name,
        "metric": model.transform.metric,
        "relaxed": isinstance(rule, Frozen) and len(model.centers) > 1,
    }
    if isinstance(method.weight_rule, Lasso):
        settings["penalty"] = penalty
    elif isinstance(method.weight_rule, L1Bound):
        settings["l1_bound"] = method.weight_rule.bound
    if not isinstance(model.membership, Hard):
        settings["m"] = model.membership.m

    support = model.transform.spread_out(kept, n_columns)
    clusters, centers = _clusters_and_centers(problem, fit, support)
    shares = model.transform.spread_out(importances(graded, kept), n_columns)
    params = Params(state.centers[None], state.weights[None], state.explained[None])
    weights = model.transform.spread_out(model.weights, n_columns)
    rows = fit.active.passes.rows
    if isinstance(rule, Unweighted) and model.transform.width < n_columns:
        model = _with_constant_columns(model, problem.table).unscaled()
        rows = rows.through(model.transform)
    scales = model.transform.scale
    model = model.unscaled()
    if not isinstance(method.weight_rule, Unweighted):
        step = work.scaling.step[fit.active.at] * scales / model.transform.scale
        model = with_outlier_scale(problem, model, rows, step)
    return Fitted(
        model=replace(model, shares=clusters.mass / clusters.mass.sum()),
        data=rows,
        # Only the textbook weights are longer than 1. Those under a tight bound can be shorter.
        weights=weights / max(np.linalg.norm(weights), 1),
        clusters=clusters,
        centers=centers,
        importances=shares,
        history=history,
        converged=run.converged,
        restart=replace(
            partition,
            scaling=work.scaling,
            fit=Centers(partition.fit.method, params),
            is_refined=True,
        ),
        largest_penalty=min(float(state.explained.max()), 0.999),
        settings=settings,
        running=_running(partition, fit, state, penalty),
        collapsed=fit.soft is not None and fit.soft.collapsed,
    )


def _running(partition: Partition, fit: Fit, state: State, penalty: float) -> Running:
    work = fit.work
    hard, soft = fit.stats
    kept = state.weights > 0
    frozen = None
    if isinstance(fit.method.weight_rule, Frozen):
        frozen = np.where(kept, state.weights, np.median(state.weights[kept]))
    return Running(
        transform=work.scaling.transform,
        clusters=Tally.of(hard, work.variance),
        floor=work.scaling.floor,
        spread=held_spread(work.scaling.name, work.variance),
        soft=None if fit.soft is None else Tally.of(soft, work.variance),
        center_rule=fit.method.center_rule,
        frozen=frozen,
        least_penalty=penalty if partition.fit.is_final else 0.0,
        most_columns=int(kept.sum()) if fit.is_pruned else None,
    )


def _sum_of_squares(fit: Fit, last: float) -> float:
    """Return what the final centres leave. A difference of sums serves, unless it cancels."""
    model = fit.model.unscaled()
    rows = fit.active.passes.rows
    is_hard = fit.soft is None or fit.soft.run is fit.run
    total = rows.n_counted * fit.work.variance.sum() * model.unit**2
    has_sums = is_hard and fit.active.passes.remembers and not rows.has_gaps
    if not has_sums or last < _CANCELS[rows.dtype] * total:
        return (replace(model, membership=Hard()) if is_hard else model).loss(rows)
    stats = fit.stats.hard
    explained = (stats.means - fit.work.mean) ** 2 - (stats.means - fit.model.centers) ** 2
    return total - float(stats.mass @ explained.sum(axis=1)) * model.unit**2


def _clusters_and_centers(problem: Problem, fit: Fit, support: Host) -> tuple[Clusters, Host]:
    """Return the hard clusters, and the centres, in the caller's units."""
    raw = problem.raw
    model = fit.model
    over = fit.work.data
    has_all = over.transform.width == raw.data.transform.width
    if has_all and over.transform.is_linear and over.weights is raw.data.weights:
        stats, soft = fit.stats
    else:
        over = raw.data if over.weights is raw.data.weights else raw.data.reweighted(over.weights)
        stats, soft = hard_and_soft_stats(replace(over, dtype=fit.work.data.dtype), model)
    clusters = Clusters.of(raw, over, stats, support)
    centers = in_caller_units(raw, over, soft)
    transform = model.transform
    own = transform.inverse(model.centers)
    if not transform.unit_rows:
        # A curve does not commute with a mean, so such a column reports the cluster's mean.
        curved = transform.curved
        centers[:, transform.columns] = np.where(curved, clusters.means[:, transform.columns], own)
    elif fit.method.center_rule == Spherical(centered=False):
        rays = centers
        if transform.metric == "correlation":
            used = transform.row_step.used
            rays = Block(centers).less_row_means(None if used is None else 1.0 * used[None]).Z
        lengths = np.linalg.norm(rays, axis=1, keepdims=True)
        centers = (
            centers - rays + transform.spread_out(unit_length(own), centers.shape[1]) * lengths
        )
    if over.weights is not raw.data.weights:
        stats = hard_stats(raw.data.select(np.arange(1)), model)  # trimmed rows have labels too
    return replace(clusters, mass=stats.mass), centers


def _with_constant_columns(model: CMeansModel, table: Table) -> CMeansModel:
    """A textbook distance is over all columns: a new row can differ in one that was constant."""
    p = len(table.mean)
    transform = Transform(np.arange(p), table.mean, np.full(p, model.unit)).overlay(model.transform)
    centers = model.transform.spread_out(model.centers, p)
    return replace(model, transform=transform, centers=centers, weights=1.0 * (table.known > 0))
