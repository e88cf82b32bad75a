"""`profiles()`: the clusters by the kept variables, as a DataFrame."""

from typing import TYPE_CHECKING, Any

import narwhals.stable.v2 as nw
import numpy as np

if TYPE_CHECKING:
    from .base import BaseClusterer


def profile_table(model: "BaseClusterer") -> Any:
    clusters = model._clusters
    schema = model._schema
    has_mean = clusters.mass[:, None] > 0 if clusters.known is None else clusters.known > 0
    raw: Any = clusters.raw
    means = np.where(has_mean, raw[0] if schema.counts else clusters.means, np.nan)
    table: dict[str, Any] = {}
    for j in model._ranked_columns():
        for column in range(*np.searchsorted(schema.owners, [j, j + 1])):
            label = schema.label(column)
            is_share = schema.level(column) is not None
            values = means[:, column].clip(0, 1).round(12) if is_share else means[:, column]
            table[f"{label} (column {j})" if label in table else label] = values
    library: Any = schema.library or "pandas"
    frame = nw.from_dict(table, backend=library).to_native()
    return frame.rename_axis("cluster") if nw.dependencies.is_pandas_dataframe(frame) else frame
