"""Cross-validation by table: fit a real table under a score that has never seen it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from unittest import mock

import real

from sparseclust._search import score

N_FOLDS = 5
SCORES = Path(__file__).with_name("fold_scores.json")


@cache
def _sources() -> list[str]:
    """Ordered by family, so that each fold gets its share of every family."""
    tables = sorted(real.tables(), key=lambda table: (table.family, table.name))
    return list(dict.fromkeys(table.source for table in tables))


def fold_of(table: real.Table) -> int:
    return _sources().index(table.source) % N_FOLDS


@contextmanager
def unseen(table: real.Table | None) -> Iterator[None]:
    """Search with the score of this table's fold; for None, with the shipped one."""
    network = score.shipped() if table is None else _networks()[fold_of(table)]
    with mock.patch.object(score, "shipped", lambda: network):
        yield


@cache
def _networks() -> list[score.Network]:
    return [score.Network.from_fields(fields) for fields in json.loads(SCORES.read_text())]
