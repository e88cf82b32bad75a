"""What an estimator asks the pipeline for, and the family that fits it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._array.device import Host
from .._methods.loop import Stop
from .._search.partition import Partition
from .._search.problem import Problem
from .._search.request import Request
from .from_sums import FromSums, StreamSums
from .results import Fitted
from .seeding import GivenCenters, Seeding


@dataclass(frozen=True)
class MeansPenalty:
    """The lasso on a mixture's means. With neither a z-score nor `lam`, the BIC chooses."""

    z_score: float | None = None
    lam: float | None = None
    max_features: int | None = None
    refit: bool = True

    @property
    def value(self) -> float | None:
        return self.z_score if self.lam is None else self.lam


class Family(NamedTuple):
    """All that the pipeline knows of a kind of model."""

    request: Callable[["Plan"], Request]
    published: Callable[
        [Problem, "Plan", np.random.Generator], Partition
    ]  # from the papers' starts
    from_partition: Callable[[Partition, "Plan", np.random.Generator], Fitted]
    from_sums: Callable[[StreamSums, Any, "Plan"], FromSums]  # given the model so far
    # It may put a partition of its own before the search's best, once for each fit.
    first: Callable[[Partition, "Plan", np.random.Generator], Partition] = lambda best, *_: best
    assesses_itself: bool = False  # whether its fits come with their verdict, and their number


@dataclass(frozen=True)
class Plan:
    family: Family
    method: Any  # of that family
    n_clusters: int | None  # None chooses it
    stop: Stop  # of the final fit on all rows
    max_clusters: int = 0
    n_init: int = 10
    seeding: Seeding | None = None  # one of the papers' starts, or None for the search
    scaling: str | None = "auto"
    metric: str = "euclidean"
    relax: bool = False  # whether the fit may freeze the columns and their weights
    means_penalty: MeansPenalty | None = None
    progress: Callable[[str], object] = lambda _stage: None
    min_cluster_size: float = 0  # a count of rows or, if it is below 1, a share

    @property
    def request(self) -> Request:
        return self.family.request(self)

    @property
    def free_request(self) -> Request:
        """The request of a fit that leaves every choice but the caller's own to the search."""
        return Request(
            n_clusters=self.n_clusters,
            max_clusters=self.max_clusters,
            scaling=self.scaling,
            metric=self.metric,
            trims=self.seeding is None,
            n_init=self.n_init,
            progress=self.progress,
            min_cluster_size=self.min_cluster_size,
        )

    @property
    def given_centers(self) -> Host | None:
        return self.seeding.centers if isinstance(self.seeding, GivenCenters) else None
