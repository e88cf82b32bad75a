"""The experiments of the three papers, for every method that each compares.

    python bench/papers.py [--seeds 5] [--paper S-FCM-Lasso ...] [--full]

Each method runs as published (`from_paper`) and under our defaults. The short tables give the
accuracy rate; --full adds RI, NMI, JI, FMI, running time and the columns kept. Real tables come
from the folder that SPARSECLUST_DATA names, and are left out without it.
"""

import argparse
import time
import warnings
from functools import partial

import numpy as np
import scenarios
from joblib import Parallel, delayed
from published import ACCURACY, METHODS, REAL
from real import tables
from report import print_machine, print_table
from scenarios import Case, Recipe

import sparseclust as sc
from sparseclust import datasets

MEASURES = ["AR", "RI", "NMI", "JI", "FMI", "seconds", "columns"]


def experiments(paper: str) -> dict[str, Recipe]:
    if paper == "F-MT-Lasso":
        made = {
            "Example 1": datasets.make_two_groups_with_outliers,
            "Example 2": datasets.make_three_groups_with_outliers,
            "Example 3": datasets.make_five_groups,
        }
    else:
        sizes = (100, 500, 1000)
        made = {
            "Example 1": datasets.make_shifted_groups,
            **{f"Example 2, p={p}": partial(datasets.make_many_features, p) for p in sizes},
            **{f"Example 3, n={n}": partial(datasets.make_many_samples, n) for n in sizes},
            "Example 4": datasets.make_gaussians_in_uniform_noise,
        }
    real = {table.name: table.load(None) for table in tables() if table.name in REAL[paper]}
    if "vertebral" in real:
        # The paper has two classes: normal (the class of 100 rows) against the rest.
        y = real["vertebral"].y
        real["vertebral"] = Case(real["vertebral"].X, (np.bincount(y)[y] == 100) * 1)
    recipes = {name: scenarios.from_paper(make) for name, make in made.items()}
    return recipes | {name: lambda _, case=real[name]: case for name in REAL[paper] if name in real}


def measure(method: str, as_published: bool, name: str, recipe: Recipe, seed: int) -> list[float]:
    case = scenarios.draw(recipe, name, seed)
    model = sc.from_paper(method, case.n_clusters, random_state=seed)
    if not as_published:
        model = type(model)(case.n_clusters, random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        start, labels = time.perf_counter(), model.fit_predict(case.X)
        seconds, scored = time.perf_counter() - start, case.y >= 0
    return [
        *sc.metrics.report(case.y[scored], labels[scored]).values(),
        seconds,
        model.get_support().sum(),
    ]


def lambda_table(seeds: int) -> None:
    """Print Table 5 of the F-MT-Lasso paper: the columns of Example 2 that a lambda drops."""
    rows = []
    for lam in (30, 60, 111):
        row: list[object] = [lam]
        for method in ("FG-Lasso", "F-MT-Lasso"):
            dropped = []
            for seed in range(seeds):
                X = datasets.make_three_groups_with_outliers(random_state=seed).X
                model = sc.from_paper(method, 3, lam=lam, refit=False, random_state=seed)
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    dropped.append(~model.fit(X).get_support())
            row += [f"{count}/{seeds}" for count in np.sum(dropped, axis=0)]
        rows.append(row)
    headings = [f"{method} x{j}" for method in ("FG-Lasso", "F-MT-Lasso") for j in range(1, 5)]
    print_table("Example 2: the draws in which a column is dropped", ["lam", *headings], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--paper", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--full", action="store_true")
    args = parser.parse_args()
    print_machine()
    for paper in args.paper:
        methods, short, times = METHODS[paper], [], []
        for name, recipe in experiments(paper).items():
            jobs = [
                (m, way, name, recipe, seed)
                for m in methods
                for way in (True, False)
                for seed in range(args.seeds)
            ]
            found = np.reshape(
                Parallel(-1)(delayed(measure)(*job) for job in jobs),
                (len(methods), 2, args.seeds, -1),
            )
            means, printed = found.mean(axis=2), ACCURACY[paper].get(name, [None] * len(methods))
            cells = (
                f"{'-' if x is None else f'{x:.2f}'} / {a:.2f} / {b:.2f}"
                for x, (a, b) in zip(printed, means[..., 0], strict=True)
            )
            short.append([name, *cells])
            times.append(means[..., 5])
            if args.full:
                ways = list(enumerate(["as published", "our defaults"]))
                rows = ([m, way, *means[i, j]] for i, m in enumerate(methods) for j, way in ways)
                print_table(f"{paper}, {name}", ["method", "set up", *MEASURES], rows)
        short.append(
            ["mean seconds", *(f"- / {a:.2f} / {b:.2f}" for a, b in np.mean(times, axis=0))]
        )
        print_table(
            f"{paper}: accuracy rate, printed / as published / our defaults",
            ["data", *methods],
            short,
        )
    if "F-MT-Lasso" in args.paper:
        lambda_table(4 * args.seeds)


if __name__ == "__main__":
    main()
