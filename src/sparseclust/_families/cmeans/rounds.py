"""A hard fit on all rows: iterate on the kept columns, check the others, go on if need be."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import entr

from ..._array.cached import cached_property
from ..._array.device import HOST, Host
from ..._array.ops import download, unit_length
from ..._data.blocks import LabelSums
from ..._data.cluster_stats import ClusterStats
from ..._data.dataset import Dataset, Output
from ..._data.levels import levels_of
from ..._methods.centers import CenterRule
from ..._methods.cmeans import CMeans, Params, Stats
from ..._methods.feature_weights import Frozen, L1Bound, Lasso, WeightRule
from ..._methods.loop import Run, Stop, solve
from ..._methods.memberships import Hard
from ..._methods.models import CMeansModel
from ..._methods.passes import Passes
from ..._numerics.penalty import penalty_for, sure_penalty
from ..._search.partition import Partition
from ..._search.pool import FEW_COLUMNS
from ..._search.sample import Sample
from ..plan import Plan
from ..pruning import pruned
from ..results import HardAndSoft, hard_and_soft_stats
from ..workspace import Active, Workspace
from .ladder import ladder, seen_rows
from .warm_start import SoftFit

_FIRST_LOOK = Stop(max_iter=3, tol=0.05)  # at all rows, before the penalty is set for them
_ROUNDS = 6  # of fitting the kept columns and checking the others
_RUNG = Stop(max_iter=60, tol=3e-3, patience=3)  # on a share of the rows, before all
_CHEAP_PASS = 1 << 23  # values; in a table of no more, any column that passes starts a round
_LATE_WEIGHT = 0.1  # the share of the weight that new columns need for a third round


@dataclass(frozen=True)
class State:
    """Parameters on the host, over all columns of the workspace."""

    centers: Host  # (c, p)
    weights: Host  # (p,)
    explained: Host  # (p,); 0 where it is not known
    n_rows: float = math.inf  # that the centres were fitted to

    def on(self, active: Active) -> Params:
        put = active.data.put
        at = active.at
        return Params(
            put(self.centers[None, :, at]),
            put(self.weights[None, at]),
            put(self.explained[None, at]),
        )

    def updated(self, at: Host, params: Params) -> "State":
        """Take over the parameters of some columns. The others get weight 0."""
        new = State(self.centers.copy(), np.zeros(len(self.weights)), self.explained.copy())
        params = params.on_host
        new.centers[:, at] = params.centers[0]
        new.weights[at] = params.weights[0]
        new.explained[at] = params.explained[0]
        return new


@dataclass(frozen=True)
class Fit:
    """A hard fit on all rows and, once it is finished, the soft fit that started from it."""

    work: Workspace
    active: Active
    method: CMeans  # of the hard fit
    run: Run[Params]
    state: State
    soft: SoftFit | None = None
    is_pruned: bool = False  # whether many columns gave way to few

    @cached_property
    def model(self) -> CMeansModel:
        params = (self.soft or self).run.params.on_host
        weights = params.weights[0]
        known = self.run.stats.known
        # Unlike the counts of rows, those of cells leave out the rows with nothing known.
        sizes = None if known is None else download(known)[0] @ (weights > 0)
        return CMeansModel(
            transform=self.active.data.transform,
            centers=params.centers[0],
            weights=weights,
            shares=None if sizes is None else sizes / sizes.sum(),
            unit=self.work.scaling.unit,
            membership=self.soft.membership if self.soft else Hard(),
        )

    @cached_property
    def stats(self) -> HardAndSoft:
        """Of every column. It costs a pass, unless all are active and the labels remembered."""
        if len(self.active.at) < self.work.width or not self.active.passes.remembers:
            return hard_and_soft_stats(self.work.data, self.model)
        hard = _cluster_stats(self.active.passes(self.method, (self.soft or self).run.params))
        if self.soft is None or self.soft.run is self.run:
            return HardAndSoft(hard, hard)
        return HardAndSoft(hard, _cluster_stats(self.soft.run.stats))

    def labels(self, rows: Dataset) -> Host:
        rows = rows.through(self.model.transform)
        return rows.map(self.model.labels(rows), Output("int64"), HOST)

    def likelihood(self) -> float:
        """Return the nats a row that its clusters save on all columns, less those of naming one."""
        stats = self.stats.hard
        left = (
            np.maximum(self.work.variance - stats.between(), self.work.floor) / self.work.variance
        )
        return float(-np.log(left + 1e-6).sum() / 2 - entr(stats.mass / stats.mass.sum()).sum())

    def over_all_columns(self) -> State:
        """Return the state with the centres and explained shares of the columns left out."""
        outside = np.ones(self.work.width, bool)
        outside[self.active.at] = False
        variance = self.work.variance
        explained = (
            np.minimum(self.stats.hard.between(), variance - self.work.scaling.floor) / variance
        )
        data = self.work.data
        if levels := levels_of(data.categories, data.transform.columns, HOST):
            explained = levels.mean(explained, variance)
        centers = np.where(outside, self.stats.hard.means, self.state.centers)
        return State(
            centers, self.state.weights, np.where(outside, explained, self.state.explained)
        )


@dataclass(frozen=True)
class Refiner:
    work: Workspace
    partition: Partition
    plan: Plan
    center_rule: CenterRule
    stop: Stop
    soften: Callable[[Fit], SoftFit | None]
    prunes: bool  # whether many columns may give way to few

    @property
    def sample(self) -> Sample:
        return self.partition.problem.space.inliers.sample

    def finished(self, fit: Fit) -> Fit:
        """Return the fit on as few columns as will do, with its soft memberships."""
        fit = self._on_few_columns(fit) if self._may_prune(fit) else fit
        return self._softened(fit)

    def fixed(self, state: State, rule: WeightRule | None = None) -> Fit:
        """Iterate on the columns that have weight, under a rule or with the weights frozen."""
        return self._iterate(self._activate(state), state, rule or Frozen(None), self.stop)

    def selecting(self, state: State, rule: Lasso | L1Bound, relaxed: bool) -> Fit:
        """Alternate fits with checks of all columns, until no column is missing."""
        active = None
        if not self.sample.is_whole:
            active = self._activate(state)
            state = self._iterate(active, state, Frozen(None), _FIRST_LOOK).state
            if getattr(rule, "max_features", None) is None:  # or the next best sets the penalty
                inside = np.isin(np.arange(self.work.width), active.at)
                state = replace(state, explained=state.explained * inside)
        for done in range(_ROUNDS):
            resolved = self._resolved(rule, state)
            weights = resolved(self.work.variance, state.explained).weights
            state = replace(state, weights=unit_length(1.0 * (weights > 0)) if relaxed else weights)
            active = self._activate(state, active)
            own = Frozen(None, getattr(resolved, "penalty", 0.0)) if relaxed else resolved
            fit = self._iterate(active, state, own, self.stop)
            fit = fit if self._may_prune(fit) else self._softened(fit)
            if self.work.is_lopsided:
                break
            state = fit.over_all_columns()
            if not self._misses_columns(rule, resolved, state, active, done):
                break
        return fit

    def _softened(self, fit: Fit) -> Fit:
        soft = None if fit.soft else self.soften(fit)
        return replace(fit, soft=soft) if soft else fit

    def _may_prune(self, fit: Fit) -> bool:
        return self.prunes and bool(np.count_nonzero(fit.state.weights) > FEW_COLUMNS)

    def _on_few_columns(self, fit: Fit) -> Fit:
        kept = np.flatnonzero(fit.state.weights)
        rows = self.work.data.weighed_subset(self.sample.draw.index)

        def refit(few: Host) -> tuple[Fit, Host]:
            weights = np.zeros(self.work.width)
            weights[kept[few]] = unit_length(fit.state.weights[kept[few]])
            found = self.fixed(replace(fit.state, weights=weights), fit.method.weight_rule)
            return replace(found, is_pruned=True), found.labels(rows)

        stats = ClusterStats(fit.stats.hard.mass, fit.stats.hard.means[:, kept])
        labels = fit.labels(rows)
        weights = fit.state.weights[kept]
        return pruned(self.partition, rows.select(kept), labels, stats, weights, refit) or fit

    def _activate(self, state: State, present: Active | None = None) -> Active:
        """Return the columns to read. Those at hand serve, unless most of them are of no use."""
        needed = np.flatnonzero(state.weights)
        if 4 * len(needed) > self.work.width and self.work.data.has_many_blocks:
            needed = np.arange(self.work.width)  # so many cost less in place than copied
        if present and np.isin(needed, present.at).all() and 2 * len(needed) > len(present.at):
            return present
        return self.work.activate(needed, exact=self.plan.seeding is not None)

    def _iterate(self, active: Active, state: State, rule: WeightRule, stop: Stop) -> Fit:
        start = state.on(active)
        if isinstance(rule, Frozen):
            rule = replace(rule, weights=start.weights)
        method = CMeans(Hard(), rule, self.center_rule)
        on_step = partial(self.plan.progress, "refine")
        for rows in (
            () if active.exact else ladder(active.data, seen_rows(self.partition), state.n_rows)
        ):
            start = solve(method, rows, active.columns, start, _RUNG, on_step, Passes(rows)).params
        run = solve(method, active.data, active.columns, start, stop, on_step, active.passes)
        return Fit(self.work, active, method, run, state.updated(active.at, run.params))

    def _resolved(self, rule: Lasso | L1Bound, state: State) -> Lasso | L1Bound:
        """Set the penalty for all rows and columns, where a weaker column is significant."""
        if isinstance(rule, L1Bound):
            return rule
        c = len(state.centers)
        penalty = penalty_for(rule, state.explained, self.work.n_rows, c, self.work.n_tested)
        return replace(rule, penalty=penalty)

    def _misses_columns(
        self,
        rule: Lasso | L1Bound,
        resolved: Lasso | L1Bound,
        state: State,
        active: Active,
        done: int,
    ) -> bool:
        """Tell whether columns outside are worth two more passes: any at first, then only many."""
        is_large = self.work.data.n_rows * self.work.width > _CHEAP_PASS
        if isinstance(rule, Lasso) and rule.penalty is None and is_large:
            c = len(state.centers)
            resolved = replace(rule, penalty=sure_penalty(self.work.n_rows, c, self.work.width))
        weights = resolved(self.work.variance, state.explained).weights
        outside = np.delete(weights, active.at).sum()
        return bool(outside > (_LATE_WEIGHT * weights.sum() if done and is_large else 0))


def _cluster_stats(stats: Stats) -> ClusterStats:
    return ClusterStats.fetched(LabelSums(stats.counts, stats.sums, stats.known))
