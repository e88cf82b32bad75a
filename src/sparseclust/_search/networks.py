"""Small fitted networks, whose numbers are package data. The commands in `bench/` refit them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from .._array.device import Host


@dataclass(frozen=True)
class Network:
    """One hidden layer of rectified units."""

    inputs: list[str]
    hidden: Host  # (inputs, units)
    bias: Host  # (units,)
    output: Host  # (units,)

    def __call__(self, named: Mapping[str, Host | float]) -> Host:
        X = np.column_stack([named[name] for name in self.inputs])
        return np.maximum(X @ self.hidden + self.bias, 0) @ self.output

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        hidden = np.array(list(fields["hidden"].values()))
        return cls(
            list(fields["hidden"]), hidden, np.array(fields["bias"]), np.array(fields["output"])
        )


@cache
def shipped(name: str) -> Network:
    return Network.from_fields(json.loads(Path(__file__).with_name(f"{name}.json").read_text()))
