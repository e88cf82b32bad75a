"""k-means and the c-means as in the textbooks: all columns, unscaled."""

from dataclasses import dataclass, replace

from .._families.plan import Plan
from .._methods.cmeans import CMeans
from .._methods.feature_weights import Unweighted
from .._methods.memberships import Hard
from .base import Metric
from .checks import Auto, fuzzy, possibilistic
from .mixins import SoftMixin
from .weighted import PossibilisticMixin, WeightedClusterer


@dataclass(repr=False, eq=False, kw_only=True)
class _TextbookClusterer(WeightedClusterer):
    metric: Metric = "euclidean"
    tol: float = 1e-4

    def _plan(self) -> Plan:
        return replace(super()._plan(), scaling=None)


@dataclass(repr=False, eq=False, kw_only=True)
class KMeans(_TextbookClusterer):
    """Textbook k-means, on any backend.

    Minimises the sum of squared distances from rows to their centres. Under the cosine it is
    spherical k-means.

    Parameters
    ----------
    n_clusters : int or "auto", default=8
        The number of clusters. "auto" chooses it.
    max_clusters : int, default=32
        The largest number that "auto" tries.
    metric : {"euclidean", "cosine", "correlation", "auto"}, default="euclidean"
        "cosine" groups rows by their direction alone, and "correlation" by that of the row less
        its own mean. "auto" takes the one that `LassoKMeans` would.
    categorical_features : "auto" or list of names, positions or booleans, default="auto"
        The columns that are categories, besides those of text or of a categorical type.
    init : {"auto", "k-means++", "random"} or array of shape (n_clusters, n_features), \
            default="auto"
        "auto" searches for the start. The others run the papers' route, from drawn rows or from
        given centres.
    n_init : int, default=10
        The number of starts. "auto" makes fewer if there are many clusters.
    max_iter : int, default=300
        The most iterations of the final fit on all rows.
    tol : float, default=1e-4
        Stop when no centre moves by more than this share of a cluster's radius. Under
        init="auto", a long table also stops once its centres only creep.
    random_state : int, numpy.random.Generator or None, default=None
        The seed. Every backend sees the same draws.
    backend : {"numpy", "torch", "cupy"} or None, default=None
        The library to work in. None works where X lives.
    device : str, device or None, default=None
        The device to work on, such as "cpu" or "cuda:1".
    verbose : bool, default=False
        Whether to show a progress bar.

    Attributes
    ----------
    labels_ : array of shape (n_samples,)
        Equal to `predict(X)`.
    cluster_centers_ : array of shape (n_clusters, n_features)
        In the units of X; NaN where there is no mean, as for a category.
    feature_importances_ : array of shape (n_features,)
        Shares that sum to 1, and are exactly 0 on dropped columns.
    ignored_features_ : dict
        The identifiers, dates and free text that were left out, each with the reason.
    missing_codes_ : dict
        The values, such as -999, that count as missing in some columns.
    evidence_ : float
        The log odds of groups against slices of one cloud. At or below 0, the fit warns.
    n_clusters_scores_ : dict of int to float
        Under "auto", the score of each number.
    n_clusters_, metric_ : as the parameters
        The values that the fit used.
    objective_history_ : array of shape (n_iter_,)
        The course of the final fit, which ends at `objective_`.

    Examples
    --------
    >>> from sparseclust import KMeans, datasets
    >>> X, y, informative = datasets.make_gaussians_in_uniform_noise(random_state=1)
    >>> model = KMeans(3, random_state=0).fit(X)
    >>> model.labels_[::150].tolist()
    [0, 1, 2]
    """

    def _method(self) -> CMeans:
        return CMeans(Hard(), Unweighted())


