"""The weighted estimators that select columns by an L1 bound."""

from typing import Any, ClassVar

from .._backend import Array
from .._base import SoftMixin
from .._docstrings import documented
from .._random import Seed
from .._settings import Auto
from .base import TypicalityMixin, WeightedClusterer


@documented
class SparseKMeans(WeightedClusterer):
    """Sparse k-means, with its L1 bound chosen by the gap statistic (Lasso-KM1++).

    Maximises `sum_j w_j t_j R_j` under `|w|_2 <= 1` and `|w|_1 <= l1_bound`, where `t_j` is the
    variance of scaled column j and `R_j` the share of it that the clusters explain. This is the
    method of Witten and Tibshirani (2010), and of R's sparcl.

    Examples
    --------
    >>> from sparseclust import SparseKMeans, datasets
    >>> X, y, informative = datasets.make_gaussians_in_uniform_noise(random_state=1)
    >>> model = SparseKMeans(3, random_state=0).fit(X)
    >>> model.get_support(indices=True).tolist()
    [0, 1, 2]
    """

    _fixed: ClassVar = {"selection": "l1_bound", "membership": "hard"}

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        l1_bound: Auto = "auto",
        scaling: str | None = "auto",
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
class SparseFuzzyCMeans(SoftMixin, WeightedClusterer):
    """Fuzzy c-means under an L1 bound on the columns' weights (S-FCM).

    Has the objective of `SparseKMeans`, with rows shared between clusters by memberships `u^m`.

    Examples
    --------
    >>> from sparseclust import SparseFuzzyCMeans, datasets
    >>> X, y, informative = datasets.make_gaussians_in_uniform_noise(random_state=1)
    >>> model = SparseFuzzyCMeans(3, random_state=0).fit(X)
    >>> model.get_support(indices=True).tolist()
    [0, 1, 2]
    """

    _fixed: ClassVar = {"selection": "l1_bound", "membership": "fuzzy"}

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        l1_bound: Auto = "auto",
        m: Auto = "auto",
        scaling: str | None = "auto",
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
class SparsePossibilisticCMeans(TypicalityMixin, WeightedClusterer):
    """Possibilistic c-means under an L1 bound on the columns' weights (S-PCM1).

    Like `SparseFuzzyCMeans`, but a row's typicalities need not sum to 1.

    Examples
    --------
    >>> from sparseclust import SparsePossibilisticCMeans, datasets
    >>> X, y, informative = datasets.make_gaussians_in_uniform_noise(random_state=1)
    >>> model = SparsePossibilisticCMeans(3, random_state=0).fit(X)
    >>> model.get_support(indices=True).tolist()
    [0, 1, 2]
    """

    _fixed: ClassVar = {"selection": "l1_bound", "membership": "possibilistic"}

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        l1_bound: Auto = "auto",
        m: Auto = "auto",
        exclusive: bool = True,
        scaling: str | None = "auto",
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
