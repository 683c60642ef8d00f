"""Dask arrays and tables. Tasks run the same compiled code as a local fit, a block at a time."""

from __future__ import annotations

import importlib
import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import dask
import dask.array
import numpy as np
from dask.callbacks import Callback

from eigenpca import _core
from eigenpca._arrays import require_matrix
from eigenpca._containers.stored import follows_chunks
from eigenpca._inputs import as_weights, read_block
from eigenpca._progress import Progress
from eigenpca._rows import task_parameters
from eigenpca._values import Array, Blocks, InMemory, Names

# Dask's own annotations are incomplete.
da: Any = dask.array
delayed: Any = dask.delayed  # type: ignore[attr-defined]
get_scheduler: Any = dask.base.get_scheduler

#: How many results one task merges.
_FAN_IN = 8
#: Cutting blocks of rows into columns holds them all at once. This is the size of the largest
#: scatter that a stream keeps.
_MOST_RECHUNKED_BYTES = 512 << 20
#: The column that carries a table's weights to its tasks.
_WEIGHT = "__eigenpca_weight__"


def read_dask(X: Any) -> tuple[Blocks, Names]:
    if not hasattr(type(X), "shape"):
        raise TypeError(f"X is a Dask {type(X).__name__}. Make it a Dask array or DataFrame.")
    lists = hasattr(type(X), "to_frame") and X.dtype.kind == "O"
    blocks = DaskBlocks(X.to_frame() if lists else X)
    return blocks, blocks.names


class DaskBlocks(Blocks):
    """Blocks that tasks reduce where they lie."""

    def __init__(self, X: Any) -> None:
        require_matrix(X.shape)
        self.is_table = hasattr(type(X), "columns")
        if not self.is_table and np.isnan(X.shape[1]):
            X = X[:, :].copy().compute_chunk_sizes()
        self.X = X
        self.heights: list[int] | None = None
        self.weights: Array | None = None
        self.parameters: dict[str, Any] = {}
        self.progress: Progress | None = None
        if self.is_table:
            # Optimising may change the number of partitions, so only this list tells it.
            self.parts = list(X.to_delayed())
            example = _example(X, self.parts)
        else:
            self.parts = _strips(X, 0)
            example = np.zeros((1, X.shape[1]), X.dtype)
            if not np.isnan(X.shape[0]):
                self.heights = list(X.chunks[0])
        sample, self.names = read_block(example)
        cols = sample.shape[1]
        if not self.is_table and hasattr(X._meta, "nnz"):
            sample = read_block(X._meta)[0]
        rows = None if self.heights is None else sum(self.heights)
        super().__init__(rows, cols, sample, self._read_rows)
        self.strips: list[Any] = []
        if rows and cols > rows and not self.is_table:
            self._offer_columns(rows)

    def _offer_columns(self, rows: int) -> None:
        layout = (rows, self.cols), self.X.chunksize, self.X.dtype.itemsize
        if follows_chunks(1, *layout):
            self.prefers_columns = not follows_chunks(0, *layout)
        elif self.X.nbytes <= _MOST_RECHUNKED_BYTES:
            self.X = self.X.rechunk((-1, math.ceil(self.cols / self.X.numblocks[0])))
        else:
            return
        self.strips = _strips(self.X, 1)
        self.by_columns = lambda: (read_block(strip.compute())[0] for strip in self.strips)

    def prepare(self, estimator: Any, progress: Progress | None) -> None:
        self.parameters, self.progress = task_parameters(estimator), progress
        if estimator.halflife is not None:
            self.count_rows()
        # Tasks know only the caller's weights, and a robust fit makes its own.
        if not estimator.robust:
            self.reduce_rows = self._reduce_rows
            self.reduce_columns = self._reduce_columns if self.strips else None

    def count_rows(self) -> int:
        if self.heights is None:
            self.heights = list(delayed([delayed(_height)(part) for part in self.parts]).compute())
        self.rows = sum(self.heights)
        return self.rows

    def weigh(self, sample_weight: Any) -> Array:
        """All the weights, which are also kept for the tasks."""
        if self.is_table and hasattr(sample_weight, "expr"):
            joined = self.X.assign(**{_WEIGHT: sample_weight})
            # Weights from the same table travel with its rows, which a shuffle may order anew on
            # each pass. Dask would align any others by their index, and here they go by position.
            if "Align" not in type(joined.expr).__name__:
                self.parts = list(joined.to_delayed())
                pieces = delayed([part[_WEIGHT] for part in self.parts]).compute()
                self.heights = list(map(len, pieces))
                sample_weight = np.concatenate([as_weights(piece, self) for piece in pieces])
        self.weights = as_weights(sample_weight, self)
        if len(self.weights) != self.count_rows():
            raise ValueError(
                f"sample_weight has shape {self.weights.shape}, but X has {self.rows} rows. "
                "Give one weight for each row."
            )
        return self.weights

    def _places(self) -> Iterator[tuple[Any, int | None, Array | None]]:
        """Each block of rows, its first row if that is known, and its weights."""
        if self.heights is None:
            yield from ((part, None, None) for part in self.parts)
            return
        ends = itertools.accumulate(self.heights)
        for part, height, end in zip(self.parts, self.heights, ends, strict=True):
            first = end - height
            yield part, first, None if self.weights is None else self.weights[first:end]

    def _read_rows(self) -> Iterator[InMemory]:
        for part, _, weights in self._places():
            block, own = _split_weights(part.compute())
            if own is not None and weights is not None and not np.array_equal(own, weights):
                raise ValueError(
                    "The rows of X change their order between passes. Persist it first."
                )
            if block.shape[0]:
                yield _read_checked(block, self.names)

    def _reduce_rows(self, job: bytes) -> bytes:
        heights = self.heights or itertools.repeat(None)
        places = zip(self._places(), heights, strict=False)
        tasks = [
            (part, first, (height, self.cols), weights) for (part, first, weights), height in places
        ]
        return self._reduce(job, tasks)

    def _reduce_columns(self, job: bytes) -> bytes:
        widths, weights = self.X.chunks[1], delayed(self.weights, pure=False)
        places = zip(self.strips, widths, itertools.accumulate(widths), strict=True)
        return self._reduce(job, [(s, end - w, (self.rows, w), weights) for s, w, end in places])

    def _reduce(self, job: bytes, tasks: list[tuple[Any, ...]]) -> bytes:
        sent = delayed(job, pure=False)
        run = delayed(partial(_run_job, self.names, self.parameters), pure=False)
        shares = [run(sent, number, *task) for number, task in enumerate(tasks)]
        # The tree's shape depends on the number of blocks alone, so every run sums alike.
        level, merge = shares, delayed(_merge, pure=False)
        while len(level) > 1:
            level = [merge(sent, *level[i : i + _FAN_IN]) for i in range(0, len(level), _FAN_IN)]
        result: bytes = (
            _compute_showing(self.progress, level[0], shares)
            if self.progress
            else level[0].compute()
        )
        return result

    def map(self, function: Callable[[InMemory], Array], empty: Array) -> Any:
        """A lazy array of what ``function`` makes of each block. ``empty`` is that of no rows."""
        task = delayed(partial(_map_block, function, self.names, empty), pure=False)
        heights: list[Any] = self.heights or [np.nan] * len(self.parts)
        return da.concatenate(
            [
                da.from_delayed(task(part), (height, *empty.shape[1:]), empty.dtype)
                for part, height in zip(self.parts, heights, strict=True)
            ]
        )


