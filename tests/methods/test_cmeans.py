"""The weighted solver against naive loops, a numerical optimiser and the printed rules."""

import numpy as np
import pytest
from helpers import ESTIMATORS, MIXTURES, TEXTBOOK, any_verdict, ari, each, fit, host, three_groups
from scipy.optimize import minimize
from scipy.spatial.distance import cdist, pdist
from scipy.stats import beta, false_discovery_control
from sklearn.exceptions import ConvergenceWarning

import sparseclust as sc
from sparseclust._data.column_stats import moments
from sparseclust._data.dataset import dataset_of
from sparseclust._methods.centers import Spherical
from sparseclust._methods.cmeans import CMeans, Params
from sparseclust._methods.feature_weights import Frozen, L1Bound, Lasso, Unweighted
from sparseclust._methods.loop import Columns, Stop, solve
from sparseclust._methods.memberships import Fuzzy, Hard, Possibilistic
from sparseclust._numerics.penalty import discovery_penalty

RULES = [Hard(), Fuzzy(2), Fuzzy(1.4), Possibilistic(2, True, 1.5), Possibilistic(1.5, False, 1.5)]


def iterate(backend, method, Z, centers, weights, stop, row_weights=None):
    data = dataset_of(backend(Z), None if row_weights is None else backend(row_weights), 3)
    zeros = backend(np.zeros(Z.shape[1]))
    columns = Columns(*moments(data), zeros, zeros, *Z.shape)
    return solve(method, data, columns, Params(backend(centers), backend(weights)), stop)


def naive_memberships(rule, d):
    nearest = np.arange(len(d)) == d.argmin()
    if isinstance(rule, Hard):
        return nearest * 1.0, 1
    if isinstance(rule, Fuzzy):
        return np.array(
            [1 / sum((own / other) ** (1 / (rule.m - 1)) for other in d) for own in d]
        ), rule.m
    return np.where(
        nearest | (not rule.exclusive), 1 / (1 + (d / rule.gamma) ** (1 / (rule.m - 1))), 0
    ), rule.m


@pytest.mark.parametrize("rule", RULES, ids=str)
def test_one_iteration_equals_a_naive_loop(backend, rule, rng):
    Z = (three_groups(60, 2.0)[0][:, :6] - 1) * rng.uniform(0.7, 1, 6)
    weights = rng.uniform(0.5, 1.5, 60)
    starts, w = Z[:6].reshape(2, 3, 6) + 0.1, rng.uniform(0.1, 1, (2, 6))
    run = iterate(backend, CMeans(rule, Lasso(0.1)), Z, starts, w, Stop(1, 0), weights)
    share = weights / weights.sum()
    variance = share @ (Z - share @ Z) ** 2
    for s in range(2):
        found = [
            naive_memberships(rule, np.array([w[s] @ (z - v) ** 2 for v in starts[s]])) for z in Z
        ]
        u, m = np.array([x[0] for x in found]), found[0][1]
        centers = np.array([np.average(Z, axis=0, weights=share * u[:, k] ** m) for k in range(3)])
        within = sum(
            share[i] * u[i, k] ** m * (Z[i] - centers[k]) ** 2 for i in range(60) for k in range(3)
        )
        gain = variance * (1 - within / variance - 0.1)
        expected = np.maximum(gain, 0) / np.linalg.norm(np.maximum(gain, 0))
        cost = (
            rule.gamma * share @ ((1 - u) ** m).sum(axis=1)
            if isinstance(rule, Possibilistic)
            else 0
        )
        np.testing.assert_allclose(host(run.params.centers)[s], centers, atol=backend.tolerance)
        np.testing.assert_allclose(host(run.params.weights)[s], expected, atol=backend.tolerance)
        assert run.objective[s] == pytest.approx(expected @ gain - cost, abs=backend.tolerance)


@pytest.mark.parametrize("membership", RULES, ids=str)
@pytest.mark.parametrize("selection", ["none", "lasso", "bound"])
def test_the_objective_never_falls(backend, membership, selection):
    Z, even = three_groups(120, 1.0)[0], np.full((4, 20), 20**-0.5)
    rule = {"none": Frozen(backend(even)), "lasso": Lasso(0.05), "bound": L1Bound(2.0)}[selection]
    method = CMeans(membership, rule)
    run = iterate(backend, method, Z, Z[:12].reshape(4, 3, 20), even, Stop(12, 0))
    assert (np.diff(run.history, axis=0) > -backend.tolerance / 10).all()
    assert (run.history[-1] > run.history[0]).all()


@each([kind for kind in ESTIMATORS if kind not in MIXTURES])
def test_the_reported_history_improves(kind):
    X, _ = three_groups(300, 1.0)
    with any_verdict():
        history = fit(kind, X, init=X[[0, 3, 6]]).objective_history_
    assert (np.diff(-history if kind in TEXTBOOK else history) > -1e-9).all()


