"""`summary()`: each cluster's size and markers, as data, text and HTML."""

from dataclasses import asdict, dataclass
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from .._array.device import Host, to_host
from .._refine.results import Clusters

if TYPE_CHECKING:
    from .base import BaseClusterer

_LEAST_EFFECT = 0.2
_NAMES_SHOWN = 12
_HEADINGS = ("column", "effect", "mean", "others", "other clusters")


@dataclass(frozen=True)
class Marker:
    """A column that sets one cluster apart.

    `mean` and `others` are its means in that cluster and in all other rows, in the caller's
    units. `effect` is their difference in standard deviations of the column. `lowest` and
    `highest` span the other clusters' means: a cluster between them stands apart with no effect.
    """

    name: str
    column: int
    effect: float
    mean: float
    others: float
    lowest: float
    highest: float


@dataclass(frozen=True)
class ClusterSummary:
    """One cluster. Under `sample_weight`, `size` is its total weight, rounded."""

    label: int
    size: int
    share: float
    markers: list[Marker]


@dataclass(frozen=True, repr=False)
class Summary:
    """What a fit found. Print it, show it in a notebook, or read its fields.

    Attributes
    ----------
    clusters : list of ClusterSummary
    kept : list of str
        The names of the kept columns, most important first.
    n_features : int
    settings : dict
        The values that the fit chose or used: `penalty` or `l1_bound`, `scaling`, `m`, `df`, and
        `metric` if it is the cosine.
    evidence : float
    difference : str or None
        For a model from `alternatives`, how its grouping differs from the first.
    """

    estimator: str
    clusters: list[ClusterSummary]
    kept: list[str]
    n_features: int
    settings: dict[str, Any]
    evidence: float
    difference: str | None = None

    def to_records(self) -> list[dict[str, Any]]:
        """Return one dict for each marker, ready for `pandas.DataFrame` or `polars.DataFrame`."""
        return [
            {"cluster": cluster.label, "size": cluster.size, **asdict(marker)}
            for cluster in self.clusters
            for marker in cluster.markers
        ]

    def __repr__(self) -> str:
        tables = [[_HEADINGS, *map(_cells, cluster.markers)] for cluster in self.clusters]
        widths = [
            max(len(row[i]) for table in tables for row in table) for i in range(len(_HEADINGS))
        ]
        lines = [self._title()]
        for cluster, table in zip(self.clusters, tables, strict=True):
            lines += ["", _caption(cluster)]
            for name, *numbers in table if cluster.markers else ():
                aligned = (
                    cell.rjust(width) for cell, width in zip(numbers, widths[1:], strict=True)
                )
                lines.append("  ".join(["", name.ljust(widths[0]), *aligned]))
        return "\n".join([*lines, "", *self._footer()])

    def _repr_html_(self) -> str:
        rows = []
        for cluster in self.clusters:
            rows.append(
                f'<tr><th colspan="5" style="text-align:left">{_caption(cluster)}</th></tr>'
            )
            rows += [_html_row("td", _cells(marker)) for marker in cluster.markers]
        head = _html_row("th", _HEADINGS)
        table = f"<table><thead>{head}</thead><tbody>{''.join(rows)}</tbody></table>"
        footer = "<br>".join(map(escape, self._footer()))
        content = f"<b>{escape(self._title())}</b>{table}<p>{footer}</p>"
        # These classes keep MathJax from reading a dollar sign in a column's name as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'

    def _title(self) -> str:
        return f"{self.estimator}: {len(self.clusters)} cluster{'s' * (len(self.clusters) > 1)}"

    def _footer(self) -> list[str]:
        names = listed(self.kept, _NAMES_SHOWN)
        used = (
            f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}"
            for name, value in self.settings.items()
        )
        verdict = "" if self.evidence > 0 else " (no sign of groups)"
        return [
            f"Kept {len(self.kept):,} of {self.n_features:,} columns: {names}",
            f"Fitted with {', '.join(used)}",
            f"Evidence: {self.evidence:,.1f} nats{verdict}",
            *filter(None, [self.difference]),
        ]


