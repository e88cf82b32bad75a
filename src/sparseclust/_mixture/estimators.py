"""The mixture estimators."""

import math
from typing import Any, ClassVar, Literal

from .._backend import Array
from .._docstrings import documented
from .._random import Seed
from .._settings import Auto
from .base import MixtureClusterer


@documented
class LassoTMixture(MixtureClusterer):
    """A fuzzy Student-t mixture that keeps only the columns that make the groups (F-MT-Lasso).

    The components share one diagonal variance, and a lasso pulls each column's means together; a
    column whose means coincide is dropped. Heavy tails keep outliers from moving the clusters. This
    repairs the method of "Fuzzy model-based sparse clustering with multivariate t-mixtures".

    Examples
    --------
    >>> from sparseclust import LassoTMixture, datasets
    >>> X, y, informative = datasets.make_gaussians_in_uniform_noise(random_state=1)
    >>> model = LassoTMixture(3, random_state=0).fit(X)
    >>> model.get_support(indices=True).tolist()
    [0, 1, 2]
    """

    _fixed: ClassVar = {"selection": "penalty"}

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = 8,
        *,
        max_clusters: int = 10,
        penalty: Auto = "auto",
        max_features: int | None = None,
        m: float = 1.5,
        df: Auto = "auto",
        refit: bool = True,
        init: str | Array = "auto",
        n_init: int = 10,
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Seed = None,
        backend: str | None = None,
        device: Any = None,
        verbose: bool = False,
    ) -> None:
        self._store(locals())


@documented
class LassoGaussianMixture(MixtureClusterer):
    """`LassoTMixture` with Gaussian components (FG-Lasso).

    Examples
    --------
    >>> from sparseclust import LassoGaussianMixture, datasets
    >>> X, y, informative = datasets.make_gaussians_in_uniform_noise(random_state=1)
    >>> model = LassoGaussianMixture(3, random_state=0).fit(X)
    >>> model.get_support(indices=True).tolist()
    [0, 1, 2]
    """

    _fixed: ClassVar = {"selection": "penalty", "df": math.inf}

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = 8,
        *,
        max_clusters: int = 10,
        penalty: Auto = "auto",
        max_features: int | None = None,
        m: float = 1.5,
        refit: bool = True,
        init: str | Array = "auto",
        n_init: int = 10,
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Seed = None,
        backend: str | None = None,
        device: Any = None,
        verbose: bool = False,
    ) -> None:
        self._store(locals())


@documented
class FuzzyTMixture(MixtureClusterer):
    """A fuzzy Student-t mixture on all columns (FCML-T).

    Examples
    --------
    >>> from sparseclust import FuzzyTMixture, datasets
    >>> X, y, informative = datasets.make_gaussians_in_uniform_noise(random_state=1)
    >>> model = FuzzyTMixture(3, random_state=0).fit(X)
    >>> model.labels_[::150].tolist()
    [0, 1, 2]
    """

    _fixed: ClassVar = {"selection": "none"}

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        covariance_type: Literal["full", "tied_diag"] = "full",
        m: float = 1.5,
        df: Auto = "auto",
        init: str | Array = "auto",
        n_init: int = 10,
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Seed = None,
        backend: str | None = None,
        device: Any = None,
        verbose: bool = False,
    ) -> None:
        self._store(locals())


@documented
class FuzzyGaussianMixture(MixtureClusterer):
    """A fuzzy Gaussian mixture on all columns (F-MB-N). At `m=1` it is plain EM.

    Examples
    --------
    >>> from sparseclust import FuzzyGaussianMixture, datasets
    >>> X, y, informative = datasets.make_gaussians_in_uniform_noise(random_state=1)
    >>> model = FuzzyGaussianMixture(3, random_state=0).fit(X)
    >>> model.labels_[::150].tolist()
    [0, 1, 2]
    """

    _fixed: ClassVar = {"selection": "none", "df": math.inf}

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        covariance_type: Literal["full", "tied_diag"] = "full",
        m: float = 1.5,
        init: str | Array = "auto",
        n_init: int = 10,
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Seed = None,
        backend: str | None = None,
        device: Any = None,
        verbose: bool = False,
    ) -> None:
        self._store(locals())
