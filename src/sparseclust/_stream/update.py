"""One more batch: add its sums, let new groups earn clusters, and fit the model to the sums."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._array.device import Host
from .._array.ops import TINY
from .._data.cluster_stats import ClusterStats
from .._data.column_stats import checked
from .._data.dataset import Dataset
from .._data.transform import Transform
from .._families.from_sums import FromSums, StreamSums
from .._families.plan import Plan
from .._families.raw_means import showing
from .._families.results import Clusters, Fitted
from .._families.running import Running, Tally
from .._methods.feature_weights import L1Bound
from .._methods.models import CMeansModel, MixtureModel, Model
from .._search.sample import Sample
from .._search.space import Space
from .._selection.verdict import Verdict, verdict
from . import batch, new_groups
from .batch import Batch, Parts
from .sharing import shared_out

_DRAWN_ROWS = 1024
_JUDGED_COLUMNS = 48


class Previous(NamedTuple):
    """What an estimator holds of the batches so far."""

    model: Model
    clusters: Clusters
    running: Running
    evidence: float
    history: Host
    l1_bound: float | None


def updated(old: Previous, data: Dataset, weight: float, plan: Plan) -> Fitted:
    """Add checked rows, whose mean `sample_weight` is `weight`."""
    c = len(old.clusters.mass)
    running = old.running
    if running.shown is None:
        running = _ready(_widened(running, old.clusters), old.evidence, data.holds_counts)
    if data.holds_counts:
        data.subset(np.arange(min(data.n_rows, 4))).to_host()  # refuses normalised rows
    data = checked(data).through(running.transform)
    if weight != running.weight_unit:
        data = replace(data, weights=data.weights_times(weight / running.weight_unit))
    # A fit that showed no groups gets more looks, ever more seldom.
    is_due = old.evidence <= 0 and (running.n_batches + 1).bit_count() == 1
    trims = plan.request.trims and not data.holds_counts
    parts, found = shared_out(data, running, old.model, trims, is_due)
    columns = old.model.transform.columns
    old_model = old.model.on_transform(running.transform.select(columns))
    old_within = running.parts.within[columns]
    running = _added(running, data, parts, found)
    running, has_moved = _regrouped(running, c) if len(running.owners) > c else (running, False)

    clusters = running.parts.grouped(running.owners, c)
    if old.l1_bound is not None and not has_moved:  # a bound that was chosen holds for these groups
        plan = replace(plan, method=replace(plan.method, weight_rule=L1Bound(old.l1_bound)))
    sums = StreamSums(running, clusters, old_within, data.categories)
    new = plan.family.from_sums(sums, old_model, plan)
    model = new.model
    judged = Verdict(old.evidence, old.clusters.touching)
    if has_moved:
        judged = _verdict(running, new, c)
        if model.outlier_scale is not None:
            model = replace(
                model, outlier_scale=np.tile(np.median(model.outlier_scale, 1), (c, 1)).T
            )
    return _reported(old, running, new._replace(model=model), data.through(model.transform), judged)


def _ready(running: Running, evidence: float, holds_counts: bool) -> Running:
    """Add what the search for new groups needs."""
    least = running.floor
    if holds_counts:
        # A rare gene or word would lie many of its own deviations out in any row that has it.
        squares = running.transform.scale**2
        least = np.mean(running.parts.within * squares) / squares
    running = replace(
        running, slices=np.full(len(running.owners), evidence <= 0), least_noise=least
    )
    if evidence > 0:
        return running
    # What the search chose to cut one cloud by says nothing of the groups to come.
    spread = None if running.spread is None else np.ones(len(least))
    return replace(running, spread=spread, frozen=None, least_penalty=0.0, most_columns=None)


def _widened(running: Running, clusters: Clusters) -> Running:
    """Before the second batch, add the columns that the fit left aside, and the caller's units."""
    p = len(clusters.std)
    shown = Tally.of(ClusterStats(clusters.mass, clusters.means, clusters.known), clusters.std**2)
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
        parts=wide_tally(running.parts),
        soft=running.soft and wide_tally(running.soft),
        floor=wide(running.floor, np.median(running.floor)),
        spread=wide(running.spread, 1.0),
        frozen=None if running.frozen is None else wide(running.frozen, np.median(running.frozen)),
    )


