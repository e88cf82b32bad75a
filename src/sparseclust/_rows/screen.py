"""A first look at a table too wide to search whole. The polish checks every column again."""

from dataclasses import dataclass

import numpy as np

from .._arrays import TINY, download
from .._backend import Array, Host
from .blocks import Block
from .principal import leading_axes
from .rows import Rows, Sums


@dataclass(frozen=True)
class Screen:
    ranking: Host  # the columns' positions, most promising first
    axes: Array  # (q, p): a block's principal scores are its product with these


def screen(rows: Rows, n_axes: int, steps: int, rng: np.random.Generator) -> Screen:
    """Rank columns in turn by three signs of groups: moving together, varying most, two modes."""
    mean, variance, third, fourth = _central_moments(rows)
    # Rare values would each claim an axis of their own, were they given unit variance.
    commonness = variance**2 / fourth
    damping = rows.put(np.sqrt(commonness / (commonness + commonness.mean())))
    center = rows.put(mean[:, None])

    def multiply(basis: Array) -> Array:
        axes = basis * damping
        shift = axes @ center
        (product,) = rows.sum(lambda block: (block.sums(block.weigh(block.dot(axes) - shift)),))
        return product * damping

    start = rows.put(rng.standard_normal((min(n_axes, rows.frame.width), rows.frame.width)))
    axes = leading_axes(multiply, start, steps)
    together, two_modes = (
        download(rows.place.xp.max(abs(axes), axis=0)),
        (third**2 / variance + variance**2) / fourth,
    )
    signs = ((together, 1), (rows.frame.scale, 3), (two_modes, 3))
    turn = np.min(
        [pace * np.argsort(np.argsort(-score, kind="stable")) for score, pace in signs], axis=0
    )
    varies = variance > 1e-6 * mean**2 + TINY
    return Screen(np.argsort(np.where(varies, turn, np.inf), kind="stable"), axes * damping)


def _central_moments(rows: Rows) -> tuple[Host, Host, Host, Host]:
    xp, like = rows.place.xp, rows.put([0.0])

    def kernel(block: Block) -> Sums:
        mass, squares = block.mass(like), block.squared()
        powers = (block, squares, squares.times(block), squares.squared())
        return (xp.sum(mass, keepdims=True), *(power.sums(mass) for power in powers))

    total, *sums = (download(x)[0] for x in rows.sum(kernel))
    m1, m2, m3, m4 = (x / total for x in sums)
    variance = np.maximum(m2 - m1**2, TINY)
    fourth = m4 - 4 * m1 * m3 + 6 * m1**2 * m2 - 3 * m1**4
    return m1, variance, m3 - 3 * m1 * m2 + 2 * m1**3, np.maximum(fourth, variance**2 + TINY)
