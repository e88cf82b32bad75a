"""Shares of a long table. Centres travel most of their way on these, at little cost."""

from collections.abc import Iterator

import numpy as np

from ..._array.device import Array, Host
from ..._data.dataset import Dataset
from ..._data.draw import LONG
from ..._methods.cmeans import CMeans, Params, Stats
from ..._methods.passes import Passes
from ..._search.partition import Partition

_STRIDES = (512, 64, 8)
_LEAST_GAIN = 3  # times the rows that the centres were fitted to
_MOST_ON_A_GPU = 1 << 17  # rows; the host takes longer to draw more than a GPU to pass over all
_ANCHOR_ERROR = 0.4  # cluster radii, over the rows a cluster from which a soft fit extrapolates


def ladder(data: Dataset, seen: Host, fitted_to: float) -> Iterator[Dataset]:
    """Yield growing shares of the rows."""
    least = _LEAST_GAIN * max(fitted_to, len(seen))
    most = _MOST_ON_A_GPU if data.device.is_gpu else data.n_counted
    # Scattered rows of a file, or of many machines, cost as much as a pass.
    for stride in _STRIDES if data.source.in_memory else ():
        if least <= data.n_counted // stride <= most:
            yield _one_in(stride, data, seen)


def anchor_rows(data: Dataset, seen: Host, tol: float) -> Passes | None:
    """Return enough rows for `Anchored` to be right within a tolerance, if they are few."""
    needed = max(data.n_clusters * _ANCHOR_ERROR / max(tol, 1e-30), len(seen))
    stride = int(data.n_counted / needed)
    is_worth = data.source.in_memory and data.n_counted >= LONG and stride >= _LEAST_GAIN
    return Passes(_one_in(stride, data, seen)) if is_worth else None


class Anchored:
    """Soft sums over all rows from one pass, and from how those of a share have changed since.

    If the pass is made at the share's own optimum, the centres have about 1 / sqrt(m) radii to go,
    for m rows a cluster. The share misjudges that way by the same factor, which leaves 1 / m.
    """

    def __init__(self, whole: Passes, share: Passes) -> None:
        self._whole = whole
        self._share = share
        self._anchor: tuple[Stats, Stats] | None = None

    def __call__(self, method: CMeans, params: Params) -> Stats:
        now = self._share(method, params)
        self._anchor = self._anchor or (self._whole(method, params), now)
        whole, then = self._anchor
        factor = whole.n_rows / then.n_rows
        fields: Iterator[tuple[Array, ...]] = zip(whole, then, now, strict=True)
        return Stats(*(None if x is None else x + factor * (new - old) for x, old, new in fields))


def _one_in(stride: int, data: Dataset, seen: Host) -> Dataset:
    """Return one row in so many, with those `seen` by the search, which hold its small groups."""
    size = data.n_counted // stride
    positions = stride * np.arange(size) + np.random.default_rng(0).integers(stride, size=size)
    index = np.r_[data.counted(positions), seen]
    weights = np.r_[np.ones(size), np.full(len(seen), 1 / stride)]
    weights *= data.weights_at(index)
    order = np.argsort(index, kind="stable")
    return data.subset(index[order], weights[order])


def seen_rows(partition: Partition) -> Host:
    return np.union1d(partition.problem.space.inliers.sample.draw.index, partition.draw.index)
