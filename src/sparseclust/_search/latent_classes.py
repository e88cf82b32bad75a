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
from . import config
from .likelihood import diagonal_step


class Classes(NamedTuple):
    nats: Host  # (s,): over independent variables, after all prices
    labels: Host  # (s, n)
    numbers: Host  # (s, numbers): the mask of those kept
    categories: Host  # (s, categories): likewise
    share: Host  # (s,): of the kept variables' gains, that the categories have


@dataclass(frozen=True)
class LatentClasses:
    numbers: Block  # standardised
    floor: Host  # of their variances
    categories: Indicators
    n: float
    n_tested: int

    def fit(self, labels: Host, c: int, steps: int) -> Classes:
        """Run EM from partitions (s, n), on the variables that pay."""
        categories = self.categories
        levels = Block(categories.H, self.numbers.weights)
        scale = self.n / levels.n_rows
        overall = levels.sums(levels.mass())[0] / levels.n_rows
        price = config.LEVEL_PRICE * (c - 1) * (categories.sizes - 1)
        memberships = one_hot(labels, c, categories.H)
        for _ in range(steps):
            step = diagonal_step(self.numbers, memberships, self.floor, self.n, self.n_tested, True)
            counts = levels.sums(levels.weigh(memberships)) * scale
            smoothed = counts + config.LEVEL_PRIOR
            totals = np.repeat(categories.totals(smoothed), categories.sizes, axis=-1)
            log_ratios = np.log(smoothed / totals / overall, dtype=np.float32)
            gain = categories.totals((counts * log_ratios).sum(axis=1))
            kept = gain >= np.minimum(price, gain.max(axis=1, keepdims=True))
            kept &= (gain > price) | ~step.kept.any(axis=1, keepdims=True)
            is_used = np.repeat(kept, categories.sizes, axis=-1)[:, None]
            log_odds = step.log_odds + levels.dot(log_ratios * is_used)
            total = log_sum_exp(log_odds)
            memberships = decay(total - log_odds)
        nats = self.n * levels.weigh(total[:, 0]).mean(axis=1, dtype=float) - step.cost
        own = (gain * kept).sum(axis=1)
        share = own / np.maximum(own + (step.gain * step.kept).sum(axis=1), math.ulp(1))
        return Classes(nats - kept @ price, nearest(-log_odds), step.kept, kept, share)
