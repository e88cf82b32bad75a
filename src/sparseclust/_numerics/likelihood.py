"""Two Gaussian mixtures that score partitions (s, n), in nats over a model without groups.

No objective of the methods can compare partitions: cutting one Gaussian column in half explains
64% of its variance, which beats real groups whose signal is spread thin.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from .._array.device import Host
from .._array.ops import TINY, decay, log_sum_exp, nearest, one_hot
from .._data.blocks import Block
from .._methods.ebic import column_prices, paying

_ROWS_PER_AXIS = 6  # likewise
WHITENED_AXES = 20  # with more, chance alone separates a partition


class Saving(NamedTuple):
    nats: Host  # (s,), after all prices
    kept: Host  # (s, p)
    explained: Host  # (s, p): the share of each column's variance


class _Groups(NamedTuple):
    shares: Host  # (s, c, 1)
    means: Host  # (s, c, p)


def _groups(block: Block, memberships: Host) -> _Groups:
    weighted = block.weigh(memberships) / block.n_rows
    shares = weighted.sum(axis=-1, keepdims=True) + 1e-12
    return _Groups(shares, block.sums(weighted) / shares)


def _log_odds(block: Block, groups: _Groups, slopes: Host) -> Host:
    """Return each row's log joint density (s, c, n), less the terms that all groups share."""
    level = np.log(groups.shares) - np.vecdot(slopes, groups.means)[..., None] / 2
    return block.dot(slopes) + level


class Step(NamedTuple):
    log_odds: Host  # (s, c, n)
    cost: Host  # (s,): the nats that the log odds leave out, with all prices
    kept: Host  # (s, p)
    explained: Host  # (s, p)
    gain: Host  # (s, p), in nats


def diagonal_step(
    block: Block,
    memberships: Host,
    floor: Host | float,
    n: float,
    p: int | None,
    may_drop_all: bool,
) -> Step:
    """Make one step of EM with one diagonal variance, on those of the `p` columns that pay.

    With None for `p`, no column has a price.
    """
    c = memberships.shape[1]
    groups = _groups(block, memberships)
    explained = (groups.shares.mT @ groups.means**2)[:, 0]
    variance = np.maximum(1 - explained, floor, dtype=explained.dtype)
    gain = -n / 2 * (np.log(variance) + (1 - explained) / variance - 1)
    kept, price = gain > 0, np.zeros(len(gain))
    if gain.size and p is not None:
        kept, price = paying(gain, column_prices(np.zeros(gain.shape[1]), c, n, p))
    if may_drop_all:
        pays = (gain * kept).sum(axis=1) > price
        kept, price = kept & pays[:, None], price * pays
    log_odds = _log_odds(block, groups, groups.means * (kept / variance)[:, None])
    spread = (kept * (np.log(variance) + 1 / variance - 1)).sum(axis=1, dtype=float) / 2
    return Step(log_odds, n * spread + price + (c - 1) / 2 * math.log(n), kept, explained, gain)


def diagonal_saving(
    block: Block, labels: Host, c: int, floor: Host | float, n: float, p: int, steps: int = 1
) -> Saving:
    """Score that mixture against independent unit Gaussian columns, by an extended BIC."""
    memberships = one_hot(labels, c, block.Z)
    for _ in range(steps):
        step = diagonal_step(block, memberships, floor, n, p, may_drop_all=False)
        total = log_sum_exp(step.log_odds)
        memberships = decay(total - step.log_odds)
    nats = n * block.weigh(total[:, 0]).mean(axis=1, dtype=float)
    return Saving(nats - step.cost, step.kept, step.explained)


class Separation(NamedTuple):
    nats: Host  # (s,)
    labels: Host  # (s, n), where EM has taken them


@dataclass(frozen=True)
class Whitened:
    """Rows with mean 0 and unit covariance, on their leading principal axes.

    Correlated noise makes columns depend on each other just as groups do. But here it is a round
    Gaussian, and no cut of it makes a mixture likelier. Groups do.
    """

    block: Block
    n: float

    @property
    def n_axes(self) -> int:
        return int(self.block.Z.shape[1])

    def separation(
        self, labels: Host, c: int, n_axes: Host | int, steps: int = 2, price: float = 1.0
    ) -> Separation:
        """Run EM with one shared covariance, each start on its own number of axes.

        The nats are over one Gaussian, less `price` for each parameter.
        """
        n_axes = np.broadcast_to(np.minimum(n_axes, self.n_axes), len(labels))
        q = int(n_axes.max())
        block = Block(self.block.Z[:, :q], self.block.weights)
        used = np.arange(q) < n_axes[:, None, None]
        memberships = one_hot(labels, c, block.Z)
        for _ in range(steps):
            groups = _groups(block, memberships)
            means = groups.means * used
            within = 1.001 * np.eye(q) - (groups.shares * means).mT @ means
            inverse = np.linalg.inv(within)
            log_odds = _log_odds(block, groups, (means @ inverse).astype(means.dtype))
            total = log_sum_exp(log_odds)
            memberships = decay(total - log_odds)
        spread = (np.linalg.slogdet(within)[1] + np.linalg.trace(inverse) - q) / 2
        nats = self.n * (block.weigh(total[:, 0]).mean(axis=1, dtype=float) - spread)
        return Separation(np.nan_to_num(nats) - price * (c - 1) * (n_axes + 1), nearest(-log_odds))


def whiten(scores: Host, weights: Host | None, n: float, trim: float = 0.05) -> Whitened:
    """Whiten principal scores, pulling in the `trim` outermost rows lest they pose as a group."""
    scores = scores.astype(float)
    mass = Block(scores, weights).mass() / len(scores)
    variance = (mass @ scores**2)[0]
    real = int(np.count_nonzero(variance > 1e-9 * variance[0]))
    q = max(min(real, int(n // _ROWS_PER_AXIS), WHITENED_AXES), 1)
    P = scores[:, :q] / np.sqrt(variance[:q] + TINY)
    radius = chdtri(q, trim)
    for _ in range(4 if trim else 0):
        P *= np.sqrt(np.minimum(radius / (np.vecdot(P, P) + TINY), 1))[:, None]
        P -= mass @ P
        P = P @ np.linalg.inv(np.linalg.cholesky((mass * P.T) @ P + 1e-5 * np.eye(q))).T
    weights = None if weights is None else weights.astype(np.float32)
    return Whitened(Block(P.astype(np.float32), weights), n)
