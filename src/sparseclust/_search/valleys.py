"""What lies between each two clusters, seen along the line from one centre to the other."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from .._array.device import Host
from .._array.ops import TINY
from .._data.blocks import Block
from .._data.cluster_stats import ClusterStats

_RIDGE = 0.02  # of the mean variance within the clusters, so that no flat axis is blown up


class Valleys(NamedTuple):
    """Symmetric (c, c), for the clusters that hold rows."""

    depth: Host  # the z-score of the dip in the rows halfway between two centres
    clearance: Host  # their distance over the sum of their deviations; 1.32 in a halved Gaussian
    sizes: Host  # (c,), in rows

    def among(self, clusters: Host) -> "Valleys":
        pairs = np.ix_(clusters, clusters)
        return Valleys(self.depth[pairs], self.clearance[pairs], self.sizes[clusters])

    def links(self) -> tuple[Host, Host]:
        """Return the depths and the clearances that join all clusters, on logarithmic scales."""
        if len(self.sizes) < 2:
            return np.zeros(1), np.zeros(1)
        clearances = np.clip(_spanning_links(self.clearance), 0.5, 6)
        return np.arcsinh(_spanning_links(self.depth)), np.log(clearances)


def valleys(P: Host, labels: Host, weights: Host | None) -> Valleys:
    """Measure points P (n, d), in units of their covariance within the clusters."""
    labels = np.unique(labels, return_inverse=True)[1]
    c = int(labels.max()) + 1
    weights = np.ones(len(P)) if weights is None else weights
    stats = ClusterStats.of(Block(P.astype(float), weights), labels, c)
    residuals = P - stats.means[labels]
    within = (residuals.T * weights) @ residuals / weights.sum()
    ridge = _RIDGE * np.trace(within) / len(within) + 1e-12 * stats.between().sum() + TINY
    white = np.linalg.inv(np.linalg.cholesky(within + ridge * np.eye(len(within)))).T
    centers = stats.means @ white
    norms = np.vecdot(centers, centers)
    apart = np.maximum(norms[:, None] + norms - 2 * centers @ centers.T, 1e-6)

    # 0 is at a row's own centre, and 1 at the other.
    along = (residuals @ white).astype(np.float32) @ centers.T.astype(np.float32)
    along -= along[np.arange(len(P)), labels, None]
    along /= apart.astype(np.float32)[labels]

    def total(values: Host) -> Host:
        block = Block(values.astype(np.float32, copy=False), weights.astype(np.float32))
        return block.sums_by_label(labels, c).sums.astype(float)

    here = total(np.abs(along) < 1 / 6)
    middle = total(np.abs(along - 0.5) < 1 / 6)
    middle = middle + middle.T
    ends = np.minimum(here, here.T)
    # A cluster of few rows borrows the deviation of all.
    sizes = np.bincount(labels)[:, None]
    variance = total(along * along) / stats.mass[:, None]
    deviation = np.sqrt((sizes * variance + 2 / apart) / (sizes + 1))
    depth = (ends - middle) / np.sqrt(ends + middle + 1)
    return Valleys(depth, 1 / (deviation + deviation.T), sizes[:, 0])


def _spanning_links(between: Host) -> Host:
    """Return the c - 1 lowest links that join all clusters, rising. The last is the best cut."""
    links = squareform(between, checks=False)
    return linkage(links - links.min(), "single")[:, 2] + links.min()
