"""Kernels as a `torch.nn.Module`, whose buffers are the arrays that they would upload."""

import hashlib
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, Protocol, Self

import numpy as np
import torch

from .device import Array, Device


class Uploader(Protocol):
    def put(self, x: Any, dtype: str) -> Array: ...


class Kernels(Protocol):
    @property
    def n_columns(self) -> int: ...

    def __call__(self, device: Uploader) -> dict[str, Callable[[Array], Array]]:
        """Return functions of rows (n, p). Each call uploads the same arrays in the same order."""


class _Recorder:
    def __init__(self) -> None:
        self.arrays: list[torch.Tensor] = []

    def put(self, x: Any, dtype: str) -> Array:
        self.arrays.append(torch.asarray(np.array(x, dtype, order="C")))
        return self.arrays[-1]


class _Replayer:
    def __init__(self, arrays: list[torch.Tensor]) -> None:
        self._arrays = iter(arrays)

    def put(self, x: Any, dtype: str) -> Array:
        return next(self._arrays)


class ClusterModule(torch.nn.Module):
    """A fitted model. Its methods take rows (..., n_features).

    The buffers are only a part of the model, whose metric, fuzzifier and steps are in the kernels.
    So a `state_dict` holds no buffer, but a digest by which another model's state is refused.
    """

    def __init__(self, kernels: Kernels) -> None:
        super().__init__()
        self._kernels = kernels
        recorder = _Recorder()
        kernels(recorder)
        self._names = [f"array{i}" for i in range(len(recorder.arrays))]
        for name, array in zip(self._names, recorder.arrays, strict=True):
            self.register_buffer(name, array, persistent=False)
        content = b"".join(array.numpy().tobytes() for array in recorder.arrays)
        self._digest = list(hashlib.sha256(content).digest())

    def get_extra_state(self) -> torch.Tensor:
        return torch.tensor(self._digest, dtype=torch.uint8)

    def set_extra_state(self, state: torch.Tensor) -> None:
        if state.tolist() != self._digest:
            raise ValueError(
                "This state is that of another fit. Keep the estimator with save, beside the "
                "checkpoint, and make the module with sparseclust.load(path).to_torch()."
            )

    def _apply(self, fn: Callable[[torch.Tensor], torch.Tensor], recurse: bool = True) -> Self:
        """Follow `.to()` and its kin, but not below float32, which would move the centres."""

        def convert(array: torch.Tensor) -> torch.Tensor:
            converted = fn(array)
            is_half = converted.is_floating_point() and converted.element_size() < 4
            return array.to(converted.device, torch.float32) if is_half else converted

        return super()._apply(convert, recurse)

    def forward(self, X: torch.Tensor) -> torch.Tensor:
        """Return each row's distance to each centre, as the estimator's `transform` does."""
        return self._run("distances", X)

    def memberships(self, X: torch.Tensor) -> torch.Tensor:
        """Return each row's memberships or typicalities; for k-means, 1 in its cluster."""
        return self._run("memberships", X)

    def predict(self, X: torch.Tensor) -> torch.Tensor:
        """Return each row's cluster, or -1 where its distances are not finite."""
        return torch.where(self(X).isfinite().all(-1), self._run("labels", X).long(), -1)

    def _run(self, name: str, X: torch.Tensor) -> torch.Tensor:
        p = self._kernels.n_columns
        if not isinstance(X, torch.Tensor):
            raise TypeError(f"X must be a tensor; got a {type(X).__name__}.")
        if X.layout != torch.strided:
            X = X.to_dense()
        if X.shape[-1:] != (p,):
            raise ValueError(f"X must have shape (..., {p}); got {tuple(X.shape)}.")
        arrays = [getattr(self, own) for own in self._names]
        dtype = next(x.dtype for x in arrays if x.is_floating_point())
        arrays = [x.to(dtype) if x.is_floating_point() else x for x in arrays]
        is_traced = torch.compiler.is_compiling()
        with nullcontext() if is_traced else Device("torch", X.device).computing():
            result = self._kernels(_Replayer(arrays))[name](X.reshape(-1, p).to(dtype))
        result = result.reshape(X.shape[:-1] + result.shape[1:])
        keeps_type = result.is_floating_point() and X.is_floating_point()
        return result.to(torch.promote_types(X.dtype, torch.float32)) if keeps_type else result
