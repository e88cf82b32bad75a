"""Each part of the search by itself, against an independent computation."""

import numpy as np
import pytest
from helpers import ari, problem_of, three_groups
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.stats import norm, rankdata
from sklearn.datasets import make_moons
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import kneighbors_graph

import sparseclust as sc
from sparseclust._methods.feature_weights import Lasso
from sparseclust._search import kmeans, networks, scalings, score
from sparseclust._search.graphs import neighbor_graph, spectral_embedding
from sparseclust._search.likelihood import whiten
from sparseclust._search.measures import measure
from sparseclust._search.merging import ward_merge
from sparseclust._search.partitions import agreement, distinct
from sparseclust._search.pool import Options, build_pool
from sparseclust._search.shapes import normal_scores, shapes_of


def space_of(X, c=3):
    return problem_of(sc.LassoKMeans(c), X)[0].space


def pool_of(space, c=3):
    options = Options(Lasso(None), "auto", True, True, lambda stage: None)
    return build_pool(space, options, c)


def test_one_imputed_row_does_not_hide_a_step(rng):
    Z = np.c_[np.r_[0.3, rng.integers(2, size=299)], 2 * rng.integers(5, size=300)]
    shapes = shapes_of(Z)
    np.testing.assert_allclose(shapes.step, [1, 2], atol=1e-6)
    assert abs(np.corrcoef(normal_scores(Z, shapes.step).T)[0, 1]) < 0.2


def test_normal_scores_and_the_local_spread(rng):
    Z = rng.normal(size=(2000, 2))
    Z[:, 1] = (Z[:, 1] + 20 * np.sign(rng.normal(size=2000))) / 20
    shapes = shapes_of(Z)
    np.testing.assert_allclose(
        normal_scores(Z, shapes.step), norm.ppf((rankdata(Z, axis=0) - 0.5) / 2000), atol=5e-3
    )
    np.testing.assert_allclose(shapes.local_spread, [1, 0.1], rtol=0.2)
    assert shapes.clumpiness[1] > 1 > 0.3 > shapes.clumpiness[0]


@pytest.mark.parametrize("name", scalings.NAMES)
@pytest.mark.parametrize("unit_rows", [False, True])
def test_the_scaled_sample_is_what_its_transform_gives(name, unit_rows):
    X = np.exp(three_groups(gap=2)[0]) * np.geomspace(1, 100, 20)
    space = space_of(X).inliers
    scaled = space.scaled(name, unit_rows)
    np.testing.assert_allclose(
        scaled.Z, scaled.scaling.transform.forward(space.sample.X), atol=1e-5
    )
    np.testing.assert_allclose(scaled.Z.var(axis=0), scaled.columns.variance, rtol=1e-4)


def test_strays_lie_far_out_alone_and_a_far_group_does_not(rng):
    X, _ = three_groups(600)
    X[:6] = rng.uniform(-300, 300, (6, 20))
    X[6:11] += 200
    assert np.flatnonzero(space_of(X).strays).tolist() == list(range(6))
    assert not space_of(three_groups(600)[0]).strays.any()


def test_merging_follows_wards_rule(rng):
    y = rng.integers(4, size=60)
    points = rng.normal(size=(60, 3)) + 5 * np.eye(4, 3)[y]
    labels = fcluster(linkage(points, "ward"), 4, "maxclust")
    expected = np.array([points[labels == k].mean(axis=0) for k in range(1, 5)])
    found = ward_merge(points, np.ones(60), 4)
    np.testing.assert_allclose(np.sort(found, axis=0), np.sort(expected, axis=0), atol=1e-6)


def test_k_means_finds_many_groups_in_projections_of_any_width(rng):
    y = np.arange(1500) % 25
    grid = 8.0 * np.column_stack(np.divmod(y, 5)) + rng.normal(size=(1500, 2))
    line = 12.0 * y[:, None] + rng.normal(size=(1500, 1))
    assert min(ari(y, labels) for labels in kmeans.cluster([grid, line], None, 25)) > 0.99


def test_a_small_group_beside_a_large_one_gets_a_start(rng):
    y = np.arange(2000) < 20
    P = rng.normal(size=(2000, 6)) + 4 * np.outer(y, [1, 1, 1, 0, 0, 0])
    assert (
        ari(y, kmeans.split_off_small_group([P], None, 2)[0])
        > 0.9
        > ari(y, kmeans.cluster([P], None, 2)[0])
    )


def test_the_graph_and_its_embedding(rng):
    P, y = make_moons(600, noise=0.04, random_state=0)
    graph = neighbor_graph(P, 10)
    theirs = kneighbors_graph(P, 10)
    np.testing.assert_array_equal(graph.toarray(), (theirs + theirs.T).toarray() / 2)
    blobs, y = three_groups(600)
    embedding = spectral_embedding(neighbor_graph(blobs, 10), 3)
    np.testing.assert_allclose(embedding @ embedding.T > 0.5, y[:, None] == y)


def test_agreement_is_the_adjusted_rand_index(rng):
    labels = rng.integers(4, size=(5, 80))
    labels[3] = 3 - labels[0]
    expected = [[ari(a, b) for b in labels] for a in labels]
    np.testing.assert_allclose(agreement(labels, labels, 4), expected, atol=1e-9)
    first, sets = distinct(labels)
    assert (first.tolist(), sets.tolist()) == ([0, 1, 2, 4], [0, 1, 2, 0, 3])


def test_separation_is_a_tied_mixtures_gain_over_one_gaussian():
    X, y = three_groups(600, 1.5)
    cloud = whiten(X[:, :5] - X[:, :5].mean(axis=0), None, 600, trim=1e-12)
    P = cloud.block.Z.astype(float)
    tied = GaussianMixture(
        3,
        covariance_type="tied",
        tol=1e-8,
        max_iter=999,
        means_init=[P[y == k].mean(axis=0) for k in range(3)],
    )
    gain = 600 * (tied.fit(P).score(P) - GaussianMixture(1).fit(P).score(P))
    assert cloud.separation(y[None], 3, 5, steps=300, price=0).nats[0] == pytest.approx(
        gain, abs=0.5
    )


def test_the_shipped_score_fits_todays_measures(rng):
    X, y = three_groups(300, 2.5)
    space = space_of(np.c_[X, np.eye(3)[rng.integers(3, size=300)]] * rng.uniform(0.1, 9, 23))
    pool = pool_of(space)
    measured = measure(space, pool, 3)
    assert set(networks.shipped("score").inputs) == set(score.inputs(measured))
    truth = np.array([ari(y, candidate.labels) for candidate in pool.candidates])
    scores = score.predicted(measured)
    assert truth.min() < 0.1 < 0.9 < truth[scores.argmax()]
    assert np.corrcoef(truth, scores)[0, 1] > 0.9


def test_the_winner_agrees_with_those_that_score_well_and_alternatives_differ():
    agree = np.array([[1, 0, 0, 0], [0, 1, 0.9, 0.9], [0, 0.9, 1, 0.8], [0, 0.9, 0.8, 1]])
    assert score.rank(np.array([0.501, 0.5, 0.5, 0.5]), agree, 3) == [1, 0]
    assert score.rank(np.array([0.9, 0.5, 0.5, 0.5]), agree, 1) == [0]
    assert score.rank(np.array([0.9, 0.5, 0.5, 0.5]), agree, 1, np.arange(4) == 3) == [3]
