"""What a fit may warn of."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ._model import Result
from ._settings import Settings


class NoStructureWarning(UserWarning):
    """The data shows no evidence of groups: the clusters returned may be an arbitrary cut."""


def warn_about(result: Result, settings: Settings) -> None:
    c, evidence = len(result.clusters.mass), result.attributes["evidence_"]

    def warn(category: type[Warning], finding: str, advice: str) -> None:
        warnings.warn(f"{finding}. {advice}.", category, stacklevel=4)

    if not result.apart:
        finding = f"Cluster centres ran together at m={settings.m:g}"
        warn(ConvergenceWarning, finding, "Use a smaller m, or m='auto'")
    if not result.converged:
        finding = f"The fit did not converge in max_iter={settings.max_iter} iterations"
        warn(ConvergenceWarning, finding, "Raise max_iter or tol, or try fewer clusters")
    if (filled := np.count_nonzero(result.clusters.mass)) < c:
        finding = f"Only {filled} of {c} clusters hold rows"
        warn(ConvergenceWarning, finding, "Try fewer clusters, or allow more columns")
    if c > 1 and evidence <= 0:
        finding = f"No evidence of {c} groups (evidence_ = {evidence:.1f})"
        warn(NoStructureWarning, finding, "The clusters may be an arbitrary cut of the data")
    if settings.n_clusters is None and c == settings.max_clusters:
        finding = f"The best number of clusters, {c}, is at the edge of the range"
        warn(UserWarning, finding, "There may be more: raise max_clusters")
