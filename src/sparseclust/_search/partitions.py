"""Comparing partitions (s, n) of the same rows."""

import numpy as np

from .._array.device import Host
from .._array.ops import one_hot

_VALUES_AT_ONCE = 1 << 20


def distinct(labels: Host) -> tuple[Host, Host]:
    """Return the first of each set of equal partitions, and each partition's set."""
    seen: dict[bytes, int] = {}
    sets = []
    for row in labels:
        first = np.full(int(row.max()) + 1, len(row))
        first[row[::-1]] = np.arange(len(row))[::-1]
        sets.append(seen.setdefault(first[row].tobytes(), len(seen)))
    return np.unique(sets, return_index=True)[1], np.array(sets)


def agreement(a: Host, b: Host, c: int) -> Host:
    """Return the adjusted Rand index of each partition in a with each in b."""
    n = a.shape[1]
    size = max(_VALUES_AT_ONCE // (c * n), 1)
    parts_b = [b[start : start + size] for start in range(0, len(b), size)]
    parts_a = [a[start : start + size] for start in range(0, len(a), size)]
    together = np.block([[_together(x, y, c) for y in parts_b] for x in parts_a])
    pairs_a = np.array([_pairs(row, c) for row in a])[:, None]
    pairs_b = np.array([_pairs(row, c) for row in b])
    chance = pairs_a * pairs_b / max(n * (n - 1), 1)
    room = (pairs_a + pairs_b) / 2 - chance
    return np.where(room > 1e-9, (together - chance) / np.maximum(room, 1e-9), 1)


def first_best(scores: Host, tie: float = 1e-5) -> int:
    """Return the first of the scores that tie for the best, so that rounding cannot choose."""
    top = scores.max()
    return int(np.argmax(scores >= top - tie * abs(top)))


def _together(a: Host, b: Host, c: int) -> Host:
    """Count the ordered pairs of rows that a partition in a and one in b both join."""
    like = np.empty(0, np.float32)
    n = a.shape[1]
    both = one_hot(a, c, like).reshape(-1, n) @ one_hot(b, c, like).reshape(-1, n).T
    both *= both - 1
    return both.reshape(len(a), c, -1).sum(axis=1, dtype=float).reshape(len(a), -1, c).sum(axis=2)


def _pairs(labels: Host, c: int) -> float:
    sizes = np.bincount(labels, minlength=c)
    return float(sizes @ (sizes - 1))
