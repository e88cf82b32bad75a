"""Scores that compare partitions of the sample across starts, scalings and families.

The objectives cannot: cutting one Gaussian column in half explains 64% of its variance, so they
prefer such a cut to real groups whose signal is spread thin.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import pdist, squareform

from .._arrays import TINY, download, floats, one_hot, pick, upload
from .._backend import Array, Host, namespace, to_host
from .._rows.blocks import Block
from .._rows.principal import principal_scores
from .._rows.sample import Sample
from .bic import Saving, saving
from .separation import Whitened, whiten

_DIP = 2.0  # the z-score of a valley that counts


@dataclass(frozen=True)
class Judge:
    """Partitions are (s, n) labels of the sample's rows."""

    sample: Sample

    def dependence(self, labels: Array, c: int, steps: int = 2) -> Saving:
        """Score on normal scores, where only the dependence between columns is left to explain."""
        block = Block(self.sample.profile.scores, self.sample.votes)
        return saving(block, labels, c, 0.01, self.sample.n, self.sample.n_columns, steps)

    def shape(self, labels: Array, c: int) -> Saving:
        """Score on the standardised columns, which also sees groups in one column or on a grid."""
        floor = upload(np.maximum(self.sample.standard.floor, 1e-6), self.sample.Z)
        return saving(self._standardised, labels, c, floor, self.sample.n, self.sample.n_columns)

    def support(self, labels: Array, c: int) -> Host:
        """Return (3, s) nats: the dependence, and the separation of the values and of the ranks."""
        xp, dependence = namespace(labels), self.dependence(labels, c, steps=1)
        if (dependence.nats <= 0).all():
            return np.zeros((3, labels.shape[0]))
        # What a few rows save alone, such as documents with the same boilerplate, is discounted.
        by_row = dependence.by_row
        high = xp.sort(by_row, axis=-1, stable=False)[:, int(0.95 * (by_row.shape[1] - 1)), None]
        spread, whole = (download(xp.sum(x, axis=-1)) for x in (xp.minimum(by_row, high), by_row))
        breadth = np.clip(spread / np.maximum(whole, TINY), 0.02, 1)
        separations = [scores.separation(labels, c) for scores in (self.values, self.ranks)]
        return np.maximum([dependence.nats * np.sqrt(breadth), *separations], 0)

    def evidence(self, labels: Array, c: int) -> float:
        """Return the nats that speak for groups in one partition (1, n); at most 0 if none do."""
        dependence = self.dependence(labels, c)
        nats = float(dependence.nats[0])
        if nats > 0:
            apart = self._separation_in(self._standardised.Z, _kept(dependence), labels, c)
            if apart <= 0 and self.sample.bent.frame.bent.any():
                # A few wild values can swamp the straight columns.
                apart = self._separation_in(self.sample.bent.Z, _kept(dependence), labels, c)
            if apart > 0:
                return nats
            nats = apart
        shape = self.shape(labels, c)
        return (
            float(shape.nats[0])
            if shape.nats[0] > 0 and self._valley(labels, c, _kept(shape)) > _DIP
            else nats
        )

    @cached_property
    def values(self) -> Whitened:
        return whiten(self.sample.scores("asinh"), self.sample.votes, self.sample.n)

    @cached_property
    def ranks(self) -> Whitened:
        return whiten(self.sample.scores("ranks"), self.sample.votes, self.sample.n)

    @cached_property
    def _standardised(self) -> Block:
        space = self.sample.standard.space
        Z = (self.sample.Z - space.mean) / namespace(space.mean).sqrt(space.variance)
        return Block(Z, self.sample.weights)

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self.sample.seed + 1)

    def _separation_in(self, Z: Array, columns: Host, labels: Array, c: int) -> float:
        """Return the separation on these columns alone, where a weak signal is not diluted."""
        weights = self.sample.weights
        scores = principal_scores(pick(Z, columns, axis=1), weights, c - 1, self._rng())
        cloud = whiten(scores, weights, self.sample.n, trim=0)
        return float(
            cloud.separation(labels, c, np.unique([1, cloud.block.Z.shape[1]]), price=0.5)[0]
        )

    def _valley(self, labels: Array, c: int, columns: Host) -> float:
        """Return the largest z-score of a dip in the rows halfway from a centre to its nearest."""
        xp, Y = namespace(labels), pick(self._standardised.Z, columns, axis=1)
        # Spread discrete values over their step, or every gap between two of them is a valley.
        step = np.sqrt(2 * math.pi * self.sample.standard.floor[columns])
        block = Block(
            Y + upload(step * (self._rng().random(Y.shape) - 0.5), Y), self.sample.weights
        )
        members = block.weigh(one_hot(labels[0, :], c, Y))
        mass = download(xp.sum(members, axis=-1))
        centers = download(block.sums(members))[mass > 0] / mass[mass > 0, None]
        if len(centers) < 2:
            return -math.inf
        lines = (
            centers[np.argsort(squareform(pdist(centers)), axis=1, kind="stable")[:, 1]] - centers
        )
        lines /= np.maximum((lines**2).sum(axis=1, keepdims=True), TINY)
        along = block.dot(upload(lines, Y)) - upload((lines * centers).sum(axis=1)[:, None], Y)
        here, middle, there = (
            download(xp.sum(block.weigh(floats(xp.abs(along - at) < 1 / 6, Y)), axis=-1))
            for at in (0.0, 0.5, 1.0)
        )
        ends = np.minimum(here, there)
        return float(((ends - middle) / np.sqrt(ends + middle + 1)).max())


def _kept(score: Saving) -> Host:
    return np.flatnonzero(to_host(score.kept)[0])
