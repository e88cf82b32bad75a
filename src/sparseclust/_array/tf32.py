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
def switched_off(library: str) -> Iterator[None]:
    """`library` is "torch" or "cupy"."""
    with _lock:
        if not _users[library]:
            _undo[library] = _in_cupy() if library == "cupy" else _in_torch()
        _users[library] += 1
    try:
        yield
    finally:
        with _lock:
            _users[library] -= 1
            if not _users[library]:
                _undo.pop(library)()


def _in_torch() -> Callable[[], None]:
    """Torch has an older setting and a newer one, and its getters raise where they disagree."""
    torch = sys.modules["torch"]
    matmuls = (torch.backends.cuda.matmul, torch.backends.mkldnn.matmul)
    newer = [matmul.fp32_precision for matmul in matmuls]
    if set(newer) <= {"none", "ieee"}:
        return lambda: None
    try:
        older = torch.get_float32_matmul_precision()
    except RuntimeError:
        older = "highest"
    torch.set_float32_matmul_precision("highest")

    def undo() -> None:
        torch.set_float32_matmul_precision(older)
        for matmul, before in zip(matmuls, newer, strict=True):
            # A value that was only inherited must not be pinned.
            matmul.fp32_precision = "none"
            if matmul.fp32_precision != before:
                matmul.fp32_precision = before

    return undo


def _in_cupy() -> Callable[[], None]:
    """CuPy's public switch is an environment variable, which it reads once."""
    linalg = importlib.import_module("cupy._core._routines_linalg")
    before = linalg.get_compute_type("float32")
    linalg.set_compute_type("float32", linalg.COMPUTE_TYPE_DEFAULT)
    return partial(linalg.set_compute_type, "float32", before)
