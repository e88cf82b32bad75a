"""`to_torch()`: the steps and kernels of `predict`, for rows that are one tensor."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._array.device import Array, namespace
from .._data.blocks import Block
from .._data.dataset import Kernel
from .._input.levels import level_numbers
from .._input.schema import Schema
from .._methods.models import Model


@dataclass(frozen=True)
class _Placement:
    """All that a model's kernels ask of a dataset."""

    device: Any
    dtype: str

    def put(self, x: Any) -> Array:
        return self.device.put(x, self.dtype)


@dataclass(frozen=True)
class ModelKernels:
    model: Model
    schema: Schema
    dtype: str
    takes_gaps: bool

    def __post_init__(self) -> None:
        for j, category in self.schema.levelled.items():
            if np.isnan(level_numbers(category)).any():
                raise ValueError(
                    f"Column {self.schema.key(j)!r} is a category of text, which a tensor cannot "
                    "hold. Give its levels numbers, name it in categorical_features, and fit again."
                )

    @property
    def n_columns(self) -> int:
        return self.schema.n_inputs

    def __call__(self, name: str, device: Any) -> Callable[[Array], Array]:
        schema = self.schema
        encoding = (
            schema.encoding(level_numbers) if schema.levelled or schema.missing_codes else None
        )
        prepare = schema.preparation and schema.preparation.on(device, self.dtype, None)
        transform = self.model.transform.on(device, self.dtype)
        kernel = getattr(self.model, name)(_Placement(device, self.dtype))
        kernel = _or_no_label(kernel) if name == "labels" else kernel

        def run(X: Array) -> Array:
            block = Block(encoding(X, None) if encoding else X)
            block = block.with_gaps() if self.takes_gaps else block
            return kernel(transform(prepare(block) if prepare else block))

        return run


def _or_no_label(labels: Kernel) -> Kernel:
    def kernel(block: Block) -> Array:
        xp = namespace(block.Z)
        return xp.where(xp.isfinite(block.row_totals()), xp.astype(labels(block), xp.int64), -1)

    return kernel
