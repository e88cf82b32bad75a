"""A name or a pattern only raises a doubt about a column, and the data settles it."""

import io
import unicodedata
import warnings

import numpy as np
import pandas as pd
import pytest
from helpers import (
    FAMILIES,
    HEADLINE,
    any_verdict,
    ari,
    assert_same_fit,
    each,
    fit,
    host,
    methods,
    three_groups,
)
from scipy import sparse
from test_mixed_tables import customers

import sparseclust as sc

N = 600


def numbers(gap=6.0):
    X, y = three_groups(N, gap)
    return pd.DataFrame(X[:, :8]).add_prefix("v"), y


def months(rng):
    return rng.choice([2023, 2024], N) * 100 + rng.integers(1, 13, N)


UNRELATED = {
    "CUSTOMERID": lambda rng: rng.integers(10**9, size=N),
    "Order Nr.": lambda rng: rng.integers(10**4, size=N),
    "store_id": lambda rng: rng.choice([101, 102, 205, 206, 901], N),
    "ZipCode": lambda rng: rng.choice([10_000, 60_000, 94_000], N) + rng.integers(2000, size=N),
    "postcode": lambda rng: [f"{x:05}" for x in rng.integers(99_999, size=N)],
    "running": lambda rng: rng.permutation(np.r_[1 : N - 59, rng.integers(1, N - 59, 60)]),
    "lines": lambda rng: np.cumsum(rng.random(N) < 0.3),
    "digits": lambda rng: [str(10_001 + i) for i in range(N)],
    "bytes": lambda rng: [b"%d" % (10_001 + i) for i in range(N)],
    "invoice": lambda rng: [f"{'C' * (i % 50 == 0)}{536_365 + i}" for i in range(N)],
    "host": lambda rng: [f"192.168.{i % 250}.{i % 199}" for i in range(N)],
    "month": months,
    "stamp": lambda rng: months(rng) * 10**8 + rng.integers(1, 28, N) * 10**6 + 93_000,
    "seconds": lambda rng: 1_700_000_000 + rng.integers(10**7, size=N),
    "instants": lambda rng: 1.7e9 + 60.5 * np.arange(N),
    "tags": lambda rng: [["a", "b"][: i % 3] for i in range(N)],
    "notes": lambda rng: np.full(N, np.nan),
}


@pytest.mark.parametrize("name", UNRELATED)
@each([sc.LassoKMeans, sc.KMeans])
def test_an_unrelated_label_is_listed_and_changes_nothing(kind, name, rng):
    table = numbers(2.0)[0]
    with any_verdict():
        model, expected = fit(kind, table.assign(**{name: UNRELATED[name](rng)})), fit(kind, table)
    assert list(model.ignored_features_) == [name]
    np.testing.assert_array_equal(model.labels_, expected.labels_)


@pytest.mark.parametrize("name", ["exhaled NO", "visits_no", "ID (mm)", "lipid"])
def test_a_measurement_with_a_doubtful_name_stays_if_it_goes_with_others(name, rng):
    table, y = numbers(2.0)
    model = fit(sc.LassoKMeans, table.assign(**{name: rng.normal(30 + 60 * y, 8).round()}))
    assert model.ignored_features_ == {}
    assert ari(y, model.labels_) > 0.97


