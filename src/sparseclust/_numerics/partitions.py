"""Comparing partitions (s, n) of the same rows."""

import numpy as np

from .._array.device import Host


def distinct(labels: Host) -> tuple[Host, Host]:
    """Return the first of each set of equal partitions, and each partition's set."""
    seen: dict[bytes, int] = {}
    sets = []
    for row in labels:
        first = np.full(int(row.max()) + 1, len(row))
        first[row[::-1]] = np.arange(len(row))[::-1]
        sets.append(seen.setdefault(first[row].tobytes(), len(seen)))
    return np.unique(sets, return_index=True)[1], np.array(sets)


def agreement(a: Host, b: Host) -> Host:
    """Return the adjusted Rand index of each partition in a with each in b."""
    n = a.shape[1]
    c = int(max(a.max(), b.max())) + 1
    theirs = b + c * c * np.arange(len(b))[:, None]
    cells = (np.bincount((c * row.astype(int) + theirs).ravel(), None, len(b) * c * c) for row in a)
    together = np.array([_pairs(counts.reshape(len(b), -1)) for counts in cells])
    pairs_a, pairs_b = (np.array([_pairs(np.bincount(row)) for row in x]) for x in (a, b))
    chance = np.outer(pairs_a, pairs_b) / max(n * (n - 1), 1)
    room = (pairs_a[:, None] + pairs_b) / 2 - chance
    return np.where(room > 1e-9, (together - chance) / np.maximum(room, 1e-9), 1)


def adjusted_rand(a: Host, b: Host) -> float:
    return float(agreement(a[None], b[None])[0, 0])


def first_best(scores: Host, tie: float = 1e-5) -> int:
    """Return the first of the scores that tie for the best, so that rounding cannot choose."""
    top = scores.max()
    return int(np.argmax(scores >= top - tie * abs(top)))


def _pairs(sizes: Host) -> Host:
    return np.vecdot(sizes, sizes - 1) * 1.0
