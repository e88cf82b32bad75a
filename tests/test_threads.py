import multiprocessing
import subprocess
import sys
import threading

import numpy as np
import pytest
from helpers import FAMILIES, each, fit, fitted, three_groups
from threadpoolctl import threadpool_info, threadpool_limits

import sparseclust as sc
from sparseclust._array import threads


def blas_threads():
    return [x["num_threads"] for x in threadpool_info() if x["user_api"] == "blas"]


def workers():
    """Return the threads that some pieces of work run on."""
    return set(threads.each(lambda _: threading.current_thread(), range(16)))


@each([*FAMILIES, sc.SparseKMeans])
@pytest.mark.parametrize(("n", "gap"), [(1800, 2.0), (90_000, 1.5)])
def test_the_number_of_threads_changes_no_digit(kind, n, gap):
    X = three_groups(n, gap)[0].astype("f4")
    found = []
    for count in (1, 3):
        with threadpool_limits(count):
            found.append(fitted(fit(kind, X)))
    np.testing.assert_equal(*found)


def test_a_limit_of_one_starts_no_thread():
    with threadpool_limits(1):
        assert workers() == {threading.current_thread()}
    with threadpool_limits(2):
        assert threading.current_thread() not in workers()
        assert threads.alone(lambda _: workers(), None) == {threading.current_thread()}


def test_overlapping_fits_restore_the_blas_limit():
    # In a process of its own, since a limit that the tests hold would shield it from other threads.
    script = """
from concurrent.futures import ThreadPoolExecutor
import threading
import numpy as np
from threadpoolctl import threadpool_info
import sparseclust as sc
X = np.random.default_rng(0).normal(size=(30_000, 20)) + 6 * (np.arange(30_000) % 3)[:, None]
before = [x["num_threads"] for x in threadpool_info()]
with ThreadPoolExecutor(4) as pool:
    labels = list(pool.map(lambda _: sc.KMeans(3).fit(X).labels_, range(12)))
assert [x["num_threads"] for x in threadpool_info()] == before
assert threading.active_count() == 1
assert all((own == labels[0]).all() for own in labels)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_an_error_on_a_thread_names_the_first_bad_row():
    X = three_groups(200_000)[0]
    model = fit(sc.KMeans, X[:300])
    X[[70_000, 190_000], 3] = np.inf
    with threadpool_limits(2):
        before = blas_threads()
        for call in (model.predict, model.fit):
            with pytest.raises(ValueError, match="infinity at row 70000, column 3"):
                call(X)
        assert blas_threads() == before


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_child_can_fit():
    X = three_groups(60_000)[0]
    with threadpool_limits(2):
        expected = fit(sc.KMeans, X).labels_
        with multiprocessing.get_context("fork").Pool(1) as pool:
            found = pool.apply_async(fit, (sc.KMeans, X)).get(60)
    np.testing.assert_array_equal(found.labels_, expected)
