"""The search on the sample: candidate fits under each scaling, and the judge's choice."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from .._arrays import download, epsilon, floats, full, pick
from .._backend import Array, Host, namespace
from .._rows.bends import choose_bends
from .._rows.principal import principal_scores
from .._rows.sample import Sample, Scaled
from .._search.judge import Judge
from .._search.partition import Partition, merits
from .._search.seeding import cluster_views, first_best, paper_starts
from .._search.starts import column_views, leading
from .._settings import Settings
from .penalty import discovery_penalty, limited, null_share, sharpen
from .solver import State, assign, from_labels, solve
from .weights import Bound, Fixed, Lasso, WeightRule, unit_length

_MARGIN = 1.02  # the lead that a relaxed fit needs, and so does any scaling but the standard
_PUBLISHED_MARGIN = 1.5  # the lead over the published route under a given L1 bound
_ALTERNATION_STARTS = 50
_EXACT = 1e-4  # a tolerance below the move of one row
_CLEAR = 1.85  # standard deviations from a cluster to its boundaries, beyond which it is no cut


@dataclass(frozen=True)
class Candidate:
    """A hard fit of the sample, as a state of one start."""

    judge: Judge
    scaled: Scaled
    state: State
    penalty: float = 0.0
    sharpened: bool = False
    relaxed: bool = False

    @cached_property
    def labels(self) -> Array:
        return assign(self.scaled.space, self.state)

    @cached_property
    def kept(self) -> Host:
        return np.flatnonzero(download(self.state.weights)[0])

    @cached_property
    def partition(self) -> Partition:
        metric = self.state.weights[0, :] * self.scaled.space.units
        return Partition(self.judge, self.labels, self.scaled.Z, self.state.centers[0, ...], metric)


@dataclass(frozen=True)
class Search:
    judge: Judge
    c: int
    settings: Settings
    rng: np.random.Generator

    @property
    def sample(self) -> Sample:
        return self.judge.sample

    def best(self) -> Candidate:
        if self.c == 1:
            return self._single()
        if self.settings.centers is None and self.settings.init == "auto":
            return self._from_views()
        return self._choose(
            [self._from_paper_starts(scaled) for scaled in self._scalings(bend=False)]
        )

    def _scalings(self, bend: bool) -> list[Scaled]:
        sample = self.sample
        if self.settings.scaling != "auto":
            return [sample.scaled(self.settings.scaling)]
        unscaled = [sample.unscaled] if sample.shares_unit else []
        return [
            sample.standard,
            *unscaled,
            *([sample.bent] if bend and sample.bent.frame.bent.any() else []),
        ]

    def _single(self) -> Candidate:
        scaled = self._scalings(bend=False)[0]
        mean = scaled.space.mean[None, :]
        return Candidate(self.judge, scaled, State(mean[None, ...], mean * 0 + 1, mean * 0))

    def _from_views(self) -> Candidate:
        sample, c, xp = self.sample, self.c, namespace(self.sample.Z)
        self.settings.tick("search")
        first = self._scalings(bend=False)[0]
        views = [
            leading(sample.scores(first.name), c),
            *column_views(sample, sample.Z, sample.votes, c, self.rng),
        ]
        starts = cluster_views(views, sample.votes, c, self.rng)
        if not sample.has_all_rows:
            quick = self._climb(first, starts)
            if self._plainly_right(Candidate(self.judge, first, quick)):
                return self.settle(first, quick, sharper=False)

        scalings = self._scalings(bend=True)
        if more := [leading(sample.scores(scaled.name), c) for scaled in scalings[1:]]:
            starts = xp.concat([starts, cluster_views(more, sample.votes, c, self.rng)])
        separated = self.judge.values.most_separated(sample.bent.Z, c, self.rng)
        starts = xp.concat([starts, separated])
        candidates = []
        for scaled, own in zip(
            scalings, [0, *range(len(views), len(views) + len(more))], strict=True
        ):
            self.settings.tick("search")
            candidates += self._candidates(scaled, starts, starts[own : own + 1, :], separated)
        return self._choose(candidates)

    def _candidates(
        self, scaled: Scaled, starts: Array, plain: Array, separated: Array
    ) -> list[Candidate]:
        """Return the objective's best fit under one scaling, and the rivals that it must beat."""
        settings, best = self.settings, self.settle(scaled, self._climb(scaled, starts))
        if settings.selection == "none":
            return [best]
        if settings.l1_bound is not None:
            published = self._alternate(
                scaled, replace(settings, init="k-means++", n_init=_ALTERNATION_STARTS)
            )
            return [self._choose([published, best], np.array([1, _PUBLISHED_MARGIN]))]
        if not settings.relax:
            return [
                best,
                self.settle(scaled, from_labels(scaled.space, separated, self.c, self._rule())),
            ]
        return [
            best,
            self._relaxed(scaled, self._plain(scaled, plain)),
            self._relaxed(scaled, separated),
        ]

    def _from_paper_starts(self, scaled: Scaled) -> Candidate:
        if self.settings.l1_bound is not None and self.settings.centers is None:
            return self._alternate(scaled, self.settings)
        even = unit_length(full((1, scaled.frame.width), 1.0, scaled.Z))
        return self.settle(scaled, self._best_start(scaled, even, self._rule(), self.settings))

    def _best_start(
        self, scaled: Scaled, weights: Array, rule: WeightRule, settings: Settings, *known: State
    ) -> State:
        """Return the best optimum from known states and the papers' starts, at these weights."""
        xp, space, runs = namespace(weights), scaled.space, []
        batches = paper_starts(
            self.sample, scaled, weights * space.units, self.c, settings, self.rng
        )
        for centers in chain((state.centers for state in known), batches):
            settings.tick("search")
            runs.append(
                solve(
                    space,
                    State(centers, xp.broadcast_to(weights, centers[:, 0, :].shape)),
                    rule,
                    tol=_EXACT if self.sample.has_all_rows else 1e-2,
                )
            )
        tie = max(1e-10, 50 * epsilon(weights))
        best = runs[first_best(np.array([run.objective.max() for run in runs]), tie)]
        return best.state.take([first_best(best.objective, tie)])

    def _alternate(self, scaled: Scaled, settings: Settings) -> Candidate:
        """Follow Witten and Tibshirani under a given bound: k-means, new weights, and again."""
        weights, known = unit_length(full((1, scaled.frame.width), 1.0, scaled.Z)), list[State]()
        for _ in range(10):
            state = self._best_start(scaled, weights, Fixed(weights), settings, *known)
            old, weights, known = (
                weights,
                self._rule()(scaled.space.total, state.explained)[0],
                [state],
            )
            if np.abs(download(weights - old)).max() < 1e-4:
                break
        return Candidate(self.judge, scaled, replace(state, weights=weights))

    def _rule(self) -> WeightRule:
        """Return the rule to explore under: for a lasso, a mild penalty."""
        if self.settings.selection == "none":
            return Fixed(full((1,), 1.0, self.sample.Z))
        if self.settings.l1_bound is not None:
            return Bound(self.settings.l1_bound)
        return Lasso(null_share(max(self.sample.n_columns, 2) ** -0.5, self.sample.n, self.c))

    def _climb(self, scaled: Scaled, starts: Array) -> State:
        """Return the best optimum from the partitions, or from new ones on its kept columns."""
        xp, space, rule, c = namespace(starts), scaled.space, self._rule(), self.c
        best, top = None, -np.inf
        for _ in range(3):
            run = solve(space, from_labels(space, starts, c, rule), rule, max_iter=4)
            if not run.converged:
                leaders = np.sort(np.argsort(-run.objective.round(5), kind="stable")[:3])
                run = solve(space, run.state.take(leaders), rule)
            if best is not None and run.objective.max() <= top + 1e-3 * abs(top):
                break
            best, top = run.state.take([first_best(run.objective)]), run.objective.max()
            candidate = Candidate(self.judge, scaled, best)
            if not self.sample.has_all_rows and self._stands_clear(candidate):
                break
            Y = pick(scaled.Z, candidate.kept, axis=1) * xp.sqrt(
                pick(best.weights * space.units, candidate.kept, axis=1)
            )
            scores = principal_scores(Y, self.sample.votes, c - 1, self.rng)
            starts = cluster_views(
                [scores, leading(scores, c // 2)], self.sample.votes, c, self.rng
            )
        assert best is not None
        return best

    def _penalty(self, state: State) -> float:
        explained, penalty = download(state.explained)[0], self.settings.penalty
        if penalty is None:
            penalty = discovery_penalty(explained, self.sample.n, self.c, self.sample.n_columns)
        return limited(penalty, explained, self.settings.max_features)

    def settle(self, scaled: Scaled, state: State, sharper: bool = True) -> Candidate:
        """Go from the mild penalty to the final one."""
        if not isinstance(self._rule(), Lasso):
            return Candidate(self.judge, scaled, state)
        penalty, limit = self._penalty(state), self.settings.max_features
        rule = Lasso(penalty, limit)
        state = replace(state, weights=rule(scaled.space.total, state.explained)[0])
        state = solve(scaled.space, state, rule).state
        if self.settings.penalty is not None or not sharper:
            return Candidate(self.judge, scaled, state, penalty)
        state, higher = sharpen(scaled.space, state, penalty, limit)
        return Candidate(self.judge, scaled, state, higher, sharpened=higher > penalty)

    def _plain(self, scaled: Scaled, labels: Array) -> Array:
        rule = Fixed(full((1,), 1.0, scaled.Z))
        return assign(
            scaled.space,
            solve(scaled.space, from_labels(scaled.space, labels, self.c, rule), rule).state,
        )

    def _relaxed(self, scaled: Scaled, labels: Array) -> Candidate:
        """Select columns once, then run k-means on them: lasso weights can collapse onto one."""
        space = scaled.space
        state = from_labels(space, labels, self.c, Lasso(0.0))
        penalty = self._penalty(state)
        chosen = Lasso(penalty, self.settings.max_features)(space.total, state.explained)[0]
        even = unit_length(floats(chosen > 0, chosen))
        return Candidate(
            self.judge,
            scaled,
            solve(space, replace(state, weights=even), Fixed(even)).state,
            penalty,
            relaxed=True,
        )

    def _stands_clear(self, candidate: Candidate) -> bool:
        return candidate.partition.stands_clear(_CLEAR, 0.2 * len(self.sample.index) / self.c)

    def _plainly_right(self, candidate: Candidate) -> bool:
        """Tell whether rivals are pointless. The tail of a skewed column also stands clear."""
        quantiles = self.sample.profile.quantiles[:, candidate.kept]
        straight = not choose_bends(quantiles, len(self.sample.index))[1].any()
        return straight and self._stands_clear(candidate) and candidate.partition.dependence > 0

    def _choose(self, candidates: list[Candidate], leads: Host | float = 1.0) -> Candidate:
        if len(candidates) == 1:
            return candidates[0]
        partitions = [candidate.partition for candidate in candidates]
        filled = np.array([np.count_nonzero(x.boundary[0]) for x in partitions])
        eligible = filled == filled.max()
        score = merits(partitions) * eligible
        if not score.any():
            shape = np.array([x.shape for x in partitions])
            score = (shape - min(shape.min(), 0) + 1) * eligible
        handicap = [x.relaxed + (x.scaled.name != "standard") for x in candidates]
        return candidates[first_best(score / _MARGIN ** np.array(handicap) / leads)]
