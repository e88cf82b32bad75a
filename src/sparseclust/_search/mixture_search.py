"""The search of the mixtures: the pool's best groupings, each iterated under the mixture."""

import math
from dataclasses import replace

import numpy as np

from .._array.device import Host, namespace, to_host
from .._array.ops import nearest
from .._data.principal import principal_scores
from .._methods.covariances import TiedDiagonal
from .._methods.ebic import Ebic, Keep, Selection
from .._methods.feature_weights import Lasso
from .._methods.kernels import relative_distances
from .._methods.student_t import Components, least_df
from .._methods.tmixture import TMixture
from . import config, kmeans, score
from .candidates import Candidate
from .measures import measure
from .mixtures import MixtureFit, fit_mixtures, nearness, variance_floor
from .plan import Plan
from .pool import Options, build_pool, clear_candidate, light_pool
from .problem import Problem
from .seeding import first_centers
from .space import Scaled, Space, over_all_columns
from .weighted_search import likeliest

_SHARED_UNITS = (None, "damped", "log")


def search(
    problem: Problem, plan: Plan, method: TMixture, c: int, n: int, rng: np.random.Generator
) -> list[Candidate]:
    space = problem.space
    fitter = _Fitter(space, plan, method, c)
    if c == 1:
        return [fitter.on("standard", {"mean": np.zeros(space.n_rows, int)})[0].candidate]
    if plan.seeding is not None:
        return [_published(problem, fitter, rng)]
    inliers = space.inliers
    options = Options(Lasso(None), "auto", cosine=True, relax=True, progress=plan.progress)
    if c > config.FULL_POOL_CLUSTERS:
        start = likeliest(inliers, light_pool(inliers, options, c), c)
        return [likeliest(inliers, fitter.from_candidates([start]), c)]
    clear = clear_candidate(inliers, options, c)
    first = [likeliest(inliers, fitter.from_candidates([clear]), c)] if clear else []
    if first and n == 1:
        return first
    pool = build_pool(inliers, options, c)
    measured = measure(inliers, pool, c)
    order = score.rank(score.shipped()(measured), measured.agreement, config.MIXTURE_STARTS)
    mixtures = first + fitter.from_candidates(
        [pool.candidates[i] for i in order], _robust_starts(space, c)
    )
    measured = measure(inliers, replace(pool, candidates=mixtures + pool.candidates), c)
    scores = score.shipped()(measured)
    if first:
        scores[0] = np.max(scores) + 1
    eligible = np.arange(len(scores)) < len(mixtures)
    # The score was fitted on k-means, so among like partitions the likelihood knows better.
    alike = measured.agreement[:, eligible] >= config.SIMILAR
    return [
        mixtures[alike[i].argmax()] for i in score.rank(scores, measured.agreement, n, eligible)
    ]


