"""The writer and the reader of format version 2.

It adds what the columns hold, missing cells, the row steps of counts and the cosine, the outlier
scale of k-means and c-means, the clusters that touch, and the sums that `partial_fit` adds to. Keys
are literal, so that records can be renamed without changing a file.
"""

from itertools import starmap
from typing import Any

from .._data.counts import Counts
from .._data.schema import Category, Schema
from .._data.transform import Asinh, Transform
from .._methods.centers import CenterRule, Means, Spherical
from .._methods.memberships import Fuzzy, Hard, Membership, Possibilistic
from .._methods.models import CMeansModel, MixtureModel, Model
from .._refine.results import Clusters
from .._refine.running import Running, Tally
from .contents import Contents

_CENTER_RULES: dict[str, CenterRule] = {
    "means": Means(),
    "about zero": Spherical(centered=False),
    "about the mean": Spherical(centered=True),
}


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


def read(header: dict[str, Any]) -> Contents:
    clusters = header["clusters"]
    return Contents(
        estimator=header["estimator"],
        params=header["params"],
        attributes=header["attributes"],
        model=_model(header["model"], _transform(header["transform"])),
        clusters=Clusters(
            clusters["mass"],
            clusters["means"],
            clusters["std"],
            clusters["support"],
            clusters["touching"],
            clusters["is_weighted"],
            clusters["known"],
            clusters["raw"],
            clusters["blank_share"],
        ),
        schema=_schema(header["columns"]),
        precision=header["precision"],
        output_config=header["output_config"],
        difference=header["difference"],
        running=header["sums"] and _running(header["sums"]),
    )


def _schema_fields(schema: Schema) -> dict[str, Any]:
    return {
        "count": schema.n_inputs,
        "names": schema.names and list(schema.names),
        "library": schema.library,
        "categories": {
            j: {"levels": list(x.levels), "is_text": x.is_text}
            for j, x in schema.categories.items()
        },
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


def _schema(fields: dict[str, Any]) -> Schema:
    return Schema(
        n_inputs=fields["count"],
        names=fields["names"] and tuple(fields["names"]),
        library=fields["library"],
        categories={
            j: Category(tuple(x["levels"]), x["is_text"]) for j, x in fields["categories"].items()
        },
        ignored=fields["ignored"],
        one_hot=tuple(starmap(range, fields["one_hot"].items())),
        unrelated=tuple(fields["unrelated"]),
        counts=fields["counts"] and _counts(fields["counts"]),
    )


def _counts(fields: dict[str, Any]) -> Counts:
    return Counts(fields["depth"], fields["weights"], fields["are_words"], fields["are_whole"])


def _running_fields(running: Running) -> dict[str, Any]:
    return {
        "transform": _transform_fields(running.transform),
        "parts": _tally_fields(running.parts),
        "owners": running.owners,
        "floor": running.floor,
        "spread": running.spread,
        "soft": running.soft and _tally_fields(running.soft),
        "shown": running.shown and _tally_fields(running.shown),
        "raw": running.raw,
        "slices": running.slices,
        "least_noise": running.least_noise,
        "centers": next(name for name, x in _CENTER_RULES.items() if x == running.center_rule),
        "frozen": running.frozen,
        "least_penalty": running.least_penalty,
        "most_columns": running.most_columns,
        "weight_unit": running.weight_unit,
        "row_mass": running.row_mass,
        "n_batches": running.n_batches,
    }


def _running(fields: dict[str, Any]) -> Running:
    return Running(
        transform=_transform(fields["transform"]),
        parts=_tally(fields["parts"]),
        owners=fields["owners"],
        floor=fields["floor"],
        spread=fields["spread"],
        soft=fields["soft"] and _tally(fields["soft"]),
        shown=fields["shown"] and _tally(fields["shown"]),
        raw=fields["raw"],
        slices=fields["slices"],
        least_noise=fields["least_noise"],
        center_rule=_CENTER_RULES[fields["centers"]],
        frozen=fields["frozen"],
        least_penalty=fields["least_penalty"],
        most_columns=fields["most_columns"],
        weight_unit=fields["weight_unit"],
        row_mass=fields["row_mass"],
        n_batches=fields["n_batches"],
    )


def _tally_fields(tally: Tally) -> dict[str, Any]:
    return {
        "mass": tally.mass,
        "cells": tally.cells,
        "means": tally.means,
        "scatter": tally.scatter,
    }


def _tally(fields: dict[str, Any]) -> Tally:
    return Tally(fields["mass"], fields["cells"], fields["means"], fields["scatter"])


def _transform_fields(transform: Transform) -> dict[str, Any]:
    asinh = transform.asinh
    return {
        "unit_rows": transform.unit_rows,
        "columns": transform.columns,
        "asinh": asinh and {"origin": asinh.origin, "cofactor": asinh.cofactor},
        "center": transform.center,
        "scale": transform.scale,
    }


def _transform(fields: dict[str, Any]) -> Transform:
    asinh = fields["asinh"] and Asinh(fields["asinh"]["origin"], fields["asinh"]["cofactor"])
    return Transform(
        fields["columns"], fields["center"], fields["scale"], asinh, fields["unit_rows"]
    )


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


def _model(fields: dict[str, Any], transform: Transform) -> Model:
    if fields["family"] == "c-means":
        membership = _membership(fields["membership"])
        return CMeansModel(
            transform,
            fields["centers"],
            fields["weights"],
            fields["unit"],
            membership,
            fields["outlier_scale"],
            fields["shares"],
        )
    return MixtureModel(
        transform=transform,
        centers=fields["centers"],
        covariances=fields["covariances"],
        proportions=fields["proportions"],
        df=fields["df"],
        m=fields["m"],
        outlier_scale=fields["outlier_scale"],
    )


def _membership_fields(rule: Membership) -> dict[str, Any]:
    if isinstance(rule, Possibilistic):
        return {
            "rule": "possibilistic",
            "m": rule.m,
            "exclusive": rule.exclusive,
            "gamma": rule.gamma,
        }
    return {"rule": "fuzzy", "m": rule.m} if isinstance(rule, Fuzzy) else {"rule": "hard"}


def _membership(fields: dict[str, Any]) -> Membership:
    match fields:
        case {"rule": "hard"}:
            return Hard()
        case {"rule": "fuzzy", "m": m}:
            return Fuzzy(m)
        case {"rule": "possibilistic", "m": m, "exclusive": exclusive, "gamma": gamma}:
            return Possibilistic(m, exclusive, gamma)
    raise ValueError("Unknown membership rule.")
