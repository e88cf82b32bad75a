"""The score predicts the ARI, which hardly sees a small cluster. These are judged apart."""

import numpy as np

from .._array.device import Host
from . import config
from .candidates import Candidate
from .evidence import dependence
from .partitions import agreement
from .space import Space


def with_best_small_clusters(space: Space, chosen: Candidate, rivals: list[Candidate]) -> Candidate:
    """Among partitions that differ in small clusters alone, follow the columns' dependence.

    A rare group lies far out in several columns at once, and the tail of a skewed column in one.
    """
    if not _in_small_cluster(chosen).any():
        return chosen
    alike = [chosen, *(rival for rival in rivals if _share_large_clusters(chosen, rival))]
    labels = np.array([candidate.labels for candidate in alike])
    nats = np.maximum(dependence(space, labels, len(chosen.centers)).nats, 0)
    return alike[np.argmax(nats >= nats.max() - config.SMALL_CLUSTER_LEAD)]


def _in_small_cluster(candidate: Candidate) -> Host:
    labels = candidate.labels
    even_share = len(labels) / len(candidate.centers)
    return np.bincount(labels)[labels] < config.SMALL_CLUSTER * even_share


def _share_large_clusters(first: Candidate, second: Candidate) -> bool:
    large = ~(_in_small_cluster(first) | _in_small_cluster(second))
    agrees = agreement(first.labels[None, large], second.labels[None, large], len(first.centers))
    return bool(agrees[0, 0] >= config.SAME)
