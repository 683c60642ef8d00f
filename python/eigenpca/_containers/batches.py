"""Iterables of 2-D batches: lists, generators, DataLoaders, and readers of CSV and Arrow."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

import numpy as np

from eigenpca import _values
from eigenpca._containers.peek import Block, ReadBlock, peek
from eigenpca._values import Array, Blocks, Names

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


def read_batches(X: Any, read_block: ReadBlock) -> tuple[Blocks, Names]:
    first, cut = peek(lambda: _joined(_checked(X, read_block)))
    if first is None:
        raise ValueError(
            "X is empty: it has no batch with a row. An iterator can be read only once."
        )
    values, names = first
    # A list tells its rows for nothing, which makes a progress bar and a half-life possible.
    rows = sum(_height(batch) for batch in X) if isinstance(X, list | tuple) else None
    shuffled = "Random" in type(getattr(X, "sampler", None)).__name__  # of a DataLoader
    once = isinstance(X, Iterator)
    return Blocks(rows, values.shape[1], values, cut, once=once, shuffled=shuffled), names


def _is_matrix(batch: object) -> bool:
    return len(getattr(batch, "shape", ())) == 2


def _features(batch: Any) -> Any:
    """A DataLoader gives its features first, and then any labels."""
    labelled = isinstance(batch, list | tuple) and batch and len(getattr(batch[0], "shape", ())) > 1
    return batch[0] if labelled else batch


def _height(batch: Any) -> int:
    batch = _features(batch)
    return int(batch.shape[0] if _is_matrix(batch) else len(batch))


def _checked(X: Any, read_block: ReadBlock) -> Iterator[Block]:
    """One pass over the batches that have rows, which must agree on their columns."""
    method = next((name for name in _BATCH_METHODS if hasattr(type(X), name)), None)
    width, known = None, None
    for number, batch in enumerate(getattr(X, method)() if method else X):
        try:
            values, names = read_block(_features(batch))
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"Batch {number} of X cannot be read. {error}") from None
        if values.shape[0] == 0:
            continue
        width, known = width or values.shape[1], known or names
        if values.shape[1] != width:
            raise ValueError(
                f"Batch {number} of X has {values.shape[1]} columns, but those before it have "
                f"{width}. Give every batch the same columns."
            )
        if names and known and names != known:
            j = next(j for j in range(width) if names[j] != known[j])
            raise ValueError(
                f"Column {j} is {names[j]!r} in batch {number} of X, but {known[j]!r} before it. "
                "Give every batch the same columns, in the same order."
            )
        yield values, names


def _joined(blocks: Iterator[Block]) -> Iterator[Block]:
    """Each small array is copied as it arrives, since its maker may reuse the memory."""
    buffer: Array = np.empty((0, 0))
    used = 0
    for values, names in blocks:
        small = isinstance(values, np.ndarray) and not names and 2 * len(values) <= _room(values)
        fits = small and isinstance(values, np.ndarray) and values.dtype == buffer.dtype
        if used and not (fits and used + values.shape[0] <= len(buffer)):
            yield buffer[:used], None
            used = 0
        if small and isinstance(values, np.ndarray):
            if not (fits and len(buffer)):
                buffer = np.empty((_room(values), values.shape[1]), values.dtype)
            buffer[used : used + len(values)] = values
            used += len(values)
        else:
            yield values, names
    if used:
        yield buffer[:used], None


def _room(batch: Array) -> int:
    return min(JOINED_ROWS, _values.BLOCK_BYTES // max(batch[0].nbytes, 1))
