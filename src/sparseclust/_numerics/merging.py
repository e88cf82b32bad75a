"""Merging clusters pair by pair, which gives a partition for every smaller number at once."""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from .._array import threads
from .._array.device import Host
from .._array.ops import TINY
from .._data.blocks import Block
from .._data.cluster_stats import ClusterStats

_COSTS_AT_ONCE = 1 << 18


class Merges(NamedTuple):
    """Of k leaves, cheapest first. A cluster is named by one of its leaves."""

    k: int
    pairs: Host  # (m, 2): the first takes in the second
    costs: Host  # (m,)

    def owners(self, c: int) -> Host:
        """Return each leaf's cluster (k,), numbered from 0, when c are left."""
        owners = np.arange(self.k)
        for first, second in self.pairs[: self.k - c][::-1]:
            owners[second] = owners[first]
        return np.unique(owners, return_inverse=True)[1]

    def jumps(self) -> Host:
        """Return how much dearer the next merge is than the last, by the number left (k,).

        To join two groups costs far more than to join two halves of one. These are logarithms.
        """
        costs = np.maximum(self.costs[::-1], 0) + 1e-13 * self.costs.max() + 1e-30
        return np.r_[0, 0, -np.diff(np.log(costs))]


def merges(centers: Host, sizes: Host, c: int = 1, noise: float | None = None) -> Merges:
    """Merge mutually nearest clusters until c are left: by Ward's rule, or by likelihood.

    Ward's rule would rather halve a large group than keep a small one, and more so as rows are
    added. The classification likelihood also charges for naming each row's cluster, so a merge pays
    once the variance exceeds ward / (2 naming), whatever the sizes. Given `noise`, a row's mean
    squared distance from its centre, the cost is that ratio, less what chance adds to ward.
    """
    centers = centers.astype(float)
    sizes = sizes + 1e-9
    k = len(sizes)
    names = np.arange(k)
    heights = np.full(k, -np.inf)
    pairs = [np.empty((0, 2), int)]
    costs = [np.empty(0)]
    partner, cost = _cheapest_partners(centers, sizes, names, noise)
    while (excess := len(sizes) - c) > 0:
        own = np.arange(len(sizes))
        # A pair that has only each other may still cost more than all the merges that are needed.
        is_cheap = cost <= np.partition(cost, excess)[excess]
        first = own[(partner[partner] == own) & (own < partner) & is_cheap]
        first = first if first.size else own[[cost.argmin()]]  # rounding hid the best pair
        first = first[np.argsort(cost[first], kind="stable")[: max(excess // 3, 1)]]
        second = partner[first]
        heights[first] = np.maximum.reduce([cost[first], heights[first], heights[second]])
        pairs.append(np.column_stack([names[first], names[second]]))
        costs.append(heights[first])
        sizes[first] += sizes[second]
        shares = sizes[second] / sizes[first]
        centers[first] += (centers[second] - centers[first]) * shares[:, None]
        changed = np.zeros(len(sizes), bool)
        changed[first] = changed[second] = True
        stays = np.ones(len(sizes), bool)
        stays[second] = False
        # Under Ward's rule, a merged cluster is no nearer to a third than both its parts are.
        stale = np.flatnonzero((changed | changed[partner] | (noise is not None))[stays])
        centers, sizes, cost, names, heights = (
            x[stays] for x in (centers, sizes, cost, names, heights)
        )
        partner = (np.cumsum(stays) - 1)[partner[stays]]
        if len(sizes) > c:
            partner[stale], cost[stale] = _cheapest_partners(centers, sizes, stale, noise)
    order = np.argsort(np.concatenate(costs), kind="stable")
    return Merges(k, np.concatenate(pairs)[order], np.concatenate(costs)[order])


def merged_centers(centers: Host, sizes: Host, c: int, noise: float | None = None) -> Host:
    owners = merges(centers, sizes, c, noise).owners(c)
    return ClusterStats.of(Block(centers.astype(float), sizes + 1e-9), owners, c).means


def _cheapest_partners(
    centers: Host, sizes: Host, which: Host, noise: float | None
) -> tuple[Host, Host]:
    norms = np.vecdot(centers, centers)
    inverse = 1 / sizes

    def cheapest(own: Host) -> tuple[Host, Host]:
        cost = (-2 * centers[own]) @ centers.T
        cost += norms[own, None] + norms
        cost /= inverse[own, None] + inverse
        if noise is not None:
            both = sizes[own, None] + sizes
            naming = -xlogy(sizes, sizes / both) - xlogy(both - sizes, 1 - sizes / both)
            cost = (cost - noise) / (2 * naming + TINY)
        cost[np.arange(len(own)), own] = np.inf
        return cost.argmin(axis=1), cost.min(axis=1)

    size = max(_COSTS_AT_ONCE // len(sizes), 1)
    if len(which) <= size:
        return cheapest(which)
    found = threads.each(cheapest, (which[i : i + size] for i in range(0, len(which), size)))
    partners, costs = zip(*found, strict=True)
    return np.concatenate(partners), np.concatenate(costs)
