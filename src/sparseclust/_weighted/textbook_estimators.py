"""k-means and the c-means as in the textbooks: all columns, unscaled."""

from typing import Any, ClassVar

from .._backend import Array
from .._base import SoftMixin
from .._docstrings import documented
from .._random import Seed
from .._settings import Auto
from .base import TypicalityMixin, WeightedClusterer


@documented
class KMeans(WeightedClusterer):
    """Textbook k-means, on any backend.

    Minimises the sum of squared distances from rows to their centres.

    Examples
    --------
    >>> from sparseclust import KMeans, datasets
    >>> X, y, informative = datasets.make_gaussians_in_uniform_noise(random_state=1)
    >>> model = KMeans(3, random_state=0).fit(X)
    >>> model.labels_[::150].tolist()
    [0, 1, 2]
    """

    _fixed: ClassVar = {"selection": "none", "membership": "hard", "scaling": None}

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: str | Array = "k-means++",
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
class FuzzyCMeans(SoftMixin, WeightedClusterer):
    """Textbook fuzzy c-means (FCM), with an m at which its centres stay apart.

    Minimises `sum_ik u_ik^m |x_i - v_k|^2`, with each row's memberships summing to 1.

    Examples
    --------
    >>> from sparseclust import FuzzyCMeans, datasets
    >>> X, y, informative = datasets.make_gaussians_in_uniform_noise(random_state=1)
    >>> model = FuzzyCMeans(3, random_state=0).fit(X)
    >>> model.labels_[::150].tolist()
    [0, 1, 2]
    """

    _fixed: ClassVar = {"selection": "none", "membership": "fuzzy", "scaling": None}

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        m: Auto = "auto",
        init: str | Array = "k-means++",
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
class PossibilisticCMeans(TypicalityMixin, WeightedClusterer):
    """Textbook possibilistic c-means (PCM).

    Minimises `sum_ik u_ik^m |x_i - v_k|^2 + gamma (1 - u_ik)^m`, where `gamma` is the mean squared
    distance of the k-means fit that it starts from.

    Examples
    --------
    >>> from sparseclust import PossibilisticCMeans, datasets
    >>> X, y, informative = datasets.make_gaussians_in_uniform_noise(random_state=1)
    >>> model = PossibilisticCMeans(3, random_state=0).fit(X)
    >>> model.labels_[::150].tolist()
    [0, 1, 2]
    """

    _fixed: ClassVar = {"selection": "none", "membership": "possibilistic", "scaling": None}

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        m: Auto = "auto",
        exclusive: bool = True,
        init: str | Array = "k-means++",
        n_init: int = 10,
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Seed = None,
        backend: str | None = None,
        device: Any = None,
        verbose: bool = False,
    ) -> None:
        self._store(locals())
