"""k-means on projections of the sample: too many clusters, merged by Ward's rule, then Lloyd.

This escapes the local optima that restarts are for, in one run and with no random draw.
"""

from collections.abc import Sequence

import numpy as np

from .._array.device import Host
from .._array.ops import TINY, one_hot
from .._data.blocks import Block
from .._data.dataset import Dataset, dataset_of
from .._methods.cmeans import CMeans, Params
from .._methods.feature_weights import Unweighted
from .._methods.kernels import squared_distances
from .._methods.loop import Columns, Run, Stop, solve
from .._methods.memberships import Hard
from . import config

LLOYD = CMeans(Hard(), Unweighted())
_BATCH = 1 << 20  # projections x clusters x rows
_SEEDING_ROUNDS = 8


def cluster(
    projections: Sequence[Host],
    weights: Host | None,
    c: int,
    rng: np.random.Generator | None = None,
) -> Host:
    """Return a partition (s, n) of each projection (n, d). With `rng`, it is one of many."""
    n = len(projections[0])
    labels = np.empty((len(projections), n), np.int16)
    # Projections of like width share a batch, since each is padded to the widest.
    order = np.argsort([P.shape[1] for P in projections], kind="stable")
    size = max(_BATCH // (_n_centers(c, n) * n), 1)
    for batch in np.array_split(order, -(-len(order) // size)):
        stack = _Stack([projections[i] for i in batch], weights)
        labels[batch] = stack.lloyd(stack.merged_centers(c, rng))
    return labels


def split_off_small_group(projections: Sequence[Host], weights: Host | None, c: int) -> Host:
    """Return partitions (s, n) whose last cluster starts where far rows lie thickest.

    Halving a large group lowers the sum of squares more, so k-means alone never starts there.
    """
    stack = _Stack(projections, weights)
    centers = stack.run(stack.merged_centers(c - 1), config.START).params.centers
    residual = stack.distances(centers).min(axis=1)
    far = np.argsort(-residual, axis=1, kind="stable")[:, : max(residual.shape[1] // 32, 1)]
    tried = np.take_along_axis(stack.block.Z, far[..., None], axis=1)
    gain = stack.block.weigh(np.maximum(residual[:, None] - stack.distances(tried), 0))
    # The row itself gains most, and says nothing of a group.
    best = (gain.sum(axis=2) - gain.max(axis=2)).argmax(axis=1)
    added = np.take_along_axis(tried, best[:, None, None], axis=1)
    return stack.lloyd(np.concatenate([centers, added], axis=1), Stop(2, 0))


def first_best(scores: Host, tie: float = 1e-5) -> int:
    """Return the first of the scores that tie for the best, so that rounding cannot choose."""
    top = scores.max()
    return int(np.argmax(scores >= top - tie * abs(top)))


def ward_merge(centers: Host, sizes: Host, c: int) -> Host:
    """Merge mutually nearest clusters, cheapest first, until c centres are left."""
    centers = centers.astype(float)
    sizes = sizes + 1e-9
    while len(sizes) > c:
        norms = np.vecdot(centers, centers)
        cost = (norms[:, None] + norms - 2 * centers @ centers.T) / (1 / sizes[:, None] + 1 / sizes)
        cost = np.maximum(cost, cost.T)
        np.fill_diagonal(cost, np.inf)
        own = np.arange(len(sizes))
        partner = cost.argmin(axis=1)
        first = own[(partner[partner] == own) & (own < partner)]
        cheapest = np.argsort(cost[first, partner[first]], kind="stable")
        first = first[cheapest[: max((len(sizes) - c) // 3, 1)]]
        second = partner[first]
        sizes[first] += sizes[second]
        centers[first] += (centers[second] - centers[first]) * (sizes[second] / sizes[first])[
            :, None
        ]
        stays = np.ones(len(sizes), bool)
        stays[second] = False
        centers = centers[stays]
        sizes = sizes[stays]
    return centers


def _n_centers(c: int, n: int) -> int:
    return max(min(config.OVERCLUSTERING * c + 2, n // 2), c)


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
        self.data: Dataset = dataset_of(Z, weights, 1)
        self.ones = np.ones((len(Z), width), dtype)
        zeros = 0 * self.ones[0]
        # Equal weights need only the total of the variances.
        self.columns = Columns(zeros, self.ones[0] / width, zeros, zeros, Z.shape[1], width)

    def distances(self, centers: Host) -> Host:
        return squared_distances(self.block, centers, self.ones)

    def run(self, centers: Host, stop: Stop) -> Run[Params]:
        return solve(LLOYD, self.data, self.columns, Params(centers, self.ones), stop)

    def lloyd(self, centers: Host, stop: Stop = config.START) -> Host:
        return LLOYD.predict(self.run(centers, stop).params, self.block)

    def merged_centers(self, c: int, rng: np.random.Generator | None = None) -> Host:
        k = _n_centers(c, self.block.n_rows)
        many = self.run(self._divided(k) if rng is None else self._drawn(k, rng), Stop(3, 0.1))
        pairs = zip(many.params.centers, many.stats.counts[..., 0], strict=True)
        return np.array([ward_merge(*pair, c) for pair in pairs], self.ones.dtype)

    def _divided(self, k: int) -> Host:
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

    def _drawn(self, k: int, rng: np.random.Generator) -> Host:
        """Draw k centres as k-means++ does, but several in each round."""
        s, n, _ = self.block.Z.shape
        nearest = np.ones((s, n), self.ones.dtype)
        rounds = []
        for i, batch in enumerate(np.array_split(np.arange(k), min(k, _SEEDING_ROUNDS))):
            # The largest of weight / exponential are a draw without replacement.
            keys = self.block.weigh(nearest) / rng.standard_exponential((s, n))
            at = np.argpartition(-keys, len(batch) - 1, axis=1)[:, : len(batch)]
            rounds.append(np.take_along_axis(self.block.Z, at[..., None], axis=1))
            distances = self.distances(rounds[-1]).min(axis=1)
            nearest = np.minimum(nearest, distances) if i else distances
        return np.concatenate(rounds, axis=1)
