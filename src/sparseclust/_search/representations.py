"""The ways to see the sample that the score chooses among: a row step, and then a scaling."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from .._array.cached import cached_property
from .._array.device import Host
from .._array.ops import nearest, unit_length
from .._data.blocks import Block
from .._data.cluster_stats import ClusterStats
from .._data.draw import Draw
from .._methods.centers import CenterRule, Means, Spherical
from .._methods.cmeans import CMeans, Params
from .._methods.feature_weights import Frozen, Lasso
from .._methods.kernels import relative_distances
from .._methods.memberships import Hard
from .._numerics.graphs import Graph, half_whitened, neighbor_graph
from .._numerics.kmeans import resettled
from .._numerics.likelihood import Whitened, whiten
from .._numerics.margins import margins
from .._numerics.partitions import distinct
from .._numerics.principal import generic_basis
from .embedding import Embedding
from .partition import Centers, Partition, distances_to, relaxed, weighted
from .problem import Problem
from .request import Request
from .scalings import Scaling
from .space import Scaled, Space

_WIDE = 500  # columns, from which a scaling for each one finds nothing that the others miss
_LOCAL_GAIN = 0.7  # some column's local spread must be this far below its deviation to matter
_LOG_COLUMNS = 50  # from here, columns are many measurements of one kind and can share a logarithm
_LOST = 1e9  # times smaller than another, a column is lost in the rounding of a row's length
_NEIGHBORS = (3, 10)  # the range of a graph's degree; within it, a third of a mean cluster


class Candidate(NamedTuple):
    partition: Partition
    representation: "Representation"
    features: dict[str, float]  # those that need its distances, which are too many to keep


@dataclass(frozen=True, eq=False)
class Representation:
    problem: Problem
    scaling: str | None
    metric: str = "euclidean"
    _graphs: dict[int, Graph] = field(default_factory=dict, init=False)

    @property
    def space(self) -> Space:
        return self.problem.space.inliers

    @property
    def scaled(self) -> Scaled:
        """Made anew each time, since a copy for each representation would fill the memory."""
        return self.space.scaled(self.scaling, self.metric)

    @property
    def scores(self) -> Host:
        return self.space.scores(self.scaling, self.metric)

    @cached_property
    def whitened(self) -> Whitened:
        return whiten(self.scores, self.space.sample.weights, self.space.sample.n_effective)

    @cached_property
    def directions(self) -> Host:
        return half_whitened(self.scores)

    def graph(self, c: int) -> Graph:
        """Link each row to its nearest: by distance, or where rows have one length, by angle."""
        n = self.space.n_rows
        k = min(int(np.clip(n / c / 3, *_NEIGHBORS)), n - 1)
        if k not in self._graphs:
            P = self.scores if self.metric == "euclidean" else self.directions
            # Without a little noise, equal rows would all choose the same few neighbours.
            noise = 1e-3 * np.median(np.abs(P[:, -1])) + 1e-9
            self._graphs[k] = neighbor_graph(P + noise * generic_basis(*P.shape), k)
        return self._graphs[k]

    def weighted(self, starts: Host, c: int, request: Request) -> list[Candidate]:
        """Fit the papers' model from partitions (s, n)."""
        scaled = self.scaled
        return self.candidates(scaled, weighted(scaled, _distinct(starts), c, request.rule))

    def relaxed(self, starts: Host, c: int, request: Request) -> list[Candidate]:
        """Fit equal weights on the columns that each start explains, if the request allows it."""
        if not (request.relax and isinstance(request.rule, Lasso)):
            return self.weighted(starts, c, request)
        center_rule: CenterRule = Spherical(centered=True) if self.metric == "cosine" else Means()
        scaled = self.scaled
        return self.candidates(
            scaled, relaxed(scaled, _distinct(starts), c, request.rule, center_rule)
        )

    def candidates(self, scaled: Scaled, fits: list[Centers]) -> list[Candidate]:
        draw = self.space.sample.draw
        return [self.candidate(scaled.scaling, x, distances_to(scaled.data, x), draw) for x in fits]

    def candidate(self, scaling: Scaling, fit: Centers, distances: Host, draw: Draw) -> Candidate:
        labels = nearest(distances).astype(np.int16)
        partition = Partition(self.problem, labels, scaling, fit, draw)
        return Candidate(partition, self, _boundaries(distances, labels))


