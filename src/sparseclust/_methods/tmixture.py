"""The fuzzy Student-t mixture: F-MT-Lasso and its relatives.

    F-MT-Lasso   TMixture(m, df, TiedDiagonal(selection))   then `means_lasso` (Eq. 6)
    FG-Lasso     the same with df = inf
    FCML-T       TMixture(m, df, FullCovariance())
    F-MB-N       the same with df = inf

Equation numbers are those of "Fuzzy model-based sparse clustering with multivariate t-mixtures"
(2023, doi:10.1080/08839514.2023.2169299). Eq. 1 and 4 are in `student_t`, and Eq. 7 and 8 in
`covariances`. The weight w = 0.999^t of Eq. 5 is near 1 over the tens of iterations that a fit
takes, and is 1 here. The paper's memberships z are `z` in this file; u is z^m, scaled to sum to 1
over the clusters, and y a t weight.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._array.device import Array, namespace
from .._array.ops import decay, log_sum_exp, nearest, total
from .._data.blocks import Block
from .._data.dataset import Dataset
from .covariances import TRACE, Covariance, Stats
from .loop import Columns, Readings, Stop, Update
from .student_t import Components, least_df, next_df

_STILL = 1e-4  # deviations


class Memberships(NamedTuple):
    z: Array  # (..., c, n)
    powered: Array  # z^m / sum_k z^m, by which a row weighs in a component
    objective: Array  # (..., n)


@dataclass(frozen=True)
class TMixture:
    m: float
    df: float | None  # None fits it
    covariance: Covariance
    holds_shares_even: bool = False

    @property
    def is_gaussian(self) -> bool:
        return self.df == math.inf

    def e_step(self, params: Components, block: Block) -> Stats:
        xp = namespace(params.means)
        squares = block.squared() if params.is_diagonal else None
        distances = params.distances(block, squares)
        _, u, objective = fuzzy_memberships(params.log_joint(distances, block), self.m)  # Eq. 2
        y = params.t_weights(distances, block)  # Eq. 1
        u = block.weigh(u)
        uy = u if y is None else u * y
        log_y = None if y is None else u * params.log_t_weights(y, block)
        return Stats(
            sizes=total(u)[..., 0],
            counts=total(uy),
            sums=block.sums(uy),
            squares=self.covariance.squares(block, squares, uy, params.means),
            log_t_weights=None if y is None else xp.sum(total(log_y), axis=(1, 2)),
            objective=total(block.weigh(objective))[..., 0],
            known=block.known_sums(uy),
            n_known=block.known_sums(block.mass()),
        )

    def m_step(self, stats: Stats, params: Components, columns: Columns) -> Update[Components]:
        xp = namespace(stats.sums)
        n = xp.sum(stats.sizes, axis=-1)
        proportions = (stats.sizes + TRACE) / n[:, None]  # Eq. 3
        if self.holds_shares_even:
            proportions = xp.ones_like(proportions) / proportions.shape[-1]
        fit = self.covariance.fit(stats, params.means, columns)  # Eq. 7 and 8
        new = Components(fit.means, fit.covariances, proportions, params.df, fit.kept, fit.price)
        # The pass scored the old parameters, so it pays for their columns.
        price = fit.price if params.price is None else params.price
        readings = {
            "objective": stats.objective / n - price / columns.n_rows,
            "movement": xp.max(xp.abs(fit.means - params.means), axis=(-2, -1)),
        }
        if self.df is None:
            mean_y = xp.sum(stats.counts, axis=(-2, -1)) / fit.divisor
            mean_log_y = stats.log_t_weights / n - xp.log(fit.divisor / n)
            readings["df statistic"] = mean_y - 1 - mean_log_y
        return Update(new, readings)

    def host_step(
        self, params: Components, readings: Readings, data: Dataset, columns: Columns
    ) -> Components:
        """Eq. 4. The digamma function is not in the Array API standard."""
        if self.df is not None:
            return params
        _, c, p = params.means.shape
        low = least_df(columns.n_rows, p, c, columns.levels is not None)
        pairs = zip(params.df, readings["df statistic"], strict=True)
        return replace(params, df=np.array([next_df(df, x, p, low) for df, x in pairs]))

    def has_converged(self, history: Sequence[Readings], stop: Stop) -> bool:
        """Tell whether no start gained over `tol` nats a row.

        In many columns, the scale of a Student-t creeps for hundreds of iterations, and moves no
        row. So once the stop's patience is spent, it is enough that the means stand still.
        """
        if len(history) >= stop.patience and history[-1]["movement"].max() <= _STILL:
            return True
        gain = history[-1]["objective"] - history[-2]["objective"]
        # Once the first update has dropped its columns, only rounding can lower the objective.
        return bool(((gain if len(history) > 2 else np.abs(gain)) <= stop.tol).all())

    def predict(self, params: Components, block: Block) -> Array:
        return nearest(-params.log_joint(params.distances(block), block))


def fuzzy_memberships(log_joint: Array, m: float) -> Memberships:
    """Eq. 2, from L = log(proportion x density) (..., c, n). At m = 1 it is EM's posterior.

    Repair: the paper takes L^(-1 / (m - 1)), which is undefined where L is negative and depends
    on the units of the data, since a log density has no natural zero. Here

        z = (1 + (max L - L) / kappa + a)^(-1 / (m - 1)),    kappa = log c / (c^(m - 1) - 1)

    where each row has the offset a at which its z sum to 1.
    """
    xp = namespace(log_joint)
    c = log_joint.shape[-2]
    if m == 1 or c == 1:
        log_likelihood = log_sum_exp(log_joint)
        z = _normalised(decay(log_likelihood - log_joint))
        return Memberships(z, z, log_likelihood[..., 0, :])
    kappa = math.log(c) / math.expm1((m - 1) * math.log(c))
    top = xp.max(log_joint, axis=-2, keepdims=True)
    gap = (top - log_joint) / kappa
    offset = xp.zeros_like(top)
    for _ in range(3 if m <= 1.5 else 4 + 4 * math.ceil(m)):
        z, powered = _powers(gap + offset, m)
        mass = xp.sum(z, axis=-2, keepdims=True)
        # Newton's step on mass^(1 - m), which is nearly linear in the offset.
        offset = offset + (mass**m - mass) / xp.sum(powered, axis=-2, keepdims=True)
    z, powered = _powers(gap + offset, m)
    return Memberships(_normalised(z), _normalised(powered), (top + kappa * offset)[..., 0, :])


def _powers(excess: Array, m: float) -> tuple[Array, Array]:
    """Return z = (1 + excess)^(-1 / (m - 1)) and z^m."""
    base = 1 + excess
    z = 1 / (base * base) if m == 1.5 else decay(namespace(base).log1p(excess) / (m - 1))
    return z, z / base


def _normalised(z: Array) -> Array:
    return z / namespace(z).sum(z, axis=-2, keepdims=True)
