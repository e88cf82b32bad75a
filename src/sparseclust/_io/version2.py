"""The reader of format version 2, which release 0.2.0 wrote. Its keys never change.

It adds what the columns hold, missing cells, the row steps of counts and the cosine, the outlier
scale of k-means and c-means, the clusters that touch, and the sums that `partial_fit` adds to.
"""

from collections.abc import Callable
from itertools import starmap
from typing import Any

import numpy as np

from .._array.ops import TINY
from .._data.counts import Counts
from .._data.transform import Asinh, RowStep, Transform
from .._families.results import Clusters
from .._families.running import Running, Tally
from .._input.schema import Category, Schema
from .._methods.centers import CenterRule, Means, Spherical
from .._methods.memberships import Fuzzy, Hard, Membership, Possibilistic
from .._methods.models import CMeansModel, MixtureModel, Model
from .contents import Contents

CENTER_RULES: dict[str, CenterRule] = {
    "means": Means(),
    "about zero": Spherical(centered=False),
    "about the mean": Spherical(centered=True),
}


def read(
    header: dict[str, Any], read_model: Callable[[dict[str, Any], Transform], Model] | None = None
) -> Contents:
    clusters = header["clusters"]
    return Contents(
        estimator=header["estimator"],
        params=header["params"],
        attributes={"metric_": "euclidean", "missing_codes_": {}} | header["attributes"],
        model=(read_model or _model)(header["model"], _transform(header["transform"])),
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


def _running(fields: dict[str, Any]) -> Running:
    """The file holds rows as parts, each with the cluster that owns it, or -1 for a few strays."""
    owners = fields["owners"]
    members = owners == np.arange(min(owners.max() + 1, len(owners)))[:, None]

    def by_cluster(parts: Tally) -> Tally:
        is_plain = np.array_equal(owners, np.arange(len(owners)))
        return parts if is_plain else parts.grouped(owners, len(members))

    raw = fields["raw"]
    if raw is not None:
        shares = members * (fields["shown"]["mass"] + TINY)
        raw = shares / shares.sum(axis=1, keepdims=True) @ raw
    return Running(
        transform=_transform(fields["transform"]),
        clusters=by_cluster(_tally(fields["parts"])),
        floor=fields["floor"],
        spread=fields["spread"],
        soft=fields["soft"] and _tally(fields["soft"]),
        shown=fields["shown"] and by_cluster(_tally(fields["shown"])),
        raw=raw,
        center_rule=CENTER_RULES[fields["centers"]],
        frozen=fields["frozen"],
        least_penalty=fields["least_penalty"],
        most_columns=fields["most_columns"],
        weight_unit=fields["weight_unit"],
        row_mass=fields["row_mass"],
        n_batches=fields["n_batches"],
    )


def _tally(fields: dict[str, Any]) -> Tally:
    return Tally(fields["mass"], fields["cells"], fields["means"], fields["scatter"])


def _transform(fields: dict[str, Any]) -> Transform:
    asinh = fields["asinh"] and Asinh(fields["asinh"]["origin"], fields["asinh"]["cofactor"])
    row_step = RowStep("cosine" if fields["unit_rows"] else "euclidean")
    return Transform(fields["columns"], fields["center"], fields["scale"], asinh, row_step)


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


def _membership(fields: dict[str, Any]) -> Membership:
    match fields:
        case {"rule": "hard"}:
            return Hard()
        case {"rule": "fuzzy", "m": m}:
            return Fuzzy(m)
        case {"rule": "possibilistic", "m": m, "exclusive": exclusive, "gamma": gamma}:
            return Possibilistic(m, exclusive, gamma)
    raise ValueError("Unknown membership rule.")
