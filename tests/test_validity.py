"""The fuzzy validity indices, against their formulas."""

import numpy as np
import pytest
from helpers import any_verdict, fit, three_groups
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from scipy.special import entr

import sparseclust as sc
from sparseclust._explain.validity import partition_coefficient, partition_entropy, xie_beni


@pytest.fixture
def parts(rng):
    return rng.normal(100, 1, (500, 4)), rng.dirichlet([1] * 3, 500), rng.normal(100, 1, (3, 4))


def expected(X, U, V, m):
    compactness = np.sum(U**m * cdist(X, V, "sqeuclidean")) / len(X)
    separation = pdist(V, "sqeuclidean").min()
    return [np.sum(U**2) / len(U), entr(U).sum() / len(U), compactness / separation]


def indices(X, U, V, m):
    return [partition_coefficient(U), partition_entropy(U), xie_beni(X, U, V, m)]


@pytest.mark.parametrize("m", [2, 1.3])
def test_on_every_backend(backend, parts, m):
    found = indices(*map(backend, parts), m)
    assert found == pytest.approx(expected(*parts, m), rel=backend.tolerance)


def test_sparse_and_dask_arrays(parts):
    X, U, V = parts
    assert indices(sparse.csr_array(X), U, V, 2) == pytest.approx(expected(*parts, 2))
    da = pytest.importorskip("dask.array")
    lazy = da.from_array(X, (120, 4)), da.from_array(U, (170, 3))
    assert indices(*lazy, V, 2) == pytest.approx(expected(*parts, 2))


def test_the_limits():
    assert (partition_coefficient(np.eye(3)), partition_entropy(np.eye(3))) == (1, 0)
    assert partition_entropy(np.full((5, 4), 0.25)) == pytest.approx(np.log(4))
    assert xie_beni(np.eye(2), np.eye(2), np.zeros((2, 2))) == np.inf


def test_xie_beni_is_least_at_the_true_number():
    X = three_groups()[0][:, :4]
    with any_verdict():
        models = [fit(sc.FuzzyCMeans, X, c, m=2) for c in (2, 3, 4, 5)]
    assert np.argmin([xie_beni(X, x.memberships_, x.cluster_centers_) for x in models]) == 1


def test_what_are_no_memberships_is_refused(parts):
    X, U, V = parts
    with pytest.raises(ValueError, match=r"\[0, 1\]"):
        partition_coefficient(X)
    with pytest.raises(ValueError, match="transpose"):
        partition_coefficient(U.T)
    with pytest.raises(ValueError, match="NaN"):
        partition_entropy(U * np.nan)
    with pytest.raises(ValueError, match="memberships must be"):
        xie_beni(X, U.T, V)
