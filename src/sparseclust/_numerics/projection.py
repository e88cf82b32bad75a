"""Principal axes from as many rows as it takes for them to stand above the noise.

A few thousand rows cannot see a signal that is spread thin over many columns. The noise's
eigenvalues follow the Marchenko-Pastur law, which tells how far an axis can be trusted.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._array.device import HOST, Array, Host, to_host
from .._array.ops import download
from .._data.blocks import Block
from .._data.column_stats import moments
from .._data.dataset import Dataset, Output
from .principal import Axes, generic_basis, leading_axes

_GROWTH = 4
_STEPS = 4
_FIRST_AXES = 48  # most signals have fewer, however many clusters they make
_EXACT_WIDTH = 12  # times the axes, up to which the whole covariance costs less than iterating
_MOST_EXACT = 400  # columns; its decomposition costs their cube
_ABOVE_NOISE = 1.08  # times the noise's edge, which chance alone passes by a few percent
_TRUSTED = 0.6  # the squared cosine between a found axis and the true one
_SURE = 0.7
_GAP = 1.4  # times the noise's edge; an iteration alone can leave a smaller one


@dataclass(frozen=True)
class Projection:
    rows: Dataset
    mean: Host  # (p,)
    variance: Host  # (p,)
    axes: Axes

    @property
    def total(self) -> float:
        return float(self.variance.sum())

    @property
    def n_signal(self) -> int:
        """The number of axes that stand above the noise of the later ones."""
        below = self.axes.values <= _ABOVE_NOISE * self._edge * self._noise_from()
        return int(np.argmax(np.r_[below, True]))

    @property
    def noise(self) -> float:
        """The variance along an axis without signal."""
        return float(self._noise_from()[min(self.n_signal, len(self.axes.values) - 1)])

    @property
    def noise_edge(self) -> float:
        return self._edge * self.noise

    @property
    def ends_clearly(self) -> bool:
        """Whether some axes, most of them sure, are followed by nothing but noise."""
        are_sure = 4 * self._count(_SURE) >= 3 * self.n_signal
        has_gap = self.axes.values[(self.n_signal - 1) // 2] > _GAP * self.noise_edge
        return bool(0 < self.n_signal < len(self.axes.values) and are_sure and has_gap)

    def shows(self, c: int) -> bool:
        """Tell whether more rows would show little more of c groups."""
        return 2 * self._count(_TRUSTED) >= c or (self.ends_clearly and 2**self.n_signal >= c)

    def scores(self, rows: Dataset, q: int) -> Host:
        """Return rows (n, q) on the first axes."""
        rows, scale = rows.unscaled()
        vectors = rows.put(np.ascontiguousarray((self.axes.vectors[:q] / scale).T))
        found = rows.map(lambda block: block.project(vectors), Output(rows.dtype, (q,)), HOST)
        found -= self.axes.vectors[:q] @ self.mean
        return found

    def _count(self, cosine: float) -> int:
        """Count the axes whose squared cosine with the true ones is at least this."""
        ratio = len(self.mean) / self.rows.n_rows
        root = math.sqrt((cosine * ratio) ** 2 + 4 * (1 - cosine) * ratio)
        spike = (cosine * ratio + root) / (2 * (1 - cosine))
        least = self.noise * (1 + spike) * (1 + ratio / spike)
        return min(int(np.count_nonzero(self.axes.values > least)), self.n_signal)

    @property
    def _edge(self) -> float:
        return (1 + math.sqrt(len(self.mean) / self.rows.n_rows)) ** 2

    def _noise_from(self) -> Host:
        """Return the mean variance along each axis and all later ones."""
        values = self.axes.values
        left = np.maximum(self.total - np.cumsum(values) + values, 1e-6 * self.total)
        return left / (len(self.mean) - np.arange(len(values)))


def project(rows: Dataset, c: int, more: Callable[[Dataset, int], Dataset | None]) -> Projection:
    """Find the axes of c groups. `more` gives so many rows, or None if there are no more."""
    p = rows.transform.width
    wanted = min(c + 3, p)
    found = principal_axes(rows, generic_basis(min(wanted, _FIRST_AXES), p), is_first=True)
    while not found.shows(c):
        start = found.axes.vectors
        is_full = found.n_signal >= len(start) - 2
        larger = None if is_full else more(rows, _GROWTH * rows.n_rows)
        if larger is None:
            if len(start) == wanted or 2 * wanted > p or found.ends_clearly or not found.n_signal:
                break
            start = np.r_[start, generic_basis(wanted, p)[len(start) :]]
        rows = larger or rows
        found = principal_axes(rows, start)
    return found


def with_more_axes(projection: Projection, q: int) -> Projection:
    """Go on iterating, with q axes in all."""
    found = projection.axes.vectors
    return principal_axes(
        projection.rows, np.r_[found, generic_basis(q, found.shape[1])[len(found) :]]
    )


def may_hide_groups(n_rows: int, n_columns: int, c: int) -> bool:
    """Tell whether groups three deviations apart could lie below the noise of so few rows."""
    return c * math.sqrt(n_columns / n_rows) > 1.5 and n_columns > 4 * c


def principal_axes(rows: Dataset, start: Host, is_first: bool = False) -> Projection:
    plain, scale = rows.unscaled()
    mean, variance = (download(x) for x in moments(plain, filled=True))
    mean /= scale
    variance /= scale**2
    q, p = start.shape
    mass = rows.mass
    if p <= min(_EXACT_WIDTH * q, _MOST_EXACT, rows.n_rows) and not rows.source.is_sparse:
        scatter = download(plain.sum(_scatter)) / (mass * np.outer(scale, scale))
        values, vectors = np.linalg.eigh(scatter - np.outer(mean, mean))
        return Projection(rows, mean, variance, Axes(vectors.T[::-1][:q], values[::-1][:q]))

    # Less the noise's mean, the signal's eigenvalues lead by more, and the iteration is faster.
    shift = float(min(variance.mean(), np.median(variance)))

    def multiply(basis: Host) -> Host:
        vectors = plain.put(np.divide(basis.T, scale[:, None], dtype=basis.dtype, order="C"))
        level = plain.put(basis @ mean.astype(basis.dtype))
        product = plain.sum(lambda x: x.sums(x.weigh((x.project(vectors) - level).mT)))
        return to_host(product) / (mass * scale).astype(basis.dtype) - shift * basis

    # In shared units, the columns that hold groups vary most.
    start = (start * (variance / variance.max()) ** 2 if is_first else start).astype(rows.dtype)
    vectors, values = leading_axes(multiply, start, _STEPS)
    return Projection(rows, mean, variance, Axes(vectors, values + shift))


def _scatter(block: Block) -> Array:
    Z = block.dense()
    Z = Z if block.weights is None else Z * block.weights[:, None] ** 0.5
    return Z.mT @ Z
