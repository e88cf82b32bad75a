"""The check of raw rows for NaN and infinity."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from .._array.device import namespace

IMPUTE = "Drop such rows, or impute the values, for example with sklearn.impute.SimpleImputer."


def require_finite(raw: Any, first_row: int, names: Sequence[Any] | None) -> None:
    """Raise on the first NaN or infinity, and say where it is."""
    if found := _first_not_finite(raw):
        row, column, value = found
        name = column if names is None else repr(names[column])
        raise ValueError(
            f"X contains {'NaN' if np.isnan(value) else 'infinity'} at row "
            f"{first_row + row}, column {name}. {IMPUTE}"
        )


def lies_within(raw: Any, limit: float) -> bool:
    """Tell whether raw rows are all finite, and smaller than a limit."""
    values = raw.data if sparse.issparse(raw) else raw
    xp = namespace(values)
    if 0 in values.shape or not xp.isdtype(values.dtype, "real floating"):
        return False
    if isinstance(values, np.ndarray) and values.flags.forc:
        flat = values.ravel("K")
        return limit > 0 and float(np.dot(flat, flat)) < limit * limit  # in one read, not two
    return -limit < float(xp.min(values)) and float(xp.max(values)) < limit


def _first_not_finite(raw: Any) -> tuple[int, int, float] | None:
    """Return the row, column and value of the first NaN or infinity in raw rows, if any."""
    if sparse.issparse(raw):
        bad = np.flatnonzero(~np.isfinite(raw.data))
        if not bad.size:
            return None
        row = int(np.searchsorted(raw.indptr, bad[0], side="right")) - 1
        return row, int(raw.indices[bad[0]]), float(raw.data[bad[0]])
    xp = namespace(raw)
    if not xp.isdtype(raw.dtype, "real floating") or bool(xp.all(xp.isfinite(raw))):
        return None
    row, column = (int(indices[0]) for indices in xp.nonzero(~xp.isfinite(raw)))
    return row, column, float(raw[row, column])
