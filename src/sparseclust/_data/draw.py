"""Which rows make up the sample: a draw in proportion to weight, and the farthest rows."""

from dataclasses import dataclass, replace

import numpy as np

from .._array.device import Host
from .column_stats import N_FARTHEST, Table
from .dataset import Dataset

SAMPLE_ROWS = 2048
LONG = 20_000  # rows, from which centres may creep on after all that matters is settled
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

    @property
    def fair_weights(self) -> Host | None:
        """As in the table, where far rows are rare, unless one row outweighs the rest. Mean 1."""
        weights = self.search_weights if self.is_capped else self.weights
        return None if weights is None else weights / weights.mean()

    def keeping(self, rows: Host) -> "Draw":
        weights = None if self.weights is None else self.weights[rows]
        search_weights = None if self.search_weights is None else self.search_weights[rows]
        return replace(self, index=self.index[rows], weights=weights, search_weights=search_weights)


def draw_rows(data: Dataset, size: int, rng: np.random.Generator) -> Draw:
    n = data.n_counted
    is_whole = n <= size + N_FARTHEST
    if data.weights is None or data.weights.are_even:
        positions = np.arange(n) if is_whole else np.sort(rng.choice(n, size, replace=False))
        return Draw(data.counted(positions), None, None, is_whole)
    chance = data.weights.capped()
    is_capped = chance.heaviest < data.weights.heaviest / 2
    if not is_whole:
        index, counts = np.unique(chance.drawn(size, rng), return_counts=True)
        weights = counts * data.weights_at(index) / chance.at(index)
        return Draw(index, weights, counts * 1.0, False, is_capped)
    index = data.counted(np.arange(n))
    capped = chance.at(index)
    heavy = capped > _LIGHTEST * capped.mean()
    draw = Draw(index, data.weights_at(index), capped, True, is_capped)
    return draw.keeping(heavy) if heavy.sum() >= 10 * data.n_clusters else draw


def with_farthest(draw: Draw, table: Table) -> Draw:
    """Add the farthest rows of the table to a draw that may have missed them."""
    counts = table.data.preparation and table.data.preparation.counts
    # Documents all have length 1, so only rounding would tell which are farthest.
    return draw if counts and counts.are_words else with_added(draw, table.data, table.farthest)


def with_added(draw: Draw, data: Dataset, added: Host) -> Draw:
    """Add rows that were not drawn by chance, and so stand only for themselves."""
    if draw.is_whole or not added.size:
        return draw
    drawn = np.ones(len(draw.index)) if draw.weights is None else draw.weights
    own = data.weights_at(added)
    fair = own * drawn.sum() / data.n_counted
    fresh = ~np.isin(draw.index, added)
    index = np.r_[draw.index[fresh], added]
    order = np.argsort(index)
    search_weights = None
    if draw.search_weights is not None:
        search_weights = np.r_[draw.search_weights[fresh], np.minimum(own, 1)][order]
    weights = np.r_[drawn[fresh], fair][order]
    return replace(draw, index=index[order], weights=weights, search_weights=search_weights)
