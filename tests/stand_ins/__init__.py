"""A pytest plugin that runs the GPU tests without a GPU: `pytest -p stand_ins`.

The stand-ins check where arrays live and which calls are made, not CUDA's arithmetic or speed.
They alter torch and `sys.modules` for good, so they need a process of their own. Importing this
package installs nothing.
"""

import sys

import pytest

GPU_BACKENDS = ("torch-cuda", "cupy-cuda")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests():
    """Install the stand-ins before conftest.py asks which backends there are."""
    if "array_api_compat.torch" in sys.modules or "cupy" in sys.modules:
        raise pytest.UsageError("The stand-ins must be installed before a backend is imported.")
    from . import fake_cuda, fake_cupy

    fake_cuda.install()
    fake_cupy.install()


def pytest_collection_modifyitems(config, items):
    """Keep the tests that take a GPU backend, and those of the stand-ins themselves."""
    config.hook.pytest_deselected(items=[item for item in items if not _uses_a_gpu(item)])
    items[:] = filter(_uses_a_gpu, items)


def _uses_a_gpu(item):
    parameters = item.callspec.id if hasattr(item, "callspec") else ""
    return item.path.name == "test_stand_ins.py" or any(x in parameters for x in GPU_BACKENDS)
