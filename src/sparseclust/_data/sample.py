"""The bounded sample of rows and columns, on the host, on which a fit is searched for."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from .._array.csr import moved
from .._array.device import HOST, Host, to_host
from .blocks import Block, SparseBlock
from .column_stats import Table
from .completion import completed
from .dataset import Dataset, Output
from .draw import Draw
from .embedding import Embedding, embed, may_hide_groups
from .levels import variables_of
from .row_weights import RowWeights

SAMPLE_ROWS = 2048
_MOST_VALUES = 1 << 21
_MOSTLY_ZERO = 0.25  # the share of non-zeros below which a wide table is treated as sparse
_WIDE = 200


@dataclass(frozen=True)
class Sample:
    """Rows X (n, p) in the caller's units, after the table's row step.

    They are the same numbers whatever held the table, so all containers and devices search alike.
    Missing cells are filled in.
    """

    X: Host
    columns: Host  # the caller's, that X holds
    draw: Draw
    lengths: Host  # of the rows, over all columns
    unit_rows: bool  # whether the table took that row step
    n_columns: int  # that vary in the table, screened out or not
    mostly_zero: bool
    embedding: Embedding | None  # where X alone may miss something
    categories: Host | None = None  # as in `Dataset`
    is_filled: bool = False  # whether the table has gaps

    @property
    def weights(self) -> Host | None:
        """The rows' weights in the search, with mean 1."""
        weights = self.draw.search_weights
        return None if weights is None else weights / weights.mean()

    @cached_property
    def n_effective(self) -> float:
        return len(self.X) if self.weights is None else RowWeights(self.weights).n_effective

    @property
    def is_whole(self) -> bool:
        return self.draw.is_whole and len(self.columns) == self.n_columns

    def keeping(self, rows: Host) -> "Sample":
        """Return the sample of some of these rows, given by mask."""
        embedding = self.embedding and replace(self.embedding, scores=self.embedding.scores[rows])
        return replace(
            self,
            X=self.X[rows],
            draw=self.draw.keeping(rows),
            lengths=self.lengths[rows],
            embedding=embedding,
        )._varying()

    def _varying(self) -> "Sample":
        varies = (self.X[0] != self.X).any(axis=0)
        if varies.all() or not varies.any():
            return self
        return replace(self, X=self.X[:, varies], columns=self.columns[varies])


def sample_size(c: int) -> int:
    """Return the rows to draw: forty a cluster, until arrays of clusters by rows grow large."""
    return max(SAMPLE_ROWS, min(40 * c, (1 << 22) // c), 4 * c)


def take_sample(table: Table, draw: Draw, c: int, rng: np.random.Generator) -> Sample:
    """Read the drawn rows. Of a wide table, only the most promising columns are kept."""
    n = len(draw.index)
    p = len(table.varying)
    density = density_of(table, draw)
    # More rows show a column's worth more surely, and the embedding carries the rest.
    width = max(_MOST_VALUES // (n if draw.is_whole else 2 * n), min(16 * c, 512))
    # Axes see a gap as the mean, so they tell less than a filled sample that has every column.
    if p <= width and (draw.is_whole or table.data.has_gaps or not may_hide_groups(n, p, c)):
        return read_sample(table, draw, np.arange(p), density, None)
    embedding, ranking = embed(table, draw, c, density, rng)
    return read_sample(table, draw, ranking[:width], density, embedding)


def read_sample(
    table: Table,
    draw: Draw,
    at: Host,
    density: float,
    embedding: Embedding | None,
    needs_lengths: bool = True,
) -> Sample:
    """Read the drawn rows, in the columns at these positions among those that vary.

    Only the pool needs the lengths of whole rows.
    """
    data = table.data
    columns = table.varying[np.sort(at)]
    unit_rows = data.transform.unit_rows
    rows = data.raw().subset(draw.index)
    if needs_lengths or unit_rows:
        X, lengths = _read(rows, columns)
    else:
        X, lengths = _read(rows.select(columns), np.arange(len(columns)))
    if unit_rows:
        X /= lengths[:, None]
        lengths = np.ones(len(X))
    if data.has_gaps:
        X = completed(X, variables_of(data.categories, columns), c=data.n_clusters)
    single = X.astype(np.float32)
    X = single if (single == X).all() else X
    p = len(table.varying)
    sample = Sample(
        X,
        columns,
        draw,
        lengths,
        unit_rows,
        p,
        density < 1,
        embedding,
        data.categories,
        data.has_gaps,
    )
    return sample._varying()


def _read(rows: Dataset, columns: Host) -> tuple[Host, Host]:
    """Return some columns of raw rows, and the rows' lengths, in float64 on the host."""
    rows = replace(rows, device=HOST, dtype="float64")
    ones = np.ones((1, rows.transform.width))

    def kernel(block: Block) -> tuple[Host, Host]:
        return block.select(columns).with_nan(), block.squared().dot(ones)[0]

    outputs = [Output("float64", (len(columns),)), Output("float64")]
    X, squared = rows.map_many(kernel, outputs, HOST)
    return X, np.where(squared > 0, np.sqrt(squared), 1)


def density_of(table: Table, draw: Draw) -> float:
    """Return the share of values that are not zero, if the table is wide and mostly zero, or 1."""
    data = table.data
    if data.transform.width <= _WIDE or data.categories is not None:
        return 1.0
    density = data.entries(draw.index) / data.transform.width
    return density if density < _MOSTLY_ZERO else 1.0


def count_distinct(table: Table, X: Host, enough: int) -> int:
    """Count the table's distinct rows, up to `enough`. The sample X nearly always shows as many."""
    if any(len(np.unique(column)) >= enough for column in X.T[:8]):
        return enough
    if len(np.unique(X[: 16 * enough], axis=0)) >= enough:
        return enough
    found = np.concatenate(table.data.each(partial(_some_distinct, enough)))
    return min(len(np.unique(found, axis=0)), enough)


def _some_distinct(enough: int, data: Dataset) -> Host:
    mixers = np.sin(np.outer([1, 2**0.5], 1 + np.arange(data.transform.width)))
    found: list[Host] = []
    # Without a centre, a sparse block has no offset that could differ from block to block.
    transform = data.transform.about_zero() if data.source.is_sparse else data.transform
    for block in data.through(transform).blocks():
        # Equal sparse rows give equal products to the last bit; dense ones need not.
        is_sparse = isinstance(block, SparseBlock)
        Z = moved(block.Z, HOST) @ mixers.T if is_sparse else to_host(block.dense())
        Z = Z if block.weights is None else Z[to_host(block.weights) > 0]
        found = [np.unique(np.concatenate([*found, Z]), axis=0)[:enough]]
        if len(found[0]) == enough:
            break
    return found[0]
