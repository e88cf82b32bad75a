"""Columns of vectors of one length, as Parquet holds embeddings. Each entry becomes a column."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from .._array.device import Host
from .frames import Distinct, Frame, Kind

_PROBED_ROWS = 16


def with_vectors_spread(frame: Frame) -> Frame:
    vectors = {
        j: found
        for j, kind in enumerate(frame.kinds())
        if kind == "values"
        and stacked(frame.nested(j, _PROBED_ROWS)) is not None
        and (found := stacked(frame.nested(j))) is not None
    }
    return _Spread(frame, vectors) if vectors else frame


def stacked(cells: Host) -> Host | None:
    """Return a column's vectors as rows, with NaN for an absent one, or None if it holds others."""
    if cells.ndim == 2:
        return cells if cells.dtype.kind in "biuf" else None
    if cells.dtype.kind != "O" or any(isinstance(x, str) for x in cells[:_PROBED_ROWS]):
        return None
    is_there = np.array([isinstance(x, list | tuple | np.ndarray) for x in cells], bool)
    if len({np.size(x) for x in cells[is_there]}) != 1:
        return None
    X = np.stack(list(cells[is_there]))
    if X.ndim != 2 or X.dtype.kind not in "biuf" or not X.size:
        return None
    return X if is_there.all() else np.where(is_there[:, None], X[is_there.cumsum() - 1], np.nan)


class _Place(NamedTuple):
    column: int
    entry: int | None


class _Spread(Frame):
    def __init__(self, frame: Frame, vectors: dict[int, Host]) -> None:
        self._frame = frame
        self._vectors = vectors
        self._places = [
            _Place(j, entry)
            for j in range(frame.shape[1])
            for entry in (range(vectors[j].shape[1]) if j in vectors else [None])
        ]
        self.library = frame.library
        self.labels = [
            frame.labels[j] if entry is None else f"{frame.labels[j]}[{entry}]"
            for j, entry in self._places
        ]
        self.shape = (frame.shape[0], len(self._places))

    def kinds(self) -> list[Kind]:
        kinds = self._frame.kinds()
        for j, X in self._vectors.items():
            kinds[j] = "float32" if X.dtype in ("float16", "float32") else "number"
        return [kinds[place.column] for place in self._places]

    def numbers(self, columns: Sequence[int], dtype: str) -> Host:
        parts = [
            self._vectors[j][:, np.array([place.entry for place in places])]
            if j in self._vectors
            else self._frame.numbers([j], dtype)
            for j, places in groupby((self._places[at] for at in columns), lambda x: x.column)
        ]
        return np.concatenate(parts, axis=1, dtype=dtype)

    def distinct(self, j: int, rows: Host | None = None) -> Distinct:
        column, entry = self._places[j]
        if entry is None:
            return self._frame.distinct(column, rows)
        return Distinct.among(self._vectors[column][slice(None) if rows is None else rows, entry])

    def order(self, j: int) -> list[Any]:
        return self._frame.order(self._places[j].column)
