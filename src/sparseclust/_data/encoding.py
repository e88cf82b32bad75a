"""From the caller's columns to those of a fit: a category becomes a 0/1 column for each level."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._array import csr
from .._array.cached import cached_property
from .._array.device import Array, Host, device_of, namespace
from .._array.ops import floats, pick, take, upload


@dataclass(frozen=True)
class Encoding:
    owners: Host  # for each encoded column, the caller's that it comes from; rising
    values: dict[int, Host]  # for each category, the number that stands for each of its levels
    missing_codes: dict[int, tuple[float, ...]]  # by the caller's column; they become NaN
    left_out: list[int]  # columns that become 0, so that nothing they hold can matter

    @property
    def width(self) -> int:
        return len(self.owners)

    def inputs_of(self, columns: Host | None) -> Host | None:
        return None if columns is None else np.unique(self.owners[columns])

    def __call__(self, raw: Array, columns: Host | None) -> Array:
        """Encode rows that hold `inputs_of(columns)`. A value that is no level is missing."""
        columns = np.arange(self.width) if columns is None else columns
        raw = self._cleaned(raw, np.unique(self.owners[columns]))
        if not self.values:
            return raw
        # Built column by column, so that each piece is copied in one stretch.
        return namespace(raw).concat(list(self._pieces(raw.mT, columns))).mT

    def _cleaned(self, raw: Any, inputs: Host) -> Any:
        values = csr.stored(raw)
        xp = namespace(values)
        device = device_of(values)
        if values.dtype not in (xp.float32, getattr(xp, device.widest)):
            values = device.put(values, device.widest)

        def by_cell(of_columns: Array) -> Array:
            return take(of_columns, raw.indices, 0) if csr.is_sparse(raw) else of_columns

        for codes in self._codes[:, inputs]:
            if not np.isnan(codes).all():
                own = by_cell(upload(codes, values))
                # A code such as 999.9 is another number in float32.
                values = xp.where(xp.abs(values - own) <= 1e-7 * xp.abs(own), xp.nan, values)
        if (is_left_out := np.isin(inputs, self.left_out)).any():
            values = xp.where(by_cell(device.put(is_left_out, "bool")), 0.0, values)
        return csr.with_data(raw, values) if csr.is_sparse(raw) else values

    @cached_property
    def _codes(self) -> Host:
        """(k, the caller's columns), filled up with NaN."""
        most = max(map(len, self.missing_codes.values()), default=0)
        codes = np.full((most, self.owners[-1] + 1), np.nan)
        for j, own in self.missing_codes.items():
            codes[: len(own), j] = own
        return codes

    def _pieces(self, by_column: Array, columns: Host) -> Iterator[Array]:
        xp = namespace(by_column)
        inputs, starts = np.unique(self.owners[columns], return_index=True)
        edges = [*starts.tolist(), len(columns)]
        done = 0
        for at in np.flatnonzero(self._is_category[inputs]).tolist():
            yield by_column[done:at, :]
            own = int(inputs[at])
            hits = by_column[at : at + 1, :] == upload(self.values[own][:, None], by_column)
            is_known = xp.any(hits, axis=0)
            wanted = columns[edges[at] : edges[at + 1]]
            if len(wanted) < len(self.values[own]):
                hits = pick(hits, wanted - np.searchsorted(self.owners, own), axis=0)
            levels = floats(hits, by_column)
            levels /= floats(is_known, by_column)  # 0 / 0 is NaN
            yield levels
            done = at + 1
        if done < len(inputs):
            yield by_column[done:, :]

    @cached_property
    def _is_category(self) -> Host:
        return np.isin(np.arange(self.owners[-1] + 1), list(self.values))
