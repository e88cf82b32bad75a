"""Which columns a `Lasso*` mixture keeps: settle them on all rows, then let the lasso decide."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._array.device import HOST, Host, to_host
from .._array.ops import download
from .._data.cluster_stats import ClusterStats
from .._data.dataset import Dataset, Output
from .._data.levels import whole_categories
from .._data.sample import Sample
from .._methods.covariances import Stats
from .._methods.ebic import Ebic, Keep, Selection
from .._methods.loop import Run, Stop, solve
from .._methods.means_lasso import MeansLasso, Support
from .._methods.student_t import Components
from .._methods.tmixture import TMixture
from .._search import config
from .._search.mixtures import selecting
from .._search.partitions import agreement
from .._search.plan import MeansPenalty, Plan
from .few_columns import few_columns, leaves_rows_blank
from .workspace import Active


class Chosen(NamedTuple):
    components: Components  # from which the final fit starts
    lasso: MeansLasso
    support: Support


def choose_columns(
    plan: Plan, sample: Sample, active: Active, components: Components, selection: Selection
) -> Chosen:
    method = plan.method
    penalty = plan.means_penalty
    assert isinstance(method, TMixture)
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
    if plan.relax and support.kept.sum() > config.FEW_COLUMNS:
        support = support._replace(kept=_few(method, sample, active, run, lasso, support.kept))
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
    for _ in range(config.SELECTION_STEPS):
        run = solve(method, active.data, active.columns, components, Stop(1, 0), on_step)
        if (to_host(run.params.kept) == to_host(components.kept)).all():
            break
        components = run.params
    return run


def _few(
    method: TMixture,
    sample: Sample,
    active: Active,
    run: Run[Components],
    lasso: MeansLasso,
    kept: Host,
) -> Host:
    """Return the mask of the fewest kept columns on which the mixture labels the sample alike."""
    rows = active.data.weighed_subset(sample.draw.index).cached()
    labels = _labels(method, run.params, rows)
    at = np.flatnonzero(kept)
    stats = ClusterStats(download(run.stats.sizes)[0], lasso.free[:, at])
    weights = 1 / download(run.params.covariances)[0, at]
    for few in few_columns(rows.select(at).cached(), labels, stats, weights):
        if sample.mostly_zero and leaves_rows_blank(rows.select(at), few):
            continue
        few = whole_categories(few, rows.categories, rows.transform.columns[at])
        mask = np.isin(np.arange(len(kept)), at[few])
        pruned = solve(
            selecting(method, Keep(mask), rows), rows, active.columns, run.params, config.MIXTURE
        )
        same = agreement(_labels(method, pruned.params, rows)[None], labels[None], len(stats.mass))
        if same[0, 0] >= config.REPRODUCED:
            return mask
    return kept


def _labels(method: TMixture, components: Components, rows: Dataset) -> Host:
    return rows.map(lambda block: method.predict(components, block)[0, ...], Output("int64"), HOST)
