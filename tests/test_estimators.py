"""The contract that all estimators share, and their life among scikit-learn's tools."""

import inspect
import io
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest
from helpers import (
    FAMILIES,
    HEADLINE,
    LASSO,
    SELECTING,
    TEXTBOOK,
    any_verdict,
    ari,
    assert_recovered,
    assert_same_fit,
    each,
    fit,
    fitted,
    host,
    methods,
    three_groups,
)
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import ClassifierTags, estimator_checks
from sklearn.utils.estimator_checks import check_estimator

import sparseclust as sc
from sparseclust._data.dataset import Dataset

EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": "weights are relative, not counts",
    "check_sample_weight_equivalence_on_sparse_data": "weights are relative, not counts",
    "check_array_api_same_namespace": "predict accepts another array library",
}


SPARSE_CHECKS = ["check_estimator_sparse_array", "check_estimator_sparse_matrix"]


@pytest.mark.filterwarnings("ignore")
@each([sc.LassoFuzzyCMeans, sc.LassoTMixture, sc.FuzzyTMixture])
@pytest.mark.parametrize("name", SPARSE_CHECKS)
def test_the_sparse_checks_pass_given_the_four_classes_that_they_assume(kind, name):
    class AsIfClassifier(kind):
        def __sklearn_tags__(self):
            return replace(super().__sklearn_tags__(), classifier_tags=ClassifierTags())

    getattr(estimator_checks, name)(kind.__name__, AsIfClassifier(4))


@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_checks(kind):
    expected = dict(EXPECTED_FAILURES)
    if hasattr(kind, "predict_proba"):
        expected |= dict.fromkeys(SPARSE_CHECKS, "they read predict_proba as a classifier's")
    results = check_estimator(kind(3), expected_failed_checks=expected, on_fail=None)
    assert len(results) > 50
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


def test_scikit_learn_array_api_checks(monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    code = """
import sparseclust as sc
from sklearn.utils.estimator_checks import estimator_checks_generator
from unittest import SkipTest
ran = 0
for kind in (sc.LassoFuzzyCMeans, sc.LassoTMixture):
    for estimator, check in estimator_checks_generator(kind(3)):
        if "array_api" in check.func.__name__ and "same_namespace" not in check.func.__name__:
            try:
                check(estimator)
                ran += 1
            except SkipTest:
                pass
print(ran)
"""
    assert int(subprocess.check_output([sys.executable, "-W", "ignore", "-c", code])) >= 4


def test_fitted_attributes(kind):
    X, y = three_groups()
    model = fit(kind, X)
    assert_recovered(model, y)
    np.testing.assert_array_equal(model.labels_, y)
    np.testing.assert_array_equal(model.feature_importances_ > 0, model.get_support())
    np.testing.assert_array_equal(model.transform(X).argmin(axis=1), y)
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert (model.n_clusters_, model.n_features_in_, model.cluster_centers_.shape) == (
        3,
        20,
        (3, 20),
    )
    assert len(model.objective_history_) == model.n_iter_
    assert model.objective_ == model.objective_history_[-1]
    assert model.evidence_ > 0
    assert model.score(X) > model.score(X[:, ::-1])
    assert all(f"{name} : " in kind.__doc__ for name in model.get_params())


def test_labels_come_from_the_stored_model(kind):
    X, _ = three_groups()
    with any_verdict():
        model = fit(kind, X, 7, max_iter=2)
        np.testing.assert_array_equal(model.labels_, model.predict(X))
        np.testing.assert_array_equal(model.labels_, clone(model).fit_predict(X))
    first = np.unique(model.labels_, return_index=True)[1]
    assert (np.diff(first) > 0).all()


def test_given_centres_keep_their_order(kind):
    X, y = three_groups()
    np.testing.assert_array_equal(fit(kind, X, init=X[[2, 1, 0]]).labels_, 2 - y)
    with pytest.raises(ValueError, match="init has shape"):
        fit(kind, X, init=X[:2])


def test_seeded_fits_repeat_and_touch_no_global_state(kind):
    X, _ = three_groups()
    before = pickle.dumps(np.random.get_state()), np.geterr(), threading.active_count()  # noqa: NPY002
    with any_verdict():
        assert_same_fit(fit(kind, X, 5), fit(kind, X, 5), 0)
        fit(kind, X, random_state=None)
    assert before == (pickle.dumps(np.random.get_state()), np.geterr(), threading.active_count())  # noqa: NPY002


def test_fits_in_parallel_threads():
    jobs = [(kind, three_groups(seed=seed)[0]) for kind in HEADLINE for seed in range(3)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda job: fit(*job), jobs))
    for job, model in zip(jobs, together, strict=True):
        assert_same_fit(model, fit(*job))


