"""A table as a sequence of blocks, and the passes over it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np
from scipy import sparse

from .._array.device import HOST, Array, Device, Host, to_host
from .._array.ops import precision
from .blocks import Block, SparseBlock
from .sources import Source, SparseSource, first_not_finite
from .transform import Transform

T = TypeVar("T")
Sums = TypeVar("Sums", bound=tuple[Any, ...])
"""A named tuple of arrays that add across blocks. A field may be None."""
Kernel: TypeAlias = Callable[[Block], Array]

IMPUTE = "Drop such rows, or impute the values, for example with sklearn.impute.SimpleImputer."
_SMALL_BYTES = 1 << 26  # a copy of this size is always affordable
_LARGEST_CACHE = 1 << 32
_FARTHEST = 1e12  # standard deviations; the square of it, summed, still fits float32


class Output(NamedTuple):
    """What a kernel returns for one row."""

    dtype: str
    shape: tuple[int, ...] = ()


class _Total(NamedTuple):
    value: Array


@dataclass(frozen=True)
class Dataset:
    """Rows of a source, seen through a transform, as blocks on one device.

    `weights` has mean 1 over the rows that count. `n_clusters` only sizes the blocks. New rows
    are `guarded`: each block is checked as it is read, where a fit checks them in its first pass.
    """

    source: Source
    transform: Transform
    device: Device
    dtype: str
    n_clusters: int = 1
    weights: Host | None = None
    names: Sequence[Any] | None = None
    guarded: bool = False
    index: Host | None = None
    first_row: int = 0
    held: tuple[Block, ...] | None = None

    @property
    def n_rows(self) -> int:
        return self.source.n_rows if self.index is None else len(self.index)

    @property
    def n_counted(self) -> int:
        """The number of rows with a positive weight, which is also their total weight."""
        return self.n_rows if self.weights is None else int(np.count_nonzero(self.weights))

    def counted(self, positions: Host) -> Host:
        """Return the indices of some rows, given their positions among those that count."""
        return positions if self.weights is None else np.flatnonzero(self.weights)[positions]

    def put(self, values: Any) -> Array:
        return self.device.put(values, self.dtype)

    def through(self, transform: Transform) -> Self:
        """Return the same rows under another transform."""
        return replace(self, transform=transform, held=None)

    def raw(self) -> Self:
        """Return the same rows over all columns, as the caller gave them."""
        return self.through(Transform.identity(self.source.n_columns))

    def select(self, columns: Host) -> Self:
        """Return some of the transform's columns, given by rising position or mask."""
        narrower = self.transform.select(columns)
        return self if narrower is self.transform else self.through(narrower)

    def reweighted(self, weights: Host | None) -> Self:
        """Return the same rows with these relative weights."""
        weights = None if weights is None else weights / weights[weights > 0].mean()
        return replace(self.through(self.transform), weights=weights)

    def subset(self, index: Host, weights: Host | None = None) -> "Dataset":
        """Return the rows at these sorted indices, with new weights."""
        return replace(self, index=index, weights=weights, held=None)

    def sparse_subset(self, index: Host, weights: Host | None = None) -> "Dataset":
        """Like `subset`, but copied to a sparse matrix on the host. For rows of mostly zeros."""
        source = SparseSource(self._gather_sparse(index))
        return Dataset(source, self.transform, HOST, "float64", self.n_clusters, weights)

    def cached(self) -> Self:
        """Return these rows with their blocks kept on the device, if there is room."""
        return replace(self, held=tuple(self.blocks())) if self._fits() else self

    def with_pooled_squares(self) -> Self:
        """Save cached rows from being squared again, for a fit whose columns all weigh the same."""
        if self.held is None:
            return self
        return replace(self, held=tuple(block.with_pooled_squares() for block in self.held))

    def blocks(self) -> Iterator[Block]:
        if self.held is not None:
            yield from self.held
            return
        transform = self.transform.on(self.device, self.dtype)
        columns = self.transform.needed_columns(self.source.n_columns)
        for span in self._spans(self.source.n_columns if columns is None else len(columns)):
            if self.guarded:
                self.require_finite(span)
            raw = self.source.read(span if self.index is None else self.index[span], columns)
            block = transform(self._block(raw, span))
            yield block.clipped(_FARTHEST) if self.guarded else block

    def placed_blocks(self) -> Iterator[tuple[slice, Block]]:
        """Yield each block with its range of rows, for work on a sample that one process holds."""
        start = 0
        for block in self.blocks():
            yield slice(start, start + block.n_rows), block
            start += block.n_rows

    def concat(self, kernel: Kernel) -> Array:
        """Join a kernel's results (..., n) for such a sample, on its device."""
        return self.device.xp.concat([kernel(block) for block in self.blocks()], axis=-1)

    def each(self, function: Callable[["Dataset"], T]) -> list[T]:
        """Apply a function to every part of the rows that one process holds."""
        with self.device.computing():
            return [function(self)]

    def reduce(self, kernel: Callable[[Block], Sums]) -> Sums:
        """Make one pass: add up what the kernel returns for each block."""
        return add_up(self.each(partial(_reduce_part, kernel)), self.device, self.dtype)

    def sum(self, kernel: Kernel) -> Array:
        """Like `reduce`, for a kernel that returns one array."""
        return self.reduce(lambda block: _Total(kernel(block))).value

    def map(self, kernel: Kernel, output: Output, device: Device) -> Array:
        """Return a kernel's results for all rows, as one array on a device."""
        return self.map_many(lambda block: (kernel(block),), [output], device)[0]

    def map_many(
        self, kernel: Callable[[Block], Sequence[Array]], outputs: Sequence[Output], device: Device
    ) -> list[Array]:
        """Collect several results of a kernel in one pass."""
        xp = device.xp
        with device.computing():
            results = [
                xp.empty((self.n_rows, *shape), dtype=getattr(xp, dtype), device=device.handle)
                for dtype, shape in outputs
            ]
        with self.device.computing():
            for rows, block in self.placed_blocks():
                for result, part, output in zip(results, kernel(block), outputs, strict=True):
                    result[rows, ...] = device.put(part, output.dtype)
        return results

    def to_host(self) -> Host:
        """Return a bounded number of transformed rows as one dense array."""
        return self.map(_dense, Output("float64", (self.transform.width,)), HOST)

    def require_finite(self, span: slice | None = None) -> None:
        """Raise on the first NaN or infinity, in any column, of all rows or a range of them."""
        for part in self._spans(self.source.n_columns, span):
            if found := first_not_finite(self.source.read(part, None)):
                row, column, value = found
                name = column if self.names is None else repr(self.names[column])
                raise ValueError(
                    f"X contains {'NaN' if np.isnan(value) else 'infinity'} at row "
                    f"{self.first_row + part.start + row}, column {name}. {IMPUTE}"
                )

    def _block(self, raw: Any, span: slice) -> Block:
        weights = None if self.weights is None else self.put(self.weights[span])
        if not sparse.issparse(raw):
            return Block(self.put(raw), weights)
        if self.device != HOST:
            return Block(self.put(raw.toarray()), weights)
        offset = np.zeros(raw.shape[1], self.dtype)
        return SparseBlock(raw.astype(self.dtype, copy=False), weights, offset=offset)

    def _gather_sparse(self, index: Host) -> Any:
        spans = self._spans(self.source.n_columns, slice(0, len(index)))
        return sparse.vstack([as_sparse(self.source.read(index[span], None)) for span in spans])

    def _row_bytes(self, width: int) -> float:
        """Return what one row of this many columns takes in a block."""
        size = np.dtype(self.dtype).itemsize
        if self.source.is_sparse and self.device == HOST:
            return (size + 4) * min(self.source.density * self.source.n_columns, width)
        return size * width

    def _spans(self, width: int, within: slice | None = None) -> Iterator[slice]:
        within = within or slice(0, self.n_rows)
        budget = self.device.block_bytes()
        # A wide block needs enough rows to outweigh the (c, p) sums that it returns.
        enough = 16 * self.n_clusters * width * np.dtype(self.dtype).itemsize
        budget = max(budget, min(enough, 8 * budget))
        size = max(int(budget / (self._row_bytes(width) + 16 * self.n_clusters)), 1)
        starts = range(within.start, within.stop, size)
        return (slice(start, min(start + size, within.stop)) for start in starts)

    def _fits(self) -> bool:
        needed = self.n_rows * self._row_bytes(self.transform.width)
        free = self.device.free_bytes()
        if free is not None:
            return needed <= free / 2
        if self.source.is_sparse:
            return needed <= _LARGEST_CACHE
        whole = self.source.n_rows * self._row_bytes(self.source.n_columns)
        share = min(whole / (5 if self.source.in_memory else 8), _LARGEST_CACHE)
        return needed <= max(share, _SMALL_BYTES)


