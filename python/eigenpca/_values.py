"""The descriptions of data that the extension reads. See cpp/bindings/input.hpp."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from eigenpca._progress import Progress

Array = NDArray[Any]

#: Large enough to hide the cost of each block, and small beside any machine's memory.
BLOCK_BYTES = 32 << 20


@dataclass(frozen=True)
class Marked:
    """An array with a mask of its gaps, or whose integers are the bits of floats NumPy lacks."""

    kind: ClassVar = "marked"
    array: Array
    mask: Array | None = None
    #: For an 8-bit format, the float32 value of each byte.
    codes: Array | None = None
    bfloat16: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape

    def decoded(self) -> Array:
        """A copy as floats, with NaN in the gaps."""
        values = self.array
        if self.codes is not None:
            values = self.codes[values]
        elif self.bfloat16:
            values = (values.astype(np.uint32) << 16).view(np.float32)
        return values if self.mask is None else np.where(self.mask, np.nan, values)


Dense = Array | Marked


@dataclass(frozen=True)
class Table:
    kind: ClassVar = "table"
    shape: tuple[int, int]
    columns: list[Dense]


@dataclass(frozen=True)
class Sparse:
    """The fields are those of SparseView in view.hpp."""

    kind: ClassVar = "sparse"
    shape: tuple[int, int]
    format: str
    outer: Array
    inner: Array
    values: Dense


InMemory = Dense | Table | Sparse
#: Starts a pass over the data. A block may be overwritten once the next is asked for.
Cut = Callable[[], Iterator[InMemory]]


@dataclass
class Blocks:
    """Data that is read a block at a time. The fields are those of Blocks in blocks.hpp."""

    kind: ClassVar = "blocks"
    rows: int | None
    cols: int
    #: A block with the type of them all, and whether they are sparse. Its values are not read.
    sample: InMemory
    by_rows: Cut | None
    by_columns: Cut | None = None
    reduce_rows: Callable[[bytes], bytes] | None = None
    reduce_columns: Callable[[bytes], bytes] | None = None
    entries: int | None = None
    #: It is an iterator, and so has one pass only.
    once: bool = False
    #: Its rows come in a new order on each pass.
    shuffled: bool = False
    #: Blocks of rows cut across the storage's chunks, which are then read several times a pass.
    prefers_columns: bool = False

    def prepare(self, estimator: Any, progress: Progress | None) -> None:
        """Comes before a fit. Blocks that can be reduced elsewhere set that up here."""

    def count_rows(self) -> int:
        """The number of rows, which may take a pass."""
        if self.rows is None:
            assert self.by_rows is not None and not self.once
            self.rows = sum(block.shape[0] for block in self.by_rows())
        return self.rows


Values = InMemory | Blocks


class Labels(list[str]):
    """Column labels that were not all strings: they are checked, but not shown as names."""


Names = list[str] | None


def names_of(labels: list[Any]) -> list[str]:
    names = [str(label) for label in labels]
    return names if all(isinstance(label, str) for label in labels) else Labels(names)
