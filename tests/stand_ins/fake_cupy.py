"""A `cupy` over NumPy, which the library reaches through the real `array_api_compat.cupy`.

It refuses host arrays as operands and implicit conversion, returns 0-d arrays and never scalars,
has an unhashable Device, has no subnormal float32, and returns NaN where NumPy's linalg raises.
"""

import inspect
import sys
from types import ModuleType, SimpleNamespace

import numpy as np
from scipy import sparse

from . import cupy_signatures

TAKE_NO_ARRAYS = {"broadcast_shapes", "isdtype", "issubdtype", "result_type"}
LEFT_OUT = {"__array_namespace_info__", "char", "core", "ctypeslib", "f2py", "testing"}
ATTRIBUTES = ["T", "dtype", "mT", "ndim", "shape", "size"]
ARITHMETIC = ["add", "and", "matmul", "mul", "or", "pow", "sub", "truediv"]
METHODS = [
    "astype",
    "copy",
    *(f"__{name}__" for name in ("abs", "invert", "neg", "getitem", "setitem")),
    *(f"__{name}__" for name in ("eq", "ge", "gt", "le", "lt", "ne")),
    *(f"__{form}{name}__" for name in ARITHMETIC for form in ("", "r", "i")),
]


class Device:
    """A GPU, which can be compared but not hashed."""

    __module__ = "cupy.cuda.device"
    __hash__ = None
    mem_info = (78 << 30, 80 << 30)

    def __init__(self, device=None):
        self.id = 0 if device is None else int(device)

    def __int__(self):
        return self.id

    def __eq__(self, other):
        return isinstance(other, Device) and self.id == other.id

    def __enter__(self):
        return self

    def __exit__(self, *error):
        pass

    def synchronize(self):
        pass


class ndarray:
    """A NumPy array in hiding. `install` adds the ATTRIBUTES and METHODS."""

    __array_ufunc__ = None
    __hash__ = None

    def __init__(self, values):
        self._values = values

    @property
    def device(self):
        return Device(0)

    def get(self):
        return self._values.copy()

    def __array__(self, *args, **kwargs):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def __bool__(self):
        return bool(self._values)

    def __int__(self):
        return int(self._values)

    def __float__(self):
        return float(self._values)

    def __len__(self):
        return len(self._values)

    def __dlpack__(self, **kwargs):
        return self._values.__dlpack__()

    def __dlpack_device__(self):
        return self._values.__dlpack_device__()


def asarray(a, dtype=None):
    """Upload a copy of host data. This is the one function that takes it."""
    if isinstance(a, ndarray):
        return a.astype(a.dtype if dtype is None else dtype, copy=False)
    return ndarray(np.array(a, dtype))


def from_dlpack(array):
    return ndarray(np.from_dlpack(array))


class csr_matrix:
    """SciPy's, on the device."""

    has_canonical_format = True

    def __init__(self, arrays, shape):
        self.data, self.indices, self.indptr = arrays
        self.shape = shape
        self._matrix = sparse.csr_array(_unwrap(arrays), shape)

    def tocsr(self):
        return self

    @property
    def T(self):
        other = self._matrix.T.tocsr()
        return csr_matrix(_wrap((other.data, other.indices, other.indptr)), other.shape)

    def __matmul__(self, other):
        return _wrap(self._matrix @ _unwrap(other))


def _unwrap(x):
    """Turn an argument into NumPy's, refusing any that is on the host already."""
    if isinstance(x, np.ndarray):
        raise TypeError("Unsupported type <class 'numpy.ndarray'>")
    if isinstance(x, list | tuple):
        return type(x)(map(_unwrap, x))
    return x._values if isinstance(x, ndarray) else x


def _wrap(x):
    """Put a result of NumPy's on the device, scalars too."""
    if isinstance(x, tuple | list):
        return tuple(map(_wrap, x))
    return ndarray(np.asarray(x)) if isinstance(x, np.ndarray | np.generic) else x


def _flushed(x):
    """CuPy compiles its kernels with -ftz, which takes a subnormal float32 for 0."""
    if getattr(x, "dtype", None) != np.float32:
        return x
    is_subnormal = (x != 0) & (np.abs(x) < np.finfo(np.float32).tiny)
    return np.where(is_subnormal, np.float32(0), x) if is_subnormal.any() else x


def _on_device(function, signature=None):
    """Return NumPy's function for device arrays, taking only what `signature` takes."""

    def call(*args, **kwargs):
        if signature is not None:
            signature(*args, **kwargs)
        args = _unwrap(args)
        kwargs = {name: _unwrap(x) for name, x in kwargs.items()}
        with np.errstate(all="ignore"):
            try:
                return _wrap(_flushed(function(*args, **kwargs)))
            except np.linalg.LinAlgError:
                return _wrap(np.full_like(args[0], np.nan))

    call.__name__ = function.__name__
    return call


def _barred(name):
    """Return a function that can be imported, as array_api_compat does, but not called."""

    def call(*args, **kwargs):
        raise NotImplementedError(f"Check {name} against CuPy, and add it to cupy_signatures.py.")

    return call


def _forwarded(name):
    return property(lambda self: _wrap(getattr(self._values, name)))


def _mirror(module_name, original, signatures):
    """Return a module with the public names of one of NumPy's."""
    module = ModuleType(module_name)
    for name in set(original.__all__) - LEFT_OUT:
        x = getattr(original, name)
        if name in signatures or isinstance(x, np.ufunc):
            x = _on_device(x, signatures.get(name))
        elif callable(x) and not inspect.isclass(x) and name not in TAKE_NO_ARRAYS:
            x = _barred(f"{module_name}.{name}")
        setattr(module, name, x)
    return module


def install():
    """Make `import cupy` give the stand-in, with one GPU."""
    for name in ATTRIBUTES:
        setattr(ndarray, name, _forwarded(name))
    for name in METHODS:
        setattr(ndarray, name, _on_device(getattr(np.ndarray, name)))

    runtime = SimpleNamespace(getDeviceCount=lambda: 1, CUDARuntimeError=RuntimeError)
    pool = SimpleNamespace(
        free_bytes=lambda: 0, total_bytes=lambda: 0, free_all_blocks=lambda: None
    )
    cupy = _mirror("cupy", np, cupy_signatures.MAIN)
    cupy.__version__ = "14.2.0"
    cupy.linalg = _mirror("cupy.linalg", np.linalg, cupy_signatures.LINALG)
    cupy.fft = _mirror("cupy.fft", np.fft, {})
    cupy.cuda = SimpleNamespace(Device=Device, runtime=runtime)
    cupy.ndarray = ndarray
    cupy.asarray = asarray
    cupy.from_dlpack = from_dlpack
    cupy.get_default_memory_pool = lambda: pool
    sys.modules["cupy"] = cupy
    sys.modules["cupy.linalg"] = cupy.linalg
    sys.modules["cupy.fft"] = cupy.fft
    sys.modules["cupy.cuda.device"] = cupy.cuda
    sys.modules["cupyx.scipy.sparse"] = SimpleNamespace(
        csr_matrix=csr_matrix, issparse=lambda x: isinstance(x, csr_matrix)
    )
    compute_types = {"float32": 1}
    sys.modules["cupy._core._routines_linalg"] = SimpleNamespace(
        COMPUTE_TYPE_DEFAULT=1,
        COMPUTE_TYPE_TF32=6,
        get_compute_type=compute_types.get,
        set_compute_type=compute_types.__setitem__,
    )
