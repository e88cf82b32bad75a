"""How the pipeline fits the mixtures."""

from dataclasses import replace

from ..._search.request import Request
from ..plan import Family, Plan
from .from_sums import from_sums
from .published import published
from .refine import refine_mixture


def _request(plan: Plan) -> Request:
    """The paper's lambda acts on the caller's columns, and a plain mixture is of those."""
    penalty = plan.means_penalty
    return replace(
        plan.free_request,
        may_bend=penalty is not None and penalty.lam is None,
        selects=penalty is not None,
        keeps_every_column=penalty is not None and penalty.value == 0,
    )


MIXTURES = Family(_request, published, lambda x, plan, _: refine_mixture(x, plan), from_sums)
