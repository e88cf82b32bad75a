"""`summary()`: each cluster's size and markers, as data, text and HTML."""

import math
from dataclasses import asdict, dataclass, field
from html import escape
from itertools import islice
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np

from .._array.device import Host
from .markers import Marker, markers
from .wording import aligned, html_block, html_row, listed, printable, verdict_in_words

if TYPE_CHECKING:
    from .base import BaseClusterer

_NAMES_SHOWN = 12
_LINE = 100
_DROPPED = "(dropped)"
_HEADINGS = ("column", "effect", "mean", "other rows", "other clusters")
_COUNT_HEADINGS = (
    "column",
    "effect",
    "mean",
    "other rows",
    "fold change",
    "expressed",
    "in others",
)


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
        `metric` unless it is Euclidean.
    evidence : float
    verdict : str
        In words: whether these are separate groups, or slices of one cloud.
    touching : list of (int, int)
        The pairs of clusters that run into each other.
    difference : str or None
        For a model from `alternatives`, how its grouping differs from the first.
    is_weighted : bool
        Whether sizes and shares are of `sample_weight`.
    ignored : dict
        The columns that were left out, each with the reason.
    depth : float or None
        For counts, the total that every row is brought to in the markers' means.
    blank_share : float
        About what share of the rows have nothing known in the kept columns.
    missing_codes : dict
        The columns in which some values, such as -999, were taken as missing, each with those.
    labels_outliers : bool
        Whether outliers have the label -1. Sizes and means include them all the same.
    """

    estimator: str
    clusters: list[ClusterSummary]
    kept: list[str]
    n_features: int
    settings: dict[str, Any]
    evidence: float
    verdict: str
    touching: list[tuple[int, int]]
    difference: str | None = None
    is_weighted: bool = False
    ignored: dict[str, str] = field(default_factory=dict)
    depth: float | None = None
    blank_share: float = 0.0
    missing_codes: dict[str, tuple[float, ...]] = field(default_factory=dict)
    labels_outliers: bool = False

    def to_records(self) -> list[dict[str, Any]]:
        """Return one dict for each marker, ready for `pandas.DataFrame` or `polars.DataFrame`."""
        records = [
            {"cluster": cluster.label, "size": cluster.size, **asdict(marker)}
            for cluster in self.clusters
            for marker in cluster.markers
        ]
        used = {name for record in records for name, x in record.items() if x is not None}
        return [{name: x for name, x in record.items() if name in used} for record in records]

    def __repr__(self) -> str:
        cells = [_cells(marker) for cluster in self.clusters for marker in cluster.markers]
        head, *rows = aligned([self._headings(), *cells])
        remaining = iter(rows)
        lines = [self._title(), fill(self.verdict, _LINE)]
        for cluster in self.clusters:
            lines += ["", _caption(cluster, self.is_weighted)]
            lines += [head, *islice(remaining, len(cluster.markers))] if cluster.markers else []
        return "\n".join([*lines, "", *self._footer()])

    def _repr_html_(self) -> str:
        rows = []
        width = len(self._headings())
        for cluster in self.clusters:
            caption = _caption(cluster, self.is_weighted)
            rows.append(f'<tr><th colspan="{width}" style="text-align:left">{caption}</th></tr>')
            rows += [html_row("td", _cells(marker)) for marker in cluster.markers]
        head = html_row("th", self._headings())
        table = f"<table><thead>{head}</thead><tbody>{''.join(rows)}</tbody></table>"
        footer = "<br>".join(map(escape, self._footer()))
        title = f"<b>{escape(self._title())}</b><p>{escape(self.verdict)}</p>"
        return html_block(f"{title}{table}<p>{footer}</p>")

    def _headings(self) -> tuple[str, ...]:
        return _HEADINGS if self.depth is None else _COUNT_HEADINGS

    def _title(self) -> str:
        return f"{self.estimator}: {len(self.clusters)} cluster{'s' * (len(self.clusters) > 1)}"

    def _footer(self) -> list[str]:
        markers = [marker for cluster in self.clusters for marker in cluster.markers]
        used = ", ".join(
            f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}"
            for name, value in self.settings.items()
        )
        ignored = [f"{name} ({reason})" for name, reason in self.ignored.items()]
        codes = [f"{x:.7g} in {name}" for name, own in self.missing_codes.items() for x in own]
        lines = [
            "Effect is the difference from the other rows, in standard deviations"
            if markers
            else None,
            f"Means are counts in a row brought to the median total, {self.depth:,.0f}; the effect "
            "is on a logarithmic scale"
            if markers and self.depth
            else None,
            f"{_DROPPED} marks a column that differs, but was not used to form the clusters"
            if not all(marker.kept for marker in markers)
            else None,
            f"Kept {len(self.kept):,} of {self.n_features:,} columns: "
            f"{listed(self.kept, _NAMES_SHOWN)}",
            f"Left out: {listed(ignored, _NAMES_SHOWN)}" if ignored else None,
            f"Taken as missing: {listed(codes, _NAMES_SHOWN)}" if codes else None,
            f"About {self.blank_share:.0%} of the rows have nothing known in the kept columns, and "
            "count in the largest cluster"
            if self.blank_share >= 0.01
            else None,
            "Outliers have the label -1, and count here in their nearest cluster"
            if self.labels_outliers
            else None,
            self.difference,
            f"Fitted with {used}",
            f"Evidence: {self.evidence:,.1f} (above 0 speaks for groups)"
            if len(self.clusters) > 1
            else None,
        ]
        return list(filter(None, lines))


def _caption(cluster: ClusterSummary, is_weighted: bool) -> str:
    share = "under 0.1%" if 0 < cluster.share < 0.001 else f"{cluster.share:.1%}"
    if is_weighted:
        return f"Cluster {cluster.label}: {share} of the weight"
    return f"Cluster {cluster.label}: {cluster.size:,} row{'s' * (cluster.size != 1)} ({share})"


def _cells(marker: Marker) -> tuple[str, ...]:
    means = np.array([marker.mean, marker.others, marker.lowest, marker.highest])
    is_number = marker.level is None
    mean, others, lowest, highest = _written(means) if is_number else (f"{x:z.0%}" for x in means)
    name = printable(marker.name if is_number else f"{marker.name} = {marker.level}")
    cells = (name + ("" if marker.kept else f" {_DROPPED}"), f"{marker.effect:+z.2f}", mean, others)
    if marker.fold_change is None:
        return (*cells, lowest if lowest == highest else f"{lowest} to {highest}")
    change = (
        f"{marker.fold_change:,.0f}" if marker.fold_change >= 100 else f"{marker.fold_change:.3g}"
    )
    return (*cells, change, f"{marker.expressed:.0%}", f"{marker.others_expressed:.0%}")


def _written(means: Host) -> list[str]:
    """Write means with the decimals that show their differences, and no rounding residue."""
    decimals = 2 - math.floor(math.log10(np.ptp(means) or 1))
    if decimals <= 8 and np.abs(means).max() < 1e15:
        grouping = "," * bool(np.abs(means).max() >= 10_000)  # years have none
        return [f"{x:z{grouping}.{max(decimals, 0)}f}" for x in means]
    digits = 3 + int(math.log10(max(np.abs(means).max() / np.ptp(means), 1)))
    return [f"{round(float(x), decimals):z.{digits}g}" for x in means]


def summarise(model: "BaseClusterer", n_markers: int, raised_only: bool) -> Summary:
    clusters = model._clusters
    schema = model._schema
    names = model._column_names()
    described = []
    for k, mass in enumerate(clusters.mass.tolist()):
        found = list(markers(clusters, schema, k, n_markers, raised_only).values())
        described.append(ClusterSummary(k, round(mass), mass / float(clusters.mass.sum()), found))
    chosen = ("penalty", "lam", "l1_bound", "scaling", "m", "df")
    settings = {name: getattr(model, f"{name}_") for name in chosen if hasattr(model, f"{name}_")}
    if model._model.transform.unit_rows:
        settings["metric"] = model.metric_
    is_chosen = len(getattr(model, "n_clusters_scores_", ())) > 1
    return Summary(
        type(model).__name__,
        described,
        [names[j] for j in model._ranked_columns()],
        len(names),
        settings,
        model.evidence_,
        f"{verdict_in_words(model.evidence_, clusters, is_chosen)}.",
        [] if clusters.touching is None else list(map(tuple, clusters.touching.tolist())),
        model._difference,
        clusters.is_weighted,
        {names[j]: reason for j, reason in schema.ignored.items()},
        schema.counts.depth if schema.counts else None,
        clusters.blank_share,
        {names[j]: codes for j, codes in schema.missing_codes.items()},
        model._labels_outliers(),
    )
