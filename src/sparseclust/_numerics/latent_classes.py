"""A latent class model of the sample: Gaussian numbers with one variance each, and categories.

It counts a category once, by its log likelihood, where a sum of squares counts each level.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._array.device import Host
from .._array.ops import decay, log_sum_exp, nearest, one_hot
from .._data.blocks import Block
from .._data.one_hot import Indicators
from .likelihood import diagonal_step
from .partitions import agreement, first_best

_ALIKE = 0.94  # the ARI from which two optima are one
_DRAWN_CLASSES = 4  # starts from memberships drawn at random
_FAINT = 0.05  # of a start's memberships, beside even ones
_FAINT_STARTS = 6
_CLASS_STEPS = 24  # of EM; in the first quarter of them every variable counts
_LEVEL_PRICE = 1.0  # nats for each parameter of a category, as in the AIC
_LEVEL_PRIOR = 0.5  # rows, added to each level in each class


class Classes(NamedTuple):
    nats: Host  # (s,): over independent variables, after all prices
    labels: Host  # (s, n)
    numbers: Host  # (s, numbers): the mask of those kept
    categories: Host  # (s, categories): likewise
    share: Host  # (s,): of the kept variables' gains, that the categories have
    breadth: Host  # (s,): the sum of the roots of the gains, which no single variable can lead


@dataclass(frozen=True)
class LatentClasses:
    numbers: Block  # standardised
    floor: Host  # of their variances
    categories: Indicators
    n: float
    n_tested: int

    def optima(self, starts: Host, c: int) -> Classes:
        """Return a few that differ, from partitions (s, n). The first is the most trusted.

        From hard starts, EM finds the likeliest classes, which often rest on two variables that
        repeat each other. From nearly even memberships, it follows what many variables share.
        """
        hard = one_hot(starts, c, self.categories.H)
        rng = np.random.default_rng(0)
        drawn = rng.dirichlet(np.ones(c), (_DRAWN_CLASSES, starts.shape[1])).mT
        faint = _FAINT * hard[:_FAINT_STARTS] + (1 - _FAINT) / c
        even = np.concatenate([faint, drawn], dtype=np.float32)
        found = self.fit(even, _CLASS_STEPS, _CLASS_STEPS // 4)
        likeliest = self.fit(hard, _CLASS_STEPS // 4)
        chosen = [first_best(found.nats), first_best(found.breadth)]
        chosen.append(len(even) + first_best(likeliest.nats))
        found = Classes(*(np.concatenate(x)[chosen] for x in zip(found, likeliest, strict=True)))
        agrees = agreement(found.labels, found.labels)
        return Classes(*(x[~np.triu(agrees >= _ALIKE, 1).any(axis=0)] for x in found))

    def fit(self, memberships: Host, steps: int, unpriced: int = 0) -> Classes:
        """Run EM from memberships (s, c, n): on all variables at first, then on those that pay."""
        c = memberships.shape[1]
        categories = self.categories
        levels = Block(categories.H, self.numbers.weights)
        scale = self.n / levels.n_rows
        overall = levels.sums(levels.mass())[0] / levels.n_rows
        price = _LEVEL_PRICE * (c - 1) * (categories.sizes - 1)
        for done in range(steps):
            n_tested = self.n_tested if done >= unpriced else None
            step = diagonal_step(self.numbers, memberships, self.floor, self.n, n_tested, True)
            counts = levels.sums(levels.weigh(memberships)) * scale
            smoothed = counts + _LEVEL_PRIOR
            totals = np.repeat(categories.totals(smoothed), categories.sizes, axis=-1)
            log_ratios = np.log(smoothed / totals / overall, dtype=np.float32)
            gain = categories.totals((counts * log_ratios).sum(axis=1))
            kept = gain >= np.minimum(price, gain.max(axis=1, keepdims=True))
            kept &= (gain > price) | ~step.kept.any(axis=1, keepdims=True)
            kept |= done < unpriced
            is_used = np.repeat(kept, categories.sizes, axis=-1)[:, None]
            log_odds = step.log_odds + levels.dot(log_ratios * is_used)
            total = log_sum_exp(log_odds)
            memberships = decay(total - log_odds)
        nats = self.n * levels.weigh(total[:, 0]).mean(axis=1, dtype=float) - step.cost
        own = (gain * kept).sum(axis=1)
        share = own / np.maximum(own + (step.gain * step.kept).sum(axis=1), math.ulp(1))
        breadth = np.sqrt(np.maximum(np.c_[gain * kept, step.gain * step.kept], 0)).sum(axis=1)
        return Classes(nats - kept @ price, nearest(-log_odds), step.kept, kept, share, breadth)
