"""What the fits of the four networks share."""

import pickle
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import folds
import numpy as np
import real
import torch
from joblib import Parallel, delayed
from joblib.externals.loky import get_reusable_executor

from sparseclust._search.networks import Network
from sparseclust._search.workbench import Workbench


class Recipe(NamedTuple):
    networks: int  # averaged, which steadies the result between seeds
    units: int  # of each
    steps: int
    decay: float
    first_output: float  # the deviation that the output weights are drawn with


@contextmanager
def workbench(estimator, X, task) -> Iterator[Workbench]:
    """Search under the networks so far. To these, a feature that has since gone counts as 0."""
    call = Network.__call__

    def tolerant(network: Network, named: dict) -> np.ndarray:
        return call(network, defaultdict(lambda: 0 * next(iter(named.values())), named))

    with (
        folds.unseen(task.table),
        mock.patch.object(Network, "__call__", tolerant),
        estimator._job(X, None) as job,
    ):
        yield job.bench


def collect(example: Callable, tasks: list, cache: Path | None) -> list:
    """Return the example of each task that gives one, from the cache if that exists."""
    if not real.tables():
        raise SystemExit("SPARSECLUST_DATA is not set")
    if cache and cache.exists():
        return pickle.loads(cache.read_bytes())
    # New workers, which read the networks as they now are.
    get_reusable_executor().shutdown()
    found = Parallel(-1, verbose=1)(delayed(example)(task) for task in tasks)
    examples = [x for x in found if x is not None]
    if cache:
        cache.write_bytes(pickle.dumps(examples))
    return examples


def train_all(train: Callable, examples: list) -> tuple[Network, list[Network]]:
    """Return the network that ships, and one for each fold."""
    subsets = [[x for x in examples if x.fold != k] for k in range(folds.N_FOLDS)]
    whole, *by_fold = Parallel(-1)(delayed(train)(x) for x in [examples, *subsets])
    return whole, by_fold


def descend(
    loss_of: Callable, names: list[str], mean: np.ndarray, std: np.ndarray, recipe: Recipe
) -> Network:
    """Minimise `loss_of(predict)`, where `predict` gives each network's output as the last axis.

    It takes standardised inputs. The network that is returned takes them as they are.
    """
    torch.manual_seed(0)
    torch.set_num_threads(1)
    shape = (recipe.networks, recipe.units)
    size = recipe.networks * recipe.units
    hidden = (torch.randn(len(names), size) / len(names) ** 0.5).requires_grad_()
    bias = torch.zeros(size, requires_grad=True)
    output = (recipe.first_output * torch.randn(shape)).requires_grad_()

    def predict(X: torch.Tensor) -> torch.Tensor:
        return (torch.relu(X @ hidden + bias).unflatten(-1, shape) * output).sum(-1)

    optimiser = torch.optim.Adam([hidden, bias, output], 1e-2)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, recipe.steps)
    for _ in range(recipe.steps):
        loss = loss_of(predict)
        squares = hidden.square().sum() + output.square().sum()
        optimiser.zero_grad()
        (loss + recipe.decay * squares / recipe.networks).backward()
        optimiser.step()
        schedule.step()
    slopes, levels, weights = (x.detach().numpy().astype(float) for x in (hidden, bias, output))
    slopes = slopes / std[:, None]
    return Network(names, slopes, levels - mean @ slopes, weights.ravel() / recipe.networks)
