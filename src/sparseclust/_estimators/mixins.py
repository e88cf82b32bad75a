"""The methods that only some estimators have."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from .._array.device import Array
from .._data.dataset import Output


class SoftMixin:
    """For estimators whose memberships sum to 1."""

    memberships_: Array
    m_: float
    _memberships: Callable[[Any], Array]

    def predict_proba(self, X: Any) -> Array:
        """Return each row's memberships, which sum to 1.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)

        Returns
        -------
        array of shape (n_samples, n_clusters)
        """
        return self._memberships(X)


@dataclass(repr=False, eq=False, kw_only=True)
class SizeMixin:
    """The parameters of the estimators that select columns, for segments of a usable size."""

    min_cluster_size: float | None = None
    outlier_label: Literal[-1] | None = None


class OutlierMixin:
    """For the estimators in which rows far out have no say."""

    outliers_: Array
    probabilities_: Array

    def outlier_score(self: Any, X: Any) -> Array:
        """Return how far each row is from its nearest centre, as a robust z-score.

        It is taken in the fit's own distance: for k-means and c-means, in the kept columns.
        In `LassoGraphClustering`, it is the distance to the nearest few prototypes.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)

        Returns
        -------
        array of shape (n_samples,)
            Above 3.5 for an outlier.
        """
        new = self._read(X)
        if self._model.outlier_scale is None:
            raise ValueError(
                "This model was saved by release 0.1.0, which kept no scale for the outlier scores "
                "of k-means and c-means. Fit it again."
            )
        return self._map(new, self._model.outlier_scores, Output(new.output_dtype))
