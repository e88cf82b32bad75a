"""From a hard fit to a fuzzy or possibilistic one whose centres stay apart."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cosine, pdist

from ..._array.device import namespace
from ..._array.ops import download, epsilon
from ..._methods.cmeans import CMeans, Params
from ..._methods.feature_weights import Frozen
from ..._methods.loop import Columns, Run
from ..._methods.memberships import Fuzzy, Possibilistic

_SCHEDULE = tuple(1 + 0.5**k for k in range(7))
_APART = 0.8  # of the hard fit's distance between two centres, that a soft fit must keep
_TOGETHER = 0.25  # of it, below which they have run together; a given m may well move them
_DRIFT = 0.01  # the cosine distance from the hard weights, beyond which a soft fit keeps those


@dataclass(frozen=True)
class SoftFit:
    run: Run[Params]
    membership: Fuzzy | Possibilistic
    collapsed: bool


def fuzzifier_schedule(membership: Fuzzy | Possibilistic) -> Sequence[float]:
    """Return the values of m to try in turn.

    Repair: at the papers' m = 2, in many dimensions, all centres run to the grand mean.
    """
    return _SCHEDULE if membership.m is None else (membership.m,)


def warm_start(
    method: CMeans,
    schedule: Sequence[float],
    iterate: Callable[[CMeans, Columns], Run[Params]],
    columns: Columns,
    hard: Params,
) -> SoftFit:
    """Return the first soft fit that keeps the hard fit's centres apart, or else the last.

    Soft memberships give even a noise column a large explained share. So the soft fit adds no
    column, and if it would promote weak ones it keeps the hard fit's weights.
    """
    membership = method.membership
    assert isinstance(membership, Fuzzy | Possibilistic)
    least = _APART if membership.m is None else _TOGETHER
    if isinstance(membership, Possibilistic):
        membership = replace(membership, gamma=_mean_distance(hard, columns))
    kept = hard.weights[0, :] > 0
    columns = replace(columns, floor=namespace(kept).where(kept, columns.floor, columns.variance))
    weights = hard.on_host.weights[0]
    before = pdist(hard.on_host.centers[0] * np.sqrt(weights))
    frozen = Frozen(hard.weights, getattr(method.weight_rule, "penalty", 0.0))
    for m in schedule:
        membership = replace(membership, m=m)
        soft = replace(method, membership=membership)
        run = iterate(soft, columns)
        if cosine(run.params.on_host.weights[0], weights) > _DRIFT:
            run = iterate(replace(soft, weight_rule=frozen), columns)
        after = pdist(run.params.on_host.centers[0] * np.sqrt(weights))
        if (after >= least * before).all():
            return SoftFit(run, membership, collapsed=False)
    return SoftFit(run, membership, collapsed=True)


def _mean_distance(hard: Params, columns: Columns) -> float:
    left = np.maximum(1 - hard.on_host.explained[0], 1e4 * epsilon(hard.weights))
    return float(download(hard.weights * columns.variance)[0] @ left)
