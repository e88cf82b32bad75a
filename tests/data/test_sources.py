"""Sparse matrices, files and a device smaller than the data give the result of a plain array."""

import os
import tracemalloc
from contextlib import nullcontext

import numpy as np
import pytest
from helpers import (
    DEVICES,
    FAMILIES,
    HEADLINE,
    RULES,
    ari,
    assert_same_fit,
    each,
    fit,
    methods,
    three_groups,
)
from large import CountedFile, documents
from scipy import sparse

import sparseclust as sc
from sparseclust._array.device import Device


def assert_same_results(kind, held, X, tolerance=1e-8, **params):
    model, expected = fit(kind, held, **params), fit(kind, X)
    assert_same_fit(model, expected, tolerance)
    for ours, theirs in zip(methods(model), methods(expected), strict=True):
        np.testing.assert_allclose(
            ours(held), theirs(X), rtol=100 * tolerance, atol=100 * tolerance
        )


def with_zeros(n=150):
    X, _ = three_groups(n)
    X[:, 4:] *= X[:, 4:] > 0.8
    return X


@pytest.mark.parametrize("container", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
@each(RULES)
def test_sparse_equals_dense(kind, container):
    X = with_zeros()
    assert_same_results(kind, container(X), X)


@each(HEADLINE)
def test_sparse_on_every_backend(kind, backend):
    X = with_zeros().astype(backend.dtype)
    assert_same_results(
        kind, sparse.csr_array(X), X, backend.tolerance, device=backend.device.handle
    )


@each(HEADLINE)
def test_sparse_bent_columns(kind):
    X = np.exp(three_groups(600, 3.0)[0]).round()
    assert fit(kind, sparse.csr_array(X)).scaling_ == "asinh"
    assert_same_results(kind, sparse.csr_array(X), X, 1e-6)


def test_duplicate_entries_are_summed_in_a_copy():
    X = sparse.csr_array(with_zeros())
    doubled = sparse.csr_array((X.data.repeat(2) / 2, X.indices.repeat(2), X.indptr * 2), X.shape)
    assert_same_fit(fit(sc.LassoKMeans, doubled), fit(sc.LassoKMeans, X))
    assert doubled.nnz == 2 * X.nnz


def test_sparse_infinity_is_located():
    X = with_zeros()
    model = fit(sc.LassoKMeans, X)
    X[149, 1] = np.inf
    for method in (model.fit, model.predict):
        with pytest.raises(ValueError, match="infinity at row 149, column 1"):
            method(sparse.csc_array(X))


@each([*HEADLINE, sc.SparseKMeans, sc.KMeans])
def test_a_large_sparse_table_is_never_made_dense(kind):
    X, y = documents(8000, 20_000, own_words=200, zipf=False)
    tracemalloc.start()
    try:
        model = fit(kind, X, 5)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert ari(y, model.labels_) > 0.99
    assert peak < 1000 * X.shape[1] * 4
    np.testing.assert_array_equal(model.predict(X), model.labels_)


def test_the_number_of_topics():
    X, _ = documents(8000, 20_000, own_words=200, zipf=False)
    assert fit(sc.LassoKMeans, X, "auto", max_clusters=7).n_clusters_ == 5


@pytest.mark.parametrize("store", ["memmap", "h5py", "zarr"])
@each(FAMILIES)
def test_files_equal_memory(kind, store, tmp_path):
    library = np if store == "memmap" else pytest.importorskip(store)
    X, _ = three_groups(4000)
    np.save(tmp_path / "X.npy", X)
    with library.File(tmp_path / "X.h5", "w") if store == "h5py" else nullcontext() as file:
        opened = {
            "memmap": lambda: np.load(tmp_path / "X.npy", mmap_mode="r"),
            "h5py": lambda: file.create_dataset("X", data=X),
            "zarr": lambda: library.create_array(tmp_path / "X.zarr", data=X, chunks=(700, 20)),
        }
        assert_same_results(kind, opened[store](), X)


@pytest.mark.parametrize("chunks", [None, (200, 200)])
@pytest.mark.parametrize("weak", [0, 0.05])
def test_at_most_five_passes_over_a_file(chunks, weak, rng):
    X, y = three_groups(120_000)
    X[:, 10] += weak * y
    file = CountedFile(np.c_[X, rng.normal(size=(len(X), 180))].astype("f4"))
    file.chunks = chunks
    model = fit(sc.LassoKMeans, file)
    assert ari(y, model.labels_) == 1
    assert model.get_support()[10] == bool(weak)
    assert file.rows_read <= 5.2 * len(X)


def test_a_truncated_file_is_named(tmp_path):
    np.save(path := tmp_path / "X.npy", three_groups(4000)[0])
    X = np.load(path, mmap_mode="r")
    short = CountedFile(np.array(X[:3000]))
    short.shape = X.shape
    os.truncate(path, 100_000)
    for held in (X, X[10:], short):
        with pytest.raises(ValueError, match="truncated"):
            fit(sc.LassoKMeans, held)


@each(HEADLINE)
@pytest.mark.parametrize("free", [1 << 20, 1 << 22])
def test_host_data_streams_through_a_small_device(kind, free, monkeypatch, rng):
    pytest.importorskip("array_api_strict")
    X = np.c_[three_groups(20_000)[0], rng.normal(size=(20_000, 20))]
    device, uploads, put = DEVICES["strict-device1"], [], Device.put

    def watched(self, x, dtype):
        if self == device and isinstance(x, np.ndarray):
            uploads.append(x.nbytes)
        return put(self, x, dtype)

    monkeypatch.setattr(Device, "free_bytes", lambda self: free if self == device else None)
    monkeypatch.setattr(Device, "put", watched)
    assert_same_fit(fit(kind, X, device=device.handle), fit(kind, X), 1e-6)
    assert max(uploads) <= free / 4 < X.nbytes
    if kind is not sc.LassoTMixture:
        kept_columns_stayed = sum(uploads) < 2.5 * X.nbytes
        assert kept_columns_stayed == (free > 1 << 20)


def test_a_large_sparse_table_gives_the_same_when_held_dense():
    X, y = documents(3000, 5000, own_words=100, zipf=True)
    model = fit(sc.LassoKMeans, X, 5)
    assert ari(y, model.labels_) > 0.99
    assert_same_fit(model, fit(sc.LassoKMeans, X.toarray(), 5), 1e-3)


def test_a_few_strong_columns_in_a_large_sparse_table(rng):
    X, y = three_groups(600)
    noise = sparse.random_array((600, 100_000), density=0.02, rng=rng)
    model = fit(sc.LassoKMeans, sparse.hstack([X[:, :3], noise]))
    assert ari(y, model.labels_) == 1


@each(HEADLINE)
def test_a_huge_sparse_row_gets_a_cluster(kind):
    model = fit(kind, with_zeros())
    row = np.full((1, 20), 1e160)
    for method in methods(model):
        assert np.isfinite(method(sparse.csr_array(row))).all()
        np.testing.assert_allclose(method(sparse.csr_array(row)), method(row), rtol=1e-6)


@pytest.mark.parametrize(("n", "own_words"), [(8000, 200), (30_000, 2500)])
@pytest.mark.parametrize("kind", [sc.LassoKMeans, sc.LassoTMixture])
def test_topics_whose_words_are_rare_in_the_sample(kind, n, own_words):
    X, y = documents(n, 50_000, own_words, zipf=False)
    assert ari(y, fit(kind, X, 5).labels_) > 0.99
