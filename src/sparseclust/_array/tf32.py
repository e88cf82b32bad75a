"""Full float32 in matrix products, where the caller has allowed TF32 or bfloat16.

With ten bits of fraction, distances taken from products can be wrong several times over. The
setting is global to the process, so the last of overlapping calls restores it.
"""

import importlib
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

_lock = threading.Lock()
_users: Counter[str] = Counter()
_undo: dict[str, Callable[[], None]] = {}


@contextmanager
def switched_off(library: str, kind: str) -> Iterator[None]:
    """`library` is "torch" or "cupy", and `kind` the type of its device."""
    key = "cupy" if library == "cupy" else "cuda" if kind == "cuda" else "mkldnn"
    with _lock:
        if not _users[key]:
            _undo[key] = _in_cupy() if key == "cupy" else _in_torch(key)
        _users[key] += 1
    try:
        yield
    finally:
        with _lock:
            _users[key] -= 1
            if not _users[key]:
                _undo.pop(key)()


def _in_torch(backend: str) -> Callable[[], None]:
    matmul = getattr(sys.modules["torch"].backends, backend).matmul
    before = matmul.fp32_precision
    if before in ("none", "ieee"):
        return lambda: None
    matmul.fp32_precision = "ieee"
    return partial(setattr, matmul, "fp32_precision", before)


def _in_cupy() -> Callable[[], None]:
    """CuPy's public switch is an environment variable, which it reads once."""
    linalg = importlib.import_module("cupy._core._routines_linalg")
    before = linalg.get_compute_type("float32")
    linalg.set_compute_type("float32", linalg.COMPUTE_TYPE_DEFAULT)
    return partial(linalg.set_compute_type, "float32", before)
