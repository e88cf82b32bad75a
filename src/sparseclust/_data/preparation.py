"""What is done to the caller's rows before any transform, alike in `fit` and in `predict`."""

from collections.abc import Callable
from dataclasses import dataclass

from .._array.device import Array, Device, Host, namespace
from .blocks import Block


@dataclass(frozen=True)
class Preparation:
    unused: Host | None = None  # the mask of columns that become 0, so that no row step sees them

    @property
    def needs_whole_rows(self) -> bool:
        return False

    def on(self, device: Device, dtype: str, columns: Host | None) -> Callable[[Block], Block]:
        """Return the map of a raw block that holds these columns, or all."""
        unused = self.unused if columns is None or self.unused is None else self.unused[columns]
        mask = device.put(unused, "bool") if unused is not None and unused.any() else None

        def prepare(block: Block) -> Block:
            return block if mask is None else block.mapped(_zeroed, mask)

        return prepare


def _zeroed(X: Array, mask: Array) -> Array:
    return namespace(X).where(mask, 0.0, X)
