"""The search on the sample: candidate fits under each scaling, and the judge's choice."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._arrays import download, floats, full, pick
from .._backend import Array, Host, namespace
from .._rows.blocks import Block
from .._rows.principal import principal_scores
from .._rows.sample import Sample, Scaled
from .._search.judge import Judge, near_boundary
from .._search.seeding import cluster_views, first_best, paper_starts
from .._search.starts import column_views, leading
from .._settings import Settings
from .penalty import discovery_penalty, limited, null_share, sharpen
from .solver import State, assign, from_labels, solve
from .weights import Bound, Fixed, Lasso, WeightRule, unit_length

_MARGIN = 1.04  # the lead that a relaxed fit needs, and so does a scaling other than the standard
_CLEAR = 0.1  # the share of a cluster's rows near a boundary, below which it stands alone


@dataclass(frozen=True)
class Candidate:
    """A hard fit of the sample, as a state of one start."""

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

    def boundary(self, weights: Array | None) -> tuple[Host, Host]:
        metric = self.state.weights[0, :] * self.scaled.space.units
        return near_boundary(Block(self.scaled.Z, weights), self.state.centers[0, ...], metric)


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
        return Candidate(scaled, State(mean[None, ...], mean * 0 + 1, mean * 0))

    def _from_views(self) -> Candidate:
        sample, c, xp = self.sample, self.c, namespace(self.sample.Z)
        first = self._scalings(bend=False)[0]
        views = [
            leading(sample.scores(first.name), c),
            *column_views(sample, sample.Z, sample.votes, c, self.rng),
        ]
        starts = cluster_views(views, sample.votes, c, self.rng)
        quick = None if sample.has_all_rows else self.settle(first, self._climb(first, starts))
        if quick is not None and self._plainly_right(quick):
            return quick

        scalings = self._scalings(bend=True)
        names = [scaled.name for scaled in scalings[1:]]
        more = cluster_views(
            [leading(sample.scores(name), c) for name in [*names, "ranks"]],
            sample.votes,
            c,
            self.rng,
        )
        separated = self.judge.values.most_separated(c, self.rng)
        plain = xp.concat([starts[:1, :], more])
        starts = xp.concat([starts, more, separated])
        candidates = []
        for i, scaled in enumerate(scalings):
            self.settings.tick("search")
            candidates.append(self.settle(scaled, self._climb(scaled, starts)))
            if self.settings.selection != "penalty":
                continue
            if self.settings.relax:
                candidates += [
                    self._relaxed(scaled, x)
                    for x in (self._plain(scaled, plain[i : i + 1, :]), separated)
                ]
            else:
                candidates.append(
                    self.settle(scaled, from_labels(scaled.space, separated, c, self._rule()))
                )
        return self._choose(candidates)

    def _from_paper_starts(self, scaled: Scaled) -> Candidate:
        space, runs = scaled.space, []
        for centers in paper_starts(self.sample, scaled, self.c, self.settings, self.rng):
            self.settings.tick("search")
            even = unit_length(full((centers.shape[0], centers.shape[2]), 1.0, centers))
            run = solve(space, State(centers, even), self._rule())
            runs.append((run.objective.max(), run.state.take([first_best(run.objective)])))
        return self.settle(scaled, runs[first_best(np.array([run[0] for run in runs]))][1])

    def _rule(self) -> WeightRule:
        """Return the rule to explore under: for a lasso, a mild penalty."""
        if self.settings.selection == "none":
            return Fixed(full((1,), 1.0, self.sample.Z))
        if self.settings.l1_bound is not None:
            return Bound(self.settings.l1_bound)
        return Lasso(null_share(max(self.sample.n_columns, 2) ** -0.5, self.sample.n, self.c))

    def _climb(self, scaled: Scaled, starts: Array) -> State:
        """Return the best optimum from the partitions, or from new ones on its own kept columns."""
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
            candidate = Candidate(scaled, best)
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

    def settle(self, scaled: Scaled, state: State) -> Candidate:
        """Go from the mild penalty to the final one."""
        if not isinstance(self._rule(), Lasso):
            return Candidate(scaled, state)
        penalty, limit = self._penalty(state), self.settings.max_features
        rule = Lasso(penalty, limit)
        state = replace(state, weights=rule(scaled.space.total, state.explained)[0])
        state = solve(scaled.space, state, rule).state
        if self.settings.penalty is not None:
            return Candidate(scaled, state, penalty)
        state, higher = sharpen(scaled.space, state, penalty, limit)
        return Candidate(scaled, state, higher, sharpened=higher > penalty)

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
            scaled,
            solve(space, replace(state, weights=even), Fixed(even)).state,
            penalty,
            relaxed=True,
        )

    def _stands_clear(self, candidate: Candidate) -> bool:
        """Tell whether every cluster is sizeable and apart from the rest, in continuous columns."""
        share, near = candidate.boundary(self.sample.weights)
        weights = download(candidate.state.weights)[0]
        continuous = weights @ candidate.scaled.floor < 0.01 * weights.sum()
        return bool(continuous and (share > 0.2 / self.c).all() and (near < _CLEAR * share).all())

    def _plainly_right(self, candidate: Candidate) -> bool:
        return (
            self._stands_clear(candidate)
            and self.judge.dependence(candidate.labels, self.c).nats[0] > 0
        )

    def _choose(self, candidates: list[Candidate]) -> Candidate:
        if len(candidates) == 1:
            return candidates[0]
        labels = namespace(self.sample.Z).concat([candidate.labels for candidate in candidates])
        share, near = np.stack(
            [candidate.boundary(self.sample.weights) for candidate in candidates], axis=1
        )
        filled = np.count_nonzero(share, axis=1)
        eligible = filled == filled.max()
        score = self.judge.merit(labels, self.c, near.sum(axis=1)) * eligible
        if not score.any():
            shape = self.judge.shape(labels, self.c).nats
            score = (shape - min(shape.min(), 0) + 1) * eligible
        handicap = [x.relaxed + (x.scaled.name != "standard") for x in candidates]
        return candidates[first_best(score / _MARGIN ** np.array(handicap))]
