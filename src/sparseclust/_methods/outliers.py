"""The outlier score: a robust z-score of the cube root of a squared distance."""

import numpy as np

from .._array.device import Array, Host, namespace
from .._array.ops import nearest, one_hot

THRESHOLD = 3.5
_ENOUGH_ROWS = 20
_LEAST_SPREAD = 0.05


def outlier_score(squared: Array, scale: Array) -> Array:
    """Return scores (n,) from squared distances (c, n), on the nearest cluster's scale."""
    own = scale @ one_hot(nearest(squared), squared.shape[0], squared)
    return (namespace(squared).min(squared, axis=0) ** (1 / 3) - own[0, :]) / own[1, :]


def outlier_scale(squared: Host, labels: Host, weights: Host | None, c: int) -> Host:
    """Return each cluster's median and spread (2, c). Small clusters take those of all rows."""
    roots = np.cbrt(squared)
    weights = np.ones(len(labels)) if weights is None else weights

    def scale(rows: Host | slice) -> tuple[float, float]:
        middle = _median(roots[rows], weights[rows])
        spread = 1.4826 * _median(np.abs(roots[rows] - middle), weights[rows])
        return middle, max(spread, _LEAST_SPREAD)

    pooled = scale(slice(None))
    members = (labels == k for k in range(c))
    return np.array([scale(rows) if rows.sum() >= _ENOUGH_ROWS else pooled for rows in members]).T


def _median(values: Host, weights: Host) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
