"""From the caller's columns to those of a fit: a category becomes a 0/1 column for each level."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .._array.cached import cached_property
from .._array.device import Array, Host, device_of, namespace
from .._array.ops import floats, pick, upload


@dataclass(frozen=True)
class Encoding:
    owners: Host  # for each encoded column, the caller's that it comes from; rising
    values: dict[int, Host]  # for each category, the number that stands for each of its levels

    @property
    def width(self) -> int:
        return len(self.owners)

    def inputs_of(self, columns: Host | None) -> Host | None:
        return None if columns is None else np.unique(self.owners[columns])

    def __call__(self, raw: Array, columns: Host | None) -> Array:
        """Encode rows that hold `inputs_of(columns)`. A value that is no level is missing."""
        xp = namespace(raw)
        device = device_of(raw)
        if raw.dtype not in (xp.float32, getattr(xp, device.widest)):
            raw = device.put(raw, device.widest)
        columns = np.arange(self.width) if columns is None else columns
        # Built column by column, so that each piece is copied in one stretch.
        return xp.concat(list(self._pieces(raw.mT, columns))).mT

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
