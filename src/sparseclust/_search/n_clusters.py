"""Choosing the number of clusters, for about the cost of two fits.

A pool for one small number shows which columns and scalings hold groups. In each such view, too
many clusters are merged into every smaller number, and a network rates the partitions.
`numbers.json` holds its numbers, and `bench/train_numbers.py` fits them.
"""

import math
from collections import defaultdict
from functools import partial
from typing import NamedTuple

import numpy as np

from .._array.device import Host
from .._array.ops import unit_length
from .._data.blocks import Block
from .._data.cluster_stats import ClusterStats
from .._data.principal import principal_scores
from . import config, kmeans, networks, score, starts
from .candidates import Candidate
from .graphs import half_whitened, spectral_embedding
from .measures import Measures, kinds_of_column, measure, of_partitions
from .partitions import distinct
from .pool import Options, Pool, build_pool, can_be_clear, clear_candidate, first_fit, variants
from .space import Space, Variant
from .trees import Tree, merge_tree
from .valleys import valleys


class View(NamedTuple):
    points: Host  # (n, d)
    kind: str
    has_ladder: bool = False  # whether to try many numbers here, and not only the best jumps


class _Merged(NamedTuple):
    view: View
    leaves: Host  # (n,)
    tree: Tree


class Cuts(NamedTuple):
    """Partitions of the sample into different numbers of clusters."""

    numbers: Host  # (s,)
    labels: Host  # (s, n)
    measures: Measures


def rate_numbers(space: Space, options: Options) -> dict[int, float]:
    """Return the log odds of each number tried against the best, from 2 up."""
    if can_be_clear(space) and (odds := _if_clear(space, options)):
        return odds
    found = cuts(space, options)
    predicted = networks.shipped("numbers")(inputs(found))
    odds = (predicted - predicted.max()) / config.TEMPERATURE
    return {int(c): float(odds[found.numbers == c].max()) for c in np.unique(found.numbers)}


def at_most(odds: dict[int, float], most: int) -> dict[int, float]:
    """Let the largest number that is allowed stand for all beyond it."""
    beyond = [x for c, x in odds.items() if c >= most]
    return {c: x for c, x in odds.items() if c < most} | ({most: max(beyond)} if beyond else {})


def _if_clear(space: Space, options: Options) -> dict[int, float] | None:
    """Spare the pool, if a jump gives clusters that stand clear and show no later jump."""
    most = min(space.most_clusters, config.FULL_POOL_CLUSTERS)

    def tree_of(candidate: Candidate) -> Tree:
        return _merged(space, [View(_on_kept_columns(space, candidate, most), "")], most)[0].tree

    first = first_fit(space, options, min(config.FEW_AXES, most))
    tree = tree_of(first)
    c = tree.plain_number(most)
    clear = clear_candidate(space, options, c) if c else None
    if clear is None:
        return None
    if not np.array_equal(clear.weights > 0, first.weights > 0):
        tree = tree_of(clear)
    return tree.odds_against(c, most) if tree.plain_number(most) == c else None


def inputs(found: Cuts) -> Measures:
    return score.with_shortfalls(found.measures)


def cuts(space: Space, options: Options) -> Cuts:
    most = min(space.most_clusters, config.FULL_POOL_CLUSTERS)
    pilot = min(config.PILOT_CLUSTERS, most)
    pool = build_pool(space, options, pilot)
    options.progress("search")
    merged = _merged(space, _views(space, pool, variants(space, options)[0], pilot, most), most)
    by_number: dict[int, list[_Merged]] = defaultdict(list)
    for own in merged:
        for c in _numbers_to_try(own, most):
            by_number[c].append(own)
    votes = np.mean([np.maximum(own.tree.jumps(), 0) for own in merged], axis=0)
    steps = [partial(_cut, space, pool, by_number[c], c, votes[c]) for c in sorted(by_number)]
    parts: list[Cuts] = space.at_once(steps)
    return Cuts(
        np.concatenate([part.numbers for part in parts]),
        np.concatenate([part.labels for part in parts]),
        {name: np.concatenate([x.measures[name] for x in parts]) for name in parts[0].measures},
    )


def _views(space: Space, pool: Pool, first_variant: Variant, pilot: int, most: int) -> list[View]:
    measured = measure(space, pool, pilot)
    order = score.rank(score.predicted(measured), measured.agreement, config.PILOT_VIEWS)
    best, *others = (_on_kept_columns(space, pool.candidates[i], most) for i in order)
    few = config.FEW_AXES
    subsets = starts.column_projections(space, few + 1)
    graph = pool.looks[0].graphs.by_angle
    views = [
        View(best[:, :few], "best", has_ladder=True),
        View(unit_length(half_whitened(best)) if best.shape[1] > few else best, "direction"),
        View(spectral_embedding(graph, min(2 * few, most + 1)), "graph", has_ladder=True),
        *(View(P[:, :few], "rival") for P in others),
        *(View(subsets[name], "subset") for name in ("two modes", "clumpy")),
    ]
    if len(space.sample.columns) > few:
        views.append(View(space.scores(*first_variant)[:, : 2 * few], "rival"))
    if best.shape[1] > few:
        views.append(View(best, "best"))
    if space.embedded is not None:
        views.append(View(space.embedded.sample.X[:, : 2 * few].astype(best.dtype), "rival"))
    return views


