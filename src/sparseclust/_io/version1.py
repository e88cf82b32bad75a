"""The reader of format version 1, which release 0.1.0 wrote. These keys never change.

The header has `estimator`, `params` and `state`. A record is {"record": name, "fields": {...}}.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from .._data.transform import Asinh, Transform
from .._families.results import Clusters
from .._input.schema import Schema
from .._methods.memberships import Fuzzy, Hard, Membership, Possibilistic
from .._methods.models import CMeansModel, MixtureModel, Model
from .contents import Contents


def read(header: dict[str, Any]) -> Contents:
    state = header["state"]
    model = _model(state["_model"])
    attributes = {name: value for name, value in state.items() if name.endswith("_")}
    attributes["metric_"] = "euclidean"
    attributes["ignored_features_"] = {}
    attributes["missing_codes_"] = {}
    clusters = state["_clusters"]["fields"]
    if isinstance(model, CMeansModel):
        model = replace(model, shares=clusters["mass"] / clusters["mass"].sum())
    names = tuple(state["feature_names_in_"]) if "feature_names_in_" in state else None
    return Contents(
        estimator=header["estimator"],
        params=header["params"],
        attributes=attributes,
        model=model,
        clusters=Clusters(
            clusters["mass"], clusters["means"], clusters["std"], clusters["support"]
        ),
        schema=Schema(state["n_features_in_"], names, "pandas" if names else None),
        precision=state["_precision"],
        output_config=state.get("_sklearn_output_config"),
    )


def _model(record: dict[str, Any]) -> Model:
    fields = record["fields"]
    transform = _transform(fields["frame"]["fields"])
    if record["record"] == "WeightedModel":
        membership = _membership(fields["membership"])
        return CMeansModel(
            transform, fields["centers"], fields["metric"], fields["unit"], membership
        )
    return MixtureModel(
        transform=transform,
        centers=fields["centers"],
        covariances=fields["spread"],
        proportions=fields["proportions"],
        df=fields["df"],
        m=fields["m"],
        outlier_scale=fields["outlier_scale"],
    )


def _transform(frame: dict[str, Any]) -> Transform:
    """Version 1 standardises first, then takes (asinh((z - origin) / knee) - level) / spread."""
    center = frame["center"]
    scale = frame["scale"]
    curved = frame["knee"] != 0
    if not curved.any():
        return Transform(frame["columns"], center, scale)
    return Transform(
        columns=frame["columns"],
        center=np.where(curved, frame["level"], center),
        scale=np.where(curved, frame["spread"], scale),
        asinh=Asinh(origin=center + scale * frame["origin"], cofactor=scale * frame["knee"]),
    )


def _membership(record: dict[str, Any]) -> Membership:
    match record:
        case {"record": "Hard"}:
            return Hard()
        case {"record": "Fuzzy", "fields": {"m": m}}:
            return Fuzzy(m)
        case {
            "record": "Possibilistic",
            "fields": {"m": m, "exclusive": exclusive, "gamma": gamma},
        }:
            return Possibilistic(m, exclusive, gamma)
    raise ValueError("Unknown membership rule.")
