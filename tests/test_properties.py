import warnings

import numpy as np
from helpers import (
    ESTIMATORS,
    HEADLINE,
    any_verdict,
    ari,
    assert_finite,
    each,
    fit,
    host,
    methods,
    three_groups,
)
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

seeds = st.integers(0, 2**31)
shared_fixture = [HealthCheck.function_scoped_fixture]


@st.composite
def tables(draw):
    """Small tables with ties, repeated rows, constant columns, outliers and extreme scales."""
    n, p, rng = (
        draw(st.integers(1, 30)),
        draw(st.integers(1, 8)),
        np.random.default_rng(draw(seeds)),
    )
    columns = {
        "normal": lambda: rng.normal(size=n),
        "ties": lambda: rng.integers(3, size=n),
        "constant": lambda: np.full(n, 0.1),
        "spike": lambda: np.arange(n) == rng.integers(n),
        "wild": lambda: rng.standard_cauchy(n) ** 3,
    }
    scales = st.sampled_from([1.0, 1.0, 1e-30, 1e-8, 1e8, 1e20])
    parts = [
        columns[draw(st.sampled_from(list(columns)))]() * draw(scales)
        + draw(st.sampled_from([0, 0, 1e5]))
        for _ in range(p)
    ]
    X = np.column_stack(parts)[rng.integers(n, size=n) if draw(st.booleans()) else slice(None)]
    return X.astype(draw(st.sampled_from(["f4", "f8"])))


def check_result_or_refusal(kind, X, c, weights):
    before, refusal = host(X).copy(), None
    try:
        with any_verdict():
            warnings.filterwarnings("ignore", "The best number")
            model = fit(kind, X, c, sample_weight=weights)
    except ValueError as error:
        refusal = str(error)
    np.testing.assert_array_equal(host(X), before)
    if refusal is not None:
        assert any(
            cause in refusal
            for cause in ("too few for", "is constant", "too large to square", "weight is zero")
        )
        return
    assert_finite(model)
    np.testing.assert_array_equal(host(model.labels_), host(model.predict(X)))
    assert all(np.isfinite(host(method(X))).all() for method in methods(model))
    assert str(model.summary())
    if hasattr(model, "predict_proba"):
        np.testing.assert_allclose(host(model.memberships_).sum(axis=1), 1, atol=1e-5)


@each(ESTIMATORS)
@given(X=tables(), c=st.integers(1, 5), weighted=st.booleans())
def test_any_table_gives_a_sound_result_or_a_named_refusal(kind, X, c, weighted):
    weights = np.random.default_rng(c).choice([0, 0.01, 1, 5], len(X)) if weighted else None
    check_result_or_refusal(kind, X, c, weights)


@each(HEADLINE)
@settings(max_examples=8)
@given(X=tables())
def test_the_same_when_the_number_is_chosen(kind, X):
    check_result_or_refusal(kind, X, "auto", None)


@settings(max_examples=8, suppress_health_check=shared_fixture)
@given(kind=st.sampled_from(ESTIMATORS), X=tables(), c=st.integers(1, 4))
def test_the_same_on_every_backend(backend, kind, X, c):
    check_result_or_refusal(kind, backend(np.clip(X, -1e12, 1e12)), c, None)


@each(ESTIMATORS)
@settings(max_examples=4)
@given(seed=seeds, scale=st.sampled_from([1e-12, 1.0, 1e9]))
def test_shifts_scale_and_order_change_nothing(kind, seed, scale):
    X, y = three_groups(gap=8, seed=seed)
    rng = np.random.default_rng(seed)
    rows, columns = rng.permutation(150), rng.permutation(20)
    plain = fit(kind, X)
    moved = fit(kind, scale * (X + rng.uniform(-1e3, 1e3, 20))[rows][:, columns])
    assert ari(y, plain.labels_) == ari(y[rows], moved.labels_) == 1
    np.testing.assert_array_equal(moved.get_support(), plain.get_support()[columns])
