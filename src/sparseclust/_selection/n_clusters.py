"""Choosing the number of clusters, as one more stage of the search.

The cascade runs for a first guess, which shows the columns and scalings that hold groups. There,
too many clusters are merged into every smaller number, and a network rates the partitions.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from .._array.device import Host
from .._array.ops import unit_length
from .._data.blocks import Block
from .._data.cluster_stats import ClusterStats
from .._methods.loop import Stop
from .._numerics import kmeans
from .._numerics.graphs import half_whitened, spectral_embedding
from .._numerics.merging import Merges, merges
from .._numerics.partitions import distinct
from .._numerics.trimming import FEWEST_ROWS
from .._search import networks, starts
from .._search.cascade import STAGES, Stage, until_settled
from .._search.features import Features, joined_features, kinds_of_column, of_labels
from .._search.partition import Partition
from .._search.pool import FORFEIT, Pool, are_large_enough
from .._search.score import TEMPERATURE, with_shortfalls
from .._search.space import Space
from .._search.stages import given_starts
from .._search.workbench import Workbench
from .valleys import valleys

_GUESS = 4  # enough to find the columns of many groups, too few to be misled by two
_PLAIN_JUMP = 1.0  # in the logarithm of a merge's cost, from which that is the better guess
_LEAST_JUMP = 0.35  # noise gives up to this
_JUMPS = 3  # the best of each tree, which are tried
_LADDER = (*range(2, 13), 15, 20, 32, 45, 64, 90, 128)  # tried besides the jumps
_FEW_AXES = 8  # more would bury a few groups in noise
_KINDS = ("best", "direction", "graph", "subset", "small groups")


class Numbers(NamedTuple):
    odds: dict[int, float]  # of each number from 2 up against the best, as logarithms
    stages: Sequence[Stage] = STAGES  # that are left to do for the best


class Cuts(NamedTuple):
    """Partitions of the sample into different numbers of clusters."""

    numbers: Host  # (s,)
    labels: Host  # (s, n)
    features: Features


class _Tree(NamedTuple):
    points: Host  # (n, d)
    kind: str
    leaves: Host  # (n,)
    merges: Merges
    has_ladder: bool


def rate_numbers(bench: Workbench, most: int) -> Numbers:
    """Let the largest number that is allowed stand for all beyond it."""
    if bench.most_clusters == 1 or (pool := first_guess(bench)) is None:
        return Numbers({})
    found = cuts(pool)
    predicted = networks.shipped("numbers")(with_shortfalls(found.features))
    problem = pool.candidates[0].partition.problem
    predicted -= FORFEIT * ~are_large_enough(found.labels, found.numbers, problem)
    allowed = np.minimum(found.numbers, most)
    odds = (predicted - predicted.max()) / TEMPERATURE
    rated = {int(c): float(odds[allowed == c].max()) for c in np.unique(allowed)}
    c = allowed[odds.argmax()]
    if c == pool.c:
        return Numbers(rated, [lambda *_: pool])
    if not pool.representations or c not in found.numbers:
        return Numbers(rated)
    return Numbers(rated, [partial(given_starts, found.labels[found.numbers == c])])


def first_guess(bench: Workbench) -> Pool | None:
    """Return the pool for the last number at which the first start's merges jump."""
    stats = bench.sketches(bench.most_clusters)[-1].stats[0]
    most = bench.narrow.space.most_clusters
    if most == 1:
        return None
    jumps = merges(stats.means, stats.mass).jumps()[: most + 1]
    # Families of groups give earlier jumps.
    c = np.r_[min(_GUESS, most), np.flatnonzero(jumps > _PLAIN_JUMP)][-1]
    return until_settled(bench, Pool(int(c)), iter(STAGES))


def cuts(pool: Pool) -> Cuts:
    leaders = pool.best(3)
    space = leaders[0].problem.space.inliers
    most = leaders[0].problem.space.most_clusters
    trees = list(_trees(pool, leaders, most))
    by_number: dict[int, list[_Tree]] = defaultdict(list)
    for tree in trees:
        for c in _numbers_to_try(tree, most):
            by_number[c].append(tree)
    votes = np.mean([np.maximum(tree.merges.jumps(), 0) for tree in trees], axis=0)
    steps = [partial(_cut, space, pool, by_number[c], c, votes[c]) for c in sorted(by_number)]
    numbers, labels, features = zip(*space.at_once(steps), strict=True)
    return Cuts(np.concatenate(numbers), np.concatenate(labels), joined_features(features))


