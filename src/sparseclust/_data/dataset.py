"""A table as a sequence of blocks, and the passes over it."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, chain, pairwise, starmap
from typing import Any, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np
from scipy import sparse

from .._array import csr
from .._array.cached import cached_property
from .._array.device import HOST, Array, Device, Host, host_view, namespace, to_host
from .._array.ops import full, precision
from .._array.threads import in_order, is_worth_threads, own_threads
from .blocks import Block, SparseBlock, joined
from .counts import require_raw
from .guard import has_nan, lies_within, require_finite, without_infinity
from .preparation import Preparation
from .row_weights import RowWeights, as_weights
from .sizes import Sizes
from .sources import Source, SparseSource
from .sums import Sums, add_up
from .transform import RowStep, Transform

T = TypeVar("T")
Result = TypeVar("Result")
Kernel: TypeAlias = Callable[[Block], Array]
Placed: TypeAlias = tuple[slice, Block]

_PROBED_ROWS = 16
_RUNS = 16  # that a pass is split into, at the least
_LONGEST_RUN = 4  # blocks that a thread takes at once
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
    That pass also finds whether the table `has_gaps`.
    """

    source: Source
    transform: Transform
    device: Device
    dtype: str
    n_clusters: int = 1
    weights: RowWeights | None = None
    names: Sequence[Any] | None = None
    preparation: Preparation | None = None  # that rows take before the transform
    categories: Host | None = None  # for each column, the category that it is a level of, or -1
    has_gaps: bool = False
    gap_refusal: str | None = None  # what to say of a missing value, if none is allowed
    guarded: bool = False
    is_needed: Host | None = None  # for each column; in the others, infinity counts as missing
    is_densified: bool = False  # whether sparse rows are read in dense blocks, for a later row step
    index: Host | None = None
    first_row: int = 0
    held: tuple[Block, ...] | None = None

    @property
    def n_rows(self) -> int:
        return self.source.n_rows if self.index is None else len(self.index)

    @property
    def n_counted(self) -> int:
        """The number of rows with a positive weight."""
        return self.n_rows if self.weights is None else self.weights.n_counted

    @property
    def n_effective(self) -> float:
        return self.n_rows if self.weights is None else self.weights.n_effective

    @property
    def mass(self) -> float:
        return self.n_rows if self.weights is None else self.weights.total

    @property
    def row_device(self) -> Device:
        """Where arrays with a number for each row stay. Their running sums need float64."""
        return self.device if self.source.is_local and self.device.widest == "float64" else HOST

    @property
    def has_many_blocks(self) -> bool:
        return len(self.held or self._spans) > 1

    @property
    def holds_counts(self) -> bool:
        """Whether rows are normalised counts, which lie so near 0 that they need no centring."""
        return self.preparation is not None and self.preparation.counts is not None

    @property
    def is_on_host(self) -> bool:
        """Whether this process can read any row at once, and computes on it with NumPy."""
        at_hand = self.held is not None or (self.source.in_memory and self.source.device == HOST)
        return self.device == HOST and at_hand

    def counted(self, positions: Host) -> Host:
        """Return the indices of some rows, given their positions among those that count."""
        return positions if self.weights is None else self.weights.counted(positions)

    def weights_at(self, positions: Host | None = None) -> Host:
        """Return the weights of some rows, or of all rows of a sample."""
        positions = np.arange(self.n_rows) if positions is None else positions
        return np.ones(len(positions)) if self.weights is None else self.weights.at(positions)

    def weights_times(self, factors: Array | float) -> RowWeights:
        """Return the rows' weights times one factor, or one for each row."""
        device = self.row_device
        xp = device.xp
        if self.weights is None:
            given = xp.ones(self.n_rows, dtype=xp.float64, device=device.handle)
        else:
            given = device.put(self.weights.values, "float64")
        return RowWeights(given * device.put(factors, "float64"))

    def put(self, values: Any) -> Array:
        return self.device.put(values, self.dtype)

    def through(self, transform: Transform) -> Self:
        """Return the same rows under another transform."""
        return replace(self, transform=transform, held=None)

    def raw(self) -> Self:
        """Return the same rows over all columns, with no transform."""
        rows = self.through(Transform.identity(self.source.n_columns))
        return replace(rows, is_densified=True) if self.transform.metric == "correlation" else rows

    def row_step(self, metric: str) -> RowStep:
        unused = None if self.preparation is None else self.preparation.unused
        return RowStep(metric, None if unused is None else ~unused)

    def select(self, columns: Host) -> Self:
        """Return some of the transform's columns, given by rising position or mask."""
        narrower = self.transform.select(columns)
        return self if narrower is self.transform else self.through(narrower)

    def reweighted(self, weights: RowWeights | None) -> Self:
        """Return the same rows with these relative weights."""
        return replace(self.through(self.transform), weights=weights and weights.with_mean_one())

    def keeping(self, rows: Array) -> Self:
        """Return the same rows, with weight 0 outside a mask."""
        return self.reweighted(self.weights_times(rows))

    def subset(self, index: Host, weights: Host | None = None) -> "Dataset":
        """Return the rows at these sorted indices, with new weights."""
        return replace(self, index=index, weights=as_weights(weights), held=None)

    def weighed_subset(self, positions: Host) -> "Dataset":
        """Return the rows at these sorted positions, with the weights that they have here."""
        weights = None if self.weights is None else self.weights.at(positions)
        return self.subset(positions if self.index is None else self.index[positions], weights)

    def host_subset(self, index: Host, weights: Host | None = None) -> "Dataset":
        """Like `subset`, but worked on with NumPy. For a bounded number of rows."""
        return replace(self.subset(index, weights), device=HOST)

    def sparse_subset(self, index: Host, weights: Host | None = None) -> "Dataset":
        """Like `subset`, but copied to a sparse matrix on the host. For rows of mostly zeros."""
        if self.holds_counts and self.source.is_sparse:
            return self.host_subset(index, weights)  # whole rows are read, but need not be kept
        source = SparseSource(self._gather_sparse(index))
        rows = Dataset(
            source, self.transform, HOST, "float64", self.n_clusters, as_weights(weights)
        )
        return replace(rows, preparation=self.preparation, has_gaps=self.has_gaps)

    def cached(self) -> Self:
        """Return these rows with their blocks kept on the device, if there is room."""
        return self._holding() if self.held is None and self._fits() else self

    def copy_of(self, at: Host) -> "Dataset":
        """Return the rows at these sorted positions, in blocks of their own on the host."""
        rows = self.weighed_subset(at)
        if self.held is None or self.source.is_sparse or self._is_view():
            return rows._holding()

        def taken(run: Iterator[Placed]) -> Block:
            parts = []
            for span, block in run:
                low, high = np.searchsorted(at, [span.start, span.stop])
                parts.append(block.rows(at[low:high] - span.start))
            return joined(parts)

        parts = self.scan(taken, list)
        # Few large blocks cost less than many small ones.
        size = max(len(parts) // len(rows._spans), 1)
        blocks = (joined(parts[i : i + size]) for i in range(0, len(parts), size))
        return replace(rows, held=tuple(block for block in blocks if block.n_rows))

    def unscaled(self) -> tuple[Self, Host]:
        """Return these rows without the division of their columns, and what that would be by."""
        transform = self.transform.unscaled()
        if transform is self.transform or self.held is not None:
            return self, np.ones(self.transform.width)
        return self.through(transform), self.transform.scale

    def blocks(self) -> Iterator[Block]:
        return (block for _, block in self.placed_blocks())

    def placed_blocks(self) -> Iterator[Placed]:
        """Yield each block with its range of rows, where one process holds them all."""
        return chain.from_iterable(self._runs())

    def scan(
        self, visit: Callable[[Iterator[Placed]], T], collect: Callable[[Iterator[T]], Result]
    ) -> Result:
        """Visit each run of blocks, on threads, and collect the results in order."""
        n_blocks = len(self.held or self._spans)
        if not (is_worth_threads(n_blocks) and self.device == self.source.device == HOST):
            return collect(map(visit, self._runs()))
        with own_threads():
            return collect(in_order(visit, self._runs()))

    def concat(self, kernel: Kernel) -> Array:
        """Join a kernel's results (..., n) for a sample, on its device."""
        return self.device.xp.concat([kernel(block) for block in self.blocks()], axis=-1)

    def each(self, function: Callable[["Dataset"], T]) -> list[T]:
        """Apply a function to every part of the rows that one process holds."""
        with self.device.computing():
            return [function(self)]

    def reduce(self, kernel: Callable[[Block], Sums]) -> Sums:
        """Make one pass: add up what the kernel returns for each block."""
        return add_up(self.each(partial(_reduce_part, kernel)), self.device, self.dtype)

    def reduce_placed(self, kernel: Callable[[slice, Block], Sums]) -> Sums:
        """Like `reduce`, where one process holds all rows. The kernel gets their range too."""

        def total(terms: Iterable[Sums]) -> Sums:
            return add_up(terms, self.device, self.dtype)

        if self.held is not None and len(self.held) == 1:
            return kernel(slice(0, self.n_rows), self.held[0])
        return self.scan(lambda run: total(starmap(kernel, run)), total)

    def sum(self, kernel: Kernel) -> Array:
        """Like `reduce`, for a kernel that returns one array."""
        return self.reduce(lambda block: _Total(kernel(block))).value

    def map(self, kernel: Kernel, output: Output, device: Device) -> Array:
        """Return a kernel's results for all rows, as one array on a device."""
        return self.map_many(lambda block: (kernel(block),), [output], device)[0]

    def by_row(self, kernel: Kernel, dtype: str = "float64") -> Array:
        """Return a kernel's number for each row, on the `row_device`."""
        return self.row_device.put(self.map(kernel, Output(dtype), self.row_device), dtype)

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
        views = [x if device == HOST else host_view(x) for x in results]

        def fill(run: Iterator[Placed]) -> None:
            for rows, block in run:
                for i, part in enumerate(kernel(block)):
                    if (view := views[i]) is not None:
                        view[rows] = to_host(part)
                    else:
                        results[i][rows, ...] = device.put(part, outputs[i].dtype)

        with self.device.computing():
            self.scan(fill, list)
        return results

    def to_host(self) -> Host:
        """Return a bounded number of transformed rows as one dense array, NaN where missing."""
        return self.map(_dense, Output("float64", (self.transform.width,)), HOST)

    def rows_at(self, positions: Host) -> Host:
        """Return a few transformed rows (..., p) on the host, given their positions (...)."""
        at, order = np.unique(positions, return_inverse=True)
        if self.held is not None and len(self.held) == 1 and self.device == HOST:
            return self.held[0].rows(at).dense()[order]
        output = Output("float64", (self.transform.width,))
        return self.weighed_subset(at).map(_filled, output, HOST)[order]

    def require_finite(self) -> bool:
        """Raise on the first value that is refused, in any column. Tell whether any is missing."""
        has_gaps = False
        for span in self._sizes.spans(self.n_rows, self.source.n_columns):
            raw = self.source.read(span, None)
            if not lies_within(raw, math.inf if self.is_needed is None else _FARTHEST):
                has_gaps |= has_nan(self._finite(raw, span))
        return has_gaps

    def _finite(self, raw: Any, span: slice) -> Any:
        if self.is_needed is not None:
            has_all = raw.shape[1] == len(self.is_needed)
            raw = without_infinity(raw, ~self.is_needed[slice(None) if has_all else self._columns])
        require_finite(raw, self.first_row + span.start, self.names, self.gap_refusal)
        return raw

    def _holding(self) -> Self:
        runs = self.scan(lambda run: [block for _, block in run], list)
        return replace(self, held=tuple(chain.from_iterable(runs)))

    def _runs(self) -> Iterator[Iterator[Placed]]:
        """Split the blocks into runs, by the size of the table alone. A run reads as it goes."""
        size = min(math.ceil(len(self.held or self._spans) / _RUNS), _LONGEST_RUN)
        if self.held is not None:
            edges = accumulate((block.n_rows for block in self.held), initial=0)
            placed = list(zip(starmap(slice, pairwise(edges)), self.held, strict=True))
            yield from (iter(placed[i : i + size]) for i in range(0, len(placed), size))
            return
        finish = self._finisher()
        for first in range(0, len(self._spans), size):
            spans = self._spans[first : first + size]
            raw: Iterable[Any] = map(self._read, spans)
            yield map(finish, spans, raw if self.source.is_thread_safe else list(raw))

    def _read(self, span: slice) -> Any:
        return self.source.read(span if self.index is None else self.index[span], self._columns)

    @cached_property
    def _columns(self) -> Host | None:
        """Those that must be read, or None for all. A guard must see the dropped ones too."""
        if self.guarded or (self.preparation and self.preparation.needs_whole_rows):
            return None
        return self.transform.needed_columns(self.source.n_columns)

    def _finisher(self) -> Callable[[slice, Any], Placed]:
        """Return the map from raw rows to their block."""
        transform = self.transform.on(self.device, self.dtype)
        reach = self.transform.reach(_FARTHEST) if self.guarded else 0.0
        prepare = self.preparation and self.preparation.on(
            self.device, self.dtype, self._columns, checks=True
        )
        counts = self.preparation and self.preparation.counts
        expects_raw = self.guarded and counts and counts.are_whole

        def finish(span: slice, raw: Any) -> Placed:
            is_suspect = self.guarded and not lies_within(raw, reach)
            may_hold_infinity = is_suspect or (self.has_gaps and self.is_needed is not None)
            raw = self._finite(raw, span) if may_hold_infinity else raw
            block = self._block(raw, span)
            if self.has_gaps or (is_suspect and has_nan(raw)):
                block = block.with_gaps()
            if expects_raw:
                require_raw(block.values)
            block = transform(prepare(block) if prepare else block)
            return span, block.clipped(_FARTHEST) if is_suspect else block

        return finish

    def _block(self, raw: Any, span: slice) -> Block:
        weights = self.weights and self.put(self.weights.values[span])
        if not csr.is_sparse(raw):
            return Block(self.put(raw), weights)
        if not self._keeps_zeros:
            return Block(self.put(csr.moved(raw, HOST).toarray()), weights)
        Z = csr.moved(raw, self.device, self.dtype)
        return SparseBlock(Z, weights, offset=full((raw.shape[1],), 0.0, Z.data))

    def _gather_sparse(self, index: Host) -> Any:
        spans = self._sizes.spans(len(index), self.source.n_columns)
        return sparse.vstack([as_sparse(self.source.read(index[span], None)) for span in spans])

    @cached_property
    def _spans(self) -> list[slice]:
        width = self.source.n_columns if self._columns is None else self.transform.width
        return self._sizes.spans(self.n_rows, width)

    @property
    def _sizes(self) -> Sizes:
        fields = (self.device, self.dtype, self.n_clusters, self.has_gaps, self._keeps_zeros)
        return Sizes(self.source, *fields)

    @property
    def _keeps_zeros(self) -> bool:
        fills_zeros = self.is_densified or self.transform.metric == "correlation"
        return self.device.takes_sparse and not fills_zeros

    def _is_view(self) -> bool:
        """Tell whether the blocks are the caller's own memory, so that keeping them is free."""
        X = self.source.X
        is_whole = self.index is None and self.transform.width == self.source.n_columns
        is_ready = isinstance(X, np.ndarray) and X.dtype == self.dtype and self.is_on_host
        is_as_given = self.transform.is_identity and not (self.has_gaps or self.preparation)
        return is_whole and is_ready and is_as_given

    def _fits(self) -> bool:
        width = self.transform.width
        if self._is_view() or self._sizes.fits(self.n_rows, width):
            return True
        is_sparse = self.source.is_sparse and self._keeps_zeros
        return is_sparse and self._sizes.fits(self.n_rows, math.ceil(self.entries()))

    def entries(self, among: Host | None = None) -> float:
        """Estimate how many of a row's values are not 0, from a few of some rows."""
        n = self.n_rows if among is None else len(among)
        at = np.arange(0, n, n // _PROBED_ROWS + 1)
        at = at if among is None else among[at]
        few = self.subset(at if self.index is None else self.index[at])
        rows = slice(0, few.n_rows) if few.index is None else few.index
        values = csr.stored(
            few.source.read(rows, self.transform.needed_columns(few.source.n_columns))
        )
        return max(int(namespace(values).count_nonzero(values)), 1) / few.n_rows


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
        csr.moved(raw, HOST) if csr.is_sparse(raw) else to_host(raw).astype(float), dtype=float
    )


def _reduce_part(kernel: Callable[[Block], Sums], data: Dataset) -> Sums:
    return data.reduce_placed(lambda _, block: kernel(block))


def _dense(block: Block) -> Array:
    return block.with_nan()


def _filled(block: Block) -> Array:
    return block.dense()
