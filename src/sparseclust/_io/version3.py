"""The writer and the reader of format version 3.

It is version 2 with more keys: `row_step` in each transform, which holds the metric and the columns
that count in a row's mean; `ordered` and `missing_codes` among the columns; and `added_mass` and
`unlike_mass` among the sums. Keys are literal, so that records can be renamed freely.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from .._data.transform import RowStep, Transform
from .._families.running import Running, Tally
from .._input.schema import Category, Schema
from .._methods.memberships import Fuzzy, Membership, Possibilistic
from .._methods.models import CMeansModel, Model
from . import version2
from .contents import Contents


def read(header: dict[str, Any]) -> Contents:
    contents = version2.read(header)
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
        },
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
