"""Clustering that finds the groups in a table and the few columns that make them."""

from . import datasets
from ._backend import available_backends
from ._base import NoStructureWarning
from ._mixture.estimators import (
    FuzzyGaussianMixture,
    FuzzyTMixture,
    LassoGaussianMixture,
    LassoTMixture,
)
from ._weighted.lasso_estimators import LassoFuzzyCMeans, LassoKMeans, LassoPossibilisticCMeans
from ._weighted.sparse_estimators import SparseFuzzyCMeans, SparseKMeans, SparsePossibilisticCMeans
from ._weighted.textbook_estimators import FuzzyCMeans, KMeans, PossibilisticCMeans
