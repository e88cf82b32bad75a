"""From whatever the caller holds to a `Dataset`, or to an error that names the cause."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from array_api_compat import is_dask_array

from .._array import csr
from .._array.backends import resolve
from .._array.device import (
    HOST,
    Device,
    Host,
    device_of,
    host_view,
    is_device_array,
    namespace,
    to_host,
)
from .._data.dataset import Dataset
from .._data.row_weights import read_weights
from .._data.sources import (
    FileSource,
    Source,
    SparseFileSource,
    SparseSource,
    is_narrow_float,
    is_sparse_file,
    with_columns,
)
from .._data.transform import Transform
from . import columns, levels, misread
from .columns import Reader
from .frames import Distinct, Frame, as_frame
from .recognise import as_table, check_shape, is_anndata
from .schema import Category, Schema
from .vectors import with_vectors_spread

_MOST_CODES = 1 << 16  # the distinct values of a named category, that are counted in one part


@dataclass(frozen=True)
class Input:
    """The caller's rows, with the device and dtype in which results go back."""

    data: Dataset  # over the schema's encoded columns
    output_device: Device
    output_dtype: str
    schema: Schema
    given: Dataset  # over the caller's columns; a frame's categories hold their levels' positions
    mean_weight: float = 1.0  # of the rows that count, as the caller gave it
    frame: Frame | None = None  # if that is how the caller gave them

    def under(self, schema: Schema) -> "Input":
        data = self.given
        if schema.levelled or schema.missing_codes or schema.left_out:
            values: Callable[[Category], Host] = _codes if self.frame else levels.level_numbers
            source = data.source.encoded(schema.encoding(values))
            names = (
                [schema.key(j) for j in schema.owners.tolist()] if schema.levelled else data.names
            )
            data = replace(data, source=source, names=names).raw()
        if schema.counts is not None:
            # Normalised counts lie near zero, so even sparse ones lose no digits to centring.
            data = replace(data, dtype=min(self.output_dtype, data.device.widest))
        if schema.preparation or schema.category_of_columns is not None:
            categories = schema.category_of_columns
            data = replace(data, preparation=schema.preparation, categories=categories)
        return replace(self, data=data, schema=schema)


def read_input(
    X: Any,
    backend: str | None,
    device: Any,
    sample_weight: Any = None,
    categorical: Any = "auto",
    feature_names: Any = None,
) -> Input:
    """Learn what the columns of X hold, and decide where to work. No number is read."""
    genes = tuple(X.var_names) if is_anndata(X) else None
    X, frame = _table(X)
    p = (frame or X).shape[1]
    schema = (
        Schema(p, genes)
        if frame is None
        else Schema(p, columns.names_of(frame.labels), frame.library)
    )
    if feature_names is not None:
        schema = _named(schema, feature_names)
    named = columns.positions_of(categorical, schema)
    if frame is not None:
        may_be_misread = frame.library is not None and not frame.is_checked
        if may_be_misread:
            misread.require_cells_in_place(frame)
        X, schema = columns.learn(frame, schema, named)
        if may_be_misread:
            misread.require_no_totals(X, np.delete(np.arange(p), list(schema.categories)).tolist())
    given = _opened(X, schema, frame, backend, device, sample_weight)
    return _with_categories(given, named) if named and frame is None else given


def read_new_rows(
    X: Any,
    schema: Schema,
    reader: Reader,
    backend: str | None,
    device: Any,
    sample_weight: Any = None,
) -> Input:
    """Like `read_input`, for the columns that a fit has learnt."""
    genes = tuple(X.var_names) if is_anndata(X) and schema.names else None
    X, frame = _table(X)
    if frame is not None:
        X = columns.apply(frame, schema, reader)
    elif genes is not None:
        is_read = ~np.isin(np.arange(schema.n_inputs), schema.left_out)
        places = columns.places_by_name(genes, schema, reader._replace(is_used=is_read))
        if genes != schema.names:
            X = with_columns(X, np.array([places.get(j, 0) for j in range(schema.n_inputs)]))
    else:
        columns.require_width(X.shape[1], False, schema, reader.owner)
        for j in (j for j in schema.levelled if reader.is_used[j]):
            columns.require_numeric_levels(schema, j)
    return _opened(X, schema, frame, backend, device, sample_weight)


def _table(X: Any) -> tuple[Any, Frame | None]:
    X = as_table(X)
    frame = X if isinstance(X, Frame) else as_frame(X)
    check_shape(frame or X)
    return X, frame and with_vectors_spread(frame)


