"""What the nine k-means and c-means estimators share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

from .._array.device import Array
from .._families.cmeans.family import CMEANS
from .._families.plan import Family, Plan
from .._families.results import Fitted
from .._search import scalings
from .base import BaseClusterer
from .checks import check_choice
from .mixins import OutlierMixin, SizeMixin

Scaling: TypeAlias = Literal["auto", "standard", "asinh", "local", "log", "damped", "counts"] | None


class _WeightedAttributes:
    feature_weights_: Array
    relaxed_: bool


class SquaresMixin:
    def score(self: Any, X: Any, y: None = None, sample_weight: Any = None) -> float:
        """Return minus the weighted sum of squared distances to the centres or prototypes.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
        y : None
            Ignored.
        sample_weight : array of shape (n_samples,), optional
            Relative, as in `fit`: the positive ones are scaled to a mean of 1.

        Returns
        -------
        float
        """
        data = self._read(X, sample_weight).data
        with data.device.computing():
            return -float(self._model.loss(data))


@dataclass(repr=False, eq=False, kw_only=True)
class WeightedClusterer(_WeightedAttributes, SquaresMixin, BaseClusterer):
    def _family(self) -> Family:
        return CMEANS

    def _attributes(self, fitted: Fitted) -> dict[str, Any]:
        return super()._attributes(fitted) | {"feature_weights_": fitted.weights}


@dataclass(repr=False, eq=False, kw_only=True)
class ScalingClusterer(SizeMixin, OutlierMixin, WeightedClusterer):
    scaling: Scaling = "auto"

    def _plan(self) -> Plan:
        scaling = check_choice("scaling", self.scaling, ("auto", *scalings.NAMES, "counts"))
        return replace(super()._plan(), scaling=scaling)


class PossibilisticMixin:
    memberships_: Array
    m_: float
    _memberships: Callable[[Any], Array]

    def predict_typicality(self, X: Any) -> Array:
        """Return how typical each row is of each cluster; all near 0 for an outlier.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)

        Returns
        -------
        array of shape (n_samples, n_clusters)
            Values from 0 to 1.
        """
        return self._memberships(X)
