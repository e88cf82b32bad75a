"""The size and mean of each cluster over all columns, and the order of the clusters."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._array.device import Array, Host, namespace, to_host
from .._array.ops import download
from .blocks import Block
from .dataset import Dataset, Kernel


class _Sums(NamedTuple):
    mass: Array
    values: Array


@dataclass(frozen=True)
class ClusterStats:
    mass: Host  # (c,): rows, or their total weight
    means: Host  # (c, p), transformed

    def between(self) -> Host:
        """Return each column's variance between the clusters."""
        share = self.mass / self.mass.sum()
        return share @ (self.means - share @ self.means) ** 2


def cluster_stats(over: Dataset, data: Dataset, memberships: Kernel) -> ClusterStats:
    """Add up `over` by the memberships (c, n) that a kernel gives the same rows in `data`."""
    summed: Callable[[Block], Block]
    seen: Callable[[Block], Block]
    if over.transform is data.transform and over.weights is data.weights:
        summed = seen = _unchanged
    else:
        summed = over.transform.on(data.device, data.dtype)
        seen = data.transform.on(data.device, data.dtype)
        data = replace(over.raw(), dtype=data.dtype)

    def kernel(block: Block) -> _Sums:
        u = block.weigh(memberships(seen(block)))
        return _Sums(namespace(u).sum(u, axis=-1), summed(block).sums(u))

    sums = data.reduce(kernel)
    mass = download(sums.mass)
    return ClusterStats(mass, download(sums.values) / np.where(mass > 0, mass, 1)[:, None])


def order_of_appearance(data: Dataset, labels: Kernel, c: int) -> Host:
    """Return the clusters in the order in which their first rows come; empty ones last."""
    return np.argsort(np.min(data.each(partial(_first_rows, labels, c)), axis=0), kind="stable")


def _first_rows(labels: Kernel, c: int, data: Dataset) -> Host:
    first = np.full(c, np.inf)
    for rows, block in data.placed_blocks():
        seen, at = np.unique(to_host(labels(block)), return_index=True)
        first[seen] = np.minimum(first[seen], data.first_row + rows.start + at)
        if np.isfinite(first).all():
            break
    return first


def _unchanged(block: Block) -> Block:
    return block
