"""Tables with obvious groups, under changes that must not lose them.

Each twist draws its own sizes over a wide range, so it crosses any threshold that a search holds.
Rows whose `y` is -1 are not scored.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from generated import between, log_uniform
from scenarios import Case, Rng
from scipy import sparse
from scipy.spatial.distance import pdist


def obvious(
    rng: Rng,
    n: int = 0,
    shares: np.ndarray | None = None,
    informative: int = 0,
    gap: float = 0.0,
    noise: int = 40,
) -> Case:
    """Unit Gaussian groups, the nearest two `gap` apart, and then up to `noise` other columns."""
    shares = np.ones(rng.integers(2, 8)) if shares is None else shares
    n = n or between(rng, 300, 6000)
    centers = rng.normal(size=(len(shares), informative or rng.integers(3, 11)))
    centers *= (gap or rng.uniform(5.5, 8)) / pdist(centers).min()
    y = rng.choice(len(shares), n, p=shares / shares.sum())
    X = rng.normal(size=(n, centers.shape[1] + between(rng, 1, noise)))
    X[:, : centers.shape[1]] += centers[y]
    return Case(X, y, np.arange(X.shape[1]) < centers.shape[1])


def _frame(X: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(X).add_prefix("x")


def _scored_evenly(case: Case, rng: Rng) -> Case:
    """Score about as many rows of each group as the smallest has, lest the ARI overlook it."""
    sizes = np.bincount(case.y)
    is_scored = rng.random(len(case.y)) < (sizes.min() / sizes)[case.y]
    return Case(case.X, np.where(is_scored, case.y, -1))


def plain(rng: Rng) -> Case:
    return obvious(rng)


def units(rng: Rng) -> Case:
    case = obvious(rng, between(rng, 300, 30_000), noise=120)
    p = case.X.shape[1]
    return Case(case.X * 10 ** rng.uniform(-2, 3, p) + rng.normal(0, 100, p), case.y)


def unequal(rng: Rng) -> Case:
    shares = np.r_[1, rng.uniform(0.02, 0.1, rng.integers(2, 5))]
    return obvious(rng, between(rng, 1200, 80_000), shares, gap=rng.uniform(5.2, 6))


def rare(rng: Rng) -> Case:
    n = between(rng, 4000, 300_000)
    shares = np.ones(rng.integers(3, 8))
    shares[0] = between(rng, 40, 300) / n * (len(shares) - 1)
    case = obvious(rng, n, shares, gap=rng.uniform(7.5, 9))
    return case if rng.random() < 0.5 else with_amounts(case, rng)


def with_amounts(case: Case, rng: Rng) -> Case:
    """The tail of an amount is as few rows as a rare group, and lies farther out."""
    amounts = rng.lognormal(0, rng.uniform(0.8, 1.6), (len(case.y), rng.integers(1, 4)))
    return Case(np.c_[case.X, amounts], case.y)


def rare_in_dask(rng: Rng) -> Case:
    import dask.array as da

    case = rare(rng)
    return Case(da.from_array(case.X, (len(case.y) // rng.integers(2, 7) + 1, -1)), case.y)


def many_clusters(rng: Rng) -> Case:
    c = between(rng, 20, 160)
    case = obvious(rng, c * between(rng, 25, 90), np.ones(c), rng.integers(8, 24))
    n = len(case.y)
    factor = 2 * rng.normal(size=(n, 1)) + rng.normal(size=(n, rng.integers(5, 15)))
    versions = (
        case.X * rng.lognormal(0, 0.8, (n, 1)),
        np.c_[case.X, factor],
        np.c_[case.X, factor] * 10 ** rng.uniform(-1, 1, case.X.shape[1] + factor.shape[1]),
    )
    return Case(versions[rng.choice(3, p=[0.4, 0.4, 0.2])], case.y)


def codes(rng: Rng) -> Case:
    shares = np.ones(rng.integers(2, 6))
    case = obvious(rng, between(rng, 250, 5000), shares, rng.integers(2, 6), rng.uniform(4.8, 5.8))
    return with_code(case, rng)


def with_code(case: Case, rng: Rng) -> Case:
    """Numbers that are names, and tell nothing of the rest: postcodes, stores, months, places."""
    n = len(case.y)
    at = rng.integers(rng.integers(2, 8), size=n)
    kinds = (
        {"area": rng.integers(10, 95, 8)[at] * 1000 + rng.integers(0, between(rng, 50, 2500), n)},
        {"store": rng.integers(100, 999, 8)[at]},
        {"period": rng.integers(2020, rng.integers(2022, 2026), n) * 100 + rng.integers(1, 13, n)},
        {x: rng.uniform(-60, 60, 8)[at] + rng.normal(0, 0.15, n) for x in ("north", "east")},
    )
    return Case(_frame(case.X).assign(**kinds[rng.integers(len(kinds))]), case.y)


def equal_rows(rng: Rng) -> Case:
    """One group is a single row many times over, like the background of a scan."""
    case = obvious(rng, shares=np.ones(rng.integers(3, 7)))
    X = case.X[:, : rng.integers(case.informative.sum(), case.X.shape[1] + 1)]
    X[case.y == 0] = X[case.y == 0].mean(axis=0).round()
    more = np.full(int(len(X) * rng.uniform(0.1, 1.5)), np.argmax(case.y == 0))
    rows = rng.permutation(np.r_[np.arange(len(X)), more])
    return Case(X[rows], case.y[rows])


def sheared(rng: Rng) -> Case:
    """The groups share one stretched covariance, as when size varies more than shape."""
    q = rng.integers(2, 10)
    case = obvious(rng, informative=q)
    turn = np.linalg.qr(rng.normal(size=(q, q)))[0]
    stretch = turn * np.geomspace(1, rng.uniform(3, 10), q) @ turn.T
    case.X[:, :q] = case.X[:, :q] @ stretch
    return case


def row_levels(rng: Rng) -> Case:
    """Each row has its own level, as genes do in a time course, or people on a rating scale."""
    case = obvious(rng, informative=rng.integers(5, 18), gap=rng.uniform(7, 9))
    levels = rng.normal(rng.choice([0, 20]), rng.uniform(2, 7), (len(case.y), 1))
    return Case(case.X + levels, case.y)


def row_sizes(rng: Rng) -> Case:
    """Each row has its own factor, as spectra of unequal brightness do."""
    case = obvious(rng, informative=rng.integers(5, 18), gap=rng.uniform(7, 9))
    X = case.X + rng.choice([0, 12]) * rng.uniform(0.7, 1, case.X.shape[1])
    return Case(X * rng.lognormal(0, rng.uniform(0.4, 1), (len(X), 1)), case.y)


def _rates(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    c = rng.integers(2, 7)
    y = rng.integers(c, size=between(rng, 400, 5000))
    return y, np.tile(rng.lognormal(rng.uniform(0.3, 1.5), 0.8, between(rng, 30, 600)), (c, 1))


def counts_by_depth(rng: Rng) -> Case:
    """Depth hides the groups. The counts may be fractional, or stand beside other columns."""
    y, rates = _rates(rng)
    is_marker = np.arange(rates.shape[1]) // 5 == np.arange(len(rates))[:, None]
    rates = np.where(is_marker, 5 * rates + 6, rates)
    X = rng.poisson(rates[y] * rng.lognormal(0, rng.uniform(0.4, 0.7), (len(y), 1))) * 1.0
    versions = (
        X,
        sparse.csr_array(X),
        X * rng.uniform(0.7, 1.3, X.shape),
        _frame(X).assign(year=rng.integers(2015, 2025, len(y))),
        _frame(X).assign(age=rng.normal(50, 12, len(y)).round(1)),
    )
    return Case(versions[rng.integers(len(versions))], y)


def counts_by_total(rng: Rng) -> Case:
    """The totals are the groups: light, medium and heavy users."""
    y, rates = _rates(rng)
    totals = rng.uniform(2.2, 3) ** y * rng.lognormal(0, rng.uniform(0.05, 0.12), len(y))
    return Case(rng.poisson(rates[y] * totals[:, None]), y)


def weak_categories(rng: Rng) -> Case:
    """No answer tells much of the group, and together they tell it."""
    c = rng.integers(2, 4)
    y = rng.integers(c, size=c * between(rng, 60, 300))
    q = rng.integers(60, 110)
    answers = rng.integers(4, size=(len(y), q + rng.integers(0, 30)))
    leans = rng.random((len(y), q)) < rng.uniform(0.3, 0.36)
    answers[:, :q] = np.where(leans, (y[:, None] + np.arange(q)) % 4, answers[:, :q])
    return Case(_frame(np.array(list("abcd"), object)[answers]), y)


def far_rows(rng: Rng) -> Case:
    case = obvious(rng, between(rng, 300, 30_000))
    n, p = case.X.shape
    rows = rng.choice(n, max(int(n * log_uniform(rng, 3e-4, 0.03)), 1), replace=False)
    case.X[rows] = rng.uniform(-1, 1, (len(rows), p)) * between(rng, 100, 10_000)
    case.y[rows] = -1
    return case


TWISTS: dict[str, Callable[[Rng], Case]] = {
    twist.__name__: twist
    for twist in (
        plain,
        units,
        unequal,
        rare,
        rare_in_dask,
        many_clusters,
        codes,
        equal_rows,
        sheared,
        row_levels,
        row_sizes,
        counts_by_depth,
        counts_by_total,
        weak_categories,
        far_rows,
    )
}


def make(name: str, seed: int, scores_all: bool = False) -> Case:
    rng = np.random.default_rng([seed, 23, *name.encode()])
    case = TWISTS[name](rng)
    return _scored_evenly(case, rng) if name.startswith("rare") and not scores_all else case
