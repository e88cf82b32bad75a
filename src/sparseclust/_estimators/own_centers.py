"""Centres as `init` that are a fit's own. They tell neither its scaling nor its categories."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from .._array.device import Host
from .._families.results import Fitted
from .._input.schema import Schema

_NEAR = 0.03  # deviations, in the mean column


def order_of(centers: Host, fitted: Fitted, schema: Schema) -> Host | None:
    """Return the order in which a fit's centres are these, or None if they are others."""
    std = schema.of_numbers(fitted.clusters.std)
    at = (std > 0) & ~np.isnan(centers).any(axis=0)
    own = schema.of_numbers(fitted.centers)
    if not at.any():
        return np.arange(len(centers))
    apart = cdist(centers[:, at] / std[at], own[:, at] / std[at]) / np.sqrt(at.sum())
    given, order = linear_sum_assignment(apart)
    return order if apart[given, order].max() <= _NEAR else None
