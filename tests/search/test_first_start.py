"""Long tables: which ones the first start settles, and that they lose nothing by it."""

import numpy as np
import pytest
from helpers import HEADLINE, any_verdict, ari, each, fit
from sklearn import cluster
from tables import Blobs

import sparseclust as sc
from sparseclust._input.containers import read_input
from sparseclust._numerics.projection import project
from sparseclust._search import stages


@pytest.fixture
def pools(monkeypatch):
    """The searches that went on past the first start."""
    calls = []
    chosen = stages._with_graphs
    monkeypatch.setattr(stages, "_with_graphs", lambda tried: calls.append(1) or chosen(tried))
    return calls


def from_the_truth(X, y):
    means = np.array([X[y == k].mean(axis=0) for k in range(y.max() + 1)])
    return cluster.KMeans(len(means), init=means, n_init=1).fit(X)


PLAIN = [
    Blobs(30_000, 3, 5, 3, 12.0),
    Blobs(30_000, 40, 6, 40, 4.5),
    Blobs(20_000, 200, 12, 6, 14.0, "float64"),
    Blobs(20_000, 300, 10, 300, 5.5),
    Blobs(12_000, 30, 150, 30, 14.0),
    Blobs(15_000, 55, 134, 7, 19.0),
    Blobs(700, 4000, 4, 20, 14.0),
]


@each([sc.KMeans, *HEADLINE])
@pytest.mark.parametrize("table", PLAIN, ids=str)
def test_gaussian_groups_need_no_pool(kind, table, pools):
    X, y = table.make()
    model = fit(kind, X, table.c)
    assert not pools
    assert ari(y, model.labels_) > ari(y, from_the_truth(X, y).labels_) - 0.02
    np.testing.assert_array_equal(model.labels_, model.predict(X))
    assert [x.size for x in model.summary().clusters] == np.bincount(model.labels_).tolist()


@pytest.mark.parametrize("nuisance", ["factor", "skewed", "flags"])
def test_other_structure_goes_to_the_pool(nuisance, pools, rng):
    X, y = Blobs(6000, 30, 3, 4, 9.0).make()
    extra = {
        "factor": rng.normal(0, 8, (6000, 1)) + rng.normal(size=(6000, 12)),
        "skewed": rng.lognormal(0, 1, (6000, 5)),
        "flags": 20.0 * rng.integers(2, size=(6000, 3)),
    }
    assert ari(y, fit(sc.LassoKMeans, np.c_[X, extra[nuisance]]).labels_) > 0.9
    assert pools


def test_noise_in_uneven_units_does_not_pass_for_many_groups(rng):
    X, y = Blobs(6000, 150, 30, 5, 20.0).make()
    assert ari(y, fit(sc.LassoKMeans, X * rng.uniform(0.5, 2, 150), 30).labels_) > 0.9


@pytest.mark.parametrize("scaling", ["auto", "asinh"])
def test_strays_take_none_of_many_clusters(scaling, rng):
    X, y = Blobs(6000, 12, 60, 12, 20.0).make()
    X[np.arange(8), np.arange(8)] = 1e4
    model = fit(sc.LassoKMeans, X, 60, scaling=scaling)
    assert ari(y[8:], model.labels_[8:]) > 0.99


@pytest.mark.parametrize("offset", [0, 1e4])
@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_rows_read_in_place_keep_their_digits(offset, scale):
    X = Blobs(60_000, 20, 4, 20, 5.0).make()[0]
    X = ((X + offset) * scale).astype("f4")
    model = fit(sc.KMeans, X, 4)
    wide = X.astype(float)
    means = np.array([wide[model.labels_ == k].mean(axis=0) for k in range(4)])
    np.testing.assert_allclose(model.cluster_centers_, means, rtol=0, atol=5e-3 * scale)
    assert model.objective_ == pytest.approx(((wide - means[model.labels_]) ** 2).sum(), rel=1e-4)


def test_centres_that_only_creep_stop_near_the_least_sum_of_squares(rng):
    X = rng.normal(size=(100_000, 3))
    with any_verdict():
        model = fit(sc.KMeans, X, 20)
    assert model.n_iter_ < 20
    assert model.objective_ < 1.01 * cluster.KMeans(20, random_state=0).fit(X).inertia_


