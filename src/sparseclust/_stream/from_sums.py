"""The model that running sums earn: one M step over all columns."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._array.device import HOST, Host
from .._array.ops import TINY, unit_length
from .._data.levels import levels_of, whole_categories
from .._methods import covariances
from .._methods.cmeans import CMeans
from .._methods.covariances import TiedDiagonal
from .._methods.ebic import Keep
from .._methods.feature_weights import L1Bound, Lasso, Unweighted
from .._methods.loop import Columns
from .._methods.means_lasso import MeansLasso
from .._methods.memberships import Possibilistic
from .._methods.models import CMeansModel, MixtureModel, Model
from .._refine.few_columns import markers_in_turn
from .._refine.results import importances
from .._refine.running import Running, Tally
from .._search.penalty import n_tested, penalty_for
from .._search.plan import Plan


class Earned(NamedTuple):
    """Arrays span all columns of the running transform."""

    model: Model
    centers: Host  # (c, p), transformed
    weights: Host  # (p,): what a squared difference counts for in the labels
    importances: Host
    objective: float
    settings: dict[str, Any]  # those that have changed


def earned(
    running: Running, clusters: Tally, old: Model, plan: Plan, categories: Host | None
) -> Earned:
    """`old` is the model so far, under the running transform."""
    whole = clusters.pooled
    transform = running.transform
    columns = Columns(
        mean=whole.means[0],
        variance=whole.within + TINY,
        floor=np.minimum(running.floor, 0.9 * whole.within) + TINY,
        origin=transform.column_step(np.zeros(transform.width)),
        n_rows=running.n_effective,
        n_tested=n_tested(transform.width, clusters.stats.known is not None),
        levels=levels_of(categories, transform.columns, HOST),
    )
    if isinstance(old, MixtureModel):
        return _mixture(running, clusters, old, plan, columns, categories)
    return _cmeans(running, clusters, old, plan, columns, categories)


def _cmeans(
    running: Running,
    clusters: Tally,
    old: CMeansModel,
    plan: Plan,
    columns: Columns,
    categories: Host | None,
) -> Earned:
    assert isinstance(plan.method, CMeans)
    rule = plan.method.weight_rule
    c, p = clusters.means.shape
    variance = columns.variance
    varies = variance > 1e-12 * (columns.mean**2 + TINY) + 2 * TINY
    between = clusters.stats.between()
    explained = np.minimum(between, variance - columns.floor) / variance * varies
    explained = explained if columns.levels is None else columns.levels.mean(explained, variance)
    # Columns keep the deviations that the scaling gave them, however the later rows spread.
    held = variance if running.spread is None else running.spread**2
    settings: dict[str, Any] = {}
    if isinstance(rule, Lasso):
        penalty = penalty_for(rule, explained, columns.n_rows, max(c, 2), columns.n_tested)
        settings["penalty"] = max(penalty, running.least_penalty)
        rule = replace(rule, penalty=settings["penalty"])
    if rule == L1Bound(None):
        lasso = Lasso(penalty_for(Lasso(None), explained, columns.n_rows, max(c, 2), p))
        settings["l1_bound"] = max(float(lasso(held, explained).weights.sum()), 1)
        rule = L1Bound(settings["l1_bound"])
    weights, gain = rule(held, explained)
    if c == 1:
        weights = old.transform.spread_out(old.weights, p)
    elif not isinstance(rule, Unweighted):
        kept = _few(weights > 0, weights, clusters, running, categories)
        weights = unit_length(kept * (weights if running.frozen is None else running.frozen))
    is_flat = running.frozen is not None or isinstance(rule, Unweighted)
    shares = importances(gain if is_flat else weights, (weights > 0) & (varies | ~varies.any()))
    objective = float(weights @ gain) * old.unit**2
    metric = weights
    if isinstance(rule, Unweighted):
        objective = float(clusters.scatter.sum()) * old.unit**2
    elif running.spread is not None and c > 1:
        metric = weights * np.where(varies, held / variance, 1)

    means = (running.soft or clusters).means
    sizes = clusters.mass / clusters.mass.sum()
    centers = running.center_rule(means, sizes[:, None], metric, columns)
    at = np.flatnonzero(metric)
    model = replace(
        old,
        transform=running.transform.select(at),
        centers=centers[:, at],
        weights=metric[at],
        shares=sizes,
    )
    settings["weights"] = weights / max(np.linalg.norm(weights), 1)
    return Earned(model, centers, metric, shares, objective, settings)


def _mixture(
    running: Running,
    clusters: Tally,
    old: MixtureModel,
    plan: Plan,
    columns: Columns,
    categories: Host | None,
) -> Earned:
    soft = running.soft
    assert soft is not None
    has_gaps = soft.stats.known is not None
    sums = soft.cells * soft.means
    stats = covariances.Stats(
        sizes=clusters.mass[None],
        counts=soft.mass[None, :, None],
        sums=sums[None],
        squares=(soft.scatter + (sums * soft.means).sum(axis=0))[None],
        known=soft.cells[None] if has_gaps else None,
        n_known=clusters.cells.sum(axis=0)[None] if has_gaps else None,
    )
    varies = columns.variance > 1e-12 * (columns.mean**2 + TINY) + 2 * TINY
    columns = replace(columns, floor=np.maximum(running.floor, 1e-12))
    lasso = MeansLasso.in_z_scores(stats, columns).among(varies)
    penalty = plan.means_penalty
    settings = {}
    kept = varies
    if penalty is not None and len(soft.mass) > 1:
        if penalty.lam is not None:
            lasso = lasso.on_paper_scale(clusters.mass.sum(), running.transform.slopes(0.0))
        support = lasso.support(penalty.value, penalty.max_features)
        kept = _few(support.kept & varies, 1 / columns.variance, clusters, running, categories)
        settings["penalty" if penalty.lam is None else "lam"] = support.penalty
    fit = TiedDiagonal(Keep(kept)).fit(stats, stats.sums, columns)
    centers, variances = fit.means[0], fit.covariances[0]
    if settings and penalty is not None and not penalty.refit:
        centers = lasso.shrunk(support._replace(kept=kept))
    at = np.flatnonzero(varies)
    model = replace(
        old,
        transform=running.transform.select(at),
        centers=centers[:, at],
        covariances=variances[at],
        proportions=(clusters.mass + covariances.TRACE) / clusters.mass.sum(),
    )
    shares = importances(lasso.gain, kept)
    return Earned(model, centers, kept / variances, shares, math.nan, settings)


def _few(
    kept: Host, weights: Host, clusters: Tally, running: Running, categories: Host | None
) -> Host:
    """Stay with about as many markers as the fit found enough."""
    if running.most_columns is None or kept.sum() <= running.most_columns:
        return kept
    rank = markers_in_turn(clusters.stats, kept * (weights if running.frozen is None else 1))
    few = kept & (rank < running.most_columns)
    return whole_categories(few, categories, running.transform.columns)


def with_scales_of(model: Model, old: Model, within: Host, old_within: Host) -> Model:
    """Carry over what is in units of distance, as the weights and the clusters' spread change."""
    if isinstance(model, MixtureModel):
        assert isinstance(old, MixtureModel)
        ratios = _cube_root_moments(np.ones(len(model.variances))) / _cube_root_moments(
            np.ones(len(old.variances))
        )
        return replace(model, outlier_scale=model.outlier_scale * ratios[:, None])
    assert isinstance(old, CMeansModel)
    new_terms, old_terms = model.weights * within + TINY, old.weights * old_within + TINY
    if model.outlier_scale is not None:
        ratios = _cube_root_moments(new_terms) / _cube_root_moments(old_terms)
        model = replace(model, outlier_scale=model.outlier_scale * ratios[:, None])
    if isinstance(rule := model.membership, Possibilistic):
        gamma = rule.gamma * new_terms.sum() / old_terms.sum()
        model = replace(model, membership=replace(rule, gamma=gamma))
    return model


def _cube_root_moments(terms: Host) -> Host:
    """Return the mean and deviation of the cube root of a sum of scaled chi-squares."""
    spread = 2 / 9 * np.sum((terms / terms.sum()) ** 2)
    return np.cbrt(terms.sum()) * np.array([1 - spread, math.sqrt(spread)])
