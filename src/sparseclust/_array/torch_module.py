"""Kernels as a `torch.nn.Module`, whose buffers are the arrays that they would upload."""

import hashlib
import pickle
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any, Protocol, Self
from weakref import WeakValueDictionary

import numpy as np
import torch

from .device import Array, Device

_KERNELS = ("distances", "memberships", "labels")


class Uploader(Protocol):
    def put(self, x: Any, dtype: str) -> Array: ...


class Kernels(Protocol):
    @property
    def n_columns(self) -> int: ...

    def __call__(self, name: str, device: Uploader) -> Callable[[Array], Array]:
        """Return a function of rows (n, p). Each call uploads the same arrays in the same order."""


class _Recorder:
    def __init__(self) -> None:
        self.arrays: list[torch.Tensor] = []

    def put(self, x: Any, dtype: str) -> Array:
        self.arrays.append(torch.from_numpy(np.array(x, dtype, order="C")))
        return self.arrays[-1]


def _uploads(kernels: Kernels, name: str) -> dict[str, torch.Tensor]:
    recorder = _Recorder()
    with torch.inference_mode(False), torch.device("cpu"):
        kernels(name, recorder)
    return {f"{name}{i}": array for i, array in enumerate(recorder.arrays)}


class _Replayer:
    def __init__(self, arrays: Iterable[torch.Tensor]) -> None:
        self._arrays = iter(arrays)

    def put(self, x: Any, dtype: str) -> Array:
        return next(self._arrays)


_ALIVE: WeakValueDictionary[str, Kernels] = WeakValueDictionary()


@torch.compiler.allow_in_graph
def _evaluate(key: str, name: str, X: torch.Tensor, *arrays: torch.Tensor) -> torch.Tensor:
    """`torch.compile` must trace this without reading it, or it would compile our NumPy code too.

    So it takes only tensors and text. The key keeps one model from using another's graph.
    """
    return _ALIVE[key](name, _Replayer(arrays))(X)


def _in_full_precision(device: torch.device) -> AbstractContextManager[Any]:
    """A traced graph can hold autocast off, but not TF32, which is a setting of the process."""
    if torch.compiler.is_compiling():
        return torch.autocast(device.type, enabled=False)
    return Device("torch", device).computing()


class ClusterModule(torch.nn.Module):
    """A fitted model. Its methods take rows (..., n_features).

    The buffers are only a part of the model, whose metric, fuzzifier and steps are in the kernels.
    So a `state_dict` holds no buffer, but a digest by which another model's state is refused.
    """

    def __init__(self, kernels: Kernels) -> None:
        super().__init__()
        self._key = hashlib.sha256(pickle.dumps(kernels)).hexdigest()
        self._kernels = _ALIVE.setdefault(self._key, kernels)
        self._n_columns = kernels.n_columns
        self._buffer_names: dict[str, list[str]] = {}
        for name in _KERNELS:
            uploads = _uploads(kernels, name)
            self._buffer_names[name] = list(uploads)
            for own, array in uploads.items():
                self.register_buffer(own, array, persistent=False)
        content = b"".join(array.numpy().tobytes() for array in self.buffers())
        self._digest = list(hashlib.sha256(content).digest())

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._kernels = _ALIVE.setdefault(self._key, self._kernels)

    def get_extra_state(self) -> torch.Tensor:
        return torch.tensor(self._digest, dtype=torch.uint8)

    def set_extra_state(self, state: torch.Tensor) -> None:
        if state.tolist() != self._digest:
            raise ValueError(
                "This state is that of another fit. Keep the estimator with save, beside the "
                "checkpoint, and make the module with sparseclust.load(path).to_torch()."
            )
        for name in _KERNELS:  # `to_empty` may have come first
            for own, array in _uploads(self._kernels, name).items():
                self.get_buffer(own).copy_(array)

    def _apply(self, fn: Callable[[torch.Tensor], torch.Tensor], recurse: bool = True) -> Self:
        """Follow `.to()` and its kin, but keep indices whole and centres in float32 or more."""

        def convert(array: torch.Tensor) -> torch.Tensor:
            converted = fn(array)
            if not array.is_floating_point():
                return converted if converted.dtype == array.dtype else array.to(converted.device)
            is_half = converted.element_size() < 4
            return array.to(converted.device, torch.float32) if is_half else converted

        return super()._apply(convert, recurse)

    def forward(self, X: torch.Tensor) -> torch.Tensor:
        """Return each row's distance to each centre, as the estimator's `transform` does."""
        return self._run("distances", X)

    def memberships(self, X: torch.Tensor) -> torch.Tensor:
        """Return each row's memberships or typicalities; for k-means, 1 in its cluster."""
        return self._run("memberships", X)

    def predict(self, X: torch.Tensor) -> torch.Tensor:
        """Return each row's cluster, or -1 for a row that has no finite distance."""
        return self._run("labels", X)

    def _run(self, name: str, X: torch.Tensor) -> torch.Tensor:
        p = self._n_columns
        if not isinstance(X, torch.Tensor):
            raise TypeError(f"X must be a tensor; got a {type(X).__name__}.")
        if X.layout != torch.strided:
            X = X.to_dense()
        if X.shape[-1:] != (p,):
            raise ValueError(f"X must have shape (..., {p}); got {tuple(X.shape)}.")
        arrays = [getattr(self, own) for own in self._buffer_names[name]]
        dtype = next(x.dtype for x in arrays if x.is_floating_point())
        arrays = [x.to(dtype) if x.is_floating_point() else x for x in arrays]
        with _in_full_precision(X.device):
            result = _evaluate(self._key, name, X.reshape(-1, p).to(dtype), *arrays)
        result = result.reshape(X.shape[:-1] + result.shape[1:])
        keeps_type = result.is_floating_point() and X.is_floating_point()
        return result.to(torch.promote_types(X.dtype, torch.float32)) if keeps_type else result
