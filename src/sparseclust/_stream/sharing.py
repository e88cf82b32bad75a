"""Which part each row of a batch is added to: the nearest, or a new one if the batch shows any."""

import numpy as np

from .._array.device import Host
from .._array.ops import TINY
from .._data.dataset import Dataset
from .._families.running import Running, Tally
from .._methods.memberships import Hard
from .._methods.models import CMeansModel, MixtureModel, Model
from . import new_groups
from .batch import Batch, Parts, summed

_STREAM_REACH = 5.0  # radii of a cluster beyond the farthest centre, from which a row is a stray
_NEW_GROUP_COLUMNS = 256  # of those kept, and as many of those that have changed


def shared_out(
    data: Dataset, running: Running, model: Model, trims: bool, is_due: bool
) -> tuple[Parts, Batch]:
    """Add up a batch by parts. New groups are looked for if it is unlike the rest, or `is_due`."""
    tally = running.parts
    parts = _present_parts(running, model, trims)
    is_soft = isinstance(model, MixtureModel) or not isinstance(model.membership, Hard)
    soft = model if is_soft else None
    found = untrimmed = summed(data, parts, soft)
    if data.mass - found.parts.mass.sum() > min(new_groups.FEWEST_ROWS - 0.5, data.mass / 3):
        untrimmed = summed(data, parts._replace(reach=np.inf), None)
    surprise = new_groups.surprise(tally, untrimmed.parts)
    if surprise.max() <= 1 and not is_due:
        return parts, found

    unlike = _strongest(surprise * (is_due | (surprise > 0.5)))
    columns = np.union1d(unlike, _strongest(parts.weights * tally.pooled.within))
    fresh = new_groups.new_centers(data, running, columns)
    if not len(fresh):
        return parts, found
    centers = np.r_[running.groups.means, np.tile(tally.pooled.means, (len(fresh), 1))]
    centers[-len(fresh) :, columns] = fresh
    even = np.full(len(centers), tally.mass.mean())
    weights = new_groups.telling_weights(
        running, Tally(even, even[:, None], centers, tally.scatter)
    )
    parts = Parts(centers, weights, np.pad(parts.shares, (0, len(fresh))), parts.reach)
    return parts, summed(data, parts, soft)


def _present_parts(running: Running, model: Model, trims: bool) -> Parts:
    """While every part is a cluster, rows go where the model sends them."""
    tally = running.parts
    within = tally.within
    reach = _STREAM_REACH * np.sqrt(within.sum() + 3 * within.max() + TINY) if trims else np.inf
    reach = float(reach)
    shares = tally.mass * (running.owners >= 0) / tally.mass.sum()
    if len(running.owners) > len(model.centers):
        groups = running.groups
        return Parts(groups.means, new_groups.telling_weights(running, groups), shares, reach)
    model = model.on_transform(running.transform.select(model.transform.columns))
    centers = tally.means.copy()
    centers[:, model.transform.columns] = model.centers[running.owners]
    if isinstance(model, CMeansModel):
        weights = model.weights
    else:
        weights = (np.ptp(model.centers, axis=0) > 0) / model.variances
    return Parts(centers, model.transform.spread_out(weights, len(within)), shares, reach)


def _strongest(values: Host) -> Host:
    order = np.argsort(-values, kind="stable")
    return order[: min(_NEW_GROUP_COLUMNS, np.count_nonzero(values))]
