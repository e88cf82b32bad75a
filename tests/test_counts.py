"""Raw counts of cells and words, and AnnData in and out."""

import numpy as np
import pandas as pd
import pytest
from helpers import HEADLINE, any_verdict, ari, assert_same_fit, each, fit, host, three_groups
from scipy import sparse
from sklearn.preprocessing import normalize

import sparseclust as sc

GENES = [f"gene{j}" for j in range(240)]


def cells(n=300, depth=1500, seed=0):
    """Three types, each raised in ten genes of its own, at depths that vary far more."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 3
    rates = np.tile(np.random.default_rng(0).lognormal(0, 1.3, 240), (3, 1))
    rates[:, :30] = 1 + 5 * np.repeat(np.eye(3), 10, axis=1)
    rates /= rates.sum(axis=1, keepdims=True)
    return rng.poisson(rates[y] * depth * rng.lognormal(0, 0.55, (n, 1))), y


@pytest.mark.parametrize("depth", [120, 1500, 10**6])
@each([*HEADLINE, sc.SparseKMeans])
def test_counts_are_found_and_depth_makes_no_clusters(kind, depth):
    X, y = cells(depth=depth)
    model = fit(kind, X)
    assert model.scaling_ == "counts"
    assert ari(y, model.labels_) > 0.85
    np.testing.assert_array_equal(model.predict(7 * X), model.labels_)
    means = [X[model.labels_ == k].mean(axis=0) for k in range(3)]
    np.testing.assert_allclose(model.cluster_centers_, means, atol=1e-9)


@pytest.mark.parametrize("depth", [120, 1500])
def test_the_scaling_is_the_documented_formula(depth):
    X, _ = cells(depth=depth)
    totals = X.sum(axis=1, keepdims=True)
    logs = np.log1p(X / totals * np.median(totals))
    if depth < 200:
        prepared = normalize(logs * np.log(302 / (1 + (X > 0).sum(axis=0))))
    else:
        prepared = logs / (logs @ (logs.mean(axis=0) + 0.01 * logs.mean()))[:, None]
    expected = fit(sc.LassoKMeans, prepared)
    for scaling in ("auto", "counts"):
        model = fit(sc.LassoKMeans, X, scaling=scaling)
        np.testing.assert_array_equal(model.labels_, expected.labels_)
        np.testing.assert_allclose(
            model.feature_importances_, expected.feature_importances_, atol=1e-6
        )


@pytest.mark.parametrize(
    "make",
    [
        lambda rng, shift: np.clip(rng.normal(120 + 20 * shift, 30), 0, 255).round(),
        lambda rng, shift: np.clip(rng.normal(3 + shift, 1), 1, 5).round(),
        lambda rng, shift: np.clip(rng.normal(6 * shift, 6), 0, 16).round(),
        lambda rng, shift: rng.binomial(2, 0.1 + 0.3 * (shift > 0)),
        lambda rng, shift: 1 * (rng.normal(shift) > 0.6),
    ],
    ids=["pixels", "grades", "ink", "genotypes", "yes or no"],
)
def test_other_whole_numbers_are_no_counts(make, rng):
    shift = rng.normal(size=(3, 200))[np.arange(300) % 3] + rng.normal(0, 0.3, (300, 1))
    assert fit(sc.LassoKMeans, make(rng, shift)).scaling_ != "counts"


def test_asked_for_settings_are_not_overruled():
    X, _ = cells()
    with any_verdict():
        assert fit(sc.LassoKMeans, X, scaling="standard").scaling_ == "standard"
        assert fit(sc.KMeans, X).scaling_ is None
        assert fit(sc.LassoKMeans, X[:, :40] / 3, scaling="counts").scaling_ == "counts"


def test_negative_counts_are_refused_and_empty_rows_and_gaps_are_not(rng):
    X, y = cells()
    X = np.where(rng.random(X.shape) < 0.05, np.nan, X)
    X[0] = 0
    model = fit(sc.LassoFuzzyCMeans, X)
    assert model.scaling_ == "counts"
    assert ari(y[1:], model.labels_[1:]) == 1
    assert np.isfinite(model.memberships_).all()
    with pytest.raises(ValueError, match="negative value"):
        model.predict(X - 1)


@each(HEADLINE)
def test_every_backend_equals_numpy(kind, backend):
    X, _ = cells()
    model, expected = fit(kind, backend(X)), fit(kind, X.astype(backend.dtype))
    assert_same_fit(model, expected, 10 * backend.tolerance)
    np.testing.assert_array_equal(host(model.predict(backend(X))), expected.labels_)


@pytest.mark.parametrize("depth", [120, 1500])
def test_every_container_gives_the_same_fit(depth, tmp_path):
    h5py, da = map(pytest.importorskip, ["h5py", "dask.array"])
    X, _ = cells(depth=depth)
    expected = fit(sc.LassoKMeans, X)
    lazy = da.from_array(X, chunks=(70, 240))
    with h5py.File(tmp_path / "x.h5", "w") as file:
        for held in (
            sparse.csr_array(X),
            sparse.csc_matrix(X.astype("uint16")),
            pd.DataFrame(X, columns=GENES),
            file.create_dataset("X", data=X),
            lazy,
            lazy.map_blocks(sparse.csr_array),
        ):
            model = fit(sc.LassoKMeans, held)
            assert_same_fit(model, expected, 1e-6)
            np.testing.assert_array_equal(model.predict(held), expected.labels_)


def test_markers_have_fold_changes_and_shares_expressed(tmp_path):
    X, _ = cells(depth=300)
    model = fit(sc.LassoKMeans, sparse.csr_array(X)).fit(sparse.csr_array(X), feature_names=GENES)
    summary = model.summary(10, raised_only=True)
    even = X / X.sum(axis=1, keepdims=True) * summary.depth
    for cluster in summary.clusters:
        inside = model.labels_ == cluster.label
        assert {x.name for x in cluster.markers} == set(GENES[10 * cluster.label :][:10])
        for x in cluster.markers:
            assert x.mean == pytest.approx(even[inside, x.column].mean())
            assert x.fold_change == pytest.approx(x.mean / even[~inside, x.column].mean(), rel=0.02)
            assert x.expressed == pytest.approx(np.mean(X[inside, x.column] > 0))
            assert x.others_expressed == pytest.approx(np.mean(X[~inside, x.column] > 0))
    assert "median total" in repr(summary)
    assert "fold change" in summary._repr_html_()
    sc.save(model, tmp_path / "model.npz")
    loaded = sc.load(tmp_path / "model.npz")
    assert loaded.summary(10, raised_only=True) == summary
    np.testing.assert_array_equal(loaded.transform(X), model.transform(X))


def test_the_tools_prepare_counts_as_the_fit_does():
    X, _ = cells()
    model = fit(sc.LassoKMeans, X)
    assert sc.stability(model, X, n_resamples=1).cluster_jaccard.min() == 1
    assert sc.penalty_path(model, X, [0.4]).support[0, :30].all()
    again = fit(sc.LassoKMeans, X, init=model.cluster_centers_, scaling="counts")
    np.testing.assert_array_equal(again.labels_, model.labels_)


def test_feature_names_must_fit_the_columns():
    X, _ = three_groups()
    for names, table in [(["a"], X), ("a" * 20, X), (GENES[:20], pd.DataFrame(X).add_prefix("v"))]:
        with pytest.raises(ValueError, match="feature_names"):
            sc.KMeans(3).fit(table, feature_names=names)


@pytest.fixture
def adata():
    anndata = pytest.importorskip("anndata")
    var = pd.DataFrame(index=GENES)
    return anndata.AnnData(sparse.csr_matrix(cells()[0]), var=var)


@pytest.mark.parametrize(
    "layout", [sparse.csr_matrix, sparse.csc_matrix, sparse.csr_matrix.toarray]
)
def test_anndata_in_memory_and_backed(adata, layout, tmp_path):
    anndata = pytest.importorskip("anndata")
    expected = fit(sc.LassoKMeans, adata.X)
    adata.X = layout(adata.X)
    adata.write_h5ad(tmp_path / "cells.h5ad")
    adata[:, ::-1].copy().write_h5ad(tmp_path / "reversed.h5ad")
    backed, other = (anndata.read_h5ad(tmp_path / x, "r") for x in ("cells.h5ad", "reversed.h5ad"))
    for held in (adata, adata[:], backed):
        model = fit(sc.LassoKMeans, held)
        assert_same_fit(model, expected, 1e-6)
        assert model.feature_names_in_.tolist() == GENES
    for held in (backed, other, adata[:, ::-1], adata.X):
        np.testing.assert_array_equal(model.predict(held), expected.labels_)
    with pytest.raises(ValueError, match=r"lacks columns.*gene0"):
        model.predict(adata[:, 1:])
    backed.file.close()
    other.file.close()


@pytest.mark.filterwarnings("ignore:::scanpy", "ignore:::anndata", "ignore:::matplotlib")
def test_scanpy_plots_what_annotate_writes(adata, tmp_path):
    scanpy = pytest.importorskip("scanpy")
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    counts = adata.X.copy()
    model = fit(sc.LassoFuzzyCMeans, adata)
    sc.annotate(adata, model)
    assert (counts != adata.X).nnz == 0
    np.testing.assert_array_equal(adata.obs.sparseclust.astype(int), model.labels_)
    np.testing.assert_array_equal(adata.var.sparseclust_importance, model.feature_importances_)
    np.testing.assert_allclose(adata.obsm["sparseclust_memberships"], model.memberships_)
    adata.write_h5ad(tmp_path / "cells.h5ad")
    adata = scanpy.read_h5ad(tmp_path / "cells.h5ad")
    top = scanpy.get.rank_genes_groups_df(adata, "1").head(10)
    assert set(top.names) == set(GENES[10:20])
    np.testing.assert_allclose(top.logfoldchanges, np.log2(6), atol=0.3)
    adata.obsm["X_umap"] = model.transform(adata)[:, :2]
    scanpy.pl.umap(adata, color="sparseclust", show=False)
    assert len(scanpy.pl.rank_genes_groups(adata, show=False)) == 3
    scanpy.pl.rank_genes_groups_dotplot(adata, n_genes=2, dendrogram=False, show=False)
    pyplot.close("all")


def test_annotate_leaves_scanpys_own_markers(adata):
    theirs = adata.uns["rank_genes_groups"] = {"params": {"method": "wilcoxon"}}
    sc.annotate(adata, fit(sc.LassoKMeans, adata), key="types")
    assert adata.uns["rank_genes_groups"] is theirs
    assert adata.uns["types"]["params"]["groupby"] == "types"
    with pytest.raises(ValueError, match="must be an AnnData"):
        sc.annotate(adata.X, sc.KMeans())


@pytest.mark.parametrize("depth", [10**4, 10**5, 10**7])
def test_deep_overdispersed_counts_with_a_few_fractions(depth, rng):
    X, y = cells(depth=depth)
    X = rng.poisson(X * rng.gamma(3, 1 / 3, X.shape)) * 1.0
    X[:, -1] = rng.random(300)
    model = fit(sc.LassoKMeans, X)
    assert model.scaling_ == "counts"
    assert ari(y, model.labels_) == 1


def test_independent_amounts_are_no_counts(rng):
    X = rng.lognormal(rng.normal(3, 1.5, 150), 1, (300, 150)).round()
    with any_verdict():
        assert fit(sc.LassoKMeans, X).scaling_ != "counts"


def test_normalised_rows_are_refused_and_a_layer_serves(adata):
    model = fit(sc.LassoKMeans, adata)
    adata.layers["counts"] = adata.X
    adata.X = adata.X.log1p()
    for attempt in (model.predict, model.partial_fit, lambda x: sc.annotate(x, model)):
        with pytest.raises(ValueError, match="fitted on raw counts"):
            attempt(adata)
    sc.annotate(adata, model, layer="counts")
    np.testing.assert_array_equal(adata.obs.sparseclust.astype(int), model.labels_)


def shallow_cells(seed, n=5000, p=3000):
    """Six types, the rarest of 3%, in cells whose depth varies twentyfold."""
    rng = np.random.default_rng(seed)
    y = rng.choice(6, n, p=[0.35, 0.25, 0.18, 0.12, 0.07, 0.03])
    rates = rng.lognormal(0, 1.5, p) * np.where(np.arange(p) // 40 == np.arange(6)[:, None], 5, 1)
    depth = rng.lognormal(np.log(2000), 0.5, (n, 1))
    expected = (rates / rates.sum(axis=1, keepdims=True))[y] * depth
    return sparse.csr_array(rng.poisson(rng.gamma(3, expected / 3)).astype("float32")), y


@pytest.mark.parametrize("seed", range(3))
def test_a_shallow_cell_takes_no_cluster_from_a_rare_type(seed):
    X, y = shallow_cells(seed)
    labels = fit(sc.LassoKMeans, X, 6).labels_
    assert ari(y, labels) > 0.98
    assert np.bincount(labels).min() > 100


def short_documents(n=6000, length=33, c=5, p=4000):
    rng = np.random.default_rng(0)
    y = rng.integers(c, size=n)
    rows = np.repeat(np.arange(n), 1 + rng.lognormal(np.log(length), 0.7, n).astype(int))
    zipf = 1 / (3 + np.arange(p))
    topical = 1000 + 150 * y[rows] + rng.choice(150, len(rows), p=zipf[:150] / zipf[:150].sum())
    common = rng.choice(p, len(rows), p=zipf / zipf.sum())
    words = np.where(rng.random(len(rows)) < rng.beta(4, 4, n)[rows] / 2, topical, common)
    return sparse.csr_array((np.ones(len(rows)), (rows, words)), (n, p)), y


def test_short_documents_keep_a_word_and_their_topic():
    X, y = short_documents()
    model = fit(sc.LassoKMeans, X, 5)
    assert np.mean(X[:, model.get_support()].sum(axis=1) == 0) < 0.01
    assert ari(y, model.labels_) > 0.92
    markers = [x for cluster in model.summary(30).clusters for x in cluster.markers]
    assert all(x.effect * (x.fold_change - 1) >= 0 for x in markers)


def test_a_mixture_finds_the_topics_of_documents_of_unequal_length():
    X, y = short_documents(4000, length=70)
    assert ari(y, fit(sc.LassoTMixture, X, 5).labels_) > 0.96


def test_a_mixture_of_words_reports_its_shares_and_has_a_path():
    X, y = short_documents(600)
    X = X[(y > 0) | (np.arange(600) % 2 == 0)]
    model = fit(sc.LassoTMixture, X, 5)
    np.testing.assert_allclose(model.weights_, np.bincount(model.labels_) / X.shape[0], atol=0.02)
    assert np.ptp(model.weights_) > 0.05
    assert sc.penalty_path(model, X).support.any(axis=1).all()
