"""The route that the paper publishes: EM on all columns from each of its starts."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from ..._array.device import Array, Host, to_host
from ..._array.ops import download, nearest, one_hot
from ..._data.dataset import Dataset
from ..._data.sums import add_up
from ..._methods.cmeans import CMeans, Params
from ..._methods.covariances import Stats, TiedDiagonal
from ..._methods.ebic import Keep
from ..._methods.feature_weights import Frozen
from ..._methods.kernels import relative_distances
from ..._methods.loop import Columns, solve
from ..._methods.memberships import Hard
from ..._methods.student_t import Components, least_df
from ..._methods.tmixture import TMixture
from ..._numerics.partitions import first_best
from ..._search.partition import Centers, Partition
from ..._search.problem import Problem
from ..._search.space import Space, over_all_columns
from ..plan import Plan
from ..seeding import first_centers
from .start import TRIAL, first_selection, selecting, variance_floor

_FIRST_DF = 4.0  # heavy tails at first, so that outliers do not set the variances


def published(problem: Problem, plan: Plan, rng: np.random.Generator) -> Partition:
    c = plan.n_clusters
    assert c is not None
    assert plan.seeding is not None
    space = problem.space
    scaled = over_all_columns(problem.table, space.sample, space.scaled("standard").scaling)
    data = scaled.data
    floor = variance_floor(space, scaled.scaling, c, np.ones(data.transform.width))
    columns = replace(scaled.columns, floor=data.put(floor))
    method = selecting(plan.method, first_selection(plan), data)
    std = data.transform.slopes(0.0)
    weights = data.put((std / std.max()) ** 2 if space.shares_unit else np.ones(len(std)))
    fits = []
    for centers in first_centers(plan.seeding, data, weights, c, rng):
        distances = data.concat(partial(relative_distances, centers=centers, weights=weights))
        memberships = one_hot(to_host(nearest(distances)), c, floor) * _nearness(space)
        start = _from_memberships(data, columns, method, data.put(memberships))
        run = solve(method, data, columns, start, TRIAL)
        labels = to_host(data.concat(partial(method.predict, run.params)))
        fits += [(run.objective[i], own, run.params.take([i])) for i, own in enumerate(labels)]
    objectives, partitions, components = zip(*fits, strict=True)
    # A component that sits on a row or two has an unbounded likelihood.
    smallest = np.array([np.bincount(own, minlength=c).min() for own in partitions])
    enough = smallest >= min(3, math.ceil(space.n_rows / (4 * c)), smallest.max())
    best = first_best(np.where(enough, objectives, -np.inf))
    found = components[best]
    variances = download(found.covariances)
    explained = 1 - variances / scaled.scaling.spread**2
    params = Params(download(found.means), to_host(found.kept) / variances, explained)
    fit = Centers(CMeans(Hard(), Frozen(None)), params)
    return Partition(problem, partitions[best], scaled.scaling, fit, space.sample.draw)


def _from_memberships(
    data: Dataset, columns: Columns, method: TMixture, memberships: Array
) -> Components:
    xp = data.device.xp
    s, c, _ = memberships.shape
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
    return Components(fit.means, fit.covariances, proportions, np.full(s, df))


def _nearness(space: Space) -> Host:
    """Return 1 for the three quarters of rows nearest the median, then 1 / squared distance."""
    shapes = space.shapes
    width = (shapes.quantiles[-4] - shapes.quantiles[3]) / 2.07
    Z = space.Z - shapes.median.astype(space.Z.dtype)
    Z /= np.where(shapes.spike < 0.5, width, 1)
    norms = np.maximum(np.einsum("ij,ij->i", Z, Z, dtype=float), 1e-12)
    return np.minimum(max(np.quantile(norms, 0.75), Z.shape[1] / 2) / norms, 1)
