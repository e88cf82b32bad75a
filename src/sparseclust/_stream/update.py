"""One more batch: add its sums, and fit the model to the sums."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._array.device import Host
from .._array.ops import TINY
from .._data.column_stats import checked
from .._data.dataset import Dataset
from .._data.transform import Transform
from .._families.from_sums import FromSums, StreamSums
from .._families.plan import Plan
from .._families.raw_means import showing
from .._families.results import Clusters, Fitted
from .._families.running import Running, Tally
from .._methods.feature_weights import L1Bound
from .._methods.memberships import Hard
from .._methods.models import CenterModel, CMeansModel, MixtureModel
from .._numerics.trimming import FEWEST_ROWS
from . import batch

_DRIFT_NOISE = 1e-3  # of a variance, added to a squared standard error
_DRIFT_Z = 4.0  # standard errors beyond the largest of so many, from which a batch is unlike


class Previous(NamedTuple):
    """What an estimator holds of the batches so far."""

    model: CenterModel
    clusters: Clusters
    running: Running
    evidence: float
    history: Host
    l1_bound: float | None


def updated(old: Previous, data: Dataset, weight: float, plan: Plan) -> Fitted:
    """Add checked rows, whose mean `sample_weight` is `weight`."""
    running = old.running
    if data.holds_counts:
        data.subset(np.arange(min(data.n_rows, 4))).to_host()  # refuses normalised rows
    data = checked(data).through(running.transform)
    if weight != running.weight_unit:
        data = replace(data, weights=data.weights_times(weight / running.weight_unit))
    columns = old.model.transform.columns
    old_model = old.model.on_transform(running.transform.select(columns))
    trims = plan.request.trims and not data.holds_counts
    running = _added(running, data, old_model, trims)
    if old.l1_bound is not None:  # a bound that was chosen holds until the next search
        plan = replace(plan, method=replace(plan.method, weight_rule=L1Bound(old.l1_bound)))
    sums = StreamSums(running, old.running.clusters.within[columns], data.categories)
    new = plan.family.from_sums(sums, old_model, plan)
    return _reported(old, running, new, data.through(new.model.transform))


def widened(running: Running, clusters: Clusters) -> Running:
    """Before the second batch, add the columns that the fit left aside, and the caller's units."""
    if running.shown is not None:
        return running
    p = len(clusters.std)
    shown = Tally.of(clusters.stats, clusters.std**2)
    running = replace(running, shown=shown, raw=clusters.raw)
    own = running.transform
    if own.width == p:
        return running
    constant = shown.pooled.means[0] * (not own.unit_rows)
    transform = Transform(np.arange(p), constant, np.full(p, np.median(own.scale))).overlay(own)

    means = (shown.means - constant) / transform.scale * (not own.unit_rows)
    scatter = shown.scatter / transform.scale**2 * (not own.unit_rows)

    def wide(values: Any, fill: Any) -> Any:
        if values is None:
            return None
        found = np.full((*values.shape[:-1], p), fill)
        found[..., own.columns] = values
        return found

    def wide_tally(tally: Tally) -> Tally:
        cells = tally.cells
        if tally.stats.known is not None:
            cells = np.broadcast_to(shown.cells, shown.means.shape).copy()
            cells[:, own.columns] = tally.cells
        return Tally(tally.mass, cells, wide(tally.means, means), wide(tally.scatter, scatter))

    return replace(
        running,
        transform=transform,
        clusters=wide_tally(running.clusters),
        soft=running.soft and wide_tally(running.soft),
        floor=wide(running.floor, np.median(running.floor)),
        spread=wide(running.spread, 1.0),
        frozen=None if running.frozen is None else wide(running.frozen, np.median(running.frozen)),
    )


def _added(running: Running, data: Dataset, model: CenterModel, trims: bool) -> Running:
    assert running.shown is not None
    old = running.clusters
    nearest = batch.Nearest.under(model, old, trims)
    is_soft = isinstance(model, MixtureModel) or not isinstance(model.membership, Hard)
    found = batch.summed(data, nearest, model if is_soft else None)
    n_strays = (data.mass - found.hard.mass.sum()) * data.n_counted / data.mass
    is_unlike = n_strays > min(FEWEST_ROWS - 0.5, data.n_counted / 3) or _is_unlike(old, found.hard)
    raw = running.raw
    if raw is not None:
        share = found.hard.mass / np.maximum(running.shown.mass + found.hard.mass, TINY)
        raw = raw + (batch.raw(data, nearest) - raw) * share[:, None]
    row_masses = [running.row_mass, data.mass / data.n_effective]
    return replace(
        running,
        clusters=old.plus(found.hard),
        soft=running.soft and found.soft and running.soft.plus(found.soft),
        shown=running.shown.plus(batch.shown(data, nearest, running.shown.pooled.means[0], found)),
        raw=raw,
        row_mass=float(np.average(row_masses, weights=[old.mass.sum(), data.mass])),
        n_batches=running.n_batches + 1,
        added_mass=running.added_mass + data.mass,
        unlike_mass=running.unlike_mass + data.mass * is_unlike,
    )


def _is_unlike(old: Tally, new: Tally) -> bool:
    """Tell whether a batch's means, spread or missing cells are off beyond chance."""
    variance = np.maximum(old.within, old.within.mean()) + TINY
    rows = old.cells * new.cells / np.maximum(old.cells + new.cells, TINY)
    # Centres move a little with every batch, which a long one would show.
    moved = (new.means - old.means) ** 2 / variance / (1 / np.maximum(rows, TINY) + _DRIFT_NOISE)
    noise = 1 / (new.mass.sum() + TINY) + 1 / old.mass.sum() + _DRIFT_NOISE / 4
    widened = np.maximum(new.within - old.within, 0) / variance
    known, still_known = (x.cells.sum(axis=0) / (x.mass.sum() + TINY) for x in (old, new))
    off = max(
        moved.max(), widened.max() ** 2 / (4 * noise), 4 * (known - still_known).max() ** 2 / noise
    )
    return bool(off > 2 * math.log(old.means.size) + _DRIFT_Z**2)


def _reported(old: Previous, running: Running, new: FromSums, data: Dataset) -> Fitted:
    shown = running.shown
    assert shown is not None
    clusters = replace(
        old.clusters,
        mass=shown.mass,
        means=shown.means,
        std=np.sqrt(shown.pooled.within),
        support=new.importances > 0,
        known=shown.stats.known,
    )
    transform = running.transform
    is_mean = transform.unit_rows | (transform.curved & isinstance(new.model, CMeansModel))
    objective = new.objective
    if isinstance(new.model, MixtureModel):
        objective = new.model.mean_log_density(data)
    settings = dict(new.settings)
    fitted = Fitted(
        model=new.model,
        data=data,
        clusters=clusters,
        centers=np.where(is_mean, shown.means, transform.inverse(new.centers)),
        importances=new.importances,
        history=np.r_[old.history, objective],
        converged=True,
        weights=settings.pop("weights", None),
        settings=settings,
        evidence=old.evidence,
        running=running,
    )
    return fitted if running.raw is None else showing(fitted, running.raw)
