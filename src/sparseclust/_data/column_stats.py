"""The first pass: column moments, constant columns, gaps, and the rows farthest out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._array.csr import moved
from .._array.device import HOST, Array, Host, namespace, to_host
from .._array.ops import TINY, at_least, download, largest, total
from .blocks import Block, SparseBlock
from .dataset import Dataset, Kernel, Placed
from .row_weights import RowWeights
from .sums import add_up
from .transform import Transform

N_FARTHEST = 64
LARGEST_VALUE = 1e150
_PILOT_RUNS = 16
_PILOT_RUN = 8


class Moments(NamedTuple):
    mean: Array
    variance: Array


class _PowerSums(NamedTuple):
    weight: Array  # of the known cells: one number, or (1, p)
    values: Array
    squares: Array


class Farthest(NamedTuple):
    rows: Host
    norms: Host


@dataclass(frozen=True)
class Table:
    """All rows, with what the first pass found. `data` standardises the columns that vary."""

    data: Dataset
    mean: Host  # of every column of the caller's, after the row step
    std: Host  # likewise; 0 for a constant column
    farthest: Host  # the indices of the rows with the largest standardised norms
    known: Host  # of every column, the share of the rows' weight whose cell is not missing

    @property
    def varying(self) -> Host:
        return self.data.transform.columns

    def widened(self) -> "Table":
        """Return this table in the most precise type of its device."""
        return replace(self, data=replace(self.data, dtype=self.data.device.widest))

    def widest(self, count: int | None) -> Host:
        """Return the mask of so many varying columns, those of largest deviation; None for all."""
        std = self.std[self.varying]
        return np.argsort(np.argsort(-std, kind="stable")) < (count or len(std))


def describe(data: Dataset, center: Host | None = None) -> Table:
    """Read all rows once. Raise if they cannot be clustered; widen the dtype if need be.

    `center` is a better guess at the columns' means than a few rows give.
    """
    n = data.n_counted
    pilot, shows_gaps = _pilot_transform(data)
    pilot = pilot if center is None else replace(pilot, center=center)
    data = _with_gaps(data) if shows_gaps else data
    sums, farthest = zip(*data.through(pilot).each(_scan), strict=True)
    weight, values, squares = (np.sum(field, axis=0) for field in zip(*sums, strict=True))
    if np.isnan(squares).any() and not data.has_gaps:
        data = checked(data)
        if data.has_gaps:
            return describe(data)
    known = weight / n if data.has_gaps else np.ones(pilot.width)
    first = values / np.where(known > 0, known * n, 1)
    second = squares / np.where(known > 0, known * n, 1)
    variance = second - first**2
    mean = pilot.inverse(first)
    std = pilot.slopes(first) * np.sqrt(np.maximum(variance, 0))
    eps = float(np.finfo(data.dtype).eps)
    varies = (std > eps * np.abs(mean)) & (variance > 4 * eps * second)

    overflowed = not np.isfinite(second).all()
    if overflowed:
        data.each(Dataset.require_finite)
    is_off_center = (second > 1e3 * variance)[second > 0].any()
    if is_off_center and data.has_gaps and center is None and not overflowed:
        return describe(data, mean)  # the few rows may have held no value of some column
    # Float32 cannot square such values, nor take the variance around a centre so far off.
    strained = overflowed or not varies.any() or is_off_center
    if (strained or (std[varies] < 1e-35).any()) and data.dtype != data.device.widest:
        return describe(replace(data, dtype=data.device.widest), center)
    if overflowed or (np.abs(mean) + std).max() > LARGEST_VALUE:
        raise ValueError(
            f"X has values too large to square in {data.dtype} (the limit in float64 is "
            f"{LARGEST_VALUE:g}). Rescale the column, or remove the rows that hold them."
        )
    if not varies.any():
        scaled = " once its rows have length 1" * pilot.unit_rows
        raise ValueError(
            f"Every column of X is constant{scaled}, missing or left out, so there is nothing "
            f"to cluster (n_samples={n}, n_features={pilot.width})."
        )
    standard = replace(pilot, scale=std).select(varies)
    mean, std, known = pilot.spread_out(
        np.array([mean, std * varies, known]), data.source.n_columns
    )
    return Table(data.through(standard), mean, std, _farthest_of(farthest).rows, known)


def redescribed(table: Table, weights: RowWeights) -> Table:
    """Read a table again under other weights. Columns keep their places, even if now constant."""
    data = table.data.reweighted(weights)
    new = describe(data)
    mean, std = np.where(new.std > 0, [new.mean, new.std], [table.mean, table.std])
    standard = replace(data.transform, scale=std[table.varying])
    return replace(table, data=data.through(standard), mean=mean, std=std, farthest=new.farthest)


def _with_gaps(data: Dataset) -> Dataset:
    if data.gap_refusal is not None:
        data.each(Dataset.require_finite)
    return replace(data, has_gaps=True)


def checked(data: Dataset) -> Dataset:
    """Read all rows for values that are refused, and note whether any is missing."""
    return replace(data, has_gaps=any(data.each(Dataset.require_finite)), guarded=False)


def moments(data: Dataset, filled: bool = False) -> Moments:
    """Return the mean and variance of each transformed column, in one pass.

    They are of the known cells, or if `filled`, with 0 for each missing one, as products see it.
    """
    sums = data.reduce(lambda x: _power_sums(replace(x, known=None) if filled else x, x.squared()))
    weight = at_least(sums.weight, TINY)
    mean = sums.values / weight
    return Moments(mean[0, :], at_least(sums.squares / weight - mean * mean, TINY)[0, :])


def _power_sums(block: Block, squares: Block) -> _PowerSums:
    mass = block.mass()
    weight = total(mass) if block.known is None else block.known.sums(mass)
    return _PowerSums(weight, block.sums(mass), squares.sums(mass))


def _pilot_transform(data: Dataset) -> tuple[Transform, bool]:
    """Find a rough centre and scale in a few rows, so that squares neither overflow nor cancel.

    Also tell whether those rows have gaps.
    """
    if data.holds_counts:
        return data.transform, False
    n = data.n_counted
    runs = np.linspace(0, max(n - _PILOT_RUN, 0), _PILOT_RUNS).astype(int)
    positions = np.unique(np.minimum(runs[:, None] + np.arange(_PILOT_RUN), n - 1))
    step = max(len(positions) * data.transform.width >> 20, 1)
    rows = data.subset(data.counted(positions[::step]))
    X = replace(rows, has_gaps=True).to_host()
    counts = len(X) - np.isnan(X).sum(axis=0)
    middle = np.maximum(counts - 1, 0)[None] // 2
    center = np.where(counts > 0, np.take_along_axis(np.sort(X, axis=0), middle, axis=0)[0], 0)
    scale = np.nansum(np.abs(X - center) / counts, axis=0)
    usable = np.isfinite(scale) & (scale > 0)
    scale = np.where(usable, scale, np.median(scale[usable]) if usable.any() else 1.0)
    return data.transform.then(center, scale), bool(counts.min() < len(X))


def _scan(data: Dataset) -> tuple[_PowerSums, Farthest]:
    """Return the power sums of the transformed columns, and the rows of largest norm."""
    data, scale = replace(data, n_clusters=1).unscaled()
    weights = data.put(scale[None, :] ** -2.0)
    widest = data.device.widest
    xp = data.device.xp

    def visit(run: Iterator[Placed]) -> tuple[_PowerSums, Farthest]:
        terms = []
        norms = []
        for span, block in run:
            squares = block.squared()
            terms.append(_power_sums(block, squares))
            norms.append(_of_counted_rows(squares.dot(weights)[0, :], block))
            stop = span.stop
        return add_up(terms, data.device, widest), _largest_of(norms, stop, N_FARTHEST)

    def collect(parts: Iterator[tuple[_PowerSums, Farthest]]) -> tuple[_PowerSums, Farthest]:
        found = []

        def sums() -> Iterator[_PowerSums]:
            for own, farthest in parts:
                found.append(farthest)
                yield own

        return add_up(sums(), data.device, widest), _farthest_of(found)

    sums, farthest = data.scan(visit, collect)
    weight, values, squares = download(xp.concat(xp.broadcast_arrays(*sums)))
    sums = _PowerSums(weight, values / scale, squares / scale**2)
    return sums, farthest._replace(rows=data.first_row + farthest.rows)


def farthest_rows(data: Dataset, kernel: Kernel, count: int) -> Farthest:
    """Return the rows for which a kernel gives most, in one pass."""

    def visit(run: Iterator[Placed]) -> Farthest:
        placed = [(span, _of_counted_rows(kernel(block), block)) for span, block in run]
        return _largest_of([norms for _, norms in placed], placed[-1][0].stop, count)

    def of_part(part: Dataset) -> Farthest:
        found = _farthest_of(part.scan(visit, list), count)
        return found._replace(rows=part.first_row + found.rows)

    return _farthest_of(data.each(of_part), count)


def _of_counted_rows(norms: Array, block: Block) -> Array:
    return (
        norms if block.weights is None else namespace(norms).where(block.weights > 0, norms, -1.0)
    )


def _largest_of(norms: list[Array], stop: int, count: int) -> Farthest:
    """Take the norms of adjacent blocks, the last of which ends at row `stop`."""
    xp = namespace(norms[0])
    joined = xp.concat(norms)
    top = largest(joined, count)
    return Farthest(stop - joined.shape[0] + top, xp.take(joined, top))


def _farthest_of(parts: Sequence[Farthest], count: int = N_FARTHEST) -> Farthest:
    """Join them on the host. A norm below 0 is of a row that does not count."""
    xp = namespace(parts[0].rows)
    rows, norms = (to_host(xp.concat(field)) for field in zip(*parts, strict=True))
    top = np.sort(largest(norms, count))
    top = top[norms[top] >= 0]
    return Farthest(rows[top], norms[top])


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
