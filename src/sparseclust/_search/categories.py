"""Candidates for a table with categories, from the partitions of a latent class model."""

from dataclasses import replace

import numpy as np

from .._array.device import Host
from .._array.ops import unit_length
from .._methods.centers import Means
from .._methods.cmeans import CMeans
from .._methods.feature_weights import Lasso, Unweighted
from .._methods.memberships import Hard
from .._numerics.latent_classes import Classes
from .._numerics.partitions import distinct
from .partition import from_labels, frozen
from .representations import Candidate, Representation
from .request import Request
from .space import Scaled, Space

_LEVEL_FLOOR = 0.05  # added to a level's variance within the clusters, lest a rare one be far out


def like_latent_classes(
    representation: Representation, starts: Host, c: int, request: Request
) -> list[Candidate]:
    """Freeze the weights at which k-means draws about the same boundaries as latent classes."""
    space = representation.space
    model = space.latent_classes
    classes = model.optima(starts[distinct(starts)[0]], c)
    found = representation.relaxed(classes.labels[:1], c, request)
    if request.relax and request.rule == Lasso(None):
        scaled = representation.scaled
        params = from_labels(scaled, classes.labels, c, CMeans(Hard(), Unweighted()))
        weights = scaled.data.put(_weights(space, scaled, classes, params.centers))
        # Halfway from the best dropped variable to the worst kept, so that it keeps the same ones.
        least = np.where(weights > 0, params.explained, 1).min(axis=1)
        dropped = np.where(weights > 0, 0, params.explained).max(axis=1)
        penalties = np.where(
            (weights > 0).all(axis=1), 0, np.minimum(least, least / 2 + dropped / 2)
        ).tolist()
        fits = frozen(scaled, replace(params, weights=weights), penalties, Means())
        found += representation.candidates(scaled, [fit._replace(is_final=True) for fit in fits])
    return found


def _weights(space: Space, scaled: Scaled, classes: Classes, centers: Host) -> Host:
    model = space.latent_classes
    variance = scaled.columns.variance
    c = centers.shape[1]
    shares = np.array([np.bincount(x, space.weights, c) for x in classes.labels]) / space.n_rows
    within = variance - (shares[:, None] @ centers**2)[:, 0]
    at = space.is_level
    owners = np.unique(space.variables[at], return_inverse=True)[1]
    jump = np.ptp(scaled.Z[:, at], axis=0)
    weights = np.empty(within.shape)
    weights[:, ~at] = classes.numbers / np.maximum(within[:, ~at], model.floor * variance[~at])
    # Of k levels, k - 1 are free.
    free = (classes.categories * (1 - 1 / model.categories.sizes))[:, owners]
    weights[:, at] = free / (within[:, at] + _LEVEL_FLOOR * jump**2)
    return unit_length(weights)
