"""Trimming: rows far from every centre get a label, but have no say in the fit."""

import numpy as np

from .._array.device import HOST, Array, Host, namespace, to_host
from .._data.blocks import Block
from .._data.dataset import Dataset, Output
from .._methods.models import CMeansModel
from .._search import config
from .._search.space import Space


def without_strays(data: Dataset, model: CMeansModel, space: Space) -> Dataset:
    """Return the rows with weight 0 on the strays. The sample must hold some."""
    seen = _nearest_distances(data.subset(space.sample.draw.index), model)
    cut = config.STRAY_CUT * np.quantile(seen[~space.strays], 0.99)
    if seen[space.strays].max() <= cut:
        return data
    inside = _nearest_distances(data, model) <= cut
    return data.reweighted(inside * (1.0 if data.weights is None else data.weights))


def _nearest_distances(data: Dataset, model: CMeansModel) -> Host:
    data = data.through(model.transform)
    squared = model.squared_distances(data)

    def kernel(block: Block) -> Array:
        distances = squared(block)
        return namespace(distances).min(distances, axis=0)

    return to_host(data.map(kernel, Output("float32"), HOST))