@dataclass(repr=False, eq=False, kw_only=True)
class FuzzyCMeans(SoftMixin, _TextbookClusterer):
    """Textbook fuzzy c-means (FCM), with an m at which its centres stay apart.

    Minimises `sum_ik u_ik^m |x_i - v_k|^2`, with each row's memberships summing to 1.

    Parameters
    ----------
    n_clusters : int or "auto", default=8
        The number of clusters. "auto" chooses it.
    max_clusters : int, default=32
        The largest number that "auto" tries.
    m : float or "auto", default="auto"
        The fuzzifier, in (1, 100]. "auto" takes the first of 2, 1.5, 1.25, ... at which the centres
        stay apart.
    metric : {"euclidean", "cosine", "correlation", "auto"}, default="euclidean"
        "cosine" groups rows by their direction alone, and "correlation" by that of the row less
        its own mean. "auto" takes the one that `LassoKMeans` would.
    categorical_features : "auto" or list of names, positions or booleans, default="auto"
        The columns that are categories, besides those of text or of a categorical type.
    init : {"auto", "k-means++", "random"} or array of shape (n_clusters, n_features), \
            default="auto"
        "auto" searches for the start. The others run the papers' route, from drawn rows or from
        given centres.
    n_init : int, default=10
        The number of starts. "auto" makes fewer if there are many clusters.
    max_iter : int, default=300
        The most iterations of the final fit on all rows.
    tol : float, default=1e-4
        Stop when no centre moves by more than this share of a cluster's radius.
    random_state : int, numpy.random.Generator or None, default=None
        The seed. Every backend sees the same draws.
    backend : {"numpy", "torch", "cupy"} or None, default=None
        The library to work in. None works where X lives.
    device : str, device or None, default=None
        The device to work on, such as "cpu" or "cuda:1".
    verbose : bool, default=False
        Whether to show a progress bar.

    Attributes
    ----------
    labels_ : array of shape (n_samples,)
        Equal to `predict(X)`.
    cluster_centers_ : array of shape (n_clusters, n_features)
        In the units of X; NaN where there is no mean, as for a category.
    memberships_ : array of shape (n_samples, n_clusters)
    feature_importances_ : array of shape (n_features,)
        Shares that sum to 1, and are exactly 0 on dropped columns.
    ignored_features_ : dict
        The identifiers, dates and free text that were left out, each with the reason.
    missing_codes_ : dict
        The values, such as -999, that count as missing in some columns.
    evidence_ : float
        The log odds of groups against slices of one cloud. At or below 0, the fit warns.
    n_clusters_scores_ : dict of int to float
        Under "auto", the score of each number.
    n_clusters_, m_, metric_ : as the parameters
        The values that the fit used.
    objective_history_ : array of shape (n_iter_,)
        The course of the final fit, which ends at `objective_`.

    Examples
    --------
    >>> from sparseclust import FuzzyCMeans, datasets
    >>> X, y, informative = datasets.make_gaussians_in_uniform_noise(random_state=1)
    >>> model = FuzzyCMeans(3, random_state=0).fit(X)
    >>> model.labels_[::150].tolist()
    [0, 1, 2]
    """

    m: Auto = "auto"

    def _method(self) -> CMeans:
        return CMeans(fuzzy(self.m), Unweighted())


@dataclass(repr=False, eq=False, kw_only=True)
class PossibilisticCMeans(PossibilisticMixin, _TextbookClusterer):
    """Textbook possibilistic c-means (PCM).

    Minimises `sum_ik u_ik^m |x_i - v_k|^2 + gamma (1 - u_ik)^m`, where `gamma` is the mean squared
    distance of the k-means fit that it starts from.

    Parameters
    ----------
    n_clusters : int or "auto", default=8
        The number of clusters. "auto" chooses it.
    max_clusters : int, default=32
        The largest number that "auto" tries.
    m : float or "auto", default="auto"
        The fuzzifier, in (1, 100]. "auto" takes the first of 2, 1.5, 1.25, ... at which the centres
        stay apart.
    exclusive : bool, default=True
        Whether a row is typical of its nearest cluster only. Under the textbook rule, False,
        clusters often coincide.
    metric : {"euclidean", "cosine", "correlation", "auto"}, default="euclidean"
        "cosine" groups rows by their direction alone, and "correlation" by that of the row less
        its own mean. "auto" takes the one that `LassoKMeans` would.
    categorical_features : "auto" or list of names, positions or booleans, default="auto"
        The columns that are categories, besides those of text or of a categorical type.
    init : {"auto", "k-means++", "random"} or array of shape (n_clusters, n_features), \
            default="auto"
        "auto" searches for the start. The others run the papers' route, from drawn rows or from
        given centres.
    n_init : int, default=10
        The number of starts. "auto" makes fewer if there are many clusters.
    max_iter : int, default=300
        The most iterations of the final fit on all rows.
    tol : float, default=1e-4
        Stop when no centre moves by more than this share of a cluster's radius.
    random_state : int, numpy.random.Generator or None, default=None
        The seed. Every backend sees the same draws.
    backend : {"numpy", "torch", "cupy"} or None, default=None
        The library to work in. None works where X lives.
    device : str, device or None, default=None
        The device to work on, such as "cpu" or "cuda:1".
    verbose : bool, default=False
        Whether to show a progress bar.

    Attributes
    ----------
    labels_ : array of shape (n_samples,)
        Equal to `predict(X)`.
    cluster_centers_ : array of shape (n_clusters, n_features)
        In the units of X; NaN where there is no mean, as for a category.
    memberships_ : array of shape (n_samples, n_clusters)
    feature_importances_ : array of shape (n_features,)
        Shares that sum to 1, and are exactly 0 on dropped columns.
    ignored_features_ : dict
        The identifiers, dates and free text that were left out, each with the reason.
    missing_codes_ : dict
        The values, such as -999, that count as missing in some columns.
    evidence_ : float
        The log odds of groups against slices of one cloud. At or below 0, the fit warns.
    n_clusters_scores_ : dict of int to float
        Under "auto", the score of each number.
    n_clusters_, m_, metric_ : as the parameters
        The values that the fit used.
    objective_history_ : array of shape (n_iter_,)
        The course of the final fit, which ends at `objective_`.

    Examples
    --------
    >>> from sparseclust import PossibilisticCMeans, datasets
    >>> X, y, informative = datasets.make_gaussians_in_uniform_noise(random_state=1)
    >>> model = PossibilisticCMeans(3, random_state=0).fit(X)
    >>> model.labels_[::150].tolist()
    [0, 1, 2]
    """

    m: Auto = "auto"
    exclusive: bool = True

    def _method(self) -> CMeans:
        return CMeans(possibilistic(self.m, self.exclusive), Unweighted())
