"""Validity indices of a fuzzy partition, computed where the arrays are."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import pdist

from .._array.device import Array, Host, namespace
from .._array.ops import TINY, download, floats
from .._data.blocks import Block
from .._data.dataset import Dataset
from .._data.transform import Transform
from .._estimators.checks import check_number
from .._input.containers import read_input
from .._methods.kernels import squared_distances


class _Totals(NamedTuple):
    value: Array
    n_wrong: Array  # of the rows, those that are no memberships


def partition_coefficient(memberships: Any) -> float:
    """Return the mean of `sum_k u_ik^2`: 1 for a hard partition, and 1/c for an even one.

    Parameters
    ----------
    memberships : array of shape (n_samples, n_clusters)

    Examples
    --------
    >>> partition_coefficient([[1.0, 0.0], [0.5, 0.5]])
    0.75
    """
    return _mean_by_row(_rows(memberships), lambda u: u * u)


def partition_entropy(memberships: Any) -> float:
    """Return the mean of `-sum_k u_ik log u_ik`: 0 for a hard partition, log c for an even one.

    Parameters
    ----------
    memberships : array of shape (n_samples, n_clusters)

    Examples
    --------
    >>> round(partition_entropy([[1.0, 0.0], [0.5, 0.5]]), 3)
    0.347
    """
    return abs(_mean_by_row(_rows(memberships), lambda u: u * namespace(u).log(abs(u) + TINY)))


def xie_beni(X: Any, memberships: Any, centers: Any, m: float = 2.0) -> float:
    """Return the mean of `sum_k u_ik^m |x_i - v_k|^2`, over the least `|v_k - v_l|^2`.

    Lower is better. Distances are Euclidean in X as given, so for a fit that drops columns, pass
    the kept ones. It is infinite if two centres coincide.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
    memberships : array of shape (n_samples, n_clusters)
    centers : array of shape (n_clusters, n_features)
    m : float, default=2.0

    Examples
    --------
    >>> round(xie_beni([[0], [2], [10], [12]], [[1, 0], [1, 0], [0, 1], [0, 1]], [[1], [11]]), 6)
    0.01
    """
    m = check_number("m", m, "[1, inf)")
    data = _rows(X)
    shares = _rows(memberships)
    V = _rows(centers).to_host()
    n, p = data.n_rows, data.source.n_columns
    if (shares.n_rows, shares.source.n_columns, p) != (n, *V.shape) or len(V) < 2:
        raise ValueError(
            f"For X of shape {(n, p)}, memberships must be ({n}, c) and centers (c, {p}), with c "
            f"at least 2; got {(shares.n_rows, shares.source.n_columns)} and {V.shape}."
        )
    _mean_by_row(shares, abs)  # refuses what are no memberships
    apart = math.sqrt(pdist(V, "sqeuclidean").min())
    if apart == 0:
        return math.inf
    transform = Transform(np.arange(p), V.mean(axis=0), np.full(p, apart))
    data = replace(data.through(transform), dtype=data.device.widest, n_clusters=len(V))
    U = shares.source.X if shares.source.in_memory else np.asarray(shares.to_host())
    parts = data.each(lambda part: _compactness(part, U, transform.forward(V), m))
    return sum(parts) / n


def _compactness(data: Dataset, U: Array, centers: Host, m: float) -> float:
    V = data.put(centers)
    xp = namespace(V)
    ones = xp.ones_like(V[0, :])
    total = 0.0
    for rows, block in data.placed_blocks():
        u = data.put(U[data.first_row + rows.start : data.first_row + rows.stop, :])
        total += float(xp.sum(abs(u.mT) ** m * squared_distances(block, V, ones)))
    return total


def _rows(table: Any) -> Dataset:
    given = read_input(table, None, None)
    if given.schema.categories:
        name = given.schema.key(min(given.schema.categories))
        raise ValueError(f"Validity indices need numbers, and column {name!r} holds none.")
    return replace(given.data, guarded=True, gap_refusal="Validity indices need every value.")


def _mean_by_row(data: Dataset, term: Callable[[Array], Array]) -> float:
    def kernel(block: Block) -> _Totals:
        u = block.dense()
        xp = namespace(u)
        is_wrong = xp.any(u < -1e-4, axis=1) | (xp.sum(u, axis=1) > 1.01)
        return _Totals(xp.sum(term(u)), xp.sum(floats(is_wrong, u)))

    value, n_wrong = map(download, data.reduce(kernel))
    if n_wrong:
        raise ValueError(
            "memberships must lie in [0, 1] and sum to at most 1 in each row. If they are "
            "(n_clusters, n_samples), as scikit-fuzzy's are, transpose them."
        )
    return float(value) / data.n_rows
