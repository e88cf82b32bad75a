"""The fitted score: a small network that predicts a candidate's ARI from its measures.

`score.json` holds its numbers, and `bench/train_score.py` and `train_long.py` fit them.
"""

import numpy as np
from scipy.special import softmax

from .._array.device import Host
from . import config, networks
from .measures import Measured, Measures

_LIKELIHOODS = ("dependence", "shape", "separation")


def predicted(measured: Measured) -> Host:
    """Groups that the measures cannot see lead by the whole range of the ARI."""
    return networks.shipped("score")(inputs(measured)) + measured.is_beyond_sample


def inputs(measured: Measured) -> Measures:
    return with_shortfalls(measured.measures | {"pool": measured.agreement.mean(axis=1)})


def with_shortfalls(measures: Measures) -> Measures:
    """Return each candidate's measures, and how far each falls short of the best."""
    measures = dict(measures)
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
