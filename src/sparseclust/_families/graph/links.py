"""Prototypes of the sample, and the graph in which each row links its own to the next few."""

import numpy as np
from scipy import sparse

from ..._array import threads
from ..._array.device import Host
from ..._data.blocks import Block
from ..._data.cluster_stats import ClusterStats
from ..._data.column_stats import N_FARTHEST
from ..._data.draw import SAMPLE_ROWS
from ..._numerics.graphs import Graph, nearest_few
from ..._numerics.principal import generic_basis

MOST_PROTOTYPES = SAMPLE_ROWS + N_FARTHEST
_ROUNDS = 3
_LINKS = (10, 7)  # of a row that is a prototype, and of one among many
_DECAY = 1.5  # of a link's weight, over its mean length beyond the shortest
_UNEVEN = 0.5  # the power of the ratio of two ends' densities, by which a link weakens


def prototypes(P: Host, is_known: Host) -> Host:
    """Return each row's prototype: itself, or one of a rough k-means that starts at known rows."""
    # Equal rows are one, or they would link only to each other.
    _, first, owners = np.unique(P.round(4), axis=0, return_index=True, return_inverse=True)
    if len(first) <= MOST_PROTOTYPES:
        return np.argsort(np.argsort(first))[owners]
    first = np.sort(first)
    order = np.random.default_rng(0).permutation(first)
    centers = P[order[np.argsort(~is_known[order], kind="stable")[:MOST_PROTOTYPES]]]
    for _ in range(_ROUNDS):
        owners = np.unique(nearest_few(P, centers, 1)[0][:, 0], return_inverse=True)[1]
        centers = means_of(P, owners)
    return owners


def means_of(P: Host, owners: Host) -> Host:
    return ClusterStats.of(Block(P), owners, int(owners.max()) + 1).means


def linked(views: list[Host], owners: Host, weights: Host) -> Graph:
    """Add up the links of rows (n, d) in several views. A row's weigh as much as the row."""
    m = int(owners.max()) + 1
    k = max(min(_LINKS[len(owners) > 2 * MOST_PROTOTYPES], m // 5), 1)
    first, *others = threads.each(lambda P: _links(P, owners, weights, k), views)
    graph = sum(others, first) / len(views)
    return sparse.csr_array(graph + graph.T)


def _links(P: Host, owners: Host, weights: Host, k: int) -> Graph:
    centers = means_of(P, owners)
    # On a grid, rounding must not choose among neighbours that are equally far.
    centers += 1e-4 * P.std() * generic_basis(*centers.shape)
    ends, lengths = nearest_few(P, centers, k + 1)
    others = np.argsort(ends == owners[:, None], axis=1, kind="stable")[:, :k]
    ends, lengths = (np.take_along_axis(x, others, axis=1) for x in (ends, lengths))
    beyond = lengths - lengths[:, :1]
    strength = np.exp(-_DECAY * beyond / (beyond.mean(axis=1, keepdims=True) + 1e-12))
    # A sparse group's rows have their nearest in a dense one beside it, which has none in theirs.
    scale = np.bincount(owners, lengths.mean(axis=1)) / np.bincount(owners) + 1e-12
    ratio = scale[ends] / scale[owners, None]
    strength *= np.minimum(ratio, 1 / ratio) ** _UNEVEN * weights[:, None]
    shape = (len(centers), len(centers))
    return sparse.csr_array((strength.ravel() + 1e-9, (owners.repeat(k), ends.ravel())), shape)
