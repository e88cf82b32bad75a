"""Which rows make up the sample: a draw in proportion to weight, and the farthest rows."""

from dataclasses import dataclass

import numpy as np

from .._backend import Host
from .rows import Rows
from .survey import N_FARTHEST, Survey


@dataclass(frozen=True)
class Draw:
    index: Host
    counts: Host | None  # None if the table is small enough to be taken whole


def draw_rows(rows: Rows, size: int, rng: np.random.Generator) -> Draw:
    given, n = rows.weights, rows.n_counted
    if n <= size + N_FARTHEST:
        return Draw(rows.counted(np.arange(n)), None)
    if given is None or np.ptp(given[given > 0]) == 0:
        return Draw(rows.counted(rng.choice(n, size, replace=False)), np.ones(size))
    return Draw(*np.unique(rng.choice(len(given), size, p=given / given.sum()), return_counts=True))


def with_farthest(survey: Survey, draw: Draw) -> tuple[Host, Host | None, Host | None]:
    """Return sorted row indices with their weights and votes, as `Sample` explains them."""
    given, far = survey.rows.weights, survey.farthest
    if draw.counts is None:
        weights = None if given is None else given[draw.index]
        return draw.index, weights, weights
    fresh, own = ~np.isin(draw.index, far), np.ones(len(far)) if given is None else given[far]
    fair = own * draw.counts.sum() / survey.rows.n_counted
    index, weights = np.r_[draw.index[fresh], far], np.r_[draw.counts[fresh], fair]
    votes, order = (
        np.r_[draw.counts[fresh], np.maximum(np.minimum(own, 1), fair)],
        np.argsort(index),
    )
    return index[order], weights[order], None if given is None else votes[order]
