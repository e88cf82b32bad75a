"""What is done to the caller's rows before any transform, alike in `fit` and in `predict`."""

from collections.abc import Callable
from dataclasses import dataclass

from .._array.device import Device, Host, namespace
from .blocks import Block
from .counts import Counts, require_counts


@dataclass(frozen=True)
class Preparation:
    unused: Host | None = None  # the mask of columns that become 0, so that no row step sees them
    counts: Counts | None = None
    hides_means: bool = False  # whether it changes a column whose mean is reported

    @property
    def needs_whole_rows(self) -> bool:
        return self.counts is not None

    def on(
        self, device: Device, dtype: str, columns: Host | None, checks: bool = False
    ) -> Callable[[Block], Block]:
        """Return the map of a raw block that holds these columns, or all. `checks` waits for it."""
        unused = self.unused if columns is None or self.unused is None else self.unused[columns]
        mask = device.put(unused, "bool") if unused is not None and unused.any() else None
        normalise = self.counts and self.counts.on(device, dtype)

        def prepare(block: Block) -> Block:
            if mask is not None:
                xp = namespace(mask)
                block = block.holding(xp.where(block.by_column(mask), 0.0, block.values))
            if normalise and checks:
                require_counts(block.values)
            return normalise(block) if normalise else block

        return prepare
