"""Groups that only the embedding shows, as when each word occurs but once in the sample.

The score's measures are taken on the sample's columns, and cannot tell such groups from noise.
"""

import numpy as np

from .._array.device import Host
from .._methods.cmeans import Params
from . import config
from .candidates import Candidate
from .evidence import clearances
from .likelihood import whiten
from .space import Space


def beyond_the_sample(space: Space, candidates: list[Candidate], agreement: Host, c: int) -> Host:
    """Return the mask of the embedding's best partition, if no k-means of the sample comes near."""
    none = np.zeros(len(candidates), bool)
    embedding = space.sample.embedding
    on_all = np.array([x.spans_all_columns for x in candidates])
    if embedding is None or space.sample.draw.is_whole or not on_all.any():
        return none
    labels = np.array([x.labels for x in candidates if x.spans_all_columns])
    whitened = whiten(embedding.scores, space.weights, space.sample.n_effective)
    nats = whitened.separation(labels, c, c + 1).nats
    best = np.flatnonzero(on_all)[nats.argmax()]
    is_clear = clearances(space, candidates[best]).min() > config.CLEAR
    near = config.SIMILAR if is_clear else config.BLIND
    on_sample = ~on_all & [isinstance(x.params, Params) for x in candidates]
    if nats.max() <= 0 or (agreement[best, on_sample] > near).any():
        return none
    return on_all & (agreement[best] >= config.SAME)
