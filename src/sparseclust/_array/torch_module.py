"""Kernels as a `torch.nn.Module`, whose buffers are the arrays that they would upload."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, Protocol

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
    """A fitted model. Its methods take rows (..., n_features), and are differentiable in them."""

    def __init__(self, kernels: Kernels) -> None:
        super().__init__()
        self._kernels = kernels
        recorder = _Recorder()
        kernels(recorder)
        self._names = [f"array{i}" for i in range(len(recorder.arrays))]
        for name, array in zip(self._names, recorder.arrays, strict=True):
            self.register_buffer(name, array)

    def forward(self, X: torch.Tensor) -> torch.Tensor:
        """Return each row's distance to each centre, as the estimator's `transform` does."""
        return self._run("distances", X)

    def memberships(self, X: torch.Tensor) -> torch.Tensor:
        """Return each row's memberships or typicalities; for k-means, 1 in its cluster."""
        return self._run("memberships", X)

    def predict(self, X: torch.Tensor) -> torch.Tensor:
        """Return each row's cluster."""
        return self._run("labels", X).long()

    def _run(self, name: str, X: torch.Tensor) -> torch.Tensor:
        p = self._kernels.n_columns
        if X.shape[-1:] != (p,):
            raise ValueError(f"X must have shape (..., {p}); got {tuple(X.shape)}.")
        arrays = [getattr(self, own) for own in self._names]
        own = next(x.dtype for x in arrays if x.is_floating_point())
        # Half precision would lose the distances, which are differences of large products.
        dtype = torch.promote_types(own, torch.float32)
        arrays = [x.to(dtype) if x.is_floating_point() else x for x in arrays]
        is_traced = torch.compiler.is_compiling()
        with nullcontext() if is_traced else Device("torch", X.device).computing():
            result = self._kernels(_Replayer(arrays))[name](X.reshape(-1, p).to(dtype))
        result = result.reshape(X.shape[:-1] + result.shape[1:])
        keeps_type = result.is_floating_point() and X.is_floating_point()
        return result.to(torch.promote_types(X.dtype, torch.float32)) if keeps_type else result
