"""The mixtures that a grouping of the sample leads to."""

from dataclasses import replace

import numpy as np

from .._array.device import Host
from .._methods.ebic import Ebic, Keep, Selection
from .._methods.tmixture import TMixture
from .candidates import Candidate
from .mixtures import MixtureFit, as_mixture, fit_mixtures, nearness, variance_floor
from .plan import Plan
from .space import Scaled, Space

_SHARED_UNITS = (None, "damped", "log")


class MixtureFitter:
    """Fits mixtures to the whole sample, strays included, in the units of the other rows."""

    def __init__(self, space: Space, plan: Plan, method: TMixture, c: int) -> None:
        self.space = space
        self.plan = plan
        self.method = method
        self.c = c
        self.start_weights = nearness(space) * ~space.strays
        self.selection = plan.selection
        self.may_narrow = plan.means_penalty is not None and isinstance(self.selection, Ebic)

    def on(
        self,
        name: str | None,
        starts: dict[str, Host],
        selection: Selection | None = None,
        pooled_floor: float = 0.0,
    ) -> list[MixtureFit]:
        return self.fit(self.space.with_strays(name), starts, selection, pooled_floor)

    def fit(
        self,
        scaled: Scaled,
        starts: dict[str, Host],
        selection: Selection | None = None,
        pooled_floor: float = 0.0,
    ) -> list[MixtureFit]:
        self.plan.progress("search")
        floor = np.maximum(variance_floor(self.space.inliers, scaled.scaling, self.c), pooled_floor)
        selection = selection or self.selection
        return fit_mixtures(
            scaled, floor, self.method, selection, starts, self.start_weights, self.c
        )

    def from_candidates(
        self, found: list[Candidate], more: dict[str, Host] | None = None
    ) -> list[Candidate]:
        """Return mixtures from k-means fits, plainest first, as they label the rows but strays."""
        starts = {f"{x.start} {i}": self._with_strays(x.labels) for i, x in enumerate(found)}
        fits = self.on("standard", starts | (more or {}))
        fits.sort(key=lambda fit: -round(fit.objective, 3))
        all_columns = []
        for candidate, labels in zip(found, starts.values(), strict=True):
            if candidate.spans_all_columns:
                all_columns.append(
                    as_mixture(candidate, self.method, self.selection, self.space.n_rows)
                )
            elif self.may_narrow:
                fits += self._like(candidate, labels)
        kept_rows = ~self.space.strays
        mixtures = [fit.candidate for fit in fits]
        mixtures = [replace(x, distances=x.distances[:, kept_rows]) for x in mixtures] + all_columns
        # The score has seen no partition with an empty cluster, and may rate one highly.
        return [x for x in mixtures if len(np.unique(x.labels)) == self.c] or mixtures

    def _like(self, candidate: Candidate, labels: Host) -> list[MixtureFit]:
        """Follow a candidate's columns and scaling, where the free mixture might leave them."""
        name = candidate.scaling.name if self.plan.scaling == "auto" else "standard"
        name = "standard" if name == "local" else name
        start = {candidate.start: labels}
        kept = candidate.weights > 0
        fits = []
        if name == "asinh":
            fits += self.on(name, start)
        if name in ("standard", "asinh") and not kept.all():
            # Correlated noise that leans a little towards the groups would otherwise take over.
            fits += self.on(name, start, Ebic(kept))
        if self.plan.relax and (name in _SHARED_UNITS or candidate.is_relaxed):
            floor = self._pooled_variance(name, candidate) if name in _SHARED_UNITS else 0.0
            fits += self.on(name, start, Keep(kept), floor)
        return fits

    def _pooled_variance(self, name: str | None, candidate: Candidate) -> float:
        """With this floor, a column that rarely varies counts no more than in k-means."""
        Z = self.space.inliers.scaled(name).Z[:, candidate.weights > 0]
        within = [
            Z[candidate.labels == k].var(axis=0) * np.mean(candidate.labels == k)
            for k in np.unique(candidate.labels)
        ]
        variance = np.sum(within, axis=0)
        return float(variance @ variance / max(variance.sum(), 1e-30))

    def _with_strays(self, labels: Host) -> Host:
        whole = np.zeros(self.space.n_rows, labels.dtype)
        whole[~self.space.strays] = labels
        return whole
