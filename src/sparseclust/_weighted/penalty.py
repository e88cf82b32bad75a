"""The automatic penalty: a false discovery rate on the columns, then a test of sharper ones."""

import numpy as np
from scipy.special import betaincc, betainccinv

from .._arrays import download, upload
from .._backend import Host
from .._rows.space import Space
from .solver import State, solve
from .weights import Lasso

FALSE_DISCOVERIES = 0.05
_SHARPER = 1.02  # how much better a higher penalty must explain the kept columns


def null_share(level: float, n: float, c: int) -> float:
    """Return the explained share that an unrelated Gaussian column exceeds with this chance."""
    return float(betainccinv((c - 1) / 2, max(n - c, 1) / 2, level))


def discovery_penalty(explained: Host, n: float, c: int, p: int) -> float:
    """Return the Benjamini-Hochberg threshold, from the shares of the best of p columns."""
    likely = np.sort(explained[explained > null_share(FALSE_DISCOVERIES, n, c)])[::-1]
    chance = betaincc((c - 1) / 2, max(n - c, 1) / 2, np.minimum(likely, 1))
    passed = np.flatnonzero(chance < FALSE_DISCOVERIES * np.arange(1, len(likely) + 1) / p)
    return null_share(FALSE_DISCOVERIES * (passed[-1] + 1 if passed.size else 1) / p, n, c)


def limited(penalty: float, explained: Host, max_features: int | None) -> float:
    """Raise the penalty until at most `max_features` columns pass, stopping short of a tie."""
    if max_features is None or max_features >= len(explained):
        return penalty
    last, first_out = np.sort(explained)[::-1][max_features - 1 : max_features + 1]
    return max(penalty, float(min(first_out, 0.999 * last)))


def sharpen(
    space: Space, state: State, penalty: float, max_features: int | None
) -> tuple[State, float]:
    """Try three higher penalties, which shed weak columns that drag the boundaries."""
    explained, kept = download(state.explained), download(state.weights)[0] > 0
    penalties = penalty + max(explained.max() - penalty, 0) * np.array([0.5, 0.75, 0.875])
    rule = Lasso(upload(penalties[:, None], state.weights), max_features)
    starts = state.take([0, 0, 0])
    sharper = solve(
        space,
        State(starts.centers, rule(space.total, starts.explained)[0]),
        rule,
        max_iter=12,
    ).state
    shares = np.r_[explained, download(sharper.explained)][:, kept]
    information = -np.log1p(-np.minimum(shares, 0.99)).sum(axis=1).round(4)
    best = int(information.argmax())
    if information[best] > _SHARPER * information[0]:
        return sharper.take([best - 1]), float(penalties[best - 1])
    return state, penalty
