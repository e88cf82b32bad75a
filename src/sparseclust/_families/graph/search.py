"""From a fit of k-means to the graph, and its clusters, that the evidence speaks for."""

from dataclasses import dataclass

import numpy as np

from ..._array.cached import cached_property
from ..._array.device import Host
from ..._data.dataset import Dataset
from ..._data.draw import Draw, draw_rows, with_added
from ..._numerics.trimming import FEWEST_ROWS
from ..._search.partition import Partition
from ..._selection.verdict import verdict
from ..plan import Plan
from ..results import Fitted
from . import links, views
from .partitioning import Found, partition
from .splits import Branches
from .views import Columns

_MOST_ROWS = 12_000  # that link the prototypes
_MOST_VALUES = 1 << 25
_SURE = 2.0  # the evidence from which the verdict is


@dataclass(frozen=True)
class Attempt:
    """The graph of some columns, with its clusters."""

    hard: Partition
    columns: Columns
    draw: Draw
    rows: Dataset  # those of the draw, in these columns
    points: Host  # the same, as `points_of` gives them
    owners: Host  # each row's prototype
    branches: Branches
    found: Found

    @cached_property
    def evidence(self) -> float:
        space = self.hard.problem.space.inliers
        at = np.searchsorted(self.draw.index, space.sample.draw.index)
        labels = self.found.labels[self.owners[at]]
        return max(
            verdict(space, labels, self.hard.scaling.name).evidence, self.found.shape_evidence
        )


def best_attempt(fitted: Fitted, plan: Plan, c: int | None, rng: np.random.Generator) -> Attempt:
    """Other columns are tried if k-means has cut only strays, or what may be a cloud."""
    draw = _drawn(fitted, rng)
    attempts = (_attempt(fitted, x, draw, plan, c) for x in views.candidates(fitted.restart, plan))
    first = next(attempts)
    if first.evidence > _SURE and not first.columns.has_strays:
        return first
    best = max(attempts, key=lambda x: x.evidence, default=first)
    bar = min(first.evidence, 0) if first.columns.has_strays else first.evidence
    return best if best.evidence > bar else first


def _drawn(fitted: Fitted, rng: np.random.Generator) -> Draw:
    """Take the search's own rows too, which hold the small groups that it has found."""
    hard = fitted.restart
    data = fitted.data.through(hard.problem.table.data.transform)
    known = hard.problem.space.inliers.sample.draw
    size = int(min(_MOST_ROWS, _MOST_VALUES / data.entries()))
    if known.is_whole or size <= len(known.index):
        return known
    draw = draw_rows(data, size, rng)
    if draw.is_whole:
        index = np.union1d(draw.index, known.index)
        weights = None if draw.weights is None else data.weights_at(index)
        return Draw(index, weights, weights, True)
    return with_added(draw, data, np.setdiff1d(known.index, draw.index))


def _attempt(fitted: Fitted, columns: Columns, draw: Draw, plan: Plan, c: int | None) -> Attempt:
    hard = fitted.restart
    data = hard.problem.table.data
    sample = hard.problem.space.inliers.sample
    rows, *more = (
        views.rows_of(data, draw, x, sample.mostly_zero)
        for x in (columns.transform, *columns.others)
    )
    points = views.points_of(rows)
    owners = links.prototypes(views.centered(points), np.isin(draw.index, sample.draw.index))
    seen = [
        x for P in (points, *map(views.points_of, more)) for x in views.by_distance_and_angle(P)
    ]
    weights = np.ones(len(owners)) if draw.search_weights is None else draw.search_weights
    weights = np.maximum(weights / weights.mean(), 1e-3)
    mass = np.bincount(owners, weights)
    least = max(
        FEWEST_ROWS - 0.5, plan.request.least_share(hard.problem.raw.data.n_counted) * mass.sum()
    )
    branches = Branches.of(links.linked(seen, owners, weights), mass, least)
    rival = None
    if columns.is_of_kmeans:
        labels = fitted.on(data.host_subset(draw.index)).labels()
        votes = np.zeros((len(mass), len(fitted.centers)))
        np.add.at(votes, (owners, labels), weights)
        rival = votes.argmax(axis=1)
    found = partition(
        branches, links.means_of(views.centered(points), owners), c, plan.max_clusters, rival
    )
    return Attempt(hard, columns, draw, rows, points, owners, branches, found)
