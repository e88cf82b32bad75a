"""The tables that the networks learn from. Their seeds are those that no report uses."""

from typing import NamedTuple

import folds
import generated
import mixed_tables
import numpy as np
import real
import scenarios
import twists
from scenarios import Case, Rng
from tables import Blobs

FIRST_SEED = 1000
# Of the training loss.
SHARES = {
    "real": 0.2,
    "variant": 0.3,
    "long variant": 0.06,
    "counts": 0.06,
    "in words": 0.1,
    "mixed": 0.08,
    "coded": 0.07,
    "generated": 0.35,
    "suite": 0.12,
    "twist": 0.3,
    "rare": 0.08,
    "patterns": 0.03,
    "long": 0.08,
    "blobs": 0.12,
}
_LONG = (
    generated.many_cells,
    generated.many_short_documents,
    generated.many_documents,
    generated.long_and_thin,
)


class Task(NamedTuple):
    kind: str
    source: object
    seed: int

    @property
    def table(self) -> real.Table | None:
        return self.source if isinstance(self.source, real.Table) else None

    @property
    def fold(self) -> int:
        """The one that is not trained on it."""
        return folds.fold_of(self.table) if self.table else self.seed % folds.N_FOLDS

    def draw(self) -> tuple[Case, Rng]:
        source = self.source
        rng = np.random.default_rng([self.seed, *(self.table.name if self.table else "").encode()])
        makers = {
            "real": lambda: source.load(prepared=self.seed == FIRST_SEED),
            "variant": lambda: real.variant(source, rng),
            "long variant": lambda: _many_rows(source, rng),
            "counts": lambda: real.variant(source, rng, prepared=False),
            "in words": lambda: _in_words(source, rng),
            "coded": lambda: _coded(source, rng),
            "mixed": lambda: mixed_tables.make(self.seed),
            "generated": lambda: generated.make(self.seed),
            "suite": lambda: scenarios.draw(
                scenarios.SUITES[source[0]][source[1]], source[1], self.seed
            ),
            "twist": lambda: twists.make(source, self.seed, scores_all=True),
            "patterns": lambda: generated.patterns(rng),
            "rare": lambda: _rare(rng),
            "long": lambda: source(rng, rng.integers(3, 13), 0),
            "blobs": lambda: _blobs(rng),
        }
        return makers[self.kind](), rng


def tasks(scale: float) -> list[Task]:
    """Return about 5,000 times `scale`."""

    def of(kind: str, sources: list, count: float) -> list[Task]:
        seeds = range(FIRST_SEED, FIRST_SEED + max(round(count * scale), 1))
        return [Task(kind, source, seed) for source in sources for seed in seeds]

    tables = real.tables()
    narrow = [x for x in tables if x.family == "tables"]
    recipes = [(suite, name) for suite, named in scenarios.SUITES.items() for name in named]
    return [
        *(Task("real", x, FIRST_SEED) for x in tables + real.mixed()),
        *(Task("real", x, FIRST_SEED + 1) for x in real.counts()),
        # Narrow tables are quick, and differ most from one task to the next.
        *of("variant", narrow, 14),
        *of("variant", [x for x in tables if x not in narrow], 7),
        *of("long variant", [x for x in tables if x.n_rows > 2600], 5),
        *of("counts", real.counts(), 6),
        *of("in words", narrow, 6),
        *of("in words", real.mixed(), 12),
        *of("mixed", [None], 350),
        *of("coded", narrow, 3),
        *of("coded", [None], 160),
        *of("generated", [None], 1400),
        *of("suite", recipes, 4),
        *of("twist", [name for name in twists.TWISTS if "dask" not in name], 60),
        *of("patterns", [None], 200),
        *of("rare", [None], 260),
        *of("long", list(_LONG), 20),
        *of("blobs", [None], 400),
    ]


def _in_words(table: real.Table, rng: Rng) -> Case:
    case = real.variant(table, rng)
    return case if table.family == "mixed" else mixed_tables.partly_in_words(case, rng)


def _coded(table: real.Table | None, rng: Rng) -> Case:
    """Groups that overlap, beside an unrelated code with perfect gaps."""
    if table is not None:
        return twists.with_code(real.variant(table, rng), rng)
    n = generated.between(rng, 150, 3000)
    shares = np.ones(rng.integers(2, 6))
    return twists.with_code(twists.obvious(rng, n, shares, gap=rng.uniform(3, 5), noise=20), rng)


def _rare(rng: Rng) -> Case:
    """A plain group of so few rows that the sample holds only some: of numbers, or of cells."""
    if rng.random() < 0.65:
        n = generated.between(rng, 3000, 40_000)
        shares = np.ones(rng.integers(3, 7))
        shares[0] = rng.uniform(0.003, 0.01) * (len(shares) - 1)
        case = twists.obvious(rng, n, shares, gap=rng.uniform(7, 12), noise=15)
        return twists.with_amounts(case, rng)
    sizes = np.r_[
        rng.integers(150, 700, rng.integers(2, 6)), rng.integers(10, 30, rng.integers(1, 3))
    ]
    y = np.repeat(np.arange(len(sizes)), sizes)
    rates = np.tile(rng.gamma(0.4, 1.5, generated.between(rng, 400, 1500)), (len(sizes), 1))
    for own, size in zip(rates, sizes, strict=True):
        markers = rng.choice(len(own), len(own) // 15 if size > 30 else rng.integers(6, 25), False)
        own[markers] = own[markers] * rng.uniform(3, 7) + rng.uniform(5, 15) * (size <= 30)
    return Case(rng.poisson(rates[y] * rng.lognormal(0, 0.4, (len(y), 1))), y)


def _many_rows(table: real.Table, rng: Rng) -> Case:
    """Return the classes of over half the rows, in more rows than the sample holds."""
    case = table.load(10_000, prepared=rng.random() < 0.7)
    classes = rng.permutation(case.n_clusters)
    enough = np.searchsorted(np.bincount(case.y)[classes].cumsum(), 0.6 * len(case.y)) + 1
    rows = np.isin(case.y, classes[: rng.integers(max(enough, 2), len(classes) + 1)])
    return Case(case.X[rows], np.unique(case.y[rows], return_inverse=True)[1])


def _blobs(rng: Rng) -> Case:
    """A large table of Gaussian groups, which may overlap. Time counts most on these."""
    c = generated.between(rng, 2, 300)
    p = generated.between(rng, 3, 6000 if c < 20 else 400)
    n = max(generated.between(rng, 300_000, 8_000_000) // p, 25 * c, 2500 * (p < 1500))
    informative = p if rng.random() < 0.5 else min(generated.between(rng, 5, 50), p)
    apart = rng.uniform(9, 20) if rng.random() < 0.4 else rng.uniform(3.5, 8)
    return Case(
        *Blobs(min(n, 200_000), p, c, informative, apart, seed=rng.integers(1 << 30)).make()
    )
