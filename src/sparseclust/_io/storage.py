"""`save` and `load`."""

import zipfile
import zlib
from numbers import Integral
from tokenize import TokenError
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._array.backends import resolve
from .._array.device import HOST, Device
from .._estimators.base import BaseClusterer
from .._estimators.graph import LassoGraphClustering
from .._estimators.papers import METHODS
from . import archive, version1, version2, version3
from .archive import FilePath
from .contents import Contents

VERSION = 3
_FORMAT = "sparseclust"
_READERS = {1: version1.read, 2: version2.read, 3: version3.read}
_ESTIMATORS = {
    kind.__name__: kind for kind in (*(x for x, _ in METHODS.values()), LassoGraphClustering)
}
_OF_A_GRAPH = ("_tree", "_prototypes", "_squares")
_DAMAGE = (
    IndexError,
    zipfile.BadZipFile,
    zlib.error,
    TokenError,
    EOFError,
    OSError,
    KeyError,
    TypeError,
    ValueError,
    AttributeError,
    RuntimeError,
)


def save(model: BaseClusterer, path: FilePath) -> None:
    """Write a fitted estimator to one file, without pickle. A failed write leaves an older file.

    The file holds every fitted attribute, the training rows' labels and memberships included.
    `backend` and `device` are not stored, and `random_state` only if it is an integer.

    Parameters
    ----------
    model : a fitted sparseclust estimator
    path : str or path
        Used exactly as given; `.npz` is the usual ending.
    """
    if type(model) not in _ESTIMATORS.values():
        raise ValueError(
            f"Only sparseclust's own estimators can be saved; got {type(model).__name__}."
        )
    check_is_fitted(model)
    params = model.get_params() | {"backend": None, "device": None}
    if not isinstance(params["random_state"], Integral):
        params["random_state"] = None
    if not isinstance(params["categorical_features"], str | None):
        params["categorical_features"] = list(params["categorical_features"])
    contents = Contents(
        estimator=type(model).__name__,
        params=params,
        attributes={name: value for name, value in vars(model).items() if name.endswith("_")},
        model=model._model,
        clusters=model._clusters,
        schema=model._schema,
        precision=model._precision,
        output_config=getattr(model, "_sklearn_output_config", None),
        difference=model._difference,
        running=model._running,
        graph={name: vars(model)[name] for name in _OF_A_GRAPH if name in vars(model)},
    )
    archive.write(path, {"format": _FORMAT, "version": VERSION} | version3.write(contents))


def load(path: FilePath, backend: str | None = None, device: Any = None) -> BaseClusterer:
    """Read an estimator that `save` wrote, in this release or an earlier one.

    Nothing in the file is executed.

    Parameters
    ----------
    path : str or path
    backend : {"numpy", "torch", "cupy"}, optional
    device : str or device, optional
        These two say where the fitted arrays go, and become the estimator's parameters.

    Returns
    -------
    estimator
        Fitted.
    """
    target = resolve(backend, device, HOST)
    with open(path, "rb") as file:
        try:
            header = archive.read(file)
            if header["format"] != _FORMAT:
                raise KeyError("format")
            is_newer = header["version"] > VERSION
            if not is_newer:
                contents = _READERS[header["version"]](header)
                contents.check()
                model = _ESTIMATORS[contents.estimator](**contents.params)
        except _DAMAGE as error:
            raise ValueError(f"{path} is damaged, or is not a sparseclust model.") from error
    if is_newer:
        raise ValueError(
            f"{path} has format version {header['version']}, which is newer than this release "
            f"reads ({VERSION}). Upgrade sparseclust."
        )
    model.__dict__.update(
        {name: _placed(value, target) for name, value in contents.attributes.items()},
        _model=contents.model,
        _clusters=contents.clusters,
        _schema=contents.schema,
        _precision=contents.precision,
        _difference=contents.difference,
        _running=contents.running,
        **contents.graph,
    )
    if contents.output_config:
        model.set_output(**contents.output_config)
    return model.set_params(backend=backend, device=device)


def _placed(value: Any, device: Device) -> Any:
    if not isinstance(value, np.ndarray) or value.dtype.kind == "O":
        return value
    is_float = value.dtype.kind == "f"
    return device.put(value, min(value.dtype.name, device.widest) if is_float else value.dtype.name)
