"""`min_cluster_size`, `outlier_label`, scattered noise, and what a verdict says of shapes."""

import numpy as np
import pytest
from helpers import HEADLINE, any_verdict, ari, each, fit, host, three_groups
from sklearn.datasets import make_blobs, make_circles, make_moons

import sparseclust as sc

KINDS = [*HEADLINE, sc.SparseKMeans, sc.LassoGraphClustering]


def topics(rng, c, spread, n=1500, p=96):
    y = rng.integers(c, size=n)
    X = rng.normal(size=(c, p))[y] + spread * rng.normal(size=(n, p))
    return X / np.linalg.norm(X, axis=1, keepdims=True), y


@each(KINDS)
@pytest.mark.parametrize("size", [50, 0.05])
@pytest.mark.parametrize("c", [4, "auto"])
def test_no_cluster_is_smaller_than_asked(kind, size, c):
    X, y = three_groups(900)
    X[:20, 4:8] += 15
    assert np.bincount(fit(kind, X, c).labels_).min() == 20
    with any_verdict():
        model = fit(kind, X, c, min_cluster_size=size)
    assert np.bincount(model.labels_).min() >= (50 if size == 50 else 45)
    assert model.n_clusters_ == (3 if c == "auto" else 4)
    assert ari(y[20:], model.labels_[20:]) > (0.99 if c == "auto" else 0.8)
    np.testing.assert_array_equal(model.labels_, model.predict(X))


@pytest.mark.parametrize("n", [1000, 20_000])
def test_segments_of_skewed_amounts_have_a_usable_size(n, rng):
    X = np.exp(rng.normal(size=(n, 4)) + rng.normal(size=(n, 1)))
    with any_verdict():
        labels = fit(sc.LassoKMeans, X, 4, min_cluster_size=0.15, scaling="standard").labels_
    assert np.bincount(labels).min() >= 0.15 * n


@pytest.mark.parametrize(
    "params", [{"min_cluster_size": x} for x in (51, 0.4, 0, 1.5, "few")] + [{"outlier_label": 0}]
)
def test_what_cannot_be_had_is_refused(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        fit(sc.LassoKMeans, three_groups()[0], **params)


@each(KINDS)
def test_outliers_can_have_a_label_of_their_own(kind, backend):
    X, y = three_groups(300)
    X[:3, :4] += 100 * np.eye(4)[:3]
    model = fit(kind, backend(X), outlier_label=-1)
    labels, firmness = host(model.labels_), host(model.probabilities_)
    assert (labels[:3] == -1).all()
    np.testing.assert_array_equal(labels == -1, host(model.outliers_))
    np.testing.assert_array_equal(labels, host(model.predict(backend(X))))
    assert ari(y[labels >= 0], labels[labels >= 0]) == 1
    assert (firmness[labels == -1] == 0).all()
    assert np.median(firmness) > 0.9
    assert firmness.max() == 1


@each([*HEADLINE, sc.LassoGraphClustering])
@pytest.mark.parametrize("c", [25, "auto"])
def test_scattered_noise_among_tight_topics_is_outliers(kind, c, rng):
    X, y = topics(rng, 25, 0.6)
    noise = topics(rng, 1, 1e3, 200)[0]
    labels = fit(kind, np.r_[X, noise], c, outlier_label=-1).labels_
    assert np.mean(labels[1500:] == -1) > 0.9
    assert ari(y, labels[:1500]) > 0.95


@pytest.mark.parametrize("c", [12, "auto"])
def test_noise_in_few_columns_takes_no_group_with_it(c, rng):
    X, y = make_blobs(1500, n_features=5, centers=12, cluster_std=0.3, random_state=0)
    X = np.r_[X, rng.uniform(-10, 10, (150, 5))]
    labels = fit(sc.LassoGraphClustering, X, c, outlier_label=-1).labels_
    assert np.mean(labels[1500:] == -1) > 0.9
    assert ari(y, labels[:1500]) > 0.99
    assert np.mean(labels[:1500] == -1) < 0.01


@each([*HEADLINE, sc.KMeans])
@pytest.mark.parametrize(
    "make",
    [
        lambda: make_circles(600, noise=0.04, factor=0.5, random_state=0),
        lambda: make_moons(600, noise=0.04, random_state=0),
    ],
)
def test_centres_that_cut_through_shapes_name_the_graph_estimator(kind, make):
    with pytest.warns(UserWarning, match="not convex.*LassoGraphClustering"):
        model = fit(kind, make()[0], 2)
    assert "separate groups" not in model.summary().verdict


def test_the_verdict_tells_of_finer_groups_and_only_then(rng, tmp_path):
    y = rng.integers(12, size=1800)
    centers = rng.normal(0, 5, (3, 20))[np.arange(12) % 3] + rng.normal(0, 1.8, (12, 20))
    X = centers[y] + rng.normal(size=(1800, 20))
    sc.save(fit(sc.LassoKMeans, X, 3), tmp_path / "model.npz")
    assert "clearly finer groups" in sc.load(tmp_path / "model.npz").summary().verdict
    assert "finer" not in fit(sc.LassoKMeans, X, 12).summary().verdict
    for flat in (
        three_groups(900)[0][:, :1],
        three_groups(900)[0].round(),
        np.exp(three_groups(900)[0] / 3),
    ):
        assert "finer" not in fit(sc.LassoKMeans, flat).summary().verdict
