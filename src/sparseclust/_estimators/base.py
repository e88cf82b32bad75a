"""What all estimators share: their common parameters, `fit`, and the methods that take rows."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal, NamedTuple, Self, TypeAlias, get_args

import numpy as np
from sklearn.base import (
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .. import _fit
from .._array.device import Array, device_of
from .._array.random import Seed, make_rng
from .._array.threads import own_threads
from .._data.dataset import Dataset, Kernel, Output
from .._families.plan import Family, Plan
from .._families.results import Fitted
from .._input.columns import Reader
from .._input.containers import Input, read_input, read_new_rows
from .._input.inference import readings_of
from .._input.revision import revised
from .._methods.loop import Stop
from .._methods.models import Model
from .._search.workbench import Workbench
from . import streaming
from .as_module import ModelKernels
from .attributes import FittedAttributes, labelled
from .checks import (
    MAX_CLUSTERS,
    check_choice,
    check_flag,
    check_integer,
    check_number,
    cluster_size,
    require_room_for_centers,
    seeding,
)
from .columns import for_schema
from .diagnostics import progress_bar, warn_about
from .own_centers import may_be_own, order_of
from .profiles import profile_table
from .summary import Summary, summarise

Metric: TypeAlias = Literal["auto", "euclidean", "cosine", "correlation"]
METRICS = get_args(Metric)


class Job(NamedTuple):
    """A checked request to fit, after the first pass."""

    inputs: list[Input]  # the ways to read the table, likeliest first
    bench: Workbench
    plan: Plan
    rng: np.random.Generator
    estimator: "BaseClusterer"

    def blank(self, reading: int) -> Any:
        """Return an unfitted copy of the estimator that knows a reading's schema."""
        blank = object.__new__(type(self.estimator))
        blank.__dict__ = {
            name: x for name, x in vars(self.estimator).items() if not name.endswith("_")
        }
        blank._schema = self.inputs[reading].schema
        blank._stream = None
        return blank

    def holding(self, fitted: Fitted) -> Any:
        given = self.inputs[fitted.reading]
        with given.data.device.computing(), own_threads():
            return self.blank(fitted.reading)._holding(fitted, given)


