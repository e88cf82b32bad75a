"""k-means that escapes local optima in one run: too many clusters, and then merges."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._array import threads
from .._array.device import HOST, Host
from .._array.ops import TINY, download, one_hot
from .._data.blocks import Block
from .._data.dataset import Dataset, Output, dataset_of
from .._methods.cmeans import CMeans, Params
from .._methods.feature_weights import Unweighted
from .._methods.kernels import Distances
from .._methods.loop import Columns, Run, Stop, solve
from .._methods.memberships import Hard
from .._methods.passes import Passes
from .merging import merged_centers
from .principal import generic_basis

LLOYD = CMeans(Hard(), Unweighted())
START = Stop(max_iter=8, tol=0.05)
_PIECES = Stop(max_iter=3, tol=0.1)  # the merges mend what these iterations leave
_SEEDING_ROUNDS = 8
_BATCH = 1 << 18  # projections x clusters x rows


def n_pieces(c: int, n: int) -> int:
    """Return how many clusters to merge into c, so that every group gets a centre."""
    return max(min(3 * c + 2, n // 2), c)


class _WithSpares(CMeans):
    """Among spare centres, an empty one is merged away for nothing. To refill it costs a pass."""

    def host_step(self, params: Params, *_: object) -> Params:
        return params


_SPARING = _WithSpares(Hard(), Unweighted())


class Points:
    """Rows on any device, whose columns have this mean and a total variance."""

    def __init__(self, data: Dataset, mean: Host, total: float) -> None:
        p = len(mean)
        zeros = data.put(np.zeros(p))
        self.data = data
        self.total = total
        # Equal weights need only the total of the variances.
        self.columns = Columns(data.put(mean), zeros + total / p, zeros, zeros, data.n_rows, p)

    def lloyd(self, centers: Host, stop: Stop, method: CMeans = LLOYD) -> Run[Params]:
        """Iterate from centres (s, k, p)."""
        s, k, p = centers.shape
        data = self._sized_for(s * k)
        start = Params(data.put(centers), data.put(np.ones((s, p))))
        passes = Passes(data, exact=stop.max_iter <= 3) if data.has_many_blocks else None
        return solve(method, data, self.columns, start, stop, passes=passes)

    def merged(self, centers: Host, c: int, by_likelihood: bool = False, steps: int = 3) -> Host:
        """Settle too many centres (s, k, p), and merge them into c."""
        run = self.lloyd(centers, _PIECES._replace(max_iter=steps), _SPARING)
        noises = [max(self.total - x, 0) if by_likelihood else None for x in run.objective]
        sizes = download(run.stats.counts)[..., 0]
        starts = zip(download(run.params.centers), sizes, noises, strict=True)
        return np.array([merged_centers(own, mass, c, noise) for own, mass, noise in starts])

    def drawn(self, s: int, k: int, rng: np.random.Generator) -> Host:
        """Draw centres (s, k, p) as k-means++ does, but many in each round."""
        data = self._sized_for(s * -(-k // _SEEDING_ROUNDS))
        nearest = np.ones((s, data.n_rows))
        weights = data.weights_at()
        rounds: list[Host] = []
        for batch in np.array_split(np.arange(k), min(k, _SEEDING_ROUNDS)):
            if rounds:
                distances = nearest_distances(data, rounds[-1])
                nearest = np.minimum(nearest, distances) if len(rounds) > 1 else distances
            # The largest of chance / exponential are a draw without replacement.
            keys = nearest * weights / rng.standard_exponential(nearest.shape)
            rounds.append(data.rows_at(np.argpartition(-keys, len(batch) - 1)[:, : len(batch)]))
        centers = np.concatenate(rounds, axis=1)
        # A row is often equally far from two others, and rounding must not choose between them.
        nudge = 1e-3 * math.sqrt(self.total / centers.shape[2])
        return centers + nudge * generic_basis(*centers.shape[1:])

    def labels(self, centers: Host, stop: Stop) -> Host:
        """Return the partitions (s, n) that Lloyd's iterations reach."""
        params = self.lloyd(centers, stop).params
        output = Output("int16", (len(centers),))
        return self.data.map(lambda block: LLOYD.predict(params, block).mT, output, HOST).T

    def _sized_for(self, n_centers: int) -> Dataset:
        if self.data.held is not None:
            return self.data
        return replace(self.data, n_clusters=n_centers)


