"""The estimators under the names, and with the settings, that the papers give them."""

from typing import Any

from ._base import BaseClusterer
from ._mixture.estimators import (
    FuzzyGaussianMixture,
    FuzzyTMixture,
    LassoGaussianMixture,
    LassoTMixture,
)
from ._weighted.lasso_estimators import LassoFuzzyCMeans, LassoKMeans, LassoPossibilisticCMeans
from ._weighted.sparse_estimators import SparseFuzzyCMeans, SparseKMeans, SparsePossibilisticCMeans
from ._weighted.textbook_estimators import FuzzyCMeans, KMeans, PossibilisticCMeans

METHODS: dict[str, tuple[type[BaseClusterer], dict[str, Any]]] = {
    "S-FCM-Lasso": (LassoFuzzyCMeans, {"m": 2, "relax": False}),
    "Lasso-KM1++": (SparseKMeans, {}),
    "Lasso-KM2++": (LassoKMeans, {"relax": False}),
    "F-MT-Lasso": (LassoTMixture, {}),
    "S-KM": (SparseKMeans, {}),
    "S-KM1": (SparseKMeans, {}),
    "S-KM2": (LassoKMeans, {"relax": False}),
    "S-FCM": (SparseFuzzyCMeans, {"m": 2}),
    "S-PCM1": (SparsePossibilisticCMeans, {"m": 2, "exclusive": False}),
    "S-PCM2": (LassoPossibilisticCMeans, {"m": 2, "exclusive": False, "relax": False}),
    "FG-Lasso": (LassoGaussianMixture, {}),
    "FCML-T": (FuzzyTMixture, {}),
    "F-MB-N": (FuzzyGaussianMixture, {}),
    "k-means": (KMeans, {}),
    "k-means++": (KMeans, {}),
    "FCM": (FuzzyCMeans, {"m": 2}),
    "PCM": (PossibilisticCMeans, {"m": 2, "exclusive": False}),
}


def from_paper(name: str, n_clusters: int = 8, **params: Any) -> BaseClusterer:
    """Return the estimator for a method's name in the papers, set up as published.

    That means k-means++ starts for the ++ names and random rows for the rest, `m=2` for the
    c-means, the textbook possibilistic rule, and no relaxed fits. The equations are the repaired
    ones, and `penalty` is never in the papers' units. `params` override any setting.

    Examples
    --------
    >>> from_paper("S-FCM-Lasso", n_clusters=3)
    LassoFuzzyCMeans(init='random', m=2, n_clusters=3, relax=False)
    """
    if not isinstance(name, str) or name not in METHODS:
        raise ValueError(f"Unknown method {name!r}; the known ones are {', '.join(METHODS)}.")
    kind, published = METHODS[name]
    init = "k-means++" if name.endswith("++") else "random"
    return kind(**{"n_clusters": n_clusters, "init": init} | published | params)
