"""Tables whose groups are not round: curves, rings, and groups of unequal density."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
from generated import between
from scenarios import Case, Rng


def published() -> dict[str, Case]:
    """Return the shapes of the corpus. There are none without SPARSECLUST_DATA."""
    folder = os.environ.get("SPARSECLUST_DATA")
    paths = sorted(Path(folder).parent.glob("corpus/shapes/*.npz")) if folder else []
    files = {path.stem: np.load(path) for path in paths}
    return {
        name: Case(x["X"], np.unique(x["y"], return_inverse=True)[1]) for name, x in files.items()
    }


def _on_circle(angles: np.ndarray) -> np.ndarray:
    return np.column_stack([np.cos(angles), np.sin(angles)])


def rings(rng: Rng, n: int) -> Case:
    radii = 1.0 + np.arange(rng.integers(2, 5))
    y = rng.choice(len(radii), n, p=radii / radii.sum())
    X = radii[y, None] * _on_circle(rng.uniform(0, 2 * np.pi, n))
    return Case(rng.normal(X, rng.uniform(0.04, 0.11)), y)


def moons(rng: Rng, n: int) -> Case:
    y = rng.integers(rng.integers(2, 5), size=n)
    X = _on_circle(rng.uniform(0, np.pi, n)) * np.c_[np.ones(n), (-1.0) ** y]
    X += np.c_[1.2 * y, 0.45 * (y % 2)]
    return Case(rng.normal(X, rng.uniform(0.02, 0.045)), y)


def spirals(rng: Rng, n: int) -> Case:
    c = rng.integers(2, 4)
    y = rng.integers(c, size=n)
    along = np.sqrt(rng.uniform(0.08, 1, n))
    X = along[:, None] * _on_circle(rng.uniform(4, 7) * along + 2 * np.pi * y / c)
    return Case(rng.normal(X, rng.uniform(0.01, 0.025)), y)


def chain(rng: Rng, n: int) -> Case:
    y = rng.integers(rng.integers(2, 5), size=n)
    ring = _on_circle(rng.uniform(0, 2 * np.pi, n))
    X = np.c_[ring[:, 0] + 1.35 * y, ring[:, 1] * (y % 2), ring[:, 1] * (1 - y % 2)]
    return Case(rng.normal(X, rng.uniform(0.03, 0.07)), y)


def bands(rng: Rng, n: int) -> Case:
    y = rng.integers(rng.integers(2, 6), size=n)
    along = rng.uniform(0, rng.uniform(4, 8), n)
    X = np.c_[along, y + rng.uniform(0, 0.8) * np.sin(1.5 * along)]
    return Case(rng.normal(X, rng.uniform(0.04, 0.08)), y)


def core_and_shell(rng: Rng, n: int) -> Case:
    """A dense core in a sparse shell, beside a small group."""
    y = rng.choice(3, n, p=[0.45, 0.47, 0.08])
    X = rng.normal(size=(n, rng.integers(2, 5)))
    shell = X / np.linalg.norm(X, axis=1, keepdims=True) * rng.normal(7, 0.45, (n, 1))
    return Case(np.where(y[:, None] == 1, shell, X + 10 * (y[:, None] == 2)), y)


SHAPES: dict[str, Callable[[Rng, int], Case]] = {
    x.__name__: x for x in (rings, moons, spirals, chain, bands, core_and_shell)
}


def make(name: str, seed: int, n: int = 0) -> Case:
    """Draw one, turned at random."""
    rng = np.random.default_rng([seed, 31, *name.encode()])
    case = SHAPES[name](rng, n or between(rng, 600, 8000))
    p = case.X.shape[1]
    return Case(case.X @ np.linalg.qr(rng.normal(size=(p, p)))[0], case.y)
