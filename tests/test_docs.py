"""The examples, the demo and the Python blocks of the docs run as written."""

import re
import runpy
import shutil
from pathlib import Path

import pytest

import sparseclust as sc

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("cells", "4 clusters"),
        ("mixed_table", "plan = premium"),
        ("topics", "Topic 2, 200 texts"),
        ("embeddings", "torch.Size"),
        ("shapes", "2 clusters in the columns [0 1]"),
        ("demo", "flavanoids"),
    ],
)
def test_examples(name, expected, capsys, tmp_path, monkeypatch):
    if name == "embeddings":
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", [name])
    if name == "cells":
        pytest.importorskip("anndata")
    if name in ("cells", "shapes"):
        pyplot = pytest.importorskip("matplotlib.pyplot")
        pyplot.switch_backend("agg")
    runpy.run_path(str(ROOT / "docs" / "examples" / f"{name}.py"), run_name="__main__")
    if name in ("cells", "shapes"):
        pyplot.close("all")
    assert expected in capsys.readouterr().out


@pytest.mark.parametrize("page", ["README.md", "docs/quick-start.md"])
def test_code_blocks(page, tmp_path, monkeypatch):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "docs" / "examples", tmp_path / "docs" / "examples")
    pyplot.switch_backend("agg")
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S)), names)
    pyplot.close("all")
    assert names["model"].evidence_ > 0


def test_the_reference_names_everything_public():
    pytest.importorskip("matplotlib")
    reference = (ROOT / "docs" / "api.md").read_text()
    names = [*sc.__all__, *sc.plot.__all__, *sc.metrics.__all__, *sc.datasets.__all__]
    assert [name for name in names if name not in reference] == []
