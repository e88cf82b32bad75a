"""A start, iterated on the sample under the weighted family's method, becomes a candidate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._array.device import Host, to_host
from .._array.ops import TINY, download, floats, full, unit_length
from .._methods.centers import CenterRule
from .._methods.cmeans import CMeans, Params, label_stats
from .._methods.feature_weights import Frozen, L1Bound, Lasso, Unweighted, WeightRule
from .._methods.kernels import relative_distances
from .._methods.loop import Stop, solve
from .._methods.memberships import Hard
from .._methods.student_t import Components
from .._methods.tmixture import TMixture
from . import config
from .latent_classes import Classes
from .penalty import null_share, penalty_for
from .scalings import Scaling
from .space import Scaled, Space

ALL_COLUMNS = "all columns"
LATENT_CLASSES = "latent classes"


@dataclass(frozen=True)
class Candidate:
    """A hard fit or a mixture on the sample. Its arrays are on the host."""

    start: str
    scaling: Scaling
    method: CMeans | TMixture
    params: Params | Components  # of one start, over the scaling's columns
    distances: Host  # (c, n): squared, from each centre, up to a term for each row
    sharpened: bool = False  # whether its penalty was raised above the automatic one
    n_rows: int = 0  # that it was fitted to, if more than the sample's
    index: Host | None = None  # of those rows in the table, if they are some of its

    @cached_property
    def labels(self) -> Host:
        return self.distances.argmin(axis=0).astype(np.int16)

    @property
    def centers(self) -> Host:
        return (self.params.centers if isinstance(self.params, Params) else self.params.means)[0]

    @property
    def weights(self) -> Host:
        """(p,): what each column's squared difference counts for."""
        if isinstance(self.params, Params):
            return self.params.weights[0]
        return self.params.kept[0] / self.params.covariances[0]

    @property
    def spans_all_columns(self) -> bool:
        """Whether it was found on the embedding, and not on the sample's columns."""
        return self.start == ALL_COLUMNS

    def reordered(self, order: Host) -> "Candidate":
        if isinstance(self.params, Params):
            params: Params | Components = replace(
                self.params, centers=self.params.centers[:, order]
            )
        else:
            means = self.params.means[:, order]
            params = replace(
                self.params, means=means, proportions=self.params.proportions[:, order]
            )
        return replace(self, params=params, distances=self.distances[order])

    def objective(self) -> float:
        """Return the weighted family's objective, which compares fits under one scaling only."""
        assert isinstance(self.method, CMeans)
        assert isinstance(self.params, Params)
        penalty = getattr(self.method.weight_rule, "penalty", 0.0)
        return float(self.weights @ (self.scaling.spread**2 * (self.params.explained[0] - penalty)))

    def usage(self, columns: Host) -> Host:
        """Return each of these columns' share of the variance in the distances."""
        at = np.searchsorted(self.scaling.transform.columns, columns)
        usage = (self.weights * self.scaling.spread**2)[at] + TINY
        return usage / usage.sum()

    @property
    def has_many_columns(self) -> bool:
        return bool(np.count_nonzero(self.weights) > config.FEW_COLUMNS)

    @property
    def is_relaxed(self) -> bool:
        return isinstance(self.method, CMeans) and isinstance(self.method.weight_rule, Frozen)


def from_labels(scaled: Scaled, labels: Host, c: int, method: CMeans) -> Params:
    """Return the parameters that partitions (s, n) earn, with no iteration."""
    data = scaled.data
    p = data.transform.width
    like = scaled.columns.mean
    blank = Params(full((len(labels), c, 1), 0.0, like) + like, full((len(labels), p), 1.0, like))
    on_device = data.device.put(labels, "int16")
    stats = data.reduce_placed(lambda rows, x: label_stats(on_device[:, rows], blank.centers, x))
    return method.m_step(stats, blank, scaled.columns).params


def iterate(scaled: Scaled, method: CMeans, params: Params, stop: Stop) -> Params:
    return solve(method, scaled.data, scaled.columns, params, stop).params


def exploring(rule: WeightRule, scaled: Scaled, c: int) -> CMeans:
    """Return the hard method to explore under. A lasso gets a mild penalty."""
    if isinstance(rule, Lasso):
        columns = scaled.columns
        rule = Lasso(float(null_share(max(columns.n_tested, 2) ** -0.5, columns.n_rows, c)))
    return CMeans(Hard(), rule)


def settled(
    scaled: Scaled, params: Params, starts: Sequence[str], rule: WeightRule
) -> list[Candidate]:
    """Iterate explored parameters under the rule itself, each at the penalty that it earns."""
    rules = [rule] * len(starts)
    if isinstance(rule, Lasso):
        penalties = _penalties(scaled, params, rule)
        rules = [replace(rule, penalty=penalty) for penalty in penalties]
        rule = replace(rule, penalty=scaled.data.put(penalties)[:, None])
        params = replace(params, weights=rule(scaled.columns.variance, params.explained).weights)
    params = iterate(scaled, CMeans(Hard(), rule), params, config.SETTLE)
    return as_candidates(scaled, params, starts, [CMeans(Hard(), rule) for rule in rules])


