"""Summaries, stability and plots."""

import numpy as np
import pytest
from helpers import HEADLINE, any_verdict, each, fit, host, three_groups
from scipy import sparse

import sparseclust as sc

NAMES = [
    "$ spent",
    r"$\frac{$",
    "<script>x</script>",
    "_two\nlines\x1b[2J",
    *(f"f{j}" for j in range(4, 20)),
]


def new_axes():
    return pytest.importorskip("matplotlib.figure").Figure(layout="constrained").subplots()


def in_chunks(X):
    return pytest.importorskip("dask.array").from_array(X, chunks=(2000, 20))


def test_markers_are_means_in_the_callers_units(kind):
    X, y = three_groups()
    X = X * 100 + 5
    summary = fit(kind, X).summary()
    for cluster in summary.clusters:
        inside = y == cluster.label
        assert cluster.size == 50
        assert {marker.column for marker in cluster.markers[:4]} == {0, 1, 2, 3}
        for marker in cluster.markers:
            column = X[:, marker.column]
            assert (marker.mean, marker.others) == pytest.approx(
                (column[inside].mean(), column[~inside].mean())
            )
            assert marker.effect == pytest.approx((marker.mean - marker.others) / column.std())


@each(HEADLINE)
def test_the_marker_of_a_small_cluster_shows(kind, backend, rng):
    y = np.repeat([0, 1, 2], [200, 200, 15])
    X = rng.normal(size=(415, 40))
    X[:, :30] += np.array([0, 6, 3])[y, None]
    X[y == 2, 35] -= 5
    model = fit(kind, backend(X))
    assert host(model.feature_importances_).argsort()[::-1].tolist().index(35) >= 30
    first = model.summary().clusters[2].markers[0]
    assert (first.name, first.effect < 0) == ("x35", True)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_names_stay_text(library):
    library = pytest.importorskip(library)
    pytest.importorskip("matplotlib")
    table = library.DataFrame(dict(zip(NAMES, three_groups()[0].T, strict=True)))
    model = fit(sc.LassoKMeans, table)
    summary = model.summary()
    assert (
        set(summary.kept) == set(NAMES[:4]) == set(library.DataFrame(summary.to_records())["name"])
    )
    assert "$ spent" in str(summary)
    assert "\x1b" not in str(summary)
    assert "<script>" not in summary._repr_html_()
    assert "&lt;script&gt;" in summary._repr_html_()
    assert sc.stability(model, table, n_resamples=1).feature_names == NAMES
    path = sc.penalty_path(model, table, n_penalties=3)
    for ax in (
        sc.plot.importances(model, ax=new_axes()),
        sc.plot.heatmap(model, table, ax=new_axes()),
        sc.plot.path(path, ax=new_axes()),
    ):
        ax.figure.draw_without_rendering()
        texts = ax.get_legend().get_texts() if ax.get_legend() else ax.get_yticklabels()
        assert {*NAMES[:3], r"_two\nlines\x1b[2J"} <= {text.get_text() for text in texts}


def test_a_summary_opens_with_plain_words():
    X, _ = three_groups(300, 2.5)
    lines = str(fit(sc.LassoKMeans, np.exp(X), scaling="asinh").summary()).splitlines()
    assert "groups" in lines[1]
    assert not any(word in line for line in lines[:-2] for word in ("nats", "asinh", "penalty"))


@pytest.mark.parametrize("unit", [1e-12, 0.1, 1, 1e6])
def test_a_mean_of_zero_prints_as_zero(unit):
    X = np.repeat(np.eye(3), 4, axis=1)[np.arange(300) % 3] * unit
    first = str(fit(sc.LassoKMeans, X).summary(1)).splitlines()[5].split()
    assert float(first[2].replace(",", "")) == pytest.approx(unit)
    assert set("".join(first[3:])) <= set("0.")


def test_weights_are_not_called_rows():
    X, y = three_groups()
    summary = fit(sc.LassoKMeans, X, sample_weight=np.where(y == 0, 8.0, 1)).summary()
    assert "Cluster 0: 80.0% of the weight" in str(summary)


def test_a_dropped_marker_says_so():
    summary = fit(sc.LassoKMeans, three_groups()[0], max_features=2).summary()
    for marker in summary.clusters[0].markers:
        assert marker.kept == (marker.name in summary.kept)
        for text in (str(summary), summary._repr_html_()):
            assert (f"{marker.name} (dropped)" in text) != marker.kept
    assert not all(record["kept"] for record in summary.to_records())


