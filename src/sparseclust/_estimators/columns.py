"""Between the caller's columns and the encoded ones: fitted attributes, and first centres."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._array.device import HOST
from .._data.blocks import Block
from .._families.plan import Plan
from .._families.results import Clusters
from .._families.seeding import GivenCenters
from .._input.schema import Schema


def by_input(attributes: dict[str, Any], clusters: Clusters, schema: Schema) -> dict[str, Any]:
    """A category has one importance and one weight, and no mean."""
    centers = attributes["cluster_centers_"]
    if clusters.known is not None:
        centers = np.where((clusters.known > 0) | (clusters.mass[:, None] == 0), centers, np.nan)
    found = {
        "cluster_centers_": schema.of_numbers(centers),
        "feature_importances_": schema.totals(attributes["feature_importances_"]),
        "n_features_in_": schema.n_inputs,
        "ignored_features_": {schema.key(j): reason for j, reason in schema.ignored.items()},
        "missing_codes_": {schema.key(j): list(x) for j, x in schema.missing_codes.items()},
    }
    if schema.counts is not None:
        found["scaling_"] = "counts"
    if schema.names is not None:
        found["feature_names_in_"] = np.array(schema.names, object)
    if "feature_weights_" in attributes and schema.levelled:
        found["feature_weights_"] = np.sqrt(schema.totals(attributes["feature_weights_"] ** 2))
    if (covariances := attributes.get("covariances_")) is not None:
        covariances = schema.of_numbers(covariances)
        is_full = covariances.ndim > 1
        found["covariances_"] = schema.of_numbers(covariances.mT) if is_full else covariances
    return attributes | found


def for_schema(plan: Plan, schema: Schema) -> Plan:
    """Return the plan for encoded columns. Counts, once prepared, are searched as any table is."""
    plan = plan if schema.counts is None else replace(plan, scaling="auto")
    return _with_encoded_centers(plan, schema)


def _with_encoded_centers(plan: Plan, schema: Schema) -> Plan:
    """Check the caller's first centres. A category has none, and takes no part in the start."""
    centers = plan.given_centers
    if centers is None:
        return plan
    if plan.n_clusters is None:
        raise ValueError("With centres as init, give their number as n_clusters, not 'auto'.")
    if centers.shape != (plan.n_clusters, schema.n_inputs):
        raise ValueError(
            f"init has shape {centers.shape}, but (n_clusters, n_features) is "
            f"({plan.n_clusters}, {schema.n_inputs})."
        )
    is_number = ~np.isnan(schema.of_numbers(np.zeros(len(schema.owners))))
    if np.isnan(centers[:, is_number]).any():
        raise ValueError("init must be finite in every column of numbers; it has NaN.")
    if schema.preparation is not None and schema.counts is not None:
        rows = Block(np.where(is_number, centers, 0))
        centers = schema.preparation.on(HOST, "float64", None)(rows).Z
    centers = np.where(is_number, centers, np.nan)[:, schema.owners]
    return replace(plan, seeding=GivenCenters(centers))
