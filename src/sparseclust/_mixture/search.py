"""The mixtures' search on the sample: robust starts, the weighted family's best, and the choice."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._arrays import at_least, at_most, download, floats, full, nearest, one_hot, pick, upload
from .._backend import Array, Host, namespace, to_host
from .._rows.blocks import Block
from .._rows.distances import closeness
from .._rows.principal import principal_scores
from .._rows.sample import Sample, Scaled
from .._search.judge import Judge
from .._search.partition import Partition, merits
from .._search.seeding import cluster_views, first_best, paper_starts
from .._search.starts import column_views, leading
from .._settings import Settings
from .._weighted.search import Search as WeightedSearch
from .densities import Components, Density, least_df
from .outliers import THRESHOLD, outlier_scale
from .robust import Robust, nearness, robust_view
from .solver import Problem, all_columns, from_members, solve

_RIVAL = 0.85  # of the best merit, from which the likelihood decides
_MARGIN = 1.1  # the lead that a fit on bent columns needs


@dataclass(frozen=True)
class Candidate:
    """A mixture fitted to the sample, as components of one start."""

    scaled: Scaled
    floor: Host
    allowed: Host
    components: Components
    kept: Array
    objective: float
    judge: Judge
    inliers: Host  # the rows that the judge sees

    @cached_property
    def partition(self) -> Partition:
        labels, Z = (
            pick(self.labels, self.inliers, axis=1),
            pick(self.scaled.Z, self.inliers, axis=0),
        )
        metric = floats(self.kept, Z) / self.components.spread[0, :]
        return Partition(self.judge, labels, Z, self.components.means[0, ...], metric)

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
        for centers in paper_starts(sample, scaled, scaled.space.units, c, self.settings, self.rng):
            labels = nearest(closeness(Block(sample.Z), centers, scaled.space.units))
            candidates += self.from_labels(labels)
        return self._likeliest(candidates)

    def from_labels(self, labels: Array) -> list[Candidate]:
        """Fit the standardised sample from each of the partitions (s, n)."""
        return self._fit(self.sample.standard, self.robust, one_hot(labels, self.c, self.sample.Z))

    def _from_views(self) -> Candidate:
        sample, c = self.sample, self.c
        candidates = self.from_labels(self._starts())
        # Gross outliers would fill the tails of the ranks, so the judge sees the other rows only.
        inliers = self._inliers(self._likeliest(candidates))
        judge = self.judge if len(inliers) == len(sample.index) else Judge(sample.keeping(inliers))
        rival = WeightedSearch(judge, c, Settings(tick=self.settings.tick), self.rng).best()
        members = np.zeros((1, c, len(sample.index)))
        members[0, to_host(rival.labels)[0], inliers] = 1
        candidates += self._fit(sample.standard, self.robust, upload(members, sample.Z))
        if self.settings.selection != "none" and self.settings.penalty != 0:
            # Correlated noise that leans a little towards the groups would otherwise take over.
            candidates += self._fit(
                sample.standard, self.robust, upload(members, sample.Z), rival.kept
            )
        if (
            self.settings.selection != "none"
            and rival.scaled.name == "asinh"
            and sample.bent.frame.bent.any()
        ):
            candidates += self._fit(
                sample.bent, robust_view(sample, sample.bent), upload(members, sample.Z)
            )

        candidates = [replace(x, judge=judge, inliers=inliers) for x in self._sizeable(candidates)]
        merit = merits([x.partition for x in candidates])
        bent = np.array([x.scaled.name == "asinh" for x in candidates])
        if bent.all() or (bent[-1] and merit[-1] > _MARGIN * merit[:-1].max()):
            return candidates[-1]
        rivals = ~bent & (merit >= _RIVAL * merit[~bent].max())
        return self._likeliest([x for x, stays in zip(candidates, rivals, strict=True) if stays])

    def _starts(self) -> Array:
        """Return partitions from views that outliers cannot sway, and one that sees far groups."""
        sample, c, xp = self.sample, self.c, namespace(self.sample.Z)
        weights = Block(sample.Z, sample.votes).weigh(self.robust.trust)
        Z = at_most(at_least(self.robust.Z, -3.0), 3.0)
        Z = Z * xp.sqrt(nearness(Z))[:, None]
        views = [
            principal_scores(Z, weights, c - 1, self.rng),
            *column_views(sample, Z, weights * weights, c, self.rng),
        ]
        plain = [leading(sample.scores("standard"), c - 1)]
        return xp.concat(
            [
                cluster_views(views, weights, c, self.rng),
                cluster_views(plain, sample.votes, c, self.rng),
            ]
        )

    def _fit(
        self, scaled: Scaled, robust: Robust, members: Array, only: Host | None = None
    ) -> list[Candidate]:
        """Run the solver, with a shared diagonal variance, from partitions (s, c, n).

        `only` limits the columns that may be kept.
        """
        self.settings.tick("search")
        sample, settings, Z = self.sample, self.settings, scaled.Z
        assert settings.m is not None
        allowed = (
            np.ones(Z.shape[1]) if only is None else np.isin(np.arange(Z.shape[1]), only) * 1.0
        )
        problem = Problem(
            scaled.space.rows,
            upload(robust.floor, Z),
            sample.n,
            sample.n_columns,
            settings.m,
            settings.df is None,
            allowed=upload(allowed, Z),
        )
        df = settings.df or max(4.0, least_df(sample.n, Z.shape[1], self.c))
        start = from_members(problem, Block(Z, sample.weights), members, robust.trust, df)
        free = settings.penalty == 0 or (
            settings.selection == "none" and settings.centers is not None
        )
        run = solve(problem, start, all_columns(Z) if free else None)
        kept = namespace(Z).broadcast_to(run.kept, start.spread.shape)
        return [
            Candidate(
                scaled,
                robust.floor,
                allowed,
                run.components.take([i]),
                kept[i, :],
                objective,
                self.judge,
                np.arange(len(sample.index)),
            )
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
        """Return the rows that are no outliers, or all rows if nearly all are such.

        A wide cluster is measured by its own spread, unless it is only a bin for scattered rows.
        """
        d, weights = download(candidate.distances)[0], self.sample.row_weights
        labels, (own, second) = d.argmin(axis=0), np.sort(d, axis=0)[:2]
        pooled = np.array([1, THRESHOLD]) @ outlier_scale(own, 0 * labels, weights, 1)
        limits = np.array([1, THRESHOLD]) @ outlier_scale(own, labels, weights, self.c)
        compact = np.bincount(labels, np.where(own < second / 3, 1, -1), self.c) > 0
        inliers = np.flatnonzero(np.cbrt(own) <= np.maximum(limits * compact, pooled)[labels])
        few = len(inliers) >= 0.96 * len(own) or len(inliers) < 4 * self.c
        return np.arange(len(own)) if few else inliers
