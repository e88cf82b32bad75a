"""Tables whose columns have types of their own: pandas, polars, Arrow, and arrays of objects."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np

from .._array.device import Host

Kind: TypeAlias = Literal["float32", "number", "date", "declared", "values"]
"""A column's type. Only its contents tell what one of "values" holds."""
NUMERIC = ("float32", "number")


class Distinct(NamedTuple):
    values: list[Any]
    codes: Host  # for each row, the position of its value; -1 for some missing ones
    counts: Host  # of each value

    @classmethod
    def of(cls, values: list[Any], codes: Host) -> "Distinct":
        return cls(values, codes, np.bincount(codes + 1, minlength=len(values) + 1)[1:])


class Frame(Protocol):
    library: str | None
    labels: Sequence[Any]
    shape: tuple[int, int]

    def kinds(self) -> list[Kind]: ...

    def numbers(self, columns: Sequence[int], dtype: str) -> Host:
        """Return numeric columns as one array, with NaN where a value is missing."""

    def distinct(self, j: int, rows: Host | None = None) -> Distinct: ...


def as_frame(X: Any) -> Frame | None:
    """Return None for anything that has no columns of its own."""
    if isinstance(X, np.ndarray):
        return _Objects(X) if X.ndim == 2 and X.dtype.kind in "OUT" else None
    if not hasattr(type(X), "columns"):
        return None
    if nw.dependencies.is_pandas_dataframe(X):
        return _Pandas(X)
    frame = nw.from_native(X, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        raise ValueError(
            f"X is a lazy or unknown kind of table ({type(X).__name__}). Collect it into a pandas, "
            "polars or Arrow table, or pass a Dask array."
        )
    return _Narwhals(frame)


class _Narwhals:
    def __init__(self, frame: nw.DataFrame[Any]) -> None:
        self._frame = frame
        self.library: str | None = str(frame.implementation)
        self.labels: Sequence[Any] = frame.columns
        self.shape = frame.shape

    def kinds(self) -> list[Kind]:
        return [self._kind(dtype) for dtype in self._frame.schema.dtypes()]

    @staticmethod
    def _kind(dtype: Any) -> Kind:
        if dtype.is_numeric() or dtype == nw.Boolean:
            return "float32" if dtype == nw.Float32 else "number"
        if dtype.is_temporal():
            return "date"
        return "declared" if dtype in (nw.Categorical, nw.Enum) else "values"

    def numbers(self, columns: Sequence[int], dtype: str) -> Host:
        is_all = list(columns) == list(range(self.shape[1]))
        frame = self._frame if is_all else self._frame[:, list(columns)]
        return frame.to_numpy().astype(dtype, copy=False)

    def distinct(self, j: int, rows: Host | None = None) -> Distinct:
        column = self._frame.get_column(self.labels[j])
        column = column if rows is None else column[rows]
        if column.dtype not in (nw.String, nw.Categorical, nw.Enum):
            return _distinct(column.to_list())
        column = column.cast(nw.String).fill_null("")
        values = column.unique().to_list()
        codes = column.replace_strict(values, list(range(len(values))), return_dtype=nw.Int32)
        return Distinct.of(values, codes.to_numpy())


class _Pandas:
    """Through narwhals, pandas could not repeat a label, mix objects, or factorize in one read."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self.library: str | None = "pandas"
        self.labels: Sequence[Any] = frame.columns.tolist()
        self.shape = frame.shape

    def kinds(self) -> list[Kind]:
        dtypes = self._frame.dtypes.tolist()
        kinds = {dtype: self._kind(dtype) for dtype in set(dtypes)}
        return [kinds[dtype] for dtype in dtypes]

    @staticmethod
    def _kind(dtype: Any) -> Kind:
        if dtype.kind in "biuf":
            return "float32" if dtype.name.lower().startswith(("float32", "float16")) else "number"
        if dtype.kind in "mM" or dtype.name.startswith("period"):
            return "date"
        return "declared" if dtype.name.startswith(("category", "dictionary")) else "values"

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


class _Objects:
    def __init__(self, X: Host) -> None:
        self._X = X
        self.library: str | None = None
        self.labels: Sequence[Any] = range(X.shape[1])
        self.shape = (X.shape[0], X.shape[1])

    def kinds(self) -> list[Kind]:
        plain = {float, int, bool}
        return ["number" if set(map(type, x)) <= plain else "values" for x in self._X.T]

    def numbers(self, columns: Sequence[int], dtype: str) -> Host:
        return self._X[:, columns].astype(dtype, order="C")

    def distinct(self, j: int, rows: Host | None = None) -> Distinct:
        return _distinct(self._X[slice(None) if rows is None else rows, j].tolist())


def _distinct(values: list[Any]) -> Distinct:
    places: dict[Any, int] = {}
    codes = [places.setdefault(value, len(places)) for value in values]
    return Distinct.of(list(places), np.array(codes, int))
