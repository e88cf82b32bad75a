"""Files that release 0.2.0 wrote, against the outputs that it recorded from the same models."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import METHODS, ari
from scipy import sparse

import sparseclust as sc

FIXTURES = Path(__file__).parents[1] / "fixtures"
FILES = sorted((FIXTURES / "version2").glob("*.npz"))
each_file = pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)


def recorded(name):
    """Return new rows, in the container of the fit, and the outputs."""
    with np.load(FIXTURES / "version2_outputs.npz") as file:
        outputs = {key.split("/")[1]: file[key] for key in file if key.startswith(f"{name}/")}
    readers = {
        "csv": lambda text: pd.read_csv(io.StringIO(text.item())),
        "sparse": sparse.csr_array,
        "array": np.asarray,
    }
    return readers[outputs.pop("container").item()](outputs.pop("rows")), outputs


def assert_gives(model, rows, outputs):
    tolerance = 1e-4 if outputs["transform"].dtype == "float32" else 1e-9
    for name, value in json.loads(outputs.pop("params").item()).items():
        np.testing.assert_equal(model.get_params()[name], value)
    fields = ["cluster", "size", "column", "effect", "mean", "others"]
    markers = [[record[field] for field in fields] for record in model.summary().to_records()]
    np.testing.assert_allclose(np.reshape(markers, (-1, 6)), outputs.pop("markers"))
    np.testing.assert_array_equal(model.get_support(), outputs.pop("get_support"))
    assert model.summary().verdict == outputs.pop("verdict")
    for name, expected in outputs.items():
        value = getattr(model, name)
        if name in METHODS:
            np.testing.assert_allclose(value(rows), expected, tolerance, tolerance, err_msg=name)
        elif isinstance(value, dict | str | None):
            assert repr(value) == expected
        else:
            np.testing.assert_array_equal(np.asarray(value, expected.dtype), expected, name)


@each_file
def test_a_file_gives_its_recorded_outputs_and_can_be_saved_again(path, tmp_path):
    assert_gives(sc.load(path), *recorded(path.stem))
    sc.save(sc.load(path), tmp_path / "again.npz")
    assert_gives(sc.load(tmp_path / "again.npz"), *recorded(path.stem))


@each_file
def test_a_stream_goes_on_from_a_file(path):
    model = sc.load(path)
    rows, outputs = recorded(path.stem)
    if not hasattr(model, "partial_fit"):
        assert model.covariance_type == "full"
        return
    before = sum(cluster.size for cluster in model.summary().clusters)
    model.partial_fit(rows)
    assert ari(outputs["predict"], model.labels_) > 0.9
    assert sum(cluster.size for cluster in model.summary().clusters) > before