def _added(running: Running, data: Dataset, parts: Parts, found: Batch) -> Running:
    k = len(parts.centers)
    slices = running.slices
    assert running.shown is not None
    assert slices is not None
    shown = batch.shown(data, parts, running.shown.pooled.means[0], found)
    row_masses = [running.row_mass, data.mass / data.n_effective]
    raw = running.raw
    if raw is not None:
        raw = np.pad(raw, [(0, 0), (0, k - raw.shape[1]), (0, 0)])
        mass = running.shown.padded(k).mass + found.parts.mass
        raw += (batch.raw(data, parts) - raw) * (found.parts.mass / np.maximum(mass, TINY))[:, None]
    return replace(
        running,
        parts=running.parts.padded(k).plus(found.parts),
        owners=np.r_[running.owners, np.full(k - len(running.owners), -1)],
        slices=np.pad(slices, (0, k - len(slices))),
        soft=running.soft and found.soft and running.soft.plus(found.soft),
        shown=running.shown.padded(k).plus(shown),
        raw=raw,
        row_mass=float(np.average(row_masses, weights=[running.parts.mass.sum(), data.mass])),
        n_batches=running.n_batches + 1,
    )


def _regrouped(running: Running, c: int) -> tuple[Running, bool]:
    fused, owners, has_moved = new_groups.regrouped(running, c)
    assert running.shown is not None
    k = len(owners)
    parts = running.parts.grouped(fused, k)
    return replace(
        running,
        parts=parts,
        owners=owners,
        slices=np.isin(np.arange(k), fused[np.asarray(running.slices)]),
        soft=running.soft and (parts.grouped(owners, c) if has_moved else running.soft),
        shown=running.shown.grouped(fused, k),
        raw=_grouped_raw(running, fused, k),
    ), has_moved


def _grouped_raw(running: Running, owners: Host, k: int) -> Host | None:
    if running.raw is None or running.shown is None:
        return None
    members = (owners == np.arange(k)[:, None]) * running.shown.mass
    return members @ running.raw / np.maximum(members.sum(axis=1, keepdims=True), TINY)


def _verdict(running: Running, new: FromSums, c: int) -> Verdict:
    """No batch may hold all groups, so judge rows that are drawn from the parts' sums."""
    at = np.sort(np.argsort(-new.importances, kind="stable")[:_JUDGED_COLUMNS])
    parts = running.parts.select(at)
    counts = parts.mass * min(_DRAWN_ROWS / parts.mass.sum(), 1)
    counts = np.maximum(counts, np.minimum(parts.mass, 20)) * (running.owners >= 0)
    own = np.repeat(np.arange(len(counts)), counts.round().astype(int))
    noise = np.random.default_rng(0).standard_normal((len(own), len(at)))
    X = parts.means[own] + noise * np.sqrt(parts.within + 1e-6 * parts.pooled.within + TINY)
    return verdict(Space(Sample.of(X, len(new.weights)), c), running.owners[own], "standard")


def _reported(
    old: Previous, running: Running, new: FromSums, data: Dataset, judged: Verdict
) -> Fitted:
    assert running.shown is not None
    c = len(new.centers)
    shown = running.shown.grouped(running.owners, c)
    clusters = replace(
        old.clusters,
        mass=shown.mass,
        means=shown.means,
        std=np.sqrt(shown.pooled.within),
        support=new.importances > 0,
        touching=judged.touching,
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
        evidence=judged.evidence,
        running=running,
    )
    raw = _grouped_raw(running, running.owners, c)
    return fitted if raw is None else showing(fitted, raw)
