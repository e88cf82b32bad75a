"""A graph's model, and its clusters over all rows, at any cut of its tree."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._array.device import HOST, Host
from ..._array.ops import TINY
from ..._data.cluster_stats import ClusterStats, cluster_stats
from ..._data.dataset import Dataset, Output
from ..._methods.graph_model import GraphModel
from ..._methods.outliers import scale_of
from ..._numerics.graphs import Graph, nearest_few
from ..raw_means import raw_means
from ..results import Clusters
from ..running import Tally
from ..trimmed import LEAST_SPREAD
from .cuts import between
from .hierarchy import Skeleton, Tree
from .links import means_of
from .search import Attempt
from .views import AXES, centered

_CROWD = 5  # prototypes, whose distance tells how lone another is
_THINNING = 1.5  # the least spread in one column; the fewer, the more a group's own rim thins out
_TOUCHING = 0.02


class Cut(NamedTuple):
    model: GraphModel
    clusters: Clusters


def model_of(attempt: Attempt, leaves: Host) -> GraphModel:
    """Return the model whose clusters are the leaves."""
    rows = attempt.rows
    m = len(leaves)
    points = means_of(centered(attempt.points), attempt.owners)
    lengths = nearest_few(points, points, min(_CROWD + 1, m))[1]
    on_device = rows.device.put(attempt.owners, "int64")
    sums = rows.reduce_placed(lambda span, block: block.sums_by_label(on_device[span], m))
    stats = ClusterStats.fetched(sums)
    prototypes = stats.means
    if stats.known is not None and rows.transform.width <= AXES:
        prototypes = np.where(stats.known > 0, prototypes, means_of(attempt.points, attempt.owners))
    reach = np.square(lengths, dtype=float).mean(axis=1)
    k = int(leaves.max()) + 1
    mass = attempt.branches.mass
    return GraphModel(
        rows.transform, prototypes, mass, reach, leaves, np.empty((m, k)), np.empty((2, k))
    )


def tree_of(attempt: Attempt, model: GraphModel, skeleton: Skeleton, data: Dataset) -> Tree:
    """Add up all rows by their leaves, in one pass, or in two if they are prepared."""
    raw = attempt.hard.problem.raw
    k = len(skeleton.linkage) + 1
    leaf_of = model.labels(data)
    over = replace(raw.data, dtype=data.dtype, n_clusters=data.n_clusters)
    stats = cluster_stats(over, data, lambda seen, summed: summed.sums_by_label(leaf_of(seen), k))
    found = Clusters.of(raw, over, stats, np.empty(0))
    hides_means = data.preparation is not None and data.preparation.hides_means
    as_given = raw_means(data, leaf_of, k) if hides_means else None
    cells = found.mass[:, None] if found.known is None else found.known
    rows = Tally(found.mass, cells, found.means, np.zeros(len(raw.mean)))
    first = np.full(k, len(attempt.owners))
    np.minimum.at(first, skeleton.leaves[attempt.owners], np.arange(len(attempt.owners)))
    drawn = replace(attempt.rows, n_clusters=data.n_clusters, held=None)
    nearest = model.nearest(drawn)
    own = drawn.map(lambda block: nearest(block)[1], Output("float64"), HOST)
    squares = np.empty(len(model.reach))
    squares[attempt.owners] = own
    return Tree(*skeleton, attempt.branches.graph, squares, rows, as_given, first)


def cut_at(tree: Tree, model: GraphModel, clusters: Clusters, labels: Host) -> Cut:
    """Take each leaf's cluster, and a model and its clusters at any other cut."""
    c = int(labels.max()) + 1
    owners = labels[tree.leaves]
    members = np.eye(c)[owners]
    into = tree.graph @ members
    # A prototype's own cluster counts as much as all its links, and so comes first.
    links = into / (into.sum(axis=1, keepdims=True) + TINY) + 1.001 * members
    links /= links.sum(axis=1, keepdims=True)
    roots = np.cbrt(tree.squares)
    least = max(LEAST_SPREAD, _THINNING / model.transform.width) * np.median(roots) + TINY
    scale = scale_of(roots, owners, c, np.ones(len(roots)), model.mass, least)
    clusters = replace(clusters_at(tree, clusters, labels), touching=touching(tree.graph, owners))
    return Cut(replace(model, owners=owners, links=links, outlier_scale=scale), clusters)


def clusters_at(tree: Tree, clusters: Clusters, labels: Host) -> Clusters:
    """Join the leaves by their labels. One with -1 is left out."""
    c = int(labels.max()) + 1
    found = tree.rows.grouped(labels, c)
    raw = tree.raw
    if raw is not None:
        shares = (labels == np.arange(c)[:, None]) * (tree.rows.mass + TINY)
        raw = shares / shares.sum(axis=1, keepdims=True) @ raw
    return replace(clusters, mass=found.mass, means=found.means, known=found.stats.known, raw=raw)


def touching(graph: Graph, owners: Host) -> Host:
    """Return the pairs of clusters (k, 2) that share more than a few of the smaller one's links."""
    links = between(graph, owners)
    volumes = links.sum(axis=0)
    return np.argwhere(np.triu(links > _TOUCHING * np.minimum.outer(volumes, volumes), 1))
