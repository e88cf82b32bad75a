"""From a sketch's partition to a candidate of the estimator's own method."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.metrics import adjusted_rand_score

from .._array.device import HOST, Host
from .._array.ops import unit_length
from .._data.column_stats import Table
from .._data.dataset import Output
from .._methods.centers import Means, Spherical
from .._methods.cmeans import CMeans, Params
from .._methods.feature_weights import Frozen, L1Bound, Lasso, Unweighted, WeightRule
from .._methods.kernels import Distances
from .._methods.memberships import Hard
from .._methods.tmixture import TMixture
from . import config
from .candidates import ALL_COLUMNS, Candidate
from .mixtures import as_mixture
from .penalty import null_share, penalty_for
from .plan import Plan
from .scalings import Scaling
from .sketch import Sketch
from .space import Space


class Selected(NamedTuple):
    candidate: Candidate
    likeliest: Candidate  # on the same columns, each in its deviations within the clusters
    kept: Host  # the mask of those among all that vary


def textbook_method(space: Space) -> CMeans:
    return CMeans(Hard(), Unweighted(), Spherical() if space.sample.unit_rows else Means())


def textbook(sketch: Sketch, space: Space, table: Table, n: int) -> list[Candidate]:
    """Return up to n of the sketch's partitions that differ, least sum of squares first."""
    chosen = [0]
    for i in range(1, len(sketch.labels) if n > 1 else 0):
        agrees = (adjusted_rand_score(sketch.labels[i], sketch.labels[j]) for j in chosen)
        if max(agrees) < config.DISTINCT:
            chosen.append(i)
    method = textbook_method(space)
    ones = np.ones((1, len(table.varying)))
    no_rows = np.empty((len(sketch.stats[0].mass), 0))
    found = (Params(sketch.stats[i].means[None], ones) for i in chosen[:n])
    return [_on(sketch, Candidate(ALL_COLUMNS, sketch.scaling, method, x, no_rows)) for x in found]


def selected(sketch: Sketch, space: Space, table: Table, plan: Plan) -> Selected:
    """Select columns by what the sketch explains. The papers' weights win if they label alike."""
    method = plan.method
    rule = method.weight_rule if isinstance(method, CMeans) else Lasso(None)
    rule = Lasso(None) if rule == L1Bound(None) else rule
    assert isinstance(rule, Lasso | L1Bound)
    explained = sketch.explained
    if isinstance(rule, Lasso):
        rule = replace(rule, penalty=_penalty(sketch, rule))
    kept = rule(np.ones(len(explained)), explained).weights > 0
    is_free = plan.scaling == "auto" and sketch.scaling.name in (None, "standard")
    name = _evenest_units(sketch, kept) if is_free else sketch.scaling.name

    def under(name: str | None, rule: WeightRule) -> Candidate:
        return _candidate(sketch, space, table, _scaling(space, table, name, kept), rule, kept)

    relaxed = under(name, Frozen(None, getattr(rule, "penalty", 0.0)))
    if relaxed.has_many_columns or not is_free:
        likeliest = relaxed
    else:
        likeliest = under("standard", Frozen(1 / (1 - explained)))
    if isinstance(method, TMixture):
        is_raw = is_free and likeliest.scaling.name is None
        own = under("standard", Frozen(None)) if is_raw else likeliest
        mixture = as_mixture(own, method, plan.selection, space.n_rows)
        return Selected(replace(mixture, distances=likeliest.distances), likeliest, kept)
    if plan.relax and relaxed.has_many_columns:
        return Selected(relaxed, likeliest, kept)

    def agreement(candidate: Candidate) -> float:
        return float(np.mean(candidate.labels == likeliest.labels))

    weighted = under("standard" if is_free else name, rule)
    rival = relaxed if plan.relax else under(name, rule)
    is_as_good = agreement(weighted) >= min(config.SAME_LABELS, agreement(rival))
    return Selected(weighted if is_as_good else rival, likeliest, kept)


def _penalty(sketch: Sketch, rule: Lasso) -> float:
    """The labels were fitted to the noise too. So doubtful columns stay out, if they add little."""
    explained = sketch.explained
    c = len(sketch.stats[0].mass)
    penalty = penalty_for(rule, explained, sketch.n_effective, c, len(explained))
    sure = 2 * float(null_share(config.SURELY / len(explained), sketch.n_effective, c))
    doubtful = explained[(explained > penalty) & (explained <= sure)].sum()
    adds_little = doubtful < config.DOUBTFUL * explained[explained > sure].sum()
    return max(penalty, sure) if adds_little and rule.penalty is None else penalty


def _evenest_units(sketch: Sketch, kept: Host) -> str | None:
    """k-means is right where all columns vary alike within the clusters."""
    within = np.log(sketch.variance * (1 - sketch.explained))
    standard = (within - 2 * np.log(sketch.scaling.spread))[kept]
    raw = (within + 2 * np.log(sketch.scaling.transform.scale))[kept]
    # Groups that a sketch has half found leave some of their own variance within the clusters.
    return None if raw.std() < max(standard.std(), config.EVEN) else "standard"


def _scaling(space: Space, table: Table, name: str | None, kept: Host) -> Scaling:
    """Return a scaling of the sample's columns or, if those lack a kept one, of all."""
    scaling = space.scaled(name).scaling
    has_all = np.isin(table.varying[kept], space.sample.columns).all()
    return scaling if has_all else scaling.widened(table)


def _candidate(
    sketch: Sketch, space: Space, table: Table, scaling: Scaling, rule: WeightRule, kept: Host
) -> Candidate:
    transform = scaling.transform
    at = sketch.scaling.transform.locate(transform)
    centers = transform.column_step(sketch.scaling.transform.inverse(sketch.stats[0].means)[:, at])
    explained = np.minimum(sketch.explained[at], 1 - scaling.floor / scaling.spread**2)
    if isinstance(rule, Frozen):
        weights = unit_length((kept * (1.0 if rule.weights is None else rule.weights))[at])
    else:
        weights = rule(scaling.spread**2, explained).weights

    used = weights > 0
    rows = table.data.through(transform.select(used)).host_subset(space.sample.draw.index)
    to_centers = Distances(rows.put(centers[:, used]), rows.put(weights[used]))
    output = Output(rows.dtype, (len(centers),))
    distances = rows.map(lambda block: to_centers.relative(block).mT, output, HOST).T
    params = Params(centers[None], weights[None], explained[None])
    start = ALL_COLUMNS if transform.width > len(space.sample.columns) else "sketch"
    return _on(sketch, Candidate(start, scaling, CMeans(Hard(), rule), params, distances))


def _on(sketch: Sketch, candidate: Candidate) -> Candidate:
    return replace(candidate, n_rows=sketch.rows.n_rows, index=sketch.rows.index)
