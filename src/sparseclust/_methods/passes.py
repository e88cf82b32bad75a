"""The passes of `CMeans` over many rows, made as cheap as the table allows."""

from dataclasses import replace
from functools import partial

from .._array.cached import cached_property
from .._array.device import Array
from .._data.dataset import Dataset
from .assignment import Assignment
from .cmeans import CMeans, Params, Stats
from .feature_weights import Unweighted
from .memberships import Hard


class Passes:
    """Rows are read in place: the columns' scales go into the parameters and the sums instead.

    With `exact`, every hard pass reads every row.
    """

    def __init__(self, data: Dataset, exact: bool = False) -> None:
        self.data = data
        rows, scale = data.unscaled()
        self.rows = rows.cached()
        self._scale = data.put(scale)
        self.remembers = self.rows.is_on_host and self.rows.has_many_blocks
        self._assignment = Assignment(self.rows, not exact) if self.remembers else None

    def __call__(self, method: CMeans, params: Params) -> Stats:
        scale = self._scale
        params = Params(params.centers * scale, params.weights / (scale * scale))
        if not isinstance(method.membership, Hard):
            rows = self._pooled if isinstance(method.weight_rule, Unweighted) else self.rows
            stats = rows.reduce(partial(method.e_step, params))
            return stats._replace(sums=stats.sums / scale, squares=self._rescaled(stats.squares))
        if self._assignment is None or params.centers.shape[0] > 1:
            stats = self.rows.reduce(partial(method.e_step, params))
            return stats._replace(sums=stats.sums / scale)
        counts, sums, known = self._assignment(params.centers[0], params.weights[0])
        put = self.data.put
        stats = Stats(put(counts.sum()), put(counts[None, :, None]), put(sums[None] / scale))
        return stats._replace(known=put(known[None])) if self.data.has_gaps else stats

    def _rescaled(self, squares: Array) -> Array:
        return squares / (self._scale * self._scale)

    @cached_property
    def _pooled(self) -> Dataset:
        """The rows with their norms, which is all that equal weights need of the squares."""
        if self.rows.held is None:
            return self.rows
        return replace(self.rows, held=tuple(x.with_pooled_squares() for x in self.rows.held))
