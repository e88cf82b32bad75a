"""What the search returns, and how a start becomes one: by k-means that weighs the columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._array.device import Host, to_host
from .._array.ops import download, floats, full, nearest, unit_length
from .._data.dataset import Dataset
from .._data.draw import Draw
from .._methods.centers import CenterRule
from .._methods.cmeans import CMeans, Params, label_stats
from .._methods.feature_weights import Frozen, Lasso, WeightRule
from .._methods.kernels import Distances
from .._methods.loop import Stop, solve
from .._methods.memberships import Hard
from .._numerics.kmeans import START
from .._numerics.penalty import null_share, penalty_for
from .problem import Problem
from .scalings import Scaling
from .space import Scaled

_EXPLORE = Stop(max_iter=3, tol=0.01)  # under a mild penalty, while columns can still return
_SETTLE = Stop(max_iter=5, tol=0.03)  # enough to rank candidates; the winner is iterated further
_SHARPER_PENALTIES = (0.5, 0.75, 0.875)  # of the way from the penalty to the best column
_SHARPER_GAIN = 1.02  # how much better a higher penalty must explain the kept columns


class Centers(NamedTuple):
    """A hard fit on the host, over the columns of a scaling."""

    method: CMeans
    params: Params  # of one start
    is_final: bool = False  # whether more rows must leave its frozen weights, or its penalty


@dataclass(frozen=True)
class Partition:
    """Labels of the sample's inliers, with the representation and the weights that give them."""

    problem: Problem
    labels: Host
    scaling: Scaling
    fit: Centers
    draw: Draw  # the rows that it was fitted to, which may be more than the sample's
    certainty: float = 1.0  # the ARI that the search expects between it and the true groups
    is_refined: bool = False  # whether it has been fitted to all rows since

    @property
    def centers(self) -> Host:
        return self.fit.params.centers[0]

    @property
    def weights(self) -> Host:
        """(p,): what each column's squared difference counts for."""
        return self.fit.params.weights[0]

    @property
    def explained(self) -> Host:
        """(p,): the share of each column's variance that lies between the clusters."""
        return self.fit.params.explained[0]

    @property
    def is_relaxed(self) -> bool:
        return isinstance(self.fit.method.weight_rule, Frozen)

    def objective(self) -> float:
        """Return the papers' objective, which compares fits under one scaling only."""
        penalty = getattr(self.fit.method.weight_rule, "penalty", 0.0)
        return float(self.weights @ (self.scaling.spread**2 * (self.explained - penalty)))

    def reordered(self, order: Host) -> "Partition":
        params = replace(self.fit.params, centers=self.fit.params.centers[:, order])
        labels = np.argsort(order)[self.labels]
        return replace(self, labels=labels, fit=self.fit._replace(params=params))


def distances_to(data: Dataset, fit: Centers) -> Host:
    """Return a few rows' squared distances (c, n) from the centres, up to a term for each row."""
    to_centers = Distances(data.put(fit.params.centers[0]), data.put(fit.params.weights[0]))
    return to_host(data.concat(to_centers.relative))


def partition_of(problem: Problem, scaled: Scaled, fit: Centers) -> Partition:
    labels = nearest(distances_to(scaled.data, fit)).astype(np.int16)
    return Partition(problem, labels, scaled.scaling, fit, problem.space.inliers.sample.draw)


def from_labels(scaled: Scaled, labels: Host, c: int, method: CMeans) -> Params:
    """Return the parameters that partitions (s, n) earn, with no iteration."""
    data = scaled.data
    p = data.transform.width
    like = scaled.columns.mean
    blank = Params(full((len(labels), c, 1), 0.0, like) + like, full((len(labels), p), 1.0, like))
    on_device = data.device.put(labels, "int16")
    stats = data.reduce_placed(lambda rows, x: label_stats(on_device[:, rows], blank.centers, x))
    return method.m_step(stats, blank, scaled.columns).params


def exploring(rule: WeightRule, scaled: Scaled, c: int) -> CMeans:
    """Return the hard method to explore under. A lasso gets a mild penalty."""
    if isinstance(rule, Lasso):
        columns = scaled.columns
        rule = Lasso(float(null_share(max(columns.n_tested, 2) ** -0.5, columns.n_rows, c)))
    return CMeans(Hard(), rule)


