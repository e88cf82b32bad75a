"""Input as users hold it gives the result of clean input, or an error that names the cause."""

import datetime
import itertools
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import (
    FAMILIES,
    HEADLINE,
    any_verdict,
    assert_recovered,
    assert_same_fit,
    each,
    fit,
    methods,
    three_groups,
)

import sparseclust as sc

NAMES = [f"f{j}" for j in range(20)]


@pytest.mark.parametrize("dtype", ["u1", "i2", "i8", "?", "f2", "g", "O"])
@each(FAMILIES)
def test_dtypes(kind, dtype):
    X, _ = three_groups()
    values = (
        np.r_[3, 3, 9, 9, np.zeros(16)] < X
        if dtype == "?"
        else np.clip(X * 10 + 60, 0, 255).round()
    ).astype(dtype)
    model = fit(kind, values)
    assert model.cluster_centers_.dtype == ("f4" if dtype == "f2" else "f8")
    assert_same_fit(model, fit(kind, values.astype(model.cluster_centers_.dtype)), 0)
    np.testing.assert_array_equal(model.predict(values), model.labels_)


@each(FAMILIES)
def test_layouts_and_containers(kind):
    pl = pytest.importorskip("polars")
    X, _ = three_groups()
    X.flags.writeable = False
    expected = fit(kind, X.copy())
    strided, backwards = np.stack([X, X], axis=2)[:, :, 0], X[::-1].copy()[::-1]
    tables = (
        pd.DataFrame(X),
        pl.DataFrame(X, NAMES),
        pd.DataFrame(X).astype("Float64"),
        pd.DataFrame(X).astype(object),
    )
    for held in (
        X,
        strided,
        np.asfortranarray(X),
        backwards,
        X.astype(">f8"),
        X.tolist(),
        np.ma.array(X),
        *tables,
    ):
        model = fit(kind, held)
        assert_same_fit(model, expected)
        np.testing.assert_array_equal(model.predict(held), expected.labels_)


@pytest.mark.parametrize(
    "frame",
    [
        lambda X: pd.DataFrame(X, columns=NAMES),
        lambda X: pytest.importorskip("polars").DataFrame(X, NAMES),
    ],
    ids=["pandas", "polars"],
)
@each(FAMILIES)
def test_column_names(kind, frame):
    X, _ = three_groups()
    model = fit(kind, frame(X))
    assert model.feature_names_in_.tolist() == NAMES
    for method in methods(model):
        np.testing.assert_array_equal(method(frame(X)[NAMES[::-1]]), method(frame(X)))
    X[7, 2] = np.inf
    for method in methods(model):
        with pytest.raises(ValueError, match=r"lacks columns.*'f0'"):
            method(frame(X)[NAMES[1:]])
        with pytest.raises(ValueError, match="row 7, column 'f2'"):
            method(frame(X))
    assert not hasattr(model.fit(three_groups()[0]), "feature_names_in_")


def test_nullable_and_mixed_numeric_columns():
    pl = pytest.importorskip("polars")
    X, y = three_groups()
    X[:, 5], X[:, 6] = X[:, 5].round(), X[:, 6] > 0
    tables = (
        pd.DataFrame(X, columns=NAMES).astype({"f5": "Int64", "f6": "boolean", "f0": "Float64"}),
        pd.DataFrame(X, columns=NAMES).astype({"f5": int, "f6": bool}),
        pl.DataFrame(X, NAMES).cast({"f5": pl.Int8, "f6": pl.Boolean}),
    )
    for table in tables:
        model = fit(sc.LassoKMeans, table)
        assert_recovered(model, y)
        assert_same_fit(model, fit(sc.LassoKMeans, X))


@pytest.mark.parametrize(
    ("library", "column"),
    [
        (pd, ["a", "b"] * 75),
        (pd, pd.Series(["1,5", "2"] * 75, dtype=object)),
        (pd, pd.date_range("2020", periods=150)),
        ("polars", lambda pl: pl.Series(["a", "b"] * 75)),
        ("polars", lambda pl: pl.Series(["a", "b"] * 75, dtype=pl.Categorical)),
        ("polars", lambda pl: pl.Series([datetime.date(2020, 1, 1)] * 150)),
    ],
)
def test_new_rows_must_have_numbers_where_the_fit_had(library, column):
    if library == "polars":
        library = pytest.importorskip(library)
        column = column(library)
    X, _ = three_groups()
    columns = dict(zip(NAMES, X.T, strict=True))
    model = fit(sc.LassoTMixture, library.DataFrame(columns))
    for method in methods(model):
        with pytest.raises(ValueError, match=r"'f1' holds.*Convert it to numbers"):
            method(library.DataFrame(columns | {"f1": column}))


class Endless:
    """NumPy would descend into it for ever."""

    def __len__(self):
        return 10**6

    def __getitem__(self, key):
        return self


@pytest.mark.parametrize(
    ("thing", "name"),
    [
        (Endless(), "Endless"),
        ([Endless()] * 3, "list of Endless"),
        ([[Endless(), 1.0]] * 3, "cells are of type Endless"),
        (itertools.count(), "count"),
        (range(10**12), "range of int"),
        ({"a": [1, 2]}, "dict"),
        ("table.csv", "str"),
        (Path("table.csv"), "Path"),
        (["a text", "another"], "list of str"),
        (None, "NoneType"),
        (sc.KMeans(), "KMeans"),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_what_is_no_table_is_refused_by_its_type(thing, name):
    model = fit(sc.KMeans, three_groups()[0])
    for method in (model.fit, model.predict):
        with pytest.raises(ValueError, match=f"must be a 2-D table.*{name}"):
            method(thing)


@each(FAMILIES)
def test_arrays_that_are_not_real_numbers(kind):
    pl = pytest.importorskip("polars")
    X, _ = three_groups()
    cases = [
        (X + 1j, "Complex"),
        (np.char.replace(X.astype(str), ".", ","), "Column 0 holds numbers as text"),
        (X.astype("M8[s]"), "not numeric"),
        ([[1, 2], [3]], "same length"),
        (pl.DataFrame(X).lazy(), "lazy"),
    ]
    for bad, message in cases:
        with pytest.raises(ValueError, match=message):
            fit(kind, bad)


def test_a_request_past_the_memory_limit_is_refused_at_once():
    never_read = np.broadcast_to(np.nan, (10**9, 50_000))
    with pytest.raises(ValueError, match=r"50000 columns would need [\d,.]+ GiB"):
        fit(sc.FuzzyGaussianMixture, never_read)


@each([*HEADLINE, sc.SparseKMeans, sc.KMeans])
@pytest.mark.parametrize("shape", ["wide", "long"])
def test_memory_stays_under_ten_times_the_input(kind, shape, rng):
    X, c = (rng.normal(size=(2000, 500)), 20) if shape == "wide" else (three_groups(20_000)[0], 3)
    tracemalloc.start()
    try:
        with any_verdict():
            fit(kind, X, c)
        assert tracemalloc.get_traced_memory()[1] < 10 * X.nbytes
    finally:
        tracemalloc.stop()
