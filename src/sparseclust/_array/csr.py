"""Sparse rows on any device. SciPy holds them on the host, and `Csr` in torch and CuPy."""

import importlib
import sys
import threading
import warnings
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from array_api_compat import is_torch_array
from scipy import sparse

from .cached import cached_property
from .device import HOST, Array, Device, Host, device_of, namespace, to_host
from .ops import arange, full, pick, take

_filtering = threading.Lock()  # two threads that save and restore the filters can leave one behind


@dataclass(frozen=True)
class Csr:
    """As much of SciPy's `csr_array` as the fit uses. Only the products are the library's own."""

    data: Array
    indices: Array
    indptr: Array
    shape: tuple[int, int]

    @property
    def dtype(self) -> Any:
        return self.data.dtype

    @property
    def nnz(self) -> int:
        return int(self.data.shape[0])

    def __matmul__(self, M: Array) -> Array:
        return self._native @ M if self.nnz else full((self.shape[0], M.shape[1]), 0.0, M)

    def after(self, U: Array) -> Array:
        """Return U (k, n) times this matrix."""
        if not self.nnz:
            return full((U.shape[0], self.shape[1]), 0.0, U)
        native = self._native
        return ((native.t() if is_torch_array(U) else native.T) @ U.mT).mT

    def toarray(self) -> Array:
        xp = namespace(self.data)
        n, p = self.shape
        flat = full((n * p,), 0.0, self.data)
        flat[_owners(self.indptr, self.nnz) * p + xp.astype(self.indices, xp.int64)] = self.data
        return xp.reshape(flat, self.shape)

    def __getitem__(self, rows: Host) -> "Csr":
        xp = namespace(self.data)
        starts, stops = (xp.astype(pick(self.indptr, x, 0), xp.int64) for x in (rows, rows + 1))
        indptr = xp.cumulative_sum(stops - starts, include_initial=True)
        nnz = int(indptr[-1])
        picked = arange(nnz, indptr) + take(starts - indptr[:-1], _owners(indptr, nnz), 0)
        return self._some(picked, self.indices, indptr, (len(rows), self.shape[1]))

    def select(self, wanted: Array) -> "Csr":
        xp = namespace(self.data)
        places = xp.full((self.shape[1],), -1, dtype=xp.int64, device=device_of(wanted).handle)
        places[wanted] = arange(wanted.shape[0], wanted)
        indices = take(places, self.indices, 0)
        picked = xp.nonzero(indices >= 0)[0]
        indptr = xp.searchsorted(picked, xp.astype(self.indptr, xp.int64))
        return self._some(picked, indices, indptr, (self.shape[0], wanted.shape[0]))

    def _some(self, picked: Array, indices: Array, indptr: Array, shape: tuple[int, int]) -> "Csr":
        xp = namespace(picked)
        indices, indptr = (xp.astype(x, xp.int32) for x in (take(indices, picked, 0), indptr))
        return Csr(take(self.data, picked, 0), indices, indptr, shape)

    @cached_property
    def _native(self) -> Any:
        if not is_torch_array(self.data):
            matrix = importlib.import_module("cupyx.scipy.sparse").csr_matrix
            return matrix((self.data, self.indices, self.indptr), shape=self.shape)
        _quieten_torch()
        return sys.modules["torch"].sparse_csr_tensor(
            self.indptr, self.indices, self.data, self.shape, check_invariants=False
        )


def is_sparse(X: Any) -> bool:
    return isinstance(X, Csr) or sparse.issparse(X)


def stored(X: Any) -> Array:
    """Return the entries of a matrix that are held in memory: of a dense one, all."""
    return X.data if is_sparse(X) else X


