"""Pictures of fitted models, on matplotlib (the `plot` extra).

Each function draws on `ax`, or on a new figure, and returns the axes.
"""

from collections.abc import Iterable
from itertools import count
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.utils.validation import check_is_fitted

from ._array.device import HOST, Host, to_host
from ._data.dataset import Dataset, Output
from ._data.transform import Transform
from ._estimators.base import BaseClusterer
from ._estimators.checks import check_integer
from ._estimators.markers import markers
from ._estimators.wording import printable
from ._explain.branches import Branch, branches
from ._explain.curves import PenaltyPath
from ._methods.outliers import THRESHOLD
from ._selection.gap import GapCurve

try:
    from matplotlib import colormaps, pyplot
    from matplotlib.axes import Axes
    from matplotlib.ticker import MaxNLocator
except ImportError as error:
    raise ImportError(
        "sparseclust.plot needs matplotlib: install it, or sparseclust's 'plot' extra."
    ) from error

__all__ = ["clusters", "gap", "heatmap", "importances", "n_clusters", "path", "tree"]

_LONGEST_NAME = 32
_MAP_COLUMNS = 500


def importances(model: BaseClusterer, *, top: int = 20, ax: Axes | None = None) -> Axes:
    """Draw a bar for each of the `top` most important columns."""
    check_is_fitted(model)
    values = to_host(model.feature_importances_)
    kept = int(model._support.sum())
    shown = np.argsort(-values, kind="stable")[: min(check_integer("top", top, 1), kept)]
    ax = _axes(ax, height=max(2.4, 1.2 + 0.22 * len(shown)))
    ax.barh(range(len(shown)), values[shown])
    _name_rows(ax, map(model._schema.name, shown))
    title = f"{kept:,} of {len(values):,} columns kept" + f"; the top {len(shown)}" * (
        len(shown) < kept
    )
    ax.set(xlabel="importance", title=title, ylim=(len(shown) - 0.4, -0.6))
    return ax


def clusters(model: BaseClusterer, X: Any, *, max_rows: int = 5000, ax: Axes | None = None) -> Axes:
    """Draw rows on the plane of the fitted space that best separates the centres.

    Of a long table about `max_rows` rows are drawn, with small clusters thinned least.
    Outliers are crosses.
    """
    rows, labels = _thinned(model, X, check_integer("max_rows", max_rows, 1))
    points, centers = _plane(model, rows, labels)
    outliers = np.zeros(len(labels), bool)
    if model._model.outlier_scale is not None:
        with rows.device.computing():
            scores = rows.map(model._model.outlier_scores(rows), Output("float64"), HOST)
        outliers = scores > THRESHOLD
    ax = _axes(ax)
    size = float(np.clip(8000 / len(labels), 4, 22))
    for k, color in enumerate(_colors(model.n_clusters_)):
        inside = points[(labels == k) & ~outliers]
        ax.scatter(
            inside[:, 0],
            inside[:, 1],
            s=size,
            color=color,
            alpha=0.7,
            linewidths=0,
            rasterized=True,
        )
        # The centre of a curved cluster lies outside it.
        nearest = np.argsort(np.square(inside - centers[k]).sum(axis=1))
        ax.annotate(
            str(k),
            inside[nearest[0]] if len(inside) else centers[k],
            ha="center",
            va="center",
            bbox={"boxstyle": "circle", "fc": "white", "ec": color, "alpha": 0.85},
        )
    if outliers.any():
        ax.scatter(
            points[outliers, 0],
            points[outliers, 1],
            s=size + 8,
            color="0.25",
            marker="x",
            linewidths=0.8,
            label="outlier",
        )
        ax.legend(loc="upper right")
    ax.set(
        xlabel="fitted axis 1",
        ylabel="fitted axis 2",
        title=f"{type(model).__name__}: {model.n_clusters_} clusters",
    )
    return ax


