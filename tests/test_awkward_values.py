"""Values that break other libraries, in every estimator. The headline ones run on every backend."""

import numpy as np
import pytest
from helpers import (
    ESTIMATORS,
    FAMILIES,
    HEADLINE,
    MIXTURES,
    RULES,
    TEXTBOOK,
    any_verdict,
    ari,
    assert_finite,
    assert_recovered,
    assert_same_fit,
    each,
    fit,
    host,
    methods,
    three_groups,
)

import sparseclust as sc

SOFT = [kind for kind in ESTIMATORS if "m" in kind().get_params()]
C_MEANS = [kind for kind in SOFT if kind not in MIXTURES]


def memberships(model, X):
    return host(
        getattr(model, "predict_proba", None)(X)
        if hasattr(model, "predict_proba")
        else model.predict_typicality(X)
    )


@pytest.mark.parametrize(
    ("scale", "offset", "dtype"),
    [
        (1, 1e6, "f4"),
        (1e-8, 0, "f8"),
        (1e20, 0, "f4"),
        (1e-25, 0, "f4"),
        (1e37, 0, "f4"),
        (1e-200, 0, "f8"),
        (1e140, 0, "f8"),
        (1, 1e14, "f8"),
    ],
)
@each(RULES)
def test_offsets_and_units(kind, scale, offset, dtype):
    X, y = three_groups()
    moved = (X * scale + offset).astype(dtype)
    model = fit(kind, moved)
    assert_recovered(model, y)
    means = np.array([X[y == k].mean(axis=0) for k in range(3)])
    np.testing.assert_allclose(
        (model.cluster_centers_.astype(float) - offset)[:, :4] / scale, means[:, :4], atol=0.2
    )
    assert all(np.isfinite(method(moved)).all() for method in methods(model))


@each(HEADLINE)
@pytest.mark.parametrize("case", ["offset", "huge", "tiny", "far"])
def test_hard_values_on_every_backend(kind, backend, case):
    X, y = three_groups()
    far = X + 1e4 * np.outer(y == 2, np.arange(20) < 4)
    model = fit(
        kind, backend({"offset": X + 1e6, "huge": X * 1e15, "tiny": X * 1e-25, "far": far}[case])
    )
    assert_recovered(model, y)


@each(RULES)
def test_long_float32_sums_do_not_drift(kind):
    X = (three_groups(100_000)[0] + 1e4).astype("f4")
    assert_same_fit(fit(kind, X), fit(kind, X.astype("f8")), 5e-3)


@each([kind for kind in ESTIMATORS if kind not in TEXTBOOK])
def test_one_column_in_another_unit(kind):
    X, y = three_groups()
    X[:, 19] *= 1e6
    assert_recovered(fit(kind, X), y)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("gap", [100, 1e4])
@each(RULES)
def test_one_group_far_from_the_rest(kind, gap, dtype):
    X, y = three_groups()
    X[y == 2, :4] += gap
    model = fit(kind, X.astype(dtype))
    assert_recovered(model, y)
    if kind in MIXTURES:
        variances = (
            model.covariances_
            if model.covariances_.ndim == 1
            else np.diagonal(model.covariances_, 0, 1, 2)
        )
        assert 0.4 < variances.min() <= variances.max() < 2


@pytest.mark.parametrize("value", [np.inf, -np.inf])
@each(FAMILIES)
def test_not_finite(kind, value):
    X, _ = three_groups()
    model = fit(kind, X)
    X[7, 2] = value
    for method in [model.fit, *methods(model)]:
        with pytest.raises(ValueError, match="infinity at row 7, column 2"):
            method(X)


def test_not_finite_in_a_late_block(backend):
    X, _ = three_groups(40_000)
    model = fit(sc.KMeans, X[:150])
    X[39_999, 2] = np.inf
    for method in (model.fit, model.predict):
        with pytest.raises(ValueError, match="infinity at row 39999, column 2"):
            method(backend(X))


@each(FAMILIES)
def test_values_past_the_limit(kind):
    with pytest.raises(ValueError, match="too large"):
        fit(kind, three_groups()[0] * 1e200)


@pytest.mark.parametrize("repeats", [2, 1000])
@each(FAMILIES)
def test_too_few_distinct_rows(kind, repeats):
    with pytest.raises(ValueError, match=r"9 distinct rows.*10 clusters"):
        fit(kind, np.repeat(three_groups()[0][:9], repeats, axis=0), 10)


def test_most_rows_equal(kind):
    X, y = three_groups()
    model = fit(kind, np.r_[np.full((900, 20), -6.0), X[:99]], 4)
    assert ari(np.r_[np.full(900, 3), y[:99]], model.labels_) == 1


def test_many_clusters_are_all_used(kind):
    with any_verdict():
        model = fit(kind, three_groups()[0], 40)
    assert set(model.labels_) == set(range(40))
    assert model.n_iter_ <= model.max_iter
    assert_finite(model)


