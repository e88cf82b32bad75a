"""`LassoGraphClustering` beside `LassoKMeans`, HDBSCAN and scanpy's Leiden.

    python bench/graphs.py [--seed 200] [--only shapes real speed]

The published shapes and the real tables need SPARSECLUST_DATA (see real.py). Real tables are fitted
under networks that have not seen them.
"""

import argparse
import time
import warnings
from functools import partial

import any_shape
import numpy as np
import real
from measure import peak_bytes
from quality import Task, field, run
from report import print_machine, print_table
from scenarios import with_shuffled_columns
from sklearn.cluster import HDBSCAN
from sklearn.metrics import adjusted_rand_score
from tables import Blobs

import sparseclust as sc

METHODS = ["LassoGraphClustering", "LassoKMeans"]
COLUMNS = [*METHODS, 'LassoGraphClustering("auto")']


def _ari(tasks: list[Task], seed: int) -> np.ndarray:
    given = field(run(tasks, METHODS, [seed]), "ari")[..., 0]
    return np.c_[given, field(run(tasks, METHODS[:1], [seed], auto=True), "ari")[..., 0]]


def on_shapes(seed: int) -> None:
    generated = [any_shape.make(name, seed + i) for name in any_shape.SHAPES for i in range(2)]
    sets = {"published": list(any_shape.published().values()), "generated": generated}
    rng = np.random.default_rng(seed)
    sets |= {
        f"{name}, among 100 shuffled columns": [with_shuffled_columns(x, 100)(rng) for x in cases]
        for name, cases in sets.items()
    }
    rows = []
    for name, cases in filter(lambda x: x[1], sets.items()):
        ours = _ari([Task(name, lambda _, x=x: x) for x in cases], seed).mean(axis=0)
        peer = [adjusted_rand_score(x.y, HDBSCAN(15).fit_predict(x.X)) for x in cases]
        rows.append([f"{name} ({len(cases)})", *ours, np.mean(peer)])
    print_table("Shapes: ARI", ["tables", *COLUMNS, "HDBSCAN"], rows)


def on_real_tables(seed: int) -> None:
    tables = [x for x in real.tables() if x.n_rows >= 300]
    ari = _ari([Task(x.name, lambda _, x=x: x.load(10_000), x) for x in tables], seed)
    sets = {
        "all": [True] * len(tables),
        "images": [x.family == "images" for x in tables],
        "over 3,000 rows": [x.n_rows > 3000 for x in tables],
    }
    rows = [[f"{name} ({sum(at)})", *ari[at].mean(axis=0)] for name, at in sets.items()]
    print_table("Real tables of 300 rows or more, on up to 10,000", ["tables", *COLUMNS], rows)


def _leiden(X: np.ndarray) -> np.ndarray:
    import scanpy

    adata = scanpy.AnnData(X)
    scanpy.pp.neighbors(adata, use_rep="X")
    scanpy.tl.leiden(adata, flavor="igraph", n_iterations=2)
    return adata.obs["leiden"].cat.codes.to_numpy()


def for_speed(seed: int) -> None:
    ours = sc.LassoGraphClustering(15, random_state=0).fit_predict
    _leiden(Blobs(10_000, 50, 15, 50, 8.0, seed=seed).make()[0])  # compiles its kernels
    rows = []
    for name, n, method in [
        ("scanpy", 100_000, _leiden),
        ("ours", 100_000, ours),
        ("ours", 10**6, ours),
    ]:
        X, y = Blobs(n, 50, 15, 50, 8.0, seed=seed).make()
        start = time.perf_counter()
        ari = adjusted_rand_score(y, method(X))
        seconds = time.perf_counter() - start
        memory = peak_bytes(partial(method, X)) / X.nbytes if n > 100_000 else np.nan
        rows.append([name, f"{n:,} x 50", seconds, ari, memory])
    print_table("15 groups", ["method", "table", "seconds", "ARI", "extra memory, in inputs"], rows)


def main() -> None:
    parts = {"shapes": on_shapes, "real": on_real_tables, "speed": for_speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=200)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print_machine()
    for name in args.only:
        parts[name](args.seed)


if __name__ == "__main__":
    main()
