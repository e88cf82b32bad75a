"""`partial_fit`: batches add up to about one fit, in any order."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import (
    ESTIMATORS,
    FAMILIES,
    HEADLINE,
    any_verdict,
    ari,
    assert_finite,
    assert_same_fit,
    each,
    fit,
    host,
    three_groups,
)
from scipy import sparse
from test_counts import cells
from test_mixed_tables import customers

import sparseclust as sc


def streamed(kind, X, count=6, c=3, convert=lambda x: x, **params):
    model = kind(c, random_state=0, **params)
    for rows in np.array_split(np.arange(X.shape[0]), count):
        model.partial_fit(convert(X.iloc[rows] if hasattr(X, "iloc") else X[rows]))
    return model


@each(ESTIMATORS)
def test_batches_come_to_one_fit(kind):
    X, _ = three_groups(1800, 3.0)
    params = {"covariance_type": "tied_diag"} if "covariance_type" in kind().get_params() else {}
    model, expected = streamed(kind, X, **params), fit(kind, X, **params)
    assert ari(expected.labels_, model.predict(X)) > 0.99
    np.testing.assert_array_equal(model.labels_, model.predict(X[-300:]))
    np.testing.assert_allclose(model.cluster_centers_, expected.cluster_centers_, atol=0.06)
    assert sum(cluster.size for cluster in model.summary().clusters) == 1800
    assert model.get_support()[:4].all()
    assert model.get_support().sum() <= max(expected.get_support().sum(), 6)
    assert_finite(model)
    if hasattr(model, "outliers_"):
        assert np.mean(model.outlier_score(X) > 3.5) < 0.01


def test_the_sums_are_exact():
    X, y = three_groups(900)
    X[np.random.default_rng(0).random(X.shape) < 0.1 * (np.arange(900) > 300)[:, None]] = np.nan
    model = streamed(sc.KMeans, X, 9)
    means = np.array([np.nanmean(X[y == k], axis=0) for k in range(3)])
    np.testing.assert_allclose(model.cluster_centers_, means, atol=1e-9)
    assert model.objective_ == pytest.approx(np.nansum((X - means[y]) ** 2))


def test_weights_count_across_batches():
    X, y = three_groups(600)
    weights = np.r_[np.full(300, 2.0), np.linspace(5, 9, 300)]
    model = sc.KMeans(3).partial_fit(X[:300], sample_weight=weights[:300])
    model.partial_fit(X[300:], sample_weight=weights[300:])
    means = [np.average(X[y == k], axis=0, weights=weights[y == k]) for k in range(3)]
    np.testing.assert_allclose(model.cluster_centers_, means, atol=1e-9)


@each([*HEADLINE, sc.KMeans])
def test_every_backend_equals_numpy(kind, backend):
    X, y = three_groups(900)
    X = X[np.argsort(y == 2, kind="stable")]
    model = streamed(kind, X, convert=backend)
    assert_same_fit(model, streamed(kind, X.astype(backend.dtype)), 10 * backend.tolerance)
    assert backend.holds(model.cluster_centers_)
    assert backend.holds(model.labels_)


@pytest.mark.parametrize("start", ["dropped", "constant"])
@each(HEADLINE)
def test_a_column_can_return(kind, start):
    X, y = three_groups(1800)
    X[:300, 10] *= start == "dropped"
    X[300:, 10] += 4 * y[300:]
    model = kind(3, random_state=0).partial_fit(X[:300])
    assert not model.get_support()[10]
    first = model.predict(X)
    for batch in np.split(X[300:], 5):
        model.partial_fit(batch)
        np.testing.assert_array_equal(model.predict(X[300:]), first[300:])
    assert model.get_support()[10]


@pytest.mark.parametrize("size", [30, 400])
@each([*HEADLINE, sc.KMeans])
def test_a_late_group_gets_a_cluster_and_the_others_keep_their_numbers(kind, size, rng):
    X, y = three_groups(3000)
    is_late = (np.arange(3000) >= 1000) & (rng.random(3000) < 0.2)
    X[is_late, 12:16] += 8
    X[is_late, :4] -= 6 * y[is_late, None]
    model = kind(4, random_state=0).partial_fit(X[:1000])
    before = model.predict(X)
    for start in range(1000, 3000, size):
        model.partial_fit(X[start : start + size])
    after = model.predict(X)
    assert ari(np.where(is_late, 3, y), after) > 0.99
    assert all(after[~is_late & (y == k)][0] in before[~is_late & (y == k)] for k in range(3))
    assert model.get_support()[12:16].all()


@each([*HEADLINE, sc.KMeans, sc.SparseKMeans])
def test_rows_that_are_sorted_by_group(kind):
    X, y = three_groups(3000)
    model = streamed(kind, X[np.argsort(y, kind="stable")], 15)
    assert ari(y, model.predict(X)) == 1
    assert model.evidence_ > 0
    assert sorted(cluster.size for cluster in model.summary().clusters) == [1000] * 3


@each(HEADLINE)
def test_single_rows_and_typos_do_no_harm(kind):
    X, y = three_groups(900)
    spoiled = X.copy()
    spoiled[[305, 700], [0, 9]] = 1e7
    model = kind(3, random_state=0).partial_fit(X[:300])
    for batch in np.split(spoiled[300:], [*range(1, 20), 300]):
        model.partial_fit(batch)
    assert ari(y, model.predict(X)) == 1
    assert np.abs(model.cluster_centers_).max() < 13


@each(HEADLINE)
def test_counts_categories_and_curves(kind):
    X, y = cells(1200)
    model = streamed(kind, X, 4, convert=sparse.csr_array)
    assert ari(y, model.predict(X)) == 1
    np.testing.assert_allclose(model.cluster_centers_, [X[y == k].mean(axis=0) for k in range(3)])
    table, y = customers(1200)
    table["spend"] = np.exp(table.spend / 2)
    model = streamed(kind, table, 4)
    fit_ari = ari(y, fit(kind, table).labels_)
    labels = model.predict(table)
    assert ari(y, labels) > fit_ari - 0.02
    shares = pd.crosstab(labels, table.plan, normalize="index")
    np.testing.assert_allclose(model.profiles()["plan = basic"], shares.basic, atol=0.01)
    np.testing.assert_allclose(
        model.profiles().spend, table.spend.groupby(labels).mean(), rtol=0.03
    )


def test_the_cosine_and_dask():
    da = pytest.importorskip("dask.array")
    X, y = three_groups(900)
    X[:, 4:8] += 6 * (2 - y[:, None])
    X *= np.random.default_rng(0).lognormal(size=(900, 1))
    model = streamed(sc.KMeans, X, metric="cosine")
    assert ari(y, model.predict(X)) == 1
    lazy = streamed(sc.KMeans, X, convert=lambda x: da.from_array(x, (50, 20)), metric="cosine")
    assert_same_fit(lazy, model)


@each(FAMILIES)
def test_it_continues_a_fit_and_a_saved_model(kind, tmp_path):
    X, _ = three_groups(900)
    model, expected = fit(kind, X[:300]), fit(kind, X[:300])
    for batch in np.split(X[300:], 2):
        sc.save(model, tmp_path / "model.npz")
        model = sc.load(tmp_path / "model.npz").partial_fit(batch)
        expected.partial_fit(batch)
    assert_same_fit(model, expected, 0)
    np.testing.assert_array_equal(model.predict(X), streamed(kind, X, 3).predict(X))
    assert_same_fit(model.fit(X), fit(kind, X), 0)


def test_what_cannot_be_continued_says_so_and_changes_nothing():
    X, _ = three_groups()
    old = sc.load(Path(__file__).parent / "fixtures" / "version1" / "LassoKMeans.npz")
    with pytest.raises(ValueError, match="lacks the sums"):
        old.partial_fit(old.cluster_centers_)
    assert not hasattr(sc.FuzzyTMixture(), "partial_fit")
    model = fit(sc.LassoKMeans, X)
    before = pickle.dumps(model)
    for bad, message in [(X[:, 1:], "19 features"), (X * np.inf, "infinity")]:
        with pytest.raises(ValueError, match=message):
            model.partial_fit(bad)
    assert pickle.dumps(model) == before
    with pytest.raises(ValueError, match="n_clusters is 4"):
        model.set_params(n_clusters=4).partial_fit(X)


def test_one_cluster_and_a_chosen_number():
    X, y = three_groups(900)
    np.testing.assert_allclose(streamed(sc.LassoKMeans, X, c=1).cluster_centers_[0], X.mean(axis=0))
    with any_verdict():
        assert ari(y, host(streamed(sc.LassoKMeans, X, c="auto").predict(X))) == 1


@each(HEADLINE)
def test_a_code_in_some_rows_takes_no_cluster(kind):
    X, y = three_groups(1500)
    spoiled = X.copy()
    spoiled[900:912, 15] = -999
    model = streamed(kind, spoiled, 5)
    assert ari(y, model.predict(X)) == 1
    assert np.abs(model.cluster_centers_).max() < 13


@pytest.mark.parametrize("seed", range(3))
def test_cells_that_are_sorted_by_type(seed):
    X, y = cells(1500, seed=seed)
    model = streamed(sc.LassoKMeans, sparse.csr_array(X[np.argsort(y, kind="stable")]), 6)
    assert ari(y, model.predict(X)) == 1