@dataclass(repr=False, eq=False)
class BaseClusterer(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, FittedAttributes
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
    metric: Metric = "auto"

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
        job, fitted = self._fitted(X, sample_weight, feature_names)
        model = job.holding(fitted)
        warn_about(fitted, job.plan)
        self.__dict__ = model.__dict__
        return self

    @available_if(lambda self: self._takes_batches())
    def partial_fit(
        self, X: Any, y: None = None, sample_weight: Any = None, *, feature_names: Any = None
    ) -> Self:
        """Add a batch of rows to the fit, or start one.

        Batches may come in any order. Each adds to sums over all columns. A bounded sample of the
        rows is searched as in `fit` whenever they have doubled, or stop fitting the model. Clusters
        keep their numbers. `labels_` is of the last batch. The sample is never saved or pickled.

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
            model = streaming.continued(self, X, sample_weight)
        else:
            job, fitted = self._fitted(X, sample_weight, feature_names)
            model = job.holding(fitted)
            model._stream = streaming.started(model, job.inputs[fitted.reading])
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
            Integers, in the array type of X. An outlier has `outlier_label`, if that is given.
        """
        if not self._labels_outliers():
            return self._nearest(X)

        def kernel_for(data: Dataset) -> Kernel:
            results = self._model.row_results(data)
            return lambda block: labelled(results(block), True)["labels"]

        return self._map(self._read(X), kernel_for, Output("int64"))

    def transform(self, X: Any) -> Array:
        """Return each row's distance to each centre, in the fitted scaling and weights.

        In `LassoGraphClustering`, it is the distance to each cluster's nearest prototype.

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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self._gap_refusal() is None
        tags.array_api_support = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _family(self) -> Family:
        raise NotImplementedError

    def _method(self) -> Any:
        raise NotImplementedError

    def _plan(self) -> Plan:
        self._labels_outliers()
        n_init = check_integer("n_init", self.n_init, 1)
        stop = Stop(
            check_integer("max_iter", self.max_iter, 1), check_number("tol", self.tol, "[0, inf)")
        )
        return Plan(
            self._family(),
            self._method(),
            check_integer("n_clusters", self.n_clusters, 1, MAX_CLUSTERS, ("auto",)),
            stop,
            max_clusters=check_integer("max_clusters", self.max_clusters, 2, MAX_CLUSTERS),
            n_init=n_init,
            seeding=seeding(self.init, n_init),
            metric=check_choice("metric", self.metric, METRICS),
            min_cluster_size=cluster_size(getattr(self, "min_cluster_size", None)),
        )

    def _takes_batches(self) -> bool:
        return self._gap_refusal() is None

    def _admit(self, data: Dataset, plan: Plan) -> Dataset:
        """Refuse what cannot be fitted before the first pass, and return the rows to fit."""
        require_room_for_centers(plan.n_clusters or plan.max_clusters, data.source.n_columns)
        return replace(data, gap_refusal=self._gap_refusal())

    def _input(self, X: Any, sample_weight: Any, feature_names: Any = None) -> Input:
        return read_input(
            X, self.backend, self.device, sample_weight, self.categorical_features, feature_names
        )

    def _job(self, X: Any, sample_weight: Any) -> AbstractContextManager[Job]:
        plan = self._plan()
        return self._job_on(self._input(X, sample_weight), plan)

    @contextmanager
    def _job_on(self, given: Input, plan: Plan) -> Iterator[Job]:
        """Make the first pass, and set up the device and the bar."""
        rng = make_rng(self.random_state)
        bar = progress_bar(type(self).__name__, check_flag("verbose", self.verbose))
        with given.data.device.computing(), own_threads(), bar as progress:
            plan = replace(plan, progress=progress)
            state = rng.bit_generator.state
            job = self._opened(given, plan, rng)
            if better := revised(given, job.inputs[0], job.bench.described, plan.request):
                rng.bit_generator.state = state
                job = self._opened(better, plan, rng)
            yield job

    def _opened(self, given: Input, plan: Plan, rng: np.random.Generator) -> Job:
        inputs = readings_of(given, plan.request)
        plan = for_schema(plan, inputs[0].schema)
        inputs = [replace(x, data=self._admit(x.data, plan)) for x in inputs]
        bench = Workbench.of([x.data for x in inputs], plan.request, rng)
        return Job(inputs, bench, plan, rng, self)

    def _fitted(self, X: Any, sample_weight: Any, feature_names: Any) -> tuple[Job, Fitted]:
        """Centres that are the search's own get its fit, which they alone could not restore."""
        plan = self._plan()
        given = self._input(X, sample_weight, feature_names)
        centers = plan.given_centers
        if centers is not None and may_be_own(plan, given.schema):
            with self._job_on(given, replace(plan, seeding=None)) as job:
                fitted = next(_fit.fit(job.bench, job.plan, job.rng))
            if (order := order_of(centers, fitted, job.inputs[fitted.reading].schema)) is not None:
                return job, fitted.reordered(order)
        with self._job_on(given, plan) as job:
            return job, next(_fit.fit(job.bench, job.plan, job.rng))

    def _read(self, X: Any, sample_weight: Any = None, knows_all_levels: bool = True) -> Input:
        """Return new rows under the model's transform, checked block by block as they are read."""
        check_is_fitted(self)
        reader = Reader(type(self).__name__, self._used, knows_all_levels)
        return self._read_for(self._model, X, sample_weight, reader)

    def _read_for(self, model: Model, X: Any, sample_weight: Any, reader: Reader) -> Input:
        schema = self._schema
        new = read_new_rows(X, schema, reader, self.backend, self.device, sample_weight)
        data = replace(
            new.data,
            transform=model.transform,
            dtype=min(max(new.data.dtype, self._precision), new.data.device.widest),
            n_clusters=len(model.centers),
            gap_refusal=self._gap_refusal(),
            guarded=True,
            is_needed=reader.is_used[schema.owners] if schema.levelled else reader.is_used,
        )
        return replace(new, data=data)

    @staticmethod
    def _map(new: Input, kernel_for: Callable[[Dataset], Kernel], output: Output) -> Array:
        with new.data.device.computing():
            kernel = kernel_for(new.data)
        return new.data.map(kernel, output, new.output_device)

    def _nearest(self, X: Any) -> Array:
        """Return each row's cluster, an outlier's too."""
        new = self._read(X)
        return self._map(new, self._model.labels, Output("int64"))

    def _memberships(self, X: Any) -> Array:
        new = self._read(X)
        return self._map(
            new, self._model.memberships, Output(new.output_dtype, (self.n_clusters_,))
        )

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_
