"""The automatic L1 bound of the `Sparse*` estimators, from the lasso's fit."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._array.device import Host
from .._methods.cmeans import CMeans
from .._methods.feature_weights import Lasso
from .._methods.memberships import Hard
from .._search import config
from .._search.candidates import Candidate
from .._search.gap import N_SHUFFLES, GapCurve, default_bounds, gap_curve
from .._search.plan import Plan
from .._search.problem import Problem
from .cmeans import refine_cmeans


class Choice(NamedTuple):
    bound: float
    candidate: Candidate  # to start the fit under that bound from
    curve: GapCurve | None  # None for one cluster


def choose_bound(
    problem: Problem,
    lasso: Candidate,
    plan: Plan,
    rng: np.random.Generator,
    bounds: Host | None = None,
    n_shuffles: int = N_SHUFFLES,
) -> Choice:
    c = len(lasso.centers)
    if c == 1:
        return Choice(len(problem.table.varying) ** 0.5, lasso, None)
    scaled = problem.space.inliers.under(lasso.scaling)
    sample = problem.space.sample
    if not (lasso.spans_all_columns or (sample.mostly_zero and sample.embedding is not None)):
        grid = default_bounds(lasso.weights) if bounds is None else bounds
        curve, candidate = gap_curve(scaled, lasso.labels, c, grid, n_shuffles, rng)
        return Choice(curve.l1_bound, candidate, curve)
    # The sample's columns hold too little of such a signal to tell tighter bounds apart.
    on_all_rows = replace(plan, method=CMeans(Hard(), Lasso(None)), stop=config.ROUGH)
    restart = refine_cmeans(problem, lasso, on_all_rows).restart
    grid = default_bounds(restart.weights)[-1:] if bounds is None else bounds
    curve, _ = gap_curve(scaled, lasso.labels, c, grid, n_shuffles, rng)
    return Choice(curve.l1_bound, restart, curve)