def test_an_identifier_stays_out_of_a_table_that_is_sorted_by_group():
    table, y = numbers()
    table = table.iloc[np.argsort(y, kind="stable")]
    table = table.assign(row=np.arange(N), patient_id=np.arange(N) // 5)
    assert list(fit(sc.LassoKMeans, table).ignored_features_) == ["row", "patient_id"]


@pytest.mark.parametrize(
    "levels",
    [
        ["Market 1", "Market 2", "Market 3"],
        ["Decile 1", "Decile 5", "Decile 9"],
        ["06:00-14:00", "14:00-22:00", "22:00-06:00"],
        ["1:10", "1:20", "1:50"],
        ["1.2.10", "1.3.11", "2.1.12"],
        ["0", "1", "2+"],
        ["01", "02", "03"],
        ["April", "June", "May"],
        [b"a", b"b", b"c"],
    ],
)
def test_text_with_few_levels_is_a_category_whatever_it_looks_like(levels):
    table, y = numbers(2.0)
    model = fit(sc.LassoKMeans, table.assign(kind=np.array(levels, object)[y]))
    assert sum(name.startswith("kind = ") for name in model.profiles()) == 3
    assert ari(y, model.labels_) == 1


@pytest.mark.parametrize(
    "held",
    [
        lambda x: x.astype(str),
        lambda x: [str(value).encode() for value in x],
        lambda x: [f"{value}+" if value == 90 else f" {value}" for value in x],
        lambda x: pd.to_timedelta(x, "s"),
        lambda x: pd.to_timedelta(x, "s").astype(object),
        lambda x: pd.to_timedelta(x, "s").astype(str),
    ],
    ids=["text", "bytes", "top-coded", "durations", "durations as objects", "durations as text"],
)
def test_numbers_in_another_type_are_those_numbers(held, rng):
    table, y = numbers(2.0)
    table["age"] = rng.normal(25 + 30 * y, 4).round().clip(max=90).astype(int)
    other = table.assign(age=held(table.age))
    model, expected = fit(sc.LassoKMeans, other), fit(sc.LassoKMeans, table)
    assert_same_fit(model, expected)
    np.testing.assert_allclose(expected.transform(other), expected.transform(table))


def test_dots_that_may_part_thousands_are_refused(rng):
    amounts = [f"{x:,}".replace(",", ".") for x in rng.integers(500, 5000, N)]
    with pytest.raises(ValueError, match="'spend' holds numbers as text"):
        fit(sc.LassoKMeans, numbers()[0].assign(spend=amounts))


def test_an_ordered_type_gives_what_its_codes_give(rng, tmp_path):
    pl, pa = map(pytest.importorskip, ["polars", "pyarrow"])
    words = ["never", "seldom", "often", "mostly", "always"]
    leaning = rng.choice([0.7, 2, 3.3], (3, 8))[np.arange(N) % 3]
    codes = pd.DataFrame(rng.normal(leaning, 0.7).round().clip(0, 4).astype(int)).add_prefix("q")
    text = codes.map(words.__getitem__)
    table = text.astype(pd.CategoricalDtype(words, ordered=True))
    expected = fit(sc.LassoKMeans, codes.astype(float) + 0)
    arrow = pa.Table.from_pandas(table)
    for held in (
        table,
        arrow,
        arrow.to_pandas(types_mapper=pd.ArrowDtype),
        pl.from_pandas(text).cast(pl.Enum(words)),
    ):
        model = fit(sc.LassoKMeans, held)
        np.testing.assert_array_equal(model.labels_, expected.labels_)
    sc.save(model, tmp_path / "model.npz")
    np.testing.assert_array_equal(sc.load(tmp_path / "model.npz").predict(text), expected.labels_)


def test_a_column_of_vectors_is_so_many_columns():
    pl, pa = map(pytest.importorskip, ["polars", "pyarrow"])
    X = three_groups()[0].astype("float32")
    expected = fit(sc.LassoKMeans, X)
    table = pd.DataFrame({"id": np.arange(len(X)), "emb": list(X)})
    fixed = pl.DataFrame({"emb": X})
    for held in (table, table.emb, pa.Table.from_pandas(table), pl.from_pandas(table), fixed):
        model = fit(sc.LassoKMeans, held)
        np.testing.assert_allclose(model.transform(held), expected.transform(X), atol=1e-4)
    assert model.feature_names_in_[[0, 19]].tolist() == ["emb[0]", "emb[19]"]
    assert model.cluster_centers_.dtype == "float32"
    assert model.predict(pd.DataFrame({"emb": [None]})).shape == (1,)


class TestCodesForMissing:
    @pytest.mark.parametrize("code", [-999, 9999, 999.9, 1234.5])
    @each(HEADLINE)
    def test_they_give_what_nan_gives(self, kind, code, rng, backend, tmp_path):
        X = three_groups(N)[0]
        is_coded = (rng.random(X.shape) < 0.07) & np.isin(np.arange(20), [0, 7])
        model = fit(kind, backend(np.where(is_coded, code, X)))
        expected = fit(kind, backend(np.where(is_coded, np.nan, X)))
        assert model.missing_codes_ == {0: [pytest.approx(code)], 7: [pytest.approx(code)]}
        np.testing.assert_array_equal(host(model.labels_), host(expected.labels_))
        sc.save(model, tmp_path / "model.npz")
        np.testing.assert_allclose(
            sc.load(tmp_path / "model.npz").transform(np.where(is_coded, code, X)),
            host(expected.transform(np.where(is_coded, np.nan, X))),
            10 * backend.tolerance,
            10 * backend.tolerance,
        )

    def test_a_rare_one_is_found_in_any_container(self):
        da = pytest.importorskip("dask.array")
        X, y = three_groups(60_000)
        X[5::5000, 1] = -999
        for held in (X, sparse.csr_array(X), da.from_array(X, (25_000, 20))):
            model = fit(sc.LassoKMeans, held)
            assert model.missing_codes_ == {1: [-999]}
            assert ari(y, host(model.labels_)) == 1

    def test_several_of_a_survey_and_rows_that_skip_it_all(self, rng):
        y = np.arange(N) % 3
        X = rng.normal(rng.choice([1.5, 3, 4.5], (3, 10))[y], 0.6).round().clip(1, 5)
        X[rng.random(N) < 0.05, 2] = 98
        X[:40] = 99
        model = fit(sc.LassoKMeans, pd.DataFrame(X).add_prefix("q"))
        assert model.missing_codes_["q2"] == [98, 99]
        assert "Taken as missing: 99 in q0, 99 in q1, 98 in q2" in repr(model.summary())
        assert ari(y[40:], model.labels_[40:]) > 0.95

    def test_a_zero_or_a_value_that_goes_with_other_columns_is_none(self, rng):
        X, y = three_groups(N)
        X[y == 0, 5] = 999
        X[:, 6] = np.where(rng.random(N) < 0.1, 0, X[:, 6] + 100)
        assert fit(sc.LassoKMeans, X).missing_codes_ == {}

    def test_a_third_of_the_rows_at_a_ceiling_are_a_group(self, rng):
        y = np.arange(N) % 3
        X = np.c_[np.where(y == 0, 100, rng.normal(10 * y, 1.2)), rng.normal(size=N)]
        assert ari(y, fit(sc.LassoKMeans, X).labels_) > 0.99


@each([*FAMILIES, sc.SparseKMeans])
@pytest.mark.parametrize("n", [500, 6000])
def test_rows_with_nothing_known_have_no_say(kind, n, rng):
    X = three_groups(n, 2.5)[0]
    is_blank = rng.random(n) < 0.3
    model = fit(kind, np.where(is_blank[:, None], np.nan, X), "auto")
    expected = fit(kind, X[~is_blank], "auto")
    assert model.n_clusters_ == 3
    assert ari(expected.labels_, model.labels_[~is_blank]) > 0.99
    assert model.summary().blank_share == pytest.approx(is_blank.mean(), abs=0.01)
    assert sum(cluster.size for cluster in model.summary().clusters) == n


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (lambda x: x.to_csv(sep=";", index=False), "another separator.*';'"),
        (lambda x: x.to_csv(sep="\t", index=False), r"another separator.*\\t"),
        (lambda x: x.to_csv(sep=" ", index=False), "another separator"),
        (lambda x: x.to_csv(sep=";", decimal=",", index=False), "another separator.*decimal"),
        (lambda x: x.to_csv(decimal=",", index=False), "decimal commas"),
        (lambda x: "Sales in 2024\n" + x.to_csv(index=False), "title above"),
        (lambda x: "Sales,,,,,,,\n,,,,,,,\n" + x.to_csv(index=False), "title above"),
        (lambda x: "Sales,,,,,,,\n" + x.round().clip(0, 5).to_csv(index=False), "title above"),
        (lambda x: pd.concat([x, x.sum().to_frame().T]).to_csv(index=False), "last row.*totals"),
        (
            lambda x: pd.concat([x, x.sum().to_frame().T]).to_csv(index=False) + ",,\n",
            "600.*totals",
        ),
        (lambda x: x.rename(columns={"v0": "v0, EUR"}).to_csv(sep=";", decimal=","), "separator"),
    ],
)
def test_a_misread_file_gets_an_error_that_names_the_cause(saved, cause):
    text = saved(numbers()[0].round(2))
    with pytest.raises(ValueError, match=cause):
        fit(sc.LassoKMeans, pd.read_csv(io.StringIO(text)))


