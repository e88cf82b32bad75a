"""The stand-ins refuse what the real libraries refuse, so a pass on them means something."""

from importlib import import_module

import numpy as np
import pytest
from helpers import HEADLINE, ari, each, fit, three_groups
from scipy import sparse

import sparseclust as sc


@pytest.fixture(autouse=True)
def only_with_the_plugin(pytestconfig):
    if not pytestconfig.pluginmanager.has_plugin("stand_ins"):
        pytest.skip("needs -p stand_ins")


@pytest.fixture
def cupy():
    return import_module("cupy")


@pytest.fixture
def torch():
    return import_module("torch")


class TestCupy:
    def test_host_arrays_are_not_operands(self, cupy):
        x, on_host = cupy.ones(3), np.ones(3)
        for attempt in (
            lambda: x + on_host,
            lambda: on_host @ x,
            lambda: cupy.maximum(x, on_host),
            lambda: cupy.stack([x, on_host]),
            lambda: cupy.sum(a=on_host),
        ):
            with pytest.raises(TypeError, match="Unsupported type"):
                attempt()

    def test_reading_is_explicit(self, cupy):
        x = cupy.ones(3)
        with pytest.raises(TypeError, match="Implicit conversion"):
            np.asarray(x)
        assert x.get().tolist() == [1, 1, 1]
        assert isinstance(cupy.sum(x), cupy.ndarray)
        assert isinstance(x[0], cupy.ndarray)

    def test_signatures_are_not_numpys(self, cupy):
        with pytest.raises(TypeError, match="initial"):
            cupy.max(cupy.ones(3), initial=0)
        with pytest.raises(NotImplementedError, match=r"cupy\.median"):
            cupy.median(cupy.ones(3))

    def test_a_device_is_unhashable(self, cupy):
        assert cupy.ones(3).device == cupy.cuda.Device(0)
        with pytest.raises(TypeError, match="unhashable"):
            hash(cupy.cuda.Device(0))

    @pytest.mark.parametrize("name", ["inv", "cholesky"])
    def test_a_singular_matrix_gives_nan(self, cupy, name):
        assert np.isnan(getattr(cupy.linalg, name)(cupy.ones((2, 2))).get()).all()


class TestTorchCuda:
    def test_operands_share_a_device(self, torch):
        x = torch.ones(3, device="cuda")
        for attempt in (
            lambda: x + torch.ones(3),
            lambda: torch.maximum(x, torch.ones(3)),
            lambda: torch.cat([torch.ones(3), x]),
        ):
            with pytest.raises(RuntimeError, match="same device"):
                attempt()
        assert (x * torch.tensor(2.0) + torch.ones(3).to("cuda")).device == torch.device("cuda:0")

    def test_reading_is_explicit(self, torch):
        x = torch.ones(3, device="cuda")
        for read in (np.asarray, torch.Tensor.numpy, lambda x: x + np.ones(3)):
            with pytest.raises(TypeError, match="can't convert"):
                read(x)
        assert x.cpu().numpy().tolist() == [1, 1, 1]

    def test_integers_have_no_matrix_product(self, torch):
        x = torch.ones((2, 2), dtype=torch.int64, device="cuda")
        with pytest.raises(RuntimeError, match="integers"):
            x @ x

    @pytest.mark.parametrize(
        ("precision", "dtype", "expected"),
        [
            ("ieee", "float32", 1 + 2**-10 + 2**-12),
            ("tf32", "float32", 1 + 2**-10),
            ("tf32", "float64", 1 + 2**-10 + 2**-12),
        ],
    )
    def test_tf32_keeps_ten_bits(self, torch, precision, dtype, expected):
        x = torch.tensor([[1 + 2**-10 + 2**-12]], dtype=getattr(torch, dtype), device="cuda")
        matmul = torch.backends.cuda.matmul
        before = matmul.fp32_precision
        matmul.fp32_precision = precision  # monkeypatch cannot undo this one.
        try:
            assert float(x @ torch.ones_like(x)) == expected
        finally:
            matmul.fp32_precision = before


@pytest.mark.parametrize("place", ["mps", "xpu"])
@each([*HEADLINE, sc.FuzzyGaussianMixture])
def test_other_gpus_of_torch(kind, place, torch):
    X, y = three_groups(3000)
    with import_module("stand_ins.fake_cuda").posing_as(place):
        assert f"{place}:0" in sc.available_backends()["torch"]
        tensor = torch.asarray(X.astype("float32"), device=place)
        model = fit(kind, tensor)
        assert model.labels_.device == model.transform(tensor).device == torch.device(place, 0)
        assert ari(y, model.labels_) == 1
        for held in (X, sparse.csr_array(X)):
            assert ari(y, fit(kind, held, device=place).predict(held)) == 1
