"""The weighted estimators that select columns by a lasso penalty."""

from dataclasses import dataclass, replace

from .._families.plan import Plan
from .._methods.cmeans import CMeans
from .._methods.memberships import Hard
from .checks import Auto, check_flag, fuzzy, lasso, possibilistic
from .mixins import SoftMixin
from .weighted import PossibilisticMixin, ScalingClusterer


class _LassoAttributes:
    penalty_: float


@dataclass(repr=False, eq=False, kw_only=True)
class _LassoClusterer(_LassoAttributes, ScalingClusterer):
    penalty: Auto = "auto"
    max_features: int | None = None
    relax: bool = True

    def _plan(self) -> Plan:
        return replace(super()._plan(), relax=check_flag("relax", self.relax))


@dataclass(repr=False, eq=False, kw_only=True)
class LassoKMeans(_LassoClusterer):
    """k-means that keeps only the columns that make the groups (Lasso-KM2++).

    Maximises `sum_j w_j t_j (R_j - penalty)` over partitions and weights `w >= 0` of unit length,
    where `t_j` is the variance of scaled column j and `R_j` the share of it that the clusters
    explain.

    Parameters
    ----------
    n_clusters : int or "auto", default=8
        The number of clusters. "auto" chooses it.
    max_clusters : int, default=32
        The largest number that "auto" tries.
    min_cluster_size : int, float or None, default=None
        The fewest rows of a cluster, as a count or as a share of all.
    outlier_label : {-1, None}, default=None
        The label of outliers. None gives them their nearest cluster's.
    penalty : float or "auto", default="auto"
        The share of its variance, in [0, 1), that the clusters must explain for a column to be
        kept. "auto" sets it from a 5% false discovery rate, as a rule of thumb, and of over 100
        such columns keeps only as many as make the groups.
    max_features : int or None, default=None
        Raise the penalty until at most this many columns are kept.
    scaling : str or None, default="auto"
        The units in which columns are compared: "standard", "asinh", "local", "log", "damped",
        "counts", or None for those of X. "auto" tries each that may suit.
    metric : {"auto", "euclidean", "cosine", "correlation"}, default="auto"
        "cosine" groups rows by their direction alone, and "correlation" by that of the row less
        its own mean. "auto" tries all three, if `scaling` and `init` are "auto" too.
    relax : bool, default=True
        Whether the search may select columns once and then freeze them, in place of the papers'
        iterated weights.
    categorical_features : "auto" or list of names, positions or booleans, default="auto"
        The columns that are categories, besides those of text or of a categorical type.
    init : {"auto", "k-means++", "random"} or array of shape (n_clusters, n_features), \
            default="auto"
        "auto" searches for the start. The others run the papers' route, from drawn rows or from
        given centres.
    n_init : int, default=10
        The number of "k-means++" or "random" starts.
    max_iter : int, default=300
        The most iterations of the final fit on all rows.
    tol : float, default=1e-3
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
    feature_weights_ : array of shape (n_features,)
        The columns' weights in the distance.
    relaxed_ : bool
        Whether the kept columns have frozen weights.
    probabilities_ : array of shape (n_samples,)
        How firmly each row is in its cluster: 1 for a typical row, falling to 0 for an outlier.
    outliers_ : array of shape (n_samples,)
        The mask of rows whose `outlier_score` is above 3.5.
    ignored_features_ : dict
        The identifiers, dates and free text that were left out, each with the reason.
    missing_codes_ : dict
        The values, such as -999, that count as missing in some columns.
    evidence_ : float
        The log odds of groups against slices of one cloud. At or below 0, the fit warns.
    n_clusters_scores_ : dict of int to float
        Under "auto", the score of each number.
    n_clusters_, penalty_, scaling_, metric_ : as the parameters
        The values that the fit used.
    objective_history_ : array of shape (n_iter_,)
        The course of the final fit, which ends at `objective_`.

    References
    ----------
    "Lasso-Based k-Means++ Clustering", Electronics 14(7), 1429, 2025.
    doi:10.3390/electronics14071429

    Examples
    --------
    >>> from sparseclust import LassoKMeans, datasets
    >>> X, y, informative = datasets.make_gaussians_in_uniform_noise(random_state=1)
    >>> model = LassoKMeans(3, random_state=0).fit(X)
    >>> model.get_support(indices=True).tolist()
    [0, 1, 2]
    """

    def _method(self) -> CMeans:
        return CMeans(Hard(), lasso(self.penalty, self.max_features))


