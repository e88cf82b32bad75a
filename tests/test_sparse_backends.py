"""Sparse input stays sparse on torch and CuPy, whichever library it comes from."""

from importlib import import_module

import numpy as np
import pytest
from helpers import (
    DEVICES,
    HEADLINE,
    any_verdict,
    assert_same_fit,
    each,
    fit,
    host,
    methods,
    three_groups,
)
from scipy import sparse
from test_counts import cells

import sparseclust as sc
from sparseclust._array import csr
from sparseclust._array.device import HOST, device_of
from sparseclust._input.containers import read_input

pytestmark = pytest.mark.parametrize(
    "name", [name for name in DEVICES if name.startswith(("torch", "cupy"))]
)


def with_zeros(n=300):
    X, _ = three_groups(n)
    X[np.abs(X) < 1] = 0
    return sparse.csr_array(X)


def with_gaps():
    X = with_zeros()
    X.data[::37] = np.nan
    return X


TABLES = {
    "small": with_zeros,
    "long": lambda: with_zeros(6000),
    "gaps": with_gaps,
    "words": lambda: sparse.csr_array(cells(depth=100)[0]),
}


def test_the_operations_equal_scipys(name, rng):
    device = DEVICES[name]
    X = sparse.random_array((40, 30), density=0.1, format="csr", rng=rng)
    M = rng.normal(size=(30, 40))
    rows, columns = np.array([0, 3, 3, 39]), np.array([1, 4, 29])
    with device.computing():
        Z = csr.moved(X, device, "float64")
        pairs = [
            (Z @ device.put(M, "float64"), X @ M),
            (csr.left_product(device.put(M, "float64"), Z), M @ X),
            (csr.with_rows(Z, slice(5, 9)).toarray(), X[5:9].toarray()),
            (Z[rows].toarray(), X[rows].toarray()),
            (Z.select(device.put(columns, "int64")).toarray(), X[:, columns].toarray()),
            (csr.column_counts(Z), (X != 0).sum(axis=0)),
        ]
    for found, expected in pairs:
        np.testing.assert_allclose(host(found), expected)
    assert (csr.moved(Z, HOST) != X).nnz == 0


@pytest.mark.parametrize("table", TABLES)
@each([*HEADLINE, sc.KMeans])
def test_scipy_input_on_a_device_is_never_made_dense(name, kind, table, monkeypatch):
    X = TABLES[table]()
    device = DEVICES[name]
    place = {"backend": device.library, "device": device.handle}
    blocks = read_input(X, **place).data.blocks()
    assert all(isinstance(x.Z, csr.Csr) and device_of(x.values) == device for x in blocks)
    sizes = []
    dense = csr.Csr.toarray
    monkeypatch.setattr(csr.Csr, "toarray", lambda self: sizes.append(self.shape[0]) or dense(self))
    with any_verdict():
        model, expected = fit(kind, X, **place), fit(kind, X)
    assert max(sizes, default=0) <= 128  # the rows that the first pass takes its scales from
    assert_same_fit(model, expected, 1e-6)
    for ours, theirs in zip(methods(model), methods(expected), strict=True):
        np.testing.assert_allclose(ours(X), theirs(X), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_a_librarys_own_matrix(name, layout, pytestconfig):
    X = with_zeros(3000).astype("float32")
    device = DEVICES[name]
    is_real = not pytestconfig.pluginmanager.has_plugin("stand_ins")
    if device.library == "cupy":
        arrays = tuple(device.put(x, x.dtype.name) for x in (X.data, X.indices, X.indptr))
        held = import_module("cupyx.scipy.sparse").csr_matrix(arrays, shape=X.shape)
        held = held.asformat(layout) if is_real else held
    elif is_real:
        csr._quieten_torch()
        tensor = device.put(X.toarray(), "float32")
        held = tensor.to_sparse(layout=getattr(import_module("torch"), f"sparse_{layout}"))
    else:
        pytest.skip("the stand-in has no sparse tensors to pass in")
    expected = fit(sc.LassoFuzzyCMeans, X, metric="cosine", scaling=None)
    for backend in (None, device.library, "numpy"):
        model = fit(sc.LassoFuzzyCMeans, held, backend=backend, metric="cosine", scaling=None)
        assert_same_fit(model, expected, 1e-4)
        assert device_of(model.predict(held)) == device
