"""What a family gets from a stream's sums, and what it makes of them."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._array.cached import cached_property
from .._array.device import HOST, Host
from .._array.ops import TINY
from .._data.levels import levels_of, whole_categories
from .._methods.loop import Columns
from .._methods.models import CenterModel
from .._numerics.penalty import n_tested
from .pruning import markers_in_turn
from .running import Running, Tally


@dataclass(frozen=True)
class StreamSums:
    running: Running
    old_within: Host  # the clusters' variances before this batch, in the old model's columns
    categories: Host | None

    @property
    def clusters(self) -> Tally:
        return self.running.clusters

    @cached_property
    def columns(self) -> Columns:
        whole = self.clusters.pooled
        transform = self.running.transform
        return Columns(
            mean=whole.means[0],
            variance=whole.within + TINY,
            floor=np.minimum(self.running.floor, 0.9 * whole.within) + TINY,
            origin=transform.column_step(np.zeros(transform.width)),
            n_rows=self.running.n_effective,
            n_tested=n_tested(transform.width, self.clusters.stats.known is not None),
            levels=levels_of(self.categories, transform.columns, HOST),
        )

    def few(self, kept: Host, weights: Host) -> Host:
        """Stay with about as many markers as the fit found enough."""
        running = self.running
        if running.most_columns is None or kept.sum() <= running.most_columns:
            return kept
        rank = markers_in_turn(
            self.clusters.stats, kept * (weights if running.frozen is None else 1)
        )
        few = kept & (rank < running.most_columns)
        return whole_categories(few, self.categories, running.transform.columns)


class FromSums(NamedTuple):
    """Arrays span all columns of the running transform."""

    model: CenterModel
    centers: Host  # (c, p), transformed
    weights: Host  # (p,): what a squared difference counts for in the labels
    importances: Host
    objective: float
    settings: dict[str, Any]  # those that have changed


def rescaled_outliers(scale: Host, terms: Host, old_terms: Host) -> Host:
    """Return an outlier scale for squared distances whose columns now add these means."""
    return scale * (_cube_root_moments(terms) / _cube_root_moments(old_terms))[:, None]


def _cube_root_moments(terms: Host) -> Host:
    """Return the mean and deviation of the cube root of a sum of scaled chi-squares."""
    spread = 2 / 9 * np.sum((terms / terms.sum()) ** 2)
    return np.cbrt(terms.sum()) * np.array([1 - spread, math.sqrt(spread)])
