"""Rows that lie far out and alone. They would set every scale and take a cluster each."""

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from .._array.device import Host
from . import config
from .shapes import Shapes

_ROWS_AT_ONCE = 256


def find_strays(Z: Host, shapes: Shapes) -> Host:
    """Return the mask of rows with no neighbours nearby. A far group's rows have some."""
    n = len(Z)
    strays = np.zeros(n, bool)
    # A scale for each side of the median, so that the long tail of a skewed column is not far.
    below = shapes.median - shapes.quantiles[4]
    above = shapes.quantiles[-5] - shapes.median
    usable = (below > 0) & (above > 0) & (shapes.spike < 0.25)
    if n < 10 * config.STRAY_NEIGHBOR or not usable.any():
        return strays
    Y = Z[:, usable] - shapes.median[usable].astype(Z.dtype)
    Y /= np.where(Y < 0, below[usable].astype(Y.dtype), above[usable].astype(Y.dtype))
    norms = np.einsum("ij,ij->i", Y, Y, dtype=float)
    typical = max(np.median(norms), usable.sum())
    far = np.flatnonzero(norms > config.STRAY_NORM * typical)
    for start in range(0, len(far), _ROWS_AT_ONCE):
        rows = far[start : start + _ROWS_AT_ONCE]
        distances = euclidean_distances(Y[rows], Y, squared=True)
        gap = np.partition(distances, config.STRAY_NEIGHBOR, axis=1)[:, config.STRAY_NEIGHBOR]
        least = np.maximum(config.STRAY_GAP * typical, config.STRAY_ISOLATION * norms[rows])
        strays[rows] = gap > least
    return strays
