"""How the pipeline fits a graph: it starts from the columns and the clusters of k-means."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..._array.device import Host
from ..._methods.cmeans import CMeans
from ..._numerics.graphs import Graph
from ..._search.partition import Partition
from ..plan import Family, Plan
from ..raw_means import showing
from ..results import Fitted, importances
from .cuts import crossing
from .hierarchy import skeleton
from .report import cut_at, model_of, tree_of
from .search import best_attempt

MOST_CLUSTERS = 512  # a quarter of the prototypes
_LEAVES = (32, 256)  # the range; within it, as many as hold so many values:
_LEAF_VALUES = 1 << 22


@dataclass(frozen=True)
class GraphCuts(CMeans):
    """The k-means that finds the columns."""

    chooses_number: bool = False


def graphs_after(kmeans: Family) -> Family:
    return kmeans._replace(from_partition=partial(_fitted, kmeans), assesses_itself=True)


def _fitted(kmeans: Family, partition: Partition, plan: Plan, rng: np.random.Generator) -> Fitted:
    hard = kmeans.from_partition(partition, plan, rng)
    plan.progress("refine")
    c = None if plan.method.chooses_number else len(partition.centers)
    attempt = best_attempt(hard, plan, c, rng)
    if c is None and attempt.evidence <= 0 and len(partition.centers) > 1:
        attempt = best_attempt(hard, plan, len(partition.centers), rng)
    found = attempt.found
    evidence = attempt.evidence
    labels = found.labels if c or evidence > 0 else np.zeros(len(found.labels), int)
    c = int(labels.max()) + 1
    raw = partition.problem.raw
    p = len(raw.mean)
    n_leaves = max(int(np.clip(_LEAF_VALUES // p, *_LEAVES)), 2 * c)
    grown = skeleton(attempt.branches, labels, found.fee, n_leaves)
    model = model_of(attempt, grown.leaves)
    data = replace(hard.data.through(model.transform), n_clusters=len(model.prototypes))
    tree = tree_of(attempt, model, grown, replace(data, weights=raw.data.weights))
    support = model.transform.spread_out(np.ones(model.transform.width, bool), p)
    model, clusters = cut_at(tree, model, replace(hard.clusters, support=support), tree.cut(c))
    gain = _smoothness(tree.graph, model.prototypes)
    best = max(found.scores.values(), default=0)
    scores = {k: evidence + x - best for k, x in found.scores.items()}
    scores = scores or {int(found.labels.max()) + 1: evidence}
    fitted = Fitted(
        model=model,
        data=data,
        clusters=clusters,
        centers=clusters.means,
        importances=model.transform.spread_out(importances(gain, np.ones(len(gain), bool)), p),
        history=np.array([1 - crossing(tree.graph, model.owners)]),
        converged=True,
        settings={"scaling": attempt.columns.scaling, "metric": model.transform.metric},
        running=None,
        restart=hard.restart,
        evidence=evidence if c > 1 else 0.0,
        n_clusters_scores={1: 0.0} | scores if plan.method.chooses_number else None,
        tree=tree,
    )
    return fitted if clusters.raw is None else showing(fitted, clusters.raw)


def _smoothness(graph: Graph, prototypes: Host) -> Host:
    """Return each column's variance that neighbours share. Means say nothing of a ring's."""
    degree = graph.sum(axis=1)
    Z = prototypes - degree @ prototypes / degree.sum()
    return np.maximum((Z * (graph @ Z)).sum(axis=0), 0) / degree.sum()
