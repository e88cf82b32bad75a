import itertools

import numpy as np
import pytest
from helpers import SELECTING, any_verdict, ari, each, fit, three_groups
from large import documents
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris
from sklearn.metrics import f1_score

import sparseclust as sc
from sparseclust import datasets, metrics
from sparseclust._estimators.papers import METHODS
from sparseclust._families import seeding
from sparseclust._numerics import kmeans
from sparseclust._search import score

GENERATORS = {
    datasets.make_shifted_groups: ((60, 25), 3, 5, 0),
    datasets.make_many_features: ((80, 1000), 4, 25, 0),
    datasets.make_many_samples: ((300, 1000), 3, 25, 0),
    datasets.make_gaussians_in_uniform_noise: ((450, 15), 3, 3, 0),
    datasets.make_two_groups_with_outliers: ((1600, 3), 2, 2, 350),
    datasets.make_three_groups_with_outliers: ((1050, 4), 3, 2, 100),
    datasets.make_five_groups: ((400, 3), 5, 2, 0),
}


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("seed", range(3))
def test_every_published_method_finds_clear_groups(name, seed):
    X, y = three_groups(seed=seed)
    model = sc.from_paper(name, n_clusters=3, random_state=seed)
    assert model.init == ("k-means++" if "++" in name else "random")
    assert not getattr(model, "relax", False)
    assert ari(y, model.fit_predict(X)) == 1


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ValueError, match=r"S-FCM-Lasso.*F-MB-N"):
        sc.from_paper("DBSCAN")


@each(SELECTING)
@pytest.mark.parametrize("make", list(GENERATORS)[:4])
def test_examples_one_to_four(kind, make):
    X, y, informative = make(random_state=7)
    model = fit(kind, X, y.max() + 1)
    assert ari(y, model.labels_) >= 0.9
    assert f1_score(informative, model.get_support()) >= 0.8


@pytest.mark.parametrize("make", GENERATORS)
def test_generators(make):
    X, y, informative = make(random_state=0)
    assert (X.shape, y.max() + 1, informative.sum(), (y < 0).sum()) == GENERATORS[make]
    np.testing.assert_array_equal(X, make(random_state=0).X)
    assert not np.array_equal(X, make(random_state=1).X)
    explained = np.var([X[y == k].mean(axis=0) for k in range(y.max() + 1)], axis=0) / X[
        y >= 0
    ].var(axis=0)
    assert explained[informative].min() > 0.5 > explained[~informative].max()


def test_metrics_equal_brute_force(backend, rng):
    a, b = rng.integers(3, size=40), rng.integers(4, size=40)
    accuracy = max(
        np.mean(np.array(order)[a] == b) for order in itertools.permutations(range(4), 3)
    )
    pairs = [(a[i] == a[j], b[i] == b[j]) for i, j in itertools.combinations(range(40), 2)]
    found = metrics.report(backend.device.put(a, "int64"), backend(b))
    assert list(found) == ["AR", "RI", "NMI", "JI", "FMI"]
    assert found["AR"] == pytest.approx(accuracy)
    assert found["JI"] == pytest.approx(sum(map(all, pairs)) / sum(map(any, pairs)))
    assert found["RI"] == pytest.approx(np.mean([x == y for x, y in pairs]))


def test_metrics_of_odd_labels():
    assert (
        metrics.accuracy_rate(["a", "b", "b"], [5, -1, -1])
        == metrics.jaccard_index([0, 1], [1, 0])
        == 1
    )
    for bad in ([0], [0, np.nan], [[0, 1]]):
        with pytest.raises(ValueError, match="Labels"):
            metrics.report([0, 1], bad)


@pytest.mark.parametrize(
    ("typed", "name"),
    [("Lasso-KM++", "Lasso-KM2++"), ("s-fcm-lasso", "S-FCM-Lasso"), ("K-MEANS++", "k-means++")],
)
def test_names_as_people_type_them(typed, name):
    assert repr(sc.from_paper(typed)) == repr(sc.from_paper(name))


@pytest.mark.parametrize(
    "name", ["k-means", "k-means++", "FCM", "Lasso-KM++", "S-KM", "F-MT-Lasso"]
)
def test_the_published_route_builds_no_pool_and_reads_no_axes(name, monkeypatch):
    X, _ = documents(2500, 3000, own_words=50, zipf=False)
    monkeypatch.setattr(kmeans, "_Stack", None)
    monkeypatch.setattr(score, "predicted", None)
    params = {"l1_bound": 8, "scaling": "standard"} if name == "S-KM" else {}
    with any_verdict():
        model = sc.from_paper(name, 5, n_init=1, max_iter=3, random_state=0, **params).fit(X)
    np.testing.assert_array_equal(model.predict(X), model.labels_)


def test_published_k_means_is_lloyd_from_the_drawn_rows(monkeypatch, rng):
    X, _ = documents(1500, 6000, own_words=50, zipf=False)
    X.data += rng.random(X.nnz)  # whole-number distances would tie
    drawn, rows_at = [], seeding._rows_at
    monkeypatch.setattr(seeding, "_rows_at", lambda data, at: drawn.append(at) or rows_at(data, at))
    with any_verdict():
        ours = sc.from_paper("k-means", 5, n_init=1, tol=0, random_state=0).fit(X)
    dense = X.toarray().astype(float)
    assert ari(KMeans(5, init=dense[drawn[0][0]], tol=0).fit_predict(dense), ours.labels_) == 1


@pytest.mark.parametrize("seed", range(5))
def test_lambda_111_keeps_the_informative_columns_of_example_two(seed):
    X, y, informative = datasets.make_three_groups_with_outliers(random_state=seed)
    for model in (sc.from_paper("F-MT-Lasso", 3, lam=111), sc.LassoTMixture(3, lam=111)):
        model.set_params(random_state=seed).fit(X)
        np.testing.assert_array_equal(model.get_support(), informative)
        assert ari(y[y >= 0], model.labels_[y >= 0]) > 0.9
        assert model.lam_ == 111


def test_lam_shrinks_by_the_amount_of_equation_six():
    X = three_groups(300, 10)[0][:, :1] * 4
    plain, shrunk = (
        fit(sc.LassoGaussianMixture, X, m=1, lam=5, refit=refit) for refit in (True, False)
    )
    moved = (shrunk.cluster_centers_ - plain.cluster_centers_)[:, 0]
    np.testing.assert_allclose(
        moved, np.array([1, 0, -1]) * 5 * plain.covariances_[0] / 100, atol=1e-6
    )
    with pytest.raises(ValueError, match="not both"):
        fit(sc.LassoTMixture, X, lam=5, penalty=2)


@pytest.mark.parametrize("name", ["Lasso-KM2++", "S-FCM-Lasso", "S-KM"])
def test_the_published_route_finds_the_petals_of_iris(name):
    X, y = load_iris(return_X_y=True)
    model = sc.from_paper(name, 3, random_state=0).fit(X)
    assert model.get_support(indices=True).tolist() == [2, 3]
    assert metrics.accuracy_rate(y, model.labels_) >= 0.96