def from_library(X: Any) -> Csr | None:
    """Return a 2-D sparse matrix of torch or cupyx, or None for anything else."""
    if is_torch_array(X) and X.layout != sys.modules["torch"].strided:
        if X.ndim != 2 or X.dense_dim():
            raise ValueError("A sparse tensor must be 2-D, with both dimensions sparse.")
        _quieten_torch()
        X = X.detach()
        has_blocks = X.layout in (sys.modules["torch"].sparse_bsr, sys.modules["torch"].sparse_bsc)
        X = (X.to_sparse_coo() if has_blocks else X).to_sparse_csr()
        return Csr(X.values(), X.col_indices(), X.crow_indices(), tuple(X.shape))
    library = sys.modules.get("cupyx.scipy.sparse")
    if library is None or not library.issparse(X):
        return None
    X = X.tocsr()
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return Csr(X.data, X.indices, X.indptr, X.shape)


def moved(X: Any, device: Device, dtype: str | None = None) -> Any:
    """Return CSR rows on a device that takes them. Without a dtype, the host keeps their own."""
    if device == HOST:
        if isinstance(X, Csr):
            data, indices, indptr = map(to_host, (X.data, X.indices, X.indptr))
            data = data.astype("float32") if data.dtype == "float16" else data  # SciPy has none
            X = sparse.csr_array((data, indices, indptr), X.shape)
        return X if dtype in (None, X.dtype) else with_data(X, X.data.astype(dtype))
    indices, indptr = (device.put(x, "int32") for x in (X.indices, X.indptr))
    return Csr(device.put(X.data, dtype or device.widest), indices, indptr, X.shape)


def with_data(X: Any, data: Array) -> Any:
    return _like(X, data, X.indices, X.indptr)


def with_rows(X: Any, rows: slice | Host) -> Any:
    if not isinstance(rows, slice):
        return X[rows]
    # SciPy's slicing would test the column of every entry.
    indptr = X.indptr[rows.start : rows.stop + 1]
    at = slice(int(indptr[0]), int(indptr[-1]))
    return _like(X, X.data[at], X.indices[at], indptr - at.start)


def _like(X: Any, data: Array, indices: Array, indptr: Array) -> Any:
    shape = (indptr.shape[0] - 1, X.shape[1])
    if isinstance(X, Csr):
        return Csr(data, indices, indptr, shape)
    return type(X)((data, indices, indptr), shape)


def with_columns(X: Any, columns: Array) -> Any:
    return X.select(columns) if isinstance(X, Csr) else X[:, columns]


def left_product(U: Array, X: Any) -> Array:
    return X.after(U) if isinstance(X, Csr) else U @ X


def sums_by_label(X: Any, labels: Host, c: int, weights: Host) -> Host:
    """Add up SciPy's rows, as one product: each cluster's entries move to columns of its own."""
    n, p = X.shape
    shifts = labels.astype(np.int32 if c * p < 2**31 else np.int64) * p
    spread = sparse.csc_array((X.data, X.indices + by_row(X, shifts), X.indptr), (c * p, n))
    return (spread @ weights).reshape(c, p)


def by_row(X: Any, values: Array) -> Array:
    """Repeat each row's value (n,) for each of its entries."""
    if isinstance(X, Csr):
        return take(values, _owners(X.indptr, X.nnz), 0)
    return np.repeat(values, np.diff(X.indptr))


def column_counts(X: Any) -> Array:
    """Return the number of entries in each column."""
    if not isinstance(X, Csr):
        return np.bincount(X.indices, minlength=X.shape[1])
    ones = with_data(X, full((X.nnz,), 1.0, X.data))
    return ones.after(full((1, X.shape[0]), 1.0, X.data))[0, :]


def _owners(indptr: Array, nnz: int) -> Array:
    xp = namespace(indptr)
    return xp.searchsorted(xp.astype(indptr, xp.int64), arange(nnz, indptr), side="right") - 1


@cache
def _quieten_torch() -> None:
    """Torch says once that CSR is in beta, and unchecked. The caller did not ask for it."""
    torch = sys.modules["torch"]
    with _filtering, warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        torch.sparse_csr_tensor([0, 1], [0], [1.0], (1, 1), check_invariants=False)
