"""Comparing the labels of several models on a bounded number of rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._array.device import HOST, Host
from .._data.dataset import Dataset, Output
from .._estimators.base import BaseClusterer
from .._methods.models import Model

_MOST_ROWS = 20_000


def require_estimator(estimator: Any) -> None:
    if not isinstance(estimator, BaseClusterer):
        raise ValueError(f"Pass a sparseclust estimator; got {estimator!r}.")


def compared_rows(data: Dataset, rng: np.random.Generator) -> Dataset:
    n = data.n_counted
    positions = np.sort(rng.choice(n, min(n, _MOST_ROWS), replace=False))
    with data.device.computing():
        return data.subset(data.counted(positions))


def labels_of(model: Model, rows: Dataset, dtype: str) -> Host:
    rows = replace(rows.through(model.transform), dtype=dtype, guarded=True)
    with rows.device.computing():
        return rows.map(model.labels(rows), Output("int64"), HOST)
