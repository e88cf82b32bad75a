"""Files that release 0.1.0 wrote, against the outputs that it recorded from the same models."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import METHODS

import sparseclust as sc

FIXTURES = Path(__file__).parents[1] / "fixtures"
FILES = sorted((FIXTURES / "version1").glob("*.npz"))


def recorded(name):
    with np.load(FIXTURES / "version1_outputs.npz") as file:
        return {key.split("/")[1]: file[key] for key in file if key.startswith(f"{name}/")}


def assert_gives(model, outputs):
    rows = outputs.pop("rows")
    tolerance = 1e-4 if rows.dtype == "float32" else 1e-9
    if "feature_names_in_" in outputs:
        rows = pd.DataFrame(rows, columns=outputs["feature_names_in_"])
    for name, value in json.loads(outputs.pop("params").item()).items():
        np.testing.assert_equal(model.get_params()[name], value)
    fields = ["cluster", "size", "column", "effect", "mean", "others"]
    markers = [[record[field] for field in fields] for record in model.summary().to_records()]
    np.testing.assert_allclose(np.reshape(markers, (-1, 6)), outputs.pop("markers"))
    np.testing.assert_array_equal(model.get_support(), outputs.pop("get_support"))
    assert getattr(model, "metric_", "euclidean") == "euclidean"
    for name, expected in outputs.items():
        value = getattr(model, name)
        if name in METHODS:
            np.testing.assert_allclose(value(rows), expected, tolerance, tolerance, err_msg=name)
        else:
            value = np.asarray(list(value.items()) if isinstance(value, dict) else value)
            value = value.astype(str) if value.dtype.kind == "O" else value
            np.testing.assert_array_equal(value, expected, name, strict=True)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_file_gives_its_recorded_outputs_and_can_be_saved_again(path, tmp_path):
    assert_gives(sc.load(path), recorded(path.stem))
    sc.save(sc.load(path), tmp_path / "again.npz")
    assert_gives(sc.load(tmp_path / "again.npz"), recorded(path.stem))


def test_what_the_file_lacks_is_said():
    model = sc.load(FIXTURES / "version1" / "LassoKMeans.npz")
    assert model.summary().verdict == "The rows form groups, not one cloud."
    with pytest.raises(ValueError, match="Fit it again"):
        model.outlier_score(recorded("LassoKMeans")["rows"])


def test_the_output_container_is_kept():
    model = sc.load(FIXTURES / "version1" / "named.npz")
    rows = pd.DataFrame(recorded("named")["rows"], columns=model.feature_names_in_)
    assert isinstance(model.transform(rows), pd.DataFrame)
