"""The sample's rows on principal axes over all columns, and the columns that promise most.

A few thousand rows cannot see a signal that is spread thin over many columns, nor words that
each occur once among them. Scores on axes from more rows carry all columns at once.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._array.device import Array, Host
from .._array.ops import TINY, download
from .._data.blocks import Block
from .._data.draw import Draw
from .._data.transform import Transform
from .._numerics.projection import Projection


@dataclass(frozen=True)
class Embedding:
    scaling: str | None
    transform: Transform  # of all columns that vary
    mean: Host  # (p,), transformed
    spread: Host  # (p,): the standard deviations, transformed
    axes: Host  # (q, p)
    draw: Draw  # the rows that the axes are from
    scores: Host  # (rows of the sample, q)


def promising_columns(projection: Projection, std: Host) -> Host:
    """Rank the columns in turn by three signs of groups: moving together, spread, two modes."""

    def rank(score: Host) -> Host:
        # Rounded, so that the order does not depend on the precision of the device.
        return np.argsort(np.argsort(-(score / score.max()).round(4), kind="stable"))

    loading = np.abs(projection.axes.vectors).max(axis=0)
    spread = np.log(std / std.min()) + 1
    turn = np.minimum.reduce([rank(loading), rank(spread), 3 * rank(_two_modes(projection))])
    varies = projection.variance > 1e-6 * projection.mean**2 + 2 * TINY
    return np.argsort(np.where(varies, turn, np.inf), kind="stable")


class _Powers(NamedTuple):
    third: Array
    fourth: Array


def _two_modes(projection: Projection) -> Host:
    """Return each column's (skewness^2 + 1) / kurtosis, which is 1 on two points."""

    def kernel(block: Block) -> _Powers:
        squares = block.squared()
        return _Powers(*(x.sums(block.mass()) for x in (squares.times(block), squares.squared())))

    rows = projection.rows
    m3, m4 = (download(x)[0] / rows.mass for x in rows.reduce(kernel))
    m1 = projection.mean
    variance = projection.variance + TINY
    m2 = variance + m1**2
    third = m3 - 3 * m1 * m2 + 2 * m1**3
    fourth = np.maximum(m4 - 4 * m1 * m3 + 6 * m1**2 * m2 - 3 * m1**4, variance**2 + TINY)
    return (third**2 / variance + variance**2) / fourth
