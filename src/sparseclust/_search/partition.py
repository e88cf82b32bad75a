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

        Halving a Gaussian gives 1.32, and halving a uniform 1.73. A discrete column can be cut
        cleanly anywhere, so it proves nothing.
        """
        xp, (own, margin), metric = namespace(self.Z), self._margins(), download(self.metric)
        own = self._block.weigh(own)
        mass = xp.sum(own, axis=1, keepdims=True)
        if (
            download(mass).min() < fewest_rows
            or metric @ self.judge.sample.standard.floor > 0.01 * metric.sum()
        ):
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
    """Return the judge's merit of partitions of the same rows into the same number of clusters."""
    first = partitions[0]
    share, near = np.stack([x.boundary for x in partitions], axis=1)
    # No credit for a short boundary that comes of leaving most clusters tiny.
    balance = np.maximum((1 - (share**2).sum(axis=1)) / (1 - 1 / first.c), 1e-9)
    labels = namespace(first.labels).concat([x.labels for x in partitions])
    return first.judge.merit(labels, first.c, near.sum(axis=1) / balance)
