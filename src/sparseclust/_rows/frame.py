"""The map from the caller's columns to the standardised ones that the solvers see."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from scipy import sparse

from .._backend import Array, Host, Place, namespace
from .blocks import Block, SparseBlock


@dataclass(frozen=True)
class Frame:
    """Which columns are read, and the map of each.

    Every column becomes z = (x - center) / scale. Where `knee` is positive it is then bent to
    (asinh((z - origin) / knee) - level) / spread, which is a logarithm far from the origin.
    """

    columns: Host
    center: Host
    scale: Host
    origin: Host
    knee: Host
    level: Host
    spread: Host

    @classmethod
    def linear(cls, columns: Host, center: Host, scale: Host) -> Self:
        zeros = np.zeros(len(columns))
        return cls(columns, center, scale, zeros, zeros, zeros, zeros + 1)

    @classmethod
    def identity(cls, p: int) -> Self:
        return cls.linear(np.arange(p), np.zeros(p), np.ones(p))

    @property
    def width(self) -> int:
        return len(self.columns)

    @property
    def bent(self) -> Host:
        return self.knee > 0

    def select(self, which: Host) -> Self:
        """Return the frame of some of these columns, given by rising position or mask."""
        if len(which) == self.width and (which.dtype != bool or which.all()):
            return self
        return type(self)(*(getattr(self, field.name)[which] for field in fields(self)))

    def locate(self, part: "Frame") -> Host:
        """Return the positions, in this frame, of the columns of a narrower one."""
        return np.searchsorted(self.columns, part.columns)

    def overlay(self, part: "Frame") -> Self:
        """Return this frame with the bends of a narrower one that was selected from it."""
        if not part.bent.any():
            return self
        at, arrays = self.locate(part), [getattr(self, f.name).copy() for f in fields(self)]
        for array, field in zip(arrays, fields(self), strict=True):
            array[at] = getattr(part, field.name)
        return type(self)(*arrays)

    def maps(self) -> tuple[Host, ...]:
        """Return the arguments of `standardise`: two arrays, or six if any column is bent."""
        bend = (self.origin, self.knee, self.level, self.spread) if self.bent.any() else ()
        return (self.center, self.scale, *bend)

    def forward(self, X: Host) -> Host:
        """Map a few host rows, given over all of the caller's columns."""
        return standardise(X[..., self.columns], *self.maps())

    def backward(self, Z: Host) -> Host:
        """Map a few standardised host rows back to the caller's units."""
        straight = self.origin + self.knee * np.sinh(self.level + self.spread * Z * self.bent)
        return self.center + self.scale * np.where(self.bent, straight, Z)

    def loader(self, place: Place, dtype: str) -> Callable[[Any, Array | None], Block]:
        """Return the function that turns raw rows of these columns into a block at `place`."""
        maps = [place.put(values, dtype) for values in self.maps()]

        def load(raw: Any, weights: Array | None) -> Block:
            if sparse.issparse(raw) and place.library == "numpy":
                return SparseBlock(raw, weights, offset=np.zeros(self.width, dtype)).mapped(
                    standardise, *maps
                )
            dense = place.put(raw.toarray() if sparse.issparse(raw) else raw, dtype)
            return Block(dense, weights).mapped(standardise, *maps)

        return load


def standardise(X: Array, center: Array, scale: Array, *curve: Array) -> Array:
    Z = X - center
    Z /= scale
    return bend(Z, *curve) if curve else Z


def bend(Z: Array, origin: Array, knee: Array, level: Array, spread: Array) -> Array:
    xp = namespace(Z)
    curved = (xp.asinh((Z - origin) / xp.where(knee > 0, knee, 1.0)) - level) / spread
    return xp.where(knee > 0, curved, Z)
