"""The pass over a batch: its rows' sums over all columns, by cluster and by soft membership."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._array.device import Array, Host, namespace
from .._array.ops import TINY, download, one_hot, total
from .._data.blocks import Block
from .._data.dataset import Dataset, Kernel
from .._data.transform import Transform
from .._families.raw_means import raw_means
from .._families.running import Tally
from .._methods.kernels import Distances
from .._methods.models import CenterModel, CMeansModel

_REACH = 5.0  # radii of a cluster


class Nearest(NamedTuple):
    """How the rows of a batch are shared out."""

    centers: Host  # (k, p)
    weights: Host  # (p,)
    shares: Host  # (k,): of the rows so far
    reach: float  # the distance from every centre past which a row is a stray, and has no say

    @classmethod
    def under(cls, model: CenterModel, clusters: Tally, trims: bool) -> "Nearest":
        """Take a model whose transform is the running one, in some of its columns."""
        within = clusters.within
        reach = _REACH * np.sqrt(within.sum() + 3 * within.max() + TINY) if trims else np.inf
        centers = clusters.means.copy()
        centers[:, model.transform.columns] = model.centers
        if isinstance(model, CMeansModel):
            weights = model.weights
        else:
            weights = (np.ptp(model.centers, axis=0) > 0) / model.variances
        weights = model.transform.spread_out(weights, len(within))
        return cls(centers, weights, clusters.mass / clusters.mass.sum(), float(reach))

    def labels(self, data: Dataset, scale: Host) -> Kernel:
        """Return the kernel for blocks that are yet to be divided by a scale. A stray gets -1."""
        put = data.put
        distances = Distances(
            put(self.centers * scale), put(self.weights / scale**2), put(self.shares)
        )
        if np.isinf(self.reach):
            return distances.nearest
        plain = Distances(put(self.centers * scale), put(scale**-2.0))

        def kernel(block: Block) -> Array:
            is_near = plain.to_nearest(block) <= self.reach**2
            return namespace(is_near).where(is_near, distances.nearest(block), -1)

        return kernel


class Batch(NamedTuple):
    hard: Tally
    soft: Tally | None


def summed(data: Dataset, nearest: Nearest, model: CenterModel | None) -> Batch:
    """Add up a batch under the running transform. `model` gives the soft weights, if any."""
    rows, scale = data.unscaled()
    labels = nearest.labels(rows, scale)
    k = len(nearest.centers)
    if model is not None:
        columns = rows.device.put(data.transform.locate(model.transform), "int64")
        weights = model.on_transform(rows.transform.select(model.transform.columns)).center_weights(
            rows
        )

    def kernel(block: Block) -> Array:
        xp = namespace(block.values)
        block = replace(block, squares=block.squared())
        U = block.weigh(one_hot(labels(block), k, block.values))
        if model is None:
            return _sums(block, U, data.has_gaps)
        soft = weights(block.select(columns)) * xp.sum(U, axis=0, keepdims=True)
        return xp.concat([_sums(block, U, data.has_gaps), _sums(block, soft, data.has_gaps)])

    hard, soft = np.split(download(rows.sum(kernel)), [k + 1])
    return Batch(_tally(hard, scale), None if model is None else _tally(soft, scale))


def shown(data: Dataset, nearest: Nearest, center: Host, batch: Batch) -> Tally:
    """Return the batch's clusters in the caller's units. A curve or a row step costs a pass."""
    transform = data.transform
    tally = batch.hard
    if transform.is_linear:
        scatter = tally.scatter * transform.scale**2
        return replace(tally, means=transform.inverse(tally.means), scatter=scatter)
    p = transform.width
    rows = replace(data.raw(), dtype=data.device.widest)
    seen = transform.on(rows.device, rows.dtype)
    centred = Transform(np.arange(p), center, np.ones(p)).on(rows.device, rows.dtype)
    labels = nearest.labels(rows, np.ones(p))

    def kernel(block: Block) -> Array:
        U = block.weigh(one_hot(labels(seen(block)), len(nearest.centers), block.values))
        return _sums(centred(block), U, data.has_gaps)

    tally = _tally(download(rows.sum(kernel)), np.ones(p))
    return replace(tally, means=tally.means + center)


def raw(data: Dataset, nearest: Nearest) -> Host | None:
    """Return the batch's `Clusters.raw`, if rows are prepared so that it is needed."""
    if data.preparation is None or not data.preparation.hides_means:
        return None
    return raw_means(
        data, nearest.labels(data, np.ones(data.transform.width)), len(nearest.centers)
    )


def _sums(block: Block, U: Array, has_gaps: bool) -> Array:
    """Return rows of mass, sums and known cells for each set, and a last one with the squares."""
    xp = namespace(U)
    mass = total(U)
    sets = xp.concat([mass, block.sums(U), block.known_sums(U) if has_gaps else mass], axis=1)
    squares = block.squared().sums(xp.sum(U, axis=0, keepdims=True))
    last = xp.concat([mass[:1, :], squares, sets[:1, 1 + squares.shape[1] :]], axis=1)
    return xp.concat([sets, last])


def _tally(joined: Host, scale: Host) -> Tally:
    mass, sums, cells = np.split(joined, [1, 1 + len(scale)], axis=1)
    means = sums[:-1] / np.maximum(cells[:-1], TINY) * (cells[:-1] > 0)
    scatter = np.maximum(sums[-1] - (sums[:-1] * means).sum(axis=0), 0)
    return Tally(mass[:-1, 0], cells[:-1], means / scale, scatter / scale**2)
