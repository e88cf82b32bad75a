"""Nearest-neighbour graphs of the sample, and their spectral embeddings."""

from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from .._array import threads
from .._array.device import Host
from .._array.ops import unit_length
from .principal import generic_basis, leading_axes

Graph: TypeAlias = Any
"""A symmetric sparse matrix (n, n)."""

_ROWS_AT_ONCE = 256
_FILTER_DEGREE = 8
_TELEPORT = 0.05  # of a graph's weight, spread over all pairs so that islands get no eigenvector


def nearest_few(P: Host, centers: Host, k: int) -> tuple[Host, Host]:
    """Return the k nearest centres (n, k) to each row, nearest first, and their distances."""
    norms = np.vecdot(centers, centers)
    doubled = -2 * centers.T

    def of_some(rows: Host) -> Host:
        distances = rows @ doubled
        distances += norms
        if k == 1:
            return distances.argmin(axis=1)[:, None]
        return np.argpartition(distances, k - 1, axis=1)[:, :k].copy()  # a view would hold all

    at = np.concatenate(threads.each(of_some, np.array_split(P, len(P) // _ROWS_AT_ONCE + 1)))
    lengths = np.column_stack([np.linalg.norm(P - centers[own], axis=1) for own in at.T])
    order = np.argsort(lengths, axis=1, kind="stable")
    return np.take_along_axis(at, order, axis=1), np.take_along_axis(lengths, order, axis=1)


def neighbor_graph(P: Host, k: int) -> Graph:
    """Link each row of P to its k nearest. A link that both rows choose weighs 1, else 1/2."""
    n = len(P)
    norms = np.vecdot(P, P)
    doubled = -2 * P.T
    parts = []
    for start in range(0, n, _ROWS_AT_ONCE):
        distances = P[start : start + _ROWS_AT_ONCE] @ doubled
        distances += norms
        np.fill_diagonal(distances[:, start:], np.inf)
        parts.append(np.argpartition(distances, k - 1, axis=1)[:, :k].ravel())
    links = np.full(n * k, 0.5, np.float32)
    graph = sparse.csr_array((links, np.concatenate(parts), np.arange(n + 1) * k), shape=(n, n))
    return graph + graph.T


def half_whitened(P: Host) -> Host:
    """Return the directions of principal scores whose axes are halfway to equal variance."""
    spread = P.std(axis=0)
    return unit_length(P / np.sqrt(np.maximum(spread, 1e-6 * spread.max() + 1e-30)))


def spectral_embedding(graph: Graph, c: int) -> Host:
    """Return the rows (n, c) of the normalised graph's leading eigenvectors, at unit length."""
    n = graph.shape[0]
    degree = graph.sum(axis=1)
    teleport = _TELEPORT * degree.mean()
    root = (degree + teleport) ** -0.5
    # Stretched so that the eigenvalues below 1/2, which are of no use, fall within [-1, 1].
    stretched = sparse.diags_array(root * 4 / 3) @ graph @ sparse.diags_array(root)
    stretched = (stretched + sparse.eye_array(n) / 3).astype(np.float32).tocsr()
    spread = (root * (4 / 3 * teleport / n) ** 0.5).astype(np.float32)[:, None]

    def chebyshev(basis: Host) -> Host:
        """Multiply by a polynomial that stays within [-1, 1] there and grows fast above."""
        before = np.ascontiguousarray(basis.T)
        now = stretched @ before + spread * (spread.T @ before)
        for _ in range(_FILTER_DEGREE - 1):
            before, now = now, 2 * (stretched @ now + spread * (spread.T @ now)) - before
        return now.T

    start = generic_basis(min(c + 6, n), n)
    return unit_length(leading_axes(chebyshev, start, steps=3).vectors[:c].T)
