"""The first pass: column moments, constant columns, NaN, and the rows farthest out."""

from dataclasses import dataclass, replace

import numpy as np

from .._arrays import download
from .._backend import Array, Host, namespace
from .blocks import Block
from .frame import Frame
from .rows import Rows, Sums, add_up
from .sources import Source

N_FARTHEST = 64
LARGEST_VALUE = 1e150
_PILOT_RUNS, _PILOT_RUN = 16, 8
_DISTANCES_HELD = 1 << 20


@dataclass(frozen=True)
class Survey:
    """All rows, in a frame of the columns that vary, each with unit variance."""

    rows: Rows
    mean: Host  # of every column, in the caller's units
    farthest: Host
    n_effective: float

    @property
    def frame(self) -> Frame:
        return self.rows.frame


def survey(rows: Rows) -> Survey:
    weights, n = rows.weights, rows.n_counted
    pilot = _pilot_frame(rows, n)
    parts = rows.through(pilot).each(_scan)
    first, second = (np.sum([part[i] for part in parts], axis=0) / n for i in range(2))
    variance = second - first**2
    eps = float(np.finfo(rows.dtype).eps)
    mean, std = pilot.center + pilot.scale * first, pilot.scale * np.sqrt(np.maximum(variance, 0))
    varies = (std > eps * np.abs(mean)) & (variance > 4 * eps * second)

    overflowed = not np.isfinite(second).all()
    if overflowed:
        rows.each(Rows.require_finite)
    # Float32 cannot square such values, nor take the variance around a centre so far off.
    strained = overflowed or not varies.any() or (second > 1e3 * variance)[second > 0].any()
    if (strained or (std[varies] < 1e-35).any()) and rows.dtype != rows.place.widest:
        return survey(replace(rows, dtype=rows.place.widest))
    if overflowed or (np.abs(mean) + std).max() > LARGEST_VALUE:
        raise ValueError(
            f"X has values too large to square in {rows.dtype} (the limit in float64 is "
            f"{LARGEST_VALUE:g}). Rescale the column, or remove the rows that hold them."
        )
    if not varies.any():
        raise ValueError(
            f"Every column of X is constant, so there is nothing to cluster (n_samples={n})."
        )

    center = mean if rows.source.is_sparse else pilot.center
    frame = Frame.linear(pilot.columns, center, std).select(varies)
    far, _ = _top(*(np.concatenate([part[i] for part in parts]) for i in (2, 3)))
    n_effective = n if weights is None else n**2 / float(weights @ weights)
    return Survey(rows.through(frame), mean, far, n_effective)


def _pilot_frame(rows: Rows, n: int) -> Frame:
    """Find a rough centre and scale in a few rows, so that squares neither overflow nor cancel."""
    runs = np.linspace(0, max(n - _PILOT_RUN, 0), _PILOT_RUNS).astype(int)
    positions = np.unique(np.minimum(runs[:, None] + np.arange(_PILOT_RUN), n - 1))
    step = max(len(positions) * rows.frame.width >> 21, 1)
    few = rows if rows.source.is_sparse else rows.subset(rows.counted(positions[::step]))
    if few.source.is_sparse:
        center, scale = np.zeros(rows.frame.width), _largest_entries(few.source)
    else:
        xp = rows.place.xp
        X = rows.put(
            few.source.read(slice(0, few.n_rows) if few.index is None else few.index, None)
        )
        median = xp.sort(X, axis=0, stable=False)[(X.shape[0] - 1) // 2, :]
        center, scale = download(median), download(xp.sum(xp.abs(X - median) / X.shape[0], axis=0))
    usable = np.isfinite(scale) & (scale > 0)
    scale = np.where(usable, scale, np.median(scale[usable]) if usable.any() else 1.0)
    return Frame.linear(rows.frame.columns, center, scale)


def _largest_entries(source: Source) -> Host:
    largest = np.zeros(source.n_columns)
    np.maximum.at(largest, source.X.indices, np.abs(source.X.data, dtype=float))
    return largest


def _scan(rows: Rows) -> tuple[Host, Host, Host, Host]:
    """Return the sums of z and z^2, and the indices and squared norms of the farthest rows."""
    ones = rows.put(np.ones((1, rows.frame.width)))
    far, pending, done = (np.empty(0, int), np.empty(0)), list[Array](), 0

    def flush() -> None:
        nonlocal far, done
        norms = download(namespace(ones).concat(pending))
        index = done + np.arange(len(norms))
        if rows.weights is not None:
            norms[rows.weights[index] == 0] = -1
        far = _top(np.r_[far[0], rows.first_row + index], np.r_[far[1], norms])
        done += len(norms)
        pending.clear()

    def kernel(block: Block) -> Sums:
        if len(pending) * block.n_rows > _DISTANCES_HELD:
            flush()
        squares, mass = block.squared(), block.mass(ones)
        pending.append(squares.dot(ones)[0, :])
        return block.sums(mass), squares.sums(mass)

    first, second = add_up(map(kernel, rows.blocks()), rows.place, rows.place.widest)
    flush()
    return download(first)[0], download(second)[0], *far


def _top(index: Host, norms: Host) -> tuple[Host, Host]:
    top = np.argpartition(-norms, min(N_FARTHEST, len(norms) - 1))[:N_FARTHEST]
    top = top[norms[top] >= 0]
    return index[top], norms[top]
