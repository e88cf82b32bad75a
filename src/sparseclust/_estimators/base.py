"""What all estimators share: their common parameters, `fit`, and the methods that take rows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from array_api_compat import is_dask_array
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .. import _fit
from .._array.device import Array, Device, Host, device_of, to_host
from .._array.random import Seed, make_rng
from .._array.threads import own_threads
from .._data.blocks import Block
from .._data.containers import Input, read_input, read_new_rows
from .._data.dataset import Dataset, Kernel, Output
from .._data.schema import Schema
from .._methods.cmeans import CMeans
from .._methods.loop import Stop
from .._methods.tmixture import TMixture
from .._refine.results import Clusters, Fitted
from .._refine.running import Running
from .._search.plan import Plan
from .._search.survey import surveyed
from .._stream.update import Previous, updated
from .as_module import ModelKernels
from .checks import MAX_CLUSTERS, check_flag, check_integer, check_number, seeding
from .columns import by_input, for_schema
from .diagnostics import progress_bar, warn_about
from .profiles import profile_table
from .summary import Summary, summarise

# These report the model, which is held elsewhere: assigning one would change no prediction.
_READ_ONLY = ("cluster_centers_", "feature_weights_", "weights_", "covariances_", "df_", "m_")


class Job(NamedTuple):
    """A checked request to fit."""

    input: Input
    plan: Plan
    rng: np.random.Generator
    blank: "BaseClusterer"  # an unfitted copy of the estimator that knows the schema


class _Attributes:
    """Fitted attributes, apart from the dataclass so that they are not taken for parameters."""

    labels_: Array
    cluster_centers_: Array
    n_clusters_: int
    n_clusters_scores_: dict[int, float]
    feature_importances_: Array
    evidence_: float
    scaling_: str | None
    objective_: float
    objective_history_: Array
    n_iter_: int
    n_features_in_: int
    feature_names_in_: Host
    ignored_features_: dict[str | int, str]
    _schema: Schema
    _model: Any
    _clusters: Clusters
    _running: Running | None
    _precision: str
    _difference: str | None


@dataclass(repr=False, eq=False)
class BaseClusterer(
    _Attributes, ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator
):
    """An estimator checks its parameters, hands a `Plan` to the pipeline, and keeps the result."""

    n_clusters: int | Literal["auto"] = 8
    _: KW_ONLY
    max_clusters: int = 32
    categorical_features: Any = "auto"
    init: Literal["auto", "k-means++", "random"] | Array = "auto"
    n_init: int = 10
    max_iter: int = 300
    tol: float = 1e-3
    random_state: Seed = None
    backend: Literal["numpy", "torch", "cupy"] | None = None
    device: Any = None
    verbose: bool = False

    def fit(
        self, X: Any, y: None = None, sample_weight: Any = None, *, feature_names: Any = None
    ) -> Self:
        """Cluster the rows of X.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
            NumPy, torch, CuPy or Dask array, DataFrame, AnnData, sparse matrix or on-disk array.
            Missing cells are left out. So are identifiers, dates and free text.
        y : None
            Ignored.
        sample_weight : array of shape (n_samples,), optional
            Relative weights, not counts. Rows of weight 0 get a label but have no say.
        feature_names : sequence of str, optional
            Names for the columns of an X that has none.

        Returns
        -------
        self
            Fitted; or unchanged, if the fit fails or is interrupted.
        """
        with self._job(X, sample_weight, feature_names) as job:
            fitted = next(_fit.fit(job.input.data, job.plan, job.rng))
            model = job.blank._holding(fitted, job.input)
        warn_about(fitted, job.plan)
        self.__dict__ = model.__dict__
        return self

    @available_if(lambda self: self._gap_refusal() is None)
    def partial_fit(
        self, X: Any, y: None = None, sample_weight: Any = None, *, feature_names: Any = None
    ) -> Self:
        """Add a batch of rows to the fit, or start one.

        The first batch is searched as in `fit`, so it should be a large one. Later ones add to
        sums over all columns: a dropped column can return, and a new group can earn a cluster.
        Clusters keep their numbers. `labels_` is of the last batch.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
        y : None
            Ignored.
        sample_weight : array of shape (n_samples,), optional
            Relative to those of the other batches, where none means 1.
        feature_names : sequence of str, optional
            Names for the columns of a first batch that has none.

        Returns
        -------
        self
            With the batch added; or unchanged, if that fails or is interrupted.
        """
        if hasattr(self, "labels_"):
            model = self._continued(self._read(X, sample_weight))
        else:
            with self._job(X, sample_weight, feature_names) as job:
                fitted = next(_fit.fit(job.input.data, job.plan, job.rng))
                model = job.blank._holding(fitted, job.input)
        self.__dict__ = model.__dict__
        return self

    def predict(self, X: Any) -> Array:
        """Return the cluster of each row.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)

        Returns
        -------
        array of shape (n_samples,)
            Integers, in the array type of X.
        """
        new = self._read(X)
        return self._map(new, self._model.labels, Output("int64"))

    def transform(self, X: Any) -> Array:
        """Return each row's distance to each centre, in the fitted scaling and weights.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)

        Returns
        -------
        array of shape (n_samples, n_clusters)
        """
        new = self._read(X)
        return self._map(new, self._model.distances, Output(new.output_dtype, (self.n_clusters_,)))

    def get_support(self, indices: bool = False) -> Array:
        """Return the kept columns.

        Parameters
        ----------
        indices : bool, default=False
            Whether to return their positions in place of a mask.

        Returns
        -------
        array of shape (n_features,) or (n_kept,)
            In the array type of the fit.
        """
        check_is_fitted(self)
        device = device_of(self.feature_importances_)
        if indices:
            return device.put(np.flatnonzero(self._support), "int64")
        return device.put(self._support, "bool")

    def profiles(self) -> Any:
        """Return each cluster's means in the kept columns, and its share of each kept level.

        Returns
        -------
        DataFrame
            One row for each cluster, and the most important variable first. A level's column is
            named like "plan = premium". It is of the library that X was of, or else of pandas.
        """
        check_is_fitted(self)
        return profile_table(self)

    def summary(self, n_markers: int = 5, *, raised_only: bool = False) -> Summary:
        """Describe each cluster by its size and the columns that most set it apart.

        Parameters
        ----------
        n_markers : int, default=5
            The most columns to show for a cluster.
        raised_only : bool, default=False
            Whether to show only columns in which the cluster is higher than the other rows.

        Returns
        -------
        Summary
            Print it, show it in a notebook, or read its fields.
        """
        check_is_fitted(self)
        return summarise(
            self, check_integer("n_markers", n_markers, 1), check_flag("raised_only", raised_only)
        )

    def to_torch(self) -> Any:
        """Return the fitted model as a `torch.nn.Module`, on the CPU.

        Its `forward` equals `transform`, and it has the methods `memberships` and `predict`. They
        take a tensor (..., n_features) with the columns of the fit, and check no value. The module
        has buffers and no parameters: it is not trained. Distances and soft memberships are
        differentiable in the input.

        Returns
        -------
        torch.nn.Module
        """
        check_is_fitted(self)
        from .._array.torch_module import ClusterModule

        takes_gaps = self._gap_refusal() is None
        return ClusterModule(ModelKernels(self._model, self._schema, self._precision, takes_gaps))

    def __getstate__(self) -> dict[str, Any]:
        """Compute the results of a Dask fit, which would otherwise carry the table with them."""
        state = super().__getstate__()
        return {name: to_host(x) if is_dask_array(x) else x for name, x in state.items()}

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _READ_ONLY:
            raise AttributeError(
                f"{name} cannot be assigned: predictions would not follow it. To start from "
                "centres of your own, pass them as init and fit again."
            )
        super().__setattr__(name, value)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self._gap_refusal() is None
        tags.array_api_support = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _method(self) -> CMeans | TMixture:
        raise NotImplementedError

    def _plan(self) -> Plan:
        n_init = check_integer("n_init", self.n_init, 1)
        stop = Stop(
            check_integer("max_iter", self.max_iter, 1), check_number("tol", self.tol, "[0, inf)")
        )
        return Plan(
            self._method(),
            check_integer("n_clusters", self.n_clusters, 1, MAX_CLUSTERS, ("auto",)),
            stop,
            max_clusters=check_integer("max_clusters", self.max_clusters, 2, MAX_CLUSTERS),
            n_init=n_init,
            seeding=seeding(self.init, n_init),
        )

    def _gap_refusal(self) -> str | None:
        """Return what to say of a missing value, if this estimator takes none."""
        return None

    def _admit(self, data: Dataset, plan: Plan) -> Dataset:
        """Refuse what cannot be fitted before the first pass, and return the rows to fit."""
        return replace(data, gap_refusal=self._gap_refusal())

    @contextmanager
    def _job(self, X: Any, sample_weight: Any, feature_names: Any = None) -> Iterator[Job]:
        """Check everything that needs no pass over X, and set up the device and the bar."""
        plan = self._plan()
        rng = make_rng(self.random_state)
        verbose = check_flag("verbose", self.verbose)
        given = read_input(
            X, self.backend, self.device, sample_weight, self.categorical_features, feature_names
        )
        bar = progress_bar(type(self).__name__, verbose)
        with given.data.device.computing(), own_threads(), bar as progress:
            given = surveyed(given, plan)
            plan = for_schema(plan, given.schema)
            given = replace(given, data=self._admit(given.data, plan))
            blank = object.__new__(type(self))
            blank.__dict__ = {name: x for name, x in vars(self).items() if not name.endswith("_")}
            blank._schema = given.schema
            yield Job(given, replace(plan, progress=progress), rng, blank)

    def _continued(self, given: Input) -> Self:
        if self._running is None:
            raise ValueError(
                "This model lacks the sums that partial_fit adds to: it was saved by release "
                "0.1.0, or fitted with full covariances. Fit it again."
            )
        plan = for_schema(self._plan(), self._schema)
        if plan.n_clusters not in (None, self.n_clusters_):
            raise ValueError(
                f"n_clusters is {plan.n_clusters}, but the fit so far has {self.n_clusters_}. "
                "Call fit to start again."
            )
        history = to_host(self.objective_history_)
        old = Previous(
            self._model,
            self._clusters,
            self._running,
            self.evidence_,
            history,
            getattr(self, "l1_bound_", None),
        )
        with given.data.device.computing(), own_threads():
            return self._holding(updated(old, given.data, given.mean_weight, plan), given)

    def _holding(self, fitted: Fitted, given: Input) -> Self:
        """Return a copy of this estimator with the attributes of a fit."""
        attributes = self._by_input(fitted)
        by_row = self._row_attributes(fitted, given)
        is_weighted = fitted.clusters.is_weighted or given.data.weights is not None
        clusters = replace(fitted.clusters, is_weighted=is_weighted)
        running = fitted.running
        is_first = running is None or running.n_batches == 1
        if running is not None and is_first:
            running = replace(running, weight_unit=given.mean_weight)
        if fitted.data.is_on_host and is_first:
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

    def _row_attributes(self, fitted: Fitted, given: Input) -> dict[str, Array]:
        """Return the fitted attributes that have an entry for each row."""
        model = fitted.model
        outputs = {"labels": Output("int64")}
        if "m" in fitted.settings:
            outputs["memberships"] = Output(given.output_dtype, (len(model.centers),))
        if model.outlier_scale is not None:
            outputs["outliers"] = Output("bool")
        results = model.row_results(fitted.data)

        def kernel(block: Block) -> list[Array]:
            found = results(block)
            return [found[name] for name in outputs]

        arrays = fitted.data.map_many(kernel, list(outputs.values()), given.output_device)
        return {f"{name}_": array for name, array in zip(outputs, arrays, strict=True)}

    def _read(self, X: Any, sample_weight: Any = None) -> Input:
        """Return new rows under the model's transform, checked block by block as they are read."""
        check_is_fitted(self)
        owner = type(self).__name__
        new = read_new_rows(X, self._schema, owner, self.backend, self.device, sample_weight)
        data = replace(
            new.data,
            transform=self._model.transform,
            dtype=min(max(new.data.dtype, self._precision), new.data.device.widest),
            n_clusters=self.n_clusters_,
            gap_refusal=self._gap_refusal(),
            guarded=True,
        )
        return replace(new, data=data)

    @staticmethod
    def _map(new: Input, kernel_for: Callable[[Dataset], Kernel], output: Output) -> Array:
        with new.data.device.computing():
            kernel = kernel_for(new.data)
        return new.data.map(kernel, output, new.output_device)

    def _memberships(self, X: Any) -> Array:
        new = self._read(X)
        return self._map(
            new, self._model.memberships, Output(new.output_dtype, (self.n_clusters_,))
        )

    def _column_names(self) -> list[str]:
        return list(map(self._schema.name, range(self._schema.n_inputs)))

    @property
    def _support(self) -> Host:
        """The mask of the caller's columns that are kept."""
        return self._schema.totals(self._clusters.support.astype(int)) > 0

    def _ranked_columns(self) -> list[int]:
        """Return the caller's columns that are kept, most important first."""
        order = np.argsort(-to_host(self.feature_importances_), kind="stable")
        return order[: self._support.sum()].tolist()

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_


def exported(value: Any, device: Device, dtype: str) -> Any:
    """Return a fitted value as the caller gets it; float32 gives way only where it would fail."""
    if not isinstance(value, np.ndarray) or value.dtype.kind == "O":
        return value
    if value.dtype.kind != "f":
        return device.put(value.copy(), value.dtype.name)
    largest = np.nanmax(np.abs(value), initial=0)
    fits = largest == 0 or 1e-36 < largest < 1e38
    return device.put(value.copy(), dtype if fits else device.widest)
