"""Some rows of a stream, on the host and as the caller gave them, so that they can be read anew."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from .._array.device import Host
from .._data.column_stats import LARGEST_VALUE
from .._input.columns import Reader, places_in
from .._input.containers import Input
from .._input.frames import NUMERIC, Distinct, Frame, Kind
from .._input.levels import is_missing, positions
from .._input.schema import Schema


@dataclass(frozen=True)
class Rows:
    numbers: Any  # (n, the caller's columns): dense, or CSR
    objects: dict[int, Host]  # the cells of the columns that a fit did not read as numbers
    kinds: dict[int, Kind]  # of those

    @classmethod
    def of(cls, given: Input, index: Host, is_sparse: bool) -> "Rows":
        data = replace(given.given, has_gaps=True)
        if is_sparse:
            numbers = data.sparse_subset(index).source.X.astype(given.output_dtype)
        else:
            numbers = data.host_subset(index).to_host().astype(given.output_dtype)
        cells = numbers.data if is_sparse else numbers
        cells[np.abs(cells) > np.float64(LARGEST_VALUE)] = np.nan
        rows = cls(numbers, {}, {})
        if given.frame is not None:
            rows._read_objects(given.frame, given.schema, index)
        return rows

    def __len__(self) -> int:
        return int(self.numbers.shape[0])

    def at(self, index: Host) -> "Rows":
        objects = {j: cells[index] for j, cells in self.objects.items()}
        return Rows(self.numbers[index], objects, self.kinds)

    def cells(self, j: int) -> Host:
        return self.objects[j] if j in self.objects else self.numbers[:, j].astype(object)

    def as_table(self, schema: Schema) -> Any:
        return _Held(self, schema) if schema.library or self.objects else self.numbers

    def _read_objects(self, frame: Frame, schema: Schema, index: Host) -> None:
        places = places_in(frame, schema, Reader.lenient(schema))
        kinds = frame.kinds()
        texts = (j for j, at in places.items() if kinds[at] == "values")
        columns = {*schema.left_out, *schema.levelled, *schema.ordered, *texts}
        for j in columns:
            self.objects[j] = np.full(len(index), None)
            if j not in places:
                continue
            kind = kinds[places[j]]
            if kind != "date":
                with suppress(TypeError):  # on cells that are collections
                    self.objects[j] = frame.distinct(places[j], index).cells
            if kind not in (*NUMERIC, "values", "ordered"):
                self.kinds[j] = kind


def joined(parts: Sequence[Rows]) -> Rows:
    numbers = [part.numbers for part in parts]
    columns = {j for part in parts for j in part.objects}
    return Rows(
        sparse.vstack(numbers, "csr") if sparse.issparse(numbers[0]) else np.concatenate(numbers),
        {j: np.concatenate([part.cells(j) for part in parts]) for j in columns},
        {j: kind for part in parts for j, kind in part.kinds.items()},
    )


class _Held(Frame):
    is_checked = True

    def __init__(self, rows: Rows, schema: Schema) -> None:
        self._rows = rows
        self._schema = schema
        self.library = schema.library
        self.labels = schema.names or range(schema.n_inputs)
        self.shape = (len(rows), schema.n_inputs)

    def kinds(self) -> list[Kind]:
        rows = self._rows
        kinds: list[Kind] = ["float32" if rows.numbers.dtype == "f4" else "number"] * self.shape[1]
        for j in rows.objects:
            kinds[j] = rows.kinds.get(j, "values")
        for j, order in self._schema.ordered.items():
            column = self.distinct(j)
            is_new = np.isnan(positions(column, order)) & [x is not None for x in column.values]
            kinds[j] = "declared" if is_new.any() else "ordered"  # a new level's place is unknown
        return kinds

    def numbers(self, columns: Sequence[int], dtype: str) -> Host:
        return np.take(self._rows.numbers, columns, axis=1).astype(dtype, copy=False)

    def distinct(self, j: int, rows: Host | None = None) -> Distinct:
        cells = self._rows.cells(j)[slice(None) if rows is None else rows]
        return Distinct.among(None if is_missing(x) else x for x in cells)

    def order(self, j: int) -> list[Any]:
        return list(self._schema.ordered[j].levels)
