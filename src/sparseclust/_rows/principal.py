"""Principal axes and scores, without a decomposition of the whole table."""

from collections.abc import Callable

import numpy as np

from .._arrays import TINY, at_least, upload
from .._backend import Array, namespace

_EXACT_SIZE = 128
_EXTRA_AXES = 6


def leading_axes(multiply: Callable[[Array], Array], start: Array, steps: int) -> Array:
    """Return the leading eigenvectors (q, p), in order, by subspace iteration.

    `multiply` maps (q, p) to its product with a symmetric (p, p) matrix that is never formed.
    """
    xp, product = namespace(start), start
    for _ in range(steps):
        basis = xp.linalg.qr(product.mT)[0].mT
        product = multiply(basis)
    return xp.flip(xp.linalg.eigh(product @ basis.mT)[1], axis=1).mT @ basis


def principal_scores(Y: Array, weights: Array | None, q: int, rng: np.random.Generator) -> Array:
    """Return the rows of Y (n, p) on their first principal axes: (n, at most q)."""
    xp, (n, p) = namespace(Y), Y.shape
    if weights is None:
        Y = scaled = Y - xp.mean(Y, axis=0)
    else:
        Y = Y - (weights @ Y) / xp.sum(weights)
        scaled = Y * xp.sqrt(weights)[:, None]
    gram = scaled.mT @ scaled if p <= n else scaled @ scaled.mT
    size = min(n, p)
    if size <= max(_EXACT_SIZE, q + _EXTRA_AXES):
        axes = xp.flip(xp.linalg.eigh(gram)[1], axis=1).mT
    else:
        start = upload(rng.standard_normal((q + _EXTRA_AXES, size)), Y)
        axes = leading_axes(lambda basis: basis @ gram, start, steps=7)
    axes = axes[: min(q, size), :]
    if p > n:
        axes = axes @ scaled
        axes = axes / xp.sqrt(at_least(xp.sum(axes * axes, axis=1, keepdims=True), TINY))
    return Y @ axes.mT