def _trees(pool: Pool, leaders: list[Partition], most: int) -> Iterator[_Tree]:
    space = leaders[0].problem.space.inliers
    k = max(min(2 * most, space.n_rows // 4), most + 1)
    for kind, P, has_ladder in _projections(pool, leaders, most):
        leaves = kmeans.pieces(P, space.weights, k)
        stats = _stats(space, P, leaves, k)
        yield _Tree(P, kind, leaves, merges(stats.means, stats.mass), has_ladder)
        if kind == "best":
            yield _Tree(P, "small groups", leaves, merges(stats.means, stats.mass, noise=0), False)


def _projections(
    pool: Pool, leaders: list[Partition], most: int
) -> Iterator[tuple[str, Host, bool]]:
    """Yield each with its kind, and whether to try many numbers there, not only the best jumps."""
    space = leaders[0].problem.space.inliers
    best, *others = (starts.on_kept_columns(x, max(most, _FEW_AXES)) for x in leaders)
    yield "best", best[:, :_FEW_AXES], True
    if best.shape[1] > _FEW_AXES:
        yield "best", best, False
        yield "direction", unit_length(half_whitened(best)), False
    if space.embedded is not None:
        yield "rival", space.embedded.sample.X[:, : max(most, 2 * _FEW_AXES)], False
    if not pool.representations:
        return
    yield from (("rival", P[:, :_FEW_AXES], False) for P in others)
    yield "rival", pool.representations[0].scores[:, : 2 * _FEW_AXES], False
    yield from (("subset", P, False) for P in starts.column_projections(space, _FEW_AXES + 1)[:2])
    if pool.graphs:
        yield "graph", spectral_embedding(pool.graphs[-1], min(2 * _FEW_AXES, most + 1)), True


def _numbers_to_try(tree: _Tree, most: int) -> set[int]:
    jumps = tree.merges.jumps()[2 : most + 1]
    best = np.argsort(-jumps.round(4), kind="stable")[:_JUMPS]
    numbers = {2 + int(i) for i in best if i == best[0] or jumps[i] > _LEAST_JUMP}
    return numbers | {min(c, most) for c in _LADDER if tree.has_ladder}


def _cut(space: Space, pool: Pool, trees: list[_Tree], c: int, votes: float) -> Cuts:
    labels = np.array([_settled(space, tree, c) for tree in trees])
    sets = distinct(labels)[1]
    usage = np.array([_stats(space, space.Z, own, c).between() for own in labels]) ** 2 + 1e-12
    features = of_labels(space, pool.graphs, labels, c)
    features |= kinds_of_column(space, usage / usage.sum(axis=1, keepdims=True))
    own = [_in_projection(space, *x, c) for x in zip(trees, labels, strict=True)]
    features |= {name: np.array([x[name] for x in own]) for name in own[0]}
    features["copies"] = np.log(np.bincount(sets)[sets])
    features["votes"] = np.full(len(trees), min(votes, 4))
    return Cuts(np.full(len(trees), c), labels, features)


def _settled(space: Space, tree: _Tree, c: int) -> Host:
    """Let the rows leave their leaves for the nearest centre."""
    labels = tree.merges.owners(c)[tree.leaves]
    return kmeans.resettled(tree.points, labels[None], space.weights, c, Stop(1, 0))[0]


def _in_projection(space: Space, tree: _Tree, labels: Host, c: int) -> dict[str, float]:
    """How the clusters lie where they were found, and what merges would cost."""
    jumps = tree.merges.jumps()
    depths, margin = valleys(tree.points[:, : c + 1], labels, space.weights).links()
    return {kind: float(tree.kind == kind) for kind in _KINDS} | {
        "number": math.log(c),
        "two": float(c == 2),
        "rows a cluster": math.log(space.n_rows / c),
        "columns": math.log(min(space.sample.n_columns, 5000)),
        "too few rows": float(np.bincount(labels, minlength=c).min() < FEWEST_ROWS),
        "jump": min(jumps[c], 4),
        "later jump": min(jumps[c + 1 : 2 * c + 8].max(initial=0), 4),
        "earlier jump": min(jumps[:c].max(), 4),
        "worst valley": depths[0],
        "valley": depths.mean(),
        "worst margin": margin[0],
        "margin": margin.mean(),
        "best margin": margin[-1],
    }


def _stats(space: Space, P: Host, labels: Host, c: int) -> ClusterStats:
    weights = None if space.weights is None else space.weights.astype(P.dtype)
    return ClusterStats.of(Block(P, weights), labels, c)
