"""From a partition to the freest mixture that keeps it.

Free EM may leave the groups that the search has chosen: for correlated noise that leans a little
towards them, or for the rows that hold some rare word. So ever stricter forms are tried in turn.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.special import polygamma

from ..._array.device import HOST, Host
from ..._array.ops import download
from ..._data.dataset import Dataset, Output
from ..._data.levels import is_level
from ..._methods.covariances import TiedDiagonal
from ..._methods.ebic import Ebic, Keep, Selection
from ..._methods.loop import Stop, solve
from ..._methods.student_t import Components, least_df
from ..._methods.tmixture import TMixture
from ..._numerics.partitions import adjusted_rand
from ..._search.partition import Partition
from ..._search.scalings import Scaling
from ..._search.space import Space
from ..plan import Plan
from ..trimmed import trimmed_table
from ..workspace import Active, Workspace, drawn_rows, workspace

TRIAL = Stop(max_iter=25, tol=1e-3)
_KEPT = 0.8  # the ARI with the partition, down to which a mixture has only moved its boundaries


class Start(NamedTuple):
    work: Workspace
    active: Active
    method: TMixture
    selection: Selection  # with its arrays on the host
    components: Components


def first_selection(plan: Plan) -> Selection:
    """From given centres, a mixture without a penalty is plain EM."""
    penalty = plan.means_penalty
    keeps_all = plan.given_centers is not None if penalty is None else penalty.value == 0
    return Keep() if keeps_all else Ebic()


def selecting(method: TMixture, selection: Selection, data: Dataset) -> TMixture:
    """Return the method under a selection whose arrays are on the host."""
    if isinstance(selection, Ebic):
        selection = Ebic(data.put(selection.allowed))
    else:
        selection = Keep(data.device.put(selection.mask, "bool"))
    return replace(method, covariance=TiedDiagonal(selection))


def variance_floor(space: Space, scaling: Scaling, c: int, left: Host) -> Host:
    """Return the least variance of each column, lest a discrete or sparse one win with none.

    Of a column that the sample lacks, only the share that a partition has `left` is known.
    """
    shapes = space.shapes
    at = np.searchsorted(scaling.transform.columns, space.sample.columns)
    share = left / 4
    share[at] = np.where(shapes.spike > 0.25, shapes.spike / 2, 1e-4 * shapes.local_spread**2)
    floor = np.maximum(share * scaling.spread**2, scaling.step**2 / (2 * math.pi))
    # If every row can lie on a centre, there is no lucky column to guard against.
    on_centers = len(np.unique(space.Z[:, 0])) <= c and len(np.unique(space.Z, axis=0)) <= c
    return np.maximum(floor * (1e-3 if on_centers else 1), 1e-24)


def start_from(partition: Partition, plan: Plan) -> Start:
    forms = _forms(partition, plan)
    start = next(forms)
    if plan.seeding is not None or len(partition.centers) == 1:
        return start
    data = start.active.data
    rows = drawn_rows(data, partition.draw).cached()
    sample = drawn_rows(data, partition.problem.space.inliers.sample.draw).cached()
    for start in chain([start], forms):  # noqa: B020
        plan.progress("search")
        method = selecting(start.method, start.selection, rows)
        columns = replace(start.active.columns, n_rows=min(rows.n_effective, start.work.n_rows))
        found = solve(method, rows, columns, start.components, TRIAL).params
        if adjusted_rand(labels_under(method, found, sample), partition.labels) >= _KEPT:
            break
    return start._replace(components=replace(found, price=None))


def labels_under(method: TMixture, components: Components, rows: Dataset) -> Host:
    return rows.map(lambda block: method.predict(components, block)[0, ...], Output("int64"), HOST)


def _forms(partition: Partition, plan: Plan) -> Iterator[Start]:
    """Yield the mixture on any columns, on the partition's, and under its weights too."""
    method = plan.method
    free = first_selection(plan)
    work, columns = _standardised(partition, plan)
    kept = columns.weights > 0
    active = work.activate(np.arange(work.width))
    active = replace(active, data=active.data.cached())

    def form(method: TMixture, selection: Selection, floor: Host, name: str | None) -> Start:
        own = replace(work, floor=floor, scaling=replace(work.scaling, name=name))
        floored = replace(active, columns=replace(active.columns, floor=active.data.put(floor)))
        components = _components(
            partition, columns, floored, method, np.maximum(columns.variances, floor)
        )
        return Start(own, floored, method, selection, components)

    name = partition.scaling.name if partition.scaling.name in ("asinh", "log") else "standard"
    # Beside a few rows that outweigh the rest, any column looks explained.
    yield form(method, Keep(kept) if work.is_lopsided and plan.relax else free, work.floor, name)
    if plan.means_penalty is None or not isinstance(free, Ebic):
        return
    if not kept.all():
        yield form(method, Ebic(kept), work.floor, name)
    if plan.relax:
        terms = (columns.weights * columns.variances)[kept]
        floor = work.floor.copy()
        floor[kept] = np.maximum(floor[kept], terms @ terms / terms.sum() / columns.weights[kept])
        even = replace(method, df=method.df or math.inf, holds_shares_even=True)
        yield form(even, Keep(kept), floor, partition.scaling.name)


