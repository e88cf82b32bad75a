"""The units in which columns may be compared. The search tries each that may suit the sample."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from .._array.device import Host
from .._data.column_stats import Table
from .._data.transform import Asinh, Transform
from .._numerics.shapes import Shapes, column_spans
from .sample import Sample

NAMES = ("standard", None, "asinh", "local", "log", "damped")
STANDARDISED = ("standard", "asinh", "local")
_ASINH_MISFIT = 0.1  # of a column's Gaussian quantile plot; below it the column stays linear
_ASINH_GAIN = 0.5  # an asinh must halve the misfit: one that only dents it has met separate groups
_ASINH_COFACTORS = (4, 1, 0.4, 0.15)  # times the typical distance from the origin


def damped(std: Host) -> Host:
    """Return scales that standardise common columns, and give rare ones less say."""
    top = std.max()
    return top * np.sqrt((std / top) ** 2 + np.mean((std / top) ** 2))


def _own(std: Host) -> Host:
    return std


def _common(std: Host) -> Host:
    return np.full(len(std), std.max())


_SCALES: dict[str | None, Callable[[Host], Host]] = {
    None: _common,
    "log": _common,
    "damped": damped,
}


@dataclass(frozen=True)
class Scaling:
    name: str | None
    transform: Transform
    step: Host  # that each transformed column is recorded in
    spread: Host  # the standard deviation of each
    row_length: float = 1.0  # typical of the table's rows, if this scaling adds the row step

    @property
    def unit(self) -> float:
        """What a transformed distance is worth to the caller."""
        return float(self.transform.scale[0]) if self.name is None else 1.0

    @property
    def floor(self) -> Host:
        """The least variance that a column's steps let clusters leave."""
        return np.minimum(self.step**2 / (2 * math.pi), 0.9 * self.spread**2)

    def widened(self, table: Table) -> "Scaling":
        """Extend this scaling to every column of the table that varies."""
        standard = table.data.transform
        if standard.width == self.transform.width:
            return self
        at = standard.locate(self.transform)
        std = table.std[table.varying] / self.row_length
        standard = standard.for_rows_divided_by(self.row_length)
        if self.name is None:
            spread = std / self.unit
        else:
            spread = std / damped(std) if self.name == "damped" else np.ones(len(std))
            spread *= np.median(self.spread / spread[at])
        transform = standard.then(0.0, 1 / spread).overlay(self.transform)
        step = np.zeros(standard.width)
        step[at] = self.step
        spread[at] = self.spread
        return Scaling(self.name, transform, step, spread, self.row_length)

    def rescaled(self, factor: Host) -> "Scaling":
        """Divide each transformed column by a factor."""
        transform = self.transform.then(0.0, factor)
        return replace(
            self, transform=transform, step=self.step / factor, spread=self.spread / factor
        )


def of_table(table: Table, name: str | None) -> Scaling:
    """Return a scaling that needs only the columns' deviations, over all that vary."""
    std = table.std[table.varying]
    scale = _SCALES.get(name, _own)(std)
    transform = replace(table.data.transform, center=table.mean[table.varying], scale=scale)
    return Scaling(name, transform, np.zeros(len(std)), std / scale)


class Standardised(NamedTuple):
    transform: Transform
    Z: Host  # (n, p), stored by column


def standardised(
    sample: Sample, dtype: str, asinh: Asinh | None = None, metric: str = "euclidean"
) -> Standardised:
    """Give the sample's columns mean 0 and variance 1, after a row step and a curve if asked."""
    n, p = sample.X.shape
    adds_row_step = metric != "euclidean"
    row_step = sample.row_step._replace(metric=metric) if adds_row_step else sample.row_step
    bare = Transform(sample.columns, np.zeros(p), np.ones(p), asinh, row_step)
    levels = sample.levels(metric)[:, None]
    lengths = sample.lengths(metric)[:, None]
    shares = np.full(n, 1 / n) if sample.weights is None else sample.weights / n
    mean = np.empty(p)
    std = np.empty(p)
    Z = np.empty((p, n), dtype).T
    for span in column_spans(n, p):
        X = (sample.X[:, span] - levels) / lengths if adds_row_step else sample.X[:, span] - levels
        if asinh is not None:
            X = bare.select(np.arange(p)[span]).column_step(X)
        mean[span] = X[0] + shares @ (X - X[0])
        X -= mean[span]
        # Dividing by the range first keeps the squares from overflowing or vanishing.
        size = np.abs(X).max(axis=0)
        size[size == 0] = 1
        X /= size
        deviation = np.sqrt(shares @ (X * X))
        deviation[deviation == 0] = 1
        std[span] = size * deviation
        Z[:, span] = X / deviation
    return Standardised(bare.then(mean, std), Z)


def spread_under(name: str | None, standard: Transform, shapes: Shapes) -> Host:
    """Return the standard deviation that a scaling gives each of the standardised columns."""
    if name == "local":
        return shapes.local_spread.min() / shapes.local_spread
    std = standard.scale
    return std / _SCALES.get(name, _own)(std)


def level_spread(shapes: Shapes) -> Host:
    """Return the deviation of 0/1 columns once each is divided by the fourth root of its share.

    Standardised, the rarest levels would make the clusters. As 0 and 1, only the commonest would.
    """
    low, high = shapes.quantiles[[0, -1]]
    share = low / np.minimum(low - high, -1e-30)
    return np.maximum(np.abs(share) ** 0.25 * np.sqrt(np.abs(1 - share)), 1e-3)


def asinh_by_column(standard: Transform, shapes: Shapes, n: int) -> Asinh | None:
    """Give each skewed or heavy-tailed column the asinh that makes its quantiles most Gaussian.

    An origin at either end gives a shifted logarithm, and one at the median pulls in both tails.
    """
    k, p = shapes.quantiles.shape
    gaussian = ndtri((np.linspace(0, n - 1, k) + 0.5) / n)
    gaussian /= max(np.linalg.norm(gaussian), 1e-30)

    def misfit(values: Host) -> Host:
        values = values - values.mean(axis=0)
        return 1 - (gaussian @ values) ** 2 / np.maximum((values**2).sum(axis=0), 1e-300)

    plain = misfit(shapes.quantiles)
    odd = np.flatnonzero(plain > _ASINH_MISFIT)
    values = shapes.quantiles[:, odd]
    best = _ASINH_GAIN * plain[odd]
    origin = np.zeros(p)
    cofactor = np.zeros(p)
    for anchor in (values[0], values[k // 2], values[-1]):
        away = np.sort(np.abs(values - anchor), axis=0)
        ties = (away == 0).sum(axis=0)
        typical = away[np.minimum((ties + k) // 2, k - 1), np.arange(len(odd))]
        for share in _ASINH_COFACTORS:
            width = np.maximum(share * typical, 1e-12)
            trial = misfit(np.arcsinh((values - anchor) / width))
            better = trial < best
            best = np.minimum(trial, best)
            origin[odd[better]] = anchor[better]
            cofactor[odd[better]] = width[better]
    if not cofactor.any():
        return None
    return Asinh(standard.inverse(origin), cofactor * standard.slopes(0.0))


def shared_log(X: Host) -> Asinh:
    """Return one asinh for all columns, which is a logarithm above their typical size."""
    sizes = np.abs(X.flat[:: X.size // 20_000 | 1].astype(float))
    cofactor = np.median(sizes[sizes > 0]) / 2 if sizes.any() else 1.0
    return Asinh(np.zeros(X.shape[1]), np.full(X.shape[1], cofactor))
