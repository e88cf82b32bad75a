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


def assign() -> None:
    """Deal the tables out by family, so that each fold gets its share of every family."""
    tables = sorted(real.tables(), key=lambda table: (table.family, table.name)) + real.mixed()
    sources = dict.fromkeys(table.source for table in tables)
    assigned = {source: i % N_FOLDS for i, source in enumerate(sources)}
    (FOLDER / "folds.json").write_text(json.dumps(assigned) + "\n")


def fold_of(table: real.Table) -> int:
    """No network has seen a table that came after the last refit, so any fold will do."""
    return json.loads((FOLDER / "folds.json").read_text()).get(table.source, 0)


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
    by_fold.cache_clear()
    networks.shipped.cache_clear()


def _fields(network: Network) -> dict:
    def rounded(values: Iterable[float]) -> list[float]:
        return [float(f"{x:.4g}") for x in values]

    hidden = dict(zip(network.inputs, map(rounded, network.hidden), strict=True))
    return {"hidden": hidden, "bias": rounded(network.bias), "output": rounded(network.output)}


@cache
def by_fold(name: str) -> list[Network]:
    return list(map(Network.from_fields, json.loads((FOLDER / f"{name}.json").read_text())))
