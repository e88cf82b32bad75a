"""The papers' first centres: k-means++, random rows, or those that the caller gives."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from .._array.device import Array, Host
from .._array.ops import download, one_hot
from .._data.dataset import Dataset
from .._methods.kernels import relative_distances

_BATCH = 1 << 21  # starts x clusters x (rows or columns)


@dataclass(frozen=True)
class KMeansPlusPlus:
    n_init: int


@dataclass(frozen=True)
class RandomRows:
    n_init: int


@dataclass(frozen=True)
class GivenCenters:
    centers: Host  # (c, all columns), in the caller's units


Seeding: TypeAlias = KMeansPlusPlus | RandomRows | GivenCenters


def first_centers(
    seeding: Seeding, data: Dataset, weights: Array, c: int, rng: np.random.Generator
) -> Iterator[Array]:
    """Yield batches of centres (s, c, p). `weights` (p,) are the columns' in the distance."""
    if isinstance(seeding, GivenCenters):
        yield data.put(data.transform.forward(seeding.centers)[None])
        return
    size = max(_BATCH // (c * max(data.n_rows, data.transform.width)), 1)
    for done in range(0, seeding.n_init, size):
        s = min(size, seeding.n_init - done)
        if isinstance(seeding, RandomRows):
            chance = data.weights_at() / data.mass
            drawn = [rng.choice(data.n_rows, c, replace=False, p=chance) for _ in range(s)]
            yield _rows_at(data, np.array(drawn))
        else:
            yield _plus_plus(data, weights, s, c, rng)


def _plus_plus(data: Dataset, weights: Array, s: int, c: int, rng: np.random.Generator) -> Array:
    """Lasso-KM++, Step 2: draw each centre in proportion to the squared distance from the others.

    As in scikit-learn, a few rows are drawn each time, and the one that helps most is taken.
    """
    row_weights = data.weights_at()
    norms = data.concat(lambda block: block.squared().dot(weights[None, :]))
    nearest = np.ones((s, data.n_rows))
    chosen = []
    for k in range(c):
        running = np.cumsum(nearest * row_weights, axis=1)
        draws = rng.random((s, 2 + int(math.log(c)) if k else 1, 1)) * running[:, None, -1:]
        tried = np.count_nonzero(running[:, None, :-1] < draws, axis=2)
        centers = _rows_at(data, tried)
        relative = data.concat(partial(relative_distances, centers=centers, weights=weights))
        distances = np.abs(download(relative + norms))
        distances = np.minimum(distances, nearest[:, None]) if k else distances
        best = (np.arange(s), (distances @ row_weights).argmin(axis=1))
        nearest = distances[best]
        chosen.append(tried[best])
    return _rows_at(data, np.column_stack(chosen))


def _rows_at(data: Dataset, index: Host) -> Array:
    """Return the rows (s, k, p) at positions (s, k), from dense and sparse blocks alike."""
    like = data.put([0.0])
    found = 0.0
    for rows, block in data.placed_blocks():
        if ((rows.start <= index) & (index < rows.stop)).any():
            at = data.device.put(index - rows.start, "int64")
            found = found + block.sums(one_hot(at, block.n_rows, like).mT)
    return found
