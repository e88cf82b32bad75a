"""What can be told of a candidate without labels. The score turns these into one number."""

import math
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.special import entr

from .._array.device import Host
from .._array.ops import TINY, one_hot
from .blind_sample import beyond_the_sample
from .boundaries import near_boundary
from .candidates import LATENT_CLASSES, Candidate
from .evidence import dependence, shape
from .graphs import Graph
from .likelihood import whiten
from .partitions import agreement, distinct
from .pool import Look, Pool
from .space import Space

Measures: TypeAlias = dict[str, Host]
"""Each has one value for each candidate, or for each partition."""

_BATCH = 1 << 20  # partitions x clusters x (rows or columns)


class Measured(NamedTuple):
    measures: Measures
    agreement: Host  # (s, s): the ARI of every two candidates
    is_beyond_sample: Host  # (s,): whether only the embedding shows its groups

    def keeping(self, candidates: Host) -> "Measured":
        measures = {name: values[candidates] for name, values in self.measures.items()}
        agrees = self.agreement[np.ix_(candidates, candidates)]
        return Measured(measures, agrees, self.is_beyond_sample[candidates])


def measure(space: Space, pool: Pool, c: int) -> Measured:
    labels = np.array([candidate.labels for candidate in pool.candidates])
    first, sets = distinct(labels)
    labels = labels[first]
    size = max(_BATCH // (c * max(space.Z.shape)), 1)
    batches = [
        of_partitions(space, pool, batch, c) | _consensus(pool.looks, batch, c)
        for batch in (labels[i : i + size] for i in range(0, len(labels), size))
    ]
    measures = {name: np.concatenate([x[name] for x in batches])[sets] for name in batches[0]}
    usage = np.array([candidate.usage(space.sample.columns) for candidate in pool.candidates])
    measures |= kinds_of_column(space, usage) | _boundaries(pool.candidates, c)
    measures |= _categories(space, pool, usage, c)
    measures["cosine"] = np.array([x.scaling.transform.unit_rows for x in pool.candidates], float)
    on_more_rows = [x.spans_all_columns and not space.sample.draw.is_whole for x in pool.candidates]
    measures["more rows"] = np.array(on_more_rows, float)
    measures = {name: np.nan_to_num(values) for name, values in measures.items()}
    agrees = agreement(labels, labels, c)[np.ix_(sets, sets)]
    return Measured(measures, agrees, beyond_the_sample(space, pool.candidates, agrees, c))


def of_partitions(space: Space, pool: Pool, labels: Host, c: int) -> Measures:
    near = [look.graphs.by_distance for look in pool.looks]
    angle = [look.graphs.by_angle for look in pool.looks]
    steps = [
        partial(_likelihoods, space, labels, c),
        partial(_sizes, labels, c),
        partial(_rows, space, labels, c),
        partial(_modularity, "near", near, labels, c),
        partial(_modularity, "angle", angle, labels, c),
    ]
    return {name: x for measures in space.at_once(steps) for name, x in measures.items()}


def _likelihoods(space: Space, labels: Host, c: int) -> Measures:
    """Dependence between the columns' ranks, the shape of their values, and separation."""
    ranks = dependence(space, labels, c)
    values = shape(space, labels, c)
    leading = space.whitened.separation(labels, c, c + 1).nats
    on_all_axes = space.whitened.separation(labels, c, space.whitened.n_axes)
    separation = np.maximum(leading, on_all_axes.nats)
    if space.sample.embedding is not None:
        embedded = whiten(space.sample.embedding.scores, space.weights, space.sample.n_effective)
        separation = np.maximum(separation, embedded.separation(labels, c, c + 1).nats)
    explained = np.minimum(values.explained, 1 - space.shapes.floor)
    return {
        "dependence": np.arcsinh(ranks.nats / 10),
        "shape": np.arcsinh(values.nats / 10),
        "separation": np.arcsinh(separation / 10),
        "leading separation": np.arcsinh(leading / 10),
        "dependent columns": np.log(ranks.kept.sum(axis=1)),
        "best column": -np.log(1.01 - explained.max(axis=1)),
        "rows that EM leaves": (on_all_axes.labels == labels).mean(axis=1),
    }


def _sizes(labels: Host, c: int) -> Measures:
    sizes = np.array([np.bincount(row, minlength=c) for row in labels])
    shares = sizes / labels.shape[1]
    return {
        "balance": entr(shares).sum(axis=1) / math.log(c),
        "smallest cluster": np.log(np.minimum(c * shares.min(axis=1), 0.3) + 0.01),
        "fewest rows": np.log(np.minimum(sizes.min(axis=1), 20) + 1),
    }


def _rows(space: Space, labels: Host, c: int) -> Measures:
    """Whether clusters differ in the mere size of their rows, as with brightness or depth."""
    P = space.whitened.block.Z
    traits = np.c_[np.log(space.sample.lengths), np.log(np.vecdot(P, P) + 1e-3), P[:, 0]]
    traits -= traits.mean(axis=0)
    members = one_hot(labels, c, traits)
    between = ((members @ traits) ** 2 / (members.sum(axis=2, keepdims=True) + TINY)).sum(axis=1)
    explained = between / ((traits**2).sum(axis=0) + 1e-3)
    return dict(zip(("row length", "row distance", "first axis"), explained.T, strict=True))


def _consensus(looks: list[Look], labels: Host, c: int) -> Measures:
    """The agreement with the starts: with all, with those of one scaling, and with any one."""
    starts = np.array([start for look in looks for start in look.starts.values()])
    agrees = agreement(labels, starts, c).reshape(len(labels), len(looks), -1)
    return {
        "consensus": agrees.mean(axis=(1, 2)),
        "best consensus": agrees.mean(axis=2).max(axis=1),
        "best start": agrees.max(axis=(1, 2)),
    }


def _modularity(name: str, graphs: list[Graph], labels: Host, c: int) -> Measures:
    """The share of the graphs' links that stay inside a cluster, beyond chance."""
    inside, volume = np.array([_links(graph, labels, c) for graph in graphs]).swapaxes(0, 1)
    chance = (volume**2).sum(axis=2)
    by_graph = (inside.sum(axis=2) - chance) / (1.001 - chance)
    volume = volume.mean(axis=0)
    by_cluster = (inside.mean(axis=0) / (volume + 1e-4) - volume) / (1.001 - volume)
    return {
        name: by_graph.mean(axis=0),
        f"{name}, best graph": by_graph.max(axis=0),
        f"{name}, mean cluster": by_cluster.mean(axis=1),
        f"{name}, worst cluster": by_cluster.min(axis=1),
    }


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


def kinds_of_column(space: Space, usage: Host) -> Measures:
    """What kinds of column have these shares (s, p) in the distances, and how many."""
    shapes = space.shapes
    uniform = np.abs(shapes.kurtosis - 1.8) < 0.15
    return {
        "spiked": usage @ shapes.spike,
        "skewed": usage @ np.log1p(np.abs(shapes.skewness)),
        "discrete": usage @ (shapes.tied > 0.5),
        "coarse": usage @ shapes.floor,
        "flat": usage @ (uniform & (shapes.clumpiness < 0.1) & (shapes.tied < 0.5)),
        "width": -np.log((usage**2).sum(axis=1)),
    }


def _categories(space: Space, pool: Pool, usage: Host, c: int) -> Measures:
    """How the candidates stand to latent classes. All are 0 in a table without categories."""
    names = (
        "levels",
        "class likelihood",
        "class breadth",
        "rows that classes leave",
        "first classes",
        "as classes",
    )
    candidates = pool.candidates
    if pool.classes is None:
        return dict.fromkeys(names, np.zeros(len(candidates)))
    labels = np.array([candidate.labels for candidate in candidates])
    classes = space.latent_classes.fit(one_hot(labels, c, np.empty(0, np.float32)), steps=1)
    # Where numbers make the classes, the other measures know better.
    say = classes.share[classes.nats.argmax()]
    values = (
        usage @ space.is_level,
        say * np.maximum(classes.nats, 0) / (max(classes.nats.max(), 0) + 1),
        say * classes.breadth / (classes.breadth.max() + 1),
        say * (classes.labels == labels).mean(axis=1),
        say * agreement(labels, pool.classes.labels[:1], c)[:, 0],
        say * np.array([x.start == LATENT_CLASSES and x.is_relaxed for x in candidates]),
    )
    return dict(zip(names, values, strict=True))


def _boundaries(candidates: list[Candidate], c: int) -> Measures:
    near = np.array([near_boundary(candidate) for candidate in candidates])
    counts = [np.bincount(x.labels, own, c) for x, own in zip(candidates, near, strict=True)]
    sizes = [np.bincount(candidate.labels, minlength=c) for candidate in candidates]
    by_cluster = np.log((np.array(counts) + 1) / (np.array(sizes) + 5) + 0.01)
    return {
        "boundary": np.log(near.mean(axis=1) + 0.01),
        "boundary, mean cluster": by_cluster.mean(axis=1),
        "boundary, worst cluster": by_cluster.max(axis=1),
    }