@each(FAMILIES)
def test_a_failed_or_interrupted_fit_changes_nothing(kind, monkeypatch):
    X, _ = three_groups()
    model = fit(kind, pd.DataFrame(X).add_prefix("f"))
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="infinity"):
        model.fit(X[:, :7] * np.inf)

    def interrupt(*args):
        raise KeyboardInterrupt

    monkeypatch.setattr(Dataset, "map_many", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X[:, :7])
    assert pickle.dumps(model) == before


def test_only_fitting_changes_the_estimator(kind):
    X, _ = three_groups()
    for method in methods(kind()):
        with pytest.raises(NotFittedError):
            method(X)
    model = fit(kind, X)
    before = pickle.dumps(model)
    for method in methods(model):
        method(X)
    model.get_support()[:] = False
    assert pickle.dumps(model) == before


@each(HEADLINE)
def test_pickle_and_joblib(kind, backend):
    X = (
        backend(three_groups()[0])
        if "strict" not in backend.name
        else three_groups()[0].astype(backend.dtype)
    )
    model, file = fit(kind, X), io.BytesIO()
    joblib.dump(model, file)
    file.seek(0)
    for copy in (pickle.loads(pickle.dumps(model)), joblib.load(file)):
        np.testing.assert_equal(fitted(copy), fitted(model))
        np.testing.assert_array_equal(host(copy.transform(X)), host(model.transform(X)))


@each(FAMILIES)
def test_pipeline_and_grid_search(kind):
    X, y = three_groups()
    pipeline = make_pipeline(StandardScaler(), kind(random_state=0))
    search = GridSearchCV(
        pipeline,
        {f"{kind.__name__.lower()}__n_clusters": [1, 3]},
        cv=2,
        scoring="adjusted_rand_score",
    )
    with any_verdict():
        assert search.fit(X[:, :5], y).best_estimator_[-1].n_clusters_ == 3


@each(SELECTING)
def test_select_from_model(kind):
    X, _ = three_groups()
    np.testing.assert_array_equal(
        SelectFromModel(kind(3, random_state=0)).fit_transform(X), X[:, :4]
    )


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_set_output(library, backend):
    library = pytest.importorskip(library)
    X, _ = three_groups()
    table = library.DataFrame({f"f{j}": column for j, column in enumerate(X.T)})
    model = sc.LassoKMeans(3, device=backend.device.handle).set_output(transform=library.__name__)
    out = model.fit_transform(table)
    assert isinstance(out, library.DataFrame)
    assert (
        list(out.columns)
        == model.get_feature_names_out().tolist()
        == [f"lassokmeans{k}" for k in range(3)]
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("n_clusters", x) for x in (0, 2.5, True, "many", None, 10**6)],
        *[("penalty", x) for x in (-0.1, np.nan, "l1", None)],
        ("l1_bound", 0.5),
        ("max_features", 0),
        ("max_clusters", 1),
        ("scaling", "minmax"),
        ("metric", "manhattan"),
        ("lam", -1),
        ("relax", "yes"),
        ("init", "best"),
        ("init", [[np.nan] * 20] * 3),
        ("n_init", 0),
        ("max_iter", 0),
        ("tol", -1),
        ("df", 0),
        ("covariance_type", "diag"),
        ("random_state", -1),
        ("random_state", "a"),
        ("verbose", "loud"),
        ("exclusive", None),
    ],
)
def test_parameters_out_of_range(name, value):
    for kind in (sc.LassoPossibilisticCMeans, sc.SparseKMeans, sc.LassoTMixture, sc.FuzzyTMixture):
        if name in kind().get_params():
            with pytest.raises(ValueError, match=f"{name} must be"):
                kind(3).set_params(**{name: value}).fit(three_groups()[0])


