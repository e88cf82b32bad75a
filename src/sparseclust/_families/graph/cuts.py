"""Partitions of a graph: how many links they cut, and moves that cut fewer."""

import numpy as np
from scipy import sparse

from ..._array.device import Host
from ..._numerics.graphs import Graph

_HARDLY_ANY = 1e-3  # of the links
_STRAY_LINKS = 3.0  # that chance alone may add to a cut, or spare it
_MOVING = 0.7  # of the nodes in one step; if all moved, two neighbours could swap for ever


def between(graph: Graph, labels: Host) -> Host:
    """Return the weight (c, c) of the links from each cluster to each."""
    members = sparse.csr_array((np.ones(len(labels)), labels, np.arange(len(labels) + 1)))
    return (members.T @ graph @ members).toarray()


def crossing(graph: Graph, labels: Host) -> float:
    """Return the weight of the links that join two clusters, over what chance would give."""
    links = between(graph, labels)
    volumes = links.sum(axis=0)
    by_chance = volumes.sum() - volumes @ volumes / volumes.sum()
    return float((volumes.sum() - links.trace() + _STRAY_LINKS) / (by_chance + _STRAY_LINKS))


def are_unlinked(graph: Graph, labels: Host) -> bool:
    links = between(graph, labels)
    return bool(links.trace() >= (1 - _HARDLY_ANY) * links.sum())


def modularity(graph: Graph, labels: Host, resolution: float) -> float:
    links = between(graph, labels) / graph.sum()
    return float(links.trace() - resolution * (links.sum(axis=0) ** 2).sum())


def polished(graph: Graph, labels: Host, steps: int) -> Host:
    """Move nodes while that lowers the normalised cut. No cluster is emptied."""
    c = int(labels.max()) + 1
    degree = graph.sum(axis=1) + 1e-12
    rng = np.random.default_rng(0)
    for _ in range(steps):
        members = np.eye(c, dtype=np.float32)[labels]
        into = graph @ members
        volumes = degree @ members + 1e-12
        inside = (members * into).sum(axis=0)
        gain = 2 * into / (degree[:, None] * volumes) - inside / volumes**2
        best = np.where(into > 0, gain, -np.inf).argmax(axis=1)
        moved = np.where((rng.random(len(labels)) < _MOVING) & into.any(axis=1), best, labels)
        if (moved == labels).all() or not np.bincount(moved, minlength=c).all():
            break
        labels = moved
    return labels