def test_one_cluster(kind):
    X, _ = three_groups()
    model = fit(kind, X, 1)
    assert not model.labels_.any()
    assert_finite(model)
    assert "1 cluster" in str(model.summary())
    if "T" not in kind.__name__ and "Possibilistic" not in kind.__name__:
        np.testing.assert_allclose(model.cluster_centers_[0], X.mean(axis=0), atol=1e-9)


def test_shapes(kind):
    X, y = three_groups()
    with any_verdict():
        assert fit(kind, X[:5], 5).labels_.tolist() == [0, 1, 2, 3, 4]
    assert ari(y, fit(kind, X[:, :1]).labels_) > 0.97
    for bad, message in [
        (X[:4], "4 rows.*14 clusters"),
        (X[:, 0], "2-D"),
        (X[None], "2-D"),
        (X[:0], "empty"),
        (X[:, :0], "empty"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit(kind, bad, 14)


def test_constant_columns(kind):
    X, y = three_groups()
    model = fit(kind, np.c_[X, np.zeros(150), np.full(150, 0.1), np.repeat([0.3, 0.1 + 0.2], 75)])
    assert_recovered(model, y)
    assert not model.get_support()[20:].any()
    assert not model.feature_importances_[20:].any()
    np.testing.assert_allclose(model.cluster_centers_[:, 20:], [[0, 0.1, 0.3]] * 3, rtol=1e-15)
    with pytest.raises(ValueError, match="constant"):
        fit(kind, np.ones((30, 4)))


@each(SOFT)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_rows_on_and_far_from_centres(kind, dtype):
    X = three_groups()[0].astype(dtype)
    assert fit(kind, np.repeat(X[:3], 20, axis=0)).memberships_.max(axis=1).min() > 0.999
    model = fit(kind, X)
    for far in (X[:5] * 1e6, X[:5] * 1e30):
        total = memberships(model, far).sum(axis=1)
        np.testing.assert_allclose(total, float(hasattr(model, "predict_proba")), atol=1e-5)


@each(SOFT)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_fuzzifier_near_one(kind, dtype):
    X, y = three_groups()
    model = fit(kind, X.astype(dtype), m=1.0001)
    assert_recovered(model, y)
    if hasattr(model, "predict_proba"):
        np.testing.assert_allclose(model.memberships_, np.eye(3)[y], atol=1e-6)


@each(SOFT)
def test_fuzzifier_range(kind):
    X, _ = three_groups()
    for m in (0.8, 1000, *[1] * (kind in C_MEANS)):
        with pytest.raises(ValueError, match=r"m must be .*range"):
            fit(kind, X, m=m)
    with any_verdict():
        assert_finite(fit(kind, X.astype("f4"), m=100 if kind in C_MEANS else 5))


def test_soft_clusters_do_not_collapse_in_many_dimensions(kind, rng):
    groups = np.arange(100) % 5
    X = rng.normal(size=(100, 2000)) + 0.7 * rng.normal(size=(5, 2000))[groups]
    params = {"covariance_type": "tied_diag"} if "covariance_type" in kind().get_params() else {}
    model = fit(kind, X, 5, **params)
    assert ari(groups, model.labels_) == 1
    if hasattr(model, "predict_proba"):
        assert model.memberships_.max(axis=1).mean() > 0.6


@pytest.mark.parametrize("n", [150, 6000])
@pytest.mark.parametrize("away", [500, 1e30])
@each(RULES)
def test_rows_of_zero_weight_have_no_say(kind, n, away):
    X, y = three_groups(n)
    X, weights = X.astype("f4"), np.r_[np.ones(n), np.zeros(10)]
    model = fit(kind, np.r_[X, X[:10] + np.float32(away)], sample_weight=weights)
    assert_recovered(model, y)
    np.testing.assert_allclose(model.cluster_centers_, fit(kind, X).cluster_centers_, atol=5e-3)
    assert weights.sum() == n


def test_weights_are_relative_and_move_the_centres(kind, rng):
    X, y = three_groups()
    weights = np.where(X[:, 0] > 6 * y, 4.0, 1.0)
    model = fit(kind, X, sample_weight=weights)
    assert_same_fit(model, fit(kind, X, sample_weight=weights * 1e-9))
    assert (model.cluster_centers_[:, 0] > fit(kind, X).cluster_centers_[:, 0] + 0.2).all()


@pytest.mark.parametrize(
    "weights",
    [
        np.ones(7),
        -np.ones(150),
        np.zeros(150),
        np.full(150, np.nan),
        np.ones((150, 1)),
        ["a"] * 150,
    ],
)
def test_bad_weights(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        fit(sc.LassoKMeans, three_groups()[0], sample_weight=weights)
