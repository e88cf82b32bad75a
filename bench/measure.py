"""Data, clock and memory gauge of the speed benchmarks."""

import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import adjusted_rand_score

from sparseclust._array.device import HOST, Device, to_host


def blobs(n: int, p: int, q: int, c: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Unit Gaussian noise in float32, with means drawn at 1.5 in the first q columns."""
    rng = np.random.default_rng(seed)
    means, y = rng.normal(0, 1.5, (c, q)).astype("float32"), rng.integers(c, size=n)
    X = rng.standard_normal((n, p), dtype="float32")
    X[:, :q] += means[y]
    return X, y


@dataclass(frozen=True)
class Timing:
    median: float
    spread: float  # slowest less fastest
    ari: float
    peak: float | None  # bytes

    def times(self, other: "Timing") -> str:
        return f"{self.median / other.median:.1f} x ours"

    def row(self, job: str, method: str, remark: str) -> list[object]:
        peak = "" if self.peak is None else f"{self.peak / 1e6:.0f}"
        return [job, method, self.median, self.spread, self.ari, peak, remark]


def timed(
    fit: Callable[[int], object], y: np.ndarray | None, repeats: int, device: Device = HOST
) -> Timing:
    """Time `fit(seed)`, after one untimed run that warms up and gauges memory."""
    peak, seconds, scores = peak_bytes(lambda: fit(0), device), [], []
    for seed in range(repeats):
        device.synchronize()
        start, labels = time.perf_counter(), fit(seed)
        device.synchronize()
        seconds.append(time.perf_counter() - start)
        scores.append(np.nan if y is None else adjusted_rand_score(y, to_host(labels)))
    return Timing(float(np.median(seconds)), float(np.ptp(seconds)), float(np.mean(scores)), peak)


def peak_bytes(work: Callable[[], object], device: Device = HOST) -> float | None:
    """Return the most that the work allocates through NumPy or on a GPU; None on torch's CPU."""
    if device.library == "numpy":
        tracemalloc.start()
        work()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak
    if not device.is_gpu:
        work()
        return None
    if device.library == "cupy":
        pool = __import__("cupy").get_default_memory_pool()
        pool.free_all_blocks()
        before = pool.total_bytes()
        work()
        return pool.total_bytes() - before
    cuda = __import__("torch").cuda
    cuda.reset_peak_memory_stats(device.handle)
    before = cuda.memory_allocated(device.handle)
    work()
    return cuda.max_memory_allocated(device.handle) - before
