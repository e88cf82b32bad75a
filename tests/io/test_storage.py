import io
import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import HEADLINE, each, fit, fitted, host, methods, three_groups
from sklearn.exceptions import NotFittedError

import sparseclust as sc
from sparseclust._array.device import Device


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.npz"


def test_a_model_comes_back_whole(kind, path):
    X = pd.DataFrame(three_groups()[0]).add_prefix("naïve $")
    model = fit(kind, X, init=X.to_numpy()[:3])
    sc.save(model, path)
    loaded = sc.load(path)
    assert type(loaded) is kind
    np.testing.assert_equal(loaded.get_params(), model.get_params())
    np.testing.assert_equal(fitted(loaded), fitted(model))
    assert str(loaded.summary()) == str(model.summary())
    for ours, theirs in zip(methods(loaded), methods(model), strict=True):
        np.testing.assert_array_equal(ours(X), theirs(X))


@each(HEADLINE)
def test_a_model_moves_between_backends(kind, backend, path):
    X = np.exp(three_groups(300, 3.0)[0])
    model = fit(kind, backend(X), device=backend.device.handle)
    sc.save(model, path)
    plain, moved = sc.load(path), sc.load(path, device=backend.device.handle)
    assert plain.device is None
    assert isinstance(plain.cluster_centers_, np.ndarray)
    assert backend.holds(moved.cluster_centers_)
    np.testing.assert_array_equal(plain.predict(X), host(model.labels_))
    np.testing.assert_array_equal(host(moved.predict(backend(X))), host(model.labels_))


@pytest.mark.parametrize("name", ["fuzzy", "possibilistic", "hard", "mixture"])
def test_files_of_version_one_open(name):
    model = sc.load(Path(__file__).parents[1] / "fixtures" / f"version1_{name}.npz")
    rows = pd.DataFrame([[0, 0, 0.5], [8, 8, -0.5], [16, 16, 0]], columns=["a", "b", "noise"])
    assert model.predict(rows).tolist() == [0, 1, 2]
    assert model.transform(rows).argmin(axis=1).tolist() == [0, 1, 2]
    assert model.labels_.tolist() == [0, 1, 2] * 20
    assert sorted(model.summary().kept) == ["a", "b"]
    np.testing.assert_allclose(model.cluster_centers_[:, 0], [0, 8, 16], atol=0.6)


def test_damaged_files(path, rng):
    sc.save(model := fit(sc.LassoFuzzyCMeans, three_groups()[0]), path)
    whole = path.read_bytes()
    for content in (b"", b"text", whole[:100], whole[:-30]):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="damaged"):
            sc.load(path)
    for at in rng.integers(len(whole), size=150):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :])
        try:
            np.testing.assert_equal(fitted(sc.load(path)), fitted(model))
        except ValueError as error:
            assert "damaged" in str(error)


def test_foreign_and_newer_files(path):
    for arrays in ({"X": np.ones(3)}, {"header": np.array([print], dtype=object)}):
        np.savez(path, **arrays)
        with pytest.raises(ValueError, match="not a sparseclust model"):
            sc.load(path)
    np.savez(path, header=json.dumps({"format": "sparseclust", "version": 99}))
    with pytest.raises(ValueError, match=r"version 99.*newer"):
        sc.load(path)


def test_a_failed_write_leaves_the_old_file(path, monkeypatch):
    sc.save(model := fit(sc.KMeans, three_groups()[0]), path)
    before = path.read_bytes()

    def fail(file, **arrays):
        file.write(b"half")
        raise OSError("disk full")

    monkeypatch.setattr(np, "savez_compressed", fail)
    with pytest.raises(OSError, match="disk full"):
        sc.save(model, path)
    with pytest.raises(NotFittedError):
        sc.save(sc.KMeans(), path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def rewritten(path, change):
    """Write the file again, with valid checksums, and one of its float arrays changed."""
    with zipfile.ZipFile(path) as old:
        entries = {name: old.read(name) for name in old.namelist()}
    floats = [name for name, x in entries.items() if np.load(io.BytesIO(x)).dtype.kind == "f"]
    assert len(floats) > 8
    for changed in floats:
        change(out := io.BytesIO(), np.load(io.BytesIO(entries[changed])))
        with zipfile.ZipFile(path.with_name("changed.npz"), "w") as new:
            for name, content in (entries | {changed: out.getvalue()}).items():
                new.writestr(name, content)
        yield path.with_name("changed.npz")


@each([sc.LassoFuzzyCMeans, sc.FuzzyTMixture])
@pytest.mark.parametrize("fault", ["NaN", "huge"])
def test_arrays_that_no_fit_gives_are_damage(kind, fault, path):
    sc.save(fit(kind, three_groups()[0]), path)
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**13,)}
    changes = {
        "NaN": lambda out, array: np.save(out, array * np.nan),
        "huge": lambda out, _: np.lib.format.write_array_header_1_0(out, header),
    }
    for changed in rewritten(path, changes[fault]):
        with pytest.raises(ValueError, match="damaged"):
            sc.load(changed)


def test_a_full_device_is_not_called_damage(path, monkeypatch):
    sc.save(fit(sc.KMeans, three_groups()[0]), path)

    def full(*args):
        raise RuntimeError("CUDA out of memory")

    monkeypatch.setattr(Device, "put", full)
    with pytest.raises(RuntimeError, match="out of memory"):
        sc.load(path)


def test_a_special_file_is_left_alone(path):
    os.mkfifo(path)
    model = fit(sc.KMeans, three_groups()[0])
    for target in (path, path.parent):
        with pytest.raises(ValueError, match="regular file"):
            sc.save(model, target)
    assert path.is_fifo()