def weighted(
    scaled: Scaled, starts: dict[str, Host], c: int, rule: Lasso | L1Bound | Unweighted
) -> list[Candidate]:
    """Fit the papers' model, whose weights are iterated, from each start."""
    method = exploring(rule, scaled, c)
    params = from_labels(scaled, np.array(list(starts.values())), c, method)
    return settled(scaled, iterate(scaled, method, params, config.EXPLORE), list(starts), rule)


def relaxed(
    scaled: Scaled,
    starts: dict[str, Host],
    c: int,
    rule: Lasso,
    center_rule: CenterRule,
) -> list[Candidate]:
    """Select columns once, then run k-means on them.

    Lasso weights feed on themselves, and can end on one column when the signal is spread thin.
    """
    variance = scaled.columns.variance
    params = from_labels(scaled, np.array(list(starts.values())), c, CMeans(Hard(), Lasso(0.0)))
    penalties = _penalties(scaled, params, rule)
    rule = replace(rule, penalty=scaled.data.put(penalties)[:, None])
    weights = unit_length(floats(rule(variance, params.explained).weights > 0, variance))
    method = CMeans(Hard(), Frozen(weights), center_rule)
    params = iterate(scaled, method, replace(params, weights=weights), config.SETTLE)
    methods = [
        replace(method, weight_rule=Frozen(own, penalty))
        for own, penalty in zip(weights, penalties, strict=True)
    ]
    return as_candidates(scaled, params, list(starts), methods)


def like_latent_classes(scaled: Scaled, space: Space, classes: Classes, c: int) -> list[Candidate]:
    """Freeze the weights at which k-means draws about the same boundaries as latent classes."""
    variance = scaled.columns.variance
    params = from_labels(scaled, classes.labels, c, CMeans(Hard(), Unweighted()))
    shares = np.array([np.bincount(x, space.weights, c) for x in classes.labels]) / space.n_rows
    within = variance - (shares[:, None] @ params.centers**2)[:, 0]
    at = space.is_level
    model = space.latent_classes
    owners = np.unique(space.variables[at], return_inverse=True)[1]
    jump = np.ptp(scaled.Z[:, at], axis=0)
    weights = np.empty(within.shape)
    weights[:, ~at] = classes.numbers / np.maximum(within[:, ~at], model.floor * variance[~at])
    # Of k levels, k - 1 are free.
    free = (classes.categories * (1 - 1 / model.categories.sizes))[:, owners]
    weights[:, at] = free / (within[:, at] + config.LEVEL_FLOOR * jump**2)
    weights = scaled.data.put(unit_length(weights))
    method = CMeans(Hard(), Frozen(weights))
    params = iterate(scaled, method, replace(params, weights=weights), config.SETTLE)
    methods = [CMeans(Hard(), Frozen(own)) for own in weights]
    return as_candidates(scaled, params, [LATENT_CLASSES] * len(weights), methods)


def sharpened(scaled: Scaled, candidate: Candidate) -> list[Candidate]:
    """Try higher penalties, which shed weak columns that drag the boundaries.

    Return the best if it explains the columns of the lasso `candidate` better, or nothing.
    """
    assert isinstance(candidate.method, CMeans)
    assert isinstance(candidate.params, Params)
    rule = candidate.method.weight_rule
    assert isinstance(rule, Lasso)
    put = scaled.data.put
    explained = candidate.params.explained
    room = max(explained.max() - rule.penalty, 0)
    penalties = rule.penalty + room * np.array(config.SHARPER_PENALTIES)
    higher = replace(rule, penalty=put(penalties[:, None]))
    weights = higher(scaled.columns.variance, put(explained)).weights
    centers = put(candidate.params.centers.repeat(len(penalties), axis=0))
    params = iterate(scaled, CMeans(Hard(), higher), Params(centers, weights), config.START)
    shares = np.r_[explained, download(params.explained)][:, candidate.weights > 0]
    information = -np.log1p(-np.minimum(shares, 0.99)).sum(axis=1).round(4)
    best = int(information[1:].argmax())
    if information[1 + best] <= config.SHARPER_GAIN * information[0]:
        return []
    method = CMeans(Hard(), replace(rule, penalty=float(penalties[best])))
    (found,) = as_candidates(scaled, params.take([best]), ["sharpened"], [method])
    return [replace(found, sharpened=True)]


def as_candidates(
    scaled: Scaled, params: Params, starts: Sequence[str], methods: Sequence[CMeans]
) -> list[Candidate]:
    """Split a batch of fits."""
    distances = to_host(
        scaled.data.concat(lambda block: relative_distances(block, params.centers, params.weights))
    )
    batch = Params(to_host(params.centers), to_host(params.weights), to_host(params.explained))
    return [
        Candidate(start, scaled.scaling, method, batch.take([i]), distances[i])
        for i, (start, method) in enumerate(zip(starts, methods, strict=True))
    ]


def _penalties(scaled: Scaled, params: Params, rule: Lasso) -> list[float]:
    columns = scaled.columns
    c = params.centers.shape[1]
    explained = download(params.explained)
    return [penalty_for(rule, own, columns.n_rows, c, columns.n_tested) for own in explained]