class _ByColumn(NamedTuple):
    """A partition over all columns of a workspace. Those that it drops have one mean."""

    means: Host  # (c, p)
    variances: Host  # (p,)
    weights: Host  # (p,)


def _standardised(partition: Partition, plan: Plan) -> tuple[Workspace, _ByColumn]:
    """Each column has a variance of its own, so a linear scaling only sets the first distances."""
    problem = partition.problem
    c = len(partition.centers)
    # One far row would set a Gaussian's variance. Heavy tails can bear it.
    rows = trimmed_table(partition) if plan.method.is_gaussian else problem.table.data
    scaling = partition.scaling.widened(problem.table)
    at = scaling.transform.locate(partition.scaling.transform)
    factor = np.where(is_level(rows.categories, scaling.transform.columns), 1, scaling.spread)
    work = workspace(problem, scaling.rescaled(factor), rows)
    if work.is_lopsided and plan.relax:
        # The least degrees of freedom follow the rows, lest a component shrink to the heaviest.
        work = replace(work, n_rows=max(rows.n_effective, c + 1))

    weights = np.zeros(work.width)
    weights[at] = partition.weights * factor[at] ** 2
    left = np.ones(work.width)
    left[at] = np.maximum(1 - partition.explained, 1e-12)
    means = np.tile(work.mean, (c, 1))
    means[:, at] = partition.centers / factor[at]
    variances = work.variance.copy()
    variances[at] = work.scaling.spread[at] ** 2
    means = np.where(weights > 0, means, _shares(partition) @ means)
    variances *= np.where(weights > 0, left, 1)
    floor = variance_floor(problem.space.inliers, work.scaling, c, left)
    return replace(work, floor=floor), _ByColumn(means, variances, weights)


def _shares(partition: Partition) -> Host:
    weights = partition.problem.space.inliers.sample.draw.fair_weights
    sizes = np.bincount(partition.labels, weights, len(partition.centers)) + 0.1
    return sizes / sizes.sum()


def _components(
    partition: Partition, columns: _ByColumn, active: Active, method: TMixture, variances: Host
) -> Components:
    put = active.data.put
    c, p = columns.means.shape
    shares = np.full(c, 1 / c) if method.holds_shares_even else _shares(partition)
    kept = active.data.device.put(columns.weights[None] > 0, "bool")
    df = np.array([method.df or math.inf])
    found = Components(put(columns.means[None]), put(variances[None]), put(shares[None]), df, kept)
    if method.df:
        return found
    # The logarithm of a squared distance varies by trigamma(p / 2) + trigamma(df / 2).
    rows = active.data.subset(partition.problem.space.sample.draw.index)
    distances = download(rows.concat(found.distances))[0].min(axis=0)
    far = np.log(np.maximum(distances / np.median(distances), 1))
    excess = max(2 * np.mean(far**2) - polygamma(1, p / 2), 1e-9)
    least = least_df(active.columns.n_rows, p, c, active.columns.levels is not None)
    return replace(found, df=np.clip([2 / excess + 1], least, least + 100))
