"""Seeded generators for the synthetic examples of the three papers.

Each returns `(X, y, informative)`: the table, its labels (-1 on planted outliers) and a boolean
mask of the columns that make the groups.

| paper | example | call |
|---|---|---|
| S-FCM-Lasso, Lasso-KM++ | 1 | `make_shifted_groups()` |
| S-FCM-Lasso, Lasso-KM++ | 2 | `make_many_features(n_features)` |
| S-FCM-Lasso, Lasso-KM++ | 3 | `make_many_samples(n_samples)` |
| S-FCM-Lasso, Lasso-KM++ | 4 | `make_gaussians_in_uniform_noise()` |
| F-MT-Lasso | 1 | `make_two_groups_with_outliers()` |
| F-MT-Lasso | 2 | `make_three_groups_with_outliers()` |
| F-MT-Lasso | 3 | `make_five_groups()` |
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._array.random import Seed, make_rng

__all__ = [
    "Dataset",
    "make_five_groups",
    "make_gaussians_in_uniform_noise",
    "make_many_features",
    "make_many_samples",
    "make_shifted_groups",
    "make_three_groups_with_outliers",
    "make_two_groups_with_outliers",
]


class Dataset(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    informative: np.ndarray


def make_shifted_groups(
    n_samples: int = 60,
    n_features: int = 25,
    n_informative: int = 5,
    *,
    shift: float = 2.5,
    levels: Sequence[float] = (-1, 0, 1),
    random_state: Seed = None,
) -> Dataset:
    """Example 1 of the S-FCM-Lasso and Lasso-KM++ papers.

    Group k has mean `levels[k] * shift` in the first `n_informative` columns and 0 in the rest.
    Our choices: unit variance, and groups of equal size.

    Examples
    --------
    >>> X, y, informative = make_shifted_groups(random_state=0)
    >>> X.shape, int(informative.sum())
    ((60, 25), 5)
    """
    if not 0 <= n_informative <= n_features:
        raise ValueError(
            f"n_informative must be from 0 to n_features={n_features}; got {n_informative}."
        )
    means = np.zeros((len(levels), n_features))
    means[:, :n_informative] = shift * np.array(levels)[:, None]
    X, y = _gaussians(make_rng(random_state), n_samples, means, 1.0)
    return Dataset(X, y, np.arange(n_features) < n_informative)


def make_many_features(n_features: int = 1000, *, random_state: Seed = None) -> Dataset:
    """Example 2 of the same papers: four groups, in 100 to 1,000 columns.

    Our choices: 80 rows and 25 informative columns.
    """
    return make_shifted_groups(80, n_features, 25, levels=(-1, 0, 1, 2), random_state=random_state)


def make_many_samples(n_samples: int = 300, *, random_state: Seed = None) -> Dataset:
    """Example 3 of the same papers: 100 to 1,000 rows, three groups in 25 of 1,000 columns."""
    return make_shifted_groups(n_samples, 1000, 25, shift=3.0, random_state=random_state)


def make_gaussians_in_uniform_noise(*, random_state: Seed = None) -> Dataset:
    """Example 4 of the same papers: 450 rows, three groups in 3 of 15 columns.

    Our choice: the other twelve columns are uniform on (-3, 3).
    """
    rng = make_rng(random_state)
    X, y = _gaussians(rng, 450, np.outer([3, 6, 9], np.ones(3)), 0.3**0.5)
    return _with_uniform_columns(rng, X, y, [3] * 12)


def make_two_groups_with_outliers(*, random_state: Seed = None) -> Dataset:
    """Example 1 of the F-MT-Lasso paper: 1,250 rows in two groups, 350 outliers, one noise column.

    Our choices: the first mean is (14, 0), and outliers are uniform on (0, 35) x (-10, 15).
    """
    rng = make_rng(random_state)
    X, y = _gaussians(rng, 1250, [[14, 0], [20, 3]], 1.0)
    X, y = np.r_[X, rng.uniform([0, -10], [35, 15], (350, 2))], np.r_[y, np.full(350, -1)]
    return _with_uniform_columns(rng, X, y, [2])


def make_three_groups_with_outliers(*, random_state: Seed = None) -> Dataset:
    """Example 2 of the F-MT-Lasso paper: 950 rows in three groups, 100 outliers, two noise columns.

    Our choices: the second and third means are (10, 2) and (12, 8).
    """
    rng = make_rng(random_state)
    X, y = _gaussians(rng, 950, [[4, 6], [10, 2], [12, 8]], np.sqrt([[3, 1], [1, 1], [1, 1]]))
    X, y = np.r_[X, rng.uniform([-5, 0], [5, 1], (100, 2))], np.r_[y, np.full(100, -1)]
    return _with_uniform_columns(rng, X, y, [1, 5])


def make_five_groups(*, random_state: Seed = None) -> Dataset:
    """Example 3 of the F-MT-Lasso paper: 400 rows in five groups, one noise column.

    Our choices: the three middle means are (4, 13), (9, 1) and (16, 4).
    """
    rng = make_rng(random_state)
    X, y = _gaussians(rng, 400, [[4, 6], [4, 13], [9, 1], [16, 4], [10, 8]], 1.0)
    return _with_uniform_columns(rng, X, y, [10])


def _gaussians(
    rng: np.random.Generator, n: int, means: ArrayLike, deviations: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    means, deviations = np.broadcast_arrays(np.asarray(means, float), np.asarray(deviations, float))
    y = np.arange(n) * len(means) // n
    return rng.normal(means[y], deviations[y]), y


def _with_uniform_columns(
    rng: np.random.Generator, X: np.ndarray, y: np.ndarray, half_widths: Sequence[float]
) -> Dataset:
    noise = rng.uniform(-1, 1, (len(X), len(half_widths))) * half_widths
    return Dataset(np.c_[X, noise], y, np.arange(X.shape[1] + len(half_widths)) < X.shape[1])
