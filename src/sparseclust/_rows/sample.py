"""The bounded sample of rows and columns on which starts, scalings and penalties are chosen."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._arrays import download, full, pick, upload
from .._backend import Array, Host, namespace, to_host
from .bends import choose_bends
from .draw import Draw, draw_rows, with_farthest
from .frame import Frame, bend
from .principal import principal_scores
from .profile import Profile, profile
from .rows import Rows, rows_of
from .screen import screen
from .space import Space, moments
from .survey import Survey

N_AXES = 20
_SPARSE_ROWS = 1 << 17
_LARGEST_SAMPLE = 1 << 22
_SHARED_UNIT = 5  # how far the wider columns may exceed the median one, in standard deviation


@dataclass(frozen=True)
class Scaled:
    """The sample under one scaling."""

    name: str | None
    frame: Frame
    Z: Array
    space: Space
    step: Host
    unit: float = 1.0  # turns distances in `space` into those that the caller sees

    @cached_property
    def floor(self) -> Host:
        """The smallest share of a column's variance that its steps let clusters leave."""
        return np.minimum(self.step**2 / (2 * math.pi * download(self.space.variance)), 0.9)


@dataclass(frozen=True)
class Sample:
    """Rows Z (n, p) in `frame`, for up to `n_clusters` clusters.

    A large table's sample adds its farthest rows to a uniform draw, so that a small far group is
    in it. In `weights` those rows count for as little as they do in the table. In `votes`, which
    starts and the judge use, they count like any other.
    """

    Z: Array
    frame: Frame
    index: Host
    row_weights: Host | None
    row_votes: Host | None
    n_columns: int  # that vary in the table, screened out or not
    even_spread: bool  # whether those columns have standard deviations of one size
    has_all_rows: bool
    n_clusters: int
    seed: int
    axes: Array | None  # principal axes over all columns, of a large, mostly zero table

    @property
    def is_whole(self) -> bool:
        return self.has_all_rows and self.frame.width == self.n_columns

    @property
    def shares_unit(self) -> bool:
        """Whether variance may say something: the columns spread alike, far groups aside."""
        spread = self.profile.spread
        return self.even_spread or _even(np.where(spread > 0, spread, 1) * self.frame.scale)

    @property
    def strains_float32(self) -> bool:
        """Whether groups lie so far apart that float32 loses the spread within them."""
        return bool(((self.profile.spread > 0) & (self.profile.spread < 0.01)).any())

    @cached_property
    def weights(self) -> Array | None:
        return self._on_device(self.row_weights)

    @cached_property
    def votes(self) -> Array | None:
        return self._on_device(self.row_votes)

    @cached_property
    def n(self) -> float:
        """The effective number of rows."""
        votes = self.row_votes
        return len(self.index) if votes is None else float(votes.sum() ** 2 / (votes @ votes))

    @cached_property
    def profile(self) -> Profile:
        return profile(self.Z, self.votes, np.random.default_rng(self.seed))

    @cached_property
    def standard(self) -> Scaled:
        return self._scaled("standard", self.frame, self.Z, self.profile.step)

    @cached_property
    def unscaled(self) -> Scaled:
        unit = float(self.frame.scale.max())
        space = replace(self.standard.space, units=upload((self.frame.scale / unit) ** 2, self.Z))
        return replace(self.standard, name=None, space=space, unit=unit)

    @cached_property
    def bent(self) -> Scaled:
        origin, knee = choose_bends(self.profile.quantiles, len(self.index))
        if not knee.any():
            return replace(self.standard, name="asinh")
        zeros = np.zeros_like(knee)
        curved = bend(self.Z, *(upload(x, self.Z) for x in (origin, knee, zeros, zeros + 1)))
        mean, variance = (download(x) for x in moments(rows_of(curved, self.weights, 1)))
        level, spread = np.where(knee > 0, mean, 0), np.where(knee > 0, np.sqrt(variance), 1)
        frame = replace(self.frame, origin=origin, knee=knee, level=level, spread=spread)
        at = self.profile.median + np.outer([0, 1], self.profile.step)
        step = np.diff(bend(at, origin, knee, level, spread), axis=0)[0]
        Z = (curved - upload(level, self.Z)) / upload(spread, self.Z)
        return self._scaled("asinh", frame, Z, step)

    def scaled(self, name: str | None) -> Scaled:
        return self.unscaled if name is None else self.bent if name == "asinh" else self.standard

    @cached_property
    def _scores(self) -> dict[str | None, Array]:
        return {}

    def scores(self, name: str | None) -> Array:
        """Return the leading principal scores under a scaling, or of the "ranks"."""
        if name not in self._scores:
            if name == "ranks":
                Y = self.profile.scores
            else:
                Y = self.scaled(name).Z
                Y = Y * namespace(Y).sqrt(self.unscaled.space.units) if name is None else Y
            q, rng = max(N_AXES, self.n_clusters), np.random.default_rng(self.seed)
            self._scores[name] = principal_scores(Y, self.votes, q, rng)
        return self._scores[name]

    def keeping(self, rows: Host) -> "Sample":
        """Return the sample of some of these rows, given by position."""
        weights, votes = (
            None if x is None else x[rows] for x in (self.row_weights, self.row_votes)
        )
        Z = pick(self.Z, rows, axis=0)
        return replace(self, Z=Z, index=self.index[rows], row_weights=weights, row_votes=votes)

    def _on_device(self, values: Host | None) -> Array | None:
        return None if values is None else upload(values / values.mean(), self.Z)

    def _scaled(self, name: str, frame: Frame, Z: Array, step: Host) -> Scaled:
        rows, ones = rows_of(Z, self.weights, self.n_clusters), full((frame.width,), 1.0, Z)
        scaled = Scaled(name, frame, Z, Space(rows, *moments(rows), ones, ones), step)
        return replace(scaled, space=replace(scaled.space, cap=upload(1 - scaled.floor, Z)))


