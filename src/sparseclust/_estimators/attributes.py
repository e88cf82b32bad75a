"""From a finished fit to the attributes that the caller reads."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from array_api_compat import is_dask_array
from sklearn.base import (
    BaseEstimator,
)

from .._array.device import Array, Device, Host, namespace, to_host
from .._data.blocks import Block
from .._data.dataset import Output
from .._families.results import Clusters, Fitted
from .._families.running import Running
from .._input.containers import Input
from .._input.schema import Schema
from .._stream.review import Stream
from .checks import check_integer
from .columns import by_input

# These report the model, which is held elsewhere: assigning one would change no prediction.
_READ_ONLY = ("cluster_centers_", "feature_weights_", "weights_", "covariances_", "df_", "m_")


class FittedAttributes(BaseEstimator):
    """These are apart from the estimators' dataclass, so as not to be taken for parameters."""

    labels_: Array
    cluster_centers_: Array
    n_clusters_: int
    n_clusters_scores_: dict[int, float]
    feature_importances_: Array
    evidence_: float
    scaling_: str | None
    metric_: str
    objective_: float
    objective_history_: Array
    n_iter_: int
    n_features_in_: int
    feature_names_in_: Host
    ignored_features_: dict[str | int, str]
    missing_codes_: dict[str | int, list[float]]
    _schema: Schema
    _model: Any
    _clusters: Clusters
    _running: Running | None
    _precision: str
    _difference: str | None
    _stream: Stream | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Leave the caller's rows behind: a stream's sample, and the table of lazy results."""
        state = {name: x for name, x in super().__getstate__().items() if name != "_stream"}
        return {name: to_host(x) if is_dask_array(x) else x for name, x in state.items()}

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _READ_ONLY:
            raise AttributeError(
                f"{name} cannot be assigned: predictions would not follow it. To start from "
                "centres of your own, pass them as init and fit again."
            )
        super().__setattr__(name, value)

    def _holding(self, fitted: Fitted, given: Input) -> Self:
        """Return a copy of this estimator with the attributes of a fit."""
        attributes = self._by_input(fitted)
        by_row = self._row_attributes(fitted, given)
        is_weighted = fitted.clusters.is_weighted or given.data.weights is not None
        clusters = replace(fitted.clusters, is_weighted=is_weighted)
        running = fitted.running
        is_first = running is None or running.n_batches == 1
        if running is not None and is_first:
            row_mass = given.data.mass / given.data.n_effective
            running = replace(running, weight_unit=given.mean_weight, row_mass=row_mass)
        if fitted.data.is_on_host and is_first and not self._labels_outliers():
            # The fit's last count may have left out a row or two on a boundary.
            labels = to_host(by_row["labels_"])
            weights = None if given.data.weights is None else given.data.weights.values
            mass = np.bincount(labels, weights, len(clusters.mass)).astype(float)
            clusters = replace(clusters, mass=mass)
        model = object.__new__(type(self))
        model.__dict__ = dict(vars(self))
        model.__dict__.update(
            {
                name: exported(x, given.output_device, given.output_dtype)
                for name, x in attributes.items()
            },
            **by_row,
            _model=fitted.model,
            _clusters=clusters,
            _running=running,
            _precision=fitted.data.dtype,
            _difference=None,
        )
        return model

    def _by_input(self, fitted: Fitted) -> dict[str, Any]:
        return by_input(self._attributes(fitted), fitted.clusters, self._schema)

    def _attributes(self, fitted: Fitted) -> dict[str, Any]:
        """Return the fitted attributes that do not grow with the rows, on the host."""
        attributes = {f"{name}_": value for name, value in fitted.settings.items()}
        if fitted.n_clusters_scores is not None:
            attributes["n_clusters_scores_"] = dict(fitted.n_clusters_scores)
        return attributes | {
            "cluster_centers_": fitted.centers,
            "n_clusters_": len(fitted.centers),
            "feature_importances_": fitted.importances,
            "evidence_": fitted.evidence,
            "objective_": float(fitted.history[-1]),
            "objective_history_": fitted.history,
            "n_iter_": len(fitted.history),
        }

    def _row_outputs(self, fitted: Fitted, dtype: str) -> dict[str, Output]:
        """Return the fitted attributes that have an entry for each row."""
        outputs = {"labels_": Output("int64")}
        if "m" in fitted.settings:
            outputs["memberships_"] = Output(dtype, (len(fitted.centers),))
        if fitted.model.outlier_scale is not None:
            outputs |= {"outliers_": Output("bool"), "probabilities_": Output(dtype)}
        return outputs

    def _row_attributes(self, fitted: Fitted, given: Input) -> dict[str, Array]:
        outputs = self._row_outputs(fitted, given.output_dtype)
        results = fitted.model.row_results(fitted.data)

        def kernel(block: Block) -> list[Array]:
            found = labelled(results(block), labels_outliers)
            return [found[name.strip("_")] for name in outputs]

        labels_outliers = self._labels_outliers()
        arrays = fitted.data.map_many(kernel, list(outputs.values()), given.output_device)
        return dict(zip(outputs, arrays, strict=True))

    def _labels_outliers(self) -> bool:
        label = getattr(self, "outlier_label", None)
        return check_integer("outlier_label", label, -1, -1, (None,)) is not None

    def _column_names(self) -> list[str]:
        return list(map(self._schema.name, range(self._schema.n_inputs)))

    @property
    def _support(self) -> Host:
        """The mask of the caller's columns that are kept."""
        return self._schema.totals(self._clusters.support.astype(int)) > 0

    @property
    def _used(self) -> Host:
        """The mask of the caller's columns that new rows must get right. A row step sees all."""
        schema = self._schema
        if not (schema.counts or self._model.transform.unit_rows or self._gap_refusal()):
            return self._support if schema.levelled else self._clusters.support
        return ~np.isin(np.arange(schema.n_inputs), [*schema.left_out, *schema.unrelated])

    def _gap_refusal(self) -> str | None:
        """Return what to say of a missing value, if this estimator takes none."""
        return None

    def _ranked_columns(self) -> list[int]:
        """Return the caller's columns that are kept, most important first."""
        order = np.argsort(-to_host(self.feature_importances_), kind="stable")
        return order[: self._support.sum()].tolist()


def labelled(results: dict[str, Array], labels_outliers: bool) -> dict[str, Array]:
    """Return rows' results, if asked with -1 as the label of each outlier."""
    if not labels_outliers:
        return results
    xp = namespace(results["labels"])
    labels = xp.where(results["outliers"], -1, xp.astype(results["labels"], xp.int64))
    return results | {"labels": labels}


def exported(value: Any, device: Device, dtype: str) -> Any:
    """Return a fitted value as the caller gets it; float32 gives way only where it would fail."""
    if not isinstance(value, np.ndarray) or value.dtype.kind == "O":
        return value
    if value.dtype.kind != "f":
        return device.put(value.copy(), value.dtype.name)
    largest = np.nanmax(np.abs(value), initial=0)
    fits = largest == 0 or 1e-36 < largest < 1e38
    return device.put(value.copy(), dtype if fits else device.widest)
