"""The score predicts the ARI, which hardly sees a small cluster. These are judged apart."""

import numpy as np

from .._array.device import Host
from . import config
from .candidates import Candidate
from .evidence import clearances, dependence
from .partitions import agreement
from .space import Space


def with_best_small_clusters(space: Space, chosen: Candidate, rivals: list[Candidate]) -> Candidate:
    """Among partitions that differ in small clusters alone, follow the columns' dependence.

    A rare group lies far out in several columns at once, and the tail of a skewed column in one.
    """
    if not _in_small_cluster(chosen).any():
        return chosen
    is_long_and_wide = space.embedded is not None and not space.sample.draw.is_whole
    if is_long_and_wide and _fewest_rows(chosen) < config.HANDFUL:
        return _without_wasted_cluster(space, chosen, rivals)
    alike = [chosen, *(x for x in rivals if _on_large_clusters(chosen, x) >= config.SAME)]
    nats = _nats(space, alike)
    return alike[np.argmax(nats >= nats.max() - config.SMALL_CLUSTER_LEAD)]


def _without_wasted_cluster(space: Space, chosen: Candidate, rivals: list[Candidate]) -> Candidate:
    """A handful of far rows, such as shallow cells, can hold a cluster that a rare group needs.

    Each explains a little of many columns by chance. As a group, they must explain more than
    a rival does. One that only halves another group would be worse than they are.
    """
    alike = [x for x in rivals if _on_large_clusters(chosen, x) >= config.REPRODUCED]
    alike = [x for x in alike if _fewest_rows(x) >= config.HANDFUL]
    alike = [chosen, *(x for x in alike if clearances(space, x).min() > config.NO_HALVING)]
    nats = _nats(space, alike)
    nats[0] -= config.HANDFUL_LEAD
    return alike[nats.argmax()]


def _nats(space: Space, candidates: list[Candidate]) -> Host:
    labels = np.array([candidate.labels for candidate in candidates])
    return np.maximum(dependence(space, labels, len(candidates[0].centers)).nats, 0)


def _fewest_rows(candidate: Candidate) -> int:
    return int(np.bincount(candidate.labels, minlength=len(candidate.centers)).min())


def _in_small_cluster(candidate: Candidate) -> Host:
    labels = candidate.labels
    even_share = len(labels) / len(candidate.centers)
    return np.bincount(labels)[labels] < config.SMALL_CLUSTER * even_share


def _on_large_clusters(first: Candidate, second: Candidate) -> float:
    """Return the ARI of two partitions, on the rows that neither puts in a small cluster."""
    large = ~(_in_small_cluster(first) | _in_small_cluster(second))
    agrees = agreement(first.labels[None, large], second.labels[None, large], len(first.centers))
    return float(agrees[0, 0])
