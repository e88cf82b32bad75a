import warnings
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

import sparseclust as sc
from sparseclust._array.backends import resolve
from sparseclust._array.device import HOST, Device, device_of
from sparseclust._array.device import to_host as host
from sparseclust._input.containers import read_input
from sparseclust._search.cascade import STAGES
from sparseclust._search.pool import Pool
from sparseclust._search.workbench import Workbench

ESTIMATORS = [getattr(sc, name) for name in sc.__all__ if name.endswith(("Means", "Mixture"))]
HEADLINE = [sc.LassoKMeans, sc.LassoFuzzyCMeans, sc.LassoTMixture]
# One for each family, and one whose search ends with the first start.
FAMILIES = [sc.LassoFuzzyCMeans, sc.LassoTMixture, sc.KMeans]
# Between them, every membership rule, weight rule and covariance.
RULES = [
    sc.LassoKMeans,
    sc.SparsePossibilisticCMeans,
    sc.FuzzyCMeans,
    sc.LassoTMixture,
    sc.FuzzyGaussianMixture,
]
LASSO = [kind for kind in ESTIMATORS if kind.__name__.startswith("Lasso")]
SELECTING = LASSO + [kind for kind in ESTIMATORS if kind.__name__.startswith("Sparse")]
TEXTBOOK = [sc.KMeans, sc.FuzzyCMeans, sc.PossibilisticCMeans]
MIXTURES = [kind for kind in ESTIMATORS if kind.__name__.endswith("Mixture")]
METHODS = [
    "predict",
    "transform",
    "score",
    "predict_proba",
    "predict_typicality",
    "outlier_score",
    "score_samples",
]

DEVICES = {
    f"{library}-{device.removesuffix(':0')}": resolve(library, device, HOST)
    for library, devices in sc.available_backends().items()
    for device in devices
}
if find_spec("array_api_strict"):
    import array_api_strict

    DEVICES |= {
        f"strict-{name}": Device("array_api_strict", array_api_strict.Device(name))
        for name in ("device1", "no_float64")
    }


@dataclass(frozen=True)
class Backend:
    name: str
    device: Device
    dtype: str

    def __call__(self, values):
        return self.device.put(np.array(values, self.dtype), self.dtype)

    @property
    def tolerance(self):
        return 1e-8 if self.dtype == "float64" else 1e-3

    def holds(self, x):
        return device_of(x) == self.device


def each(kinds):
    return pytest.mark.parametrize("kind", kinds, ids=lambda kind: kind.__name__)


def three_groups(n=150, gap=6.0, seed=0):
    """Groups `gap` standard deviations apart in the first four of twenty columns."""
    y = np.arange(n) % 3
    X = np.random.default_rng(seed).normal(size=(n, 20))
    X[:, :4] += gap * y[:, None]
    return X, y


def fit(kind, X, c=3, sample_weight=None, **params):
    return kind(c, **{"random_state": 0} | params).fit(X, sample_weight=sample_weight)


@contextmanager
def any_verdict():
    """Allow our own warnings, for fits of data without groups or cut short on purpose."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sc.NoStructureWarning)
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield


def ari(y, labels):
    return adjusted_rand_score(y, host(labels))


def methods(model):
    return [getattr(model, name) for name in METHODS if hasattr(model, name)]


def fitted(model):
    """Return the public fitted attributes, with arrays on the host."""
    public = {name: x for name, x in vars(model).items() if name.endswith("_")}
    return {name: host(x) if hasattr(x, "shape") else x for name, x in public.items()}


def assert_finite(model):
    for name, value in fitted(model).items():
        if name != "df_" and np.asarray(value).dtype.kind == "f":
            assert np.isfinite(value).all(), name


def assert_recovered(model, y):
    assert ari(y, host(model.labels_)[: len(y)]) == 1
    assert_finite(model)
    if type(model) in SELECTING:
        kept = host(model.get_support())
        assert kept[:4].all()
        assert kept.sum() <= 5


def assert_same_fit(a, b, tolerance=1e-8):
    np.testing.assert_array_equal(host(a.labels_), host(b.labels_))
    np.testing.assert_array_equal(host(a.get_support()), host(b.get_support()))
    for name in (
        "cluster_centers_",
        "feature_weights_",
        "feature_importances_",
        "memberships_",
        "weights_",
    ):
        if hasattr(a, name):
            ours, theirs = host(getattr(a, name)), host(getattr(b, name))
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance, err_msg=name)


def workbench_of(estimator, X):
    """Return the described table, ready for the stages of the search."""
    data = read_input(X, None, None).data
    return Workbench.of([data], estimator._plan().request, np.random.default_rng(0))


def space_of(X, c=3):
    return workbench_of(sc.LassoKMeans(c), X).wide.space


def pool_of(X, c=3, stages=STAGES):
    bench = workbench_of(sc.LassoKMeans(c), X)
    pool = Pool(c)
    for stage in stages:
        pool = stage(bench, pool)
    return pool
