"""What the four mixture estimators share."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._array.device import Array, Host
from .._data.dataset import Dataset, Output
from .._families.mixture.family import MIXTURES
from .._families.plan import Family, Plan
from .._families.results import Fitted
from .._methods.covariances import FullCovariance
from .._methods.models import MixtureModel
from .base import BaseClusterer
from .checks import check_number
from .mixins import OutlierMixin, SoftMixin

MAX_COVARIANCE_BYTES = 1 << 32
_COPIES = 10  # of the covariances, that an iteration holds at once


class _MixtureAttributes:
    weights_: Array
    covariances_: Array
    df_: float


@dataclass(repr=False, eq=False, kw_only=True)
class MixtureClusterer(_MixtureAttributes, OutlierMixin, SoftMixin, BaseClusterer):
    m: float = 1.5
    tol: float = 1e-4

    def score_samples(self, X: Any) -> Array:
        """Return the log density at each row, over the columns that varied in training.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)

        Returns
        -------
        array of shape (n_samples,)
        """
        new = self._read(X)
        return self._map(new, self._model.log_densities, Output(new.output_dtype))

    def score(self, X: Any, y: None = None, sample_weight: Any = None) -> float:
        """Return the mean log-likelihood of the rows.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
        y : None
            Ignored.
        sample_weight : array of shape (n_samples,), optional

        Returns
        -------
        float
        """
        data = self._read(X, sample_weight).data
        with data.device.computing():
            return float(self._model.mean_log_density(data))

    def _family(self) -> Family:
        return MIXTURES

    def _m(self) -> float:
        return check_number("m", self.m, "[1, 5]")

    def _admit(self, data: Dataset, plan: Plan) -> Dataset:
        if isinstance(plan.method.covariance, FullCovariance):
            _require_room(plan.n_clusters or plan.max_clusters, data.source.n_columns)
            # A Cholesky factor loses half the digits of a nearly singular covariance.
            data = replace(data, dtype=data.device.widest)
        return super()._admit(data, plan)

    def _attributes(self, fitted: Fitted) -> dict[str, Any]:
        model = fitted.model
        assert isinstance(model, MixtureModel)
        return super()._attributes(fitted) | {
            "weights_": model.proportions / model.proportions.sum(),
            "covariances_": _covariances(model, len(fitted.importances)),
        }


def _require_room(c: int, p: int) -> None:
    needed = _COPIES * 8 * c * p * p
    if needed > MAX_COVARIANCE_BYTES:
        raise ValueError(
            f"Full covariances for {c} clusters and {p} columns would need "
            f"{needed / 2**30:,.1f} GiB of memory; the limit is {MAX_COVARIANCE_BYTES >> 30} GiB. "
            "Use covariance_type='tied_diag' or LassoTMixture, or reduce the columns first."
        )


def _covariances(model: MixtureModel, n_columns: int) -> Host:
    """Return them in the caller's units; for a curved column, by the slope at the mean."""
    transform = model.transform
    slopes = transform.slopes(model.proportions @ model.centers)
    if model.covariances.ndim == 1:
        return transform.spread_out(model.covariances * slopes**2, n_columns)
    wide = transform.spread_out(model.covariances * np.outer(slopes, slopes), n_columns)
    return transform.spread_out(wide.mT, n_columns)
