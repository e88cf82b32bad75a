"""Sketching a table: which rows to draw, on which axes to cluster them, and when to draw again."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .._array.device import HOST, Host
from .._array.ops import download
from .._data.cluster_stats import ClusterStats
from .._data.column_stats import Table, moments
from .._data.dataset import Dataset, Output, dataset_of
from .._data.draw import Draw, draw_by_chance, draw_rows, with_farthest
from .._data.embedding import may_hide_groups, sparse_rows
from .._data.projection import Projection, project
from .._data.row_weights import RowWeights, as_weights
from .._data.sample import SAMPLE_ROWS
from .._methods.cmeans import Params
from . import config
from .merging import LLOYD, Points, n_centers, nearest_distances
from .scalings import Scaling
from .sensitivity import Remainder
from .sketch import Sketch

_HOST_VALUES = 1 << 22  # up to here the rows move to the host, so that all devices start alike
_COPIED_VALUES = 1 << 24  # past which a copy may not fit, and rows in place cost less
_HOST_PRODUCTS = 1 << 26  # rows x columns x clusters; more are worth a GPU's launches
_CHECKED_ROWS = 2048
_GATHERED_VALUES = 1 << 25  # that may come from other machines


@dataclass(frozen=True)
class Sketcher:
    table: Table
    draw: Draw  # of the sample
    c: int
    density: float  # below 1 only if the table is mostly zero
    rng: np.random.Generator
    may_round: bool = True  # whether float32 can serve for a large table
    chance: RowWeights | None = None  # of each row to be drawn, if not by its weight

    def __call__(self, scaling: Scaling, n_init: int = 1) -> Sketch:
        """Sketch the table. If rows lie far from every centre, draw again in their favour."""
        sketch = self._once(scaling, n_init)
        data = self._in_place(scaling)
        if not self._misses_rows(sketch, data):
            return sketch
        best = sketch
        least = math.inf
        for redrawn in range(config.REDRAWS + 1):
            remainder = Remainder.of(data, sketch.stats[0].means)
            left = remainder.mean
            if left < least:
                best, least = sketch, left
            expected = sketch.variance @ (1 - sketch.explained)
            if redrawn == config.REDRAWS or (redrawn and left < config.AS_EXPECTED * expected):
                break
            sketch = replace(self, chance=remainder.sensitivity())._once(scaling, n_init)
        return best

    def _misses_rows(self, sketch: Sketch, data: Dataset) -> bool:
        """Tell whether rare groups or long tails lie beyond the rows of a sketch."""
        n = sketch.rows.n_rows
        if self.c == 1 or self.density < 1 or 1.1 * n > data.n_counted or not data.source.is_local:
            return False
        far = data.host_subset(self.table.farthest)
        mean = sketch.scaling.transform.column_step(self.table.mean[self.table.varying])
        nearest_far = nearest_distances(far, mean[None, None]).min()
        variance = sketch.scaling.spread**2
        if nearest_far > config.FAR_OUT * _gaussian_reach(variance) * variance.sum():
            return True
        if not data.source.in_memory:
            return False
        fresh = draw_rows(data, min(n, _CHECKED_ROWS + 4 * self.c), self.rng).index
        products = len(fresh) * data.transform.width * self.c
        rows = data.subset(fresh) if _suits_gpu(data, products) else data.host_subset(fresh)
        distances = nearest_distances(rows, sketch.stats[0].means[None])[0]
        reach = _gaussian_reach(sketch.variance * (1 - sketch.explained)) * distances.mean()
        return bool(np.maximum(distances - reach, 0).sum() > config.MISSED * distances.sum())

    def _once(self, scaling: Scaling, n_init: int) -> Sketch:
        c = self.c
        p = scaling.transform.width
        data = self._in_place(scaling)
        affordable = min(int(config.SKETCH_SHARE * data.n_counted), config.AMPLE_SKETCH_ROWS * c)
        size = max(SAMPLE_ROWS, config.SKETCH_ROWS * c, affordable * data.source.in_memory)
        size = max(size, sparse_rows(self.density, p)) if self.density < 1 else size
        rows = self._rows(data, size)
        scaling = replace(scaling, transform=data.transform)
        if p <= config.FEW_TO_PROJECT:
            return self._clustered(scaling, rows, None, 0, n_init)
        projection = project(rows, c, partial(self._more, data))
        n_axes = min(len(projection.axes.values), max(c - 1, projection.n_signal))
        if projection.ends_clearly and projection.n_signal < c - 1 < 4**projection.n_signal:
            few = projection.n_signal
            found = self._clustered(scaling, projection.rows, projection, few, n_init)
            if not _misses_signal(found):
                return found
        # With as many groups as columns, every axis holds signal, and none stands out.
        is_narrow = p < (2 if projection.n_signal else 4) * max(c - 1, n_axes)
        n_axes = 0 if is_narrow else n_axes
        return self._clustered(scaling, projection.rows, projection, n_axes, n_init)

    def _in_place(self, scaling: Scaling) -> Dataset:
        """Return the table under a scaling, without its centring if float32 can do without."""
        data = self.table.data
        plain = scaling.transform.uncentred(scaling.spread, "float32")
        if plain is scaling.transform or self.density < 1 or data.has_gaps or not self.may_round:
            return data.through(scaling.transform)
        is_large = data.n_rows * plain.width > _HOST_VALUES
        rounds = is_large and plain.has_plain_scales and not data.source.is_sparse
        return replace(data.through(plain), dtype="float32" if rounds else data.dtype)

    def _rows(self, data: Dataset, size: int) -> Dataset:
        if 2 * size >= data.n_counted and size * data.transform.width > _COPIED_VALUES:
            size = data.n_counted
        draw = self.draw
        if self.chance is not None and size < data.n_counted:
            draw = draw_by_chance(data, self.chance, size, self.rng)
        elif size > len(draw.index):
            draw = with_farthest(draw_rows(data, size, self.rng), self.table)
        weights = draw.search_weights if draw.is_capped else draw.weights
        weights = None if weights is None else weights / weights.mean()
        if self.density < 1:
            return data.sparse_subset(draw.index, weights).cached()
        n_values = len(draw.index) * data.transform.width
        if n_values <= _HOST_VALUES and not _suits_gpu(data, n_values * self.c):
            return data.host_subset(draw.index, weights).cached()
        if len(draw.index) < data.n_rows or not data.source.is_local:
            return data.subset(draw.index, weights).cached()
        return data.reweighted(as_weights(weights)).cached()

    def _more(self, data: Dataset, rows: Dataset, wanted: int) -> Dataset | None:
        """Return about so many rows, unless they would show little more than those at hand."""
        p = data.transform.width
        values = config.MOST_SKETCH_VALUES if data.source.is_local else _GATHERED_VALUES
        most = min(values // p, config.MOST_SKETCH_ROWS, data.n_counted)
        n = rows.n_rows
        if self.density < 1 or 1.5 * n > most or not may_hide_groups(n, p, self.c):
            return None
        return self._rows(data, wanted if 1.5 * wanted <= most else most)

    def _clustered(
        self,
        scaling: Scaling,
        rows: Dataset,
        projection: Projection | None,
        n_axes: int,
        n_init: int,
    ) -> Sketch:
        c = self.c
        if projection is None:
            mean, variance = map(download, moments(rows, filled=True))
        else:
            mean, variance = projection.mean, projection.variance
        points = Points(rows, mean, float(variance.sum()))
        if projection is not None and n_axes:
            points = _projected(projection, n_axes, c)
        k = n_centers(c, rows.n_rows)
        is_long = self.table.data.n_counted >= config.LONG
        s = min(max(config.SKETCH_WORK // (k * rows.n_rows), 1), 2 if is_long else n_init, n_init)
        run = points.lloyd(points.merged_in_stages(points.drawn(s, k, self.rng), c), config.SKETCH)
        labels = _labels(points.data, run.params)
        stats = [_stats(rows, own, c) for own in labels]
        order = np.argsort([-round(x.between().sum(), 9) for x in stats], kind="stable")
        stats = [stats[i] for i in order]
        floor = 1e-6 * scaling.spread**2  # a column may be constant in so few rows
        return Sketch(scaling, rows, labels[order], stats, variance + floor, projection, n_axes)


def _suits_gpu(data: Dataset, n_products: int) -> bool:
    return data.device.is_gpu and n_products > _HOST_PRODUCTS


def _gaussian_reach(variance: Host) -> float:
    """Return the multiple of their mean that the squared lengths of Gaussian rows stay below."""
    shares = variance / variance.sum()
    return 1 + 6 * math.sqrt(shares @ shares) + 6 * float(shares.max())


def _projected(projection: Projection, n_axes: int, c: int) -> Points:
    rows = projection.rows
    scores = projection.scores(rows, n_axes)
    data = replace(dataset_of(scores, None, c), weights=rows.weights, held=None)
    if _suits_gpu(rows, scores.size * c):
        data = replace(data, device=rows.device).cached()
    return Points(data, np.zeros(n_axes), float(projection.axes.values[:n_axes].sum()))


def _labels(data: Dataset, params: Params) -> Host:
    output = Output("int16", (params.centers.shape[0],))
    return data.map(lambda block: LLOYD.predict(params, block).mT, output, HOST).T


def _stats(rows: Dataset, labels: Host, c: int) -> ClusterStats:
    rows, scale = rows.unscaled()
    on_device = rows.device.put(labels, "int16")
    sums = rows.reduce_placed(lambda span, block: block.sums_by_label(on_device[span], c))
    return ClusterStats.fetched(sums, scale)


def _misses_signal(sketch: Sketch) -> bool:
    """Tell whether the clusters differ beyond chance off the axes that they were found on."""
    assert sketch.projection is not None
    stats = sketch.stats[0]
    axes = sketch.projection.axes.vectors[: sketch.n_axes]
    along = ClusterStats(stats.mass, stats.means @ axes.T).between().sum()
    p = axes.shape[1]
    chance = sketch.projection.noise * (p - len(axes)) * (len(stats.mass) - 1) / sketch.n_effective
    return bool(stats.between().sum() - along > config.OFF_AXES * chance)
