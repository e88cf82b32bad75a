"""A whole fit of the weighted family: search, polish, soften, report."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._backend import Host
from .._model import Clusters, Result, importances, numbering, over_all_columns
from .._rows.sample import Sample
from .._rows.survey import Survey
from .._rows.tally import Tally, tally
from .._search.judge import Judge
from .._search.n_clusters import choose_n_clusters
from .._settings import Settings
from .gap import gap_curve
from .memberships import Hard
from .polish import Polish
from .search import Candidate, Search
from .soften import Soft, ladder, soften
from .solver import Run
from .weights import Bound, Fixed, Lasso, WeightRule


def lasso_search(judge: Judge, c: int, settings: Settings, rng: np.random.Generator) -> Search:
    """Return the search of these settings; an automatic L1 bound begins with the lasso's."""
    if settings.selection == "l1_bound" and settings.l1_bound is None:
        settings = replace(settings, selection="penalty")
    return Search(judge, c, settings, rng)


def fit_weighted(
    survey: Survey, sample: Sample, settings: Settings, rng: np.random.Generator
) -> Result:
    judge = Judge(sample)
    candidate, scores = choose_n_clusters(
        judge, lambda c: lasso_search(judge, c, settings, rng).best(), settings
    )
    c = candidate.state.centers.shape[1]
    attributes: dict[str, Any] = {
        "evidence_": judge.evidence(candidate.labels, c) if c > 1 else 0.0
    }
    if scores is not None:
        attributes["n_clusters_scores_"] = scores
    if settings.selection == "l1_bound" and settings.l1_bound is None:
        bound = sample.n_columns**0.5
        if c > 1:
            curve, candidate = gap_curve(lasso_search(judge, c, settings, rng), candidate)
            bound = curve.l1_bound
        settings = replace(settings, l1_bound=bound)
    return finish(Polish(survey, sample, candidate, settings), attributes)


def finish(polish: Polish, attributes: dict[str, Any]) -> Result:
    """Fit all rows, and gather the fitted attributes."""
    survey, settings, c = polish.survey, polish.settings, polish.c
    if settings.membership == "hard":
        if (
            settings.centers is not None
            and not polish.candidate.relaxed
            and (polish.sample.is_whole or not polish.selects)
        ):
            polish.start_from(settings.centers)
        run, hard = polish.run(settings.max_iter, settings.tol)
        model, centers, notes = polish.model(Hard()), hard, []
        gain = polish.units * (polish.explained - polish.penalty)
    else:
        soft, gain = _soften(polish)
        run, model = soft.run, polish.model(soft.membership)
        both = tally(survey, polish.space.rows, model.pulls(polish.space.rows))
        hard, centers = Tally(both.mass[:c], both.means[:c]), Tally(both.mass[c:], both.means[c:])
        attributes = attributes | {"m_": soft.membership.m}
        notes = (
            []
            if soft.apart
            else [
                f"Cluster centres ran together at m={settings.m:g}; use a smaller m, or m='auto'."
            ]
        )

    rows, frame = polish.space.rows, polish.frame
    order = numbering(model, rows, settings.centers is not None)
    in_units = centers.in_units(survey)
    straight = model.frame.select(~model.frame.bent)
    in_units[:, straight.columns] = straight.backward(model.centers[:, ~model.frame.bent])
    model, kept = model.reordered(order), polish.weights > 0
    graded = polish.weights if polish.selects and not polish.candidate.relaxed else gain
    history = _history(polish, run)
    if settings.selection == "none":
        history[-1] = model.loss(rows)
    attributes = attributes | {
        "cluster_centers_": in_units[order],
        "feature_weights_": over_all_columns(
            survey, frame, polish.weights / np.linalg.norm(polish.weights)
        ),
        "feature_importances_": over_all_columns(survey, frame, importances(graded, kept)),
        "scaling_": polish.candidate.scaled.name,
        "relaxed_": polish.candidate.relaxed,
        "objective_history_": history,
    }
    if settings.selection != "none":
        attributes[f"{settings.selection}_"] = settings.l1_bound or polish.penalty
    std = over_all_columns(survey, survey.frame, survey.frame.scale)
    clusters = Clusters(hard.mass[order], hard.in_units(survey)[order], std)
    return Result(
        model,
        rows,
        clusters,
        over_all_columns(survey, frame, kept),
        attributes,
        run.converged,
        notes,
    )


def _soften(polish: Polish) -> tuple[Soft, Host]:
    """Return the soft fit of all rows, and the columns' gains under the hard one."""
    settings, candidate = polish.settings, polish.candidate
    usual = replace(settings, max_iter=Settings.max_iter, tol=Settings.tol)
    if polish.selects or not (polish.sample.frame.width == polish.frame.width and polish.c > 1):
        polish.run(usual.max_iter, 1e-2)
    hard, gain = polish.state(), polish.units * (polish.explained - polish.penalty)
    if not polish.selects:
        hard = replace(hard, weights=polish.rule()(polish.space.total, hard.explained)[0])
    memberships = ladder(polish.space, hard, settings)
    if len(memberships) > 1 and not polish.sample.has_all_rows:
        space = candidate.scaled.space
        tried = ladder(space, candidate.state, settings)
        found = soften(
            space,
            candidate.state,
            _rule_on_sample(candidate, settings),
            tried,
            replace(usual, tol=1e-2),
        )
        memberships = memberships[tried.index(found.membership) :]
    start = None
    if settings.centers is not None and not polish.selects:
        start = replace(
            hard, centers=polish.space.rows.put(polish.frame.forward(settings.centers)[None])
        )
    soft = soften(polish.space, hard, polish.rule(), memberships, settings, start)
    polish.accept(soft.run)
    return soft, gain


def _rule_on_sample(candidate: Candidate, settings: Settings) -> WeightRule:
    if settings.selection == "none" or candidate.relaxed:
        return Fixed(candidate.state.weights)
    return Lasso(candidate.penalty) if settings.l1_bound is None else Bound(settings.l1_bound)


def _history(polish: Polish, run: Run) -> Host:
    """Return the objectives in the caller's terms: a sum of squares for the textbook estimators."""
    history = run.history[:, 0]
    if polish.settings.selection == "none":
        history = polish.survey.n_counted * (
            float(polish.space.rows.place.xp.sum(polish.space.total)) - history
        )
    return history * polish.candidate.scaled.unit**2
