"""What can be told of a candidate without labels. The score turns these into one number."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from .._array.device import Host
from .._array.ops import TINY, one_hot
from .._data.blocks import Block
from .._methods.centers import Spherical
from .._methods.cmeans import CMeans
from .boundaries import near_boundary
from .candidates import Candidate
from .graphs import Graph
from .likelihood import diagonal_saving, whiten
from .partitions import agreement, distinct
from .pool import Pool
from .space import Space

_BATCH = 1 << 20  # partitions x clusters x (rows or columns)


class Measured(NamedTuple):
    graded: dict[str, Host]  # each (s,)
    facts: dict[str, Host]  # each (s,): 1 where the model is of some kind, else 0
    agreement: Host  # (s, s): the ARI of every two candidates

    def keeping(self, candidates: Host) -> "Measured":
        return Measured(
            {name: values[candidates] for name, values in self.graded.items()},
            {name: values[candidates] for name, values in self.facts.items()},
            self.agreement[np.ix_(candidates, candidates)],
        )


def measure(space: Space, pool: Pool, c: int) -> Measured:
    labels = np.array([candidate.labels for candidate in pool.candidates])
    first, sets = distinct(labels)
    labels = labels[first]
    size = max(_BATCH // (c * max(space.Z.shape)), 1)
    batches = [_likelihoods(space, labels[i : i + size], c) for i in range(0, len(labels), size)]
    of_labels = {name: np.concatenate([x[name] for x in batches]) for name in batches[0]}
    of_labels |= _sizes(labels, c)
    of_labels |= _links(pool, labels, c)
    of_labels |= _rows(space, labels, c)
    agreements = agreement(
        labels, np.r_[labels, [x for look in pool.looks for x in look.starts.values()]], c
    )
    with_starts = agreements[:, len(labels) :].reshape(len(labels), len(pool.looks), -1)
    of_labels["consensus"] = with_starts.mean(axis=(1, 2))
    of_labels["best consensus"] = with_starts.mean(axis=2).max(axis=1)
    of_labels["best start"] = with_starts.max(axis=(1, 2))
    measures = {name: values[sets] for name, values in of_labels.items()}
    measures |= _columns(space, pool.candidates)
    of_models = [_boundaries(candidate) for candidate in pool.candidates]
    measures |= {name: np.array([x[name] for x in of_models], float) for name in of_models[0]}
    kinds = [_model(space, candidate) for candidate in pool.candidates]
    facts = {name: np.array([x[name] for x in kinds], float) for name in kinds[0]}
    measures = {name: np.nan_to_num(values) for name, values in measures.items()}
    return Measured(measures, facts, agreements[np.ix_(sets, sets)])


def _squash(nats: Host) -> Host:
    return np.arcsinh(nats / 10)


def _likelihoods(space: Space, labels: Host, c: int) -> dict[str, Host]:
    """Dependence between the columns' ranks, the shape of their values, and separation."""
    shapes = space.shapes
    n = space.sample.n_effective
    p = space.sample.n_columns
    ranks = diagonal_saving(Block(space.normal_scores, space.weights), labels, c, 0.01, n, p)
    floor = np.maximum(shapes.floor, 1e-4)
    values = diagonal_saving(Block(space.Z, space.weights), labels, c, floor, n, p)
    near = space.whitened.separation(labels, c, c + 1).nats
    far = space.whitened.separation(labels, c, space.whitened.n_axes)
    separation = np.maximum(near, far.nats)
    if (embedding := space.sample.embedding) is not None:
        whitened = whiten(embedding.scores, space.weights, n)
        separation = np.maximum(separation, whitened.separation(labels, c, c + 1).nats)
    return {
        "dependence": _squash(ranks.nats),
        "shape": _squash(values.nats),
        "separation": _squash(separation),
        "leading separation": _squash(near),
        "support": np.log(ranks.kept.sum(axis=1)),
        "best column": -np.log(1.01 - np.minimum(values.explained, 1 - floor).max(axis=1)),
        "em stays": (far.labels == labels).mean(axis=1),
    }


def _sizes(labels: Host, c: int) -> dict[str, Host]:
    shares = np.array([np.bincount(row, minlength=c) for row in labels]) / labels.shape[1]
    return {
        "balance": entr(shares).sum(axis=1) / math.log(c),
        "smallest": np.log(np.minimum(c * shares.min(axis=1), 0.3) + 0.01),
        "fewest": np.log(np.minimum(shares.min(axis=1) * labels.shape[1], 20) + 1),
    }