def heatmap(
    model: BaseClusterer, X: Any, *, top: int = 24, max_rows: int = 1000, ax: Axes | None = None
) -> Axes:
    """Draw each cluster's best markers, `top` columns in all, against rows sorted by cluster.

    Colours are standard deviations from a column's mean. Small clusters are thinned least.
    Missing cells are left blank.
    """
    rows, labels = _thinned(model, X, check_integer("max_rows", max_rows, 1))
    top = check_integer("top", top, 1)
    c = model.n_clusters_
    are_counts = model._schema.counts is not None
    ranked = [
        (rank, k, j)
        for k in range(c)
        for rank, j in enumerate(markers(model._clusters, model._schema, k, top, are_counts))
    ]
    first = {j: (k, rank) for rank, k, j in sorted(ranked, reverse=True)}
    chosen = sorted(sorted(first, key=lambda j: first[j][::-1])[:top], key=first.__getitem__)
    shown = np.array(chosen) if chosen else np.flatnonzero(model._clusters.support)[:top]
    found = model._clusters
    columns = np.sort(shown)
    mean = found.mass @ found.means[:, columns] / found.mass.sum()
    values = rows.through(Transform(columns, mean, found.std[columns])).to_host()
    image = values[np.argsort(labels, kind="stable")][:, np.searchsorted(columns, shown)].T

    ax = _axes(ax, height=max(2.8, 1.4 + 0.2 * len(shown)))
    drawn = ax.imshow(
        image, cmap="RdBu_r", vmin=-2.5, vmax=2.5, aspect="auto", interpolation="nearest"
    )
    edges = np.cumsum([0, *np.bincount(labels, minlength=c)]) - 0.5
    ax.vlines(edges[1:-1], -0.5, len(shown) - 0.5, color="black", linewidth=0.8)
    every = -(-c // 25)
    ax.set_xticks(((edges[:-1] + edges[1:]) / 2)[::every], map(str, range(0, c, every)))
    ax.set_xlabel("rows, by cluster")
    _name_rows(ax, map(model._schema.label, shown))
    ax.figure.colorbar(drawn, ax=ax, label="standard deviations", extend="both")
    return ax


def path(result: PenaltyPath, *, top: int = 10, ax: Axes | None = None) -> Axes:
    """Draw the columns' weights along a `penalty_path`; the `top` heaviest are named."""
    order = np.argsort(penalties := to_host(result.penalties))
    weights = to_host(result.weights)[order]
    ax = _axes(ax)
    ranked = np.argsort(-weights.sum(axis=0), kind="stable")[
        : min(np.count_nonzero(weights.any(axis=0)), 200)
    ]
    named, rest = np.split(ranked, [check_integer("top", top, 1)])
    if rest.size:
        ax.plot(penalties[order], weights[:, rest], color="0.8", linewidth=0.6)
    lines = [
        ax.plot(penalties[order], weights[:, j], color=color)[0]
        for j, color in zip(named, _colors(len(named)), strict=True)
    ]
    legend = ax.legend(
        lines,
        _short(result.feature_names[j] for j in named),
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
    )
    for text in legend.get_texts():
        text.set(parse_math=False, usetex=False)
    ax.set(xlabel=result.parameter, ylabel="weight")
    return ax


def gap(curve: GapCurve, *, ax: Axes | None = None) -> Axes:
    """Draw the result of `gap_statistic`, with its standard errors and the chosen bound."""
    ax = _axes(ax)
    ax.errorbar(curve.l1_bounds, curve.gaps, curve.standard_errors, marker="o", capsize=3)
    kept = curve.n_features[curve.l1_bounds == curve.l1_bound][0]
    ax.axvline(
        curve.l1_bound,
        color="0.4",
        linestyle="--",
        label=f"chosen: {curve.l1_bound:.3g}, {kept:,} columns",
    )
    ax.set(xlabel="L1 bound", ylabel="gap")
    ax.legend()
    return ax


def n_clusters(model: BaseClusterer, *, ax: Axes | None = None) -> Axes:
    """Draw the score of each number of clusters that `n_clusters="auto"` tried."""
    check_is_fitted(model)
    scores = getattr(model, "n_clusters_scores_", None)
    if scores is None:
        raise ValueError("This model has no scores to draw; fit it with n_clusters='auto'.")
    ax = _axes(ax)
    ax.plot(list(scores), list(scores.values()), marker="o")
    ax.axvline(model.n_clusters_, color="0.4", linestyle="--", label=f"chosen: {model.n_clusters_}")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="number of clusters", ylabel="score")
    ax.legend()
    return ax


def tree(
    model: BaseClusterer,
    *,
    n_clusters: int | None = None,
    n_markers: int = 2,
    ax: Axes | None = None,
) -> Axes:
    """Draw the tree of a `LassoGraphClustering`, down to `n_clusters` branches.

    Each has its size, and the columns that set it apart from the branch that it parts from. Colours
    and numbers are the model's clusters. By default it goes a little finer than those.
    """
    check_is_fitted(model)
    if not hasattr(model, "linkage_"):
        raise ValueError(f"Only LassoGraphClustering has a tree; got {type(model).__name__}.")
    n_leaves = len(model.linkage_) + 1
    n_tips = min(model.n_clusters_ + 4, n_leaves) if n_clusters is None else n_clusters
    n_tips = check_integer("n_clusters", n_tips, 1, n_leaves)
    colors = _colors(model.n_clusters_)
    axes = _axes(ax, height=max(2.4, 0.9 + 0.5 * n_tips))
    tips = count()

    def depth_of(branch: Branch) -> int:
        return 1 + max(map(depth_of, branch.children), default=0)

    def draw(branch: Branch, level: int) -> float:
        ends = [draw(child, level + 1) for child in branch.children]
        y = float(np.mean(ends)) if ends else next(tips)
        color = "0.45" if branch.cluster is None else colors[branch.cluster]
        axes.plot([level, level + 1 if ends else depth], [y, y], color=color)
        axes.plot([level + 1] * len(ends), ends, color=color)
        names = (f"{x.name} = {x.level}" if x.level else x.name for x in branch.markers)
        signs = ("+" if x.effect > 0 else "\N{MINUS SIGN}" for x in branch.markers)
        marked = list(map(str.__add__, signs, _short(names)))
        style: dict[str, Any] = {"fontsize": 7, "parse_math": False, "usetex": False}
        size = f"{branch.size:,.0f}"
        if ends:
            axes.text(level + 0.04, y - 0.06, size, va="bottom", **style)
            axes.text(level + 0.04, y + 0.08, "\n".join(marked), va="top", color="0.3", **style)
        else:
            name = "" if branch.cluster is None else f"cluster {branch.cluster}: "
            axes.text(
                depth + 0.05, y, f"{name}{size} rows\n{', '.join(marked)}", va="center", **style
            )
        return y

    root = branches(model, n_tips, check_integer("n_markers", n_markers, 1))
    depth = depth_of(root)
    draw(root, 0)
    axes.set(xlim=(0, 1.3 * depth), ylim=(n_tips - 0.4, -0.6), title=f"The first {n_tips} branches")
    axes.set_axis_off()
    return axes