@dataclass(repr=False, eq=False, kw_only=True)
class LassoFuzzyCMeans(SoftMixin, _LassoClusterer):
    """Fuzzy c-means that keeps only the columns that make the groups (S-FCM-Lasso).

    Has the objective of `LassoKMeans`, with rows shared between clusters by memberships `u^m`. It
    starts from the hard fit and adds no column to it.

    Parameters
    ----------
    n_clusters : int or "auto", default=8
        The number of clusters. "auto" chooses it.
    max_clusters : int, default=32
        The largest number that "auto" tries.
    min_cluster_size : int, float or None, default=None
        The fewest rows of a cluster, as a count or as a share of all.
    outlier_label : {-1, None}, default=None
        The label of outliers. None gives them their nearest cluster's.
    penalty : float or "auto", default="auto"
        The share of its variance, in [0, 1), that the clusters must explain for a column to be
        kept. "auto" sets it from a 5% false discovery rate, as a rule of thumb, and of over 100
        such columns keeps only as many as make the groups.
    max_features : int or None, default=None
        Raise the penalty until at most this many columns are kept.
    m : float or "auto", default="auto"
        The fuzzifier, in (1, 100]. "auto" takes the first of 2, 1.5, 1.25, ... at which the centres
        stay apart.
    scaling : str or None, default="auto"
        The units in which columns are compared: "standard", "asinh", "local", "log", "damped",
        "counts", or None for those of X. "auto" tries each that may suit.
    metric : {"auto", "euclidean", "cosine", "correlation"}, default="auto"
        "cosine" groups rows by their direction alone, and "correlation" by that of the row less
        its own mean. "auto" tries all three, if `scaling` and `init` are "auto" too.
    relax : bool, default=True
        Whether the search may select columns once and then freeze them, in place of the papers'
        iterated weights.
    categorical_features : "auto" or list of names, positions or booleans, default="auto"
        The columns that are categories, besides those of text or of a categorical type.
    init : {"auto", "k-means++", "random"} or array of shape (n_clusters, n_features), \
            default="auto"
        "auto" searches for the start. The others run the papers' route, from drawn rows or from
        given centres.
    n_init : int, default=10
        The number of "k-means++" or "random" starts.
    max_iter : int, default=300
        The most iterations of the final fit on all rows.
    tol : float, default=1e-3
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
    feature_weights_ : array of shape (n_features,)
        The columns' weights in the distance.
    relaxed_ : bool
        Whether the kept columns have frozen weights.
    probabilities_ : array of shape (n_samples,)
        How firmly each row is in its cluster: 1 for a typical row, falling to 0 for an outlier.
    outliers_ : array of shape (n_samples,)
        The mask of rows whose `outlier_score` is above 3.5.
    ignored_features_ : dict
        The identifiers, dates and free text that were left out, each with the reason.
    missing_codes_ : dict
        The values, such as -999, that count as missing in some columns.
    evidence_ : float
        The log odds of groups against slices of one cloud. At or below 0, the fit warns.
    n_clusters_scores_ : dict of int to float
        Under "auto", the score of each number.
    n_clusters_, penalty_, m_, scaling_, metric_ : as the parameters
        The values that the fit used.
    objective_history_ : array of shape (n_iter_,)
        The course of the final fit, which ends at `objective_`.

    References
    ----------
    S. Parveen and M.-S. Yang, "Sparse Fuzzy C-Means Clustering with Lasso Penalty", Symmetry 16(9),
    1208, 2024. doi:10.3390/sym16091208

    Examples
    --------
    >>> from sparseclust import LassoFuzzyCMeans, datasets
    >>> X, y, informative = datasets.make_gaussians_in_uniform_noise(random_state=1)
    >>> model = LassoFuzzyCMeans(3, random_state=0).fit(X)
    >>> model.get_support(indices=True).tolist()
    [0, 1, 2]
    """

    m: Auto = "auto"

    def _method(self) -> CMeans:
        return CMeans(fuzzy(self.m), lasso(self.penalty, self.max_features))


