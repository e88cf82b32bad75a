"""A table as a sequence of blocks, and the passes over it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np

from .._arrays import at_least, at_most, precision
from .._backend import Array, Host, Place
from .blocks import Block
from .frame import Frame
from .sources import Source, first_not_finite

T = TypeVar("T")
Sums = tuple[Array, ...]
Kind = tuple[str, tuple[int, ...]]

IMPUTE = "Drop such rows, or impute the values, for example with sklearn.impute.SimpleImputer."
_SMALL_BYTES = 1 << 26  # a copy of this size is always affordable
_LARGEST_CACHE = 1 << 32
_FARTHEST = 1e12  # standard deviations; the square of it, summed, still fits float32


@dataclass(frozen=True)
class Rows:
    """Rows of a source, seen through a frame, as blocks at one place.

    `weights` has mean 1 over the rows that count. `n_clusters` only sizes the blocks. New rows
    are `guarded`: each block is checked as it is read, where a fit checks them in its first pass.
    """

    source: Source
    frame: Frame
    place: Place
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
        return self.place.put(values, self.dtype)

    def through(self, frame: Frame) -> Self:
        """Return the same rows in another frame."""
        return replace(self, frame=frame, held=None)

    def subset(self, index: Host, weights: Host | None = None) -> "Rows":
        """Return the rows at these sorted indices, with new weights."""
        return replace(self, index=index, weights=weights, held=None)

    def cached(self) -> Self:
        """Return these rows with their blocks kept at the place of work, if there is room."""
        return replace(self, held=tuple(self.blocks())) if self._fits() else self

    def with_norms(self, metric: Array) -> Self:
        """Return cached rows with their norms in a fixed metric (1, p), to save squaring them."""
        if self.held is None:
            return self
        return replace(
            self, held=tuple(replace(x, norms=x.squared().dot(metric)) for x in self.held)
        )

    def blocks(self) -> Iterator[Block]:
        if self.held is not None:
            yield from self.held
            return
        load = self.frame.loader(self.place, self.dtype)
        columns = None if self.frame.width == self.source.n_columns else self.frame.columns
        for span in self._spans(self.frame.width):
            if self.guarded:
                self.require_finite(span)
            raw = self.source.read(span if self.index is None else self.index[span], columns)
            block = load(raw, None if self.weights is None else self.put(self.weights[span]))
            if self.guarded and type(block) is Block:
                block = replace(block, Z=at_most(at_least(block.Z, -_FARTHEST), _FARTHEST))
            yield block

    def each(self, function: Callable[["Rows"], T]) -> list[T]:
        """Apply a function to every part of the rows that one process holds."""
        with self.place.computing():
            return [function(self)]

    def sum(self, kernel: Callable[[Block], Sums]) -> Sums:
        """Make one pass: add up what the kernel returns for each block."""
        return add_up(self.each(partial(_sum_part, kernel)), self.place, self.dtype)

    def collect(
        self, kernel: Callable[[Block], Array], home: Place, dtype: str, tail: tuple[int, ...] = ()
    ) -> Array:
        """Return a kernel's results (n, *tail) for all rows, as one array at `home`."""
        return self.collect_many(lambda block: (kernel(block),), home, [(dtype, tail)])[0]

    def collect_many(
        self, kernel: Callable[[Block], Sums], home: Place, kinds: Sequence[Kind]
    ) -> list[Array]:
        """Collect several results of a kernel in one pass, each with its dtype and tail."""
        xp, start = home.xp, 0
        with home.computing():
            outs = [
                xp.empty((self.n_rows, *tail), dtype=getattr(xp, dtype), device=home.device)
                for dtype, tail in kinds
            ]
        with self.place.computing():
            for block in self.blocks():
                for out, part, (dtype, _) in zip(outs, kernel(block), kinds, strict=True):
                    out[start : start + block.n_rows, ...] = home.put(part, dtype)
                start += block.n_rows
        return outs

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

    def _stored(self, width: int) -> float:
        """Return the bytes that one row of this many columns takes in a block."""
        size = np.dtype(self.dtype).itemsize
        if self.source.is_sparse and self.place.library == "numpy":
            return (size + 4) * min(self.source.density * self.source.n_columns, width)
        return size * width

    def _spans(self, width: int, span: slice | None = None) -> Iterator[slice]:
        start, stop = (0, self.n_rows) if span is None else (span.start, span.stop)
        budget, row = self.place.block_bytes(), self._stored(width) + 16 * self.n_clusters
        # A wide block needs enough rows to outweigh the (c, p) sums that it returns.
        enough = 16 * self.n_clusters * width * np.dtype(self.dtype).itemsize
        size = max(int(max(budget, min(enough, 8 * budget)) / row), 1)
        return (slice(at, min(at + size, stop)) for at in range(start, stop, size))

    def _fits(self) -> bool:
        needed, free = self.n_rows * self._stored(self.frame.width), self.place.free_bytes()
        if free is not None:
            return needed <= free / 2
        whole = self.source.n_rows * self._stored(self.source.n_columns)
        share = min(whole / (5 if self.source.in_memory else 8), _LARGEST_CACHE)
        return needed <= max(share, _SMALL_BYTES) or (
            self.source.is_sparse and needed <= _LARGEST_CACHE
        )


def rows_of(Z: Array, weights: Array | None, n_clusters: int) -> Rows:
    """Wrap standardised rows (n, p) or (s, n, p), already at the place of work."""
    n, p = Z.shape[-2:]
    size = max((1 << 16) // n_clusters, 256)
    spans = [slice(at, min(at + size, n)) for at in range(0, n, size)]
    held = tuple(
        Block(Z[..., span, :], None if weights is None else weights[span]) for span in spans
    )
    source = Source(Z if Z.ndim == 2 else Z[0, ...])
    return Rows(source, Frame.identity(p), source.place, precision(Z), n_clusters, held=held)


def _sum_part(kernel: Callable[[Block], Sums], rows: Rows) -> Sums:
    return add_up(map(kernel, rows.blocks()), rows.place, rows.dtype)


def add_up(terms: Iterable[Sums], place: Place, dtype: str) -> Sums:
    """Add tuples of arrays in the widest type of the device, so that long sums do not drift."""
    xp, terms = place.xp, iter(terms)
    first, total = next(terms), None
    for term in terms:
        if total is None:
            total = [xp.astype(x, getattr(xp, place.widest), copy=True) for x in first]
        for i, x in enumerate(term):
            total[i] += x
    return first if total is None else tuple(place.put(x, dtype) for x in total)
