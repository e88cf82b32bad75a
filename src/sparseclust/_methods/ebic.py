"""The columns that a mixture keeps as it iterates: those that pay an extended BIC, or a list."""

import math
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from .._array.device import Array, namespace
from .._array.ops import arange, floats, sort_descending
from .loop import Columns


class Selected(NamedTuple):
    kept: Array  # (s, p)
    price: Array  # (s,), in nats


def column_prices(like: Array, c: int, n_rows: float, n_tested: int) -> Array:
    """Return the nats that it costs to keep 1, 2, ... p columns, for `like` (..., p).

    Each has c - 1 more means, and the choice of k among `n_tested` costs log C(n_tested, k).
    """
    xp = namespace(like)
    k = floats(arange(like.shape[-1], like) + 1, like)
    each = (c - 1) / 2 * math.log(max(n_rows / c, 2)) + xp.log((n_tested + 1 - k) / k)
    return xp.cumulative_sum(each)


def paying(gain: Array, prices: Array) -> Selected:
    """Keep the best columns, as many as pay most, and at least one."""
    xp = namespace(gain)
    ordered = sort_descending(gain)
    last = xp.argmax(xp.cumulative_sum(ordered, axis=-1) - prices, axis=-1)
    least = xp.take_along_axis(ordered, last[:, None], axis=-1)
    return Selected(gain >= least, xp.take(prices, last))


@dataclass(frozen=True)
class Ebic:
    """Keep the columns whose gain in likelihood pays their price."""

    allowed: Array = 1.0  # (p,) or (s, p): 0 for a column that may not be kept

    def __call__(self, gain: Array, c: int, columns: Columns) -> Selected:
        prices = column_prices(gain, c, columns.n_rows, columns.n_tested)
        return paying(gain * self.allowed, prices)


@dataclass(frozen=True)
class Keep:
    """Keep these columns, or all."""

    mask: Array = True  # (p,) or (s, p)

    def __call__(self, gain: Array, c: int, columns: Columns) -> Selected:
        xp = namespace(gain)
        return Selected((xp.ones_like(gain) > 0) & self.mask, xp.zeros_like(gain[:, 0]))


Selection: TypeAlias = Ebic | Keep
