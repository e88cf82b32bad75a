"""Small array operations that the standard lacks. None of them waits for the device."""

from typing import Any

from array_api_compat import device

from .device import Array, Host, device_of, namespace, to_host

TINY = 1e-30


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
    return namespace(x).take(x, device_of(x).put(indices, "int64"), axis=axis)


def floats(x: Array, like: Array) -> Array:
    """Return a mask or integers in the dtype of `like`."""
    return namespace(x).astype(x, like.dtype)


def at_least(x: Array, low: Array | float) -> Array:
    return namespace(x).where(x < low, low, x)


def at_most(x: Array, high: Array | float) -> Array:
    return namespace(x).where(x > high, high, x)


def nearest(distances: Array) -> Array:
    """Return the first argmin (..., n) of distances (..., c, n), in a narrow integer type.

    Reducing across whole rows vectorises, where `argmin` over a short axis does not.
    """
    xp = namespace(distances)
    c = distances.shape[-2]
    narrow = xp.int8 if c < 128 else xp.int32
    countdown = xp.arange(c, 0, -1, dtype=narrow, device=device(distances))[:, None]
    hit = xp.astype(distances == xp.min(distances, axis=-2, keepdims=True), narrow)
    return c - xp.max(hit * countdown, axis=-2)


def one_hot(labels: Array, c: int, like: Array) -> Array:
    """Return labels (..., n) as indicators (..., c, n)."""
    xp = namespace(labels)
    clusters = xp.arange(c, dtype=labels.dtype, device=device(labels))
    return floats(labels[..., None, :] == clusters[:, None], like)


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
