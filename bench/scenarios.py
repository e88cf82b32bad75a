"""Seeded tables with known groups, on which the defaults are measured.

Each suite maps a name to a function of a random generator. `draw` runs one and shuffles it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sparseclust import datasets

Rng = np.random.Generator


@dataclass(frozen=True)
class Case:
    X: np.ndarray
    y: np.ndarray  # -1 marks an outlier, which is not scored
    informative: np.ndarray | None = None

    @property
    def n_clusters(self) -> int:
        return int(self.y.max()) + 1


Recipe = Callable[[Rng], Case]


def draw(recipe: Recipe, name: str, seed: int) -> Case:
    rng = np.random.default_rng([seed, *name.encode()])
    case = recipe(rng)
    rows, columns = (rng.permutation(size) for size in case.X.shape)
    informative = None if case.informative is None else case.informative[columns]
    return Case(case.X[np.ix_(rows, columns)], case.y[rows], informative)


def groups(sizes: list[int], means: np.ndarray | list, p: int) -> Recipe:
    """Unit Gaussian noise in p columns, with the groups' means added to the first ones."""

    def recipe(rng: Rng) -> Case:
        y, shift = np.repeat(np.arange(len(sizes)), sizes), np.asarray(means, float)
        X = rng.standard_normal((len(y), p)) + np.pad(shift, [(0, 0), (0, p - shift.shape[1])])[y]
        return Case(X, y, np.arange(p) < shift.shape[1])

    return recipe


def line(sizes: list[int], p: int, q: int, gap: float | np.ndarray) -> Recipe:
    """Groups one gap apart in each of q columns."""
    return groups(sizes, np.outer(np.arange(len(sizes)), np.ones(q) * gap), p)


def rotating(sizes: list[int], p: int, q: int, gap: float) -> Recipe:
    """Three groups whose order changes from column to column."""
    return groups(sizes, gap * (np.add.outer(range(3), range(q)) % 3 - 1), p)


def marked(sizes: list[int], p: int, q: int, gap: float) -> Recipe:
    """Each group is raised in q columns of its own."""
    return groups(sizes, gap * np.repeat(np.eye(len(sizes)), q, axis=1), p)


def edited(recipe: Recipe, columns: slice, edit: Callable[[Rng, np.ndarray], np.ndarray]) -> Recipe:
    def changed(rng: Rng) -> Case:
        case = recipe(rng)
        case.X[:, columns] = edit(rng, case.X[:, columns])
        return case

    return changed


def standardised(recipe: Recipe) -> Recipe:
    return edited(recipe, np.s_[:], lambda _, X: X / X.std(axis=0))


def with_factor(recipe: Recipe, columns: slice, loading: float) -> Recipe:
    return edited(recipe, columns, lambda rng, X: X + loading * rng.standard_normal((len(X), 1)))


def with_loud_noise(recipe: Recipe, q: int) -> Recipe:
    return edited(recipe, np.s_[q:], lambda rng, X: X * 3 * 10 ** rng.random(X.shape[1]))


def with_outliers(recipe: Recipe, share: float) -> Recipe:
    """Replace rows by uniform draws within 10 standard deviations of each column's mean."""

    def spoiled(rng: Rng) -> Case:
        case = recipe(rng)
        rows = rng.choice(len(case.y), round(share * len(case.y)), replace=False)
        spread = rng.uniform(-10, 10, (len(rows), case.X.shape[1]))
        case.X[rows], case.y[rows] = case.X.mean(axis=0) + spread * case.X.std(axis=0), -1
        return case

    return spoiled


def with_shuffled_columns(case: Case, extra: int) -> Recipe:
    """Hide a table among shuffled copies of its own columns."""

    def recipe(rng: Rng) -> Case:
        p = case.X.shape[1]
        noise = rng.permuted(case.X[:, rng.integers(p, size=extra)], axis=0)
        return Case(np.c_[case.X, noise], case.y, np.arange(p + extra) < p)

    return recipe


