"""The fitted model of a graph: a row takes the cluster of its nearest prototype."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from .._array.device import Array, Device, Host, namespace
from .._array.ops import floats, take, total
from .._data.blocks import Block
from .._data.dataset import Dataset, Kernel
from .._data.transform import Transform
from .kernels import Distances, known_share
from .outliers import row_flags, z_score


@dataclass(frozen=True)
class GraphModel:
    transform: Transform
    prototypes: Host  # (m, p), transformed
    mass: Host  # (m,): of the rows that each stands for
    reach: Host  # (m,): the squared distance at which each has its nearest others
    owners: Host  # (m,): the cluster of each
    links: Host  # (m, c): how each one's links are shared among the clusters
    outlier_scale: Host  # (2, c)

    @property
    def centers(self) -> Host:
        members = self.mass * (self.owners == np.arange(self.links.shape[1])[:, None])
        return members @ self.prototypes / members.sum(axis=1, keepdims=True)

    @property
    def extents(self) -> Host:
        """(c,): the mean squared distance of each cluster's prototypes from its centre."""
        offsets = self.prototypes - self.centers[self.owners]
        sums = np.bincount(self.owners, self.mass * np.vecdot(offsets, offsets))
        return sums / np.bincount(self.owners, self.mass)

    @property
    def weights(self) -> Host:
        """The columns' weights are in the scales of the transform."""
        return np.ones(self.transform.width)

    def reordered(self, order: Host) -> Self:
        owners = np.argsort(order)[self.owners]
        scale = self.outlier_scale[:, order]
        return replace(self, owners=owners, links=self.links[:, order], outlier_scale=scale)

    def nearest(self, data: Dataset) -> Callable[[Block], tuple[Array, Array]]:
        """Each row's prototype (n,), and how far it is from a crowd: as that one is, and more."""
        distances = self._distances(data)
        reach = data.put(self.reach)
        ones = data.put(self.weights[None])

        def kernel(block: Block) -> tuple[Array, Array]:
            at, squared = distances.least(block)
            at = namespace(at).astype(at, namespace(at).int64)
            if block.known is not None:
                known = known_share(block, ones)[0, :]
                squared = squared / (known + floats(known == 0, known))
            return at, squared + take(reach, at, 0)

        return kernel

    def prototype_of(self, data: Dataset) -> Kernel:
        nearest = self._distances(data).nearest
        return lambda block: namespace(at := nearest(block)).astype(at, namespace(at).int64)

    def labels(self, data: Dataset) -> Kernel:
        prototype_of = self.prototype_of(data)
        owners = data.device.put(self.owners, "int64")
        return lambda block: take(owners, prototype_of(block), 0)

    def memberships(self, data: Dataset) -> Kernel:
        prototype_of = self.prototype_of(data)
        links = data.put(self.links)
        return lambda block: take(links, prototype_of(block), 0)

    def distances(self, data: Dataset) -> Kernel:
        """(n, c): to the nearest prototype of each cluster."""
        order = np.argsort(self.owners, kind="stable")
        edges = np.r_[0, np.bincount(self.owners).cumsum()].tolist()
        squared = Distances(data.put(self.prototypes[order]), data.put(self.weights)).squared

        def kernel(block: Block) -> Array:
            d = squared(block)
            xp = namespace(d)
            return xp.stack([xp.min(d[a:b, :], axis=0) for a, b in pairwise(edges)], axis=1) ** 0.5

        return kernel

    def outlier_scores(self, data: Dataset) -> Kernel:
        nearest = self.nearest(data)
        scale = data.put(self.outlier_scale[:, self.owners])

        def kernel(block: Block) -> Array:
            at, squared = nearest(block)
            return z_score(squared, take(scale, at, 1), None)

        return kernel

    def row_results(self, data: Dataset) -> Callable[[Block], dict[str, Array]]:
        """Labels and outliers, with what another cut needs to find them again."""
        nearest = self.nearest(data)
        results = self.results_at(data.device, data.dtype)
        return lambda block: results(*nearest(block))

    def results_at(self, device: Device, dtype: str) -> Callable[[Array, Array], dict[str, Array]]:
        owners = device.put(self.owners, "int64")
        scale = device.put(self.outlier_scale[:, self.owners], dtype)

        def results(at: Array, squared: Array) -> dict[str, Array]:
            flags = row_flags(z_score(squared, take(scale, at, 1), None))
            return flags | {"labels": take(owners, at, 0), "prototypes": at, "squares": squared}

        return results

    def loss(self, data: Dataset) -> float:
        """Return the weighted sum of squared distances to the nearest prototypes."""
        least = self._distances(data).to_nearest
        return float(data.sum(lambda block: total(block.weigh(least(block))))[0])

    def _distances(self, data: Dataset) -> Distances:
        # A row with nothing known goes to the largest cluster.
        sizes = np.bincount(self.owners, self.mass)[self.owners] / self.mass.sum()
        return Distances(data.put(self.prototypes), data.put(self.weights), data.put(sizes))
