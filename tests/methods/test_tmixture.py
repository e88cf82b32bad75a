"""The mixture solver against SciPy's densities, naive loops, EM and the printed rules."""

import numpy as np
import pytest
from helpers import MIXTURES, any_verdict, ari, each, fit, host, three_groups
from scipy.integrate import trapezoid
from scipy.optimize import brentq, minimize
from scipy.special import digamma, logsumexp
from scipy.stats import multivariate_normal, multivariate_t
from sklearn.datasets import load_iris
from sklearn.mixture import GaussianMixture

import sparseclust as sc
from sparseclust._data.blocks import Block
from sparseclust._data.dataset import dataset_of
from sparseclust._methods.covariances import FullCovariance, Stats, TiedDiagonal
from sparseclust._methods.ebic import Keep
from sparseclust._methods.loop import Columns, Stop, solve
from sparseclust._methods.means_lasso import MeansLasso, Support
from sparseclust._methods.student_t import Components
from sparseclust._methods.tmixture import TMixture, fuzzy_memberships


def naive_memberships(scores, m):
    if m == 1:
        return np.exp(scores - logsumexp(scores))
    kappa = np.log(len(scores)) / (len(scores) ** (m - 1) - 1)

    def at(offset):
        return (1 + (scores.max() - scores) / kappa + offset) ** (-1 / (m - 1))

    return at(brentq(lambda offset: at(offset).sum() - 1, -0.5, 1e9, xtol=1e-14))


@pytest.mark.parametrize("m", [1, 1.05, 1.5, 2, 3, 5])
@pytest.mark.parametrize("c", [2, 12])
def test_memberships_solve_their_equation(backend, m, c, rng):
    scores = rng.normal(size=(c, 40)) * np.geomspace(0.01, 100, 40)
    expected = np.array([naive_memberships(column, m) for column in scores.T]).T
    z, u, _ = fuzzy_memberships(backend(scores), m)
    np.testing.assert_allclose(host(z), expected, atol=max(backend.tolerance, 1e-6))
    np.testing.assert_allclose(
        host(u), expected**m / (expected**m).sum(axis=0), atol=max(backend.tolerance, 1e-6)
    )


@pytest.mark.parametrize(("m", "df"), [(1, np.inf), (1, 5.0), (1.5, 5.0)])
def test_one_iteration_equals_a_naive_loop(backend, m, df):
    Z = three_groups(60, 2.0)[0][:, :5] - 1
    means, variance, share = Z[:3] + 0.1, np.linspace(1, 2, 5), np.array([0.2, 0.3, 0.5])
    start = Components(backend([means]), backend([variance]), backend([share]), np.array([df]))
    method = TMixture(m, None if df < np.inf else df, TiedDiagonal(Keep()))
    columns = Columns(None, None, backend(np.full(5, 1e-4)), None, 60, 5)
    found = solve(method, dataset_of(backend(Z), None, 3), columns, start, Stop(1, 0)).params

    laws = [
        multivariate_t(mu, np.diag(variance), df)
        if df < np.inf
        else multivariate_normal(mu, variance)
        for mu in means
    ]
    u = np.array(
        [naive_memberships(np.log(share) + [law.logpdf(z) for law in laws], m) ** m for z in Z]
    )
    u /= u.sum(axis=1, keepdims=True)
    d = np.array([[((z - mu) ** 2 / variance).sum() for mu in means] for z in Z])
    y = (df + 5) / (df + d) if df < np.inf else np.ones_like(d)
    centers = np.array([np.average(Z, axis=0, weights=u[:, k] * y[:, k]) for k in range(3)])
    spread = (
        sum(u[i, k] * y[i, k] * (Z[i] - centers[k]) ** 2 for i in range(60) for k in range(3))
        / (u * y).sum()
    )
    for ours, expected in zip(
        (found.means, found.covariances, found.proportions),
        (centers, spread, u.mean(axis=0)),
        strict=True,
    ):
        np.testing.assert_allclose(host(ours)[0], expected, atol=max(backend.tolerance, 1e-7))
    if df < np.inf:
        expected_log = (
            (u * np.log(y)).sum() / 60
            - np.log((u * y).sum() / 60)
            + digamma((df + 5) / 2)
            - np.log((df + 5) / 2)
        )
        root = brentq(lambda v: np.log(v / 2) - digamma(v / 2) + expected_log, 0.1, 1e3)
        assert found.df[0] == pytest.approx(root, rel=max(backend.tolerance, 1e-6))


