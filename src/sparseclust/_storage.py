"""Fitted models in one `.npz` file, without pickle.

The entry `header` is JSON: the format's name and version, the estimator's name, and its
parameters and state. Each array in it is replaced by {"array": name of another entry}.
"""

import json
import math
import os
import tempfile
import zipfile
import zlib
from dataclasses import fields, is_dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ._backend import HOST, Host, Place, resolve, to_host
from ._base import BaseClusterer
from ._mixture.model import MixtureModel
from ._model import Clusters
from ._papers import METHODS
from ._rows.frame import Frame
from ._weighted.memberships import Fuzzy, Hard, Possibilistic
from ._weighted.model import WeightedModel

VERSION = 1
_FORMAT = "sparseclust"
_ESTIMATORS = {kind.__name__: kind for kind, _ in METHODS.values()}
_RECORDS = {
    kind.__name__: kind
    for kind in (Clusters, Frame, Fuzzy, Hard, MixtureModel, Possibilistic, WeightedModel)
}
_PRIVATE = ("_model", "_clusters", "_precision")
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    KeyError,
    TypeError,
    ValueError,
    AttributeError,
    RuntimeError,
)


def save(model: BaseClusterer, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to exactly this path. A failed write leaves an older file intact.

    The file holds every fitted attribute, the training rows' labels and memberships included.
    `backend` and `device` are not stored, and `random_state` only if it is an integer.
    """
    if type(model) not in _ESTIMATORS.values():
        raise ValueError(
            f"Only sparseclust's own estimators can be saved; got {type(model).__name__}."
        )
    check_is_fitted(model)
    params = model.get_params() | {"backend": None, "device": None}
    if not isinstance(params["random_state"], Integral):
        params["random_state"] = None
    state = {name: x for name, x in vars(model).items() if name.endswith("_") or name in _PRIVATE}
    if config := getattr(model, "_sklearn_output_config", None):
        state["_sklearn_output_config"] = config
    arrays: dict[str, Any] = {}
    header = {"format": _FORMAT, "version": VERSION, "estimator": type(model).__name__}
    header |= {"params": _encode(params, arrays), "state": _encode(state, arrays)}
    target = Path(path).resolve()
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(folder, target.name)
        with draft.open("wb") as file:
            np.savez_compressed(file, header=json.dumps(header), **arrays)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)


def load(
    path: str | os.PathLike[str], backend: str | None = None, device: Any = None
) -> BaseClusterer:
    """Read an estimator that `save` wrote. Nothing in the file is executed.

    Fitted arrays are NumPy's unless `backend` or `device` is given; those also become the
    estimator's parameters.
    """
    place = resolve(backend, device, HOST)
    with open(path, "rb") as file:
        try:
            with np.load(file, allow_pickle=False) as archive:
                if archive.zip.testzip() is not None:
                    raise zipfile.BadZipFile("A checksum does not match.")
                arrays = dict(archive)
            header = json.loads(arrays["header"].item())
            if header["format"] != _FORMAT:
                raise KeyError("format")
            if header["version"] <= VERSION:
                return _restore(header, arrays, place).set_params(backend=backend, device=device)
        except _DAMAGE as error:
            raise ValueError(f"{path} is damaged, or is not a sparseclust model.") from error
    raise ValueError(
        f"{path} has format version {header['version']}, which is newer than this release reads "
        f"({VERSION}). Upgrade sparseclust."
    )


def _restore(header: dict[str, Any], arrays: dict[str, Host], place: Place) -> BaseClusterer:
    model = _ESTIMATORS[header["estimator"]](**_decode(header["params"], arrays))
    state = _decode(header["state"], arrays)
    c, p = state["_clusters"].means.shape
    if state["_model"].centers.shape != (c, state["_model"].frame.width) or state[
        "_clusters"
    ].support.shape != (p,):
        raise ValueError("The stored arrays do not fit together.")
    for name, value in state.items():
        if name.endswith("_") and isinstance(value, np.ndarray) and value.dtype.kind != "O":
            value = place.put(
                value,
                min(value.dtype.name, place.widest)
                if value.dtype.kind == "f"
                else value.dtype.name,
            )
        setattr(model, name, value)
    return model


def _encode(value: Any, arrays: dict[str, Any]) -> Any:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real):
        return float(value) if math.isfinite(value) else {"float": str(float(value))}
    if isinstance(value, dict):
        return {"items": [[key, _encode(x, arrays)] for key, x in value.items()]}
    if is_dataclass(value):
        content = {
            field.name: _encode(getattr(value, field.name), arrays) for field in fields(value)
        }
        return {"record": type(value).__name__, "fields": content}
    array = to_host(value)
    if array.dtype.kind == "O":
        return {"objects": array.tolist()}
    arrays[name := f"array{len(arrays)}"] = array
    return {"array": name}


def _decode(value: Any, arrays: dict[str, Host]) -> Any:
    match value:
        case {"array": name}:
            return arrays[name]
        case {"float": text}:
            return float(text)
        case {"objects": items}:
            return np.array(items, dtype=object)
        case {"items": pairs}:
            return {key: _decode(x, arrays) for key, x in pairs}
        case {"record": kind, "fields": content}:
            return _RECORDS[kind](**{name: _decode(x, arrays) for name, x in content.items()})
    return value
