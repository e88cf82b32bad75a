"""Fuzzy memberships from log densities, independent of the units of the data."""

import math

from .._arrays import decay, log_sum_exp
from .._backend import Array, namespace


def fuzzy_memberships(scores: Array, m: float) -> tuple[Array, Array, Array]:
    """Return memberships z and weights z^m / sum z^m (..., c, n), and each row's objective.

    z = (1 + (best score - score) / kappa + a) ^ (-1 / (m - 1)), with the offset a of each row
    such that z sums to 1. The paper's power of the score itself needs a zero, which a log
    density lacks. At m = 1 this is the posterior, and the objective the log-likelihood.
    """
    xp, c = namespace(scores), scores.shape[-2]
    if m == 1 or c == 1:
        total = log_sum_exp(scores)
        z = decay(total - scores)
        z = z / xp.sum(z, axis=-2, keepdims=True)
        return z, z, total[..., 0, :]
    kappa = math.log(c) / math.expm1((m - 1) * math.log(c))
    top = xp.max(scores, axis=-2, keepdims=True)
    gap, offset = (top - scores) / kappa, xp.zeros_like(top)
    for _ in range(3 if m <= 1.5 else 4 + 4 * math.ceil(m)):
        z, base = _power(gap + offset, m)
        total = xp.sum(z, axis=-2, keepdims=True)
        # Newton's step on total^(1 - m), which is nearly linear in the offset.
        offset = offset + (total**m - total) / xp.sum(z / base, axis=-2, keepdims=True)
    z, base = _power(gap + offset, m)
    pull = z / base
    z, pull = (x / xp.sum(x, axis=-2, keepdims=True) for x in (z, pull))
    return z, pull, (top + kappa * offset)[..., 0, :]


def _power(excess: Array, m: float) -> tuple[Array, Array]:
    """Return (1 + excess)^(-1 / (m - 1)) and 1 + excess."""
    base = 1 + excess
    if m == 1.5:
        return 1 / (base * base), base
    return decay(namespace(base).log1p(excess) / (m - 1)), base
