"""A whole fit of the weighted family: search, polish, report."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._arrays import download
from .._backend import Host
from .._model import Clusters, Result, importances, numbering, over_all_columns
from .._rows.sample import Sample
from .._rows.survey import Survey
from .._search.embedded import Embedded, search_embedded
from .._search.judge import Judge
from .._search.n_clusters import choose_n_clusters
from .._settings import Settings
from .gap import gap_curve
from .memberships import Hard
from .polish import Polish
from .search import Candidate, Search
from .solver import Run, from_labels
from .weights import Lasso


def lasso_search(judge: Judge, c: int, settings: Settings, rng: np.random.Generator) -> Search:
    """Return the search of these settings; an automatic L1 bound begins with the lasso's."""
    if settings.selection == "l1_bound" and settings.l1_bound is None:
        settings = replace(settings, selection="penalty")
    return Search(judge, c, settings, rng)


def fit_weighted(
    survey: Survey, sample: Sample, settings: Settings, rng: np.random.Generator
) -> Result:
    judge = Judge(sample)
    if embedded := search_embedded(survey, sample, settings, rng):
        return finish(_from_embedded(survey, judge, embedded, settings), embedded.attributes)
    candidate, attributes = choose_n_clusters(
        lambda c: lasso_search(judge, c, settings, rng).best(), sample.n_clusters, settings
    )
    if settings.selection == "l1_bound" and settings.l1_bound is None:
        bound, c = sample.n_columns**0.5, candidate.state.centers.shape[1]
        if c > 1:
            curve, candidate = gap_curve(lasso_search(judge, c, settings, rng), candidate)
            bound = curve.l1_bound
        settings = replace(settings, l1_bound=bound)
    return finish(Polish(survey, sample, candidate, settings), attributes)


def _from_embedded(survey: Survey, judge: Judge, embedded: Embedded, settings: Settings) -> Polish:
    sample, c = judge.sample, len(embedded.counted.mass)
    scaled = sample.scaled("standard" if settings.scaling == "auto" else settings.scaling)
    candidate = Candidate(judge, scaled, from_labels(scaled.space, embedded.labels, c, Lasso(0.0)))
    return Polish(survey, sample, candidate, settings, embedded.counted)


def finish(polish: Polish, attributes: dict[str, Any], renumber: bool = True) -> Result:
    """Fit all rows, and gather the fitted attributes."""
    survey, settings, candidate = polish.survey, polish.settings, polish.candidate
    outcome = polish.run()
    model, rows, frame = outcome.model, polish.space.rows, outcome.model.frame
    order = numbering(model, rows, renumber and settings.centers is None)
    # A bent column's centre is reported as its mean, since the bend does not commute with one.
    centers, straight = outcome.pulled.in_units(survey), frame.select(~frame.bent)
    bent = frame.columns[frame.bent]
    centers[:, bent] = outcome.counted.in_units(survey)[:, bent]
    centers[:, straight.columns] = straight.backward(model.centers[:, ~frame.bent])
    weights = download(outcome.run.state.weights)[0]
    gain = (polish.units * (polish.explained - polish.penalty))[polish.columns]
    graded = weights if polish.selects and not candidate.relaxed else gain
    history = _history(polish, outcome.run)
    if settings.selection == "none":
        history[-1] = model.loss(rows)
    attributes = attributes | {
        "cluster_centers_": centers[order],
        "feature_weights_": over_all_columns(survey, frame, weights / np.linalg.norm(weights)),
        "feature_importances_": over_all_columns(survey, frame, importances(graded, weights > 0)),
        "scaling_": candidate.scaled.name,
        "relaxed_": candidate.relaxed,
        "objective_history_": history,
    }
    if settings.selection != "none":
        attributes[f"{settings.selection}_"] = settings.l1_bound or polish.penalty
    if not isinstance(model.membership, Hard):
        attributes["m_"] = model.membership.m
    clusters = Clusters.of(
        survey, outcome.counted, over_all_columns(survey, frame, weights > 0), order
    )
    return Result(
        model.reordered(order),
        rows,
        clusters,
        attributes,
        outcome.run.converged,
        outcome.apart,
    )


def _history(polish: Polish, run: Run) -> Host:
    """Return the objectives in the caller's terms: a sum of squares for the textbook estimators."""
    history = run.history[:, 0]
    if polish.settings.selection == "none":
        history = polish.survey.rows.n_counted * (download(polish.space.total).sum() - history)
    return history * polish.candidate.scaled.unit**2
