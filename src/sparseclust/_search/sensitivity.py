"""What centres leave of every row, and so which rows a new draw should favour."""

from dataclasses import dataclass

from .._array.device import Array, Host
from .._array.ops import TINY, at_least, label_totals, take
from .._data.dataset import Dataset, Output
from .._data.row_weights import RowWeights
from .merging import in_place


@dataclass(frozen=True)
class Remainder:
    data: Dataset
    n_centers: int
    labels: Array  # (n,)
    costs: RowWeights  # each row's weight times its squared distance

    @classmethod
    def of(cls, data: Dataset, centers: Host) -> "Remainder":
        rows, distances = in_place(data, centers)
        outputs = [Output("int16"), Output("float64")]
        labels, squared = rows.map_many(distances.least, outputs, data.row_device)
        return cls(data, len(centers), labels, data.weights_times(squared))

    @property
    def mean(self) -> float:
        return self.costs.total / self.data.mass

    def sensitivity(self) -> RowWeights:
        """Return how much each row can matter: if far from its centre, or in a small cluster."""
        weights = self.data.weights_times(1.0).values
        sizes = at_least(label_totals(self.labels, weights, self.n_centers), TINY)
        own = take(sizes, self.data.row_device.put(self.labels, "int64"), 0)
        return RowWeights(self.costs.values / self.costs.total + weights / (self.n_centers * own))
