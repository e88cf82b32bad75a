"""When a stream's sample is searched anew, and what becomes of the result."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import linear_sum_assignment

from .._array.device import Host
from .._families.results import Clusters, Fitted
from .._families.running import Running
from .._input import labels
from .._input.containers import Input
from .._input.schema import Schema
from .._numerics.partitions import adjusted_rand
from .redrawn import redrawn
from .reservoir import Reservoir
from .rows import Rows

_UNLIKE = 1 / 128  # the share of the stream, in batches unlike the rest, that earns a search
_SAME = 0.9  # the ARI from which a search has found the groups that the sums hold


class Past(NamedTuple):
    """A model whose rows are not in the sample."""

    running: Running
    clusters: Clusters
    schema: Schema


@dataclass(frozen=True)
class Stream:
    """What `partial_fit` holds besides the sums. It has users' rows, so it is never stored."""

    reservoir: Reservoir
    past: Past | None = None  # until rows have been drawn for it
    is_redrawn: bool = False
    false_alarms: int = 0  # searches that found nothing new. Each doubles the wait for the next

    @property
    def is_whole(self) -> bool:
        return self.reservoir.rate == 1 and not self.is_redrawn

    def is_due(self, running: Running) -> bool:
        wait = _UNLIKE * 2**self.false_alarms * running.clusters.mass.sum()
        return has_doubled(running) or running.unlike_mass >= wait

    def with_past(self, given: Input) -> Self:
        """Let drawn rows stand for the past. A batch shows what its sums do not."""
        if self.past is None:
            return self
        running, clusters, schema = self.past
        n = round(running.n_effective)
        mass = running.clusters.mass.sum() * running.weight_unit
        reservoir, _, keys = self.reservoir.offered(n, mass)
        data = given.given
        some = data.counted(np.arange(min(data.n_counted, reservoir.capacity)))
        like = Rows.of(given, some, reservoir.is_sparse).at(np.arange(len(keys)) % len(some))
        rows = redrawn(running, clusters, schema, like)
        reservoir = reservoir.holding(rows, np.full(len(keys), mass / n), keys)
        return replace(self, reservoir=reservoir, past=None, is_redrawn=True)


def has_doubled(running: Running) -> bool:
    return bool(running.added_mass >= 0.499 * running.clusters.mass.sum())


def known_labels(schema: Schema) -> dict[int, str]:
    """Return the columns that only their values gave away. A sample may be too thin to show it."""
    found = (
        j for j, reason in schema.ignored.items() if reason in (labels.IDENTIFIER, labels.DATES)
    )
    numbers = (j for j in found if j not in schema.categories and not labels.named(schema.name(j)))
    return {j: schema.ignored[j] for j in numbers}


def matched(old: Host, new: Host, c: int) -> tuple[Host, bool]:
    """Order c new clusters so that they keep the old numbers. Tell whether they are the same."""
    shared = np.zeros((max(c, old.max() + 1), c))
    np.add.at(shared, (old, new), 1)
    order = linear_sum_assignment(shared[:c], maximize=True)[1]
    either = shared.sum(axis=1)[:c] + shared.sum(axis=0)[order]
    has_each = (3 * shared[np.arange(c), order] >= either).all()
    return order, bool(has_each and adjusted_rand(old, new) >= _SAME)


def reads_alike(a: Schema, b: Schema) -> bool:
    def told(x: Schema) -> tuple[object, ...]:
        levels = {j: len(category.levels) for j, category in x.levelled.items()}
        return levels, x.left_out, x.unrelated, x.missing_codes, x.counts is None

    return told(a) == told(b)


def for_whole_stream(fitted: Fitted, old: Running, mass: float) -> Fitted:
    """Scale a fit of the sample up to the stream's weight. It is no surer for that."""
    assert fitted.running is not None
    total = mass / old.weight_unit
    factor = total / fitted.clusters.mass.sum()
    known = fitted.clusters.known
    running = replace(
        fitted.running,
        clusters=fitted.running.clusters.times(factor),
        soft=fitted.running.soft and fitted.running.soft.times(factor),
        weight_unit=old.weight_unit,
        row_mass=total / fitted.data.n_effective,
        n_batches=old.n_batches,
    )
    clusters = replace(
        fitted.clusters,
        mass=fitted.clusters.mass * factor,
        known=None if known is None else known * factor,
    )
    return replace(fitted, running=running, clusters=clusters)
