"""How rows belong to the clusters of `CMeans`: the hard, fuzzy and possibilistic rules.

A rule takes squared distances d (..., c, n). An `m` or `gamma` of None is yet to be chosen.

Equation numbers are those of "Sparse Fuzzy C-Means Clustering with Lasso Penalty" (S-FCM-Lasso,
doi:10.3390/sym16091208) and "Lasso-Based k-Means++ Clustering" (Lasso-KM++,
doi:10.3390/electronics14071429).
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from .._array.device import Array, namespace
from .._array.ops import decay, nearest, one_hot


class Memberships(NamedTuple):
    u: Array  # (..., c, n)
    powered: Array  # u^m, by which a row weighs in a centre
    cost: Array | None = None  # (..., n): what a row pays besides its distances


@dataclass(frozen=True)
class Hard:
    """Lasso-KM++, Eq. 3: a row belongs to its nearest centre."""

    def __call__(self, d: Array) -> Memberships:
        u = one_hot(nearest(d), d.shape[-2], d)
        return Memberships(u, u)


@dataclass(frozen=True)
class Fuzzy:
    """S-FCM-Lasso, Eq. 8: memberships sum to 1, and fall as d^(-1 / (m - 1))."""

    m: Any

    def __call__(self, d: Array) -> Memberships:
        xp = namespace(d)
        # Ratios to the smallest distance cannot overflow, however close m is to 1.
        ratio = xp.min(d, axis=-2, keepdims=True) / d
        share = ratio if self.m == 2 else decay(xp.log(ratio) / (1 - self.m))
        total = xp.sum(share, axis=-2, keepdims=True)
        u = share / total  # Eq. 8
        # u^(m - 1) is ratio / total^(m - 1), which saves a power of the whole array.
        return Memberships(u, u * u if self.m == 2 else u * ratio * total ** (1 - self.m))


@dataclass(frozen=True)
class Possibilistic:
    """The minimiser of S-FCM-Lasso's Eq. 5 (S-PCM2): typicality is 1/2 at d = `gamma`.

    Repair: as printed the clusters move independently, and often coincide. With `exclusive`, a
    row is typical of its nearest cluster only.
    """

    m: Any
    exclusive: bool
    gamma: Any = None

    def __call__(self, d: Array) -> Memberships:
        u = 1 / (1 + (d / self.gamma) ** (1 / (self.m - 1)))
        if self.exclusive:
            u = u * Hard()(d).u
        cost = self.gamma * namespace(u).sum((1 - u) ** self.m, axis=-2)
        return Memberships(u, u**self.m, cost)


Membership: TypeAlias = Hard | Fuzzy | Possibilistic
