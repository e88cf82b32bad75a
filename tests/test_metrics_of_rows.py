"""The cosine and the correlation."""

import numpy as np
import pandas as pd
import pytest
from helpers import (
    ESTIMATORS,
    HEADLINE,
    MIXTURES,
    any_verdict,
    ari,
    assert_same_fit,
    each,
    fit,
    host,
    three_groups,
)
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.preprocessing import normalize, scale

import sparseclust as sc

WEIGHTED = [kind for kind in ESTIMATORS if kind not in MIXTURES]


def directions(rng, n=300):
    """Three spectra, each row of its own brightness."""
    y = np.arange(n) % 3
    shapes = 10 + 4 * np.repeat(np.eye(3), 5, axis=1)[y] + rng.normal(size=(n, 15))
    return shapes * rng.lognormal(0, 1, (n, 1)), y


@each(WEIGHTED)
def test_the_length_of_a_row_changes_nothing(kind, rng):
    X, y = directions(rng)
    model = fit(kind, X, metric="cosine")
    rescaled = X * 10 ** rng.uniform(-3, 3, (300, 1))
    assert model.metric_ == "cosine"
    assert ari(y, model.labels_) == 1
    np.testing.assert_allclose(model.transform(rescaled), model.transform(X), rtol=1e-7)
    np.testing.assert_allclose(
        fit(kind, rescaled, metric="cosine").transform(X), model.transform(X), rtol=1e-4
    )
    marker = model.summary().clusters[0].markers[0]
    assert marker.mean == pytest.approx(X[y == 0, marker.column].mean())


@pytest.mark.parametrize("init", ["auto", "k-means++"])
def test_k_means_under_the_cosine_is_spherical(init, backend):
    X = three_groups(300, 1.5)[0] + 0.5
    model = fit(sc.KMeans, backend(X), metric="cosine", init=init, tol=0)
    labels, centers = host(model.labels_), host(model.cluster_centers_)
    np.testing.assert_array_equal(labels, cdist(X, centers, "cosine").argmin(axis=1))
    expected = normalize([normalize(X)[labels == k].sum(axis=0) for k in range(3)])
    np.testing.assert_allclose(normalize(centers), expected, atol=backend.tolerance)


@each([sc.LassoKMeans, sc.LassoFuzzyCMeans, sc.SparseKMeans, sc.KMeans])
def test_auto_takes_the_cosine_only_where_it_helps(kind, rng, tmp_path):
    X, y = directions(rng)
    model = fit(kind, X, metric="auto")
    assert (model.metric_, ari(y, model.labels_)) == ("cosine", 1)
    assert "metric cosine" in str(model.summary())
    sc.save(model, tmp_path / "model.npz")
    np.testing.assert_array_equal(sc.load(tmp_path / "model.npz").transform(X), model.transform(X))
    assert fit(kind, three_groups()[0], metric="auto").metric_ == "euclidean"


def test_sparse_rows_and_rows_of_zeros(rng):
    X, _ = directions(rng)
    X[rng.random(X.shape) < 0.01] = 0
    X[5] = 0
    model = fit(sc.LassoFuzzyCMeans, sparse.csr_array(X), metric="cosine")
    assert_same_fit(model, fit(sc.LassoFuzzyCMeans, X, metric="cosine"), 1e-6)
    assert np.isfinite(model.predict_proba(X[5:6] + np.array([[0], [1e300]]))).all()


def test_rows_of_one_direction_are_refused():
    with pytest.raises(ValueError, match="constant once its rows have length 1"):
        fit(sc.KMeans, np.outer(np.arange(1, 30), [1, 2]), metric="cosine")


def time_courses(rng, n=600, p=8):
    """Four shapes, each row at its own level and with its own amplitude."""
    t = np.linspace(0, 1, p)
    shapes = scale([t, 1 - t, np.sin(np.pi * t), 1 - np.sin(np.pi * t)], axis=1)
    y = np.arange(n) % 4
    X = rng.normal(8, 2, (n, 1)) + rng.uniform(0.5, 1.2, (n, 1)) * shapes[y]
    return X + rng.normal(0, 0.2, X.shape), y


@each(ESTIMATORS)
def test_under_the_correlation_a_rows_level_and_size_change_nothing(kind, rng, tmp_path):
    X, y = time_courses(rng)
    model = fit(kind, X, 4, metric="correlation")
    assert model.metric_ == "correlation"
    assert ari(y, model.labels_) > 0.97
    moved = X * rng.uniform(0.1, 10, (600, 1)) + rng.normal(0, 100, (600, 1))
    np.testing.assert_allclose(model.transform(moved), model.transform(X), rtol=1e-5)
    means = [X[model.labels_ == k].mean(axis=0) for k in range(4)]
    assert cdist(model.cluster_centers_, means, "correlation").diagonal().max() < 0.01
    sc.save(model, tmp_path / "model.npz")
    np.testing.assert_array_equal(sc.load(tmp_path / "model.npz").transform(X), model.transform(X))


def test_k_means_under_the_correlation_is_scipys(backend, rng):
    X, _ = time_courses(rng)
    X += rng.normal(0, 0.6, X.shape)
    with any_verdict():
        model = fit(sc.KMeans, backend(X), 4, metric="correlation", tol=0)
    nearest = cdist(X, host(model.cluster_centers_), "correlation").argmin(axis=1)
    np.testing.assert_array_equal(host(model.labels_), nearest)


@each(HEADLINE)
def test_the_default_search_takes_off_each_rows_level(kind, rng):
    X, y = time_courses(rng)
    X -= 8
    model = fit(kind, X, 4)
    assert (model.metric_, ari(y, model.labels_) > 0.97) == ("correlation", True)
    assert "metric correlation" in str(model.summary())
    assert ari(y, model.partial_fit(X + 50).labels_) > 0.97


@each([sc.LassoTMixture, sc.LassoGaussianMixture])
def test_the_mixtures_take_the_cosine_where_it_helps(kind, rng):
    X, y = directions(rng)
    assert ari(y, fit(kind, X).labels_) == 1
    assert fit(kind, three_groups()[0]).metric_ == "euclidean"


@each([sc.LassoKMeans, sc.LassoTMixture])
def test_a_rows_mean_leaves_out_missing_cells_and_identifiers(kind, rng):
    X, y = time_courses(rng, p=20)
    X[rng.random(X.shape) < 0.05] = np.nan
    expected = fit(kind, X, 4, metric="correlation")
    table = pd.DataFrame(X).add_prefix("t").assign(gene_id=10_000 + np.arange(600))
    model = fit(kind, table, 4, metric="correlation")
    assert ari(y, model.labels_) > 0.97
    np.testing.assert_allclose(model.transform(table + 9), expected.transform(X), rtol=1e-4)


def test_the_correlation_of_sparse_and_flat_rows(rng):
    X = np.maximum(time_courses(rng)[0] - 7, 0)
    X[5] = 0.1
    with any_verdict():
        model = fit(sc.LassoFuzzyCMeans, sparse.csr_array(X), 4, metric="correlation")
        assert_same_fit(model, fit(sc.LassoFuzzyCMeans, X, 4, metric="correlation"), 1e-6)
    np.testing.assert_allclose(model.transform(X[5:6]), model.transform(np.zeros((1, 8))))
