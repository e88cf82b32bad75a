"""The estimators under the names, and with the settings, that the papers give them."""

from typing import Any, Literal

from .base import BaseClusterer
from .lasso import LassoFuzzyCMeans, LassoKMeans, LassoPossibilisticCMeans
from .mixtures import FuzzyGaussianMixture, FuzzyTMixture, LassoGaussianMixture, LassoTMixture
from .sparse import SparseFuzzyCMeans, SparseKMeans, SparsePossibilisticCMeans
from .textbook import FuzzyCMeans, KMeans, PossibilisticCMeans

METHODS: dict[str, tuple[type[BaseClusterer], dict[str, Any]]] = {
    "S-FCM-Lasso": (LassoFuzzyCMeans, {"m": 2, "relax": False}),
    "Lasso-KM1++": (SparseKMeans, {}),
    "Lasso-KM2++": (LassoKMeans, {"relax": False}),
    "Lasso-KM++": (LassoKMeans, {"relax": False}),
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


def from_paper(name: str, n_clusters: int | Literal["auto"] = 8, **params: Any) -> BaseClusterer:
    """Return the estimator for a method's name in the papers, set up as published.

    That means k-means++ starts for the ++ names and random rows for the rest, `m=2` for the
    c-means, the textbook possibilistic rule, Euclidean distances and no relaxed fits. The
    equations are the repaired ones.

    Parameters
    ----------
    name : str
        Such as "S-FCM-Lasso", "Lasso-KM++" or "F-MT-Lasso", in any letter case.
    n_clusters : int or "auto", default=8
    **params
        Any parameters of the estimator, which override the published ones. F-MT-Lasso's lambda
        is `lam`. The other two papers' has no meaning once their weights are repaired: `penalty`
        stands in for it, as the share of a column's variance that the clusters must explain.

    Returns
    -------
    estimator
        Not yet fitted.

    Examples
    --------
    >>> model = from_paper("S-FCM-Lasso", n_clusters=3)
    >>> type(model).__name__, model.init, model.m, model.relax
    ('LassoFuzzyCMeans', 'random', 2, False)
    """
    by_folded_name = {known.casefold(): method for known, method in METHODS.items()}
    folded = name.strip().casefold() if isinstance(name, str) else ""
    if folded not in by_folded_name:
        raise ValueError(f"Unknown method {name!r}; the known ones are {', '.join(METHODS)}.")
    kind, published = by_folded_name[folded]
    shared: dict[str, Any] = {
        "n_clusters": n_clusters,
        "init": "k-means++" if folded.endswith("++") else "random",
        "metric": "euclidean",
    }
    return kind(**shared | published | params)