class TestNewRows:
    @pytest.mark.parametrize(
        "junk", ["call back", np.inf, 1e200, [1, 2], {"a": 1}, pd.Timestamp(0), 7]
    )
    @each(HEADLINE)
    def test_a_column_of_no_use_fails_nothing(self, kind, junk):
        table = customers()[0].assign(note=np.nan)
        model = fit(kind, table)
        unused = table.columns[~model.get_support()]
        assert set(unused) == {"age", "km", "region", "customer", "joined", "note"}
        spoiled = table.assign(**dict.fromkeys(unused, pd.Series([junk] * len(table))))
        for new in (spoiled, table.drop(columns=unused)):
            assert ari(model.labels_, model.predict(new)) > 0.99
        before = model.labels_
        assert ari(before, model.partial_fit(spoiled).partial_fit(spoiled).predict(table)) > 0.97

    def test_infinity_counts_only_in_a_kept_column_of_an_array(self, backend):
        X = three_groups()[0]
        model = fit(sc.LassoKMeans, X)
        X[:, 10] = np.inf
        np.testing.assert_array_equal(host(model.predict(backend(X))), model.labels_)
        X[3, 1] = np.inf
        with pytest.raises(ValueError, match="infinity at row 3, column 1"):
            model.predict(backend(X))

    @pytest.mark.parametrize(
        ("fitted", "new"),
        [
            (
                ["Café", "Zürich", "ﬁn"],
                [unicodedata.normalize("NFKD", x) for x in ["Café", "ZÜRICH", "ﬁn"]],
            ),
            ([True, False, "maybe"], [1, 0.0, "maybe"]),
            (["1", "2", "3+"], [1.0, "2.0", "3+"]),
        ],
    )
    def test_levels_match_by_value_and_after_normalisation(self, fitted, new):
        table, y = numbers(2.0)
        table, later = (table.assign(kind=np.array(x, object)[y]) for x in (fitted, new))
        model = fit(sc.LassoKMeans, table)
        assert model.get_support()[-1]
        for method in methods(model):
            np.testing.assert_array_equal(method(later), method(table))

    def test_many_unknown_levels_are_named_and_a_few_are_not(self):
        table, _ = customers()
        model = fit(sc.LassoKMeans, table)
        with pytest.warns(UserWarning, match="'plan' holds none of the levels.*'gold'"):
            model.predict(table.replace({"plan": {"premium": "gold"}}))
        table.loc[:3, "plan"] = "gold"
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            assert ari(model.labels_, model.predict(table)) > 0.99


