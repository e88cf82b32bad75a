import numpy as np
import pytest
from helpers import ESTIMATORS, MIXTURES, ari, assert_same_fit, each, fit, host, three_groups
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.preprocessing import normalize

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
