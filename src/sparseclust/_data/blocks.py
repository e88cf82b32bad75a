"""A block of rows, dense or sparse, with the products that the methods need."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from .._array import csr
from .._array.device import Array, Host, namespace
from .._array.ops import TINY, at_least, at_most, floats, full, indicators, product, take, total

_LONG_ROW = 64


class LabelSums(NamedTuple):
    counts: Array  # (..., c, 1): of rows, or their total weight
    sums: Array  # (..., c, p)
    known: Array = None  # (..., c, p): the counts of known cells, if some are missing


@dataclass(frozen=True)
class Block:
    """Rows Z (n, p) with their weights (n,), or None for equal ones.

    Z may be (s, n, p), which gives each start its own table. A missing cell is 0 in Z, so that it
    adds nothing to a product, and 0 in `known`, where every other cell is 1.
    """

    Z: Array
    weights: Array | None = None
    squares: "Block | None" = None  # if they are known already
    known: "Block | None" = None

    @property
    def n_rows(self) -> int:
        return int(self.Z.shape[-2])

    @property
    def has_long_rows(self) -> bool:
        """Whether NumPy holds many columns row by row, where `project` beats `dot`."""
        Z = self.Z
        return (
            isinstance(Z, np.ndarray) and Z.shape[-1] >= _LONG_ROW and Z.strides[-1] == Z.itemsize
        )

    @property
    def values(self) -> Array:
        """The entries that are stored. In a raw block, all others are 0."""
        return self.Z

    def holding(self, values: Array) -> Self:
        """Return a raw block with other `values`."""
        return replace(self, Z=values, squares=None)

    def by_row(self, x: Array) -> Array:
        """Line up one number for each row (n,) with `values`."""
        return x[:, None]

    def by_column(self, x: Array) -> Array:
        """Line up one number for each column (p,) with `values`."""
        return x

    def dot(self, M: Array) -> Array:
        """Return M (..., k, p) times the transposed rows: (..., k, n)."""
        return _product(M, self.Z.mT)

    def sums(self, U: Array) -> Array:
        """Return U (..., k, n) times the rows: (..., k, p)."""
        return _product(U, self.Z)

    def project(self, axes: Array) -> Array:
        """Return the rows times axes (..., p, k): (..., n, k)."""
        if axes.ndim == 3 and self.Z.ndim == 2 and axes.shape[0] == 1:
            return product(self.Z, axes[0, ...])[None, ...]
        return product(self.Z, axes)

    def sums_by_label(self, labels: Array, c: int, less: Host | None = None) -> LabelSums:
        """Add up the rows by their labels (..., n), less their sums by other labels (n,)."""
        if labels.shape[:-1] == (1,):
            block = self if len(self.Z.shape) == 2 else replace(self, Z=self.Z[0, ...])
            found = block.sums_by_label(labels[0, :], c)
            return LabelSums(*(None if x is None else x[None, ...] for x in found))
        members = indicators(labels, c, self.weights, self._like)
        if less is not None:
            members = members - indicators(less, c, self.weights, self._like)
        ones = full((self.n_rows, 1), 1.0, self._like)
        return LabelSums(product(members, ones), self.sums(members), self.known_sums(members))

    def known_sums(self, U: Array) -> Array | None:
        """Like `sums`, with 1 for each known cell; None if all are known."""
        return self.known and self.known.sums(U)

    def with_gaps(self) -> Self:
        """Take NaN for missing."""
        xp = namespace(self.Z)
        is_known = self.Z == self.Z
        known = Block(floats(is_known, self.Z))
        return replace(self, Z=xp.where(is_known, self.Z, 0.0), known=known)

    def with_nan(self) -> Array:
        """Return the dense rows, with NaN where a cell is missing."""
        Z = self.dense()
        return Z if self.known is None else namespace(Z).where(self.known.dense() > 0, Z, math.nan)

    def rows(self, at: Host) -> Self:
        """Return some rows of a block on the host."""
        weights = None if self.weights is None else self.weights[at]
        known = self.known and self.known.rows(at)
        return replace(self, Z=host_rows(self.Z, at), weights=weights, squares=None, known=known)

    def times(self, other: Any) -> Self:
        """Multiply entry by entry with a power of the same rows."""
        return replace(self, Z=self.Z * other.Z)

    def squared(self) -> "Block":
        return self.squares or self.times(self)

    def norms(self, weights: Array) -> Array:
        """Return the rows' squared lengths (..., 1, n) under column weights (..., 1, p)."""
        return self.squared().dot(weights)

    def with_pooled_squares(self) -> Self:
        """Remember each row's mean square, which is enough where all columns weigh the same."""
        p = self.Z.shape[-1]
        means = self.squared().dot(full((1, p), 1 / p, self._like))
        return replace(self, squares=PooledSquares(means.mT))

    def dense(self) -> Array:
        return self.Z

    def select(self, columns: Array) -> Self:
        known = self.known and self.known.select(columns)
        return replace(self, Z=take(self.Z, columns, axis=-1), squares=None, known=known)

    def mapped(self, function: Callable[..., Array], *by_column: Array) -> Self:
        """Apply a function entry by entry; its further arguments have one value for each column."""
        block = self._mapped(function, *by_column)
        return block if self.known is None else block.times(self.known)

    def _mapped(self, function: Callable[..., Array], *by_column: Array) -> Self:
        return replace(self, Z=function(self.Z, *by_column))

    def divided(self, scale: Array) -> Self:
        """Divide each column of a raw block by its scale."""
        return self.holding(self.values / self.by_column(scale))

    def clipped(self, limit: float) -> Self:
        return self.mapped(_clip, full((self.Z.shape[-1],), limit, self._like))

    def row_totals(self) -> Array:
        return self.dot(full((1, self.Z.shape[-1]), 1.0, self._like))[0, :]

    def unit_rows(self) -> Self:
        """Scale each raw row to length 1. A row of zeros stays so."""
        xp = namespace(self._like)
        # Dividing by the sum of sizes first keeps the squares from overflowing or vanishing.
        sizes = self.holding(xp.abs(self.values)).row_totals()
        return self.holding(self.values / self.by_row(xp.where(sizes > 0, sizes, 1.0))).normalised()

    def less_row_means(self, used: Array | None) -> Self:
        """Centre each dense raw row on its known cells, in the columns that are 1 in `used`."""
        Z = self.Z
        cells = full((1, Z.shape[-1]), 1.0, Z) if used is None else used
        cells = cells if self.known is None else cells * self.known.Z
        # The second round takes off the first one's rounding, which a flat row would blow up.
        for _ in range(2):
            Z = (Z - total(Z) / at_least(total(cells), 1.0)) * cells
        return self.holding(Z)

    def normalised(self) -> Self:
        """Like `unit_rows`, for values that are safe to square."""
        squares = self.holding(self.values * self.values).row_totals()
        lengths = namespace(squares).sqrt(at_least(squares, TINY))
        return self.holding(self.values / self.by_row(lengths))

    def weigh(self, U: Array) -> Array:
        """Multiply U (..., n) by the row weights."""
        return U if self.weights is None else U * self.weights

    def mass(self) -> Array:
        """Return the row weights as (1, n)."""
        return self.weigh(full((1, self.n_rows), 1.0, self._like))

    @property
    def _like(self) -> Array:
        return self.Z


