"""The shortcuts of a pass, against sums that are taken the long way."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from sparseclust._array.ops import product
from sparseclust._data.blocks import Block
from sparseclust._data.dataset import Dataset
from sparseclust._input.containers import read_input
from sparseclust._methods.assignment import Assignment
from sparseclust._methods.kernels import Distances


def table(rng, c, p, n=70_000):
    means = rng.normal(0, 3 / p**0.5, (c, p))
    return means[rng.integers(c, size=n)] + rng.normal(size=(n, p)), means


def totals(X, weights, centers):
    members = np.eye(len(centers))[cdist(X, centers).argmin(axis=1)].T * weights
    return members.sum(axis=1), members @ X


@pytest.mark.parametrize("hold", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize(("c", "p"), [(3, 20), (20, 4), (5, 70)])
@pytest.mark.parametrize("uses_bands", [False, True])
def test_remembered_sums_follow_lloyd(hold, c, p, uses_bands, rng):
    X, centers = table(rng, c, p)
    data = replace(read_input(hold(X), None, None, rng.random(len(X))).data, n_clusters=c)
    assignment = Assignment(data.cached(), uses_bands)
    for _ in range(5):
        counts, sums, _ = assignment(centers, np.ones(p))
        expected = totals(X, data.weights_at(), centers)
        # A band may miss a row or two in ten thousand.
        error = 2e-4 * len(X) if uses_bands else 1e-7
        assert np.abs(counts - expected[0]).sum() <= error
        assert np.abs(sums - expected[1]).max() <= 3 * error
        centers = sums / counts[:, None]


def test_a_band_saves_passes_but_gives_way_to_a_jump(rng, monkeypatch):
    X, centers = table(rng, 4, 20)
    assignment = Assignment(replace(read_input(X, None, None).data, n_clusters=4), True)
    assignment(centers, np.ones(20))
    read = []
    scan = Dataset.scan
    monkeypatch.setattr(Dataset, "scan", lambda x, *a: read.append(x.n_rows) or scan(x, *a))
    assignment(centers + 1e-3, np.ones(20))
    assert max(read) < len(X) / 4
    centers[0] = X[0]
    counts = assignment(centers, np.ones(20)).counts
    np.testing.assert_array_equal(counts, totals(X, 1, centers)[0])


def test_a_cluster_that_loses_its_rows_is_exactly_empty(rng):
    X, centers = table(rng, 3, 20)
    data = replace(read_input(X, None, None, rng.random(len(X))).data, n_clusters=3)
    assignment = Assignment(data, True)
    assignment(centers, np.ones(20))
    centers[1] = 100
    counts, sums, _ = assignment(centers, np.ones(20))
    assert counts[1] == 0
    assert not sums[1].any()


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(("c", "p"), [(2, 3), (9, 300), (100, 5), (130, 70)])
def test_every_layout_gives_the_same_distances_and_sums(order, c, p, rng):
    X = np.asarray(rng.normal(size=(2001, p)), order=order)[3:]
    centers = rng.normal(size=(c, p))
    weights = rng.random(p)
    expected = cdist(centers, X, "sqeuclidean", w=weights)
    distances = Distances(centers, weights)
    labels = distances.nearest(Block(X))
    np.testing.assert_allclose(distances.squared(Block(X)), expected, atol=1e-9)
    np.testing.assert_array_equal(labels, expected.argmin(axis=0))
    np.testing.assert_allclose(Block(X).sums_by_label(labels, c).sums, np.eye(c)[labels].T @ X)
    np.testing.assert_allclose(product(X, centers.T), X @ centers.T, atol=1e-9)
