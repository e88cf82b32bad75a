"""Each part of the search by itself, against an independent computation."""

import numpy as np
import pytest
from helpers import ari, pool_of, space_of, three_groups
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.stats import norm, rankdata
from sklearn.datasets import make_moons
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import kneighbors_graph

from sparseclust._numerics import kmeans
from sparseclust._numerics.graphs import neighbor_graph, spectral_embedding
from sparseclust._numerics.likelihood import whiten
from sparseclust._numerics.margins import margins
from sparseclust._numerics.merging import merged_centers, merges
from sparseclust._numerics.partitions import agreement, distinct
from sparseclust._numerics.shapes import normal_scores, shapes_of
from sparseclust._search import networks, scalings, score
from sparseclust._search.gate import gate_inputs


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
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation"])
def test_the_scaled_sample_is_what_its_transform_gives(name, metric):
    X = np.exp(three_groups(gap=2)[0]) * np.geomspace(1, 100, 20)
    space = space_of(X).inliers
    scaled = space.scaled(name, metric)
    np.testing.assert_allclose(
        scaled.Z, scaled.scaling.transform.forward(space.sample.X), atol=1e-5
    )
    np.testing.assert_allclose(scaled.Z.var(axis=0), scaled.columns.variance, rtol=1e-4)


def test_trimmed_rows_lie_far_out_alone_and_a_far_group_does_not(rng):
    X, _ = three_groups(600)
    X[:6] = rng.uniform(-300, 300, (6, 20))
    X[6:11] += 200
    assert np.flatnonzero(space_of(X).trimmed).tolist() == list(range(6))
    assert not space_of(three_groups(600)[0]).trimmed.any()


def test_merging_follows_wards_rule(rng):
    y = rng.integers(4, size=60)
    points = rng.normal(size=(60, 3)) + 5 * np.eye(4, 3)[y]
    labels = fcluster(linkage(points, "ward"), 4, "maxclust")
    expected = np.array([points[labels == k].mean(axis=0) for k in range(1, 5)])
    found = merged_centers(points, np.ones(60), 4)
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
        ari(y, kmeans.cluster([P], None, 2, by_likelihood=True)[0])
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
    np.testing.assert_allclose(agreement(labels, labels), expected, atol=1e-9)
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


def test_the_shipped_score_and_gate_fit_todays_features(rng):
    X, y = three_groups(300, 2.5)
    pool = pool_of(np.c_[X, np.eye(3)[rng.integers(3, size=300)]] * rng.uniform(0.1, 9, 23))
    assert set(networks.shipped("score").inputs) == set(pool.inputs())
    assert set(networks.shipped("gate").inputs) == set(gate_inputs(pool))
    truth = np.array([ari(y, labels) for labels in pool.labels])
    scores = score.predicted(pool.inputs())
    assert truth.min() < 0.1 < 0.9 < truth[scores.argmax()]
    assert np.corrcoef(truth, scores)[0, 1] > 0.9


def test_the_winner_agrees_with_those_that_score_well_and_alternatives_differ():
    agree = np.array([[1, 0, 0, 0], [0, 1, 0.9, 0.9], [0, 0.9, 1, 0.8], [0, 0.9, 0.8, 1]])

    def ranked(scores, n):
        return [
            x.position
            for x in score.rank(
                np.array(scores), {"other reading": np.zeros(4)}, agree, np.arange(4), n
            )
        ]

    assert ranked([0.501, 0.5, 0.5, 0.5], 3) == [1, 0]
    assert ranked([0.9, 0.5, 0.5, 0.5], 1) == [0]


def test_of_equal_partitions_the_plainest_wins():
    (choice,) = score.rank(
        np.array([0.9, 0.5, 0.7]),
        {"other reading": np.zeros(3)},
        np.ones((3, 3)),
        np.array([2, 0, 1]),
        1,
    )
    assert choice == (1, pytest.approx(1))


@pytest.mark.parametrize("n", [1e3, 1e5, 1e7])
def test_the_likelihood_joins_two_halves_before_a_small_group_however_many_rows(n):
    half = (2 / np.pi) ** 0.5
    centers = np.array([[-half, 0], [half, 0], [0, 7]])
    sizes = np.array([n / 2, n / 2, 10])
    found = merges(centers, sizes, noise=0)
    assert found.owners(2).tolist() == [0, 0, 1]
    # Ward's cost over twice the nats that it takes to name each row's half.
    assert found.costs[0] == pytest.approx(half**2 / (2 * np.log(2)))
    assert merges(centers, sizes).owners(2).tolist() != [0, 0, 1]


def test_the_margin_is_the_distance_over_the_deviations_along_it(rng):
    y = np.arange(40_000) % 2
    X = rng.normal(size=(40_000, 2)) * np.where(y, 2, 1)[:, None] * [1, 5] + np.outer(y, [12, 0])
    distances = ((X - np.array([[[0, 0]], [[12, 0]]])) ** 2).sum(axis=2)
    assert margins(distances, y).nearest == pytest.approx([4, 4], rel=0.02)