def _strips(X: Any, axis: int) -> list[Any]:
    """Blocks of whole rows (axis 0) or whole columns."""
    whole = X.rechunk({1 - axis: -1}) if X.numblocks[1 - axis] > 1 else X
    return list(np.ravel(whole.to_delayed()))


def _example(X: Any, parts: list[Any]) -> Any:
    """A row of a table. Dask can make one up only for plain numbers."""
    if all(getattr(dtype, "kind", "O") in "fiub" for dtype in X.dtypes):
        return X._meta_nonempty.iloc[:1]
    heads = (part.head(1).compute() for part in parts)
    return next((head for head in heads if len(head)), X._meta)


def _compute_showing(progress: Progress, total: Any, parts: list[Any]) -> Any:
    """Computes ``total``, and reports the share of ``parts`` that are done."""
    progress("reading", 0.0)
    client = getattr(get_scheduler(), "__self__", None)
    if client is None:
        keys, done = {part.key for part in parts}, itertools.count(1)

        def count(key: object, *_: object) -> None:
            if key in keys:
                progress("reading", next(done) / len(parts))

        # Given to this computation alone, since another thread may be computing too.
        return total.compute(callbacks=[*Callback.active, (None, None, None, count, None)])
    # Waiting for the parts themselves would keep all their sums in memory.
    result, *marks = client.compute([total, *map(delayed(bool), parts)])
    finished = importlib.import_module("distributed").as_completed(marks, loop=client.loop)
    for number, _ in enumerate(finished, 1):
        progress("reading", number / len(parts))
    return result.result()


def _height(block: Any) -> int:
    return int(block.shape[0])


def _split_weights(block: Any) -> tuple[Any, Array | None]:
    if _WEIGHT not in getattr(block, "columns", ()):
        return block, None
    return block.drop(columns=_WEIGHT), block[_WEIGHT].to_numpy(np.float64, na_value=np.nan)


def _read_checked(block: Any, names: Names) -> InMemory:
    values, found = read_block(block)
    if found != names:
        raise ValueError(
            f"A partition has the columns {found!r:.200}, but the table has {names!r:.200}. "
            "Give every partition the same columns, in the same order."
        )
    return values


def _run_job(
    names: Names,
    parameters: dict[str, Any],
    job: bytes,
    number: int,
    block: Any,
    first: int | None,
    shape: tuple[int | None, int],
    weights: Array | None,
) -> bytes:
    block, own = _split_weights(block)
    try:
        if shape[0] not in (None, block.shape[0]):
            raise ValueError(f"It has {block.shape[0]} rows, not {shape[0]}. Correct the chunks.")
        if 0 in block.shape:
            return b""
        values = _read_checked(block, names)
        if values.shape[1] != shape[1]:
            raise ValueError(
                f"It has {values.shape[1]} columns, not {shape[1]}. Correct the chunks."
            )
        counts = weights if own is None else np.ascontiguousarray(own)
        return _core.run_job(job, values, names, number, first, counts, parameters)
    except ValueError as error:
        origin = ", counting from its own first row" if first is None else ""
        raise ValueError(f"In block {number} of the Dask data{origin}: {error}") from None


def _merge(job: bytes, *shares: bytes) -> bytes:
    return _core.merge_results(job, shares)


def _map_block(
    function: Callable[[InMemory], Array], names: Names, empty: Array, block: Any
) -> Array:
    if block.shape[0] == 0:
        return empty
    return function(_read_checked(block, names)).astype(empty.dtype, copy=False)
