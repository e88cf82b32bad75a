"""Projections of the sample in which groups may show. k-means on each gives a start.

Among many noise columns, k-means++ on the table itself sees only noise.
"""

import math
from typing import NamedTuple

import numpy as np

from .._array.device import Host
from .._array.ops import one_hot, unit_length
from .._data.principal import generic_basis, principal_scores
from . import config
from .graphs import Graph, half_whitened, neighbor_graph, spectral_embedding
from .space import Space


class Graphs(NamedTuple):
    by_distance: Graph
    by_angle: Graph


def graphs_of(P: Host, c: int, unit_rows: bool) -> Graphs:
    """Return the neighbour graphs of principal scores."""
    n = len(P)
    k = min(int(np.clip(n / c / 3, *config.NEIGHBORS)), n - 1)
    # Between unit rows the first graph would repeat the second, were it not on fewer axes.
    points = unit_length(P[:, : 2 * c + 4]) if unit_rows else P
    return Graphs(_dithered_graph(points, k), _dithered_graph(half_whitened(P), k))


def _dithered_graph(P: Host, k: int) -> Graph:
    """Without a little noise, equal rows would all choose the same few neighbours."""
    noise = 1e-3 * np.median(np.abs(P[:, -1])) + 1e-9
    return neighbor_graph(P + noise * generic_basis(*P.shape), k)


def principal_projections(P: Host, c: int) -> dict[str, Host]:
    return {
        "leading": P[:, : c - 1],
        "direction": unit_length(half_whitened(P)[:, : 2 * c + 4]),
    }


def graph_projections(graphs: Graphs, c: int) -> dict[str, Host]:
    return {
        "graph": spectral_embedding(graphs.by_distance, c),
        "angle graph": spectral_embedding(graphs.by_angle, c),
    }


def column_projections(space: Space, c: int) -> dict[str, Host]:
    """Project on the columns with two modes, the clumpy, the wide and the correlated ones."""
    shapes = space.shapes
    few = max(c, math.ceil(math.sqrt(space.sample.n_columns)))
    two_modes = np.argsort(-(shapes.skewness**2 + 1) / shapes.kurtosis, kind="stable")
    continuous = two_modes[np.argsort(shapes.tied[two_modes] > 0.5, kind="stable")]
    clumpy = np.argsort(-shapes.clumpiness, kind="stable")
    n_clumpy = np.count_nonzero(shapes.clumpiness > shapes.clumpiness.max() / 3)
    subsets = {
        "two modes": continuous[: 2 * few],
        "clumpy": clumpy[: min(max(n_clumpy, 1), few)],
        "wide": np.argsort(-space.standard.slopes(0.0), kind="stable")[:few],
        "correlated": _correlated(space.Z, continuous[: config.PAIRED_COLUMNS])[:few],
    }
    return {
        name: principal_scores(space.Z[:, columns], space.weights, c - 1)
        for name, columns in subsets.items()
    }


def _correlated(Z: Host, columns: Host) -> Host:
    """Return those of the columns that follow another beyond chance, closest first.

    A few such columns among hundreds are too weak to turn a principal axis.
    """
    Y = Z[:, columns]
    correlations = np.abs(Y.T @ Y) / len(Y)
    np.fill_diagonal(correlations, 0)
    closest = correlations.max(axis=0)
    chance = -math.expm1(-5 * math.log(len(columns) + 1) / len(Y))
    order = np.argsort(-closest, kind="stable")
    return columns[order[: max(np.count_nonzero(closest**2 > chance), 2)]]


class AxisProjections(NamedTuple):
    """Single whitened axes and windows of them, each with the axes that EM may then use."""

    projections: list[Host]
    n_axes: Host


def axis_projections(space: Space, c: int) -> AxisProjections:
    """Project on whitened axes: groups behind correlated noise come after its axes."""
    P = space.whitened.block.Z
    Z = space.Z
    q = min(P.shape[1], 12)
    # An axis carries whatever its signal resembles by chance; its heaviest columns do not.
    loadings = P[:, :q].T @ Z
    least = np.sort(np.abs(loadings), axis=1)[:, -math.ceil(math.sqrt(Z.shape[1])), None]
    lines = Z @ np.where(np.abs(loadings) >= least, loadings, 0).T
    windows = [(0, c + 1), (0, 2 * c + 2)]
    windows += [(j, j + c - 1) for j in (1, 2, 3) if 1 < c - 1 <= P.shape[1] - j]
    projections = [lines[:, j : j + 1] for j in range(q)] + [P[:, a:b] for a, b in windows]
    n_axes = np.r_[np.arange(q) + c + 1, [b + (a > 0) for a, b in windows]]
    return AxisProjections(projections, n_axes)


def most_separated(space: Space, labels: Host, n_axes: Host, c: int) -> Host:
    """Return the best partition (n,) that EM with one shared covariance reaches from these."""
    first = space.whitened.separation(labels, c, n_axes, steps=4)
    leaders = np.argsort(-first.nats, kind="stable")[:4]
    last = space.whitened.separation(first.labels[leaders], c, n_axes[leaders], steps=12)
    return last.labels[last.nats.argmax()]


def consensus_projection(labels: Host, c: int) -> Host:
    """Project on how often rows share a cluster in the partitions (s, n)."""
    indicators = one_hot(labels, c, np.empty(0, np.float32)).reshape(-1, labels.shape[1])
    return principal_scores(indicators.T, None, c)
