"""Rows that would mislead: those far out and alone set every scale, and copies pose as groups."""

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from .._array.device import Host
from .shapes import Shapes

TRIMMING_CUT = 2.0  # times the squared distance that the inliers are within
FEWEST_ROWS = 4  # that lie far out together and are a group
_FAR = 4.0  # times the median squared norm; nearer rows are not looked at
_GAP = 8.0  # times the median squared norm, which is twice the usual distance between rows
_ISOLATION = 1 / 16  # of its squared norm; a row with nearer neighbours is one of a far group
_TIED = 0.1  # the share of every column's values that must repeat, before rows are compared
_CONTINUOUS = 0.6  # distinct values of a column for each distinct row, if repeats are no chance
_FEWEST_ORIGINALS = 33  # distinct rows; fewer may be so many exact groups
_ROWS_AT_ONCE = 256


def lone_rows(Z: Host, shapes: Shapes) -> Host:
    """Return the mask of rows with no neighbours nearby. A far group's rows have some."""
    n = len(Z)
    lone = np.zeros(n, bool)
    # A scale for each side of the median, so that the long tail of a skewed column is not far.
    below = shapes.median - shapes.quantiles[4]
    above = shapes.quantiles[-5] - shapes.median
    usable = (below > 0) & (above > 0) & (shapes.spike < 0.25)
    if n < 10 * (FEWEST_ROWS - 1) or not usable.any():
        return lone
    Y = Z[:, usable] - shapes.median[usable].astype(Z.dtype)
    Y /= np.where(Y < 0, below[usable].astype(Y.dtype), above[usable].astype(Y.dtype))
    norms = np.einsum("ij,ij->i", Y, Y, dtype=float)
    typical = max(np.median(norms), usable.sum())
    far = np.flatnonzero(norms > _FAR * typical)
    for start in range(0, len(far), _ROWS_AT_ONCE):
        rows = far[start : start + _ROWS_AT_ONCE]
        distances = euclidean_distances(Y[rows], Y, squared=True)
        gap = np.partition(distances, FEWEST_ROWS - 1, axis=1)[:, FEWEST_ROWS - 1]
        least = np.maximum(_GAP * typical, _ISOLATION * norms[rows])
        lone[rows] = gap > least
    return lone


def repeated_rows(X: Host, shapes: Shapes) -> Host:
    """Return the mask of rows that repeat a continuous one, as after a join or a bootstrap.

    They would make a tight group of any row. One that is repeated far more than most is one.
    """
    none = np.zeros(len(X), bool)
    if shapes.tied.min() < _TIED:
        return none
    X = X[:, np.argsort(shapes.tied, kind="stable")[:8]]
    _, first, which, counts = np.unique(
        X, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    is_continuous = X.shape[1] > 1 and len(np.unique(X[:, 0])) > _CONTINUOUS * len(first)
    if len(first) < _FEWEST_ORIGINALS or not is_continuous:
        return none
    copies = (counts < max(0.05 * len(X), 5 * np.median(counts)))[which.ravel()]
    copies[first] = False
    return copies
