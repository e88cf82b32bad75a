"""Clustering that finds the groups in a table and the few columns that make them."""

from importlib import import_module
from types import ModuleType

from . import datasets, metrics
from ._array.backends import available_backends
from ._estimators.diagnostics import NoStructureWarning
from ._estimators.graph import LassoGraphClustering
from ._estimators.lasso import LassoFuzzyCMeans, LassoKMeans, LassoPossibilisticCMeans
from ._estimators.mixtures import (
    FuzzyGaussianMixture,
    FuzzyTMixture,
    LassoGaussianMixture,
    LassoTMixture,
)
from ._estimators.papers import from_paper
from ._estimators.sparse import SparseFuzzyCMeans, SparseKMeans, SparsePossibilisticCMeans
from ._estimators.textbook import FuzzyCMeans, KMeans, PossibilisticCMeans
from ._explain.alternatives import alternatives
from ._explain.annotate import annotate
from ._explain.curves import gap_statistic, penalty_path
from ._explain.stability import stability
from ._io.storage import load, save

__version__ = "0.3.0.dev0"
__all__ = [
    "FuzzyCMeans",
    "FuzzyGaussianMixture",
    "FuzzyTMixture",
    "KMeans",
    "LassoFuzzyCMeans",
    "LassoGaussianMixture",
    "LassoGraphClustering",
    "LassoKMeans",
    "LassoPossibilisticCMeans",
    "LassoTMixture",
    "NoStructureWarning",
    "PossibilisticCMeans",
    "SparseFuzzyCMeans",
    "SparseKMeans",
    "SparsePossibilisticCMeans",
    "alternatives",
    "annotate",
    "available_backends",
    "datasets",
    "from_paper",
    "gap_statistic",
    "load",
    "metrics",
    "penalty_path",
    "save",
    "stability",
]


def __getattr__(name: str) -> ModuleType:
    """Import `plot` on first use, since it needs matplotlib."""
    if name == "plot":
        return import_module(f"{__name__}.plot")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
