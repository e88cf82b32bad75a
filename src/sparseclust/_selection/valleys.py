"""What lies between each two clusters, seen along the line from one centre to the other."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from .._array.device import Host
from .._array.ops import TINY
from .._data.blocks import Block
from .._data.cluster_stats import ClusterStats
from .._numerics.margins import margins

_RIDGE = 0.02  # of the mean variance within the clusters, so that no flat axis is blown up


class Valleys(NamedTuple):
    """Symmetric (c, c), for the clusters that hold rows."""

    depth: Host  # the z-score of the dip in the rows halfway between two centres
    margin: Host  # as in `Margins`
    sizes: Host  # (c,), in rows

    def among(self, clusters: Host) -> "Valleys":
        pairs = np.ix_(clusters, clusters)
        return Valleys(self.depth[pairs], self.margin[pairs], self.sizes[clusters])

    def links(self) -> tuple[Host, Host]:
        """Return the depths and the margins that join all clusters, on logarithmic scales."""
        if len(self.sizes) < 2:
            return np.zeros(1), np.zeros(1)
        joining = np.clip(_spanning_links(self.margin), 0.5, 6)
        return np.arcsinh(_spanning_links(self.depth)), np.log(joining)


def valleys(P: Host, labels: Host, weights: Host | None) -> Valleys:
    """Measure points P (n, d), in units of their covariance within the clusters."""
    labels = np.unique(labels, return_inverse=True)[1]
    c = int(labels.max()) + 1
    weights = np.ones(len(P)) if weights is None else weights
    stats = ClusterStats.of(Block(P.astype(float), weights), labels, c)
    residuals = P - stats.means[labels]
    within = (residuals.T * weights) @ residuals / weights.sum()
    ridge = _RIDGE * np.trace(within) / len(within) + 1e-12 * stats.between().sum() + TINY
    slopes = np.linalg.solve(within + ridge * np.eye(len(within)), stats.means.T).T
    distances = np.vecdot(slopes, stats.means)[:, None] - 2 * slopes @ P.T
    found = margins(distances, labels, weights)

    def rows_near(position: float) -> Host:
        is_near = np.abs(found.positions - position) < 1 / 6
        block = Block(is_near.astype(np.float32), weights.astype(np.float32))
        return block.sums_by_label(labels, c).sums.astype(float)

    here = rows_near(0)
    middle = rows_near(0.5)
    middle = middle + middle.T
    ends = np.minimum(here, here.T)
    depth = (ends - middle) / np.sqrt(ends + middle + 1)
    return Valleys(depth, found.between, np.bincount(labels))


def _spanning_links(between: Host) -> Host:
    """Return the c - 1 lowest links that join all clusters, rising. The last is the best cut."""
    links = squareform(between, checks=False)
    return linkage(links - links.min(), "single")[:, 2] + links.min()
