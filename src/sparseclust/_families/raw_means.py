"""The clusters in the caller's own values, where the fit has seen prepared ones."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._array.device import Host, namespace
from .._array.ops import at_least, floats
from .._data.blocks import Block, LabelSums
from .._data.cluster_stats import ClusterStats
from .._data.dataset import Dataset, Kernel
from .._data.preparation import Preparation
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
    centers = shown_centers(fitted.centers, raw, fitted.data.preparation)
    return replace(fitted, centers=centers, clusters=replace(fitted.clusters, raw=raw))


def shown_centers(centers: Host, raw: Host | None, preparation: Preparation | None) -> Host:
    if raw is None or preparation is None:
        return centers
    is_hidden: Any = True if preparation.counts else preparation.unused
    return np.where(is_hidden, raw[0], centers)


def raw_means(data: Dataset, labels: Kernel, c: int) -> Host:
    """Return `Clusters.raw`. `labels` takes the blocks of `data`, and -1 leaves a row out."""
    assert data.preparation is not None
    counts = data.preparation.counts
    unused = replace(data.preparation, counts=None).on(data.device, data.dtype, None)
    prepare = data.preparation.on(data.device, data.dtype, None)
    transform = data.transform.on(data.device, data.dtype)

    def kernel(block: Block) -> LabelSums:
        values = block.values
        xp = namespace(values)
        found = labels(transform(prepare(block)))
        weights = block.weigh(floats(found >= 0, values))
        found = at_least(found, 0)
        block = replace(block, weights=weights)
        given = block.sums_by_label(found, c)
        if counts is None:
            return given
        at_depth = replace(block, weights=weights * counts.depth_factors(unused(block)))
        expressed = block.holding(floats(values > 0, values))
        sums = [given.sums, *(x.sums_by_label(found, c).sums for x in (at_depth, expressed))]
        known = None if given.known is None else xp.concat([given.known] * 3)
        return LabelSums(xp.concat([given.counts] * 3), xp.concat(sums), known)

    totals = replace(data.raw(), preparation=None).reduce(kernel)
    return np.nan_to_num(ClusterStats.fetched(totals).means).reshape(-1, c, data.source.n_columns)
