"""The verdict: are these clusters separate groups, or slices of one cloud?

A small network weighs the signs. `verdict.json` holds its numbers, and `bench/train_verdict.py`
fits them.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._array.device import Host
from .._array.ops import one_hot
from .._search import networks
from .._search.sample import Sample
from .._search.space import Space
from .signs import Clustered, Signs, against_cloud, signs

_CERTAIN = 20.0  # the log odds of clusters that are each one row many times over
_BEYOND_DOUBT = 4.0  # the log odds from which no cloud need be simulated
_TOUCHING = 2.4  # the clearance below which about 1% of two clusters' rows cross their boundary
_RELATED_CLASSES = 25.0  # nats of a latent class model, which independent categories stay below


class Verdict(NamedTuple):
    evidence: float  # the log odds of groups against one cloud
    touching: Host | None  # (k, 2): the pairs of clusters that run into each other


def verdict(space: Space, labels: Host, scaling: str | None) -> Verdict:
    """Judge the labels (n,) that a model under this scaling gives the sample."""
    labels = labels[~space.copies]
    space = space.without_copies
    filled, first, own = np.unique(labels, return_index=True, return_inverse=True)
    if len(filled) == 1:
        return Verdict(0.0, np.empty((0, 2), int))
    X = space.sample.X
    # The values of a single column may be no more than its rounding.
    if X.shape[1] > 1 and len(X) >= 4 * len(filled) and np.array_equal(X, X[first[own]]):
        return Verdict(_CERTAIN, np.empty((0, 2), int))
    evidence = -math.inf
    for partition in views(space, labels, scaling):
        found = signs(partition)
        odds = log_odds(found)
        if odds < _BEYOND_DOUBT:
            odds = log_odds(found | against_cloud(partition))
        if odds > evidence:
            evidence = odds
            best = partition
        if evidence > 0:
            break
    has_all = len(best.variables) == len(best.columns)
    margin = (best.valleys if has_all else best.valleys_in(best.columns)).margin
    return Verdict(evidence, filled[np.argwhere(np.triu(margin < _TOUCHING, 1))])


def views(space: Space, labels: Host, scaling: str | None) -> Iterator[Clustered]:
    """Yield the partition in the sample's columns, and on axes over all if those lack some."""
    filled, labels = np.unique(labels, return_inverse=True)
    curve = scaling if scaling in ("asinh", "log", "damped") else "standard"
    yield Clustered(_with_graded_categories(space, labels), labels, len(filled), curve)
    if space.embedded is not None:
        yield Clustered(space.embedded, labels, len(filled), "standard")


def _with_graded_categories(space: Space, labels: Host) -> Space:
    """Give each category one column, with its levels ranked by a correspondence analysis.

    Answers from "disagree" to "agree" are then judged as their grades would be.
    """
    if not space.is_level.any():
        return space
    categories = space.latent_classes.categories
    members = one_hot(labels, int(labels.max()) + 1, categories.H)
    if space.latent_classes.fit(members[None], steps=1).nats[0] < _RELATED_CLASSES:
        return space  # to rank the levels of independent categories would make them agree
    first = np.flatnonzero(np.diff(space.variables, prepend=-1))
    X = space.sample.X[:, first].astype(float)
    grades = []
    for H in np.split(categories.H, categories.starts[1:], axis=1):
        table = (members @ H).astype(float)
        expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / len(H)
        axis = np.linalg.svd((table - expected) / np.sqrt(expected), full_matrices=False)[2][0]
        scores = axis / np.sqrt(table.sum(axis=0))
        grades.append(H @ np.argsort(np.argsort(scores * np.sign(scores[np.abs(scores).argmax()]))))
    X[:, space.is_level[first]] = np.transpose(grades)
    sample = replace(
        space.sample,
        X=X,
        columns=space.sample.columns[first],
        totals=Sample.of(X, X.shape[1]).totals + np.array([0, 0, 1]),
        n_columns=space.sample.n_columns - len(space.variables) + len(first),
        categories=None,
    )
    return Space(sample, space.most_clusters)


def log_odds(found: Signs) -> float:
    """A sign that could not be taken counts as 0."""
    return float(networks.shipped("verdict")(defaultdict(float, found))[0])
