"""What all estimators share: validation, the steps of `fit`, and the methods that take rows."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data
from tqdm import tqdm

from ._backend import Array, Host, Place, place_of
from ._model import Clusters, Result
from ._random import make_rng
from ._rows.prepare import prepare
from ._rows.rows import Rows
from ._rows.sample import Sample
from ._rows.survey import Survey
from ._rows.tally import Kernel
from ._rows.validation import Table, read_table
from ._settings import CHECKS, MAX_CLUSTERS, Settings, check_flag, check_integer
from ._summary import Summary, summarise
from ._warnings import warn_about


class BaseClusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """An estimator validates, calls its family's solver, and stores the result."""

    _fixed: ClassVar[dict[str, Any]] = {}  # the settings that make this estimator what it is
    _checks: ClassVar[dict[str, Callable[[Any], Any]]] = CHECKS
    _parameter_docs: ClassVar[dict[str, str]] = {}
    _attribute_docs: ClassVar[dict[str, str]] = {}

    random_state: Any
    backend: str | None
    device: Any
    verbose: bool
    n_features_in_: int
    n_clusters_: int
    labels_: Array
    evidence_: float
    feature_importances_: Array
    _model: Any
    _clusters: Clusters
    _precision: str

    def _store(self, params: dict[str, Any]) -> None:
        """Keep the arguments of `__init__`, given as its `locals()`."""
        self.__dict__.update({name: value for name, value in params.items() if name != "self"})

    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of X.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
            NumPy, torch, CuPy or Dask array, DataFrame, sparse matrix or on-disk array.
        y : None
            Ignored.
        sample_weight : array of shape (n_samples,), optional
            Relative weights, not counts. Rows of weight 0 get a label but have no say.

        Returns
        -------
        self
            Fitted; or unchanged, if the fit fails or is interrupted.
        """
        with self._fitting(X, sample_weight) as (draft, table, survey, sample, settings, rng):
            result = self._solve(survey, sample, settings, rng)
            draft._keep(result, table)
        warn_about(result, settings)
        self.__dict__ = draft.__dict__
        return self

    def predict(self, X: Any) -> Array:
        """Return the cluster of each row, of shape (n_samples,)."""
        return self._apply(X, "labels", dtype="int64")

    def transform(self, X: Any) -> Array:
        """Return each row's fitted distance to each centre, of shape (n_samples, n_clusters)."""
        return self._apply(X, "distances", per_cluster=True)

    def get_support(self, indices: bool = False) -> Array:
        """Return the kept columns, as a mask or as indices, in the array type of the fit."""
        check_is_fitted(self)
        home = place_of(self.feature_importances_)
        return (
            home.put(np.flatnonzero(self._support), "int64")
            if indices
            else home.put(self._support.copy(), "bool")
        )

    def summary(self, n_markers: int = 5) -> Summary:
        """Describe each cluster by its size and the `n_markers` columns that most set it apart."""
        check_is_fitted(self)
        return summarise(self, check_integer("n_markers", n_markers, 1))

    @staticmethod
    def _solve(
        survey: Survey, sample: Sample, settings: Settings, rng: np.random.Generator
    ) -> Result:
        raise NotImplementedError

    def _row_attributes(self, result: Result, table: Table) -> dict[str, Array]:
        """Return the fitted attributes that have an entry for each row."""
        rows, model = result.rows, result.model
        labels = model.labels(rows)
        if "m_" not in result.attributes:
            return {"labels_": rows.collect(labels, table.home, "int64")}
        memberships = model.memberships(rows)
        kinds = [("int64", ()), (table.dtype, (len(model.centers),))]
        found = rows.collect_many(lambda x: (labels(x), memberships(x)), table.home, kinds)
        return dict(zip(("labels_", "memberships_"), found, strict=True))

    def _settings(self) -> Settings:
        params, checks = self.get_params(), self._checks
        if "max_clusters" in params:
            checks = checks | {
                "n_clusters": lambda x: check_integer("n_clusters", x, 1, MAX_CLUSTERS, ("auto",))
            }
        return Settings(
            **self._fixed | {name: checks[name](x) for name, x in params.items() if name in checks}
        )

    def _admit(self, rows: Rows, settings: Settings) -> Rows:
        """Refuse what cannot be fitted before any row is read, and return the rows to fit."""
        shape = (settings.n_clusters, rows.source.n_columns)
        if settings.centers is not None and settings.centers.shape != shape:
            raise ValueError(
                f"init has shape {settings.centers.shape}, but (n_clusters, n_features) is "
                f"({settings.n_clusters or 'auto'}, {shape[1]})."
            )
        return rows

    @contextmanager
    def _fitting(
        self, X: Any, sample_weight: Any
    ) -> Iterator[tuple[Self, Table, Survey, Sample, Settings, np.random.Generator]]:
        """Check everything, survey and sample X, and yield an unfitted copy to write results to."""
        settings, rng = self._settings(), make_rng(self.random_state)
        table = read_table(X, self.backend, self.device, sample_weight)
        rows = self._admit(table.rows, settings)
        draft = copy.copy(self)
        draft.__dict__ = {
            name: value for name, value in vars(self).items() if not name.endswith("_")
        }
        _check_columns(draft, X, table, reset=True)
        with (
            rows.place.computing(),
            _progress(type(self).__name__, check_flag("verbose", self.verbose)) as tick,
        ):
            tick("survey")
            c, automatic = settings.n_clusters or settings.max_clusters, settings.n_clusters is None
            survey, sample = prepare(rows, c, rng, at_most=automatic, narrow=settings.screens)
            yield draft, table, survey, sample, replace(settings, tick=tick), rng

    def _keep(self, result: Result, table: Table) -> None:
        self._model, self._clusters = result.model, result.clusters
        self._precision = result.rows.dtype
        attributes = dict(result.attributes)
        history = attributes.pop("objective_history_")
        self.__dict__.update(
            {name: exported(x, table.home, table.dtype) for name, x in attributes.items()}
        )
        self.__dict__.update(self._row_attributes(result, table))
        self.n_clusters_, self.n_iter_ = len(result.model.centers), len(history)
        self.objective_, self.objective_history_ = (
            float(history[-1]),
            exported(history, table.home, table.dtype),
        )

    def _read(self, X: Any, sample_weight: Any = None) -> Table:
        """Return new rows in the model's frame, checked block by block as they are read."""
        check_is_fitted(self)
        table = read_table(X, self.backend, self.device, sample_weight)
        _check_columns(self, X, table, reset=False)
        dtype = min(max(table.rows.dtype, self._precision), table.rows.place.widest)
        rows = replace(
            table.rows,
            frame=self._model.frame,
            dtype=dtype,
            n_clusters=self.n_clusters_,
            guarded=True,
        )
        return replace(table, rows=rows)

    def _apply(
        self, X: Any, kernel: str, dtype: str | None = None, per_cluster: bool = False
    ) -> Array:
        """Collect what the model's kernel of this name gives for the rows of X."""
        table = self._read(X)
        with table.rows.place.computing():
            function: Kernel = getattr(self._model, kernel)(table.rows)
        return table.rows.collect(
            function, table.home, dtype or table.dtype, (self.n_clusters_,) if per_cluster else ()
        )

    def _column_names(self) -> list[str]:
        names = getattr(self, "feature_names_in_", None)
        return [f"x{j}" for j in range(self.n_features_in_)] if names is None else list(names)

    @property
    def _support(self) -> Host:
        return self._clusters.support

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.array_api_support = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class SoftMixin:
    """For estimators whose memberships sum to 1."""

    _apply: Callable[..., Array]

    def predict_proba(self, X: Any) -> Array:
        """Return memberships of shape (n_samples, n_clusters); each row sums to 1."""
        return self._apply(X, "memberships", per_cluster=True)


