"""The columns in which shapes are looked for, and the rows' principal scores in each view."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._array.device import Host
from ..._data.cluster_stats import ClusterStats
from ..._data.completion import completed
from ..._data.dataset import Dataset
from ..._data.draw import Draw
from ..._data.levels import variables_of, whole_categories
from ..._data.transform import Transform
from ..._numerics.dependence import MOST_COLUMNS, dependent_sets
from ..._numerics.graphs import half_whitened
from ..._numerics.principal import generic_basis
from ..._numerics.projection import principal_axes
from ..._search.partition import Partition
from ..._search.space import Space
from ..plan import Plan
from ..pruning import markers_in_turn

AXES = 50
FEW_COLUMNS = 8  # up to here, distances in plain units show a shape best
_MOST_KEPT = 2048  # columns; every prototype holds them all
_MOST_SETS = 3  # of columns that depend on each other, which are tried by themselves
_LEAST_SAY = 0.5  # of the mean kept column's, that one which depends on them gets
_CONTINUOUS = 0.1  # the share of the rows at one value, below which a column can show a shape
_FEW_VALUES = 12
_STRAY_SHARE = 0.25
_FAINT = 0.1  # of what k-means explains at best; it bears such noise, and neighbours do not
_PLAINLY_CUT = 0.3  # of a column's variance


class Columns(NamedTuple):
    """A space for the prototypes, and more in which rows choose their links."""

    scaling: str | None
    transform: Transform
    others: list[Transform]
    is_of_kmeans: bool  # whether that has found its clusters in about these columns
    has_strays: bool = False  # whether it rests on some that depend on no other


def candidates(hard: Partition, plan: Plan) -> Iterator[Columns]:
    """Yield the columns that k-means keeps, with those that depend on them; then other sets."""
    table = hard.problem.table
    space = hard.problem.space.inliers
    scaling = hard.scaling
    at = np.searchsorted(table.varying, space.sample.columns)
    is_free = plan.request.chooses_columns and plan.method.weight_rule.penalty is None
    limit = min(plan.method.weight_rule.max_features or _MOST_KEPT, _MOST_KEPT)
    is_tested = is_free and 1 < len(at) <= MOST_COLUMNS
    sets = [at[x] for x in dependent_sets(space.normal_scores)] if is_tested else []
    plain = _plain_scaling(space)
    say = hard.weights * scaling.spread**2
    stats = ClusterStats(np.bincount(hard.labels, minlength=len(hard.centers)) + 0.1, hard.centers)
    is_alone = np.isin(np.arange(len(say)), np.setdiff1d(at, np.concatenate([at[:0], *sets])))
    is_noise = is_alone & (hard.explained < _FAINT * hard.explained[say > 0].max(initial=0))
    kept = (say > 0) & (markers_in_turn(stats, hard.weights) < limit) & ~(is_noise & is_tested)
    touched = np.concatenate([at[:0], *(x for x in sets if kept[x].any())])
    if len(np.union1d(touched, np.flatnonzero(kept))) <= min(AXES, limit):
        say[touched] = np.maximum(say[touched], _LEAST_SAY * say[kept].mean())
        kept[touched] = True
    kept = whole_categories(kept, table.data.categories, table.varying) & (say > 0)
    cut = hard.explained * (hard.weights > 0) * (hard.explained > _PLAINLY_CUT)
    has_strays = bool(cut @ is_alone > _STRAY_SHARE * cut.sum())
    weighed = scaling.transform.select(kept).then(0.0, scaling.spread[kept] / np.sqrt(say[kept]))
    if kept.sum() <= FEW_COLUMNS and plan.scaling == "auto":
        first, *others = _plain(hard, kept)
        others += [weighed] * (weighed.metric == first.metric)
        yield Columns(plain, first, others, True, has_strays)
    else:
        is_relevant = kept | ~is_alone if is_tested else np.ones(len(kept), bool)
        is_open = (
            is_free and plan.scaling == "auto" and plan.method.weight_rule.max_features is None
        )
        yield Columns(
            scaling.name, weighed, _plain(hard, is_relevant) if is_open else [], True, has_strays
        )
    few = [
        x
        for x in sets
        if len(x) <= min(FEW_COLUMNS, limit) and not np.array_equal(x, np.flatnonzero(kept))
    ]
    for own in few[:_MOST_SETS]:
        mask = np.isin(np.arange(len(kept)), own)
        if space.shapes.spike[np.isin(at, own)].max() < _CONTINUOUS:
            first, *others = _plain(hard, mask)
            yield Columns(plain, first, others, False)


def _plain_scaling(space: Space) -> str:
    return "damped" if space.sample.mostly_zero else "standard"


def _plain(hard: Partition, columns: Host) -> list[Transform]:
    """Return some of the varying columns standardised, and in their own units if those may tell."""
    table = hard.problem.table
    space = hard.problem.space.inliers
    names: list[str | None] = [_plain_scaling(space)]
    names += [None] * (space.shares_unit and not space.is_level.any())
    return [space.scaled(name).scaling.widened(table).transform.select(columns) for name in names]


def rows_of(data: Dataset, draw: Draw, transform: Transform, is_sparse: bool) -> Dataset:
    rows = data.through(transform)
    return (rows.sparse_subset if is_sparse else rows.host_subset)(draw.index).cached()


def points_of(rows: Dataset) -> Host:
    """Return the rows with their gaps filled or, if they are wide, on their principal axes."""
    p = rows.transform.width
    if p > AXES:
        q = min(AXES, rows.n_rows - 1)
        P = principal_axes(rows, generic_basis(q, p)).scores(rows, q)
    else:
        variables = variables_of(rows.categories, rows.transform.columns)
        P = completed(rows.to_host(), variables, rows.n_clusters)
    return P


def centered(P: Host) -> Host:
    return (P - np.median(P, axis=0)).astype(np.float32)


def by_distance_and_angle(P: Host) -> list[Host]:
    """Discrete values are spread over their step, or each would be a part of its own."""
    steps = np.diff(np.sort(P, axis=0), axis=0)
    n_steps = np.count_nonzero(steps, axis=0)
    step = np.ptp(P, axis=0) / np.maximum(n_steps, 1) * (n_steps < _FEW_VALUES)
    P = centered(P + step * (np.random.default_rng(0).random(P.shape) - 0.5))
    return [P, half_whitened(P - P.mean(axis=0))] if P.shape[1] > FEW_COLUMNS else [P]
