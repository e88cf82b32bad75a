"""Clustering that finds the groups in a table and the few columns that make them."""

from importlib import import_module
from types import ModuleType

from . import datasets, metrics
from ._backend import available_backends
from ._curves import gap_statistic, penalty_path
from ._mixture.estimators import (
    FuzzyGaussianMixture,
    FuzzyTMixture,
    LassoGaussianMixture,
    LassoTMixture,
)
from ._papers import from_paper
from ._stability import stability
from ._storage import load, save
from ._warnings import NoStructureWarning
from ._weighted.lasso_estimators import LassoFuzzyCMeans, LassoKMeans, LassoPossibilisticCMeans
from ._weighted.sparse_estimators import SparseFuzzyCMeans, SparseKMeans, SparsePossibilisticCMeans
from ._weighted.textbook_estimators import FuzzyCMeans, KMeans, PossibilisticCMeans

__version__ = "0.1.0"
__all__ = [
    "FuzzyCMeans",
    "FuzzyGaussianMixture",
    "FuzzyTMixture",
    "KMeans",
    "LassoFuzzyCMeans",
    "LassoGaussianMixture",
    "LassoKMeans",
    "LassoPossibilisticCMeans",
    "LassoTMixture",
    "NoStructureWarning",
    "PossibilisticCMeans",
    "SparseFuzzyCMeans",
    "SparseKMeans",
    "SparsePossibilisticCMeans",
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
