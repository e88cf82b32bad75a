"""The candidate that uses every column, even those that the sample lacks."""

import numpy as np

from .._array.ops import one_hot, unit_length
from .._data.blocks import Block
from .._methods.cmeans import CMeans, Params
from .._methods.kernels import relative_distances
from . import kmeans
from .candidates import ALL_COLUMNS, Candidate
from .scalings import Scaling
from .space import Space


def on_all_columns(space: Space, c: int, method: CMeans) -> Candidate:
    """Run k-means on the embedding, which is k-means on all columns with centres in its span."""
    embedding = space.sample.embedding
    assert embedding is not None
    P = embedding.scores[:, : c + 3]
    members = Block(P, space.weights).weigh(one_hot(kmeans.cluster([P], space.weights, c)[0], c, P))
    centers = members @ P / np.maximum(members.sum(axis=1, keepdims=True), 1e-9)
    p = embedding.transform.width
    weights = unit_length(np.ones(p))
    distances = relative_distances(Block(P), centers, weights[: P.shape[1]])
    lifted = embedding.mean + centers @ embedding.axes[: P.shape[1]]
    name = "damped" if embedding.is_damped else "standard"
    scaling = Scaling(name, embedding.transform, np.zeros(p), embedding.spread)
    return Candidate(ALL_COLUMNS, scaling, method, Params(lifted[None], weights[None]), distances)
