"""The reading of a table as counts."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from .._array.device import Array
from .._array.ops import TINY, download, floats
from .._data.blocks import Block, SparseBlock
from .._data.counts import (
    Counts,
    are_whole,
    are_words,
    can_be_counts,
    look_like_counts,
    require_counts,
)
from .._data.draw import SAMPLE_ROWS
from .containers import Input
from .drawn import (
    FEWEST_TO_JUDGE,
    drawn_rows,
)

_COUNTED_VALUES = 1 << 23  # from which counts are told


def as_counts(given: Input, is_asked: bool) -> tuple[Input | None, bool]:
    """Return the table as counts, unless it cannot be, and whether that is the likelier reading."""
    schema = given.schema
    # On the scale of normalised counts, a category would outweigh all genes or words.
    others = dict.fromkeys(schema.levelled, "a category among counts")
    schema = replace(schema.without(list(others)), ignored=schema.ignored | others)
    data = given.under(schema).data
    size = min(SAMPLE_ROWS, max(_COUNTED_VALUES // data.source.n_columns, FEWEST_TO_JUDGE))
    rows = replace(data, has_gaps=True).sparse_subset(drawn_rows(data, size))
    X = sparse.vstack([block.Z for block in rows.blocks()], format="csr")
    if not (is_asked or can_be_counts(X)):
        return None, False
    require_counts(X.data)
    totals = X.sum(axis=1)
    totals = totals[totals > 0] if (totals > 0).any() else np.ones(1)
    counts = Counts(float(np.median(totals)), np.empty(0), are_words(totals), are_whole(X.data))
    if counts.are_words:
        present = download(data.sum(_rows_with_counts))[0]
        # A word that the fit never saw says nothing, and one that is in every row hardly more.
        weights = np.log((data.n_counted + 2) / (present + 1)) * (present > 0)
    else:
        mean = counts.logarithms(SparseBlock(X, offset=np.zeros(X.shape[1]))).Z.mean(axis=0)
        # With a trace of every gene, no cell has a product of 0.
        weights = mean + 0.01 * mean.mean() + TINY
        weights /= weights @ mean + TINY
    counted = given.under(replace(schema, counts=replace(counts, weights=weights)))
    return counted, is_asked or look_like_counts(X)


def _rows_with_counts(block: Block) -> Array:
    return block.holding(floats(block.values > 0, block.values)).sums(block.mass())
