"""What a fit tells the user: its progress, and its warnings."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._families.plan import Plan
from .._families.results import Fitted
from .._families.unwanted import too_small
from .wording import NOT_CONVEX, verdict_in_words

_STAGES = ("describe", "search", "refine")


class NoStructureWarning(UserWarning):
    """The data shows no evidence of groups: the clusters returned are slices of one cloud."""


def warn_about(fitted: Fitted, plan: Plan) -> None:
    c = len(fitted.centers)

    def warn(category: type[Warning], finding: str, advice: str) -> None:
        warnings.warn(f"{finding}. {advice}.", category, stacklevel=4)

    if fitted.collapsed:
        if getattr(plan.method.membership, "m", None) is None:
            finding = "Cluster centres ran together at every m, so those of the hard fit are kept"
            warn(ConvergenceWarning, finding, "Try fewer clusters")
        else:
            finding = f"Cluster centres ran together at m={fitted.settings['m']:g}"
            warn(ConvergenceWarning, finding, "Use a smaller m, or m='auto'")
    if not fitted.converged:
        finding = f"The fit did not converge in max_iter={plan.stop.max_iter} iterations"
        warn(ConvergenceWarning, finding, "Raise max_iter or tol, or try fewer clusters")
    if (filled := np.count_nonzero(fitted.clusters.mass)) < c:
        finding = f"Only {filled} of {c} clusters hold rows"
        warn(ConvergenceWarning, finding, "Try fewer clusters, or allow more columns")
    if not fitted.clusters.are_convex:
        warnings.warn(f"{NOT_CONVEX}.", UserWarning, stacklevel=3)
    elif c > 1 and fitted.evidence <= 0:
        finding = verdict_in_words(fitted.evidence, fitted.clusters)
        advice = "They can serve as segments, but other cuts would be as good"
        warn(NoStructureWarning, f"{finding} (evidence_ = {fitted.evidence:.1f})", advice)
    if too_small(fitted, plan).any():
        finding = f"No fit was found in which all {c} clusters reach min_cluster_size"
        warn(ConvergenceWarning, finding, "Try fewer clusters, or a smaller size")
    if plan.n_clusters is None and c == plan.max_clusters:
        finding = f"The best number of clusters, {c}, is at the edge of the range"
        warn(UserWarning, finding, "There may be more: raise max_clusters")


@contextmanager
def progress_bar(title: str, verbose: bool) -> Iterator[Callable[[str], object]]:
    """Yield the function that a fit calls at each step, with the name of its stage."""
    if not verbose:
        # Even a disabled bar starts a monitor thread.
        yield Plan.progress
        return
    from tqdm import tqdm

    layout = "{l_bar}{bar}| [{elapsed}{postfix}]"
    with tqdm(desc=title, total=len(_STAGES), bar_format=layout, miniters=0) as bar:
        steps = count(1)

        def step(stage: str) -> None:
            done = max(_STAGES.index(stage) - bar.n, 0)
            bar.set_postfix_str(f"{stage}, step {next(steps)}", refresh=False)
            bar.update(done)
            if done:
                bar.refresh()

        yield step
        bar.update(bar.total - bar.n)
