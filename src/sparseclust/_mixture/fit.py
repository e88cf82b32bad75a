"""A whole fit of a mixture: search, polish, select, report."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .._arrays import download
from .._backend import HOST, Array, Host, to_host
from .._model import Clusters, Result, importances, numbering, over_all_columns
from .._rows.rows import Rows
from .._rows.sample import Sample
from .._rows.survey import Survey
from .._rows.tally import Tally, indicators, tally
from .._search.embedded import search_embedded
from .._search.judge import Judge
from .._search.n_clusters import choose_n_clusters
from .._settings import Settings
from .densities import Components, least_df
from .model import MixtureModel
from .outliers import outlier_scale
from .search import Candidate, Search
from .selection import MeansLasso
from .solver import Problem, Run, solve

MAX_COVARIANCE_BYTES = 1 << 32
_SELECTION_STEPS = 8
_COPIES = 10  # of the covariances, that an iteration holds at once


def require_room(rows: Rows, settings: Settings) -> None:
    """Refuse full covariances that would take too much memory, before any pass over the data."""
    c, p = settings.n_clusters or 1, rows.source.n_columns
    needed = _COPIES * 8 * c * p * p
    if settings.covariance_type == "full" and needed > MAX_COVARIANCE_BYTES:
        raise ValueError(
            f"Full covariances for {c} clusters and {p} columns would need "
            f"{needed / 2**30:,.1f} GiB of memory; the limit is {MAX_COVARIANCE_BYTES >> 30} GiB. "
            "Use covariance_type='tied_diag' or LassoTMixture, or reduce the columns first."
        )


@dataclass(frozen=True)
class Polished:
    """A mixture on all rows and columns, before the lasso's final word."""

    survey: Survey
    sample: Sample
    settings: Settings
    problem: Problem
    components: Components
    lasso: MeansLasso | None  # None if every column stays


def fit_mixture(
    survey: Survey, sample: Sample, settings: Settings, rng: np.random.Generator
) -> Result:
    judge = Judge(sample)
    if embedded := search_embedded(survey, sample, settings, rng):
        search = Search(judge, len(embedded.counted.mass), settings, rng)
        candidate = search.from_labels(embedded.labels)[0]
        return finish(
            polish(survey, sample, candidate, settings, embedded.counted), embedded.attributes
        )
    candidate, attributes = choose_n_clusters(
        lambda c: Search(judge, c, settings, rng).best(), sample.n_clusters, settings
    )
    return finish(polish(survey, sample, candidate, settings), attributes)


def polish(
    survey: Survey,
    sample: Sample,
    candidate: Candidate,
    settings: Settings,
    counted: Tally | None = None,
) -> Polished:
    """Start from the candidate or, if given, from clusters already counted over all rows."""
    frame = survey.frame.overlay(candidate.scaled.frame)
    rows = survey.rows.through(frame).cached()
    at, p, found = frame.locate(candidate.scaled.frame), frame.width, candidate.components
    c = found.means.shape[1]
    # Columns that the search did not see start from their overall moments, and cannot take over.
    means = np.tile((survey.mean[frame.columns] - frame.center) / frame.scale, (1, c, 1))
    variance, floor = np.ones((1, p)), np.full(p, 0.25)
    means[..., at], variance[:, at], floor[at] = (
        download(found.means),
        download(found.spread),
        candidate.floor,
    )
    df = (
        found.df
        if settings.df is not None
        else np.maximum(found.df, least_df(survey.n_effective, p, c))
    )
    proportions = found.proportions
    if counted is not None:
        means, variance = counted.means[None], np.maximum(1 - counted.explained(), floor)[None]
        proportions = rows.put(counted.mass[None] / counted.mass.sum())
    components = Components(rows.put(means), rows.put(variance), proportions, df)
    assert settings.m is not None
    allowed = np.ones(p)
    allowed[at] = candidate.allowed
    if sample.is_whole and download(candidate.distances).min(axis=1).max() < 1e-2:
        # Every row lies on a centre, so there is no lucky column to guard against.
        floor = floor * 1e-3
    full = settings.covariance_type == "full"
    problem = Problem(
        rows,
        rows.put(floor),
        survey.n_effective,
        p,
        settings.m,
        settings.df is None,
        full,
        rows.put(allowed),
    )
    if settings.selection == "none" or c == 1:
        return Polished(survey, sample, settings, problem, components, None)
    kept, free = np.zeros(p, bool), _mask(rows, np.ones(p)) if settings.penalty == 0 else None
    kept[at] = to_host(candidate.kept)
    # The sample's fit has converged, so all rows only need to settle which columns pay.
    for _ in range(_SELECTION_STEPS):
        run = solve(problem, components, free, max_iter=1, tick=partial(settings.tick, "polish"))
        components, before, kept = run.components, kept, to_host(run.kept)[0]
        if (before == kept).all():
            break
    return Polished(survey, sample, settings, problem, components, MeansLasso.at(problem, run.sums))