def test_not_converging_warns(kind):
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        fit(kind, three_groups()[0], max_iter=1)


@each(LASSO)
@pytest.mark.parametrize("n", [150, 5000])
def test_max_features_and_the_penalty_used(kind, n):
    X, y = three_groups(n)
    free, limited = fit(kind, X), fit(kind, X, max_features=2)
    assert limited.get_support()[:4].sum() == limited.get_support().sum() == 2
    assert limited.penalty_ > free.penalty_
    assert ari(y, limited.labels_) > 0.99
    np.testing.assert_array_equal(
        fit(kind, X, penalty=free.penalty_).get_support(), free.get_support()
    )
    assert fit(kind, X, penalty=0).get_support().all()
    assert (
        fit(kind, X, penalty=1e6 if "Mixture" in kind.__name__ else 0.999).get_support().sum() == 1
    )


@each(HEADLINE)
@pytest.mark.parametrize("n", [150, 5000])
def test_only_verbose_prints(kind, n, capsys):
    X, _ = three_groups(n)
    fit(kind, X)
    assert capsys.readouterr() == ("", "")
    pytest.importorskip("tqdm")
    fit(kind, X, verbose=True)
    shown = capsys.readouterr().err
    assert "search" in shown
    assert "refine" in shown


def test_a_subclass_keeps_the_parameters_that_it_fixes():
    class TwoColumns(sc.LassoKMeans):
        def __init__(self, n_clusters=3, *, random_state=None):
            super().__init__(n_clusters, max_features=2, random_state=random_state)

    assert clone(TwoColumns()).fit(three_groups()[0]).get_support().sum() == 2


@each(HEADLINE)
@pytest.mark.parametrize("c", [1, "auto"])
def test_max_features_holds_for_one_cluster(kind, c):
    model = fit(kind, three_groups(gap=0)[0], c, max_features=2, max_clusters=3)
    assert (model.n_clusters_, model.get_support().sum()) == (1, 2)


@each([sc.SparseKMeans, sc.SparseFuzzyCMeans])
@pytest.mark.parametrize("c", [1, 3])
def test_the_bound_holds_on_copied_columns(kind, c):
    X = np.tile(three_groups()[0][:, :1], 4)
    assert fit(kind, X, c, l1_bound=1.5).feature_weights_.sum() == pytest.approx(1.5)


@pytest.mark.parametrize("name", ["cluster_centers_", "weights_", "covariances_"])
def test_the_fitted_model_cannot_be_assigned_to(name):
    model = fit(sc.LassoTMixture, three_groups()[0])
    with pytest.raises(AttributeError, match="init"):
        setattr(model, name, getattr(model, name)[::-1])


@each(TEXTBOOK)
def test_a_constant_column_counts_in_textbook_distances(kind):
    X = np.c_[three_groups()[0], np.full(150, 7)]
    model = fit(kind, X)
    new = X[:5] + 1000 * (np.arange(21) == 20)
    np.testing.assert_allclose(model.transform(new), cdist(new, model.cluster_centers_))


def test_the_docstring_in_the_source_gives_each_parameter_a_type(kind):
    source = inspect.getsource(kind)
    assert [name for name in kind().get_params() if f"\n    {name} : " not in source] == []
