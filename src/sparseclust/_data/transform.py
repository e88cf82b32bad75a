"""The map from the caller's rows to those that a method sees."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from .._array.device import Array, Device, Host, namespace
from .blocks import Block

_PLAIN_SCALES = (1e-4, 1e4)  # within which float32 can square a column without dividing it first
_HARMLESS_OFFSET = {"float32": 2.0, "float64": 16.0}  # in deviations; it costs few of the digits


class Asinh(NamedTuple):
    """x -> asinh((x - origin) / cofactor): a line near the origin, a logarithm far from it.

    A column whose cofactor is 0 is left as it is.
    """

    origin: Host
    cofactor: Host


class RowStep(NamedTuple):
    """The cosine scales each row to length 1. The correlation first takes off the row's mean."""

    metric: str = "euclidean"
    used: Host | None = None  # the mask of the columns that count in that mean; None for all

    def on(self, put: Callable[[Host], Array]) -> Callable[[Block], Block]:
        """Return the map of a raw block that holds all columns."""
        if self.metric == "euclidean":
            return lambda block: block
        if self.metric == "cosine":
            return lambda block: block.unit_rows()
        used = None if self.used is None else put(self.used[None])
        return lambda block: block.less_row_means(used).unit_rows()


@dataclass(frozen=True)
class Transform:
    """A row step, then a column step.

    The row step sees all of the caller's columns. Each of `columns` then takes its `asinh`, if any,
    and becomes (x - center) / scale.
    """

    columns: Host
    center: Host
    scale: Host
    asinh: Asinh | None = None
    row_step: RowStep = RowStep()  # noqa: RUF009

    @classmethod
    @lru_cache(maxsize=1)
    def identity(cls, p: int) -> Self:
        return cls(np.arange(p), np.broadcast_to(0.0, p), np.broadcast_to(1.0, p))

    @property
    def width(self) -> int:
        return len(self.columns)

    @property
    def metric(self) -> str:
        return self.row_step.metric

    @property
    def unit_rows(self) -> bool:
        return self.metric != "euclidean"

    @property
    def curved(self) -> Host:
        """The mask of columns that take an asinh."""
        return np.zeros(self.width, bool) if self.asinh is None else self.asinh.cofactor > 0

    @property
    def is_linear(self) -> bool:
        return self.asinh is None and not self.unit_rows

    def select(self, which: Host) -> Self:
        """Return the transform of some of these columns, given by rising position or mask."""
        if len(which) == self.width and (which.dtype != bool or which.all()):
            return self
        asinh = None
        if self.asinh is not None and self.curved[which].any():
            asinh = Asinh(self.asinh.origin[which], self.asinh.cofactor[which])
        return replace(
            self,
            columns=self.columns[which],
            center=self.center[which],
            scale=self.scale[which],
            asinh=asinh,
        )

    def locate(self, part: "Transform") -> Host:
        """Return the positions, in this transform, of the columns of a narrower one."""
        return np.searchsorted(self.columns, part.columns)

    def overlay(self, part: "Transform") -> "Transform":
        """Return these linear maps, with the row step and the columns of a narrower transform."""
        if part.width == self.width:
            return part
        at = self.locate(part)

        def merged(ours: Host, theirs: Host) -> Host:
            ours = ours.copy()
            ours[at] = theirs
            return ours

        asinh = None
        if part.asinh is not None:
            asinh = Asinh(*(merged(np.zeros(self.width), values) for values in part.asinh))
        center = merged(self.center, part.center)
        scale = merged(self.scale, part.scale)
        return Transform(self.columns, center, scale, asinh, part.row_step)

    def then(self, center: Host | float, scale: Host | float) -> Self:
        """Return this transform followed by z -> (z - center) / scale."""
        return replace(self, center=self.center + self.scale * center, scale=self.scale * scale)

    def for_rows_divided_by(self, length: float) -> Self:
        """Return the linear maps that give the same values from rows this many times shorter."""
        return replace(self, center=self.center / length, scale=self.scale / length)

    def after(self, row_step: RowStep) -> Self:
        return replace(self, row_step=row_step)

    def about_zero(self) -> Self:
        """Return this transform without its centring."""
        return replace(self, center=np.zeros(self.width))

    def uncentred(self, spread: Host, dtype: str) -> Self:
        """Drop the centring, if the transformed columns' `spread` keeps its digits without it."""
        is_harmless = np.abs(self.center) <= _HARMLESS_OFFSET[dtype] * spread * self.scale
        return self.about_zero() if self.is_linear and is_harmless.all() else self

    @property
    def has_plain_scales(self) -> bool:
        low, high = _PLAIN_SCALES
        return bool(low <= self.scale.min() and self.scale.max() <= high)

    def unscaled(self) -> Self:
        """Drop the division by the scale, if that is safe."""
        if not self.has_plain_scales or (self.scale == 1).all():
            return self
        return replace(self, scale=np.ones(self.width))

    def reach(self, limit: float) -> float:
        """Return a size of raw value below which no transformed one exceeds the limit."""
        if not self.is_linear:
            return 0.0
        return float((limit * self.scale - np.abs(self.center)).min())

    @property
    def is_identity(self) -> bool:
        """Whether its columns keep their values."""
        return self.is_linear and not self.center.any() and bool((self.scale == 1).all())

    def forward(self, X: Host) -> Host:
        """Map a few host rows, given over all of the caller's columns. NaN becomes 0."""
        block = self.row_step.on(np.asarray)(Block(X).with_gaps())
        Z = self.column_step(block.Z[..., self.columns])
        return np.where(np.isnan(X[..., self.columns]), 0, Z)

    def column_step(self, X: Host) -> Host:
        """Map host values (..., width) that have taken the row step."""
        return _column_step(X, self.center, self.scale, *(self.asinh or ()))

    def inverse(self, Z: Host) -> Host:
        """Undo the column step on host values (..., width)."""
        X = self.center + self.scale * Z
        if self.asinh is None:
            return X
        straightened = self.asinh.origin + self.asinh.cofactor * np.sinh(X * self.curved)
        return np.where(self.curved, straightened, X)

    def slopes(self, z: Host | float) -> Host:
        """Return how many of the caller's units one transformed unit is worth, at the point z."""
        if self.asinh is None:
            return self.scale
        stretch = self.asinh.cofactor * np.cosh((self.center + self.scale * z) * self.curved)
        return self.scale * np.where(self.curved, stretch, 1)

    def spread_out(self, values: Host, n_columns: int) -> Host:
        """Spread values (..., width) over all of the caller's columns, with zeros elsewhere."""
        wide = np.zeros((*values.shape[:-1], n_columns), values.dtype)
        wide[..., self.columns] = values
        return wide

    def needed_columns(self, n_columns: int) -> Host | None:
        """Return the columns that must be read, or None for all of them."""
        return None if self.unit_rows or self.width == n_columns else self.columns

    def on(self, device: Device, dtype: str) -> Callable[[Block], Block]:
        """Return the map of a raw block that holds all columns, or just the needed ones."""
        step: Callable[..., Array] = _column_step
        scale = None
        maps: list[Array]
        if self.is_identity:
            maps = []
        elif self.asinh is None and not self.center.any():
            maps = []
            scale = device.put(self.scale, dtype)
        elif self.asinh is None and (self.scale == 1).all():
            step = operator.sub
            maps = [device.put(self.center, dtype)]
        else:
            maps = [device.put(x, dtype) for x in (self.center, self.scale, *(self.asinh or ()))]
        columns = device.put(self.columns, "int64")
        row_step = self.row_step.on(lambda x: device.put(x, dtype))

        def apply(block: Block) -> Block:
            block = row_step(block)
            block = block.select(columns) if block.Z.shape[-1] > columns.shape[0] else block
            if scale is not None:
                return block.divided(scale)
            return block.mapped(step, *maps) if maps else block

        return apply

    def log_slopes(self, device: Device, dtype: str) -> Callable[[Block], Array | float]:
        """Return the map from a transformed block to its rows' summed log `slopes`."""
        curved = self.curved
        logs = np.log(self.scale)
        if self.asinh is not None:
            logs[curved] += np.log(self.asinh.cofactor[curved])
        by_column = device.put(logs[None], dtype)

        def linear(block: Block) -> Array | float:
            return float(logs.sum()) if block.known is None else block.known.dot(by_column)

        if self.asinh is None:
            return linear
        at = device.put(np.flatnonzero(curved), "int64")
        center = device.put(self.center[curved], dtype)
        scale = device.put(self.scale[curved], dtype)
        ones = device.put(np.ones((1, curved.sum())), dtype)
        return lambda x: linear(x) + x.select(at).mapped(_log_cosh, center, scale).dot(ones)


def _column_step(X: Array, center: Array, scale: Array, *asinh: Array) -> Array:
    if asinh:
        xp = namespace(X)
        origin, cofactor = asinh
        curved = cofactor > 0
        X = xp.where(curved, xp.asinh((X - origin) / xp.where(curved, cofactor, 1.0)), X)
    Z = X - center
    Z /= scale
    return Z


def _log_cosh(Z: Array, center: Array, scale: Array) -> Array:
    angle = center + scale * Z
    return namespace(Z).logaddexp(angle, -angle) - math.log(2)
