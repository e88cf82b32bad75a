"""The mixture that a stream's sums give: one M step over all columns."""

import math
from dataclasses import replace

import numpy as np

from ..._array.ops import TINY
from ..._methods import covariances
from ..._methods.covariances import TiedDiagonal
from ..._methods.ebic import Keep
from ..._methods.means_lasso import MeansLasso
from ..._methods.models import MixtureModel
from ..from_sums import FromSums, StreamSums, rescaled_outliers
from ..plan import Plan
from ..results import importances


def from_sums(sums: StreamSums, old: MixtureModel, plan: Plan) -> FromSums:
    running = sums.running
    clusters = sums.clusters
    columns = sums.columns
    soft = running.soft
    assert soft is not None
    has_gaps = soft.stats.known is not None
    totals = soft.cells * soft.means
    stats = covariances.Stats(
        sizes=clusters.mass[None],
        counts=soft.mass[None, :, None],
        sums=totals[None],
        squares=(soft.scatter + (totals * soft.means).sum(axis=0))[None],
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
        kept = sums.few(support.kept & varies, 1 / columns.variance)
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
        outlier_scale=rescaled_outliers(
            old.outlier_scale, np.ones(len(at)), np.ones(len(old.variances))
        ),
        proportions=(clusters.mass + covariances.TRACE) / clusters.mass.sum(),
    )
    shares = importances(lasso.gain, kept)
    return FromSums(model, centers, kept / variances, shares, math.nan, settings)
