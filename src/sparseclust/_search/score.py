"""The fitted score: a small network that predicts a candidate's ARI from its features."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from .._array.device import Host
from . import networks
from .features import Features

TEMPERATURE = 0.04  # of ARI: the score's error, within which candidates share the vote
DISTINCT = 0.7  # the ARI below which a grouping is an alternative
_ALTERNATIVE_TEMPERATURE = 0.1  # flatter, since a user who asks for more doubts the score
_SAME = 0.99  # the ARI from which two partitions are one, and the plainer model is taken
_SIMILAR = 0.94  # the same, for a plainer model that also scores about as well
_AS_WELL = 0.005  # of predicted ARI
_LIKELIHOODS = ("dependence", "shape", "separation", "own separation", "class likelihood")


class Choice(NamedTuple):
    position: int
    certainty: float  # its expected ARI


def predicted(inputs: Features) -> Host:
    return networks.shipped("score")(inputs)


def with_shortfalls(features: Features) -> Features:
    """Return each candidate's features, and how far each falls short of the best."""
    features = dict(features)
    for name in (name for name in _LIKELIHOODS if name in features):
        nats = np.maximum(np.sinh(features[name]), 0)
        features[f"{name} share"] = nats / (nats.max() + 1)
    return features | {f"{name} shortfall": x - x.max() for name, x in features.items()}


def rank(scores: Host, inputs: Features, agreement: Host, plainness: Host, n: int) -> list[Choice]:
    """Return up to n candidates that group the rows differently, best first.

    Each candidate may be the true grouping, with a chance that rises with its score. The winner
    has the highest expected ARI, and each alternative adds most to that of the best so far.
    """
    chosen: list[Choice] = []
    # Many starts that end alike are some evidence, but not that of so many votes.
    copies = np.log((agreement >= _SIMILAR).sum(axis=1)) / 2
    covered = np.full(len(scores), -1.0)
    while len(chosen) < n and (is_open := covered < DISTINCT).any():
        chances = softmax(scores / (_ALTERNATIVE_TEMPERATURE if chosen else TEMPERATURE) - copies)
        best = np.where(is_open, np.maximum(agreement, covered) @ chances, -np.inf).argmax()
        # Another reading is scored on other values, so it must win by other groups.
        is_likelier = inputs["other reading"] < inputs["other reading"][best]
        scores_as_well = is_likelier | (scores >= scores[best] - _AS_WELL)
        is_similar = (agreement[best] >= _SIMILAR) & scores_as_well
        is_as_good = is_open & (is_similar | (agreement[best] >= _SAME))
        plainest = int(np.where(is_as_good, plainness, np.inf).argmin())
        chosen.append(Choice(plainest, float(agreement[plainest] @ chances)))
        covered = np.maximum(covered, agreement[plainest])
    return chosen
