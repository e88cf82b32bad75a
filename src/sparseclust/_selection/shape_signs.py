"""Plain signs, in a small neighbour graph, that centres have missed the groups' shape or number."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from .._array.device import Host
from .._data.blocks import Block
from .._data.cluster_stats import ClusterStats
from .._methods.kernels import relative_distances
from .._numerics.graphs import neighbor_graph
from .._numerics.margins import margins
from .._search.space import Space

_FEW_COLUMNS = 8  # in more, no neighbour graph of so few rows shows a shape plainly
_MOST_COLUMNS = 256
_ROWS = 800  # in which shapes are looked for
_ROWS_OF_A_CLUSTER = 256  # in which finer groups are
_CLUSTERS = 3  # the largest, in which they are
_NEIGHBORS = 8
_SHARE = 0.1  # of a cluster or of a part, that counts
_APART = 2.8  # the margin of finer groups; halves of a uniform have 1.73


def are_convex(space: Space, kept: Host, labels: Host) -> bool:
    """Tell otherwise if clusters join pieces of unlinked parts, which no centres tell apart."""
    columns = kept | (len(kept) <= _FEW_COLUMNS)  # k-means may drop one column of a ring
    if not 1 < columns.sum() <= _FEW_COLUMNS or len(labels) < 10 * _NEIGHBORS:
        return True
    if space.shapes.spike[columns].max() > 1 - _SHARE:
        return True  # the rest of a column that is mostly one value trails off in parts
    some = _some(np.flatnonzero(~space.copies), _ROWS)
    P = _points(space, some, columns)
    parts = connected_components(neighbor_graph(P, _NEIGHBORS), directed=False)[1]
    shared = np.zeros((parts.max() + 1, labels.max() + 1))
    np.add.at(shared, (parts, labels[some]), 1)
    counts = shared >= _SHARE * np.maximum(shared.sum(axis=0), shared.sum(axis=1, keepdims=True))
    counts &= shared >= _NEIGHBORS
    is_cut = counts.sum(axis=1, keepdims=True) > 1
    joins = counts.sum(axis=0) > 1
    if not (counts & is_cut & joins).any():
        return True
    return bool(np.mean(_to_means(P, parts).argmin(axis=0) != parts) < _SHARE / 2)


def have_finer_groups(space: Space, kept: Host, labels: Host) -> bool:
    largest = np.argsort(-np.bincount(labels), kind="stable")[: _CLUSTERS * kept.any()]
    members = (np.flatnonzero((labels == k) & ~space.copies) for k in largest)
    return any(_falls_apart(_points(space, _some(x, _ROWS_OF_A_CLUSTER), kept)) for x in members)


def _points(space: Space, rows: Host, columns: Host) -> Host:
    """Spread discrete values over their step, or each would be a part of its own."""
    at = np.flatnonzero(columns)[:_MOST_COLUMNS]
    noise = np.random.default_rng(0).random((len(rows), len(at))) - 0.5
    return space.Z[np.ix_(rows, at)] + space.shapes.step[at] * noise


def _falls_apart(P: Host) -> bool:
    """Tell whether rows that choose each other as neighbours make several parts, far apart."""
    if len(P) < 4 * _NEIGHBORS:
        return False
    parts = connected_components(neighbor_graph(P, _NEIGHBORS) > 0.75, directed=False)[1]
    sizes = np.bincount(parts)
    is_inside = (sizes >= _NEIGHBORS)[parts]
    if is_inside.mean() < 0.6 or sizes.max() > (1 - 2 * _SHARE) * is_inside.sum():
        return False
    labels = np.unique(parts[is_inside], return_inverse=True)[1]
    return bool(np.median(margins(_to_means(P[is_inside], labels), labels).nearest) > _APART)


def _to_means(P: Host, labels: Host) -> Host:
    """(c, n): the relative distances of the rows to the means of their parts."""
    block = Block(P)
    centers = ClusterStats.of(block, labels, int(labels.max()) + 1).means
    return relative_distances(block, centers, np.ones(P.shape[1], P.dtype))


def _some(rows: Host, most: int) -> Host:
    return np.random.default_rng(0).permutation(rows)[:most]
