"""What a fit asks of a GPU, by stage: operations launched, reads, values read, and host memory.

    python bench/launches.py

It runs on the stand-in for torch's CUDA tensors, so it needs no GPU. Host memory is the peak of
what NumPy allocates, which would show any work on all rows there.
"""

import sys
import tracemalloc
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from report import print_table
from torch.utils._python_dispatch import TorchDispatchMode

sys.path.append(str(Path(__file__).parents[1] / "tests"))
STAGES = ["survey", "describe", "search", "refine"]
SHAPES = [(3000, 20), (1_000_000, 20), (4_000_000, 20), (200_000, 500)]
_SCALAR_READS = {"_local_scalar_dense", "is_nonzero", "nonzero", "_unique2"}


class Counts(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.stage = STAGES[0]
        self.launches, self.reads, self.values = Counter(), Counter(), Counter()
        self.peaks = Counter()

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        self.launches[self.stage] += not op.is_view
        self.reads[self.stage] += op.overloadpacket.__name__ in _SCALAR_READS
        return op(*args, **(kwargs or {}))

    def read(self, tensor: torch.Tensor) -> torch.Tensor:
        self.reads[self.stage] += 1
        self.values[self.stage] += tensor.numel()
        return tensor.as_subclass(torch.Tensor)

    def enter(self, stage: str) -> None:
        peak = round(tracemalloc.get_traced_memory()[1] / 1e6, 1)
        self.peaks[self.stage] = max(self.peaks[self.stage], peak)
        tracemalloc.reset_peak()
        self.stage = stage


def tables() -> Iterator[tuple[str, np.ndarray, np.ndarray | None]]:
    from tables import Blobs

    rng = np.random.default_rng(0)
    for n, p in SHAPES:
        X = Blobs(n, p, 5, 6, 10.0).make()[0]
        yield f"{n:,} x {p}", X, None
        if n >= 1_000_000:
            yield f"{n:,} x {p}, weighted", X, rng.random(n)
            X[::100] = rng.uniform(-90, 90, X[::100].shape)
            yield f"{n:,} x {p}, 1% strays", X, None


def counted(X: np.ndarray, weights: np.ndarray | None) -> Counts:
    from stand_ins import fake_cuda

    import sparseclust as sc
    from sparseclust._estimators import base

    X, weights = (None if x is None else torch.asarray(x, device="cuda") for x in (X, weights))
    counts = Counts()
    tracemalloc.start()
    with (
        mock.patch.object(base, "progress_bar", return_value=nullcontext(counts.enter)),
        mock.patch.object(fake_cuda.CudaTensor, "cpu", lambda x: counts.read(x)),
        counts,
    ):
        sc.LassoKMeans(5, random_state=0).fit(X, sample_weight=weights)
    counts.enter(STAGES[0])
    tracemalloc.stop()
    return counts


def rows() -> Iterator[list[object]]:
    counted(*next(tables())[1:])  # whose imports would count as memory
    for table, X, weights in tables():
        counts = counted(X, weights)
        named = {"launches": counts.launches, "reads": counts.reads, "values": counts.values}
        for name, found in named.items():
            yield [table, name, *(found[x] for x in STAGES), found.total()]
        peaks = [counts.peaks[x] for x in STAGES]
        yield [table, "host MB", *map(str, peaks), str(max(peaks))]


def main() -> None:
    from stand_ins import fake_cuda

    fake_cuda.install()
    warnings.simplefilter("ignore")
    print_table("A default LassoKMeans fit", ["table", "count of", *STAGES, "all"], rows())


if __name__ == "__main__":
    main()