@dataclass(repr=False, eq=False, kw_only=True)
class LassoPossibilisticCMeans(PossibilisticMixin, _LassoClusterer):
    """Possibilistic c-means with a lasso penalty on the columns (S-PCM2).

    Like `LassoFuzzyCMeans`, but a row's typicalities need not sum to 1: they are all near 0 for a
    row far from every cluster.

    Parameters
    ----------
    n_clusters : int or "auto", default=8
        The number of clusters. "auto" chooses it.
    max_clusters : int, default=32
        The largest number that "auto" tries.
    min_cluster_size : int, float or None, default=None
        The fewest rows of a cluster, as a count or as a share of all.
    outlier_label : {-1, None}, default=None
        The label of outliers. None gives them their nearest cluster's.
    penalty : float or "auto", default="auto"
        The share of its variance, in [0, 1), that the clusters must explain for a column to be
        kept. "auto" sets it from a 5% false discovery rate, as a rule of thumb, and of over 100
        such columns keeps only as many as make the groups.
    max_features : int or None, default=None
        Raise the penalty until at most this many columns are kept.
    m : float or "auto", default="auto"
        The fuzzifier, in (1, 100]. "auto" takes the first of 2, 1.5, 1.25, ... at which the centres
        stay apart.
    exclusive : bool, default=True
        Whether a row is typical of its nearest cluster only. Under the textbook rule, False,
        clusters often coincide.
    scaling : str or None, default="auto"
        The units in which columns are compared: "standard", "asinh", "local", "log", "damped",
        "counts", or None for those of X. "auto" tries each that may suit.
    metric : {"auto", "euclidean", "cosine", "correlation"}, default="auto"
        "cosine" groups rows by their direction alone, and "correlation" by that of the row less
        its own mean. "auto" tries all three, if `scaling` and `init` are "auto" too.
    relax : bool, default=True
        Whether the search may select columns once and then freeze them, in place of the papers'
        iterated weights.
    categorical_features : "auto" or list of names, positions or booleans, default="auto"
        The columns that are categories, besides those of text or of a categorical type.
    init : {"auto", "k-means++", "random"} or array of shape (n_clusters, n_features), \
            default="auto"
        "auto" searches for the start. The others run the papers' route, from drawn rows or from
        given centres.
    n_init : int, default=10
        The number of "k-means++" or "random" starts.
    max_iter : int, default=300
        The most iterations of the final fit on all rows.
    tol : float, default=1e-3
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
    feature_weights_ : array of shape (n_features,)
        The columns' weights in the distance.
    relaxed_ : bool
        Whether the kept columns have frozen weights.
    probabilities_ : array of shape (n_samples,)
        How firmly each row is in its cluster: 1 for a typical row, falling to 0 for an outlier.
    outliers_ : array of shape (n_samples,)
        The mask of rows whose `outlier_score` is above 3.5.
    ignored_features_ : dict
        The identifiers, dates and free text that were left out, each with the reason.
    missing_codes_ : dict
        The values, such as -999, that count as missing in some columns.
    evidence_ : float
        The log odds of groups against slices of one cloud. At or below 0, the fit warns.
    n_clusters_scores_ : dict of int to float
        Under "auto", the score of each number.
    n_clusters_, penalty_, m_, scaling_, metric_ : as the parameters
        The values that the fit used.
    objective_history_ : array of shape (n_iter_,)
        The course of the final fit, which ends at `objective_`.

    Examples
    --------
    >>> from sparseclust import LassoPossibilisticCMeans, datasets
    >>> X, y, informative = datasets.make_gaussians_in_uniform_noise(random_state=1)
    >>> model = LassoPossibilisticCMeans(3, random_state=0).fit(X)
    >>> model.get_support(indices=True).tolist()
    [0, 1, 2]
    """

    m: Auto = "auto"
    exclusive: bool = True

    def _method(self) -> CMeans:
        return CMeans(possibilistic(self.m, self.exclusive), lasso(self.penalty, self.max_features))
