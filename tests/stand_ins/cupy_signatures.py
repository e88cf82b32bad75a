"""The parameters of CuPy 14.2's functions, each as a function that takes them and does nothing.

A function that is not listed is barred. Copy its parameters from CuPy's reference, not NumPy's.
"""


def _unique(
    ar, return_index=False, return_inverse=False, return_counts=False, axis=None, *, equal_nan=True
):
    return None


MAIN = {
    "all": lambda a, axis=None, out=None, keepdims=False: None,
    "any": lambda a, axis=None, out=None, keepdims=False: None,
    "arange": lambda start, stop=None, step=1, dtype=None: None,
    "argmax": lambda a, axis=None, dtype=None, out=None, keepdims=False: None,
    "argmin": lambda a, axis=None, dtype=None, out=None, keepdims=False: None,
    "argsort": lambda a, axis=-1, kind=None: None,
    "broadcast_arrays": lambda *args: None,
    "broadcast_to": lambda array, shape: None,
    "concatenate": lambda tup, axis=0, out=None, *, dtype=None, casting="same_kind": None,
    "count_nonzero": lambda a, axis=None: None,
    "cumsum": lambda a, axis=None, dtype=None, out=None: None,
    "diagonal": lambda a, offset=0, axis1=0, axis2=1: None,
    "empty": lambda shape, dtype=float, order="C": None,
    "eye": lambda N, M=None, k=0, dtype=float, order="C": None,
    "flip": lambda a, axis=None: None,
    "full": lambda shape, fill_value, dtype=None, order="C": None,
    "max": lambda a, axis=None, out=None, keepdims=False: None,
    "mean": lambda a, axis=None, dtype=None, out=None, keepdims=False: None,
    "min": lambda a, axis=None, out=None, keepdims=False: None,
    "nonzero": lambda a: None,
    "ones": lambda shape, dtype=float, order="C": None,
    "ones_like": lambda a, dtype=None, order="K", subok=None, shape=None: None,
    "reshape": lambda a, newshape, order="C", *, copy=None: None,
    "round": lambda a, decimals=0, out=None: None,
    "searchsorted": lambda a, v, side="left", sorter=None: None,
    "sort": lambda a, axis=-1, kind=None: None,
    "stack": lambda tup, axis=0, out=None, *, dtype=None, casting="same_kind": None,
    "sum": lambda a, axis=None, dtype=None, out=None, keepdims=False: None,
    "take": lambda a, indices, axis=None, out=None: None,
    "take_along_axis": lambda a, indices, axis: None,
    "trace": lambda a, offset=0, axis1=0, axis2=1, dtype=None, out=None: None,
    "unique": _unique,
    "where": lambda condition, x=None, y=None: None,
    "zeros": lambda shape, dtype=float, order="C": None,
    "zeros_like": lambda a, dtype=None, order="K", subok=None, shape=None: None,
}

LINALG = {
    "cholesky": lambda a: None,
    "eigh": lambda a, UPLO="L": None,
    "inv": lambda a: None,
    "qr": lambda a, mode="reduced": None,
    "slogdet": lambda a: None,
}
