"""What a fit keeps of its rows so that more can be added: sums over all columns."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._array.device import Host
from .._array.ops import TINY
from .._data.cluster_stats import ClusterStats
from .._data.transform import Transform
from .._methods.centers import CenterRule, Means


@dataclass(frozen=True)
class Tally:
    """Sets of rows, by their means and the scatter about those, which add without cancelling."""

    mass: Host  # (k,)
    cells: Host  # the mass of the known cells: (k, p), or (k, 1) if none is missing
    means: Host  # (k, p)
    scatter: Host  # (p,): the sum of squares within the sets

    @classmethod
    def of(cls, stats: ClusterStats, variance: Host) -> Self:
        """Take each column's variance over all sets."""
        cells = stats.mass[:, None] if stats.known is None else stats.known
        scatter = variance * cells.sum(axis=0) - stats.between() * stats.mass.sum()
        return cls(stats.mass, cells, stats.means, np.maximum(scatter, 0))

    @property
    def stats(self) -> ClusterStats:
        is_whole = self.cells.shape != self.means.shape
        return ClusterStats(self.mass, self.means, None if is_whole else self.cells)

    @property
    def within(self) -> Host:
        return self.scatter / np.maximum(self.cells.sum(axis=0), TINY)

    @property
    def pooled(self) -> "Tally":
        """All sets as one. Its `within` is the columns' variance."""
        return self.grouped(np.zeros(len(self.mass), int), 1)

    def times(self, factor: float) -> "Tally":
        return Tally(self.mass * factor, self.cells * factor, self.means, self.scatter * factor)

    def plus(self, other: "Tally") -> "Tally":
        cells = self.cells + other.cells
        share = other.cells / np.maximum(cells, TINY)
        step = other.means - self.means
        scatter = self.scatter + other.scatter + (self.cells * share * step * step).sum(axis=0)
        return Tally(self.mass + other.mass, cells, self.means + share * step, scatter)

    def grouped(self, owners: Host, k: int) -> "Tally":
        """Merge the sets into k by their owners. A set whose owner is -1 is left out."""
        members = 1.0 * (owners == np.arange(k)[:, None])
        cells = members @ self.cells
        means = members @ (self.cells * self.means) / np.maximum(cells, TINY)
        apart = (self.means - means[owners]) * (owners >= 0)[:, None]
        scatter = self.scatter + (self.cells * apart * apart).sum(axis=0)
        return Tally(members @ self.mass, cells, means, scatter)


@dataclass(frozen=True)
class Running:
    transform: Transform  # of the columns that have varied, or after a later batch, of all
    clusters: Tally  # transformed
    floor: Host  # (p,): the least variance that clusters can leave
    spread: Host | None  # (p,): the deviations that columns are held to, unless they share a unit
    soft: Tally | None = None  # by the weights that rows have in soft centres
    shown: Tally | None = None  # the clusters in the caller's units, once a batch has been added
    raw: Host | None = None  # likewise, as in `Clusters`
    center_rule: CenterRule = Means()  # noqa: RUF009
    frozen: Host | None = None  # (p,): the weights of a relaxed fit, for each column that is kept
    least_penalty: float = 0.0
    most_columns: int | None = None  # if the fit kept few of many that differ
    weight_unit: float = 1.0  # the `sample_weight` that counts as one row
    row_mass: float = 1.0  # that is worth one effective row; above 1 if weights are uneven
    n_batches: int = 1
    added_mass: float = 0.0  # of the batches since the last search
    unlike_mass: float = 0.0  # of those among them that did not fit the model

    @property
    def n_effective(self) -> float:
        return max(float(self.clusters.mass.sum()) / self.row_mass, len(self.clusters.mass) + 1)

    def reordered(self, order: Host) -> Self:
        """Renumber the clusters of a fit."""
        new = np.argsort(order)
        soft = self.soft and self.soft.grouped(new, len(order))
        return replace(self, clusters=self.clusters.grouped(new, len(order)), soft=soft)


def held_spread(scaling_name: str | None, variance: Host) -> Host | None:
    return None if scaling_name in (None, "log", "damped") else np.sqrt(variance)
