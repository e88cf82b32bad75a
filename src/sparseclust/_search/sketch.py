"""The first start: k-means over all columns, on as few rows as show the groups."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from .._array.cached import cached_property
from .._array.device import Host
from .._array.ops import download
from .._data.cluster_stats import ClusterStats
from .._data.column_stats import N_FARTHEST, Table, farthest_rows, moments
from .._data.dataset import Dataset, dataset_of
from .._data.draw import LONG, Draw, draw_rows, with_added, with_farthest
from .._data.row_weights import as_weights
from .._methods.loop import Stop
from .._numerics.kmeans import Points, in_place, n_pieces, nearest_distances
from .._numerics.merging import merges
from .._numerics.projection import Projection, may_hide_groups, project
from .._numerics.trimming import FEWEST_ROWS
from .sample import density_of
from .scalings import Scaling

ROWS_A_CLUSTER = 32  # so that each of its centres before merging has ten
_SHARE = 1 / 64  # of a long table, since groups that overlap need more rows to tell apart
_AMPLE_ROWS = 400  # for each cluster
_MOST_ROWS = 1 << 18
_MOST_VALUES = 1 << 27
_MOST_SPARSE_VALUES = 1 << 23  # a table that is mostly zero gets them all: its words may be rare
_HOST_VALUES = 1 << 22  # up to here the rows move to the host, so that all devices start alike
_COPIED_VALUES = 1 << 24  # past which a copy may not fit, and rows in place cost less
_HOST_PRODUCTS = 1 << 26  # rows x columns x clusters; more are worth a GPU's launches
_FEW_TO_PROJECT = 16  # columns; their noise is too little to hide groups
_WORK = 1 << 18  # starts x centres x rows; merging leaves little for more starts to gain
_STAGES = (1.4, 1.1, 1.0)  # times the clusters; to settle in between matters where groups overlap
_LLOYD = Stop(max_iter=20, tol=0.01, patience=3)
_SPARE = 2.0  # the cost of a merge by likelihood, in variances, that halves of a group stay below


@dataclass(frozen=True)
class Sketch:
    """Partitions of some rows, with the least sum of squares first."""

    scaling: Scaling  # of every column that varies
    draw: Draw
    rows: Dataset
    labels: Host  # (s, n)
    stats: list[ClusterStats]  # of each partition
    variance: Host  # (p,), in these rows
    projection: Projection | None  # None if the columns are too few to need one

    @cached_property
    def explained(self) -> Host:
        """The share (p,) of each column's variance, under the best partition."""
        return np.minimum(self.stats[0].between() / self.variance, 1 - 1e-6)

    @property
    def within(self) -> Host:
        return self.variance * (1 - self.explained)

    @property
    def sizes(self) -> Host:
        return np.bincount(self.labels[0], minlength=len(self.stats[0].mass))

    @property
    def has_spare_cluster(self) -> bool:
        """Whether two clusters may be halves of one group, so that another group has none."""
        means = self.stats[0].means / np.sqrt(self.within)
        return bool(merges(means, self.sizes, len(means) - 1, len(self.within)).costs[0] < _SPARE)


