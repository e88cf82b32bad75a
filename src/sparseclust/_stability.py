"""How much of a fit survives when the rows are resampled."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics.cluster import contingency_matrix

from ._backend import HOST, Array, Host
from ._base import BaseClusterer, exported
from ._random import Seed, make_rng
from ._rows.frame import Frame
from ._rows.prepare import prepare
from ._rows.rows import Rows
from ._settings import check_integer, check_number

_COMPARED_ROWS = 20_000


@dataclass(frozen=True)
class Stability:
    """What resampling leaves of a fit. Arrays are of the type, and on the device, of X.

    Attributes
    ----------
    feature_frequency : array of shape (n_features,)
        The share of resamples that keep each column.
    cluster_jaccard : array of shape (n_clusters,)
        For each cluster of the fit on all rows, the mean Jaccard overlap with its best match in a
        resample's fit. Above about 0.85 a cluster holds together; below 0.7 it may be a cut.
    feature_names : list of str
    """

    feature_frequency: Array
    cluster_jaccard: Array
    feature_names: list[str]


def stability(
    estimator: BaseClusterer,
    X: Any,
    *,
    n_resamples: int = 20,
    fraction: float = 0.8,
    sample_weight: Any = None,
    random_state: Seed = None,
) -> Stability:
    """Refit on random subsets of the rows, and count which columns and clusters come back.

    Clusters are numbered as in the estimator if it is fitted, and otherwise as in a fit on all
    rows. Each resample draws `fraction` of the rows without replacement, and keeps the number of
    clusters. `random_state` defaults to the estimator's. The estimator is not changed.

    Examples
    --------
    >>> from sparseclust import LassoKMeans, datasets
    >>> X, y, informative = datasets.make_shifted_groups(shift=4, random_state=0)
    >>> found = stability(LassoKMeans(3, random_state=0), X, n_resamples=5)
    >>> found.cluster_jaccard.tolist(), found.feature_frequency[:5].tolist()
    ([1.0, 1.0, 1.0], [1.0, 1.0, 1.0, 1.0, 1.0])
    """
    if not isinstance(estimator, BaseClusterer):
        raise ValueError(f"Pass a sparseclust estimator; got {estimator!r}.")
    n_resamples = check_integer("n_resamples", n_resamples, 1)
    fraction = check_number("fraction", fraction, "(0, 1)")
    rng = make_rng(estimator.random_state if random_state is None else random_state)
    whole = (
        estimator
        if hasattr(estimator, "labels_")
        else clone(estimator).fit(X, sample_weight=sample_weight)
    )
    c, table = whole.n_clusters_, whole._read(X, sample_weight)
    table.rows.each(Rows.require_finite)
    settings = replace(whole._settings(), n_clusters=c)
    p, weights = table.rows.source.n_columns, table.rows.weights
    rows = whole._admit(replace(table.rows, frame=Frame.identity(p), guarded=False), settings)

    counted = np.arange(rows.n_rows) if weights is None else np.flatnonzero(weights)
    compared = rows.subset(
        np.sort(rng.choice(counted, min(len(counted), _COMPARED_ROWS), replace=False))
    )
    reference, kept, overlap = _labels(whole._model, compared), np.zeros(p), np.zeros(c)
    for _ in range(n_resamples):
        # Rows are left out by a weight of zero, so no source has to be copied.
        drawn, share = (
            rng.choice(counted, max(round(fraction * len(counted)), c), replace=False),
            np.zeros(rows.n_rows),
        )
        share[drawn] = 1 if weights is None else weights[drawn] / weights[drawn].mean()
        with rows.place.computing():
            survey, sample = prepare(replace(rows, weights=share), c, rng, narrow=settings.screens)
            result = whole._solve(survey, sample, settings, rng)
        kept += result.clusters.support
        overlap += _best_overlaps(reference, _labels(result.model, compared), c)
    frequency, jaccard = (
        exported(x / n_resamples, table.home, table.dtype) for x in (kept, overlap)
    )
    return Stability(frequency, jaccard, whole._column_names())


def _labels(model: Any, rows: Rows) -> Host:
    rows = rows.through(model.frame)
    with rows.place.computing():
        return rows.collect(model.labels(rows), HOST, "int64")


def _best_overlaps(reference: Host, labels: Host, c: int) -> Host:
    both, best = contingency_matrix(reference, labels), np.zeros(c)
    either = both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both
    best[np.unique(reference)] = (both / either).max(axis=1)
    return best
