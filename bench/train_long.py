"""Refit what the score makes of a long, wide table, whose sample lacks most rows and columns.

    python bench/train_long.py    # after train_score.py; rewrites the same files

There, some candidates come from principal axes of more rows than the sample's. Only the weights of
the measure that marks them are fitted here, so every table that is searched whole keeps its result.
Few real tables are that long, so wide ones also count under a sample of a third of their rows.
"""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from unittest import mock

import folds
import generated
import numpy as np
import real
import torch
import train_score
import training
from report import print_table
from scenarios import Case, Rng
from train_score import Example

from sparseclust._data import sample
from sparseclust._search import networks, score
from sparseclust._search.networks import Network

MEASURE = "more rows"
MAKERS = [
    generated.many_cells,
    generated.many_short_documents,
    generated.many_documents,
    generated.long_and_thin,
]
STEPS = 400
DECAY = 3e-4
_FEWEST_ROWS = 700
_FEWEST_COLUMNS = 200


@contextmanager
def small_sample(n: int) -> Iterator[None]:
    """Sample a table of n rows as if it were long."""
    size = min(n // 3, sample.SAMPLE_ROWS)
    values = sample._MOST_VALUES * size // sample.SAMPLE_ROWS
    with (
        mock.patch.multiple(sample, SAMPLE_ROWS=size, _MOST_VALUES=values),
        mock.patch("sparseclust._fit.sample_size", return_value=size),
    ):
        yield


def some_classes(table: real.Table, prepared: bool, rng: Rng) -> Case:
    case = table.load(None, prepared)
    classes = rng.permutation(case.n_clusters)
    enough = np.searchsorted(np.bincount(case.y)[classes].cumsum(), 0.6 * len(case.y)) + 1
    rows = np.isin(case.y, classes[: rng.integers(max(enough, 2), len(classes) + 1)])
    return Case(case.X[rows], np.unique(case.y[rows], return_inverse=True)[1])


def example(source, prepared: bool, seed: int) -> Example | None:
    rng = np.random.default_rng([seed, prepared])
    if isinstance(source, real.Table):
        case = some_classes(source, prepared, rng)
        with small_sample(len(case.y)):
            found = train_score.pooled("variant", case, folds.fold_of(source), rng)
    else:
        found = train_score.pooled("generated", source(rng, rng.integers(3, 13), 0), -1, rng)
    return found if found.inputs[MEASURE].any() else None


def tasks(variants: int = 10, n_generated: int = 50) -> list[tuple]:
    def is_large(table: real.Table) -> bool:
        n, p = table.load(None).X.shape
        return n >= _FEWEST_ROWS and p > _FEWEST_COLUMNS

    tables = list(filter(is_large, real.tables()))
    sources = [(x, True) for x in tables] + [(x, False) for x in real.counts() if x in tables]
    first = train_score.FIRST_SEED
    found = [(*source, first + i) for source in sources for i in range(variants)]
    return found + [(maker, True, first + i) for maker in MAKERS for i in range(n_generated)]


def refitted(network: Network, examples: list[Example]) -> Network:
    torch.manual_seed(0)
    problem = train_score.problem_of(examples)
    assert problem.names == network.inputs
    is_free = np.array([score.measure_behind(name) == MEASURE for name in network.inputs])
    fixed, bias, output, mean, std = (
        torch.tensor(x, dtype=torch.float32)
        for x in (
            network.hidden * ~is_free[:, None],
            network.bias,
            network.output / train_score.UNIT,
            problem.mean,
            problem.std,
        )
    )
    free = torch.zeros(int(is_free.sum()), len(bias), requires_grad=True)

    def predict(standardised: torch.Tensor) -> torch.Tensor:
        X = standardised * std + mean
        return torch.relu(X @ fixed + X[..., is_free] @ free + bias) @ output[:, None]

    optimiser = torch.optim.Adam([free], 1e-2)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    for _ in range(STEPS):
        optimiser.zero_grad()
        (problem.loss_of(predict) + DECAY * free.square().sum()).backward()
        optimiser.step()
        schedule.step()
    hidden = network.hidden.copy()
    hidden[is_free] = free.detach().numpy()
    return replace(network, hidden=hidden)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="a file that keeps the measured pools")
    examples = training.collect(example, tasks(), parser.parse_args().cache)
    before = folds.by_fold("score")
    after = [refitted(x, [e for e in examples if e.fold != k]) for k, x in enumerate(before)]
    rows = (
        [name, *train_score.chosen_ari(examples, found).values()]
        for name, found in (("before", before), ("after", after))
    )
    print_table("ARI on the sample", ["score", "real, cross-validated", "generated"], rows)
    folds.write("score", refitted(networks.shipped("score"), examples), after)


if __name__ == "__main__":
    main()
