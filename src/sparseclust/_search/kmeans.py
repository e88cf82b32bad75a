"""k-means on many projections of the sample at once, with no random draw."""

from collections.abc import Sequence

import numpy as np

from .._array.device import Host
from .._array.ops import TINY, one_hot
from .._data.blocks import Block
from .._data.dataset import dataset_of
from .._methods.cmeans import Params
from .._methods.kernels import squared_distances
from .._methods.loop import Stop
from . import config
from .merging import LLOYD, Points, n_centers

_BATCH = 1 << 20  # projections x clusters x rows


def cluster(projections: Sequence[Host], weights: Host | None, c: int) -> Host:
    """Return a partition (s, n) of each projection (n, d)."""
    n = len(projections[0])
    labels = np.empty((len(projections), n), np.int16)
    # Projections of like width share a batch, since each is padded to the widest.
    order = np.argsort([P.shape[1] for P in projections], kind="stable")
    size = max(_BATCH // (n_centers(c, n) * n), 1)
    for batch in np.array_split(order, -(-len(order) // size)):
        stack = _Stack([projections[i] for i in batch], weights)
        labels[batch] = stack.labels(stack.merged_centers(c))
    return labels


def settled(P: Host, labels: Host, weights: Host | None, c: int) -> Host:
    """Return the partitions (s, n) of one projection that Lloyd's iterations reach from these."""
    stack = _Stack([P] * len(labels), weights)
    counts, sums, _ = stack.block.sums_by_label(labels, c)
    return stack.labels(sums / np.maximum(counts, TINY))


def overclustered(projections: Sequence[Host], weights: Host | None, k: int) -> list[Host]:
    """Return a rough partition of each projection into k small clusters, for merging."""
    stacks = (_Stack([P], weights) for P in projections)
    return [stack.labels(stack.divided(k), config.OVERCLUSTERED)[0] for stack in stacks]


def split_off_small_group(projections: Sequence[Host], weights: Host | None, c: int) -> Host:
    """Return partitions (s, n) whose last cluster starts where far rows lie thickest.

    Halving a large group lowers the sum of squares more, so k-means alone never starts there.
    """
    stack = _Stack(projections, weights)
    centers = stack.points.lloyd(stack.merged_centers(c - 1), config.START).params.centers
    residual = stack.distances(centers).min(axis=1)
    far = np.argsort(-residual, axis=1, kind="stable")[:, : max(residual.shape[1] // 32, 1)]
    tried = np.take_along_axis(stack.block.Z, far[..., None], axis=1)
    gain = stack.block.weigh(np.maximum(residual[:, None] - stack.distances(tried), 0))
    # The row itself gains most, and says nothing of a group.
    best = (gain.sum(axis=2) - gain.max(axis=2)).argmax(axis=1)
    added = np.take_along_axis(tried, best[:, None, None], axis=1)
    return stack.labels(np.concatenate([centers, added], axis=1), Stop(2, 0))


class _Stack:
    """Projections as one array (s, n, d), each centred and of total variance 1."""

    def __init__(self, projections: Sequence[Host], weights: Host | None) -> None:
        width = max(P.shape[1] for P in projections)
        dtype = np.result_type(*(P.dtype for P in projections))
        Z = np.zeros((len(projections), len(projections[0]), width), dtype)
        for layer, P in zip(Z, projections, strict=True):
            P = P - np.average(P, axis=0, weights=weights)
            size = np.sqrt(np.average(np.vecdot(P, P), weights=weights))
            layer[:, : P.shape[1]] = P / max(size, TINY)
        weights = None if weights is None else weights.astype(dtype)
        self.block = Block(Z, weights).with_pooled_squares()
        self.squares = Z * Z
        self.ones = np.ones((len(Z), width), dtype)
        self.points = Points(dataset_of(Z, weights, 1), np.zeros(width), 1.0)

    def distances(self, centers: Host) -> Host:
        return squared_distances(self.block, centers, self.ones)

    def labels(self, centers: Host, stop: Stop = config.START) -> Host:
        return LLOYD.predict(self.points.lloyd(centers, stop).params, self.block)

    def merged_centers(self, c: int) -> Host:
        many = self.divided(n_centers(c, self.block.n_rows))
        return self.points.merged(many, c, config.OVERCLUSTERED)

    def divided(self, k: int) -> Host:
        """Grow k centres from one: in each round, halve the clusters of largest sum of squares."""
        block = self.block
        centers = np.zeros_like(block.Z[:, :1])
        while (size := centers.shape[1]) < k:
            members = block.weigh(
                one_hot(LLOYD.predict(Params(centers, self.ones), block), size, centers)
            )
            counts = members.sum(axis=2, keepdims=True) + TINY
            means = block.sums(members) / counts
            scatter = np.maximum(members @ self.squares - counts * means**2, 0)
            order = np.argsort(-scatter.sum(axis=2), axis=1, kind="stable")[..., None]
            means, variances = (
                np.take_along_axis(x, order, axis=1) for x in (means, scatter / counts)
            )
            halved = min(-(-size // 2), k - size)
            # The axes are principal ones, so a cluster's widest is a fair direction to cut it in.
            widest = np.arange(means.shape[2]) == variances[:, :halved].argmax(
                axis=2, keepdims=True
            )
            step = 0.8 * np.sqrt(variances[:, :halved]) * widest
            centers = np.concatenate(
                [means[:, :halved] + step, means[:, :halved] - step, means[:, halved:]], axis=1
            )
        return centers
