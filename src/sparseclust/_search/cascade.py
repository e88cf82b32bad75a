"""The one search: stages of candidates, each ranked by the score, until the gate is satisfied."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from .._array.ops import nearest
from .._numerics.kmeans import LLOYD
from .first_start import textbook
from .gate import is_settled
from .partition import Centers, Partition, distances_to, from_labels, partition_of
from .pool import Pool
from .scalings import Scaling
from .sketch import ROWS_A_CLUSTER
from .stages import core_starts, first_start, other_starts
from .workbench import Workbench

Stage: TypeAlias = Callable[[Workbench, Pool], Pool]
STAGES: tuple[Stage, ...] = (first_start, core_starts, other_starts)


def search(
    bench: Workbench, c: int, n: int = 1, stages: Sequence[Stage] = STAGES
) -> Iterator[Partition]:
    """Yield the best partition into c clusters, and then up to n that group the rows otherwise."""
    if bench.request.is_textbook:
        yield from _least_squares(bench, c, n)
        return
    if c == 1:
        yield _one_cluster(bench)
        return
    remaining = iter(stages)
    pool = until_settled(bench, Pool(c), remaining)
    (first,) = pool.best(1)
    yield _on_enough_rows(bench, first)
    for stage in remaining:
        pool = stage(bench, pool)
    yield from (_on_enough_rows(bench, x) for x in pool.best(n) if x.fit is not first.fit)


def until_settled(bench: Workbench, pool: Pool, stages: Iterator[Stage]) -> Pool:
    for stage in stages:
        bench.request.progress("search")
        pool = stage(bench, pool)
        if stage is STAGES[-1] or is_settled(pool):
            break
    return pool


def _least_squares(bench: Workbench, c: int, n: int) -> list[Partition]:
    bench.request.progress("search")
    sketch = bench.sketches(c)[-1]
    problem = bench.narrow
    if problem.space.shapes.strains_float32 and sketch.rows.dtype != problem.table.data.dtype:
        precise = replace(bench.sketcher(c), table=problem.table, may_round=False)
        sketch = precise(sketch.scaling, bench.request.n_init)
    return textbook(sketch, problem, n)


def _one_cluster(bench: Workbench) -> Partition:
    scaling = bench.request.scaling
    space = bench.narrow.space.inliers
    scaled = space.scaled("standard" if scaling == "auto" else scaling)
    params = from_labels(scaled, np.zeros((1, space.n_rows), int), 1, LLOYD)
    return partition_of(bench.narrow, scaled, Centers(LLOYD, params.on_host))


def _on_enough_rows(bench: Workbench, partition: Partition) -> Partition:
    """Of very many clusters, the sample shows the representation, but has too few rows for each."""
    c = len(partition.centers)
    problem = partition.problem
    if partition.draw.is_whole or 2 * len(partition.draw.index) >= ROWS_A_CLUSTER * c:
        return partition
    kept = partition.weights > 0
    root = np.sqrt(partition.weights[kept])
    scaling = partition.scaling
    transform = scaling.transform.select(kept).then(0.0, 1 / root)
    weighed = Scaling(
        scaling.name, transform, scaling.step[kept] * root, scaling.spread[kept] * root
    )
    table = problem.table
    if problem.space.trimmed.any():
        table = replace(
            table, data=table.data.keeping(problem.inliers), farthest=table.farthest[:0]
        )
    sketch = replace(bench.sketcher(c), table=table)(weighed)
    centers = partition.centers.copy()
    found = sketch.scaling.transform.inverse(sketch.stats[0].means)
    centers[:, kept] = scaling.transform.select(kept).column_step(found)
    fit = partition.fit._replace(params=replace(partition.fit.params, centers=centers[None]))
    rows = table.data.through(scaling.transform).host_subset(
        problem.space.inliers.sample.draw.index
    )
    labels = nearest(distances_to(rows, fit)).astype(np.int16)
    return replace(partition, labels=labels, fit=fit, draw=sketch.draw)
