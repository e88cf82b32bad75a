"""The one loop of the weighted family: a pass of sums over rows, then a small update.

Every array has a leading axis of s starts.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .._arrays import (
    TINY,
    at_least,
    download,
    epsilon,
    floats,
    full,
    nearest,
    one_hot,
    pick,
    upload,
)
from .._backend import Array, Host, namespace
from .._rows.blocks import Block
from .._rows.distances import closeness, distances
from .._rows.rows import Rows, Sums
from .._rows.space import Space
from .memberships import Hard, Membership, Possibilistic
from .weights import Fixed, WeightRule


@dataclass(frozen=True)
class State:
    centers: Array  # (s, c, p)
    weights: Array  # (s, p)
    explained: Array = None  # (s, p): the share of each column's variance, after the cap
    mass: Array = None  # (s, c): each cluster's share of the rows

    def take(self, starts: Sequence[int] | Host) -> "State":
        arrays = (self.centers, self.weights, self.explained, self.mass)
        return State(*(None if x is None else pick(x, np.asarray(starts), axis=0) for x in arrays))


@dataclass(frozen=True)
class Run:
    state: State
    history: Host  # (iterations, s)
    converged: bool

    @property
    def objective(self) -> Host:
        return self.history[-1]


def block_sums(centers: Array, metric: Array, membership: Membership, block: Block) -> Sums:
    """Return the total weight, sum u^m (s, c) and sum u^m z (s, c, p) of a block.

    Soft rules add sum_i (sum_k u^m) z^2 (s, p) and the possibilistic cost (s,). From a block
    with known norms, the former is already summed over columns, in the metric: (s,).
    """
    xp = namespace(centers)
    if isinstance(membership, Hard):
        return label_sums(
            nearest(closeness(block, centers, metric)), centers.shape[-2], centers, block
        )
    squares = block.squared() if block.norms is None else None
    u, pull = membership(distances(block, centers, metric, squares))
    pull = block.weigh(pull)
    by_row = xp.sum(pull, axis=-2)
    second = xp.sum(by_row * block.norms, axis=-1) if squares is None else squares.sums(by_row)
    cost = (
        block.weigh(membership.cost(u)) if isinstance(membership, Possibilistic) else u[..., 0, :0]
    )
    total = xp.sum(block.mass(centers))
    return total, xp.sum(pull, axis=-1), block.sums(pull), second, xp.sum(cost, axis=-1)


def label_sums(labels: Array, c: int, like: Array, block: Block) -> Sums:
    """Return the hard sums of `block_sums` for given labels (s, n)."""
    xp, members = namespace(like), block.weigh(one_hot(labels, c, like))
    mass = xp.sum(members, axis=-1)
    return xp.sum(mass, axis=-1, keepdims=True), mass, block.sums(members)


def update(space: Space, sums: Sums, previous: Array, rule: WeightRule) -> tuple[State, Array]:
    """Return the centres and weights that maximise the objective (s,) at these sums."""
    xp, (total, mass, first, *soft) = namespace(previous), sums
    centers = xp.where(mass[..., None] > TINY, first / at_least(mass, TINY)[..., None], previous)
    share = (mass / total)[..., None, :]
    if soft:
        second, between, variance = (
            soft[0] / total,
            (share @ (centers * centers))[..., 0, :],
            space.variance,
        )
        if second.ndim == 1:
            # Fixed weights need only the share that is explained of all columns together.
            assert isinstance(rule, Fixed)
            second, metric = second[:, None], rule.weights * space.units
            between, variance = (
                xp.sum(x * metric, axis=-1, keepdims=True) for x in (between, variance)
            )
        explained = 1 - (second - between) / variance
    else:
        apart = centers - space.mean
        explained = (share @ (apart * apart))[..., 0, :] / space.variance
    explained = xp.minimum(explained, space.cap)
    weights, gain = rule(space.total, explained)
    objective = xp.sum(weights * gain, axis=-1) - (soft[1] / total if soft else 0.0)
    return State(centers, weights, explained, share[..., 0, :]), objective


def solve(
    space: Space,
    state: State,
    rule: WeightRule,
    membership: Membership = Hard(),  # noqa: B008
    max_iter: int = 30,
    tol: float = 1e-2,
    tick: Callable[[], object] | None = None,
) -> Run:
    """Iterate until no centre moves more than `tol` cluster radii and no weight more than `tol`."""
    xp, history, can_refill = namespace(state.centers), list[Host](), isinstance(membership, Hard)
    for _ in range(max_iter):
        kernel = partial(block_sums, state.centers, state.weights * space.units, membership)
        old, (state, objective) = state, update(space, space.rows.sum(kernel), state.centers, rule)
        report = xp.stack([objective, _movement(space, old, state), xp.min(state.mass, axis=-1)])
        objective, movement, smallest = download(report)
        history.append(objective)
        if tick is not None:
            tick()
        if can_refill and smallest.min() == 0 and len(history) < max_iter:
            state, can_refill = refill(space, state)
            if can_refill:
                continue
        if len(history) > 1 and movement.max() <= max(tol, 4 * epsilon(report)) ** 2:
            return Run(state, np.array(history), True)
    return Run(state, np.array(history), False)


def _movement(space: Space, old: State, new: State) -> Array:
    """Return the largest squared move (s,) of a centre, in cluster radii, or of a weight."""
    xp, step = namespace(new.centers), new.centers - old.centers
    moved = xp.max(((step * step) @ (new.weights * space.units)[..., None])[..., 0], axis=-1)
    rounding = (16 * epsilon(step)) ** 2 * xp.sum(new.weights * space.total, axis=-1)
    radius = xp.sum(new.weights * space.total * at_least(1 - new.explained, epsilon(step)), axis=-1)
    reweighted = xp.max((new.weights - old.weights) ** 2, axis=-1)
    return xp.maximum((moved - rounding) / at_least(radius, TINY), reweighted)


def refill(space: Space, state: State) -> tuple[State, bool]:
    """Move each empty cluster to the row farthest from all centres; tell whether any could move."""
    empty, centers, moved = download(state.mass) == 0, download(state.centers), False
    metric = state.weights * space.units
    rounding = 100 * epsilon(metric) * download(metric @ space.variance)
    while empty.any():
        found = space.rows.each(partial(_farthest, upload(centers, metric), metric))
        gaps, rows = (np.concatenate(x) for x in zip(*found, strict=True))
        for start in np.flatnonzero(empty.any(axis=1)):
            at, cluster = gaps[:, start].argmax(), empty[start].argmax()
            if gaps[at, start] > rounding[start]:
                centers[start, cluster], empty[start, cluster], moved = rows[at, start], False, True
            else:
                empty[start] = False
    return replace(state, centers=upload(centers, metric)), moved


def _farthest(centers: Array, metric: Array, rows: Rows) -> tuple[Host, Host]:
    """Return each start's largest distance to a nearest centre (1, s), and that row (1, s, p)."""
    xp = namespace(centers)
    best, row = full((centers.shape[0], 1), -1.0, centers), centers[:, 0, :]
    for block in rows.blocks():
        gap = xp.min(distances(block, centers, metric), axis=-2)
        gap = gap if block.weights is None else gap * floats(block.weights > 0, gap)
        marker = one_hot(xp.argmax(gap, axis=-1, keepdims=True), block.n_rows, gap).mT
        largest = xp.max(gap, axis=-1, keepdims=True)
        row = xp.where(largest > best, block.sums(marker)[:, 0, :], row)
        best = xp.maximum(largest, best)
    return download(best).T, download(row)[None]


def from_labels(space: Space, labels: Array, c: int, rule: WeightRule) -> State:
    """Return the state that partitions (s, n) of the sample earn, with no iteration."""
    start, terms = 0, []
    for block in space.rows.blocks():
        terms.append(label_sums(labels[:, start : start + block.n_rows], c, space.mean, block))
        start += block.n_rows
    return update(
        space, tuple(sum(x[1:], x[0]) for x in zip(*terms, strict=True)), space.mean, rule
    )[0]


def assign(space: Space, state: State) -> Array:
    """Return the nearest centres (s, n) of the sample's rows."""
    metric = state.weights * space.units
    parts = [nearest(closeness(block, state.centers, metric)) for block in space.rows.blocks()]
    return namespace(metric).concat(parts, axis=-1)
