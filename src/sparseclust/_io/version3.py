"""The writer and the reader of format version 3.

It is version 2 with more keys: `row_step` in each transform; `ordered` and `missing_codes` among
the columns; `are_convex` and `have_finer` among the clusters; `added_mass` and `unlike_mass` among
the sums; and the family "graph", with its tree. Keys are literal, so that records can be renamed.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from .._data.transform import RowStep, Transform
from .._families.graph.hierarchy import Tree
from .._families.running import Running, Tally
from .._input.schema import Category, Schema
from .._methods.graph_model import GraphModel
from .._methods.memberships import Fuzzy, Membership, Possibilistic
from .._methods.models import CMeansModel, Model
from . import version2
from .contents import Contents


def read(header: dict[str, Any]) -> Contents:
    is_graph = header["model"]["family"] == "graph"
    contents = version2.read(header, _graph_model if is_graph else None)
    are_convex, have_finer = (bool(header["clusters"][x]) for x in ("are_convex", "have_finer"))
    contents = replace(
        contents,
        clusters=replace(contents.clusters, are_convex=are_convex, have_finer=have_finer),
        graph=_graph(header["graph"]) if is_graph else {},
    )
    model = replace(contents.model, transform=_with_row_step(contents.model.transform, header))
    running = contents.running
    running = running and replace(
        running,
        transform=_with_row_step(running.transform, header["sums"]),
        added_mass=float(header["sums"]["added_mass"]),
        unlike_mass=float(header["sums"]["unlike_mass"]),
    )
    columns = header["columns"]
    schema = replace(
        contents.schema,
        ordered={j: Category(tuple(x)) for j, x in columns["ordered"].items()},
        missing_codes={j: tuple(map(float, x)) for j, x in columns["missing_codes"].items()},
    )
    return replace(contents, model=model, running=running, schema=schema)


def _graph_model(fields: dict[str, Any], transform: Transform) -> GraphModel:
    names = ("prototypes", "mass", "reach", "owners", "links", "outlier_scale")
    return GraphModel(transform, *(fields[name] for name in names))


def _graph(fields: dict[str, Any]) -> dict[str, Any]:
    m = len(fields["leaves"])
    graph = sparse.csr_array((fields["weights"], fields["ends"], fields["starts"]), (m, m))
    rows = Tally(*(fields["rows"][name] for name in ("mass", "cells", "means", "scatter")))
    tree = Tree(
        fields["leaves"],
        fields["linkage"],
        graph,
        fields["squares"],
        rows,
        fields["raw"],
        fields["first_rows"],
    )
    return {
        "_tree": tree,
        "_prototypes": fields["row_prototypes"],
        "_squares": fields["row_squares"],
    }


def _graph_fields(held: dict[str, Any]) -> dict[str, Any]:
    tree = held["_tree"]
    return {
        "leaves": tree.leaves,
        "linkage": tree.linkage,
        "weights": tree.graph.data,
        "ends": tree.graph.indices,
        "starts": tree.graph.indptr,
        "squares": tree.squares,
        "rows": _tally_fields(tree.rows),
        "raw": tree.raw,
        "first_rows": tree.first_rows,
        "row_prototypes": held["_prototypes"],
        "row_squares": held["_squares"],
    }


def _with_row_step(transform: Transform, fields: dict[str, Any]) -> Transform:
    step = fields["transform"]["row_step"]
    return transform.after(RowStep(step["metric"], step["used"]))


def write(contents: Contents) -> dict[str, Any]:
    clusters = contents.clusters
    return {
        "estimator": contents.estimator,
        "params": contents.params,
        "attributes": contents.attributes,
        "transform": _transform_fields(contents.model.transform),
        "model": _model_fields(contents.model),
        "clusters": {
            "mass": clusters.mass,
            "means": clusters.means,
            "std": clusters.std,
            "support": clusters.support,
            "touching": clusters.touching,
            "is_weighted": clusters.is_weighted,
            "known": clusters.known,
            "raw": clusters.raw,
            "blank_share": clusters.blank_share,
            "are_convex": clusters.are_convex,
            "have_finer": clusters.have_finer,
        },
        "graph": _graph_fields(contents.graph) if contents.graph else None,
        "columns": _schema_fields(contents.schema),
        "sums": contents.running and _running_fields(contents.running),
        "precision": contents.precision,
        "output_config": contents.output_config,
        "difference": contents.difference,
    }


def _schema_fields(schema: Schema) -> dict[str, Any]:
    return {
        "count": schema.n_inputs,
        "names": schema.names and list(schema.names),
        "library": schema.library,
        "categories": {
            j: {"levels": list(x.levels), "is_text": x.is_text}
            for j, x in schema.categories.items()
        },
        "ordered": {j: list(x.levels) for j, x in schema.ordered.items()},
        "missing_codes": {j: list(x) for j, x in schema.missing_codes.items()},
        "ignored": schema.ignored,
        "one_hot": {block.start: block.stop for block in schema.one_hot},
        "unrelated": list(schema.unrelated),
        "counts": schema.counts
        and {
            "depth": schema.counts.depth,
            "weights": schema.counts.weights,
            "are_words": schema.counts.are_words,
            "are_whole": schema.counts.are_whole,
        },
    }


def _running_fields(running: Running) -> dict[str, Any]:
    return {
        "transform": _transform_fields(running.transform),
        "parts": _tally_fields(running.clusters),
        "owners": np.arange(len(running.clusters.mass)),
        "floor": running.floor,
        "spread": running.spread,
        "soft": running.soft and _tally_fields(running.soft),
        "shown": running.shown and _tally_fields(running.shown),
        "raw": running.raw,
        "centers": next(
            name for name, x in version2.CENTER_RULES.items() if x == running.center_rule
        ),
        "frozen": running.frozen,
        "least_penalty": running.least_penalty,
        "most_columns": running.most_columns,
        "weight_unit": running.weight_unit,
        "row_mass": running.row_mass,
        "n_batches": running.n_batches,
        "added_mass": running.added_mass,
        "unlike_mass": running.unlike_mass,
    }


def _tally_fields(tally: Tally) -> dict[str, Any]:
    return {
        "mass": tally.mass,
        "cells": tally.cells,
        "means": tally.means,
        "scatter": tally.scatter,
    }


def _transform_fields(transform: Transform) -> dict[str, Any]:
    asinh = transform.asinh
    return {
        "unit_rows": transform.unit_rows,
        "row_step": {"metric": transform.metric, "used": transform.row_step.used},
        "columns": transform.columns,
        "asinh": asinh and {"origin": asinh.origin, "cofactor": asinh.cofactor},
        "center": transform.center,
        "scale": transform.scale,
    }


def _model_fields(model: Model) -> dict[str, Any]:
    if isinstance(model, GraphModel):
        return {
            "family": "graph",
            "prototypes": model.prototypes,
            "mass": model.mass,
            "reach": model.reach,
            "owners": model.owners,
            "links": model.links,
            "outlier_scale": model.outlier_scale,
        }
    if isinstance(model, CMeansModel):
        return {
            "family": "c-means",
            "centers": model.centers,
            "weights": model.weights,
            "unit": model.unit,
            "membership": _membership_fields(model.membership),
            "outlier_scale": model.outlier_scale,
            "shares": model.shares,
        }
    return {
        "family": "mixture",
        "centers": model.centers,
        "covariances": model.covariances,
        "proportions": model.proportions,
        "df": model.df,
        "m": model.m,
        "outlier_scale": model.outlier_scale,
    }


def _membership_fields(rule: Membership) -> dict[str, Any]:
    if isinstance(rule, Possibilistic):
        return {
            "rule": "possibilistic",
            "m": rule.m,
            "exclusive": rule.exclusive,
            "gamma": rule.gamma,
        }
    return {"rule": "fuzzy", "m": rule.m} if isinstance(rule, Fuzzy) else {"rule": "hard"}
