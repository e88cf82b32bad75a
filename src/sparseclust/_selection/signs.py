"""The signs of groups in one partition of the sample. The verdict weighs them."""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from .._array.cached import cached_property
from .._array.device import Host
from .._array.ops import TINY
from .._data.blocks import Block
from .._data.cluster_stats import ClusterStats
from .._numerics.likelihood import WHITENED_AXES, diagonal_saving, whiten
from .._numerics.principal import principal_scores
from .._numerics.trimming import FEWEST_ROWS
from .._search.space import MOST_AXES, Scaled, Space
from .._search.starts import PAIRED_COLUMNS
from .cloud import simulated_cloud
from .valleys import Valleys, valleys

Signs: TypeAlias = dict[str, float]

_CLOUD_ROWS = 4  # for each cluster; with fewer, the comparison tells nothing
_PURE = 0.9  # of a column's variance
_CLOUD_COLUMNS = 32  # the best explained, whose ranks are compared with those of one cloud


@dataclass(frozen=True)
class Clustered:
    """The sample's rows in c clusters, none of them empty."""

    space: Space
    labels: Host
    c: int
    curve: str  # the scaling under which the model sees skewed columns

    @cached_property
    def scaled(self) -> Scaled:
        return self.space.scaled(self.curve)

    @cached_property
    def of_values(self) -> Host:
        """The share (p,) of each column's variance that lies between the clusters."""
        return self.stats(self.scaled.Z).between() / self.scaled.scaling.spread**2

    @cached_property
    def explained(self) -> Host:
        """The same or that of its ranks, as far as the column's steps let that tell."""
        ranks = self.stats(self.space.normal_scores).between()
        return np.minimum(np.maximum(self.of_values, ranks), 1 - self.space.shapes.floor)

    @cached_property
    def columns(self) -> Host:
        """The positions of the columns in which the clusters differ, best explained first."""
        chance = (self.c + 3 * math.sqrt(2 * self.c)) / self.space.sample.n_effective
        order = np.argsort(-self.explained.round(5), kind="stable")
        return order[: max(np.count_nonzero(self.explained > chance), 1)]

    @cached_property
    def variables(self) -> Host:
        """The same, less the other levels of a one-hot variable, which would pose as groups."""
        shapes = self.space.shapes
        is_flag = np.ptp(shapes.quantiles, axis=0) < 1.01 * shapes.step
        flags = self.columns[is_flag[self.columns]][:PAIRED_COLUMNS]
        raised = (self.space.Z[:, flags] > 0).astype(np.float32)
        together = raised.T @ raised
        expected = np.outer(np.diag(together), np.diag(together)) / len(raised)
        excludes = np.triu((together == 0) & (expected > 1))
        excluded = np.zeros(len(flags), bool)
        for i in np.flatnonzero(excludes.any(axis=1)):
            excluded |= excludes[i] & ~excluded[i]
        return self.columns[~np.isin(self.columns, flags[excluded])]

    @cached_property
    def valleys(self) -> Valleys:
        return self.valleys_in(self.variables)

    def valleys_in(self, columns: Host) -> Valleys:
        Y = self.scaled.Z[:, columns]
        step = np.minimum(self.space.shapes.step[columns], math.sqrt(2 * math.pi))
        if step.any():
            # Spread discrete values over their step, or every gap between two is a valley.
            spread = self.scaled.scaling.spread[columns]
            noise = np.random.default_rng(0).random(Y.shape, np.float32) - 0.5
            Y = Y + (step * spread).astype(Y.dtype) * noise
        explained = np.clip(self.explained[columns], 0.01, 0.9)
        Y = Y * ((explained / (1 - explained)) ** 0.25).astype(Y.dtype)
        # Principal axes do not know the labels. The centres' own would show a valley in any noise.
        P = principal_scores(Y, self.space.weights, min(self.c + 1, MOST_AXES))
        return valleys(P, self.labels, self.space.sample.draw.fair_weights)

    def stats(self, Y: Host) -> ClusterStats:
        return ClusterStats.of(Block(Y, self.space.weights), self.labels, self.c)


def signs(partition: Clustered) -> Signs:
    """Return all but those of `against_cloud`, which cost most."""
    return (
        _sizes(partition)
        | _savings(partition)
        | _columns(partition)
        | _links("values", partition.valleys)
    )


def _sizes(partition: Clustered) -> Signs:
    sample = partition.space.sample
    sizes = np.bincount(partition.labels)
    traits = np.log(sample.lengths())[:, None].astype(partition.space.Z.dtype)
    return {
        "rows": math.log(np.clip(sample.n_effective, 10, 2048)),
        "clusters": math.log(min(partition.c, 500)),
        "rows a cluster": math.log(max(sample.n_effective / partition.c, 4)),
        "columns": math.log(min(sample.n_columns, 5000)),
        "columns that differ": math.log(min(len(partition.variables), 500)),
        "fewest rows": math.log(min(sizes.min(), 30)),
        "largest cluster": sizes.max() / sizes.sum(),
        "row length": partition.stats(traits - traits.mean()).between()[0] / (traits.var() + 1e-3),
    }


