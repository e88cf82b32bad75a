"""The fitted score: a small network that predicts a candidate's ARI from its measures.

`score.json` holds its numbers, and `bench/train_score.py` fits them.
"""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from .._array.device import Host
from . import config
from .measures import Measured

_LIKELIHOODS = ("dependence", "shape", "separation")


@dataclass(frozen=True)
class Network:
    """One hidden layer of rectified units."""

    inputs: list[str]
    hidden: Host  # (inputs, units)
    bias: Host  # (units,)
    output: Host  # (units,)

    def __call__(self, measured: Measured) -> Host:
        named = inputs(measured)
        X = np.column_stack([named[name] for name in self.inputs])
        return np.maximum(X @ self.hidden + self.bias, 0) @ self.output

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        hidden = np.array(list(fields["hidden"].values()))
        return cls(
            list(fields["hidden"]), hidden, np.array(fields["bias"]), np.array(fields["output"])
        )


@cache
def shipped() -> Network:
    return Network.from_fields(json.loads(files(__package__).joinpath("score.json").read_text()))


def inputs(measured: Measured) -> dict[str, Host]:
    """Return each candidate's measures, and how far each falls short of the pool's best."""
    measures = measured.measures | {"pool": measured.agreement.mean(axis=1)}
    for name in _LIKELIHOODS:
        nats = np.maximum(np.sinh(measures[name]), 0)
        measures[f"{name} share"] = nats / (nats.max() + 1)
    return measures | {f"{name} shortfall": x - x.max() for name, x in measures.items()}


def measure_behind(name: str) -> str:
    """Return the measure that an input is made from."""
    return name.removesuffix(" shortfall").removesuffix(" share")


def rank(scores: Host, agreement: Host, n: int, eligible: Host | bool = True) -> list[int]:
    """Return up to n candidates that group the rows differently, best first.

    Each candidate may be the true grouping, with a chance that rises with its score. The winner
    has the highest expected ARI, and each alternative adds most to that of the best so far.
    """
    chosen: list[int] = []
    covered = np.full(len(scores), -1.0)
    while len(chosen) < n and (eligible & (covered < config.DISTINCT)).any():
        temperature = config.ALTERNATIVE_TEMPERATURE if chosen else config.TEMPERATURE
        expected = np.maximum(agreement, covered) @ softmax(scores / temperature)
        open_to_choice = eligible & (covered < config.DISTINCT)
        best = np.where(open_to_choice, expected, -np.inf).argmax()
        similar = (agreement[best] >= config.SIMILAR) & (scores >= scores[best] - config.AS_WELL)
        chosen.append(int(np.argmax(open_to_choice & (similar | (agreement[best] >= config.SAME)))))
        covered = np.maximum(covered, agreement[chosen[-1]])
    return chosen
