"""The one loop of the mixtures: a pass of sums over rows, then a small update.

Every array has a leading axis of s starts.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from array_api_compat import device

from .._arrays import at_least, download, epsilon
from .._backend import Array, Host, namespace
from .._rows.blocks import Block
from .._rows.rows import Rows
from .._search.bic import column_prices, paying
from .densities import Components, Density, least_df, next_df
from .memberships import fuzzy_memberships

_TRACE = 1e-10  # of a row, so that an empty component still has a mean


@dataclass(frozen=True)
class Problem:
    rows: Rows
    floor: Array  # (p,): the least variance of each column
    n: float  # the effective number of rows
    n_columns: int  # among which the kept ones were chosen
    m: float
    fit_df: bool
    full: bool = False
    allowed: Array | float = 1.0  # (p,): 0 for columns that may not be kept


class Sums(NamedTuple):
    """With memberships u and t weights y: N = sum u, W = sum u y, S = sum u y z."""

    N: Array  # (s, c)
    W: Array  # (s, c)
    S: Array  # (s, c, p)
    Q: Array  # sum u y z^2 (s, p), or scatter matrices around the old means (s, c, p, p)
    log_trust: Array  # (s,): sum u log y
    objective: Array  # (s,)


@dataclass(frozen=True)
class Run:
    components: Components
    kept: Array  # (s, p)
    sums: Sums
    history: Host  # (iterations, s), in nats a row
    converged: bool


def block_sums(density: Density, m: float, full: bool, block: Block) -> Sums:
    xp = namespace(density.means)
    squares = None if density.whitening is not None else block.squared()
    d = density.distances(block, squares)
    _, u, objective = fuzzy_memberships(density.scores(d), m)
    sums = weighted_sums(
        block, squares, block.weigh(u), density.trust(d), density.means if full else None
    )
    return sums._replace(objective=xp.sum(block.weigh(objective), axis=-1))


def weighted_sums(
    block: Block, squares: Block | None, u: Array, trust: Array | None, around: Array | None
) -> Sums:
    """Add up a block under memberships u (s, c, n); `around` asks for full scatter matrices."""
    xp = namespace(u)
    pull, N = u if trust is None else u * trust, xp.sum(u, axis=-1)
    zero = xp.zeros_like(N[:, 0])
    log_trust = zero if trust is None else xp.sum(u * xp.log(trust), axis=(-2, -1))
    if around is None:
        Q = (squares or block.squared()).sums(xp.sum(pull, axis=-2))
    else:
        Z, parts = block.dense(), []
        for k in range(u.shape[1]):
            apart = Z - around[:, k, None, :]
            parts.append((apart.mT * pull[:, k, None, :]) @ apart)
        Q = xp.stack(parts, axis=1)
    return Sums(N, xp.sum(pull, axis=-1), block.sums(pull), Q, log_trust, zero)


class Columns(NamedTuple):
    """Each column with free means and with one common mean; arrays are (s, c or 1, p)."""

    free: Array
    common: Array
    variance_free: Array
    variance_common: Array
    gain: Array  # nats that the free means save
    divisor: Array  # (s, 1, 1)


def column_fits(problem: Problem, sums: Sums) -> Columns:
    xp, W = namespace(sums.S), sums.W[..., None] + _TRACE
    total, rows = xp.sum(W, axis=-2, keepdims=True), xp.sum(sums.N, axis=-1)[:, None, None]
    free, common = sums.S / W, xp.sum(sums.S, axis=-2, keepdims=True) / total
    within = at_least(sums.Q[:, None, :] - xp.sum(sums.S * free, axis=-2, keepdims=True), 0.0)
    # Dividing by the t weights is the faster form of EM, but ascends only while no floor binds.
    divisor = xp.where(xp.all(within / total >= problem.floor, axis=-1, keepdims=True), total, rows)
    between = xp.sum(W * (free - common) ** 2, axis=-2, keepdims=True)
    left = (within / divisor, (within + between) / divisor)
    variances = [xp.maximum(x, problem.floor) for x in left]
    gain = xp.log(variances[1] / variances[0]) + left[1] / variances[1] - left[0] / variances[0]
    return Columns(
        free, common, variances[0], variances[1], problem.n / 2 * gain * problem.allowed, divisor
    )


def update(
    problem: Problem, sums: Sums, old: Components, kept: Array | None, prices: Array
) -> tuple[Components, Array, Array, Array]:
    """Return new components, the kept columns, their price, and the statistic for the df.

    Without a mask `kept`, the columns are those whose gain pays their price.
    """
    xp, rows = namespace(sums.S), namespace(sums.S).sum(sums.N, axis=-1)
    price = xp.zeros_like(rows)
    if problem.full:
        means, spread = _full_covariances(problem, sums, old.means)
        divisor = rows
    else:
        columns = column_fits(problem, sums)
        if kept is None:
            kept, price = paying(columns.gain[:, 0, :], prices)
        means = xp.where(kept[:, None, :], columns.free, columns.common)
        spread = xp.where(kept, columns.variance_free[:, 0, :], columns.variance_common[:, 0, :])
        divisor = columns.divisor[:, 0, 0]
    statistic = (
        xp.log(divisor / rows) + xp.sum(sums.W, axis=-1) / divisor - 1 - sums.log_trust / rows
    )
    proportions = (sums.N + _TRACE) / rows[:, None]
    return Components(means, spread, proportions, old.df), kept, price, statistic


def _full_covariances(problem: Problem, sums: Sums, old_means: Array) -> tuple[Array, Array]:
    xp, W = namespace(sums.S), sums.W[..., None] + _TRACE
    means = sums.S / W
    moved = means - old_means
    scatter = sums.Q - (W * moved)[..., None] * moved[..., None, :]
    covariances = (scatter + scatter.mT) / (2 * (sums.N + _TRACE))[..., None, None]
    diagonal, p = xp.linalg.diagonal(covariances), means.shape[-1]
    # The ridge keeps a cluster with fewer rows than columns invertible, whatever the rounding.
    rounding = 8 * p * epsilon(means) * xp.linalg.diagonal(sums.Q) / (sums.N[..., None] + _TRACE)
    ridge = at_least(problem.floor - diagonal, 0.0) + 1e-4 * problem.floor + rounding
    return means, covariances + ridge[..., None] * xp.eye(
        p, dtype=means.dtype, device=device(means)
    )


def solve(
    problem: Problem,
    components: Components,
    kept: Array | None,
    max_iter: int = 40,
    tol: float = 1e-3,
    tick: Callable[[], object] | None = None,
) -> Run:
    """Iterate until no start's objective changes by more than `tol` nats a row."""
    xp, (_, c, p) = namespace(components.means), components.means.shape
    prices, low = (
        problem.rows.put(column_prices(problem.n, problem.n_columns, c, p)),
        least_df(problem.n, p, c),
    )
    history, paid = list[Host](), None
    for _ in range(max_iter):
        sums = Sums(
            *problem.rows.sum(partial(block_sums, Density(components), problem.m, problem.full))
        )
        components, chosen, price, statistic = update(problem, sums, components, kept, prices)
        objective = (
            sums.objective / xp.sum(sums.N, axis=-1) - (price if paid is None else paid) / problem.n
        )
        objective, statistic = download(xp.stack([objective, statistic]))
        history.append(objective)
        paid = price
        if problem.fit_df:
            df = [next_df(*pair, p, low) for pair in zip(components.df, statistic, strict=True)]
            components = replace(components, df=np.array(df))
        if tick is not None:
            tick()
        rise = np.diff(history[-2:], axis=0)
        # Once the first update has imposed the mask, only rounding can make the objective fall.
        if len(history) > 1 and ((rise if len(history) > 2 else np.abs(rise)) <= tol).all():
            return Run(components, chosen, sums, np.array(history), True)
    return Run(components, chosen, sums, np.array(history), False)


def all_columns(like: Array) -> Array:
    """Return the mask (1, p) that keeps every column of `like` (..., p)."""
    xp = namespace(like)
    return xp.ones((1, like.shape[-1]), dtype=xp.bool, device=device(like))


def from_members(
    problem: Problem, block: Block, members: Array, trust: Array, df: float
) -> Components:
    """Return the components that partitions (s, c, n) earn, with rows weighted by `trust`."""
    sums = weighted_sums(block, None, block.weigh(members) * trust, None, None)
    blank = Components(sums.S, sums.Q, sums.N, np.full(members.shape[0], df))
    return update(replace(problem, full=False), sums, blank, all_columns(sums.S), trust)[0]
