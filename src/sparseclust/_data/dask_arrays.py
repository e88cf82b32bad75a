"""Dask arrays: each chunk of rows is a `Dataset` of its own, and a pass is one task for each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar

import dask
import dask.array as da
import numpy as np
from scipy import sparse

from .._array import csr
from .._array.device import HOST, Array, Device, Host, device_of, to_host
from .._array.threads import alone
from .blocks import Block
from .dataset import Dataset, Output, as_sparse
from .encoding import Encoding
from .row_weights import RowWeights, as_weights
from .sources import Source, SparseSource, unmasked
from .transform import Transform

T = TypeVar("T")


class _Chunk(NamedTuple):
    task: Any
    start: int
    stop: int


class DaskSource(Source):
    is_local = False

    def __init__(self, X: da.Array) -> None:
        if np.isnan(X.shape).any():
            raise ValueError("X has unknown chunk sizes; call X.compute_chunk_sizes() first.")
        super().__init__(X.rechunk({1: -1}))
        self.in_memory = False
        edges = np.cumsum([0, *self.X.chunks[0]]).tolist()
        chunks = map(_Chunk, self.X.to_delayed()[:, 0], edges[:-1], edges[1:])
        self.chunks = [chunk for chunk in chunks if chunk.stop > chunk.start]

    @property
    def has_sparse_rows(self) -> bool:
        return bool(sparse.issparse(self.X._meta))

    def encoded(self, encoding: Encoding) -> Source:
        chunks = (self.X.chunks[0], (encoding.width,))
        meta = self.X._meta
        meta = meta if self.has_sparse_rows else device_of(meta).put(np.empty((0, 0)), "float64")
        return DaskSource(self.X.map_blocks(partial(_encode, encoding), chunks=chunks, meta=meta))


def _encode(encoding: Encoding, chunk: Any) -> Any:
    source = _source(chunk)
    with source.device.computing():
        return encoding(source.X, None)


@dataclass(frozen=True)
class _Recipe:
    """What a worker needs to wrap a chunk. Dask would search a bare `Dataset` for tasks."""

    settings: dict[str, Any]

    def __call__(self, chunk: Any) -> "_Part":
        return _Part(Dataset(_source(chunk), **self.settings))


class _Part:
    """A worker's rows, boxed so that Dask takes them as one value of known size."""

    def __init__(self, data: Dataset) -> None:
        self.data = data

    def __sizeof__(self) -> int:
        return self.data.n_rows * self.data.transform.width * np.dtype(self.data.dtype).itemsize


class _Call:
    def __init__(self, function: Callable[[Dataset], Any]) -> None:
        self.function = function

    def __call__(self, part: _Part) -> Any:
        # This gives a new thread its CUDA context, without which torch's first product warns.
        part.data.device.synchronize()
        return alone(part.data.each, self.function)[0]


def _source(chunk: Any) -> Source:
    chunk = csr.from_library(chunk) or chunk
    return SparseSource(chunk) if csr.is_sparse(chunk) else Source(unmasked(chunk))


def _hold(data: Dataset) -> _Part:
    """Keep a chunk's blocks and let go of the chunk itself."""
    shape = np.broadcast_to(0.0, (data.n_rows, data.source.n_columns))
    return _Part(replace(data, held=tuple(data.blocks()), source=Source(shape)))


def _take(chunk: Any, index: Host) -> Any:
    taken = _source(chunk).read(index, None)
    return csr.moved(taken, HOST) if csr.is_sparse(taken) else to_host(taken)


def _take_sparse(chunk: Any, index: Host) -> Any:
    return as_sparse(_take(chunk, index))


def _task(function: Callable[..., Any], *args: Any) -> Any:
    return dask.delayed(function, pure=False, traverse=False)(*args)


@dataclass(frozen=True)
class DaskDataset(Dataset):
    source: DaskSource
    persisted: tuple[Any, ...] | None = None

    @property
    def is_on_host(self) -> bool:
        return False

    def through(self, transform: Transform) -> Self:
        return replace(self, transform=transform, persisted=None)

    def subset(self, index: Host, weights: Host | None = None) -> Dataset:
        parts = self._gather(index, _take)
        gathered = sparse.vstack(parts) if sparse.issparse(parts[0]) else np.concatenate(parts)
        return replace(Dataset(_source(gathered), **self._settings()), weights=as_weights(weights))

    def cached(self) -> Self:
        # Only a cluster brings memory of its own; on threads, persisting fills this process.
        on_cluster = hasattr(dask.base.get_scheduler(), "__self__")
        narrow = 4 * self.transform.width <= self.source.n_columns
        if not (self._fits() or (on_cluster and narrow)):
            return self
        held = dask.persist(*(_task(_Call(_hold), part) for part in self._parts()))
        return replace(self, persisted=held)

    def each(self, function: Callable[[Dataset], T]) -> list[T]:
        return list(dask.compute(*(_task(_Call(function), part) for part in self._parts())))

    def map_many(
        self, kernel: Callable[[Block], Sequence[Array]], outputs: Sequence[Output], device: Device
    ) -> list[Array]:
        call = _Call(lambda data: data.map_many(kernel, outputs, device))
        # Built on the caller's array, so that the results outlive what the fit persisted.
        results = [_task(call, part) for part in self.through(self.transform)._parts()]

        def joined(i: int, output: Output) -> da.Array:
            meta = device.put(np.empty((0,) * (1 + len(output.shape))), output.dtype)
            pieces = [
                da.from_delayed(result[i], (chunk.stop - chunk.start, *output.shape), meta=meta)
                for result, chunk in zip(results, self.source.chunks, strict=True)
            ]
            return da.concatenate(pieces)

        return [joined(i, output) for i, output in enumerate(outputs)]

    def _gather_sparse(self, index: Host) -> Any:
        return sparse.vstack(self._gather(index, _take_sparse))

    def _gather(self, index: Host, take: Callable[[Any, Host], Any]) -> Sequence[Any]:
        tasks = []
        for chunk in self.source.chunks:
            low, high = np.searchsorted(index, [chunk.start, chunk.stop])
            if high > low:
                tasks.append(_task(take, chunk.task, index[low:high] - chunk.start))
        return dask.compute(*tasks)

    def _parts(self) -> tuple[Any, ...]:
        if self.persisted is not None:
            return self.persisted
        parts = []
        for chunk in self.source.chunks:
            weights = self.weights and RowWeights(self.weights.values[chunk.start : chunk.stop])
            settings = self._settings() | {"weights": weights, "first_row": chunk.start}
            parts.append(_task(_Recipe(settings), chunk.task))
        return tuple(parts)

    def _settings(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(Dataset)[1:]}
