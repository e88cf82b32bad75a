"""The outlier score: a robust z-score of the cube root of a squared distance."""

import numpy as np

from .._arrays import nearest, one_hot
from .._backend import Array, Host, namespace

THRESHOLD = 3.5
_ENOUGH_ROWS = 20
_LEAST_SPREAD = 0.05


def outlier_score(squared: Array, scale: Array) -> Array:
    """Return scores (n,) from squared distances (c, n), on the nearest cluster's scale."""
    own = scale @ one_hot(nearest(squared), squared.shape[0], squared)
    return (namespace(squared).min(squared, axis=0) ** (1 / 3) - own[0, :]) / own[1, :]


def outlier_scale(squared: Host, labels: Host, weights: Host | None, c: int) -> Host:
    """Return each cluster's median and spread (2, c). Small clusters take those of all rows."""
    roots, weights = np.cbrt(squared), np.ones(len(labels)) if weights is None else weights

    def scale(rows: Host | slice) -> tuple[float, float]:
        middle = _median(roots[rows], weights[rows])
        return middle, max(
            1.4826 * _median(np.abs(roots[rows] - middle), weights[rows]), _LEAST_SPREAD
        )

    pooled, members = scale(slice(None)), (labels == k for k in range(c))
    return np.array([scale(rows) if rows.sum() >= _ENOUGH_ROWS else pooled for rows in members]).T


def _median(values: Host, weights: Host) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
