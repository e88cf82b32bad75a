"""The tree that a fit keeps: its own clusters, merged above and split below."""

from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import cut_tree

from ..._array.device import Host
from ..._numerics.graphs import Graph
from ..running import Tally
from .cuts import between
from .splits import Branches, refinements


class Skeleton(NamedTuple):
    leaves: Host  # (m,): the leaf of each prototype
    linkage: Host  # of the leaves, in SciPy's form


@dataclass(frozen=True)
class Tree:
    """All that another cut needs. Its leaves are a few hundred small clusters."""

    leaves: Host  # (m,): the leaf of each prototype
    linkage: Host
    graph: Graph  # (m, m)
    squares: Host  # (m,): how far one row of each prototype is from a crowd
    rows: Tally  # of each leaf, over all columns in the caller's units
    raw: Host | None  # of each leaf, as in `Clusters`
    first_rows: Host  # of each leaf, the place of its first row among those of the others

    def cut(self, c: int) -> Host:
        """Return each leaf's cluster, numbered by first appearance."""
        labels = cut_tree(self.linkage, c)[:, 0] if len(self.linkage) else np.zeros(1, int)
        first = np.full(c, np.inf)
        np.minimum.at(first, labels, self.first_rows)
        return np.argsort(np.argsort(first, kind="stable"))[labels]


def skeleton(branches: Branches, labels: Host, fee: float, n_leaves: int) -> Skeleton:
    """Grow the tree around a partition of the prototypes, so that one cut gives just that."""
    c = int(labels.max()) + 1
    leaves = labels
    joins: list[tuple[int, int, float]] = []
    for finer, split in islice(refinements(branches, labels, fee), max(n_leaves - c, 0)):
        joins.append((int(leaves[split.nodes[0]]), int(finer.max()), split.cost))
        leaves = finer
    k = int(leaves.max()) + 1
    nodes = list(range(k))
    sizes = [1] * k
    linkage = np.empty((k - 1, 4))
    for i, (a, b, cost) in enumerate([*joins[::-1], *_merges(branches, labels, fee)]):
        sizes[a] += sizes[b]
        linkage[i] = *sorted([nodes[a], nodes[b]]), -np.log(cost), sizes[a]
        nodes[a] = k + i
    # A height tells how much more weakly two branches are linked than those of the first merge.
    heights = np.maximum.accumulate(linkage[:, 2])
    linkage[:, 2] = heights - heights[:1] + 1e-6 * np.arange(1, k)
    return Skeleton(leaves, linkage)


def _merges(branches: Branches, labels: Host, fee: float) -> list[tuple[int, int, float]]:
    """Join the two clusters that it would cost most to part, until one is left."""
    links = between(branches.graph, labels) / branches.graph.sum()
    shares = np.bincount(labels, branches.mass) / branches.mass.sum()
    is_open = np.triu(np.ones(links.shape, bool), 1)
    found = []
    while is_open.any():
        cost = (links + fee) * np.add.outer(1 / shares, 1 / shares)
        a, b = divmod(int(np.where(is_open, cost, -1).argmax()), len(cost))
        found.append((a, b, float(cost[a, b])))
        links[a] += links[b]
        links[:, a] += links[:, b]
        shares[a] += shares[b]
        is_open[b] = is_open[:, b] = False
    return found
