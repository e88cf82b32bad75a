"""The verdict's network.

It learns from fits of `clouds.py`, and from fits that recover groups: in `generated.py`, the
suites, the real tables and tasks cut out of them. The estimator and
the number of clusters vary.
"""

import warnings
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from unittest import mock

import clouds
import folds
import generated
import numpy as np
import real
import scenarios
import torch
import training
from report import print_table
from scenarios import Case, Rng
from sklearn.metrics import adjusted_mutual_info_score
from tables import Blobs

import sparseclust as sc
from sparseclust import _fit
from sparseclust._search.networks import Network
from sparseclust._selection import verdict
from sparseclust._selection.signs import Signs, against_cloud, signs

# Of the training loss. The clouds' share is their chance before any sign is seen.
SHARES = {"cloud": 0.4, "generated": 0.35, "suite": 0.07, "variant": 0.08, "real": 0.1}
RECOVERED = {"generated": 0.45, "suite": 0.45, "variant": 0.25, "real": -1}  # mutual information
ESTIMATORS = {sc.LassoKMeans: 6, sc.KMeans: 3.5, sc.LassoTMixture: 1}
RECIPE = training.Recipe(networks=4, units=16, steps=3500, decay=5e-4, first_output=0.1)
FIRST_SEED = 1000


@dataclass(frozen=True)
class Example:
    kind: str
    fold: int
    name: str
    views: list[Signs]
    uncompared: list[Signs]  # the same, less the signs that need a simulated cloud


def many_clusters(rng: Rng, has_groups: bool) -> tuple[Case, int]:
    """As many groups as clusters, or far fewer, or a few large ones and many that are rare."""
    c = generated.between(rng, 25, 400)
    n = c * generated.between(rng, 10, 100)
    if not has_groups:
        return Case(clouds.make(int(rng.integers(1 << 30)), n), np.zeros(n)), c
    p = generated.between(rng, 2, 100)
    kind = generated.pick(rng, {"as many": 3, "fewer": 1, "rare": 1})
    k = c if kind == "as many" else generated.between(rng, 2, 12)
    apart = rng.uniform(8, 16) * max(k ** (1 / p) / 2, 1)
    X, y = Blobs(n, p, k, p, apart, seed=int(rng.integers(1 << 30))).make()
    if kind == "rare":
        rare = np.arange(c - k).repeat(rng.integers(4, 9))
        y[: len(rare)] = k + rare
        centers = rng.normal(0, rng.uniform(4, 10) * apart / p**0.5, (c - k, p))
        X[: len(rare)] = rng.normal(centers[rare])
    return Case(X, y), c


