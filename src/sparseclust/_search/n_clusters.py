"""Choosing the number of clusters."""

import math
from collections.abc import Callable
from typing import Protocol, TypeVar

from .._arrays import download, upload
from .._backend import Array, namespace
from .._settings import Settings
from .._weighted.solver import from_labels
from .._weighted.weights import Lasso
from .bic import column_gain, column_prices, paying
from .judge import Judge


class Labelled(Protocol):
    @property
    def labels(self) -> Array: ...


T = TypeVar("T", bound=Labelled)


def choose_n_clusters(
    judge: Judge, search: Callable[[int], T], settings: Settings
) -> tuple[T, dict[int, float] | None]:
    """Return the search's fit for the given or the best number, and the scores of those tried."""
    if settings.n_clusters is not None:
        return search(settings.n_clusters), None
    fits = {c: search(c) for c in range(1, judge.sample.n_clusters + 1)}
    scores = {c: _score(judge, fit.labels, c) if c > 1 else 0.0 for c, fit in fits.items()}
    best = max(scores, key=lambda c: (scores[c], -c))
    return fits[best], scores


def _score(judge: Judge, labels: Array, c: int) -> float:
    sample = judge.sample
    scaled, xp = sample.bent, namespace(labels)
    state = from_labels(scaled.space, labels, c, Lasso(0.0))
    gain = column_gain(1 - state.explained, 1e-12, sample.n)
    kept, price = paying(
        gain, upload(column_prices(sample.n, sample.n_columns, c, gain.shape[1]), gain)
    )
    return float(
        download(xp.sum(xp.where(kept, gain, 0.0), axis=-1) - price)[0]
    ) - sample.n * math.log(c)
