"""Feature-weighted c-means: S-FCM-Lasso, Lasso-KM1++, Lasso-KM2++ and their relatives.

    maximise  sum_j w_j t_j (R_j - penalty)   over memberships u, centres v and weights w

t_j is the variance of column j, and R_j = 1 - sum_ik u_ik^m (z_ij - v_kj)^2 / (n t_j) the share
of it that the clusters explain. A method is one rule from `memberships` and one from
`feature_weights`:

    S-FCM-Lasso   CMeans(Fuzzy(m), Lasso(penalty))
    Lasso-KM2++   CMeans(Hard(), Lasso(penalty))
    Lasso-KM1++   CMeans(Hard(), L1Bound(s))

Equation numbers are those of "Sparse Fuzzy C-Means Clustering with Lasso Penalty" (Parveen and
Yang, Symmetry 16(9), 2024, doi:10.3390/sym16091208). Its Eq. 7, 8 and 9 are Eq. 4, 3 and 5 of
"Lasso-Based k-Means++ Clustering" (Electronics 14(7), 2025, doi:10.3390/electronics14071429).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._array.cached import cached_property
from .._array.device import Array, Host, namespace
from .._array.ops import TINY, at_least, download, epsilon, pick, total
from .._data.blocks import Block
from .._data.dataset import Dataset
from .centers import CenterRule, Means, refill_empty
from .feature_weights import Unweighted, WeightRule
from .kernels import Distances
from .loop import Columns, Readings, Stop, Update
from .memberships import Hard, Membership

_ROUNDING = 1e-9  # of a cluster's rows, that a count of known cells may be off by
_CREEPING = 0.6  # of the last move; centres that slow down faster are about to arrive
_STALLED = 2e-4  # the most that an iteration may gain, as a share of the sum of squares


@dataclass(frozen=True)
class Params:
    centers: Array  # (s, c, p)
    weights: Array  # (s, p)
    explained: Array = None  # (s, p): R, once there has been an M step

    @cached_property
    def distances(self) -> Distances:
        return Distances(self.centers, self.weights)

    @cached_property
    def on_host(self) -> "Params":
        """In float64, by one read. `explained` is 0 if it is not known."""
        xp = namespace(self.centers)
        explained = xp.zeros_like(self.weights) if self.explained is None else self.explained
        rows = [self.centers, self.weights[:, None, :], explained[:, None, :]]
        joined = download(xp.concat(rows, axis=1))
        return Params(joined[:, :-2], joined[:, -2], joined[:, -1])

    def take(self, starts: Sequence[int] | Host) -> "Params":
        at = np.asarray(starts)
        explained = None if self.explained is None else pick(self.explained, at, axis=0)
        return Params(pick(self.centers, at, axis=0), pick(self.weights, at, axis=0), explained)


class Stats(NamedTuple):
    """Sums over rows i, each times the row's weight."""

    n_rows: Array  # sum 1
    counts: Array  # sum u^m: (s, c, 1)
    sums: Array  # sum u^m z: (s, c, p)
    squares: Array | None = None  # sum_k sum u^m z^2: (s, p); known already if u is hard
    cost: Array | None = None  # sum of the membership rule's cost: (s,)
    known: Array | None = None  # sum u^m over known cells: (s, c, p); None if none is missing
    n_known: Array | None = None  # sum 1 over known cells: (1, p); only beside `squares`