def dataset_of(Z: Array, weights: Array | None, n_clusters: int) -> Dataset:
    """Wrap transformed rows (n, p) or (s, n, p), on the device that holds them."""
    n, p = Z.shape[-2:]
    size = max((1 << 16) // n_clusters, 256)
    spans = [slice(start, min(start + size, n)) for start in range(0, n, size)]
    held = tuple(
        Block(Z[..., span, :], None if weights is None else weights[span]) for span in spans
    )
    source = Source(Z if Z.ndim == 2 else Z[0, ...])
    transform = Transform.identity(p)
    return Dataset(source, transform, source.device, precision(Z), n_clusters, held=held)


def as_sparse(raw: Any) -> Any:
    """Return raw rows of any library as a CSR matrix of float64."""
    return sparse.csr_array(
        raw if sparse.issparse(raw) else to_host(raw).astype(float), dtype=float
    )


def add_up(terms: Iterable[Sums], device: Device, dtype: str) -> Sums:
    """Add records of arrays in the widest type of the device, so that long sums do not drift."""
    xp = device.xp
    terms = iter(terms)
    first = next(terms)
    totals: dict[int, Array] = {}
    for term in terms:
        totals = totals or {
            i: xp.astype(x, getattr(xp, device.widest), copy=True)
            for i, x in enumerate(first)
            if x is not None
        }
        for i in totals:
            totals[i] += term[i]
    fields = (device.put(totals[i], dtype) if i in totals else x for i, x in enumerate(first))
    return type(first)(*fields)


def _reduce_part(kernel: Callable[[Block], Sums], data: Dataset) -> Sums:
    return add_up(map(kernel, data.blocks()), data.device, data.dtype)


def _dense(block: Block) -> Array:
    return block.dense()
