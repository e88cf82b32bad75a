"""What the four mixture estimators share."""

from dataclasses import replace
from typing import Any, ClassVar

from .._backend import Array, namespace
from .._base import BaseClusterer, SoftMixin
from .._model import Result
from .._rows.blocks import Block
from .._rows.rows import Rows, Sums
from .._rows.validation import Table
from .._settings import CHECKS, Settings, check_number
from .fit import fit_mixture, require_room


class MixtureClusterer(SoftMixin, BaseClusterer):
    _solve = staticmethod(fit_mixture)
    _checks: ClassVar = CHECKS | {
        "penalty": lambda x: check_number("penalty", x, "[0, inf)", ("auto",)),
        "m": lambda x: check_number("m", x, "[1, 5]"),
    }
    _parameter_docs: ClassVar = {
        "penalty": "The z-score by which some cluster's mean must leave the common one for a "
        "column to be kept. 'auto' takes the value with the best extended BIC.",
        "m": "The fuzzifier, in [1, 5]. At 1 the fit is plain EM, and memberships are posteriors.",
        "tol": "Stop when the objective gains at most this many nats a row for every 20 columns.",
    }
    _attribute_docs: ClassVar = {
        "weights_": "The clusters' proportions.",
        "covariances_": "In the caller's units: (n_features,), or a full matrix for each cluster.",
        "df_": "The degrees of freedom; infinite for Gaussians.",
        "outliers_": "A mask of the training rows whose `outlier_score` is above 3.5.",
    }

    def outlier_score(self, X: Any) -> Array:
        """Return how far each row is from its nearest centre, as a robust z-score."""
        return self._apply(X, "outlier_scores")

    def score_samples(self, X: Any) -> Array:
        """Return the log density at each row, over the columns that varied in training."""
        return self._apply(X, "log_densities")

    def score(self, X: Any, y: None = None, sample_weight: Any = None) -> float:
        """Return the mean log-likelihood of the rows."""
        rows = self._read(X, sample_weight).rows
        with rows.place.computing():
            log_densities = self._model.log_densities(rows)

            def kernel(block: Block) -> Sums:
                values = log_densities(block)
                xp = namespace(values)
                return (xp.stack([xp.sum(block.weigh(values)), xp.sum(block.mass(values))]),)

            (sums,) = rows.sum(kernel)
            return float(sums[0] / sums[1])

    def _admit(self, rows: Rows, settings: Settings) -> Rows:
        require_room(rows, settings)
        if settings.covariance_type == "full":
            # A Cholesky factor loses half the digits of a nearly singular covariance.
            rows = replace(rows, dtype=rows.place.widest)
        return super()._admit(rows, settings)

    def _row_attributes(self, result: Result, table: Table) -> dict[str, Array]:
        kinds = [("int64", ()), (table.dtype, (len(result.model.centers),)), ("bool", ())]
        found = result.rows.collect_many(result.model.verdicts(result.rows), table.home, kinds)
        return dict(zip(("labels_", "memberships_", "outliers_"), found, strict=True))
