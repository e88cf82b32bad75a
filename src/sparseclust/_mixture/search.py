"""The mixtures' search on the sample: robust starts, the weighted family's best, and the choice."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._arrays import at_least, at_most, download, floats, full, nearest, one_hot, pick, upload
from .._backend import Array, Host, namespace, to_host
from .._rows.blocks import Block
from .._rows.distances import closeness
from .._rows.principal import principal_scores
from .._rows.sample import Sample, Scaled
from .._search.judge import Judge, near_boundary
from .._search.seeding import cluster_views, first_best, paper_starts
from .._search.starts import column_views, leading
from .._settings import Settings
from .._weighted.search import Search as WeightedSearch
from .densities import Components, Density, least_df
from .outliers import THRESHOLD, outlier_scale
from .robust import Robust, nearness, robust_view
from .solver import Problem, all_columns, from_members, solve

_RIVAL = 0.7  # of the best merit, from which the likelihood decides
_MARGIN = 1.1  # the lead that a fit on bent columns needs


@dataclass(frozen=True)
class Candidate:
    """A mixture fitted to the sample, as components of one start."""

    scaled: Scaled
    floor: Host
    components: Components
    kept: Array
    objective: float

    @cached_property
    def distances(self) -> Array:
        return Density(self.components).distances(Block(self.scaled.Z))

    @cached_property
    def labels(self) -> Array:
        return nearest(-Density(self.components).scores(self.distances))

    @cached_property
    def smallest(self) -> int:
        return int(
            np.bincount(to_host(self.labels)[0], minlength=self.components.means.shape[1]).min()
        )


@dataclass(frozen=True)
class Search:
    judge: Judge
    c: int
    settings: Settings
    rng: np.random.Generator

    @property
    def sample(self) -> Sample:
        return self.judge.sample

    @cached_property
    def robust(self) -> Robust:
        return robust_view(self.sample, self.sample.standard)

    def best(self) -> Candidate:
        sample, c = self.sample, self.c
        if c == 1:
            return self._fit(
                sample.standard, self.robust, full((1, 1, len(sample.index)), 1.0, sample.Z)
            )[0]
        if self.settings.centers is None and self.settings.init == "auto":
            return self._from_views()
        scaled = sample.unscaled if sample.shares_unit else sample.standard
        candidates = []
        for centers in paper_starts(sample, scaled, c, self.settings, self.rng):
            labels = nearest(closeness(Block(sample.Z), centers, scaled.space.units))
            candidates += self._fit(sample.standard, self.robust, one_hot(labels, c, sample.Z))
        return self._likeliest(candidates)

    def _from_views(self) -> Candidate:
        sample, c, xp = self.sample, self.c, namespace(self.sample.Z)
        candidates = self._fit(sample.standard, self.robust, one_hot(self._starts(), c, sample.Z))
        # Gross outliers would fill the tails of the ranks, so the judge sees the other rows only.
        inliers = self._inliers(self._likeliest(candidates))
        judge = self.judge if len(inliers) == len(sample.index) else Judge(sample.keeping(inliers))
        rival = WeightedSearch(judge, c, Settings(tick=self.settings.tick), self.rng).best()
        members = np.zeros((1, c, len(sample.index)))
        members[0, to_host(rival.labels)[0], inliers] = 1
        candidates += self._fit(sample.standard, self.robust, upload(members, sample.Z))
        if rival.scaled.name == "asinh" and sample.bent.frame.bent.any():
            candidates += self._fit(
                sample.bent, robust_view(sample, sample.bent), upload(members, sample.Z)
            )

        candidates = self._sizeable(candidates)
        labels = pick(xp.concat([candidate.labels for candidate in candidates]), inliers, axis=1)
        boundary = np.array([self._boundary(candidate, inliers, judge) for candidate in candidates])
        merit, bent = (
            judge.merit(labels, c, boundary),
            np.array([x.scaled.name == "asinh" for x in candidates]),
        )
        if bent.all() or (bent[-1] and merit[-1] > _MARGIN * merit[:-1].max()):
            return candidates[-1]
        rivals = ~bent & (merit >= _RIVAL * merit[~bent].max())
        return self._likeliest([x for x, stays in zip(candidates, rivals, strict=True) if stays])

    def _starts(self) -> Array:
        """Return partitions from views that outliers cannot sway, and from two that they can."""
        sample, c, xp = self.sample, self.c, namespace(self.sample.Z)
        weights = Block(sample.Z, sample.votes).weigh(self.robust.trust)
        Z = at_most(at_least(self.robust.Z, -3.0), 3.0)
        Z = Z * xp.sqrt(nearness(Z))[:, None]
        views = [
            principal_scores(Z, weights, c - 1, self.rng),
            *column_views(sample, Z, weights * weights, c, self.rng),
        ]
        plain = [leading(sample.scores(name), c - 1) for name in ("standard", "ranks")]
        return xp.concat(
            [
                cluster_views(views, weights, c, self.rng),
                cluster_views(plain, sample.votes, c, self.rng),
            ]
        )

    def _fit(self, scaled: Scaled, robust: Robust, members: Array) -> list[Candidate]:
        """Run the solver, with a shared diagonal variance, from partitions (s, c, n)."""
        self.settings.tick("search")
        sample, settings, Z = self.sample, self.settings, scaled.Z
        assert settings.m is not None
        floor = upload(robust.floor, Z)
        problem = Problem(
            scaled.space.rows, floor, sample.n, sample.n_columns, settings.m, settings.df is None
        )
        df = settings.df or max(4.0, least_df(sample.n, Z.shape[1], self.c))
        start = from_members(problem, Block(Z, sample.weights), members, robust.trust, df)
        free = settings.penalty == 0 or (
            settings.selection == "none" and settings.centers is not None
        )
        run = solve(problem, start, all_columns(Z) if free else None)
        kept = namespace(Z).broadcast_to(run.kept, start.spread.shape)
        return [
            Candidate(scaled, robust.floor, run.components.take([i]), kept[i, :], objective)
            for i, objective in enumerate(run.history[-1])
        ]

    def _sizeable(self, candidates: list[Candidate]) -> list[Candidate]:
        """Drop fits with a nearly empty cluster, unless all have one."""
        enough = min(
            3, math.ceil(len(self.sample.index) / (4 * self.c)), max(x.smallest for x in candidates)
        )
        return [candidate for candidate in candidates if candidate.smallest >= enough]

    def _likeliest(self, candidates: list[Candidate]) -> Candidate:
        candidates = self._sizeable(candidates)
        return candidates[first_best(np.array([candidate.objective for candidate in candidates]))]

    def _inliers(self, candidate: Candidate) -> Host:
        """Return the rows that are no outliers, or all rows if nearly all are such."""
        squared = download(namespace(candidate.distances).min(candidate.distances, axis=-2))[0]
        middle, spread = outlier_scale(squared, np.zeros(len(squared)), self.sample.row_weights, 1)
        inliers = np.flatnonzero(np.cbrt(squared) <= middle + THRESHOLD * spread)
        few = len(squared) - len(inliers) <= 0.04 * len(squared) or len(inliers) < 4 * self.c
        return np.arange(len(squared)) if few else inliers

    def _boundary(self, candidate: Candidate, inliers: Host, judge: Judge) -> float:
        components, Z = candidate.components, pick(candidate.scaled.Z, inliers, axis=0)
        metric = floats(candidate.kept, Z) / components.spread[0, :]
        return float(
            near_boundary(Block(Z, judge.sample.weights), components.means[0, ...], metric)[1].sum()
        )
