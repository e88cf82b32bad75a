"""Rows drawn from a model's sums. They stand for those of a `fit`, or of a saved model."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from .._array.device import Host
from .._array.ops import TINY
from .._families.results import Clusters
from .._families.running import Running, Tally
from .._input.levels import level_numbers
from .._input.schema import Schema
from .rows import Rows


def redrawn(running: Running, clusters: Clusters, schema: Schema, like: Rows) -> Rows:
    """Return as many rows as `like`, which shows what sums do not: lengths, and whole numbers."""
    rng = np.random.default_rng(0)
    mass = running.clusters.mass
    labels = rng.choice(len(mass), len(like), p=mass / mass.sum())
    if schema.counts is not None or sparse.issparse(like.numbers):
        X = _scattered(clusters, labels, rng)[:, schema.starts]
        X = X if sparse.issparse(like.numbers) else X.toarray()
    else:
        X = _gaussian(running, schema, labels, like, rng)
    objects = {j: np.full(len(like), None) for j in like.objects}
    for j, category in schema.levelled.items():
        shares = np.maximum(clusters.means[:, schema.owners == j], 0)[labels].cumsum(axis=1)
        drawn = (shares[:, :-1] < rng.random((len(like), 1)) * shares[:, -1:]).sum(axis=1)
        X[:, j] = level_numbers(category)[drawn]
        if j in objects:
            objects[j] = np.array(category.levels, object)[drawn]
    for j, category in schema.ordered.items():
        drawn = X[:, j].round().clip(0, len(category.levels) - 1).astype(int)
        objects[j] = np.array(category.levels, object)[drawn]
    if not sparse.issparse(X):
        X[:, schema.left_out] = np.nan
        X[:, list(schema.unrelated)] = like.numbers[:, list(schema.unrelated)]
    return replace(like, numbers=X.astype(like.numbers.dtype), objects=objects)


def _gaussian(
    running: Running, schema: Schema, labels: Host, like: Rows, rng: np.random.Generator
) -> Host:
    tally = running.clusters
    transform = running.transform
    noise = rng.standard_normal((len(labels), transform.width)) * np.sqrt(tally.within)
    X = transform.inverse(tally.means[labels] + noise)[:, schema.starts]
    seen = np.nan_to_num(like.numbers.astype(float))
    if transform.unit_rows:
        is_number = ~np.isnan(schema.of_numbers(np.zeros(transform.width)))
        levels = seen[:, is_number].mean(axis=1, keepdims=True) * (transform.metric != "cosine")
        X = X * np.linalg.norm(seen[:, is_number] - levels, axis=1, keepdims=True) + levels
    X = np.where((seen == seen.round()).all(axis=0), X.round(), X)
    return np.where((seen >= 0).all(axis=0) & (seen == 0).any(axis=0), np.maximum(X, 0), X)


def _scattered(clusters: Clusters, labels: Host, rng: np.random.Generator) -> sparse.csr_array:
    """Draw Poisson counts, in steps that give each column its variance."""
    if clusters.raw is not None and len(clusters.raw) > 1:
        means, steps = clusters.raw[1], np.ones(len(clusters.std))
    else:
        means = clusters.means
        tally = Tally.of(clusters.stats, clusters.std**2)
        steps = tally.within / (np.abs(tally.pooled.means[0]) + TINY) + TINY
    parts = []
    for k in np.unique(labels):
        rates = np.abs(means[k]) / steps + TINY
        rows = np.flatnonzero(labels == k)
        rows = rows.repeat(rng.poisson(min(rates.sum(), 4 * len(rates)), len(rows)))
        columns = rng.choice(len(rates), len(rows), p=rates / rates.sum())
        values = (np.sign(means[k]) * steps)[columns]
        parts.append(sparse.csr_array((values, (rows, columns)), (len(labels), len(rates))))
    return sum(parts[1:], parts[0])
