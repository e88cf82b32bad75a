"""Tables whose columns have types of their own: pandas, polars, Arrow, and arrays of objects."""

import importlib
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import starmap
from typing import Any, Literal, NamedTuple, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np

from .._array.device import Host

Kind: TypeAlias = Literal["float32", "number", "date", "ordered", "declared", "values"]
"""A column's type. Only its contents tell what one of "values" holds."""
NUMERIC = ("float32", "number")


class Distinct(NamedTuple):
    values: list[Any]
    codes: Host  # for each row, the position of its value; -1 for some missing ones
    counts: Host  # of each value

    @classmethod
    def of(cls, values: list[Any], codes: Host) -> "Distinct":
        values = [x.decode(errors="replace") if isinstance(x, bytes) else x for x in values]
        return cls(values, codes, np.bincount(codes + 1, minlength=len(values) + 1)[1:])

    @classmethod
    def among(cls, cells: Iterable[Any]) -> "Distinct":
        places: dict[Any, int] = {}
        codes = [places.setdefault(value, len(places)) for value in cells]
        return cls.of(list(places), np.array(codes, int))

    @property
    def cells(self) -> Host:
        """Each row's value, as an object."""
        return np.fromiter([*self.values, None], object)[self.codes]


class Frame(ABC):
    """Durations are numbers of seconds."""

    library: str | None = None
    labels: Sequence[Any]
    shape: tuple[int, int]
    n_index_levels = 0  # that hold more than the rows' positions
    is_checked = False  # whether its rows have been accepted once, so that none may be refused

    @abstractmethod
    def kinds(self) -> list[Kind]: ...

    @abstractmethod
    def numbers(self, columns: Sequence[int], dtype: str) -> Host:
        """Return numeric columns as one array, with NaN where a value is missing."""

    @abstractmethod
    def distinct(self, j: int, rows: Host | None = None) -> Distinct: ...

    def order(self, j: int) -> list[Any]:
        """Return the levels of an ordered column."""
        raise NotImplementedError

    def nested(self, j: int, stop: int | None = None) -> Host:
        """Return the first cells of a column that may hold vectors, or else none."""
        return np.empty(0)


