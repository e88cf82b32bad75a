"""Fits along a grid: the penalty path and the gap statistic."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ._arrays import download
from ._backend import Array, Host, to_host
from ._base import BaseClusterer, exported
from ._mixture import fit as mixture
from ._mixture.base import MixtureClusterer
from ._mixture.search import Search as MixtureSearch
from ._mixture.selection import MeansLasso
from ._mixture.solver import solve
from ._model import Result
from ._rows.sample import Sample
from ._rows.survey import Survey
from ._search.judge import Judge
from ._settings import Settings, check_integer
from ._weighted import fit as weighted
from ._weighted.gap import N_SHUFFLES, GapCurve, gap_curve
from ._weighted.polish import Polish
from ._weighted.search import Search


@dataclass(frozen=True)
class PenaltyPath:
    """Fits along a grid of penalties. Arrays are of the type, and on the device, of X.

    Attributes
    ----------
    penalties : array of shape (n_penalties,)
    support : array of shape (n_penalties, n_features)
        The kept columns.
    weights : array of shape (n_penalties, n_features)
        `feature_weights_`; for a mixture, `feature_importances_`.
    means : array of shape (n_penalties, n_clusters, n_features)
        `cluster_centers_`. A mixture with `refit=False` gives the shrunk means.
    objectives : array of shape (n_penalties,)
    feature_names : list of str
    """

    penalties: Array
    support: Array
    weights: Array
    means: Array
    objectives: Array
    feature_names: list[str]


def penalty_path(
    estimator: BaseClusterer,
    X: Any,
    penalties: Any = None,
    *,
    n_penalties: int = 20,
    sample_weight: Any = None,
) -> PenaltyPath:
    """Fit a `Lasso*` estimator at each penalty in turn, each fit starting from the one before.

    The search runs once, and there are no relaxed fits. By default the grid runs from 0 up to
    where one column is left. The estimator itself is not changed.

    Examples
    --------
    >>> from sparseclust import LassoKMeans, datasets
    >>> X, y, informative = datasets.make_shifted_groups(random_state=0)
    >>> path = penalty_path(LassoKMeans(3, random_state=0), X, [0.0, 0.5, 0.99])
    >>> path.support.sum(axis=1).tolist()
    [25, 5, 1]
    """
    grid = _grid(estimator, "penalty", penalties)
    size = check_integer("n_penalties", n_penalties, 1)
    with estimator._fitting(X, sample_weight) as (draft, table, survey, sample, settings, rng):
        walk = _mixture_path if isinstance(estimator, MixtureClusterer) else _weighted_path
        steps = [
            (x.clusters.support, x.attributes)
            for x in walk(survey, sample, replace(settings, penalty=None), rng, grid, size)
        ]
    columns = [
        [found["penalty_"] for _, found in steps],
        [support for support, _ in steps],
        [found.get("feature_weights_", found["feature_importances_"]) for _, found in steps],
        [found["cluster_centers_"] for _, found in steps],
        [found["objective_history_"][-1] for _, found in steps],
    ]
    penalties, support, weights, means, objectives = (
        exported(np.array(x), table.home, table.dtype) for x in columns
    )
    return PenaltyPath(penalties, support, weights, means, objectives, draft._column_names())


def gap_statistic(
    estimator: BaseClusterer,
    X: Any,
    l1_bounds: Any = None,
    *,
    n_shuffles: int = N_SHUFFLES,
    sample_weight: Any = None,
) -> GapCurve:
    """Return the curve from which a `Sparse*` estimator chooses its L1 bound.

    Each gap compares the objective on the row sample with that on copies in which every column
    is shuffled. The default grid ends where a looser bound would admit only columns that look
    like noise. The estimator itself is not changed.

    Examples
    --------
    >>> from sparseclust import SparseKMeans, datasets
    >>> X, y, informative = datasets.make_shifted_groups(random_state=0)
    >>> gap_statistic(SparseKMeans(3, random_state=0), X, [1.2, 2.2]).l1_bound
    2.2
    """
    grid = _grid(estimator, "l1_bound", l1_bounds)
    n_shuffles = check_integer("n_shuffles", n_shuffles, 2)
    with estimator._fitting(X, sample_weight) as (_, _, _, sample, settings, rng):
        search = weighted.lasso_search(
            Judge(sample), sample.n_clusters, replace(settings, l1_bound=None), rng
        )
        return gap_curve(
            search, search.best(), None if grid is None else np.unique(grid), n_shuffles
        )[0]


def _grid(estimator: BaseClusterer, name: str, values: Any) -> Host | None:
    if not isinstance(estimator, BaseClusterer) or name not in estimator.get_params():
        raise ValueError(
            f"Pass a sparseclust estimator that has the parameter {name}; got {estimator!r}."
        )
    if (estimator._settings().n_clusters or 1) < 2:
        raise ValueError("Give the estimator a number n_clusters of at least 2.")
    if values is None:
        return None
    grid = to_host(values)
    if grid.ndim != 1 or not grid.size or grid.dtype.kind not in "iuf":
        raise ValueError(
            f"The grid of {name} values must be a 1-D sequence of numbers; got {values!r}."
        )
    return np.array([estimator._checks[name](value) for value in grid])


def _weighted_path(
    survey: Survey,
    sample: Sample,
    settings: Settings,
    rng: np.random.Generator,
    grid: Host | None,
    size: int,
) -> Iterator[Result]:
    search = Search(Judge(sample), sample.n_clusters, replace(settings, relax=False), rng)
    candidate = search.best()
    if grid is None:
        grid = np.linspace(0, min(download(candidate.state.explained).max(), 0.999), size)
    for penalty in grid:
        at = replace(search.settings, penalty=float(penalty), init="auto")
        candidate = replace(search, settings=at).settle(candidate.scaled, candidate.state)
        yield weighted.finish(Polish(survey, sample, candidate, at), {}, renumber=False)


def _mixture_path(
    survey: Survey,
    sample: Sample,
    settings: Settings,
    rng: np.random.Generator,
    grid: Host | None,
    size: int,
) -> Iterator[Result]:
    candidate = MixtureSearch(Judge(sample), sample.n_clusters, settings, rng).best()
    polished = mixture.polish(survey, sample, candidate, settings)
    assert polished.lasso is not None
    for penalty in np.linspace(0, polished.lasso.entry.max(), size) if grid is None else grid:
        polished = replace(polished, settings=replace(settings, penalty=float(penalty)))
        result = mixture.finish(polished, {}, renumber=False)
        yield result
        components = result.model.components(result.rows)
        sums = solve(polished.problem, components, None, max_iter=1).sums
        lasso = MeansLasso.at(polished.problem, sums)
        polished = replace(polished, components=components, lasso=lasso)
