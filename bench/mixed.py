"""Tables as they are read: categories, missing cells, ids and dates.

    python bench/mixed.py [--first-seed 0] [--only real generated gaps unrelated labels speed]

Real tables need SPARSECLUST_DATA (see real.py), and are fitted under networks that have not seen
them. k-prototypes needs `kmodes`, from the `bench` extra.
"""

import argparse
import time
import warnings
from importlib.util import find_spec

import folds
import generated
import mixed_tables
import numpy as np
import pandas as pd
import real
from joblib import Parallel, delayed
from report import print_machine, print_table
from scenarios import Case
from scipy import sparse
from sklearn import cluster
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale
from tables import Blobs

import sparseclust as sc

OURS = ["LassoKMeans", "LassoFuzzyCMeans", "LassoTMixture"]
PEERS = ["KMeans", *["k-prototypes"] * bool(find_spec("kmodes"))]
SAME = 0.95  # the ARI from which two fits count as the same


def fitted(method: str, X, c: int):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return getattr(sc, method)(c, random_state=0).fit(X)


def peer_labels(method: str, table: pd.DataFrame, c: int) -> np.ndarray:
    """Standardise the numbers and fill their gaps with the mean, as the peers' users must."""
    numbers = table.select_dtypes("number")
    numbers = np.nan_to_num(scale(numbers.astype(float))) if numbers.size else numbers.to_numpy()
    words = table.select_dtypes(exclude="number")
    if method == "KMeans":
        X = np.c_[numbers, pd.get_dummies(words)]
        return cluster.KMeans(c, n_init=10, random_state=0).fit_predict(X)
    from kmodes.kmodes import KModes
    from kmodes.kprototypes import KPrototypes

    codes = words.apply(lambda column: pd.factorize(column)[0]).to_numpy()
    if not numbers.size:
        return KModes(c, random_state=0).fit_predict(codes)
    at = list(range(codes.shape[1]))
    return KPrototypes(c, n_init=3, random_state=0).fit_predict(
        np.c_[codes, numbers], categorical=at
    )


def scores(case: Case, methods: list[str], table: real.Table | None = None) -> list[float]:
    with folds.unseen(table):
        found = [
            fitted(x, case.X, case.n_clusters).labels_
            if x in OURS
            else peer_labels(x, case.X, case.n_clusters)
            for x in methods
        ]
    return [adjusted_rand_score(case.y[case.y >= 0], x[case.y >= 0]) for x in found]


def report_real(first_seed: int) -> None:
    tables = real.mixed()
    found = Parallel(-1)(delayed(scores)(x.load(None), OURS + PEERS, x) for x in tables)
    rows = [[x.name, *row] for x, row in zip(tables, found, strict=True)]
    rows.append(["mean", *np.mean(found, axis=0)])
    print_table("Real mixed tables: ARI, cross-validated", ["table", *OURS, *PEERS], rows)


def report_generated(first_seed: int) -> None:
    methods = [*OURS, "KMeans"]
    seeds = range(10**6 + first_seed, 10**6 + first_seed + 100)
    found = Parallel(-1)(delayed(scores)(mixed_tables.make(seed), methods) for seed in seeds)
    rows = [[f"generated ({len(found)})", *np.mean(found, axis=0)]]
    rng = np.random.default_rng(first_seed)
    tables = 3 * [x for x in real.tables() if x.family == "tables"]
    cases = ((mixed_tables.partly_in_words(x.load(), rng), methods, x) for x in tables)
    if found := Parallel(-1)(delayed(scores)(*task) for task in cases):
        rows.append([f"real, partly cut into categories ({len(found)})", *np.mean(found, axis=0)])
    print_table("Other mixed tables: ARI", ["tables", *methods], rows)


def with_gaps(seed: int, share: float) -> list[float]:
    """Return the ARI of the true centres on the known cells, and each method's shortfall."""
    rng = np.random.default_rng(seed)
    c = generated.between(rng, 2, 12)
    q = generated.between(rng, 4, 40)
    n = generated.between(rng, 100 * c, 30_000)
    p = q + generated.between(rng, 1, 200)
    centers = np.c_[rng.normal(0, max(8 / (2 * q) ** 0.5, 1.5), (c, q)), np.zeros((c, p - q))]
    y = rng.integers(c, size=n)
    X = centers[y] + rng.normal(size=(n, p))
    X[rng.random(X.shape) < share] = np.nan
    distances = ~np.isnan(X) @ (centers**2).T - 2 * np.nan_to_num(X) @ centers.T
    best = adjusted_rand_score(y, distances.argmin(axis=1))
    X *= 10 ** rng.uniform(-2, 2, p) if seed % 2 else 1
    return [best, *(best - adjusted_rand_score(y, fitted(x, X, c).labels_) for x in OURS)]


