"""From a hard fit to a fuzzy or possibilistic one whose centres stay apart."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.spatial.distance import cosine, pdist

from .._arrays import download, epsilon, floats
from .._rows.space import Space
from .._settings import Settings
from .memberships import Fuzzy, Possibilistic
from .solver import Run, State, solve
from .weights import Fixed, WeightRule

_APART = 0.8  # of the hard fit's distance between two centres
_DRIFT = 0.01  # the cosine distance from the hard weights, beyond which those are kept
_FUZZIFIERS = 1 + 0.5 ** np.arange(7)


@dataclass(frozen=True)
class Soft:
    run: Run
    membership: Fuzzy | Possibilistic
    apart: bool


def ladder(space: Space, hard: State, settings: Settings) -> list[Fuzzy | Possibilistic]:
    """Return the membership rules to try in turn: at m = 2, in many dimensions, centres merge."""
    ms = [float(m) for m in _FUZZIFIERS] if settings.m is None else [settings.m]
    if settings.membership == "fuzzy":
        return [Fuzzy(m) for m in ms]
    total = download(hard.weights * space.total)[0]
    left = np.maximum(1 - download(hard.explained)[0], 1e4 * epsilon(hard.weights))
    return [Possibilistic(m, float(total @ left), settings.exclusive) for m in ms]


def soften(
    space: Space,
    hard: State,
    rule: WeightRule,
    memberships: Iterable[Fuzzy | Possibilistic],
    settings: Settings,
    start: State | None = None,
) -> Soft:
    """Return the first soft fit that keeps its centres apart.

    Soft memberships give even a noise column a large explained share. So the soft fit adds no
    column, and if it would promote weak ones it keeps the hard fit's weights.
    """
    space = replace(space, cap=space.cap * floats(hard.weights[0, :] > 0, space.cap))
    root = np.sqrt(download(hard.weights * space.units)[0])
    before = pdist(download(hard.centers)[0] * root)
    for membership in memberships:
        fit = partial(
            solve,
            space,
            start or hard,
            membership=membership,
            max_iter=settings.max_iter,
            tol=settings.tol,
            tick=partial(settings.tick, "polish"),
        )
        run = fit(rule)
        if cosine(download(run.state.weights)[0], download(hard.weights)[0]) > _DRIFT:
            run = fit(Fixed(hard.weights, getattr(rule, "penalty", 0.0)))
        if (pdist(download(run.state.centers)[0] * root) >= _APART * before).all():
            return Soft(run, membership, True)
    return Soft(
        replace(run, state=hard) if settings.m is None else run, membership, settings.m is None
    )
