"""Iterables of 2-D batches: lists, generators, DataLoaders, and readers of CSV and Arrow."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from typing import Any

import numpy as np

from eigenpca import _values
from eigenpca._containers.peek import Block, peek
from eigenpca._values import Array, Blocks, InMemory, Names, Sparse, Values

Read = Callable[[Any], tuple[Values, Names]]

#: Smaller batches are joined up to this height, since each block costs a d x d update.
JOINED_ROWS = 4096
#: Those of a Parquet file and of an Arrow dataset.
_BATCH_METHODS = ("iter_batches", "to_batches")


def is_batches(X: Any) -> bool:
    if isinstance(X, list | tuple):
        return len(X) > 0 and _is_matrix(_features(X[0]))
    if any(hasattr(type(X), method) for method in _BATCH_METHODS):
        return True
    others = (str, bytes, memoryview, os.PathLike, Mapping, Set)
    if isinstance(X, others) or hasattr(X, "__array__") or hasattr(type(X), "create_group"):
        return False
    # A sequence of rows, such as a deque, is a matrix. A DataLoader has no items.
    if hasattr(X, "__getitem__") and hasattr(X, "__len__"):
        return len(X) > 0 and _is_matrix(_features(X[0]))
    return isinstance(X, Iterable)


def read_batches(X: Any, read: Read) -> tuple[Blocks, Names]:
    first, cut = peek(lambda: _checked(X, read))
    if first is None:
        raise ValueError(
            "X is empty: it has no batch with a row. An iterator can be read only once."
        )
    values, names = first
    # A list tells its rows for nothing, which makes a progress bar and a half-life possible.
    rows = _count_rows(X) if isinstance(X, list | tuple) else None
    shuffled = "Random" in type(getattr(X, "sampler", None)).__name__  # of a DataLoader
    once = isinstance(X, Iterator)
    cols = values.shape[1]
    # Batches of several types count as float64.
    if isinstance(X, list | tuple) and len({str(getattr(b, "dtype", "")) for b in X}) > 1:
        values = values if isinstance(values, Sparse) else np.empty((0, cols))
    return Blocks(rows, cols, values, lambda: _joined(cut()), once=once, shuffled=shuffled), names


def _is_matrix(batch: object) -> bool:
    return len(getattr(batch, "shape", ())) == 2


def _features(batch: Any) -> Any:
    """A DataLoader gives its features first, and then any labels."""
    labelled = isinstance(batch, list | tuple) and batch and len(getattr(batch[0], "shape", ())) > 1
    return batch[0] if labelled else batch


def _count_rows(batches: Iterable[Any]) -> int | None:
    heights = [b.shape[0] if _is_matrix(b) else None for b in map(_features, batches)]
    known = [height for height in heights if isinstance(height, int)]
    return sum(known) if len(known) == len(heights) else None


def _checked(X: Any, read: Read) -> Iterator[Block]:
    """One pass over the batches that have rows, which must agree on their columns."""
    method = next((name for name in _BATCH_METHODS if hasattr(type(X), name)), None)
    width, known = None, None
    for number, batch in enumerate(getattr(X, method)() if method else X):
        try:
            values, names = read(_features(batch))
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"Batch {number} of X cannot be read. {error}") from None
        rows, cols = (values.rows, values.cols) if isinstance(values, Blocks) else values.shape
        if rows == 0:
            continue
        width, known = cols if width is None else width, known or names
        if cols != width:
            raise ValueError(
                f"Batch {number} of X has {cols} columns, but those before it have "
                f"{width}. Give every batch the same columns."
            )
        if names and known and names != known:
            j = next(j for j in range(width) if names[j] != known[j])
            raise ValueError(
                f"Column {j} is {names[j]!r} in batch {number} of X, but {known[j]!r} before it. "
                "Give every batch the same columns, in the same order."
            )
        if isinstance(values, Blocks) and values.by_rows:  # such as a file in a list of files
            yield from ((block, names) for block in values.by_rows())
        elif not isinstance(values, Blocks):
            yield values, names


def _joined(blocks: Iterator[InMemory]) -> Iterator[InMemory]:
    """Each small array is copied as it arrives, since its maker may reuse the memory."""
    buffer: Array = np.empty((0, 0))
    used = 0

    def flush() -> Iterator[Array]:
        nonlocal used
        if used:
            yield buffer[:used]
        used = 0

    for values in blocks:
        if not isinstance(values, np.ndarray) or 2 * len(values) > _room(values):
            yield from flush()
            yield values
            continue
        if values.dtype != buffer.dtype or used + len(values) > len(buffer):
            yield from flush()
            buffer = np.empty((_room(values), values.shape[1]), values.dtype)
        buffer[used : used + len(values)] = values
        used += len(values)
    yield from flush()


def _room(batch: Array) -> int:
    return min(JOINED_ROWS, _values.BLOCK_BYTES // max(batch[:1].nbytes, 1))
