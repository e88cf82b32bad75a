"""A fitted model of the weighted family."""

from dataclasses import dataclass, replace
from typing import Self

from .._arrays import nearest, one_hot
from .._backend import Array, Host, namespace
from .._rows.blocks import Block
from .._rows.distances import closeness, distances
from .._rows.frame import Frame
from .._rows.rows import Rows
from .._rows.tally import Kernel
from .memberships import Hard, Membership, Possibilistic


@dataclass(frozen=True)
class WeightedModel:
    frame: Frame
    centers: Host  # (c, p), in the frame
    metric: Host  # (p,)
    unit: float  # of the distances that the caller sees
    membership: Membership

    def reordered(self, order: Host) -> Self:
        return replace(self, centers=self.centers[order])

    def labels(self, rows: Rows) -> Kernel:
        centers, metric = rows.put(self.centers), rows.put(self.metric)
        return lambda block: nearest(closeness(block, centers, metric))

    def distances(self, rows: Rows) -> Kernel:
        squared, unit = self._squared(rows), self.unit
        return lambda block: _root(squared(block)).mT * unit

    def memberships(self, rows: Rows) -> Kernel:
        squared, rule = self._squared(rows), self.membership
        assert not isinstance(rule, Hard)
        return lambda block: rule(squared(block))[0].mT

    def pulls(self, rows: Rows) -> Kernel:
        """(2c, n): the hard indicators, then the soft u^m."""
        squared, rule = self._squared(rows), self.membership
        assert not isinstance(rule, Hard)

        def kernel(block: Block) -> Array:
            d = squared(block)
            return namespace(d).concat([one_hot(nearest(d), d.shape[0], d), rule(d)[1]])

        return kernel

    def loss(self, rows: Rows) -> float:
        """Return the weighted sum of squares that the model leaves, in one pass."""
        squared, rule, xp = self._squared(rows), self.membership, rows.place.xp

        def by_row(d: Array) -> Array:
            if isinstance(rule, Hard):
                return namespace(d).min(d, axis=0)
            u, pull = rule(d)
            cost = rule.cost(u) if isinstance(rule, Possibilistic) else 0.0
            return namespace(d).sum(pull * d, axis=0) + cost

        (total,) = rows.sum(
            lambda block: (xp.sum(block.weigh(by_row(squared(block))), keepdims=True),)
        )
        return float(total[0]) * self.unit**2

    def _squared(self, rows: Rows) -> Kernel:
        centers, metric = rows.put(self.centers), rows.put(self.metric)
        return lambda block: distances(block, centers, metric)


def _root(x: Array) -> Array:
    return namespace(x).sqrt(x)