def take_sample(
    survey: Survey, draw: Draw, c: int, rng: np.random.Generator, narrow: bool
) -> Sample:
    """Read the sample for up to c clusters. Unless `narrow`, columns go only to save memory."""
    rows, n = survey.rows, survey.rows.n_counted
    index, weights, votes = with_farthest(survey, draw)
    frame, k = survey.frame, len(index)
    # The more rows there are, the more surely a column shows its worth, and the fewer we need.
    enough = max((1 << 30) // k**2, 192, 16 * c)
    width = max(min(enough if narrow else math.inf, _LARGEST_SAMPLE // k), min(16 * c, 512))
    chosen, axes = rows.subset(index, votes), None
    if frame.width > enough and n * frame.width > _LARGEST_SAMPLE and _mostly_zero(rows, index):
        more, _, more_votes = with_farthest(survey, draw_rows(rows, _SPARSE_ROWS, rng))
        seen = screen(rows.subset(more, more_votes).cached(), c + 7, 10, rng)
        frame, axes = frame.select(np.sort(seen.ranking[: min(enough, 512)])), seen.axes
    elif frame.width > width:
        seen = screen(
            chosen.cached(),
            min(max(N_AXES, c + 4), max(k // 64, 3, (1 << 21) // frame.width)),
            4,
            rng,
        )
        frame = frame.select(np.sort(seen.ranking[: int(width)]))
    Z = _gather(chosen.through(frame))
    if len(index) < n:
        varies = to_host(rows.place.xp.any(Z[:1, :] != Z, axis=0))
        if varies.any() and not varies.all():
            Z, frame = pick(Z, np.flatnonzero(varies), axis=1), frame.select(varies)
    even, seed = _even(survey.frame.scale), int(rng.integers(1 << 62))
    return Sample(Z, frame, index, weights, votes, survey.frame.width, even, k == n, c, seed, axes)


def _mostly_zero(rows: Rows, index: Host) -> bool:
    """Tell whether a table in memory is sparse, however it is held."""
    source = rows.source
    if source.is_sparse or not source.in_memory:
        return source.density < 0.25
    few = source.read(index[:: len(index) // 16 + 1], None)
    return int(namespace(few).count_nonzero(few)) < 0.25 * math.prod(few.shape)


def _even(spreads: Host) -> bool:
    median, high = np.quantile(spreads, [0.5, 0.9])
    return bool(high <= _SHARED_UNIT * median)


def _gather(rows: Rows) -> Array:
    return rows.place.xp.concat([block.dense() for block in rows.blocks()])
