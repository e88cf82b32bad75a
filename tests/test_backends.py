import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    DEVICES,
    HEADLINE,
    any_verdict,
    ari,
    assert_recovered,
    assert_same_fit,
    each,
    fit,
    host,
    methods,
    three_groups,
)

import sparseclust as sc
from sparseclust._array import ops
from sparseclust._array.device import Device
from sparseclust._data.column_stats import describe
from sparseclust._input.containers import read_input


@cache
def on_numpy(kind, n, gap, dtype):
    return fit(kind, three_groups(n, gap)[0].astype(dtype))


def test_fit_equals_numpy_and_stays_on_the_device(kind, backend):
    X = backend(three_groups()[0])
    model, expected = fit(kind, X), on_numpy(kind, 150, 6.0, backend.dtype)
    assert_same_fit(model, expected, backend.tolerance)
    arrays = [x for name, x in vars(model).items() if name.endswith("_") and hasattr(x, "shape")]
    assert all(map(backend.holds, [*arrays, model.get_support(), model.get_support(indices=True)]))
    assert host(model.cluster_centers_).dtype == backend.dtype
    for ours, theirs in zip(methods(model), methods(expected), strict=True):
        result = ours(X)
        assert isinstance(result, float) or (
            backend.holds(result) and host(result).dtype in (backend.dtype, "int64")
        )
        np.testing.assert_allclose(
            host(result), theirs(host(X)), rtol=10 * backend.tolerance, atol=10 * backend.tolerance
        )


@each(HEADLINE)
def test_sampled_fit_equals_numpy(kind, backend):
    model = fit(kind, backend(three_groups(6000, 3.0)[0]))
    assert_same_fit(model, on_numpy(kind, 6000, 3.0, backend.dtype), backend.tolerance)


@each(HEADLINE)
def test_screened_weighted_and_bent_fit_equals_numpy(kind, backend, rng):
    X, weights = (
        np.exp(np.c_[three_groups(2500, 4.0)[0] / 2, rng.normal(size=(2500, 300))]),
        rng.uniform(0.5, 2, 2500),
    )
    expected = fit(kind, X.astype(backend.dtype), sample_weight=weights)
    model = fit(kind, backend(X), sample_weight=backend(weights))
    assert model.scaling_ == "asinh"
    assert_same_fit(model, expected, max(backend.tolerance, 1e-6) * 60)


@each(HEADLINE)
def test_predict_takes_any_array_type(kind, backend):
    X, _ = three_groups()
    here, there = fit(kind, X), fit(kind, backend(X))
    assert backend.holds(here.predict(backend(X)))
    assert isinstance(there.predict(X), np.ndarray)
    np.testing.assert_array_equal(host(here.predict(backend(X))), there.predict(X))


@each(HEADLINE)
def test_moving_the_work_leaves_the_callers_type(kind, backend, monkeypatch):
    X, y = three_groups()
    targets, put = [], Device.put
    monkeypatch.setattr(Device, "put", lambda self, *args: targets.append(self) or put(self, *args))
    moved = fit(kind, X.astype(backend.dtype), device=backend.device.handle)
    assert backend.device in targets
    assert isinstance(moved.labels_, np.ndarray)
    assert isinstance(moved.transform(X), np.ndarray)
    assert_recovered(moved, y)
    assert backend.holds(fit(kind, backend(X), backend="numpy").labels_)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"backend": "jax"}, "backend must be"),
        ({"device": "gpu"}, "device must be"),
        ({"backend": "numpy", "device": "cuda"}, "cannot run"),
    ],
)
def test_unknown_places_are_refused(params, message):
    with pytest.raises(ValueError, match=message):
        fit(sc.LassoKMeans, three_groups()[0], **params)


def test_a_missing_backend_or_device_says_what_to_install(monkeypatch):
    X, _ = three_groups()
    with pytest.raises(ValueError, match="install"):
        fit(sc.LassoKMeans, X, device="cuda:99")
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert "cupy" not in sc.available_backends()
    with pytest.raises(ImportError, match="install cupy"):
        fit(sc.LassoKMeans, X, backend="cupy")


