"""Projections of the sample in which groups may show. k-means on each gives a start.

Among many noise columns, k-means++ on the table itself sees only noise.
"""

import math

import numpy as np

from .._array.device import Host
from .._array.ops import one_hot, unit_length
from .._data.blocks import Block
from .._data.cluster_stats import ClusterStats
from .._numerics import kmeans
from .._numerics.graphs import spectral_embedding
from .._numerics.principal import principal_scores
from .partition import Partition
from .representations import Representation
from .space import Space

PAIRED_COLUMNS = 1024  # whose correlations are all taken; the cost is their square
_RESTART_COLUMNS = 256  # the heaviest; a restart is for signals in few columns


def leading(representation: Representation, c: int) -> Host:
    return representation.scores[:, : c - 1]


def direction(representation: Representation, c: int) -> Host:
    return unit_length(representation.directions[:, : 2 * c + 4])


def spectral(representation: Representation, c: int) -> Host:
    return spectral_embedding(representation.graph(c), c)


def consensus(labels: Host, c: int) -> Host:
    """Project on how often rows share a cluster in the partitions (s, n)."""
    indicators = one_hot(labels, c, np.empty(0, np.float32)).reshape(-1, labels.shape[1])
    return principal_scores(indicators.T, None, c)


def column_projections(space: Space, c: int) -> list[Host]:
    """Project on the columns with two modes, the clumpy, the wide and the correlated ones."""
    shapes = space.shapes
    few = max(c, math.ceil(math.sqrt(space.sample.n_columns)))
    two_modes = np.argsort(-(shapes.skewness**2 + 1) / shapes.kurtosis, kind="stable")
    continuous = two_modes[np.argsort(shapes.tied[two_modes] > 0.5, kind="stable")]
    clumpy = np.argsort(-shapes.clumpiness, kind="stable")
    n_clumpy = np.count_nonzero(shapes.clumpiness > shapes.clumpiness.max() / 3)
    subsets = (
        continuous[: 2 * few],
        clumpy[: min(max(n_clumpy, 1), few)],
        np.argsort(-space.standard.slopes(0.0), kind="stable")[:few],
        _correlated(space.Z, continuous[:PAIRED_COLUMNS])[:few],
    )
    return [principal_scores(space.Z[:, at], space.weights, c - 1) for at in subsets]


def _correlated(Z: Host, columns: Host) -> Host:
    """Return those of the columns that follow another beyond chance, closest first.

    A few such columns among hundreds are too weak to turn a principal axis.
    """
    Y = Z[:, columns]
    correlations = np.abs(Y.T @ Y) / len(Y)
    np.fill_diagonal(correlations, 0)
    closest = correlations.max(axis=0)
    chance = -math.expm1(-5 * math.log(len(columns) + 1) / len(Y))
    order = np.argsort(-closest, kind="stable")
    return columns[order[: max(np.count_nonzero(closest**2 > chance), 2)]]


def on_kept_columns(partition: Partition, q: int) -> Host:
    """Project on the columns that a fit has kept, where most of the noise is gone."""
    space = partition.problem.space.inliers
    if partition.scaling.transform.width > len(space.sample.columns) and space.embedded:
        return space.embedded.sample.X[:, :q]
    at = np.searchsorted(partition.scaling.transform.columns, space.sample.columns)
    weights = partition.weights[at]
    strength = weights * (partition.explained[at] if partition.is_relaxed else 1)
    kept = np.argsort(-strength, kind="stable")[: min(np.count_nonzero(weights), _RESTART_COLUMNS)]
    # Halfway to equal weights, so that the restart can leave the fit's own optimum.
    Y = space.under(partition.scaling).Z[:, kept] * np.abs(strength[kept]) ** 0.25
    return principal_scores(Y.astype(space.Z.dtype), space.weights, q)


def on_other_columns(partition: Partition, q: int) -> Host:
    """Project on what a fit leaves of the columns. One with perfect gaps can hide all the rest."""
    space = partition.problem.space.inliers
    c = len(partition.centers)
    explained = ClusterStats.of(Block(space.Z, space.weights), partition.labels, c).between()
    return principal_scores(space.Z * np.maximum(1 - explained, 0) ** 2, space.weights, q)


def most_separated(space: Space, c: int) -> Host:
    """Return the best partition (n,) that EM with one shared covariance reaches.

    It starts from single whitened axes and windows of them: groups behind correlated noise come
    after its axes.
    """
    P = space.whitened.block.Z
    Z = space.Z
    q = P.shape[1]
    # An axis carries whatever its signal resembles by chance; its heaviest columns do not.
    loadings = P[:, :q].T @ Z
    least = np.sort(np.abs(loadings), axis=1)[:, -math.ceil(math.sqrt(Z.shape[1])), None]
    lines = Z @ np.where(np.abs(loadings) >= least, loadings, 0).T
    windows = [(0, c + 1), (0, 2 * c + 2)]
    windows += [(j, j + c - 1) for j in (1, 2, 3) if 1 < c - 1 <= P.shape[1] - j]
    projections = [lines[:, j : j + 1] for j in range(q)] + [P[:, a:b] for a, b in windows]
    n_axes = np.r_[np.arange(q) + c + 1, [b + (a > 0) for a, b in windows]]
    labels = kmeans.cluster(projections, space.weights, c, k=c)
    first = space.whitened.separation(labels, c, n_axes, steps=3)
    leaders = np.argsort(-first.nats, kind="stable")[:3]
    last = space.whitened.separation(first.labels[leaders], c, n_axes[leaders], steps=10)
    return last.labels[last.nats.argmax()]
