"""How far rows are from the boundaries between a candidate's clusters."""

import numpy as np

from .._array.device import Host
from .._array.ops import TINY
from .candidates import Candidate


def margins(candidate: Candidate) -> Host:
    """Return how far each row is from each boundary of its cluster (c, n).

    0 is on the boundary, and 1/2 as far as the centre. A row's own cluster has infinity.
    """
    own = candidate.labels
    rows = np.arange(len(own))
    centers = (candidate.centers - candidate.centers[0]) * np.sqrt(candidate.weights, dtype=float)
    inner = centers @ centers.T
    apart = np.diag(inner)[:, None] + np.diag(inner) - 2 * inner
    along = (candidate.distances - candidate.distances[own, rows]) / (2 * apart[:, own] + TINY)
    along[own, rows] = np.inf
    return along


def near_boundary(candidate: Candidate) -> Host:
    """Return how near each row is to a boundary, from 0 to 1. Halving a Gaussian gives 0.2."""
    return np.exp(-(np.minimum(margins(candidate).min(axis=0) / 0.2, 8) ** 2))