@dataclass(frozen=True)
class Sketcher:
    table: Table
    draw: Draw  # of the sample
    c: int
    rng: np.random.Generator
    may_round: bool = True  # whether float32 can serve for a large table

    def __call__(self, scaling: Scaling, n_init: int = 1) -> Sketch:
        c = self.c
        data = self._in_place(scaling)
        scaling = replace(scaling, transform=data.transform)
        if data.transform.width <= _FEW_TO_PROJECT:
            return self._clustered(scaling, *self._first_rows(data), None, 0, n_init)
        draw, projection = self.projected(scaling)
        n_signal = projection.n_signal
        # Many groups can lie on few axes, about four to an axis. The others then add only noise.
        if projection.ends_clearly and math.log(c, 4) <= n_signal < c - 1:
            found = self._clustered(scaling, draw, projection.rows, projection, n_signal, n_init)
            if not _differs_off_axes(found.stats[0], projection):
                return found
        n_axes = min(len(projection.axes.values), max(c - 1, n_signal))
        # With as many groups as columns, every axis holds signal, and none stands out.
        is_narrow = data.transform.width < (2 if n_signal else 4) * max(c - 1, n_axes)
        n_axes = 0 if is_narrow else n_axes
        return self._clustered(scaling, draw, projection.rows, projection, n_axes, n_init)

    def projected(self, scaling: Scaling) -> tuple[Draw, Projection]:
        """Return principal axes, from as many rows as it takes for them to stand above noise."""
        data = self._in_place(scaling)
        draw, rows = self._first_rows(data)
        p = data.transform.width
        most = min(_MOST_VALUES // p, _MOST_ROWS, data.n_counted)

        def more(rows: Dataset, wanted: int) -> Dataset | None:
            nonlocal draw
            n = rows.n_rows
            if self._density < 1 or 1.5 * n > most or not may_hide_groups(n, p, self.c):
                return None
            draw = self._drawn(data, wanted if 1.5 * wanted <= most else most)
            return self._rows(data, draw, draw.fair_weights)

        projection = project(rows, self.c, more)
        return draw, projection

    def with_missed_groups(self, sketch: Sketch, by_likelihood: bool) -> Sketch | None:
        """Merge anew with pieces of the rows that no centre explains, or return None if all are.

        A rare group may have no row among those drawn. Under Ward's rule, only a far one matters.
        """
        far = self._unexplained(sketch, by_likelihood)
        if len(far) < FEWEST_ROWS:
            return None
        data = self._in_place(sketch.scaling)
        mean = sketch.stats[0].mass @ sketch.stats[0].means / sketch.stats[0].mass.sum()
        beyond = Points(data.host_subset(far).cached(), mean, float(sketch.variance.sum()))
        added = beyond.drawn(1, min(len(far) // 2, 2 * self.c), self.rng)
        draw = with_added(sketch.draw, data, far)
        rows = self._rows(data, draw, draw.fair_weights)
        counted = self._rows(data, draw, draw.search_weights) if by_likelihood else rows
        mean, variance = map(download, moments(counted, filled=True))
        points = Points(counted, mean, float(variance.sum()))
        pieces = np.concatenate([sketch.stats[0].means[None], added], axis=1)
        labels = points.labels(self._merged(points, pieces, by_likelihood), _LLOYD)
        return self._sketch(sketch.scaling, draw, rows, labels, None)

    def _unexplained(self, sketch: Sketch, by_likelihood: bool) -> Host:
        """Return the table's rows beyond the reach of every cluster, if there may be a group."""
        data = self._in_place(sketch.scaling)
        n = data.n_counted
        if self.c == 1 or self._density < 1 or 1.1 * sketch.rows.n_rows > n:
            return np.empty(0, int)
        means = sketch.stats[0].means
        seen = sketch.rows if sketch.draw is self.draw else self._rows(data, self.draw, None)
        squared = nearest_distances(seen, means[None])
        n_beyond = np.sum(squared > _reach(squared, n))
        # Groups that were drawn but once or twice tell of others that were not drawn at all.
        n_lone = sketch.sizes[sketch.sizes < FEWEST_ROWS].sum()
        weights = np.ones(data.transform.width)
        if n_beyond + n_lone < FEWEST_ROWS:
            if not (by_likelihood and sketch.has_spare_cluster):
                return np.empty(0, int)
            weights = (sketch.explained >= sketch.explained.max() / 10) / sketch.within
            squared = nearest_distances(seen, means[None], weights)
        used = weights > 0
        rows, distances = in_place(data.select(used), means[:, used], weights[used])
        far = farthest_rows(rows, distances.to_nearest, N_FARTHEST * max(self.c, 4))
        return far.rows[far.norms > _reach(squared, n)]

    @cached_property
    def _density(self) -> float:
        return density_of(self.table, self.draw)

    def _in_place(self, scaling: Scaling) -> Dataset:
        """Return the table under a scaling, without its centring if float32 can do without."""
        data = self.table.data
        plain = scaling.transform.uncentred(scaling.spread, "float32")
        if plain is scaling.transform or self._density < 1 or data.has_gaps or not self.may_round:
            return data.through(scaling.transform)
        is_large = data.n_rows * plain.width > _HOST_VALUES
        rounds = is_large and plain.has_plain_scales and not data.source.is_sparse
        return replace(data.through(plain), dtype="float32" if rounds else data.dtype)

    def _first_rows(self, data: Dataset) -> tuple[Draw, Dataset]:
        affordable = min(int(_SHARE * data.n_counted), _AMPLE_ROWS * self.c)
        size = max(ROWS_A_CLUSTER * self.c, affordable)
        if self._density < 1:
            entries = self._density * data.transform.width
            size = max(size, min(_MOST_ROWS // 2, int(_MOST_SPARSE_VALUES / entries)))
        draw = self._drawn(data, size)
        return draw, self._rows(data, draw, draw.fair_weights)

    def _drawn(self, data: Dataset, size: int) -> Draw:
        if 2 * size >= data.n_counted and size * data.transform.width > _COPIED_VALUES:
            size = data.n_counted
        if size <= len(self.draw.index) or self.draw.is_whole:
            return self.draw
        return with_farthest(draw_rows(data, size, self.rng), self.table)

    def _rows(self, data: Dataset, draw: Draw, weights: Host | None) -> Dataset:
        if self._density < 1:
            return data.sparse_subset(draw.index, weights).cached()
        n_values = len(draw.index) * data.transform.width
        if n_values <= _HOST_VALUES and not _suits_gpu(data, n_values * self.c):
            return data.host_subset(draw.index, weights).cached()
        if len(draw.index) < data.n_rows or not data.source.is_local:
            return data.subset(draw.index, weights).cached()
        return data.reweighted(as_weights(weights)).cached()

    def _clustered(
        self,
        scaling: Scaling,
        draw: Draw,
        rows: Dataset,
        projection: Projection | None,
        n_axes: int,
        n_init: int,
    ) -> Sketch:
        if projection is not None and n_axes:
            points = _on_axes(projection, n_axes, self.c)
        else:
            mean, variance = _moments(rows, projection)
            points = Points(rows, mean, float(variance.sum()))
        k = n_pieces(self.c, rows.n_rows)
        is_long = self.table.data.n_counted >= LONG
        s = min(max(_WORK // (k * rows.n_rows), 1), 2 if is_long else n_init, n_init)
        labels = points.labels(self._merged(points, points.drawn(s, k, self.rng), False), _LLOYD)
        return self._sketch(scaling, draw, rows, labels, projection)

    def _merged(self, points: Points, centers: Host, by_likelihood: bool) -> Host:
        numbers = {min(round(share * self.c), centers.shape[1]) for share in _STAGES}
        for stage, k in enumerate(sorted(numbers, reverse=True)):
            centers = points.merged(centers, k, by_likelihood, steps=3 if stage else 2)
        return centers

    def _sketch(
        self,
        scaling: Scaling,
        draw: Draw,
        rows: Dataset,
        labels: Host,
        projection: Projection | None,
    ) -> Sketch:
        stats = [_stats(rows, own, self.c) for own in labels]
        order = np.argsort([-round(x.between().sum(), 9) for x in stats], kind="stable")
        # A column may be constant in so few rows.
        variance = _moments(rows, projection)[1] + 1e-6 * scaling.spread**2
        stats = [stats[i] for i in order]
        return Sketch(scaling, draw, rows, labels[order], stats, variance, projection)


def _moments(rows: Dataset, projection: Projection | None) -> tuple[Host, Host]:
    if projection is not None:
        return projection.mean, projection.variance
    mean, variance = moments(rows, filled=True)
    return download(mean), download(variance)


def _suits_gpu(data: Dataset, n_products: int) -> bool:
    return data.device.is_gpu and n_products > _HOST_PRODUCTS


def _reach(squared: Host, n: int) -> float:
    """From some rows' squared distances, return the one that a tenth of Gaussian tables exceed."""
    middle, lower = np.quantile(np.cbrt(squared), [0.5, ndtr(-1)])
    return float(middle + ndtri(1 - 0.1 / n) * (middle - lower)) ** 3


def _on_axes(projection: Projection, n_axes: int, c: int) -> Points:
    rows = projection.rows
    scores = projection.scores(rows, n_axes)
    data = replace(dataset_of(scores, None, c), weights=rows.weights, held=None)
    if _suits_gpu(rows, scores.size * c):
        data = replace(data, device=rows.device).cached()
    return Points(data, np.zeros(n_axes), float(projection.axes.values[:n_axes].sum()))


def _stats(rows: Dataset, labels: Host, c: int) -> ClusterStats:
    rows, scale = rows.unscaled()
    on_device = rows.device.put(labels, "int16")
    sums = rows.reduce_placed(lambda span, block: block.sums_by_label(on_device[span], c))
    return ClusterStats.fetched(sums, scale)


def _differs_off_axes(stats: ClusterStats, projection: Projection) -> bool:
    """Tell whether clusters differ, off the axes above the noise, by twice what chance gives."""
    axes = projection.axes.vectors[: projection.n_signal]
    along = ClusterStats(stats.mass, stats.means @ axes.T).between().sum()
    freedom = (axes.shape[1] - len(axes)) * (len(stats.mass) - 1)
    chance = projection.noise * freedom / projection.rows.n_effective
    return bool(stats.between().sum() - along > 2 * chance)