def finish(polished: Polished, attributes: dict[str, Any], renumber: bool = True) -> Result:
    """Refit on the kept columns, and gather the fitted attributes."""
    survey, settings, problem = polished.survey, polished.settings, polished.problem
    rows, frame = problem.rows, problem.rows.frame
    kept, penalty = np.ones(frame.width, bool), settings.penalty or 0.0
    if polished.lasso is not None:
        kept, penalty = polished.lasso.support(settings.penalty, settings.max_features)
    tick = partial(settings.tick, "polish")
    # The objective grows with the columns, and so does the drift of the df that moves no row.
    tol = settings.tol * max(frame.width / 20, 1)
    run = solve(problem, polished.components, _mask(rows, kept), settings.max_iter, tol, tick)
    model = _model(polished, run, kept, penalty)
    model = model.reordered(numbering(model, rows, renumber and settings.centers is None))
    c = len(model.centers)
    hard = tally(survey, rows, indicators(model.labels(rows), c, problem.floor))

    centers = np.tile(survey.mean, (c, 1))
    centers[:, frame.columns] = frame.backward(model.centers)
    gain = hard.explained() if polished.lasso is None else polished.lasso.gain
    offset = float(np.log(frame.scale).sum())
    attributes = attributes | {
        "cluster_centers_": centers,
        "feature_importances_": over_all_columns(survey, frame, importances(gain, kept)),
        "weights_": model.proportions / model.proportions.sum(),
        "covariances_": _covariances(survey, model),
        "df_": model.df,
        "m_": model.m,
        "scaling_": "asinh" if frame.bent.any() else "standard",
        "objective_history_": run.history[:, 0] - offset,
    }
    if settings.selection != "none":
        attributes["penalty_"] = penalty
    clusters = Clusters.of(survey, hard, over_all_columns(survey, frame, kept))
    return Result(model, rows, clusters, attributes, run.converged)


def _mask(rows: Rows, kept: Host) -> Array:
    return rows.place.put(kept[None] > 0, "bool")


def _model(polished: Polished, run: Run, kept: Host, penalty: float) -> MixtureModel:
    problem, sample, found = polished.problem, polished.sample, run.components
    means, spread, proportions = (
        download(x)[0] for x in (found.means, found.spread, found.proportions)
    )
    if polished.lasso is not None and not polished.settings.refit:
        means = MeansLasso.at(problem, run.sums).shrunk(penalty, kept)
    c = len(means)
    model = MixtureModel(
        problem.rows.frame,
        means,
        spread,
        proportions,
        float(found.df[0]),
        problem.m,
        np.ones((2, c)),
    )
    rows = problem.rows.subset(sample.index)
    d = rows.collect(model.distances(rows), HOST, "float64", (c,))
    return replace(
        model,
        outlier_scale=outlier_scale(d.min(axis=1) ** 2, d.argmin(axis=1), sample.row_weights, c),
    )


def _covariances(survey: Survey, model: MixtureModel) -> Host:
    """Return the spread in the caller's units; for a bent column, by the slope at the mean."""
    frame = model.frame
    angle = (frame.level + frame.spread * (model.proportions @ model.centers)) * frame.bent
    slope = frame.scale * np.where(frame.bent, frame.knee * frame.spread * np.cosh(angle), 1)
    if model.spread.ndim == 1:
        return over_all_columns(survey, frame, model.spread * slope**2)
    wide = over_all_columns(survey, frame, model.spread * np.outer(slope, slope))
    return over_all_columns(survey, frame, wide.mT)
