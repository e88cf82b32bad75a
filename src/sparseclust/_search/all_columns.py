"""The candidates that use every column, even those that the sample lacks."""

import numpy as np

from .._array.device import Host
from .._array.ops import one_hot, unit_length
from .._data.blocks import Block
from .._methods.cmeans import CMeans, Params
from .._methods.kernels import relative_distances
from . import kmeans
from .candidates import ALL_COLUMNS, Candidate
from .partitions import distinct
from .scalings import Scaling
from .space import Space


def on_all_columns(space: Space, c: int, method: CMeans, starts: list[Host]) -> list[Candidate]:
    """Run k-means on the embedding, which is k-means on all columns with centres in its span.

    It runs from its own start, and from these partitions (n,).
    """
    embedding = space.sample.embedding
    assert embedding is not None
    P = embedding.scores[:, : c + 3]
    labels = kmeans.cluster([P], space.weights, c)
    if starts:
        labels = np.r_[labels, kmeans.settled(P, np.array(starts), space.weights, c)]
    p = embedding.transform.width
    weights = unit_length(np.ones(p))
    name = "damped" if embedding.is_damped else "standard"
    scaling = Scaling(name, embedding.transform, np.zeros(p), embedding.spread)

    def lifted(own: Host) -> Candidate:
        members = Block(P, space.weights).weigh(one_hot(own, c, P))
        centers = members @ P / np.maximum(members.sum(axis=1, keepdims=True), 1e-9)
        distances = relative_distances(Block(P), centers, weights[: P.shape[1]])
        params = Params(
            (embedding.mean + centers @ embedding.axes[: P.shape[1]])[None], weights[None]
        )
        return Candidate(ALL_COLUMNS, scaling, method, params, distances)

    return [lifted(own) for own in labels[distinct(labels)[0]]]
