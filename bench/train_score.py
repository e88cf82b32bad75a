"""Refit the search's score, and print what it reaches, cross-validated by table.

    python bench/train_score.py              # writes score.json and its folds in fold_networks/
    python bench/train_score.py --removals   # what each start and each measure is worth

It needs torch, and SPARSECLUST_DATA with the corpus beside it. The score learns from the real
tables, from tasks cut out of them, from `generated.py` and `mixed_tables.py`,
and from the suites of `scenarios.py` on
seeds that no report uses. A fold's score has seen no task from that fold's real tables.
"""

import argparse
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import folds
import generated
import mixed_tables
import numpy as np
import quality
import real
import scenarios
import torch
import training
from report import print_table
from scenarios import Case, Rng

import sparseclust as sc
from sparseclust import _fit
from sparseclust._data.containers import read_input
from sparseclust._estimators.columns import for_schema
from sparseclust._methods.feature_weights import Lasso
from sparseclust._search import score
from sparseclust._search.measures import Measures, measure
from sparseclust._search.networks import Network
from sparseclust._search.partitions import agreement
from sparseclust._search.plan import Plan
from sparseclust._search.pool import Options, build_pool
from sparseclust._search.space import Space
from sparseclust._search.survey import surveyed

# Of the training loss.
SHARES = {
    "real": 0.2,
    "variant": 0.3,
    "generated": 0.4,
    "suite": 0.1,
    "in words": 0.1,
    "mixed": 0.1,
    "counts": 0.05,
}
RECIPE = training.Recipe(networks=5, units=16, steps=1500, decay=3e-4, first_output=0.02)
UNIT = 0.2  # of ARI, that an output of 1 stands for
NOISE = 0.3  # added to all of a pool's candidates alike, so that no table is known by its levels
SHARPNESS = 0.07  # of the softmax under which the chosen candidate's ARI is maximised
FIRST_SEED = 1000


@dataclass(frozen=True)
class Example:
    """The candidates for one table."""

    kind: str
    fold: int  # -1 if every fold trains on it
    inputs: Measures
    ari: np.ndarray
    notes: dict  # for the reports


def draw(kind: str, source, seed: int) -> tuple[Case, Rng]:
    rng = np.random.default_rng([seed, *str(getattr(source, "name", "")).encode()])
    if kind == "generated":
        return generated.make(seed), rng
    if kind == "counts":
        return real.variant(source, rng, prepared=False), rng
    if kind == "mixed":
        return mixed_tables.make(seed), rng
    if kind == "in words":
        case = real.variant(source, rng)
        return case if source.family == "mixed" else mixed_tables.partly_in_words(case, rng), rng
    if kind == "suite":
        return scenarios.draw(scenarios.SUITES[source[0]][source[1]], source[1], seed), rng
    return source.load() if kind == "real" else real.variant(source, rng), rng


def space_of(case: Case, plan: Plan, rng: Rng) -> Space:
    given = surveyed(read_input(case.X, None, None), plan)
    plan = for_schema(plan, given.schema)
    described = _fit.describe_and_draw(given.data, plan, rng)
    return _fit.prepare(described, plan, rng).space.inliers


def example(kind: str, source, seed: int) -> Example:
    case, rng = draw(kind, source, seed)
    return pooled(kind, case, folds.fold_of(source) if isinstance(source, real.Table) else -1, rng)


def pooled(kind: str, case: Case, fold: int, rng: Rng) -> Example:
    c = case.n_clusters
    plan = sc.LassoKMeans(c)._plan()
    with np.errstate(all="ignore"):
        space = space_of(case, plan, rng)
        pool = build_pool(space, Options(Lasso(None), "auto", True, True, plan.progress), c)
        measured = measure(space, pool, c)
    y = case.y[space.sample.draw.index]
    labels = np.array([candidate.labels[y >= 0] for candidate in pool.candidates])
    ari = agreement(labels, y[None, y >= 0], c)[:, 0]
    notes = {"measured": measured, "starts": np.array([x.start for x in pool.candidates])}
    return Example(kind, fold, score.inputs(measured), ari, notes)


