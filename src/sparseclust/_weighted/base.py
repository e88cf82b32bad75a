"""What the nine weighted estimators share."""

from collections.abc import Callable
from typing import Any, ClassVar

from .._backend import Array
from .._base import BaseClusterer
from .fit import fit_weighted


class WeightedClusterer(BaseClusterer):
    _solve = staticmethod(fit_weighted)
    _attribute_docs: ClassVar = {
        "feature_weights_": "The columns' weights in the distance, of unit length.",
        "relaxed_": "Whether a relaxed fit, with equal weights on the kept columns, was taken.",
    }

    def score(self, X: Any, y: None = None, sample_weight: Any = None) -> float:
        """Return minus the loss on X: its weighted sum of squared distances to the centres."""
        rows = self._read(X, sample_weight).rows
        with rows.place.computing():
            return -self._model.loss(rows)


class TypicalityMixin:
    """For the possibilistic estimators."""

    _apply: Callable[..., Array]

    def predict_typicality(self, X: Any) -> Array:
        """Return typicalities of shape (n_samples, n_clusters); all near 0 for an outlier."""
        return self._apply(X, "memberships", per_cluster=True)
