"""From a partition to the returned model: fixed points, few columns, strays and soft fits."""

import numpy as np
import pytest
from helpers import HEADLINE, any_verdict, ari, each, fit, three_groups
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning

import sparseclust as sc
from sparseclust import _fit
from sparseclust._data.cluster_stats import ClusterStats
from sparseclust._families.pruning import markers_in_turn
from sparseclust._input.containers import read_input
from sparseclust._search.workbench import Workbench


def explained(X, labels):
    within = sum(X[labels == k].var(axis=0) * np.mean(labels == k) for k in set(labels))
    return 1 - within / X.var(axis=0)


def expression(rng, sizes, p=1500):
    """Every gene differs between the groups, a few of them strongly, and all share some factors."""
    y = np.repeat(np.arange(len(sizes)), sizes)
    effects = rng.laplace(0, 0.5, (len(sizes), p))
    noise = rng.normal(size=(len(y), p)) + rng.normal(size=(len(y), 5)) @ rng.normal(0, 0.2, (5, p))
    return effects[y] + noise, y


@pytest.mark.parametrize("n", [300, 6000])
def test_the_result_is_a_fixed_point_of_the_papers_updates(n):
    X, _ = three_groups(n, 2.0)
    X *= np.geomspace(0.1, 10, 20)
    model = fit(sc.LassoKMeans, X, relax=False, scaling="standard", tol=0)
    labels = model.labels_
    np.testing.assert_allclose(
        model.cluster_centers_, [X[labels == k].mean(axis=0) for k in range(3)], atol=1e-9
    )
    weights = np.maximum(explained(X, labels) - model.penalty_, 0)
    np.testing.assert_allclose(model.feature_weights_, weights / np.linalg.norm(weights), atol=2e-3)
    distances = cdist(X, model.cluster_centers_, w=model.feature_weights_ / X.var(axis=0))
    np.testing.assert_allclose(model.transform(X), distances, rtol=1e-6)


def test_refining_adds_a_column_that_the_sample_could_not_see(rng):
    X, y = three_groups(60_000)
    X[:, 10] += 0.04 * y
    plan = sc.LassoKMeans(3)._plan()
    partition = _fit.best_partition(
        Workbench.of([read_input(X, None, None).data], plan.request, rng), plan, rng
    )
    assert partition.weights[10] == 0
    assert _fit.refine(partition, plan, rng).clusters.support[10]


def test_each_cluster_names_a_marker_in_turn():
    means = np.array([[9, 8, 7, 0, 0], [0, 0, 0, 0, 0], [4.5, 4, 3.5, 0, 1.0]])
    rank = markers_in_turn(ClusterStats(np.array([500, 500, 5.0]), means), np.ones(5))
    assert np.argsort(rank).tolist()[:2] == [0, 4]


@each(HEADLINE)
def test_wide_data_keeps_few_columns_and_a_small_clusters_marker(kind, rng):
    X, y = expression(rng, [120, 100, 80, 12])
    X[y == 3, 7] += 8
    model = fit(kind, X[::2], 4)
    assert model.get_support().sum() <= 200
    assert model.get_support()[7]
    assert ari(y[1::2], model.predict(X[1::2])) == 1


def test_a_given_penalty_or_the_papers_model_keeps_every_column_that_passes(rng):
    X, _ = expression(rng, [50, 50, 50])
    for params in ({"penalty": 0.1}, {"relax": False}):
        model = fit(sc.LassoKMeans, X, scaling="standard", **params)
        passing = explained(X, model.labels_) > model.penalty_
        assert passing.sum() > 500
        np.testing.assert_array_equal(model.get_support(), passing)


@each(HEADLINE)
def test_a_thin_signal_keeps_its_columns(kind, rng):
    y = np.arange(2000) % 2
    model = fit(kind, rng.normal(size=(2000, 500)) + 0.25 * y[:, None], 2)
    assert model.get_support().sum() > 400
    assert ari(y, model.labels_) > 0.97


@each(HEADLINE[:2])
@pytest.mark.parametrize("n", [600, 6000])
def test_strays_move_no_centre_and_still_get_a_label(kind, n, rng):
    X, y = three_groups(n)
    clean = fit(kind, X[10:])
    X[:10] = rng.uniform(-1e4, 1e4, (10, 20))
    model = fit(kind, X)
    assert ari(y[10:], model.labels_[10:]) == 1
    np.testing.assert_allclose(
        np.sort(model.cluster_centers_[:, :4], axis=0),
        np.sort(clean.cluster_centers_[:, :4], axis=0),
        atol=0.02,
    )
    assert sum(cluster.size for cluster in model.summary().clusters) == n


def test_if_no_fuzzifier_keeps_centres_apart_the_hard_fit_is_reported_with_a_warning():
    X, _ = three_groups(300, 1.0)
    with pytest.warns(ConvergenceWarning, match="every m"), pytest.warns(sc.NoStructureWarning):
        soft = fit(sc.PossibilisticCMeans, X[:, 4:6], 2, exclusive=False)
    with any_verdict():
        hard = fit(sc.KMeans, X[:, 4:6], 2)
    np.testing.assert_allclose(soft.cluster_centers_, hard.cluster_centers_, atol=0.02)
    assert soft.objective_ == pytest.approx(hard.objective_, rel=1e-3)


@pytest.mark.parametrize("c", [5, 8, 12])
def test_a_given_fuzzifier_may_move_the_centres_without_a_warning(c, rng, recwarn):
    X = rng.gamma(1.5, 40, (6000, 1)) + rng.normal(0, 8, (6000, 3))
    model = fit(sc.FuzzyCMeans, X, c, m=2)
    assert not [x for x in recwarn if "together" in str(x.message)]
    assert np.sort(cdist(*[model.cluster_centers_] * 2), axis=1)[:, 1].min() > 10


def test_every_column_that_passes_the_penalty_is_kept_even_if_the_sample_lacks_it(rng):
    y = np.arange(2400) % 3
    X = rng.poisson(0.01 + 0.19 * (np.arange(1800) // 25 == y[:, None]))
    model = fit(
        sc.LassoKMeans, X, penalty=0.005, relax=False, metric="euclidean", scaling="standard"
    )
    passing = explained(X, model.labels_) > model.penalty_
    assert passing.sum() > 75
    np.testing.assert_array_equal(model.get_support(), passing)
