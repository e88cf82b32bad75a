"""The transform, the first pass, the sample and the embedding, each by itself."""

import numpy as np
import pytest
from helpers import host, space_of, three_groups
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from sparseclust._data.cluster_stats import cluster_stats
from sparseclust._data.column_stats import describe
from sparseclust._data.draw import draw_rows
from sparseclust._data.row_weights import RowWeights
from sparseclust._data.transform import Asinh, RowStep, Transform
from sparseclust._input.containers import read_input
from sparseclust._numerics.principal import principal_scores
from sparseclust._search import problem


def dataset(X, weights=None):
    return read_input(X, None, None, weights).data


def sample_of(X, c=3):
    return space_of(X, c).sample


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation"])
def test_a_transform_is_its_formula_on_dense_and_sparse_blocks(backend, metric, rng):
    X = rng.exponential(size=(40, 6)) * (rng.random((40, 6)) < 0.6)
    X[3] = 0
    asinh = Asinh(np.array([0.1, 0, -1]), np.array([0.5, 0, 2]))
    transform = Transform(
        np.array([0, 2, 5]), np.array([1, 2, 3.0]), np.array([2, 1, 0.5]), asinh, RowStep(metric)
    )
    centred = X - X.mean(axis=1, keepdims=True)
    rows = {"euclidean": X, "cosine": normalize(X), "correlation": normalize(centred)}[metric]
    rows = rows[:, [0, 2, 5]]
    curved = np.c_[
        np.arcsinh((rows[:, 0] - 0.1) / 0.5), rows[:, 1], np.arcsinh((rows[:, 2] + 1) / 2)
    ]
    expected = (curved - [1, 2, 3]) / [2, 1, 0.5]
    for held in (backend(X), sparse.csr_array(X)):
        np.testing.assert_allclose(
            dataset(held).through(transform).to_host(), expected, atol=backend.tolerance
        )
    np.testing.assert_allclose(transform.forward(X), expected)
    np.testing.assert_allclose(transform.inverse(expected), rows, atol=1e-12)
    slopes = (transform.inverse(expected[0] + 1e-7) - rows[0]) / 1e-7
    np.testing.assert_allclose(transform.slopes(expected[0]), slopes, rtol=1e-5)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_the_first_pass_finds_moments_constants_and_the_farthest_rows(container, offset, rng):
    X = rng.normal(size=(30_000, 5)) * [1, 2, 0, 4, 5] + [offset, 0, 7, 0, 0]
    X[:, 3] *= rng.random(30_000) < 0.1
    X[[5, 29_000], 1] = 500
    weights = rng.uniform(0.5, 2, 30_000)
    table = describe(dataset(container(X), weights))
    mean = np.average(X - X[0], axis=0, weights=weights) + X[0]
    np.testing.assert_allclose(table.mean, mean, rtol=1e-12, atol=1e-9)
    np.testing.assert_allclose(
        table.std**2, np.average((X - mean) ** 2, axis=0, weights=weights), rtol=1e-6
    )
    assert table.varying.tolist() == [0, 1, 3, 4]
    assert {5, 29_000} <= set(table.farthest)


def test_cluster_stats_span_columns_that_the_labels_do_not_see(backend):
    X, y = three_groups(gap=20)
    data = dataset(backend(X))
    narrow = data.select(np.array([0]))
    xp = backend.device.xp
    levels = backend([[0], [20], [40]])

    def sums(seen, summed):
        return summed.sums_by_label(xp.argmin(abs(seen.Z.mT - levels), axis=0), 3)

    stats = cluster_stats(data, narrow, sums)
    np.testing.assert_allclose(
        stats.means, [X[y == k].mean(axis=0) for k in range(3)], atol=backend.tolerance
    )
    assert host(stats.mass).tolist() == [50, 50, 50]


def test_no_row_outweighs_the_search(rng):
    weights = np.r_[1e4, np.ones(999)]
    for size in (2048, 300):
        draw = draw_rows(dataset(three_groups(1000)[0], weights), size, rng)
        assert draw.is_capped
        assert RowWeights(draw.search_weights).n_effective > 150
        assert draw.weights.max() / draw.weights.sum() > 0.8


def test_the_sample_is_the_same_from_every_container_and_device(backend):
    X = three_groups(5000)[0].astype(backend.dtype)
    X[:, 4:] *= X[:, 4:] > 0
    for held in (backend(X), sparse.csc_array(X)):
        sample = sample_of(held)
        np.testing.assert_array_equal(sample.draw.index, sample_of(X).draw.index)
        np.testing.assert_array_equal(sample.X, X[sample.draw.index])
    np.testing.assert_allclose(sample.lengths(), np.linalg.norm(sample.X.astype(float), axis=1))


def test_a_wide_sample_keeps_the_columns_that_move_together(rng):
    X, _ = three_groups(1000, 3.0)
    sample = sample_of(np.c_[rng.normal(size=(1000, 5000)), X].astype("f4"))
    assert len(sample.columns) < 2500
    assert set(range(5000, 5004)) <= set(sample.columns)


def test_the_embedding_reads_more_rows_until_a_thin_signal_shows(rng, monkeypatch):
    y = rng.integers(10, size=20_000)
    X = rng.standard_normal((20_000, 400), "f4") + rng.normal(0, 0.14, (10, 400)).astype("f4")[y]
    monkeypatch.setattr(problem, "sample_size", lambda c: 500)
    sample = sample_of(X, 10)

    def explained(scores):
        labels = y[sample.draw.index]
        return (
            np.var([scores[labels == k].mean(axis=0) for k in range(10)], axis=0).sum()
            / scores.var(axis=0).sum()
        )

    assert (
        explained(sample.embedding.scores[:, :9]) > 0.35 > explained(PCA(9).fit_transform(sample.X))
    )


@pytest.mark.parametrize("shape", [(200, 30), (30, 200), (600, 500)])
def test_principal_scores_equal_scikit_learns(shape, rng):
    Y = rng.normal(size=shape) + rng.normal(size=(shape[0], 3)) * [5, 3, 2] @ rng.normal(
        size=(3, shape[1])
    )
    expected = PCA(3, svd_solver="full").fit_transform(Y)
    np.testing.assert_allclose(np.abs(principal_scores(Y, None, 3)), np.abs(expected), atol=1e-6)
