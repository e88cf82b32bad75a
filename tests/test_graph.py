"""`LassoGraphClustering`: clusters of any shape, and its tree."""

import any_shape
import numpy as np
import pandas as pd
import pytest
from helpers import (
    any_verdict,
    ari,
    assert_finite,
    assert_same_fit,
    fit,
    host,
    methods,
    three_groups,
)
from scenarios import with_shuffled_columns
from scipy import sparse
from scipy.cluster import hierarchy
from sklearn.datasets import make_circles, make_moons
from sklearn.utils.estimator_checks import check_estimator
from test_counts import cells
from test_mixed_tables import customers

import sparseclust as sc
from sparseclust._families.graph import cuts, links, splits

Graph = sc.LassoGraphClustering


def rings(n=600, noise_columns=4):
    X, y = make_circles(n, noise=0.04, factor=0.5, random_state=0)
    return np.c_[X, np.random.default_rng(0).normal(size=(n, noise_columns))], y


def families(rng, n=2400):
    """Four families of three types each, and a rare type in the first."""
    y = np.where(np.arange(n) < n // 120, 12, rng.integers(12, size=n))
    centers = rng.normal(0, 5, (4, 20))[np.arange(13) % 4] + rng.normal(0, 1.7, (13, 20))
    return centers[y] + rng.normal(size=(n, 20)), y


@pytest.mark.parametrize("name", any_shape.SHAPES)
@pytest.mark.parametrize("c", ["given", "auto"])
def test_shapes_are_found(name, c):
    case = any_shape.make(name, 300, 2000)
    model = fit(Graph, case.X, case.n_clusters if c == "given" else c)
    assert ari(case.y, model.labels_) > 0.97
    assert model.evidence_ > 0


@pytest.mark.parametrize("name", ["rings", "chain"])
def test_the_columns_of_a_shape_are_found_among_shuffled_ones(name, rng):
    case = with_shuffled_columns(any_shape.make(name, 301, 1500), 100)(rng)
    model = fit(Graph, case.X, case.n_clusters)
    assert ari(case.y, model.labels_) > 0.97
    np.testing.assert_array_equal(model.get_support(), case.informative)


def test_rings_are_found_beside_correlated_noise(rng):
    X, y = rings(noise_columns=10)
    X[:, 2:] += 2 * rng.normal(size=(600, 1))
    assert ari(y, fit(Graph, X, 2).labels_) == 1


def test_a_cloud_is_one_cluster_or_warns(rng):
    X = rng.normal(size=(700, 3)) @ rng.normal(size=(3, 3))
    assert fit(Graph, X, "auto").n_clusters_ == 1
    with pytest.warns(sc.NoStructureWarning):
        fit(Graph, X)


@pytest.mark.parametrize("n", [600, 2800])
def test_every_backend_equals_numpy(backend, n):
    X, y = rings(n)
    model, expected = fit(Graph, backend(X), 2), fit(Graph, X.astype(backend.dtype), 2)
    assert ari(y, model.labels_) == 1
    assert_same_fit(model, expected, 10 * backend.tolerance)
    new = X[:50] + 0.01
    for ours, theirs in zip(methods(model), methods(expected), strict=True):
        np.testing.assert_allclose(host(ours(backend(new))), theirs(new), 0.01, 0.01)
    finer = model.cut(4)
    assert backend.holds(finer.labels_)
    np.testing.assert_array_equal(host(finer.labels_), host(finer.predict(backend(X))))


def test_files_sparse_matrices_and_dask_equal_memory(tmp_path):
    da = pytest.importorskip("dask.array")
    X, _ = rings(5000)
    np.save(tmp_path / "X.npy", X)
    expected = fit(Graph, X, 2)
    for held in (
        np.load(tmp_path / "X.npy", "r"),
        sparse.csr_array(X),
        da.from_array(X, (1500, 6)),
    ):
        model = fit(Graph, held, 2)
        assert_same_fit(model, expected, 1e-4)
        assert ari(expected.cut(2).labels_, model.cut(2).labels_) == 1


def test_gaps_categories_counts_and_weights(rng):
    table, y = customers()
    table = table.mask(rng.random(table.shape) < 0.05)
    model = fit(Graph, table)
    assert ari(y, model.labels_) > 0.95
    assert model.get_support()[[0, 1, 4, 5]].tolist() == [True, True, True, False]
    shares = pd.crosstab(model.labels_, table.plan, normalize="index")
    np.testing.assert_allclose(model.profiles()["plan = basic"], shares.basic)
    X, y = cells()
    model = fit(Graph, sparse.csr_array(X))
    assert (model.scaling_, ari(y, model.labels_)) == ("counts", 1)
    finer = model.cut(5)
    np.testing.assert_allclose(finer.cluster_centers_[4], X[finer.labels_ == 4].mean(axis=0))
    X, y = rings()
    bridge = np.c_[np.linspace(0.5, 1, 200), np.zeros((200, 5))]
    model = fit(Graph, np.r_[X, bridge], 2, sample_weight=np.arange(800) < 600)
    assert ari(y, model.labels_[:600]) == 1


def test_new_rows_memberships_and_outliers():
    X, y = rings(1200, 0)
    model = fit(Graph, X[:600], 2)
    assert_finite(model)
    assert ari(y[600:], model.predict(X[600:])) == 1
    memberships = model.predict_proba(X)
    np.testing.assert_allclose(memberships.sum(axis=1), 1)
    np.testing.assert_array_equal(memberships.argmax(axis=1), model.predict(X))
    np.testing.assert_array_equal(model.transform(X).argmin(axis=1), model.predict(X))
    assert (model.outlier_score([[0, 0], [3, 3]]) > 3.5).all()
    assert np.mean(model.outlier_score(X[600:]) > 3.5) < 0.05


class TestTree:
    def test_cuts_are_nested_and_hold_families_types_and_a_rare_type(self, rng):
        X, y = families(rng)
        model = fit(Graph, X, 4)
        assert hierarchy.is_valid_linkage(model.linkage_)
        assert hierarchy.is_monotonic(model.linkage_)
        assert ari(y % 4, model.labels_) == 1
        assert ari(y, model.cut(13).labels_) > 0.99
        assert ari(y == 12, model.cut(14).labels_ == 0) > 0.9
        for coarse, fine in [(1, 2), (2, 4), (4, 9), (9, 60)]:
            pairs = np.c_[model.cut(coarse).labels_, model.cut(fine).labels_]
            assert len(np.unique(pairs, axis=0)) == fine
        assert_same_fit(model.cut(9).cut(4), model)
        assert model.n_clusters_ == 4
        with pytest.raises(ValueError, match="n_clusters must be an integer from 1 to"):
            model.cut(10_000)

    def test_a_cut_describes_its_own_rows_after_save_too(self, rng, tmp_path):
        X, _ = families(rng, 5000)
        sc.save(fit(Graph, X, 4), tmp_path / "model.npz")
        model = sc.load(tmp_path / "model.npz").cut(10)
        np.testing.assert_array_equal(model.labels_, model.predict(X))
        means = [X[model.labels_ == k].mean(axis=0) for k in range(10)]
        np.testing.assert_allclose(model.cluster_centers_, means, atol=1e-9)
        assert [x.size for x in model.summary().clusters] == np.bincount(model.labels_).tolist()
        np.testing.assert_array_equal(model.outliers_, model.outlier_score(X) > 3.5)

    def test_a_branchs_cost_is_that_of_its_cut(self, rng):
        P = rng.normal(size=(50, 2)).astype("float32")
        graph = links.linked([P], np.arange(50), np.ones(50))
        split = splits.Branches.of(graph, np.ones(50), 5).best_split(np.ones(50, bool), 0)
        sides = np.isin(np.arange(50), split.nodes).astype(int)
        cut = cuts.between(graph, sides)[0, 1] / graph.sum()
        assert split.cost == pytest.approx(cut / (sides.mean() * (1 - sides.mean())))

    def test_the_plots_and_annotate(self):
        pyplot = pytest.importorskip("matplotlib.pyplot")
        pyplot.switch_backend("agg")
        table, _ = customers()
        table = table.rename(columns={"spend": "$x^$"})
        model = fit(Graph, table)
        ax = sc.plot.tree(model, n_clusters=3)
        ax.figure.canvas.draw()
        tips = [x.get_text() for x in ax.texts if "rows" in x.get_text()]
        assert sorted(x.split("\n")[0] for x in tips) == [
            f"cluster {x.label}: {x.size} rows" for x in model.summary().clusters
        ]
        assert any("$x^$" in x for x in tips)
        assert sum(len(x.get_offsets()) for x in sc.plot.clusters(model, table).collections) == 450
        assert sc.plot.heatmap(model, table).images
        pyplot.close("all")
        adata = pytest.importorskip("anndata").AnnData(cells()[0].astype("float32"))
        model = fit(Graph, adata)
        sc.annotate(adata, model.cut(2))
        assert adata.obsm["sparseclust_memberships"].shape == (300, 2)


def test_the_tools_take_it():
    X, y = three_groups()
    model = fit(Graph, X)
    assert sc.stability(model, X, n_resamples=2).cluster_jaccard.min() > 0.95
    assert ari(y, sc.alternatives(Graph(3, random_state=0), X, 2)[0].labels_) == 1
    assert fit(Graph, X, max_features=2).get_support().sum() == 2
    assert not hasattr(model, "partial_fit")


@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_checks():
    with any_verdict():
        results = check_estimator(Graph(2, random_state=0), on_fail=None)
    failed = {x["check_name"] for x in results if x["status"] == "failed"}
    assert failed <= {
        "check_sample_weight_equivalence_on_dense_data",
        "check_sample_weight_equivalence_on_sparse_data",
        "check_estimator_sparse_array",
        "check_estimator_sparse_matrix",
        "check_array_api_same_namespace",
    }


@pytest.mark.parametrize("seed", [0, 2])
def test_a_few_columns_of_noise_do_not_hide_moons(seed):
    X, y = make_moons(600, noise=0.06, random_state=seed)
    X = np.c_[X, np.random.default_rng(seed).normal(size=(600, 20))]
    assert ari(y, fit(sc.LassoGraphClustering, X, 2).labels_) == 1


@pytest.mark.parametrize("seed", [0, 3])
def test_auto_does_not_split_round_groups_at_a_chance_gap(seed):
    y = np.repeat([0, 1], 200)
    X = (8 * y + np.random.default_rng(seed).normal(size=400))[:, None]
    assert ari(y, fit(sc.LassoGraphClustering, X, "auto").labels_) == 1


def test_auto_finds_groups_of_equal_rows():
    X = np.repeat([[0.0, 0], [10, 0], [0, 10]], 50, axis=0)
    assert ari(np.arange(150) // 50, fit(sc.LassoGraphClustering, X, "auto").labels_) == 1


@pytest.mark.parametrize("p", [2, 3, 10])
def test_the_rim_of_a_group_is_no_outlier(p, rng):
    X = 9 * (np.arange(2000) % 3)[:, None] + rng.normal(size=(2000, p))
    assert fit(sc.LassoGraphClustering, X).outliers_.mean() < 0.01
