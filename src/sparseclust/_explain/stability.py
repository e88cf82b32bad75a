"""How much of a fit survives when the rows are resampled."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics.cluster import contingency_matrix

from .. import _fit
from .._array.device import Array, Host, to_host
from .._array.random import Seed, make_rng
from .._array.threads import own_threads
from .._data.dataset import Dataset
from .._estimators.attributes import exported
from .._estimators.base import BaseClusterer
from .._estimators.checks import check_integer, check_number
from .._estimators.columns import for_schema
from .._estimators.wording import aligned, html_block, html_row, printable
from .._search.workbench import Workbench
from .comparing import compared_rows, labels_of, require_estimator

_HOLDS = 0.85
_CUT = 0.7
_COLUMNS_SHOWN = 15


@dataclass(frozen=True, repr=False)
class Stability:
    """What resampling leaves of a fit. It prints as two tables.

    Arrays are of the type, and on the device, of X.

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

    def __repr__(self) -> str:
        return "\n\n".join("\n".join([title, *aligned(rows)]) for title, rows in self._tables())

    def _repr_html_(self) -> str:
        tables = (
            f"<b>{title}</b><table>{html_row('th', head)}"
            f"{''.join(html_row('td', row) for row in rows)}</table>"
            for title, (head, *rows) in self._tables()
        )
        return html_block("".join(tables))

    def _tables(self) -> list[tuple[str, list[tuple[str, ...]]]]:
        clusters = [
            (str(k), f"{x:.0%}", "holds" if x >= _HOLDS else "may be a cut" if x < _CUT else "fair")
            for k, x in enumerate(to_host(self.cluster_jaccard))
        ]
        frequency = to_host(self.feature_frequency)
        ever = np.count_nonzero(frequency)
        shown = np.argsort(-frequency, kind="stable")[: min(ever, _COLUMNS_SHOWN)]
        columns = [(printable(str(self.feature_names[j])), f"{frequency[j]:.0%}") for j in shown]
        return [
            (
                "How well each cluster comes back (slices of one long cloud can hold too)",
                [("cluster", "overlap", "verdict"), *clusters],
            ),
            (
                f"The columns kept most often ({ever:,} are kept at least once)",
                [("column", "kept in"), *columns],
            ),
        ]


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

    Parameters
    ----------
    estimator : a sparseclust estimator
        It is not changed. Clusters are numbered as in it if it is fitted, and otherwise as in a
        fit on all rows. Every resample keeps that number of clusters.
    X : array of shape (n_samples, n_features)
    n_resamples : int, default=20
    fraction : float, default=0.8
        The share of the rows that a resample draws, without replacement.
    sample_weight : array of shape (n_samples,), optional
    random_state : int or numpy.random.Generator, optional
        By default the estimator's.

    Returns
    -------
    Stability

    Examples
    --------
    >>> from sparseclust import LassoKMeans, datasets
    >>> X, y, informative = datasets.make_shifted_groups(shift=4, random_state=0)
    >>> found = stability(LassoKMeans(3, random_state=0), X, n_resamples=5)
    >>> found.cluster_jaccard.tolist(), found.feature_frequency[:5].tolist()
    ([1.0, 1.0, 1.0], [1.0, 1.0, 1.0, 1.0, 1.0])
    """
    require_estimator(estimator)
    n_resamples = check_integer("n_resamples", n_resamples, 1)
    fraction = check_number("fraction", fraction, "(0, 1)")
    rng = make_rng(estimator.random_state if random_state is None else random_state)
    whole = estimator
    if not hasattr(whole, "labels_"):
        whole = clone(estimator).fit(X, sample_weight=sample_weight)
    c = whole.n_clusters_
    given = whole._read(X, sample_weight)
    data = replace(given.data.raw(), guarded=False, is_needed=None)
    data.each(Dataset.require_finite)
    plan = for_schema(replace(whole._plan(), n_clusters=c), whole._schema)
    data = whole._admit(data, plan)

    rows = compared_rows(data, rng)
    reference = labels_of(whole._model, rows, data.dtype)
    kept = np.zeros(whole.n_features_in_)
    overlap = np.zeros(c)
    size = max(round(fraction * data.n_counted), c)
    for _ in range(n_resamples):
        with data.device.computing(), own_threads():
            bench = Workbench.of([_resampled(data, size, rng)], plan.request, rng)
            partition = _fit.best_partition(bench, plan, rng)
            fitted = _fit.refine(partition, plan, rng)
        kept += whole._schema.totals(fitted.clusters.support.astype(int)) > 0
        overlap += _best_overlaps(reference, labels_of(fitted.model, rows, fitted.data.dtype), c)
    return Stability(
        exported(kept / n_resamples, given.output_device, given.output_dtype),
        exported(overlap / n_resamples, given.output_device, given.output_dtype),
        whole._column_names(),
    )


def _resampled(data: Dataset, size: int, rng: np.random.Generator) -> Dataset:
    """Leave rows out by a weight of zero, so that no source has to be copied."""
    drawn = data.counted(rng.choice(data.n_counted, size, replace=False))
    is_drawn = np.zeros(data.n_rows, bool)
    is_drawn[drawn] = True
    return data.keeping(is_drawn)


def _best_overlaps(reference: Host, labels: Host, c: int) -> Host:
    both = contingency_matrix(reference, labels)
    either = both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both
    best = np.zeros(c)
    best[np.unique(reference)] = (both / either).max(axis=1)
    return best
