"""Whether an object is a table at all, and which array or frame holds its cells."""

from collections.abc import Sequence
from numbers import Number
from typing import Any

import numpy as np
from scipy import sparse

from .._array import csr
from .._array.device import Host, detached, is_device_array
from .._data.sources import is_sparse_file, plain_array, require_whole_file
from .frames import Frame
from .vectors import stacked

_RESHAPE = (
    "Reshape your data: X.reshape(-1, 1) for one column, X.reshape(1, -1) for one row, or "
    "table.iloc[[i]] for one row of a DataFrame."
)


def as_table(X: Any) -> Any:
    """Return a frame, or an array that can be sliced by rows. Nothing unknown is iterated over."""
    if is_anndata(X):
        cells = X.X  # a view makes its subset anew at each access
        if cells is None:
            raise ValueError(
                "This AnnData has no X. Pass a layer, with var_names as feature_names."
            )
        return as_table(cells)
    if is_sparse_file(X, "csc"):
        return X.to_memory()  # only a file that is stored by row can be read in blocks of rows
    if isinstance(X, np.memmap):
        require_whole_file(X)
        return X
    if isinstance(X, np.ndarray):
        vectors = stacked(X) if X.ndim == 1 else None
        return plain_array(X) if vectors is None else vectors
    if (matrix := csr.from_library(X)) is not None:
        return matrix
    if is_device_array(X):
        return detached(X)
    if sparse.issparse(X) or isinstance(X, Frame) or hasattr(type(X), "columns"):
        return X
    # An indexed container, such as a Series or a labelled array, is in memory already.
    is_sliceable = all(hasattr(X, name) for name in ("shape", "dtype", "__getitem__"))
    if is_sliceable and not hasattr(X, "to_numpy"):
        return X
    if _is_array(X):
        return as_table(np.asarray(X))
    return _from_rows(X)


def is_anndata(X: Any) -> bool:
    return all(hasattr(type(X), name) for name in ("X", "var_names"))


def _is_array(X: Any) -> bool:
    return isinstance(X, memoryview) or any(
        hasattr(type(X), name) for name in ("__array__", "__array_interface__")
    )


def _is_list(X: Any) -> bool:
    return isinstance(X, Sequence) and not isinstance(X, str | bytes)


def _from_rows(X: Any) -> Host:
    if not _is_list(X):
        raise _no_table(type(X).__name__)
    if len(X) and not (_is_list(X[0]) or _is_array(X[0])):
        raise _no_table(
            f"{type(X).__name__} of {type(X[0]).__name__}", _RESHAPE * isinstance(X[0], Number)
        )
    for row in X:
        if not (_is_list(row) or _is_array(row)):
            raise ValueError("X must be a 2-D table whose rows all have the same length.")
        for kind in () if _is_array(row) else set(map(type, row)):
            is_cell = issubclass(kind, str | bytes) or hasattr(kind, "__array__")
            if hasattr(kind, "__getitem__") and not is_cell:
                raise _no_table(f"{type(X).__name__} whose cells are of type {kind.__name__}")
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise ValueError("X must be a 2-D table whose rows all have the same length.") from error
    return np.array(X, object) if array.dtype.kind in "US" else array


def _no_table(kind: str, advice: str = "") -> ValueError:
    return ValueError(
        f"X must be a 2-D table (a 2D array, sparse matrix, DataFrame or AnnData); got a {kind}. "
        f"{advice}".strip()
    )


def check_shape(array: Any) -> None:
    shape = tuple(array.shape)
    if len(shape) != 2:
        raise ValueError(
            f"X must be 2-D (a 2D array of rows by columns); got a "
            f"{type(array).__name__} of shape {shape}. {_RESHAPE * (len(shape) < 2)}"
        )
    for size, what in zip(shape, ("sample(s)", "feature(s)"), strict=True):
        if size == 0:
            raise ValueError(
                f"X is empty: 0 {what} (shape={shape}) while a minimum of 1 is required."
            )
