"""Every other call, container and estimator, as a ratio to a peer or to a plain fit.

python bench/calls.py [--seed 0] [--only steps rows containers estimators threads growth]
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from report import print_machine, print_table
from scipy.stats import gmean
from sklearn import cluster
from tables import Blobs
from threadpoolctl import threadpool_limits

import sparseclust as sc

TABLES = [
    Blobs(1_000_000, 12, 6, 12, 6.0),
    Blobs(200_000, 100, 30, 20, 12.0, "float64"),
    Blobs(40_000, 1000, 8, 25, 10.0),
]
Rows = Iterator[list[object]]


def seconds(call: Callable[[], object], budget: float = 0.4) -> float:
    """Return the median time of as many calls as fit the budget."""
    time.sleep(0.15)  # The threads of the last library spin for a while.
    times: list[float] = []
    while sum(times) < budget or (len(times) < 3 and sum(times) < 4 * budget):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def fit(kind: type, X: object, c: int | str) -> Callable[[], object]:
    return partial(kind(c, random_state=0).fit, X)


def per_step(run: Callable[[int], int], few: int = 2, many: int = 14) -> float:
    """Return the time of an iteration, as the difference of two fits: the set-up cancels."""
    more = run(many) - run(few)
    return (seconds(partial(run, many)) - seconds(partial(run, few))) / more


def steps(table: Blobs) -> dict[str, float]:
    from skfuzzy import cmeans

    # Noise keeps every solver iterating.
    X = replace(table, apart=0.0).make()[0]
    c = table.c

    def iterations(kind: type, rows: np.ndarray, limit: int, **params: object) -> int:
        return kind(c, init=X[:c], n_init=1, max_iter=limit, tol=0, **params).fit(rows).n_iter_

    ours, theirs = (per_step(partial(iterations, kind, X)) for kind in (sc.KMeans, cluster.KMeans))
    # At a larger m, the centres of a wide table meet at once.
    Y = X[: len(X) // 4]
    m = 2 if table.p < 50 else 1.01
    fuzzy = per_step(partial(iterations, sc.FuzzyCMeans, Y, m=m), many=30)
    peer = per_step(lambda limit: cmeans(Y.T, c, m, error=0, maxiter=limit, seed=0)[5], many=8)
    return {
        "Lloyd step: speed over scikit-learn's": theirs / ours,
        "fuzzy iteration: speed over scikit-fuzzy's": peer / fuzzy,
    }


def rows(table: Blobs) -> dict[str, float]:
    X = table.make()[0]
    ours = sc.KMeans(table.c, random_state=0).fit(X)
    theirs = cluster.KMeans(table.c, random_state=0).fit(X[:5000])
    return {
        f"`{method}`, {name}: speed over scikit-learn's": (
            seconds(partial(getattr(theirs, method), new), 0.2)
            / seconds(partial(getattr(ours, method), new), 0.2)
        )
        for method in ("predict", "transform")
        for name, new in {"one row": X[:1], "1,000 rows": X[:1000], "all rows": X}.items()
    }


def containers(table: Blobs) -> dict[str, float]:
    import pandas as pd
    import torch

    X = table.make()[0]
    held = {
        "DataFrame": pd.DataFrame(X, copy=True),
        "Fortran order": np.asfortranarray(X),
        "torch CPU tensor": torch.from_numpy(X),
    }
    found = {}
    for kind in (sc.KMeans, sc.LassoKMeans):
        plain = seconds(fit(kind, X, table.c))
        for name, other in held.items():
            ratio = seconds(fit(kind, other, table.c)) / plain
            found[f"`{kind.__name__}`, {name}: time over C order's"] = ratio
    return found


def estimators(table: Blobs) -> dict[str, float]:
    X = table.make()[0]
    plain = seconds(fit(sc.LassoKMeans, X, table.c))
    kinds = (sc.LassoFuzzyCMeans, sc.LassoTMixture, sc.SparseKMeans)
    calls = {kind.__name__: fit(kind, X, table.c) for kind in kinds}
    calls['LassoKMeans("auto")'] = fit(sc.LassoKMeans, X, "auto")
    for tool in (sc.penalty_path, sc.stability):
        calls[tool.__name__] = partial(tool, sc.LassoKMeans(table.c, random_state=0), X)
    return {f"`{name}`: `LassoKMeans` fits": seconds(call) / plain for name, call in calls.items()}


def threads(table: Blobs) -> dict[str, float]:
    X = replace(table, n=4 * table.n).make()[0]
    found = {}
    for kind in (sc.KMeans, sc.LassoKMeans):
        times = []
        for count in (1, 2):
            with threadpool_limits(count):
                times.append(seconds(fit(kind, X, table.c)))
        found[f"`{kind.__name__}`, four times the rows: speed of two threads"] = times[0] / times[1]
    return found


def growth(table: Blobs) -> dict[str, float]:
    def clock(shape: Blobs) -> float:
        return seconds(fit(sc.LassoKMeans, shape.make()[0], shape.c))

    base = replace(table, n=table.n // 4)
    larger = {
        "rows": replace(base, n=10 * base.n),
        "columns": replace(base, p=10 * base.p),
        "clusters": replace(base, c=10 * base.c),
    }
    plain = clock(base)
    return {f"ten times the {name}: time": clock(shape) / plain for name, shape in larger.items()}


def main() -> None:
    jobs = {job.__name__: job for job in (steps, rows, containers, estimators, threads, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=jobs, default=jobs)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    tables = [replace(table, seed=args.seed) for table in TABLES]

    def ratios() -> Rows:
        for job in args.only:
            found = [jobs[job](table) for table in tables]
            for name in found[0]:
                values = [own[name] for own in found]
                yield [name, *(f"{x:.2f}" for x in [*values, gmean(values)])]

    print_machine()
    print_table("Ratios", ["", *map(str, tables), "mean"], ratios())


if __name__ == "__main__":
    main()
