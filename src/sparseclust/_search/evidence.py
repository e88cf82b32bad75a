"""How much a partition of the sample explains, and how clear its clusters stand."""

import numpy as np

from .._array.device import Host
from .._array.ops import TINY
from .._data.blocks import Block
from .._data.cluster_stats import ClusterStats
from .boundaries import margins
from .candidates import Candidate
from .likelihood import Saving, diagonal_saving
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
    means = ClusterStats.of(powers, candidate.labels, c).means
    deviation = np.sqrt(np.maximum(means[:, c:] - means[:, :c] ** 2, TINY))
    return np.where(np.eye(c, dtype=bool), np.inf, means[:, :c] / deviation)
