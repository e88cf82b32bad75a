"""`partial_fit` over 50 batches, beside one `fit` and scikit-learn's `MiniBatchKMeans`.

python bench/batches.py [--seed 0]
"""

import argparse
import time
import warnings
from collections.abc import Iterator

import numpy as np
from report import print_machine, print_table
from sklearn.cluster import MiniBatchKMeans
from sklearn.metrics import adjusted_rand_score
from tables import Blobs

import sparseclust as sc

N_BATCHES = 50
SHAPES = [
    (50_000, 50, 5, 8, 8.0),
    (100_000, 200, 8, 20, 8.0),
    (1_000_000, 100, 10, 10, 9.0),
    (250_000, 768, 20, 768, 9.0),
    (100_000, 2000, 6, 30, 7.0),
    (2_000_000, 16, 30, 16, 10.0),
]


def streamed(model, X: np.ndarray, y: np.ndarray) -> str:
    start = time.perf_counter()
    for batch in np.array_split(X, N_BATCHES):
        model.partial_fit(batch)
    seconds = time.perf_counter() - start
    return f"{seconds:.2f} ({adjusted_rand_score(y, model.predict(X)):.3f})"


def rows(seed: int, is_sorted: bool) -> Iterator[list[object]]:
    for shape in SHAPES:
        table = Blobs(*shape, seed=seed)
        X, y = table.make()
        if is_sorted:
            order = np.argsort(y, kind="stable")
            X, y = X[order], y[order]
        whole = adjusted_rand_score(y, sc.LassoKMeans(table.c, random_state=0).fit(X).labels_)
        kinds = (sc.LassoKMeans, sc.KMeans, MiniBatchKMeans)
        yield [table, whole, *(streamed(kind(table.c, random_state=0), X, y) for kind in kinds)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print_machine()
    headings = ["table", "one fit", "LassoKMeans", "KMeans", "MiniBatchKMeans"]
    print_table("Rows in random order: seconds (ARI)", headings, rows(args.seed, False))
    print_table("Rows sorted by group: seconds (ARI)", headings, rows(args.seed, True))


if __name__ == "__main__":
    main()
