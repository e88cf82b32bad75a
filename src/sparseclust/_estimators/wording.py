"""The verdict and other findings in plain words, for warnings and printed tables."""

from collections.abc import Sequence
from html import escape

import numpy as np

from .._families.results import Clusters
from .._numerics.trimming import FEWEST_ROWS

NOT_CONVEX = (
    "The rows form groups that are not convex, and these clusters cut through them. "
    "LassoGraphClustering finds groups of any shape"
)
_PAIRS_SHOWN = 6
_LONE_SHARE = 0.05  # of the mean cluster
_SURE = 2.0  # log odds, or about 7 to 1


def verdict_in_words(evidence: float, clusters: Clusters, is_chosen: bool = False) -> str:
    """Say whether these are groups or slices, and which run into each other. No full stop."""
    verdict = _groups_or_slices(evidence, clusters, is_chosen)
    if not clusters.are_convex:
        verdict = NOT_CONVEX
    elif clusters.have_finer:
        verdict += ". There are clearly finer groups within some clusters: ask for more"
    mass = clusters.mass
    is_lone = (mass > 0) & (mass < FEWEST_ROWS) & (mass < _LONE_SHARE * mass.mean())
    if clusters.is_weighted or not is_lone.any():
        return verdict
    named = listed([str(k) for k in np.flatnonzero(is_lone)], _PAIRS_SHOWN)
    return f"{verdict}. Too few rows for a group, and maybe outliers: cluster {named}"


def _groups_or_slices(evidence: float, clusters: Clusters, is_chosen: bool) -> str:
    c = np.count_nonzero(clusters.mass)
    if c == 1:
        chosen = "No evidence of groups: the rows look like one cloud"
        return chosen if is_chosen else "All rows are in one cluster"
    # A file of version 1 does not tell which clusters touch.
    pairs = [] if clusters.touching is None else clusters.touching.tolist()
    named = "; ".join(f"{a} and {b}" for a, b in pairs[:_PAIRS_SHOWN])
    if len(pairs) > _PAIRS_SHOWN:
        named += f"; ... ({len(pairs):,} pairs in all)"
    touching = f". These run into each other: clusters {named}" if pairs else ""
    if evidence <= 0:
        return f"No evidence of groups: the {c} clusters look like slices of one cloud{touching}"
    if evidence < _SURE:
        return f"Weak evidence of groups: the {c} clusters may be slices of one cloud{touching}"
    if clusters.touching is None:
        return "The rows form groups, not one cloud"
    if pairs:
        return f"The rows form groups, not one cloud, but not all clusters are separate{touching}"
    return f"The {c} clusters are separate groups"


def printable(name: str) -> str:
    """Spell out control characters, which would break a table or steer a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in name)


def listed(names: list[str], most: int) -> str:
    return ", ".join(map(printable, names[:most])) + ", ..." * (len(names) > most)


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return the lines of a table, with its first column to the left and the rest to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [
        "  ".join(["", name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for name, *cells in rows
    ]


def html_row(tag: str, cells: Sequence[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def html_block(content: str) -> str:
    """These classes keep MathJax from reading a dollar sign in a column's name as a formula."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'
