"""Peak memory and a small far group, on any backend.

python bench/speed.py [--backend torch] [--device cuda] [--only small_group memory]
"""

import argparse
import warnings
from collections.abc import Iterator
from functools import partial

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


def main() -> None:
    jobs = ["small_group", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend")
    parser.add_argument("--device")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--shrink", type=int, default=1, help="divide the rows by this")
    parser.add_argument("--only", nargs="+", choices=jobs, default=jobs)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    bench = Bench(resolve(args.backend, args.device, HOST), args.repeats, args.shrink)
    print_machine()
    rows = (row for job in args.only for row in getattr(bench, job)())
    print_table(f"{bench.device.library} on {bench.device.handle}", HEADINGS, rows)


if __name__ == "__main__":
    main()
