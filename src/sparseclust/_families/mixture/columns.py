"""Which columns a `Lasso*` mixture keeps: settle them on all rows, then let the lasso decide."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._array.device import Host, to_host
from ..._array.ops import download
from ..._data.cluster_stats import ClusterStats
from ..._methods.covariances import Stats
from ..._methods.ebic import Ebic, Keep
from ..._methods.loop import Run, Stop, solve
from ..._methods.means_lasso import MeansLasso, Support
from ..._methods.student_t import Components
from ..._methods.tmixture import TMixture
from ..._search.partition import Partition
from ..._search.pool import FEW_COLUMNS
from ..plan import MeansPenalty, Plan
from ..pruning import pruned
from ..workspace import Active
from .start import TRIAL, Start, labels_under, selecting

_SELECTION_STEPS = 8  # of a mixture on all rows, before its columns are fixed


class Chosen(NamedTuple):
    components: Components  # from which the final fit starts
    lasso: MeansLasso
    support: Support


def choose_columns(partition: Partition, start: Start, plan: Plan) -> Chosen:
    _, active, method, selection, components = start
    penalty = plan.means_penalty
    assert penalty is not None
    settling = selecting(method, Keep() if penalty.value == 0 else selection, active.data)
    run = _settle(settling, active, components, plan)
    lasso = means_lasso(run.stats, active, penalty)
    if isinstance(selection, Ebic):
        lasso = lasso.among(selection.allowed)
    if isinstance(selection, Keep) and plan.relax:
        support = Support(selection.mask, lasso.penalty_for(int(selection.mask.sum())))
    else:
        support = lasso.support(penalty.value, penalty.max_features)
    if plan.relax and support.kept.sum() > FEW_COLUMNS:
        support = support._replace(kept=_few(partition, start, run, lasso, support.kept))
    return Chosen(replace(run.params, price=None), lasso, support)


def means_lasso(stats: Stats, active: Active, penalty: MeansPenalty) -> MeansLasso:
    """Return the lasso at these sums, on the scale that the caller's penalty is on."""
    lasso = MeansLasso.in_z_scores(stats, active.columns)
    if penalty.lam is None:
        return lasso
    return lasso.on_paper_scale(active.data.n_counted, active.data.transform.slopes(0.0))


def _settle(
    method: TMixture, active: Active, components: Components, plan: Plan
) -> Run[Components]:
    """The sample's fit has converged, so all rows only need to settle which columns pay."""
    on_step = partial(plan.progress, "refine")
    for _ in range(_SELECTION_STEPS):
        run = solve(method, active.data, active.columns, components, Stop(1, 0), on_step)
        if (to_host(run.params.kept) == to_host(components.kept)).all():
            break
        components = run.params
    return run


def _few(
    partition: Partition, start: Start, run: Run[Components], lasso: MeansLasso, kept: Host
) -> Host:
    """Return the mask of the fewest kept columns on which the mixture labels the sample alike."""
    _, active, method, _, _ = start
    rows = active.data.weighed_subset(partition.problem.space.inliers.sample.draw.index).cached()
    at = np.flatnonzero(kept)

    def refit(few: Host) -> tuple[Host, Host]:
        mask = np.isin(np.arange(len(kept)), at[few])
        found = solve(selecting(method, Keep(mask), rows), rows, active.columns, run.params, TRIAL)
        return mask, labels_under(method, found.params, rows)

    labels = labels_under(method, run.params, rows)
    stats = ClusterStats(download(run.stats.sizes)[0], lasso.free[:, at])
    weights = 1 / download(run.params.covariances)[0, at]
    few = pruned(partition, rows.select(at), labels, stats, weights, refit)
    return kept if few is None else few
