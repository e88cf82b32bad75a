"""Cross-validation by table: fit a real table under networks that have never seen it."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from unittest import mock

import real

from sparseclust._search import networks
from sparseclust._search.networks import Network

N_FOLDS = 5
FOLDER = Path(__file__).with_name("fold_networks")


@cache
def _sources() -> list[str]:
    """Ordered by family, so that each fold gets its share of every family."""
    tables = sorted(real.tables(), key=lambda table: (table.family, table.name))
    return list(dict.fromkeys(table.source for table in tables + real.mixed()))


def fold_of(table: real.Table) -> int:
    return _sources().index(table.source) % N_FOLDS


@contextmanager
def unseen(table: real.Table | None) -> Iterator[None]:
    """Fit with the networks of this table's fold; for None, with the shipped ones."""
    chosen = networks.shipped if table is None else lambda name: by_fold(name)[fold_of(table)]
    with mock.patch.object(networks, "shipped", chosen):
        yield


def write(name: str, whole: Network, each: list[Network]) -> None:
    """Store the network that ships, and those that have each left out a fold."""
    Path(networks.__file__).with_name(f"{name}.json").write_text(json.dumps(_fields(whole)) + "\n")
    (FOLDER / f"{name}.json").write_text(json.dumps(list(map(_fields, each))) + "\n")


def _fields(network: Network) -> dict:
    def rounded(values: Iterable[float]) -> list[float]:
        return [float(f"{x:.4g}") for x in values]

    hidden = dict(zip(network.inputs, map(rounded, network.hidden), strict=True))
    return {"hidden": hidden, "bias": rounded(network.bias), "output": rounded(network.output)}


@cache
def by_fold(name: str) -> list[Network]:
    return list(map(Network.from_fields, json.loads((FOLDER / f"{name}.json").read_text())))
