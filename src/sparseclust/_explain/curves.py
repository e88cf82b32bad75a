"""Fits along a grid: the penalty path and the gap statistic."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import _fit
from .._array.device import Array, Host, to_host
from .._estimators.attributes import exported
from .._estimators.base import BaseClusterer, Job
from .._estimators.checks import check_integer, check_number, l1_bound, lasso
from .._families.cmeans.l1_bound import choose_bound
from .._families.plan import Plan
from .._families.raw_means import with_raw_means
from .._families.results import Fitted
from .._methods.cmeans import CMeans
from .._methods.feature_weights import L1Bound, Lasso
from .._selection.gap import N_SHUFFLES, GapCurve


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
    parameter : {"penalty", "lam"}
        What `penalties` are values of.
    """

    penalties: Array
    support: Array
    weights: Array
    means: Array
    objectives: Array
    feature_names: list[str]
    parameter: str = "penalty"


def penalty_path(
    estimator: BaseClusterer,
    X: Any,
    penalties: Any = None,
    *,
    n_penalties: int = 20,
    sample_weight: Any = None,
) -> PenaltyPath:
    """Fit a `Lasso*` estimator at each penalty in turn.

    The search runs once, as in `fit`. A weighted fit then starts from the one before, and a
    mixture from the search's winner. The fits along the grid are never relaxed.

    Parameters
    ----------
    estimator : a `Lasso*` estimator
        It is not changed.
    X : array of shape (n_samples, n_features)
    penalties : sequence of float, optional
        By default, equal steps from 0 up to where one column is left.
    n_penalties : int, default=20
        The length of the default grid.
    sample_weight : array of shape (n_samples,), optional

    Returns
    -------
    PenaltyPath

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
    with estimator._job(X, sample_weight) as job:
        steps = [
            job.blank(fitted.reading)._by_input(with_raw_means(fitted))
            for fitted in _walk(job, grid, size)
        ]

    def stacked(*names: str) -> Array:
        values = [next(step[name] for name in names if name in step) for step in steps]
        return exported(np.array(values), job.inputs[0].output_device, job.inputs[0].output_dtype)

    return PenaltyPath(
        penalties=stacked("lam_", "penalty_"),
        support=stacked("feature_importances_") > 0,
        weights=stacked("feature_weights_", "feature_importances_"),
        means=stacked("cluster_centers_"),
        objectives=stacked("objective_"),
        feature_names=job.blank(0)._column_names(),
        parameter="lam" if "lam_" in steps[0] else "penalty",
    )


def _walk(job: Job, grid: Host | None, size: int) -> Iterator[Fitted]:
    searched = _at_penalty(job.plan, None)
    partition = _fit.best_partition(job.bench, searched, job.rng)
    # Clusters keep the numbers of the first fit, which is the one that `fit` would find.
    first = _fit.refine(partition, searched, job.rng)
    first = first if job.plan.given_centers is not None else _fit.numbered_by_appearance(first)
    if grid is None:
        top = _fit.refine(first.restart, _at_penalty(job.plan, 0.0), job.rng)
        grid = np.linspace(0, top.largest_penalty, size)
    fitted = first
    for penalty in grid:
        fitted = _fit.refine(fitted.restart, _at_penalty(job.plan, float(penalty)), job.rng)
        yield fitted


def _at_penalty(plan: Plan, penalty: float | None) -> Plan:
    """Return the plan of the search, for None, or that of one step along the path."""
    if penalty is not None:
        plan = replace(plan, relax=False, seeding=None)
    if isinstance(plan.method, CMeans):
        assert isinstance(plan.method.weight_rule, Lasso)
        rule = replace(plan.method.weight_rule, penalty=penalty)
        return replace(plan, method=replace(plan.method, weight_rule=rule))
    assert plan.means_penalty is not None
    given = plan.means_penalty
    moved = replace(given, z_score=penalty) if given.lam is None else replace(given, lam=penalty)
    return replace(plan, means_penalty=moved)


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
    is shuffled.

    Parameters
    ----------
    estimator : a `Sparse*` estimator
        It is not changed.
    X : array of shape (n_samples, n_features)
    l1_bounds : sequence of float, optional
        The default grid ends where a looser bound would admit only columns that look like noise.
    n_shuffles : int, default=10
    sample_weight : array of shape (n_samples,), optional

    Returns
    -------
    GapCurve

    Examples
    --------
    >>> from sparseclust import SparseKMeans, datasets
    >>> X, y, informative = datasets.make_shifted_groups(random_state=0)
    >>> gap_statistic(SparseKMeans(3, random_state=0), X, [1.2, 2.2]).l1_bound
    2.2
    """
    grid = _grid(estimator, "l1_bound", l1_bounds)
    grid = None if grid is None else np.unique(grid)
    n_shuffles = check_integer("n_shuffles", n_shuffles, 2)
    with estimator._job(X, sample_weight) as job:
        assert isinstance(job.plan.method, CMeans)
        plan = replace(job.plan, method=replace(job.plan.method, weight_rule=L1Bound(None)))
        partition = _fit.best_partition(job.bench, plan, job.rng)
        curve = choose_bound(partition, plan, job.rng, grid, n_shuffles).curve
    assert curve is not None
    return curve


def _grid(estimator: BaseClusterer, name: str, values: Any) -> Host | None:
    if not isinstance(estimator, BaseClusterer) or not hasattr(estimator, name):
        raise ValueError(
            f"Pass a sparseclust estimator that has the parameter {name}; got {estimator!r}."
        )
    plan = estimator._plan()
    if (plan.n_clusters or 1) < 2:
        raise ValueError("Give the estimator a number n_clusters of at least 2.")
    if values is None:
        return None
    grid = to_host(values)
    if grid.ndim != 1 or not grid.size or grid.dtype.kind not in "iuf":
        raise ValueError(
            f"The grid of {name} values must be a 1-D sequence of numbers; got {values!r}."
        )
    if name == "l1_bound":
        return np.array([l1_bound(value).bound for value in grid])
    if isinstance(plan.method, CMeans):
        return np.array([lasso(value, None).penalty for value in grid])
    return np.array([check_number("penalty", value, "[0, inf)") for value in grid])
