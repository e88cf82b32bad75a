import os
from pathlib import Path

import numpy as np
import pytest
from helpers import DEVICES, ESTIMATORS, Backend
from hypothesis import settings
from threadpoolctl import threadpool_limits

from sparseclust._input import containers

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("quick")

collect_ignore = ["stand_ins"]  # A plugin: it has no doctests, and it imports torch.


def pytest_addoption(parser):
    parser.addoption(
        "--require-backends",
        default="",
        help="comma-separated backends that must be present, such as torch-cuda,cupy-cuda",
    )


def pytest_configure(config):
    missing = set(filter(None, config.getoption("--require-backends").split(","))) - set(DEVICES)
    if missing:
        raise pytest.UsageError(
            f"Required backends are missing: {sorted(missing)}; found {list(DEVICES)}"
        )
    if hasattr(config, "workerinput"):
        threadpool_limits(1)


BACKENDS = [
    Backend(name, device, dtype)
    for name, device in DEVICES.items()
    for dtype in ("float32", "float64")
    if dtype <= device.widest
]


@pytest.fixture(params=BACKENDS, ids=lambda x: f"{x.name}-{x.dtype}")
def backend(request, monkeypatch):
    """Every backend and device present, in each precision that it has."""
    # As under backend="torch": by default, NumPy would do the work on a CPU tensor's memory.
    monkeypatch.setattr(containers, "host_view", lambda _: None)
    return request.param


@pytest.fixture(params=ESTIMATORS, ids=lambda kind: kind.__name__)
def kind(request):
    """Every estimator class."""
    return request.param


@pytest.fixture
def data_folder():
    if not os.environ.get("SPARSECLUST_DATA"):
        pytest.skip("SPARSECLUST_DATA is not set")
    return Path(os.environ["SPARSECLUST_DATA"])


@pytest.fixture
def rng():
    return np.random.default_rng(0)
