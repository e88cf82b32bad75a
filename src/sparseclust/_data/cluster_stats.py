"""The size and mean of each cluster over all columns, and the order of the clusters."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from .._array.device import Array, Host, namespace, to_host
from .._array.ops import TINY, arange, at_most, download
from .blocks import Block, LabelSums
from .dataset import Dataset, Kernel, Placed

_ROUNDING = 1e-10  # of a cluster's mass, that sums which cancel may leave


@dataclass(frozen=True)
class ClusterStats:
    mass: Host  # (c,): rows, or their total weight
    means: Host  # (c, p), transformed
    known: Host | None = None  # (c, p): the mass of the known cells, if some are missing

    @classmethod
    def from_sums(cls, mass: Host, sums: Host, known: Host | None = None) -> "ClusterStats":
        """Take each cluster's weight (c, 1) and sums (c, p)."""
        if known is None:
            return cls(mass[:, 0], sums / np.where(mass > 0, mass, 1))
        known = np.where(known > _ROUNDING * mass, known, 0)
        overall = sums.sum(axis=0) / np.maximum(known.sum(axis=0), TINY)
        return cls(mass[:, 0], np.where(known > 0, sums / np.maximum(known, TINY), overall), known)

    @classmethod
    def fetched(cls, totals: LabelSums, scale: Host | float = 1.0) -> "ClusterStats":
        """Take sums from any device, of columns that are yet to be divided by a scale."""
        parts = [x for x in totals if x is not None]
        p = totals.sums.shape[-1]
        joined = download(namespace(totals.sums).concat(parts, axis=-1))
        mass, sums, known = np.split(joined.reshape(joined.shape[-2:]), [1, 1 + p], axis=1)
        return cls.from_sums(mass, sums / scale, known if known.size else None)

    @classmethod
    def of(cls, block: Block, labels: Host, c: int) -> "ClusterStats":
        """Add up a block on the host by its labels (n,)."""
        return cls.from_sums(*block.sums_by_label(labels, c))

    def clusters(self, which: slice) -> "ClusterStats":
        known = None if self.known is None else self.known[which]
        return ClusterStats(self.mass[which], self.means[which], known)

    def between(self) -> Host:
        """Return each column's sum of squares between the clusters, over the mass of all rows."""
        if self.known is None:
            share = self.mass / self.mass.sum()
            return share @ (self.means - share @ self.means) ** 2
        mean = (self.known * self.means).sum(axis=0) / np.maximum(self.known.sum(axis=0), TINY)
        return (self.known * (self.means - mean) ** 2).sum(axis=0) / self.mass.sum()


def cluster_stats(
    over: Dataset, data: Dataset, sums: Callable[[Block, Block], LabelSums]
) -> ClusterStats:
    """Add up `over` by cluster. `sums` takes a block of `data` and the same rows of `over`."""
    over, scale = over.unscaled()
    summed = over.transform.on(data.device, data.dtype)
    seen = data.transform.on(data.device, data.dtype)
    rows = data.raw()
    totals = rows.reduce(lambda block: sums(seen(block), summed(block)))
    return ClusterStats.fetched(totals, scale)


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
