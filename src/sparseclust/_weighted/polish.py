"""From the sample's fit to all rows: iterate on the kept columns, then check every column."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .._arrays import download
from .._backend import Host
from .._rows.sample import Sample
from .._rows.space import Space, moments
from .._rows.survey import Survey
from .._rows.tally import Tally, indicators, tally
from .._settings import Settings
from .memberships import Fuzzy, Hard, Membership, Possibilistic
from .model import WeightedModel
from .penalty import discovery_penalty, limited, null_share
from .search import Candidate
from .soften import ladder, soften
from .solver import Run, State, solve
from .weights import Bound, Fixed, Lasso, WeightRule, unit_length

_ROUNDS = 6
_SURELY = 0.01  # the chance that some noise column starts another round
_ROUGH = 1e-2  # the tolerance of fits that only prepare the final one


@dataclass(frozen=True)
class Outcome:
    run: Run
    model: WeightedModel
    counted: Tally  # by the hard partition
    pulled: Tally  # by u^m
    apart: bool = True


class Polish:
    """A hard fit on its way over all rows. The host arrays span every column that varies."""

    def __init__(
        self,
        survey: Survey,
        sample: Sample,
        candidate: Candidate,
        settings: Settings,
        counted: Tally | None = None,
    ) -> None:
        """Start from the candidate or, if given, from clusters already counted over all rows."""
        self.survey, self.sample, self.candidate, self.settings = (
            survey,
            sample,
            candidate,
            settings,
        )
        scaled, self.penalty = candidate.scaled, candidate.penalty
        self.frame = survey.frame.overlay(scaled.frame)
        self.c, p = candidate.state.centers.shape[1], self.frame.width
        self.selects = settings.selection != "none" and self.c > 1
        self.units = (self.frame.scale / scaled.unit) ** 2 if scaled.name is None else np.ones(p)
        self.cap, self.centers, self.explained = np.ones(p), np.zeros((self.c, p)), np.zeros(p)
        self.columns = self.frame.locate(scaled.frame)
        self._accept(candidate.state)
        if self.selects:
            self.cap[self.columns] = 1 - scaled.floor
        if counted is not None:
            self._adopt(counted)
        if settings.centers is not None and settings.membership == "hard" and self._replays:
            self.centers = self.frame.forward(settings.centers)
            self.weights = np.full(p, p**-0.5 if self.selects else 1.0)
        self._enter(np.flatnonzero(self.weights) if self.selects else np.arange(p))

    def _adopt(self, counted: Tally) -> None:
        self.centers = self.frame.forward(counted.in_units(self.survey))
        self.explained, self.weights = (
            np.minimum(counted.explained(), self.cap),
            np.ones(self.frame.width),
        )
        if self.selects:
            self._recalibrate()
            self.weights = self._selector(self.penalty)(self.units, self.explained)[0]
        if self.settings.selection == "l1_bound" and self.settings.l1_bound is None:
            # The top of the gap statistic's grid; the sample is too thin to compute the gap on.
            self.settings = replace(self.settings, l1_bound=max(float(self.weights.sum()), 1.0))

    @property
    def _replays(self) -> bool:
        """Whether the final fit starts from the caller's centres, rather than the sample's fit."""
        return self.sample.is_whole or not self.selects

    def run(self) -> Outcome:
        """Alternate fits with checks of all columns, until no column is missing."""
        if self.selects and not self.sample.is_whole:
            self._iterate(1, _ROUGH)
            self._recalibrate()
        for done in range(_ROUNDS):
            outcome = self._hard() if self.settings.membership == "hard" else self._soft()
            if (
                not self.selects
                or done == _ROUNDS - 1
                or (self.candidate.relaxed and self.sample.is_whole)
            ):
                break
            outside = np.ones(self.frame.width, bool)
            outside[self.columns] = False
            self.explained[outside] = np.minimum(outcome.counted.explained(), self.cap)[outside]
            if not self._missing(outside, done):
                break
            self._recalibrate()
            self._enter(np.flatnonzero(self._chosen() | (self.weights > 0)))
        return outcome

    def _hard(self) -> Outcome:
        run, rows = self._iterate(self.settings.max_iter, self.settings.tol), self.space.rows
        model = self._model(run, Hard())
        counted = tally(self.survey, rows, indicators(model.labels(rows), self.c, self.space.mean))
        return Outcome(run, model, counted, counted)

    def _soft(self) -> Outcome:
        settings, rows, start = self.settings, self.space.rows, None
        if self.selects or self.c == 1 or self.sample.frame.width < self.frame.width:
            self._iterate(Settings.max_iter, _ROUGH)
        hard = self._state()
        if settings.centers is not None and not self.selects:
            start = replace(hard, centers=rows.put(self.frame.forward(settings.centers)[None]))
        space = self.space
        if not self.selects:
            space = replace(space, rows=rows.with_norms(hard.weights * space.units))
        soft = soften(space, hard, self._rule(), self._memberships(hard), settings, start)
        model = self._model(soft.run, soft.membership)
        both, c = tally(self.survey, rows, model.pulls(rows)), self.c
        halves = (Tally(both.mass[half], both.means[half]) for half in (slice(c), slice(c, None)))
        return Outcome(soft.run, model, next(halves), next(halves), soft.apart)

    def _memberships(self, hard: State) -> list[Fuzzy | Possibilistic]:
        """Return the rules to try on all rows, leaving out those that fail on the sample."""
        memberships, candidate = ladder(self.space, hard, self.settings), self.candidate
        if len(memberships) == 1 or self.sample.has_all_rows or self.sample.axes is not None:
            return memberships
        space, state = candidate.scaled.space, candidate.state
        rule = (
            self._selector(candidate.penalty)
            if self.selects and not candidate.relaxed
            else Fixed(state.weights)
        )
        tried = ladder(space, state, self.settings)
        found = soften(space, state, rule, tried, replace(self.settings, max_iter=30, tol=_ROUGH))
        return memberships[tried.index(found.membership) :]

    def _enter(self, columns: Host) -> None:
        """Make these the columns that the solver reads."""
        self.columns = columns
        vars(self).pop("space", None)  # let the old blocks go before new ones are read
        rows = self.survey.rows.through(self.frame.select(columns)).cached()
        self.space = Space(
            rows, *moments(rows), rows.put(self.units[columns]), rows.put(self.cap[columns])
        )

    def _iterate(self, max_iter: int, tol: float) -> Run:
        run = solve(
            self.space,
            self._state(),
            self._rule(),
            Hard(),
            max_iter,
            tol,
            partial(self.settings.tick, "polish"),
        )
        self._accept(run.state)
        return run

    def _state(self) -> State:
        put, at = self.space.rows.put, self.columns
        return State(
            put(self.centers[None, :, at]),
            put(self.weights[None, at]),
            put(self.explained[None, at]),
        )

    def _accept(self, state: State) -> None:
        at, self.weights = self.columns, np.zeros(self.frame.width)
        self.centers[:, at], self.weights[at] = (
            download(state.centers)[0],
            download(state.weights)[0],
        )
        self.explained[at] = download(state.explained)[0]

    def _model(self, run: Run, membership: Membership) -> WeightedModel:
        centers, metric = (
            download(run.state.centers)[0],
            download(run.state.weights * self.space.units)[0],
        )
        return WeightedModel(
            self.space.rows.frame, centers, metric, self.candidate.scaled.unit, membership
        )

    def _rule(self) -> WeightRule:
        put = self.space.rows.put
        if not self.selects:
            return Fixed(
                put([1.0 if self.settings.selection == "none" else self.frame.width**-0.5])
            )
        if self.candidate.relaxed:
            return Fixed(put(unit_length(self._chosen()[self.columns] * 1.0)), self.penalty)
        return self._selector(self.penalty)

    def _selector(self, penalty: float) -> Lasso | Bound:
        bound = self.settings.l1_bound
        return Lasso(penalty, self.settings.max_features) if bound is None else Bound(bound)

    def _chosen(self) -> Host:
        """Return the columns that the rule keeps at the present explained shares."""
        if self.candidate.relaxed and self.sample.is_whole:
            return self.weights > 0
        return self._selector(self.penalty)(self.units, self.explained)[0] > 0

    def _recalibrate(self) -> None:
        """Set the penalty for all rows and columns, where a weaker column is significant."""
        if self.sample.is_whole or self.settings.l1_bound is not None:
            return
        penalty = self.settings.penalty
        if self.candidate.sharpened:
            penalty = self.candidate.penalty
        elif penalty is None:
            penalty = discovery_penalty(
                self.explained, self.survey.n_effective, self.c, self.frame.width
            )
        self.penalty = limited(penalty, self.explained, self.settings.max_features)

    def _missing(self, outside: Host, done: int) -> bool:
        """Tell whether columns outside are worth two more passes: any at first, then only many."""
        penalty = self.penalty
        if self.settings.penalty is None and not self.sample.is_whole:
            surely = null_share(_SURELY / self.frame.width, self.survey.n_effective, self.c)
            penalty = max(penalty, surely) if self.candidate.sharpened else surely
        weights = self._selector(penalty)(self.units, self.explained)[0]
        return bool(
            weights[outside].sum()
            > (0.1 * weights.sum() if done and not self.sample.is_whole else 0)
        )
