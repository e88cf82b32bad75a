"""The extended BIC of a Gaussian mixture with one diagonal variance, on the columns that pay."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from .._arrays import (
    at_least,
    decay,
    download,
    floats,
    log_sum_exp,
    one_hot,
    sort_descending,
    upload,
)
from .._backend import Array, Host, namespace
from .._rows.blocks import Block


class Saving(NamedTuple):
    nats: Host  # (s,), after all prices
    by_row: Array  # (s, n), before them
    kept: Array  # (s, p)


def column_prices(n: float, p: int, c: int, width: int) -> Host:
    """Return the price, in nats, of keeping 1, 2, ... `width` of p columns."""
    k = np.arange(1, width + 1)
    choices = gammaln(p + 1) - gammaln(k + 1) - gammaln(p - k + 1)
    return k * (c - 1) / 2 * math.log(max(n / c, 2)) + choices


def paying(gain: Array, prices: Array) -> tuple[Array, Array]:
    """Return the mask (s, p) of the best columns, as many as pay most, and their price (s,)."""
    xp, ordered = namespace(gain), sort_descending(gain)
    last = xp.argmax(xp.cumulative_sum(ordered, axis=-1) - prices, axis=-1)
    return gain >= xp.take_along_axis(ordered, last[:, None], axis=-1), xp.take(prices, last)


def column_gain(within: Array, floor: Array | float, n: float) -> Array:
    """Return the nats that a column of unit variance saves when clusters leave `within` of it."""
    variance = at_least(within, floor)
    return -n / 2 * (namespace(within).log(variance) + within / variance - 1)


def saving(
    block: Block, labels: Array, c: int, floor: Array | float, n: float, p: int, steps: int = 2
) -> Saving:
    """Score two EM steps from partitions (s, n) against independent unit Gaussian columns."""
    xp, members = namespace(block.Z), one_hot(labels, c, block.Z)
    prices = upload(column_prices(n, p, c, block.Z.shape[1]), block.Z)
    for _ in range(steps):
        members = block.weigh(members) / block.n_rows
        share = xp.sum(members, axis=-1, keepdims=True) + 1e-12
        means = block.sums(members) / share
        within = 1 - xp.sum(share * means * means, axis=-2)
        kept, price = paying(column_gain(within, floor, n), prices)
        variance = xp.where(kept, at_least(within, floor), 1.0)
        slopes = means * (floats(kept, means) / variance)[:, None, :]
        scores = block.dot(slopes) + (
            xp.log(share) - xp.sum(slopes * means, axis=-1, keepdims=True) / 2
        )
        total = log_sum_exp(scores)
        members = decay(total - scores)
    spread = block.squared().dot(1 / variance - 1) + xp.sum(
        xp.log(variance), axis=-1, keepdims=True
    )
    by_row = total[:, 0, :] - spread / 2
    nats = download(n * xp.mean(block.weigh(by_row), axis=-1) - price)
    return Saving(nats - (c - 1) / 2 * math.log(n), by_row, kept)
