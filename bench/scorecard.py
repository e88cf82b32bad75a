"""The figures that a change to the search is judged by, in about ten minutes on two cores.

    python bench/scorecard.py [--first-seed 200] [--only real long twists suites auto speed]

Real tables need SPARSECLUST_DATA (see real.py), and are fitted under networks that have not seen
them. No network is fitted on seeds below 1000.
"""

import argparse
import warnings
from functools import partial

import numpy as np
import quality
import real
import shapes
import twists
from measure import peak_bytes
from quality import OURS, Task, field, run
from report import print_machine, print_table
from sklearn.metrics import adjusted_rand_score
from tables import drawn

import sparseclust as sc

RIGHT = 0.9  # the ARI from which a twist counts as solved
SAME = 0.8  # the ARI below which two seeds disagree
LONG = 2600  # rows, from which the search draws some
STEADY_ROWS = 6000


def _tasks(tables: list[real.Table], most_rows: int | None, prepared: bool = True) -> list[Task]:
    return [Task(x.name, partial(_loaded, x, most_rows, prepared), x) for x in tables]


def _loaded(table: real.Table, most_rows: int | None, prepared: bool, _seed: int):
    return table.load(most_rows, prepared)


def _print_details(title: str, tasks: list[Task], columns: list[str], values: np.ndarray) -> None:
    rows = ([task.name, *row] for task, row in zip(tasks, values, strict=True))
    print_table(title, ["table", *columns], rows)


def on_real_tables(seed: int, details: bool) -> None:
    kinds = {
        "numbers": _tasks(real.tables(), real.MOST_ROWS),
        "raw counts": _tasks(real.counts(), real.MOST_ROWS, prepared=False),
        "with categories": _tasks(real.mixed(), real.MOST_ROWS),
    }
    rows = []
    for name, tasks in kinds.items():
        ari = field(run(tasks, OURS, [seed]), "ari")[..., 0]
        rows.append([f"{name} ({len(tasks)})", *ari.mean(axis=0)])
        if details:
            _print_details(name, tasks, OURS, ari)
    print_table("Real tables of up to 1,500 rows: ARI", ["tables", *OURS], rows)


def on_long_tables(seed: int, details: bool) -> None:
    tables = [x for x in real.tables() if x.n_rows > LONG]
    few, every = (
        field(run(_tasks(tables, most), OURS[:1], [seed]), "ari").ravel()
        for most in (real.MOST_ROWS, None)
    )
    tasks = _tasks(tables, STEADY_ROWS)
    fits = run(tasks, OURS[:1], range(seed, seed + 3))[:, 0]
    pairs = [(0, 1), (0, 2), (1, 2)]
    agree = np.array(
        [[adjusted_rand_score(x[a].labels, x[b].labels) for a, b in pairs] for x in fits]
    )
    columns = ["ARI, 1,500 rows", "ARI, 6,000 rows", "ARI, all rows", "two seeds disagree"]
    values = np.c_[few, field(fits, "ari").mean(axis=1), every, (agree < SAME).mean(axis=1)]
    if details:
        _print_details("Long tables", tasks, columns, values)
    print_table(f"The {len(tables)} long real tables, LassoKMeans", columns, [values.mean(axis=0)])


def on_twists(seed: int, details: bool, count: int = 12) -> None:
    tasks = [Task(name, partial(twists.make, name)) for name in twists.TWISTS]
    ari = field(run(tasks, OURS, range(seed, seed + count)), "ari")
    shares = (ari >= RIGHT).mean(axis=2)
    rows = [[task.name, *row] for task, row in zip(tasks, shares, strict=True)]
    rows += [["mean", *shares.mean(axis=0)], ["worst", *shares.min(axis=0)]]
    print_table(f"Twists: the share of {count} tables with ARI {RIGHT}", ["twist", *OURS], rows)
    if details:
        missed = np.argwhere(ari < RIGHT)
        rows = [[tasks[i].name, OURS[j], seed + k, ari[i, j, k]] for i, j, k in missed]
        print_table("Missed", ["twist", "estimator", "seed", "ARI"], rows)


def on_suites(seed: int, details: bool) -> None:
    names = ["weighted", "everyday", "mixture", "outliers", "hidden", "generated", "long"]
    quality.report_suites([*names, "clouds"], OURS[::2], range(seed, seed + 2), details)


def under_auto(seed: int, details: bool) -> None:
    quality.report_suites(["auto", "auto-clouds"], OURS[:1], range(seed, seed + 1), details)
    results = run(_tasks(real.tables(), real.MOST_ROWS), OURS[:1], [seed], auto=True)
    row = [field(results, name).mean() for name in ("ari", "right_number", "seconds")]
    print_table("Real tables under 'auto'", ["ARI", "right number", "seconds"], [row])


def for_speed(seed: int, details: bool) -> None:
    if real.tables():
        shapes.corpus()
    tables = drawn(seed, 10, large=True)
    shapes.compare("Large tables", tables)
    peaks = []
    for table in tables:
        X = table.make()[0]
        peaks.append(peak_bytes(partial(sc.LassoKMeans(table.c, random_state=0).fit, X)) / X.nbytes)
    row = [float(np.median(peaks)), max(peaks)]
    print_table("Extra memory of LassoKMeans on those, in inputs", ["median", "most"], [row])


PARTS = {
    "real": on_real_tables,
    "long": on_long_tables,
    "twists": on_twists,
    "suites": on_suites,
    "auto": under_auto,
    "speed": for_speed,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=200)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--details", action="store_true", help="list every table")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print_machine()
    for name in args.only:
        PARTS[name](args.first_seed, args.details)


if __name__ == "__main__":
    main()
