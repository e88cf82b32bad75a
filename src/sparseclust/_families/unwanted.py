"""Clusters that are no groups: too small for the caller, or noise scattered among the rest."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._array.device import Array, Host
from .._data.dataset import Kernel
from .._methods.graph_model import GraphModel
from .._methods.outliers import THRESHOLD
from .plan import Plan
from .results import Fitted

_LOOSER = 2.0  # times the usual cluster's squared radius
_COVERED = 2 / 3  # of the spread of all centres, that a cluster of noise has itself
_MOST_NOISE = 1 / 3  # of the rows
_FEWEST_TIGHT = 5  # clusters, among which noise can be told from a broad group


def other_rows(fitted: Fitted, plan: Plan) -> Array | None:
    """Return the mask of the rows outside such clusters, or None if there is no such cluster."""
    is_small = too_small(fitted, plan)
    is_noise = scattered(fitted) & plan.request.trims & ~is_small
    if not (is_small | is_noise).any():
        return None
    model = fitted.model
    data = fitted.data
    labels = model.labels(data)
    limits = data.put(np.select([is_small, is_noise], [-np.inf, THRESHOLD], np.inf))
    scores = _usual_scores(fitted) if is_noise.any() else lambda _: 0.0
    xp = data.device.xp
    return data.by_row(
        lambda block: xp.take(limits, xp.astype(labels(block), xp.int64)) >= scores(block), "bool"
    )


def _usual_scores(fitted: Fitted) -> Kernel:
    """Score rows on the usual cluster's scale: a cluster of noise may hold a tight group too."""
    model: Any = fitted.model
    usual = np.median(model.outlier_scale, axis=1, keepdims=True).repeat(len(fitted.centers), 1)
    return replace(model, outlier_scale=usual).outlier_scores(fitted.data)


def too_small(fitted: Fitted, plan: Plan) -> Host:
    mass = fitted.clusters.mass
    n_rows = fitted.restart.problem.raw.data.n_counted
    return mass < (1 - 1e-9) * plan.request.least_share(n_rows) * mass.sum()


def scattered(fitted: Fitted) -> Host:
    """Return the mask of loose clusters whose centres lie amid many that are tight."""
    model = fitted.model
    mass = fitted.clusters.mass
    none = np.zeros(len(mass), bool)
    if model.outlier_scale is None or len(mass) <= _FEWEST_TIGHT:
        return none
    squared_radii = model.outlier_scale[0] ** 3
    usual = np.median(squared_radii)
    if squared_radii.max() <= _LOOSER * usual:
        return none
    centers = (model.centers - mass @ model.centers / mass.sum()) * np.sqrt(model.weights)
    offsets = np.vecdot(centers, centers)
    spread = np.median(offsets)
    # A graph's radii are those of a row's neighbourhood, so that a ring around the rest is tight.
    extents = model.extents if isinstance(model, GraphModel) else squared_radii
    found = squared_radii > _LOOSER * usual
    found &= (extents > _COVERED * spread) & (_LOOSER * offsets < spread)
    return found if usual < spread and mass @ found < _MOST_NOISE * mass.sum() else none
