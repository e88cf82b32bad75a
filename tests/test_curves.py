import numpy as np
import pytest
from helpers import HEADLINE, LASSO, any_verdict, ari, each, fit, host, three_groups
from large import documents

import sparseclust as sc


def graded():
    X, y = three_groups(300, 0.0)
    X[:, :4] += np.outer(y, [8, 5, 3, 1.5])
    return X


@each(LASSO)
def test_the_path_sheds_columns_weakest_first(kind):
    estimator = kind(3, random_state=0)
    path = sc.penalty_path(estimator, graded())
    counts = path.support.sum(axis=1)
    assert (counts[0], counts[-1]) == (20, 1)
    assert (np.diff(counts) <= 0).all()
    assert path.support[counts == 4][:, :4].all()
    assert path.support[-1, 0]
    assert path.means.shape == (20, 3, 20)
    np.testing.assert_array_equal(path.weights > 0, path.support)
    assert np.ptp(path.means[:, :, 0], axis=0).max() < 0.5, "clusters keep their numbers"
    assert not hasattr(estimator, "n_features_in_")


@each(HEADLINE)
def test_a_step_of_the_path_is_the_fit_at_its_penalty(kind, backend):
    X, penalties = backend(graded()), [2.0, 5.0] if kind is sc.LassoTMixture else [0.1, 0.7]
    params = {} if kind is sc.LassoTMixture else {"relax": False, "scaling": "standard"}
    path = sc.penalty_path(kind(3, random_state=0, **params), X, penalties)
    model = fit(kind, X, penalty=penalties[1], **params)
    assert backend.holds(path.weights)
    np.testing.assert_array_equal(host(path.support)[1], host(model.get_support()))
    assert host(path.objectives)[1] == pytest.approx(model.objective_, rel=1e-3)


def test_a_mixture_path_shrinks_the_means():
    path = sc.penalty_path(sc.LassoTMixture(3, refit=False, random_state=0), graded(), [0, 2, 4, 6])
    assert (np.diff(np.ptp(path.means[:, :, 3], axis=1)) < 0).all()


def test_the_gap_curve_is_the_estimators_choice(backend):
    X = backend(three_groups()[0])
    curve = sc.gap_statistic(sc.SparseKMeans(3, random_state=0), X)
    assert curve.l1_bound == fit(sc.SparseKMeans, X).l1_bound_
    best = curve.gaps.argmax()
    assert (
        curve.l1_bound
        == curve.l1_bounds[curve.gaps >= curve.gaps[best] - curve.standard_errors[best]].min()
    )
    assert (curve.standard_errors > 0).all()
    assert curve.gaps.max() > 0.3


def test_noise_has_no_gap(rng):
    with any_verdict():
        curve = sc.gap_statistic(
            sc.SparseKMeans(3, random_state=0),
            rng.normal(size=(150, 20)),
            [1.2, 2, 3],
            n_shuffles=20,
        )
    assert (np.abs(curve.gaps) < 3 * curve.standard_errors + 0.02).all()


def test_wrong_estimators_and_grids():
    X = graded()
    for call, message in [
        (lambda: sc.penalty_path(sc.KMeans(3), X), "parameter penalty"),
        (lambda: sc.gap_statistic(sc.LassoKMeans(3), X), "parameter l1_bound"),
        (lambda: sc.penalty_path(sc.LassoKMeans("auto"), X), "n_clusters"),
        (lambda: sc.penalty_path(sc.LassoKMeans(3), X, [0.1, 2]), "penalty must be"),
        (lambda: sc.gap_statistic(sc.SparseKMeans(3), X, []), "1-D"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_the_curves_agree_with_the_fit_on_a_large_sparse_table():
    X, y = documents(6000, 10_000, own_words=300, zipf=False)
    for kind in (sc.LassoKMeans, sc.LassoTMixture):
        params = {"relax": False} if kind is sc.LassoKMeans else {"penalty": 3.0}
        model = fit(kind, X, 5, **params)
        path = sc.penalty_path(kind(5, random_state=0, **params), X, [model.penalty_])
        assert ari(y, model.labels_) > 0.97
        assert np.mean(path.support[0] != model.get_support()) < 0.005
        np.testing.assert_allclose(path.means[0], model.cluster_centers_, atol=0.02)
    curve = sc.gap_statistic(sc.SparseKMeans(5, random_state=0), X)
    assert curve.l1_bound == fit(sc.SparseKMeans, X, 5).l1_bound_


def test_a_path_along_the_papers_lambda():
    X, _, informative = sc.datasets.make_three_groups_with_outliers(random_state=0)
    path = sc.penalty_path(sc.LassoTMixture(3, lam=1, random_state=0), X, [0, 111, 1e6])
    assert path.penalties.tolist() == [0, 111, 1e6]
    assert path.support.sum(axis=1).tolist() == [4, 2, 1]
    np.testing.assert_array_equal(path.support[1], informative)