def _axes(ax: Axes | None, height: float = 4.4) -> Axes:
    return pyplot.subplots(figsize=(6.8, height), layout="constrained")[1] if ax is None else ax


def _colors(n: int) -> list[Any]:
    if n <= 20:
        return [colormaps["tab10" if n <= 10 else "tab20"](k) for k in range(n)]
    return list(colormaps["turbo"](np.arange(n) * 0.618 % 1))


def _short(names: Iterable[str]) -> list[str]:
    """Cut long names in the middle: it is often their ends that differ."""
    half = _LONGEST_NAME // 2
    return [
        x if len(x) <= _LONGEST_NAME else f"{x[:half]}…{x[1 - half :]}"
        for x in map(printable, names)
    ]


def _name_rows(ax: Axes, names: Iterable[str]) -> None:
    labels = _short(names)
    ax.set_yticks(range(len(labels)), labels, parse_math=False, usetex=False)


def _thinned(model: BaseClusterer, X: Any, limit: int) -> tuple[Dataset, Host]:
    """Return about `limit` rows under the model's transform, and their labels."""
    rows = model._read(X).data
    rng = np.random.default_rng(0)
    labels = to_host(model._nearest(X))
    members = [np.flatnonzero(labels == k) for k in range(model.n_clusters_)]
    least = max(limit // (4 * len(members)), 1)
    sizes = [min(len(x), max(len(x) * limit // len(labels), least)) for x in members]
    index = np.sort(
        np.concatenate(
            [rng.choice(x, size, replace=False) for x, size in zip(members, sizes, strict=True)]
        )
    )
    return rows.subset(index), labels[index]


def _plane(model: BaseClusterer, rows: Dataset, labels: Host) -> tuple[Host, Host]:
    """Return rows and centres in two dimensions. A missing cell is drawn at its row's centre."""
    fitted = model._model
    metric = fitted.weights * model._clusters.support[fitted.transform.columns]
    worth = metric * (fitted.centers.var(axis=0) + 1e-12)
    used = np.sort(np.argsort(-worth)[: min(np.count_nonzero(metric), _MAP_COLUMNS)])
    middle = fitted.centers[:, used].mean(axis=0)
    root = np.sqrt(metric[used])
    points = (rows.select(used).to_host() - middle) * root
    centers = (fitted.centers[:, used] - middle) * root
    points = np.where(np.isnan(points), centers[labels], points)
    if len(used) == 1:
        jitter = np.random.default_rng(0).uniform(-1, 1, len(points))
        return np.c_[points, jitter], np.c_[centers, 0 * centers]
    # A trace of the rows' own spread settles the axes that the centres leave open.
    # The centres of shapes say little of how they lie.
    trace = 1.0 if hasattr(model, "linkage_") else 1e-6
    spread = centers.T @ centers / len(centers) + trace * np.cov(points.T, bias=True)
    span = np.linalg.eigh(spread)[1][:, ::-1][:, : max(len(centers) - 1, 2)]
    axes = span @ _least_crowded(centers @ span)
    return points @ axes, centers @ axes


def _least_crowded(centers: Host) -> Host:
    """Return the plane (d, 2) with least overlap; the principal one can hide a cluster."""
    rng = np.random.default_rng(0)
    d = centers.shape[1]

    def crowding(plane: Host) -> float:
        return float((1 / (pdist(centers @ plane, "sqeuclidean") + 1e-12)).sum())

    best = np.eye(d, 2)
    for step in np.geomspace(1, 0.02, 300 if d > 2 else 0):
        best = min(best, np.linalg.qr(best + step * rng.standard_normal((d, 2)))[0], key=crowding)
    return best