def exported(value: Any, home: Place, dtype: str) -> Any:
    """Return a fitted value as the caller gets it; float32 gives way only where it would fail."""
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype.kind != "f":
        return home.put(value.copy(), value.dtype.name)
    largest = np.abs(value).max(initial=0)
    return home.put(value.copy(), dtype if largest == 0 or 1e-36 < largest < 1e38 else home.widest)


def _check_columns(estimator: BaseClusterer, X: Any, table: Table, reset: bool) -> None:
    """Record, or compare with the record, the number and names of the columns."""
    source = table.rows.source
    shaped = X if table.rows.names is not None else np.broadcast_to(0.0, (1, source.n_columns))
    validate_data(estimator, shaped, reset=reset, skip_check_array=True)


@contextmanager
def _progress(title: str, verbose: bool) -> Iterator[Callable[[str], object]]:
    """Yield the function that a fit calls at each step, with the name of its stage."""
    if not verbose:
        # Even a disabled bar starts a monitor thread.
        yield Settings.tick
        return
    stages = ("survey", "search", "polish")
    with tqdm(
        desc=title, total=len(stages), bar_format="{l_bar}{bar}| [{elapsed}{postfix}]", miniters=0
    ) as bar:
        steps = count(1)

        def tick(stage: str) -> None:
            done = max(stages.index(stage) - bar.n, 0)
            bar.set_postfix_str(f"{stage}, step {next(steps)}", refresh=False)
            bar.update(done)
            if done:
                bar.refresh()

        yield tick
        bar.update(bar.total - bar.n)
