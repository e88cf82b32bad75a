"""Agreement with the libraries that hold the caller's data, or share the process."""

import os
import subprocess
import sys
import tracemalloc
from threading import get_ident

import numpy as np
import pandas as pd
import pytest
from helpers import ari, assert_same_fit, fit, three_groups
from scipy import sparse
from test_counts import cells
from threadpoolctl import threadpool_limits

import sparseclust as sc
from sparseclust._array import threads


@pytest.mark.parametrize("layout", ["view", "runs", "dictionary of views"])
def test_every_layout_of_arrow(layout):
    pa, compute = map(pytest.importorskip, ["pyarrow", "pyarrow.compute"])
    X, y = three_groups(2400)
    words = pa.array(np.array(list("abc"))[y])
    expected = fit(sc.KMeans, pa.table({"x": X[:, 0], "kind": words}))
    views = words.cast(pa.string_view())
    layouts = {
        "view": (X[:, 0], views),
        "runs": (compute.run_end_encode(X[:, 0]), compute.run_end_encode(words)),
        "dictionary of views": (X[:, 0], pa.DictionaryArray.from_arrays(y, views[:3])),
    }
    table = pa.table(layouts[layout], ["x", "kind"])
    for held in (table, table.to_batches()[0], table.to_pandas(types_mapper=pd.ArrowDtype)):
        assert_same_fit(fit(sc.KMeans, held), expected)


def test_narrow_floats_give_float32():
    pl, types = map(pytest.importorskip, ["polars", "ml_dtypes"])
    X, y = three_groups()
    X = X.astype("float32")
    frames = [pd.DataFrame(X).astype(x) for x in ("float32[pyarrow]", pd.SparseDtype("float32"))]
    for held in (*frames, pl.DataFrame(X).cast(pl.Float16), X.astype(types.bfloat16)):
        model = fit(sc.KMeans, held)
        assert model.cluster_centers_.dtype == "float32"
        assert ari(y, model.predict(held)) == 1


def test_a_store_that_is_chunked_by_column_is_never_held_whole(tmp_path, rng):
    h5py = pytest.importorskip("h5py")
    X = np.c_[three_groups(100_000)[0], rng.normal(size=(100_000, 230))].astype("float32")
    with h5py.File(tmp_path / "X.h5", "w") as file:
        stored = file.create_dataset("X", data=X, chunks=(len(X), 10))
        tracemalloc.start()
        model = fit(sc.LassoKMeans, stored)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < X.nbytes
    assert ari(np.arange(len(X)) % 3, model.labels_) == 1


class TestAnnData:
    @pytest.fixture
    def adata(self):
        return pytest.importorskip("anndata").AnnData(sparse.csr_matrix(cells(300)[0] * 1.0))

    def test_a_matrix_that_is_stored_by_column(self, adata, tmp_path):
        expected = fit(sc.LassoKMeans, adata.X)
        adata.X = adata.X.tocsc()
        adata.write_h5ad(tmp_path / "cells.h5ad")
        backed = sys.modules["anndata"].read_h5ad(tmp_path / "cells.h5ad", "r")
        assert_same_fit(fit(sc.LassoKMeans, backed.X), expected)
        backed.file.close()

    def test_a_view_is_read_once(self, adata, monkeypatch):
        reads, getter = [], type(adata).X.fget
        view = adata[:200]
        monkeypatch.setattr(type(adata), "X", property(lambda x: reads.append(x) or getter(x)))
        fit(sc.LassoKMeans, view)
        assert sum(x is view for x in reads) == 1

    def test_a_fit_of_raw_is_annotated(self, adata):
        adata.raw = adata
        few = adata[:, :50].copy()
        model = fit(sc.LassoKMeans, few.raw)
        sc.annotate(few, model)
        np.testing.assert_array_equal(few.obs["sparseclust"].cat.codes, model.labels_)
        assert few.uns["sparseclust"]["params"]["use_raw"]

    @pytest.mark.filterwarnings("ignore")
    def test_fold_changes_of_logarithms_are_scanpys(self, adata):
        scanpy = pytest.importorskip("scanpy")
        scanpy.pp.normalize_total(adata)
        scanpy.pp.log1p(adata)
        sc.annotate(adata, fit(sc.LassoKMeans, adata))
        ours = scanpy.get.rank_genes_groups_df(adata, "1").set_index("names").logfoldchanges[:10]
        scanpy.tl.rank_genes_groups(adata, "sparseclust")
        theirs = scanpy.get.rank_genes_groups_df(adata, "1").set_index("names").logfoldchanges
        np.testing.assert_allclose(ours, theirs[ours.index], 1e-4)


