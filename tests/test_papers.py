import itertools

import numpy as np
import pytest
from helpers import SELECTING, ari, each, fit, three_groups
from sklearn.metrics import f1_score

import sparseclust as sc
from sparseclust import datasets, metrics
from sparseclust._papers import METHODS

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
    found = metrics.report(backend.place.put(a, "int64"), backend(b))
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