def test_a_fit_imports_no_extra():
    code = (
        "import sys, sparseclust as sc;"
        "sc.LassoKMeans(3).fit(sc.datasets.make_shifted_groups(random_state=0).X);"
        "print(sorted({'torch', 'cupy', 'dask', 'matplotlib'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_a_required_backend_cannot_be_skipped():
    command = [
        sys.executable,
        "-m",
        "pytest",
        "--co",
        "--require-backends=nowhere",
        str(Path(__file__)),
    ]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert run.returncode != 0
    assert "nowhere" in run.stderr


@pytest.mark.parametrize("name", [name for name in DEVICES if name.startswith("torch")])
class TestTorch:
    def test_at_most_one_host_read_an_iteration(self, kind, name, monkeypatch, rng):
        import torch
        from torch.utils._python_dispatch import TorchDispatchMode

        waits = []
        waiting = {
            "_local_scalar_dense",
            "is_nonzero",
            "nonzero",
            "_unique2",
            "_linalg_eigh",
            "lift_fresh",
        }

        class Watch(TorchDispatchMode):
            def __torch_dispatch__(self, op, types, args=(), kwargs=None):
                called = op.overloadpacket.__name__
                masked = (
                    called.startswith("index")
                    and isinstance(args[1], list | tuple)
                    and any(key is not None and key.dtype == torch.bool for key in args[1])
                )
                if called in waiting or masked:
                    waits.append(called)
                return op(*args, **(kwargs or {}))

        read, put = ops.to_host, Device.put
        monkeypatch.setattr(ops, "to_host", lambda x: waits.append("read") or read(x))
        monkeypatch.setattr(
            Device,
            "put",
            lambda self, x, dtype: (
                (isinstance(x, np.ndarray) and waits.append("upload")) or put(self, x, dtype)
            ),
        )
        X = DEVICES[name].put(rng.normal(size=(2000, 6)) + rng.normal(size=(2000, 1)), "float64")
        params = {"m": 1.3} if "m" in kind().get_params() else {}
        counts = []
        for limit in (2, 5):
            waits.clear()
            with any_verdict(), Watch():
                model = fit(
                    kind,
                    X,
                    5,
                    init=host(X)[:5],
                    max_iter=limit,
                    tol=0,
                    **params,
                    **({"penalty": 0} if "penalty" in kind().get_params() else {}),
                )
            assert model.n_iter_ == limit
            counts.append(len(waits))
        assert counts[1] - counts[0] <= 3

    @each(HEADLINE)
    def test_autograd_and_autocast_are_left_out(self, kind, name):
        import torch

        X = DEVICES[name].put(three_groups()[0], "float32").requires_grad_()
        state = torch.get_rng_state()
        with torch.autocast(X.device.type):
            model = fit(kind, X)
            distances = model.transform(X)
        assert X.requires_grad
        assert not distances.requires_grad
        assert distances.dtype == torch.float32
        assert torch.equal(state, torch.get_rng_state())
        assert_same_fit(model, fit(kind, X.detach()), 0)

    @pytest.mark.parametrize("dtype", ["float16", "bfloat16", "uint8", "int64"])
    def test_other_dtypes(self, name, dtype):
        import torch

        X, y = three_groups()
        tensor = DEVICES[name].put(X * 10 + 60, "float32").to(getattr(torch, dtype))
        assert_recovered(fit(sc.LassoFuzzyCMeans, tensor), y)
        assert_recovered(fit(sc.LassoFuzzyCMeans, tensor, backend="numpy"), y)

    def test_awkward_numpy_layouts_move(self, name):
        X, y = three_groups()
        awkward = X.astype(">f8")[::-1]
        awkward.flags.writeable = False
        assert_recovered(fit(sc.LassoKMeans, awkward, device=DEVICES[name].handle), y[::-1])


@pytest.mark.parametrize("asked", [None, "torch"])
def test_a_cpu_tensor_is_read_in_place_unless_torch_is_asked_for(asked):
    torch = pytest.importorskip("torch")
    X, y = three_groups()
    tensor = torch.asarray(X, requires_grad=True)
    data = read_input(tensor, asked, None).data
    assert data.device.library == (asked or "numpy")
    assert np.shares_memory(host(data.source.X), X)
    model = fit(sc.LassoFuzzyCMeans, tensor, backend=asked)
    assert ari(y, model.labels_) == 1
    results = [model.labels_, model.memberships_, model.cluster_centers_, model.transform(tensor)]
    assert all(isinstance(x, torch.Tensor) for x in results)


@contextmanager
def tf32_allowed(device, how):
    """Yield a function that tells whether it still is."""
    if device.library == "cupy":
        linalg = import_module("cupy._core._routines_linalg")
        linalg.set_compute_type("float32", linalg.COMPUTE_TYPE_TF32)
        try:
            yield lambda: linalg.get_compute_type("float32") == linalg.COMPUTE_TYPE_TF32
        finally:
            linalg.set_compute_type("float32", linalg.COMPUTE_TYPE_DEFAULT)
        return
    torch = import_module("torch")
    matmul = torch.backends.cuda.matmul
    if how == "flag":
        matmul.fp32_precision = "tf32"
    else:
        torch.set_float32_matmul_precision("medium")
    try:
        yield lambda: matmul.fp32_precision == "tf32"
    finally:
        torch.set_float32_matmul_precision("highest")


ACCELERATED = [name for name in DEVICES if name.startswith(("torch", "cupy"))]


@pytest.mark.parametrize("how", ["flag", "function"])
@pytest.mark.parametrize("name", ACCELERATED)
@each(HEADLINE)
def test_tf32_alters_nothing_and_is_restored(kind, name, how):
    device = DEVICES[name]
    X = device.put(three_groups(4096, gap=60.0)[0], "float32")
    expected = fit(kind, X, backend=device.library)
    distances = host(expected.transform(X))
    with tf32_allowed(device, how) as is_allowed:
        model = fit(kind, X, backend=device.library)
        np.testing.assert_array_equal(host(model.transform(X)), distances)
        with pytest.raises(ValueError, match="infinity"):
            model.predict(X * float("inf"))
        assert is_allowed()
    assert_same_fit(model, expected, 0)


@pytest.mark.parametrize("name", [name for name in ACCELERATED if DEVICES[name].is_gpu])
def test_tf32_stays_off_until_the_last_of_overlapping_calls_ends(name):
    device = DEVICES[name]
    with tf32_allowed(device, "flag") as is_allowed:
        first, second = device.computing(), device.computing()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert not is_allowed()
        second.__exit__(None, None, None)
        assert is_allowed()


@pytest.mark.parametrize("name", ACCELERATED)
def test_sums_keep_their_precision_on_a_card_of_any_size(name, monkeypatch, rng):
    monkeypatch.setattr(Device, "block_bytes", lambda _: 1 << 40)
    X = rng.standard_normal((6_000_000, 2), "float32") + 3
    device = DEVICES[name]
    table = describe(read_input(device.put(X, "float32"), device.library, None).data)
    np.testing.assert_allclose(table.std, X.std(axis=0, dtype=float), rtol=2e-4)
