"""Trimming: rows far from every centre get a label, but have no say in the fit."""

import numpy as np

from .._array.device import HOST, Array, Host, namespace, to_host
from .._data.blocks import Block
from .._data.dataset import Dataset, Output
from .._methods.memberships import Hard
from .._methods.models import CMeansModel
from .._search import config
from .._search.candidates import Candidate
from .._search.problem import Problem


def without_strays(problem: Problem, candidate: Candidate) -> Dataset:
    """Return the table's rows, with weight 0 on the strays if the sample holds any."""
    data = problem.table.data
    space = problem.space
    if not space.strays.any():
        return data
    kept = candidate.weights > 0
    transform = candidate.scaling.transform.select(kept)
    model = CMeansModel(transform, candidate.centers[:, kept], candidate.weights[kept], 1.0, Hard())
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
