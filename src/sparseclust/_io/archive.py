"""One `.npz` file without pickle: a JSON `header`, whose arrays are entries of their own.

A value in the header is a JSON scalar or list of them, or a tagged object: {"array": entry},
{"float": "inf"}, {"objects": [...]} for an array of names, or
{"items": [[key, value], ...]} for a dict.
"""

import glob
import io
import json
import math
import os
import time
import uuid
import zipfile
from contextlib import suppress
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from .._array.device import Host, to_host

FilePath: TypeAlias = str | os.PathLike[str]

_ABANDONED = 600  # seconds, after which no save is still writing a draft


def write(path: FilePath, header: dict[str, Any]) -> None:
    """Replace the file at exactly this path, or leave it as it was."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"{path} exists and is not a regular file, so it is not replaced.")
    arrays: dict[str, Any] = {}
    text = json.dumps({name: _encode(value, arrays) for name, value in header.items()})
    packed = io.BytesIO()
    np.savez_compressed(packed, header=text, **arrays)
    # The draft exists only while its bytes are written. If that is killed, the next save clears up.
    prefix = f".{target.name[:64]}."
    for stale in target.parent.glob(f"{glob.escape(prefix)}*.draft"):
        with suppress(FileNotFoundError):
            if time.time() - stale.stat().st_mtime > _ABANDONED:
                stale.unlink()
    draft = target.with_name(f"{prefix}{uuid.uuid4().hex}.draft")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            file.write(packed.getbuffer())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def read(file: Any) -> dict[str, Any]:
    """Return the header of an open file, with its arrays in place."""
    with zipfile.ZipFile(file) as archive:
        if archive.testzip() is not None:
            raise zipfile.BadZipFile("A checksum does not match.")
        arrays = {
            x.filename.removesuffix(".npy"): _read_array(archive, x) for x in archive.infolist()
        }
    header = json.loads(arrays["header"].item())
    return {name: _decode(value, arrays) for name, value in header.items()}


def _read_array(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Host:
    with archive.open(entry) as file:
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        # NumPy would allocate whatever the header declares.
        if math.prod(shape) * dtype.itemsize > entry.file_size:
            raise ValueError(f"{entry.filename} declares more than it holds.")
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)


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
    if isinstance(value, list) and all(np.isscalar(x) for x in value):
        return [_encode(x, arrays) for x in value]
    array = to_host(value)
    if array.dtype.kind == "O":
        return {"objects": array.tolist()}
    name = f"array{len(arrays)}"
    arrays[name] = array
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
        case dict():
            return {key: _decode(x, arrays) for key, x in value.items()}
    return value
