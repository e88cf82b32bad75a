"""What every fit begins with: the survey, the sample, and the check for enough distinct rows."""

from dataclasses import replace
from functools import partial

import numpy as np

from .._arrays import download, epsilon, upload
from .._backend import Host, namespace, to_host
from .blocks import SparseBlock
from .draw import draw_rows
from .rows import Rows
from .sample import Sample, take_sample
from .survey import Survey, survey

SAMPLE_ROWS = 2048


def prepare(
    rows: Rows,
    n_clusters: int,
    rng: np.random.Generator,
    *,
    at_most: bool = False,
    narrow: bool = True,
) -> tuple[Survey, Sample]:
    """Survey and sample the rows. With `at_most`, fewer clusters will do if rows are few."""
    n = rows.n_counted
    if at_most:
        n_clusters = min(n_clusters, max(n // 2, 1))
    elif n < n_clusters:
        counted = "" if rows.weights is None else " with a weight above zero"
        raise ValueError(
            f"X has {n} rows{counted} (n_samples={n}), too few for {n_clusters} clusters."
        )
    draw = draw_rows(rows, _sample_size(n_clusters), rng)
    rows.source.expect(draw.index)
    surveyed = survey(replace(rows, n_clusters=n_clusters))
    sample = take_sample(surveyed, draw, n_clusters, rng, narrow)
    if surveyed.rows.dtype != rows.place.widest and sample.strains_float32:
        surveyed = replace(surveyed, rows=replace(surveyed.rows, dtype=rows.place.widest))
        sample = take_sample(surveyed, draw, n_clusters, rng, narrow)
    distinct = _distinct_rows(surveyed.rows, sample, n_clusters)
    if distinct < n_clusters and not at_most:
        raise ValueError(f"X has {distinct} distinct rows, too few for {n_clusters} clusters.")
    return surveyed, replace(sample, n_clusters=distinct) if distinct < n_clusters else sample


def _sample_size(c: int) -> int:
    """Forty rows a cluster, until arrays of clusters by rows grow large."""
    return max(SAMPLE_ROWS, min(40 * c, (1 << 22) // c), 4 * c)


def _distinct_rows(rows: Rows, sample: Sample, enough: int) -> int:
    """Count distinct rows, or return `enough` as soon as there are that many."""
    xp, Z = namespace(sample.Z), sample.Z
    if sample.profile.distinct.max() >= enough:
        return enough
    mixed = np.sort(download(Z @ upload(np.sin(1 + np.arange(Z.shape[1])), Z)))
    rounding = 8 * epsilon(Z) * float(xp.max(xp.sum(xp.abs(Z), axis=1)))
    if 1 + np.count_nonzero(np.diff(mixed) > rounding) >= enough:
        return enough
    found = np.concatenate(rows.each(partial(_some_distinct, enough)))
    return min(len(np.unique(found, axis=0)), enough)


def _some_distinct(enough: int, rows: Rows) -> Host:
    found, mixers = list[Host](), np.sin(np.outer([1, 2**0.5], 1 + np.arange(rows.frame.width)))
    for block in rows.blocks():
        # Equal sparse rows give equal products to the last bit; dense ones need not.
        Z = block.dot(mixers).T if isinstance(block, SparseBlock) else to_host(block.dense())
        Z = Z if block.weights is None else Z[to_host(block.weights) > 0]
        found = [np.unique(np.concatenate([*found, Z]), axis=0)[:enough]]
        if len(found[0]) == enough:
            break
    return found[0]
