"""A GPU's report: equivalence with NumPy, first and warm fits, and random shapes beside peers.

    python bench/gpu.py [--seed 0] [--count 12] [--only first equivalence large shapes]
    python bench/gpu.py --device cpu --shrink 100     # a rehearsal

Tables are drawn on the device, and each method is timed from there to a label for every row.
"""

import argparse
import math
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
import torch
from report import print_machine, print_table
from scipy.stats import gmean
from sklearn.metrics import adjusted_rand_score
from tables import Blobs, drawn

import sparseclust as sc
from sparseclust._array.backends import resolve
from sparseclust._array.device import HOST, Device, to_host

LARGE = [Blobs(1_000_000, 1000, 10, 25, 10.0), Blobs(10_000_000, 128, 10, 16, 10.0)]
HEADLINE = [sc.KMeans, sc.LassoKMeans, sc.LassoFuzzyCMeans, sc.LassoTMixture]
_SCORED_ROWS = 200_000
_STEPS = 20  # of the peers
Rows = Iterator[list[object]]


class Result(NamedTuple):
    seconds: float
    ari: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} ({self.ari:.2f})"


def made(table: Blobs, place: torch.device) -> tuple[torch.Tensor, np.ndarray]:
    """Like `Blobs.make`, on a device."""
    rng = np.random.default_rng(table.seed)
    dtype = getattr(torch, table.dtype)
    source = torch.Generator(place).manual_seed(table.seed)
    X = torch.randn((table.n, table.p), generator=source, dtype=dtype, device=place)
    y = rng.integers(table.c, size=table.n)
    columns = torch.asarray(rng.choice(table.p, table.informative, replace=False), device=place)
    spread = table.apart / math.sqrt(2 * table.informative)
    means = rng.normal(0, spread, (table.c, table.informative))
    X[:, columns] += torch.asarray(means, dtype=dtype, device=place)[y]
    return X, y


def plain_lloyd(X: torch.Tensor, c: int) -> torch.Tensor:
    """The loop that people write for themselves: random rows, then a fixed number of steps."""
    centers = X[np.random.default_rng(0).choice(len(X), c, replace=False)]
    for _ in range(_STEPS):
        labels = ((centers**2).sum(1) - 2 * (X @ centers.T)).argmin(1)
        sizes = labels.bincount(minlength=c).clamp(min=1)
        centers = centers.new_zeros(centers.shape).index_add_(0, labels, X) / sizes[:, None]
    return labels


def flash_kmeans(X: torch.Tensor, c: int) -> torch.Tensor:
    from flash_kmeans import batch_kmeans_Euclid

    torch.manual_seed(0)
    return batch_kmeans_Euclid(X[None].float(), c, max_iters=_STEPS)[0][0]


