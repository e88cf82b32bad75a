"""Raw rows out of an array in memory, a sparse matrix or a file."""

import os
from typing import Any

import numpy as np
from array_api_compat import is_dask_array
from scipy import sparse

from .._array import csr
from .._array.device import HOST, Array, Host, device_of, is_device_array
from .._array.ops import pick
from .blocks import host_rows
from .encoding import Encoding

_WINDOW_BYTES = 1 << 23
_LEAST_WINDOWS = 16  # that a store is read in, unless they would be smaller than that


class Source:
    """An array of any library, in memory or mapped into it."""

    is_thread_safe = True
    is_local = True  # whether one process can read all rows

    def __init__(self, X: Array) -> None:
        self.X = X
        self.n_rows, self.n_columns = (int(size) for size in X.shape)
        self.device = device_of(X)
        self.in_memory = not isinstance(X, np.memmap)
        self.is_sparse = False
        self.density = 1.0

    @property
    def has_sparse_rows(self) -> bool:
        return self.is_sparse

    def expect(self, rows: Host) -> None:
        """Take note that these rows will be asked for after the next pass."""

    def encoded(self, encoding: Encoding) -> "Source":
        """Return these rows with a column for each level of their categories."""
        return _EncodedSource(self, encoding)

    def read(self, rows: slice | Host, columns: Host | None) -> Any:
        """Return a range of rows, or those at sorted indices; `columns=None` means all."""
        if columns is None and isinstance(rows, slice):
            return self.X[rows, :]
        with self.device.computing():
            if isinstance(rows, slice):
                part = self.X[rows, :]
            elif self.device == HOST:
                if columns is not None and self.X.flags.f_contiguous:
                    return self.X.T[columns[:, None], rows].T
                if columns is not None and 8 * len(columns) < self.n_columns:
                    return self.X[rows[:, None], columns]
                part = host_rows(self.X, rows)
            else:
                part = pick(self.X, rows, axis=0)
            if columns is None:
                return part
            strided = self.device == HOST and not part.flags.c_contiguous
            return part[:, columns] if strided else pick(part, columns, axis=1)


class _EncodedSource(Source):
    def __init__(self, inner: Source, encoding: Encoding) -> None:
        vars(self).update(vars(inner), X=None, n_columns=encoding.width)
        self.is_thread_safe = inner.is_thread_safe
        self._inner = inner
        self._encoding = encoding

    def expect(self, rows: Host) -> None:
        self._inner.expect(rows)

    def read(self, rows: slice | Host, columns: Host | None) -> Any:
        raw = self._inner.read(rows, self._encoding.inputs_of(columns))
        with self.device.computing():
            return self._encoding(raw, columns)


class SparseSource(Source):
    """A sparse matrix of SciPy, torch or CuPy, held as CSR."""

    def __init__(self, X: Any) -> None:
        if sparse.issparse(X):
            X = sparse.csr_array(X)
            if not X.has_canonical_format:
                X = X.copy()
                X.sum_duplicates()
        super().__init__(X)
        self.device = device_of(X.data)
        self.is_sparse = True
        self.density = max(X.nnz, self.n_rows) / (self.n_rows * self.n_columns)

    def read(self, rows: slice | Host, columns: Host | None) -> Any:
        with self.device.computing():
            part = csr.with_rows(self.X, rows)
            if columns is None:
                return part
            return csr.with_columns(part, self.device.put(columns, "int64"))


class SparseFileSource(Source):
    """A CSR matrix on disk, as a backed AnnData holds it."""

    is_thread_safe = False

    def __init__(self, X: Any) -> None:
        super().__init__(X)
        self.in_memory = False
        self.is_sparse = True
        probed = self.read(np.unique(np.linspace(0, self.n_rows - 1, 64).astype(int)), None)
        self.density = max(probed.nnz / probed.shape[0], 1) / self.n_columns

    def read(self, rows: slice | Host, columns: Host | None) -> Any:
        if isinstance(rows, slice):
            part = self.X[rows]
        else:
            distinct, order = np.unique(rows, return_inverse=True)
            part = self.X[distinct][order]
        return SparseSource(part).read(slice(0, part.shape[0]), columns)


