"""What an estimator asks the pipeline for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from .._array.device import Host
from .._methods.cmeans import CMeans
from .._methods.ebic import Ebic, Keep, Selection
from .._methods.feature_weights import L1Bound, Unweighted
from .._methods.loop import Stop
from .._methods.tmixture import TMixture


@dataclass(frozen=True)
class KMeansPlusPlus:
    n_init: int


@dataclass(frozen=True)
class RandomRows:
    n_init: int


@dataclass(frozen=True)
class GivenCenters:
    centers: Host  # (c, all columns), in the caller's units


Seeding: TypeAlias = KMeansPlusPlus | RandomRows | GivenCenters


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


@dataclass(frozen=True)
class Plan:
    method: CMeans | TMixture
    n_clusters: int | None  # None chooses it
    stop: Stop  # of the final fit on all rows
    max_clusters: int = 0
    n_init: int = 10
    seeding: Seeding | None = None  # one of the papers' starts, or None for the pool
    scaling: str | None = "auto"
    metric: str = "euclidean"
    relax: bool = False  # whether the search may freeze the columns and their weights
    means_penalty: MeansPenalty | None = None
    is_bounded: bool = False  # whether rows are prepared so that none can lie far out
    progress: Callable[[str], object] = lambda _stage: None

    @property
    def ignores_strays(self) -> bool:
        """The textbook methods, the papers' starts and sparcl's settings count every row."""
        if self.seeding is not None or self.is_bounded:
            return False
        if isinstance(self.method, TMixture):
            return True
        rule = self.method.weight_rule
        is_sparcl = isinstance(rule, L1Bound) and rule.bound is not None and self.scaling != "auto"
        return not (self.is_textbook or is_sparcl)

    @property
    def chooses_columns(self) -> bool:
        """Whether the fit is free to drop the columns of a plain array that make no groups."""
        selects = isinstance(self.method, CMeans) or self.means_penalty is not None
        return selects and self.ignores_strays and not self.keeps_every_column

    @property
    def keeps_every_column(self) -> bool:
        """Whether the caller has set the penalty to 0."""
        if isinstance(self.method, CMeans):
            return getattr(self.method.weight_rule, "penalty", None) == 0
        return self.means_penalty is not None and self.means_penalty.value == 0

    @property
    def is_textbook(self) -> bool:
        return isinstance(self.method, CMeans) and self.method.weight_rule == Unweighted()

    @property
    def selection(self) -> Selection:
        """How a mixture first selects. From given centres, one without a penalty is plain EM."""
        penalty = self.means_penalty
        keeps_all = self.given_centers is not None if penalty is None else penalty.value == 0
        return Keep() if keeps_all else Ebic()

    @property
    def given_centers(self) -> Host | None:
        return self.seeding.centers if isinstance(self.seeding, GivenCenters) else None
