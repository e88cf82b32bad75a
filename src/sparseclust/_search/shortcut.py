"""Searches that need no pool: for k-means itself, for plain groups, and for many clusters."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._data.column_stats import Table, redescribed
from .._data.draw import Draw
from .._data.sample import density_of, read_sample
from .._methods.cmeans import CMeans
from .._methods.feature_weights import L1Bound, Lasso
from .._methods.memberships import Hard
from . import config
from .candidates import Candidate
from .evidence import clearances, dependence
from .from_sketch import Selected, selected, textbook
from .plain import is_plain
from .plan import Plan
from .problem import Problem
from .scalings import STANDARDISED, Scaling, of_table
from .sketch import Sketch
from .sketcher import Sketcher
from .space import Space
from .trees import merge_tree


class Shortcut(NamedTuple):
    space: Space  # of a narrow sample, on which the fit is judged
    candidates: list[Candidate]


def shortcut(
    table: Table, draw: Draw, plan: Plan, n: int, rng: np.random.Generator
) -> Shortcut | None:
    """Return up to n candidates from a sketch of the table, or None if it needs the pool."""
    c = plan.n_clusters
    assert c is not None
    if plan.seeding is not None:
        return None
    sketcher = Sketcher(table, draw, c, density_of(table, draw), rng)
    if plan.is_textbook:
        return _textbook(sketcher, plan, n)
    is_crowded = c > config.FULL_POOL_CLUSTERS
    if not (is_crowded or _is_worth_trying(sketcher, plan)):
        return None
    tried: list[Sketch] = []
    for name in _units(sketcher, plan):
        plan.progress("search")
        tried.append(sketcher(of_table(table, name)))
        if tried[-1].information() < tried[0].information() - config.AS_TELLING:
            break
        trial = _Trial.of(tried[-1], sketcher, plan)
        if trial.is_plain():
            return _unless_noise_was_cut(trial, sketcher, plan)
        if trial.needs_whole_sample:
            return None
    if not tried or not (is_crowded or max(tried, key=Sketch.information).rests_on_few_columns):
        return None
    best = _best(sketcher, tried)
    is_restart = all(best is not sketch for sketch in tried)
    if not (is_crowded or is_restart):
        return None
    trial = trial if best is trial.sketch else _Trial.of(best, sketcher, plan)
    # Once noise columns are turned down, their axes say nothing of what is left to find.
    trial = trial._replace(sketch=replace(best, projection=None))
    is_enough = (is_crowded and not trial.needs_whole_sample) or trial.is_plain()
    return trial.accepted() if is_enough else None


def _unless_noise_was_cut(trial: "_Trial", sketcher: Sketcher, plan: Plan) -> Shortcut | None:
    """Standardising shrinks the columns that hold groups, and k-means may cut the others instead.

    Many such cuts look plain too. A restart with those columns turned down then explains far more.
    Or else it leaves close clusters that differ a little in many columns, for the pool to judge.
    """
    sketch = trial.sketch
    if sketch.scaling.name != "standard":
        return trial.accepted()
    is_crowded = sketcher.c > config.FULL_POOL_CLUSTERS
    best = _best(sketcher, [sketch])
    if best.information() > config.RESTART_GAIN * sketch.information():
        trial = _Trial.of(best, sketcher, plan)._replace(sketch=replace(best, projection=None))
        if not (is_crowded or trial.is_plain()):
            return None
    likeliest = trial.found.likeliest
    are_weak = np.median(trial.sketch.shares[trial.found.kept]) < config.NOISE_COLUMN
    is_close = np.median(clearances(trial.space, likeliest).min(axis=1)) < config.CLEAR
    return None if are_weak and is_close and not is_crowded else trial.accepted()


def plain_number(
    table: Table, draw: Draw, plan: Plan, rng: np.random.Generator
) -> dict[int, float] | None:
    """Rate each number of clusters as `rate_numbers` does, if a sketch leaves no doubt."""
    most = table.data.n_clusters
    sketcher = Sketcher(table, draw, most + 1, density_of(table, draw), rng)
    as_lasso = replace(plan, method=CMeans(Hard(), Lasso(None)), seeding=None, relax=True)
    if most <= config.FULL_POOL_CLUSTERS and not _is_worth_trying(sketcher, as_lasso):
        return None
    units = _units(sketcher, plan)
    if not units:
        return None
    plan.progress("search")
    scaling = of_table(table, units[0])
    stats = sketcher(scaling).stats[0]
    tree = merge_tree(stats.means, stats.mass)
    c = tree.plain_number(int(np.count_nonzero(stats.mass)) - 1)
    is_crowded = c > config.FULL_POOL_CLUSTERS
    if is_crowded or (c and _is_plain(replace(sketcher, c=c), scaling, as_lasso)):
        return tree.odds_against(c, most)
    return None


def _is_plain(sketcher: Sketcher, scaling: Scaling, plan: Plan) -> bool:
    trial = _Trial.of(sketcher(scaling), sketcher, plan)
    return trial.is_plain() and clearances(trial.space, trial.found.likeliest).min() > config.NO_CUT


class _Trial(NamedTuple):
    sketch: Sketch
    space: Space
    found: Selected

    @classmethod
    def of(cls, sketch: Sketch, sketcher: Sketcher, plan: Plan) -> "_Trial":
        space = _narrow_space(sketcher, sketch, plan)
        return cls(sketch, space, selected(sketch, space, sketcher.table, plan))

    @property
    def needs_whole_sample(self) -> bool:
        """Whether strays, curves or precision call for the scalings of a whole sample."""
        space = self.space
        return bool(space.strays.any() or space.shapes.strains_float32 or space.asinh)

    def is_plain(self) -> bool:
        strains = self.space.shapes.strains_float32 and self.sketch.rows.dtype == "float32"
        return not strains and is_plain(self.sketch, self.space, self.found.likeliest)

    def accepted(self) -> Shortcut:
        """Rows that look like strays in the sample belong to groups that the sketch has found."""
        space = replace(self.space, finds_strays=False) if self.space.strays.any() else self.space
        return Shortcut(space, [self.found.candidate])


def crowded(problem: Problem, plan: Plan, c: int, rng: np.random.Generator) -> Candidate:
    """Search for more clusters than a pool can afford, under the scalings of a whole sample."""
    space = problem.space.inliers
    table = _without_strays(problem)
    density = density_of(table, space.sample.draw)
    may_round = not space.shapes.strains_float32
    sketcher = Sketcher(table, space.sample.draw, c, density, rng, may_round)
    suitable = [name for name in space.suitable_scalings() if name != "local"]
    by_curve: dict[str | None, list[Sketch]] = {}
    for name in suitable if plan.scaling == "auto" else [plan.scaling]:
        plan.progress("search")
        curve = name if name in ("asinh", "log") else None
        by_curve.setdefault(curve, []).append(sketcher(space.scaled(name).scaling.widened(table)))
    sketches = [_best(sketcher, tried) for tried in by_curve.values()]
    found = [selected(sketch, space, table, plan).candidate for sketch in sketches]
    if len(found) == 1:
        return found[0]
    # Only ranks can compare fits under different curves.
    return found[dependence(space, np.array([x.labels for x in found]), c).nats.argmax()]


def _textbook(sketcher: Sketcher, plan: Plan, n: int) -> Shortcut:
    plan.progress("search")
    table = sketcher.table
    sketch = sketcher(of_table(table, None), plan.n_init)
    space = _narrow_space(sketcher, sketch, plan)
    if space.shapes.strains_float32 and sketch.rows.dtype != table.data.device.widest:
        precise = replace(sketcher, table=table.widened(), may_round=False)
        sketch = precise(sketch.scaling, plan.n_init)
    return Shortcut(space, textbook(sketch, space, table, n))


def _is_worth_trying(sketcher: Sketcher, plan: Plan) -> bool:
    """On a small table the right answer comes before time, and a given bound follows sparcl."""
    data = sketcher.table.data
    n_values = data.n_rows * data.transform.width
    is_small = sketcher.draw.is_whole and n_values < config.SHORTCUT_VALUES
    rule = plan.method.weight_rule if isinstance(plan.method, CMeans) else Lasso(None)
    has_bound = isinstance(rule, L1Bound) and rule.bound is not None
    # Of very few rows and very many columns, the axes would take more memory than the table.
    is_flat = sketcher.c * data.transform.width > max(config.SHORTCUT_AXES, n_values / 100)
    is_numeric = sketcher.density == 1 and data.categories is None
    return sketcher.c > 1 and is_numeric and not (is_small or is_flat or has_bound)


def _units(sketcher: Sketcher, plan: Plan) -> list[str | None]:
    """Return the scalings to sketch under, likeliest first. They must need no sample."""
    if plan.scaling != "auto":
        return [plan.scaling] if plan.scaling in ("standard", None, "damped") else []
    if sketcher.density < 1:
        return ["damped", None]
    table = sketcher.table
    std = table.std[table.varying]
    if std.max() <= config.SAME_SPREAD * std.min():
        return [None]
    low, middle, high = np.quantile(std, [0.1, 0.5, 0.9])
    shares_unit = middle <= config.SAME_SPREAD * low or high <= config.SHARED_UNIT * low
    return [None, "standard"] if shares_unit else ["standard", None]


def _narrow_space(sketcher: Sketcher, sketch: Sketch, plan: Plan) -> Space:
    """Return the sample in the columns that a sketch explains best."""
    table = sketcher.table
    draw = sketcher.draw
    at = np.argsort(-sketch.explained.round(4), kind="stable")[: config.SHORTCUT_COLUMNS]
    embedding = None
    if len(at) < len(table.varying):
        is_read = sketch.rows.index is draw.index
        embedding = sketch.embedding(sketch.rows if is_read else table.data.host_subset(draw.index))
    sample = read_sample(table, draw, at, sketcher.density, embedding, needs_lengths=False)
    return Space(sample, sketcher.c, finds_strays=plan.ignores_strays)


def _best(sketcher: Sketcher, tried: list[Sketch]) -> Sketch:
    """Start again with the noise columns turned down, and return the sketch that explains most."""
    best = max(tried, key=Sketch.information)
    # Without a standardised one, all columns spread alike, or the caller has fixed their units.
    even = next((x for x in tried if x.scaling.name in STANDARDISED), tried[0]).scaling
    for _ in range(config.RESTARTS if sketcher.density == 1 else 0):
        if np.quantile(best.shares, 0.25) > config.NOISE_COLUMN:
            break
        again = sketcher(even.rescaled(np.maximum(best.shares, 1e-6) ** -0.5))
        has_gained = again.information() > config.RESTART_GAIN * best.information()
        best = max([best, again], key=Sketch.information)
        if not has_gained:
            break
    return best


def _without_strays(problem: Problem) -> Table:
    """Describe the table anew, without rows that lie as far out as the sample's strays."""
    table = problem.table
    space = problem.space
    if not space.strays.any():
        return table
    return redescribed(table, table.data.weights_times(problem.is_tame))
