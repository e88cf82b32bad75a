"""One pass over every column for the size and mean of each cluster, and other final passes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from .._arrays import download, one_hot
from .._backend import Array, Host, to_host
from .blocks import Block
from .frame import bend
from .rows import Rows, Sums
from .survey import Survey

Kernel = Callable[[Block], Array]


@dataclass(frozen=True)
class Tally:
    """Clusters' total weights (c,) and means (c, p), over the columns of the survey's frame."""

    mass: Host
    means: Host

    def explained(self) -> Host:
        """Return the share of each column's variance that lies between the clusters."""
        share = self.mass / self.mass.sum()
        return share @ (self.means - share @ self.means) ** 2

    def in_units(self, survey: Survey) -> Host:
        """Return the means of all the caller's columns, in the caller's units."""
        means = np.tile(survey.mean, (len(self.mass), 1))
        filled = np.flatnonzero(self.mass > 0)
        means[np.ix_(filled, survey.frame.columns)] = survey.frame.backward(self.means[filled])
        return means


def tally(survey: Survey, rows: Rows, members: Kernel) -> Tally:
    """Add up all columns by the memberships (c, n) that a kernel gives to the blocks of `rows`."""
    frame, xp = rows.frame, rows.place.xp
    columns = rows.place.put(survey.frame.locate(frame), "int64")
    curve = [rows.put(values) for values in frame.maps()[2:]]
    narrower = frame.width < survey.frame.width

    def kernel(block: Block) -> Sums:
        seen = block.select(columns) if narrower else block
        weighted = block.weigh(members(seen.mapped(bend, *curve) if curve else seen))
        return xp.sum(weighted, axis=-1), block.sums(weighted)

    mass, sums = (download(x) for x in (survey.rows if narrower or curve else rows).sum(kernel))
    return Tally(mass, sums / np.where(mass > 0, mass, 1)[:, None])


def indicators(labels: Kernel, c: int, like: Array) -> Kernel:
    return lambda block: one_hot(labels(block), c, like)


def order_of_appearance(rows: Rows, labels: Kernel, c: int) -> Host:
    """Return the clusters in the order in which their first rows come; empty ones last."""
    return np.argsort(np.min(rows.each(partial(_first_rows, labels, c)), axis=0), kind="stable")


def _first_rows(labels: Kernel, c: int, rows: Rows) -> Host:
    first, start = np.full(c, np.inf), rows.first_row
    for block in rows.blocks():
        seen, at = np.unique(to_host(labels(block)), return_index=True)
        first[seen] = np.minimum(first[seen], start + at)
        start += block.n_rows
        if np.isfinite(first).all():
            break
    return first
