"""The parameters and attributes that estimators share, each described once."""

import inspect
from textwrap import fill
from typing import Any, TypeVar

T = TypeVar("T")

PARAMETERS = {
    "n_clusters": "The number of clusters. Where there is a `max_clusters`, 'auto' chooses it.",
    "max_clusters": "The largest number that `n_clusters='auto'` tries.",
    "penalty": "The share of its variance, in [0, 1), that the clusters must explain for a column "
    "to be kept. 'auto' sets it from a 5% false discovery rate, as a rule of thumb.",
    "l1_bound": "The most that the weights may sum to, at least 1. 'auto' uses the gap statistic.",
    "max_features": "Raise the penalty until at most this many columns are kept.",
    "m": "The fuzzifier, in (1, 100]. 'auto' takes the first of 2, 1.5, 1.25, ... at which the "
    "centres stay apart.",
    "exclusive": "Whether a row is typical of its nearest cluster only. False is the textbook "
    "rule, under which clusters often coincide.",
    "df": "The degrees of freedom that all components share. 'auto' fits them.",
    "covariance_type": "A full covariance for each cluster, or one diagonal variance for all.",
    "refit": "Whether kept columns get unshrunk means. False shrinks them once by the lasso.",
    "scaling": "'standard' gives columns unit variance, None keeps their units, and 'asinh' also "
    "straightens skewed ones. 'auto' tries each that may suit.",
    "relax": "Whether plain k-means on columns selected once may replace the lasso fit.",
    "init": "'auto' searches from several views of the data. 'k-means++' and 'random' are the "
    "papers' starts. An array of shape (n_clusters, n_features) gives the centres.",
    "n_init": "The number of 'k-means++' or 'random' starts.",
    "max_iter": "The most iterations of the final fit on all rows.",
    "tol": "Stop when no centre moves by more than this share of a cluster's radius.",
    "random_state": "A seed or a NumPy generator. Every backend sees the same draws.",
    "backend": "'numpy', 'torch' or 'cupy', to move the work. None works where X lives.",
    "device": "'cpu', 'cuda', 'cuda:1' or a device object, to move the work.",
    "verbose": "Whether to show a progress bar.",
}

ATTRIBUTES = {
    "labels_": "The cluster of each row, equal to `predict(X)`.",
    "cluster_centers_": "In the caller's units, over all columns.",
    "n_clusters_": "The number of clusters.",
    "feature_importances_": "Shares that sum to 1, and are exactly 0 on dropped columns.",
    "evidence_": "Nats in favour of groups. At or below 0, the fit warns.",
    "scaling_": "The scaling used.",
    "objective_, objective_history_, n_iter_": "The final fit's objective, and its course.",
    "n_features_in_, feature_names_in_": "The number and names of the columns.",
}

# Attributes that come with a parameter.
RESULTS = {
    "max_clusters": {"n_clusters_scores_": "Under 'auto', a dict from each number to its score."},
    "penalty": {"penalty_": "The penalty used."},
    "l1_bound": {"l1_bound_": "The bound used."},
    "m": {"memberships_": "Of shape (n_samples, n_clusters).", "m_": "The fuzzifier used."},
}


def documented(cls: type[T]) -> type[T]:
    """Write the Parameters and Attributes sections into an estimator's docstring."""
    own: Any = cls
    parameters = inspect.signature(cls).parameters
    described = PARAMETERS | own._parameter_docs
    taken = {f"{name} : default={p.default!r}": described[name] for name, p in parameters.items()}
    results = ATTRIBUTES | own._attribute_docs
    for name in parameters:
        results |= RESULTS.get(name, {})
    opening, marker, example = inspect.cleandoc(cls.__doc__ or "").partition("Examples\n")
    cls.__doc__ = (
        opening + _section("Parameters", taken) + _section("Attributes", results) + marker + example
    )
    return cls


def _section(title: str, entries: dict[str, str]) -> str:
    indent = " " * 4
    lines = (
        f"{name}\n{fill(text, 88, initial_indent=indent, subsequent_indent=indent)}"
        for name, text in entries.items()
    )
    return "\n".join([title, "-" * len(title), *lines]) + "\n\n"