class FileSource(Source):
    """An on-disk array that can only be sliced by rows, such as an HDF5 or Zarr dataset."""

    is_thread_safe = False

    def __init__(self, X: Any) -> None:
        super().__init__(X)
        self.in_memory = False
        chunks = getattr(X, "chunks", None)
        fitting = _WINDOW_BYTES // (self.n_columns * np.dtype(X.dtype).itemsize)
        # The chunks of a store that is chunked by column span too many rows to be held whole.
        most = max(fitting, -(-self.n_rows // _LEAST_WINDOWS))
        self._chunk = min(int(chunks[0]), most) if chunks else 1
        self._window = max(fitting // self._chunk, 1) * self._chunk
        self._held: tuple[int, Host] = (0, np.empty((0, 0)))
        self._room = 8 * fitting
        self._expected = np.empty(0, int)
        self._set_aside: dict[int, Host] = {}

    def expect(self, rows: Host) -> None:
        # Scattered rows of a chunked store would cost a pass of their own.
        self._expected = np.sort(rows)[: self._room]

    def read(self, rows: slice | Host, columns: Host | None) -> Host:
        wanted = slice(None) if columns is None else columns
        if not isinstance(rows, slice):
            return np.stack([self._row(int(row))[wanted].copy() for row in rows])
        start = rows.start
        parts = []
        while start < rows.stop:
            first, held = self._hold(start, self._window)
            parts.append(held[start - first : rows.stop - first, wanted])
            start += len(parts[-1])
        return np.concatenate(parts)

    def _row(self, row: int) -> Host:
        if row in self._set_aside:
            return self._set_aside[row]
        first, held = self._hold(row, self._chunk)
        if len(self._set_aside) < self._room:
            self._set_aside[row] = held[row - first].copy()
        return held[row - first]

    def _hold(self, row: int, size: int) -> tuple[int, Host]:
        """Read whole chunks and keep the last, so that none is decompressed twice in a pass."""
        first, held = self._held
        if not first <= row < first + len(held):
            first = row // size * size
            stop = min(first + size, self.n_rows)
            held = plain_array(self.X[first:stop])
            if held.shape != (stop - first, self.n_columns):
                raise ValueError(f"X is truncated: rows {first} to {stop - 1} could not be read.")
            self._held = first, held
            low, high = np.searchsorted(self._expected, [first, stop])
            self._set_aside |= {int(i): held[i - first].copy() for i in self._expected[low:high]}
        return first, held


class _SomeColumns:
    """Columns of a file, picked as its rows are read."""

    def __init__(self, X: Any, columns: Host) -> None:
        self._X = X
        self._columns = columns
        self.shape = (X.shape[0], len(columns))
        self.dtype = X.dtype
        self.format = getattr(X, "format", None)

    def __getitem__(self, rows: slice | Host) -> Any:
        return self._X[rows][:, self._columns]


def with_columns(X: Any, columns: Host) -> Any:
    if isinstance(X, csr.Csr):
        X = csr.moved(X, HOST)
    if is_device_array(X):
        return pick(X, columns, axis=1)
    is_at_hand = isinstance(X, np.ndarray) or sparse.issparse(X) or is_dask_array(X)
    return X[:, columns] if is_at_hand else _SomeColumns(X, columns)


def is_sparse_file(X: Any, layout: str = "csr") -> bool:
    return getattr(X, "format", None) == layout and not sparse.issparse(X)


def plain_array(X: Any) -> Host:
    """Return cells that are in memory as a NumPy array of one of its own types."""
    X = np.asarray(unmasked(X))
    return X.astype("float32") if is_narrow_float(X.dtype) else X


def is_narrow_float(dtype: np.dtype[Any]) -> bool:
    """Tell of a type that NumPy only hosts, such as bfloat16, whether float32 holds it."""
    return dtype.isbuiltin == 2 and np.can_cast(dtype, "float32")


def unmasked(X: Any) -> Any:
    """Return a masked array with NaN under its mask, and anything else as it is."""
    if not np.ma.isMaskedArray(X):
        return X
    if not np.ma.is_masked(X):
        return X.data
    return np.ma.filled(X.astype(X.dtype if X.dtype.kind in "fcO" else float), np.nan)


def require_whole_file(X: np.memmap) -> None:
    """Refuse a map whose file has shrunk: reading past its end would kill the process."""
    whole = X
    while isinstance(whole.base, np.memmap):
        whole = whole.base
    if whole.filename is not None and os.path.exists(whole.filename):
        size = os.path.getsize(whole.filename)
        needed = whole.offset + whole.nbytes
        if size < needed:
            raise ValueError(f"{whole.filename} is truncated: it has {size} of {needed} bytes.")
