"""How far clusters stand from the boundaries between them."""

from typing import NamedTuple

import numpy as np

from .._array.device import Host
from .._array.ops import TINY
from .._data.blocks import Block
from .._data.cluster_stats import ClusterStats

_BORROWED_ROWS = 2  # at the pair's variance, so that a cluster of one row has a deviation too


class Margins(NamedTuple):
    """Along the line between two centres, in the metric of the distances."""

    between: Host  # (c, c): their distance over the sum of their deviations; infinite for a = b
    positions: Host  # (n, c): each row's, from 0 at its own centre to 1 at the other

    @property
    def nearest(self) -> Host:
        """Each cluster's least (c,). Halves of a Gaussian have 1.32, and of a uniform 1.73."""
        return self.between.min(axis=1)


def margins(distances: Host, labels: Host, weights: Host | None = None) -> Margins:
    """Take squared distances (c, n), up to a term for each row, and the rows' clusters (n,)."""
    c, n = distances.shape
    leads = (distances - distances[labels, np.arange(n)]).T
    weights = None if weights is None else weights.astype(leads.dtype)
    means = ClusterStats.of(Block(leads, weights), labels, c).means
    # Two centres' squared distance is what the rows of either lead by, on average.
    apart = np.maximum(means + means.T, TINY)
    np.fill_diagonal(apart, 1)
    positions = np.clip((means[labels] - leads) / apart[labels], -1e6, 1e6)
    sizes = np.bincount(labels, minlength=c)[:, None]
    squares = sizes * ClusterStats.of(Block(positions**2, weights), labels, c).means
    pooled = (squares + squares.T + 0.01) / (sizes + sizes.T + 0.01)
    deviation = np.sqrt((squares + _BORROWED_ROWS * pooled) / (sizes + _BORROWED_ROWS))
    between = 1 / (deviation + deviation.T)
    np.fill_diagonal(between, np.inf)
    return Margins(between, positions)
