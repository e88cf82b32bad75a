"""The estimator for clusters of any shape."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._array.device import HOST, Array, Host, device_of, to_host
from .._array.ops import download, precision
from .._data.dataset import Output
from .._families.cmeans.family import CMEANS
from .._families.graph.cuts import crossing
from .._families.graph.family import MOST_CLUSTERS, GraphCuts, graphs_after
from .._families.graph.hierarchy import Tree
from .._families.graph.report import cut_at
from .._families.plan import Family, Plan
from .._families.raw_means import shown_centers
from .._families.results import Fitted
from .._methods.memberships import Hard
from .._search import scalings
from .attributes import exported, labelled
from .base import BaseClusterer
from .checks import Auto, check_choice, check_integer, lasso
from .columns import by_input
from .mixins import OutlierMixin, SizeMixin
from .weighted import Scaling, SquaresMixin


class _GraphAttributes:
    _tree: Tree
    _prototypes: Array  # of each training row
    _squares: Array  # how far each is from a crowd


@dataclass(repr=False, eq=False, kw_only=True)
class LassoGraphClustering(_GraphAttributes, SizeMixin, OutlierMixin, SquaresMixin, BaseClusterer):
    """Clusters of any shape in the few columns that make them, with a tree of finer ones.

    About 2,000 prototypes stand for the rows, and each row links its own to the next few. The
    clusters are the parts of that graph which few links join. A new row takes the cluster of its
    nearest prototype.

    On a table of up to 2,112 rows the prototypes are the rows, so the model, and a file that it is
    saved in, holds their values in the kept columns.

    Parameters
    ----------
    n_clusters : int or "auto", default=8
        The number of clusters, up to 512. "auto" chooses it.
    max_clusters : int, default=32
        The largest number that "auto" tries.
    min_cluster_size : int, float or None, default=None
        The fewest rows of a cluster, as a count or as a share of all.
    outlier_label : {-1, None}, default=None
        The label of outliers. None gives them their nearest cluster's.
    penalty : float or "auto", default="auto"
        As in `LassoKMeans`, whose columns the fit starts from. "auto" also keeps the columns that
        depend on each other in any other way, as those of a ring do.
    max_features : int or None, default=None
        The most columns to keep.
    scaling : str or None, default="auto"
        As in `LassoKMeans`. Under "auto", rows link in several scalings.
    metric : {"auto", "euclidean", "cosine", "correlation"}, default="auto"
    categorical_features : "auto" or list of names, positions or booleans, default="auto"
        The columns that are categories, besides those of text or of a categorical type.
    init, n_init, max_iter, tol : as in `LassoKMeans`
        For the k-means that the fit starts from.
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
    probabilities_ : array of shape (n_samples,)
        How firmly each row is in its cluster: 1 for a typical row, falling to 0 for an outlier.
    linkage_ : array of shape (n_leaves - 1, 4)
        The tree, in SciPy's form. Its leaves are up to a few hundred small clusters.
    cluster_centers_ : array of shape (n_clusters, n_features)
        The means, in the units of X. That of a ring lies outside it.
    feature_importances_ : array of shape (n_features,)
        Shares of the variance that neighbours have in common; exactly 0 on dropped columns.
    outliers_ : array of shape (n_samples,)
        The mask of rows whose `outlier_score` is above 3.5: they have few others near them.
    ignored_features_ : dict
        The identifiers, dates and free text that were left out, each with the reason.
    missing_codes_ : dict
        The values, such as -999, that count as missing in some columns.
    evidence_ : float
        The log odds of groups against slices of one cloud. At or below 0, the fit warns.
    n_clusters_scores_ : dict of int to float
        Under "auto", the score of each number.
    n_clusters_, scaling_, metric_ : as the parameters
        The values that the fit used.
    objective_ : float
        1, less the links that join two clusters over those that would by chance.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from sparseclust import LassoGraphClustering
    >>> X, y = make_circles(600, noise=0.04, factor=0.5, random_state=0)
    >>> model = LassoGraphClustering("auto", random_state=0).fit(X)
    >>> [cluster.size for cluster in model.summary().clusters]
    [300, 300]
    >>> model.cut(5).n_clusters_
    5
    """

    penalty: Auto = "auto"
    max_features: int | None = None
    scaling: Scaling = "auto"

    def predict_proba(self, X: Any) -> Array:
        """Return how the links of each row's prototype are shared among the clusters.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)

        Returns
        -------
        array of shape (n_samples, n_clusters)
            Rows that sum to 1, with at least half on the row's own cluster.
        """
        return self._memberships(X)

    def cut(self, n_clusters: int) -> Self:
        """Return the fitted estimator at another number of clusters, without a new fit.

        Cuts are nested: each cluster of a finer one lies within a cluster of a coarser one. The
        columns and `evidence_` stay those of the fit.

        Parameters
        ----------
        n_clusters : int
            From 1 to the number of leaves, `len(linkage_) + 1`.

        Returns
        -------
        LassoGraphClustering
            A new estimator; this one is unchanged.
        """
        check_is_fitted(self)
        tree = self._tree
        c = check_integer("n_clusters", n_clusters, 1, len(tree.linkage) + 1)
        labels = tree.cut(c) if c != self.n_clusters_ else _by_leaf(tree, self._model.owners)
        model, clusters = cut_at(tree, self._model, self._clusters, labels)
        centers = shown_centers(clusters.means, clusters.raw, self._schema.preparation)
        importances = np.zeros(len(clusters.std))
        found = {"cluster_centers_": centers, "feature_importances_": importances}
        centers = by_input(found, clusters, self._schema)["cluster_centers_"]
        device = device_of(self.cluster_centers_)
        dtype = precision(self.cluster_centers_)
        by_row = model.results_at(HOST, "float64")(
            to_host(self._prototypes).astype(int), download(self._squares)
        )
        by_row = labelled(by_row, self._labels_outliers())
        new = object.__new__(type(self))
        new.__dict__.update(
            {name: x for name, x in vars(self).items() if name != "n_clusters_scores_"},
            **{
                f"{name}_": exported(by_row[name], device, dtype)
                for name in ("labels", "outliers", "probabilities")
            },
            n_clusters=c,
            n_clusters_=c,
            cluster_centers_=exported(centers, device, dtype),
            objective_=1 - crossing(tree.graph, model.owners),
            _model=model,
            _clusters=clusters,
        )
        return new

    def _family(self) -> Family:
        return graphs_after(CMEANS)

    def _method(self) -> GraphCuts:
        rule = lasso(self.penalty, self.max_features)
        return GraphCuts(Hard(), rule, chooses_number=isinstance(self.n_clusters, str))

    def _plan(self) -> Plan:
        check_integer("n_clusters", self.n_clusters, 1, MOST_CLUSTERS, ("auto",))
        check_integer("max_clusters", self.max_clusters, 2, MOST_CLUSTERS)
        scaling = check_choice("scaling", self.scaling, ("auto", *scalings.NAMES, "counts"))
        return replace(super()._plan(), scaling=scaling, relax=True)

    def _takes_batches(self) -> bool:
        return False

    def _attributes(self, fitted: Fitted) -> dict[str, Any]:
        return super()._attributes(fitted) | {"_tree": fitted.tree}

    def _row_outputs(self, fitted: Fitted, dtype: str) -> dict[str, Output]:
        kept = {"_prototypes": Output("int16"), "_squares": Output("float32")}
        return super()._row_outputs(fitted, dtype) | kept

    @property
    def linkage_(self) -> Host:
        return self._tree.linkage.copy()


def _by_leaf(tree: Tree, owners: Host) -> Host:
    labels = np.empty(len(tree.linkage) + 1, int)
    labels[tree.leaves] = owners
    return labels
