"""Choosing the number of clusters. All candidates share one sample, its sort and its scores."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from .._settings import Settings
from .partition import Partition

_CLEAR = 2.2
_FEWEST_ROWS = 10


class Found(Protocol):
    @property
    def partition(self) -> Partition: ...


T = TypeVar("T", bound=Found)


def choose_n_clusters(
    search: Callable[[int], T], most: int, settings: Settings
) -> tuple[T, dict[str, Any]]:
    """Return the search's fit for the given or the best number, with evidence and scores."""
    if settings.n_clusters is not None:
        fit = search(settings.n_clusters)
        return fit, {"evidence_": fit.partition.evidence}
    fits = {c: search(c) for c in range(1, most + 1)}
    scores = _scores({c: fit.partition for c, fit in fits.items()})
    best = fits[max(scores, key=lambda c: (scores[c], -c))]
    return best, {"evidence_": best.partition.evidence, "n_clusters_scores_": scores}


def _scores(partitions: dict[int, Partition]) -> dict[int, float]:
    """Return a score for each number: 0 for one cluster, and at most 0 where there is no evidence.

    A likelihood alone keeps rising with the number on real data, whose groups are never Gaussian.
    So dependence is divided by the share of rows near a boundary, which every needless cut raises.
    """
    scores = {c: x.evidence for c, x in partitions.items()}
    backed = {c: x for c, x in partitions.items() if x.evidence > 0}
    if not any(x.dependence > 0 for x in backed.values()):
        return scores
    for c, x in backed.items():
        scores[c] = max(x.dependence, 0) * 0.05 / (0.05 + float(x.boundary[1].sum())) / c**0.25
    # Ranks hide how far apart groups are: more of them win if all stand clear and fit better.
    best = max(backed, key=scores.__getitem__)
    for c, x in backed.items():
        if c > best and x.stands_clear(_CLEAR, _FEWEST_ROWS) and x.shape > backed[best].shape > 0:
            scores[c] = scores[best] * x.shape / backed[best].shape
    return scores
