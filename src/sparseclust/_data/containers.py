"""From whatever the caller holds to a `Dataset`, or to an error that names the cause."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from array_api_compat import is_dask_array
from scipy import sparse

from .._array.backends import resolve
from .._array.device import (
    HOST,
    Device,
    Host,
    detached,
    device_of,
    host_view,
    is_device_array,
    namespace,
    to_host,
)
from .dataset import Dataset
from .guard import IMPUTE
from .sources import FileSource, Source, SparseSource, require_whole_file
from .transform import Transform

_ENCODE = (
    "Drop the column or turn it into numbers, for example with "
    "sklearn.preprocessing.OneHotEncoder in a ColumnTransformer."
)


@dataclass(frozen=True)
class Input:
    """The caller's rows, with the device and dtype in which results go back."""

    data: Dataset
    output_device: Device
    output_dtype: str


def read_input(X: Any, backend: str | None, device: Any, sample_weight: Any = None) -> Input:
    """Check the type and shape of X without reading its values, and decide where to work."""
    names = _column_names(X)
    array = _as_array(X, names)
    _check_shape(array)
    output_device = device_of(array)
    output_dtype = _floating_type(array, output_device)
    working_device = resolve(backend, device, output_device)
    if backend is None and device is None and (view := host_view(array)) is not None:
        # NumPy's kernels run on our own threads, which makes them twice as fast as torch's.
        array = view
        working_device = HOST
    kind, source = _open(array)
    # Sparse rows are centred through the parameters, which cancels in float32.
    dtype = min("float64" if source.is_sparse else output_dtype, working_device.widest)
    data = kind(source, Transform.identity(source.n_columns), working_device, dtype, names=names)
    if sample_weight is not None:
        data = data.reweighted(_row_weights(sample_weight, source.n_rows))
    return Input(data, output_device, output_dtype)


def _column_names(X: Any) -> list[Any] | None:
    if not hasattr(type(X), "columns"):
        return None
    if not hasattr(type(X), "to_numpy"):
        raise ValueError(
            f"X is a lazy or unknown kind of table ({type(X).__name__}). Collect it into a pandas "
            "or polars DataFrame, or pass a Dask array."
        )
    return list(X.columns)


def _open(array: Any) -> tuple[type[Dataset], Source]:
    if is_dask_array(array):
        from .dask_arrays import DaskDataset, DaskSource

        return DaskDataset, DaskSource(array)
    if sparse.issparse(array):
        return Dataset, SparseSource(array)
    in_memory = isinstance(array, np.ndarray) or is_device_array(array)
    return Dataset, Source(array) if in_memory else FileSource(array)


def _as_array(X: Any, names: Sequence[Any] | None) -> Any:
    if names is not None:
        return _from_data_frame(X, names)
    if is_device_array(X):
        return detached(X)
    if isinstance(X, np.memmap):
        require_whole_file(X)
        return X
    if np.ma.is_masked(X):
        row, column = np.argwhere(np.atleast_2d(X.mask))[0][:2]
        raise ValueError(f"X has a masked (missing) value at row {row}, column {column}. {IMPUTE}")
    sliceable = all(hasattr(X, name) for name in ("shape", "dtype", "__getitem__"))
    # An indexed container, such as a Series or a labelled array, is in memory already.
    if sparse.issparse(X) or (
        sliceable and not isinstance(X, np.ndarray) and not hasattr(X, "to_numpy")
    ):
        return X
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise ValueError("X must be a 2-D table whose rows all have the same length.") from error
    if array.dtype.kind == "O" and array.ndim == 2:
        return np.column_stack(
            [_from_objects(column, j) for j, column in enumerate(array.T)] or [array]
        )
    return array


