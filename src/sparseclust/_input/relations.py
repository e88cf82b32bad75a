"""Which categories and doubtful columns have anything to do with the rest of a table.

Splitting on a category explains all of it, so by itself it is no evidence of groups.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincc, chdtrc

from .._array.device import Host
from .._array.ops import TINY
from .._data.completion import random_donors
from .._data.one_hot import Indicators
from .._numerics.penalty import null_share
from .._numerics.principal import principal_scores
from .._numerics.shapes import normal_scores, shapes_of
from .._search.starts import PAIRED_COLUMNS

_ABOVE_CHANCE = 1.1  # times the shuffled variance
_UNRELATED = 0.002  # the chance that a category which is unrelated to all else enters the search
_BINS = 8
_CLUMPY = 0.12  # nats; two equal groups have it from about 4.5 deviations apart
_DETERMINED = 0.99  # the share of rows in which one category settles another, if they are the same


class Relations(NamedTuple):
    unrelated: Host  # the mask of the categories that tell nothing of another variable
    together: bool  # whether those still share something, each too weakly to show it


def relations(X: Host, variables: Host, is_level: Host, c: int) -> Relations:
    """Test each category against every other variable.

    X holds rows drawn at random. None is unrelated if too little else is left for c clusters.
    """
    rng = np.random.default_rng(0)
    starts = np.flatnonzero(np.diff(variables, prepend=-1))
    donors = random_donors(np.logical_and.reduceat(~np.isnan(X), starts, axis=1), rng)
    X = np.nan_to_num(np.take_along_axis(X, donors[:, variables], axis=0))
    categories = Indicators.of(X[:, is_level], variables[is_level])
    numbers = X[:, ~is_level & (np.ptp(X, axis=0) > 0)]
    owners = np.repeat(np.arange(len(categories.starts)), categories.sizes)
    partners = np.arange(len(owners))[:: -(-len(owners) // PAIRED_COLUMNS)]
    ranks = _gaussian(np.c_[numbers, categories.H[:, partners]])
    q = numbers.shape[1]

    def related(is_same: Host) -> Host:
        is_partner = np.c_[np.ones((len(is_same), q), bool), ~is_same]
        return _chance(categories, ranks, is_partner) < _UNRELATED

    # A city and its country are one variable, unless the table holds nothing else.
    found = related(_determined(categories, partners, owners[partners]))
    if not found.any() and not _are_correlated(ranks[:, :q]):
        found = related(owners[partners] == np.arange(len(found))[:, None])
    left = np.c_[numbers, categories.H[:, found[owners]]]
    has_enough = left.size and len(np.unique(left @ rng.random(left.shape[1]))) > c
    unrelated = ~found & bool(has_enough)
    return Relations(unrelated, unrelated.sum() > 2 and _share_an_axis(categories, owners, rng))


def are_related(doubtful: Host, others: Host, is_partner: Host | bool = True) -> Host:
    """Tell of some columns (n, k) whether each goes with its partners among the others (n, p)."""
    if not others.size:
        return np.zeros(doubtful.shape[1], bool)
    # Few values are levels. Many are cut into ranges, which also shows a relation that bends.
    ranks = _dense_ranks(_filled(doubtful.astype(float)))
    bins = ranks * _BINS // np.maximum(ranks.max(axis=0) + 1, _BINS)
    H = (bins[:, :, None] == np.arange(_BINS)).reshape(len(bins), -1)
    is_held = H.any(axis=0)
    starts = np.searchsorted(np.flatnonzero(is_held), _BINS * np.arange(doubtful.shape[1]))
    levels = Indicators(H[:, is_held].astype(np.float32), starts)
    is_partner = np.broadcast_to(is_partner, (doubtful.shape[1], others.shape[1]))
    return _chance(levels, _gaussian(_filled(others)), is_partner) < _UNRELATED


def hold_the_only_groups(doubtful: Host, others: Host) -> Host:
    """Tell which columns fall into clumps, where no other does, and no two others go together."""
    X = _filled(np.c_[doubtful, others])
    Z = (X - X.mean(axis=0)) / (X.std(axis=0) + TINY)
    own, rest = np.split(shapes_of(Z).clumpiness > _CLUMPY, [doubtful.shape[1]])
    # Ranks hide that rare words go together, since nearly all of them are ties.
    views = (Z[:, len(own) :], _gaussian(X[:, len(own) :]))
    return own & (not rest.any() and not any(map(_are_correlated, views)))


def _filled(X: Host) -> Host:
    donors = random_donors(~np.isnan(X), np.random.default_rng(0))
    return np.nan_to_num(np.take_along_axis(X, donors, axis=0))


def _gaussian(X: Host) -> Host:
    """With ties broken at random, every partner is Gaussian, and the tests hold for rare levels."""
    return normal_scores(_dense_ranks(X), np.ones(X.shape[1]))


def _share_an_axis(categories: Indicators, owners: Host, rng: np.random.Generator) -> bool:
    """Tell whether the levels' first principal axis stands above that of shuffled categories."""
    H = (categories.H - categories.H.mean(axis=0)) / np.sqrt(categories.H.mean(axis=0))
    orders = rng.permuted(np.tile(np.arange(len(H)), (len(categories.starts), 1)), axis=1)
    shuffled = np.take_along_axis(H, orders[owners].T, axis=0)
    own, null = (principal_scores(x, None, 1).var() for x in (H, shuffled))
    return bool(own > _ABOVE_CHANCE * null)