def nearest_distances(data: Dataset, centers: Host, weights: Host | float = 1.0) -> Host:
    """Return a sample's squared distances (s, n) to the nearest of centres (s, k, p)."""
    data, distances = in_place(data, centers, weights)
    output = Output("float64", (len(centers),))
    return data.map(lambda block: distances.to_nearest(block).mT, output, HOST).T


def in_place(
    data: Dataset, centers: Host, weights: Host | float = 1.0
) -> tuple[Dataset, Distances]:
    """Return the rows without their scales, and the distances that make up for that."""
    data, scale = data.unscaled()
    return data, Distances(data.put(centers * scale), data.put(weights * scale**-2.0))


def cluster(
    projections: Sequence[Host],
    weights: Host | None,
    c: int,
    by_likelihood: bool = False,
    k: int = 0,
) -> Host:
    """Return a partition (s, n) of each projection (n, d), from k pieces, with no random draw."""
    n = len(projections[0])
    k = k or n_pieces(c, n)
    labels = np.empty((len(projections), n), np.int16)
    # Projections of like width share a batch, since each is padded to the widest.
    order = np.argsort([P.shape[1] for P in projections], kind="stable")

    def run(batch: Host) -> None:
        stack = _Stack([projections[i] for i in batch], weights)
        centers = stack.halved(k)
        if by_likelihood:
            centers = np.concatenate([centers, stack.farthest(centers, min(c + 4, n))], axis=1)
        centers = (
            stack.points.merged(centers, c, by_likelihood, steps=2)
            if centers.shape[1] > c
            else centers
        )
        labels[batch] = stack.settled(centers, START)

    threads.each(run, np.array_split(order, -(-len(order) // max(_BATCH // (k * n), 1))))
    return labels


def resettled(P: Host, labels: Host, weights: Host | None, c: int, stop: Stop = START) -> Host:
    """Return the partitions (s, n) of one projection that Lloyd's iterations reach from these."""
    stack = _Stack([P] * len(labels), weights)
    counts, sums, _ = stack.block.sums_by_label(labels, c)
    return stack.settled(sums / np.maximum(counts, TINY), stop)


def pieces(P: Host, weights: Host | None, k: int) -> Host:
    """Return a rough partition (n,) of one projection into k small clusters, for merging."""
    stack = _Stack([P], weights)
    return stack.settled(stack.halved(k), _PIECES)[0]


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
        self.block = Block(Z, weights)
        self.ones = np.ones((len(Z), width), dtype)
        self.points = Points(dataset_of(Z, weights, 1), np.zeros(width), 1.0)

    def nearest(self, centers: Host) -> Host:
        return LLOYD.predict(Params(centers, self.ones), self.block)

    def farthest(self, centers: Host, count: int) -> Host:
        """Return the rows farthest from all centres. Halving gives a rare group no piece."""
        left = Distances(centers, self.ones).to_nearest(self.block)
        at = np.argsort(-left, axis=1, kind="stable")[:, :count, None]
        return np.take_along_axis(self.block.Z, at, axis=1)

    def settled(self, centers: Host, stop: Stop) -> Host:
        return self.nearest(self.points.lloyd(centers, stop).params.centers)

    def halved(self, k: int) -> Host:
        """Grow k centres from one: in each round, halve the clusters of largest sum of squares."""
        block = self.block
        squares = block.Z * block.Z
        centers = np.zeros_like(block.Z[:, :1])
        while (size := centers.shape[1]) < k:
            members = block.weigh(one_hot(self.nearest(centers), size, centers))
            counts = members.sum(axis=2, keepdims=True) + TINY
            means = block.sums(members) / counts
            scatter = np.maximum(members @ squares - counts * means**2, 0)
            order = np.argsort(-scatter.sum(axis=2), axis=1, kind="stable")[..., None]
            means, variances = (
                np.take_along_axis(x, order, axis=1) for x in (means, scatter / counts)
            )
            count = min(-(-size // 2), k - size)
            # The axes are principal ones, so a cluster's widest is a fair direction to cut it in.
            widest = np.arange(means.shape[2]) == variances[:, :count].argmax(axis=2, keepdims=True)
            step = 0.8 * np.sqrt(variances[:, :count]) * widest
            centers = np.concatenate(
                [means[:, :count] + step, means[:, :count] - step, means[:, count:]], axis=1
            )
        return centers
