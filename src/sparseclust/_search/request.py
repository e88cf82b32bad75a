"""What the search is asked for, and what it is free to choose."""

from collections.abc import Callable
from dataclasses import dataclass

from .._methods.feature_weights import L1Bound, Lasso, Unweighted


@dataclass(frozen=True)
class Request:
    n_clusters: int | None  # None chooses it
    max_clusters: int
    scaling: str | None  # "auto" tries all that suit
    metric: str  # likewise
    trims: bool  # whether rows far out and alone have no say
    n_init: int
    progress: Callable[[str], object]
    rule: Lasso | L1Bound | Unweighted = Lasso(None)  # noqa: RUF009
    relax: bool = True  # whether it may freeze the columns and their weights
    may_bend: bool = True  # whether "auto" may give a column a curve
    selects: bool = True  # whether the fit drops columns
    keeps_every_column: bool = False  # whether the caller has set the penalty to 0
    min_cluster_size: float = 0  # a count of rows or, if it is below 1, a share

    def least_share(self, n_rows: int) -> float:
        size = self.min_cluster_size
        return size if size < 1 else size / n_rows

    @property
    def is_textbook(self) -> bool:
        """Then there is one representation, in which the sum of squares ranks all partitions."""
        return isinstance(self.rule, Unweighted)

    @property
    def chooses_columns(self) -> bool:
        """Whether the fit is free to leave out the columns of a plain array that make no groups."""
        return self.selects and self.trims and not self.keeps_every_column
