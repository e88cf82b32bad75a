"""Choosing the number of clusters, among the best candidates for each."""

from typing import NamedTuple

import numpy as np

from . import config
from .boundaries import near_boundary
from .candidates import Candidate
from .evidence import dependence, evidence, shape, stands_clear
from .space import Space

_FEWEST_ROWS = 10


class _Support(NamedTuple):
    dependence: float
    shape: float
    boundary: float  # the share of rows near one


def score_numbers(space: Space, best: dict[int, Candidate]) -> dict[int, float]:
    """Return a score for each number: 0 for one cluster, and at most 0 where there is no evidence.

    A likelihood alone keeps rising with the number on real data, whose groups are never Gaussian.
    So dependence is divided by the share of rows near a boundary, which every needless cut raises.
    """
    columns = space
    scores = {c: evidence(space, candidate.labels, c) for c, candidate in best.items()}
    if space.embedded is not None and (
        space.sample.mostly_zero or any(x.spans_all_columns for x in best.values())
    ):
        space = space.embedded  # the sample's columns hold only a part of such a signal
    backed = {c: _support(space, best[c], c) for c, nats in scores.items() if nats > 0}
    if not any(support.dependence > 0 for support in backed.values()):
        return scores
    for c, support in backed.items():
        scores[c] = max(support.dependence, 0) * 0.05 / (0.05 + support.boundary) / c**0.25
    # Ranks hide how far apart groups are: more of them win if all stand clear and fit better.
    top = max(backed, key=scores.__getitem__)
    for c, support in backed.items():
        fits_better = c > top and support.shape > backed[top].shape > 0
        if fits_better and stands_clear(columns, best[c], config.CLEAR, _FEWEST_ROWS):
            scores[c] = scores[top] * support.shape / backed[top].shape
    return scores


def _support(space: Space, candidate: Candidate, c: int) -> _Support:
    labels = candidate.labels[None]
    return _Support(
        float(dependence(space, labels, c).nats[0]),
        float(shape(space, labels, c, steps=2).nats[0]),
        float(np.average(near_boundary(candidate), weights=space.fair_weights)),
    )