@dataclass(frozen=True)
class CMeans:
    membership: Membership
    weight_rule: WeightRule
    center_rule: CenterRule = Means()  # noqa: RUF009

    def e_step(self, params: Params, block: Block) -> Stats:
        if isinstance(self.membership, Hard):
            labels = self.predict(params, block)  # Lasso-KM++, Eq. 3
            return label_stats(labels, params.centers, block)
        xp = namespace(params.centers)
        squares = block.squared()
        distances = params.distances.squared(block, squares)
        _, powered, cost = self.membership(distances)  # Eq. 8
        powered = block.weigh(powered)
        return Stats(
            n_rows=xp.sum(block.mass()),
            counts=total(powered),
            sums=block.sums(powered),
            squares=squares.sums(xp.sum(powered, axis=-2)),
            cost=None if cost is None else total(block.weigh(cost))[..., 0],
            known=block.known_sums(powered),
            n_known=block.known_sums(block.mass()),
        )

    def m_step(self, stats: Stats, params: Params, columns: Columns) -> Update[Params]:
        xp = namespace(stats.sums)
        shares = stats.counts / stats.n_rows
        cells = stats.counts if stats.known is None else stats.known
        means = stats.sums / at_least(cells, TINY)  # Eq. 7
        means = xp.where(cells > TINY + _ROUNDING * stats.counts, means, params.centers)
        centers = self.center_rule(means, shares, params.weights, columns)
        within = _within(stats, cells / stats.n_rows, means, centers, columns)
        if not isinstance(self.weight_rule, Unweighted):
            within = xp.maximum(within, columns.floor)  # or a split of a 0/1 column always wins
        explained = 1 - within / columns.variance
        if columns.levels is not None:
            explained = columns.levels.mean(explained, columns.variance)
        weights, gain = self.weight_rule(columns.variance, explained)  # Eq. 9
        objective = xp.sum(weights * gain, axis=-1)
        if stats.cost is not None:
            objective -= stats.cost / stats.n_rows
        new = Params(centers, weights, explained)
        readings = {
            "objective": objective,
            "movement": _movement(params, new, columns),
            "residual": xp.sum(weights * within, axis=-1),
            "smallest": xp.min(shares, axis=(-2, -1)),
        }
        return Update(new, readings)

    def host_step(
        self, params: Params, readings: Readings, data: Dataset, columns: Columns
    ) -> Params:
        """Give each empty cluster a row. That counts as a move, so the loop goes on."""
        if not isinstance(self.membership, Hard) or readings["smallest"].min() > 0:
            return params
        centers = refill_empty(data, params.centers, params.weights, columns)
        if centers is None:
            return params
        readings["movement"] = np.full_like(readings["movement"], np.inf)
        return replace(params, centers=centers)

    def has_converged(self, history: Sequence[Readings], stop: Stop) -> bool:
        """Tell whether no centre moved by over `tol` cluster radii, and no weight by over `tol`.

        Where groups overlap, hard centres can creep for hundreds of iterations and gain nothing. So
        once the stop's patience is spent, it is enough that they creep and the objective stalls.
        """
        last = history[-1]
        if last["movement"].max() <= stop.tol**2:
            return True
        is_patient = len(history) < stop.patience or not isinstance(self.membership, Hard)
        if is_patient or np.isinf(last["movement"]).any():
            return False
        creeps = last["movement"] > _CREEPING**2 * history[-2]["movement"]
        gain = np.abs(last["objective"] - history[-2]["objective"])
        size = np.minimum(last["residual"], np.abs(last["objective"]))
        return bool((creeps & (gain < min(2 * stop.tol, _STALLED) * size)).all())

    def predict(self, params: Params, block: Block) -> Array:
        return params.distances.nearest(block)


def label_stats(labels: Array, like: Array, block: Block) -> Stats:
    """Return the sums of a block under hard labels (s, n); `like` is centres (s, c, p)."""
    counts, sums, known = block.sums_by_label(labels, like.shape[-2])
    return Stats(namespace(like).sum(counts[0, ...]), counts, sums, known=known)


def _within(stats: Stats, shares: Array, means: Array, centers: Array, columns: Columns) -> Array:
    """Return sum_ik u_ik^m (z_ij - v_kj)^2 / n, as (s, p), from the sums alone.

    A missing cell counts as unexplained, so chance explains as much of every column.
    """

    def mean_square(x: Array) -> Array:
        if stats.known is not None:
            return namespace(x).sum(shares * x * x, axis=-2)
        return (shares.mT @ (x * x))[..., 0, :]

    if stats.squares is None:
        within = columns.variance - mean_square(means - columns.mean)
    else:
        within = stats.squares / stats.n_rows - mean_square(means)
    if stats.n_known is not None:
        within = within + (1 - stats.n_known / stats.n_rows) * columns.variance
    return within if centers is means else within + mean_square(centers - means)


def _movement(old: Params, new: Params, columns: Columns) -> Array:
    """Return the largest squared move (s,) of a centre, in cluster radii, or of a weight."""
    xp = namespace(new.centers)
    step = new.centers - old.centers
    eps = epsilon(step)
    moved = xp.max(((step * step) @ new.weights[..., None])[..., 0], axis=-1)
    weighted = new.weights * columns.variance
    spread = xp.sum(weighted, axis=-1)
    radius = xp.maximum(xp.sum(weighted * (1 - new.explained), axis=-1), eps * spread + TINY)
    reweighted = xp.max((new.weights - old.weights) ** 2, axis=-1)
    # What rounding alone can move does not count, so that a tolerance of 0 is met.
    moved = (moved - (16 * eps) ** 2 * spread) / radius
    return xp.maximum(moved, reweighted) - (4 * eps) ** 2
