"""A centre, scale and variance floor for each column that outliers set none of."""

import math
from dataclasses import dataclass

import numpy as np

from .._arrays import at_least, at_most, download, upload
from .._backend import Array, Host, namespace
from .._rows.blocks import Block
from .._rows.frame import bend
from .._rows.sample import Sample, Scaled


@dataclass(frozen=True)
class Robust:
    Z: Array  # (n, p), robustly standardised
    trust: Array  # (n,): 1 for the three quarters of rows nearest the centre, then 1 / squared norm
    floor: Host  # (p,), in the units of the scaled sample


def robust_view(sample: Sample, scaled: Scaled) -> Robust:
    xp, block, frame = namespace(scaled.Z), Block(scaled.Z, sample.weights), scaled.frame
    curve = (frame.origin, frame.knee, frame.level, frame.spread)
    profile = sample.profile.mapped(bend(sample.profile.quantiles, *curve))
    width = (profile.quantiles[-4] - profile.quantiles[3]) / 2.07
    center, variance = (
        upload(profile.median, block.Z),
        upload(np.where(profile.tied < 0.5, width**2, 1), block.Z),
    )
    for _ in range(2):
        trust = block.weigh(nearness((block.Z - center) / xp.sqrt(variance)))
        center = trust @ block.Z / xp.sum(trust)
        variance = at_least(trust @ (block.Z - center) ** 2 / xp.sum(trust), 1e-24)
    Z = (block.Z - center) / xp.sqrt(variance)

    typical, tied = download(variance), profile.tied
    least = 1e-4 * np.where(profile.spread > 0, np.minimum(profile.spread**2, typical), typical)
    # Without these two, a 0/1 or a mostly-zero column would win with no variance at all.
    discrete = np.maximum(
        scaled.step**2 / (2 * math.pi), np.where(tied > 0.25, tied / 2 * typical, 0)
    )
    return Robust(Z, nearness(Z), np.maximum(least, discrete))


def nearness(Z: Array) -> Array:
    xp, (n, p) = namespace(Z), Z.shape
    norms = at_least(xp.sum(Z * Z, axis=1), 1e-12)
    radius = at_least(xp.sort(norms, stable=False)[int(0.75 * (n - 1))], p / 2)
    return at_most(radius / norms, 1.0)