def in_new_process(script):
    start = "import os, threading, numpy as np, sparseclust as sc\n"
    start += "X = np.random.default_rng(0).normal(np.arange(9000) % 3 * 6, 1, (20, 9000)).T\n"
    subprocess.run([sys.executable, "-W", "ignore", "-c", start + script], check=True, timeout=120)


def test_torchs_settings_are_as_the_caller_made_them():
    pytest.importorskip("torch")
    in_new_process("""
import torch
from sparseclust._array.device import Device
backends = torch.backends
backends.fp32_precision = "tf32"
sc.KMeans(3, backend="torch").fit(X)
backends.fp32_precision = "ieee"
assert backends.mkldnn.matmul.fp32_precision == backends.cuda.matmul.fp32_precision == "ieee"
backends.fp32_precision = "none"
backends.cuda.matmul.allow_tf32 = True
with Device("torch", torch.device("cpu")).computing():
    assert not backends.cuda.matmul.allow_tf32
assert backends.cuda.matmul.allow_tf32 and backends.mkldnn.matmul.fp32_precision == "none"
""")


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_a_child_that_is_forked_in_mid_fit_has_its_threads_and_can_fit():
    in_new_process("""
import sys
from threadpoolctl import threadpool_info, threadpool_limits
from sparseclust._search import space
threadpool_limits(2)
modules, shapes_of = set(sys.modules), space.shapes_of
inside, forked = threading.Event(), threading.Event()

def waiting(Z):
    inside.set()
    forked.wait()
    return shapes_of(Z)

space.shapes_of = waiting
thread = threading.Thread(target=sc.LassoKMeans(3).fit, args=[X])
thread.start()
inside.wait()
if not (child := os.fork()):
    forked.set()
    has_threads = {x["num_threads"] for x in threadpool_info() if x["user_api"] == "blas"} == {2}
    sc.LassoKMeans(3).fit(X)
    os._exit(not has_threads)
forked.set()
thread.join()
assert os.waitpid(child, 0)[1] == 0
assert set(sys.modules) == modules
""")


def test_each_worker_limits_its_own_blas(monkeypatch):
    limited, limit = set(), threads._one_blas_thread
    monkeypatch.setattr(threads, "_one_blas_thread", lambda: limited.add(get_ident()) or limit())
    with threadpool_limits(2):
        assert set(threads.each(lambda _: get_ident(), range(16))) < limited


def test_a_save_that_is_killed_while_it_packs_leaves_nothing(tmp_path):
    in_new_process(f"""
np.savez_compressed = lambda *_, **__: os._exit(0)
sc.save(sc.KMeans(3).fit(X), {str(tmp_path / "model.npz")!r})
""")
    assert not list(tmp_path.iterdir())


def test_the_next_save_clears_an_abandoned_draft(tmp_path):
    drafts = [tmp_path / f".model.npz.{name}.draft" for name in ("old", "live")]
    for draft in drafts:
        draft.touch()
    os.utime(drafts[0], (0, 0))
    sc.save(fit(sc.KMeans, three_groups()[0]), tmp_path / "model.npz")
    assert set(tmp_path.iterdir()) == {drafts[1], tmp_path / "model.npz"}


def test_too_many_clusters_of_hashed_columns_are_refused_at_once():
    X = sparse.random_array((500, 1 << 20), density=1e-5, format="csr", rng=0)
    with pytest.raises(ValueError, match="100 clusters of 1,048,576 columns are too many"):
        sc.LassoKMeans(100).fit(X)
