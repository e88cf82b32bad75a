"""Lloyd's E step for a table in the host's memory, with the last labels remembered.

The sums then change only by the rows that moved. And once few rows move, only the *band* of rows
nearest a boundary is read: while hardly any at its outer edge have moved, fewer beyond it would.
A long band has a band of its own.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._array.cached import cached_property
from .._array.device import Host
from .._array.ops import TINY
from .._data.blocks import Block, LabelSums
from .._data.dataset import Dataset, Placed
from .kernels import Distances

_BAND = (1 / 128, 1 / 8)  # of the rows, at least and at most
_SAFE = 0.2  # of the way from a boundary to the centre; rows beyond need not be in the band
_EDGE = 1 / 4  # of the band
_MISSED = 0.02  # of the rows that have moved, that may lie at the edge
_CALM = 0.03  # the share of rows that a pass moves, below which a band would last
_WORTH_A_BAND = 1 << 20  # rows x (clusters + columns)
_PROBED_ROWS = 4096  # for the quantiles of the margins


class Totals(NamedTuple):
    counts: Host  # (c,)
    sums: Host  # (c, p)
    known: Host  # (c, p): the counts of known cells; (c, 0) if none is missing

    @classmethod
    def zeros(cls, c: int, data: Dataset) -> "Totals":
        p = data.transform.width
        return cls(np.zeros(c), np.zeros((c, p)), np.zeros((c, p * data.has_gaps)))

    def plus(self, other: "Totals") -> "Totals":
        return Totals(self.counts + other.counts, self.sums + other.sums, self.known + other.known)


@dataclass(frozen=True)
class _Centers:
    centers: Host  # (c, p)
    weights: Host  # (p,)

    @cached_property
    def distances(self) -> Distances:
        return Distances(self.centers, self.weights)

    @cached_property
    def gaps(self) -> Host:
        """Return each centre's squared distance to the next."""
        apart = self.distances.relative(Block(self.centers))
        own = apart.diagonal().copy()
        np.fill_diagonal(apart, np.inf)
        return np.abs(apart.min(axis=0) - own) + TINY


class Assignment:
    """Call it with centres (c, p) and weights (p,) for the sums by the nearest centre."""

    def __init__(self, data: Dataset, uses_bands: bool) -> None:
        self._data = data
        self._uses_bands = uses_bands
        self._rows: _Rows | None = None

    def __call__(self, centers: Host, weights: Host) -> Totals:
        if self._rows is None:
            self._rows = _Rows(self._data, None, self._uses_bands)
            self._totals = Totals.zeros(len(centers), self._data)
        self._totals = self._totals.plus(self._rows.changes(_Centers(centers, weights)))
        if self._totals.counts.min() < 1e-6:
            # A cluster that lost its rows is left with rounding, and its centre is about to jump.
            was_fresh = self._rows.n_calls == 1
            self._rows = None
            return self._totals if was_fresh else self(centers, weights)
        return self._totals


class _Band(NamedTuple):
    at: Host  # the positions of its rows
    edge: Host  # the mask of the outer ones
    labels: Host  # when it was drawn
    rows: "_Rows"


class _Rows:
    def __init__(self, data: Dataset, labels: Host | None, uses_bands: bool) -> None:
        self.data = data
        self.n_calls = 0
        self._is_blank = labels is None
        self._labels = np.empty(data.n_rows, np.int16) if labels is None else labels
        size = data.n_rows * (data.n_clusters + data.transform.width)
        self._uses_bands = uses_bands and size >= _WORTH_A_BAND and data.n_rows >= _PROBED_ROWS
        self._moved = 0.0
        self._margins: Host | None = None
        self._band: _Band | None = None

    def changes(self, centers: _Centers) -> Totals:
        """Assign the rows anew, and return by how much the sums change."""
        self.n_calls += 1
        if self._margins is not None:
            self._band = self._nearest_boundaries(self._margins)
            self._margins = None
        if self._band is None:
            return self._read_all(centers)
        changes = self._band.rows.changes(centers)
        if self._band_holds(self._band):
            return changes
        self._labels = self.labels()
        self._band = None
        return changes.plus(self._read_all(centers))

    def labels(self) -> Host:
        if self._band is None:
            return self._labels
        labels = self._labels.copy()
        labels[self._band.at] = self._band.rows.labels()
        return labels

    def _band_holds(self, band: _Band) -> bool:
        moved = band.rows.labels() != band.labels
        at_edge = np.count_nonzero(moved & band.edge)
        return bool(at_edge <= _MISSED * np.count_nonzero(moved))

    def _nearest_boundaries(self, margins: Host) -> _Band | None:
        probed = np.sort(margins[np.linspace(0, len(margins) - 1, _PROBED_ROWS).astype(int)])
        count = np.clip(np.searchsorted(probed, _SAFE) / _PROBED_ROWS, *_BAND) * _PROBED_ROWS
        inner = probed[int(count * (1 - _EDGE))]
        at = np.flatnonzero(margins <= probed[int(count)])
        if not 0 < len(at) <= 2 * _BAND[1] * len(margins):
            return None  # rows that repeat share one margin
        rows = _Rows(self.data.copy_of(at), self._labels[at], uses_bands=True)
        return _Band(at, margins[at] >= inner, self._labels[at], rows)

    def _read_all(self, centers: _Centers) -> Totals:
        c = len(centers.centers)
        distances = centers.distances
        is_calm = self._uses_bands and self._moved < _CALM and c > 1
        margins = np.empty(self.data.n_rows, np.float32) if is_calm else None
        gaps = centers.gaps if is_calm else None

        def visit(run: Iterator[Placed]) -> tuple[Totals, int]:
            totals = Totals.zeros(c, self.data)
            n_moved = 0
            for span, block in run:
                labels, relative = distances.ranked(block)
                if margins is not None and gaps is not None:
                    margins[span] = _lead(labels, relative) / gaps.take(labels)
                n_moved += self._move(totals, span, block, labels)
            return totals, n_moved

        def collect(parts: Iterator[tuple[Totals, int]]) -> tuple[Totals, int]:
            totals, n_moved = next(parts)
            for more, moved in parts:
                totals = totals.plus(more)
                n_moved += moved
            return totals, n_moved

        totals, n_moved = self.data.scan(visit, collect)
        self._is_blank = False
        self._moved = n_moved / self.data.n_rows
        self._margins = margins if self._moved < _CALM else None
        return totals

    def _move(self, totals: Totals, span: slice, block: Block, labels: Host) -> int:
        """Record a block's labels, change the totals to match, and count the rows that moved."""
        old = self._labels[span]
        c = len(totals.counts)
        if self._is_blank:
            _add(totals, block.sums_by_label(labels, c))
            old[:] = labels
            return 0
        at = np.flatnonzero(old != labels)
        if at.size:
            new = labels.take(at)
            _add(totals, block.rows(at).sums_by_label(new, c, less=old.take(at)))
            old[:] = labels
        return len(at)


def _add(totals: Totals, more: LabelSums) -> None:
    totals.counts[:] += more.counts[:, 0]
    totals.sums[:] += more.sums
    if more.known is not None:
        totals.known[:] += more.known


def _lead(labels: Host, distances: Host) -> Host:
    """Return how much farther each row's second centre is. This overwrites distances (c, n)."""
    c, n = distances.shape
    by_cluster = distances.flags.c_contiguous
    own = labels * np.intp(n if by_cluster else 1) + np.arange(n) * (1 if by_cluster else c)
    flat = distances.ravel("K")
    least = flat.take(own)
    flat[own] = np.inf
    return distances.min(axis=0) - least
