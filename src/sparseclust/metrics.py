"""Agreement between two labelings, and validity of a fuzzy partition, on any backend."""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn import metrics

from ._array.device import Host, to_host
from ._explain.validity import partition_coefficient, partition_entropy, xie_beni

__all__ = [
    "accuracy_rate",
    "jaccard_index",
    "partition_coefficient",
    "partition_entropy",
    "report",
    "xie_beni",
]


def accuracy_rate(labels_true: Any, labels_pred: Any) -> float:
    """Return the share of rows that agree under the best one-to-one matching of labels.

    Examples
    --------
    >>> accuracy_rate([0, 0, 1, 1], [1, 1, 0, 2])
    0.75
    """
    table = metrics.cluster.contingency_matrix(*_pair(labels_true, labels_pred))
    return float(table[linear_sum_assignment(table, maximize=True)].sum() / table.sum())


def jaccard_index(labels_true: Any, labels_pred: Any) -> float:
    """Return the pairs of rows that both labelings join, as a share of those that either joins.

    It is 1 if neither joins any.

    Examples
    --------
    >>> jaccard_index([0, 0, 1, 1], [1, 1, 0, 2])
    0.5
    """
    pairs = metrics.pair_confusion_matrix(*_pair(labels_true, labels_pred))
    either = pairs.sum() - pairs[0, 0]
    return float(pairs[1, 1] / either) if either else 1.0


def report(labels_true: Any, labels_pred: Any) -> dict[str, float]:
    """Return the papers' five measures, under their abbreviations.

    AR is the accuracy rate, RI the Rand index, NMI the normalised mutual information, JI the
    Jaccard index and FMI the Fowlkes-Mallows index.

    Examples
    --------
    >>> report([0, 0, 1, 1], [1, 1, 0, 0])
    {'AR': 1.0, 'RI': 1.0, 'NMI': 1.0, 'JI': 1.0, 'FMI': 1.0}
    """
    pair = _pair(labels_true, labels_pred)
    measures = {
        "AR": accuracy_rate,
        "RI": metrics.rand_score,
        "NMI": metrics.normalized_mutual_info_score,
        "JI": jaccard_index,
        "FMI": metrics.fowlkes_mallows_score,
    }
    return {name: float(measure(*pair)) for name, measure in measures.items()}


def _pair(labels_true: Any, labels_pred: Any) -> tuple[Host, Host]:
    true, pred = to_host(labels_true), to_host(labels_pred)
    if true.ndim != 1 or true.shape != pred.shape or not true.size:
        raise ValueError(
            f"Labels must be 1-D, of one length and not empty; got {true.shape}, {pred.shape}."
        )
    if any(x.dtype.kind == "f" and np.isnan(x).any() for x in (true, pred)):
        raise ValueError("Labels contain NaN; leave out the rows that have none.")
    return np.unique(true, return_inverse=True)[1], np.unique(pred, return_inverse=True)[1]
