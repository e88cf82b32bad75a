"""Peak memory, a small far group, and the suite for GPUs, on any backend.

python bench/speed.py [--backend torch] [--device cuda] [--only small_group memory]
python bench/speed.py --gpu-suite --backend cupy --device cuda
python bench/speed.py --gpu-suite --backend torch --shrink 20     # a rehearsal on a CPU
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np
from measure import Timing, blobs, peak_bytes, timed
from report import print_machine, print_table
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
        model = partial(kind, c, backend=device.library)
        return timed(lambda x: model(random_state=x).fit(data).labels_, y, self.repeats, device)

    def one_pass(self, X: np.ndarray) -> float:
        """Return the time of a matrix-vector product: every entry is read once."""
        data, ones = (self.device.put(x, "float32") for x in (X, np.ones(X.shape[1])))
        return timed(lambda _: data @ ones, None, 7, self.device).median

    def per_iteration(self, fit: Callable[[int], int], few: int = 2, many: int = 22) -> float:
        """Return the time of an iteration, as the difference of two fits: set-up cancels."""

        def clock(limit: int) -> np.ndarray:
            start, done = time.perf_counter(), fit(limit)
            self.device.synchronize()
            return np.array([time.perf_counter() - start, done])

        return float(
            np.median([np.divide(*(clock(many) - clock(few))) for _ in range(self.repeats + 2)])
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
            for kind in (sc.KMeans, sc.LassoKMeans, sc.LassoFuzzyCMeans, sc.LassoTMixture):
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
                    sc.KMeans(10, init=x[:10], max_iter=k, tol=0, backend=self.device.library)
                    .fit(d)
                    .n_iter_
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


def torch_lloyd(X, seed: int, c: int = 10, steps: int = 20):
    """The loop that people write for themselves: random rows, then a fixed number of steps."""
    centers = X[np.random.default_rng(seed).choice(len(X), c, replace=False)]
    for _ in range(steps):
        labels = ((centers**2).sum(1) - 2 * X @ centers.T).argmin(1)
        sizes = labels.bincount(minlength=c).clamp(min=1)
        centers = centers.new_zeros(centers.shape).index_add_(0, labels, X) / sizes[:, None]
    return labels


def main() -> None:
    jobs = ["small_group", "memory"]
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