def _rows(space: Space, labels: Host, c: int) -> dict[str, Host]:
    """Whether clusters differ in the mere size of their rows, as with brightness or depth."""
    P = space.whitened.block.Z
    traits = np.c_[np.log(space.sample.lengths), np.log(np.vecdot(P, P) + 1e-3), P[:, 0]]
    traits -= traits.mean(axis=0)
    members = one_hot(labels, c, traits)
    between = ((members @ traits) ** 2 / (members.sum(axis=2, keepdims=True) + TINY)).sum(axis=1)
    explained = between / ((traits**2).sum(axis=0) + 1e-3)
    return dict(zip(("row length", "row distance", "first axis"), explained.T, strict=True))


def _links(pool: Pool, labels: Host, c: int) -> dict[str, Host]:
    """The share of the graphs' links that stay inside a cluster, beyond chance."""
    measures = {}
    by_kind = zip(*(look.graphs for look in pool.looks), strict=True)
    for name, graphs in zip(("near", "angle"), by_kind, strict=True):
        inside, volume = np.array([_inside(graph, labels, c) for graph in graphs]).swapaxes(0, 1)
        chance = (volume**2).sum(axis=2)
        modularity = (inside.sum(axis=2) - chance) / (1.001 - chance)
        measures[name] = modularity.mean(axis=0)
        measures[f"best {name}"] = modularity.max(axis=0)
        inside, volume = inside.mean(axis=0), volume.mean(axis=0)
        by_cluster = (inside / (volume + 1e-4) - volume) / (1.001 - volume)
        measures[f"worst {name}"] = by_cluster.min(axis=1)
        measures[f"mean {name}"] = by_cluster.mean(axis=1)
    return measures


def _inside(graph: Graph, labels: Host, c: int) -> tuple[Host, Host]:
    """Return each cluster's share (s, c) of the graph's weight: inside it, and at its rows."""
    by_row = np.ascontiguousarray(labels.T)
    same = np.repeat(by_row, np.diff(graph.indptr), axis=0) == by_row[graph.indices]
    summing = type(graph)((graph.data, np.arange(graph.nnz), graph.indptr))
    staying = (summing @ same.astype(np.float32)).T
    degree = graph.sum(axis=1)
    inside = [np.bincount(*pair, c) for pair in zip(labels, staying, strict=True)]
    volume = [np.bincount(row, degree, c) for row in labels]
    return np.array(inside) / degree.sum(), np.array(volume) / degree.sum()


def _columns(space: Space, candidates: list[Candidate]) -> dict[str, Host]:
    """What kinds of column carry a candidate's distances, and how many."""
    shapes = space.shapes
    usage = np.array([candidate.usage(space.sample.columns) for candidate in candidates])
    kinds = {
        "clumpy": np.clip(shapes.clumpiness, 0, 1),
        "spike": shapes.spike,
        "skew": np.log1p(np.abs(shapes.skewness)),
        "discrete": shapes.tied > 0.5,
        "steps": shapes.floor,
        "flat": (np.abs(shapes.kurtosis - 1.8) < 0.15)
        & (shapes.clumpiness < 0.1)
        & (shapes.tied < 0.5),
    }
    measures = {name: usage @ kind for name, kind in kinds.items()}
    return measures | {"width": -np.log((usage**2).sum(axis=1) + TINY)}


def _boundaries(candidate: Candidate) -> dict[str, float]:
    c = len(candidate.distances)
    near = near_boundary(candidate)
    sizes = np.bincount(candidate.labels, minlength=c)
    by_cluster = np.log((np.bincount(candidate.labels, near, c) + 1) / (sizes + 5) + 0.01)
    return {
        "boundary": math.log(near.mean() + 0.01),
        "mean boundary": by_cluster.mean(),
        "worst boundary": by_cluster.max(),
    }


def _model(space: Space, candidate: Candidate) -> dict[str, float]:
    method = candidate.method
    name = candidate.scaling.name
    return {
        "relaxed": candidate.is_relaxed,
        "spherical": isinstance(method, CMeans) and isinstance(method.center_rule, Spherical),
        "unit rows": candidate.scaling.transform.unit_rows,
        "raw units": name is None,
        "curved": name in ("asinh", "log"),
        "local": name == "local",
        "graph start": "graph" in candidate.start or candidate.start == "consensus",
        "sharpened": candidate.sharpened,
        "from more rows": candidate.spans_all_columns and not space.sample.draw.is_whole,
    }
