"""Narrow a wide table to the columns worth searching. The polish checks all of them again."""

import numpy as np

from .._arrays import TINY, download
from .._backend import Array, Host
from .blocks import Block
from .principal import leading_axes
from .rows import Rows, Sums


def screen(rows: Rows, width: int, n_axes: int, rng: np.random.Generator) -> Host:
    """Return the positions of `width` columns, taken in turn from three rankings.

    Groups show as columns that move together, that vary most, or that have two modes.
    """
    like = rows.put(np.zeros(1))

    def moments(block: Block) -> Sums:
        mass, squares = block.mass(like), block.squared()
        powers = (block, squares, squares.times(block), squares.squared())
        return (rows.place.xp.sum(mass, keepdims=True), *(power.sums(mass) for power in powers))

    total, *sums = (download(x)[0] for x in rows.sum(moments))
    m1, m2, m3, m4 = (x / total for x in sums)
    variance = np.maximum(m2 - m1**2, TINY)
    third = m3 - 3 * m1 * m2 + 2 * m1**3
    fourth = np.maximum(m4 - 4 * m1 * m3 + 6 * m1**2 * m2 - 3 * m1**4, TINY)
    two_modes = (third**2 / variance + variance**2) / fourth
    # Rare values would each claim an axis of their own, were they given unit variance.
    damping = rows.put((variance / fourth) ** 0.5 * np.minimum(fourth / variance**2, 10) ** 0.5)
    mean = rows.put(m1)

    def multiply(basis: Array) -> Array:
        axes = basis * damping
        shift = axes @ mean[:, None]
        (product,) = rows.sum(lambda block: (block.sums(block.weigh(block.dot(axes) - shift)),))
        return product * damping

    start = rows.put(rng.standard_normal((min(n_axes, width), rows.frame.width)))
    together = np.abs(download(leading_axes(multiply, start, steps=4)[1])).max(axis=0)
    rankings = ((together, 1), (rows.frame.scale, 3), (two_modes, 3))
    turns = [pace * np.argsort(np.argsort(-score, kind="stable")) for score, pace in rankings]
    turn = np.where(variance > 1e-6 * m2 + TINY, np.min(turns, axis=0), np.inf)
    return np.sort(np.argsort(turn, kind="stable")[:width])
