"""The gate: whether more candidates are worth their time.

A small network decides it, from the leader's features and from what is left within its clusters.
If that is independent Gaussian noise, k-means is the right model, even where its groups overlap.
"""

import math

import numpy as np

from .._array.device import Host
from .._array.ops import TINY
from .._data.blocks import Block
from .._data.cluster_stats import ClusterStats
from . import networks
from .pool import Pool
from .space import Space

_COLUMNS = 48  # the best explained


def is_settled(pool: Pool) -> bool:
    is_usable = bool(pool.candidates) and bool(pool.are_usable().any())
    return is_usable and networks.shipped("gate")(gate_inputs(pool))[0] > 0


def gate_inputs(pool: Pool) -> dict[str, float]:
    position, certainty = pool.ranked(1)[0]
    partition = pool.candidates[position].partition
    space = partition.problem.space.inliers
    c = pool.c
    n = space.sample.n_effective
    p = space.sample.n_columns
    explained = ClusterStats.of(Block(space.Z, space.weights), partition.labels, c).between()
    at = np.argsort(-explained.round(4), kind="stable")[:_COLUMNS]
    on_columns = _left_over(space.Z[:, at], partition.labels, space, c)
    P = space.whitened.block.Z if space.embedded is None else space.embedded.Z[:, :20]
    on_axes = _left_over(P, partition.labels, space, c)
    units = np.log(space.standard.slopes(0.0)[at] ** 2 * np.maximum(1 - explained[at], 1e-6))
    chance = (c - 1) / len(partition.draw.index)
    nats = np.log1p(-min(chance, 0.9)) - np.log1p(-np.minimum(partition.explained, 0.99))
    own = {name: x[position] for name, x in pool.inputs().items() if "shortfall" not in name}
    return (
        own
        | {f"columns: {name}": x for name, x in on_columns.items()}
        | {f"axes: {name}": x for name, x in on_axes.items()}
        | {
            "certainty": certainty,
            "candidates": math.log(len(pool.candidates)),
            # However independent Gaussian columns are cut, c clusters tell at most log(c) nats.
            "information": math.log(np.clip(nats.sum() / 2 / math.log(c), 0.1, 20)),
            "uneven noise": math.log(units.std() + 0.05),
            "trimmed": float(partition.problem.space.trimmed.any()),
            "clusters": math.log(min(c, 200)),
            "rows a cluster": math.log(max(n / c, 15)),
            "columns": math.log(min(p, 5000)),
            "values": math.log(min(partition.problem.table.data.n_counted * p, 1e7)),
        }
    )


def _left_over(Y: Host, labels: Host, space: Space, c: int) -> dict[str, float]:
    """How far rows, less their clusters' means, are from independent Gaussian noise."""
    weights = space.sample.draw.fair_weights
    shares = (np.ones(len(Y)) if weights is None else weights).astype(Y.dtype) / len(Y)
    R = Y - ClusterStats.of(Block(Y, shares), labels, c).means[labels]
    R /= np.sqrt(shares @ (R * R) + TINY)
    values, vectors = np.linalg.eigh((R.T * shares) @ R)
    n = max(space.sample.n_effective - c, 1)
    R = np.c_[R, R @ vectors[:, -2:] / np.sqrt(np.maximum(values[-2:], 1e-6))]
    squares = R * R
    error = math.sqrt(6 / n)  # of the skewness; the kurtosis has twice that
    return {
        "correlation": math.log(values[-1] / (1 + math.sqrt(len(values) / n)) ** 2 + 0.01),
        "skewness": math.log1p(np.abs(shares @ (squares * R)).max() / error),
        "kurtosis": math.log1p(np.abs(shares @ (squares * squares) - 3).max() / (2 * error)),
    }
