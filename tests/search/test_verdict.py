"""Groups or one cloud, which clusters touch, and how many there are."""

import numpy as np
import pytest
import scenarios
from helpers import (
    ESTIMATORS,
    HEADLINE,
    any_verdict,
    ari,
    each,
    fit,
    space_of,
    three_groups,
    workbench_of,
)
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.stats import norm
from sklearn.datasets import load_breast_cancer, load_iris, load_wine, make_blobs

import sparseclust as sc
from sparseclust._numerics.merging import merges
from sparseclust._numerics.shapes import normal_scores
from sparseclust._search import networks
from sparseclust._search.score import with_shortfalls
from sparseclust._selection import n_clusters
from sparseclust._selection.cloud import simulated_cloud
from sparseclust._selection.signs import against_cloud, signs
from sparseclust._selection.valleys import valleys
from sparseclust._selection.verdict import verdict, views


def one_trait(rng, n=1500, p=12):
    return rng.normal(size=(n, p)) + rng.normal(size=(n, 1))


CLOUDS = {
    "survey": lambda rng: np.clip(np.round(one_trait(rng, 3000)), -2, 2),
    "skewed": lambda rng: np.exp(0.6 * one_trait(rng)),
    "mostly zero": lambda rng: np.maximum(one_trait(rng) - 0.4, 0),
    "yes or no": lambda rng: 1.0 * (one_trait(rng) > 0.3),
    "depth": lambda rng: rng.poisson(rng.gamma(2, 1, 200) * rng.lognormal(0, 0.6, (900, 1))),
    "regions": lambda rng: np.c_[one_trait(rng, 600), np.eye(4)[rng.integers(4, size=600)]],
    "one column": lambda rng: rng.lognormal(size=(800, 1)),
}


