"""The automatic penalty of the weighted family: a false discovery rate on the columns."""

import numpy as np
from scipy.special import betainccinv

from .._array.device import Host
from .._methods.feature_weights import Lasso

_WITH_GAPS = 25  # times as strict a test of columns
_FALSE_DISCOVERIES = 0.05
_SURELY = 0.01  # the chance that some noise column passes a sure test
_DOUBTFUL = 0.03  # of what the sure columns explain


def n_tested(p: int, has_gaps: bool) -> int:
    """Return how many columns to correct a test for.

    Once a noise column is kept, it alone divides the rows that lack the others, and so stays.
    """
    return p * _WITH_GAPS if has_gaps else p


def null_share(level: float | Host, n: float, c: int) -> Host:
    """Return the explained share that an unrelated Gaussian column exceeds with this chance."""
    return betainccinv((c - 1) / 2, max(n - c, 1) / 2, level)


def discovery_penalty(explained: Host, n: float, c: int, p: int) -> float:
    """Return the Benjamini-Hochberg threshold, from the shares of the best of p columns."""
    ordered = np.sort(explained)[::-1]
    # Only as many columns can pass as exceed the threshold of the last count.
    count = len(ordered)
    while count > 0:
        passing = np.count_nonzero(
            ordered[:count] > null_share(_FALSE_DISCOVERIES * count / p, n, c)
        )
        if passing == count:
            break
        count = int(passing)
    return float(null_share(_FALSE_DISCOVERIES * max(count, 1) / p, n, c))


def sure_penalty(n: float, c: int, p: int) -> float:
    return float(null_share(_SURELY / p, n, c))


def automatic_penalty(explained: Host, n: float, c: int, p: int, caution: float = 1.0) -> float:
    """Doubtful columns stay out if they add little, since one of noise can undo close groups."""
    penalty = discovery_penalty(explained, n, c, p)
    sure = caution * sure_penalty(n, c, p)
    doubtful = explained[(explained > penalty) & (explained <= sure)].sum()
    adds_little = doubtful < _DOUBTFUL * explained[explained > sure].sum()
    return max(penalty, sure) if adds_little else penalty


def penalty_for(
    rule: Lasso, explained: Host, n: float, c: int, p: int, caution: float = 1.0
) -> float:
    """Return the rule's penalty or the automatic one, raised until `max_features` columns pass."""
    given = rule.penalty
    penalty = automatic_penalty(explained, n, c, p, caution) if given is None else given
    limit = rule.max_features
    if limit is None or limit >= len(explained):
        return float(penalty)
    last, first_out = np.sort(explained)[::-1][limit - 1 : limit + 1]
    # Stop short of a tie, which would drop both columns.
    return float(max(penalty, min(first_out, 0.999 * last)))
