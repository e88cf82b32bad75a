"""Views of the sample in which groups may show. Among many noise columns, k-means++ sees none."""

import math

import numpy as np

from .._arrays import download, pick
from .._backend import Array, Host, namespace
from .._rows.blocks import Block
from .._rows.principal import principal_scores
from .._rows.sample import Sample


def leading(scores: Array, q: int) -> Array:
    return scores[:, : min(max(q, 1), scores.shape[1])]


def column_views(
    sample: Sample, Z: Array, weights: Array | None, c: int, rng: np.random.Generator
) -> list[Array]:
    """Return views of Z on the widest columns, on those with two modes, and on the best of those."""
    few = max(c, math.ceil(math.sqrt(sample.n_columns)))
    wide = np.argsort(-sample.frame.scale, kind="stable")[:few]
    split = np.argsort(-two_modes(Z, weights), kind="stable")
    chosen = (wide, split[: 2 * few], split[:1])
    return [principal_scores(pick(Z, columns, axis=1), weights, c - 1, rng) for columns in chosen]


def two_modes(Z: Array, weights: Array | None) -> Host:
    """Return (skewness^2 + 1) / kurtosis of each column, which is 1 on two points."""
    xp, mass = namespace(Z), Block(Z, weights).mass(Z)
    mass = mass / xp.sum(mass)
    Z = Z - mass @ Z
    squares = Z * Z
    second, third, fourth = (
        download(mass @ x)[0] for x in (squares, squares * Z, squares * squares)
    )
    return np.nan_to_num((third**2 / second + second**2) / fourth).round(5)