def joined(blocks: list[Block]) -> Block:
    """Return host blocks of one table as one."""
    first = blocks[0]
    if len(blocks) == 1:
        return first
    weights = None if first.weights is None else np.concatenate([x.weights for x in blocks])
    known = first.known and joined([x.known for x in blocks if x.known])
    return replace(first, Z=np.concatenate([x.Z for x in blocks]), weights=weights, known=known)


def host_rows(X: Any, at: Host) -> Any:
    """Take rows of a NumPy array or a CSR matrix, in the way that suits its layout."""
    if sparse.issparse(X) or not X.flags.forc:
        return X[at]  # `take` would first copy the whole array
    return X.take(at, axis=0) if X.flags.c_contiguous else X.T.take(at, axis=1).T.copy()


def _product(left: Array, right: Array) -> Array:
    """Multiply with all starts in one matrix product, rather than one for each."""
    if left.ndim == 2 or right.ndim == 3:
        return product(left, right)
    xp = namespace(left)
    flat = product(xp.reshape(left, (math.prod(left.shape[:-1]), left.shape[-1])), right)
    return xp.reshape(flat, (*left.shape[:-1], right.shape[-1]))


def _clip(Z: Array, limit: Array) -> Array:
    return at_most(at_least(Z, -limit), limit)


