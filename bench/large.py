"""Data that does not fit: a sparse matrix, a file beyond the memory limit, and Dask.

    python bench/large.py [--only sparse file dask] [--folder DIR]

The file job writes 4 GB to the folder, and needs Linux for its memory limit.
"""

import argparse
import multiprocessing
import pickle
import resource
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measure import blobs, timed
from report import print_machine, print_table
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

import sparseclust as sc

Rows = Iterator[list[object]]


def documents(
    n: int, p: int, own_words: int, zipf: bool, seed: int = 0
) -> tuple[sparse.csr_array, np.ndarray]:
    """Rows of 40 words from five topics: ten of the topic's own, and 30 of any."""
    rng = np.random.default_rng(seed)
    y, vocabulary = rng.integers(5, size=n), rng.permutation(p)
    rates = 1 / (20 + np.arange(p)) if zipf else np.ones(p)
    own = vocabulary[y[:, None] * own_words + rng.integers(own_words, size=(n, 10))]
    words = np.c_[own, rng.choice(p, (n, 30), p=rates / rates.sum())].astype("int32")
    X = sparse.csr_array(
        (
            np.ones(words.size, "float32"),
            words.ravel(),
            np.arange(0, words.size + 1, 40, dtype="int32"),
        ),
        (n, p),
    )
    X.sum_duplicates()
    return X, y


def sparse_job(_: Path) -> None:
    def rows() -> Rows:
        for own_words, zipf in [(100, True), (1000, True), (5000, False)]:
            X, y = documents(100_000, 50_000, own_words, zipf)
            job = f"{own_words:,} words a topic, {'Zipf' if zipf else 'even'} background"
            ours = timed(
                lambda seed, X=X: sc.LassoKMeans(5, random_state=seed).fit(X).labels_, y, 2
            )
            peer = timed(
                lambda seed, X=X: KMeans(5, n_init=10, random_state=seed).fit_predict(X), y, 1
            )
            yield ours.row(job, "LassoKMeans", "")
            yield peer.row(job, "KMeans, n_init=10", peer.times(ours))

    print_table(
        "Sparse, 100,000 x 50,000",
        ["data", "method", "median s", "spread s", "ARI", "peak MB", "ratio"],
        rows(),
    )


class CountedFile:
    """A file of rows that counts how many are read."""

    def __init__(self, X: np.memmap) -> None:
        self.X, self.shape, self.dtype, self.rows_read = X, X.shape, X.dtype, 0

    def __getitem__(self, rows: slice) -> np.ndarray:
        part = self.X[rows]
        self.rows_read += len(part)
        return part


def fit_under_limit(path: Path, y: np.ndarray, limit: int) -> list[list[object]]:
    # RLIMIT_DATA bounds all that the process allocates, interpreter included, but no mapped file.
    resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    X, rows = np.load(path, mmap_mode="r"), []
    for name, source in {"np.memmap": X, "row slices, counted": CountedFile(X)}.items():
        start = time.perf_counter()
        labels = sc.LassoKMeans(10, random_state=0).fit(source).labels_
        passes = f"{source.rows_read / len(X):.2f}" if isinstance(source, CountedFile) else ""
        rows.append([name, time.perf_counter() - start, adjusted_rand_score(y, labels), passes])
    return rows


def file_job(folder: Path) -> None:
    part, y = blobs(100_000, 1000, 25, 10)
    path, rng = folder / "rows.npy", np.random.default_rng(1)
    X = np.lib.format.open_memmap(path, "w+", "float32", (10 * len(part), 1000))
    for start in range(0, len(X), len(part)):
        part[:, 25:] = rng.standard_normal((len(part), 975), dtype="float32")
        X[start : start + len(part)] = part
    X.flush()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        rows = pool.apply(fit_under_limit, (path, np.tile(y, 10), X.nbytes // 4))
    print_table(
        "A 4 GB file, 1,000,000 x 1,000, under a limit of 1 GB",
        ["source", "s", "ARI", "passes"],
        rows,
    )


def chunk(index: int, n: int) -> tuple[np.ndarray, np.ndarray]:
    means, rng = (
        np.random.default_rng(0).normal(0, 1.5, (10, 16)).astype("float32"),
        np.random.default_rng([1, index]),
    )
    y, X = rng.integers(10, size=n), rng.standard_normal((n, 128), dtype="float32")
    X[:, :16] += means[y]
    return X, y


def bytes_an_iteration(X) -> str:
    """Return the pickled size of an iteration's tasks and results, as a difference of fits."""
    from sparseclust._data import dask_arrays

    sent, each = [0], dask_arrays.DaskDataset.each

    def counted(rows, function):
        import cloudpickle

        results = each(rows, function)
        sent[-1] += len(results) * len(cloudpickle.dumps(function)) + len(pickle.dumps(results))
        return results

    dask_arrays.DaskDataset.each, iterations = counted, []
    try:
        for limit in (2, 4):
            # One kind of model, since each pickles to its own size.
            model = sc.LassoFuzzyCMeans(10, m=1.25, scaling="standard", relax=False, random_state=0)
            model.set_params(max_iter=limit, tol=0).fit(X)
            iterations.append(model.n_iter_)
            sent.append(0)
    finally:
        dask_arrays.DaskDataset.each = each
    size = (sent[1] - sent[0]) / (iterations[1] - iterations[0])
    return f"{size:,.0f} for {model._model.transform.width} columns"


def dask_job(_: Path) -> None:
    import dask
    import dask.array as da
    from dask.distributed import Client, LocalCluster, wait

    def rows() -> Rows:
        for workers in (1, 2):
            local = LocalCluster(
                n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
            )
            with local, Client(local):
                for size in (50_000, 500_000):
                    parts = [dask.delayed(chunk)(i, size) for i in range(8)]
                    X = da.concatenate(
                        [da.from_delayed(x[0], (size, 128), "float32") for x in parts]
                    ).persist()
                    wait(X)
                    y = np.concatenate(dask.compute(*(x[1] for x in parts)))
                    start, labels = (
                        time.perf_counter(),
                        sc.LassoKMeans(10, random_state=0).fit(X).labels_.compute(),
                    )
                    seconds = time.perf_counter() - start
                    yield [
                        f"{8 * size:,}",
                        workers,
                        seconds,
                        adjusted_rand_score(y, labels),
                        bytes_an_iteration(X),
                    ]

    print_table(
        "Dask, 128 columns in 8 blocks",
        ["rows", "workers", "s", "ARI", "bytes an iteration"],
        rows(),
    )


def main() -> None:
    jobs = {"sparse": sparse_job, "file": file_job, "dask": dask_job}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=jobs, default=list(jobs))
    parser.add_argument("--folder", help="where to write the temporary file")
    args = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    print_machine()
    with tempfile.TemporaryDirectory(dir=args.folder) as folder:
        for name in args.only:
            jobs[name](Path(folder))


if __name__ == "__main__":
    main()