class Report:
    def __init__(self, place: str, shrink: int) -> None:
        self.place = torch.device(place)
        self.shrink = shrink
        found = sc.available_backends()
        libraries = [name for name in ("torch", "cupy") if place in found.get(name, ())]
        self.devices = {name: resolve(name, place, HOST) for name in libraries}

    def table(self, table: Blobs) -> tuple[torch.Tensor, np.ndarray]:
        return made(replace(table, n=max(table.n // self.shrink, 20 * table.c)), self.place)

    def clock(self, label: Callable[[], object], y: np.ndarray) -> Result:
        self.devices["torch"].synchronize()
        start = time.perf_counter()
        labels = label()
        self.devices["torch"].synchronize()
        seconds = time.perf_counter() - start
        found = to_host(labels[:_SCORED_ROWS])
        return Result(seconds, adjusted_rand_score(y[:_SCORED_ROWS], found))

    def warm(self, label: Callable[[], object], y: np.ndarray) -> Result:
        """Return the median of three runs, after one that compiles and allocates."""
        return sorted([self.clock(label, y) for _ in range(4)][1:])[1]

    def ours(self, kind: type, X: torch.Tensor, c: int, device: Device) -> Callable[[], object]:
        data = device.put(X, str(X.dtype).removeprefix("torch."))
        return lambda: kind(c, random_state=0, backend=device.library).fit(data).labels_

    def peers(self, X: torch.Tensor, y: np.ndarray, c: int) -> dict[str, Result]:
        found = {"plain Lloyd": self.warm(lambda: plain_lloyd(X, c), y)}
        if find_spec("flash_kmeans") and X.is_cuda:
            try:
                found["flash-kmeans"] = self.warm(lambda: flash_kmeans(X, c), y)
            except Exception:  # Its kernels do not compile for every width.
                found["flash-kmeans"] = Result(math.nan, math.nan)
        return found

    def first(self) -> None:
        """Only the first fit of a process loads and compiles kernels."""
        X, y = self.table(LARGE[0])

        def rows() -> Rows:
            for name, device in self.devices.items():
                label = self.ours(sc.LassoKMeans, X, LARGE[0].c, device)
                yield [name, self.clock(label, y), self.warm(label, y)]

        print_table(f"LassoKMeans, {LARGE[0]}: seconds (ARI)", ["", "first", "warm"], rows())

    def equivalence(self) -> None:
        def rows() -> Rows:
            for dtype in ("float32", "float64"):
                X, _ = self.table(Blobs(200_000, 100, 8, 12, 12.0, dtype))
                for kind in HEADLINE:
                    expected = kind(8, random_state=0).fit(to_host(X))
                    fits = (
                        kind(8, random_state=0, backend=name).fit(device.put(X, dtype))
                        for name, device in self.devices.items()
                    )
                    yield [kind.__name__, dtype, *(_difference(x, expected) for x in fits)]

        title = "Against NumPy, 200,000 x 100: rows labelled otherwise; largest gap in a centre"
        print_table(title, ["estimator", "dtype", *self.devices], rows())

    def large(self) -> None:
        def rows() -> Rows:
            for table in LARGE:
                X, y = self.table(table)
                for kind in HEADLINE:
                    here = (self.ours(kind, X, table.c, x) for x in self.devices.values())
                    on_host = self.clock(self.ours(kind, X, table.c, HOST), y)
                    yield [table, kind.__name__, *(self.warm(x, y) for x in here), on_host]
                for name, result in self.peers(X, y, table.c).items():
                    yield [table, name, result]

        headings = ["table", "method", *self.devices, "numpy"]
        print_table("Large tables: seconds (ARI)", headings, rows())

    def shapes(self, seed: int, count: int) -> None:
        results = []
        for table in drawn(seed, count, large=True):
            X, y = self.table(table)
            found = {
                f"{kind.__name__}, {name}": self.warm(self.ours(kind, X, table.c, device), y)
                for kind in HEADLINE[:2]
                for name, device in self.devices.items()
            }
            results.append((table, found | self.peers(X, y, table.c)))
        names = list(results[0][1])
        rows = [[table, *found.values()] for table, found in results]
        columns = np.array([list(found.values()) for _, found in results]).transpose(1, 2, 0)
        by_all = np.isfinite(columns).all(axis=(0, 1))
        means = [Result(gmean(seconds[by_all]), ari[by_all].mean()) for seconds, ari in columns]
        rows.append([f"mean of the {by_all.sum()} that every method finished", *means])
        print_table("Random shapes: seconds (ARI)", ["table", *names], rows)


def _difference(model: sc.KMeans, expected: sc.KMeans) -> str:
    moved = np.count_nonzero(to_host(model.labels_) != expected.labels_)
    gap = np.abs(to_host(model.cluster_centers_) - expected.cluster_centers_).max()
    return f"{moved}; {gap:.0e}"


def main() -> None:
    parts = ["first", "equivalence", "large", "shapes"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--shrink", type=int, default=1, help="divide the rows by this")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=12, help="of random shapes")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    report = Report(args.device, args.shrink)
    print_machine()
    if report.place.type == "cuda":
        versions = (f"{name} {__import__(name).__version__}" for name in report.devices)
        print(f"{torch.cuda.get_device_name(report.place)}; {', '.join(versions)}")
    for part in args.only:
        getattr(report, part)(*((args.seed, args.count) if part == "shapes" else ()))


if __name__ == "__main__":
    main()
