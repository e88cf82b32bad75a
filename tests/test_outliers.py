"""Stray rows get a label and a score, and no say."""

import numpy as np
import pytest
from helpers import SELECTING, TEXTBOOK, any_verdict, ari, each, fit, host, three_groups
from scipy import sparse

import sparseclust as sc

WEIGHTED = [kind for kind in SELECTING if kind.__name__.endswith("Means")]


def with_strays(rng, n=900, share=0.1):
    X, y = three_groups(n)
    strays = np.arange(n) < share * n
    X[strays] = rng.uniform(20, 90, (strays.sum(), 20)) * rng.choice([-1, 1], (strays.sum(), 20))
    return X, y, strays


@each(SELECTING)
def test_strays_are_flagged_and_leave_the_groups(kind, rng):
    X, y, strays = with_strays(rng)
    model = fit(kind, X)
    assert ari(y[~strays], model.labels_[~strays]) == 1
    assert model.outliers_[strays].all()
    assert model.outliers_[~strays].mean() < 0.01
    np.testing.assert_array_equal(model.outliers_, model.outlier_score(X) > 3.5)


@each([sc.LassoKMeans, sc.LassoFuzzyCMeans, sc.SparseKMeans])
def test_strays_move_no_centre_in_any_column(kind, rng):
    X, _, strays = with_strays(rng)
    model = fit(kind, X)
    means = [X[~strays & (model.labels_ == k)].mean(axis=0) for k in range(3)]
    np.testing.assert_allclose(model.cluster_centers_, means, atol=0.06)
    assert [x.size for x in model.summary().clusters] == np.bincount(model.labels_).tolist()


@each([sc.LassoKMeans, sc.SparseFuzzyCMeans, sc.LassoGaussianMixture, sc.LassoTMixture])
@pytest.mark.parametrize("column", [0, 12])
def test_a_typo_leaves_the_centres_and_the_summary(kind, column):
    X, _ = three_groups(600)
    clean = fit(kind, X)
    X[7, column] = 1e6
    spoiled = fit(kind, X)
    np.testing.assert_allclose(spoiled.cluster_centers_, clean.cluster_centers_, atol=0.1)
    for ours, theirs in zip(spoiled.summary(4).clusters, clean.summary(4).clusters, strict=True):
        expected = {marker.name: marker.effect for marker in theirs.markers}
        assert {x.name: x.effect for x in ours.markers} == pytest.approx(expected, abs=0.02)


def test_a_given_bound_ignores_strays_too(rng):
    X, y, strays = with_strays(rng)
    assert ari(y[~strays], fit(sc.SparseKMeans, X, l1_bound=1.9).labels_[~strays]) == 1


def test_the_score_is_a_robust_z_score_of_the_fitted_distance():
    X, _ = three_groups(600)
    model = fit(sc.LassoKMeans, X)
    roots = model.transform(X).min(axis=1) ** (2 / 3)
    for inside in np.eye(3, dtype=bool)[:, model.labels_]:
        offsets = roots[inside] - np.median(roots[inside])
        expected = offsets / (1.4826 * np.median(np.abs(offsets)))
        np.testing.assert_allclose(model.outlier_score(X[inside]), expected, atol=0.06)


@each([sc.LassoKMeans, sc.SparseFuzzyCMeans])
def test_on_every_backend(kind, backend, rng):
    X, _, strays = with_strays(rng, 300)
    model = fit(kind, backend(X))
    assert backend.holds(model.outliers_)
    assert host(model.outliers_)[strays].all()
    scores = host(model.outlier_score(backend(X)))
    np.testing.assert_allclose(scores, fit(kind, X).outlier_score(X), atol=0.05, rtol=0.01)


def test_sparse_rows_and_a_saved_model_score_alike(rng, tmp_path):
    X = with_strays(rng)[0]
    model = fit(sc.LassoKMeans, X)
    sc.save(model, tmp_path / "model.npz")
    loaded = sc.load(tmp_path / "model.npz")
    scores = loaded.outlier_score(sparse.csr_array(X))
    np.testing.assert_allclose(scores, model.outlier_score(X), atol=1e-9)
    np.testing.assert_array_equal(loaded.outliers_, model.outliers_)
    assert str(loaded.summary()) == str(model.summary())


@pytest.mark.parametrize("gap", [6, 1e3])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_scale_is_that_of_a_group(gap, dtype):
    X = three_groups(3000, gap)[0].astype(dtype)
    model = fit(sc.LassoKMeans, X)
    assert model.outliers_.mean() < 0.01
    assert (model.outlier_score(X[:3] + np.array(gap / 3 + 20, dtype)) > 3.5).all()


def test_one_other_answer_makes_no_outlier(rng):
    X = np.repeat(np.eye(3), 4, axis=1)[np.arange(600) % 3]
    X = np.abs(X - (rng.random(X.shape) < 0.03))
    assert fit(sc.LassoKMeans, X).outliers_.mean() < 0.01


@each(WEIGHTED[:2])
@pytest.mark.parametrize("c", [4, 5])
def test_typos_make_no_segment(kind, c, rng):
    age = np.round(rng.normal(40, 10, 900))
    age[:4] = 400, 290, 550, 4400
    with any_verdict():
        labels = fit(kind, np.c_[three_groups(900, 2.5)[0][:, :8], age], c).labels_
    assert np.bincount(labels).min() > 20


@each(TEXTBOOK)
def test_the_textbook_estimators_have_none(kind):
    model = fit(kind, three_groups()[0])
    assert not hasattr(model, "outliers_")
    assert not hasattr(model, "outlier_score")


def test_strays_in_a_table_that_starts_with_constant_columns():
    X, y = three_groups()
    X[7, 9] = 1e4
    model = fit(sc.LassoKMeans, np.c_[np.zeros((150, 30)), X])
    assert ari(y, model.labels_) == 1
