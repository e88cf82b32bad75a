"""Whole default fits beside their peers, in one process, on the same data and threads.

    python bench/speed.py [--backend torch] [--device cuda] [--repeats 3] [--only wide tall ...]
    python bench/speed.py --gpu-suite --backend cupy --device cuda
    python bench/speed.py --gpu-suite --backend torch --shrink 20     # a rehearsal on a CPU

Peers come from the `bench` extra; one that is not installed is left out.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from importlib.util import find_spec

import numpy as np
from measure import Timing, blobs, peak_bytes, timed
from report import print_machine, print_table
from sklearn import cluster, mixture
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score

import sparseclust as sc
from sparseclust._array.backends import resolve
from sparseclust._array.device import HOST, Device, to_host

HEADINGS = ["job", "method", "median s", "spread s", "ARI", "peak MB", "ratio"]
Rows = Iterator[list[object]]


class Bench:
    def __init__(self, device: Device, repeats: int, shrink: int) -> None:
        self.device, self.repeats, self.shrink = device, repeats, shrink

    def ours(
        self, kind: type, c: int, X: np.ndarray, y: np.ndarray, device: Device | None = None
    ) -> Timing:
        device = device or self.device
        data = device.put(X, X.dtype.name)
        return timed(
            lambda seed: kind(c, random_state=seed).fit(data).labels_, y, self.repeats, device
        )

    def peer(self, kind: type, c: int, X: np.ndarray, y: np.ndarray, **params: object) -> Timing:
        return timed(
            lambda seed: kind(c, random_state=seed, **params).fit_predict(X), y, self.repeats
        )

    def one_pass(self, X: np.ndarray) -> float:
        """Return the time of a matrix-vector product: every entry is read once."""
        data, ones = (self.device.put(x, "float32") for x in (X, np.ones(X.shape[1])))
        return timed(lambda _: data @ ones, None, 7, self.device).median

    def large(self, n: int, p: int, q: int) -> Rows:
        X, y = blobs(n // self.shrink, p, q, 10)
        job, hard, read = (
            f"{len(X):,} x {p:,}",
            self.ours(sc.LassoKMeans, 10, X, y),
            self.one_pass(X),
        )
        yield hard.row(job, "LassoKMeans", f"{hard.median / read:.0f} passes")
        fuzzy = self.ours(sc.LassoFuzzyCMeans, 10, X, y)
        yield fuzzy.row(
            job, "LassoFuzzyCMeans", f"{fuzzy.median / read:.0f} passes; {fuzzy.times(hard)}"
        )
        yield (peer := self.peer(cluster.KMeans, 10, X, y)).row(
            job, "scikit-learn KMeans", peer.times(hard)
        )
        if find_spec("faiss"):
            for restarts in (1, 2, 4, 8, 16, 32):
                peer = timed(lambda seed, r=restarts: faiss_labels(X, r, seed), y, self.repeats)
                if peer.ari >= hard.ari - 0.005:
                    break
            yield peer.row(job, f"faiss, {restarts} restarts", peer.times(hard))
        if self.device == HOST and find_spec("torch"):
            other = self.ours(sc.LassoKMeans, 10, X, y, resolve("torch", "cpu", HOST))
            yield other.row(job, "LassoKMeans, torch CPU", other.times(hard))

    def wide(self) -> Rows:
        return self.large(100_000, 1000, 25)

    def tall(self) -> Rows:
        return self.large(500_000, 128, 16)

    def fuzzy_iteration(self) -> Rows:
        X, _ = blobs(50_000 // self.shrink, 100, 25, 8)
        data, job = self.device.put(X, "float32"), f"one iteration, {len(X):,} x 100"
        ours = self.per_iteration(
            lambda k: sc.FuzzyCMeans(8, m=2, init=X[:8], max_iter=k, tol=0).fit(data).n_iter_
        )
        yield [job, "FuzzyCMeans", f"{ours:.4f}", "", "", "", ""]
        if find_spec("skfuzzy"):
            from skfuzzy import cmeans

            peer = self.per_iteration(lambda k: cmeans(X.T, 8, 2, error=0, maxiter=k, seed=0)[5])
            yield [job, "scikit-fuzzy", f"{peer:.4f}", "", "", "", f"{peer / ours:.1f} x ours"]

    def per_iteration(self, fit: Callable[[int], int], few: int = 2, many: int = 22) -> float:
        """Return the time of an iteration, as the difference of two fits: set-up cancels."""

        def clock(limit: int) -> np.ndarray:
            start, done = time.perf_counter(), fit(limit)
            self.device.synchronize()
            return np.array([time.perf_counter() - start, done])

        return float(
            np.median([np.divide(*(clock(many) - clock(few))) for _ in range(self.repeats + 2)])
        )

    def mixture(self) -> Rows:
        X, y = blobs(200_000 // self.shrink, 200, 16, 8)
        job, ours = f"{len(X):,} x 200", self.ours(sc.LassoTMixture, 8, X, y)
        yield ours.row(job, "LassoTMixture", f"{ours.median / self.one_pass(X):.0f} passes")
        peer = self.peer(mixture.GaussianMixture, 8, X, y, covariance_type="diag")
        yield peer.row(job, "GaussianMixture, diagonal", peer.times(ours))

    def small(self) -> Rows:
        for job, (X, y) in {
            "iris": load_iris(return_X_y=True),
            "100 x 20,000": blobs(100, 20_000, 25, 3),
        }.items():
            peer, ours = (
                self.peer(cluster.KMeans, 3, X, y, n_init=10),
                self.ours(sc.LassoKMeans, 3, X, y),
            )
            yield ours.row(job, "LassoKMeans", f"{ours.median / peer.median:.1f} x the peer")
            yield peer.row(job, "KMeans, n_init=10", "")

    def growth(self) -> Rows:
        for sizes in ([(100_000, 100), (1_000_000, 100)], [(20_000, 1000), (20_000, 10_000)]):
            first = None
            for n, p in sizes:
                ours = self.ours(sc.LassoKMeans, 10, *blobs(n // self.shrink, p, 25, 10))
                first = first or ours
                yield ours.row(
                    f"{n // self.shrink:,} x {p:,}",
                    "LassoKMeans",
                    f"{ours.median / first.median:.1f} x the smaller",
                )

    def small_group(self) -> Rows:
        X, y = blobs(100_000 // self.shrink, 1000, 25, 10)
        X[:20, -60:], y[:20] = X[:20, -60:] + 12, 10
        labels = to_host(
            sc.LassoKMeans(11, random_state=0).fit(self.device.put(X, "float32")).labels_
        )
        found = adjusted_rand_score(y == 10, labels == labels[0]) == 1
        yield self.ours(sc.LassoKMeans, 11, X, y).row(
            "20 far rows among 100,000", "LassoKMeans", "found" if found else "MISSED"
        )

    def memory(self) -> Rows:
        """Gauge 400 MB tables of extreme shapes, where rows' or columns' own records weigh most."""
        for n, p in [(5_000_000, 20), (200, 500_000)]:
            X = self.device.put(blobs(n, p, 16, 3)[0], "float32")
            for kind in (sc.LassoKMeans, sc.LassoFuzzyCMeans, sc.LassoTMixture):
                peak = peak_bytes(lambda k=kind, X=X: k(3, random_state=0).fit(X), self.device)
                if peak is not None:
                    yield [
                        f"{n:,} x {p:,}",
                        kind.__name__,
                        "",
                        "",
                        "",
                        f"{peak / 1e6:.0f}",
                        f"{peak / (4 * n * p):.2f} of the input",
                    ]

    def gpu_suite(self) -> Rows:
        for n, p, q in [(1_000_000, 1000, 25), (10_000_000, 128, 16)]:
            X, y = blobs(n // self.shrink, p, q, 10)
            job, ours = f"{len(X):,} x {p:,}", self.ours(sc.LassoKMeans, 10, X, y)
            yield ours.row(job, "LassoKMeans", f"{ours.median / self.one_pass(X):.0f} passes")
            # Pure noise keeps the solver iterating; its width is that of the columns kept.
            noise = np.ascontiguousarray(X[:, -q:])
            data = self.device.put(noise, "float32")
            step = self.per_iteration(
                lambda k, d=data, x=noise: (
                    sc.KMeans(10, init=x[:10], max_iter=k, tol=0).fit(d).n_iter_
                )
            )
            yield [
                job,
                f"one iteration on {q} columns",
                f"{step:.4f}",
                "",
                "",
                "",
                f"{step / self.one_pass(noise):.1f} reads",
            ]
            yield (cpu := self.ours(sc.LassoKMeans, 10, X, y, HOST)).row(
                job, "LassoKMeans, NumPy", cpu.times(ours)
            )
            if find_spec("torch"):
                device = resolve("torch", None, self.device)
                tensor = device.put(X, "float32")
                peer = timed(lambda seed, t=tensor: torch_lloyd(t, seed), y, self.repeats, device)
                yield peer.row(job, "plain PyTorch Lloyd", peer.times(ours))


def faiss_labels(X: np.ndarray, restarts: int, seed: int) -> np.ndarray:
    import faiss

    model = faiss.Kmeans(X.shape[1], 10, nredo=restarts, seed=seed)
    model.train(X)
    return model.index.search(X, 1)[1][:, 0]


def torch_lloyd(X, seed: int, c: int = 10, steps: int = 20):
    """The loop that people write for themselves: random rows, then a fixed number of steps."""
    centers = X[np.random.default_rng(seed).choice(len(X), c, replace=False)]
    for _ in range(steps):
        labels = ((centers**2).sum(1) - 2 * X @ centers.T).argmin(1)
        sizes = labels.bincount(minlength=c).clamp(min=1)
        centers = centers.new_zeros(centers.shape).index_add_(0, labels, X) / sizes[:, None]
    return labels


def main() -> None:
    jobs = [
        "wide",
        "tall",
        "fuzzy_iteration",
        "mixture",
        "small",
        "growth",
        "small_group",
        "memory",
    ]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend")
    parser.add_argument("--device")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--shrink", type=int, default=1, help="divide the rows by this")
    parser.add_argument("--only", nargs="+", choices=jobs, default=jobs)
    parser.add_argument("--gpu-suite", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    bench = Bench(resolve(args.backend, args.device, HOST), args.repeats, args.shrink)
    print_machine()
    rows = (
        row
        for job in (["gpu_suite"] if args.gpu_suite else args.only)
        for row in getattr(bench, job)()
    )
    print_table(f"{bench.device.library} on {bench.device.handle}", HEADINGS, rows)


if __name__ == "__main__":
    main()