def as_frame(X: Any) -> Frame | None:
    """Return None for anything that has no columns of its own."""
    if isinstance(X, np.ndarray):
        return _Objects(X) if X.ndim == 2 and X.dtype.kind in "OUTSm" else None
    if not hasattr(type(X), "columns"):
        return None
    if nw.dependencies.is_pandas_dataframe(X):
        return _Pandas(X)
    if (arrow := sys.modules.get("pyarrow")) and isinstance(X, arrow.Table | arrow.RecordBatch):
        X = arrow.table(list(map(_plain_arrow, X.columns)), X.column_names)
    frame = nw.from_native(X, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        raise ValueError(
            f"X is a lazy or unknown kind of table ({type(X).__name__}). Collect it into a pandas, "
            "polars or Arrow table, or pass a Dask array."
        )
    return _Narwhals(frame)


def _plain_arrow(column: Any) -> Any:
    """Arrow cannot take rows of views or of runs, and narwhals does not know its half floats."""
    arrow = sys.modules["pyarrow"]
    if arrow.types.is_run_end_encoded(column.type):
        column = importlib.import_module("pyarrow.compute").run_end_decode(column)
    plain = {"string_view": "large_string", "binary_view": "large_binary", "halffloat": "float"}
    if arrow.types.is_dictionary(column.type) and str(column.type.value_type) in plain:
        values = plain[str(column.type.value_type)]
        return column.cast(arrow.dictionary(column.type.index_type, values, column.type.ordered))
    return column.cast(plain[str(column.type)]) if str(column.type) in plain else column


class _Narwhals(Frame):
    def __init__(self, frame: nw.DataFrame[Any]) -> None:
        durations = (frame[name] for name, x in frame.schema.items() if x == nw.Duration)
        seconds = [x.dt.total_microseconds() / 1e6 for x in durations]
        self._frame = frame.with_columns(seconds) if seconds else frame
        self.library = str(frame.implementation)
        self.labels = frame.columns
        self.shape = frame.shape

    def kinds(self) -> list[Kind]:
        return list(starmap(self._kind, self._frame.schema.items()))

    def _kind(self, name: str, dtype: Any) -> Kind:
        if dtype.is_numeric() or dtype == nw.Boolean:
            return "float32" if str(dtype) in ("Float32", "Float16") else "number"
        if dtype.is_temporal():
            return "date"
        if dtype not in (nw.Categorical, nw.Enum):
            return "values"
        return "ordered" if nw.is_ordered_categorical(self._frame[name]) else "declared"

    def order(self, j: int) -> list[Any]:
        column = self._frame[self.labels[j]]
        levels = getattr(column.dtype, "categories", None)
        return list(column.cat.get_categories() if levels is None else levels)

    def nested(self, j: int, stop: int | None = None) -> Host:
        column = self._frame[self.labels[j]]
        return column[:stop].to_numpy() if column.dtype in (nw.List, nw.Array) else np.empty(0)

    def numbers(self, columns: Sequence[int], dtype: str) -> Host:
        is_all = list(columns) == list(range(self.shape[1]))
        frame = self._frame if is_all else self._frame[:, list(columns)]
        return frame.to_numpy().astype(dtype, copy=False)

    def distinct(self, j: int, rows: Host | None = None) -> Distinct:
        column = self._frame.get_column(self.labels[j])
        column = column if rows is None else column[rows]
        if column.dtype not in (nw.String, nw.Categorical, nw.Enum):
            return Distinct.among(column.to_list())
        column = column.cast(nw.String).fill_null("")
        values = column.unique().to_list()
        codes = column.replace_strict(values, list(range(len(values))), return_dtype=nw.Int32)
        return Distinct.of(values, codes.to_numpy())


class _Pandas(Frame):
    """Through narwhals, pandas could not repeat a label, mix objects, or factorize in one read."""

    def __init__(self, frame: Any) -> None:
        dtypes = frame.dtypes.tolist()
        awkward = {x for x in set(dtypes) if hasattr(x, "pyarrow_dtype") or x.kind == "m"}
        if awkward:
            frame = frame.copy(deep=False)
            for j in (j for j, dtype in enumerate(dtypes) if dtype in awkward):
                frame.isetitem(j, self._plain(frame.iloc[:, j]))
        self._frame = frame
        is_numbered = frame.index.nlevels == 1 and frame.index.dtype.kind == "i"
        self.n_index_levels = 0 if is_numbered else frame.index.nlevels
        self.library = "pandas"
        self.labels = frame.columns.tolist()
        self.shape = frame.shape

    @staticmethod
    def _plain(column: Any) -> Any:
        if hasattr(column.dtype, "pyarrow_dtype"):
            cells = type(column.array)(_plain_arrow(column.array.__arrow_array__()))
            column = type(column)(cells, column.index)
        return column.dt.total_seconds() if column.dtype.kind == "m" else column

    def kinds(self) -> list[Kind]:
        dtypes = self._frame.dtypes.tolist()
        kinds = {dtype: self._kind(dtype) for dtype in set(dtypes)}
        return [kinds[dtype] for dtype in dtypes]

    @staticmethod
    def _kind(dtype: Any) -> Kind:
        if dtype.kind in "biuf":
            held = getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype))
            return "float32" if dtype.kind == "f" and held.itemsize <= 4 else "number"
        if dtype.kind == "M" or dtype.name.startswith("period"):
            return "date"
        if not dtype.name.startswith(("category", "dictionary")):
            return "values"
        return "ordered" if getattr(dtype, "pyarrow_dtype", dtype).ordered else "declared"

    def order(self, j: int) -> list[Any]:
        column = self._frame.iloc[:, j]
        if hasattr(column.dtype, "pyarrow_dtype"):
            return list(column.array.__arrow_array__().combine_chunks().dictionary.to_pylist())
        return list(column.cat.categories)

    def nested(self, j: int, stop: int | None = None) -> Host:
        return np.asarray(self._frame.iloc[:stop, j].to_numpy())

    def numbers(self, columns: Sequence[int], dtype: str) -> Host:
        is_all = list(columns) == list(range(self.shape[1]))
        frame = self._frame if is_all else self._frame.iloc[:, list(columns)]
        dtypes = set(frame.dtypes)
        if not all(isinstance(x, np.dtype) for x in dtypes):
            return frame.to_numpy(dtype, na_value=np.nan)
        # Small integers are widened block by block, as they are read.
        return frame.to_numpy(None if len(dtypes) == 1 else dtype)

    def distinct(self, j: int, rows: Host | None = None) -> Distinct:
        codes, values = self._frame.iloc[slice(None) if rows is None else rows, j].factorize()
        return Distinct.of(values.tolist(), codes)


class _Objects(Frame):
    def __init__(self, X: Host) -> None:
        self._X = X / np.timedelta64(1, "s") if X.dtype.kind == "m" else X
        self.labels = range(X.shape[1])
        self.shape = (X.shape[0], X.shape[1])

    def kinds(self) -> list[Kind]:
        plain = {float, int, bool, np.float64}
        return ["number" if set(map(type, x)) <= plain else "values" for x in self._X.T]

    def numbers(self, columns: Sequence[int], dtype: str) -> Host:
        return self._X[:, columns].astype(dtype, order="C")

    def distinct(self, j: int, rows: Host | None = None) -> Distinct:
        return Distinct.among(self._X[slice(None) if rows is None else rows, j].tolist())
