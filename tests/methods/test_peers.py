"""Agreement with scikit-learn, and with recorded outputs of R's sparcl and e1071."""

import json

import numpy as np
import pytest
from helpers import ari, fit, host, three_groups
from sklearn.cluster import KMeans

import sparseclust as sc


def cases(data_folder, name):
    path = data_folder.parent / "reference" / name
    if not path.exists():
        pytest.skip("no reference outputs beside SPARSECLUST_DATA")
    for case in json.loads(path.read_text())["cases"]:
        yield case, np.load(data_folder / f"{case['data'].removesuffix('.npz')}.npz")["X"]


@pytest.mark.parametrize("n", [300, 5000])
def test_k_means_equals_scikit_learn(backend, n, rng):
    X, weights = three_groups(n, 1.5)[0] * rng.uniform(0.8, 1.2, 20), rng.uniform(0.5, 1.5, n)
    weights /= weights.mean()
    theirs = KMeans(3, init=X[:3], n_init=1, tol=0).fit(X, sample_weight=weights)
    ours = fit(sc.KMeans, backend(X), init=backend(X[:3]), tol=0, sample_weight=weights)
    np.testing.assert_array_equal(host(ours.labels_), theirs.labels_)
    np.testing.assert_allclose(
        host(ours.cluster_centers_), theirs.cluster_centers_, atol=backend.tolerance
    )
    np.testing.assert_allclose(
        host(ours.transform(backend(X))), theirs.transform(X), rtol=backend.tolerance
    )
    assert ours.objective_ == pytest.approx(theirs.inertia_, rel=backend.tolerance)
    assert ours.score(backend(X)) == pytest.approx(theirs.score(X), rel=backend.tolerance)


@pytest.mark.parametrize("params", [{}, {"init": "random", "n_init": 100}])
@pytest.mark.parametrize("seed", range(3))
def test_sparse_k_means_equals_sparcl(data_folder, params, seed):
    for case, X in cases(data_folder, "sparcl_kmeans.json"):
        model = fit(
            sc.SparseKMeans,
            X,
            case["K"],
            l1_bound=case["wbound"],
            scaling="standard",
            random_state=seed,
            **params,
        )
        assert ari(case["labels"], model.labels_) == 1
        np.testing.assert_allclose(model.feature_weights_, case["weights"], atol=2e-4)
        assert model.objective_ * (len(X) - 1) == pytest.approx(case["objective"], rel=2e-4)


def test_fuzzy_c_means_equals_e1071(data_folder):
    for case, X in cases(data_folder, "e1071_cmeans.json"):
        model = fit(sc.FuzzyCMeans, X, m=case["m"], tol=1e-10)
        order = model.cluster_centers_[:, 0].argsort()
        np.testing.assert_allclose(model.cluster_centers_[order], case["centers"], atol=1e-6)
        np.testing.assert_allclose(model.memberships_[:, order], case["memberships"], atol=1e-6)
        assert model.objective_ == pytest.approx(case["objective"], rel=1e-10)
