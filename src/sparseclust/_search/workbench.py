"""What the stages of a search share: sketches, samples and representations, each made once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from .._array.cached import cached_property
from .._array.device import Array
from .._data.dataset import Dataset
from .._data.draw import Draw, with_added
from .._numerics.projection import Projection, may_hide_groups, with_more_axes
from .embedding import Embedding, promising_columns
from .problem import Described, Problem, describe_and_draw, problem_of
from .representations import Representation, representations
from .request import Request
from .sample import Sample, density_of, read_sample
from .scalings import Scaling, of_table
from .sketch import Sketch, Sketcher
from .space import MOST_AXES, SHARED_UNIT

_SAMPLE_VALUES = 1 << 20
_FIRST_COLUMNS = 48  # of a large table, the best explained, on which its first start is judged
_SAME_SPREAD = 1.3  # between all columns, if standardising would change nothing
_ROWS_OF_A_GROUP = 24  # that a small cluster of the first start brings into the sample
_STARTS = 8000  # of a stage, times the root of rows x clusters


@dataclass(frozen=True)
class Workbench:
    """`readings` are ways to read the caller's table, such as counts or not, likeliest first."""

    readings: Sequence[Dataset]
    described: Described  # the first of them
    request: Request
    rng: np.random.Generator
    _sketches: dict[int, list[Sketch]] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, readings: Sequence[Dataset], request: Request, rng: np.random.Generator) -> Self:
        described = describe_and_draw(readings[0], request, rng)
        # Where every row is searched, the caller's seed has no part in the result.
        is_fixed = described.draw.is_whole and not request.is_textbook
        return cls(readings, described, request, np.random.default_rng(0) if is_fixed else rng)

    def asked_for(self, request: Request) -> "Workbench":
        """Return a workbench for another request, without a new first pass."""
        c = request.n_clusters or self.most_clusters
        *tables, draw = self.described
        table, raw, searched = (replace(x, data=replace(x.data, n_clusters=c)) for x in tables)
        return Workbench(self.readings, Described(table, raw, searched, draw), request, self.rng)

    def keeping(self, rows: Array) -> "Workbench":
        """Return a workbench on which only a mask of rows has a say. All still get a label."""
        has_say = self.described.table.data.weights_times(rows)
        readings = [data.reweighted(has_say) for data in self.readings]
        bench = Workbench.of(readings, self.request, self.rng)
        return replace(
            bench, described=bench.described.reported_under(self.described.raw.data.weights)
        )

    @property
    def most_clusters(self) -> int:
        return self.described.table.data.n_clusters

    def n_starts(self, c: int) -> int:
        """Return how many a stage can afford."""
        return int(_STARTS / math.sqrt(len(self.described.draw.index) * c))

    def sketcher(self, c: int) -> Sketcher:
        return Sketcher(self.described.searched, self.described.draw, c, self.rng)

    def sketches(self, c: int) -> list[Sketch]:
        """Return the first start and, if that has missed some groups, one that has not."""
        if c not in self._sketches:
            request = self.request
            sketcher = self.sketcher(c)
            scaling = of_table(self.described.searched, self._first_scaling)
            first = sketcher(scaling, request.n_init if request.is_textbook else 1)
            second = sketcher.with_missed_groups(first, by_likelihood=not request.is_textbook)
            self._sketches[c] = [first] if second is None else [first, second]
        return self._sketches[c]

    @cached_property
    def narrow(self) -> Problem:
        """The sample in as many columns as cost little beside the table itself."""
        table = self.described.searched
        p = len(table.varying)
        is_small = self._draw.is_whole and p <= 8 * self._width and not self.request.is_textbook
        if p <= _FIRST_COLUMNS or is_small:
            return self.wide
        sketches = self.sketches(self.most_clusters)
        explained = np.max([sketch.explained for sketch in sketches], axis=0)
        at = np.argsort(-explained.round(4), kind="stable")[:_FIRST_COLUMNS]
        sample = read_sample(table, self._draw, at, reads_whole_rows=False)
        first = sketches[0]
        assert first.projection is not None
        embedding = self._embedding(first.scaling, first.draw, first.projection)
        return self._problem(replace(sample, embedding=embedding))

    @cached_property
    def wide(self) -> Problem:
        """The sample in all columns that fit it, or else in the most promising."""
        table = self.described.searched
        draw = self._draw
        n = len(draw.index)
        p = len(table.varying)
        c = self.most_clusters
        # Axes see a missing cell as the mean, so they tell less than a filled sample does.
        may_hide = not (draw.is_whole or table.data.has_gaps) and may_hide_groups(n, p, c)
        if p <= _FIRST_COLUMNS or (p <= self._width and not may_hide):
            return self._problem(read_sample(table, draw, np.arange(p)))
        if c in self._sketches:
            first = self._sketches[c][0]
            scaling, rows, projection = first.scaling, first.draw, first.projection
        else:
            scaling = of_table(table, self._first_scaling)
            rows, projection = self.sketcher(c).projected(scaling)
        assert projection is not None
        # Few rows support few axes, and each costs a vector of all columns.
        q = min(max(20, c + 7), max(len(rows.index) // 64, 3, _SAMPLE_VALUES // p), p, MOST_AXES)
        projection = with_more_axes(projection, q)
        at = promising_columns(projection, table.std[table.varying])[: self._width]
        embedding = self._embedding(scaling, rows, projection)
        return self._problem(replace(read_sample(table, draw, at), embedding=embedding))

    @cached_property
    def representations(self) -> list[Representation]:
        """Those of the wide sample, and a few of each other reading on the same rows."""
        found = representations(self.wide, self.request)
        draw = self.wide.space.inliers.sample.draw
        plainer = replace(self.request, metric="euclidean", trims=False, relax=False)
        for i, data in enumerate(self.readings[1:], 1):
            try:
                other = describe_and_draw(
                    data, replace(plainer, metric=self.request.metric), self.rng
                )
                other = other.reported_under(self.described.raw.data.weights)
                at = np.flatnonzero(other.table.widest(self._width // 4))
                problem = problem_of(other, read_sample(other.table, draw, at), plainer)
            except ValueError:
                continue  # read in this way, it has a negative count or too few distinct rows
            first, *rest = representations(replace(problem, reading=i), plainer)
            found += [first, *(x for x in rest if x.scaling in ("asinh", "log"))][:2]
        return found

    @cached_property
    def _first_scaling(self) -> str | None:
        """The likeliest of those that need no sample."""
        table = self.described.searched
        if self.request.scaling != "auto":
            return self.request.scaling if self.request.scaling in (None, "damped") else "standard"
        if density_of(table, self.described.draw) < 1:
            return "damped"
        low, middle, high = np.quantile(table.std[table.varying], [0.1, 0.5, 0.9])
        shares_unit = middle <= _SAME_SPREAD * low or high <= SHARED_UNIT * low
        return None if shares_unit and table.data.categories is None else "standard"

    @cached_property
    def _draw(self) -> Draw:
        """The drawn rows, and enough of each small group that the first start has found."""
        draw = self.described.draw
        c = self.most_clusters
        if draw.is_whole or c not in self._sketches:
            return draw
        sketch = self._sketches[c][-1]
        least = min(_ROWS_OF_A_GROUP, len(draw.index) // (4 * c))
        mass = sketch.stats[0].mass
        is_small = mass * len(draw.index) < least * mass.sum()
        added = [sketch.draw.index[sketch.labels[0] == k][:least] for k in np.flatnonzero(is_small)]
        return with_added(
            draw, self.described.searched.data, np.concatenate([draw.index[:0], *added])
        )

    @property
    def _width(self) -> int:
        """More rows show a column's worth more surely, and the embedding carries the rest."""
        draw = self.described.draw
        n = len(draw.index)
        return max(_SAMPLE_VALUES // n, min(16 * self.most_clusters, 512))

    def _embedding(self, scaling: Scaling, draw: Draw, projection: Projection) -> Embedding:
        rows = projection.rows
        transform = rows.transform
        if draw is not self._draw:
            data = self.described.searched.data.through(transform)
            rows = data.host_subset(self._draw.index)
        axes = projection.axes.vectors[:MOST_AXES]
        scores = projection.scores(rows, len(axes)).astype(float)
        return Embedding(
            scaling.name, transform, projection.mean, scaling.spread, axes, draw, scores
        )

    def _problem(self, sample: Sample) -> Problem:
        problem = problem_of(self.described, sample, self.request)
        if self.request.n_clusters is None:
            return replace(problem, space=problem.space.without_copies)
        return problem
