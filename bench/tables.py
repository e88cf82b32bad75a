"""The tables of the speed benchmarks: shapes drawn at random, pixels and image patches."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from sklearn.datasets import load_sample_images
from sklearn.feature_extraction.image import extract_patches_2d

LARGE = 10_000_000  # cells
MOST_BYTES = 800_000_000
# Past these, scikit-learn takes minutes for one table.
_MOST_PRODUCTS = 1.2e10  # rows x columns x clusters
_MOST_DISTANCES = 2.5e8  # rows x clusters


@dataclass(frozen=True)
class Blobs:
    """Unit Gaussian noise, with groups in some columns."""

    n: int
    p: int
    c: int
    informative: int
    apart: float  # the root mean square distance between two centres
    dtype: str = "float32"
    seed: int = 0

    def __str__(self) -> str:
        signal = f"{self.informative:,} informative, {self.apart:.1f} apart"
        return f"{self.n:,} x {self.p:,}, {self.c:,} clusters; {signal}, {self.dtype}"

    def make(self) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng(self.seed)
        X = rng.standard_normal((self.n, self.p), self.dtype)
        y = rng.integers(self.c, size=self.n)
        means = np.zeros((self.c, self.p), self.dtype)
        columns = rng.choice(self.p, self.informative, replace=False)
        spread = self.apart / math.sqrt(2 * self.informative)
        means[:, columns] = rng.normal(0, spread, (self.c, self.informative))
        for start in range(0, self.n, 4096):
            X[start : start + 4096] += means[y[start : start + 4096]]
        return X, y


@dataclass(frozen=True)
class Photographs:
    """Square patches of scikit-learn's two sample photographs. Patches of side 1 are pixels."""

    n: int
    side: int
    c: int

    @property
    def p(self) -> int:
        return 3 * self.side**2

    def __str__(self) -> str:
        kind = "pixels" if self.side == 1 else "patches"
        return f"{self.n:,} x {self.p:,}, {self.c:,} clusters; {kind}"

    def make(self) -> tuple[np.ndarray, None]:
        size = (self.side, self.side)
        patches = [
            extract_patches_2d(image, size, max_patches=self.n // 2, random_state=0)
            for image in load_sample_images().images
        ]
        return np.concatenate(patches).reshape(-1, self.p).astype("float32"), None


HARD = [Blobs(50_000, 384, 1000, 384, 16.0), Blobs(200_000, 768, 20, 768, 6.0)]
REAL = [
    Photographs(546_000, 1, 16),
    Photographs(546_000, 1, 128),
    Photographs(200_000, 5, 32),
    Photographs(100_000, 8, 200),
]


def drawn(seed: int, count: int, large: bool) -> list[Blobs]:
    """Return tables of at least `LARGE` cells, or of fewer."""
    tables = _draws(np.random.default_rng(seed))
    return list(islice((x for x in tables if (x.n * x.p >= LARGE) == large), count))


def _draws(rng: np.random.Generator) -> Iterator[Blobs]:
    def between(low: float, high: float) -> int:
        return round(math.exp(rng.uniform(math.log(low), math.log(high))))

    while True:
        n = between(1000, 5_000_000)
        p = between(3, 20_000)
        c = between(2, 2048)
        informative = p if rng.random() < 0.5 else min(between(5, 50), p)
        is_clear = rng.random() < 0.5
        apart = rng.uniform(10, 20) if is_clear else rng.uniform(4, 7)
        dtype = str(rng.choice(["float32", "float64"]))
        fits = n * p * np.dtype(dtype).itemsize <= MOST_BYTES
        affordable = n * p * c <= _MOST_PRODUCTS and n * c <= _MOST_DISTANCES
        if fits and affordable and n >= 20 * c:
            yield Blobs(n, p, c, informative, apart, dtype, int(rng.integers(2**31)))
