"""The few rows, on the host, from which a table's columns are judged."""

from dataclasses import replace

import numpy as np

from .._array.device import Host
from .._data.dataset import Dataset
from .._data.draw import SAMPLE_ROWS
from .._search.request import Request
from .containers import Input

FEWEST_TO_JUDGE = 20  # rows
MOST_COLUMNS = 4096  # among which to look for one-hot blocks and for codes
PARTNERS = 256  # columns, that a doubtful one is tested against


def is_open(given: Input, request: Request) -> bool:
    """The textbook estimators take a plain array as it is."""
    schema = given.schema
    is_free = request.chooses_columns or schema.library is not None or bool(schema.levelled)
    return is_free and given.data.n_counted >= FEWEST_TO_JUDGE


def read_rows(data: Dataset, index: Host) -> Host:
    return replace(data.host_subset(index), dtype="float64", has_gaps=True).to_host()


def drawn(data: Dataset, columns: Host, size: int = SAMPLE_ROWS) -> Host:
    return read_rows(data.select(columns), drawn_rows(data, size))


def drawn_rows(data: Dataset, size: int) -> Host:
    """The draw does not follow the caller's seed, so the fit's own draws stay as they were."""
    n = data.n_counted
    return data.counted(np.sort(np.random.default_rng(0).choice(n, min(size, n), replace=False)))


def spread_over(columns: Host, most: int) -> Host:
    return columns[:: max(-(-len(columns) // most), 1)]
