"""What a fit hands to its estimator. All but `data` is small and on the host."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._array.device import HOST, Host, namespace
from .._array.ops import total
from .._data.blocks import Block, LabelSums
from .._data.cluster_stats import ClusterStats, cluster_stats
from .._data.column_stats import Table
from .._data.dataset import Dataset, Output
from .._methods.memberships import Hard
from .._methods.models import CMeansModel, Model
from .running import Running


@dataclass(frozen=True)
class Clusters:
    """The hard partition in the caller's units, which summaries are made from."""

    mass: Host  # (c,): rows, or their total weight
    means: Host  # (c, all columns)
    std: Host  # (all columns,), over all rows
    support: Host  # (all columns,): the mask of those kept
    touching: Host | None = None  # (k, 2): the pairs that run into each other, once that is judged
    is_weighted: bool = False  # whether the caller gave the rows weights
    known: Host | None = None  # (c, all columns): the mass of the known cells, if some are missing
    # Where rows are prepared, `means` and `std` are of those. This has (1, c, all columns) means as
    # given, and for counts two more: at the median total, and the shares of rows that are not 0.
    raw: Host | None = None
    blank_share: float = 0.0  # of the sample's rows, those with nothing known in the kept columns
    are_convex: bool = True  # unless the rows plainly form shapes that centres cut through
    have_finer: bool = False  # whether some plainly hold several groups

    @classmethod
    def of(cls, table: Table, data: Dataset, stats: ClusterStats, support: Host) -> "Clusters":
        """Take the stats of a linear transform's columns. The table's others are constant."""
        known = None
        if stats.known is not None:
            known = np.outer(stats.mass, table.known)
            known[:, data.transform.columns] = stats.known
        return cls(stats.mass, in_caller_units(table, data, stats), table.std, support, known=known)

    @property
    def stats(self) -> ClusterStats:
        return ClusterStats(self.mass, self.means, self.known)

    def reordered(self, order: Host) -> "Clusters":
        known = None if self.known is None else self.known[order]
        raw = None if self.raw is None else self.raw[:, order]
        touching = self.touching
        if touching is not None:
            touching = np.unique(np.sort(np.argsort(order)[touching], axis=1), axis=0)
        own = replace(self, mass=self.mass[order], means=self.means[order])
        return replace(own, known=known, raw=raw, touching=touching)


@dataclass(frozen=True)
class Fitted:
    model: Model
    data: Dataset  # the training rows, under the model's transform
    clusters: Clusters
    centers: Host  # (c, all columns), in the caller's units
    importances: Host  # (all columns,)
    history: Host  # the objective of the final fit, in the caller's units
    converged: bool
    settings: dict[str, Any]  # those that the fit chose or used, by parameter name
    running: Running | None  # from which more rows can be added; None for full covariances
    restart: Any = None  # the `Partition` from which a fit under other settings can go on
    largest_penalty: float = 0.0  # at which one column is left
    weights: Host | None = None  # (all columns,): of k-means and c-means
    collapsed: bool = False  # whether soft centres ran together
    evidence: float = 0.0
    reading: int = 0  # as in `Problem`
    n_clusters_scores: dict[int, float] | None = None
    tree: Any = None  # of a graph

    def on(self, rows: Dataset) -> "Fitted":
        """Return this with other rows, under the model's transform."""
        return replace(self, data=rows.through(self.model.transform))

    def labels(self) -> Host:
        """Return those of a bounded number of rows."""
        return self.data.map(self.model.labels(self.data), Output("int64"), HOST)

    def reordered(self, order: Host) -> "Fitted":
        return replace(
            self,
            model=self.model.reordered(order),
            clusters=self.clusters.reordered(order),
            centers=self.centers[order],
            restart=self.restart if self.tree else self.restart.reordered(order),
            running=self.running and self.running.reordered(order),
        )


def in_caller_units(table: Table, data: Dataset, stats: ClusterStats) -> Host:
    """Return means over a linear transform's columns as means of all the caller's."""
    means = np.tile(table.mean, (len(stats.mass), 1))
    filled = np.flatnonzero(stats.mass > 0)
    means[np.ix_(filled, data.transform.columns)] = data.transform.inverse(stats.means[filled])
    return means


class HardAndSoft(NamedTuple):
    hard: ClusterStats  # by the labels
    soft: ClusterStats  # by u^m


def hard_stats(over: Dataset, model: Model) -> ClusterStats:
    """Add up the columns of `over` by the model's labels."""
    data = over.through(model.transform)
    labels = model.labels(data)
    c = len(model.centers)
    return cluster_stats(over, data, lambda seen, summed: summed.sums_by_label(labels(seen), c))


def hard_and_soft_stats(over: Dataset, model: CMeansModel) -> HardAndSoft:
    """Like `hard_stats`, and by u^m in the same pass."""
    model = model.unscaled()
    rule = model.membership
    if isinstance(rule, Hard):
        stats = hard_stats(over, model)
        return HardAndSoft(stats, stats)
    data = over.through(model.transform)
    squared = model.squared_distances(data)

    def sums(seen: Block, summed: Block) -> LabelSums:
        d = squared(seen)
        xp = namespace(d)
        u = summed.weigh(xp.concat([Hard()(d).u, rule(d).powered]))
        return LabelSums(total(u), summed.sums(u), summed.known_sums(u))

    both = cluster_stats(over, data, sums)
    c = len(model.centers)
    return HardAndSoft(both.clusters(slice(c)), both.clusters(slice(c, None)))


def importances(gain: Host, kept: Host) -> Host:
    """Return shares of the gain that sum to 1, and are positive exactly on the kept columns."""
    top = gain[kept].max()
    graded = np.maximum(gain / top, 1e-6) if top > 1e-10 else np.ones(len(gain))
    return graded * kept / (graded @ kept)
