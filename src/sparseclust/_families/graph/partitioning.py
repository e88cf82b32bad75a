"""The clusters of one graph: the tree's, unless those of k-means cut fewer links."""

import math
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..._array.device import Host
from ..._numerics import kmeans
from .cuts import are_unlinked, crossing, modularity, polished
from .splits import Branches, Split, refinements
from .views import FEW_COLUMNS

_FEE = 0.02  # of the crossing of k-means
_GUESS = 6  # clusters of the k-means that sets the fee, if their number is open
_POLISH_STEPS = 15
_PLAINLY_FEWER = 3.0  # times fewer links than k-means cuts, which no cloud gives
_RESOLUTION = 0.3  # of the modularity
_THIN = 0.12  # the crossing of k-means, below which the rows lie on curves and sheets
_PLAIN_JUMP = 1.7  # times the cost of all splits so far, from which the later ones are mere cuts
_STRAY = 0.05  # of the crossing of k-means, below which the costs of splits are all alike


class Found(NamedTuple):
    labels: Host  # of the prototypes
    fee: float
    shape_evidence: float  # like log odds, that these are groups which centres cannot hold
    scores: dict[int, float]  # of the numbers that were tried


def partition(
    branches: Branches, points: Host, c: int | None, most: int, rival: Host | None
) -> Found:
    """Take the prototypes as points, and their labels under k-means if those are at hand."""
    graph = branches.graph
    whole = np.zeros(len(points), int)
    usual = crossing(graph, _of_kmeans(branches, points, c or _GUESS, rival if c else None)[1])
    fee = _FEE * usual
    steps = list(islice(refinements(branches, whole, fee), c - 1 if c else most))
    if c is not None and len(steps) < c - 1 and branches.least > branches.mass.min():
        return partition(replace(branches, least=branches.least / 2), points, c, most, rival)
    if not steps:
        return Found(whole, fee, -math.inf, {})
    scores = {} if c else _scores(branches, steps, usual, points.shape[1] <= FEW_COLUMNS)
    scores = {k: x for k, x in scores.items() if k <= most}

    def found(c: int) -> Found:
        own = _polished(branches, steps[min(c - 1, len(steps)) - 1][0], _POLISH_STEPS)
        other, moved = _of_kmeans(branches, points, c, rival)
        ratio = crossing(graph, moved) / crossing(graph, own)
        sizes = np.bincount(other, branches.mass)
        labels = other if len(sizes) == c and sizes.min() >= branches.least and ratio < 1 else own
        # One column holds no shape, and its chain of links breaks at every chance gap.
        evidence = 3 * math.log(ratio / _PLAINLY_FEWER) if points.shape[1] > 1 else -math.inf
        return Found(labels, fee, evidence, scores)

    best = found(c or max(scores, key=scores.__getitem__))
    if rival is None or best.shape_evidence > 0:
        return best
    # If k-means has found unlinked groups, only a shape is a reason to split them.
    k = len(np.unique(rival))
    if k in scores and k <= best.labels.max() and are_unlinked(graph, rival):
        return found(k)._replace(scores=scores | {k: max(scores.values()) + 1e-9})
    return best


def _of_kmeans(branches: Branches, points: Host, c: int, labels: Host | None) -> tuple[Host, Host]:
    """Return the labels of k-means, and the same once they are polished."""
    if labels is None or len(np.unique(labels)) != c:
        labels = kmeans.cluster([points], branches.mass, min(c, len(points)))[0]
    labels = np.unique(labels, return_inverse=True)[1]
    return labels, polished(branches.graph, labels, 2 * _POLISH_STEPS)


def _polished(branches: Branches, labels: Host, steps: int) -> Host:
    moved = polished(branches.graph, labels, steps)
    return moved if np.bincount(moved, branches.mass).min() >= branches.least else labels


def _scores(
    branches: Branches, steps: list[tuple[Host, Split]], usual: float, may_be_thin: bool
) -> dict[int, float]:
    """Rate each number by its modularity. That cuts a ring into arcs, so there a jump decides."""
    scores = np.array([modularity(branches.graph, labels, _RESOLUTION) for labels, _ in steps])
    costs = np.array([split.bare_cost for _, split in steps]) + _STRAY * usual
    jumps = np.minimum.accumulate(costs[::-1])[::-1][1:] / np.maximum.accumulate(costs)[:-1]
    if may_be_thin and usual < _THIN and jumps.max(initial=0) > _PLAIN_JUMP:
        scores = np.log(np.r_[jumps, jumps.min()])
    return dict(enumerate(scores.tolist(), 2))