def report_gaps(first_seed: int) -> None:
    rows = []
    for share in (0.1, 0.4):
        seeds = range(first_seed, first_seed + 30)
        found = np.array(Parallel(-1)(delayed(with_gaps)(seed, share) for seed in seeds))
        cells = (f"{x.mean():.3f}; {np.sum(x <= 0.03)} of {len(x)}" for x in found.T[1:])
        rows.append([f"{share:.0%}", found[:, 0].mean(), *cells])
    title = "Missing cells: ARI below that of the true centres; tables within 0.03"
    print_table(title, ["missing", "true centres", *OURS], rows)


def with_unrelated(seed: int) -> list[float]:
    rng = np.random.default_rng(seed)
    case = generated.measurements(rng, rng.integers(2, 7), generated.between(rng, 200, 6000))
    wider = mixed_tables.with_unrelated_columns(case.X, rng)
    fits = ((fitted(x, X, case.n_clusters).labels_ for X in (case.X, wider)) for x in OURS)
    return [adjusted_rand_score(*pair) for pair in fits]


def report_unrelated(first_seed: int) -> None:
    seeds = range(first_seed, first_seed + 50)
    found = np.array(Parallel(-1)(delayed(with_unrelated)(seed) for seed in seeds))
    rows = [["mean", *found.mean(axis=0)], [f"share from {SAME}", *(found >= SAME).mean(axis=0)]]
    title = "With unrelated categories, an id and a date: ARI to the fit without, on 50 tables"
    print_table(title, ["", *OURS], rows)


def with_labels(table: real.Table, seed: int) -> float:
    """Return the ARI between fits with and without an id, a date, a postcode and blank notes."""
    rng = np.random.default_rng([seed, *table.name.encode()])
    case = table.load()
    X = case.X.toarray() if sparse.issparse(case.X) else case.X
    X = X if table.family == "mixed" else pd.DataFrame(X).add_prefix("v")
    n = len(X)
    labels = {
        "customer": 10_000 + np.arange(n),
        "joined": pd.to_datetime(rng.integers(19_000, 20_000, n), unit="D").strftime("%d/%m/%Y"),
        "postcode": 1000 * rng.choice(rng.integers(10, 95, 5), n) + rng.integers(999, size=n),
        "notes": np.nan,
    }
    wider = pd.concat([X, pd.DataFrame(labels, X.index)], axis=1)
    return adjusted_rand_score(
        *(fitted("LassoKMeans", x, case.n_clusters).labels_ for x in (X, wider))
    )


def report_labels(seed: int) -> None:
    tables = real.tables() + real.mixed()
    found = np.array(Parallel(-1)(delayed(with_labels)(table, seed) for table in tables))
    title = f"{len(tables)} real tables with four columns of labels: ARI to the fit without"
    print_table(title, ["mean", "share from 0.95"], [[found.mean(), np.mean(found >= 0.95)]])
    print("Below:", *(table.name for table, x in zip(tables, found, strict=True) if x < 0.95))


def report_speed(first_seed: int) -> None:
    def seconds(X) -> float:
        times = []
        for _ in range(3):
            start = time.perf_counter()
            fitted("LassoKMeans", X, 6)
            times.append(time.perf_counter() - start)
        return float(np.median(times))

    rows = []
    for related in (0, 3, 10):
        rng = np.random.default_rng(first_seed)
        X, y = Blobs(1_000_000, 20, 6, 8, 10.0, "float64", first_seed).make()
        words = mixed_tables.answers(rng, y, related)
        words += mixed_tables.answers(rng, np.zeros(len(y), int), 10 - related)
        table = pd.DataFrame(dict(enumerate([*X.T, *words])))
        width = 20 + table.iloc[:, 20:].nunique().sum()
        ours = seconds(mixed_tables.with_gaps(table, 0.1, rng))
        numeric = seconds(Blobs(len(X), width, 6, 8, 10.0, "float64", first_seed).make()[0])
        rows.append([related, width, ours, numeric, f"{ours / numeric:.1f}"])
    title = "1,000,000 rows, 20 numbers and 10 categories, 10% missing: seconds"
    print_table(title, ["related categories", "width", "mixed", "numeric", "ratio"], rows)


def main() -> None:
    reports = [report_real, report_labels] * bool(real.mixed())
    reports += [report_generated, report_gaps, report_unrelated, report_speed]
    named = {x.__name__.removeprefix("report_"): x for x in reports}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=named, default=list(named))
    args = parser.parse_args()
    print_machine()
    for name in args.only:
        named[name](args.first_seed)


if __name__ == "__main__":
    main()