@each(MIXTURES)
@pytest.mark.parametrize("m", [1, 1.5, 2])
def test_the_objective_never_falls(kind, m, rng):
    X = three_groups(300, 1.5)[0][:, :7] / np.sqrt(rng.chisquare(6, (300, 1)) / 6)
    with any_verdict():
        history = fit(kind, X, m=m, init=X[:3], tol=1e-9, max_iter=40).objective_history_
    assert len(history) > 5
    assert np.diff(history).min() > -1e-7


@pytest.mark.parametrize("data", ["iris", "simulated"])
def test_the_gaussian_limit_is_em(data):
    X = load_iris().data if data == "iris" else three_groups(600, 1.5)[0][:, :5]
    centers = X[[0, 50, 100]] if data == "iris" else X[:3]
    ours = fit(sc.FuzzyGaussianMixture, X, m=1, init=centers, tol=1e-14, max_iter=5000)
    theirs = GaussianMixture(
        3, means_init=centers, tol=1e-14, max_iter=5000, reg_covar=0, random_state=0
    ).fit(X)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.means_, atol=1e-5)
    np.testing.assert_allclose(ours.covariances_, theirs.covariances_, atol=1e-5)
    np.testing.assert_allclose(ours.weights_, theirs.weights_, atol=1e-5)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-4)
    np.testing.assert_allclose(ours.score_samples(X), theirs.score_samples(X), atol=1e-4)


@each(MIXTURES)
def test_densities_are_those_of_the_fitted_attributes(kind):
    X = three_groups()[0] * np.linspace(0.1, 5, 20) + 7
    model = fit(kind, X)
    shapes = (
        model.covariances_ if model.covariances_.ndim == 3 else [np.diag(model.covariances_)] * 3
    )
    laws = [
        multivariate_t(mu, shape, model.df_)
        for mu, shape in zip(model.cluster_centers_, shapes, strict=True)
    ]
    expected = logsumexp([law.logpdf(X) for law in laws], axis=0, b=model.weights_[:, None])
    np.testing.assert_allclose(model.score_samples(X), expected, atol=1e-8)
    assert model.score(X) == pytest.approx(expected.mean())


def test_the_density_of_bent_columns_integrates_to_one():
    X = np.exp(three_groups(600, 2.5)[0][:, :2])
    model = fit(sc.LassoGaussianMixture, X)
    assert model.scaling_ == "asinh"
    axis = np.sinh(np.linspace(-12, 14, 700)) / 20
    density = np.exp(model.score_samples(np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)))
    assert trapezoid(trapezoid(density.reshape(700, 700), axis), axis) == pytest.approx(1, abs=0.01)


def test_shrinkage_minimises_the_lasso_around_a_free_level():
    free, give = np.array([[0.0], [0.3], [2.0]]), np.array([[0.1], [0.2], [0.15]])
    lasso = MeansLasso(free, np.zeros(1), np.ones(1), give, np.array([9.0]), np.zeros(1))

    def loss(x):
        return ((x[:3] - free[:, 0]) ** 2 / (2 * give[:, 0])).sum() + 3 * np.abs(x[:3] - x[3]).sum()

    best = min(
        (minimize(loss, np.full(4, x), method="Powell", tol=1e-12) for x in (0.1, 0.3, 1)),
        key=lambda r: r.fun,
    )
    means = lasso.shrunk(Support(np.array([True]), 3.0))[:, 0]
    assert loss(np.r_[means, np.median(means)]) <= best.fun + 1e-9
    assert means[0] == means[1] < means[2]


