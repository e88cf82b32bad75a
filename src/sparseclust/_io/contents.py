"""What a file of any version holds, in today's records, and the check that it is whole."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import is_valid_linkage

from .._array.device import Host
from .._data.transform import Transform
from .._families.results import Clusters
from .._families.running import Running
from .._input.schema import Schema
from .._methods.graph_model import GraphModel
from .._methods.memberships import Fuzzy, Possibilistic
from .._methods.models import CMeansModel, Model


@dataclass(frozen=True)
class Contents:
    estimator: str
    params: dict[str, Any]
    attributes: dict[str, Any]  # the public ones
    model: Model
    clusters: Clusters
    schema: Schema
    precision: str
    output_config: dict[str, str] | None  # of scikit-learn's `set_output`
    difference: str | None = None
    running: Running | None = None
    graph: dict[str, Any] = field(default_factory=dict)  # its tree, and where the rows lie in it

    def check(self) -> None:
        """Raise a ValueError unless the arrays fit together and hold values that a fit can give."""
        model = self.model
        transform = model.transform
        c, p = self.clusters.means.shape
        width = transform.width
        _check_transform(transform, p)
        _require(self.precision in ("float32", "float64") and self.clusters.support.dtype == bool)
        self._check_columns(c, p)
        if self.running is not None:
            _check_running(self.running, c, p)
        _finite(self.clusters.means, (c, p))
        _finite(self.clusters.mass, (c,))
        _finite(self.clusters.std, (p,))
        _finite(self.clusters.support, (p,))
        _finite(model.centers, (c, width))
        if isinstance(model, GraphModel):
            _check_graph(model, self.graph, c, p)
        elif isinstance(model, CMeansModel):
            _finite(model.weights, (width,))
            _finite_or_none(model.shares, (c,))
            _require((model.weights >= 0).all() and model.unit > 0)
            _require(
                not isinstance(model.membership, Fuzzy | Possibilistic) or model.membership.m > 1
            )
        else:
            _finite(
                model.covariances, (width,) if model.covariances.ndim == 1 else (c, width, width)
            )
            _finite(model.proportions, (c,))
            _require((model.variances > 0).all() and model.df > 0 and model.m >= 1)
        if model.outlier_scale is not None:
            _finite(model.outlier_scale, (2, c))
            _require((model.outlier_scale[1] > 0).all())
        if (touching := self.clusters.touching) is not None:
            _require(touching.shape[1:] == (2,) and np.isin(touching, range(c)).all())
        for name, value in self.attributes.items():
            if name not in ("cluster_centers_", "covariances_"):
                _require(np.asarray(value).dtype.kind != "f" or not np.isnan(value).any())

    def _check_columns(self, c: int, p: int) -> None:
        schema = self.schema
        n = schema.n_inputs
        _require(
            self.attributes["n_features_in_"] == n <= p and self.attributes["n_clusters_"] == c
        )
        special = [*schema.left_out, *schema.levelled, *schema.unrelated]
        special += [*schema.ordered, *schema.missing_codes]
        special += [j for block in schema.one_hot for j in (block[0], block[-1])]
        _require(all(0 <= j < n for j in special) and len(schema.owners) == p)
        _require(schema.names is None or len(schema.names) == n)
        _require(schema.library in (None, "pandas", "polars", "pyarrow", "modin", "cudf"))
        _finite(self.attributes["feature_importances_"], (n,))
        if schema.counts is not None:
            _require(schema.counts.depth > 0 and self.clusters.raw is not None)
            _finite(schema.counts.weights, (p,))
        _finite_or_none(self.clusters.raw, (3 if schema.counts else 1, c, p))
        has_mean = np.ones((c, p), bool)
        if self.clusters.known is not None:
            _finite(self.clusters.known, (c, p))
            has_mean = self.clusters.known > 0
        has_mean = schema.of_numbers(has_mean) == 1
        centers = self.attributes["cluster_centers_"]
        _require(centers.shape == (c, n) and np.isfinite(centers[has_mean]).all())
        if (covariances := self.attributes.get("covariances_")) is not None:
            variances = covariances if covariances.ndim == 1 else covariances[0].diagonal()
            _require(np.isfinite(variances[~np.isnan(schema.of_numbers(np.zeros(p)))]).all())


def _check_transform(transform: Transform, p: int) -> None:
    columns = transform.columns
    _require(columns.dtype.kind == "i" and len(columns) and (np.diff([-1, *columns, p]) > 0).all())
    for values in (transform.center, transform.scale, *(transform.asinh or ())):
        _finite(values, columns.shape)
    _require((transform.scale > 0).all())
    _require(transform.metric in ("euclidean", "cosine", "correlation"))
    _finite_or_none(transform.row_step.used, (p,))


def _check_graph(model: GraphModel, graph: dict[str, Any], c: int, p: int) -> None:
    tree = graph["_tree"]
    m = len(model.prototypes)
    k = len(tree.linkage) + 1
    _require(k == 1 or is_valid_linkage(tree.linkage))
    for values in (model.mass, model.reach, model.owners, tree.leaves, tree.squares):
        _finite(values, (m,))
    _finite(model.links, (m, c))
    _finite(tree.rows.means, (k, p))
    _finite(tree.first_rows, (k,))
    tree.graph.check_format()
    _require({*model.owners} == {*range(c)} and {*tree.leaves} == {*range(k)})
    _require(((graph["_prototypes"] >= 0) & (graph["_prototypes"] < m)).all())


def _check_running(running: Running, c: int, p: int) -> None:
    _check_transform(running.transform, p)
    width = running.transform.width
    for values in (running.floor, running.spread, running.frozen):
        _finite_or_none(values, (width,))
    for tally in (running.clusters, running.soft, running.shown):
        if tally is not None:
            _finite(tally.mass, (c,))
            _finite(tally.cells, (c, 1 if tally.stats.known is None else width))
            _finite(tally.means, (c, width))
            _finite(tally.scatter, (width,))
    _require(running.weight_unit > 0 and running.row_mass > 0)
    if running.raw is not None:
        _finite(running.raw, (len(running.raw), c, p))


def _finite_or_none(values: Host | None, shape: tuple[int, ...]) -> None:
    if values is not None:
        _finite(values, shape)


def _finite(values: Host, shape: tuple[int, ...]) -> None:
    _require(values.shape == shape and np.isfinite(values).all())


def _require(condition: Any) -> None:
    if not condition:
        raise ValueError("The stored arrays do not make a model.")
