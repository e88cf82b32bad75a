"""Where arrays live and how they move."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

import array_api_compat as compat
import array_api_compat.numpy  # now, since a child that is forked during an import can hang
import numpy as np

from . import tf32

Array: TypeAlias = Any
"""An array of any Array API library."""
Host: TypeAlias = np.ndarray
"""A NumPy array that the host steers with: indices, random draws, a stored model."""

_WRAPPED = ("numpy", "torch", "cupy")  # by array-api-compat
_NAMESPACES: dict[type, Any] = {}


def namespace(x: Array) -> Any:
    """Return the Array API namespace of x."""
    if type(x) not in _NAMESPACES:
        _NAMESPACES[type(x)] = compat.array_namespace(x)
    return _NAMESPACES[type(x)]


@cache
def _namespace_named(library: str) -> Any:
    return importlib.import_module(
        f"array_api_compat.{library}" if library in _WRAPPED else library
    )


@dataclass(frozen=True)
class Device:
    """An array library and one of its devices."""

    library: str
    handle: Any

    @property
    def xp(self) -> Any:
        return _namespace_named(self.library)

    @property
    def is_gpu(self) -> bool:
        return self.library == "cupy" or (self.library == "torch" and self.handle.type != "cpu")

    @property
    def is_cuda(self) -> bool:
        return self.library == "cupy" or (self.library == "torch" and self.handle.type == "cuda")

    @property
    def takes_sparse(self) -> bool:
        return self.is_cuda or (self.library in _WRAPPED and not self.is_gpu)

    @property
    def widest(self) -> str:
        """The name of the widest floating type on this device."""
        if self.library == "torch":
            return "float64" if _has_float64(self.handle) else "float32"
        if self.library in _WRAPPED:
            return "float64"
        dtypes = self.xp.__array_namespace_info__().dtypes(device=self.handle)
        return "float64" if "float64" in dtypes else "float32"

    def __reduce__(self) -> tuple[Any, ...]:
        """For Dask's workers. A device of CuPy's does not pickle."""
        if self.library == "cupy":
            return _cupy_device, (self.handle.id,)
        return Device, (self.library, self.handle)

    def put(self, x: Array, dtype: str) -> Array:
        """Return x here, in the named dtype. The result may share memory with x."""
        if self.library == "numpy":
            return to_host(x).astype(dtype, copy=False)
        xp, origin = self.xp, device_of(x)
        if origin == self:
            return xp.astype(x, getattr(xp, dtype), copy=False)
        if origin.library == self.library == "torch":
            return x.to(self.handle, getattr(xp, dtype))
        with self.computing():
            if origin.library != self.library and origin.is_cuda and self.is_cuda:
                x = xp.from_dlpack(x.contiguous() if origin.library == "torch" else x.copy())
                return xp.astype(compat.to_device(x, self.handle), getattr(xp, dtype), copy=False)
            # A fresh copy: torch refuses negative strides, foreign byte order and read-only memory.
            return xp.asarray(np.array(to_host(x), dtype, order="C"), device=self.handle)

    def computing(self) -> AbstractContextManager[Any]:
        """Make this device current and switch off what would alter or narrate the arithmetic."""
        return np.errstate(all="ignore") if self.library == "numpy" else self._current()

    @contextmanager
    def _current(self) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(np.errstate(all="ignore"))
            if self.library == "torch":
                stack.enter_context(sys.modules["torch"].autocast(self.handle.type, enabled=False))
                stack.enter_context(tf32.switched_off("torch"))
            elif self.library == "cupy":
                stack.enter_context(sys.modules["cupy"].cuda.Device(self.handle.id))
                stack.enter_context(tf32.switched_off("cupy"))
            yield

    def free_bytes(self) -> int | None:
        """Return the memory free on a GPU, or None where the device has no memory of its own."""
        if not self.is_gpu:
            return None
        if self.library == "cupy":
            with self.computing():
                pooled = sys.modules["cupy"].get_default_memory_pool().free_bytes()
                return int(self.handle.mem_info[0] + pooled)
        gpu = getattr(sys.modules["torch"], self.handle.type)
        if self.handle.type == "mps":
            return int(gpu.recommended_max_memory() - gpu.current_allocated_memory())
        pooled = gpu.memory_reserved(self.handle) - gpu.memory_allocated(self.handle)
        return int(gpu.mem_get_info(self.handle)[0] + pooled)

    def block_bytes(self) -> int:
        """Return the size of a row block: it fits a CPU's cache, or a share of a GPU's memory."""
        free = self.free_bytes()
        if free is not None:
            return min(1 << (max(free // 32, 1).bit_length() - 1), 1 << 30)
        # In smaller blocks, threads spend their time waiting for the interpreter's lock.
        return 1 << 22

    def synchronize(self) -> None:
        """Wait until the device has finished its queued work."""
        if self.library == "cupy":
            self.handle.synchronize()
        elif self.is_gpu:
            sys.modules["torch"].accelerator.synchronize(self.handle)


HOST = Device("numpy", "cpu")


def _cupy_device(index: int) -> Device:
    return Device("cupy", importlib.import_module("cupy").cuda.Device(index))


def _has_float64(handle: Any) -> bool:
    if handle.type == "xpu":
        return bool(sys.modules["torch"].xpu.get_device_properties(handle).has_fp64)
    return bool(handle.type != "mps")


def is_device_array(x: object) -> bool:
    """Tell whether x is an array that stays in its own library rather than becoming NumPy."""
    return (
        compat.is_array_api_obj(x)
        and not (compat.is_numpy_array(x) or compat.is_lazy_array(x))
        and compat.is_writeable_array(x)
    )


def device_of(x: object) -> Device:
    """Return where x lives. Lists, tables and files live on the host."""
    if isinstance(x, np.ndarray) or not is_device_array(x):
        return HOST
    return Device(namespace(x).__name__.removeprefix("array_api_compat."), compat.device(x))


def detached(x: Array) -> Array:
    """Return a device array outside any autograd graph."""
    return x.detach() if compat.is_torch_array(x) else x


def host_view(x: Array) -> Host | None:
    """Return a NumPy array on the very memory of a tensor on the CPU, or None for other arrays."""
    is_on_cpu = compat.is_torch_array(x) and x.device.type == "cpu"
    return x.numpy(force=True) if is_on_cpu and x.dtype != sys.modules["torch"].bfloat16 else None


def to_host(x: Array) -> Host:
    """Return x as a NumPy array. Every read from a device goes through here."""
    if isinstance(x, np.ndarray):
        return np.asarray(x)
    if not is_device_array(x):
        return to_host(x.compute()) if compat.is_dask_array(x) else np.asarray(x)
    if compat.is_torch_array(x):
        x = x.detach().cpu()
        return (x.float() if x.dtype == sys.modules["torch"].bfloat16 else x).numpy()
    return x.get() if compat.is_cupy_array(x) else np.from_dlpack(x)