@pytest.mark.parametrize("bound", [1.0, 1.3, 2.0, 2.6, 5.0])
def test_the_bound_rule_is_the_constrained_maximiser(backend, bound, rng):
    gain = rng.uniform(0, 1, 9)
    limits = [
        {"type": "ineq", "fun": lambda w: 1 - w @ w},
        {"type": "ineq", "fun": lambda w: bound - w.sum()},
    ]
    best = minimize(
        lambda w: -w @ gain, np.full(9, 0.1), bounds=[(0, 1)] * 9, constraints=limits, tol=1e-12
    ).x
    np.testing.assert_allclose(
        host(L1Bound(bound)(backend(np.ones(9)), backend(gain))[0]), best, atol=1e-4
    )


def test_the_bound_holds_when_columns_tie(backend):
    weights = host(L1Bound(1.5)(backend(np.ones(5)), backend([0.8, 0.8, 0.8, 0.8, 0.1]))[0])
    np.testing.assert_allclose(weights, [0.375] * 4 + [0], atol=1e-6)


def test_an_empty_cluster_takes_the_farthest_row(backend):
    Z = np.r_[np.linspace(-1, 1, 20), 10][:, None]
    run = iterate(backend, CMeans(Hard(), Unweighted()), Z, [[[0], [1e3]]], [[1]], Stop(30, 0.01))
    np.testing.assert_allclose(host(run.params.centers).ravel(), [0, 10], atol=1e-6)


@pytest.mark.parametrize("centered", [False, True])
def test_spherical_centres_label_by_the_cosine_and_never_lose(backend, centered):
    Z = three_groups(120, 1.5)[0] + 1
    method = CMeans(Hard(), Unweighted(), Spherical(centered))
    run = iterate(backend, method, Z, Z[None, :3], np.ones((1, 20)), Stop(50, 0))
    apex = Z.mean(axis=0) * centered
    centers = host(run.params.centers)[0]
    labels = cdist(Z, centers).argmin(axis=1)
    np.testing.assert_array_equal(labels, cdist(Z - apex, centers - apex, "cosine").argmin(axis=1))
    means = np.array([Z[labels == k].mean(axis=0) for k in range(3)])
    assert np.diag(cdist(means - apex, centers - apex, "cosine")).max() < backend.tolerance
    assert (np.diff(run.history[:, 0]) > -backend.tolerance / 10).all()
    left = cdist(Z, centers, "sqeuclidean").min(axis=1).mean()
    assert run.objective[0] == pytest.approx(Z.var(axis=0).sum() - left, abs=backend.tolerance)


def test_the_penalty_is_benjamini_hochberg(rng):
    law = beta(1, 48.5)
    explained = np.r_[law.rvs(180, random_state=rng), rng.uniform(0.05, 0.3, 20)]
    expected = false_discovery_control(law.sf(explained)) <= 0.05
    np.testing.assert_array_equal(explained > discovery_penalty(explained, 100, 3, 200), expected)


def test_the_printed_weight_rule_favours_noise():
    X, y, informative = sc.datasets.make_shifted_groups(random_state=0)
    Z = X / X.std(axis=0)
    within = sum(((Z[y == k] - Z[y == k].mean(axis=0)) ** 2).sum(axis=0) for k in range(3))
    printed = np.sign(-within) * np.maximum(np.abs(within) - 1.2, 0)
    assert (printed < 0).all()
    assert np.abs(printed[~informative]).min() > np.abs(printed[informative]).max()
    weights = fit(sc.LassoKMeans, X).feature_weights_
    assert weights[informative].min() > 5 * weights[~informative].max()


def test_the_printed_total_sum_of_squares_makes_every_gain_negative():
    X, y, _ = sc.datasets.make_shifted_groups(random_state=0)
    within = sum(((X[y == k] - X[y == k].mean(axis=0)) ** 2).sum(axis=0) for k in range(3))
    assert (X.var(axis=0) - within < 0).all()
    assert fit(sc.SparseFuzzyCMeans, X).objective_ > 0


def test_the_published_fuzzifier_collapses_in_many_dimensions(rng):
    groups = np.arange(90) % 3
    X = rng.normal(size=(90, 400)) + 0.5 * rng.normal(size=(3, 400))[groups]
    with pytest.warns(ConvergenceWarning, match="m=2"):
        published = fit(sc.FuzzyCMeans, X, m=2)
    ours = fit(sc.FuzzyCMeans, X)
    assert pdist(published.cluster_centers_).max() < 0.1 * pdist(ours.cluster_centers_).min()
    assert ours.m_ < 2
    assert ari(groups, ours.labels_) == 1


def test_textbook_possibilistic_clusters_coincide():
    X, _ = three_groups(300, 2.0)
    with any_verdict():
        textbook = fit(sc.PossibilisticCMeans, X, m=2, exclusive=False)
    assert (
        pdist(textbook.cluster_centers_).min()
        < 0.5
        < 3
        < pdist(fit(sc.PossibilisticCMeans, X).cluster_centers_).min()
    )