@each([sc.FuzzyCMeans, sc.LassoFuzzyCMeans])
def test_an_extrapolated_soft_fit_is_a_fixed_point_on_all_rows(kind):
    X = Blobs(120_000, 6, 3, 6, 5.0, "float64").make()[0]
    model = fit(kind, X, m=1.5)
    powered = model.memberships_**1.5
    centers = powered.T @ X / powered.sum(axis=0)[:, None]
    np.testing.assert_allclose(model.cluster_centers_, centers, rtol=0, atol=5 * model.tol)


def test_the_axes_above_the_noise_are_counted():
    X = Blobs(3000, 400, 12, 5, 20.0, "float64").make()[0]
    found = project(read_input(X, None, None).data, 12, lambda *_: None)
    values = np.linalg.eigvalsh(np.cov(X.T, bias=True))[::-1]
    assert found.n_signal == 5
    assert found.noise == pytest.approx(1, abs=0.03)
    np.testing.assert_allclose(found.axes.values[:5], values[:5], rtol=1e-3)


@each([sc.KMeans, sc.LassoKMeans])
@pytest.mark.parametrize(("groups", "size"), [(20, 30), (60, 10)])
def test_many_small_far_groups_each_get_a_cluster(kind, groups, size, rng):
    means = np.r_[rng.normal(0, 4, (3, 10)), rng.normal(0, 100, (groups, 10))]
    y = np.r_[rng.integers(3, size=100_000), np.repeat(3 + np.arange(groups), size)]
    labels = fit(kind, means[y] + rng.normal(size=(len(y), 10)), len(means)).labels_
    assert ari(y, labels) > 0.99
    assert ari(y[y >= 3], labels[y >= 3]) > 0.99


@pytest.mark.parametrize("shape", ["mostly one row", "Zipf sizes", "heavy tails"])
def test_rare_rows_leave_no_more_squares_than_in_scikit_learn(shape, rng):
    n = 50_000
    shares = 1 / np.arange(1, 61) ** 1.5
    y = rng.choice(60, n, p=shares / shares.sum())
    groups = rng.normal(0, 4, (60, 10))[y] + rng.normal(size=(n, 10))
    X = {
        "mostly one row": groups * (rng.random((n, 1)) < 0.01),
        "Zipf sizes": groups,
        "heavy tails": rng.standard_t(2, (n, 5)),
    }[shape]
    with any_verdict():
        ours = fit(sc.KMeans, X, 60).objective_
    assert ours < 1.02 * cluster.KMeans(60, random_state=0).fit(X).inertia_


def test_many_clusters_of_skewed_columns():
    X, y = Blobs(6000, 40, 60, 10, 18.0).make()
    assert ari(y, fit(sc.LassoKMeans, np.exp(X / 2), 60).labels_) > 0.95


@each([sc.FuzzyGaussianMixture, sc.LassoGaussianMixture])
@pytest.mark.parametrize("typo", [1e4, 1e9])
def test_one_stray_row_does_not_set_a_gaussian_s_variance(kind, typo):
    X, y = Blobs(6000, 10, 6, 10, 18.0, "float64").make()
    X[-1] = typo
    assert ari(y[:-1], fit(kind, X, 6).labels_[:-1]) == 1


@pytest.mark.parametrize("seed", range(4))
def test_many_groups_in_few_columns_of_any_units_are_not_taken_for_cuts_of_noise(seed):
    rng = np.random.default_rng(seed)
    centers = np.c_[rng.normal(0, 2.8, (10, 4)), np.zeros((10, 12))]
    y = rng.integers(10, size=9000)
    X = centers[y] + rng.normal(size=(9000, 16))
    best = ari(y, ((X[:, None] - centers) ** 2).sum(axis=2).argmin(axis=1))
    model = fit(sc.LassoKMeans, X * 10 ** rng.uniform(-2, 2, 16), 10)
    assert ari(y, model.labels_) > best - 0.1
