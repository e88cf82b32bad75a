"""A missing cell is left out: of distances, sums and counts alike."""

import numpy as np
import pandas as pd
import pytest
from helpers import (
    ESTIMATORS,
    FAMILIES,
    HEADLINE,
    any_verdict,
    ari,
    assert_same_fit,
    each,
    fit,
    host,
    methods,
    three_groups,
)
from scipy import sparse, stats
from scipy.special import logsumexp

import sparseclust as sc
from sparseclust._data.completion import completed

FULL = [sc.FuzzyTMixture, sc.FuzzyGaussianMixture]


def gappy(n=300, share=0.2, gap=8.0):
    X, y = three_groups(n, gap)
    X[np.random.default_rng(1).random(X.shape) < share] = np.nan
    return X, y


def distances(X, centers, weights=1.0):
    return np.nansum(weights * (X[:, None] - centers) ** 2, axis=2)


@each(ESTIMATORS)
def test_every_estimator_recovers_the_groups(kind):
    X, y = gappy()
    given = X.copy()
    model = fit(kind, X, **({"covariance_type": "tied_diag"} if kind in FULL else {}))
    told = ~np.isnan(X[:, :4]).all(axis=1)
    assert ari(y[told], model.labels_[told]) == 1
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    assert all(np.isfinite(method(X)).all() for method in methods(model))
    np.testing.assert_array_equal(X, given)


@each(FULL)
def test_full_covariances_refuse_by_name(kind):
    X, _ = three_groups(3000)
    model = fit(kind, X)
    X[2900, 5] = np.nan
    for method in [model.fit, *methods(model)]:
        with pytest.raises(ValueError, match=f"row 2900, column 5. {kind.__name__} with full"):
            method(X)


@pytest.mark.parametrize("n", [300, 60_000])
def test_k_means_is_a_fixed_point_on_the_known_cells(n):
    X, _ = gappy(n, 0.3, 3.0)
    model = fit(sc.KMeans, X, tol=0, init="k-means++")
    means = [np.nanmean(X[model.labels_ == k], axis=0) for k in range(3)]
    np.testing.assert_allclose(model.cluster_centers_, means, atol=1e-9)
    squared = distances(X, model.cluster_centers_)
    np.testing.assert_array_equal(model.labels_, squared.argmin(axis=1))
    np.testing.assert_allclose(model.transform(X) ** 2, squared, atol=1e-8)
    assert model.objective_ == pytest.approx(squared.min(axis=1).sum())
    assert (np.diff(model.objective_history_) <= 1e-6).all()


def test_fuzzy_c_means_is_a_fixed_point_on_the_known_cells():
    X, _ = gappy()
    model = fit(sc.FuzzyCMeans, X, m=1.5, tol=1e-10)
    u = distances(X, model.cluster_centers_) ** -2.0
    u /= u.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(model.memberships_, u, atol=1e-8)
    centers = (u**1.5).T @ np.nan_to_num(X) / ((u**1.5).T @ ~np.isnan(X))
    np.testing.assert_allclose(model.cluster_centers_, centers, atol=1e-6)


@each(FULL)
def test_a_mixture_has_the_marginal_density_of_the_known_cells(kind):
    X, _ = gappy(90)
    model = fit(kind, X, covariance_type="tied_diag", m=1)
    for row, found in zip(X[:9], model.score_samples(X[:9]), strict=True):
        at = ~np.isnan(row)
        shape = np.diag(model.covariances_[at])
        laws = (stats.multivariate_t(x[at], shape, model.df_) for x in model.cluster_centers_)
        expected = logsumexp([law.logpdf(row[at]) for law in laws], b=model.weights_)
        assert found == pytest.approx(expected)


def test_gaps_do_not_bias_the_degrees_of_freedom_or_the_variances(rng):
    y = np.arange(6000) % 3
    X = rng.normal(size=(6000, 8)) / np.sqrt(rng.chisquare(5, (6000, 1)) / 5) + 12 * y[:, None]
    X[rng.random(X.shape) < 0.4] = np.nan
    model = fit(sc.FuzzyTMixture, X, covariance_type="tied_diag", m=1, tol=1e-7)
    assert model.df_ == pytest.approx(5, abs=0.6)
    np.testing.assert_allclose(model.covariances_, 1, atol=0.1)


@each([*FAMILIES, sc.LassoKMeans])
def test_a_row_with_nothing_known_goes_to_the_largest_cluster(kind):
    X, y = three_groups(600)
    X = X[(y == 1) | (np.arange(600) < 300)]
    for table in (X, np.r_[X, np.full((5, 20), np.nan)]):
        model = fit(kind, table)
        blank = np.full((2, 20), np.nan)
        blank[1, ~model.get_support()] = 0.5
        shares = np.bincount(model.labels_) / len(table)
        assert (model.predict(blank) == shares.argmax()).all()
        assert (model.labels_[len(X) :] == shares.argmax()).all()
        if hasattr(model, "predict_proba"):
            np.testing.assert_allclose(model.predict_proba(blank), [shares] * 2, atol=0.01)


