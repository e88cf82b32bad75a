"""Fitted models: what `predict` needs, small and on the host.

Each method returns a kernel for the blocks of a dataset that has the model's transform.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self, TypeAlias

import numpy as np

from .._array.device import HOST, Array, Host, namespace
from .._array.ops import log_sum_exp, nearest, one_hot, total
from .._data.blocks import Block, SparseBlock
from .._data.dataset import Dataset, Kernel
from .._data.transform import Transform
from .graph_model import GraphModel
from .kernels import Distances, known_share
from .memberships import Hard, Membership
from .outliers import outlier_score, row_flags, z_score
from .student_t import Components
from .tmixture import fuzzy_memberships


@dataclass(frozen=True, eq=False)
class CMeansModel:
    transform: Transform
    centers: Host  # (c, p), transformed
    weights: Host  # (p,)
    unit: float  # of the distances that the caller sees
    membership: Membership
    outlier_scale: Host | None = None  # (2, c), if the estimator has outliers
    shares: Host | None = None  # (c,), for rows with nothing known

    def reordered(self, order: Host) -> Self:
        scale = None if self.outlier_scale is None else self.outlier_scale[:, order]
        shares = None if self.shares is None else self.shares[order]
        return replace(self, centers=self.centers[order], outlier_scale=scale, shares=shares)

    def unscaled(self) -> Self:
        """Return the same model with the scales in its weights, so that rows are read in place."""
        return self.on_transform(self.transform.unscaled())

    def on_transform(self, transform: Transform) -> Self:
        """Return the same model for the same columns under other scales."""
        scale = self.transform.scale / transform.scale
        centers = self.centers * scale
        return replace(self, transform=transform, centers=centers, weights=self.weights / scale**2)

    def labels(self, data: Dataset) -> Kernel:
        return self._distances(data).nearest

    def squared_distances(self, data: Dataset) -> Kernel:
        """(c, n), transformed."""
        return self._distances(data).squared

    def nearest_distances(self, data: Dataset) -> Kernel:
        """(n,), squared and transformed."""
        return self._distances(data).to_nearest

    def distances(self, data: Dataset) -> Kernel:
        squared = self.squared_distances(data)
        unit = self.unit
        return lambda block: squared(block).mT ** 0.5 * unit

    def memberships(self, data: Dataset) -> Kernel:
        squared = self.squared_distances(data)
        rule = self.membership
        or_shares = _or_shares(data, self.weights, self.shares)
        return lambda block: or_shares(block, rule(squared(block)).u).mT

    def center_weights(self, data: Dataset) -> Kernel:
        """(c, n): what each row weighs in each centre."""
        squared = self.squared_distances(data)
        rule = self.membership
        return lambda block: rule(squared(block)).powered

    def known_shares(self, data: Dataset) -> Kernel:
        """(n,): of the columns in the distance; None for a block without gaps."""
        return _known_shares(data, self.weights)

    def outlier_scores(self, data: Dataset) -> Kernel:
        squared = self.squared_distances(data)
        scale = data.put(self.outlier_scale)
        known = self.known_shares(data)
        centers = data.put(self.centers)
        weights = data.put(self.weights[None])

        def kernel(block: Block) -> Array:
            d = squared(block)
            if data.dtype == "float64" or isinstance(block, SparseBlock):
                return outlier_score(d, scale, known(block))
            # Near a centre the products cancel, and the cube root would blow up their rounding.
            own = one_hot(nearest(d), d.shape[0], d)
            left = block.mapped(lambda Z: Z - own.mT @ centers)
            return z_score(left.norms(weights)[0, :], scale @ own, known(block))

        return kernel

    def row_results(self, data: Dataset) -> Callable[[Block], dict[str, Array]]:
        """Labels, and the memberships and the mask of outliers where the model has those."""
        distances = self._distances(data)
        memberships = self.memberships(data)
        scale = None if self.outlier_scale is None else data.put(self.outlier_scale)
        known = self.known_shares(data)
        is_hard = isinstance(self.membership, Hard)

        def kernel(block: Block) -> dict[str, Array]:
            found = {} if is_hard else {"memberships": memberships(block)}
            if scale is None:
                return found | {"labels": distances.nearest(block)}
            xp = namespace(scale)
            labels, squared = distances.least(block)
            labels = xp.astype(labels, xp.int64)
            scores = z_score(squared, xp.take(scale, labels, axis=1), known(block))
            return found | {"labels": labels} | row_flags(scores)

        return kernel

    def loss(self, data: Dataset) -> float:
        """Return the weighted sum of squares that the model leaves, in one pass."""
        squared = self.squared_distances(data)
        rule = self.membership

        def kernel(block: Block) -> Array:
            d = squared(block)
            xp = namespace(d)
            _, powered, cost = rule(d)
            by_row = xp.sum(powered * d, axis=0) + (0.0 if cost is None else cost)
            return xp.sum(block.weigh(by_row), keepdims=True)

        return float(data.sum(kernel)[0]) * self.unit**2

    def _distances(self, data: Dataset) -> Distances:
        if data.device == HOST:
            return _host_distances(self, data.dtype)
        shares = None if self.shares is None else data.put(self.shares)
        return Distances(data.put(self.centers), data.put(self.weights), shares)


@lru_cache(maxsize=4)
def _host_distances(model: CMeansModel, dtype: str) -> Distances:
    """To prepare the centres costs more than to label one row."""
    shares = None if model.shares is None else model.shares.astype(dtype)
    return Distances(model.centers.astype(dtype), model.weights.astype(dtype), shares)


def _known_shares(data: Dataset, weights: Host) -> Kernel:
    kept = data.put(weights[None] > 0)
    return lambda block: block.known and known_share(block, kept)[0, :]


def _or_shares(
    data: Dataset, weights: Host, shares: Host | None
) -> Callable[[Block, Array], Array]:
    """Return the map that gives a row with nothing known the clusters' shares as memberships."""
    if shares is None:
        return lambda _, u: u
    known = _known_shares(data, weights)
    column = data.put(shares[:, None] / shares.sum())
    return lambda x, u: u if x.known is None else namespace(u).where(known(x) == 0, column, u)


