"""The mixture estimators."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from .._families.plan import Plan
from .._methods.covariances import Covariance, FullCovariance, TiedDiagonal
from .._methods.ebic import Ebic, Keep
from .._methods.tmixture import TMixture
from .base import Metric
from .checks import Auto, check_choice, degrees_of_freedom, means_penalty
from .mixins import SizeMixin
from .mixture_base import MixtureClusterer


class _LassoAttributes:
    penalty_: float
    lam_: float


@dataclass(repr=False, eq=False, kw_only=True)
class _LassoMixture(_LassoAttributes, SizeMixin, MixtureClusterer):
    penalty: Auto = "auto"
    lam: float | None = None
    max_features: int | None = None
    refit: bool = True

    def _plan(self) -> Plan:
        penalty = means_penalty(self.penalty, self.lam, self.max_features, self.refit)
        plan = super()._plan()
        return replace(
            plan,
            means_penalty=penalty,
            metric=plan.metric if penalty.lam is None or plan.metric != "auto" else "euclidean",
            relax=penalty.value is None and penalty.max_features is None,
        )


@dataclass(repr=False, eq=False, kw_only=True)
class _PlainMixture(MixtureClusterer):
    covariance_type: Literal["full", "tied_diag"] = "full"
    metric: Metric = "euclidean"

    def _gap_refusal(self) -> str | None:
        if self.covariance_type != "full":
            return None
        return (
            f"{type(self).__name__} with full covariances takes no missing values, nor levels "
            "that it was not fitted on. Use covariance_type='tied_diag', or LassoTMixture."
        )

    def _covariance(self) -> Covariance:
        kind = check_choice("covariance_type", self.covariance_type, ("full", "tied_diag"))
        return FullCovariance() if kind == "full" else TiedDiagonal(Keep())


@dataclass(repr=False, eq=False, kw_only=True)
class LassoTMixture(_LassoMixture):
    """A fuzzy Student-t mixture that keeps only the columns that make the groups (F-MT-Lasso).

    The components share one diagonal variance, and a lasso pulls each column's means together; a
    column whose means coincide is dropped. Heavy tails keep outliers from moving the clusters.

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
        The z-score by which some cluster's mean must leave the common one for a column to be kept.
        "auto" takes the best extended BIC, and of over 100 such columns keeps only as many as make
        the groups.
    lam : float or None, default=None
        The lambda of the paper's Eq. 6, in place of `penalty`. Like the paper's, it depends on the
        number of rows and on the units of X.
    max_features : int or None, default=None
        Raise the penalty until at most this many columns are kept.
    m : float, default=1.5
        The fuzzifier, in [1, 5]. At 1 the fit is plain EM, and memberships are posteriors.
    df : float or "auto", default="auto"
        The degrees of freedom that all components share. "auto" fits them, but is infinite where
        heavy tails would lose the groups, as among words.
    refit : bool, default=True
        Whether kept columns get unshrunk means. False shrinks them once by the lasso.
    metric : {"auto", "euclidean", "cosine", "correlation"}, default="auto"
        "cosine" fits rows of length 1, and "correlation" takes off each row's mean before that.
        "auto" tries all three, if `init` is "auto" too and `lam` is not given.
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
    tol : float, default=1e-4
        Stop when the objective gains at most this many nats a row for every 20 columns.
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
    weights_ : array of shape (n_clusters,)
        The clusters' proportions.
    covariances_ : array of shape (n_features,) or (n_clusters, n_features, n_features)
        In the units of X, after the metric's step on the rows.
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
    n_clusters_, penalty_, lam_, m_, df_, scaling_, metric_ : as the parameters
        The values that the fit used.
    objective_history_ : array of shape (n_iter_,)
        The course of the final fit, which ends at `objective_`.

    References
    ----------
    "Fuzzy model-based sparse clustering with multivariate t-mixtures", 2023.
    doi:10.1080/08839514.2023.2169299

    Examples
    --------
    >>> from sparseclust import LassoTMixture, datasets
    >>> X, y, informative = datasets.make_gaussians_in_uniform_noise(random_state=1)
    >>> model = LassoTMixture(3, random_state=0).fit(X)
    >>> model.get_support(indices=True).tolist()
    [0, 1, 2]
    """

    df: Auto = "auto"

    def _method(self) -> TMixture:
        return TMixture(self._m(), degrees_of_freedom(self.df), TiedDiagonal(Ebic()))


@dataclass(repr=False, eq=False, kw_only=True)
class LassoGaussianMixture(_LassoMixture):
    """`LassoTMixture` with Gaussian components (FG-Lasso).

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
        The z-score by which some cluster's mean must leave the common one for a column to be kept.
        "auto" takes the best extended BIC, and of over 100 such columns keeps only as many as make
        the groups.
    lam : float or None, default=None
        The lambda of the paper's Eq. 6, in place of `penalty`. Like the paper's, it depends on the
        number of rows and on the units of X.
    max_features : int or None, default=None
        Raise the penalty until at most this many columns are kept.
    m : float, default=1.5
        The fuzzifier, in [1, 5]. At 1 the fit is plain EM, and memberships are posteriors.
    refit : bool, default=True
        Whether kept columns get unshrunk means. False shrinks them once by the lasso.
    metric : {"auto", "euclidean", "cosine", "correlation"}, default="auto"
        "cosine" fits rows of length 1, and "correlation" takes off each row's mean before that.
        "auto" tries all three, if `init` is "auto" too and `lam` is not given.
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
    tol : float, default=1e-4
        Stop when the objective gains at most this many nats a row for every 20 columns.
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
    weights_ : array of shape (n_clusters,)
        The clusters' proportions.
    covariances_ : array of shape (n_features,) or (n_clusters, n_features, n_features)
        In the units of X, after the metric's step on the rows.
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
    n_clusters_, penalty_, lam_, m_, scaling_, metric_ : as the parameters
        The values that the fit used.
    objective_history_ : array of shape (n_iter_,)
        The course of the final fit, which ends at `objective_`.

    Examples
    --------
    >>> from sparseclust import LassoGaussianMixture, datasets
    >>> X, y, informative = datasets.make_gaussians_in_uniform_noise(random_state=1)
    >>> model = LassoGaussianMixture(3, random_state=0).fit(X)
    >>> model.get_support(indices=True).tolist()
    [0, 1, 2]
    """

    def _method(self) -> TMixture:
        return TMixture(self._m(), math.inf, TiedDiagonal(Ebic()))


@dataclass(repr=False, eq=False, kw_only=True)
class FuzzyTMixture(_PlainMixture):
    """A fuzzy Student-t mixture on all columns (FCML-T).

    Parameters
    ----------
    n_clusters : int or "auto", default=8
        The number of clusters. "auto" chooses it.
    max_clusters : int, default=32
        The largest number that "auto" tries.
    covariance_type : {"full", "tied_diag"}, default="full"
        A full covariance for each cluster, or one diagonal variance for all.
    m : float, default=1.5
        The fuzzifier, in [1, 5]. At 1 the fit is plain EM, and memberships are posteriors.
    df : float or "auto", default="auto"
        The degrees of freedom that all components share. "auto" fits them.
    metric : {"auto", "euclidean", "cosine", "correlation"}, default="euclidean"
        "cosine" fits rows of length 1, and "correlation" takes off each row's mean before that.
        "auto" tries all three, if `init` is "auto" too.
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
    tol : float, default=1e-4
        Stop when the objective gains at most this many nats a row for every 20 columns.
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
    weights_ : array of shape (n_clusters,)
        The clusters' proportions.
    covariances_ : array of shape (n_features,) or (n_clusters, n_features, n_features)
        In the units of X, after the metric's step on the rows.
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
    n_clusters_, m_, df_, metric_ : as the parameters
        The values that the fit used.
    objective_history_ : array of shape (n_iter_,)
        The course of the final fit, which ends at `objective_`.

    Examples
    --------
    >>> from sparseclust import FuzzyTMixture, datasets
    >>> X, y, informative = datasets.make_gaussians_in_uniform_noise(random_state=1)
    >>> model = FuzzyTMixture(3, random_state=0).fit(X)
    >>> model.labels_[::150].tolist()
    [0, 1, 2]
    """

    df: Auto = "auto"

    def _method(self) -> TMixture:
        return TMixture(self._m(), degrees_of_freedom(self.df), self._covariance())


@dataclass(repr=False, eq=False, kw_only=True)
class FuzzyGaussianMixture(_PlainMixture):
    """A fuzzy Gaussian mixture on all columns (F-MB-N). At `m=1` it is plain EM.

    Parameters
    ----------
    n_clusters : int or "auto", default=8
        The number of clusters. "auto" chooses it.
    max_clusters : int, default=32
        The largest number that "auto" tries.
    covariance_type : {"full", "tied_diag"}, default="full"
        A full covariance for each cluster, or one diagonal variance for all.
    m : float, default=1.5
        The fuzzifier, in [1, 5]. At 1 the fit is plain EM, and memberships are posteriors.
    metric : {"auto", "euclidean", "cosine", "correlation"}, default="euclidean"
        "cosine" fits rows of length 1, and "correlation" takes off each row's mean before that.
        "auto" tries all three, if `init` is "auto" too.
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
    tol : float, default=1e-4
        Stop when the objective gains at most this many nats a row for every 20 columns.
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
    weights_ : array of shape (n_clusters,)
        The clusters' proportions.
    covariances_ : array of shape (n_features,) or (n_clusters, n_features, n_features)
        In the units of X, after the metric's step on the rows.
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
    n_clusters_, m_, metric_ : as the parameters
        The values that the fit used.
    objective_history_ : array of shape (n_iter_,)
        The course of the final fit, which ends at `objective_`.

    Examples
    --------
    >>> from sparseclust import FuzzyGaussianMixture, datasets
    >>> X, y, informative = datasets.make_gaussians_in_uniform_noise(random_state=1)
    >>> model = FuzzyGaussianMixture(3, random_state=0).fit(X)
    >>> model.labels_[::150].tolist()
    [0, 1, 2]
    """

    def _method(self) -> TMixture:
        return TMixture(self._m(), math.inf, self._covariance())
