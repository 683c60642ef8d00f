"""Arrays that are read by slicing: h5py, Zarr, netCDF4, a backed AnnData's X and lazy xarray."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from eigenpca import _values
from eigenpca._arrays import require_matrix
from eigenpca._containers.peek import Block, ReadBlock, peek
from eigenpca._containers.tables import Frame
from eigenpca._values import Array, Blocks, Cut, InMemory, Names, Table, Values

Shape = tuple[int, int]

#: A block is about an eighth of the data, so that modest data is not held whole either.
_BLOCKS = 8
#: The least and the greatest size of a block, as multiples of BLOCK_BYTES.
_SMALLEST, _LARGEST = 1 / 32, 4
#: Blocks of dense rows may be this many times as large. Each costs a merge of two scatters, and
#: unlike a sparse one it is not copied as it is read.
_DENSE = 2
#: A disk hands over whole pages, so a contiguous file is in effect cut into chunks of this size.
_PAGE_BYTES = 4096


def is_stored(X: object) -> bool:
    in_memory = isinstance(X, np.ndarray | np.generic) or hasattr(type(X), "__dlpack__")
    sliced = hasattr(X, "shape") and hasattr(X, "dtype") and hasattr(X, "__getitem__")
    return sliced and not in_memory


def read_stored(X: Any, read_block: ReadBlock) -> tuple[Values, Names]:
    if getattr(X.dtype, "names", None) and len(X.shape) == 1:
        return _read_rows(X.shape[0], X.dtype.itemsize, lambda a, b: read_block(X[a:b]))
    require_matrix(tuple(X.shape))
    storage = _Storage(X, read_block)
    rows, cols = storage.shape
    if rows == 0 or cols == 0:
        return np.empty(storage.shape), None
    across = not follows_chunks(0, storage.shape, storage.chunk, storage.value_bytes)
    by_rows = storage.cut(0)
    first, by_columns = None, None
    if (
        (cols > rows or across)
        and follows_chunks(1, storage.shape, storage.chunk, storage.value_bytes)
        and storage.slices_columns()
    ):
        first, by_columns = peek(partial(storage.blocks, 1))
    else:
        first, by_rows = peek(partial(storage.blocks, 0))
    assert first is not None
    blocks = Blocks(rows, cols, first[0], by_rows, by_columns, entries=storage.entries)
    blocks.prefers_columns = across and by_columns is not None
    return blocks, first[1] if by_columns is None else None


def read_slices(table: Frame, read_block: ReadBlock) -> tuple[Values, Names]:
    """A table in memory that has to be converted, which is then done a slice at a time."""
    row_bytes = 8 * table.width()
    if table.rows * row_bytes <= _values.BLOCK_BYTES:
        return table.read()
    blocks, names = _read_rows(table.rows, row_bytes, lambda a, b: read_block(table.slice(a, b)))
    if isinstance(blocks, Blocks) and len(table.labels) > table.rows:
        blocks.by_columns = partial(_table_strips, table)
    return blocks, names


def _table_strips(table: Frame) -> Iterator[InMemory]:
    cols = len(table.labels)
    step = _step(cols, 8 * table.rows, 1)
    for start in range(0, cols, step):
        columns = [table.column(j) for j in range(start, min(start + step, cols))]
        yield Table((table.rows, len(columns)), columns)


def follows_chunks(axis: int, shape: Shape, chunk: Shape, value_bytes: float) -> bool:
    """Whether blocks along ``axis`` can be whole chunks: those are small, or the smaller."""
    strips = chunk[0] * shape[1], shape[0] * chunk[1]
    total = shape[0] * shape[1] * value_bytes
    return strips[axis] <= strips[1 - axis] or strips[axis] * value_bytes <= _largest_block(total)


def _usual_block(total_bytes: float, most: int = 1) -> float:
    least = _SMALLEST * _values.BLOCK_BYTES
    return min(max(total_bytes / _BLOCKS, least), most * _values.BLOCK_BYTES)


def _largest_block(total_bytes: float) -> float:
    return _LARGEST * _usual_block(total_bytes)


def _step(lines: int, line_bytes: float, chunk: int, most: int = 1) -> int:
    """The rows or columns of a block: whole chunks, unless one strip of them is too large."""
    total = lines * line_bytes
    if chunk * line_bytes > _largest_block(total):
        return math.ceil(chunk / math.ceil(chunk * line_bytes / _largest_block(total)))
    return min(lines, chunk * max(1, int(_usual_block(total, most) / (chunk * line_bytes))))


def _read_rows(
    rows: int, row_bytes: int, read: Callable[[int, int], Block]
) -> tuple[Values, Names]:
    if rows == 0:
        return read(0, 0)
    step = _step(rows, row_bytes, 1)
    first, cut = peek(lambda: (read(a, min(a + step, rows)) for a in range(0, rows, step)))
    assert first is not None
    return Blocks(rows, first[0].shape[1], first[0], cut), first[1]


class _Storage:
    """A 2-D array's layout, and passes over it."""

    def __init__(self, X: Any, read_block: ReadBlock) -> None:
        self.X = X
        self.read_block = read_block
        self.shape: Shape = int(X.shape[0]), int(X.shape[1])
        self.format = getattr(X, "format", None)
        self.value_bytes: float = getattr(X.dtype, "itemsize", 8) or 8
        self.entries: int | None = None
        if self.format in ("csr", "csc") and hasattr(X, "group"):  # AnnData's sparse matrices
            self.entries = int(X.group["indices"].shape[0])
            entry_bytes = self.value_bytes + X.group["indices"].dtype.itemsize
            self.value_bytes = max(self.entries, 1) * entry_bytes / max(math.prod(self.shape), 1)
        self.chunk = self._chunk()

    def _chunk(self) -> Shape:
        X, (rows, cols) = self.X, self.shape
        if self.format in ("csr", "csc"):
            return (1, cols) if self.format == "csr" else (rows, 1)
        chunks = X.chunking() if hasattr(X, "chunking") else getattr(X, "chunks", None)
        if hasattr(X, "encoding") and hasattr(X, "dims"):
            chunks = [X.encoding.get("preferred_chunks", {}).get(dim) for dim in X.dims]
        if isinstance(chunks, list | tuple) and all(
            isinstance(c, int | np.integer) for c in chunks
        ):
            return min(chunks[0], rows), min(chunks[1], cols)
        return 1, min(cols, math.ceil(_PAGE_BYTES / self.value_bytes))

    def slices_columns(self) -> bool:
        """Only ``X[a:b]`` is asked of a container, so it may refuse a second index in any way."""
        try:
            return self.format == "csc" or tuple(self.X[0:0, 0:1].shape) == (0, 1)
        except Exception:
            return False

    def cut(self, axis: int) -> Cut:
        return lambda: (values for values, _ in self.blocks(axis))

    def blocks(self, axis: int) -> Iterator[Block]:
        lines, across = self.shape[axis], self.shape[1 - axis]
        most = _DENSE if axis == 0 and self.format not in ("csr", "csc") else 1
        step = _step(lines, across * self.value_bytes, self.chunk[axis], most)
        direct = type(self.X).__module__.startswith("h5py.") and self.X.dtype.kind in "fiu"
        buffer = np.empty(step * across, self.X.dtype) if direct else None
        for start in range(0, lines, step):
            part = slice(start, min(start + step, lines))
            shape = (part.stop - start, across)[:: 1 if axis == 0 else -1]
            self._require_shape(self.X.shape, self.shape)
            block = self.read_block(self._fetch(axis, part, shape, buffer))
            self._require_shape(block[0].shape, shape)
            yield block

    def _fetch(self, axis: int, part: slice, shape: tuple[int, ...], buffer: Array | None) -> Any:
        key = part if axis == 0 else (slice(None), part)
        if buffer is not None:
            block = buffer[: math.prod(shape)].reshape(shape)
            self.X.read_direct(block, key)
            return block
        if axis == 0 and self.entries is not None and self.format == "csc":
            return self._rows_of_csc(part)
        return self.X[key]

    def _rows_of_csc(self, rows: slice) -> Any:
        """AnnData would load the whole matrix to give some of its rows."""
        import scipy.sparse

        step = _step(self.shape[1], self.shape[0] * self.value_bytes, 1)
        strips = [self.X[:, j : j + step][rows] for j in range(0, self.shape[1], step)]
        return scipy.sparse.hstack(strips, format="csc")

    def _require_shape(self, found: Any, expected: tuple[int, ...]) -> None:
        if tuple(found) != expected:
            raise ValueError(
                f"X had shape {self.shape}, but a read gave shape {tuple(found)} in place of "
                f"{expected}. Data must keep its shape while it is read."
            )
