"""The bounded sample of rows and columns, on the host, on which a fit is searched for."""

from dataclasses import dataclass, replace

import numpy as np

from .._array.cached import cached_property
from .._array.device import HOST, Host
from .._data.blocks import Block
from .._data.column_stats import Table
from .._data.completion import completed
from .._data.dataset import Output
from .._data.draw import SAMPLE_ROWS, Draw
from .._data.levels import variables_of
from .._data.row_weights import RowWeights
from .._data.transform import RowStep
from .embedding import Embedding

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
    totals: Host  # (n, 3): of each row's cells, values and squares, over all columns
    n_columns: int  # that vary in the table, screened out or not
    row_step: RowStep = RowStep()  # noqa: RUF009
    mostly_zero: bool = False
    embedding: Embedding | None = None  # where X alone may miss something
    categories: Host | None = None  # as in `Dataset`
    is_filled: bool = False  # whether the table has gaps

    @classmethod
    def of(cls, X: Host, n_columns: int, draw: Draw | None = None) -> "Sample":
        """Take rows that are a table of their own."""
        n, p = X.shape
        totals = np.column_stack([np.full(n, p), X.sum(axis=1), np.vecdot(X, X)])
        return cls(X, np.arange(p), draw or Draw(np.arange(n), None, None, True), totals, n_columns)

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

    def levels(self, metric: str = "correlation") -> Host:
        """Return what a metric's row step takes off each row."""
        cells, values, _ = self.totals.T
        return values / np.maximum(cells, 1) * (metric == "correlation")

    def lengths(self, metric: str = "cosine") -> Host:
        """Return what it then divides each by."""
        cells, _, squares = self.totals.T
        left = squares - cells * self.levels(metric) ** 2
        return np.sqrt(np.where(left > 1e-14 * squares, left, 1))

    def keeping(self, rows: Host) -> "Sample":
        """Return the sample of some of these rows, given by mask."""
        embedding = self.embedding and replace(self.embedding, scores=self.embedding.scores[rows])
        draw = self.draw.keeping(rows)
        some = replace(self, X=self.X[rows], draw=draw, totals=self.totals[rows])
        return replace(some, embedding=embedding)._varying()

    def _varying(self) -> "Sample":
        varies = (self.X[0] != self.X).any(axis=0)
        if varies.all() or not varies.any():
            return self
        return replace(self, X=self.X[:, varies], columns=self.columns[varies])


def sample_size(c: int) -> int:
    """Return the rows to draw: forty a cluster, until arrays of clusters by rows grow large."""
    return max(SAMPLE_ROWS, min(40 * c, (1 << 22) // c), 4 * c)


def read_sample(table: Table, draw: Draw, at: Host, reads_whole_rows: bool = True) -> Sample:
    """Read the drawn rows, in the columns at these positions among those that vary.

    Only a row step needs the totals of whole rows.
    """
    data = table.data
    columns = table.varying[np.sort(at)]
    row_step = data.row_step(data.transform.metric)
    rows = data.raw().host_subset(draw.index)
    rows = replace(rows.through(rows.transform.after(row_step)), dtype="float64")
    rows = rows if reads_whole_rows else rows.select(columns)
    at = np.searchsorted(rows.transform.columns, columns)
    used = np.ones(data.source.n_columns) if row_step.used is None else 1.0 * row_step.used
    used = used[None, rows.transform.columns]

    def kernel(block: Block) -> tuple[Host, Host]:
        cells = used.sum() if block.known is None else block.known.dot(used)
        totals = np.broadcast_arrays(cells, block.dot(used), block.norms(used))
        return block.select(at).with_nan(), np.concatenate(totals).T

    X, totals = rows.map_many(
        kernel, [Output("float64", (len(at),)), Output("float64", (3,))], HOST
    )
    if data.has_gaps:
        X = completed(X, variables_of(data.categories, columns), c=data.n_clusters)
    single = X.astype(np.float32)
    return Sample(
        X=single if (single == X).all() else X,
        columns=columns,
        draw=draw,
        totals=totals,
        n_columns=len(table.varying),
        row_step=row_step,
        mostly_zero=density_of(table, draw) < 1,
        categories=data.categories,
        is_filled=data.has_gaps,
    )._varying()


def density_of(table: Table, draw: Draw) -> float:
    """Return the share of values that are not zero, if the table is wide and mostly zero, or 1."""
    data = table.data
    if data.transform.width <= _WIDE or data.categories is not None:
        return 1.0
    density = data.entries(draw.index) / data.transform.width
    return density if density < _MOSTLY_ZERO else 1.0
