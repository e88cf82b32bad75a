"""Tables with obvious groups, beside the things that mislead a search."""

import numpy as np
import pytest
import scenarios
from helpers import HEADLINE, any_verdict, ari, assert_same_fit, each, fit, three_groups
from scipy import sparse
from scipy.spatial.distance import pdist

import sparseclust as sc


def on_a_line(rng, n, p, informative, gap, c):
    y = np.arange(n) % c
    X = rng.normal(size=(n, p))
    X[:, :informative] += gap * y[:, None]
    return X, y


def correlated_noise(rng):
    X, y = on_a_line(rng, 800, 9, 1, 10, 2)
    X[:, 1:] += rng.normal(size=(800, 1))
    return X, y


def one_hot_block(rng):
    X, y = on_a_line(rng, 900, 4, 2, 7, 4)
    return np.c_[X, np.eye(4)[rng.integers(4, size=900)]], y


def far_group(rng):
    X, y = on_a_line(rng, 800, 12, 2, 8, 5)
    X[y == 1, :2] -= 3000
    return X, y


def far_group_and_strays(rng):
    X, y = far_group(rng)
    X[:8] += X.std(axis=0) * rng.uniform(-10, 10, (8, 12))
    return X, np.where(np.arange(800) < 8, -1, y)


def many_on_a_line(rng):
    return on_a_line(rng, 900, 5, 1, 9, 10)


def thin_signal(rng):
    return on_a_line(rng, 2600, 1500, 1500, 0.18, 2)


def clock_and_units(rng):
    X, y = on_a_line(rng, 600, 8, 2, 6, 3)
    return np.c_[X, np.arange(600), np.cumsum(rng.random(600))] * 10 ** rng.uniform(-2, 2, 10), y


@each([sc.LassoKMeans, sc.LassoTMixture])
@pytest.mark.parametrize(
    "make",
    [
        correlated_noise,
        one_hot_block,
        far_group,
        far_group_and_strays,
        many_on_a_line,
        thin_signal,
        clock_and_units,
    ],
)
def test_obvious_groups_are_found(kind, make, rng):
    X, y = make(rng)
    with any_verdict():
        labels = fit(kind, X, y.max() + 1).labels_
    assert ari(y[y >= 0], labels[y >= 0]) > 0.95


@each(HEADLINE)
@pytest.mark.parametrize("n", [600, 6000])
def test_one_heavy_weight(kind, n):
    X, y = three_groups(n)
    weights = np.ones(n)
    weights[1] = n
    model = fit(kind, X, sample_weight=weights)
    assert ari(y, model.labels_) > 0.95
    assert model.get_support()[:4].all()


@each(HEADLINE)
def test_a_sparse_matrix_with_an_offset(kind):
    X, y = three_groups(4000, 4.0)
    X[:, :4] += 1.7e9
    X[:, 4:] *= X[:, 4:] > 1
    model = fit(kind, sparse.csr_array(X))
    assert ari(y, model.labels_) > 0.99
    assert_same_fit(model, fit(kind, X), 1e-5)


def test_words_give_the_same_from_any_source(rng):
    da = pytest.importorskip("dask.array")
    y = rng.integers(4, size=4000)
    X = np.zeros((4000, 2000), "f4")
    rows = np.arange(4000)[:, None]
    np.add.at(X, (rows, 300 * y[:, None] + rng.integers(300, size=(4000, 10))), 1)
    np.add.at(X, (rows, rng.integers(2000, size=(4000, 20))), 1)
    expected = fit(sc.LassoKMeans, sparse.csr_array(X), 4)
    assert ari(y, expected.labels_) > 0.97
    for held in (X, da.from_array(X, chunks=(1500, -1))):
        assert_same_fit(fit(sc.LassoKMeans, held, 4), expected, 1e-3)


@each([sc.LassoKMeans, sc.LassoTMixture])
def test_a_signal_that_only_many_rows_show(kind, rng):
    y = rng.integers(12, size=24_000)
    X = rng.standard_normal((24_000, 500), "f4") + rng.normal(0, 0.19, (12, 500)).astype("f4")[y]
    assert ari(y, fit(kind, X, 12).labels_) > 0.9


@each(HEADLINE)
@pytest.mark.parametrize("name", [name for name in scenarios.LONG if "group of" in name])
def test_a_small_group_in_a_long_table(kind, name):
    case = scenarios.draw(scenarios.LONG[name], name, 0)
    with any_verdict():
        labels = fit(kind, case.X, case.n_clusters).labels_
    small = case.y == case.y.max()
    assert ari(small, labels == np.bincount(labels[small]).argmax()) > 0.85


@each(HEADLINE)
@pytest.mark.parametrize("seed", [1, 3])
def test_a_rare_group_beats_the_tail_of_a_skewed_column(kind, seed):
    rng = np.random.default_rng(seed)
    y = np.repeat([0, 1, 2], [10_000, 9_900, 100])
    X = rng.normal(size=(len(y), 12))
    X[y == 1, :3] += 5
    X[y == 2, 3:6] += 10
    labels = fit(kind, np.c_[X, rng.lognormal(0, 1.5, (len(y), 3))], 3).labels_
    assert ari(y == 2, labels == np.bincount(labels[y == 2]).argmax()) > 0.9


@each([sc.LassoKMeans, sc.LassoTMixture])
def test_a_hundred_clusters_in_mixed_units(kind, rng):
    y = np.repeat(np.arange(100), 40)
    centers = rng.normal(size=(100, 8))
    X = 8 * centers[y] / pdist(centers).min() + rng.normal(size=(4000, 8))
    X = np.c_[X, rng.uniform(size=(4000, 20))] * 10.0 ** rng.integers(-3, 4, 28)
    assert ari(y, fit(kind, X, 100).labels_) > 0.98
