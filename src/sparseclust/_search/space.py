"""The sample as the search sees it: trimmed, and under each scaling, made on demand."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._array import threads
from .._array.cached import cached_property
from .._array.device import Array, Host
from .._array.ops import TINY
from .._data.blocks import Block
from .._data.column_stats import Table, moments
from .._data.dataset import Dataset, dataset_of
from .._data.levels import is_level, levels_of, variables_of
from .._data.one_hot import Indicators
from .._data.transform import Asinh, Transform
from .._methods.loop import Columns
from .._numerics.latent_classes import LatentClasses
from .._numerics.likelihood import Whitened, whiten
from .._numerics.penalty import n_tested
from .._numerics.principal import principal_scores
from .._numerics.shapes import Shapes, normal_scores, shapes_of
from .._numerics.trimming import lone_rows, repeated_rows
from . import scalings
from .sample import Sample
from .scalings import Scaling, Standardised

MOST_AXES = 40  # principal axes; more add noise to the distances
_THREADED_VALUES = 1 << 15  # with fewer, the interpreter takes most of the time
SHARED_UNIT = 5  # how far the wider columns may exceed the median one, if they share a unit


@dataclass(frozen=True)
class Scaled:
    """Rows of the sample under one scaling."""

    scaling: Scaling
    data: Dataset
    columns: Columns

    @property
    def Z(self) -> Array:
        """The transformed rows, if they are held as one array."""
        return self.data.source.X


@dataclass(frozen=True)
class Space:
    sample: Sample
    most_clusters: int
    trims: bool = False
    _bases: dict[tuple[str | None, str], Standardised] = field(default_factory=dict, init=False)
    _scores: dict[tuple[str | None, str], Host] = field(default_factory=dict, init=False)

    @property
    def n_rows(self) -> int:
        return len(self.sample.X)

    @property
    def standard(self) -> Transform:
        return self._standardised[0].transform

    @property
    def Z(self) -> Host:
        """The standardised columns: in float32, unless groups lie too far apart for it."""
        return self._standardised[0].Z

    @property
    def shapes(self) -> Shapes:
        return self._standardised[1]

    @cached_property
    def is_level(self) -> Host:
        """The mask of the columns that are levels of a category."""
        return is_level(self.sample.categories, self.sample.columns)

    @cached_property
    def variables(self) -> Host:
        return variables_of(self.sample.categories, self.sample.columns)

    @cached_property
    def latent_classes(self) -> LatentClasses:
        """For a sample that has categories."""
        at = self.is_level
        weights = None if self.weights is None else self.weights.astype(np.float32)
        return LatentClasses(
            numbers=Block(self.Z[:, ~at].astype(np.float32), weights),
            floor=np.maximum(self.shapes.floor, self.shapes.spike / 2)[~at] + 1e-3,
            categories=Indicators.of(self.Z[:, at], self.variables[at]),
            n=self.sample.n_effective,
            n_tested=self.sample.n_columns - int(at.sum()),
        )

    @cached_property
    def normal_scores(self) -> Host:
        return normal_scores(self.Z, self.shapes.step)

    @cached_property
    def weights(self) -> Host | None:
        weights = self.sample.weights
        return None if weights is None else weights.astype(self.Z.dtype)

    @cached_property
    def embedded(self) -> "Space | None":
        """The embedding's scores, as a table of their own."""
        if self.sample.embedding is None:
            return None
        X = self.sample.embedding.scores
        return Space(Sample.of(X, X.shape[1], self.sample.draw), self.most_clusters)

    @cached_property
    def trimmed(self) -> Host:
        """The mask of the rows that have no say."""
        if not self.trims:
            return np.zeros(self.n_rows, bool)
        lone = lone_rows(self.Z, self.shapes)
        return lone & (np.count_nonzero(~lone) >= max(4 * self.most_clusters, self.n_rows / 2))

    @cached_property
    def inliers(self) -> "Space":
        if not self.trimmed.any():
            return self
        return Space(self.sample.keeping(~self.trimmed), self.most_clusters)

    @cached_property
    def copies(self) -> Host:
        return repeated_rows(self.sample.X, self.shapes)

    @cached_property
    def without_copies(self) -> "Space":
        if not self.copies.any():
            return self
        sample = self.sample.keeping(~self.copies)
        return Space(sample, min(self.most_clusters, len(sample.X) // 2), self.trims)

    @cached_property
    def asinh(self) -> Asinh | None:
        return scalings.asinh_by_column(self.standard, self.shapes, self.n_rows)

    @cached_property
    def whitened(self) -> Whitened:
        """The leading principal scores, with skewed columns straightened, whitened."""
        name = "damped" if self.sample.mostly_zero else "asinh" if self.asinh else "standard"
        return whiten(self.scores(name), self.sample.weights, self.sample.n_effective)

    @property
    def shares_unit(self) -> bool:
        """Whether variance may say something: the columns spread alike, far groups aside."""
        std = self.standard.slopes(0.0)
        spreads = np.quantile([std, std * self.shapes.local_spread], [0.5, 0.9], axis=1)
        return bool((spreads[1] <= SHARED_UNIT * spreads[0]).any())

    def at_once(self, steps: Sequence[Callable[[], Any]]) -> list[Any]:
        """Run steps on threads, unless the sample is so small that they would only take turns."""
        if self.Z.size < _THREADED_VALUES:
            return [step() for step in steps]
        return threads.each(operator.call, steps)

    def scaled(self, name: str | None, metric: str = "euclidean") -> Scaled:
        """Return the sample under a scaling, after a metric's row step unless it has had one."""
        metric = metric if self.sample.row_step.metric == "euclidean" else "euclidean"
        base = self._base(name, metric)
        spread = scalings.spread_under(name, base.transform, self.shapes)
        if self.is_level.any() and name in scalings.STANDARDISED:
            spread = np.where(self.is_level, scalings.level_spread(self.shapes), spread)
        transform = base.transform.then(0.0, 1 / spread)
        one_step = self.standard.inverse(self.shapes.median + np.outer([0, 1], self.shapes.step))
        length = 1.0 if metric == "euclidean" else float(np.median(self.sample.lengths(metric)))
        # No value of a row of length 1 steps by more than 1.
        divisor = 1.0 if metric == "euclidean" else np.maximum(length, one_step[1] - one_step[0])
        step = np.diff(transform.column_step(one_step / divisor), axis=0)[0]
        scaling = Scaling(name, transform, step, spread, length)
        Z = base.Z if (spread == 1).all() else base.Z * spread.astype(base.Z.dtype)
        data = dataset_of(Z, self.weights, 1)
        return Scaled(
            scaling, data, columns_of(data, scaling, self.sample, (0 * spread, spread**2))
        )

    def under(self, scaling: Scaling) -> Scaled:
        """Return the sample under a partition's row step and scaling."""
        return self.scaled(scaling.name, scaling.transform.metric)

    def scores(self, name: str | None, metric: str = "euclidean") -> Host:
        """Return the leading principal scores under a scaling."""
        key = (name, "euclidean" if self.is_unchanged_by(metric) else metric)
        if key not in self._scores:
            q = max(min(self.n_rows // 5, MOST_AXES), self.most_clusters)
            self._scores[key] = principal_scores(self.scaled(*key).Z, self.weights, q, True)
        return self._scores[key]

    def is_unchanged_by(self, metric: str) -> bool:
        """Tell whether the rows are normalised already, so that a row step only rescales all."""
        lengths = self.sample.lengths()
        return metric == "euclidean" or (
            metric == "cosine" and np.ptp(lengths) < 1e-4 * lengths.max()
        )

    @cached_property
    def _standardised(self) -> tuple[Standardised, Shapes]:
        # A small table costs no more in float64.
        for dtype in ["float64"] if self.sample.X.size < 1 << 14 else ["float32", "float64"]:
            found = scalings.standardised(self.sample, dtype)
            shapes = shapes_of(found.Z)
            if not shapes.strains_float32:
                break
        return found, shapes

    def _base(self, name: str | None, metric: str) -> Standardised:
        """Return the standardised columns that a scaling stretches."""
        curve = name if name == "log" or (name == "asinh" and self.asinh is not None) else None
        if curve is None and metric == "euclidean":
            return self._standardised[0]
        if curve is None and self.is_unchanged_by(metric):
            transform = self.standard.for_rows_divided_by(self.sample.lengths()[0])
            return Standardised(
                transform.after(self.sample.row_step._replace(metric=metric)), self.Z
            )
        if (curve, metric) not in self._bases:
            asinh = self.asinh if curve == "asinh" else None
            asinh = scalings.shared_log(self.sample.X) if curve == "log" else asinh
            found = scalings.standardised(self.sample, self.Z.dtype.name, asinh, metric)
            self._bases[curve, metric] = found
        return self._bases[curve, metric]


def over_all_columns(table: Table, sample: Sample, scaling: Scaling) -> Scaled:
    """Return the sample's rows over every column that varies, weighted as in the table."""
    scaling = scaling.widened(table)
    data = replace(table.data.through(scaling.transform), n_clusters=1)
    data = data.subset(sample.draw.index, sample.draw.weights).cached()
    return Scaled(scaling, data, columns_of(data, scaling, sample, moments(data)))


def columns_of(
    data: Dataset, scaling: Scaling, sample: Sample, mean_and_variance: tuple[Array, Array]
) -> Columns:
    mean, variance = mean_and_variance
    return Columns(
        mean=data.put(mean),
        variance=data.put(variance) + TINY,
        floor=data.put(scaling.floor),
        origin=data.put(scaling.transform.column_step(np.zeros(scaling.transform.width))),
        n_rows=sample.n_effective,
        n_tested=n_tested(sample.n_columns, sample.is_filled),
        levels=levels_of(sample.categories, scaling.transform.columns, data.device),
    )