def table_of(kind: str, source, seed: int, rng: Rng) -> tuple[Case, int]:
    if source == "many":
        return many_clusters(rng, kind != "cloud")
    other = generated.pick(rng, {2: 4, 3: 4, 4: 3, 5: 2, 6: 1, 8: 2, 12: 1, 20: 0.4, 32: 0.2})
    if kind == "cloud":
        X = clouds.make(seed)
        return Case(X, np.zeros(len(X))), min(other, len(X) // 6)
    if kind == "generated":
        case = generated.make(seed) if source is None else getattr(generated, source)(rng)
    elif kind == "suite":
        case = scenarios.draw(scenarios.SUITES[source[0]][source[1]], source[1], seed)
    else:
        case = source.load() if kind == "real" else real.variant(source, rng)
    is_true = rng.random() < 0.75 or (kind == "real" and seed == FIRST_SEED)
    return case, case.n_clusters if is_true else min(other, len(case.y) // 6)


def judged(kind: str, source, seed: int) -> tuple | None:
    """Return what a fit hands to the verdict, unless it has missed the table's groups."""
    rng = np.random.default_rng([seed, *f"{kind} {getattr(source, 'name', source)}".encode()])
    case, c = table_of(kind, source, seed, rng)
    estimator = sc.KMeans if source == "many" else generated.pick(rng, ESTIMATORS)
    estimator = sc.LassoKMeans if kind == "real" else estimator
    blank = verdict.Verdict(1.0, np.empty((0, 2), int))
    with mock.patch.object(_fit, "verdict", return_value=blank) as spy, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            labels = estimator(max(c, 2), random_state=seed).fit(case.X).labels_
        except ValueError as error:
            if "too few" not in str(error):
                raise
            return None
    if kind != "cloud" and source != "many":
        scored = case.y >= 0
        if adjusted_mutual_info_score(case.y[scored], labels[scored]) < RECOVERED[kind]:
            return None
    return spy.call_args.args if np.ptp(spy.call_args.args[1]) else None


def example(task: tuple) -> Example | None:
    kind, source, seed = task
    given = judged(kind, source, seed)
    if given is None:
        return None
    is_real = isinstance(source, real.Table)
    fold = folds.fold_of(source) if is_real else seed % folds.N_FOLDS
    with np.errstate(all="ignore"):
        partitions = list(verdict.views(*given))
        first = [signs(x) for x in partitions]
        views = [found | against_cloud(x) for found, x in zip(first, partitions, strict=True)]
    return Example(kind, fold, f"{source.name if is_real else source} {seed}", views, first)


def tasks(count: int) -> list[tuple]:
    def seeds(count: int) -> range:
        return range(FIRST_SEED, FIRST_SEED + count)

    found = [(kind, None, seed) for kind in ("cloud", "generated") for seed in seeds(count)]
    found += [(kind, "many", seed) for kind in ("cloud", "generated") for seed in seeds(100)]
    found += [("generated", name, seed) for name in ("patterns", "ratings") for seed in seeds(100)]
    for suite, named in scenarios.SUITES.items():
        found += [("suite", (suite, name), seed) for name in named for seed in seeds(2)]
    for table in real.tables():
        is_small = table.family == "tables"
        found += [("real", table, seed) for seed in seeds(3 if is_small else 1)]
        found += [("variant", table, seed) for seed in seeds(8 if is_small else 2)]
    return found


def as_array(examples: list[Example], names: list[str]) -> np.ndarray:
    """Return (examples, 2 views, signs). A lone view stands twice."""
    both = ([defaultdict(float, x.views[i]) for i in (0, -1)] for x in examples)
    return np.array([[[view[name] for name in names] for view in x] for x in both], "float32")


def train(examples: list[Example]) -> Network:
    names = list(max((x.views[0] for x in examples), key=len))
    examples = examples + examples + [replace(x, views=x.uncompared) for x in examples]
    X = as_array(examples, names)
    mean = X[:, 0].mean(axis=0)
    std = X[:, 0].std(axis=0) + 1e-3
    counts = Counter(x.kind for x in examples)
    chances = torch.tensor([SHARES[x.kind] / counts[x.kind] for x in examples])
    sides = torch.tensor([-1.0 if x.kind == "cloud" else 1.0 for x in examples])
    X = torch.tensor((X - mean) / std)

    def loss_of(predict):
        batch = torch.multinomial(chances, 256, replacement=True)
        odds = predict(X[batch] + 0.1 * torch.randn(len(batch), 2, len(names))).amax(1)
        return torch.nn.functional.softplus(-sides[batch, None] * odds).mean()

    return training.descend(loss_of, names, mean, std, RECIPE)


def odds_of(network: Network, example: Example) -> float:
    first, full = (
        np.array([network(defaultdict(float, view))[0] for view in views])
        for views in (example.uncompared, example.views)
    )
    return np.where(first < verdict._BEYOND_DOUBT, full, first).max()


def refit(examples: list[Example]) -> list[Network]:
    whole, by_fold = training.train_all(train, examples)
    folds.write("verdict", whole, by_fold)
    warns = {
        kind: [odds_of(by_fold[x.fold], x) <= 0 for x in examples if x.kind == kind]
        for kind in SHARES
    }
    rows = ([kind, len(own), np.mean(own)] for kind, own in warns.items())
    print_table("Cross-validated", ["kind", "fits", "share that warn"], rows)
    return by_fold
