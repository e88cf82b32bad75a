"""A block of standardised rows, dense or sparse, with the products that the kernels need."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .._arrays import full
from .._backend import Array, Host, namespace


@dataclass(frozen=True)
class Block:
    """Rows Z (n, p) with their weights (n,), or None for equal ones.

    Z may be (s, n, p), which gives each start its own table.
    """

    Z: Array
    weights: Array | None = None
    norms: Array | None = None  # (1, n): squared, in a metric that is known not to change

    @property
    def n_rows(self) -> int:
        return int(self.Z.shape[-2])

    def dot(self, M: Array) -> Array:
        """Return M (..., k, p) times the transposed rows: (..., k, n)."""
        return _product(M, self.Z.mT)

    def sums(self, U: Array) -> Array:
        """Return U (..., k, n) times the rows: (..., k, p)."""
        return _product(U, self.Z)

    def times(self, other: Self) -> Self:
        """Multiply entry by entry with a power of the same rows."""
        return replace(self, Z=self.Z * other.Z)

    def squared(self) -> Self:
        return self.times(self)

    def dense(self) -> Array:
        return self.Z

    def select(self, columns: Array) -> Self:
        return replace(self, Z=namespace(self.Z).take(self.Z, columns, axis=-1))

    def mapped(self, function: Callable[..., Array], *by_column: Array) -> Self:
        """Apply a function entry by entry; its further arguments have one value for each column."""
        return replace(self, Z=function(self.Z, *by_column))

    def weigh(self, U: Array) -> Array:
        """Multiply U (..., n) by the row weights."""
        return U if self.weights is None else U * self.weights

    def mass(self, like: Array) -> Array:
        """Return the row weights as (1, n)."""
        return self.weigh(full((1, self.n_rows), 1.0, like))


def _product(left: Array, right: Array) -> Array:
    """Multiply with all starts in one matrix product, rather than one for each."""
    if left.ndim == 2 or right.ndim == 3:
        return left @ right
    xp = namespace(left)
    flat = xp.reshape(left, (-1, left.shape[-1])) @ right
    return xp.reshape(flat, (*left.shape[:-1], right.shape[-1]))


@dataclass(frozen=True)
class SparseBlock(Block):
    """Rows held as a CSR matrix Z plus one row, `offset`, that is added to each of them."""

    offset: Any = None

    def dot(self, M: Host) -> Host:
        flat = M.reshape(-1, M.shape[-1])
        product = np.add((self.Z @ flat.T).T, (flat @ self.offset)[:, None], order="C")
        return product.reshape(*M.shape[:-1], -1)

    def sums(self, U: Host) -> Host:
        flat = U.reshape(-1, U.shape[-1])
        product = flat @ self.Z + flat.sum(axis=1)[:, None] * self.offset
        return product.reshape(*U.shape[:-1], -1)

    def times(self, other: Self) -> Self:
        at = self.Z.indices
        data = self.Z.data * (other.Z.data + other.offset[at]) + self.offset[at] * other.Z.data
        return self._filled(data, self.offset * other.offset)

    def dense(self) -> Host:
        return self.Z.toarray() + self.offset

    def select(self, columns: Host) -> Self:
        return replace(self, Z=self.Z[:, columns], offset=self.offset[columns])

    def mapped(self, function: Callable[..., Host], *by_column: Host) -> Self:
        at, offset = self.Z.indices, function(self.offset, *by_column)
        data = function(self.Z.data + self.offset[at], *(values[at] for values in by_column))
        return self._filled(data - offset[at], offset)

    def _filled(self, data: Host, offset: Host) -> Self:
        Z = type(self.Z)((data, self.Z.indices, self.Z.indptr), shape=self.Z.shape)
        return replace(self, Z=Z, offset=offset)
