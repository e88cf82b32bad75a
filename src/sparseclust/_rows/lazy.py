"""Dask arrays: each chunk of rows is a `Rows` of its own, and a pass is one task for each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self, TypeVar

import dask
import dask.array as da
import numpy as np
from scipy import sparse

from .._backend import Array, Host, Place, to_host
from .blocks import Block
from .frame import Frame
from .rows import Kind, Rows, Sums
from .sources import Source, SparseSource

T = TypeVar("T")


class DaskSource(Source):
    def __init__(self, X: da.Array) -> None:
        if np.isnan(X.shape).any():
            raise ValueError("X has unknown chunk sizes; call X.compute_chunk_sizes() first.")
        super().__init__(X.rechunk({1: -1}))
        self.in_memory = False
        edges = np.cumsum([0, *self.X.chunks[0]])
        chunks = zip(self.X.to_delayed()[:, 0], edges[:-1], edges[1:], strict=True)
        self.chunks = [(chunk, int(a), int(b)) for chunk, a, b in chunks if b > a]


@dataclass(frozen=True)
class _Recipe:
    """What a worker needs to wrap a chunk. Dask would search a bare `Rows` for tasks."""

    settings: dict[str, Any]

    def __call__(self, chunk: Any) -> "_Part":
        return _Part(Rows(_source(chunk), **self.settings))


class _Part:
    """A worker's rows, boxed so that Dask takes them as one value of known size."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows

    def __sizeof__(self) -> int:
        return self.rows.n_rows * self.rows.frame.width * np.dtype(self.rows.dtype).itemsize


class _Call:
    def __init__(self, function: Callable[[Rows], Any]) -> None:
        self.function = function

    def __call__(self, part: _Part) -> Any:
        return part.rows.each(self.function)[0]


def _source(chunk: Any) -> Source:
    return SparseSource(chunk) if sparse.issparse(chunk) else Source(chunk)


def _hold(rows: Rows) -> _Part:
    """Keep a chunk's blocks and let go of the chunk itself."""
    shape = np.broadcast_to(0.0, (rows.n_rows, rows.source.n_columns))
    return _Part(replace(rows, held=tuple(rows.blocks()), source=Source(shape)))


def _take(chunk: Any, index: Host) -> Any:
    taken = _source(chunk).read(index, None)
    return taken if sparse.issparse(taken) else to_host(taken)


def _task(function: Callable[..., Any], *args: Any) -> Any:
    return dask.delayed(function, pure=False, traverse=False)(*args)


@dataclass(frozen=True)
class DaskRows(Rows):
    source: DaskSource
    persisted: tuple[Any, ...] | None = None

    def _parts(self) -> tuple[Any, ...]:
        if self.persisted is not None:
            return self.persisted
        parts = []
        for chunk, start, stop in self.source.chunks:
            weights = None if self.weights is None else self.weights[start:stop]
            settings = self._settings() | {"weights": weights, "first_row": start}
            parts.append(_task(_Recipe(settings), chunk))
        return tuple(parts)

    def _settings(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(Rows)[1:]}

    def through(self, frame: Frame) -> Self:
        return replace(self, frame=frame, persisted=None)

    def subset(self, index: Host, weights: Host | None = None) -> Rows:
        tasks = []
        for chunk, start, stop in self.source.chunks:
            low, high = np.searchsorted(index, [start, stop])
            if high > low:
                tasks.append(_task(_take, chunk, index[low:high] - start))
        parts = dask.compute(*tasks)
        gathered = sparse.vstack(parts) if sparse.issparse(parts[0]) else np.concatenate(parts)
        return replace(Rows(_source(gathered), **self._settings()), weights=weights)

    def cached(self) -> Self:
        # Only a cluster brings memory of its own; on threads, persisting fills this process.
        on_cluster = hasattr(dask.base.get_scheduler(), "__self__")
        narrow = 4 * self.frame.width <= self.source.n_columns
        if not (self._fits() or (on_cluster and narrow)):
            return self
        held = dask.persist(*(_task(_Call(_hold), part) for part in self._parts()))
        return replace(self, persisted=held)

    def each(self, function: Callable[[Rows], T]) -> list[T]:
        return list(dask.compute(*(_task(_Call(function), part) for part in self._parts())))

    def collect_many(
        self, kernel: Callable[[Block], Sums], home: Place, kinds: Sequence[Kind]
    ) -> list[Array]:
        # Built on the caller's array, so that the results outlive what the fit persisted.
        call = _Call(lambda rows: rows.collect_many(kernel, home, kinds))
        results = [_task(call, part) for part in self.through(self.frame)._parts()]
        sizes = [stop - start for _, start, stop in self.source.chunks]
        return [
            da.concatenate(
                [
                    da.from_delayed(x[i], (size, *tail), dtype)
                    for x, size in zip(results, sizes, strict=True)
                ]
            )
            for i, (dtype, tail) in enumerate(kinds)
        ]
