"""The three stages of the search. Each adds candidates, in the order in which they tend to pay."""

from functools import partial
from itertools import chain

import numpy as np

from .._array.device import Host
from .._methods.feature_weights import Lasso
from .._numerics import kmeans
from . import starts
from .categories import like_latent_classes
from .features import dependence
from .first_start import from_sketch
from .partition import Partition, sharpened
from .pool import Pool
from .problem import Problem
from .representations import Candidate, Representation
from .request import Request
from .sketch import Sketch
from .workbench import Workbench

_LEADERS = 2  # distinct candidates, from which the last stage starts again
_RESTARTS = 3
_RESTART_GAIN = 0.05  # of the nats


def first_start(bench: Workbench, pool: Pool) -> Pool:
    """k-means over all columns. The sample comes after it, and takes rows of its small groups."""
    pool.add(_from_sketches(bench.sketches(pool.c), bench.narrow, bench.request))
    return pool


def core_starts(bench: Workbench, pool: Pool) -> Pool:
    """k-means on the principal scores, their directions and their graph, in each representation."""
    c = pool.c
    request = bench.request
    tried = bench.representations[: bench.n_starts(c)]
    space = tried[0].space
    planned = [(project, x) for project in (starts.leading, starts.direction) for x in tried]
    planned += [(starts.spectral, x) for x in _with_graphs(tried)]
    planned = planned[: bench.n_starts(c)]
    # Each representation is made on one thread, and all of them then share one k-means.
    space.at_once([partial(getattr, x, "directions") for x in tried])
    projections = space.at_once([partial(project, x, c) for project, x in planned])
    labels = kmeans.cluster(projections, space.weights, c)
    votes = [labels[[x is own for _, x in planned]] for own in tried]
    graphs = [x.graph(c) for project, x in planned if project is starts.spectral]
    shared = labels[:0]
    if len(planned) < bench.n_starts(c):
        shared = kmeans.cluster([starts.consensus(labels, c)], space.weights, c)

    def fitted(representation: Representation, own: Host) -> list[Candidate]:
        found = representation.relaxed(np.r_[own, shared], c, request)
        if representation is tried[0] and request.relax:
            found += representation.weighted(np.r_[shared, own][:1], c, request)
        is_first = representation is next(x for x in tried if x.problem is representation.problem)
        if is_first and representation.space.is_level.any():
            found += like_latent_classes(representation, labels, c, request)
        return found

    found = space.at_once([partial(fitted, *x) for x in zip(tried, votes, strict=True)])
    first = pool.candidates
    if bench.wide is not bench.narrow:
        first = _from_sketches(bench.sketches(c), bench.wide, request)
    pool = Pool(c, tried, graphs, votes)
    pool.add([*first, *chain.from_iterable(found)])
    return pool


def other_starts(bench: Workbench, pool: Pool) -> Pool:
    """Starts for few telling columns, for correlated noise, and for very unequal groups."""
    c = pool.c
    request = bench.request
    first = pool.representations[0]
    space = first.space
    # Weights find the few columns among many. The same starts serve where columns need a curve.
    curved = [x for x in pool.representations[1:] if x.scaling in ("asinh", "local")]
    tried = [first, *(x for x in curved if x.problem is first.problem)]
    leaders = [pool.candidates[i] for i, _ in pool.ranked(_LEADERS)]
    best = leaders[0].partition

    def on_columns() -> Host:
        own = [starts.on_other_columns(best, c - 1), *starts.column_projections(space, c)]
        return kmeans.cluster(own, space.weights, c)

    def unequal() -> Host:
        own = [starts.on_kept_columns(best, c + 1), first.scores[:, : 2 * c + 12]]
        return kmeans.cluster(own, space.weights, c, by_likelihood=True)

    steps = [on_columns, unequal, lambda: starts.most_separated(space, c)[None]]
    fresh = space.at_once(steps[: bench.n_starts(c) // 6])
    known = np.array([x.partition.labels for x in leaders])
    found = _fitted(tried, np.concatenate([known, *fresh]), c, request)
    if len(fresh) > 1:
        own = leaders[0].representation
        found += own.relaxed(np.concatenate(fresh[own is not first :]), c, request)
        found += first.relaxed(np.concatenate(fresh), c, request) if own is not first else []
    found += _restarted(tried, found, c, request)
    weighted = [
        x.partition for x in found if x.representation is first and not x.partition.is_relaxed
    ]
    if request.rule == Lasso(None):
        scaled = first.scaled
        found += first.candidates(
            scaled, sharpened(scaled, max(weighted, key=Partition.objective).fit)
        )
    pool.add(found)
    leader = pool.candidates[pool.ranked(1)[0].position]
    if leader.partition.fit is not best.fit:
        labels = kmeans.cluster([starts.on_kept_columns(leader.partition, c - 1)], space.weights, c)
        pool.add(leader.representation.relaxed(labels, c, request))
    return pool


def given_starts(labels: Host, bench: Workbench, pool: Pool) -> Pool:
    """The first start, and partitions (s, n) that are at hand, in every representation."""
    c = pool.c
    request = bench.request
    tried = bench.representations[: bench.n_starts(c)]
    graphs = [x.graph(c) for x in _with_graphs(tried)[: max(bench.n_starts(c) - 2 * len(tried), 0)]]
    found = tried[0].space.at_once([partial(x.relaxed, labels, c, request) for x in tried])
    pool = Pool(c, tried, graphs, [labels])
    first = _from_sketches(bench.sketches(c), bench.wide, request)
    pool.add([*first, *tried[0].weighted(labels, c, request), *chain.from_iterable(found)])
    return pool


def _from_sketches(sketches: list[Sketch], problem: Problem, request: Request) -> list[Candidate]:
    return [x for sketch in sketches for x in from_sketch(sketch, problem, request)]


def _with_graphs(tried: list[Representation]) -> list[Representation]:
    """Graphs cost most, so only the first gets one, a curved or embedded one, and the cosine."""
    others = [x for x in tried[1:] if x.metric == "euclidean" and x.problem is tried[0].problem]
    second = [x for x in others if x.scaling != "local"][-1:]
    return [tried[0], *second, *(x for x in tried if x.metric == "cosine")]


def _fitted(tried: list[Representation], labels: Host, c: int, request: Request) -> list[Candidate]:
    found = tried[0].space.at_once([partial(x.weighted, labels, c, request) for x in tried])
    return list(chain.from_iterable(found))


def _restarted(
    tried: list[Representation], found: list[Candidate], c: int, request: Request
) -> list[Candidate]:
    """Start again on the columns that the best fits kept, for as long as that gains."""
    space = tried[0].space
    again: list[Candidate] = []
    reached = -np.inf
    found = [x for x in found if x.representation in tried and not x.partition.is_relaxed]
    for _ in range(_RESTARTS):
        partitions = [x.partition for x in found]
        nats = dependence(space, np.array([x.labels for x in partitions]), c).nats
        if nats.max() < reached + _RESTART_GAIN * abs(nats.max()):
            break
        reached = nats.max()
        strongest = starts.on_kept_columns(max(partitions, key=Partition.objective), c - 1)
        dependent = starts.on_kept_columns(partitions[nats.argmax()], c - 1)
        labels = kmeans.cluster([strongest, strongest[:, : c // 2], dependent], space.weights, c)
        found = _fitted(tried, labels, c, request)
        again += found + tried[0].relaxed(labels, c, request)
    return again
