"""Default fits on shapes drawn at random, beside the fastest k-means libraries.

    python bench/shapes.py [--seed 0] [--count 20] [--only large small hard photographs corpus]

Each method is timed from the table in memory to a label for every row. Peers come from the `bench`
extra; one that is not installed is left out.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
import real
from peers import faiss_kmeans
from report import print_machine, print_table
from scipy import sparse
from scipy.stats import gmean
from sklearn import cluster
from sklearn.metrics import adjusted_rand_score
from tables import HARD, REAL, Blobs, Photographs, drawn

import sparseclust as sc

Method = Callable[[np.ndarray, int], np.ndarray]
REFERENCE = "scikit-learn"
_WORTH_REPEATING = 0.5  # seconds


class Result(NamedTuple):
    seconds: float
    ari: float
    squares: float  # within the clusters, about their means


def intelex_labels(X: np.ndarray, c: int) -> np.ndarray:
    from sklearnex.cluster import KMeans

    return KMeans(c, random_state=0).fit(X).labels_


def superkmeans_labels(X: np.ndarray, c: int) -> np.ndarray:
    from superkmeans import SuperKMeans

    X = np.ascontiguousarray(X, "float32")
    # Its default above 100,000 rows is a hierarchy, which is meant for many clusters.
    model = SuperKMeans(c, X.shape[1], hierarchical=None if c >= 128 else False)
    return model.assign(X, model.train(X))


def methods(n_init: int) -> dict[str, Method]:
    found: dict[str, Method] = {
        "KMeans": lambda X, c: sc.KMeans(c, random_state=0).fit(X).labels_,
        "LassoKMeans": lambda X, c: sc.LassoKMeans(c, random_state=0).fit(X).labels_,
        REFERENCE: lambda X, c: cluster.KMeans(c, n_init=n_init, random_state=0).fit(X).labels_,
    }
    peers = [
        ("faiss", "faiss", lambda X, c: faiss_kmeans(X, c, 0)),
        ("scikit-learn-intelex", "sklearnex", intelex_labels),
        ("SuperKMeans", "superkmeans", superkmeans_labels),
    ]
    return found | {name: run for name, module, run in peers if n_init == 1 and find_spec(module)}


def sum_of_squares(X: np.ndarray, labels: np.ndarray) -> float:
    sizes = np.bincount(labels)
    sums = np.zeros((len(sizes), X.shape[1]))
    total = 0.0
    for start in range(0, len(X), 16_384):
        rows = X[start : start + 16_384].astype(float)
        own = labels[start : start + 16_384]
        members = (np.ones(len(own)), own, np.arange(len(own) + 1))
        sums += sparse.csc_array(members, shape=(len(sizes), len(own))) @ rows
        total += np.vdot(rows, rows)
    return total - (np.vecdot(sums, sums) / np.maximum(sizes, 1)).sum()


def measured(method: Method, X: np.ndarray, y: np.ndarray | None, c: int) -> Result:
    """Time a method once, or take the median of three runs if it is quick."""
    seconds: list[float] = []
    time.sleep(0.2)  # The threads of the last library spin for a while.
    while not seconds or (len(seconds) < 3 and min(seconds) < _WORTH_REPEATING):
        elapsed, labels = _clock(method, X, c)
        seconds.append(elapsed)
    ari = np.nan if y is None else adjusted_rand_score(y[:200_000], labels[:200_000])
    return Result(float(np.median(seconds)), ari, sum_of_squares(X, labels.astype(int)))


def compare(title: str, tables: list[Blobs] | list[Photographs], n_init: int = 1) -> None:
    runs = methods(n_init)
    for run in runs.values():
        run(Blobs(1000, 64, 4, 8, 10.0).make()[0], 4)
    results: list[dict[str, Result]] = []

    def rows() -> Iterator[list[object]]:
        for table in tables:
            X, y = table.make()
            results.append({name: measured(run, X, y, table.c) for name, run in runs.items()})
            yield [table, *(_cell(x, results[-1][REFERENCE]) for x in results[-1].values())]

    print_table(f"{title}: seconds (ARI; sum of squares)", ["table", *runs], rows())
    headings = ["method", "speed", "least speed", "ARI", "worst ARI gap", "squares", "most squares"]
    print_table(f"{title}, against {REFERENCE}", headings, (_means(x, results) for x in runs))


def corpus() -> None:
    """Time the labelled real tables. These are small, so scikit-learn gets its ten starts."""
    runs = methods(n_init=10)
    seconds = []
    for table in real.tables():
        case = table.load()
        time.sleep(0.2)
        seconds.append([_clock(run, case.X, case.n_clusters)[0] for run in runs.values()])
    reference = np.array(seconds)[:, list(runs).index(REFERENCE)]
    rows = (
        [name, f"{own.sum():.1f}", f"{gmean(reference / own):.2f}", np.sum(own > reference)]
        for name, own in zip(runs, np.transpose(seconds), strict=True)
    )
    print_table(f"{len(seconds)} real tables", ["method", "seconds", "speed", "slower on"], rows)


def _clock(method: Method, X: np.ndarray, c: int) -> tuple[float, np.ndarray]:
    start = time.perf_counter()
    labels = method(X, c)
    return time.perf_counter() - start, labels


def _cell(result: Result, reference: Result) -> str:
    ari = "" if np.isnan(result.ari) else f"{result.ari:.2f}; "
    return f"{result.seconds:.2f} ({ari}{result.squares / reference.squares:.3f})"


def _means(name: str, results: list[dict[str, Result]]) -> list[object]:
    own = Result(*np.transpose([result[name] for result in results]))
    reference = Result(*np.transpose([result[REFERENCE] for result in results]))
    speed = reference.seconds / own.seconds
    squares = own.squares / reference.squares
    return [
        name,
        f"{gmean(speed):.1f}",
        f"{speed.min():.2f}",
        np.mean(own.ari),
        np.min(own.ari - reference.ari),
        gmean(squares),
        squares.max(),
    ]


def main() -> None:
    groups = ["large", "small", "hard", "photographs", "corpus"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=20, help="of large tables, and of small ones")
    parser.add_argument("--only", nargs="+", choices=groups, default=groups)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print_machine()
    if "large" in args.only:
        compare("Large tables", drawn(args.seed, args.count, large=True))
    if "small" in args.only:
        compare("Small tables, ten starts", drawn(args.seed, args.count, large=False), n_init=10)
    if "hard" in args.only:
        compare("Many clusters, and a thin signal", HARD)
    if "photographs" in args.only:
        compare("Photographs", REAL)
    if "corpus" in args.only and real.tables():
        corpus()


if __name__ == "__main__":
    main()