@dataclass(frozen=True)
class MixtureModel:
    transform: Transform
    centers: Host  # (c, p), transformed
    covariances: Host  # (p,) or (c, p, p)
    proportions: Host
    df: float
    m: float
    outlier_scale: Host  # (2, c)

    @property
    def variances(self) -> Host:
        """Each column's variance within a cluster, (p,)."""
        tied = self.covariances.ndim == 1
        return self.covariances if tied else np.diagonal(self.covariances, 0, 1, 2).mean(axis=0)

    @property
    def weights(self) -> Host:
        """What each column's squared difference counts for, (p,)."""
        return 1 / self.variances

    def reordered(self, order: Host) -> Self:
        tied = self.covariances.ndim == 1
        return replace(
            self,
            centers=self.centers[order],
            covariances=self.covariances if tied else self.covariances[order],
            proportions=self.proportions[order],
            outlier_scale=self.outlier_scale[:, order],
        )

    def components(self, data: Dataset) -> Components:
        return Components(
            means=data.put(self.centers[None]),
            covariances=data.put(self.covariances[None]),
            proportions=data.put(self.proportions[None]),
            df=np.array([self.df]),
        )

    def labels(self, data: Dataset) -> Kernel:
        log_joint = self._log_joint(data)
        likeliest = self._likeliest(data)
        return lambda block: likeliest(block, log_joint(block))

    def distances(self, data: Dataset) -> Kernel:
        components = self.components(data)
        return lambda block: components.distances(block)[0, ...].mT ** 0.5

    def memberships(self, data: Dataset) -> Kernel:
        log_joint = self._log_joint(data)
        m = self.m
        or_shares = self._or_shares(data)
        return lambda block: or_shares(block, fuzzy_memberships(log_joint(block), m).z).mT

    def known_shares(self, data: Dataset) -> Kernel:
        """(n,): of the columns in the distance; None for a block without gaps."""
        return _known_shares(data, self.variances)

    def outlier_scores(self, data: Dataset) -> Kernel:
        components = self.components(data)
        scale = data.put(self.outlier_scale)
        known = self.known_shares(data)
        return lambda block: outlier_score(components.distances(block)[0, ...], scale, known(block))

    def row_results(self, data: Dataset) -> Callable[[Block], dict[str, Array]]:
        """Labels, memberships and the mask of outliers, from one evaluation of the distances."""
        components = self.components(data)
        scale = data.put(self.outlier_scale)
        m = self.m
        known = self.known_shares(data)
        or_shares = self._or_shares(data)
        likeliest = self._likeliest(data)

        def kernel(block: Block) -> dict[str, Array]:
            d = components.distances(block)
            log_joint = components.log_joint(d, block)[0, ...]
            return row_flags(outlier_score(d[0, ...], scale, known(block))) | {
                "labels": likeliest(block, log_joint),
                "memberships": or_shares(block, fuzzy_memberships(log_joint, m).z).mT,
            }

        return kernel

    def log_densities(self, data: Dataset) -> Kernel:
        """(n,), in the caller's units, over the columns that varied in training."""
        log_joint = self._log_joint(data)
        log_slopes = self.transform.log_slopes(data.device, data.dtype)
        return lambda block: (log_sum_exp(log_joint(block)) - log_slopes(block))[0, :]

    def mean_log_density(self, data: Dataset) -> float:
        log_densities = self.log_densities(data)
        summed = data.sum(lambda block: total(block.weigh(log_densities(block))))
        return float(summed[0]) / data.mass

    def on_transform(self, transform: Transform) -> Self:
        """Return the same model for the same columns under other scales."""
        stretch = self.transform.scale / transform.scale
        centers = self.centers * stretch
        return replace(
            self, transform=transform, centers=centers, covariances=self.covariances * stretch**2
        )

    def center_weights(self, data: Dataset) -> Kernel:
        """(c, n): what each row weighs in each centre."""
        components = self.components(data)

        def kernel(block: Block) -> Array:
            d = components.distances(block)
            u = fuzzy_memberships(components.log_joint(d, block), self.m).powered
            y = components.t_weights(d, block)
            return (u if y is None else u * y)[0, ...]

        return kernel

    def _log_joint(self, data: Dataset) -> Kernel:
        components = self.components(data)
        return lambda block: components.log_joint(components.distances(block), block)[0, ...]

    def _likeliest(self, data: Dataset) -> Callable[[Block, Array], Array]:
        """Where no kept column is known, rounding must not choose among clusters of one size."""
        known = _known_shares(data, np.ptp(self.centers, axis=0))
        largest = int(self.proportions.round(3).argmax())

        def likeliest(block: Block, log_joint: Array) -> Array:
            labels = nearest(-log_joint)
            if block.known is None:
                return labels
            return namespace(labels).where(known(block) == 0, largest, labels)

        return likeliest

    def _or_shares(self, data: Dataset) -> Callable[[Block, Array], Array]:
        return _or_shares(data, np.ptp(self.centers, axis=0), self.proportions)


Model: TypeAlias = CMeansModel | MixtureModel | GraphModel
CenterModel: TypeAlias = CMeansModel | MixtureModel
