"""A look at the first block, which tells the data's width, type and names."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from eigenpca._values import Cut, InMemory, Names

Block = tuple[InMemory, Names]
ReadBlock = Callable[[Any], Block]


def peek(start: Callable[[], Iterator[Block]]) -> tuple[Block | None, Cut]:
    """The first block of a pass, and a cut whose first pass goes on from it, so none is wasted."""
    begun = start()
    first = next(begun, None)
    waiting = [] if first is None else [first[0]]

    def cut() -> Iterator[InMemory]:
        rest = begun if waiting else start()
        if waiting:
            yield waiting.pop()
        yield from (values for values, _ in rest)

    return first, cut