def _from_objects(column: Host, name: Any) -> Host:
    for row, value in enumerate(column):
        if value is None or type(value).__name__ in ("NAType", "NaTType"):
            raise ValueError(
                f"X has a missing value ({value}) at row {row}, column {name!r}. {IMPUTE}"
            )
        if isinstance(value, str | bytes) or hasattr(value, "isoformat"):
            raise ValueError(f"X has text or a date ({value!r}) in column {name!r}. {_ENCODE}")
        if isinstance(value, complex):
            raise ValueError(f"Complex data not supported: X has {value!r} in column {name!r}.")
    return column.astype(float)


def _from_data_frame(X: Any, names: Sequence[Any]) -> Host:
    """Convert a pandas or polars table, after checking the type of every column."""
    dtypes = list(X.dtypes)
    for dtype in set(dtypes):
        if hasattr(dtype, "is_numeric"):
            numeric = dtype.is_numeric() or str(dtype) == "Boolean"
        else:
            numeric = dtype.kind in "biufc" or (isinstance(dtype, np.dtype) and dtype.kind == "O")
        if not numeric:
            name = next(
                n for n, other in zip(names, dtypes, strict=True) if str(other) == str(dtype)
            )
            raise ValueError(f"Column {name!r} has type {dtype}, which is not numeric. {_ENCODE}")
    if not hasattr(X, "iloc") or all(isinstance(d, np.dtype) and d.kind in "iufc" for d in dtypes):
        array = X.to_numpy()
        return array.astype(float) if array.dtype.kind == "O" else array
    for j, dtype in enumerate(dtypes):
        if dtype.kind == "O":
            _from_objects(X.iloc[:, j].to_numpy(), names[j])
        elif dtype.kind == "c":
            raise ValueError(f"Complex data not supported: column {names[j]!r} has type {dtype}.")
    single = all(str(dtype).lower() == "float32" for dtype in dtypes)
    return X.to_numpy(dtype="float32" if single else "float64", na_value=np.nan)


def _check_shape(array: Any) -> None:
    shape = tuple(array.shape)
    if len(shape) != 2:
        raise ValueError(
            f"X must be 2-D (a 2D array of rows by columns); got shape {shape}. Reshape your data: "
            "X.reshape(-1, 1) for one column, X.reshape(1, -1) for one row."
        )
    for size, what in zip(shape, ("sample(s)", "feature(s)"), strict=True):
        if size == 0:
            raise ValueError(
                f"X is empty: 0 {what} (shape={shape}) while a minimum of 1 is required."
            )


def _floating_type(array: Any, device: Device) -> str:
    xp = namespace(array) if is_device_array(array) else np
    dtype = np.dtype(array.dtype) if xp is np else array.dtype
    if xp is np and dtype.kind not in "biufc":
        raise ValueError(f"X has dtype {dtype}, which is not numeric. {_ENCODE}")
    if xp.isdtype(dtype, "complex floating"):
        raise ValueError(
            "Complex data not supported; pass the real and imaginary parts as columns."
        )
    if xp.isdtype(dtype, "real floating") and xp.finfo(dtype).bits <= 32:
        return "float32"
    return device.widest


def _row_weights(sample_weight: Any, n: int) -> Host | None:
    """Return weights of at most 1, or None if all are equal."""
    weights = to_host(sample_weight)
    if weights.dtype.kind not in "biufO":
        raise ValueError(f"sample_weight must hold real numbers; got dtype {weights.dtype}.")
    weights = np.full(n, weights, float) if weights.ndim == 0 else weights.astype(float)
    if weights.shape != (n,):
        raise ValueError(f"sample_weight must have shape ({n},), one per row; got {weights.shape}.")
    if not np.isfinite(weights).all() or (weights < 0).any() or np.ma.is_masked(sample_weight):
        raise ValueError(
            "sample_weight must be finite and not negative, with no NaN or missing value."
        )
    if not weights.any():
        raise ValueError("Every sample_weight is zero; at least one weight must be positive.")
    weights /= weights.max()
    return None if weights.min() == 1 else weights
