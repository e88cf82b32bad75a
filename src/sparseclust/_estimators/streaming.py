"""`partial_fit` after its first batch: add to the sums, and now and then search a sample anew."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _fit
from .._array.device import to_host
from .._array.threads import own_threads
from .._families.results import Fitted
from .._families.seeding import GivenCenters
from .._input.columns import Reader
from .._input.containers import Input, read_input
from .._stream import review
from .._stream.reservoir import Reservoir
from .._stream.review import Past, Stream
from .._stream.update import Previous, updated, widened

if TYPE_CHECKING:
    from .base import BaseClusterer


def started(model: "BaseClusterer", given: Input) -> Stream:
    with given.data.device.computing():
        return Stream(Reservoir.for_rows_like(given, model.n_clusters_).plus(given))


def continued(model: "BaseClusterer", X: Any, sample_weight: Any) -> Any:
    """Return a copy of the model with the batch added."""
    given = model._read(X, sample_weight, knows_all_levels=False)
    if model._running is None:
        raise ValueError(
            "This model lacks the sums that partial_fit adds to: it was saved by release "
            "0.1.0, or fitted with full covariances. Fit it again."
        )
    plan = model._plan()
    if plan.n_clusters not in (None, model.n_clusters_):
        raise ValueError(
            f"n_clusters is {plan.n_clusters}, but the fit so far has {model.n_clusters_}. "
            "Call fit to start again."
        )
    old = Previous(
        model._model,
        model._clusters,
        widened(model._running, model._clusters),
        model.evidence_,
        to_host(model.objective_history_),
        getattr(model, "l1_bound_", None),
    )
    with given.data.device.computing(), own_threads():
        fitted = updated(old, given.data, given.mean_weight, plan)
        stream = model._stream or Stream(
            Reservoir.for_rows_like(given, model.n_clusters_),
            Past(old.running, old.clusters, model._schema),
        )
        stream = replace(stream, reservoir=stream.reservoir.plus(given))
        assert fitted.running is not None
        if stream.is_due(fitted.running):
            return _reviewed(model, fitted, stream.with_past(given), given, X)
        return _with_stream(model._holding(fitted, given), stream)


def _reviewed(model: "BaseClusterer", summed: Fitted, stream: Stream, given: Input, X: Any) -> Any:
    """Take the sample's fit if it is another, or of every row. Otherwise the sums know better."""
    running = summed.running
    assert running is not None
    schema = model._schema
    rows, weights = stream.reservoir.sample()
    table = rows.as_table(schema)
    sample = read_input(table, None, None, weights, model.categorical_features, schema.names)
    sample = sample.under(sample.schema.ignoring(review.known_labels(schema)))
    plan = model._plan()
    if plan.given_centers is not None:  # they have served; go on from the present ones
        plan = replace(plan, seeding=GivenCenters(summed.centers[:, schema.starts]))
    with model._job_on(sample, plan) as job:
        fitted = next(_fit.fit(job.bench, job.plan, job.rng))
    new = job.blank(fitted.reading)
    new._precision = model._precision
    before = replace(summed, data=_read_again(model, summed, table).data).labels()
    order, is_same = review.matched(before, fitted.labels(), len(fitted.centers))
    fitted = fitted.reordered(order)
    is_same = is_same and len(order) == model.n_clusters_ and _are_seen_alike(fitted, summed)
    is_same = is_same and review.reads_alike(new._schema, schema)
    was_alarm = not review.has_doubled(running)
    stream = replace(stream, false_alarms=stream.false_alarms + was_alarm if is_same else 0)
    if is_same and not stream.is_whole:
        summed = replace(summed, running=replace(running, added_mass=0.0, unlike_mass=0.0))
        if not stream.is_redrawn:
            clusters = replace(summed.clusters, touching=fitted.clusters.touching)
            summed = replace(summed, clusters=clusters, evidence=fitted.evidence)
        return _with_stream(model._holding(summed, given), stream)

    fitted = review.for_whole_stream(fitted, running, stream.reservoir.mass)
    objective = fitted.history[-1]
    if job.plan.request.is_textbook:
        objective *= fitted.clusters.mass.sum() / len(rows)  # a sum of squares
    batch = _read_again(new, fitted, X)
    fitted = replace(
        fitted,
        data=batch.data,
        history=np.r_[summed.history[:-1], objective],
        clusters=replace(fitted.clusters, is_weighted=summed.clusters.is_weighted),
    )
    return _with_stream(new._holding(fitted, given), stream)


def _are_seen_alike(a: Fitted, b: Fitted) -> bool:
    first, second = (x.model.transform for x in (a, b))
    return first.metric == second.metric and first.curved.any() == second.curved.any()


def _read_again(model: "BaseClusterer", fitted: Fitted, X: Any) -> Input:
    """Read rows that have been accepted, so with no error and no warning."""
    return model._read_for(fitted.model, X, None, Reader.lenient(model._schema))


def _with_stream(model: Any, stream: Stream) -> Any:
    model._stream = stream
    return model
