"""Counts, as of genes in cells or words in documents: how to know them, and how to compare rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.ndimage import median_filter

from .._array.device import Array, Device, Host, namespace
from .._array.ops import TINY, at_least
from .blocks import Block

_SPARSE = 0.12  # the share of non-zeros; digits in black and white have more
_UNEQUAL_TOTALS = 0.1  # their coefficient of variation
_LEAST_SIZE = 0.5  # of the mean cell's, so that a nearly empty one is not blown up into an outlier
_LIKE_GENES = 201  # of about the same mean, among which a gene's variance is judged
_FRACTIONS = 0.05  # of the values that are not zero
_PROBED = 4096
_SHORT_ROW = 200  # counts; a cell with fewer is hardly ever kept
_EVEN_DEPTH = 0.6  # the deviation of log totals, up to which cells vary and documents seldom do


@dataclass(frozen=True)
class Counts:
    """x -> log(1 + x depth / total), and then each row to one size. Zeros stay zero.

    The logarithm leaves a trace of the total: a shallow row has fewer entries, each larger. So a
    document is weighted by `weights`, its words' rarity, and scaled to length 1. A cell is scaled
    until its product with `weights`, the mean cell, is the same as every other's.
    """

    depth: float  # the median total of a row
    weights: Host  # (p,)
    are_words: bool
    are_whole: bool  # whether those of the fit were

    def on(self, device: Device, dtype: str) -> Callable[[Block], Block]:
        weights = device.put(self.weights, dtype)

        def normalise(block: Block) -> Block:
            block = self.logarithms(block)
            if self.are_words:
                return block.holding(block.values * block.by_column(weights)).normalised()
            sizes = at_least(block.dot(weights[None, :])[0, :], _LEAST_SIZE)
            return block.holding(block.values / block.by_row(sizes))

        return normalise

    def logarithms(self, block: Block) -> Block:
        values = block.values * block.by_row(self.depth_factors(block))
        values += 1  # Unlike `log1p`, NumPy's `log` is vectorised.
        return block.holding(namespace(values).log(values))

    def depth_factors(self, block: Block) -> Array:
        """Return what brings each row (n,) to the median total."""
        totals = block.row_totals()
        return self.depth / namespace(totals).where(totals > 0, totals, 1.0)


def require_counts(values: Array) -> None:
    if 0 not in values.shape and float(namespace(values).min(values)) < 0:
        raise ValueError(
            "X has a negative value, but is taken as counts. Use NaN for a missing count, or "
            "another scaling, such as 'standard', for values that are no counts."
        )


def may_be_counts(X: Host) -> bool:
    """Judge by a few rows. Estimated counts are no whole numbers, but they have zeros."""
    if X.shape[1] <= 2 or (X < 0).any():
        return False
    X = np.nan_to_num(X, posinf=0)
    means = X.mean(axis=0)
    # Counts vary at least as much as a Poisson's, which normalised ones and frequencies do not.
    return are_whole(X[X > 0]) or bool(
        (X == 0).any() and X.var(axis=0) @ means > 1.5 * means @ means
    )


def are_whole(values: Array) -> bool:
    """Allow for a few estimated counts, or a column of something else."""
    xp = namespace(values)
    fractions = int(xp.count_nonzero(xp.floor(values) != values))
    return fractions <= _FRACTIONS * int(xp.count_nonzero(values))


def require_raw(values: Array) -> None:
    """Refuse new rows that are normalised already, judging by their first values."""
    first = namespace(values).reshape(
        values[: min(_PROBED if values.ndim == 1 else 4, values.shape[0]), ...], (-1,)
    )
    if not are_whole(first):
        raise ValueError(
            "X holds fractions, but the model was fitted on raw counts, and normalises them "
            "itself. Pass raw counts; in annotate, name their layer."
        )


def can_be_counts(X: Any) -> bool:
    """Tell of a sparse sample without NaN whether there is a depth to even out."""
    if X.nnz == 0 or X.data.min() < 0:
        return False
    halves = np.array([X[:, first::2].log1p().sum(axis=1) for first in (0, 1)])
    deviations = halves - halves.mean(axis=1, keepdims=True)
    is_shared = deviations[0] @ deviations[1] > 0.3 * np.prod(np.linalg.norm(deviations, axis=1))
    return bool(is_shared or _is_sparse(X, X.mean(axis=0)))


def look_like_counts(X: Any) -> bool:
    """Tell counts from pixels, grades and amounts. This only orders the two readings."""
    values = X.data[X.data != 0]
    means = X.mean(axis=0)
    commonest = np.sort(means[means > 0])[::-1]
    totals = X.sum(axis=1)
    if _is_sparse(X, means) and np.mean(values == 1) > 0.3:
        # Without unequal columns or rows, there is nothing to even out.
        top_share = commonest[: len(commonest) // 10].sum() / commonest.sum()
        return bool(top_share > 0.25 or totals.var() > 2 * totals.mean())
    # The total of a few columns is seldom a depth.
    has_depth = totals.std() > _UNEQUAL_TOTALS * totals.mean() and len(commonest) > 20
    # Grades and pixels pile up below a ceiling.
    has_ceiling = np.mean(values >= 0.8 * values.max()) > 0.002
    is_deep = np.log(commonest).std() > 1 and totals.std() > 2 * _UNEQUAL_TOTALS * totals.mean()
    is_like_counts = (
        np.mean(values <= 3) > 0.08 or is_deep or 0.7 < _dispersion(X, means, totals) < 4
    )
    return bool(has_depth and is_like_counts and not has_ceiling)


def _is_sparse(X: Any, means: Host) -> bool:
    return bool(np.count_nonzero(X.data) < _SPARSE * X.shape[0] * np.count_nonzero(means))


def are_words(totals: Host) -> bool:
    """Tell documents from cells: they are shorter, or vary more in length.

    A rare word says more than a common one, where a rare gene is mostly noise.
    """
    spread = np.log(totals).std()
    return bool(np.median(totals) < _SHORT_ROW * max(spread / _EVEN_DEPTH, 1) ** 3)


def most_variable(mean: Host, std: Host, count: int) -> Host:
    """Return the mask of so many genes, those that vary most beyond others of their mean."""
    order = np.argsort(mean, kind="stable")
    dispersion = np.log(std**2 / np.maximum(mean, TINY) + TINY)[order]
    excess = dispersion - median_filter(dispersion, _LIKE_GENES, mode="mirror")
    usual = median_filter(np.abs(excess), _LIKE_GENES, mode="mirror")
    # Rounded, so that the choice does not depend on the precision of the device.
    best = np.argsort(-(excess / (usual + 1e-3)).round(1), kind="stable")[:count]
    return np.isin(np.arange(len(mean)), order[best])


def _dispersion(X: Any, means: Host, totals: Host) -> float:
    """Return the median column's variance about its share of each total. Poisson counts have 1."""
    used = means > 0
    squares = (X * X).T @ (1 / np.maximum(totals, 1)) * totals.mean() / len(totals)
    return float(np.median(squares[used] / means[used] - means[used]))
