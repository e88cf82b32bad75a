"""One cloud with a table's own columns and correlations: what it would be without groups."""

import numpy as np
from scipy.special import ndtr

from .._array.device import Host
from .._numerics.shapes import normal_scores

_FEWEST_ROWS = 1024


def simulated_cloud(Z: Host, scores: Host, step: Host) -> Host:
    """Return normal scores of a Gaussian copula, tied as the columns Z with these scores are.

    The draw is no choice of the fit's, so it does not follow the caller's seed.
    """
    n, p = Z.shape
    rng = np.random.default_rng(0)
    tied = step > 0
    correlations = scores.T @ scores / n
    if tied.any():
        # Ties weaken correlations. A second tie-break of the same column shows by how much.
        again = normal_scores(Z[::-1, tied], step[tied])[::-1]
        strength = np.ones(p)
        strength[tied] = np.clip((again * scores[:, tied]).mean(axis=0), 0.2, 1)
        correlations = np.clip(correlations / np.outer(strength, strength), -1, 1)
        np.fill_diagonal(correlations, 1)
    values, vectors = np.linalg.eigh(correlations.astype(float))
    # The symmetric root, unlike the eigenvectors, does not turn with the rounding.
    root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
    root /= np.maximum(np.linalg.norm(root, axis=0), 1e-9)
    cloud = rng.standard_normal((max(n, _FEWEST_ROWS), p), np.float32) @ root.astype(np.float32)
    if tied.any():
        ranks = np.minimum((ndtr(cloud[:, tied]) * n).astype(int), n - 1)
        recorded = np.take_along_axis(np.sort(Z[:, tied], axis=0), ranks, axis=0)
        cloud[:, tied] = normal_scores(recorded, step[tied])
    return cloud