@dataclass(frozen=True)
class PooledSquares(Block):
    """Squares whose one column (n, 1) stands for all: each row's mean."""

    def dot(self, M: Array) -> Array:
        return namespace(M).sum(M, axis=-1, keepdims=True) * self.Z.mT


@dataclass(frozen=True)
class SparseBlock(Block):
    """Rows held as a CSR matrix Z plus one row, `offset`, that is added to each of them."""

    offset: Any = None
    has_offset: bool = False  # if not, `offset` is 0, and most steps cost far less

    @property
    def values(self) -> Array:
        return self.Z.data

    def holding(self, values: Array) -> Self:
        return replace(self._filled(values, self.offset), squares=None)

    def by_row(self, x: Array) -> Array:
        return csr.by_row(self.Z, x)

    def by_column(self, x: Array) -> Array:
        return take(x, self.Z.indices, 0)

    def dot(self, M: Array) -> Array:
        xp = namespace(M)
        flat = xp.reshape(M, (-1, M.shape[-1]))
        found = (self.Z @ flat.mT).mT
        level = (flat @ self.offset)[:, None]
        found = np.add(found, level, order="C") if isinstance(M, np.ndarray) else found + level
        return xp.reshape(found, (*M.shape[:-1], self.n_rows))

    def project(self, axes: Array) -> Array:
        xp = namespace(axes)
        flat = xp.reshape(axes, axes.shape[-2:])
        return xp.reshape(self.Z @ flat + self.offset @ flat, (*axes.shape[:-2], self.n_rows, -1))

    def sums(self, U: Any) -> Array:
        if sparse.issparse(U):
            return (U @ self.Z).toarray() + U.sum(axis=1)[:, None] * self.offset
        xp = namespace(U)
        flat = xp.reshape(U, (-1, U.shape[-1]))
        found = csr.left_product(flat, self.Z) + total(flat) * self.offset
        return xp.reshape(found, (*U.shape[:-1], -1))

    def sums_by_label(self, labels: Array, c: int, less: Host | None = None) -> LabelSums:
        if not isinstance(labels, np.ndarray) or labels.ndim > 1 or less is not None:
            return super().sums_by_label(labels, c, less)
        weights = self.mass()[0]
        counts = np.bincount(labels, weights, c).astype(weights.dtype)[:, None]
        sums = csr.sums_by_label(self.Z, labels, c, weights) + counts * self.offset
        known = self.known and replace(self.known, weights=self.weights).sums_by_label(labels, c)
        return LabelSums(counts, sums, known and known.sums)

    def times(self, other: Any) -> Self:
        if not (self.has_offset or other.has_offset):
            return self._filled(self.values * other.values, self.offset)
        ours = self.by_column(self.offset)
        theirs = ours if other is self else self.by_column(other.offset)
        data = self.values * (other.values + theirs) + ours * other.values
        return self._filled(data, self.offset * other.offset)

    def dense(self) -> Array:
        return self.Z.toarray() + self.offset

    def select(self, columns: Array) -> Self:
        known = self.known and self.known.select(columns)
        Z = csr.with_columns(self.Z, columns)
        return replace(self, Z=Z, offset=take(self.offset, columns, 0), squares=None, known=known)

    def with_gaps(self) -> Self:
        xp = namespace(self.offset)
        gaps = xp.isnan(self.values)
        known = self._filled(-floats(gaps, self.offset), self.offset + 1)
        block = self._filled(xp.where(gaps, 0.0, self.values), self.offset)
        return replace(block, known=replace(known, weights=None, has_offset=True))

    def _mapped(self, function: Callable[..., Array], *by_column: Array) -> Self:
        offset = function(self.offset, *by_column)
        # A column with no zero needs no offset, and one far from zero would cancel against it.
        offset = namespace(offset).where(csr.column_counts(self.Z) == self.n_rows, 0.0, offset)
        data = function(self.values + self.by_column(self.offset), *map(self.by_column, by_column))
        return replace(self._filled(data - self.by_column(offset), offset), has_offset=True)

    @property
    def _like(self) -> Array:
        return self.offset

    def _filled(self, data: Array, offset: Array) -> Self:
        return replace(self, Z=csr.with_data(self.Z, data), offset=offset)
