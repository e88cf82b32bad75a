"""The pool: candidates from many starts, under every scaling that may suit the sample."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np

from .._array.device import Host
from .._data.principal import principal_scores
from .._methods.centers import CenterRule, Means, Spherical
from .._methods.cmeans import CMeans
from .._methods.feature_weights import Frozen, L1Bound, Lasso
from .._methods.memberships import Hard
from . import config, kmeans, starts
from .all_columns import on_all_columns
from .candidates import LATENT_CLASSES, Candidate, like_latent_classes, relaxed, sharpened, weighted
from .evidence import dependence, stands_clear
from .latent_classes import Classes
from .partitions import distinct
from .space import Scaled, Space, Variant
from .starts import Graphs
from .strays import find_strays

Starts: TypeAlias = dict[str, Host]


class Options(NamedTuple):
    rule: Lasso | L1Bound
    scaling: str | None  # "auto" tries all that suit
    cosine: bool  # whether to try rows of unit length too
    relax: bool
    progress: Callable[[str], object]


class Look(NamedTuple):
    """What the principal scores of one variant show."""

    graphs: Graphs
    starts: Starts


@dataclass(frozen=True)
class Pool:
    candidates: list[Candidate]  # plainest model first
    looks: list[Look]
    classes: Classes | None = None  # if there are categories


class _Recipe(NamedTuple):
    """The starts that a variant is fitted from, under iterated weights and relaxed."""

    weighted: tuple[str, ...]
    relaxed: tuple[str, ...]


_FIRST = _Recipe(
    weighted=(
        "leading",
        "consensus",
        "two modes",
        "clumpy",
        "wide",
        "correlated",
        "separated",
        "small group",
        "small group, wide",
    ),
    relaxed=("leading", "direction", "graph", "consensus", "separated", "small group, wide"),
)
_OTHER = _Recipe(
    weighted=("leading", "graph", "clumpy", "wide", "separated"),
    relaxed=("direction", "graph", "consensus"),
)
_COSINE = _Recipe(weighted=("graph",), relaxed=("direction", "graph", "consensus"))


def build_pool(space: Space, options: Options, c: int) -> Pool:
    tried = variants(space, options)
    options.progress("search")
    steps = [partial(_look, space, variant, c) for variant in tried]
    *seen, shared = space.at_once([*steps, partial(_column_starts, space, c)])
    looks: dict[Variant, Look] = dict(zip(tried, seen, strict=True))
    shared |= _shared_starts(space, tried[0], seen, c)

    classes = _latent_classes(space, [*(look.starts for look in seen), shared], c)
    if classes is not None:
        shared[LATENT_CLASSES] = classes.labels[0]

    def fitted(variant: Variant) -> list[Candidate]:
        recipe = _FIRST if variant == tried[0] else _COSINE if variant.unit_rows else _OTHER
        return _candidates(space, variant, recipe, looks[variant].starts | shared, options, c)

    options.progress("search")
    candidates = list(chain.from_iterable(space.at_once([partial(fitted, x) for x in tried])))
    on_embedding: list[Host] = []
    if space.embedded is not None and not space.sample.draw.is_whole:
        # The other looks may be blind to what the embedding's many rows show.
        seen.append(_look(space.embedded, Variant(None), c))
        on_embedding = [*seen[-1].starts.values(), shared["consensus"]]
        on_embedding += _without_far_rows(space.embedded, c)
    candidates += _on_all_columns(space, options, c, on_embedding)
    if classes is not None and options.relax and options.rule == Lasso(None):
        scaled = space.scaled(*tried[0])
        candidates = like_latent_classes(scaled, space, classes, c) + candidates
    return Pool(candidates, seen, classes)


def clear_candidate(space: Space, options: Options, c: int) -> Candidate | None:
    """Return the first fit, if its groups are too plain to need rivals."""
    is_small = space.sample.draw.is_whole
    if not can_be_clear(space):
        return None
    best = first_fit(space, options, c)
    if is_small and best.has_many_columns:
        return None  # so many weights, from so few rows, are worth comparing with equal ones
    # The tail of a skewed column also stands clear.
    linear = space.asinh is None or not (space.asinh.cofactor * best.weights).any()
    clearance = config.VERY_CLEAR if is_small else config.CLEAR
    clear = linear and stands_clear(space, best, clearance, 0.2 * space.n_rows / c)
    return best if clear and dependence(space, best.labels[None], c).nats[0] > 0 else None


def can_be_clear(space: Space) -> bool:
    """With more columns than rows, a choice among them can make any partition look clear."""
    sample = space.sample
    return not (sample.mostly_zero or (sample.draw.is_whole and sample.n_columns > space.n_rows))


def first_fit(space: Space, options: Options, c: int) -> Candidate:
    """Start from the principal scores, under the plainest scaling."""
    variant = variants(space, options)[0]
    P = space.scores(*variant)
    named = _distinct(
        _cluster(space, {"leading": P[:, : c - 1], "principal": P[:, : 2 * c + 4]}, c)
    )
    return max(weighted(space.scaled(*variant), named, c, options.rule), key=Candidate.objective)


def variants(space: Space, options: Options) -> list[Variant]:
    if options.scaling != "auto":
        return [Variant(options.scaling)]
    names = space.suitable_scalings()
    found = [Variant(name) for name in names]
    has_directions = len(space.sample.columns) > config.COSINE_COLUMNS and not space.is_level.any()
    if options.cosine and has_directions:
        found += [Variant(name, unit_rows=True) for name in (None, names[0]) if name in names]
    return found


def _look(space: Space, variant: Variant, c: int) -> Look:
    P = space.scores(*variant)
    graphs = starts.graphs_of(P, c, variant.unit_rows)
    projections = starts.principal_projections(P, c) | starts.graph_projections(graphs, c)
    return Look(graphs, _cluster(space, projections, c))


def _column_starts(space: Space, c: int) -> Starts:
    return _cluster(space, starts.column_projections(space, c), c)


def _shared_starts(space: Space, first: Variant, looks: list[Look], c: int) -> Starts:
    """Return the starts that build on the looks, and serve every scaling."""

    def separated() -> Starts:
        axes = starts.axis_projections(space, c)
        labels = kmeans.cluster(axes.projections, space.weights, c)
        return {"separated": starts.most_separated(space, labels, axes.n_axes, c)}

    def others() -> Starts:
        P = space.scores(*first)
        small = kmeans.split_off_small_group([P[:, : c + 1], P[:, : 2 * c + 12]], space.weights, c)
        votes = np.array([labels for look in looks for labels in look.starts.values()])
        consensus = _cluster(space, {"consensus": starts.consensus_projection(votes, c)}, c)
        return consensus | dict(zip(("small group", "small group, wide"), small, strict=True))

    one, rest = space.at_once([separated, others])
    return one | rest


def _latent_classes(space: Space, named: list[Starts], c: int) -> Classes | None:
    """Return those that EM reaches from all starts, if there are categories."""
    if not space.is_level.any():
        return None
    labels = np.array([x for starts in named for x in starts.values()])
    return space.latent_classes.optima(labels[distinct(labels)[0]], c)


def _candidates(
    space: Space, variant: Variant, recipe: _Recipe, named: Starts, options: Options, c: int
) -> list[Candidate]:
    scaled = space.scaled(*variant)
    rule = options.rule
    extra = (LATENT_CLASSES,) * (LATENT_CLASSES in named)
    own = {name: named[name] for name in recipe.weighted + extra}
    found = weighted(scaled, _distinct(own), c, rule)
    again: Starts = {}
    if recipe is _FIRST or variant.scaling in ("asinh", "local"):
        again = _restarts(space, scaled, found, c)
        found += weighted(scaled, again, c, rule)
    if recipe is _FIRST and rule == Lasso(None):
        found += sharpened(scaled, max(found, key=Candidate.objective))
    if options.relax and isinstance(rule, Lasso):
        center_rule: CenterRule = Spherical(centered=True) if variant.unit_rows else Means()
        own = {name: named[name] for name in recipe.relaxed + extra}
        found += relaxed(scaled, _distinct(own | again), c, rule, center_rule)
    # Many weights from one sample are noisy, so there the relaxed fit is the plainer model.
    return sorted(found, key=lambda x: x.has_many_columns and not x.is_relaxed)


def _restarts(space: Space, scaled: Scaled, found: list[Candidate], c: int) -> Starts:
    """Start again on the columns that the best fits kept, where most of the noise is gone."""
    nats = dependence(space, np.array([candidate.labels for candidate in found]), c).nats
    strongest = _on_kept_columns(space, scaled, max(found, key=Candidate.objective), c)
    projections = {
        "restart": strongest,
        "restart on fewer axes": strongest[:, : c // 2],
        "dependent restart": _on_kept_columns(space, scaled, found[nats.argmax()], c),
    }
    return _distinct(_cluster(space, projections, c))


def _on_kept_columns(space: Space, scaled: Scaled, candidate: Candidate, c: int) -> Host:
    weights = candidate.weights
    count = min(np.count_nonzero(weights), config.RESTART_COLUMNS)
    kept = np.argsort(-weights, kind="stable")[:count]
    # Halfway to equal weights, so that the restart can leave the fit's own optimum.
    return principal_scores(scaled.Z[:, kept] * weights[kept] ** 0.25, space.weights, c - 1)


def _without_far_rows(embedded: Space, c: int) -> list[Host]:
    """Shallow cells lie far out on the axes, where a few would outbid a rare group."""
    strays = find_strays(embedded.Z, embedded.shapes)
    if not strays.any():
        return []
    weights = np.where(strays, 1e-9, 1 if embedded.weights is None else embedded.weights)
    return list(kmeans.cluster([embedded.sample.X[:, : c + 3]], weights, c))


def _on_all_columns(space: Space, options: Options, c: int, found: list[Host]) -> list[Candidate]:
    embedding = space.sample.embedding
    if embedding is None or options.scaling not in (
        "auto",
        "damped" if embedding.is_damped else "standard",
    ):
        return []
    method = CMeans(Hard(), Frozen(None) if options.relax else options.rule)
    return on_all_columns(space, c, method, found)


def _cluster(space: Space, projections: dict[str, Host], c: int) -> Starts:
    labels = kmeans.cluster(list(projections.values()), space.weights, c)
    return dict(zip(projections, labels, strict=True))


def _distinct(named: Starts) -> Starts:
    names = list(named)
    return {names[i]: named[names[i]] for i in distinct(np.array(list(named.values())))[0]}
