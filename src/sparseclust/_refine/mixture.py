"""A mixture on all rows: settle which columns pay, let the lasso decide, and fit on those."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._array.device import HOST, Host, to_host
from .._array.ops import download
from .._data.cluster_stats import ClusterStats
from .._data.dataset import Dataset, Output
from .._data.sample import Sample
from .._methods.covariances import TiedDiagonal
from .._methods.ebic import Ebic, Keep, Selection
from .._methods.loop import Run, Stop, solve
from .._methods.means_lasso import MeansLasso, Support
from .._methods.models import MixtureModel
from .._methods.outliers import outlier_scale
from .._methods.student_t import Components, least_df
from .._methods.tmixture import TMixture
from .._search import config
from .._search.candidates import Candidate
from .._search.mixtures import selecting
from .._search.plan import MeansPenalty, Plan
from .._search.problem import Problem
from .few_columns import few_columns
from .results import Clusters, Fitted, hard_stats, importances, in_caller_units
from .workspace import Active, Workspace, workspace


def refine_mixture(problem: Problem, candidate: Candidate, plan: Plan) -> Fitted:
    method = plan.method
    assert isinstance(method, TMixture)
    work = workspace(problem, candidate.scaling, problem.table.data)
    active = work.activate(np.arange(work.width))
    data = active.data
    components = _widened(candidate, work, data, method)
    selection = _selection(candidate, work)
    on_step = partial(plan.progress, "refine")
    penalty = plan.means_penalty
    support = Support(np.ones(work.width, bool), 0.0)
    lasso = None
    if penalty is not None and len(candidate.centers) == 1:
        widest = np.argsort(np.argsort(-problem.table.std[problem.table.varying], kind="stable"))
        support = Support(widest < (penalty.max_features or work.width), penalty.value or 0.0)
    elif penalty is not None:
        run = _settle_columns(
            method, Keep() if penalty.value == 0 else selection, active, components, plan
        )
        components = run.params
        lasso = _lasso(run, active, penalty, selection)
        support = _support(problem.space.sample, lasso, selection, run, active, plan)
        method = selecting(method, Keep(support.kept), data)
    # The objective grows with the columns, and so does the drift of the df that moves no row.
    stop = Stop(plan.stop.max_iter, plan.stop.tol * max(work.width / 20, 1))
    run = solve(method, data, active.columns, replace(components, price=None), stop, on_step)

    means = download(run.params.means)[0]
    if lasso is not None and penalty is not None and not penalty.refit:
        means = _lasso(run, active, penalty, Keep()).shrunk(support)
    model = _model(problem.space.sample, data, run.params, means, method.m)
    stats = hard_stats(problem.raw.data, model, data)
    settings: dict[str, Any] = {"scaling": work.scaling.name, "m": model.m, "df": model.df}
    if penalty is not None:
        settings["penalty"] = support.penalty
    if penalty is not None and penalty.lam is not None:
        z_scores = MeansLasso.in_z_scores(run.stats, active.columns)
        settings |= {"lam": support.penalty, "penalty": z_scores.penalty_for(support.kept.sum())}

    transform = model.transform
    n_columns = data.source.n_columns
    centers = np.tile(problem.raw.mean, (len(means), 1))
    centers[:, transform.columns] = transform.inverse(means)
    gain = stats.between() if lasso is None else lasso.gain
    restart = Candidate(
        candidate.start,
        work.scaling,
        replace(method, covariance=TiedDiagonal(selection)),
        Components(
            means[None],
            model.variances[None],
            model.proportions[None],
            run.params.df,
            support.kept[None],
        ),
        candidate.distances,
    )
    return Fitted(
        model=model,
        data=data,
        clusters=Clusters(
            stats.mass,
            in_caller_units(problem.raw, problem.raw.data, stats),
            problem.raw.std,
            transform.spread_out(support.kept, n_columns),
        ),
        centers=centers,
        importances=transform.spread_out(importances(gain, support.kept), n_columns),
        history=run.history[:, 0] - np.log(transform.slopes(work.mean)).sum(),
        converged=run.converged,
        restart=restart,
        largest_penalty=0.0 if lasso is None else float(lasso.entry.max()),
        settings=settings,
    )


def _widened(candidate: Candidate, work: Workspace, data: Dataset, method: TMixture) -> Components:
    """Start the columns that the search did not see from their overall moments."""
    found = candidate.params
    assert isinstance(found, Components)
    at = data.transform.locate(candidate.scaling.transform)
    c = len(candidate.centers)
    means = np.tile(work.mean, (1, c, 1))
    means[..., at] = found.means
    variances = np.maximum(work.variance, work.scaling.floor)[None]
    variances[:, at] = found.covariances
    df = found.df if method.df else np.maximum(found.df, least_df(work.n_rows, work.width, c))
    kept = np.zeros((1, work.width), bool)
    kept[:, at] = found.kept
    put = data.put
    return Components(
        put(means), put(variances), put(found.proportions), df, data.device.put(kept, "bool")
    )


def _selection(candidate: Candidate, work: Workspace) -> Selection:
    """Return the candidate's selection over all columns, with its arrays on the host."""
    assert isinstance(candidate.method, TMixture)
    assert isinstance(candidate.method.covariance, TiedDiagonal)
    selection = candidate.method.covariance.selection
    given = selection.mask if isinstance(selection, Keep) else selection.allowed
    if np.ndim(given) == 0:
        return selection
    mask = np.zeros(work.width, bool)
    mask[work.data.transform.locate(candidate.scaling.transform)] = given
    return type(selection)(mask)


