"""Small array operations that the standard lacks. None of them waits for the device."""

from typing import Any

import numpy as np
from array_api_compat import device, is_cupy_array, is_torch_array
from scipy import sparse

from .device import Array, Host, device_of, namespace, to_host

TINY = 1e-30
_FEW_CLUSTERS = 16  # up to here, a product with indicators is as fast as a scatter, and more exact
_HOLDS_THE_LOCK = 500  # entries; for a smaller result `matmul` keeps other threads waiting
_UNPACKED = 1_000_000  # multiplications, up to which OpenBLAS does not first copy its operands


def precision(x: Array) -> str:
    """Return the name of the floating dtype of x."""
    return "float32" if x.dtype == namespace(x).float32 else "float64"


def epsilon(x: Array) -> float:
    return float(namespace(x).finfo(x.dtype).eps)


def upload(values: Any, like: Array) -> Array:
    """Return host values with the dtype and device of `like`."""
    return device_of(like).put(values, precision(like))


def download(x: Array) -> Host:
    """Return a floating array on the host, in float64."""
    return to_host(x).astype(float)


def full(shape: tuple[int, ...], value: float, like: Array) -> Array:
    return namespace(like).full(shape, value, dtype=like.dtype, device=device(like))


def arange(stop: int, like: Array) -> Array:
    xp = namespace(like)
    return xp.arange(stop, dtype=xp.int64, device=device(like))


def pick(x: Array, indices: Host, axis: int) -> Array:
    """Take host indices along an axis."""
    return take(x, device_of(x).put(indices, "int64"), axis)


def take(x: Array, indices: Array, axis: int) -> Array:
    if is_torch_array(x):  # On a GPU, its `take` of a few columns is ten times slower.
        return x[(slice(None),) * (axis % x.ndim) + (indices,)]
    return namespace(x).take(x, indices, axis=axis)


def total(x: Array) -> Array:
    """Sum (..., n) to (..., 1). CuPy gives each long sum to a single group of its threads."""
    if is_cupy_array(x):
        return x @ full((x.shape[-1], 1), 1.0, x)
    return namespace(x).sum(x, axis=-1, keepdims=True)


def largest(x: Array, count: int) -> Array:
    """Return the positions of so many of the largest values (n,), largest first, ties in order."""
    if not isinstance(x, np.ndarray):
        return namespace(x).argsort(-x, stable=True)[: min(count, x.shape[0])]
    rank = max(len(x) - count, 0)
    top = np.flatnonzero(x >= np.partition(x, rank)[rank : rank + 1].max(initial=-np.inf))
    return top[np.argsort(-x[top], kind="stable")[:count]]


def floats(x: Array, like: Array) -> Array:
    """Return a mask or integers in the dtype of `like`."""
    return namespace(x).astype(x, like.dtype)


def at_least(x: Array, low: Array | float) -> Array:
    return namespace(x).where(x < low, low, x)


def at_most(x: Array, high: Array | float) -> Array:
    return namespace(x).where(x > high, high, x)


def nearest(distances: Array) -> Array:
    """Return the first argmin (..., n) of distances (..., c, n), in some integer type.

    On a CPU, reducing across whole rows vectorises, where `argmin` over a short axis does not.
    """
    xp = namespace(distances)
    if device_of(distances).is_gpu:
        return xp.argmin(distances, axis=-2)
    c = distances.shape[-2]
    narrow = xp.int8 if c < 128 else xp.int16
    countdown = xp.arange(c, 0, -1, dtype=narrow, device=device(distances))[:, None]
    hit = xp.astype(distances == xp.min(distances, axis=-2, keepdims=True), narrow)
    hit *= countdown
    return c - xp.max(hit, axis=-2)


def one_hot(labels: Array, c: int, like: Array) -> Array:
    """Return labels (..., n) as indicators (..., c, n)."""
    xp = namespace(labels)
    clusters = xp.arange(c, dtype=labels.dtype, device=device(labels))
    return floats(labels[..., None, :] == clusters[:, None], like)


def indicators(labels: Array, c: int, weights: Array | None, like: Array) -> Array:
    """Like `one_hot`, times the rows' weights, for products that sum rows by their label.

    On the host, one partition (n,) into many clusters gives a sparse matrix.
    """
    if not isinstance(labels, np.ndarray) or labels.ndim > 1 or c <= _FEW_CLUSTERS:
        members = one_hot(labels, c, like)
        return members if weights is None else members * weights
    n = len(labels)
    values = np.ones(n, like.dtype) if weights is None else weights
    columns = np.arange(n + 1, dtype=np.int32)
    return sparse.csc_array((values, labels.astype(np.int32), columns), shape=(c, n))


def label_totals(labels: Array, weights: Array, c: int) -> Array:
    """Add up weights (n,) by their labels (n,)."""
    xp = namespace(labels)
    order = xp.argsort(labels, stable=True)
    running = xp.cumulative_sum(take(weights, order, 0), include_initial=True)
    clusters = xp.arange(c + 1, dtype=labels.dtype, device=device(labels))
    edges = take(running, xp.searchsorted(take(labels, order, 0), clusters), 0)
    return edges[1:] - edges[:-1]


def product(left: Array, right: Array) -> Array:
    """Return left @ right, in the form that is fastest for thin NumPy matrices."""
    if not (isinstance(left, np.ndarray) and left.ndim == right.ndim == 2):
        return left @ right
    n, p = left.shape
    k = right.shape[1]
    if n * k <= _HOLDS_THE_LOCK:
        return np.dot(left, right)
    if n <= _FEW_CLUSTERS and k < p and right.strides[0] == right.itemsize:
        return (right.T @ left.T).T  # sums of a table that is stored by column
    rows = _UNPACKED // max(p * k, 1)
    if not (1 < k <= 2 * _FEW_CLUSTERS and 8 <= rows <= n // 2):
        return left @ right
    result = np.empty((n, k), np.result_type(left, right))
    whole = n - n % rows
    np.matmul(left[:whole].reshape(-1, rows, p), right, out=result[:whole].reshape(-1, rows, k))
    np.matmul(left[whole:], right, out=result[whole:])
    return result


def rank_descending(x: Array) -> Array:
    """Return each entry's rank along the last axis: 0 for the largest, ties in order."""
    xp = namespace(x)
    return xp.argsort(xp.argsort(-x, axis=-1, stable=True), axis=-1, stable=False)


def sort_descending(x: Array) -> Array:
    return -namespace(x).sort(-x, axis=-1, stable=False)


def log_sum_exp(scores: Array) -> Array:
    """Reduce scores (..., c, n) to (..., 1, n)."""
    xp = namespace(scores)
    top = xp.max(scores, axis=-2, keepdims=True)
    return top + xp.log(xp.sum(decay(top - scores), axis=-2, keepdims=True))


def decay(x: Array) -> Array:
    """Return exp(-x) for x >= 0, stopping short of subnormal numbers, which stall a CPU."""
    xp = namespace(x)
    return xp.exp(-xp.minimum(x, full((1,), 60.0, x)))


def unit_length(x: Array) -> Array:
    """Scale x to Euclidean length 1 along its last axis. Zero stays zero."""
    xp = namespace(x)
    return x / xp.sqrt(at_least(xp.sum(x * x, axis=-1, keepdims=True), TINY))


def filled(values: Host | list[float], like: Array) -> Array:
    """Return host numbers as (s, 1, 1). Filling, unlike uploading, does not wait for a GPU."""
    return namespace(like).stack([full((1, 1), float(value), like) for value in values])


def identity(size: int, like: Array) -> Array:
    return namespace(like).eye(size, dtype=like.dtype, device=device(like))
