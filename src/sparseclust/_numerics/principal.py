"""Principal axes and scores, by subspace iteration where a decomposition would cost more."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._array.device import Host

_EXACT_SIZE = 200
_EXTRA_AXES = 4
_STEPS = 4


class Axes(NamedTuple):
    vectors: Host  # (q, p), orthonormal
    values: Host  # (q,), falling


def orthonormal(vectors: Host) -> Host:
    """Return an orthonormal basis (q, p) of these rows, with zeros for directions they lack."""
    wide = vectors.astype(float)
    wide /= np.maximum(np.linalg.norm(wide, axis=1, keepdims=True), 1e-300)
    values, rotation = np.linalg.eigh(wide @ wide.T)
    inverse_root = (values > 1e-13) / np.sqrt(np.maximum(values, 1e-13))
    return ((rotation * inverse_root).T @ wide).astype(vectors.dtype)


def generic_basis(q: int, p: int) -> Host:
    """Return vectors (q, p) that no eigenvector is orthogonal to, to start an iteration from."""
    return np.random.default_rng(0).standard_normal((q, p), np.float32)


def leading_axes(multiply: Callable[[Host], Host], start: Host, steps: int) -> Axes:
    """Return the leading eigenvectors of a symmetric matrix that is never formed.

    `multiply` maps (q, p) to its product with that matrix.
    """
    product = start
    for _ in range(steps):
        basis = orthonormal(product)
        product = multiply(basis)
        values, rotation = np.linalg.eigh((product @ basis.T).astype(float))
        rotation = rotation.T[::-1].astype(basis.dtype)
        # In these coordinates the rows stay nearly orthogonal, however unequal the eigenvalues.
        product = rotation @ product
    return Axes(rotation @ basis, values[::-1])


def principal_scores(Y: Host, weights: Host | None, q: int, is_centered: bool = False) -> Host:
    """Return the rows of Y (n, p) on their first principal axes: (n, at most q)."""
    n, p = Y.shape
    if not is_centered:
        Y = Y - np.average(Y, axis=0, weights=weights).astype(Y.dtype)
    weighted = Y if weights is None else Y * np.sqrt(weights, dtype=Y.dtype)[:, None]
    size = min(n, p)
    q = min(q, size)
    if size > max(_EXACT_SIZE, 2 * q):
        start = generic_basis(q + _EXTRA_AXES, p).astype(Y.dtype)
        axes = leading_axes(lambda basis: (basis @ weighted.T) @ weighted, start, _STEPS)
        return Y @ axes.vectors[:q].T
    gram = weighted.T @ weighted if p <= n else weighted @ weighted.T
    vectors = np.linalg.eigh(gram.astype(float))[1]
    vectors = np.ascontiguousarray(vectors.T[: -q - 1 : -1], Y.dtype)
    if p > n:
        vectors = vectors @ weighted
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
    return Y @ vectors.T
