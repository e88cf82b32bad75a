"""Whether a partition of the sample shows groups, and how clear its clusters stand."""

import math

import numpy as np
from scipy.spatial.distance import pdist, squareform

from .._array.device import Host
from .._array.ops import TINY, one_hot
from .._data.blocks import Block
from .._data.cluster_stats import ClusterStats
from .._data.principal import principal_scores
from . import config
from .boundaries import margins
from .candidates import Candidate
from .likelihood import Saving, diagonal_saving, whiten
from .space import Space


def dependence(space: Space, labels: Host, c: int, steps: int = 1) -> Saving:
    """Score partitions on normal scores, where only the dependence between columns is left."""
    block = Block(space.normal_scores, space.weights)
    sample = space.sample
    return diagonal_saving(block, labels, c, 0.01, sample.n_effective, sample.n_columns, steps)


def shape(space: Space, labels: Host, c: int, steps: int = 1) -> Saving:
    """Score partitions on the values, which also sees groups in one column or on a grid."""
    block = Block(space.Z, space.weights)
    floor = np.maximum(space.shapes.floor, 1e-6)
    sample = space.sample
    return diagonal_saving(block, labels, c, floor, sample.n_effective, sample.n_columns, steps)


def evidence(space: Space, labels: Host, c: int) -> float:
    """Return the nats that speak for groups in a partition (n,); at most 0 if none do."""
    if c == 1:
        return 0.0
    nats = _evidence(space, labels[None], c)
    if nats <= 0 and space.embedded is not None:
        return max(nats, _evidence(space.embedded, labels[None], c))
    return nats


def _evidence(space: Space, labels: Host, c: int) -> float:
    """Dependence counts if its columns also separate the rows, and shape if there is a valley."""
    dependent = dependence(space, labels, c, steps=2)
    nats = float(dependent.nats[0])
    if nats > 0:
        apart = _separation(space, "standard", dependent.kept[0], labels, c)
        if apart <= 0 and space.asinh is not None:
            # A few wild values can swamp the linear columns.
            apart = _separation(space, "asinh", dependent.kept[0], labels, c)
        if apart > 0:
            return nats
        nats = apart
    shaped = shape(space, labels, c, steps=2)
    if shaped.nats[0] > 0 and _valley(space, shaped.kept[0], labels[0], c) > config.VALLEY:
        return float(shaped.nats[0])
    return nats


def _separation(space: Space, scaling: str, columns: Host, labels: Host, c: int) -> float:
    """Return the separation on these columns alone, where a weak signal is not diluted."""
    weights = space.fair_weights
    scores = principal_scores(space.scaled(scaling).Z[:, columns], weights, c - 1)
    cloud = whiten(scores, weights, space.sample.n_effective, trim=0)
    n_axes = np.array([1, cloud.n_axes])
    return float(cloud.separation(labels.repeat(2, axis=0), c, n_axes, price=0.5).nats.max())


def _valley(space: Space, columns: Host, labels: Host, c: int) -> float:
    """Return the largest z-score of a dip in the rows halfway from a centre to its nearest."""
    Y = space.Z[:, columns].astype(float)
    # Spread discrete values over their step, or every gap between two of them is a valley.
    step = np.minimum(space.shapes.step[columns], math.sqrt(2 * math.pi))
    Y += step * (np.random.default_rng(0).random(Y.shape) - 0.5)
    block = Block(Y, space.fair_weights)
    members = block.weigh(one_hot(labels, c, Y))
    mass = members.sum(axis=1)
    centers = block.sums(members)[mass > 0] / mass[mass > 0, None]
    if len(centers) < 2:
        return -math.inf
    neighbor = np.argsort(squareform(pdist(centers)), axis=1, kind="stable")[:, 1]
    lines = centers[neighbor] - centers
    lines /= np.maximum(np.vecdot(lines, lines), TINY)[:, None]
    along = block.dot(lines) - np.vecdot(lines, centers)[:, None]
    here, middle, there = (block.weigh(abs(along - at) < 1 / 6).sum(axis=1) for at in (0, 0.5, 1))
    ends = np.minimum(here, there)
    return float(((ends - middle) / np.sqrt(ends + middle + 1)).max())


def stands_clear(space: Space, candidate: Candidate, clearance: float, fewest_rows: float) -> bool:
    """Tell whether every cluster is this many of its standard deviations from every boundary.

    Halving a Gaussian gives 1.32, and halving a uniform 1.73. A discrete or mostly-zero column
    can be cut cleanly, so it proves nothing.
    """
    sizes = np.bincount(candidate.labels, space.fair_weights, len(candidate.distances))
    if sizes.min() < fewest_rows or is_discrete(space, candidate):
        return False
    return bool(clearances(space, candidate).min() > clearance)


def is_discrete(space: Space, candidate: Candidate) -> bool:
    """Tell whether discrete or mostly-zero columns have a say in a candidate's distances."""
    discrete = np.maximum(space.shapes.floor, space.shapes.spike > 0.25)
    return bool(candidate.usage(space.sample.columns) @ discrete > 0.01)


def clearances(space: Space, candidate: Candidate) -> Host:
    """Return how many of its deviations each cluster is from its boundary with each (c, c)."""
    c = len(candidate.distances)
    along = margins(candidate).T
    along[np.arange(len(along)), candidate.labels] = 0
    powers = Block(np.c_[along, along * along], space.fair_weights)
    means = ClusterStats.from_sums(*powers.sums_by_label(candidate.labels, c)).means
    deviation = np.sqrt(np.maximum(means[:, c:] - means[:, :c] ** 2, TINY))
    return np.where(np.eye(c, dtype=bool), np.inf, means[:, :c] / deviation)
