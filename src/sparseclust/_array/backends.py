"""From the parameters `backend` and `device` to a `Device`."""

import importlib
import sys
from typing import Any

from .device import HOST, Device

_INSTALL = {
    "numpy": "install numpy",
    "torch": "install torch, or sparseclust's 'torch' extra",
    "cupy": "install cupy-cuda12x or cupy-cuda13x, whichever matches your CUDA version",
}


_GPUS = ("cuda", "mps", "xpu")


def _gpu_count(library: str, kind: str) -> int:
    module = importlib.import_module(library)
    if library == "torch":
        return int(getattr(module, kind).device_count())
    if kind != "cuda":
        return 0
    try:
        return int(module.cuda.runtime.getDeviceCount())
    except module.cuda.runtime.CUDARuntimeError:  # no driver, or no card
        return 0


def available_backends() -> dict[str, list[str]]:
    """List the backends that work here, each with its devices.

    Returns
    -------
    dict of str to list of str
        From "numpy", "torch" and "cupy" to names that `device` takes.

    Examples
    --------
    >>> from sparseclust import available_backends
    >>> available_backends()["numpy"]
    ['cpu']
    """
    found = {"numpy": ["cpu"]}
    for library, devices in (("torch", ["cpu"]), ("cupy", [])):
        try:
            devices += [f"{kind}:{i}" for kind in _GPUS for i in range(_gpu_count(library, kind))]
        except ImportError:
            continue
        if devices:
            found[library] = devices
    return found


def resolve(backend: str | None, device: Any, origin: Device) -> Device:
    """Return the device that `backend` and `device` ask for, given that of the data."""
    if backend is not None and (not isinstance(backend, str) or backend not in _INSTALL):
        raise ValueError(f"backend must be None or one of {list(_INSTALL)}; got {backend!r}.")
    if device is None:
        if backend is None or backend == origin.library:
            return origin
        on_gpu = origin.is_gpu and backend != "numpy"
        device = _device_name(origin.handle) if on_gpu else "cuda" if backend == "cupy" else "cpu"
    elif not isinstance(device, str):
        owner = type(device).__module__.partition(".")[0]
        if owner in _INSTALL:
            backend, device = backend or owner, _device_name(device)
        elif hasattr(sys.modules[owner], "__array_namespace_info__") and backend is None:
            return Device(owner, device)
    kind, _, index = str(device).partition(":")
    if kind not in ("cpu", *_GPUS) or not (index.isdigit() or not index):
        raise ValueError(
            f"device must be 'cpu', 'cuda', 'cuda:N', 'mps', 'xpu' or a device object; "
            f"got {device!r}."
        )
    return _open(backend or _backend_for(kind, origin), kind, int(index) if index else None)


def _device_name(device: Any) -> str:
    return f"cuda:{device.id}" if hasattr(device, "id") else str(device)


def _backend_for(kind: str, origin: Device) -> str:
    if kind == "cpu":
        return "torch" if origin.library == "torch" else "numpy"
    if kind != "cuda":
        return "torch"
    with_gpu = [name for name, devices in available_backends().items() if "cuda:0" in devices]
    if not with_gpu:
        raise ValueError(
            "device='cuda' needs a CUDA GPU and a backend for it, and none works here: "
            "install a CUDA build of torch, or cupy."
        )
    return origin.library if origin.library in with_gpu else with_gpu[0]


def _open(library: str, kind: str, index: int | None) -> Device:
    try:
        module = importlib.import_module(library)
    except ImportError as error:
        raise ImportError(f"backend={library!r} is not installed: {_INSTALL[library]}.") from error
    if library != "torch" and (library, kind) not in (("numpy", "cpu"), ("cupy", "cuda")):
        raise ValueError(f"backend={library!r} cannot run on device={kind!r}; use backend='torch'.")
    if kind == "cpu":
        return HOST if library == "numpy" else Device(library, module.device("cpu"))
    count = _gpu_count(library, kind)
    if (index or 0) >= count:
        raise ValueError(
            f"device='{kind}:{index or 0}' is not available: {library} sees {count} such GPUs. "
            f"Check the driver, and install a {kind.upper()} build of {library}."
        )
    if library == "cupy":
        return Device(library, module.cuda.Device(index))
    if index is None:
        index = 0 if kind == "mps" else getattr(module, kind).current_device()
    return Device(library, module.device(kind, index))
