"""How rows belong to clusters: the hard, fuzzy and possibilistic rules."""

from dataclasses import dataclass
from typing import TypeAlias

from .._arrays import decay, nearest, one_hot
from .._backend import Array, namespace


@dataclass(frozen=True)
class Hard:
    """A row belongs to its nearest centre."""


@dataclass(frozen=True)
class Fuzzy:
    """Memberships sum to 1, and fall as distance^(-1 / (m - 1))."""

    m: float

    def __call__(self, d: Array) -> tuple[Array, Array]:
        """Return memberships u and u^m, from squared distances (..., c, n)."""
        xp = namespace(d)
        # Ratios to the smallest distance cannot overflow, however close m is to 1.
        ratio = xp.min(d, axis=-2, keepdims=True) / d
        share = ratio if self.m == 2 else decay(xp.log(ratio) / (1 - self.m))
        total = xp.sum(share, axis=-2, keepdims=True)
        u = share / total
        return u, u * u if self.m == 2 else u * ratio * total ** (1 - self.m)


@dataclass(frozen=True)
class Possibilistic:
    """Typicality is 1/2 at squared distance `gamma`; `exclusive` allows one cluster a row."""

    m: float
    gamma: float
    exclusive: bool

    def __call__(self, d: Array) -> tuple[Array, Array]:
        """Return typicalities u and u^m, from squared distances (..., c, n)."""
        u = 1 / (1 + (d / self.gamma) ** (1 / (self.m - 1)))
        if self.exclusive:
            u = u * one_hot(nearest(d), d.shape[-2], d)
        return u, u**self.m

    def cost(self, u: Array) -> Array:
        """Return what each row (..., n) pays for not being typical."""
        return self.gamma * namespace(u).sum((1 - u) ** self.m, axis=-2)


Membership: TypeAlias = Hard | Fuzzy | Possibilistic
