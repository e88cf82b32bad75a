"""The upper branches of a graph estimator's tree, each with its size and what sets it apart."""

from typing import Any, NamedTuple

import numpy as np
from scipy.cluster.hierarchy import ClusterNode, to_tree

from .._estimators.markers import LEAST_EFFECT, Marker, markers
from .._families.graph.report import clusters_at


class Branch(NamedTuple):
    size: float
    markers: list[Marker]  # against the branch that it parts from
    cluster: int | None  # of the model, if it lies within one
    children: list["Branch"]


def branches(model: Any, n_tips: int, n_markers: int) -> Branch:
    tree = model._tree
    n_leaves = len(tree.linkage) + 1
    clusters = np.empty(n_leaves, int)
    clusters[tree.leaves] = model._model.owners

    def described(node: ClusterNode, sibling: ClusterNode | None) -> Branch:
        leaves = node.pre_order()
        found = []
        if sibling is not None:
            sides = np.full(n_leaves, -1)
            sides[leaves], sides[sibling.pre_order()] = 0, 1
            pair = clusters_at(tree, model._clusters, sides)
            are_counts = model._schema.counts is not None
            best = markers(pair, model._schema, 0, n_markers, are_counts).values()
            found = [marker for marker in best if abs(marker.effect) >= LEAST_EFFECT]
        is_shown = node.id >= 2 * n_leaves - n_tips
        pairs = [(node.left, node.right), (node.right, node.left)] * is_shown
        own = set(clusters[leaves].tolist())
        return Branch(
            float(tree.rows.mass[leaves].sum()),
            found,
            own.pop() if len(own) == 1 else None,
            [described(*pair) for pair in pairs],
        )

    return described(to_tree(tree.linkage) if n_leaves > 1 else ClusterNode(0), None)