def _settle_columns(
    method: TMixture, selection: Selection, active: Active, components: Components, plan: Plan
) -> Run[Components]:
    """The sample's fit has converged, so all rows only need to settle which columns pay."""
    method = selecting(method, selection, active.data)
    on_step = partial(plan.progress, "refine")
    for _ in range(config.SELECTION_STEPS):
        run = solve(method, active.data, active.columns, components, Stop(1, 0), on_step)
        if (to_host(run.params.kept) == to_host(components.kept)).all():
            break
        components = run.params
    return run


def _lasso(
    run: Run[Components], active: Active, penalty: MeansPenalty, selection: Selection
) -> MeansLasso:
    lasso = MeansLasso.in_z_scores(run.stats, active.columns)
    lasso = lasso.among(selection.allowed if isinstance(selection, Ebic) else selection.mask)
    if penalty.lam is None:
        return lasso
    return lasso.on_paper_scale(active.data.n_counted, active.data.transform.slopes(0.0))


def _support(
    sample: Sample,
    lasso: MeansLasso,
    selection: Selection,
    run: Run[Components],
    active: Active,
    plan: Plan,
) -> Support:
    """Return the columns that outlast the penalty or, if those are many, the few that will do."""
    penalty = plan.means_penalty
    assert penalty is not None
    if isinstance(selection, Keep) and plan.relax:
        support = Support(selection.mask, lasso.penalty_for(int(selection.mask.sum())))
    else:
        support = lasso.support(penalty.value, penalty.max_features)
    kept = np.flatnonzero(support.kept)
    if not plan.relax or len(kept) <= config.FEW_COLUMNS:
        return support
    data = active.data
    index = sample.draw.index
    rows = data.subset(index, None if data.weights is None else data.weights[index])
    method = plan.method
    assert isinstance(method, TMixture)
    labels = rows.map(
        lambda block: method.predict(run.params, block)[0, ...], Output("int64"), HOST
    )
    stats = ClusterStats(download(run.stats.sizes)[0], lasso.free[:, kept])
    weights = 1 / download(run.params.covariances)[0, kept]
    few = few_columns(rows.select(kept).cached(), labels, stats, weights)
    if not few:
        return support
    return support._replace(kept=np.isin(np.arange(len(support.kept)), kept[few[0]]))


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
    scale = outlier_scale(d.min(axis=1) ** 2, d.argmin(axis=1), sample.draw.weights, c)
    return replace(model, outlier_scale=scale)