def blocks(correlation: float, size: int) -> Recipe:
    def mix(rng: Rng, X: np.ndarray) -> np.ndarray:
        factors = rng.standard_normal((len(X), X.shape[1] // size)).repeat(size, axis=1)
        return (1 - correlation) ** 0.5 * X + correlation**0.5 * factors

    return edited(line([40] * 3, 520, 20, 1.5), np.s_[20:], mix)


def questionnaire(rng: Rng) -> Case:
    """Forty one-hot questions with four answers; each group favours its own in the first eight."""
    y = np.arange(900) % 3
    leaning = (rng.random((900, 40)) < 0.45) & (np.arange(40) < 8)
    answers = np.where(leaning, y[:, None], rng.integers(4, size=(900, 40)))
    return Case(np.eye(4)[answers].reshape(900, -1), y, np.arange(160) < 32)


def imputed(rng: Rng) -> Case:
    case = questionnaire(rng)
    case.X[0] = case.X.mean(axis=0)
    return case


def counts(rng: Rng) -> Case:
    y = np.arange(300) % 3
    return Case(rng.poisson(0.1 + 0.9 * np.repeat(np.eye(3), 4, axis=1)[y]) * 1.0, y)


def minority(rng: Rng) -> Case:
    few = rng.binomial(500, 0.1)
    return line([500 - few, few], 4, 1, 4.0)(rng)


def typos(rng: Rng) -> Case:
    case = line([100] * 3, 10, 4, 3.0)(rng)
    X, rows = case.X + 10, rng.choice(300, 5, replace=False)
    X[rows, rng.integers(10, size=5)] *= 100
    case.y[rows] = -1
    return replace(case, X=X)


def words(rng: Rng) -> Case:
    """TF-IDF rows of five topics; twelve documents share forty words of boilerplate."""
    y = np.arange(600) % 5
    favoured = np.pad(
        rng.permuted(np.tile(np.arange(1000) < 60, (5, 1)), axis=1), [(0, 0), (0, 500)]
    )
    rates = np.where(favoured, 6, 1) / (20 + np.arange(1500))
    tally = rng.poisson((40 * rates / rates.sum(axis=1, keepdims=True))[y])
    tally[:, -40:] = 0
    tally[:12, -40:] = 1
    X = tally * np.log(600 / (1 + np.count_nonzero(tally, axis=0)))
    return Case(X / np.linalg.norm(X, axis=1, keepdims=True), y)


def awkward_columns(rng: Rng, X: np.ndarray) -> np.ndarray:
    n = len(X)
    flags, spikes = rng.random((n, 4)) < [0.5, 0.3, 0.1, 0.02], X[:, 0] * (rng.random(n) < 0.3)
    return np.c_[flags, rng.exponential(size=(n, 2)), rng.poisson(1, (n, 2)), spikes, np.full(n, 7)]


def blobs(n: int, p: int, c: int) -> Recipe:
    return lambda rng: groups([n // c] * c, rng.uniform(-10, 10, (c, p)), p)(rng)


def far_group(gap: float) -> Recipe:
    return groups([50] * 3, np.outer([0, 6, 12 + gap], np.ones(4)), 20)


def from_paper(generator: Callable[..., tuple]) -> Recipe:
    return lambda rng: Case(*generator(random_state=int(rng.integers(1 << 31))))


WEIGHTED: dict[str, Recipe] = {
    "ex1": line([20] * 3, 25, 5, 2.5),
    "ex2": groups([20] * 4, np.outer([-1, 0, 1, 2], np.full(25, 2.5)), 1000),
    "ex3": line([100] * 3, 1000, 25, 3.0),
    "ex4": from_paper(datasets.make_gaussians_in_uniform_noise),
    **{
        f"wt_{p}_{gap}": line([20] * 3, p, 50, gap)
        for p, gap in [(200, 0.6), (500, 0.7), (1000, 0.6), (1000, 0.8), (1000, 1.0)]
    },
    "few_5_2000": line([30] * 3, 2000, 5, 2.5),
    "few_10_5000": line([30] * 3, 5000, 10, 1.7),
    "few_10_20000": line([20] * 3, 20000, 10, 2.0),
    "few_5_2000_scaled": standardised(line([30] * 3, 2000, 5, 2.5)),
    "few_10_5000_scaled": standardised(line([30] * 3, 5000, 10, 1.7)),
    "few_loud": with_loud_noise(line([30] * 3, 2000, 8, 2.0), 8),
    "one_of_20": line([50] * 3, 20, 1, 5.0),
    "unequal_sizes": line([100, 40, 10], 500, 20, 1.5),
    "unequal_strength": line([40] * 3, 500, 30, np.linspace(0.3, 2, 30)),
    "markers_6": marked([30] * 6, 500, 8, 2.0),
    "markers_weak": marked([25] * 4, 500, 15, 1.2),
    "nuisance": with_factor(line([50] * 3, 5, 5, np.array([3.5, 3.5, 1, 1, 1])), np.s_[2:], 1.5),
    "blocks_mild": blocks(0.5, 10),
    "blocks_strong": blocks(0.8, 50),
    "loud_noise": with_loud_noise(line([40] * 3, 200, 10, 2.0), 10),
    "heavy_noise": edited(
        line([40] * 3, 300, 15, 1.5), np.s_[15:], lambda r, X: r.standard_t(3, X.shape)
    ),
    "binary_noise": edited(line([100] * 2, 30, 5, 2.0), np.s_[25:], lambda _, X: X > 0),
    "questionnaire": questionnaire,
    "all_equal": line([50] * 3, 30, 30, 0.8),
    "all_unequal": line([50] * 3, 12, 12, np.linspace(0.7, 2.5, 12)),
}

EVERYDAY: dict[str, Recipe] = {
    "spread_thin": line([150] * 2, 10, 10, 0.8),
    "spread_thin_tall": line([1500] * 2, 10, 10, 0.8),
    "spread_5_of_30": line([200] * 2, 30, 5, 1.3),
    "one_overlapping": line([150] * 2, 4, 1, 3.0),
    "lumpy_column": edited(
        line([300] * 3, 11, 4, 1.5),
        np.s_[10:],
        lambda r, X: r.choice([12, 13, 36, 37, 60, 61], X.shape),
    ),
    "id_column": edited(line([200] * 3, 11, 5, 1.2), np.s_[10:], lambda _, X: X.argsort(axis=0)),
    "blobs_2d": blobs(300, 2, 3),
    "blobs_25": blobs(1500, 8, 25),
    "far_group": far_group(100),
    "very_far_group": far_group(1e4),
    "counts": counts,
    "likert": edited(
        line([200] * 2, 16, 6, 1.5), np.s_[:], lambda _, X: (X + 2.3).round().clip(1, 5)
    ),
    "zero_inflated": edited(
        marked([150] * 2, 5, 1, 3.5),
        np.s_[2:],
        lambda r, X: r.exponential(size=X.shape) * (r.random(X.shape) < 0.2),
    ),
    "minority": minority,
    "tiny_group": groups([300, 300, 4], [[0, 0, 0], [6, 6, 0], [0, 15, 15]], 3),
    "typos": typos,
    "money": edited(line([200] * 3, 12, 4, 2.0), np.s_[:], lambda _, X: 100 * np.exp(X)),
    "grid": groups([50] * 9, [[6 * i, 6 * j] for i in range(3) for j in range(3)], 2),
    "imputed": imputed,
    "words": words,
}

MIXTURE: dict[str, Recipe] = {
    "ex1": from_paper(datasets.make_two_groups_with_outliers),
    "ex2": from_paper(datasets.make_three_groups_with_outliers),
    "ex3": from_paper(datasets.make_five_groups),
    "5of25": rotating([50] * 3, 25, 5, 1.5),
    "25of1000": rotating([40] * 3, 1000, 25, 1.0),
    "weak50of500": lambda rng: line([20] * 3, 500, 50, rng.uniform(0.8, 1, 50))(rng),
    "unequal": rotating([240, 45, 15], 100, 10, 1.5),
    "rare5pct": line([950, 50], 10, 3, 3.5),
    "rare2pct": line([980, 20], 10, 3, 3.5),
    "overlap": groups([200] * 3, [[0, 0], [2.5, 0], [1.25, 2.2]], 10),
    "all10": rotating([50] * 3, 10, 10, 1.0),
    "dense200": rotating([30] * 3, 200, 200, 0.35),
    "1of50": line([100] * 2, 50, 1, 5.0),
    "5of1000": rotating([50] * 3, 1000, 5, 2.5),
    "c10": lambda rng: groups([50] * 10, rng.normal(0, 1.5, (10, 10)), 50)(rng),
    "awkward": edited(rotating([100] * 3, 25, 5, 1.5), np.s_[5:15], awkward_columns),
    "correlated": with_factor(rotating([50] * 3, 25, 5, 1.5), np.s_[5:15], 1.5**0.5),
}

SUITES = {
    "weighted": WEIGHTED,
    "everyday": EVERYDAY,
    "mixture": MIXTURE,
    "outliers": {name: with_outliers(recipe, 0.2) for name, recipe in MIXTURE.items()},
}

LONG: dict[str, Recipe] = {
    "thin signal, 60,000 x 768, 20 groups": lambda rng: groups(
        [3000] * 20, rng.normal(0, 0.17, (20, 768)), 768
    )(rng),
    "far group of 0.5%": groups([20_000, 19_800, 200], [[0, 0, 0], [5, 5, 0], [0, 15, 15]], 30),
    "touching group of 0.5%": groups([20_000, 19_800, 200], [[0, 0, 0], [6, 6, 0], [0, 0, 7]], 30),
    "touching group of 1%": line([39_600, 400], 30, 3, 3.8),
    "touching group of 2%": line([39_200, 800], 100, 4, 3.0),
}

HARD = {
    "correlated": MIXTURE["correlated"],
    "blocks_strong, standardised": standardised(WEIGHTED["blocks_strong"]),
    "money": EVERYDAY["money"],
    "words": EVERYDAY["words"],
    "very_far_group": EVERYDAY["very_far_group"],
    "c10, 20% outliers": with_outliers(MIXTURE["c10"], 0.2),
}

NULLS: dict[str, Callable[[Rng], np.ndarray]] = {
    "gaussian": lambda rng: rng.normal(size=(200, 10)),
    "gaussian_wide": lambda rng: rng.normal(size=(60, 500)),
    "uniform": lambda rng: rng.uniform(size=(200, 10)),
    "t3": lambda rng: rng.standard_t(3, size=(200, 10)),
    "lognormal": lambda rng: np.exp(rng.normal(size=(1000, 10))),
    "likert": lambda rng: rng.choice([1.0, 2, 3, 4, 5], size=(200, 10)),
    "binary": lambda rng: rng.choice([0.0, 1], size=(200, 10)),
    "one_factor": lambda rng: rng.normal(size=(1000, 10)) + rng.normal(size=(1000, 1)),
}