def test_stability_prints_as_tables():
    table = pytest.importorskip("pandas").DataFrame(three_groups()[0], columns=NAMES)
    found = sc.stability(sc.LassoKMeans(3, random_state=0), table, n_resamples=2)
    rows = [line.split() for line in str(found).splitlines()]
    assert ["2", "100%", "holds"] in rows
    assert ["$", "spent", "100%"] in rows
    assert "\x1b" not in str(found)
    assert "&lt;script&gt;" in found._repr_html_()


@each(HEADLINE)
def test_stability_of_real_groups(kind, backend):
    found = sc.stability(kind(3, random_state=0), backend(three_groups()[0]), n_resamples=3)
    assert backend.holds(found.feature_frequency)
    assert host(found.cluster_jaccard).tolist() == [1, 1, 1]
    assert host(found.feature_frequency)[:4].min() == 1
    assert host(found.feature_frequency)[4:].mean() < 0.1


def test_stability_tells_a_group_from_a_cut():
    X, y = three_groups(300)
    X = X[y < 2]
    with any_verdict():
        model = fit(sc.KMeans, X, init="k-means++")
    jaccard, whole = sc.stability(model, X).cluster_jaccard, np.bincount(model.labels_) == 100
    assert np.delete(jaccard, whole).max() < 0.7 < 0.85 < jaccard[whole].min()


@each(HEADLINE)
def test_plots_on_every_backend(kind, backend):
    pytest.importorskip("matplotlib")
    X = backend(three_groups()[0])
    model, ax = fit(kind, X), new_axes()
    assert sc.plot.clusters(model, X, ax=ax) is ax
    groups = [collection.get_offsets()[:, 0] for collection in ax.collections[:3]]
    assert sum(map(len, groups)) >= 149
    assert np.diff(sorted(x.mean() for x in groups)).min() > 5 * max(x.std() for x in groups)
    assert sc.plot.heatmap(model, X, ax=new_axes()).images[0].get_array().shape == (4, 150)
    widths = [bar.get_width() for bar in sc.plot.importances(model, ax=new_axes()).patches]
    np.testing.assert_allclose(widths, np.sort(host(model.feature_importances_))[::-1][:4])


@pytest.mark.parametrize("hold", [sparse.csr_array, in_chunks])
def test_long_tables_are_thinned_but_keep_small_clusters(hold):
    pytest.importorskip("matplotlib")
    X, _ = three_groups(10_000)
    X[:6, 10:] += 50
    model = fit(sc.LassoKMeans, hold(X), 4)
    sizes = [
        len(x.get_offsets())
        for x in sc.plot.clusters(model, hold(X), max_rows=300, ax=new_axes()).collections
    ]
    assert min(sizes) == 6
    assert sum(sizes) < 320
    assert sc.plot.heatmap(model, hold(X), ax=new_axes()).images[0].get_array().shape[1] < 1100
    assert sc.stability(model, hold(X), n_resamples=1).cluster_jaccard.min() == 1


def test_outliers_are_marked():
    pytest.importorskip("matplotlib")
    X, _ = three_groups()
    X[:4, 8:] += 30 * np.eye(4, 12)
    ax = sc.plot.clusters(fit(sc.LassoTMixture, X), X, ax=new_axes())
    assert ax.collections[-1].get_label() == "outlier"
    assert len(ax.collections[-1].get_offsets()) == 4


@pytest.mark.parametrize(("c", "width"), [(1, 20), (2, 20), (3, 1)])
def test_degenerate_fits_can_be_drawn(c, width):
    pytest.importorskip("matplotlib")
    X = three_groups()[0][:, :width]
    with any_verdict():
        model = fit(sc.LassoKMeans, X, c)
    assert np.isfinite(sc.plot.clusters(model, X, ax=new_axes()).collections[0].get_offsets()).all()
    assert sc.plot.heatmap(model, X, ax=new_axes()).images


def test_curves_on_a_new_figure():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    X, _ = three_groups()
    pyplot.switch_backend("agg")
    model, curve = (
        fit(sc.LassoKMeans, X, "auto", max_clusters=4),
        sc.gap_statistic(sc.SparseKMeans(3), X),
    )
    assert list(sc.plot.n_clusters(model).lines[0].get_ydata()) == list(
        model.n_clusters_scores_.values()
    )
    np.testing.assert_array_equal(sc.plot.gap(curve).lines[0].get_ydata(), curve.gaps)
    pyplot.close("all")
    with pytest.raises(ValueError, match="auto"):
        sc.plot.n_clusters(fit(sc.LassoKMeans, X))


def test_the_verdict_names_a_cluster_of_one_row():
    X, _ = three_groups(600)
    X[-1, :4] = 500
    with any_verdict():
        verdict = fit(sc.KMeans, X, 4).summary().verdict
    assert verdict.endswith("Too few rows for a group, and maybe outliers: cluster 3.")
