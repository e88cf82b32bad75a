"""How the pipeline fits k-means and the c-means."""

from dataclasses import replace

import numpy as np

from ..._methods.feature_weights import L1Bound, Lasso, Unweighted
from ..._search.partition import Partition
from ..._search.request import Request
from ..plan import Family, Plan
from ..results import Fitted
from .from_sums import from_sums
from .l1_bound import choose_bound
from .published import published, sparcl_unless_far_better
from .refine import refine_cmeans


def _request(plan: Plan) -> Request:
    """The textbook methods, and sparcl's settings, count every row."""
    rule = plan.method.weight_rule
    is_sparcl = isinstance(rule, L1Bound) and rule.bound is not None and plan.scaling != "auto"
    request = plan.free_request
    return replace(
        request,
        # An automatic bound is chosen later, from the lasso's fit.
        rule=Lasso(None) if rule == L1Bound(None) else rule,
        relax=plan.relax,
        trims=request.trims and not (is_sparcl or isinstance(rule, Unweighted)),
        keeps_every_column=getattr(rule, "penalty", None) == 0,
    )


def _from_partition(partition: Partition, plan: Plan, rng: np.random.Generator) -> Fitted:
    if plan.method.weight_rule == L1Bound(None):
        bound, partition, _ = choose_bound(partition, plan, rng)
        plan = replace(plan, method=replace(plan.method, weight_rule=L1Bound(bound)))
    return refine_cmeans(partition, plan)


CMEANS = Family(_request, published, _from_partition, from_sums, sparcl_unless_far_better)
