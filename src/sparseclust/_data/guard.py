"""The check of raw rows for infinity, and for NaN where no value may be missing."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._array.csr import is_sparse, stored, with_data
from .._array.device import Host, device_of, namespace, to_host
from .._array.ops import take


def require_finite(
    raw: Any, first_row: int, names: Sequence[Any] | None, gap_refusal: str | None
) -> None:
    """Raise on the first infinity, or NaN if there is a refusal for it, and say where it is."""
    if found := _first_refused(raw, gap_refusal is not None):
        row, column, value = found
        place = (
            f"at row {first_row + row}, column {column if names is None else repr(names[column])}"
        )
        if np.isnan(value):
            raise ValueError(f"X has a missing value (NaN) {place}. {gap_refusal}")
        raise ValueError(f"X contains infinity {place}. If it stands for a missing value, use NaN.")


def without_infinity(raw: Any, columns: Host) -> Any:
    """Return raw rows with NaN for each value too large to square, in a mask of columns."""
    values = stored(raw)
    xp = namespace(values)
    if not (columns.any() and xp.isdtype(values.dtype, "real floating")):
        return raw
    mask = device_of(values).put(columns, "bool")
    mask = take(mask, raw.indices, 0) if is_sparse(raw) else mask
    values = xp.where(
        mask & (xp.abs(values) > 1e-4 * float(xp.finfo(values.dtype).max) ** 0.5), xp.nan, values
    )
    return with_data(raw, values) if is_sparse(raw) else values


def has_nan(raw: Any) -> bool:
    values = stored(raw)
    return bool(namespace(values).any(values != values))


def lies_within(raw: Any, limit: float) -> bool:
    """Tell whether raw rows are all finite, and smaller than a limit."""
    values = stored(raw)
    xp = namespace(values)
    if 0 in values.shape or not xp.isdtype(values.dtype, "real floating"):
        return False
    if isinstance(values, np.ndarray) and values.flags.forc:
        flat = values.ravel("K")
        return limit > 0 and float(np.dot(flat, flat)) < limit * limit  # in one read, not two
    return -limit < float(xp.min(values)) and float(xp.max(values)) < limit


def _first_refused(raw: Any, refuses_nan: bool) -> tuple[int, int, float] | None:
    """Return the row, column and value of the first such entry in raw rows, if any."""
    values = stored(raw)
    xp = namespace(values)
    if not xp.isdtype(values.dtype, "real floating"):
        return None
    refused = ~xp.isfinite(values) if refuses_nan else xp.isinf(values)
    if not bool(xp.any(refused)):
        return None
    at = [int(indices[0]) for indices in xp.nonzero(refused)]
    if not is_sparse(raw):
        return at[0], at[1], float(raw[at[0], at[1]])
    row = int(np.searchsorted(to_host(raw.indptr), at[0], side="right")) - 1
    return row, int(raw.indices[at[0]]), float(values[at[0]])
