"""Trimming: rows far from every centre get a label, but have no say in the fit."""

from dataclasses import replace

import numpy as np

from .._array.device import HOST, Array, Host, namespace, to_host
from .._data.column_stats import describe
from .._data.dataset import Dataset, Output
from .._methods.memberships import Hard
from .._methods.models import CenterModel, CMeansModel
from .._methods.outliers import outlier_scale
from .._numerics.trimming import TRIMMING_CUT
from .._search.partition import Partition
from .._search.problem import Problem
from .results import Fitted, hard_stats, in_caller_units

LEAST_SPREAD = 0.05  # of outlier scores, in units of a cluster, lest a near tie make an outlier


def trimmed_table(partition: Partition) -> Dataset:
    """Return the table's rows, with weight 0 on those far out, if the sample holds any such."""
    problem = partition.problem
    data = problem.table.data
    space = problem.space
    if not space.trimmed.any():
        return data
    kept = partition.weights > 0
    transform = partition.scaling.transform.select(kept)
    model = CMeansModel(transform, partition.centers[:, kept], partition.weights[kept], 1.0, Hard())
    seen = to_host(_nearest_distances(data.subset(space.sample.draw.index), model))
    cut = TRIMMING_CUT * float(np.quantile(seen[~space.trimmed], 0.99))
    inside = problem.inliers
    if seen[space.trimmed].max() > cut:
        inside = inside & (_nearest_distances(data, model) <= cut)
    return data if namespace(inside).all(inside) else data.keeping(inside)


def described_by_inliers(problem: Problem, fitted: Fitted) -> Fitted:
    """Keep trimmed rows out of the means and deviations that summaries are made from."""
    if not problem.space.trimmed.any():
        return fitted
    rows = replace(problem.raw.data, weights=fitted.data.weights).keeping(problem.inliers)
    table = describe(rows.raw())
    stats = hard_stats(table.data, fitted.model)
    means = in_caller_units(table, table.data, stats)
    means = np.where(stats.mass[:, None] > 0, means, fitted.clusters.means)
    return replace(fitted, clusters=replace(fitted.clusters, means=means, std=table.std))


def with_outlier_scale(
    problem: Problem, model: CMeansModel, data: Dataset, step: Host
) -> CMeansModel:
    """Measure the distances that are usual in the sample. Columns are recorded in these steps."""
    sample = problem.space.inliers.sample
    rows = data.subset(sample.draw.index)
    to_centers = model.squared_distances(rows)
    output = Output(rows.dtype, (len(model.centers),))
    squared = rows.map(lambda block: to_centers(block).mT, output, HOST).T
    # Where most rows lie on their centre, one step or the rounding must not make an outlier.
    one_step = np.max(model.weights * step**2)
    rounding = 1e3 * np.finfo(rows.dtype).eps * np.max(model.centers**2 @ model.weights)
    known = known_shares(model, rows)
    usual = np.cbrt(np.median(squared.min(axis=0)))
    least = max(LEAST_SPREAD * usual, np.cbrt(max(one_step, rounding)) / 3, 1e-12)
    return replace(model, outlier_scale=outlier_scale(squared, known, sample.draw.weights, least))


def known_shares(model: CenterModel, rows: Dataset) -> Host:
    """Return the share of the model's columns that each of a few rows knows."""
    if not rows.has_gaps:
        return np.ones(rows.n_rows)
    return rows.map(model.known_shares(rows), Output("float64"), HOST)


def _nearest_distances(data: Dataset, model: CMeansModel) -> Array:
    data = data.through(model.transform)
    return data.by_row(model.nearest_distances(data), "float32")
