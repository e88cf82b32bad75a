"""Other groupings of a table. A real one has several, and the user's may not be the strongest."""

from typing import Any, TypeVar

import numpy as np
from sklearn.metrics import adjusted_rand_score

from .. import _fit
from .._array.device import Host, to_host
from .._estimators.base import BaseClusterer
from .._estimators.checks import check_integer
from .._estimators.diagnostics import warn_about
from .._estimators.wording import listed
from .comparing import compared_rows, labels_of, require_estimator

Estimator = TypeVar("Estimator", bound=BaseClusterer)

_SPARE = 3  # candidates, for those that end on an earlier grouping once they are refined
_SAME = 0.8  # the ARI from which a grouping is nothing new
_NAMES = 3


def alternatives(
    estimator: Estimator, X: Any, n: int = 3, *, sample_weight: Any = None
) -> list[Estimator]:
    """Fit up to n models that group the rows differently, best first.

    The first is what `fit` gives. Each one's `summary()` says how its grouping differs. There are
    fewer than n if the search finds no more, and only one under the papers' starts.

    Parameters
    ----------
    estimator : a sparseclust estimator
        It is not changed.
    X : array of shape (n_samples, n_features)
    n : int, default=3
    sample_weight : array of shape (n_samples,), optional

    Returns
    -------
    list of fitted estimators

    Examples
    --------
    >>> import numpy as np
    >>> from sparseclust import LassoKMeans
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 10))
    >>> X[:, :4] += 6 * rng.integers(2, size=(200, 1))
    >>> X[:, 4:7] += 6 * rng.integers(2, size=(200, 1))
    >>> found = alternatives(LassoKMeans(2, random_state=0), X, n=2)
    >>> sorted(int(model.feature_importances_.argmax() >= 4) for model in found)
    [0, 1]
    """
    require_estimator(estimator)
    n = check_integer("n", n, 1)
    models: list[Any] = []
    groupings: list[Host] = []
    with estimator._job(X, sample_weight) as job:
        rows = [compared_rows(data, np.random.default_rng(0)) for data in job.bench.readings]
        for fitted in _fit.fit(job.bench, job.plan, job.rng, n + _SPARE * (n > 1)):
            labels = labels_of(fitted.model, rows[fitted.reading], fitted.data.dtype)
            if any(adjusted_rand_score(labels, earlier) >= _SAME for earlier in groupings):
                continue
            if not models:
                first = fitted
            models.append(job.holding(fitted))
            groupings.append(labels)
            if len(models) == n:
                break
    warn_about(first, job.plan)
    for i, model in enumerate(models):
        agreement = adjusted_rand_score(groupings[0], groupings[i])
        model._difference = _difference(i, models, agreement)
    return models


def _difference(i: int, models: list[BaseClusterer], agreement: float) -> str:
    own = _importances(models[i])
    names = models[i]._column_names()

    def leading(values: Host) -> str:
        order = np.argsort(-values, kind="stable")[:_NAMES]
        return listed([names[j] for j in order if values[j] > 0], _NAMES)

    title = f"Grouping {i + 1} of {len(models)}"
    if i == 0:
        return f"{title}: the best supported; it rests most on {leading(own)}"
    shift = own - _importances(models[0])
    overlap = f"{title}: agrees with the first at ARI {agreement:.2f}"
    if np.abs(shift).sum() < 0.2:
        return f"{overlap}; it divides the same columns in another way"
    return f"{overlap}; it rests more on {leading(shift)} and less on {leading(-shift)}"


def _importances(model: BaseClusterer) -> Host:
    return to_host(model.feature_importances_).astype(float)
