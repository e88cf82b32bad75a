"""Partitions of the sample, iterated under a mixture with one diagonal variance."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._array.device import Array, Host, to_host
from .._array.ops import download, one_hot
from .._data.dataset import Dataset
from .._data.sums import add_up
from .._methods.cmeans import Params
from .._methods.covariances import Stats, TiedDiagonal
from .._methods.ebic import Ebic, Keep, Selection
from .._methods.loop import Columns, solve
from .._methods.student_t import Components, least_df
from .._methods.tmixture import TMixture
from . import config
from .candidates import Candidate
from .plan import Plan
from .scalings import Scaling
from .space import Scaled, Space

_FIRST_DF = 4.0  # heavy tails at first, so that outliers do not set the variances


class MixtureFit(NamedTuple):
    candidate: Candidate
    objective: float


def suited(plan: Plan, space: Space) -> Plan:
    """Keep a `Lasso*` mixture close to k-means on a table that is mostly zero.

    Left free, EM gives most rows to one component, and the others to the rows with some rare word.
    """
    method = plan.method
    is_ours = plan.means_penalty is not None and plan.seeding is None
    if not (isinstance(method, TMixture) and is_ours and space.sample.mostly_zero):
        return plan
    return replace(plan, method=replace(method, df=method.df or math.inf, holds_shares_even=True))


def variance_floor(space: Space, scaling: Scaling, c: int) -> Host:
    """Return the least variance of each column, lest a discrete or sparse one win with none."""
    shapes = space.shapes
    at = np.searchsorted(scaling.transform.columns, space.sample.columns)
    share = np.full(scaling.transform.width, 0.25)
    share[at] = np.where(shapes.spike > 0.25, shapes.spike / 2, 1e-4 * shapes.local_spread**2)
    floor = np.maximum(share * scaling.spread**2, scaling.step**2 / (2 * math.pi))
    # If every row can lie on a centre, there is no lucky column to guard against.
    on_centers = len(np.unique(space.Z[:, 0])) <= c and len(np.unique(space.Z, axis=0)) <= c
    return np.maximum(floor * (1e-3 if on_centers else 1), 1e-24)


def selecting(method: TMixture, selection: Selection, data: Dataset) -> TMixture:
    """Return the method under a selection whose arrays are on the host."""
    if isinstance(selection, Ebic):
        selection = Ebic(data.put(selection.allowed))
    else:
        selection = Keep(data.device.put(selection.mask, "bool"))
    return replace(method, covariance=TiedDiagonal(selection))


def fit_mixtures(
    scaled: Scaled,
    floor: Host,
    method: TMixture,
    selection: Selection,
    starts: dict[str, Host],
    start_weights: Host,
    c: int,
) -> list[MixtureFit]:
    """Fit from partitions (n,). In the first update, rows count by `start_weights`."""
    data = scaled.data
    columns = replace(scaled.columns, floor=data.put(floor))
    host_method = replace(method, covariance=TiedDiagonal(selection))
    method = selecting(method, selection, data)
    start = _from_labels(scaled, columns, method, np.array(list(starts.values())), start_weights, c)
    run = solve(method, data, columns, start, config.MIXTURE)
    found = run.params
    distances = -2 * download(data.concat(lambda x: found.log_joint(found.distances(x), x)))
    on_the_host = Components(
        means=download(found.means),
        covariances=download(found.covariances),
        proportions=download(found.proportions),
        df=found.df,
        kept=to_host(found.kept),
    )
    scaling = replace(scaled.scaling, least_variance=floor)
    return [
        MixtureFit(
            Candidate(name, scaling, host_method, on_the_host.take([i]), distances[i]),
            run.objective[i],
        )
        for i, name in enumerate(starts)
    ]


def _from_labels(
    scaled: Scaled, columns: Columns, method: TMixture, labels: Host, start_weights: Host, c: int
) -> Components:
    data = scaled.data
    xp = data.device.xp
    memberships: Array = data.put(one_hot(labels, c, start_weights) * start_weights)
    terms = []
    for rows, block in data.placed_blocks():
        u = block.weigh(memberships[..., rows])
        counts = xp.sum(u, axis=-1, keepdims=True)
        squares = block.squared().sums(xp.sum(u, axis=-2))
        stats = Stats(counts[..., 0], counts, block.sums(u), squares, known=block.known_sums(u))
        n_known = block.known_sums(xp.sum(u, axis=-2))
        terms.append(stats._replace(n_known=n_known))
    stats = add_up(terms, data.device, data.dtype)
    fit = TiedDiagonal(Keep()).fit(stats, stats.sums, columns)
    proportions = (stats.sizes + 1e-10) / xp.sum(stats.sizes, axis=-1, keepdims=True)
    least = least_df(columns.n_rows, data.transform.width, c, columns.levels is not None)
    df = method.df or max(_FIRST_DF, least)
    return Components(fit.means, fit.covariances, proportions, np.full(len(labels), df))


def as_mixture(candidate: Candidate, method: TMixture, selection: Selection, n: int) -> Candidate:
    """Return the mixture that labels rows much as a k-means candidate does, with no iteration."""
    assert isinstance(candidate.params, Params)
    scaling = candidate.scaling
    c, p = candidate.centers.shape
    if candidate.params.explained is None:
        variance = np.full(p, np.mean(scaling.spread**2))
    else:
        variance = scaling.spread**2 * (1 - candidate.params.explained[0])
    sizes = np.bincount(candidate.labels, minlength=c) + 1
    params = Components(
        means=candidate.centers[None],
        covariances=variance[None],
        proportions=sizes[None] / sizes.sum(),
        df=np.array([method.df or least_df(n, p, c) + 100]),
        kept=candidate.weights[None] > 0,
    )
    least = variance * (1 if scaling.name == "damped" else 0.25)
    return replace(
        candidate,
        scaling=replace(scaling, least_variance=least),
        method=replace(method, covariance=TiedDiagonal(selection)),
        params=params,
        distances=candidate.distances * math.sqrt(p) / variance.mean(),
    )


def nearness(space: Space) -> Host:
    """Return 1 for the three quarters of rows nearest the median, then 1 / squared distance."""
    shapes = space.shapes
    width = (shapes.quantiles[-4] - shapes.quantiles[3]) / 2.07
    Z = space.Z - shapes.median.astype(space.Z.dtype)
    Z /= np.where(shapes.spike < 0.5, width, 1)
    norms = np.maximum(np.einsum("ij,ij->i", Z, Z, dtype=float), 1e-12)
    return np.minimum(max(np.quantile(norms, 0.75), Z.shape[1] / 2) / norms, 1)
