"""Records of sums, added across blocks."""

from collections.abc import Iterable
from typing import Any, TypeVar

from .._array.device import Array, Device

Sums = TypeVar("Sums", bound=tuple[Any, ...])
"""A named tuple of arrays that add across blocks. A field may be None."""


def add_up(terms: Iterable[Sums], device: Device, dtype: str) -> Sums:
    """Add records of arrays in the widest type of the device, so that long sums do not drift."""
    xp = device.xp
    terms = iter(terms)
    first = next(terms)
    totals: dict[int, Array] = {}
    for term in terms:
        totals = totals or {
            i: xp.astype(x, getattr(xp, device.widest), copy=True)
            for i, x in enumerate(first)
            if x is not None
        }
        for i in totals:
            totals[i] += term[i]
    fields = (device.put(totals[i], dtype) if i in totals else x for i, x in enumerate(first))
    return type(first)(*fields)