@each(FAMILIES)
@pytest.mark.parametrize("what", ["answers", "skewed"])
def test_a_fits_own_centres_give_that_fit_in_their_order(kind, what, rng):
    y = rng.integers(3, size=N)
    answers = np.where(rng.random((N, 8)) < 0.7, y[:, None], rng.integers(3, size=(N, 8)))
    table = pd.DataFrame(answers).map("abc".__getitem__).add_prefix("q")
    table = table.assign(age=rng.normal(40, 10, N), income=rng.normal(40, 10, N))
    table = table if what == "answers" else np.exp(numbers(2.5)[0] / 2)
    with any_verdict():
        first = fit(kind, table)
        again = fit(kind, table, init=first.cluster_centers_[::-1])
    assert ari(first.labels_, again.labels_) > 0.99
    np.testing.assert_allclose(again.cluster_centers_, first.cluster_centers_[::-1], 0.01)


def test_a_postcode_does_not_stay_beside_rare_words(rng):
    topics = np.arange(300) % 3
    rates = np.where(np.arange(600) % 3 == topics[:, None], 0.06, 0.002)
    words = pd.DataFrame(rng.poisson(rates * rng.gamma(0.3, 4, rates.shape))).add_prefix("w")
    postcode = 1000 * rng.choice([10, 35, 60, 90], 300) + rng.integers(999, size=300)
    models = [fit(sc.LassoKMeans, X) for X in (words, words.assign(postcode=postcode))]
    assert "Left out: postcode" in str(models[1].summary())
    np.testing.assert_array_equal(*(model.labels_ for model in models))
