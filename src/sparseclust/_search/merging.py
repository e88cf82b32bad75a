"""k-means that escapes local optima in one run: too many clusters, then Ward's merges."""

from dataclasses import replace

import numpy as np

from .._array import threads
from .._array.device import HOST, Host
from .._array.ops import download
from .._data.dataset import Dataset, Output
from .._methods.cmeans import CMeans, Params
from .._methods.feature_weights import Unweighted
from .._methods.kernels import Distances
from .._methods.loop import Columns, Run, Stop, solve
from .._methods.memberships import Hard
from .._methods.passes import Passes
from . import config

LLOYD = CMeans(Hard(), Unweighted())
_SEEDING_ROUNDS = 8
_COSTS_AT_ONCE = 1 << 18


class _WithSpares(CMeans):
    """Among spare centres, an empty one is merged away for nothing. To refill it costs a pass."""

    def host_step(self, params: Params, *_: object) -> Params:
        return params


_SPARING = _WithSpares(Hard(), Unweighted())


class Points:
    """Rows for k-means, whose columns have this mean and a total variance."""

    def __init__(self, data: Dataset, mean: Host, total: float) -> None:
        p = len(mean)
        zeros = data.put(np.zeros(p))
        self.data = data
        # Equal weights need only the total of the variances.
        self.columns = Columns(data.put(mean), zeros + total / p, zeros, zeros, data.n_rows, p)

    def lloyd(self, centers: Host, stop: Stop, method: CMeans = LLOYD) -> Run[Params]:
        """Iterate from centres (s, k, p)."""
        s, k, p = centers.shape
        data = self._sized_for(s * k)
        start = Params(data.put(centers), data.put(np.ones((s, p))))
        passes = Passes(data, exact=stop.max_iter <= 3) if data.has_many_blocks else None
        return solve(method, data, self.columns, start, stop, passes=passes)

    def merged(self, centers: Host, c: int, stop: Stop, method: CMeans = LLOYD) -> Host:
        """Settle too many centres (s, k, p), and merge them into c."""
        many = self.lloyd(centers, stop, method)
        pairs = zip(download(many.params.centers), download(many.stats.counts), strict=True)
        return np.array([ward_merge(own, sizes[:, 0], c) for own, sizes in pairs])

    def merged_in_stages(self, centers: Host, c: int) -> Host:
        """Let the centres settle between merges, which matters where groups overlap."""
        stop = config.OVERCLUSTERED._replace(max_iter=2)
        for k in sorted({round(share * c) for share in config.MERGING_STAGES}, reverse=True):
            centers = self.merged(centers, k, stop, _SPARING)
            stop = config.OVERCLUSTERED
        return centers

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
        return np.concatenate(rounds, axis=1)

    def _sized_for(self, n_centers: int) -> Dataset:
        if self.data.held is not None:
            return self.data
        return replace(self.data, n_clusters=n_centers)


def nearest_distances(data: Dataset, centers: Host) -> Host:
    """Return a sample's squared distances (s, n) to the nearest of centres (s, k, p)."""
    data, distances = in_place(data, centers)
    output = Output("float64", (len(centers),))
    return data.map(lambda block: distances.to_nearest(block).mT, output, HOST).T


def in_place(data: Dataset, centers: Host) -> tuple[Dataset, Distances]:
    """Return the rows without their scales, and the distances that make up for that."""
    data, scale = data.unscaled()
    return data, Distances(data.put(centers * scale), data.put(scale**-2.0))


def ward_merge(centers: Host, sizes: Host, c: int) -> Host:
    """Merge mutually nearest clusters, cheapest first, until c centres are left."""
    centers = centers.astype(float)
    sizes = sizes + 1e-9
    partner, cost = _cheapest_partners(centers, sizes, np.arange(len(sizes)))
    while len(sizes) > c:
        own = np.arange(len(sizes))
        excess = len(sizes) - c
        # A pair that has only each other may still cost more than all the merges that are needed.
        is_cheap = cost <= np.partition(cost, excess)[excess]
        first = own[(partner[partner] == own) & (own < partner) & is_cheap]
        first = first if first.size else own[[cost.argmin()]]  # rounding hid the best pair
        first = first[np.argsort(cost[first], kind="stable")[: max(excess // 3, 1)]]
        second = partner[first]
        sizes[first] += sizes[second]
        shares = sizes[second] / sizes[first]
        centers[first] += (centers[second] - centers[first]) * shares[:, None]
        changed = np.zeros(len(sizes), bool)
        changed[first] = changed[second] = True
        stays = np.ones(len(sizes), bool)
        stays[second] = False
        # A merged cluster is no nearer to a third than both its parts, so other partners hold.
        stale = np.flatnonzero((changed | changed[partner])[stays])
        centers = centers[stays]
        sizes = sizes[stays]
        cost = cost[stays]
        partner = (np.cumsum(stays) - 1)[partner[stays]]
        if len(sizes) > c:
            partner[stale], cost[stale] = _cheapest_partners(centers, sizes, stale)
    return centers


def _cheapest_partners(centers: Host, sizes: Host, which: Host) -> tuple[Host, Host]:
    """Return the merge that adds least to the sum of squares, for some of the clusters."""
    norms = np.vecdot(centers, centers)
    inverse = 1 / sizes

    def cheapest(own: Host) -> tuple[Host, Host]:
        cost = (-2 * centers[own]) @ centers.T
        cost += norms[own, None] + norms
        cost /= inverse[own, None] + inverse
        cost[np.arange(len(own)), own] = np.inf
        return cost.argmin(axis=1), cost.min(axis=1)

    size = max(_COSTS_AT_ONCE // len(sizes), 1)
    if len(which) <= size:
        return cheapest(which)
    found = threads.each(cheapest, (which[i : i + size] for i in range(0, len(which), size)))
    partners, costs = zip(*found, strict=True)
    return np.concatenate(partners), np.concatenate(costs)


def n_centers(c: int, n: int) -> int:
    return max(min(config.OVERCLUSTERING * c + 2, n // 2), c)
