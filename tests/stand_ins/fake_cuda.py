"""CPU tensors that say they are on cuda:0, and refuse what a CUDA tensor refuses."""

from contextlib import contextmanager
from types import SimpleNamespace
from unittest import mock

import numpy as np
import torch
from torch.utils._pytree import tree_leaves, tree_map_only

FACTORIES = ["arange", "as_tensor", "asarray", "empty", "full", "ones", "tensor", "zeros"]
PRODUCTS = {"__matmul__", "__rmatmul__", "bmm", "matmul", "mm"}
TAKE_HOST_OPERANDS = {"__getitem__", "__setitem__", "copy_"}


class CudaTensor(torch.Tensor):
    """A tensor whose every operation is checked, and gives another like it."""

    device = torch.device("cuda", 0)
    is_cuda = True

    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        name = function.__name__
        kwargs = kwargs or {}
        if name in ("numpy", "__array__"):
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        if name not in TAKE_HOST_OPERANDS and any(map(_is_on_host, tree_leaves((args, kwargs)))):
            raise RuntimeError(f"{name}: expected all tensors to be on the same device")
        with torch._C.DisableTorchFunctionSubclass():
            if name == "cpu":
                return args[0].as_subclass(torch.Tensor).clone()
            if name in PRODUCTS:
                args = _factors(args)
            return tree_map_only(torch.Tensor, _as_cuda, function(*args, **kwargs))


def _is_on_host(x):
    """Tell whether x is a host array. One with no dimensions counts as a number."""
    return type(x) in (torch.Tensor, np.ndarray) and x.ndim > 0


def _is_cuda(device):
    return device is not None and torch.device(device).type == CudaTensor.device.type


def _as_cuda(x):
    if CudaTensor.device.type != "cuda" and x.dtype == torch.float64:
        raise TypeError("This device has no float64.")
    return x if type(x) is CudaTensor else x.as_subclass(CudaTensor)


def _factors(args):
    """Return the operands of a matrix product as CUDA would read them."""
    if not args[0].is_floating_point():
        raise RuntimeError("addmm_cuda is not implemented for integers")
    if args[0].dtype == torch.float32 and torch.backends.cuda.matmul.fp32_precision == "tf32":
        return [_round_to_tf32(x) for x in args]
    return args


def _round_to_tf32(x):
    """Round away the last 13 of float32's 23 bits of fraction."""
    step = 1 << 13
    bits = x.contiguous().view(torch.int32)
    return ((bits + step // 2) & -step).view(torch.float32)


def _placing(factory):
    """Return a function that makes tensors like `factory`, on cuda too."""

    def make(*args, device=None, **kwargs):
        if _is_cuda(device):
            return _as_cuda(factory(*args, **kwargs).clone())
        return factory(*args, device=device, **kwargs)

    return make


def _moving(to):
    """Return a `Tensor.to` that moves to and from cuda too."""

    def move(self, *args, **kwargs):
        if not (args and isinstance(args[0], torch.device | str)):
            return to(self, *args, **kwargs)
        moved = to(self.as_subclass(torch.Tensor), "cpu", *args[1:], **kwargs | {"copy": True})
        return _as_cuda(moved) if _is_cuda(args[0]) else moved

    return move


class _SparseOnCuda:
    """The products of a CSR tensor, which cannot be of a subclass."""

    def __init__(self, matrix):
        self._matrix = matrix

    def t(self):
        return _SparseOnCuda(self._matrix.t())

    def __matmul__(self, other):
        if _is_on_host(other):
            raise RuntimeError("matmul: expected all tensors to be on the same device")
        return _as_cuda(self._matrix @ other.cpu())


def _sparse(factory):
    def make(*args, **kwargs):
        if type(args[0]) is not CudaTensor:
            return factory(*args, **kwargs)
        return _SparseOnCuda(factory(*(x.cpu() for x in args[:3]), *args[3:], **kwargs))

    return make


def install():
    """Make torch report one GPU, and put tensors on it when asked."""
    for name in FACTORIES:
        setattr(torch, name, _placing(getattr(torch, name)))
    torch.Tensor.to = _moving(torch.Tensor.to)
    torch.sparse_csr_tensor = _sparse(torch.sparse_csr_tensor)
    from_dlpack = torch.from_dlpack
    torch.from_dlpack = lambda x: _as_cuda(from_dlpack(x))  # Only CuPy's arrays come this way.

    # Autocast for cuda can then be switched on, though it leaves these tensors alone.
    torch.cuda.amp.common.amp_definitely_not_available = lambda: False
    torch.cuda.device_count = lambda: 1
    torch.cuda.current_device = lambda: 0
    torch.accelerator.synchronize = lambda device=None: None
    torch.cuda.mem_get_info = lambda device=None: (78 << 30, 80 << 30)
    torch.cuda.reset_peak_memory_stats = lambda device=None: None
    for name in ("max_memory_allocated", "memory_allocated", "memory_reserved"):
        setattr(torch.cuda, name, lambda device=None: 0)


@contextmanager
def posing_as(kind):
    """Let the same tensors report an "mps" or "xpu" device, which has no float64."""
    gpu = getattr(torch, kind)
    patched = {
        "device_count": lambda: 1,
        "current_device": lambda: 0,
        "mem_get_info": lambda device=None: (8 << 30, 16 << 30),
        "memory_reserved": lambda device=None: 0,
        "memory_allocated": lambda device=None: 0,
        "get_device_properties": lambda device=None: SimpleNamespace(has_fp64=False),
        "recommended_max_memory": lambda: 8 << 30,
        "current_allocated_memory": lambda: 0,
    }
    own = {name: x for name, x in patched.items() if hasattr(gpu, name)}
    with (
        mock.patch.multiple(gpu, **own),
        mock.patch.object(CudaTensor, "device", torch.device(kind, 0)),
    ):
        yield
