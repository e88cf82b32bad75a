"""The weighted estimators that select columns by a lasso penalty."""

from typing import Any, ClassVar, Literal

from .._backend import Array
from .._base import SoftMixin
from .._docstrings import documented
from .._random import Seed
from .._settings import Auto
from .base import TypicalityMixin, WeightedClusterer


@documented
class LassoKMeans(WeightedClusterer):
    """k-means that keeps only the columns that make the groups (Lasso-KM2++).

    Maximises `sum_j w_j t_j (R_j - penalty)` over partitions and weights `w >= 0` of unit length,
    where `t_j` is the variance of scaled column j and `R_j` the share of it that the clusters
    explain. This repairs the method of "Lasso-Based k-Means++ Clustering".

    Examples
    --------
    >>> from sparseclust import LassoKMeans, datasets
    >>> X, y, informative = datasets.make_gaussians_in_uniform_noise(random_state=1)
    >>> model = LassoKMeans(3, random_state=0).fit(X)
    >>> model.get_support(indices=True).tolist()
    [0, 1, 2]
    """

    _fixed: ClassVar = {"selection": "penalty", "membership": "hard"}

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = 8,
        *,
        max_clusters: int = 10,
        penalty: Auto = "auto",
        max_features: int | None = None,
        scaling: str | None = "auto",
        relax: bool = True,
        init: str | Array = "auto",
        n_init: int = 10,
        max_iter: int = 300,
        tol: float = 1e-3,
        random_state: Seed = None,
        backend: str | None = None,
        device: Any = None,
        verbose: bool = False,
    ) -> None:
        self._store(locals())


@documented
class LassoFuzzyCMeans(SoftMixin, WeightedClusterer):
    """Fuzzy c-means that keeps only the columns that make the groups (S-FCM-Lasso).

    Has the objective of `LassoKMeans`, with rows shared between clusters by memberships `u^m`. It
    starts from the hard fit and adds no column to it. This repairs the method of "Sparse Fuzzy
    C-Means Clustering with Lasso Penalty".

    Examples
    --------
    >>> from sparseclust import LassoFuzzyCMeans, datasets
    >>> X, y, informative = datasets.make_gaussians_in_uniform_noise(random_state=1)
    >>> model = LassoFuzzyCMeans(3, random_state=0).fit(X)
    >>> model.get_support(indices=True).tolist()
    [0, 1, 2]
    """

    _fixed: ClassVar = {"selection": "penalty", "membership": "fuzzy"}

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = 8,
        *,
        max_clusters: int = 10,
        penalty: Auto = "auto",
        max_features: int | None = None,
        m: Auto = "auto",
        scaling: str | None = "auto",
        relax: bool = True,
        init: str | Array = "auto",
        n_init: int = 10,
        max_iter: int = 300,
        tol: float = 1e-3,
        random_state: Seed = None,
        backend: str | None = None,
        device: Any = None,
        verbose: bool = False,
    ) -> None:
        self._store(locals())


@documented
class LassoPossibilisticCMeans(TypicalityMixin, WeightedClusterer):
    """Possibilistic c-means with a lasso penalty on the columns (S-PCM2).

    Like `LassoFuzzyCMeans`, but a row's typicalities need not sum to 1: they are all near 0 for a
    row far from every cluster.

    Examples
    --------
    >>> from sparseclust import LassoPossibilisticCMeans, datasets
    >>> X, y, informative = datasets.make_gaussians_in_uniform_noise(random_state=1)
    >>> model = LassoPossibilisticCMeans(3, random_state=0).fit(X)
    >>> model.get_support(indices=True).tolist()
    [0, 1, 2]
    """

    _fixed: ClassVar = {"selection": "penalty", "membership": "possibilistic"}

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = 8,
        *,
        max_clusters: int = 10,
        penalty: Auto = "auto",
        max_features: int | None = None,
        m: Auto = "auto",
        exclusive: bool = True,
        scaling: str | None = "auto",
        relax: bool = True,
        init: str | Array = "auto",
        n_init: int = 10,
        max_iter: int = 300,
        tol: float = 1e-3,
        random_state: Seed = None,
        backend: str | None = None,
        device: Any = None,
        verbose: bool = False,
    ) -> None:
        self._store(locals())
