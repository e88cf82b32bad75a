"""The route that the papers publish: their starts, on all columns, and the best objective."""

from dataclasses import replace
from itertools import chain

import numpy as np

from .._array.device import Array, namespace
from .._array.ops import download, epsilon, full, unit_length
from .._methods.cmeans import CMeans, Params
from .._methods.feature_weights import Frozen, L1Bound, Lasso, Unweighted
from .._methods.loop import Stop, solve
from .._methods.memberships import Hard
from .candidates import Candidate, as_candidates, exploring, settled, sharpened
from .partitions import first_best
from .plan import GivenCenters, Seeding
from .seeding import first_centers
from .space import Scaled

_ALTERNATIONS = 10
_EXACT = Stop(max_iter=30, tol=1e-4)  # a tolerance below the move of one row
_START = "published"


def published(
    scaled: Scaled, method: CMeans, seeding: Seeding, c: int, rng: np.random.Generator
) -> Candidate:
    """Run the hard form of a method from each start, with equal weights at first."""
    rule = method.weight_rule
    ones = full((scaled.data.transform.width,), 1.0, scaled.columns.mean)
    if isinstance(rule, L1Bound) and not isinstance(seeding, GivenCenters):
        return _alternate(scaled, rule, seeding, c, rng)
    weights = ones if isinstance(rule, Unweighted) else unit_length(ones)
    hard = replace(exploring(rule, scaled, c), center_rule=method.center_rule)
    params = _best_start(scaled, hard, weights, seeding, c, rng)
    if isinstance(rule, Lasso):
        found = settled(scaled, params, [_START], rule)
        if rule.penalty is None:
            found = sharpened(scaled, found[0]) or found
        return found[0]
    return as_candidates(scaled, params, [_START], [hard])[0]


def _best_start(
    scaled: Scaled,
    method: CMeans,
    weights: Array,
    seeding: Seeding,
    c: int,
    rng: np.random.Generator,
    known: tuple[Array, ...] = (),
) -> Params:
    """Return the best optimum from `known` centres and from the seeding's."""
    xp = namespace(weights)
    tie = max(1e-10, 50 * epsilon(weights))
    best = None
    top = -np.inf
    for centers in chain(known, first_centers(seeding, scaled.data, weights, c, rng)):
        start = Params(centers, xp.broadcast_to(weights, centers[:, 0, :].shape))
        run = solve(method, scaled.data, scaled.columns, start, _EXACT)
        if best is None or run.objective.max() > top + tie * abs(top):
            best = run.params.take([first_best(run.objective, tie)])
            top = run.objective.max()
    assert best is not None
    return best


def _alternate(
    scaled: Scaled, rule: L1Bound, seeding: Seeding, c: int, rng: np.random.Generator
) -> Candidate:
    """Follow Witten and Tibshirani, as sparcl does: k-means to its end, new weights, and again."""
    variance = scaled.columns.variance
    weights = unit_length(namespace(variance).ones_like(variance))
    known: tuple[Array, ...] = ()
    for _ in range(_ALTERNATIONS):
        method = CMeans(Hard(), Frozen(weights))
        params = _best_start(scaled, method, weights, seeding, c, rng, known)
        known = (params.centers,)
        before = weights
        weights = rule(variance, params.explained).weights[0, :]
        if np.abs(download(weights - before)).max() < 1e-4:
            break
    params = replace(params, weights=weights[None, :])
    return as_candidates(scaled, params, [_START], [CMeans(Hard(), rule)])[0]
