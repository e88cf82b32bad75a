"""Centres as `init` that are a fit's own. They tell neither its scaling nor its categories."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from .._array.device import Host
from .._families.plan import Plan
from .._families.results import Fitted
from .._input.schema import Schema

_NEAR = 0.03  # deviations, in the mean column
_FEW_STEPS = 20  # a caller who allows no more asks for steps from these very centres


def may_be_own(plan: Plan, schema: Schema) -> bool:
    centers = plan.given_centers
    if centers is None or centers.shape != (plan.n_clusters, schema.n_inputs):
        return False
    return plan.stop.max_iter > _FEW_STEPS and (plan.scaling == "auto" or bool(schema.levelled))


def order_of(centers: Host, fitted: Fitted, schema: Schema) -> Host | None:
    """Return the order in which a fit's centres are these, or None if they are others."""
    std = schema.of_numbers(fitted.clusters.std)
    own = schema.of_numbers(fitted.centers)
    is_known = ~np.isnan(centers).any(axis=0)
    at = (std > 0) & is_known
    if fitted.clusters.known is None and not is_known[std > 0].all():
        return None
    apart = cdist(centers[:, at] / std[at], own[:, at] / std[at]) / np.sqrt(max(at.sum(), 1))
    given, order = linear_sum_assignment(apart)
    return order if apart[given, order].max() <= _NEAR else None
