"""A change of size or container, or an unrelated column, must not change the answer."""

import numpy as np
import pandas as pd
import pytest
import twists
from helpers import HEADLINE, any_verdict, ari, each, fit

import sparseclust as sc


def finds(rare, labels):
    return ari(rare, labels == np.bincount(labels[rare]).argmax()) > 0.8


@each([sc.LassoKMeans, sc.LassoTMixture])
@pytest.mark.parametrize("name", twists.TWISTS)
def test_a_twist_leaves_obvious_groups(kind, name):
    if "dask" in name:
        pytest.importorskip("dask.array")
    case = twists.make(name, 300)
    with any_verdict():
        labels = np.asarray(fit(kind, case.X, case.n_clusters).labels_)
    assert ari(case.y[case.y >= 0], labels[case.y >= 0]) > 0.9


@pytest.mark.parametrize("c", [51, 52, 90])
def test_many_groups_beside_correlated_noise(c, rng):
    y = rng.integers(c, size=40 * c)
    X = rng.normal(size=(len(y), 20))
    X[:, :10] += rng.normal(0, 3, (c, 10))[y]
    X[:, 10:] += 2 * rng.normal(size=(len(y), 1))
    assert ari(y, fit(sc.LassoKMeans, X, c).labels_) > 0.85


def test_auto_finds_eighty_topics(rng):
    y = rng.integers(80, size=2400)
    X = rng.normal(size=(80, 64))[y] + 1.4 * rng.normal(size=(2400, 64))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    assert ari(y, fit(sc.LassoKMeans, X, "auto", max_clusters=150).labels_) > 0.85


@pytest.mark.parametrize("n", [20_000, 100_000, 400_000])
def test_a_rare_group_between_the_others_is_found_in_any_number_of_rows(n, rng):
    """None of its rows is far from the table's mean, and few or none are drawn."""
    y = rng.integers(4, size=n)
    y[:60] = 4
    X = rng.normal(size=(n, 8))
    X[:, :2] += 9 * np.array([[1, 0], [0, 1], [-1, 0], [0, -1], [0, 0]])[y]
    assert finds(y == 4, fit(sc.LassoKMeans, X, 5).labels_)


@pytest.mark.parametrize("n", [1500, 20_000])
def test_very_unequal_groups(n, rng):
    y = rng.choice(3, n, p=[0.9, 0.07, 0.03])
    X = rng.normal(size=(n, 10))
    X[:, :3] += 3.7 * np.eye(3)[y]
    assert ari(y, fit(sc.LassoKMeans, X).labels_) > 0.85


@each([sc.KMeans, sc.LassoKMeans])
def test_dask_finds_the_small_far_groups_that_memory_finds(kind, rng):
    da = pytest.importorskip("dask.array")
    means = np.r_[rng.normal(0, 4, (3, 10)), rng.normal(0, 100, (40, 10))]
    y = np.r_[rng.integers(3, size=60_000), np.repeat(3 + np.arange(40), 10)]
    X = means[y] + rng.normal(size=(len(y), 10))
    labels = np.asarray(fit(kind, da.from_array(X, (17_000, 10)), 43).labels_)
    assert ari(y[y >= 3], labels[y >= 3]) > 0.99
    np.testing.assert_array_equal(labels, fit(kind, X, 43).labels_)


