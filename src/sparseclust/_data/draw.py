"""Which rows make up the sample: a draw in proportion to weight, and the farthest rows."""

from dataclasses import dataclass, replace

import numpy as np

from .._array.device import Host
from .column_stats import N_FARTHEST, Table
from .dataset import Dataset

_HEAVIEST_SHARE = 0.02  # of the total, that one row may weigh in the search
_LIGHTEST = 0.02  # of the mean weight, below which a row is not worth searching


@dataclass(frozen=True)
class Draw:
    """Sorted row indices, with how much each row counts, or None if all count the same.

    In `weights` a row counts as it does in the table. The search uses `search_weights`, where a
    far row counts like any other, so that a small far group shows, and no row outweighs the rest.
    """

    index: Host
    weights: Host | None
    search_weights: Host | None
    is_whole: bool  # whether the table was small enough to be taken whole
    is_capped: bool = False  # whether some row outweighed the rest

    def keeping(self, rows: Host) -> "Draw":
        weights = None if self.weights is None else self.weights[rows]
        search_weights = None if self.search_weights is None else self.search_weights[rows]
        return replace(self, index=self.index[rows], weights=weights, search_weights=search_weights)


def draw_rows(data: Dataset, size: int, rng: np.random.Generator) -> Draw:
    given = data.weights
    n = data.n_counted
    if n <= size + N_FARTHEST:
        index = data.counted(np.arange(n))
        if given is None or np.ptp(given[index]) == 0:
            return Draw(index, None, None, True)
        capped = _capped(given[index])
        heavy = capped > _LIGHTEST * capped.mean()
        draw = Draw(index, given[index], capped, True, capped.max() < given.max() / 2)
        return draw.keeping(heavy) if heavy.sum() >= 10 * data.n_clusters else draw
    if given is None or np.count_nonzero(given == given.max()) == n:
        return Draw(data.counted(np.sort(rng.choice(n, size, replace=False))), None, None, False)
    chance = _capped(given)
    draw = draw_by_chance(chance, given, size, rng)
    return replace(draw, is_capped=chance.max() < given.max() / 2)


def draw_by_chance(chance: Host, given: Host, size: int, rng: np.random.Generator) -> Draw:
    """Draw rows in proportion to `chance`, with weights that make up for it."""
    drawn = rng.choice(len(given), size, p=chance / chance.sum())
    index, counts = np.unique(drawn, return_counts=True)
    return Draw(index, counts * given[index] / chance[index], counts * 1.0, False)


def with_farthest(draw: Draw, table: Table) -> Draw:
    """Add the farthest rows of the table to a draw that may have missed them."""
    if draw.is_whole:
        return draw
    given = table.data.weights
    far = table.farthest
    drawn = np.ones(len(draw.index)) if draw.weights is None else draw.weights
    own = np.ones(len(far)) if given is None else given[far]
    fair = own * drawn.sum() / table.data.n_counted
    fresh = ~np.isin(draw.index, far)
    index = np.r_[draw.index[fresh], far]
    order = np.argsort(index)
    search_weights = None
    if draw.search_weights is not None:
        search_weights = np.r_[draw.search_weights[fresh], np.minimum(own, 1)][order]
    weights = np.r_[drawn[fresh], fair][order]
    return replace(draw, index=index[order], weights=weights, search_weights=search_weights)


def effective_rows(n: int, weights: Host | None) -> float:
    """Return how many rows of equal weight would give a mean of the same precision."""
    return n if weights is None else float(weights.sum() ** 2 / (weights @ weights))


def _capped(weights: Host) -> Host:
    share = max(_HEAVIEST_SHARE, 4 / np.count_nonzero(weights))
    for _ in range(30):
        if weights.max() <= 1.01 * share * weights.sum():
            break
        weights = np.minimum(weights, share * weights.sum())
    return weights
