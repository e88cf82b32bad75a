"""The search for a large table that is mostly zero, on its principal scores.

A few thousand rows hold each word or gene too rarely for a search on columns. Scores on axes that
come from many more rows carry the signal of all columns at once.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._arrays import download, nearest, upload
from .._backend import Array
from .._rows.blocks import Block
from .._rows.distances import closeness
from .._rows.frame import Frame, standardise
from .._rows.sample import Sample
from .._rows.survey import Survey
from .._rows.tally import Tally, indicators, tally
from .._settings import Settings
from .._weighted.search import Search
from .judge import Judge
from .n_clusters import choose_n_clusters


@dataclass(frozen=True)
class Embedded:
    labels: Array  # (1, n), of the sample's rows
    counted: Tally  # of all rows
    attributes: dict[str, Any]


def search_embedded(
    survey: Survey, sample: Sample, settings: Settings, rng: np.random.Generator
) -> Embedded | None:
    """Return the groups in the scores, or None if the sample's columns are to be searched."""
    axes = sample.axes
    if axes is None or settings.centers is not None or settings.n_clusters == 1:
        return None
    scores = survey.rows.place.xp.concat(
        [block.dot(axes).mT for block in survey.rows.subset(sample.index).blocks()]
    )
    values = download(scores)
    frame = Frame.linear(
        np.arange(axes.shape[0]), np.median(values, axis=0), values.std(axis=0) + 1e-12
    )
    Z = standardise(scores, *(upload(x, scores) for x in frame.maps()))
    judge = Judge(
        replace(sample, Z=Z, frame=frame, n_columns=frame.width, even_spread=True, axes=None)
    )
    usual = Settings(init=settings.init, n_init=settings.n_init, tick=settings.tick)
    found, attributes = choose_n_clusters(
        lambda c: Search(judge, c, usual, rng).best(), sample.n_clusters, settings
    )
    if attributes["evidence_"] <= 0:
        return None  # a few strong columns among very many may not turn any axis
    maps, partition = [upload(x, Z) for x in found.scaled.frame.maps()], found.partition

    def labels(block: Block) -> Array:
        return nearest(
            closeness(
                Block(standardise(block.dot(axes).mT, *maps)), partition.centers, partition.metric
            )
        )

    return Embedded(
        found.labels, tally(survey, survey.rows, indicators(labels, partition.c, Z)), attributes
    )
