"""The defaults on the scenarios that each part of the search exists for."""

import numpy as np
import pytest
import scenarios
from helpers import HEADLINE, any_verdict, ari, each, fit, three_groups
from sklearn.datasets import load_iris, load_wine

import sparseclust as sc

RECIPES = scenarios.WEIGHTED | scenarios.EVERYDAY | scenarios.HARD


def mean_ari(kind, name, recipe, **params):
    scores = []
    for seed in range(100, 103):
        case = scenarios.draw(recipe, name, seed)
        with any_verdict():
            labels = fit(kind, case.X, case.n_clusters, random_state=seed, **params).labels_
        scores.append(ari(case.y[case.y >= 0], labels[case.y >= 0]))
    return np.mean(scores)


@each(HEADLINE)
@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("few_5_2000_scaled", 0.95),
        ("one_of_20", 0.9),
        ("spread_thin", 0.5),
        ("lumpy_column", 0.7),
        ("imputed", 0.7),
        ("typos", 0.95),
        ("money", 0.8),
        ("correlated", 0.8),
        ("very_far_group", 1),
        ("grid", 0.95),
    ],
)
def test_scenarios(kind, name, least):
    assert mean_ari(kind, name, RECIPES[name]) >= least


@each(HEADLINE[:2])
@pytest.mark.parametrize("name", ["blocks_strong, standardised", "words"])
def test_correlated_blocks_and_text(kind, name):
    assert mean_ari(kind, name, RECIPES[name]) >= 0.6


def test_ten_groups_among_gross_outliers():
    assert mean_ari(sc.LassoTMixture, "c10", RECIPES["c10, 20% outliers"]) >= 0.85


def test_the_papers_model_alone_collapses_on_a_thin_signal():
    recipe = RECIPES["spread_thin"]
    assert mean_ari(sc.LassoKMeans, "thin", recipe, relax=False, init="k-means++") < 0.3
    model = fit(sc.LassoKMeans, scenarios.draw(recipe, "thin", 0).X, 2)
    assert model.relaxed_
    assert (
        np.ptp(model.feature_weights_[model.get_support()])
        == 0
        < np.ptp(model.feature_importances_[model.get_support()])
    )


@each(HEADLINE[:2])
def test_iris_is_clustered_on_its_petals(kind):
    X, y = load_iris(return_X_y=True)
    model = fit(kind, X)
    assert model.get_support(indices=True).tolist() == [2, 3]
    assert ari(y, model.labels_) >= 0.88


@each(HEADLINE)
def test_wine_among_shuffled_columns(kind):
    recipe = scenarios.with_shuffled_columns(scenarios.Case(*load_wine(return_X_y=True)), 500)
    assert mean_ari(kind, "wine", recipe) >= 0.75


@each(HEADLINE)
def test_a_bend_is_applied_to_new_rows_and_undone_in_the_centres(kind):
    (X, y), (new, truth) = (three_groups(600, 2.5, seed) for seed in (0, 1))
    model = fit(kind, 100 * np.exp(X))
    assert model.scaling_ == "asinh"
    assert ari(truth, model.predict(100 * np.exp(new))) > 0.9
    typical = 100 * np.exp(2.5 * y[np.unique(model.labels_, return_index=True)[1]])
    assert (np.abs(np.log(model.cluster_centers_[:, :4] / typical[:, None])) < 1).all()


@each(HEADLINE)
@pytest.mark.parametrize(
    "name", ["gaussian", "gaussian_wide", "t3", "lognormal", "binary", "one_factor"]
)
def test_noise_warns(kind, name, rng):
    with pytest.warns(sc.NoStructureWarning):
        assert fit(kind, scenarios.NULLS[name](rng)).evidence_ <= 0


@each(HEADLINE)
@pytest.mark.parametrize("others", [1, 3])
def test_a_small_far_group_is_found_among_many_rows(kind, others, rng):
    y = rng.integers(others, size=60_000)
    X = rng.standard_normal((60_000, 100), dtype="f4")
    X[:, :8] += 4 * y[:, None]
    X[500:520, 40:], y[500:520] = X[500:520, 40:] + 12, others
    labels = fit(kind, X, others + 1).labels_
    np.testing.assert_array_equal(labels == labels[500], y == others)


@each(HEADLINE)
def test_a_weak_column_is_found_on_all_rows(kind):
    X, y = three_groups(100_000)
    X[:, 10] += 0.04 * y
    assert fit(kind, X).get_support()[10]


@each(HEADLINE)
def test_typos_in_a_long_table_leave_the_evidence(kind, rng):
    X, y = three_groups(30_000, 3.0)
    X = X[:, :10] + 10
    X[np.arange(100), rng.integers(10, size=100)] *= 100
    model = fit(kind, X)
    assert model.evidence_ > 0
    assert ari(y[100:], model.labels_[100:]) > 0.85