def test_shrunk_means_do_not_depend_on_the_origin():
    X, _ = three_groups()
    plain, shrunk, moved = (
        fit(sc.LassoTMixture, x, refit=refit)
        for x, refit in [(X, True), (X, False), (X + 50, False)]
    )
    assert (
        np.ptp(shrunk.cluster_centers_[:, :4], axis=0)
        < np.ptp(plain.cluster_centers_[:, :4], axis=0)
    ).all()
    assert not np.ptp(shrunk.cluster_centers_[:, ~shrunk.get_support()], axis=0).any()
    np.testing.assert_allclose(moved.cluster_centers_ - 50, shrunk.cluster_centers_, atol=1e-8)
    # As printed, the threshold is around 0: a noise column at 50 would need a penalty of 50 x rows.
    assert not moved.get_support()[4:].any()


def test_the_printed_membership_rule_is_undefined_and_depends_on_units():
    log_density = np.array([[-1.0], [-3.0]])
    with np.errstate(invalid="ignore"):
        assert np.isnan(log_density ** (-1 / 0.7)).all()
    printed = [x**-1 / (x**-1).sum() for x in (log_density, log_density - 20)]
    assert printed[0][0, 0] > 0.7 > 0.55 > printed[1][0, 0]
    np.testing.assert_allclose(
        *(fuzzy_memberships(x, 1.7)[0] for x in (log_density, log_density - 20))
    )


def test_the_printed_membership_rule_merges_centres_at_m_two():
    X, y = three_groups(gap=2.5)
    means, variance = np.array([X[y == k].mean(axis=0) for k in range(3)]), np.ones(20)
    for _ in range(200):
        z = 1 / -np.array([multivariate_normal(mu, variance).logpdf(X) for mu in means])
        u = (z / z.sum(axis=0)) ** 2
        means = u @ X / u.sum(axis=1, keepdims=True)
        variance = sum(u[k] @ (X - means[k]) ** 2 for k in range(3)) / u.sum()
    assert np.ptp(means[:, 0]) < 0.01
    assert np.ptp(fit(sc.LassoTMixture, X, m=2).cluster_centers_[:, 0]) > 4


def test_the_printed_df_update_runs_away(rng):
    X = multivariate_t(np.zeros(4), df=3).rvs(3000, random_state=rng)
    d, df = (X**2).sum(axis=1), 3.0
    for _ in range(200):
        y = (df + 4 - 2) / (df + d)
        df = brentq(
            lambda v, y=y: np.log(v / 2) - digamma(v / 2) + 1 + np.mean(np.log(y) - y), 0.01, 1e12
        )
    assert not 2 < df < 4.5
    assert 2.5 < fit(sc.LassoTMixture, X, 1, tol=1e-7).df_ < 3.5


def test_outliers_are_flagged_and_move_nothing(backend, rng):
    X, y = three_groups(300, 4.0)
    X[:45] = rng.uniform(-30, 30, (45, 20))
    model = fit(sc.LassoTMixture, backend(X))
    flagged = host(model.outliers_)
    assert ari(y[45:], host(model.labels_)[45:]) == 1
    assert flagged[:45].all()
    assert flagged[45:].mean() < 0.01
    np.testing.assert_array_equal(flagged, host(model.outlier_score(backend(X))) > 3.5)


def test_a_wider_cluster_is_not_flagged(rng):
    y = np.arange(600) % 3
    X = rng.normal(size=(600, 6)) * np.where(y == 2, 3, 1)[:, None] + 25 * y[:, None]
    assert fit(sc.LassoTMixture, X).outliers_.mean() < 0.02


def test_a_component_that_shrinks_to_one_far_row_keeps_a_covariance_of_full_rank():
    row = np.array([[5.1, 1.3, -0.4]])
    old_means = np.array([[[5.1, 0.2, 0.7]]])
    ones = np.ones((1, 1, 1))
    rule = FullCovariance()
    stats = Stats(ones[0], ones, row[None], rule.squares(Block(row), None, ones, old_means))
    floor = np.array([1e-19, 1e-7, 1e-7])
    found = rule.fit(stats, old_means, Columns(0 * floor, ones[0], floor, 0 * floor, 30, 3))
    np.testing.assert_allclose(found.means[0], row)
    assert (np.linalg.cholesky(found.covariances[0, 0]).diagonal() ** 2 >= 0.99 * floor).all()
