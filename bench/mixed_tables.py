"""Tables with categories and missing cells, as DataFrames."""

import generated
import numpy as np
import pandas as pd
from generated import between, pick
from scenarios import Case, Rng
from scipy import sparse


def words(codes: np.ndarray) -> np.ndarray:
    return np.array([f"level {k}" for k in range(codes.max() + 1)], object)[codes]


def with_gaps(table: pd.DataFrame, share: float, rng: Rng) -> pd.DataFrame:
    return table.mask(rng.random(table.shape) < share)


def unrelated_category(n: int, levels: int, rng: Rng) -> np.ndarray:
    chances = rng.dirichlet(np.full(levels, rng.choice([0.5, 3, 100])))
    return words(rng.choice(levels, n, p=chances))


def with_unrelated_columns(X, rng: Rng) -> pd.DataFrame:
    """Add one to five categories of 2 to 50 levels, an id and a date."""
    n = len(X)
    extra = {
        f"category {j}": unrelated_category(n, between(rng, 2, 50), rng)
        for j in range(rng.integers(1, 6))
    }
    days = pd.to_datetime(rng.integers(19_000, 20_000, n), unit="D")
    extra |= {"customer": 10_000 + np.arange(n), "joined": days.strftime("%d/%m/%Y")}
    return pd.concat([pd.DataFrame(X).add_prefix("v"), pd.DataFrame(extra)], axis=1)


def partly_in_words(case: Case, rng: Rng) -> Case:
    """Cut some columns of a numeric table into categories, and now and then leave gaps."""
    X = case.X.toarray() if sparse.issparse(case.X) else case.X
    X = X[:, rng.permutation(X.shape[1])[: between(rng, 8, 80)]]
    share = rng.uniform(0.2, 1.2)
    columns = {}
    for j, values in enumerate(X.T):
        distinct, codes = np.unique(values, return_inverse=True)
        levels = rng.integers(2, 7)
        if len(distinct) > levels:
            cuts = np.quantile(values, np.sort(rng.uniform(0.1, 0.9, levels - 1)))
            codes = np.searchsorted(cuts, values)
        columns[f"v{j}"] = words(codes) if j == 0 or rng.random() < share else values
    return Case(_now_and_then_with_gaps(pd.DataFrame(columns), rng), case.y)


def answers(rng: Rng, y: np.ndarray, count: int) -> list[np.ndarray]:
    """Return categories whose levels lean with y."""
    strength = rng.uniform(0.3, 0.95)
    found = []
    for _ in range(count):
        levels = between(rng, 2, 12)
        common = rng.dirichlet(np.full(levels, 2.0))
        own = rng.dirichlet(np.full(levels, 0.2), y.max() + 1)
        leaning = strength * rng.uniform(0.5, 1)
        chances = (leaning * own + (1 - leaning) * common)[y]
        found.append(words((rng.random((len(y), 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)))
    return found


def survey(rng: Rng, c: int, n: int) -> Case:
    """Latent classes in categories, perhaps in numbers too, beside columns that tell nothing."""
    y = generated.draw_labels(rng, n, c)
    columns = answers(rng, y, between(rng, 3, 25))
    if rng.random() < 0.6:
        q = between(rng, 1, 10)
        signal = rng.normal(0, rng.uniform(0.3, 1.5), (c, q))[y] + rng.normal(size=(n, q))
        columns += list(generated.recorded(rng, signal).T)
    for _ in range(rng.integers(3)):
        columns += list(pick(rng, generated.NUISANCES)(rng, n).T[:60])
    return Case(_now_and_then_with_gaps(pd.DataFrame(dict(enumerate(columns))), rng), y)


def measurements(rng: Rng, c: int, n: int) -> Case:
    """Groups in numbers, with categories that follow the groups, each other or one number."""
    case = generated.measurements(rng, c, n)
    n = len(case.y)
    columns = list(case.X.T)
    kind = pick(rng, {"groups": 3, "each other": 2, "a number": 1})
    if kind == "groups":
        columns += answers(rng, np.maximum(case.y, 0), between(rng, 1, 5))
    elif kind == "each other":
        columns += answers(rng, rng.integers(rng.integers(2, 6), size=n), 2)
    else:
        values = case.X[:, rng.integers(case.X.shape[1])]
        columns.append(words(np.searchsorted(np.quantile(values, [0.3, 0.7]), values)))
    return Case(_now_and_then_with_gaps(pd.DataFrame(dict(enumerate(columns))), rng), case.y)


def make(seed: int) -> Case:
    rng = np.random.default_rng([seed, 11])
    c = pick(rng, {2: 6, 3: 6, 4: 3, 5: 2, 6: 2, 8: 1})
    n = max(between(rng, 100, 1500), 30 * c)
    return pick(rng, {survey: 1, measurements: 1})(rng, c, n)


def _now_and_then_with_gaps(table: pd.DataFrame, rng: Rng) -> pd.DataFrame:
    return with_gaps(table, rng.uniform(0, 0.2), rng) if rng.random() < 0.3 else table
