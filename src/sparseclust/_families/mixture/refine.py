"""A mixture on all rows: its columns are chosen, and then it is fitted on those."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..._array.device import HOST, Host
from ..._array.ops import download, total
from ..._data.blocks import LabelSums
from ..._data.cluster_stats import ClusterStats
from ..._data.dataset import Dataset, Output
from ..._methods.covariances import TRACE
from ..._methods.ebic import Keep
from ..._methods.loop import Run, solve
from ..._methods.means_lasso import MeansLasso, Support
from ..._methods.models import MixtureModel
from ..._methods.outliers import outlier_scale
from ..._methods.student_t import Components
from ..._search.partition import Partition
from ..._search.pool import FEW_COLUMNS
from ..._search.sample import Sample
from ..plan import MeansPenalty, Plan
from ..results import Clusters, Fitted, hard_stats, importances
from ..running import Running, Tally
from ..trimmed import LEAST_SPREAD, known_shares
from ..workspace import Active, Workspace
from .columns import choose_columns, means_lasso
from .start import selecting, start_from

_PATIENCE = 10  # iterations, before the scale can be told to creep


def refine_mixture(partition: Partition, plan: Plan) -> Fitted:
    problem = partition.problem
    start = start_from(partition, plan)
    work, active, method, _, components = start
    penalty = plan.means_penalty
    lasso = None
    if penalty is None:
        support = Support(np.ones(work.width, bool), 0.0)
    elif len(partition.centers) == 1:
        support = Support(problem.table.widest(penalty.max_features), penalty.value or 0.0)
    else:
        components, lasso, support = choose_columns(partition, start, plan)
        method = selecting(method, Keep(support.kept), active.data)
    # The objective grows with the columns, and so does the drift of the df that moves no row.
    stop = plan.stop._replace(tol=plan.stop.tol * max(work.width / 20, 1))
    if plan.seeding is None and stop.tol:
        stop = stop._replace(patience=_PATIENCE)
    run = solve(
        method, active.data, active.columns, components, stop, partial(plan.progress, "refine")
    )
    if method.holds_shares_even:
        sizes = run.stats.sizes + TRACE
        run = replace(run, params=replace(run.params, proportions=sizes / total(sizes)))

    means = download(run.params.means)[0]
    if lasso is not None and penalty is not None and not penalty.refit:
        means = means_lasso(run.stats, active, penalty).shrunk(support)
    model = _model(problem.space.inliers.sample, active.data, run.params, means, method.m)
    stats = hard_stats(replace(problem.raw.data, dtype=active.data.dtype), model)
    n_columns = len(problem.raw.mean)
    gain = stats.between() if lasso is None else lasso.gain
    kept = model.transform.spread_out(support.kept, n_columns)
    clusters = Clusters.of(problem.raw, problem.raw.data, stats, kept)
    centers = np.tile(problem.raw.mean, (len(means), 1))
    centers[:, model.transform.columns] = model.transform.inverse(means)
    return Fitted(
        model=model,
        data=active.data,
        clusters=clusters,
        centers=clusters.means if model.transform.unit_rows else centers,
        importances=model.transform.spread_out(importances(gain, support.kept), n_columns),
        history=run.history[:, 0] - np.log(model.transform.slopes(work.mean)).sum(),
        converged=run.converged,
        running=_running(work, run, model, support.kept if plan.relax else None),
        # The z-scores depend on where a fit starts, so every penalty starts where this one did.
        restart=partition,
        largest_penalty=0.0 if lasso is None else float(lasso.entry.max()),
        settings={"scaling": work.scaling.name, "metric": model.transform.metric}
        | {"m": model.m, "df": model.df}
        | _penalties(penalty, support, run, active),
    )


def _running(
    work: Workspace, run: Run[Components], model: MixtureModel, chosen: Host | None
) -> Running | None:
    if model.covariances.ndim > 1:
        return None
    sums = run.stats
    stats = ClusterStats.fetched(LabelSums(sums.counts, sums.sums, sums.known))
    soft = Tally.of(stats, work.variance)
    scatter = download(sums.squares)[0] - (soft.cells * soft.means**2).sum(axis=0)
    soft = replace(soft, scatter=np.maximum(scatter, 0))
    # Rows weigh less than 1 in a mean if they lie far out, but each is one row of its cluster.
    mass = model.proportions * work.data.n_counted
    hard = replace(soft, mass=mass, cells=soft.cells * (mass / (soft.mass + TRACE))[:, None])
    count = 0 if chosen is None else int(chosen.sum())
    return Running(
        transform=model.transform,
        clusters=hard,
        floor=work.floor,
        spread=None,
        soft=soft,
        most_columns=count if count >= FEW_COLUMNS else None,
    )


def _penalties(
    penalty: MeansPenalty | None, support: Support, run: Run[Components], active: Active
) -> dict[str, float]:
    if penalty is None:
        return {}
    if penalty.lam is None:
        return {"penalty": support.penalty}
    z_scores = MeansLasso.in_z_scores(run.stats, active.columns)
    return {"lam": support.penalty, "penalty": z_scores.penalty_for(int(support.kept.sum()))}


def _model(sample: Sample, data: Dataset, found: Components, means: Host, m: float) -> MixtureModel:
    c = len(means)
    model = MixtureModel(
        transform=data.transform,
        centers=means,
        covariances=download(found.covariances)[0],
        proportions=download(found.proportions)[0],
        df=float(found.df[0]),
        m=m,
        outlier_scale=np.ones((2, c)),
    )
    rows = data.subset(sample.draw.index)
    d = rows.map(model.distances(rows), Output("float64", (c,)), HOST)
    scale = outlier_scale(d.T**2, known_shares(model, rows), sample.draw.weights, LEAST_SPREAD)
    return replace(model, outlier_scale=scale)
