"""The size and mean of each cluster over all columns, and the order of the clusters."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from .._array.device import Array, Host, namespace, to_host
from .._array.ops import arange, at_most, download
from .blocks import Block, LabelSums
from .dataset import Dataset, Kernel, Placed


@dataclass(frozen=True)
class ClusterStats:
    mass: Host  # (c,): rows, or their total weight
    means: Host  # (c, p), transformed

    @classmethod
    def from_sums(cls, mass: Host, sums: Host) -> "ClusterStats":
        """Take each cluster's weight (c, 1) and sums (c, p)."""
        return cls(mass[:, 0], sums / np.where(mass > 0, mass, 1))

    @classmethod
    def of(cls, block: Block, labels: Host, c: int) -> "ClusterStats":
        """Add up a block on the host by its labels (n,)."""
        return cls.from_sums(*block.sums_by_label(labels, c))

    def between(self) -> Host:
        """Return each column's variance between the clusters."""
        share = self.mass / self.mass.sum()
        return share @ (self.means - share @ self.means) ** 2


def cluster_stats(
    over: Dataset, data: Dataset, sums: Callable[[Block, Block], LabelSums]
) -> ClusterStats:
    """Add up `over` by cluster. `sums` takes a block of `data` and the same rows of `over`."""
    over, scale = over.unscaled()
    summed = over.transform.on(data.device, data.dtype)
    seen = data.transform.on(data.device, data.dtype)
    rows = replace(over.raw(), dtype=data.dtype)
    totals = rows.reduce(lambda block: sums(seen(block), summed(block)))
    return ClusterStats.from_sums(download(totals.counts), download(totals.sums) / scale)


def order_of_appearance(data: Dataset, labels: Kernel, c: int) -> Host:
    """Return the clusters in the order in which their first rows come; empty ones last."""
    return np.argsort(np.min(data.each(partial(_first_rows, labels, c)), axis=0), kind="stable")


def _first_rows(labels: Kernel, c: int, data: Dataset) -> Host:
    def visit(run: Iterable[Placed]) -> Host:
        first = np.full(c, np.inf)
        for rows, block in run:
            own = _first_positions(labels(block), c)
            first = np.minimum(first, data.first_row + rows.start + own)
            if np.isfinite(first).all():
                break
        return first

    def collect(parts: Iterable[Host]) -> Host:
        first = np.full(c, np.inf)
        for part in parts:
            first = np.minimum(first, part)
            if np.isfinite(first).all():
                break
        return first

    # Unless the rows are sorted, the first block shows every cluster.
    first = visit(islice(data.placed_blocks(), 1))
    return first if np.isfinite(first).all() else data.scan(visit, collect)


def _first_positions(labels: Array, c: int) -> Host:
    """Return where each label (n,) first comes, or infinity. Only c numbers are read."""
    xp = namespace(labels)
    labels = xp.astype(labels, xp.int16)  # which NumPy sorts by counting
    order = xp.argsort(labels, stable=True)
    ordered = xp.take(labels, order)
    clusters = xp.astype(arange(c, labels), xp.int16)
    at = at_most(xp.searchsorted(ordered, clusters), labels.shape[0] - 1)
    found = to_host(xp.where(xp.take(ordered, at) == clusters, xp.take(order, at), -1))
    return np.where(found < 0, np.inf, found)
