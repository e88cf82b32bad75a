"""The caller's columns: their names, which are categories, and which are left out."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from .._array.cached import cached_property
from .._array.device import Host
from .._data.counts import Counts
from .._data.encoding import Encoding
from .._data.preparation import Preparation


class Category(NamedTuple):
    levels: tuple[str, ...]  # as they are shown; none, if the fit has no use for the column
    is_text: bool = False  # whether letter case and surrounding spaces make no difference


@dataclass(frozen=True)
class Schema:
    """A fit works on *encoded* columns: one for each level of a category, and one for all else."""

    n_inputs: int
    names: tuple[str, ...] | None = None
    library: str | None = None  # of the table that carried the names, if one did
    categories: dict[int, Category] = field(default_factory=dict)  # columns that are no numbers
    ignored: dict[int, str] = field(default_factory=dict)  # with the reason
    one_hot: tuple[range, ...] = ()  # the caller's own 0/1 columns that make one category
    unrelated: tuple[int, ...] = ()  # of those columns, the ones that the fit has no use for
    counts: Counts | None = None
    ordered: dict[int, Category] = field(default_factory=dict)  # whose positions are the numbers
    missing_codes: dict[int, tuple[float, ...]] = field(default_factory=dict)

    @cached_property
    def owners(self) -> Host:
        """For each encoded column, the caller's that it comes from."""
        sizes = np.ones(self.n_inputs, int)
        for j, category in self.categories.items():
            sizes[j] = max(len(category.levels), 1)
        return np.repeat(np.arange(self.n_inputs), sizes)

    @cached_property
    def starts(self) -> Host:
        """For each of the caller's columns, its first encoded one."""
        return np.searchsorted(self.owners, np.arange(self.n_inputs))

    @property
    def levelled(self) -> dict[int, Category]:
        return {j: category for j, category in self.categories.items() if category.levels}

    def name(self, j: int) -> str:
        return f"x{j}" if self.names is None else self.names[j]

    def key(self, j: int) -> str | int:
        """Return how the caller refers to a column."""
        return j if self.names is None else self.names[j]

    def level(self, column: int) -> str | None:
        """Return the level that an encoded column stands for, if any."""
        j = int(self.owners[column])
        levels = self.categories[j].levels if j in self.categories else ()
        return levels[column - self.starts[j]] if levels else None

    def label(self, column: int) -> str:
        """Return the name of an encoded column."""
        name = self.name(int(self.owners[column]))
        return name if (level := self.level(column)) is None else f"{name} = {level}"

    def encoding(self, values: Callable[[Category], Host]) -> Encoding:
        levels = {j: values(x) for j, x in sorted(self.levelled.items())}
        return Encoding(self.owners, levels, self.missing_codes, self.left_out)

    @cached_property
    def left_out(self) -> list[int]:
        """The columns of which nothing is used or reported."""
        return sorted({*self.categories, *self.ignored} - {*self.levelled})

    @cached_property
    def category_of_columns(self) -> Host | None:
        """For each encoded column, a number that the levels of one category share, or -1."""
        blocks = [block for block in self.one_hot if block[0] not in self.unrelated]
        if not (self.levelled or blocks):
            return None
        own = np.full(self.n_inputs, -1)
        for block in (*blocks, *(range(j, j + 1) for j in self.levelled)):
            own[block] = block[0]
        return own[self.owners]

    @cached_property
    def preparation(self) -> Preparation | None:
        unused = {*self.left_out, *self.unrelated}
        if not (unused or self.counts):
            return None
        mask = np.isin(self.owners, list(unused)) if unused else None
        return Preparation(mask, self.counts, hides_means=bool(self.counts or self.unrelated))

    def without(self, columns: list[int]) -> Self:
        """Drop some categories, each given by its first column."""
        categories = self.categories | {j: Category(()) for j in columns if j in self.categories}
        unrelated = tuple(j for block in self.one_hot if block[0] in columns for j in block)
        return replace(self, categories=categories, unrelated=unrelated)

    def ignoring(self, reasons: dict[int, str]) -> Self:
        return replace(self, ignored=dict(sorted((self.ignored | reasons).items())))

    def totals(self, values: Host) -> Host:
        """Add up values (..., encoded columns) by the caller's columns."""
        return np.add.reduceat(values, self.starts, axis=-1) if self.levelled else values

    def of_numbers(self, values: Host) -> Host:
        """Return values (..., encoded columns) by the caller's, with NaN for all but numbers."""
        if not (self.categories or self.ignored):
            return values
        is_other = np.isin(np.arange(self.n_inputs), [*self.categories, *self.ignored])
        return np.where(is_other, np.nan, values[..., self.starts])
