"""One fit of the sample as the judge sees it, whichever family made it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import pdist, squareform

from .._arrays import TINY, at_least, decay, download, nearest, one_hot, upload
from .._backend import Array, Host, namespace
from .._rows.blocks import Block
from .._rows.distances import closeness
from .judge import Judge

_CHANCE = 15.0  # nats of separation that a search finds in a Gaussian cloud
_BATCH = 1 << 18  # partitions x clusters x rows


@dataclass(frozen=True)
class Partition:
    judge: Judge
    labels: Array  # (1, n)
    Z: Array  # (n, p): the judge's rows under the fit's scaling
    centers: Array  # (c, p)
    metric: Array  # (p,)

    @property
    def c(self) -> int:
        return int(self.centers.shape[0])

    @cached_property
    def evidence(self) -> float:
        return self.judge.evidence(self.labels, self.c) if self.c > 1 else 0.0

    @cached_property
    def dependence(self) -> float:
        return float(self.judge.dependence(self.labels, self.c, steps=1).nats[0])

    @cached_property
    def shape(self) -> float:
        return float(self.judge.shape(self.labels, self.c).nats[0])

    @cached_property
    def boundary(self) -> tuple[Host, Host]:
        """Each cluster's share of all rows, and that of its rows near a boundary.

        Halving a Gaussian leaves about a fifth of its rows near the cut.
        """
        xp, (own, margin) = namespace(self.Z), self._margins()
        margin = xp.where(own > 0, math.inf, margin)
        between = squareform(pdist(download(self.centers * xp.sqrt(self.metric)), "sqeuclidean"))
        apart = xp.sum((upload(between, own) @ own) * one_hot(nearest(margin), self.c, own), axis=0)
        near = decay((xp.min(margin, axis=0) / at_least(apart, TINY) / 0.4) ** 2)
        own = self._block.weigh(own) / self._block.n_rows
        return download(xp.sum(own, axis=-1)), download(own @ near)

    def stands_clear(self, clearance: float, fewest_rows: float) -> bool:
        """Tell whether every cluster is this many of its standard deviations from every boundary.

        Halving a Gaussian gives 1.32, and halving a uniform 1.73. A discrete or mostly-zero column
        can be cut cleanly, so it proves nothing.
        """
        xp, (own, margin), metric = namespace(self.Z), self._margins(), download(self.metric)
        sample, own = self.judge.sample, self._block.weigh(own)
        discrete = np.maximum(sample.standard.floor, sample.profile.tied > 0.25)
        mass = xp.sum(own, axis=1, keepdims=True)
        if download(mass).min() < fewest_rows or metric @ discrete > 0.01 * metric.sum():
            return False
        others = ~np.eye(self.c, dtype=bool)
        mean, square = (download(own / mass @ x.mT)[others] for x in (margin, margin * margin))
        return bool((mean > clearance * np.sqrt(np.maximum(square - mean**2, 0))).all())

    @property
    def _block(self) -> Block:
        return Block(self.Z, self.judge.sample.weights)

    def _margins(self) -> tuple[Array, Array]:
        """Return indicators of the nearest centre, and how much farther each centre is: (c, n)."""
        d = closeness(self._block, self.centers, self.metric)
        return one_hot(nearest(d), self.c, d), d - namespace(d).min(d, axis=0)


def merits(partitions: Sequence[Partition]) -> Host:
    """Return dependence x separation / sqrt(boundary share), for partitions of the same rows.

    A cut of one column lacks the first, and a cut of correlated noise the second.
    """
    first = partitions[0]
    xp, c, size = (
        namespace(first.labels),
        first.c,
        max(_BATCH // (first.c * first.labels.shape[1]), 1),
    )
    batches = (
        xp.concat([x.labels for x in partitions[at : at + size]])
        for at in range(0, len(partitions), size)
    )
    dependence, values, ranks = np.hstack([first.judge.support(labels, c) for labels in batches])
    share, near = np.stack([x.boundary for x in partitions], axis=1)
    # No credit for a short boundary that comes of leaving most clusters tiny.
    balance = np.maximum((1 - (share**2).sum(axis=1)) / (1 - 1 / c), 1e-9)
    # Chance is allowed for because principal axes can miss groups; not once they have shown some.
    shown = (np.minimum(values, ranks)[dependence > 0] > _CHANCE).any()
    chance = _CHANCE / 3 if shown else _CHANCE
    return dependence * np.sqrt(
        (values + chance) * (ranks + chance) / (near.sum(axis=1) / balance + 0.05)
    )