@dataclass(frozen=True, eq=False)
class Embedded(Representation):
    """Principal scores from many rows. k-means on them is k-means on all columns."""

    @property
    def embedding(self) -> Embedding:
        assert self.space.sample.embedding is not None
        return self.space.sample.embedding

    @property
    def scores(self) -> Host:
        return self.embedding.scores

    def weighted(self, starts: Host, c: int, request: Request) -> list[Candidate]:
        return self.relaxed(starts, c, request)

    def relaxed(self, starts: Host, c: int, request: Request) -> list[Candidate]:
        embedding = self.embedding
        P = embedding.scores[:, : c + 3]
        p = embedding.transform.width
        scaling = Scaling(embedding.scaling, embedding.transform, np.zeros(p), embedding.spread)
        method = CMeans(Hard(), Frozen(None) if request.relax else request.rule)
        found = []
        for labels in _distinct(resettled(P, starts, self.space.weights, c)):
            stats = ClusterStats.of(Block(P, self.space.weights), labels, c)
            lifted = replace(
                stats, means=embedding.mean + stats.means @ embedding.axes[: P.shape[1]]
            )
            explained = np.minimum(lifted.between() / embedding.spread**2, 0.99)
            params = Params(lifted.means[None], unit_length(np.ones((1, p))), explained[None])
            distances = relative_distances(Block(P), stats.means, np.ones(P.shape[1]))
            found.append(
                self.candidate(scaling, Centers(method, params), distances, embedding.draw)
            )
        return found


def representations(problem: Problem, request: Request) -> list[Representation]:
    """Return those worth trying, plainest first."""
    space = problem.space.inliers
    sample = space.sample
    names = _scalings(space, request.may_bend) if request.scaling == "auto" else [request.scaling]
    found = [Representation(problem, name) for name in names if name != "local" or len(names) == 1]
    if sample.embedding is not None and request.scaling in ("auto", sample.embedding.scaling):
        found.append(Embedded(problem, sample.embedding.scaling))
    is_free = request.metric == request.scaling == "auto" and None in names
    std = space.standard.slopes(0.0)
    if is_free and len(std) > 2 and std.max() < _LOST * std.min() and not space.is_level.any():
        found.append(
            Representation(problem, None if names[0] == "standard" else names[0], "cosine")
        )
        if not sample.mostly_zero:  # where a row's mean is near 0, and to take it off fills it
            found.append(Representation(problem, None, "correlation"))
    if "local" in names[1:]:
        found.append(Representation(problem, "local"))
    return found


def _scalings(space: Space, may_bend: bool) -> list[str | None]:
    if space.sample.mostly_zero:
        return (
            ["damped", None, "log"]
            if may_bend and not space.is_unchanged_by("cosine")
            else ["damped", None]
        )
    shapes = space.shapes
    p = len(shapes.step)
    is_skewed = np.median(shapes.skewness) > 0.5
    suits = {
        "standard": True,
        # In unequal units few columns decide, and a row with gaps may lack them.
        None: p > 1 and (space.shares_unit or not space.sample.is_filled),
        "asinh": may_bend and not (p > _WIDE and is_skewed) and space.asinh is not None,
        "local": p <= _WIDE and shapes.local_spread.min() < _LOCAL_GAIN * shapes.local_spread.max(),
        "log": may_bend and p > _LOG_COLUMNS and is_skewed,
    }
    return [name for name, is_suitable in suits.items() if is_suitable]


def _distinct(labels: Host) -> Host:
    return labels[distinct(labels)[0]]


def _boundaries(distances: Host, labels: Host) -> dict[str, float]:
    c = len(distances)
    found = margins(distances, labels)
    # From 0 at a centre to 1 on a boundary. Halving a Gaussian gives a mean of 0.2.
    near = np.exp(-(np.clip((0.5 - found.positions.max(axis=1)) / 0.2, 0, 8) ** 2))
    sizes = np.bincount(labels, minlength=c)
    by_cluster = np.log((np.bincount(labels, near, c) + 1) / (sizes + 5) + 0.01)
    margin = np.log(np.clip(found.nearest, 0.5, 8))
    return {
        "boundary": np.log(near.mean() + 0.01),
        "boundary, mean cluster": by_cluster.mean(),
        "boundary, worst cluster": by_cluster.max(),
        "margin": margin.mean(),
        "worst margin": margin.min(),
        "margin of the smallest": margin[sizes.argmin()],
        "best margin": np.log(np.clip(found.nearest.max(), 0.5, 100)),
    }