@each(FAMILIES)
def test_every_way_to_be_missing_means_the_same(kind, tmp_path):
    pl, pa, h5py, da = map(pytest.importorskip, ["polars", "pyarrow", "h5py", "dask.array"])
    X, _ = gappy()
    expected = fit(kind, X)
    masked = np.ma.masked_equal(np.nan_to_num(X, nan=-9999), -9999)
    frame = pd.DataFrame(X).add_prefix("v")
    with h5py.File(tmp_path / "x.h5", "w") as file:
        for held in (
            masked,
            np.where(np.isnan(X), None, X).tolist(),
            frame.astype("Float64"),
            frame.astype(object).where(frame.notna(), pd.NA),
            pl.from_pandas(frame),
            pa.Table.from_pandas(frame),
            sparse.csr_array(X),
            file.create_dataset("X", data=X),
            da.from_array(X, chunks=(70, 20)),
            da.from_array(masked, chunks=(70, 20)),
        ):
            model = fit(kind, held)
            assert_same_fit(model, expected, 1e-7)
            np.testing.assert_array_equal(model.predict(held), expected.labels_)


@pytest.mark.parametrize("n", [300, 5000])
@each([*HEADLINE, sc.KMeans])
def test_every_backend_equals_numpy(kind, backend, n):
    X, _ = gappy(n)
    model, expected = fit(kind, backend(X)), fit(kind, X.astype(backend.dtype))
    assert_same_fit(model, expected, backend.tolerance)
    for ours, theirs in zip(methods(model), methods(expected), strict=True):
        tolerance = 10 * backend.tolerance
        np.testing.assert_allclose(host(ours(backend(X))), theirs(X), tolerance, tolerance)


@each(FAMILIES)
def test_one_late_gap_and_columns_that_are_nearly_or_wholly_empty(kind):
    X, y = three_groups(9000)
    X[8000, 0] = np.nan
    assert ari(y, fit(kind, X).labels_) == 1
    X[:, 7] = np.nan
    X[:, 8] += 1e9
    X[np.arange(9000) // 30 != 5, 8] = np.nan
    X[y == 2, 9] = np.nan
    model = fit(kind, X)
    assert ari(y, model.labels_) == 1
    assert np.argwhere(np.isnan(model.cluster_centers_)).tolist() == [
        [0, 7],
        [1, 7],
        [2, 7],
        [2, 9],
    ]
    np.testing.assert_allclose(model.cluster_centers_[:, 8], 1e9, atol=2, rtol=0)
    assert "nan" not in repr(model.summary())


@each(HEADLINE)
def test_complete_rows_among_sparse_ones_are_no_outliers(kind, rng):
    y = np.arange(900) % 3
    X = rng.normal(size=(900, 60)) + 3 * y[:, None]
    X[200:][rng.random((700, 60)) < 0.8] = np.nan
    X[850] += 40
    flagged = fit(kind, X).outliers_
    assert flagged[850]
    assert flagged.mean() < 0.01


@pytest.mark.parametrize(("n", "p", "shared"), [(400, 6, 0), (400, 12, 0.7), (100, 400, 0)])
def test_filling_the_sample_makes_no_groups_of_a_cloud(n, p, shared, rng):
    X = rng.normal(size=(n, p)) + shared * rng.normal(size=(n, 1))
    X[rng.random(X.shape) < 0.35] = np.nan
    with pytest.warns(sc.NoStructureWarning):
        fit(sc.LassoKMeans, X)


def test_the_filled_sample_keeps_known_cells_shapes_and_groups():
    X, y = gappy(900, 0.3)
    X[:, 5] = np.sign(X[:, 5])
    filled = completed(X, np.arange(20), 3)
    known = ~np.isnan(X)
    np.testing.assert_array_equal(filled[known], X[known])
    assert set(filled[:, 5]) == {-1, 1}
    assert len(np.unique(filled[:, 6])) == 900
    assert np.mean(np.abs(filled[:, :4] - 8 * y[:, None]) < 4) > 0.97


def test_many_clusters_and_the_number_of_them(rng):
    y = np.arange(12_000) % 60
    X = rng.normal(0, 4, (60, 30))[y] + rng.normal(size=(12_000, 30))
    X[rng.random(X.shape) < 0.25] = np.nan
    for kind in (sc.KMeans, sc.LassoKMeans):
        assert ari(y, fit(kind, X, 60).labels_) > 0.99
    assert fit(sc.LassoKMeans, X[y < 7], "auto").n_clusters_ == 7


def test_the_tools_take_gaps(tmp_path):
    X, _ = gappy()
    model = fit(sc.LassoFuzzyCMeans, X)
    assert sc.stability(model, X, n_resamples=2).cluster_jaccard.min() > 0.95
    assert sc.penalty_path(model, X, [0.3]).support.nonzero()[1].tolist() == [0, 1, 2, 3]
    with any_verdict():
        assert_same_fit(sc.alternatives(model, X, 2)[0], model)
    sc.save(model, tmp_path / "model.npz")
    loaded = sc.load(tmp_path / "model.npz")
    X[0] = np.nan
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert repr(loaded.summary()) == repr(model.summary())


@each(HEADLINE)
def test_blank_rows_are_told_of_and_do_not_blur_the_verdict(kind):
    X, _ = three_groups(400)
    X[:150, :4] = np.nan
    summary = fit(kind, X).summary()
    assert "About 38% of the rows have nothing known" in repr(summary)
    assert summary.verdict == "The 3 clusters are separate groups."
