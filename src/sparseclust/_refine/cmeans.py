"""The weighted family on all rows: the hard fit, then the soft one."""

from dataclasses import replace
from functools import partial

import numpy as np

from .._array.device import Host
from .._array.ops import unit_length
from .._data.column_stats import Table
from .._data.sample import Sample
from .._methods.centers import Means
from .._methods.cmeans import CMeans, Params
from .._methods.feature_weights import L1Bound, Lasso, Unweighted
from .._methods.loop import Columns, Run, Stop, solve
from .._methods.memberships import Hard, Membership
from .._methods.passes import Passes
from .._search import config
from .._search.candidates import LATENT_CLASSES, Candidate
from .._search.plan import Plan
from .._search.problem import Problem
from .cmeans_report import report
from .ladder import Anchored, anchor_rows
from .results import Fitted
from .rounds import Fit, Refiner, State
from .strays import without_strays
from .warm_start import SoftFit, fuzzifier_schedule, warm_start
from .workspace import Workspace, workspace


def refine_cmeans(problem: Problem, candidate: Candidate, plan: Plan) -> Fitted:
    method = plan.method
    assert isinstance(method, CMeans)
    assert isinstance(candidate.method, CMeans)
    if plan.seeding is None and problem.table.data.n_counted >= config.LONG:
        plan = replace(plan, stop=plan.stop._replace(patience=config.PATIENCE))
    work, state = _start(problem, candidate, plan, method)
    refiner = Refiner(
        work=work,
        sample=problem.space.inliers.sample,
        seen=_seen(problem, candidate),
        plan=plan,
        # Under iterated weights, which can end on one column, centres of one length would meet.
        center_rule=Means()
        if candidate.is_relaxed and not plan.relax
        else candidate.method.center_rule,
        stop=plan.stop
        if isinstance(method.membership, Hard)
        else config.ROUGH._replace(patience=plan.stop.patience),
        soften=partial(_soft_fit, problem, candidate, plan, method.membership),
        prunes=plan.relax and method.weight_rule == Lasso(None) and len(state.centers) > 1,
        is_sketched=candidate.n_rows > 0,
    )
    fit = refiner.finished(_hard_fit(refiner, state, candidate, method, problem.table))
    return report(problem, candidate, method, fit)


def _seen(problem: Problem, candidate: Candidate) -> Host:
    index = problem.space.inliers.sample.draw.index
    return index if candidate.index is None else np.union1d(index, candidate.index)


def _hard_fit(
    refiner: Refiner, state: State, candidate: Candidate, method: CMeans, table: Table
) -> Fit:
    assert isinstance(candidate.method, CMeans)
    rule = method.weight_rule
    found = candidate.method.weight_rule
    ones = np.ones(len(state.weights))
    if not isinstance(rule, Lasso | L1Bound):
        return refiner.fixed(replace(state, weights=ones), rule)
    if len(state.centers) == 1:
        return refiner.fixed(replace(state, weights=_weights_of_one_cluster(rule, table)))
    if _replays(refiner.plan, method, refiner.sample):
        return refiner.fixed(replace(state, weights=unit_length(ones)), found)
    relaxed = candidate.is_relaxed and refiner.plan.relax
    if relaxed and (refiner.sample.is_whole or candidate.start == LATENT_CLASSES):
        return refiner.fixed(state, found)
    if candidate.sharpened and isinstance(found, Lasso):
        rule = found
    return refiner.selecting(state, rule, relaxed)


def _replays(plan: Plan, method: CMeans, sample: Sample) -> bool:
    """Tell whether the fit on all rows starts at the caller's centres, so its history does too."""
    affordable = sample.is_whole or isinstance(method.weight_rule, Unweighted)
    return plan.given_centers is not None and affordable and isinstance(method.membership, Hard)


def _start(
    problem: Problem, candidate: Candidate, plan: Plan, method: CMeans
) -> tuple[Workspace, State]:
    """Return the table under the candidate's scaling, and its parameters there."""
    assert isinstance(candidate.params, Params)
    transform = candidate.scaling.transform
    work = workspace(problem, candidate.scaling, without_strays(problem, candidate))
    c = len(candidate.centers)
    blank = State(np.tile(work.mean, (c, 1)), np.zeros(work.width), np.zeros(work.width))
    state = blank.updated(work.data.transform.locate(transform), candidate.params)
    if candidate.scaling.name in ("standard", "asinh"):
        spread = work.scaling.spread
        work = work.standardised()
        state = replace(state, centers=state.centers * (work.scaling.spread / spread))
    before = work.mean
    work = work.uncentred()
    state = replace(state, centers=state.centers + (work.mean - before), n_rows=candidate.n_rows)
    if plan.given_centers is not None and _replays(plan, method, problem.space.sample):
        state = replace(state, centers=work.data.transform.forward(plan.given_centers))
    return work, state


def _weights_of_one_cluster(rule: Lasso | L1Bound, table: Table) -> Host:
    """With nothing to explain, all columns weigh the same, as far as the rule's limit allows."""
    p = len(table.varying)
    if isinstance(rule, L1Bound):
        return np.full(p, min(p**-0.5, rule.bound / p))
    return unit_length(1.0 * table.widest(rule.max_features))


def _needs_many_rows(candidate: Candidate, sample: Sample) -> bool:
    """Tell whether the sample's rows may be too few to show the candidate's groups."""
    return candidate.spans_all_columns and not 0 < candidate.n_rows <= 2 * len(sample.X)


def _soft_fit(
    problem: Problem, candidate: Candidate, plan: Plan, membership: Membership, hard: Fit
) -> SoftFit | None:
    if isinstance(membership, Hard):
        return None
    method = replace(hard.method, membership=membership)
    data = hard.active.data
    params = start = hard.run.params
    if isinstance(method.weight_rule, Unweighted) and plan.given_centers is not None:
        start = replace(start, centers=data.put(data.transform.forward(plan.given_centers)[None]))
    schedule = fuzzifier_schedule(membership)
    on_step = partial(plan.progress, "refine")
    sample = problem.space.inliers.sample

    def on(passes: Passes, stop: Stop, soft: CMeans, columns: Columns) -> Run[Params]:
        return solve(soft, passes.data, columns, start, stop, on_step, passes)

    def on_all_rows(soft: CMeans, columns: Columns) -> Run[Params]:
        if share is None:
            return on(hard.active.passes, plan.stop, soft, columns)
        near = on(share, plan.stop, soft, columns).params
        anchored = Anchored(hard.active.passes, share)
        return solve(soft, data, columns, near, plan.stop, on_step, anchored)

    columns = hard.active.columns
    draw = sample.draw
    if len(schedule) > 1 and not draw.is_whole and not _needs_many_rows(candidate, sample):
        # Values of m that fail on the sample are not worth passes over all rows.
        trial = partial(on, Passes(data.subset(draw.index, draw.weights)), config.TRIAL)
        tried = warm_start(method, schedule, trial, columns, params)
        schedule = schedule if tried.collapsed else schedule[schedule.index(tried.membership.m) :]
    share = (
        None if hard.active.exact else anchor_rows(data, _seen(problem, candidate), plan.stop.tol)
    )
    soft = warm_start(method, schedule, on_all_rows, columns, params)
    # If no m keeps the centres apart, the hard fit's are the better answer.
    return replace(soft, run=hard.run) if soft.collapsed and membership.m is None else soft