def _opened(
    array: Any,
    schema: Schema,
    frame: Frame | None,
    backend: str | None,
    device: Any,
    sample_weight: Any,
) -> Input:
    like = array._meta if is_dask_array(array) else array
    like = like.data if isinstance(like, csr.Csr) else like
    output_device = device_of(like)
    output_dtype = _floating_type(like, output_device)
    working_device = resolve(backend, device, output_device)
    if backend is None and device is None and (view := host_view(like)) is not None:
        # NumPy's kernels run on our own threads, which makes them twice as fast as torch's.
        array = csr.moved(array, HOST) if csr.is_sparse(array) else view
        working_device = HOST
    kind, source = _open(array)
    # Sparse rows are centred through the parameters, which cancels in float32.
    dtype = min("float64" if source.has_sparse_rows else output_dtype, working_device.widest)
    identity = Transform.identity(source.n_columns)
    data = kind(source, identity, working_device, dtype, names=schema.names)
    mean_weight = 1.0
    if sample_weight is not None:
        with data.row_device.computing():
            weights, mean_weight = read_weights(sample_weight, source.n_rows, data.row_device)
        data = replace(data, weights=weights)
    given = Input(data, output_device, output_dtype, schema, data, mean_weight, frame)
    return given.under(schema)


def _codes(category: Category) -> Host:
    return np.arange(len(category.levels), dtype=float)


def _named(schema: Schema, feature_names: Any) -> Schema:
    is_list = not isinstance(feature_names, str | set | dict) and hasattr(feature_names, "__len__")
    if not is_list or len(feature_names) != schema.n_inputs:
        got = len(feature_names) if is_list else f"a {type(feature_names).__name__}"
        raise ValueError(
            f"feature_names must list one name for each of {schema.n_inputs} columns; got {got}."
        )
    names = tuple(map(str, feature_names))
    if schema.names not in (None, names):
        raise ValueError("X has column names of its own, and feature_names differs from them.")
    return schema if schema.names else replace(schema, names=names, library=None)


def _with_categories(given: Input, named: list[int]) -> Input:
    """Learn the levels of categories that an array holds as numbers."""
    if given.given.source.is_sparse:
        raise ValueError("categorical_features needs a dense X; in a sparse one, pass 0/1 columns.")
    rows = replace(given.given.select(np.array(named)), dtype=given.given.device.widest)
    categories = {}
    ignored: dict[int, str] = {}
    for j, parts in zip(named, zip(*rows.each(_tallies), strict=True), strict=True):
        values, counts = _tally(*(np.concatenate(x) for x in zip(*parts, strict=True)))
        column = Distinct(values.tolist(), np.empty(0, int), counts)
        reason = levels.why_no_category(column, False)
        categories[j] = Category(()) if reason else levels.category_of(column, False)
        ignored |= {j: reason} if reason else {}
    return given.under(replace(given.schema, categories=categories, ignored=ignored))


def _tallies(data: Dataset) -> list[tuple[Host, Host]]:
    """Return each column's distinct values with their counts."""
    found = [(np.empty(0), np.empty(0, int))] * data.transform.width
    for block in data.blocks():
        for j, (values, counts) in enumerate(found):
            if len(values) < _MOST_CODES:
                new, more = map(to_host, data.device.xp.unique_counts(block.dense()[:, j]))
                found[j] = _tally(np.r_[values, new], np.r_[counts, more])
    return found


def _tally(values: Host, counts: Host) -> tuple[Host, Host]:
    distinct, at = np.unique(values, return_inverse=True)
    return distinct, np.bincount(at, counts).astype(int)


def _open(array: Any) -> tuple[type[Dataset], Source]:
    if is_dask_array(array):
        from .._data.dask_arrays import DaskDataset, DaskSource

        return DaskDataset, DaskSource(array)
    if csr.is_sparse(array):
        return Dataset, SparseSource(array)
    if is_sparse_file(array):
        return Dataset, SparseFileSource(array)
    in_memory = isinstance(array, np.ndarray) or is_device_array(array)
    return Dataset, Source(array) if in_memory else FileSource(array)


def _floating_type(array: Any, device: Device) -> str:
    xp = namespace(array) if is_device_array(array) else np
    dtype = np.dtype(array.dtype) if xp is np else array.dtype
    if xp is np and is_narrow_float(dtype):
        return "float32"
    if xp is np and dtype.kind not in "biufc":
        raise ValueError(f"X has dtype {dtype}, which is not numeric.")
    if xp.isdtype(dtype, "complex floating"):
        raise ValueError(
            "Complex data not supported; pass the real and imaginary parts as columns."
        )
    if xp.isdtype(dtype, "real floating") and xp.finfo(dtype).bits <= 32:
        return "float32"
    return device.widest
