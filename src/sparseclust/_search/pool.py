"""The candidates so far, with their features. It grows stage by stage."""

import math
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from .._array.device import Host
from .._array.ops import TINY
from .._numerics.graphs import Graph
from .._numerics.partitions import agreement
from . import score
from .features import Features, joined_features, kinds_of_column, of_labels, separation
from .partition import Partition
from .problem import Problem
from .representations import Candidate, Embedded, Representation
from .score import Choice, rank, with_shortfalls
from .space import Space

FEW_COLUMNS = 100  # up to here, weights from a sample are sure, and every significant column stays
FORFEIT = 1.0  # of predicted ARI


@dataclass
class Pool:
    c: int
    representations: list[Representation] = field(default_factory=list)  # plainest first
    graphs: list[Graph] = field(default_factory=list)
    votes: list[Host] = field(default_factory=list)  # the first starts (s, n) of each
    candidates: list[Candidate] = field(default_factory=list)
    _parts: list[Features] = field(default_factory=list)
    _agreement: Host = field(default_factory=lambda: np.empty((0, 0)))

    @property
    def labels(self) -> Host:
        return np.array([x.partition.labels for x in self.candidates])

    @property
    def agreement(self) -> Host:
        """(s, s): the ARI of every two candidates."""
        return self._agreement

    def add(self, found: list[Candidate]) -> None:
        by_reading = sorted(found, key=lambda x: x.partition.problem.reading)
        for _, group in groupby(by_reading, lambda x: x.partition.problem.reading):
            own = list(group)
            self._parts.append(self._measured(own))
            self.candidates += own
        if found:
            known = len(self._agreement)
            self._agreement = np.pad(self._agreement, (0, len(found)))
            self._agreement[known:] = agreement(self.labels[known:], self.labels)
            self._agreement[:, known:] = self._agreement[known:].T

    def inputs(self) -> Features:
        return with_shortfalls(joined_features(self._parts) | {"pool": self.agreement.mean(axis=1)})

    def plainness(self) -> Host:
        """Return each candidate's place in the order of preference among those that group alike."""
        names = [(x.problem.reading, x.scaling, x.metric) for x in self.representations]

        def key(candidate: Candidate) -> tuple[int, bool]:
            own = candidate.representation
            name = (own.problem.reading, own.scaling, own.metric)
            has_many = np.count_nonzero(candidate.partition.weights) > FEW_COLUMNS
            return names.index(
                name
            ) if name in names else 0, has_many != candidate.partition.is_relaxed

        return np.argsort(
            sorted(range(len(self.candidates)), key=lambda i: key(self.candidates[i]))
        )

    def ranked(self, n: int) -> list[Choice]:
        inputs = self.inputs()
        scores = score.predicted(inputs) - FORFEIT * ~self.are_usable()
        return rank(scores, inputs, self.agreement, self.plainness(), n)

    def are_usable(self) -> Host:
        problem = self.candidates[0].partition.problem
        return are_large_enough(self.labels, np.full(len(self.candidates), self.c), problem)

    def best(self, n: int) -> list[Partition]:
        """Return up to n partitions that differ, best first."""
        return [replace(self.candidates[i].partition, certainty=x) for i, x in self.ranked(n)]

    def _measured(self, found: list[Candidate]) -> Features:
        """Take candidates of one reading."""
        space = found[0].representation.space
        labels = np.array([x.partition.labels for x in found])
        usage = np.array([_usage(x.partition, space) for x in found])
        own = [x.features | _kind(x) for x in found]
        return (
            of_labels(space, self.graphs, labels, self.c)
            | kinds_of_column(space, usage)
            | self._own_separation(found, labels)
            | self._consensus(labels)
            | {name: np.array([x[name] for x in own], float) for name in own[0]}
        )

    def _own_separation(self, found: list[Candidate], labels: Host) -> Features:
        parts = []
        for representation, group in groupby(range(len(found)), lambda i: found[i].representation):
            parts.append(separation(representation.whitened, labels[list(group)], self.c))
        return {f"own {name}": values for name, values in joined_features(parts).items()}

    def _consensus(self, labels: Host) -> Features:
        """The agreement with the starts: with all, with those of one representation, with any."""
        agrees = [agreement(labels, own) for own in self.votes] or [np.zeros((len(labels), 1))]
        return {
            "consensus": np.hstack(agrees).mean(axis=1),
            "best consensus": np.max([x.mean(axis=1) for x in agrees], axis=0),
            "best start": np.hstack(agrees).max(axis=1),
        }


def are_large_enough(labels: Host, numbers: Host, problem: Problem) -> Host:
    """Tell which partitions (s, n) have no cluster too small. A mere sample may lack one."""
    draw = problem.space.inliers.sample.draw
    pairs = zip(labels, numbers.tolist(), strict=True)
    smallest = np.array([np.bincount(own, draw.fair_weights, c).min() for own, c in pairs])
    is_filled = (smallest > 0) | (not draw.is_whole)
    return is_filled & (smallest >= problem.least_share * len(draw.index))


def _usage(partition: Partition, space: Space) -> Host:
    """Return each of the sample's columns' share of the variance in the distances."""
    at = np.searchsorted(partition.scaling.transform.columns, space.sample.columns)
    usage = (partition.weights * partition.scaling.spread**2)[at] + TINY
    return usage / usage.sum()


def _kind(candidate: Candidate) -> dict[str, float]:
    partition, representation, _ = candidate
    sample = representation.space.sample
    return {
        "cosine": representation.metric == "cosine",
        "correlation": representation.metric == "correlation",
        "curved": representation.scaling in ("asinh", "log"),
        "counts": partition.problem.table.data.holds_counts,
        "other reading": partition.problem.reading > 0,
        "relaxed": partition.is_relaxed,
        "as classes": partition.is_relaxed and partition.fit.is_final,
        "all columns": isinstance(representation, Embedded),
        "more rows": math.log(len(partition.draw.index) / len(sample.X)),
    }
