"""The weighted family on all rows: the hard fit, then the soft one."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from ..._array.device import Host
from ..._array.ops import unit_length
from ..._data.column_stats import Table
from ..._data.draw import LONG
from ..._methods.centers import Means
from ..._methods.cmeans import CMeans, Params
from ..._methods.feature_weights import L1Bound, Lasso, Unweighted
from ..._methods.loop import Columns, Run, Stop, solve
from ..._methods.memberships import Hard
from ..._methods.passes import Passes
from ..._numerics.partitions import adjusted_rand
from ..._search.partition import Partition
from ..._search.sample import Sample
from ..plan import Plan
from ..results import Fitted
from ..trimmed import trimmed_table
from ..workspace import Workspace, drawn_rows, workspace
from .ladder import Anchored, anchor_rows, seen_rows
from .report import report
from .rounds import Fit, Refiner, State
from .warm_start import SoftFit, fuzzifier_schedule, warm_start

ROUGH = Stop(max_iter=300, tol=1e-2)  # of fits that only prepare the final one
_PATIENCE = 3  # iterations on a long table, before centres can be told to creep
_TRIAL = Stop(max_iter=30, tol=1e-2)  # of a fuzzifier, on the sample
_SAME_GROUPS = 0.97  # the ARI with the hard fit, down to which a soft one has only blurred it
_SWOLLEN = 1.1  # times its rows in the partition, from which a cluster may have left its group


def refine_cmeans(partition: Partition, plan: Plan) -> Fitted:
    method = plan.method
    if plan.seeding is None and partition.problem.table.data.n_counted >= LONG:
        plan = replace(plan, stop=plan.stop._replace(patience=_PATIENCE))
    work, state = _start(partition, plan)
    is_hard = isinstance(method.membership, Hard)
    # Under iterated weights, which can end on one column, centres of one length would meet.
    keeps_rule = plan.relax or not partition.is_relaxed
    refiner = Refiner(
        work=work,
        partition=partition,
        plan=plan,
        center_rule=partition.fit.method.center_rule if keeps_rule else Means(),
        stop=plan.stop if is_hard else ROUGH._replace(patience=plan.stop.patience),
        soften=partial(_soft_fit, partition, plan),
        prunes=plan.relax and method.weight_rule == Lasso(None) and len(state.centers) > 1,
    )
    fit = _hard_fit(refiner, state)
    if plan.relax and plan.seeding is None and plan.stop.tol and not partition.is_refined:
        fit = _unless_swollen(fit, refiner, state)
    return report(partition, method, refiner.finished(fit))


def _unless_swollen(fit: Fit, refiner: Refiner, start: State) -> Fit:
    """Lloyd's iterations draw a small group's centre into a large one, the surer the more rows.

    Then the partition's own centres are the likelier model, and are taken.
    """
    partition = refiner.partition
    draw = refiner.sample.draw
    c = len(start.centers)
    after = fit.labels(drawn_rows(fit.active.data, draw))
    sizes = [np.bincount(x, draw.fair_weights, c) for x in (partition.labels, after)]
    if (sizes[1] <= _SWOLLEN * sizes[0] + 1).all():
        return fit
    once = replace(refiner, stop=Stop(1, 0)).fixed(
        replace(start, n_rows=math.inf), partition.fit.method.weight_rule
    )
    params = replace(once.run.params, centers=start.on(once.active).centers)
    held = replace(once, run=replace(once.run, params=params, converged=True))
    held = replace(held, state=held.state.updated(held.active.at, params))
    return max(fit, held, key=Fit.likelihood)


def _hard_fit(refiner: Refiner, state: State) -> Fit:
    partition = refiner.partition
    rule = refiner.plan.method.weight_rule
    found = partition.fit.method.weight_rule
    ones = np.ones(len(state.weights))
    if not isinstance(rule, Lasso | L1Bound):
        return refiner.fixed(replace(state, weights=ones), rule)
    if len(state.centers) == 1:
        weights = _weights_of_one_cluster(rule, partition.problem.table)
        return refiner.fixed(replace(state, weights=weights))
    if _replays(refiner.plan, refiner.sample):
        return refiner.fixed(replace(state, weights=unit_length(ones)), found)
    relaxed = partition.is_relaxed and refiner.plan.relax
    if relaxed and (refiner.sample.is_whole or partition.fit.is_final):
        return refiner.fixed(state, found)
    if partition.fit.is_final and isinstance(found, Lasso):
        rule = found
    return refiner.selecting(state, rule, relaxed)


def _replays(plan: Plan, sample: Sample) -> bool:
    """Tell whether the fit on all rows starts at the caller's centres, so its history does too."""
    method = plan.method
    affordable = sample.is_whole or isinstance(method.weight_rule, Unweighted)
    return plan.given_centers is not None and affordable and isinstance(method.membership, Hard)


