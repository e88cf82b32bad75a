"""A sketch: k-means over all columns, on some of the rows, and what it tells of the columns."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._array.device import Host
from .._array.ops import TINY
from .._data.cluster_stats import ClusterStats
from .._data.dataset import Dataset
from .._data.embedding import Embedding
from .._data.projection import Projection
from . import config
from .scalings import Scaling


@dataclass(frozen=True)
class Sketch:
    """Partitions of some rows, with the least sum of squares first."""

    scaling: Scaling  # of every column that varies
    rows: Dataset
    labels: Host  # (s, n)
    stats: list[ClusterStats]  # of each partition
    variance: Host  # (p,), in these rows
    projection: Projection | None  # None if the columns are too few to need one
    n_axes: int  # that the rows were clustered on; 0 for the columns themselves

    @property
    def n_effective(self) -> float:
        return self.rows.n_effective

    @cached_property
    def explained(self) -> Host:
        """The share (p,) of each column's variance, under the best partition."""
        return np.minimum(self.stats[0].between() / self.variance, 1 - 1e-6)

    @property
    def shares(self) -> Host:
        """What is explained of each column beyond chance, where the best has 1."""
        beyond = self.explained - (len(self.stats[0].mass) - 1) / self.n_effective
        return beyond / max(beyond.max(), TINY)

    @property
    def fewest_rows(self) -> int:
        return int(np.bincount(self.labels[0], minlength=len(self.stats[0].mass)).min())

    @property
    def is_telling(self) -> bool:
        """However independent Gaussian columns are cut, c clusters tell at most log(c) nats."""
        shares = np.maximum(self.shares, 0)
        is_spread = shares.sum() ** 2 > config.FEW_TO_PROJECT * (shares @ shares)
        least = config.INFORMATION[int(is_spread)] * math.log(len(self.stats[0].mass))
        return self.information() > least

    @property
    def rests_on_few_columns(self) -> bool:
        return self.is_telling and bool(np.median(self.shares) < config.NOISE_COLUMN / 10)

    def information(self) -> float:
        """Return the nats a row that the clusters explain beyond chance, in any units."""
        chance = (len(self.stats[0].mass) - 1) / self.n_effective
        return float(np.sum(np.log1p(-chance) - np.log1p(-np.minimum(self.explained, 0.99)))) / 2

    def embedding(self, rows: Dataset) -> Embedding | None:
        """Return other rows of the table on the principal axes."""
        projection = self.projection
        if projection is None:
            return None
        scaling = self.scaling
        axes = projection.axes.vectors[: config.MOST_AXES]
        rows = rows if rows is self.rows else rows.through(scaling.transform)
        scores = projection.scores(rows, len(axes)).astype(float)
        is_damped = scaling.name == "damped"
        return Embedding(
            scaling.transform, is_damped, projection.mean, scaling.spread, axes, scores
        )
