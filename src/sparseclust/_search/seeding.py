"""First centres: k-means++ or random rows, and k-means on many views of the sample at once."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from .._arrays import full, one_hot, pick, upload
from .._backend import Array, Host, namespace
from .._rows.blocks import Block
from .._rows.distances import distances
from .._rows.rows import rows_of
from .._rows.sample import Sample, Scaled
from .._rows.space import Space, moments
from .._settings import Settings
from .._weighted.solver import State, assign, solve
from .._weighted.weights import Fixed

_BATCH = 1 << 21  # starts x clusters x rows


def plus_plus(
    Z: Array, weights: Array | None, metric: Array, c: int, rng: np.random.Generator
) -> Array:
    """Return greedy k-means++ centres (s, c, p), one set for each metric (s, p)."""
    xp, block, (s, p), n = namespace(Z), Block(Z, weights), metric.shape, Z.shape[0]
    trials, squares = 2 + int(math.log(c)), block.squared()
    draws = upload(rng.random((c, s, trials, 1)), Z)
    near, centers = full((s, 1, n), 1.0, Z), []
    for k in range(c):
        running = xp.cumulative_sum(block.weigh(near), axis=-1)
        below = running[..., :-1] < draws[k, :, : trials if k else 1, :] * running[..., -1:]
        at = xp.reshape(xp.count_nonzero(below, axis=-1), (-1,))
        tried = xp.reshape(xp.take(Z, at, axis=0), (s, -1, p))
        d = distances(block, tried, metric, squares)
        d = xp.minimum(d, near) if k else d
        best = one_hot(
            xp.argmin(xp.sum(block.weigh(d), axis=-1), axis=-1)[:, None], d.shape[1], Z
        ).mT
        near = best @ d
        centers.append(best @ tried)
    return xp.concat(centers, axis=1)


def random_rows(Z: Array, weights: Host | None, s: int, c: int, rng: np.random.Generator) -> Array:
    """Return s sets of c different rows."""
    chance = None if weights is None else weights / weights.sum()
    at = np.concatenate([rng.choice(Z.shape[0], c, replace=False, p=chance) for _ in range(s)])
    return namespace(Z).reshape(pick(Z, at, axis=0), (s, c, -1))


def cluster_views(
    views: Sequence[Array], weights: Array | None, c: int, rng: np.random.Generator, tries: int = 3
) -> Array:
    """Return a partition (v, n) for each view (n, d): the best of a few k-means runs on it.

    The views sit side by side in one table, and each run's weights select its own.
    """
    xp, n = namespace(views[0]), views[0].shape[0]
    fitting = max(_BATCH // (tries * c * n), 1)
    if len(views) > fitting:
        batches = (views[at : at + fitting] for at in range(0, len(views), fitting))
        return xp.concat([cluster_views(batch, weights, c, rng, tries) for batch in batches])
    Y = xp.concat(list(views), axis=1)
    owner = np.repeat(np.arange(len(views)), [view.shape[1] for view in views])
    metric = upload(np.repeat(np.arange(len(views)), tries)[:, None] == owner, Y)
    rows, ones = rows_of(Y, weights, c), full((Y.shape[1],), 1.0, Y)
    space = Space(rows, *moments(rows), ones, ones)
    run = solve(
        space,
        State(plus_plus(Y, weights, metric, c, rng), metric),
        Fixed(metric),
        max_iter=12,
        tol=0.05,
    )
    best = [v * tries + first_best(row) for v, row in enumerate(run.objective.reshape(-1, tries))]
    return assign(space, run.state.take(best))


def first_best(scores: Host, tie: float = 1e-5) -> int:
    """Return the first of the scores that tie for the best, so that rounding cannot choose."""
    top = scores.max()
    return int(np.argmax(scores >= top - tie * abs(top)))


def paper_starts(
    sample: Sample,
    scaled: Scaled,
    metric: Array,
    c: int,
    settings: Settings,
    rng: np.random.Generator,
) -> Iterator[Array]:
    """Yield batches of centres (s, c, p): those given, or `n_init` drawn sets."""
    Z, (n, p) = scaled.Z, scaled.Z.shape
    if settings.centers is not None:
        yield upload(scaled.frame.forward(settings.centers)[None], Z)
        return
    fitting = max(_BATCH // (c * max(n, p)), 1)
    for done in range(0, settings.n_init, fitting):
        s = min(fitting, settings.n_init - done)
        if settings.init == "random":
            yield random_rows(Z, sample.row_votes, s, c, rng)
        else:
            yield plus_plus(Z, sample.weights, metric * full((s, 1), 1.0, Z), c, rng)