def _on_kept_columns(space: Space, candidate: Candidate, most: int) -> Host:
    """Nearly equal weights, since a pilot with too few clusters underrates some columns."""
    if candidate.spans_all_columns:
        assert space.sample.embedding is not None
        return space.sample.embedding.scores[:, :most].astype(space.Z.dtype)
    kept = candidate.weights > 0
    Y = space.under(candidate.scaling).Z[:, kept] * candidate.weights[kept] ** 0.25
    return principal_scores(Y, space.weights, max(most, config.FEW_AXES))


def _merged(space: Space, views: list[View], most: int) -> list[_Merged]:
    k = max(min(2 * most, space.n_rows // 4), most + 1)
    found = []
    all_leaves = kmeans.overclustered([view.points for view in views], space.weights, k)
    for view, leaves in zip(views, all_leaves, strict=True):
        stats = _stats(space, view.points, leaves, k)
        found.append(_Merged(view, leaves, merge_tree(stats.means, stats.mass)))
        if view.kind == "best":
            tree = merge_tree(stats.means, stats.mass, config.SMALL_GROUP_POWER)
            found.append(_Merged(View(view.points, "small groups"), leaves, tree))
    return found


def _numbers_to_try(merged: _Merged, most: int) -> set[int]:
    jumps = merged.tree.jumps()[2 : most + 1]
    best = np.argsort(-jumps.round(4), kind="stable")[: config.JUMPS]
    numbers = {2 + int(i) for i in best if i == best[0] or jumps[i] > config.LEAST_JUMP}
    if merged.view.has_ladder:
        numbers |= {min(c, most) for c in config.LADDER}
    return numbers


def _cut(space: Space, pool: Pool, merged: list[_Merged], c: int, votes: float) -> Cuts:
    labels = np.array([_settled(space, own, c) for own in merged])
    first, sets = distinct(labels)
    shared = of_partitions(space, pool, labels[first], c)
    explained = np.array([_stats(space, space.Z, own, c).between() for own in labels[first]])
    usage = explained**2 + 1e-12
    shared |= kinds_of_column(space, usage / usage.sum(axis=1, keepdims=True))
    measures = {name: values[sets] for name, values in shared.items()}
    own = [_in_view(space, x, y, c) for x, y in zip(merged, labels, strict=True)]
    measures |= {name: np.array([x[name] for x in own]) for name in own[0]}
    measures["copies"] = np.log(np.bincount(sets)[sets])
    measures["votes"] = np.full(len(merged), votes)
    measures = {name: np.nan_to_num(values) for name, values in measures.items()}
    return Cuts(np.full(len(merged), c), labels, measures)


def _settled(space: Space, merged: _Merged, c: int) -> Host:
    """Let the rows leave their leaves for the nearest centre."""
    P = merged.view.points
    labels = merged.tree.labels(merged.leaves, c)
    for _ in range(2):
        stats = _stats(space, P, labels, c)
        levels = np.where(stats.mass > 0, np.vecdot(stats.means, stats.means), np.inf)
        labels = (levels - 2 * P @ stats.means.T).argmin(axis=1)
    return labels.astype(np.int16)


def _in_view(space: Space, merged: _Merged, labels: Host, c: int) -> dict[str, float]:
    """How the clusters lie in the view that they were found in, and what merges would cost."""
    jumps = merged.tree.jumps()
    depths, clearances = valleys(merged.view.points[:, : c + 1], labels, space.weights).links()
    kinds = ("best", "direction", "graph", "subset", "small groups")
    return {kind: float(merged.view.kind == kind) for kind in kinds} | {
        "number": math.log(c),
        "two": float(c == 2),
        "rows a cluster": math.log(space.n_rows / c),
        "columns": math.log(min(space.sample.n_columns, 5000)),
        "too few rows": float(np.bincount(labels, minlength=c).min() <= config.STRAY_NEIGHBOR),
        "jump": min(jumps[c], 4),
        "later jump": min(jumps[c + 1 : 2 * c + 8].max(initial=0), 4),
        "earlier jump": min(jumps[:c].max(), 4),
        "worst valley": depths[0],
        "valley": depths.mean(),
        "worst clearance": clearances[0],
        "clearance": clearances.mean(),
        "best clearance": clearances[-1],
    }


def _stats(space: Space, P: Host, labels: Host, c: int) -> ClusterStats:
    weights = None if space.weights is None else space.weights.astype(P.dtype)
    return ClusterStats.of(Block(P, weights), labels, c)
