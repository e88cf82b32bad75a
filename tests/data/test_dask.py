import os
import pickle
import signal

import numpy as np
import pytest

pytest.importorskip("dask.array")

import dask.array as da
from helpers import (
    DEVICES,
    HEADLINE,
    RULES,
    any_verdict,
    ari,
    assert_same_fit,
    each,
    fit,
    host,
    methods,
    three_groups,
)
from large import bytes_an_iteration
from scipy import sparse

import sparseclust as sc
from sparseclust._array.device import device_of
from sparseclust._data.dask_arrays import DaskDataset
from sparseclust._input.containers import read_input


@each(RULES)
def test_equals_memory_and_stays_lazy(kind):
    X, _ = three_groups(3000)
    lazy = da.from_array(X, chunks=(800, 7))
    model, expected = fit(kind, lazy), fit(kind, X)
    assert_same_fit(model, expected)
    for name in ("labels_", "memberships_", "outliers_"):
        assert isinstance(getattr(model, name, lazy), da.Array)
    for ours, theirs in zip(methods(model), methods(expected), strict=True):
        assert isinstance(ours(lazy), da.Array | float)
        np.testing.assert_allclose(host(ours(lazy)), theirs(X), rtol=1e-6, atol=1e-6)


@each(HEADLINE)
@pytest.mark.parametrize("chunks", [(150,), (1, 0, 148, 1), (10,) * 15])
def test_any_chunking_with_weights(kind, chunks, rng):
    X, weights = three_groups()[0], rng.choice([0, 1, 2], 150)
    lazy = da.from_array(X, chunks=(chunks, (20,)))
    assert_same_fit(fit(kind, lazy, sample_weight=weights), fit(kind, X, sample_weight=weights))


def test_sparse_chunks_and_another_device(backend):
    X, y = three_groups()
    lazy = da.from_array(X, chunks=(40, 20))
    assert ari(y, fit(sc.LassoFuzzyCMeans, lazy, device=backend.device.handle).labels_) == 1
    assert ari(y, fit(sc.LassoFuzzyCMeans, lazy.map_blocks(sparse.csr_array)).labels_) == 1


def test_faults_are_named():
    X, _ = three_groups(3000)
    lazy = da.from_array(X, chunks=(500, 20))
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        fit(sc.LassoKMeans, lazy[lazy[:, 0] > 0])
    model = fit(sc.LassoKMeans, lazy)
    X[2999, 3] = np.inf
    spoiled = da.from_array(X, chunks=(500, 20))
    for attempt in (lambda: model.fit(spoiled), model.predict(spoiled).compute):
        with pytest.raises(ValueError, match="infinity at row 2999, column 3"):
            attempt()


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_cluster_that_loses_a_worker_in_mid_fit(monkeypatch):
    distributed = pytest.importorskip("distributed")
    X, _ = three_groups(8000)
    expected = [fit(kind, X) for kind in HEADLINE]
    local = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with local, distributed.Client(local) as client:
        lazy = da.from_array(X, chunks=(1000, 20))
        for kind, model in zip(HEADLINE, expected, strict=True):
            assert_same_fit(fit(kind, lazy), model)

        victims, each = list(client.run(os.getpid).values())[:1], DaskDataset.each

        def kill_once_columns_are_persisted(rows, function):
            results = each(rows, function)
            if rows.persisted and victims:
                os.kill(victims.pop(), signal.SIGKILL)
            return results

        monkeypatch.setattr(DaskDataset, "each", kill_once_columns_are_persisted)
        assert_same_fit(fit(sc.LassoKMeans, lazy), expected[0])
        assert not victims


def test_an_iteration_sends_no_more_for_longer_blocks():
    tables = (three_groups(n)[0][:, :4] for n in (15_000, 60_000))
    with any_verdict():
        sent = [bytes_an_iteration(da.from_array(X, chunks=(len(X) // 3, 4))) for X in tables]
    assert sent[0] == sent[1]


def test_a_fit_pickles_without_the_table():
    X, y = three_groups(6000)
    model = fit(sc.LassoFuzzyCMeans, da.from_array(X, chunks=(1000, 20)))
    stored = pickle.dumps(model)
    by_row = [model.labels_, model.memberships_, model.outliers_, model.probabilities_]
    assert len(stored) - sum(x.nbytes for x in by_row) < X.nbytes / 50
    assert isinstance(model.labels_, da.Array)
    assert ari(y, pickle.loads(stored).labels_) == ari(y, pickle.loads(stored).predict(X)) == 1


@pytest.mark.skipif("cupy-cuda" not in DEVICES, reason="needs CuPy and a GPU")
def test_chunks_of_cupy_compute_on_their_device():
    device = DEVICES["cupy-cuda"]
    X, _ = three_groups(6000)
    lazy = da.from_array(X, chunks=(1000, 20)).map_blocks(device.xp.asarray)
    assert pickle.loads(pickle.dumps(read_input(lazy, None, None).data.device)) == device
    model = fit(sc.LassoFuzzyCMeans, lazy)
    assert_same_fit(model, fit(sc.LassoFuzzyCMeans, X))
    assert device_of(model.labels_.compute()) == device_of(model.cluster_centers_) == device
