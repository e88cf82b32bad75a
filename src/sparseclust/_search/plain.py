"""Whether a partition leaves the pool nothing to find."""

import math

import numpy as np

from .._array.device import Host
from .._array.ops import TINY
from .._data.blocks import Block
from .._data.cluster_stats import ClusterStats
from . import config
from .candidates import Candidate
from .evidence import clearances, dependence, is_discrete
from .sketch import Sketch
from .space import Space

_CHANCE = 4.0  # standard errors


def is_plain(sketch: Sketch, space: Space, candidate: Candidate) -> bool:
    """Tell whether the clusters are real, with nothing but independent Gaussian noise inside.

    k-means is then the right model, even where its groups overlap.
    """
    c = len(candidate.centers)
    labels = candidate.labels
    n_signal = sketch.projection.n_signal if sketch.projection and sketch.n_axes else None
    # Many weak axes in even noise are groups spread thin, which only so many rows can show.
    is_thin = n_signal is not None and 4 * n_signal >= max(c, 8) and _has_even_noise(sketch)
    has_signal = is_thin or (sketch.is_telling and n_signal != 0)
    if not has_signal or sketch.fewest_rows <= config.STRAY_NEIGHBOR:
        return False
    if is_discrete(space, candidate) or _leaves_an_axis(sketch, space):
        return False
    weights = np.ones(space.n_rows) if space.fair_weights is None else space.fair_weights
    shares = (weights / weights.sum()).astype(space.Z.dtype)
    R = _residuals(space.Z, labels, shares, c)
    values, vectors = np.linalg.eigh((R.T * shares) @ R)
    n = space.sample.n_effective - c
    if values[-1] > config.LEFT_OVER * (1 + math.sqrt(len(values) / max(n, 1))) ** 2:
        return False
    if not _is_gaussian(R, shares, n, config.SKEWNESS, config.KURTOSIS):
        return False
    if c > config.FULL_POOL_CLUSTERS:
        # So many cuts of noise stand as clear as groups that touch, but leave uneven variances.
        return _has_even_noise(sketch)
    nearest = clearances(space, candidate).min(axis=1)[np.unique(labels)]
    if np.median(nearest) < config.NO_CUT and not is_thin:
        return False
    if nearest.min() < config.NO_CUT:
        # k-means halves a large group rather than give a rare one a cluster. That one is a tail.
        tails = R @ vectors[:, -3:]
        if space.embedded is not None:
            tails = np.c_[tails, space.embedded.Z]
        return _is_gaussian(_residuals(tails, labels, shares, c), shares, n, math.inf, 0.0)
    return bool(space.embedded is not None or dependence(space, labels[None], c).nats[0] > 0)


def _has_even_noise(sketch: Sketch) -> bool:
    within = np.sqrt(sketch.variance * (1 - sketch.explained))
    return sketch.scaling.name is None and bool(within.max() <= config.SAME_SPREAD * within.min())


def _leaves_an_axis(sketch: Sketch, space: Space) -> bool:
    """Tell whether, over all columns, some principal axis varies too much within the clusters."""
    projection = sketch.projection
    if projection is None or space.embedded is None:
        return False
    stats = sketch.stats[0]
    between = ClusterStats(stats.mass, stats.means @ projection.axes.vectors.T).between()
    return bool((projection.axes.values - between).max() > config.LEFT_OVER * projection.noise_edge)


def _residuals(Z: Host, labels: Host, shares: Host, c: int) -> Host:
    """Return the rows less their clusters' means, with unit variance in each column."""
    means = ClusterStats.of(Block(Z, shares), labels, c).means
    R = Z - means[labels]
    return R / np.sqrt(shares @ (R * R) + TINY)


def _is_gaussian(R: Host, shares: Host, n: float, skewness: float, kurtosis: float) -> bool:
    squares = R * R
    error = _CHANCE * math.sqrt(6 / max(n, 1))  # of the skewness; the kurtosis has twice that
    skewed = np.abs(shares @ (squares * R)) > skewness + error
    tailed = np.abs(shares @ (squares * squares) - 3) > kurtosis + 2 * error
    return not (skewed | tailed).any()
