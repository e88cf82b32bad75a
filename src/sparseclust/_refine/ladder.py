"""Growing shares of a long table. Centres travel most of their way on these, at little cost."""

from collections.abc import Iterator

import numpy as np

from .._data.dataset import Dataset
from .._data.sample import Sample

_STRIDES = (1024, 128, 16)
_LEAST_GAIN = 3  # times the rows that the centres were fitted to


def ladder(data: Dataset, sample: Sample, fitted_to: float) -> Iterator[Dataset]:
    """Yield one row in so many, with those of the sample, which holds any small far group."""
    rng = np.random.default_rng(0)
    for stride in _STRIDES:
        size = data.n_counted // stride
        # Scattered rows of a file, or of many machines, cost as much as a pass.
        if not data.source.in_memory or size < _LEAST_GAIN * max(fitted_to, len(sample.X)):
            continue
        positions = stride * np.arange(size) + rng.integers(stride, size=size)
        index = np.r_[data.counted(positions), sample.draw.index]
        weights = np.r_[np.ones(size), np.full(len(sample.X), 1 / stride)]
        weights *= 1 if data.weights is None else data.weights[index]
        order = np.argsort(index, kind="stable")
        yield data.subset(index[order], weights[order])
