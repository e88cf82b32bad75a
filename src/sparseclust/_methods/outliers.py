"""The outlier score: a robust z-score of the cube root of a squared distance."""

import numpy as np

from .._array.device import Array, Host, namespace
from .._array.ops import at_least, at_most, nearest, one_hot

THRESHOLD = 3.5
_ENOUGH_ROWS = 20
_FEWEST_ROWS = 4
_LEAST_SHARE = 1e-9


def outlier_score(squared: Array, scale: Array, known: Array | None = None) -> Array:
    """Return scores (n,) from squared distances (c, n), on the nearest cluster's scale."""
    own = scale @ one_hot(nearest(squared), squared.shape[0], squared)
    return z_score(namespace(squared).min(squared, axis=0), own, known)


def z_score(least: Array, own: Array, known: Array | None) -> Array:
    """Score squared distances (n,), each on its own scale (2, n).

    A row that knows a share (n,) of the columns is scaled up to all, and counts as less sure.
    """
    if known is None:
        return (least ** (1 / 3) - own[0, :]) / own[1, :]
    return ((least / at_least(known, _LEAST_SHARE)) ** (1 / 3) - own[0, :]) / own[1, :] * known**0.5


def row_flags(scores: Array) -> dict[str, Array]:
    """Return which rows are outliers, and how firmly each is in its cluster, from 1 down to 0."""
    return {
        "outliers": scores > THRESHOLD,
        "probabilities": at_most(at_least(1 - scores / THRESHOLD, 0.0), 1.0),
    }


def outlier_scale(squared: Host, known: Host, weights: Host | None, least_spread: float) -> Host:
    """Return each cluster's median and spread (2, c), from squared distances (c, n).

    Those of all rows are the least for a small cluster, and stand in for a tiny one's.
    """
    labels = squared.argmin(axis=0)
    roots = np.cbrt(squared.min(axis=0) / np.maximum(known, _LEAST_SHARE))
    weights = known if weights is None else weights * known
    return scale_of(roots, labels, len(squared), known, weights, least_spread)


def scale_of(
    roots: Host, labels: Host, c: int, known: Host, weights: Host, least_spread: float
) -> Host:
    """Like `outlier_scale`, from the cube root (n,) of each row's squared distance."""

    def scale(rows: Host | slice) -> tuple[float, float]:
        middle = _median(roots[rows], weights[rows])
        deviations = np.abs(roots[rows] - middle) * np.sqrt(known[rows])
        return middle, max(1.4826 * _median(deviations, weights[rows]), least_spread)

    pooled = scale(slice(None))

    def of_cluster(rows: Host) -> Host:
        own = np.array(scale(rows) if rows.sum() >= _FEWEST_ROWS else pooled)
        return own if rows.sum() >= _ENOUGH_ROWS else np.maximum(own, pooled)

    return np.array([of_cluster((labels == k) & (known > 0)) for k in range(c)]).T


def _median(values: Host, weights: Host) -> float:
    order = np.argsort(values)
    below = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(below, below[-1] / 2)]])
