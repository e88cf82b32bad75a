"""The clusters in the caller's own values, where the fit has seen prepared ones."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._array.device import Host, namespace
from .._array.ops import floats, one_hot, total
from .._data.blocks import Block, LabelSums
from .._data.cluster_stats import ClusterStats
from .._data.dataset import Dataset, Kernel
from .results import Fitted


def with_raw_means(fitted: Fitted) -> Fitted:
    """Take the centres of counts and of unused numbers from the rows as given, in one more pass."""
    data = fitted.data
    preparation = data.preparation
    if preparation is None or not preparation.hides_means:
        return fitted
    data = data.through(fitted.model.transform)
    raw = raw_means(data, fitted.model.labels(data), len(fitted.centers))
    return showing(fitted, raw)


def showing(fitted: Fitted, raw: Host) -> Fitted:
    preparation = fitted.data.preparation
    assert preparation is not None
    is_hidden: Any = True if preparation.counts else preparation.unused
    centers = np.where(is_hidden, raw[0], fitted.centers)
    return replace(fitted, centers=centers, clusters=replace(fitted.clusters, raw=raw))


def raw_means(data: Dataset, labels: Kernel, c: int) -> Host:
    """Return the means of `Clusters.raw`. `labels` takes the blocks of `data`."""
    assert data.preparation is not None
    counts = data.preparation.counts
    unused = replace(data.preparation, counts=None).on(data.device, data.dtype, None)
    prepare = data.preparation.on(data.device, data.dtype, None)
    transform = data.transform.on(data.device, data.dtype)

    def kernel(block: Block) -> LabelSums:
        values = block.values
        U = block.weigh(one_hot(labels(transform(prepare(block))), c, values))
        if counts is None:
            return LabelSums(total(U), block.sums(U), block.known_sums(U))
        xp = namespace(U)
        at_depth = block.sums(xp.concat([U, U * counts.depth_factors(unused(block))]))
        expressed = block.holding(floats(values > 0, values)).sums(U)
        U = xp.concat([U] * 3)
        return LabelSums(total(U), xp.concat([at_depth, expressed]), block.known_sums(U))

    totals = replace(data.raw(), preparation=None).reduce(kernel)
    return np.nan_to_num(ClusterStats.fetched(totals).means).reshape(-1, c, data.source.n_columns)
