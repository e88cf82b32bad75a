"""A table on its way to the search: after the first pass, and with its sample."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._array.cached import cached_property
from .._array.device import HOST, Array
from .._array.ops import pick
from .._data.blocks import Block
from .._data.column_stats import Table, count_distinct, describe, redescribed
from .._data.counts import most_variable
from .._data.dataset import Dataset, Output
from .._data.draw import Draw, draw_rows, with_farthest
from .._data.row_weights import RowWeights
from .._numerics.trimming import TRIMMING_CUT
from .request import Request
from .sample import Sample, sample_size
from .space import Space

_NUMBERS_TRIED = 32  # even past a lower `max_clusters`, to tell whether that is too low
_VARIABLE_GENES = 2000  # of a long table of cells; the others add more noise than signal


class Described(NamedTuple):
    table: Table  # after the row step, if the caller asked for one
    raw: Table  # in the caller's units, for what is reported
    searched: Table  # like `table`, but no row is heavy enough to pass for a group
    draw: Draw  # the rows of the sample

    def reported_under(self, weights: RowWeights | None) -> "Described":
        """Return this with the caller's weights in what is reported."""
        if weights is self.raw.data.weights:
            return self
        return self._replace(raw=replace(self.raw, data=replace(self.raw.data, weights=weights)))


@dataclass(frozen=True)
class Problem:
    table: Table
    raw: Table
    space: Space
    least_share: float = 0.0  # of the rows, that a cluster must have
    reading: int = 0  # which of the ways to read the caller's table this is

    @cached_property
    def inliers(self) -> Array:
        """The mask of the table's rows that lie no farther out than the sample's inliers may."""
        space = self.space.inliers
        data = self.table.data.through(space.standard)
        ones = data.put(np.ones((1, data.transform.width)))
        norms = data.by_row(lambda block: block.norms(ones)[0, :])
        farthest = data.row_device.xp.max(pick(norms, space.sample.draw.index, 0))
        return norms <= TRIMMING_CUT * farthest

    def for_clusters(self, c: int) -> "Problem":
        """Return this with blocks that are sized for c clusters."""
        if c == self.table.data.n_clusters:
            return self
        table, raw = (
            replace(x, data=replace(x.data, n_clusters=c)) for x in (self.table, self.raw)
        )
        return replace(self, table=table, raw=raw)


def describe_and_draw(data: Dataset, request: Request, rng: np.random.Generator) -> Described:
    """Make the first pass. Rows with nothing known get no say, if the draw shows any."""
    request.progress("describe")
    state = rng.bit_generator.state
    found = _described(data, request, rng)
    rows = found.raw.data
    drawn = rows.subset(found.draw.index)
    if not rows.has_gaps or drawn.map(has_known_cells, Output("bool"), HOST).all():
        return found
    known = data.keeping(rows.by_row(has_known_cells, "bool"))
    if known.n_counted < 2 * rows.n_clusters:
        return found
    rng.bit_generator.state = state
    return _described(known, request, rng).reported_under(data.weights)


def has_known_cells(block: Block) -> Array:
    assert block.known is not None
    return block.known.row_totals() > 0.5


def _described(data: Dataset, request: Request, rng: np.random.Generator) -> Described:
    """Raise if there are too few rows for the clusters."""
    n = data.n_counted
    c = request.n_clusters or min(max(request.max_clusters, _NUMBERS_TRIED), max(n // 2, 1))
    if n < c:
        counted = "" if data.weights is None else " with a weight above zero"
        raise ValueError(f"X has {n} rows{counted} (n_samples={n}), too few for {c} clusters.")
    data = replace(data, n_clusters=c)
    tempered = _tempered_weights(data) if request.trims else None
    draw = draw_rows(data.reweighted(tempered) if tempered else data, sample_size(c), rng)
    data.source.expect(draw.index)
    table = raw = describe(data)
    if request.metric not in ("auto", "euclidean"):
        table = describe(raw.data.through(data.transform.after(data.row_step(request.metric))))
    if request.relax and not draw.is_whole:
        table = _with_variable_genes(table, raw)
    searched = redescribed(table, tempered) if tempered else table
    return Described(table, raw, searched, with_farthest(draw, searched))


def problem_of(described: Described, sample: Sample, request: Request) -> Problem:
    """Raise if there are too few distinct rows for the clusters."""
    table = described.table
    c = table.data.n_clusters
    distinct = count_distinct(table, sample.X, c)
    if distinct < c and request.n_clusters is not None:
        raise ValueError(f"X has {distinct} distinct rows, too few for {c} clusters.")
    # No row of normalised counts can lie far out.
    space = Space(sample, distinct, request.trims and not table.data.holds_counts)
    table = table.widened() if space.shapes.strains_float32 else table
    return Problem(table, described.raw, space, request.least_share(described.raw.data.n_counted))


def _tempered_weights(data: Dataset) -> RowWeights | None:
    """Return the weights to search under, or None if the caller's will do."""
    capped = data.weights and data.weights.capped(data.transform.width)
    return None if capped is data.weights else capped


def _with_variable_genes(table: Table, raw: Table) -> Table:
    """Of many cells, the variances already tell which genes can make groups."""
    counts = table.data.preparation and table.data.preparation.counts
    genes = table.varying
    if not counts or counts.are_words or len(genes) <= 2 * _VARIABLE_GENES:
        return table
    variable = most_variable(raw.mean[genes], raw.std[genes], _VARIABLE_GENES)
    return replace(table, data=table.data.select(variable))
