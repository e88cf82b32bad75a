"""A fitted mixture."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._arrays import log_sum_exp, nearest
from .._backend import Array, Host, namespace
from .._rows.blocks import Block
from .._rows.frame import Frame
from .._rows.rows import Rows, Sums
from .._rows.tally import Kernel
from .densities import Components, Density
from .memberships import fuzzy_memberships
from .outliers import THRESHOLD, outlier_score


@dataclass(frozen=True)
class MixtureModel:
    frame: Frame
    centers: Host  # (c, p), in the frame
    spread: Host  # (p,) or (c, p, p)
    proportions: Host
    df: float
    m: float
    outlier_scale: Host  # (2, c)

    def reordered(self, order: Host) -> Self:
        return replace(
            self,
            centers=self.centers[order],
            spread=self.spread if self.spread.ndim == 1 else self.spread[order],
            proportions=self.proportions[order],
            outlier_scale=self.outlier_scale[:, order],
        )

    def components(self, rows: Rows) -> Components:
        means, spread, proportions = (
            rows.put(x[None]) for x in (self.centers, self.spread, self.proportions)
        )
        return Components(means, spread, proportions, np.array([self.df]))

    def labels(self, rows: Rows) -> Kernel:
        scores = self._scores(rows)
        return lambda block: nearest(-scores(block))

    def distances(self, rows: Rows) -> Kernel:
        density = Density(self.components(rows))
        return lambda block: density.distances(block)[0, ...].mT ** 0.5

    def memberships(self, rows: Rows) -> Kernel:
        scores, m = self._scores(rows), self.m
        return lambda block: fuzzy_memberships(scores(block), m)[0].mT

    def outlier_scores(self, rows: Rows) -> Kernel:
        density, scale = Density(self.components(rows)), rows.put(self.outlier_scale)
        return lambda block: outlier_score(density.distances(block)[0, ...], scale)

    def verdicts(self, rows: Rows) -> Callable[[Block], Sums]:
        """Labels, memberships and the mask of outliers, from one evaluation of the distances."""
        density, scale, m = Density(self.components(rows)), rows.put(self.outlier_scale), self.m

        def kernel(block: Block) -> Sums:
            d = density.distances(block)
            scores = density.scores(d)[0, ...]
            return (
                nearest(-scores),
                fuzzy_memberships(scores, m)[0].mT,
                outlier_score(d[0, ...], scale) > THRESHOLD,
            )

        return kernel

    def log_densities(self, rows: Rows) -> Kernel:
        """(n,) log densities in the caller's units, over the columns that varied in training."""
        scores, frame, bent = self._scores(rows), self.frame, self.frame.bent
        constant = float(
            np.log(frame.scale).sum() + np.log(frame.knee[bent] * frame.spread[bent]).sum()
        )
        at = rows.place.put(np.flatnonzero(bent), "int64")
        level, spread, ones = (
            rows.put(x) for x in (frame.level[bent], frame.spread[bent], np.ones((1, bent.sum())))
        )

        def kernel(block: Block) -> Array:
            density = log_sum_exp(scores(block)) - constant
            if at.shape[0]:
                density = density - block.select(at).mapped(_log_cosh, level, spread).dot(ones)
            return density[0, :]

        return kernel

    def _scores(self, rows: Rows) -> Kernel:
        density = Density(self.components(rows))
        return lambda block: density.scores(density.distances(block))[0, ...]


def _log_cosh(Z: Array, level: Array, spread: Array) -> Array:
    """Return the log of how much a bend compresses at the bent values Z."""
    xp, angle = namespace(Z), level + spread * Z
    return xp.logaddexp(angle, -angle) - float(np.log(2))
