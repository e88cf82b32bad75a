"""All rows and columns under a partition's scaling, and the few of them that an iteration reads."""

from dataclasses import dataclass, replace

import numpy as np

from .._array.cached import cached_property
from .._array.device import Host
from .._array.ops import TINY, download
from .._data.column_stats import moments
from .._data.dataset import Dataset
from .._data.draw import Draw
from .._data.levels import is_level, levels_of
from .._methods.loop import Columns
from .._methods.passes import Passes
from .._numerics.penalty import n_tested
from .._search.problem import Problem
from .._search.scalings import Scaling


@dataclass(frozen=True)
class Active:
    """Some of the workspace's columns."""

    at: Host  # their positions
    data: Dataset
    columns: Columns
    exact: bool  # whether every pass must read every row

    @cached_property
    def passes(self) -> Passes:
        """Of k-means and c-means. They copy the columns to the device, if those fit."""
        return Passes(self.data, self.exact)


@dataclass(frozen=True)
class Workspace:
    """Host arrays span every column that varies."""

    scaling: Scaling
    data: Dataset
    mean: Host
    variance: Host
    floor: Host  # the least variance that clusters can leave
    n_rows: float  # effective; the sample's, if the table is lopsided
    is_lopsided: bool  # whether a few rows so outweigh the rest that any column looks explained

    @property
    def width(self) -> int:
        return len(self.mean)

    @property
    def n_tested(self) -> int:
        return n_tested(self.width, self.data.has_gaps)

    def activate(self, at: Host, exact: bool = False) -> Active:
        data = self.data.select(at)
        columns = Columns(
            mean=data.put(self.mean[at]),
            variance=data.put(self.variance[at]),
            floor=data.put(self.floor[at]),
            origin=data.put(data.transform.column_step(np.zeros(len(at)))),
            n_rows=self.n_rows,
            n_tested=self.n_tested,
            levels=levels_of(data.categories, data.transform.columns, data.device),
        )
        return Active(at, data, columns, exact)

    def standardised(self) -> "Workspace":
        """Give every number unit variance on all rows, where the sample only came close."""
        is_number = ~is_level(self.data.categories, self.data.transform.columns)
        std = np.where(is_number & (self.variance > 1e-12), np.sqrt(self.variance), 1)
        scaling = self.scaling.rescaled(std)
        data = self.data.through(scaling.transform)
        return replace(
            self,
            scaling=scaling,
            data=data,
            mean=self.mean / std,
            variance=self.variance / std**2,
            floor=scaling.floor,
        )

    def uncentred(self) -> "Workspace":
        """Drop the centring where it saves no digits, so that rows can be read in place."""
        before = self.scaling.transform
        after = before.uncentred(np.sqrt(self.variance), self.data.dtype)
        if self.data.holds_counts and before.asinh is None:
            after = before.about_zero()
        if after is before or self.data.has_gaps:  # there, 0 must be a fair guess at a cell
            return self
        mean = after.column_step(before.inverse(self.mean))
        scaling = replace(self.scaling, transform=after)
        return replace(self, scaling=scaling, data=self.data.through(after), mean=mean)


def drawn_rows(data: Dataset, draw: Draw) -> Dataset:
    """Return the rows of a draw, weighted as in it, but for those that have been trimmed since."""
    if len(draw.index) == data.n_rows and data.source.is_local:
        return data
    weights = draw.weights if data.weights is None else data.weights_at(draw.index)
    if data.weights is not None and draw.weights is not None:
        weights = draw.weights * (data.weights_at(draw.index) > 0)
    return data.subset(draw.index, weights)


def workspace(problem: Problem, scaling: Scaling, rows: Dataset) -> Workspace:
    """Take the table's rows, with the weights of `rows`, under a scaling of the sample."""
    table = problem.table
    scaling = scaling.widened(table)
    transform = scaling.transform
    data = rows.through(transform)
    as_described = transform.metric == table.data.transform.metric and transform.asinh is None
    if as_described and rows.weights is table.data.weights:
        mean = transform.column_step(table.mean[table.varying])
        variance = np.maximum((table.std[table.varying] / transform.slopes(0.0)) ** 2, TINY)
    else:
        mean, variance = map(download, moments(data))
    sampled = problem.space.inliers.sample.n_effective
    is_lopsided = data.n_effective < sampled / 2
    n_rows = sampled if is_lopsided else data.n_effective
    return Workspace(scaling, data, mean, variance, scaling.floor, n_rows, is_lopsided)
