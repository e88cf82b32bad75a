"""A mixture on all rows: its columns are chosen, and then it is fitted on those."""

from dataclasses import replace
from functools import partial

import numpy as np

from .._array.device import HOST, Host, to_host
from .._array.ops import download, total
from .._data.blocks import LabelSums
from .._data.cluster_stats import ClusterStats
from .._data.dataset import Dataset, Output
from .._data.sample import Sample
from .._methods.covariances import TRACE, TiedDiagonal
from .._methods.ebic import Ebic, Keep, Selection
from .._methods.loop import Run, Stop, solve
from .._methods.means_lasso import MeansLasso, Support
from .._methods.models import MixtureModel
from .._methods.outliers import outlier_scale
from .._methods.student_t import Components, least_df
from .._methods.tmixture import TMixture
from .._search import config
from .._search.candidates import Candidate
from .._search.mixtures import selecting, suited
from .._search.plan import MeansPenalty, Plan
from .._search.problem import Problem
from .mixture_columns import choose_columns, means_lasso
from .results import Clusters, Fitted, hard_stats, importances
from .running import Running, Tally
from .strays import known_shares, without_strays
from .workspace import Active, Workspace, workspace


def refine_mixture(problem: Problem, candidate: Candidate, plan: Plan) -> Fitted:
    plan = suited(plan, problem.space)
    method = plan.method
    assert isinstance(method, TMixture)
    # One stray row would set a Gaussian's variance. Heavy tails can bear it.
    rows = without_strays(problem, candidate) if method.is_gaussian else problem.table.data
    work = workspace(problem, candidate.scaling, rows)
    keeps_columns = work.is_lopsided and plan.relax
    if keeps_columns:
        # The least degrees of freedom follow the rows, lest a component shrink to the heaviest.
        work = replace(work, n_rows=max(rows.n_effective, len(candidate.centers) + 1))
    active = work.activate(np.arange(work.width))
    active = replace(active, data=active.data.cached())
    components = _widened(candidate, work, active.data, method)
    selection = Keep(to_host(components.kept)[0]) if keeps_columns else _selection(candidate, work)
    penalty = plan.means_penalty
    lasso = None
    if penalty is None:
        support = Support(np.ones(work.width, bool), 0.0)
    elif len(candidate.centers) == 1:
        support = Support(problem.table.widest(penalty.max_features), penalty.value or 0.0)
    else:
        components, lasso, support = choose_columns(
            plan, problem.space.sample, active, components, selection
        )
        method = selecting(method, Keep(support.kept), active.data)
    # The objective grows with the columns, and so does the drift of the df that moves no row.
    stop = Stop(plan.stop.max_iter, plan.stop.tol * max(work.width / 20, 1))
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
    centers = np.tile(problem.raw.mean, (len(means), 1))
    centers[:, model.transform.columns] = model.transform.inverse(means)
    gain = stats.between() if lasso is None else lasso.gain
    kept = model.transform.spread_out(support.kept, n_columns)
    return Fitted(
        model=model,
        data=active.data,
        clusters=Clusters.of(problem.raw, problem.raw.data, stats, kept),
        centers=centers,
        importances=model.transform.spread_out(importances(gain, support.kept), n_columns),
        history=run.history[:, 0] - np.log(model.transform.slopes(work.mean)).sum(),
        converged=run.converged,
        running=_running(work, run, model, support.kept if plan.relax else None),
        restart=_restart(candidate),
        largest_penalty=0.0 if lasso is None else float(lasso.entry.max()),
        settings={"scaling": work.scaling.name, "m": model.m, "df": model.df}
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
    parts = replace(soft, mass=mass, cells=soft.cells * (mass / (soft.mass + TRACE))[:, None])
    count = 0 if chosen is None else int(chosen.sum())
    return Running(
        transform=model.transform,
        parts=parts,
        owners=np.arange(len(stats.mass)),
        floor=work.scaling.floor,
        spread=None,
        soft=soft,
        most_columns=count if count >= config.FEW_COLUMNS else None,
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


def _restart(candidate: Candidate) -> Candidate:
    """Return the candidate, with its columns free for another penalty to choose.

    The z-scores depend on where the fit starts, so every penalty starts where `fit` would.
    """
    assert isinstance(candidate.method, TMixture)
    assert isinstance(candidate.method.covariance, TiedDiagonal)
    if isinstance(candidate.method.covariance.selection, Ebic):
        return candidate
    return replace(candidate, method=replace(candidate.method, covariance=TiedDiagonal(Ebic())))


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
    least = least_df(work.n_rows, work.width, c)
    df = np.array([method.df]) if method.df else np.maximum(found.df, least)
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
    scale = outlier_scale(
        d.T**2, known_shares(model, rows), sample.draw.weights, config.LEAST_SPREAD
    )
    return replace(model, outlier_scale=scale)