def _start(partition: Partition, plan: Plan) -> tuple[Workspace, State]:
    """Return the table under the partition's scaling, and its parameters there."""
    problem = partition.problem
    transform = partition.scaling.transform
    work = workspace(problem, partition.scaling, trimmed_table(partition))
    c = len(partition.centers)
    blank = State(np.tile(work.mean, (c, 1)), np.zeros(work.width), np.zeros(work.width))
    state = blank.updated(work.data.transform.locate(transform), partition.fit.params)
    if partition.scaling.name in ("standard", "asinh"):
        spread = work.scaling.spread
        work = work.standardised()
        state = replace(state, centers=state.centers * (work.scaling.spread / spread))
    n_rows = math.inf if partition.is_refined else len(partition.draw.index)
    before = work.mean
    work = work.uncentred()
    state = replace(state, centers=state.centers + (work.mean - before), n_rows=n_rows)
    if plan.given_centers is not None and _replays(plan, problem.space.sample):
        state = replace(state, centers=work.data.transform.forward(plan.given_centers))
    return work, state


def _weights_of_one_cluster(rule: Lasso | L1Bound, table: Table) -> Host:
    """With nothing to explain, all columns weigh the same, as far as the rule's limit allows."""
    p = len(table.varying)
    if isinstance(rule, L1Bound):
        return np.full(p, min(p**-0.5, rule.bound / p))
    return unit_length(1.0 * table.widest(rule.max_features))


def _soft_fit(partition: Partition, plan: Plan, hard: Fit) -> SoftFit | None:
    membership = plan.method.membership
    if isinstance(membership, Hard):
        return None
    method = replace(hard.method, membership=membership)
    data = hard.active.data
    params = start = hard.run.params
    if isinstance(method.weight_rule, Unweighted) and plan.given_centers is not None:
        start = replace(start, centers=data.put(data.transform.forward(plan.given_centers)[None]))
    schedule = fuzzifier_schedule(membership)
    on_step = partial(plan.progress, "refine")

    def on(passes: Passes, stop: Stop, soft: CMeans, columns: Columns) -> Run[Params]:
        return solve(soft, passes.data, columns, start, stop, on_step, passes)

    def on_all_rows(soft: CMeans, columns: Columns) -> Run[Params]:
        if share is None:
            return on(hard.active.passes, plan.stop, soft, columns)
        near = on(share, plan.stop, soft, columns).params
        anchored = Anchored(hard.active.passes, share)
        return solve(soft, data, columns, near, plan.stop, on_step, anchored)

    columns = hard.active.columns
    draw = partition.draw
    if len(schedule) > 1 and 2 * len(draw.index) < data.n_counted:
        # Values of m that fail on the sample are not worth passes over all rows.
        trial = partial(on, Passes(drawn_rows(data, draw)), _TRIAL)
        tried = warm_start(method, schedule, trial, columns, params)
        schedule = schedule if tried.collapsed else schedule[schedule.index(tried.membership.m) :]
    share = None if hard.active.exact else anchor_rows(data, seen_rows(partition), plan.stop.tol)
    soft = warm_start(method, schedule, on_all_rows, columns, params)
    # Where soft centres meet, or drift to other groups, the hard fit's are the better answer.
    if membership.m is None and (
        soft.collapsed or (plan.relax and _regroups(partition, hard, soft))
    ):
        return replace(soft, run=hard.run)
    return soft


def _regroups(partition: Partition, hard: Fit, soft: SoftFit) -> bool:
    rows = drawn_rows(hard.active.data, partition.problem.space.inliers.sample.draw).cached()
    return adjusted_rand(hard.labels(rows), replace(hard, soft=soft).labels(rows)) < _SAME_GROUPS
