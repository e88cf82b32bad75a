"""The sample's rows on principal axes over all columns, and the columns that promise most.

A few thousand rows cannot see a signal that is spread thin over many columns, nor words that
each occur once among them. Scores on axes from more rows carry all columns at once.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._array.device import Array, Host, namespace
from .._array.ops import TINY, download
from .blocks import Block
from .column_stats import Table
from .dataset import Dataset
from .draw import Draw, draw_rows
from .principal import Axes, generic_basis, leading_axes
from .projection import GROWTH, Projection, principal_axes
from .transform import Transform

_MOST_AXES = 64
_MOST_ROWS = 1 << 15
_MOST_SPARSE_ROWS = 1 << 17
_MOST_VALUES = 1 << 25  # that the rows may hold; a sparse one costs as much as four


@dataclass(frozen=True)
class Embedding:
    transform: Transform  # of all columns that vary
    is_damped: bool  # whether rare columns are scaled by `damped`, or all standardised
    mean: Host  # (p,), transformed
    spread: Host  # (p,): the standard deviations, transformed
    axes: Host  # (q, p)
    scores: Host  # (rows of the sample, q)


class _Powers(NamedTuple):
    weight: Array
    first: Array
    second: Array
    third: Array
    fourth: Array


class _Shape(NamedTuple):
    mean: Host
    variance: Host
    two_modes: Host  # (skewness^2 + 1) / kurtosis, which is 1 on two points


def damped(std: Host) -> Host:
    """Return scales that standardise common columns, and give rare ones less say."""
    top = std.max()
    return top * np.sqrt((std / top) ** 2 + np.mean((std / top) ** 2))


def may_hide_groups(n_rows: int, n_columns: int, c: int) -> bool:
    """Tell whether groups three deviations apart could lie below the noise of so few rows."""
    return c * math.sqrt(n_columns / n_rows) > 1.5 and n_columns > 4 * c


def sparse_rows(density: float, p: int) -> int:
    """Return how many rows of a mostly-zero table to find axes in. Its words may each be rare."""
    return min(_MOST_SPARSE_ROWS, int(_MOST_VALUES / (4 * density * p)))


def embed(
    table: Table, draw: Draw, c: int, density: float, rng: np.random.Generator
) -> tuple[Embedding, Host]:
    """Embed the drawn rows, and rank the columns' positions, most promising first.

    `density` is below 1 only for a table that is mostly zero.
    """
    data = table.data
    p = data.transform.width
    std = table.std[table.varying]
    if density < 1:
        data = data.through(data.transform.then(0.0, damped(std) / std))
        size = sparse_rows(density, p)
        more = draw if size <= len(draw.index) else draw_rows(data, size, rng)
        rows = data.sparse_subset(more.index, more.search_weights).cached()
    else:
        rows = data.subset(draw.index, draw.search_weights).cached()
    # Few rows support few axes, and each costs a vector of all columns.
    q = min(max(20, c + 7), max(rows.n_rows // 64, 3, (1 << 21) // p), p, _MOST_AXES)
    shape = _shape(rows)
    axes = _axes(rows, shape, generic_basis(q, p).astype(float), 10 if density < 1 else 4)
    found = Projection(rows, shape.mean, shape.variance, axes)

    most = min(_MOST_ROWS, _MOST_VALUES // p, data.n_counted)
    may_grow = density == 1 and not draw.is_whole
    while may_grow and 2 * rows.n_rows <= most and may_hide_groups(rows.n_rows, p, c):
        if found.shows(c):
            break
        more = draw_rows(data, min(GROWTH * rows.n_rows, most), rng)
        rows = data.subset(more.index, more.search_weights).cached()
        found = principal_axes(rows, found.axes.vectors)

    sample = data.sparse_subset(draw.index) if density < 1 else data.subset(draw.index)
    scores = found.scores(sample, q).astype(float)
    spread = std / data.transform.slopes(0.0)
    vectors = found.axes.vectors
    embedding = Embedding(data.transform, density < 1, found.mean, spread, vectors, scores)
    return embedding, _ranking(found.axes, shape, std)


def _shape(rows: Dataset) -> _Shape:
    def kernel(block: Block) -> _Powers:
        mass = block.mass()
        squares = block.squared()
        powers = (block, squares, squares.times(block), squares.squared())
        return _Powers(namespace(mass).sum(mass, keepdims=True), *(x.sums(mass) for x in powers))

    weight, *sums = (download(x)[0] for x in rows.reduce(kernel))
    m1, m2, m3, m4 = (x / weight for x in sums)
    variance = np.maximum(m2 - m1**2, TINY)
    third = m3 - 3 * m1 * m2 + 2 * m1**3
    fourth = np.maximum(m4 - 4 * m1 * m3 + 6 * m1**2 * m2 - 3 * m1**4, variance**2 + TINY)
    return _Shape(m1, variance, (third**2 / variance + variance**2) / fourth)


def _axes(rows: Dataset, shape: _Shape, start: Host, steps: int) -> Axes:
    def times_covariance(basis: Host) -> Host:
        vectors = rows.put(basis)
        shift = rows.put(basis @ shape.mean[:, None])
        product = rows.sum(lambda block: block.sums(block.weigh(block.dot(vectors) - shift)))
        return download(product) / rows.mass

    return leading_axes(times_covariance, start, steps)


def _ranking(axes: Axes, shape: _Shape, std: Host) -> Host:
    """Rank columns in turn by three signs of groups: moving together, varying most, two modes."""

    def rank(score: Host) -> Host:
        # Rounded, so that the order does not depend on the precision of the device.
        return np.argsort(np.argsort(-(score / score.max()).round(4), kind="stable"))

    loading = np.abs(axes.vectors).max(axis=0)
    turn = np.minimum.reduce(
        [rank(loading), rank(np.log(std / std.min()) + 1), 3 * rank(shape.two_modes)]
    )
    varies = shape.variance > 1e-6 * shape.mean**2 + TINY
    return np.argsort(np.where(varies, turn, np.inf), kind="stable")
