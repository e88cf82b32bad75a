"""Merging many small clusters one pair at a time gives a partition for every number at once."""

from typing import NamedTuple

import numpy as np

from .._array.device import Host
from . import config


class Tree(NamedTuple):
    """Of k leaves. Each array is indexed by the number of clusters, from 0 to k."""

    members: Host  # (k + 1, k): each leaf's cluster, named by one of its leaves
    costs: Host  # (k + 1,): of the merge that leaves one cluster fewer

    def labels(self, leaves: Host, c: int) -> Host:
        return np.unique(self.members[c], return_inverse=True)[1][leaves]

    def jumps(self) -> Host:
        """Return how much dearer the next merge is than the last, as logarithms (k,).

        To join two groups costs far more than to join two halves of one.
        """
        costs = self.costs + 1e-13 * self.costs.max() + 1e-30
        return np.r_[0, 0, -np.diff(np.log(costs[2:]))]

    def plain_number(self, most: int) -> int:
        """Return the last number with a large jump, or 0. Families of groups give earlier ones."""
        return int(np.flatnonzero(np.r_[True, self.jumps()[1 : most + 1] > config.PLAIN_JUMP])[-1])

    def odds_against(self, c: int, most: int) -> dict[int, float]:
        """Rate every number by its jump, below the one that has been found right."""
        jumps = self.jumps()
        return {k: 0.0 if k == c else min(jumps[k] - jumps[c], -0.1) for k in range(2, most + 1)}


def merge_tree(centers: Host, sizes: Host, size_power: float = 1.0) -> Tree:
    """Follow Ward's rule. A lower power of the sizes lets a small, far cluster stay longer."""
    centers = centers.astype(float)
    sizes = sizes + 1e-9
    k = len(sizes)

    def costs_of(i: int) -> Host:
        offsets = centers - centers[i]
        own = np.vecdot(offsets, offsets) / (1 / sizes + 1 / sizes[i]) ** size_power
        own[i] = np.inf
        return own

    pairs = np.array([costs_of(i) for i in range(k)])
    members = np.tile(np.arange(k), (k + 1, 1))
    costs = np.zeros(k + 1)
    gone = np.zeros(k, bool)
    for c in range(k, 1, -1):
        i, j = divmod(int(pairs.argmin()), k)
        costs[c] = pairs[i, j]
        members[c - 1] = np.where(members[c] == j, i, members[c])
        sizes[i] += sizes[j]
        centers[i] += (centers[j] - centers[i]) * (sizes[j] / sizes[i])
        gone[j] = True
        pairs[j] = pairs[:, j] = np.inf
        pairs[i] = pairs[:, i] = np.where(gone, np.inf, costs_of(i))
    return Tree(members, costs)
