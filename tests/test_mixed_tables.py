"""Categories, identifiers, dates and text, in tables as they are read."""

import io
import tracemalloc

import mixed_tables
import numpy as np
import pandas as pd
import pytest
from helpers import (
    ESTIMATORS,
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

import sparseclust as sc


def customers(n=450, seed=0):
    rng = np.random.default_rng(seed)
    X, y = three_groups(n, 5.0, seed)
    plans = np.array(["basic", "family", "premium"])
    table = pd.DataFrame(X[:, 2:6], columns=["spend", "visits", "age", "km"]).assign(
        plan=plans[np.where(rng.random(n) < 0.85, y, rng.integers(3, size=n))],
        region=rng.choice(["north", "south", "east", "west"], n),
        customer=10_000 + seed * n + np.arange(n),
        joined=pd.to_datetime(rng.integers(19_000, 20_000, n), unit="D"),
    )
    return table, y


@each(ESTIMATORS)
def test_every_estimator_takes_the_table_as_it_is(kind):
    table, y = customers()
    given = table.copy()
    model = fit(kind, table)
    assert ari(y, model.labels_) > 0.97
    assert model.ignored_features_ == {"customer": "an identifier", "joined": "dates or times"}
    assert model.feature_names_in_.tolist() == list(table)
    assert model.get_support()[[0, 1, 4, 5, 6, 7]].tolist() == [True] * 3 + [False] * 3
    assert np.isnan(model.cluster_centers_).all(axis=0).tolist() == [False] * 4 + [True] * 4
    assert model.feature_importances_.sum() == pytest.approx(1)
    later, truth = customers(seed=1)
    assert ari(truth, model.predict(later)) > 0.97
    pd.testing.assert_frame_equal(table, given)


@each(HEADLINE)
def test_categories_alone_make_groups(kind, rng):
    y = np.arange(600) % 3
    answers = np.where(rng.random((600, 8)) < 0.75, y[:, None], rng.integers(4, size=(600, 8)))
    table = pd.DataFrame(np.c_[answers, rng.integers(5, size=(600, 6))]).map("abcde".__getitem__)
    model = fit(kind, table)
    assert ari(y, model.labels_) > 0.95
    assert model.get_support(indices=True).tolist() == list(range(8))


@pytest.mark.parametrize("seed", range(3))
@each([*HEADLINE, sc.KMeans])
def test_unrelated_columns_change_nothing(kind, seed):
    X = three_groups(500, 2.0, seed)[0] / 100
    table = mixed_tables.with_unrelated_columns(X, np.random.default_rng(seed))
    table["city"] = mixed_tables.words(np.arange(500) // 7 % 12)
    table["country"] = mixed_tables.words(np.arange(500) // 7 % 12 // 4)
    with any_verdict():
        model, expected = fit(kind, table), fit(kind, X)
    np.testing.assert_array_equal(model.labels_, expected.labels_)
    assert not model.get_support()[20:].any()


def test_independent_categories_are_no_evidence_of_groups(rng):
    table = pd.DataFrame(rng.choice(list("abcd"), (500, 6)))
    for X in (table, table.assign(x=rng.normal(size=500))):
        with pytest.warns(sc.NoStructureWarning):
            fit(sc.LassoKMeans, X)


@pytest.mark.parametrize("first", [0, 1], ids=["all levels", "drop first"])
@each(HEADLINE)
def test_a_one_hot_block_in_an_array_is_one_variable(kind, first, rng):
    X, y = three_groups(600, 2.0)
    region = np.eye(3)[rng.integers(3, size=600)][:, first:]
    plan = np.eye(5)[np.where(rng.random(600) < 0.6, y, rng.integers(5, size=600))][:, first:]
    wide = np.c_[X, region]
    model = fit(kind, wide)
    np.testing.assert_array_equal(model.labels_, fit(kind, X).labels_)
    assert not model.get_support()[20:].any()
    means = [region[model.labels_ == k].mean(axis=0) for k in range(3)]
    np.testing.assert_allclose(model.cluster_centers_[:, 20:], means)
    assert_same_fit(fit(kind, sparse.csr_array(wide)), model, 1e-6)
    assert fit(kind, np.c_[wide, plan]).get_support()[wide.shape[1] :].all()


def test_textbook_k_means_keeps_every_column_of_a_plain_array(rng):
    X = np.c_[np.arange(90), np.eye(3)[rng.integers(3, size=90)]]
    with any_verdict():
        model = fit(sc.KMeans, X)
    assert model.get_support().all()
    assert model.ignored_features_ == {}


@each(FAMILIES)
def test_libraries_and_types_agree(kind):
    pl, pa = map(pytest.importorskip, ["polars", "pyarrow"])
    table, _ = customers()
    table = table.mask(np.random.default_rng(0).random(table.shape) < 0.05)
    expected = fit(kind, table)
    declared = table.astype({"plan": "category", "region": object})
    for held in (
        declared,
        table.convert_dtypes(dtype_backend="pyarrow"),
        *map(pl.from_pandas, (table, declared)),
        *map(pa.Table.from_pandas, (table, declared)),
    ):
        assert_same_fit(fit(kind, held), expected)
        np.testing.assert_array_equal(expected.predict(held), expected.labels_)
    objects = table.drop(columns="customer").to_numpy()
    np.testing.assert_array_equal(fit(kind, objects).labels_, expected.labels_)


@each([*HEADLINE, sc.KMeans])
def test_named_categories_in_an_array_of_any_backend(kind, backend):
    table, _ = customers()
    table = table.iloc[:, :6]
    expected = fit(kind, table.astype(dict.fromkeys(table.columns[:4], backend.dtype)))
    codes = {name: 10 * pd.factorize(table[name], sort=True)[0] for name in ("plan", "region")}
    X = table.assign(**codes).to_numpy()
    model = fit(kind, backend(X), categorical_features=[4, 5])
    assert_same_fit(model, expected, backend.tolerance)
    new = np.c_[X[:, :4], np.full((450, 2), 7)]
    unknown = table.assign(plan=None, region=None)
    np.testing.assert_array_equal(host(model.predict(backend(new))), expected.predict(unknown))


def test_named_categories_by_name_position_or_mask_and_in_dask():
    da = pytest.importorskip("dask.array")
    table = customers()[0].iloc[:, :5]
    expected = fit(sc.LassoKMeans, table)
    coded = table.assign(plan=pd.factorize(table.plan, sort=True)[0])
    for named in (["plan"], [4], np.arange(5) == 4):
        assert_same_fit(fit(sc.LassoKMeans, coded, categorical_features=named), expected)
    lazy = da.from_array(coded.to_numpy(), chunks=(100, 5))
    assert_same_fit(fit(sc.LassoKMeans, lazy, categorical_features=[4]), expected)
    for named in (["plans"], [5], [True], "plan"):
        with pytest.raises(ValueError, match="categorical_features"):
            fit(sc.LassoKMeans, coded, categorical_features=named)


@pytest.mark.parametrize(
    "dates",
    [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y %H:%M",
        "%b %d, %Y",
        "%d %B %Y",
        "%d-%b-%y",
        "%A, %B %d, %Y",
        "%Y%m%d",
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m",
        "%b %Y",
    ],
)
def test_the_same_csv_as_people_save_it(dates, rng):
    table, _ = customers()
    table.loc[::11, "plan"] = None
    expected = fit(sc.LassoKMeans, table)
    spellings = [str.upper, str.title, " {} ".format, str]
    table["plan"] = [" " if pd.isna(x) else rng.choice(spellings)(x) for x in table.plan]
    table["joined"] = table.joined.dt.strftime(dates)
    saved = pd.read_csv(io.StringIO(table.to_csv(index=False)))
    model = fit(sc.LassoKMeans, saved)
    assert_same_fit(model, expected)
    assert model.ignored_features_ == expected.ignored_features_
    np.testing.assert_array_equal(expected.predict(saved), expected.labels_)


def test_a_declared_type_is_taken_as_it_is():
    table, y = customers()
    table["plan"] = pd.Categorical(np.array(["a", "A", "1"])[y])
    assert {"plan = a", "plan = A", "plan = 1"} < set(fit(sc.LassoKMeans, table).profiles())


@pytest.mark.parametrize(
    ("spelling", "shown"),
    [
        (lambda x: f"{x:.1f}".replace(".", ","), r"\d,\d"),
        (lambda x: f"${1000 * x + 9000:,.0f}", r"\$\d+,\d"),
        (lambda x: f"{x:.0%}", "%"),
        (lambda x: f"{x:.2f} kg", "kg"),
        (lambda x: "n/a" if x > 11 else str(x), "n/a"),
        (lambda x: "?" if x < 8 else x, r"\?"),
    ],
)
def test_numbers_as_text_are_an_error(spelling, shown):
    table, _ = customers()
    with pytest.raises(ValueError, match=f"Column 'spend' holds numbers as text.*{shown}"):
        fit(sc.LassoKMeans, table.assign(spend=[spelling(x) for x in table.spend]))


def test_what_is_left_out_and_what_is_not(rng):
    n = 3000
    X, y = three_groups(n)
    table = pd.DataFrame(X[:, :4]).add_prefix("v")
    left_out = {
        "shuffled": rng.permutation(n) * 10,
        "filtered": np.sort(rng.choice(2 * n, n, replace=False)),
        "order_id": rng.integers(10**12, size=n),
        "account": [f"{i:08d}" for i in rng.permutation(n)],
        "email": [f"user{i}@example.org" for i in range(n)],
        "comment": [f"called about order {i} again" for i in range(n)],
        "street": [f"street {i}" for i in rng.integers(600, size=n)],
    }
    kept = {"income": rng.integers(10**6, size=n) + 10**7 * y, "grid": 100 * y + np.arange(n) % 50}
    model = fit(sc.LassoKMeans, table.assign(**left_out, **kept))
    assert set(model.ignored_features_) == set(left_out)
    assert model.ignored_features_["comment"] == "free text"
    assert "email (an identifier)" in repr(model.summary())
    assert fit(sc.LassoKMeans, table.rank()).ignored_features_ == {}
    assert fit(sc.LassoKMeans, np.c_[X, np.arange(n)]).ignored_features_ == {20: "an identifier"}


def test_an_identifier_has_no_say_in_a_direction():
    X = three_groups()[0]
    table = pd.DataFrame(X).add_prefix("v").assign(customer=np.arange(150))
    with any_verdict():
        model, expected = (fit(sc.KMeans, x, metric="cosine") for x in (table, X))
    np.testing.assert_allclose(model.transform(table), expected.transform(X))


def test_a_column_of_distinct_texts_costs_no_memory():
    table = pd.DataFrame(three_groups(100_000)[0][:, :4]).add_prefix("v")
    peaks = []
    for levels in (2, 100_000):
        table["text"] = [f"user {i % levels}" for i in range(100_000)]
        tracemalloc.start()
        fit(sc.KMeans, table)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


@each(FAMILIES)
def test_new_rows_are_found_by_name(kind):
    table, _ = customers()
    model = fit(kind, table)
    other = table.iloc[:, ::-1].drop(columns=["customer", "joined"]).assign(note=[[1]] * 450)
    for method in methods(model):
        np.testing.assert_array_equal(method(other), method(table))
        with pytest.warns(UserWarning, match="'plan' holds none of the levels"):
            unseen = method(table.assign(plan="new"))
        np.testing.assert_array_equal(unseen, method(table.assign(plan="")))
    np.testing.assert_array_equal(model.predict(table[3:4]), model.labels_[3:4])
    with pytest.raises(ValueError, match=r"lacks columns.*'spend', 'plan'"):
        model.predict(table.drop(columns=["plan", "spend"]))
    with pytest.raises(ValueError, match="'plan' holds numbers"):
        model.predict(table.assign(plan=1))


@pytest.mark.parametrize(
    "labels", [10 * np.arange(20), range(20), [(j, "a") for j in range(20)], ["a", *range(19)]]
)
def test_labels_of_any_type_are_names(labels):
    X, y = three_groups()
    table = pd.DataFrame(X, columns=labels)
    assert ari(y, fit(sc.LassoKMeans, table).predict(table.iloc[:, ::-1])) == 1


def test_profiles_and_markers_are_the_shares_in_the_table():
    table, _ = customers()
    table.loc[::7, "plan"] = None
    table.loc[::5, "spend"] = None
    model = fit(sc.LassoKMeans, table)
    profiles = model.profiles()
    shares = pd.crosstab(model.labels_, table.plan, normalize="index")
    np.testing.assert_allclose(profiles[[f"plan = {x}" for x in shares]], shares)
    np.testing.assert_allclose(profiles.spend, table.spend.groupby(model.labels_).mean())
    for cluster in model.summary().clusters:
        (marker,) = (x for x in cluster.markers if x.name == "plan")
        assert (marker.level, marker.column) == (shares.loc[cluster.label].idxmax(), 4)
        assert marker.mean == pytest.approx(shares.loc[cluster.label].max())
    pl = pytest.importorskip("polars")
    assert fit(sc.LassoKMeans, pl.from_pandas(table)).profiles().columns == list(profiles)


def test_levels_stay_text_in_html_and_plots():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    table, _ = customers()
    table["plan"] = table.plan.replace({"basic": "<b>$x^$"})
    table.loc[::7, "spend"] = None
    model = fit(sc.LassoKMeans, table)
    assert "plan = &lt;b&gt;$x^$" in model.summary()._repr_html_()
    drawn = {"plan = <b>$x^$": sc.plot.heatmap(model, table), "plan": sc.plot.importances(model)}
    for name, ax in drawn.items():
        ax.figure.canvas.draw()
        assert name in [x.get_text() for x in ax.get_yticklabels()]
    assert sum(len(x.get_offsets()) for x in sc.plot.clusters(model, table).collections) == 450
    pyplot.close("all")


@each([*FAMILIES, sc.FuzzyTMixture])
def test_a_saved_model_keeps_all_of_it(kind, tmp_path):
    table, _ = customers()
    model = fit(kind, table, categorical_features=["region"])
    sc.save(model, tmp_path / "model.npz")
    loaded = sc.load(tmp_path / "model.npz")
    assert loaded.get_params() == model.get_params()
    assert loaded.ignored_features_ == model.ignored_features_
    assert repr(loaded.summary()) == repr(model.summary())
    pd.testing.assert_frame_equal(loaded.profiles(), model.profiles())
    later = customers(seed=1)[0].iloc[:, ::-1]
    np.testing.assert_array_equal(loaded.transform(later), model.transform(later))


def test_the_tools_speak_of_the_callers_columns():
    table, _ = customers()
    model = fit(sc.LassoKMeans, table)
    assert sc.stability(model, table, n_resamples=2).feature_frequency[4:].tolist() == [1, 0, 0, 0]
    assert sc.penalty_path(model, table, [0.05]).support.shape == (1, 8)
    assert fit(sc.LassoKMeans, table, "auto").n_clusters_ == 3
    again = fit(sc.LassoKMeans, table, init=model.cluster_centers_)
    assert np.mean(again.labels_ == model.labels_) > 0.98


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("invoice", np.r_[1001:1076, 5001:5076]),
        ("patient_id", np.repeat(np.r_[1001:1026, 2001:2026], 3)),
        ("logged", 1_700_000_000 + 60 * np.r_[0:75, 5000:5075]),
        ("ticked", ["Selected", None] * 75),
    ],
)
def test_labels_in_ranges_or_with_repeats_are_left_out(name, values):
    X, y = three_groups()
    model = fit(sc.LassoKMeans, pd.DataFrame(X).add_prefix("v").assign(**{name: values}))
    assert list(model.ignored_features_) == [name]
    assert ari(y, model.labels_) == 1


def test_a_csv_with_another_separator_names_its_one_column():
    text = customers()[0].to_csv(sep=";", index=False)
    with pytest.raises(ValueError, match=r"'spend;visits.*another separator.*sep=';'"):
        fit(sc.LassoKMeans, pd.read_csv(io.StringIO(text)))


def test_codes_with_leading_zeros_survive_a_csv():
    table, y = customers()
    table["plan"] = np.array(["01", "02", "03"])[y]
    model = fit(sc.LassoKMeans, table, categorical_features=["plan"])
    saved = pd.read_csv(io.StringIO(table.to_csv(index=False)))
    np.testing.assert_allclose(model.transform(saved), model.transform(table))


@pytest.mark.parametrize("seed", range(3))
def test_answers_in_words_are_judged_as_their_grades_are(seed):
    rng = np.random.default_rng(seed)
    words = np.array(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"])

    def answers(leaning, noise):
        return pd.DataFrame(
            words[rng.normal(leaning, noise, (500, 10)).round().clip(0, 4).astype(int)]
        )

    groups = rng.choice([0.7, 2, 3.3], (3, 10))[rng.integers(3, size=500)]
    assert fit(sc.LassoKMeans, answers(groups, 0.8)).evidence_ > 2
    with pytest.warns(sc.NoStructureWarning):
        fit(sc.LassoKMeans, answers(rng.normal(2, 0.9, (500, 1)), 0.6), 2)
