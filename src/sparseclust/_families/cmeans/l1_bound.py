"""The automatic L1 bound of the `Sparse*` estimators, from the lasso's fit."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._array.device import Host
from ..._methods.cmeans import CMeans
from ..._methods.feature_weights import Lasso
from ..._methods.memberships import Hard
from ..._search.partition import Partition, partition_of
from ..._selection.gap import N_SHUFFLES, GapCurve, default_bounds, gap_curve
from ..plan import Plan
from .refine import ROUGH, refine_cmeans


class Bound(NamedTuple):
    bound: float
    partition: Partition  # to start the fit under that bound from
    curve: GapCurve | None  # None for one cluster


def choose_bound(
    lasso: Partition,
    plan: Plan,
    rng: np.random.Generator,
    bounds: Host | None = None,
    n_shuffles: int = N_SHUFFLES,
) -> Bound:
    problem = lasso.problem
    c = len(lasso.centers)
    if c == 1:
        return Bound(len(problem.table.varying) ** 0.5, lasso, None)
    scaled = problem.space.inliers.under(lasso.scaling)
    sample = problem.space.sample
    has_all = lasso.scaling.transform.width == len(problem.space.inliers.sample.columns)
    if has_all and not (sample.mostly_zero and sample.embedding is not None):
        grid = default_bounds(lasso.weights) if bounds is None else bounds
        curve, fit = gap_curve(scaled, lasso.labels, c, grid, n_shuffles, rng)
        return Bound(curve.l1_bound, partition_of(problem, scaled, fit), curve)
    # The sample's columns hold too little of such a signal to tell tighter bounds apart.
    on_all_rows = replace(plan, method=CMeans(Hard(), Lasso(None)), stop=ROUGH)
    restart = refine_cmeans(lasso, on_all_rows).restart
    grid = default_bounds(restart.weights)[-1:] if bounds is None else bounds
    curve, _ = gap_curve(scaled, lasso.labels, c, grid, n_shuffles, rng)
    return Bound(curve.l1_bound, restart, curve)