def weighted(scaled: Scaled, starts: Host, c: int, rule: WeightRule) -> list[Centers]:
    """Fit the papers' model, whose weights are iterated, from partitions (s, n)."""
    method = exploring(rule, scaled, c)
    params = from_labels(scaled, starts, c, method)
    return settled(scaled, _iterated(scaled, method, params, _EXPLORE), rule)


def settled(scaled: Scaled, params: Params, rule: WeightRule) -> list[Centers]:
    """Iterate explored parameters under the rule itself, each at the penalty that it earns."""
    rules = [rule] * params.centers.shape[0]
    if isinstance(rule, Lasso):
        penalties = _penalties(scaled, params, rule)
        rules = [replace(rule, penalty=penalty) for penalty in penalties]
        rule = replace(rule, penalty=scaled.data.put(penalties)[:, None])
        params = replace(params, weights=rule(scaled.columns.variance, params.explained).weights)
    params = _iterated(scaled, CMeans(Hard(), rule), params, _SETTLE)
    return split(params, [CMeans(Hard(), rule) for rule in rules])


def relaxed(
    scaled: Scaled, starts: Host, c: int, rule: Lasso, center_rule: CenterRule
) -> list[Centers]:
    """Select columns once, then run k-means on them.

    Lasso weights feed on themselves, and can end on one column when the signal is spread thin.
    """
    variance = scaled.columns.variance
    params = from_labels(scaled, starts, c, CMeans(Hard(), Lasso(0.0)))
    penalties = _penalties(scaled, params, rule)
    rule = replace(rule, penalty=scaled.data.put(penalties)[:, None])
    weights = unit_length(floats(rule(variance, params.explained).weights > 0, variance))
    return frozen(scaled, replace(params, weights=weights), penalties, center_rule)


def frozen(
    scaled: Scaled, params: Params, penalties: Sequence[float], center_rule: CenterRule
) -> list[Centers]:
    """Run k-means under the weights of these parameters."""
    method = CMeans(Hard(), Frozen(params.weights), center_rule)
    methods = [replace(method, weight_rule=Frozen(None, penalty)) for penalty in penalties]
    return split(_iterated(scaled, method, params, _SETTLE), methods)


def sharpened(scaled: Scaled, fit: Centers) -> list[Centers]:
    """Try higher penalties, which shed weak columns that drag the boundaries.

    Return the best if it explains the columns of the lasso's `fit` better, or nothing.
    """
    rule = fit.method.weight_rule
    assert isinstance(rule, Lasso)
    put = scaled.data.put
    explained = fit.params.explained
    room = max(explained.max() - rule.penalty, 0)
    penalties = rule.penalty + room * np.array(_SHARPER_PENALTIES)
    higher = replace(rule, penalty=put(penalties[:, None]))
    weights = higher(scaled.columns.variance, put(explained)).weights
    centers = put(fit.params.centers.repeat(len(penalties), axis=0))
    params = _iterated(scaled, CMeans(Hard(), higher), Params(centers, weights), START)
    shares = np.r_[explained, download(params.explained)][:, fit.params.weights[0] > 0]
    information = -np.log1p(-np.minimum(shares, 0.99)).sum(axis=1).round(4)
    best = int(information[1:].argmax())
    if information[1 + best] <= _SHARPER_GAIN * information[0]:
        return []
    method = CMeans(Hard(), replace(rule, penalty=float(penalties[best])))
    return [Centers(method, params.on_host.take([best]), is_final=True)]


def split(params: Params, methods: Sequence[CMeans]) -> list[Centers]:
    return [Centers(method, params.on_host.take([i])) for i, method in enumerate(methods)]


def _iterated(scaled: Scaled, method: CMeans, params: Params, stop: Stop) -> Params:
    return solve(method, scaled.data, scaled.columns, params, stop).params


def _penalties(scaled: Scaled, params: Params, rule: Lasso) -> list[float]:
    columns = scaled.columns
    c = params.centers.shape[1]
    explained = download(params.explained)
    return [penalty_for(rule, own, columns.n_rows, c, columns.n_tested) for own in explained]
