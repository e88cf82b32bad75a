"""No order of the batches decides what a stream's model is."""

import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import HEADLINE, any_verdict, ari, each, fit, three_groups
from scipy import sparse
from test_batches import streamed
from test_counts import cells
from test_mixed_tables import customers

import sparseclust as sc
from sparseclust import _fit


def by_group(X, y):
    order = np.argsort(y, kind="stable")
    return (X.iloc[order] if hasattr(X, "iloc") else X[order]), y[order]


@each(HEADLINE)
def test_the_scaling_follows_a_sorted_stream_of_skewed_columns(kind, rng):
    y = rng.integers(4, size=6000)
    X = rng.normal(size=(6000, 10))
    X[:, :4] += 5 * np.eye(4)[y]
    X, y = by_group(np.exp(1.5 * X), y)
    model = streamed(kind, X, 12, c=4)
    assert ari(y, model.predict(X)) > 0.97
    assert model.scaling_ == "asinh"


@pytest.mark.parametrize("date", [lambda day: 20240101 + day, "2024-01-{:02}".format])
@each([sc.LassoKMeans, sc.KMeans])
def test_the_date_of_each_batch_makes_no_clusters(kind, date):
    X, y = three_groups(3000)
    table = pd.DataFrame(X).add_prefix("v").assign(day=[date(i // 500 + 1) for i in range(3000)])
    model = streamed(kind, table)
    assert ari(y, model.predict(table)) == 1
    assert model.ignored_features_ == {"day": "dates or times"}


def test_levels_and_relations_that_the_first_batch_lacks_are_learnt():
    table, y = customers(3000)
    table, y = by_group(table.assign(plan=np.array(["basic", "family", "premium"])[y]), y)
    model, expected = streamed(sc.LassoKMeans, table, 10), fit(sc.LassoKMeans, table)
    assert ari(expected.labels_, model.predict(table)) == 1
    assert set(model.profiles()) == set(expected.profiles())
    assert model.ignored_features_ == expected.ignored_features_


@pytest.mark.parametrize("held", [str, lambda x: pd.Categorical([x] * 500, ordered=True)])
def test_a_column_of_numbers_or_of_ordered_levels_can_turn_out_a_category(held):
    X, y = by_group(*three_groups(1500))
    table = pd.DataFrame(X).add_prefix("v")
    model = sc.LassoKMeans(3, random_state=0)
    for k, size in enumerate(["38", "40", "XL"]):
        model.partial_fit(table[y == k].assign(size=held(size)))
    assert {"size = 38", "size = 40", "size = XL"} < set(model.profiles())


def test_the_number_grows_with_the_groups(rng):
    y = np.arange(6000) // 1000
    X = rng.normal(size=(6000, 12)) + 7 * np.eye(12)[y]
    model = sc.LassoKMeans("auto", random_state=0)
    numbers = [model.partial_fit(batch).n_clusters_ for batch in np.split(X, 6)]
    assert numbers == [1, 2, 3, 4, 5, 6]
    np.testing.assert_array_equal(model.predict(X), y)


def test_the_evidence_follows_the_stream(rng):
    continuum = rng.normal(size=(20_000, 20))
    continuum[:, :4] += rng.uniform(0, 12, (20_000, 1))
    model = sc.LassoKMeans(3, random_state=0).partial_fit(three_groups()[0])
    assert model.evidence_ > 2
    for batch in np.split(continuum, 10):
        model.partial_fit(batch)
    assert model.evidence_ < 2


def test_a_code_that_first_shows_late_is_taken_as_missing():
    X, y = three_groups(3000)
    X[1500::10, 0] = -999
    model = streamed(sc.LassoKMeans, X)
    assert model.missing_codes_ == {0: [-999]}
    assert ari(y, model.predict(X)) == 1


def test_a_long_stream_is_searched_seldom_on_a_bounded_sample(monkeypatch):
    X, y = three_groups(128_000)
    sizes, search = [], _fit.fit

    def watched(bench, *rest):
        sizes.append(bench.readings[0].n_rows)
        return search(bench, *rest)

    monkeypatch.setattr(_fit, "fit", watched)
    model = streamed(sc.KMeans, X, 128)
    assert len(sizes) == 8
    assert max(sizes) < 17_000
    assert sum(len(part.keys) for part in model._stream.reservoir.parts) < 33_000
    means = [X[y == k].mean(axis=0) for k in range(3)]
    np.testing.assert_allclose(model.cluster_centers_, means, atol=1e-9)


def test_a_sample_that_stands_for_many_rows_keeps_no_noise():
    X, y = by_group(*three_groups(150_000))
    model = streamed(sc.LassoKMeans, X, 30)
    assert ari(y, model.predict(X)) == 1
    assert model.get_support(indices=True).tolist() == [0, 1, 2, 3]
    sizes = [cluster.size for cluster in model.summary().clusters]
    np.testing.assert_allclose(sizes, 50_000, rtol=0.03)


def test_no_saved_file_or_pickle_holds_a_row(tmp_path):
    table, _ = customers(900)
    table["email"] = [f"user{i}@example.org" for i in range(900)]
    model = streamed(sc.LassoKMeans, table, 3)
    sc.save(model, tmp_path / "model.npz")
    with np.load(tmp_path / "model.npz") as file:
        stored = b"".join(file[name].tobytes() for name in file)
    for held in (stored, pickle.dumps(model)):
        assert b"example.org" not in held
        assert not any(x.tobytes() in held for x in table.spend.to_numpy())


@pytest.mark.parametrize("kind", ["numbers", "table", "counts", "sparse counts"])
def test_a_loaded_model_finds_a_new_group_and_keeps_the_old_ones(kind, tmp_path):
    makers = {"numbers": three_groups, "table": customers}
    X, y = by_group(*makers.get(kind, cells)(1500))
    X = sparse.csr_array(X) if kind.startswith("sparse") else X
    n = np.count_nonzero(y < 2)
    first = fit(sc.LassoKMeans, X[:n], "auto")
    sc.save(first, tmp_path / "model.npz")
    with any_verdict():
        labels = sc.load(tmp_path / "model.npz").partial_fit(X[n:]).predict(X)
    assert ari(y, labels) > 0.97
    assert np.mean(labels[:n] == first.labels_) > 0.99