def tasks(n_generated: int, variants: int = 10, suite_seeds: int = 5) -> list[tuple]:
    def seeds(count: int) -> range:
        return range(FIRST_SEED, FIRST_SEED + count)

    recipes = [(suite, name) for suite, named in scenarios.SUITES.items() for name in named]
    found = [("real", table, seed) for table in real.tables() for seed in seeds(1)]
    for table in real.tables():
        # Narrow tables are quick, and differ most from one task to the next.
        count = 2 * variants + 2 if table.family == "tables" else variants
        found += [("variant", table, seed) for seed in seeds(count)]
    for table in real.tables() + real.mixed():
        count = {"tables": variants, "mixed": 2 * variants}.get(table.family, 0)
        found += [("in words", table, seed) for seed in seeds(count)]
    found += [("counts", table, seed) for table in real.counts() for seed in seeds(variants)]
    found += [("mixed", None, seed) for seed in seeds(n_generated // 5)]
    found += [("suite", recipe, seed) for recipe in recipes for seed in seeds(suite_seeds)]
    return found + [("generated", None, seed) for seed in seeds(n_generated)]


class Problem(NamedTuple):
    loss_of: Callable
    names: list[str]
    mean: np.ndarray
    std: np.ndarray


def train(examples: list[Example]) -> Network:
    network = training.descend(*problem_of(examples), RECIPE)
    return replace(network, output=UNIT * network.output)


def problem_of(examples: list[Example]) -> Problem:
    """Fit the differences in ARI within each pool, and the ARI of the candidate that is chosen."""
    inputs = [x.inputs for x in examples]
    names = list(inputs[0])
    size = max(len(x.ari) for x in examples)
    X = np.zeros((len(examples), size, len(names)), "float32")
    shortfall = np.zeros((len(examples), size, 1), "float32")
    present = np.zeros((len(examples), size, 1), bool)
    for i, (x, named) in enumerate(zip(examples, inputs, strict=True)):
        X[i, : len(x.ari)] = np.column_stack([named[name] for name in names])
        shortfall[i, : len(x.ari), 0] = x.ari - x.ari.max()
        present[i, : len(x.ari)] = True
    mean = X[present[..., 0]].mean(axis=0)
    std = X[present[..., 0]].std(axis=0) + 1e-3
    counts = Counter(x.kind for x in examples)
    chances = [SHARES[x.kind] / counts[x.kind] for x in examples]
    X, shortfall, present, chances = map(
        torch.tensor, ((X - mean) / std, shortfall, present, chances)
    )

    def loss_of(predict):
        batch = torch.multinomial(chances, 64, replacement=True)
        mask = present[batch]
        scores = UNIT * predict(X[batch] + NOISE * torch.randn(len(batch), 1, len(names)))
        share = mask / mask.sum(1, keepdim=True)
        error = scores - shortfall[batch]
        error = error - (share * error).sum(1, keepdim=True)
        chosen = torch.softmax((scores / SHARPNESS).masked_fill(~mask, -torch.inf), 1)
        return (share * error**2 - chosen * shortfall[batch]).sum(1).mean()

    return Problem(loss_of, names, mean, std)


def chosen_ari(examples: list[Example], networks: list[Network], without: str = "") -> dict:
    """Return the winners' mean ARI for each kind of example, with a start left out."""
    found: dict[str, list[float]] = {kind: [] for kind in SHARES}
    for i, x in enumerate(examples):
        stays = x.notes["starts"] != without
        stays[0] |= not stays.any()
        measured = x.notes["measured"].keeping(stays)
        scores = networks[i % folds.N_FOLDS if x.fold < 0 else x.fold](score.inputs(measured))
        found[x.kind].append(x.ari[stays][score.rank(scores, measured.agreement, 1)[0]])
    return {kind: float(np.mean(values)) for kind, values in found.items() if values}


def print_removals(examples: list[Example], networks: list[Network]) -> None:
    def means(networks: list[Network], without: str = "") -> np.ndarray:
        return np.array(list(chosen_ari(examples, networks, without).values()))

    whole = means(networks)
    starts = sorted({name for x in examples for name in x.notes["starts"]})
    rows = ([name, *(means(networks, name) - whole)] for name in starts)
    print_table("Change in ARI without a start", ["start", *SHARES], [["none: ARI", *whole], *rows])
    measures = sorted({score.measure_behind(name) for name in networks[0].inputs})
    rows = ([name, *(means(blind(examples, networks, name)) - whole)] for name in measures)
    print_table("Change in ARI with a measure held at its mean", ["measure", *SHARES], rows)


def blind(examples: list[Example], networks: list[Network], name: str) -> list[Network]:
    hidden = np.array([score.measure_behind(x) == name for x in networks[0].inputs])
    pools = (np.column_stack(list(x.inputs.values())) for x in examples[::10])
    mean = np.vstack(list(pools)).mean(axis=0) * hidden
    return [
        replace(x, hidden=x.hidden * ~hidden[:, None], bias=x.bias + mean @ x.hidden)
        for x in networks
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--generated", type=int, default=3000)
    parser.add_argument("--cache", type=Path, help="a file that keeps the measured pools")
    parser.add_argument("--removals", action="store_true", help="print these, and write nothing")
    parser.add_argument("--quiet", action="store_true", help="skip the cross-validated fits")
    args = parser.parse_args()
    examples = training.collect(example, tasks(args.generated), args.cache)
    whole, networks = training.train_all(train, examples)
    if args.removals:
        print_removals(examples, networks)
        return
    folds.write("score", whole, networks)
    if not args.quiet:
        quality.report_real(["LassoKMeans"], range(2), details=False)


if __name__ == "__main__":
    main()