class TestVerdict:
    @each([sc.LassoKMeans, sc.LassoTMixture, sc.KMeans])
    @pytest.mark.parametrize("name", CLOUDS)
    def test_one_cloud_is_sliced(self, kind, name, rng):
        with pytest.warns(sc.NoStructureWarning, match="slices of one cloud"):
            model = fit(kind, CLOUDS[name](rng))
        assert model.evidence_ <= 0
        assert "slices of one cloud" in model.summary().verdict

    @each([sc.LassoKMeans, sc.LassoTMixture])
    @pytest.mark.parametrize(
        ("load", "c"), [(load_iris, 3), (load_wine, 3), (load_breast_cancer, 2)]
    )
    def test_real_groups_have_evidence(self, kind, load, c):
        assert fit(kind, load().data, c).evidence_ > 0

    def test_it_describes_the_labels_and_not_the_table(self):
        X, y = three_groups()
        assert verdict(space_of(X), y, None).evidence > 0
        assert verdict(space_of(X), (X[:, 9] > 0) * 1, None).evidence <= 0

    @each(HEADLINE)
    def test_the_pair_that_touches_is_named(self, kind, rng):
        y = np.arange(900) % 3
        X = rng.normal(size=(900, 6))
        X[:, :2] += np.array([[0, 0], [12, 12], [14.2, 14.2]])[y]
        model = fit(kind, X)
        near = tuple(sorted(np.bincount(model.labels_[y == k]).argmax() for k in (1, 2)))
        assert model.summary().touching == [near]
        assert "clusters {} and {}".format(*near) in str(model.summary()).replace("\n", " ")

    def test_separate_groups_are_called_so(self):
        summary = fit(sc.LassoKMeans, three_groups()[0]).summary()
        assert (summary.verdict, summary.touching) == ("The 3 clusters are separate groups.", [])

    def test_too_many_clusters_still_show_groups(self):
        X, y = three_groups(900)
        model = fit(sc.KMeans, X[:, :5], 6)
        group = [np.bincount(y[model.labels_ == k]).argmax() for k in range(6)]
        assert model.evidence_ > 0
        assert model.summary().touching
        assert all(group[a] == group[b] for a, b in model.summary().touching)

    @pytest.mark.parametrize("p", [2, 6, 50])
    @pytest.mark.parametrize("noise", [0, 3])
    def test_exact_patterns_are_groups(self, p, noise, rng):
        X = np.tile([[1, 5], [5, 1]], (50, (p + 2 * noise) // 2))
        model = fit(sc.LassoKMeans, np.c_[X, rng.normal(size=(100, noise))], "auto")
        assert (model.n_clusters_, model.summary().touching) == (2, [])

    @pytest.mark.parametrize("gap", [0, 6])
    def test_copies_of_rows_make_no_groups(self, gap, rng):
        X = three_groups(120, gap)[0][:, :6]
        for rows in (np.arange(360) // 3, rng.integers(120, size=400)):
            assert fit(sc.LassoKMeans, X[rows], "auto").n_clusters_ == (3 if gap else 1)

    def test_the_margin_of_a_halved_gaussian(self):
        x = norm.ppf((np.arange(4000) + 0.5) / 4000)
        found = valleys(x[:, None], (x > 0) * 1, None)
        assert found.margin[0, 1] == pytest.approx((2 / (np.pi - 2)) ** 0.5, rel=0.01)
        assert found.depth[0, 1] < 0

    def test_the_simulated_cloud_has_the_correlations_of_the_ranks(self, rng):
        Z = np.round(one_trait(rng, 4000, 5) / 2).astype("float32")
        scores = normal_scores(Z, np.ones(5))
        cloud = simulated_cloud(Z, scores, np.ones(5))
        np.testing.assert_allclose(np.corrcoef(cloud.T), np.corrcoef(scores.T), atol=0.06)

    def test_the_shipped_network_fits_todays_signs(self):
        X, y = three_groups()
        partition = next(views(space_of(X), y, None))
        found = signs(partition) | against_cloud(partition)
        assert set(networks.shipped("verdict").inputs) == set(found)


class TestNumberOfClusters:
    @each(ESTIMATORS)
    def test_three_groups(self, kind):
        X, y = three_groups()
        model = fit(kind, X, "auto", max_clusters=5)
        scores = model.n_clusters_scores_
        assert list(scores) == [1, 2, 3, 4, 5]
        assert model.n_clusters_ == max(scores, key=scores.get) == 3
        assert ari(y, model.labels_) == 1
        assert not hasattr(model.set_params(n_clusters=3).fit(X), "n_clusters_scores_")

    @each([sc.LassoKMeans, sc.LassoTMixture])
    def test_on_every_backend(self, kind, backend):
        assert fit(kind, backend(three_groups()[0]), "auto", max_clusters=4).n_clusters_ == 3

    @each(HEADLINE)
    def test_noise_is_one_cluster(self, kind, rng):
        assert fit(kind, rng.normal(size=(300, 10)), "auto").n_clusters_ == 1

    @pytest.mark.parametrize("name", CLOUDS)
    def test_a_cloud_is_one_cluster(self, name, rng):
        model = fit(sc.LassoKMeans, CLOUDS[name](rng), "auto")
        assert model.n_clusters_ == 1
        assert "one cloud" in model.summary().verdict
        assert max(model.n_clusters_scores_.values()) == model.n_clusters_scores_[1]

    def test_wine_has_three(self):
        assert fit(sc.LassoKMeans, load_wine().data, "auto").n_clusters_ == 3

    @pytest.mark.parametrize(("c", "most"), [(8, 32), (14, 32), (27, 32), (70, 100)])
    def test_one_marker_for_each_cluster(self, c, most, rng):
        y = np.arange(60 * c) % c
        X = np.c_[9 * np.eye(c)[y], np.zeros((len(y), 10))] + rng.normal(size=(len(y), c + 10))
        model = fit(sc.LassoKMeans, X, "auto", max_clusters=most)
        assert model.n_clusters_ == c
        assert model.evidence_ > 0

    def test_groups_behind_a_stronger_trait(self, rng):
        X, y = three_groups(600, 4.0)
        model = fit(sc.LassoKMeans, np.c_[X[:, :4], 50 * one_trait(rng, 600, 25)], "auto")
        assert ari(y, model.labels_) > 0.95

    def test_a_sparse_matrix_gives_the_same(self):
        case = scenarios.draw(scenarios.HARD["words"], "words", 0)
        with any_verdict():
            fits = [fit(sc.LassoKMeans, x, "auto") for x in (case.X, sparse.csr_array(case.X))]
        np.testing.assert_array_equal(fits[0].labels_, fits[1].labels_)

    @each([sc.LassoKMeans, sc.KMeans, sc.FuzzyTMixture])
    @pytest.mark.parametrize("n", [2, 3, 4, 5, 9])
    def test_very_few_rows(self, kind, n, rng):
        with any_verdict():
            assert fit(kind, rng.normal(size=(n, 3)), "auto").n_clusters_ <= n // 2

    def test_the_edge_of_the_range_warns(self):
        X, _ = make_blobs(420, 5, centers=7, center_box=(-20, 20), random_state=0)
        assert fit(sc.LassoKMeans, X, "auto").n_clusters_ == 7
        with pytest.warns(UserWarning, match="max_clusters"):
            assert fit(sc.LassoKMeans, X, "auto", max_clusters=4).n_clusters_ == 4

    def test_the_tree_is_wards(self, rng):
        points = rng.normal(size=(30, 3))
        tree = merges(points, np.ones(30))
        theirs = linkage(points, "ward")
        np.testing.assert_allclose(tree.costs, theirs[:, 2] ** 2 / 2, rtol=1e-6)
        for c in (2, 7, 20):
            assert ari(fcluster(theirs, c, "maxclust"), tree.owners(c)) == 1

    def test_the_shipped_network_fits_todays_features(self):
        bench = workbench_of(sc.LassoKMeans("auto"), three_groups()[0])
        found = n_clusters.cuts(n_clusters.first_guess(bench))
        assert set(networks.shipped("numbers").inputs) == set(with_shortfalls(found.features))
