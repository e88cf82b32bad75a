"""Random tables without groups, of as many kinds as we can think of. The verdict trains on them.

`make(seed)` draws one cloud, how its values are recorded, columns beside it, strays and units.
"""

import generated
import numpy as np
from generated import between, log_uniform, pick
from scenarios import Rng
from scipy.special import expit, ndtr
from sklearn.feature_extraction.text import TfidfTransformer

MARGINS = (
    lambda rng, z: z,
    lambda rng, z: z,
    lambda rng, z: np.exp(rng.uniform(0.3, 1.5) * z),
    lambda rng, z: np.sinh(rng.uniform(0.7, 1.4) * z),
    lambda rng, z: -np.log(ndtr(z) + 1e-12),
    lambda rng, z: ndtr(z),
    lambda rng, z: 100 * expit(z * rng.uniform(0.5, 1.2) + rng.normal()),
    lambda rng, z: np.clip(np.round(rng.uniform(0.8, 1.5) * z + rng.normal(0, 0.5)), -2, 2),
    lambda rng, z: np.clip(np.round(rng.uniform(0.8, 1.6) * z), -2, 2),
    lambda rng, z: np.clip(np.round(rng.uniform(1.2, 1.9) * z + rng.normal(0, 0.7)), -3, 3),
    lambda rng, z: np.round(rng.uniform(1, 12) * z),
    lambda rng, z: np.floor(np.exp(rng.uniform(0.4, 1) * z + rng.uniform(0, 2))),
    lambda rng, z: np.maximum(z - rng.uniform(-0.5, 0.9), 0),
    lambda rng, z: 1.0 * (z > rng.normal(0, 0.6, z.shape[1])),
)


def latent(rng: Rng, n: int, p: int) -> np.ndarray:
    """Standardised Gaussian columns, with correlations of some kind."""
    Z = rng.normal(size=(n, p))
    kind = pick(rng, {"none": 2, "trait": 2.5, "factors": 4.5, "scales": 1, "chain": 0.7})
    if kind == "trait":
        signs = rng.choice([-1, 1], p) if rng.random() < 0.3 else 1
        Z += rng.normal(size=(n, 1)) * log_uniform(rng, 0.4, 3.5) * rng.uniform(0.7, 1, p) * signs
    elif kind == "factors":
        k = between(rng, 1, 8)
        loadings = rng.normal(rng.uniform(0, 0.6), log_uniform(rng, 0.3, 1.5), (k, p))
        Z += rng.normal(size=(n, k)) @ loadings
    elif kind == "scales":
        k = between(rng, 2, 10)
        Z += rng.uniform(0.6, 2) * rng.normal(size=(n, k))[:, rng.integers(k, size=p)]
    elif kind == "chain":
        Z = np.cumsum(Z, axis=1)
    return (Z - Z.mean(axis=0)) / Z.std(axis=0)


def copula(rng: Rng, n: int, p: int) -> np.ndarray:
    count = min(pick(rng, {1: 5, 2: 4, 4: 1.5}), p)
    parts = np.array_split(rng.permutation(latent(rng, n, p), axis=1), count, axis=1)
    return np.hstack([MARGINS[rng.integers(len(MARGINS))](rng, part) for part in parts])


def of_varying_depth(rng: Rng, n: int, p: int) -> np.ndarray:
    """One profile of counts, raw or prepared as cells and documents are."""
    p = between(rng, 10, min(2500, 1_500_000 // n))
    rates = rng.gamma(log_uniform(rng, 0.3, 4), 1, p) + 1e-3
    rates *= log_uniform(rng, max(0.05, 20 / p), 30) / rates.mean()
    rates = rates * rng.lognormal(0, rng.uniform(0.15, 1), (n, 1))
    if rng.random() < 0.4:
        shape = log_uniform(rng, 1, 10)
        rates = rates * rng.gamma(shape, 1 / shape, (n, p))
    counts = rng.poisson(rates) * 1.0
    depth = np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return {
        "raw": lambda: counts,
        "log": lambda: np.log1p(counts),
        "cells": lambda: np.log1p(counts / depth * np.median(depth)),
        "words": lambda: TfidfTransformer().fit_transform(counts).toarray(),
    }[pick(rng, {"raw": 5, "log": 1, "cells": 2, "words": 1})]()


def of_varying_size(rng: Rng, n: int, p: int) -> np.ndarray:
    """Rows that differ in scale, which gives heavy tails or a cone."""
    offset = rng.choice([0, 4]) * rng.uniform(0.5, 1.5, p)
    return (latent(rng, n, p) + offset) * rng.lognormal(0, rng.uniform(0.15, 0.6), (n, 1))


def skewed_traits(rng: Rng, n: int, p: int) -> np.ndarray:
    k = between(rng, 1, 3)
    traits = MARGINS[rng.choice([2, 4, 5])](rng, 0.7 * rng.normal(size=(n, k)))
    loadings = rng.normal(rng.uniform(0, 1), 0.6, (k, p)) * log_uniform(rng, 0.5, 2.5)
    return traits / traits.std(axis=0) @ loadings + rng.normal(size=(n, p))


def shares(rng: Rng, n: int, p: int) -> np.ndarray:
    p = min(p + 2, 60)
    return rng.dirichlet(log_uniform(rng, 1, 10) * rng.uniform(1, 3, p), n)


CLOUDS = {copula: 70, of_varying_depth: 14, of_varying_size: 6, skewed_traits: 8, shares: 2}
BESIDE = {
    generated.clock: 3,
    generated.one_hot: 4,
    generated.flags: 1,
    generated.copies: 1,
    generated.skewed: 1,
    generated.mostly_zero: 1,
    generated.independent: 1,
}


def make(seed: int, n: int | None = None) -> np.ndarray:
    rng = np.random.default_rng([seed, 11])
    n = n or (between(rng, 2500, 30_000) if rng.random() < 0.12 else between(rng, 30, 2200))
    widest = min(3000, 600_000 // n)
    p = pick(rng, {between(rng, 1, 4): 1, between(rng, 4, 60): 6, between(rng, 20, widest): 3})
    X = pick(rng, CLOUDS)(rng, n, p)
    X = np.hstack(
        [X, *(pick(rng, BESIDE)(rng, n) for _ in range(pick(rng, {0: 7, 1: 2.5, 2: 0.5})))]
    )
    if rng.random() < 0.3:
        generated.spoil(rng, X, np.zeros(n))
    return X * 10 ** rng.uniform(-2, 2, X.shape[1]) if rng.random() < 0.2 else X