def printable(name: str) -> str:
    """Spell out control characters, which would break a table or steer a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in name)


def listed(names: list[str], most: int) -> str:
    return ", ".join(map(printable, names[:most])) + ", ..." * (len(names) > most)


def _caption(cluster: ClusterSummary) -> str:
    return f"Cluster {cluster.label}: {cluster.size:,} rows ({cluster.share:.1%})"


def _cells(marker: Marker) -> tuple[str, ...]:
    means = (marker.mean, marker.others, marker.lowest, marker.highest)
    # Enough digits to show the differences, even far from zero.
    digits = 3 + int(np.log10(max(np.abs(means).max() / np.ptp(means), 1)))
    mean, others, lowest, highest = (
        f"{x:,.0f}" if 10**digits <= np.abs(means).max() < 1e9 else f"{x:.{digits}g}" for x in means
    )
    return (
        printable(marker.name),
        f"{marker.effect:+.2f}",
        mean,
        others,
        lowest if lowest == highest else f"{lowest} to {highest}",
    )


def _html_row(tag: str, cells: tuple[str, ...]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def _contrast(clusters: Clusters, k: int) -> tuple[Host, Host]:
    """Return the other clusters' shares of the other rows, and their means."""
    others = np.flatnonzero((clusters.mass > 0) & (np.arange(len(clusters.mass)) != k))
    return clusters.mass[others] / clusters.mass[others].sum(), clusters.means[others]


def marker_columns(model: "BaseClusterer", n_markers: int) -> list[Host]:
    """Return each cluster's markers, strongest first.

    They are ranked within the cluster, so a small one's show whatever their overall importance.
    A dropped column counts too, if its difference is beyond chance.
    """
    clusters = model._clusters
    std = np.where(clusters.std > 0, clusters.std, np.inf)
    chance = np.sqrt(2 * np.log(100 * clusters.means.size))
    found = []
    for k, mass in enumerate(clusters.mass):
        share, means = _contrast(clusters, k)
        if not mass or not share.size:
            found.append(np.empty(0, int))
            continue
        apart = (clusters.means[k] - means) / std
        strength = np.maximum(np.abs(share @ apart), np.abs(apart).min(axis=0))
        z_scores = strength * np.sqrt(mass * (1 - mass / clusters.mass.sum()))
        strength *= clusters.support | (z_scores > chance)
        top = np.argsort(-strength, kind="stable")[:n_markers]
        found.append(top[strength[top] >= min(_LEAST_EFFECT, max(strength.max(), 1e-9))])
    return found


def _marker(clusters: Clusters, k: int, j: int, name: str) -> Marker:
    share, means = _contrast(clusters, k)
    mean = float(clusters.means[k, j])
    column = means[:, j]
    others = float(share @ column)
    effect = (mean - others) / float(clusters.std[j])
    return Marker(name, j, effect, mean, others, float(column.min()), float(column.max()))


def summarise(model: "BaseClusterer", n_markers: int) -> Summary:
    clusters = model._clusters
    names = model._column_names()
    described = []
    for k, columns in enumerate(marker_columns(model, n_markers)):
        markers = [_marker(clusters, k, int(j), names[j]) for j in columns]
        mass = float(clusters.mass[k])
        described.append(ClusterSummary(k, round(mass), mass / float(clusters.mass.sum()), markers))
    ranked = np.argsort(-to_host(model.feature_importances_), kind="stable")[
        : clusters.support.sum()
    ]
    chosen = ("penalty", "lam", "l1_bound", "scaling", "m", "df")
    settings = {name: getattr(model, f"{name}_") for name in chosen if hasattr(model, f"{name}_")}
    if model._model.transform.unit_rows:
        settings["metric"] = "cosine"
    return Summary(
        type(model).__name__,
        described,
        [names[j] for j in ranked],
        len(names),
        settings,
        model.evidence_,
        model._difference,
    )
