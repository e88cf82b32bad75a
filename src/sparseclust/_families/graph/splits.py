"""Ever finer partitions of a graph. Each step splits off the branch of a tree that costs least.

The tree is the average linkage of a short random walk. It only proposes the branches.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from ..._array.device import Host
from ..._numerics.graphs import Graph
from .cuts import polished

_STEPS = 4  # of the walk
_POLISHED_NODES = 60  # from which a split is worth moving some of them
_POLISH_STEPS = 6


class Split(NamedTuple):
    nodes: Host  # that leave their cluster
    cost: float  # the share of the links that are cut, over that of chance, with the fee
    bare_cost: float  # without it


@dataclass(frozen=True)
class Branches:
    """Each is a range of the nodes, in the order in which the tree lays them out."""

    graph: Graph
    mass: Host  # of each node's rows
    least: float  # the mass that a cluster must have
    order: Host
    starts: Host
    stops: Host
    links: sparse.coo_array  # each once
    joints: Host  # for each link, the place at which its ends' branches meet

    @classmethod
    def of(cls, graph: Graph, mass: Host, least: float) -> Self:
        m = graph.shape[0]
        merges = hierarchy.linkage(_walk_distances(graph), "average")
        order = hierarchy.leaves_list(merges)
        pairs = merges[:, :2].astype(int)
        starts = np.r_[np.argsort(order), np.zeros(m - 1, int)]
        for i, first in enumerate(pairs[:, 0]):
            starts[m + i] = starts[first]
        stops = starts + np.r_[np.ones(m), merges[:, 3]].astype(int)
        links = sparse.triu(graph, 1, "coo")
        merges[:, 2] = np.arange(m - 1)
        a, b = links.row.astype(int), links.col.astype(int)
        meeting = hierarchy.cophenet(merges)[a * (2 * m - a - 3) // 2 + b - 1].astype(int)
        return cls(graph, mass, least, order, starts, stops, links, starts[pairs[meeting, 1]])

    def best_split(self, inside: Host, fee: float) -> Split | None:
        """Take the mask of a cluster's nodes."""
        m = len(inside)
        links = self.links
        own = inside[links.row] & inside[links.col]
        weights = links.data[own]
        degree = np.bincount(links.row[own], weights, m) + np.bincount(links.col[own], weights, m)
        joined = np.r_[0, np.bincount(self.joints[own], weights, m).cumsum()]
        cut = self._totals(degree) - 2 * (joined[self.stops] - joined[self.starts + 1])
        mass = self.mass * inside
        size = self._totals(mass)
        allowed = np.minimum(size, mass.sum() - size) >= self.least
        if not allowed.any():
            return None
        cost = self._cost(cut + fee, size, mass.sum())
        best = np.flatnonzero(allowed)[cost[allowed].round(9).argmin()]
        nodes = np.flatnonzero(inside)
        sides = np.isin(nodes, self.order[self.starts[best] : self.stops[best]]).astype(int)
        graph = self.graph[nodes][:, nodes]
        if len(nodes) >= _POLISHED_NODES:
            moved = polished(graph, sides, _POLISH_STEPS)
            sides = moved if np.bincount(moved, mass[nodes]).min() >= self.least else sides
        own_cut = sides @ (graph @ (1 - sides))
        costs = self._cost(own_cut + np.array([fee, 0]), mass[nodes] @ sides, mass.sum())
        return Split(nodes[sides > 0], *costs.tolist())

    def _totals(self, values: Host) -> Host:
        running = np.r_[0, values[self.order].cumsum()]
        return running[self.stops] - running[self.starts]

    def _cost(self, cut: Host, size: Host, whole: float) -> Host:
        return cut / self.graph.sum() * self.mass.sum() * whole / (size * (whole - size) + 1e-12)


def refinements(branches: Branches, labels: Host, fee: float) -> Iterator[tuple[Host, Split]]:
    """Yield partitions with one more cluster each, for as long as some cluster can be split.

    Every split costs a `fee`, a share of the graph's weight, lest a few near copies be a cluster.
    """
    fee *= branches.graph.sum()
    best = [branches.best_split(labels == k, fee) for k in range(int(labels.max()) + 1)]
    while splits := [(x.cost, k, x) for k, x in enumerate(best) if x is not None]:
        _, k, split = min(splits)
        labels = labels.copy()
        labels[split.nodes] = len(best)
        yield labels, split
        best.append(branches.best_split(labels == len(best), fee))
        best[k] = branches.best_split(labels == k, fee)


def _walk_distances(graph: Graph) -> Host:
    degree = graph.sum(axis=1).astype(np.float32) + 1e-12
    walk = sparse.csr_array(graph / degree, dtype=np.float32)
    first = graph.astype(np.float32).tocoo()
    total = first.toarray()
    for _ in range(_STEPS - 1):
        total = walk @ total
        total[first.coords] += first.data
    total /= degree
    total /= degree[:, None]
    similarity = squareform(total, checks=False).astype(float)
    return np.subtract(similarity.max(), similarity, out=similarity)