def _savings(partition: Clustered) -> Signs:
    """Whether the columns differ by more than a search among so many would find in noise."""
    space = partition.space
    n = space.sample.n_effective
    at = partition.variables
    floor = np.maximum(space.shapes.floor[at], 1e-6)
    found = {}
    for name, Y, least in (("dependence", space.normal_scores, 0.01), ("shape", space.Z, floor)):
        block = Block(Y[:, at], space.weights)
        saving = diagonal_saving(
            block, partition.labels[None], partition.c, least, n, space.sample.n_columns
        )
        found[name] = math.asinh(saving.nats[0] / 10)
    return found


def _columns(partition: Clustered) -> Signs:
    """What kinds of column the clusters differ in, and whether along one axis."""
    shapes = partition.space.shapes
    at = partition.variables
    explained = partition.explained[at]
    usage = (explained**2 + TINY) / (explained**2 + TINY).sum()
    stats = partition.stats(partition.space.normal_scores[:, at[:_CLOUD_COLUMNS]])
    means = stats.means * np.sqrt(stats.mass / stats.mass.sum())[:, None]
    _, values, axes = np.linalg.svd(means, full_matrices=False)
    return {
        "best column": -math.log(1.01 - explained[0]),
        "pure columns": math.log1p(min(int(np.sum(partition.of_values[at] > _PURE)), 20)),
        "spiked": usage @ shapes.spike[at],
        "coarse": usage @ shapes.floor[at],
        "skewed": usage @ np.log1p(np.abs(shapes.skewness[at])),
        "tailed": usage @ np.log(shapes.kurtosis[at]),
        "clumpy": usage @ np.minimum(shapes.clumpiness[at], 1),
        "off one axis": math.log(1.001 - values[0] ** 2 / (values @ values + TINY)),
        "rise together": abs(axes[0].sum()) / np.abs(axes[0]).sum(),
    }


def _links(name: str, found: Valleys) -> Signs:
    """The best cut between the clusters, and a typical one. A few odd rows are no group."""
    depths, joining = found.among(found.sizes >= FEWEST_ROWS).links()
    return {
        f"{name}: deepest valley": depths[-1],
        f"{name}: valley": depths.mean(),
        f"{name}: best clearance": joining[-1],
        f"{name}: clearance": joining.mean(),
    }


def against_cloud(partition: Clustered) -> Signs:
    """Compare the ranks with those of one cloud that is cut between the same centres."""
    space = partition.space
    at = partition.variables[:_CLOUD_COLUMNS]
    if len(partition.labels) < _CLOUD_ROWS * partition.c or len(at) < 2:
        return {}
    rows: Host | slice = slice(None)
    if not space.sample.draw.is_whole and space.sample.draw.fair_weights is not None:
        # The table's farthest rows were added to the sample, and would pose as a group.
        rows = space.sample.draw.fair_weights > 0.75 * np.median(space.sample.draw.fair_weights)
    labels = partition.labels[rows]
    scores = space.normal_scores[rows][:, at]
    scores = (scores - scores.mean(axis=0)) / (scores.std(axis=0) + 1e-9)
    cloud = simulated_cloud(space.Z[rows][:, at], scores, space.shapes.step[at])
    centers = partition.stats(space.normal_scores[:, at]).means.astype(np.float32)
    cut = (np.vecdot(centers, centers) - 2 * cloud @ centers.T).argmin(axis=1)
    n = min(len(scores), space.sample.n_effective)
    own = _of_ranks(scores, labels, partition.c, n)
    null = _of_ranks(cloud, cut, partition.c, n)
    beyond = {f"{name}, beyond a cloud": x - null[name] for name, x in own.items()}
    return own | beyond | {"compared": 1.0}


def _of_ranks(scores: Host, labels: Host, c: int, n: float) -> Signs:
    """Separation under one shared covariance, which no cut of a Gaussian gives, and valleys."""
    P = principal_scores(scores, None, WHITENED_AXES)
    whitened = whiten(P, None, n)
    n_axes = np.array([c - 1, c + 1, whitened.n_axes])
    found = whitened.separation(np.tile(labels, (3, 1)), c, n_axes, steps=3, price=0)
    names = ("leading separation", "separation", "full separation")
    signs = dict(zip(names, np.arcsinh(found.nats / 10), strict=True))
    weights = np.full(len(P), n / len(P))
    return signs | _links("ranks", valleys(P[:, : c + 1], found.labels[1], weights))
