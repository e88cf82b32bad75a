"""The k-means or c-means that a stream's sums give: one M step over all columns."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..._array.ops import TINY, unit_length
from ..._methods.feature_weights import L1Bound, Lasso, Unweighted
from ..._methods.memberships import Possibilistic
from ..._methods.models import CMeansModel
from ..._numerics.penalty import penalty_for
from ..from_sums import FromSums, StreamSums, rescaled_outliers
from ..plan import Plan
from ..results import importances


def from_sums(sums: StreamSums, old: CMeansModel, plan: Plan) -> FromSums:
    running = sums.running
    clusters = sums.clusters
    columns = sums.columns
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
        kept = sums.few(weights > 0, weights)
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
    return FromSums(_rescaled(model, old, sums), centers, metric, shares, objective, settings)


def _rescaled(model: CMeansModel, old: CMeansModel, sums: StreamSums) -> CMeansModel:
    """Carry over what is in units of distance, as the weights and the clusters' spread change."""
    terms = model.weights * sums.clusters.within[model.transform.columns] + TINY
    old_terms = old.weights * sums.old_within + TINY
    if model.outlier_scale is not None:
        model = replace(
            model, outlier_scale=rescaled_outliers(model.outlier_scale, terms, old_terms)
        )
    if isinstance(rule := model.membership, Possibilistic):
        gamma = rule.gamma * terms.sum() / old_terms.sum()
        model = replace(model, membership=replace(rule, gamma=gamma))
    return model.unscaled()
