"""`make gpu` starts on a machine that has little more than torch, CuPy and scikit-learn."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
ABSENT = [
    "anndata",
    "array_api_strict",
    "dask",
    "distributed",
    "h5py",
    "matplotlib",
    "polars",
    "pyarrow",
    "scanpy",
    "tqdm",
    "xdist",
    "zarr",
]


def test_the_suite_is_collected_without_the_optional_packages():
    code = f"""
import sys
sys.modules.update(dict.fromkeys({ABSENT}))
import pytest
sys.exit(pytest.main(["--collect-only", "-q", "--doctest-ignore-import-errors"]))
"""
    # Some of the packages bring pytest plugins, which would be found and fail to load.
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    run = subprocess.run(
        [sys.executable, "-c", code], cwd=ROOT, env=env, capture_output=True, text=True, check=False
    )
    assert run.returncode == 0, run.stdout + run.stderr
    files = (path.name for path in (ROOT / "tests").rglob("test_*.py"))
    skipped_whole = [name for name in files if f"/{name}::" not in run.stdout]
    assert skipped_whole == ["test_dask.py"]
