"""From the sample's fit to all rows: iterate on the kept columns, then check every column."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from .._arrays import download
from .._backend import Host
from .._rows.frame import Frame
from .._rows.sample import Sample
from .._rows.space import Space, moments
from .._rows.survey import Survey
from .._rows.tally import Tally, indicators, tally
from .._settings import Settings
from .memberships import Hard, Membership
from .model import WeightedModel
from .penalty import discovery_penalty, limited, null_share
from .search import Candidate
from .solver import Run, State, solve
from .weights import Bound, Fixed, Lasso, WeightRule, unit_length

_ROUNDS = 6
_SURELY = 0.01  # the chance that any noise column starts another round


@dataclass
class Polish:
    """A fit on its way over all rows. The host arrays span every column that varies."""

    survey: Survey
    sample: Sample
    candidate: Candidate
    settings: Settings

    def __post_init__(self) -> None:
        scaled, state = self.candidate.scaled, self.candidate.state
        self.frame: Frame = self.survey.frame.overlay(scaled.frame)
        at, p = self.frame.locate(scaled.frame), self.frame.width
        self.c, self.penalty = state.centers.shape[1], self.candidate.penalty
        self.units = (self.frame.scale / scaled.unit) ** 2 if scaled.name is None else np.ones(p)
        self.cap, self.centers = np.ones(p), np.zeros((self.c, p))
        self.weights, self.explained = np.zeros(p), np.zeros(p)
        self.centers[:, at], self.weights[at] = (
            download(state.centers)[0],
            download(state.weights)[0],
        )
        self.explained[at] = download(state.explained)[0]
        self.selects = self.settings.selection != "none" and self.c > 1
        if self.selects:
            self.cap[at] = 1 - scaled.floor
        self.enter(np.flatnonzero(self.weights) if self.selects else np.arange(p))

    def enter(self, columns: Host) -> None:
        """Make these the columns that the solver reads."""
        self.columns = columns
        vars(self).pop("space", None)  # let the old blocks go before new ones are read
        rows = self.survey.rows.through(self.frame.select(columns)).cached()
        self.space = Space(
            rows, *moments(rows), rows.put(self.units[columns]), rows.put(self.cap[columns])
        )

    def start_from(self, centers: Host) -> None:
        """Go back to the caller's centres, with equal weights on all columns."""
        self.centers = self.frame.forward(centers)
        self.weights = (
            unit_length(np.ones(self.frame.width)) if self.selects else np.ones(self.frame.width)
        )
        if len(self.columns) < self.frame.width:
            self.enter(np.arange(self.frame.width))

    def state(self) -> State:
        put, at = self.space.rows.put, self.columns
        return State(
            put(self.centers[None, :, at]),
            put(self.weights[None, at]),
            put(self.explained[None, at]),
        )

    def rule(self) -> WeightRule:
        put = self.space.rows.put
        if not self.selects:
            return Fixed(
                put([1.0 if self.settings.selection == "none" else self.frame.width**-0.5])
            )
        if self.candidate.relaxed:
            return Fixed(put(unit_length(self._chosen()[self.columns] * 1.0)), self.penalty)
        return self._selector(self.penalty)

    def iterate(self, max_iter: int, tol: float) -> Run:
        run = solve(
            self.space,
            self.state(),
            self.rule(),
            Hard(),
            max_iter,
            tol,
            partial(self.settings.tick, "polish"),
        )
        self.accept(run)
        return run

    def accept(self, run: Run) -> None:
        state, at = run.state, self.columns
        self.weights = np.zeros(self.frame.width)
        self.centers[:, at], self.weights[at] = (
            download(state.centers)[0],
            download(state.weights)[0],
        )
        self.explained[at] = download(state.explained)[0]

    def model(self, membership: Membership) -> WeightedModel:
        at, unit = self.columns, self.candidate.scaled.unit
        metric = (self.weights * self.units)[at]
        return WeightedModel(self.space.rows.frame, self.centers[:, at], metric, unit, membership)

    def count(self) -> Tally:
        rows = self.space.rows
        return tally(
            self.survey, rows, indicators(self.model(Hard()).labels(rows), self.c, self.space.mean)
        )

    def run(self, max_iter: int, tol: float) -> tuple[Run, Tally]:
        """Alternate the hard solver with checks of all columns, until no column is missing."""
        if self.selects and not self.sample.is_whole:
            self.iterate(1, tol)
            self._recalibrate()
        for done in range(_ROUNDS):
            run, counted = self.iterate(max_iter, tol), self.count()
            if (
                not self.selects
                or done == _ROUNDS - 1
                or (self.candidate.relaxed and self.sample.is_whole)
            ):
                break
            outside = np.ones(self.frame.width, bool)
            outside[self.columns] = False
            self.explained[outside] = np.minimum(counted.explained(), self.cap)[outside]
            if not self._missing(outside, done):
                break
            self._recalibrate()
            self.enter(np.flatnonzero(self._chosen() | (self.weights > 0)))
        return run, counted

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
        if self.sample.is_whole or self.settings.selection != "penalty":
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
