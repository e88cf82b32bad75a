"""Row weights give the same answers on every device, and stay there."""

import numpy as np
import pytest
from helpers import (
    DEVICES,
    HEADLINE,
    any_verdict,
    ari,
    assert_same_fit,
    each,
    fit,
    host,
    three_groups,
)

import sparseclust as sc
from sparseclust._array.device import Device
from sparseclust._array.ops import label_totals
from sparseclust._input.containers import read_input


def weights_on(backend, weights):
    data = read_input(backend(np.zeros((len(weights), 2))), None, None, backend(weights)).data
    return data.weights


def test_sums_and_draws_equal_numpys(backend, rng):
    given = rng.integers(4, size=5000) * 1.0
    weights = weights_on(backend, given)
    counted = np.flatnonzero(given)
    assert weights.n_counted == len(counted)
    assert weights.total == pytest.approx(len(counted))
    assert weights.n_effective == pytest.approx(given.sum() ** 2 / (given @ given))
    np.testing.assert_allclose(weights.at(counted), given[counted] / given[counted].mean())
    np.testing.assert_array_equal(weights.counted(np.array([0, 7, 7])), counted[[0, 7, 7]])
    expected = np.random.default_rng(1).choice(len(given), 300, p=given / given.sum())
    np.testing.assert_array_equal(weights.drawn(300, np.random.default_rng(1)), np.sort(expected))


def test_label_totals_equal_bincount(backend, rng):
    labels, weights = rng.choice([0, 2, 3], 200), rng.random(200)
    found = label_totals(backend.device.put(labels, "int16"), backend(weights), 5)
    np.testing.assert_allclose(host(found), np.bincount(labels, weights, 5), atol=1e-3)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, np.nan, 1], "finite"),
        ([1, np.inf, 1], "finite"),
        ([1, -1, 1], "not negative"),
        ([0, 0, 0], "is zero"),
        ([1, 1], "shape"),
    ],
)
def test_bad_weights_are_refused_on_any_device(backend, weights, message):
    with pytest.raises(ValueError, match=message):
        fit(sc.KMeans, backend(np.eye(3)), 2, backend(weights))


def long_table(case, n, rng):
    """Return a table that gives some row a weight of its own, and the mask of its usual rows."""
    X = rng.standard_normal((n, 4), "float32")
    X[:, :2] += 8 * (np.arange(n) % 3)[:, None]
    is_usual = np.ones(n, bool)
    weights = None
    if case == "weights":
        weights = rng.random(n) * (rng.random(n) < 0.7)
    elif case == "strays":
        is_usual[::100] = False
        X[::100] = rng.uniform(100, 900, X[::100].shape) * rng.choice([-1, 1], X[::100].shape)
    else:
        is_usual[500:540] = False
        X[500:540] += 200
    return X, weights, is_usual


CASES = {"weights": 3, "strays": 3, "rare group": 4}


@pytest.mark.parametrize("case", CASES)
def test_a_long_fit_equals_numpys(case, backend, rng):
    X, weights, _ = long_table(case, 30_000, rng)
    weights = None if weights is None else backend(weights)
    model = fit(sc.LassoKMeans, backend(X), CASES[case], weights)
    expected = fit(sc.LassoKMeans, X.astype(backend.dtype), CASES[case], weights)
    assert_same_fit(model, expected, 10 * backend.tolerance)


@pytest.mark.parametrize("name", [name for name in DEVICES if name == "torch-cuda"])
@pytest.mark.parametrize("case", CASES)
@each([*HEADLINE, sc.KMeans])
def test_no_array_of_all_rows_passes_the_host(kind, case, name, monkeypatch, rng):
    torch = pytest.importorskip("torch")
    n = 1_200_000
    X, weights, is_usual = long_table(case, n, rng)
    X, weights = (None if x is None else DEVICES[name].put(x, "float32") for x in (X, weights))
    moved = []
    read, put = torch.Tensor.numpy, Device.put

    def watched_put(self, x, dtype):
        moved.append(x.size if self.is_gpu and isinstance(x, np.ndarray) else 0)
        return put(self, x, dtype)

    monkeypatch.setattr(Device, "put", watched_put)
    monkeypatch.setattr(torch.Tensor, "numpy", lambda x: moved.append(x.numel()) or read(x))
    with any_verdict():
        model = fit(kind, X, CASES[case], weights)
    assert 0 < sum(moved) < n
    if (kind, case) != (sc.KMeans, "strays"):
        assert ari((np.arange(n) % 3)[is_usual], host(model.labels_)[is_usual]) > 0.99


@pytest.mark.parametrize("share", [0.01, 0.9])
@pytest.mark.parametrize("n", [600, 6000])
@each([*HEADLINE, sc.SparseKMeans])
def test_a_heavy_row_of_a_wide_table_is_no_group(kind, n, share, rng):
    X, y = three_groups(n, 4.0)
    weights = np.r_[n * share / (1 - share), np.ones(n - 1)]
    model = fit(kind, np.c_[X, rng.normal(size=(n, 300))], sample_weight=weights)
    assert ari(y, model.labels_) > 0.97
    assert 4 <= model.get_support().sum() <= 6


@pytest.mark.parametrize("uneven", ["rows", "batches"])
@each(HEADLINE)
def test_batches_of_uneven_weight_keep_no_noise(kind, uneven, rng, tmp_path):
    X, _ = three_groups(6000, 4.0)
    weights = rng.lognormal(0, 1.5, 6000) if uneven == "rows" else 3.0 ** (np.arange(6000) // 1000)
    model = kind(3, random_state=0)
    for rows in np.split(np.arange(6000), 6):
        sc.save(model.partial_fit(X[rows], sample_weight=weights[rows]), tmp_path / "model.npz")
        model = sc.load(tmp_path / "model.npz")
    assert model.get_support()[:4].all()
    assert model.get_support().sum() <= 5
