"""Clusters that are no groups: too small for the caller, or noise scattered among the rest."""

import numpy as np

from .._array.device import Host
from .plan import Plan
from .results import Fitted

_LOOSER = 2.0  # times the usual cluster's squared radius
_MOST_NOISE = 1 / 3  # of the rows
_FEWEST_TIGHT = 5  # clusters, among which noise can be told from a broad group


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
    found = (squared_radii > max(_LOOSER * usual, spread)) & (_LOOSER * offsets < spread)
    return found if usual < spread and mass @ found < _MOST_NOISE * mass.sum() else none
