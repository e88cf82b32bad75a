"""Columns that depend on each other in any way. Those of a ring have no correlation."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtrc

from .._array.device import Host

MOST_COLUMNS = 512  # every pair is tested, in one product
_MOST_CELLS = 4096  # columns x bins
_MOST_VALUES = 1 << 22  # rows x columns x bins
_FINEST = 16  # bins
_CHANCE = 0.01  # that some two independent columns pass


def dependent_sets(scores: Host) -> list[Host]:
    """Return the sets of columns, without ties, that chi-squared tests join, strongest first."""
    p = scores.shape[1]
    bins = _FINEST if p * _FINEST <= _MOST_CELLS else _FINEST // 2
    scores = scores[:: -(-scores.size * bins // _MOST_VALUES)]
    n = len(scores)
    binned = np.argsort(np.argsort(scores, axis=0), axis=0) * bins // n
    H = (binned[:, :, None] == np.arange(bins)).reshape(n, -1).astype(np.float32)
    counts = (H.T @ H).reshape(p, bins, p, bins)
    sizes = np.bincount(binned[:, 0], minlength=bins)
    chance = np.ones((p, p))
    # Coarse bins see a weak trend, and fine ones the holes in a shape.
    while bins >= 4:
        if n >= bins**2:
            expected = (np.outer(sizes, sizes) / n).astype(np.float32)
            statistic = np.einsum("iajb,iajb,ab->ij", counts, counts, 1 / expected) - n
            chance = np.minimum(chance, chdtrc((bins - 1) ** 2, np.maximum(statistic, 0)))
        bins //= 2
        counts = counts[:, ::2] + counts[:, 1::2]
        counts = counts[..., ::2] + counts[..., 1::2]
        sizes = sizes[::2] + sizes[1::2]
    np.fill_diagonal(chance, 1)
    owners = connected_components(chance < _CHANCE / p**2, directed=False)[1]
    sets = [np.flatnonzero(owners == k) for k in np.flatnonzero(np.bincount(owners) > 1)]
    return sorted(sets, key=lambda own: chance[own].min())