def panel(rng, p, n=600):
    y = rng.integers(3, size=n)
    rates = rng.lognormal(1, 1.2, p) * np.where(np.arange(p) // 6 == np.arange(3)[:, None], 4, 1)
    return rng.poisson(rates[y] * rng.lognormal(0, 0.7, (n, 1)) * rng.gamma(5, 0.2, (n, p))), y


@each(HEADLINE)
@pytest.mark.parametrize("p", [40, 99, 101])
def test_a_panel_of_any_size_is_evened_out(kind, p, rng):
    X, y = panel(rng, p)
    assert ari(y, fit(kind, X).labels_) > 0.9


@each(HEADLINE)
def test_fractional_counts_and_counts_beside_large_ones(kind, rng):
    X, y = panel(rng, 200)
    ambient = 0.05 * X.sum(axis=1, keepdims=True) * X.sum(axis=0) / X.sum()
    antibodies = rng.poisson(rng.lognormal(5, 1, (600, 1)) * rng.lognormal(0, 0.3, (600, 10)))
    for table in (np.maximum(X - ambient, 0), np.c_[X, antibodies]):
        assert ari(y, fit(kind, table).labels_) > 0.9


@each(HEADLINE)
@pytest.mark.parametrize("p", [96, 168])
def test_totals_can_be_the_groups(kind, p, rng):
    y = rng.integers(3, size=500)
    day = np.exp(np.sin(np.arange(p) * np.pi / 12))
    X = rng.poisson(day * (2 * 3**y * rng.lognormal(0, 0.15, 500))[:, None])
    model = fit(kind, X)
    assert ari(y, model.labels_) > 0.95
    assert model.scaling_ != "counts"
    np.testing.assert_array_equal(model.predict(X + 0.01), model.labels_)


def customers(rng, n=600):
    y = rng.choice(3, n, p=[0.37, 0.41, 0.22])
    columns = {
        "spend": np.array([280, 60, 740])[y] * rng.lognormal(0, 0.25, n),
        "visits": rng.poisson(np.array([20, 3, 9])[y]),
        "age": rng.normal(np.array([28, 55, 43])[y], 7).round(),
    }
    return pd.DataFrame(columns), y


@each(HEADLINE)
def test_a_postcode_replaces_no_segments_but_one_column_alone_can_hold_groups(kind, rng):
    X, y = customers(rng)
    area = rng.integers(3, size=600)
    X["postcode"] = np.array([10_000, 60_000, 94_000])[area] + rng.integers(2000, size=600)
    assert ari(y, fit(kind, X).labels_) > 0.85
    noise = pd.DataFrame(rng.normal(size=(600, 3))).add_prefix("v").assign(postcode=X.postcode)
    assert ari(area, fit(kind, noise).labels_) == 1


def test_categories_that_tell_only_together_are_offered_to_the_score(rng):
    y = rng.integers(2, size=120)
    leans = rng.random((120, 100)) < 0.22
    answers = np.where(leans, y[:, None], rng.integers(4, size=(120, 100)))
    X = pd.DataFrame(np.array(list("acgt"), object)[answers]).add_prefix("q")
    X[["u", "v"]] = rng.normal(size=(120, 2)) + rng.normal(size=(120, 1))
    with any_verdict():
        assert ari(y, fit(sc.LassoKMeans, X, 2).labels_) > 0.8


def test_a_mixture_beside_a_background_of_zeros(rng):
    y = rng.choice(4, 3000, p=[0.5, 0.09, 0.23, 0.18])
    grey = np.array([0, 55, 115, 165])[y] + 9 * rng.normal(size=3000) * (y > 0)
    assert ari(y, fit(sc.LassoTMixture, grey.round()[:, None], 4).labels_) > 0.95


@pytest.mark.parametrize("c", [2, 4, 7])
def test_flat_colours_are_so_many_clusters(c, rng):
    colours = rng.integers(256, size=(c, 3)).astype("u1")
    assert fit(sc.LassoKMeans, colours[np.arange(150 * c) % c], "auto").n_clusters_ == c


def test_the_reported_penalty_keeps_the_same_categories(rng):
    y = np.arange(600) % 3
    answers = np.where(rng.random((600, 8)) < 0.6, y[:, None], rng.integers(4, size=(600, 8)))
    X = pd.DataFrame(np.array(list("abcd"), object)[answers]).add_prefix("q")
    X = X.join(pd.DataFrame(rng.normal(size=(600, 5))).add_prefix("n"))
    model = fit(sc.LassoKMeans, X)
    again = fit(sc.LassoKMeans, X, penalty=model.penalty_)
    assert model.get_support().sum() == 8
    np.testing.assert_array_equal(again.get_support(), model.get_support())
