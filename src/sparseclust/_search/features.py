"""What can be told of a partition without labels. The score turns these into one number."""

import math
from collections.abc import Sequence
from functools import partial
from typing import TypeAlias

import numpy as np
from scipy.special import entr

from .._array.device import Host
from .._array.ops import TINY, one_hot
from .._data.blocks import Block
from .._data.cluster_stats import ClusterStats
from .._numerics.graphs import Graph
from .._numerics.likelihood import Saving, Whitened, diagonal_saving
from .._numerics.partitions import distinct
from .space import Space

Features: TypeAlias = dict[str, Host]
"""Each has one value for each partition."""

_BATCH = 1 << 20  # partitions x clusters x (rows or columns)


def of_labels(space: Space, graphs: list[Graph], labels: Host, c: int) -> Features:
    """Return the features that partitions (s, n) have whatever their representation."""
    first, sets = distinct(labels)
    size = max(_BATCH // (c * max(space.Z.shape)), 1)
    parts = []
    for batch in (labels[first[i : i + size]] for i in range(0, len(first), size)):
        steps = [partial(x, space, batch, c) for x in (_likelihoods, _rows, _categories)]
        steps += [partial(_sizes, batch, c), partial(_modularity, graphs, batch, c)]
        parts.append({name: x for found in space.at_once(steps) for name, x in found.items()})
    return {name: values[sets] for name, values in joined_features(parts).items()}


def joined_features(parts: Sequence[Features]) -> Features:
    return {name: np.nan_to_num(np.concatenate([x[name] for x in parts])) for name in parts[0]}


def dependence(space: Space, labels: Host, c: int) -> Saving:
    """Score partitions on normal scores, where only the dependence between columns is left."""
    block = Block(space.normal_scores, space.weights)
    return diagonal_saving(block, labels, c, 0.01, space.sample.n_effective, space.sample.n_columns)


def shape(space: Space, labels: Host, c: int) -> Saving:
    """Score partitions on the values, which also sees groups in one column or on a grid."""
    block = Block(space.Z, space.weights)
    floor = np.maximum(space.shapes.floor, 1e-6)
    return diagonal_saving(
        block, labels, c, floor, space.sample.n_effective, space.sample.n_columns
    )


def separation(whitened: Whitened, labels: Host, c: int) -> Features:
    """The nats that a mixture with one full covariance saves, on the leading axes and on all."""
    leading = whitened.separation(labels, c, c + 1)
    on_all = whitened.separation(labels, c, whitened.n_axes) if whitened.n_axes > c + 1 else leading
    return {
        "separation": np.arcsinh(np.maximum(leading.nats, on_all.nats) / 10),
        "leading separation": np.arcsinh(leading.nats / 10),
        "rows that EM leaves": (on_all.labels == labels).mean(axis=1),
    }


def _likelihoods(space: Space, labels: Host, c: int) -> Features:
    ranks = dependence(space, labels, c)
    values = shape(space, labels, c)
    explained = np.minimum(values.explained, 1 - space.shapes.floor)
    # A grouping that several columns share is worth more than perfect gaps in one or two.
    best = -np.log(1.01 - np.sort(np.pad(explained, [(0, 0), (2, 0)]), axis=1)[:, -3:])
    return separation(space.whitened, labels, c) | {
        "dependence": np.arcsinh(ranks.nats / 10),
        "shape": np.arcsinh(values.nats / 10),
        "dependent columns": np.log(ranks.kept.sum(axis=1)),
        "best column": best[:, 2],
        "second column": best[:, 1],
        "third column": best[:, 0],
    }


def _sizes(labels: Host, c: int) -> Features:
    sizes = np.array([np.bincount(row, minlength=c) for row in labels])
    shares = sizes / labels.shape[1]
    return {
        "balance": entr(shares).sum(axis=1) / math.log(c),
        "smallest cluster": np.log(np.minimum(c * shares.min(axis=1), 0.3) + 0.01),
        "fewest rows": np.log(np.minimum(sizes.min(axis=1), 20) + 1),
    }


def _rows(space: Space, labels: Host, c: int) -> Features:
    """Whether clusters differ in the mere size of their rows, as with brightness or depth."""
    P = space.whitened.block.Z
    levels = space.sample.levels()
    traits = {
        "row length": np.log(space.sample.lengths()),
        "row level": levels
        / (np.abs(levels - levels.mean()).max() + 1e-6 * np.abs(levels).max() + TINY),
        "row distance": np.log(np.vecdot(P, P) + 1e-3),
        "first axis": P[:, 0],
    }
    T = np.column_stack(list(traits.values()))
    block = Block(T - T.mean(axis=0))
    between = np.array([ClusterStats.of(block, own, c).between() for own in labels])
    return dict(zip(traits, (between / (T.var(axis=0) + 1e-6)).T, strict=True))


def _categories(space: Space, labels: Host, c: int) -> Features:
    """How partitions stand to latent classes. All are 0 in a table without categories."""
    names = ("class likelihood", "class breadth", "share of categories", "rows that classes leave")
    if not space.is_level.any():
        return dict.fromkeys(names, np.zeros(len(labels)))
    found = space.latent_classes.fit(one_hot(labels, c, np.empty(0, np.float32)), steps=1)
    stay = (found.labels == labels).mean(axis=1)
    values = (np.arcsinh(found.nats / 10), np.log1p(found.breadth), found.share, stay)
    return dict(zip(names, values, strict=True))


def _modularity(graphs: list[Graph], labels: Host, c: int) -> Features:
    """The share of the graphs' links that stay inside a cluster, beyond chance."""
    names = ["links", "links, best graph", "links, first graph", "links, mean cluster"]
    names += ["links, worst cluster", "has graphs"]
    if not graphs:
        return dict.fromkeys(names, np.zeros(len(labels)))
    inside, volume = np.array([_links(graph, labels, c) for graph in graphs]).swapaxes(0, 1)
    chance = (volume**2).sum(axis=2)
    by_graph = (inside.sum(axis=2) - chance) / (1.001 - chance)
    volume = volume.mean(axis=0)
    by_cluster = (inside.mean(axis=0) / (volume + 1e-4) - volume) / (1.001 - volume)
    values = [by_graph.mean(axis=0), by_graph.max(axis=0), by_graph[0]]
    values += [by_cluster.mean(axis=1), by_cluster.min(axis=1), np.ones(len(labels))]
    return dict(zip(names, values, strict=True))


def _links(graph: Graph, labels: Host, c: int) -> tuple[Host, Host]:
    """Return each cluster's share (s, c) of the graph's weight: inside it, and at its rows."""
    by_row = np.ascontiguousarray(labels.T)
    same = np.repeat(by_row, np.diff(graph.indptr), axis=0) == by_row[graph.indices]
    summing = type(graph)((graph.data, np.arange(graph.nnz), graph.indptr))
    staying = (summing @ same.astype(np.float32)).T
    degree = graph.sum(axis=1)
    inside = [np.bincount(row, own, c) for row, own in zip(labels, staying, strict=True)]
    volume = [np.bincount(row, degree, c) for row in labels]
    return np.array(inside) / degree.sum(), np.array(volume) / degree.sum()


def kinds_of_column(space: Space, usage: Host) -> Features:
    """What kinds of column have these shares (s, p) in the distances, and how many."""
    shapes = space.shapes
    uniform = np.abs(shapes.kurtosis - 1.8) < 0.15
    return {
        "spiked": usage @ shapes.spike,
        "skewed": usage @ np.log1p(np.abs(shapes.skewness)),
        "discrete": usage @ (shapes.tied > 0.5),
        "coarse": usage @ shapes.floor,
        "flat": usage @ (uniform & (shapes.clumpiness < 0.1) & (shapes.tied < 0.5)),
        "clumpy": usage @ np.minimum(shapes.clumpiness, 3),
        "levels": usage @ space.is_level,
        "width": -np.log((usage**2).sum(axis=1)),
    }
