"""What a fit hands to its estimator, in both families. All of it is small and on the host."""

from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

from ._backend import Host
from ._rows.frame import Frame
from ._rows.rows import Rows
from ._rows.survey import Survey
from ._rows.tally import Kernel, Tally, order_of_appearance


class Model(Protocol):
    """What `predict` needs. Each method returns a kernel for the blocks of some rows."""

    @property
    def frame(self) -> Frame: ...

    @property
    def centers(self) -> Host: ...

    def reordered(self, order: Host) -> Self: ...

    def labels(self, rows: Rows) -> Kernel:
        """(n,) clusters."""

    def distances(self, rows: Rows) -> Kernel:
        """(n, c) fitted distances."""

    def memberships(self, rows: Rows) -> Kernel:
        """(n, c) memberships or typicalities."""


@dataclass(frozen=True)
class Clusters:
    """The hard partition in the caller's units, which summaries are made from."""

    mass: Host  # (c,): rows, or their total weight
    means: Host  # (c, all columns)
    std: Host  # (all columns,), over all rows
    support: Host  # (all columns,): the mask of those kept

    @classmethod
    def of(
        cls, survey: Survey, counted: Tally, support: Host, order: Host | slice = slice(None)
    ) -> Self:
        std = over_all_columns(survey, survey.frame, survey.frame.scale)
        return cls(counted.mass[order], counted.in_units(survey)[order], std, support)


@dataclass(frozen=True)
class Result:
    model: Any
    rows: Rows  # the training rows in the model's frame
    clusters: Clusters
    attributes: dict[str, Any]
    converged: bool
    apart: bool = True  # False if the caller's m let soft centres run together


def numbering(model: Model, rows: Rows, by_appearance: bool) -> Host:
    """Return the order of the clusters: as given, or by first appearance."""
    c = len(model.centers)
    return order_of_appearance(rows, model.labels(rows), c) if by_appearance else np.arange(c)


def over_all_columns(survey: Survey, frame: Frame, values: Host) -> Host:
    """Spread values (..., frame.width) over the caller's columns, with zeros elsewhere."""
    spread = np.zeros((*values.shape[:-1], len(survey.mean)), values.dtype)
    spread[..., frame.columns] = values
    return spread


def importances(gain: Host, kept: Host) -> Host:
    """Return shares of the gain that sum to 1, and are positive exactly on the kept columns."""
    top = gain[kept].max()
    graded = np.maximum(gain / top, 1e-6) if top > 1e-10 else np.ones(len(gain))
    return graded * kept / (graded @ kept)