class _Fitter:
    """Fits mixtures to the whole sample, strays included, in the units of the other rows."""

    def __init__(self, space: Space, plan: Plan, method: TMixture, c: int) -> None:
        self.space = space
        self.plan = plan
        self.method = method
        self.c = c
        self.start_weights = nearness(space) * ~space.strays
        penalty = plan.means_penalty
        # From given centres, a mixture without a penalty is plain EM on all columns.
        keeps_all = plan.given_centers is not None if penalty is None else penalty.value == 0
        self.selection: Selection = Keep() if keeps_all else Ebic()
        self.may_narrow = penalty is not None and not keeps_all

    def on(
        self,
        name: str | None,
        starts: dict[str, Host],
        selection: Selection | None = None,
        pooled_floor: float = 0.0,
    ) -> list[MixtureFit]:
        return self.fit(self.space.with_strays(name), starts, selection, pooled_floor)

    def fit(
        self,
        scaled: Scaled,
        starts: dict[str, Host],
        selection: Selection | None = None,
        pooled_floor: float = 0.0,
    ) -> list[MixtureFit]:
        self.plan.progress("search")
        floor = np.maximum(variance_floor(self.space.inliers, scaled.scaling, self.c), pooled_floor)
        selection = selection or self.selection
        return fit_mixtures(
            scaled, floor, self.method, selection, starts, self.start_weights, self.c
        )

    def from_candidates(
        self, found: list[Candidate], more: dict[str, Host] | None = None
    ) -> list[Candidate]:
        """Return mixtures from k-means fits, plainest first, as they label the rows but strays."""
        starts = {f"{x.start} {i}": self._with_strays(x.labels) for i, x in enumerate(found)}
        fits = sorted(
            self.on("standard", starts | (more or {})), key=lambda x: -round(x.objective, 3)
        )
        all_columns = []
        for candidate, labels in zip(found, starts.values(), strict=True):
            if candidate.spans_all_columns:
                all_columns.append(self._on_all_columns(candidate))
            elif self.may_narrow:
                fits += self._like(candidate, labels)
        kept_rows = ~self.space.strays
        return [
            replace(x.candidate, distances=x.candidate.distances[:, kept_rows]) for x in fits
        ] + all_columns

    def _like(self, candidate: Candidate, labels: Host) -> list[MixtureFit]:
        """Follow a candidate's columns and scaling, where the free mixture might leave them."""
        name = candidate.scaling.name if self.plan.scaling == "auto" else "standard"
        name = "standard" if name == "local" else name
        start = {candidate.start: labels}
        kept = candidate.weights > 0
        fits = []
        if name == "asinh":
            fits += self.on(name, start)
        if name in ("standard", "asinh") and not kept.all():
            # Correlated noise that leans a little towards the groups would otherwise take over.
            fits += self.on(name, start, Ebic(kept))
        if self.plan.relax and (name in _SHARED_UNITS or candidate.is_relaxed):
            floor = self._pooled_variance(name, candidate) if name in _SHARED_UNITS else 0.0
            fits += self.on(name, start, Keep(kept), floor)
        return fits

    def _pooled_variance(self, name: str | None, candidate: Candidate) -> float:
        """With this floor, a column that rarely varies counts no more than in k-means."""
        Z = self.space.inliers.scaled(name).Z[:, candidate.weights > 0]
        within = [
            Z[candidate.labels == k].var(axis=0) * np.mean(candidate.labels == k)
            for k in np.unique(candidate.labels)
        ]
        variance = np.sum(within, axis=0)
        return float(variance @ variance / max(variance.sum(), 1e-30))

    def _on_all_columns(self, candidate: Candidate) -> Candidate:
        """Return the mixture that labels rows as k-means on all columns does."""
        spread = candidate.scaling.spread
        p = len(spread)
        variance = np.full(p, np.mean(spread**2))
        df = self.method.df or least_df(self.space.n_rows, p, self.c) + 100
        shares = (np.bincount(candidate.labels, minlength=self.c) + 1) / (
            len(candidate.labels) + self.c
        )
        params = Components(
            candidate.centers[None],
            variance[None],
            shares[None],
            np.array([df]),
            np.ones((1, p), bool),
        )
        scaling = replace(
            candidate.scaling,
            least_variance=variance * (1 if candidate.scaling.name == "damped" else 0.25),
        )
        method = replace(self.method, covariance=TiedDiagonal(self.selection))
        distances = candidate.distances * math.sqrt(p) / variance[0]
        return Candidate(candidate.start, scaling, method, params, distances)

    def _with_strays(self, labels: Host) -> Host:
        whole = np.zeros(self.space.n_rows, labels.dtype)
        whole[~self.space.strays] = labels
        return whole


def _robust_starts(space: Space, c: int) -> dict[str, Host]:
    """Cluster with far rows pulled in and made light, lest scattered ones take a cluster."""
    weights = nearness(space) ** 2 * ~space.strays * (1 if space.weights is None else space.weights)
    Z = space.with_strays("standard").Z
    P = principal_scores(np.clip(Z, -4, 4), weights, 2 * c + 4)
    labels = kmeans.cluster([P[:, : c - 1], P], weights + 1e-9, c)
    return dict(zip(("robust", "robust, wide"), labels, strict=True))


def _published(problem: Problem, fitter: _Fitter, rng: np.random.Generator) -> Candidate:
    """Run EM on all columns from the nearest-centre partition of each of the papers' starts."""
    space = problem.space
    c = fitter.c
    assert fitter.plan.seeding is not None
    scaled = over_all_columns(problem.table, space.sample, space.scaled("standard").scaling)
    data = scaled.data
    std = data.transform.slopes(0.0)
    weights = data.put((std / std.max()) ** 2 if space.shares_unit else np.ones(len(std)))
    fits = []
    for centers in first_centers(fitter.plan.seeding, data, weights, c, rng):
        parts = [nearest(relative_distances(block, centers, weights)) for block in data.blocks()]
        labels = to_host(namespace(weights).concat(parts, axis=-1))
        fits += fitter.fit(scaled, {f"published {i}": row for i, row in enumerate(labels)})
    # A component that sits on a row or two has an unbounded likelihood.
    smallest = np.array([np.bincount(x.candidate.labels, minlength=c).min() for x in fits])
    enough = smallest >= min(3, math.ceil(space.n_rows / (4 * c)), smallest.max())
    objectives = np.where(enough, [x.objective for x in fits], -np.inf)
    return fits[kmeans.first_best(objectives)].candidate
