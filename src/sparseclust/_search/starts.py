"""Views of the sample in which groups may show. Among many noise columns, k-means++ sees none."""

import math

import numpy as np
from array_api_compat import device

from .._arrays import TINY, download, pick
from .._backend import Array, Host, namespace
from .._rows.blocks import Block
from .._rows.principal import principal_scores
from .._rows.sample import Sample

_MOST_PAIRED = 1024


def leading(scores: Array, q: int) -> Array:
    return scores[:, : min(max(q, 1), scores.shape[1])]


def column_views(
    sample: Sample, Z: Array, weights: Array | None, c: int, rng: np.random.Generator
) -> list[Array]:
    """Return views of Z on its widest columns, those with two modes, and those that correlate."""
    few = max(c, math.ceil(math.sqrt(sample.n_columns)))
    wide = np.argsort(-sample.frame.scale, kind="stable")[:few]
    split = np.argsort(-two_modes(Z, weights), kind="stable")
    chosen = [wide, split[: 2 * few], split[:1]]
    if (paired := correlated(Z, np.sort(split[:_MOST_PAIRED]), sample.n)[:few]).size:
        chosen.append(paired)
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


def correlated(Z: Array, columns: Host, n: float) -> Host:
    """Return those of the columns that follow another beyond chance, closest first.

    A few such columns among hundreds are too weak to turn a principal axis.
    """
    xp, Y = namespace(Z), pick(Z, columns, axis=1)
    Y = Y - xp.mean(Y, axis=0)
    Y = Y / xp.sqrt(xp.sum(Y * Y, axis=0) + TINY)
    others = xp.abs(Y.mT @ Y) - xp.eye(len(columns), dtype=Y.dtype, device=device(Y))
    closest = download(xp.max(others, axis=0)).round(4)
    order = np.argsort(-closest, kind="stable")
    return columns[order[closest[order] ** 2 > -math.expm1(-5 * math.log(len(columns) + 1) / n)]]
