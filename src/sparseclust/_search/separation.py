"""Groups against one Gaussian cloud with the same correlations.

Correlated noise makes columns depend on each other just as groups do. But on whitened principal
scores it is a round Gaussian, and no cut of it makes a mixture likelier. Groups do.
"""

import math
from dataclasses import dataclass

import numpy as np
from array_api_compat import device
from scipy.special import chdtri

from .._arrays import (
    TINY,
    at_least,
    at_most,
    decay,
    download,
    log_sum_exp,
    nearest,
    one_hot,
    pick,
    sort_descending,
    upload,
)
from .._backend import Array, Host, namespace
from .._rows.blocks import Block
from .._rows.sample import N_AXES
from .seeding import cluster_views, first_best

_ROWS_PER_AXIS = 6


@dataclass(frozen=True)
class Whitened:
    """Rows with mean 0 and unit covariance, on their leading principal axes."""

    block: Block
    n: float

    def depths(self, c: int) -> Host:
        """Return the numbers of axes to try: groups in the first few pay less for parameters."""
        q = self.block.Z.shape[1]
        return np.unique(np.minimum([c - 1, c + 1, 2 * c + 2, q], q))

    def separation(
        self, labels: Array, c: int, depths: Host | None = None, price: float = 1.0
    ) -> Host:
        """Return the nats (s,) that partitions save over one Gaussian, less `price` a parameter."""
        depths = self.depths(c) if depths is None else depths
        scores = [
            self._mixture(labels, c, np.full(labels.shape[0], q), 2, price)[0] for q in depths
        ]
        return np.max(scores, axis=0)

    def most_separated(self, Z: Array, c: int, rng: np.random.Generator) -> Array:
        """Return the best partition (1, n) that EM reaches from each axis or the first few."""
        P, nested = self.block.Z, self.depths(c)
        q = P.shape[1]
        # An axis carries whatever its signal resembles by chance; its heaviest columns do not.
        xp, loadings = namespace(P), self.block.weigh(P.mT) @ Z
        few = math.ceil(math.sqrt(Z.shape[1]))
        least = sort_descending(xp.abs(loadings))[:, few - 1 : few]
        lines = Z @ xp.where(xp.abs(loadings) >= least, loadings / self.block.n_rows, 0.0).mT
        # Groups in a plane need several axes at once, which may come after a few of noise.
        windows = [(0, int(d)) for d in nested] + [
            (j, j + c - 1) for j in (1, 2, 3) if 1 < c - 1 <= q - j
        ]
        views = [lines[:, j : j + 1] for j in range(q)] + [P[:, a:b] for a, b in windows]
        labels = cluster_views(views, self.block.weights, c, rng, tries=1)
        depths = np.minimum(np.r_[np.arange(q) + c + 1, [b + (a > 0) for a, b in windows]], q)
        for steps, survivors in ((6, 6), (14, 1)):
            nats, labels = self._mixture(labels, c, depths, steps, 1.0)
            best = [first_best(nats)] if survivors == 1 else np.sort(np.argsort(-nats)[:survivors])
            labels, depths = pick(labels, np.asarray(best), axis=0), depths[best]
        return labels

    def _mixture(
        self, labels: Array, c: int, depths: Host, steps: int, price: float
    ) -> tuple[Host, Array]:
        """Run EM with one shared full covariance, each start on its own number of axes."""
        xp, q = namespace(labels), int(depths.max())
        fitting = max((1 << 20) // (c * self.block.n_rows), 1)
        if len(depths) > fitting:
            spans = [
                slice(at, min(at + fitting, len(depths))) for at in range(0, len(depths), fitting)
            ]
            parts = [
                self._mixture(labels[span, :], c, depths[span], steps, price) for span in spans
            ]
            return np.concatenate([part[0] for part in parts]), xp.concat(
                [part[1] for part in parts]
            )
        block = Block(self.block.Z[:, :q], self.block.weights)
        used = upload(np.arange(q) < depths[:, None, None], block.Z)
        identity, members = (
            xp.eye(q, dtype=used.dtype, device=device(used)),
            one_hot(labels, c, used),
        )
        for _ in range(steps):
            members = block.weigh(members) / block.n_rows
            share = xp.sum(members, axis=-1, keepdims=True) + 1e-12
            means = block.sums(members) / share * used
            within = 1.001 * identity - (share * means).mT @ means
            inverse = xp.linalg.inv(within)
            slopes = means @ inverse
            scores = block.dot(slopes) + (
                xp.log(share) - xp.sum(slopes * means, axis=-1, keepdims=True) / 2
            )
            total = log_sum_exp(scores)
            members = decay(total - scores)
        spread = (xp.linalg.slogdet(within)[1] + xp.linalg.trace(inverse) - q) / 2
        nats = self.n * download(xp.mean(block.weigh(total[:, 0, :]), axis=-1) - spread)
        return np.nan_to_num(nats) - price * (c - 1) * (depths + 1), nearest(-scores)


def whiten(scores: Array, weights: Array | None, n: float, trim: float = 0.05) -> Whitened:
    """Whiten principal scores, pulling in the `trim` outermost rows lest they pose as a group."""
    xp, mass = namespace(scores), Block(scores, weights).mass(scores) / scores.shape[0]
    variance = download(mass @ (scores * scores))[0]
    q = max(
        min(int(np.count_nonzero(variance > 1e-6 * variance[0])), int(n // _ROWS_PER_AXIS), N_AXES),
        1,
    )
    P, radius = scores[:, :q] / upload(np.sqrt(variance[:q] + TINY), scores), float(chdtri(q, trim))
    ridge = 1e-5 * xp.eye(q, dtype=P.dtype, device=device(P))
    for _ in range(4 if trim else 0):
        P = P * xp.sqrt(at_most(radius / at_least(xp.sum(P * P, axis=1, keepdims=True), TINY), 1.0))
        P = P - mass @ P
        P = P @ xp.linalg.inv(xp.linalg.cholesky((mass * P.mT) @ P + ridge)).mT
    return Whitened(Block(P, weights), n)
