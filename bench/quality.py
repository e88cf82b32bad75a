"""How often the defaults find the right groups, beside scikit-learn, Leiden and faiss.

    python bench/quality.py [--seeds 5] [--first-seed 0] [--only weighted real ...] [--details]

Real tables need SPARSECLUST_DATA (see real.py), and are fitted under networks that have not seen
them. Leiden and faiss need the `bench` extra.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import clouds
import folds
import generated
import numpy as np
import real
import scenarios
from joblib import Parallel, delayed
from peers import PEERS
from report import print_machine, print_table
from scenarios import Case
from scipy.stats import gmean
from sklearn.metrics import adjusted_rand_score, f1_score

import sparseclust as sc

OURS = ["LassoKMeans", "LassoFuzzyCMeans", "LassoTMixture"]
RECOVERED = 0.7  # the ARI from which a warning counts as a false alarm
HIDDEN = ("iris", "wine", "wdbc", "seeds", "wisconsin")
GENERATED_PER_SEED = 60
SHOWN = {
    "weighted": ["ari", "f1", "flagged"],
    "nulls": ["warned"],
    "clouds": ["warned"],
    "auto": ["right_number"],
    "auto-clouds": ["right_number"],
}


@dataclass(frozen=True)
class Task:
    name: str
    draw: Callable[[int], Case]
    table: real.Table | None = None  # that the score must not have seen


@dataclass(frozen=True)
class Result:
    ari: float
    labels: np.ndarray
    seconds: float
    f1: float = np.nan
    kept: float = np.nan
    warned: bool = False
    right_number: bool = True
    flagged: float = np.nan  # the share of the scored rows that count as outliers
    best_of_three: float = np.nan


def measure(method: str, task: Task, seed: int, auto: bool = False, n: int = 1) -> Result:
    case = task.draw(seed)
    scored = case.y >= 0

    def ari(labels: np.ndarray) -> float:
        return adjusted_rand_score(case.y[scored], np.asarray(labels)[scored])

    with warnings.catch_warnings(record=True) as caught, folds.unseen(task.table):
        warnings.simplefilter("always")
        start = time.perf_counter()
        if method in PEERS:
            labels = PEERS[method](case.X, case.n_clusters, seed)
            return Result(ari(labels), labels, time.perf_counter() - start)
        estimator = getattr(sc, method)("auto" if auto else case.n_clusters, random_state=seed)
        models = sc.alternatives(estimator, case.X, n)
    model = models[0]
    return Result(
        ari=ari(model.labels_),
        labels=np.asarray(model.labels_),
        seconds=time.perf_counter() - start,
        f1=np.nan if case.informative is None else f1_score(case.informative, model.get_support()),
        kept=model.get_support().sum(),
        warned=any(issubclass(w.category, sc.NoStructureWarning) for w in caught),
        right_number=model.n_clusters_ == case.n_clusters,
        flagged=np.asarray(model.outliers_)[scored].mean(),
        best_of_three=max(ari(x.labels_) for x in models),
    )


def run(tasks: list[Task], methods: list[str], seeds: Iterable[int], **options) -> np.ndarray:
    """Return the results as (tasks, methods, seeds)."""
    jobs = (delayed(measure)(m, x, s, **options) for x in tasks for m in methods for s in seeds)
    return np.array(Parallel(-1)(jobs)).reshape(len(tasks), len(methods), -1)


def field(results: np.ndarray, name: str) -> np.ndarray:
    return np.vectorize(lambda result: float(getattr(result, name)))(results)


def tasks_of(recipes: dict[str, scenarios.Recipe]) -> list[Task]:
    return [Task(name, partial(scenarios.draw, recipe, name)) for name, recipe in recipes.items()]


def hidden(table: real.Table, seed: int) -> Case:
    return scenarios.draw(scenarios.with_shuffled_columns(table.load(), 500), table.name, seed)


def noise(draw: Callable, rng: np.random.Generator) -> Case:
    """Rows with no groups, under labels that only tell the methods how many to look for."""
    c = rng.integers(2, 5)
    X = draw(rng)
    return Case(X, np.arange(len(X)) % c)


def cloud(i: int, is_sliced: bool, seed: int) -> Case:
    X = clouds.make(10**6 + seed * GENERATED_PER_SEED + i)
    return Case(X, np.arange(len(X)) % (2 + i % 4 if is_sliced else 1))


def suites() -> dict[str, list[Task]]:
    no_groups = {f"noise_{n}x{p}": scenarios.line([n], p, 0, 0) for n, p in [(60, 500), (300, 10)]}
    return {name: tasks_of(recipes) for name, recipes in scenarios.SUITES.items()} | {
        "hidden": [Task(x.name, partial(hidden, x), x) for x in real.tables() if x.name in HIDDEN],
        "generated": [
            Task(str(i), lambda seed, i=i: generated.make(10**6 + seed * GENERATED_PER_SEED + i))
            for i in range(GENERATED_PER_SEED)
        ],
        "hard": tasks_of(scenarios.HARD),
        "long": tasks_of(scenarios.LONG),
        "nulls": tasks_of({name: partial(noise, draw) for name, draw in scenarios.NULLS.items()}),
        "clouds": [Task(str(i), partial(cloud, i, True)) for i in range(GENERATED_PER_SEED)],
        "auto": tasks_of(scenarios.WEIGHTED | no_groups),
        "auto-clouds": [Task(str(i), partial(cloud, i, False)) for i in range(GENERATED_PER_SEED)],
    }


def report_suites(names: list[str], methods: list[str], seeds: range, details: bool) -> None:
    lines = []
    alarms = []
    for suite in names:
        tasks = suites()[suite]
        used = [
            m for m in methods if m in OURS or not suite.startswith(("nulls", "clouds", "auto"))
        ]
        used = [m for m in used if suite != "long" or m not in ("spectral", "Leiden")]
        results = run(tasks, used, seeds, auto=suite.startswith("auto"))
        for name in SHOWN.get(suite, ["ari"]):
            values = field(results, name).mean(axis=2)
            if details or suite in ("hard", "long"):
                rows = ([task.name, *row] for task, row in zip(tasks, values, strict=True))
                print_table(f"{suite}: {name}", ["data", *used], rows)
            lines.append([f"{suite} ({len(tasks)}): {name}", *values.mean(axis=0)])
        if suite in ("weighted", "everyday", "mixture"):
            alarms.append(
                np.where(field(results, "ari") >= RECOVERED, field(results, "warned"), np.nan)
            )
    if alarms:
        shares = np.nanmean(np.concatenate(alarms), axis=(0, 2))
        lines.append(
            [
                "recovered, yet warned",
                *(x for x, m in zip(shares, methods, strict=True) if m in OURS),
            ]
        )
    print_table(f"Means over {len(seeds)} seeds", ["suite", *methods], lines)


def report_real(methods: list[str], seeds: range, details: bool) -> None:
    tables = real.tables()
    methods = list(dict.fromkeys([*methods, "KMeans"]))
    results = run([Task(x.name, lambda _, x=x: x.load(), x) for x in tables], methods, seeds, n=3)
    ari = field(results, "ari")
    families = np.array([table.family for table in tables])
    groups = {
        f"{name} ({np.sum(families == name)})": families == name for name in sorted(set(families))
    }
    rows = [[name, *ari[inside].mean(axis=(0, 2))] for name, inside in groups.items()]
    rows.append([f"all ({len(tables)})", *ari.mean(axis=(0, 2))])
    lost = ari < ari[:, [methods.index("KMeans")]] - 0.1
    rows.append(["share lost to KMeans by over 0.1", *lost.mean(axis=(0, 2))])
    between = np.vectorize(lambda a, b: adjusted_rand_score(a.labels, b.labels), [float])
    disagree = between(results[..., 1:], results[..., :-1]) < 0.8
    rows.append(["share where two seeds disagree", *disagree.mean(axis=(0, 2))])
    rows.append(["best of three alternatives", *field(results, "best_of_three").mean(axis=(0, 2))])
    warned = field(results, "warned")[families == "tables"].mean(axis=(0, 2))
    ours = [m in OURS for m in methods]
    rows.append(["tables: share that warn", *warned[ours]])
    wide = [x.family in ("genes", "cells") and x.load().X.shape[1] > 1000 for x in tables]
    kept = np.median(field(results, "kept")[wide], axis=(0, 2))
    rows.append(
        [f"wide genes and cells ({sum(wide)}): median columns kept", *(f"{x:.0f}" for x in kept)]
    )
    print_table("Real tables: ARI, cross-validated", ["family", *methods], rows)
    if details:
        rows = [[table.name, *row] for table, row in zip(tables, ari.mean(axis=2), strict=True)]
        print_table("Real tables, one by one", ["table", *methods], rows)


def report_auto_on_real(seeds: range) -> None:
    tables = real.tables()
    tasks = [Task(x.name, lambda _, x=x: x.load(), x) for x in tables]
    given, auto = (run(tasks, ["LassoKMeans"], seeds, auto=auto) for auto in (False, True))
    cost = field(auto, "seconds") / field(given, "seconds")
    row = [field(auto, "ari").mean(), field(auto, "right_number").mean(), gmean(cost, axis=None)]
    headings = ["ARI", "right number", "time, in fits of the right number"]
    print_table("Real tables under n_clusters='auto', cross-validated", headings, [row])


def report_full_size(methods: list[str], seeds: range) -> None:
    long = [table for table in real.tables() if table.n_rows > real.MOST_ROWS]
    methods = [m for m in methods if m not in ("spectral", "Leiden")]
    rows = []
    for title, most in (("at most 1,500 rows", real.MOST_ROWS), ("all rows", None)):
        tasks = [Task(x.name, lambda _, x=x, most=most: x.load(most), x) for x in long]
        rows.append([title, *field(run(tasks, methods, seeds), "ari").mean(axis=(0, 2))])
    print_table(f"The {len(long)} long real tables: ARI, cross-validated", ["size", *methods], rows)


def main() -> None:
    on_real = ["real", "auto-real", "full-size"] if real.tables() else []
    made = [name for name, tasks in suites().items() if tasks]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=made + on_real, default=made + on_real)
    parser.add_argument("--methods", nargs="+", choices=[*OURS, *PEERS], default=[*OURS, *PEERS])
    parser.add_argument("--details", action="store_true", help="list every table")
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    methods = sorted(args.methods, key=[*OURS, *PEERS].index)
    print_machine()
    if chosen := [name for name in args.only if name in made]:
        report_suites(chosen, methods, seeds, args.details)
    if "real" in args.only:
        report_real(methods, seeds, args.details)
    if "auto-real" in args.only:
        report_auto_on_real(seeds)
    if "full-size" in args.only:
        report_full_size(methods, seeds)


if __name__ == "__main__":
    main()
