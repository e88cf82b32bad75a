import numpy as np
import pandas as pd
import pytest
from helpers import HEADLINE, ari, assert_same_fit, each, fit, three_groups

import sparseclust as sc


def two_groupings(rng, n=300):
    size, colour = rng.integers(2, size=(2, n))
    X = rng.normal(size=(n, 14))
    X[:, :5] += 5 * size[:, None]
    X[:, 5:8] += 5 * colour[:, None]
    names = [f"size{j}" for j in range(5)] + [f"<colour{j}>" for j in range(3)] + list("abcdef")
    return pd.DataFrame(X, columns=names), size, colour


@each([*HEADLINE, sc.SparseKMeans])
@pytest.mark.parametrize("n", [300, 5000])
def test_both_groupings_are_found_and_the_first_is_the_fit(kind, n, rng):
    X, size, colour = two_groupings(rng, n)
    estimator = kind(2, random_state=0)
    found = sc.alternatives(estimator, X)
    assert not hasattr(estimator, "labels_")
    assert_same_fit(found[0], fit(kind, X, 2), 0)
    assert ari(size, found[0].labels_) > 0.99
    assert max(ari(colour, model.labels_) for model in found[1:]) > 0.99
    assert all(ari(a.labels_, b.labels_) < 0.8 for i, a in enumerate(found) for b in found[:i])
    np.testing.assert_array_equal(found[1].predict(X), found[1].labels_)


def test_each_summary_says_how_its_grouping_differs(rng, tmp_path):
    X, _, _ = two_groupings(rng)
    first, second = sc.alternatives(sc.LassoKMeans(2, random_state=0), X, n=2)
    assert "Grouping 1 of 2" in str(first.summary())
    line = second.summary().difference
    assert line in str(second.summary())
    assert line.index("more on <colour") < line.index("less on size")
    assert "<colour" not in second.summary()._repr_html_()
    sc.save(second, tmp_path / "model.npz")
    assert sc.load(tmp_path / "model.npz").summary().difference == line
    assert second.fit(X).summary().difference is None


def test_every_estimator_gives_at_least_its_fit(kind):
    X, _ = three_groups()
    assert_same_fit(sc.alternatives(kind(3, random_state=0), X, 2)[0], fit(kind, X), 0)


def test_the_papers_starts_give_one_and_bad_arguments_are_refused():
    X, _ = three_groups()
    assert len(sc.alternatives(sc.from_paper("Lasso-KM++", 3, random_state=0), X)) == 1
    with pytest.raises(ValueError, match="n must be"):
        sc.alternatives(sc.LassoKMeans(3), X, 0)
    with pytest.raises(ValueError, match="sparseclust estimator"):
        sc.alternatives("LassoKMeans", X)
