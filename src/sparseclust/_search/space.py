"""The sample as the search sees it: without strays, and under each scaling, made on demand."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._array import threads
from .._array.device import Array, Host
from .._array.ops import TINY
from .._data.blocks import Block
from .._data.column_stats import Table, moments
from .._data.dataset import Dataset, dataset_of
from .._data.levels import is_level, levels_of, variables_of
from .._data.one_hot import Indicators
from .._data.principal import principal_scores
from .._data.sample import Sample
from .._data.transform import Asinh, Transform
from .._methods.loop import Columns
from . import config, scalings
from .latent_classes import LatentClasses
from .likelihood import Whitened, whiten
from .penalty import n_tested
from .scalings import Scaling, Standardised
from .shapes import Shapes, normal_scores, shapes_of
from .strays import find_strays


class Variant(NamedTuple):
    scaling: str | None
    unit_rows: bool = False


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
    finds_strays: bool = False
    _bases: dict[tuple[str | None, bool], Standardised] = field(default_factory=dict, init=False)
    _scores: dict[Variant, Host] = field(default_factory=dict, init=False)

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
    def fair_weights(self) -> Host | None:
        """The rows' weights as in the table, where far rows are rare, with mean 1."""
        draw = self.sample.draw
        weights = draw.search_weights if draw.is_capped else draw.weights
        return None if weights is None else weights / weights.mean()

    @cached_property
    def embedded(self) -> "Space | None":
        """The embedding's scores, as a table of their own."""
        if self.sample.embedding is None:
            return None
        X = self.sample.embedding.scores
        q = X.shape[1]
        sample = replace(self.sample, X=X, columns=np.arange(q), n_columns=q, embedding=None)
        return Space(replace(sample, mostly_zero=False, categories=None), self.most_clusters)

    @cached_property
    def weights(self) -> Host | None:
        weights = self.sample.weights
        return None if weights is None else weights.astype(self.Z.dtype)

    @cached_property
    def strays(self) -> Host:
        if not self.finds_strays:
            return np.zeros(self.n_rows, bool)
        strays = find_strays(self.Z, self.shapes)
        enough = np.count_nonzero(~strays) >= max(4 * self.most_clusters, self.n_rows / 2)
        return strays & enough

    @cached_property
    def inliers(self) -> "Space":
        if not self.strays.any():
            return self
        return Space(self.sample.keeping(~self.strays), self.most_clusters)

    @cached_property
    def copies(self) -> Host:
        """The mask of rows that repeat a continuous one, as after a join or a bootstrap.

        They would make a tight group of any row. One that is repeated far more than most is one.
        """
        none = np.zeros(self.n_rows, bool)
        if self.shapes.tied.min() < config.COPIES:
            return none
        X = self.sample.X[:, np.argsort(self.shapes.tied, kind="stable")[:8]]
        _, first, which, counts = np.unique(
            X, axis=0, return_index=True, return_inverse=True, return_counts=True
        )
        is_continuous = X.shape[1] > 1 and len(np.unique(X[:, 0])) > config.CONTINUOUS * len(first)
        if len(first) < config.FEWEST_ORIGINALS or not is_continuous:
            return none
        copies = (counts < max(0.05 * self.n_rows, 5 * np.median(counts)))[which.ravel()]
        copies[first] = False
        return copies

    @cached_property
    def without_copies(self) -> "Space":
        if not self.copies.any():
            return self
        sample = self.sample.keeping(~self.copies)
        return Space(sample, min(self.most_clusters, len(sample.X) // 2))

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
        return bool((spreads[1] <= config.SHARED_UNIT * spreads[0]).any())

    @cached_property
    def has_equal_lengths(self) -> bool:
        """Whether the rows are normalised already, so that the row step would change nothing."""
        return bool(np.ptp(self.sample.lengths) < 1e-4 * self.sample.lengths.max())

    def at_once(self, steps: Sequence[Callable[[], Any]]) -> list[Any]:
        """Run steps on threads, unless the sample is so small that they would only take turns."""
        if self.Z.size < config.THREADED_VALUES:
            return [step() for step in steps]
        return threads.each(operator.call, steps)

    def suitable_scalings(self) -> list[str | None]:
        """Return the scalings worth trying, plainest first."""
        if self.sample.mostly_zero:
            return ["damped", None, "log"]
        shapes = self.shapes
        skewed = np.median(shapes.skewness) > 0.5
        wide = len(shapes.step) > config.WIDE
        suits = {
            "standard": True,
            # In unequal units few columns decide, and a row with gaps may lack them.
            None: len(shapes.step) > 1 and (self.shares_unit or not self.sample.is_filled),
            "asinh": not (wide and skewed) and self.asinh is not None,
            "local": not wide
            and shapes.local_spread.min() < config.LOCAL_GAIN * shapes.local_spread.max(),
            "log": len(shapes.step) > config.LOG_COLUMNS and skewed,
        }
        return [name for name, suitable in suits.items() if suitable]

    def scaled(self, name: str | None, unit_rows: bool = False) -> Scaled:
        """Return the sample under a scaling, after the cosine's row step if asked."""
        adds_row_step = unit_rows and not self.sample.unit_rows
        base = self._base(name, adds_row_step)
        spread = scalings.spread_under(name, base.transform, self.shapes)
        if self.is_level.any() and name in scalings.STANDARDISED:
            spread = np.where(self.is_level, scalings.level_spread(self.shapes), spread)
        transform = base.transform.then(0.0, 1 / spread)
        one_step = self.standard.inverse(self.shapes.median + np.outer([0, 1], self.shapes.step))
        length = float(np.median(self.sample.lengths)) if adds_row_step else 1.0
        step = np.diff(transform.column_step(one_step / length), axis=0)[0]
        scaling = Scaling(name, transform, step, spread, length)
        Z = base.Z if (spread == 1).all() else base.Z * spread.astype(base.Z.dtype)
        data = dataset_of(Z, self.weights, 1)
        return Scaled(
            scaling, data, columns_of(data, scaling, self.sample, (0 * spread, spread**2))
        )

    def under(self, scaling: Scaling) -> Scaled:
        """Return the sample under a candidate's row step and scaling."""
        return self.scaled(scaling.name, scaling.transform.unit_rows)

    def with_strays(self, name: str | None) -> Scaled:
        """Return all rows of the sample, under a scaling that the strays had no say in."""
        scaled = self.inliers.scaled(name)
        if self.inliers is self:
            return scaled
        transform = scaled.scaling.transform
        strays = self.sample.X[self.strays][
            :, np.searchsorted(self.sample.columns, transform.columns)
        ]
        Z = np.empty((self.n_rows, transform.width), scaled.Z.dtype)
        Z[~self.strays] = scaled.Z
        Z[self.strays] = np.clip(transform.column_step(strays.astype(float)), -1e9, 1e9)
        weights = None if self.weights is None else self.weights.astype(Z.dtype)
        return replace(scaled, data=dataset_of(Z, weights, 1))

    def scores(self, name: str | None, unit_rows: bool = False) -> Host:
        """Return the leading principal scores under a scaling."""
        variant = Variant(name, unit_rows)
        if variant not in self._scores:
            q = max(min(self.n_rows // 5, config.MOST_AXES), self.most_clusters)
            Z = self.scaled(*variant).Z
            self._scores[variant] = principal_scores(Z, self.weights, q, is_centered=True)
        return self._scores[variant]

    @cached_property
    def _standardised(self) -> tuple[Standardised, Shapes]:
        # A small table costs no more in float64.
        for dtype in ["float64"] if self.sample.X.size < 1 << 14 else ["float32", "float64"]:
            found = scalings.standardised(self.sample, dtype)
            shapes = shapes_of(found.Z)
            if not shapes.strains_float32:
                break
        return found, shapes

    def _base(self, name: str | None, unit_rows: bool) -> Standardised:
        """Return the standardised columns that a scaling stretches."""
        curve = name if name == "log" or (name == "asinh" and self.asinh is not None) else None
        if curve is None and not unit_rows:
            return self._standardised[0]
        if curve is None and self.has_equal_lengths:
            transform = self.standard.for_rows_divided_by(self.sample.lengths[0])
            return Standardised(transform.with_unit_rows(), self.Z)
        if (curve, unit_rows) not in self._bases:
            asinh = self.asinh if curve == "asinh" else None
            asinh = scalings.shared_log(self.sample.X) if curve == "log" else asinh
            self._bases[curve, unit_rows] = scalings.standardised(
                self.sample, self.Z.dtype.name, asinh, unit_rows
            )
        return self._bases[curve, unit_rows]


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
