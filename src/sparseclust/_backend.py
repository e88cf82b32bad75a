"""Where arrays live and how they move. No other module names torch or CuPy."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

import array_api_compat as compat
import numpy as np

Array: TypeAlias = Any
"""An array of any Array API library."""
Host: TypeAlias = np.ndarray
"""A NumPy array that the host steers with: indices, random draws, a stored model."""

_INSTALL = {
    "numpy": "install numpy",
    "torch": "install torch, or sparseclust's 'torch' extra",
    "cupy": "install cupy-cuda12x or cupy-cuda13x, whichever matches your CUDA version",
}
_NAMESPACES: dict[type, Any] = {}


def namespace(x: Array) -> Any:
    """Return the Array API namespace of x."""
    if type(x) not in _NAMESPACES:
        _NAMESPACES[type(x)] = compat.array_namespace(x)
    return _NAMESPACES[type(x)]


@cache
def _namespace_named(library: str) -> Any:
    return importlib.import_module(
        f"array_api_compat.{library}" if library in _INSTALL else library
    )


@dataclass(frozen=True)
class Place:
    """An array library and one of its devices."""

    library: str
    device: Any

    @property
    def xp(self) -> Any:
        return _namespace_named(self.library)

    @property
    def is_gpu(self) -> bool:
        return self.library == "cupy" or (self.library == "torch" and self.device.type == "cuda")

    @property
    def widest(self) -> str:
        """The name of the widest floating type on this device."""
        if self.library == "torch":
            return "float32" if self.device.type == "mps" else "float64"
        if self.library in _INSTALL:
            return "float64"
        dtypes = self.xp.__array_namespace_info__().dtypes(device=self.device)
        return "float64" if "float64" in dtypes else "float32"

    def put(self, x: Array, dtype: str) -> Array:
        """Return x here, in the named dtype. The result may share memory with x."""
        if self.library == "numpy":
            return to_host(x).astype(dtype, copy=False)
        xp, origin = self.xp, place_of(x)
        if origin == self:
            return xp.astype(x, getattr(xp, dtype), copy=False)
        if origin.library == self.library == "torch":
            return x.to(self.device, getattr(xp, dtype))
        with self.computing():
            if origin.is_gpu and self.is_gpu and origin.library != self.library:
                x = xp.from_dlpack(x.contiguous() if origin.library == "torch" else x.copy())
                return xp.astype(compat.to_device(x, self.device), getattr(xp, dtype), copy=False)
            # A fresh copy: torch refuses negative strides, foreign byte order and read-only memory.
            return xp.asarray(np.array(to_host(x), dtype, order="C"), device=self.device)

    @contextmanager
    def computing(self) -> Iterator[None]:
        """Make this device current and switch off what would alter or narrate the arithmetic."""
        with ExitStack() as stack:
            stack.enter_context(np.errstate(all="ignore"))
            if self.library == "torch":
                stack.enter_context(sys.modules["torch"].autocast(self.device.type, enabled=False))
            elif self.library == "cupy":
                stack.enter_context(sys.modules["cupy"].cuda.Device(self.device.id))
            yield

    def free_bytes(self) -> int | None:
        """Return the memory free on a GPU, or None where the device has no memory of its own."""
        if not self.is_gpu:
            return None
        if self.library == "cupy":
            with self.computing():
                pooled = sys.modules["cupy"].get_default_memory_pool().free_bytes()
                return int(self.device.mem_info[0] + pooled)
        cuda = sys.modules["torch"].cuda
        pooled = cuda.memory_reserved(self.device) - cuda.memory_allocated(self.device)
        return int(cuda.mem_get_info(self.device)[0] + pooled)

    def block_bytes(self) -> int:
        """Return the size of a row block: it fits a CPU's cache, or a share of a GPU's memory."""
        free = self.free_bytes()
        if free is not None:
            return min(1 << (max(free // 32, 1).bit_length() - 1), 1 << 30)
        # Torch spreads each operation over its threads, and pays more to start one.
        return 1 << (21 if self.library == "torch" else 20)

    def synchronize(self) -> None:
        """Wait until the device has finished its queued work."""
        if self.library == "cupy":
            self.device.synchronize()
        elif self.is_gpu:
            sys.modules["torch"].cuda.synchronize(self.device)


HOST = Place("numpy", "cpu")


def is_device_array(x: object) -> bool:
    """Tell whether x is an array that stays in its own library rather than becoming NumPy."""
    return (
        compat.is_array_api_obj(x)
        and not (compat.is_numpy_array(x) or compat.is_lazy_array(x))
        and compat.is_writeable_array(x)
    )


def place_of(x: object) -> Place:
    """Return where x lives. Lists, tables and files live on the host."""
    if isinstance(x, np.ndarray) or not is_device_array(x):
        return HOST
    return Place(namespace(x).__name__.removeprefix("array_api_compat."), compat.device(x))


def detached(x: Array) -> Array:
    """Return a device array that is dense and outside any autograd graph."""
    if not compat.is_torch_array(x):
        return x
    if x.layout != sys.modules["torch"].strided:
        raise ValueError("Sparse tensors are not supported; pass a scipy.sparse matrix.")
    return x.detach()


def to_host(x: Array) -> Host:
    """Return x as a NumPy array. Every read from a device goes through here."""
    if isinstance(x, np.ndarray) or not is_device_array(x):
        return np.asarray(x)
    if compat.is_torch_array(x):
        x = x.detach().cpu()
        return (x.float() if x.dtype == sys.modules["torch"].bfloat16 else x).numpy()
    return x.get() if compat.is_cupy_array(x) else np.from_dlpack(x)


def _gpu_count(library: str) -> int:
    module = importlib.import_module(library)
    if library == "torch":
        return int(module.cuda.device_count())
    try:
        return int(module.cuda.runtime.getDeviceCount())
    except module.cuda.runtime.CUDARuntimeError:  # no driver, or no card
        return 0


def available_backends() -> dict[str, list[str]]:
    """List the backends that work here, each with its devices.

    Examples
    --------
    >>> from sparseclust import available_backends
    >>> available_backends()["numpy"]
    ['cpu']
    """
    found = {"numpy": ["cpu"]}
    for library, devices in (("torch", ["cpu"]), ("cupy", [])):
        try:
            devices += [f"cuda:{index}" for index in range(_gpu_count(library))]
        except ImportError:
            continue
        if devices:
            found[library] = devices
    return found


def resolve(backend: str | None, device: Any, home: Place) -> Place:
    """Return the place that `backend` and `device` ask for, given that of the data."""
    if backend is not None and (not isinstance(backend, str) or backend not in _INSTALL):
        raise ValueError(f"backend must be None or one of {list(_INSTALL)}; got {backend!r}.")
    if device is None:
        if backend is None or backend == home.library:
            return home
        on_gpu = home.is_gpu and backend != "numpy"
        device = _device_name(home.device) if on_gpu else "cuda" if backend == "cupy" else "cpu"
    elif not isinstance(device, str):
        owner = type(device).__module__.partition(".")[0]
        if owner in _INSTALL:
            backend, device = backend or owner, _device_name(device)
        elif hasattr(sys.modules[owner], "__array_namespace_info__") and backend is None:
            return Place(owner, device)
    kind, _, index = str(device).partition(":")
    if kind not in ("cpu", "cuda") or not (index.isdigit() or not index):
        raise ValueError(
            f"device must be 'cpu', 'cuda', 'cuda:N' or a device object; got {device!r}."
        )
    return _open(backend or _backend_for(kind, home), kind, int(index) if index else None)


def _device_name(device: Any) -> str:
    return f"cuda:{device.id}" if hasattr(device, "id") else str(device)


def _backend_for(kind: str, home: Place) -> str:
    if kind == "cpu":
        return "torch" if home.library == "torch" else "numpy"
    with_gpu = [name for name, devices in available_backends().items() if "cuda:0" in devices]
    if not with_gpu:
        raise ValueError(
            "device='cuda' needs a CUDA GPU and a backend for it, and none works here: "
            "install a CUDA build of torch, or cupy."
        )
    return home.library if home.library in with_gpu else with_gpu[0]


def _open(library: str, kind: str, index: int | None) -> Place:
    try:
        module = importlib.import_module(library)
    except ImportError as error:
        raise ImportError(f"backend={library!r} is not installed: {_INSTALL[library]}.") from error
    if (library, kind) in (("numpy", "cuda"), ("cupy", "cpu")):
        raise ValueError(f"backend={library!r} cannot run on device={kind!r}; use backend='torch'.")
    if kind == "cpu":
        return HOST if library == "numpy" else Place(library, module.device("cpu"))
    count = _gpu_count(library)
    if (index or 0) >= count:
        raise ValueError(
            f"device='cuda:{index or 0}' is not available: {library} sees {count} CUDA GPUs. "
            f"Check the driver, and install a CUDA build of {library}."
        )
    if library == "cupy":
        return Place(library, module.cuda.Device(index))
    index = module.cuda.current_device() if index is None else index
    return Place(library, module.device("cuda", index))