def _dense_ranks(X: Host) -> Host:
    order = np.argsort(X, axis=0)
    ordered = np.take_along_axis(X, order, axis=0)
    ranks = np.empty(X.shape, np.float32)
    steps = np.diff(ordered, axis=0, prepend=ordered[:1]) > 0
    np.put_along_axis(ranks, order, np.cumsum(steps, axis=0), axis=0)
    return ranks


def _chance(categories: Indicators, ranks: Host, is_partner: Host) -> Host:
    """Return how often chance explains as much: of the best partner, or of all together."""
    H = categories.H
    n = len(H)
    explained = categories.totals((H.T @ ranks) ** 2 / H.sum(axis=0)[:, None], axis=0) / n
    explained = np.minimum(explained * is_partner, 1).astype(float)
    df = np.maximum(categories.sizes - 1, 1e-9)
    count = np.maximum(is_partner.sum(axis=1), 1)
    best = count * betaincc(df / 2, np.maximum(n - df - 1, 1) / 2, explained.max(axis=1))
    # The sum is nearly a multiple of a chi-square, with fewer degrees the more partners agree.
    squares = (ranks.T @ ranks / n) ** 2
    spread = np.maximum(np.vecdot(is_partner.astype(np.float32) @ squares, is_partner) / count, 1)
    together = chdtrc(df * count / spread, (n - 1) * explained.sum(axis=1) / spread)
    return np.where(categories.sizes > 1, 2 * np.minimum(best, together), 1)


def _determined(categories: Indicators, partners: Host, owners: Host) -> Host:
    """Return whether each category settles, or is settled by, that of each partner level."""
    H = categories.H
    both = H.T @ H[:, partners]
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    total = np.add.reduceat(H[:, partners].sum(axis=0), starts)
    settles = categories.totals(np.maximum.reduceat(both, starts, axis=1), axis=0)
    settled = np.add.reduceat(np.maximum.reduceat(both, categories.starts), starts, axis=1)
    is_same = np.maximum(settles, settled) >= _DETERMINED * total
    return np.repeat(is_same, np.diff(starts, append=len(owners)), axis=1)


def _are_correlated(ranks: Host) -> bool:
    n, q = ranks.shape
    squares = np.triu(ranks.T @ ranks / n, 1) ** 2
    return q > 1 and bool(squares.max() > null_share(_UNRELATED / q**2, n, 2))
