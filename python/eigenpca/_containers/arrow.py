"""Arrow tables, batches and columns."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from eigenpca._arrays import Array, as_dense
from eigenpca._containers.tables import STORED_INDEX, Frame, with_gaps
from eigenpca._values import Dense, Marked


def as_table(X: Any) -> Frame | None:
    if isinstance(X, pa.Array | pa.ChunkedArray):
        X = pa.table({"X": X}) if holds_lists(X.type) else None
    return ArrowFrame(X) if isinstance(X, pa.Table | pa.RecordBatch) else None


class ArrowFrame(Frame):
    def __init__(self, native: Any) -> None:
        # A table that came from pandas carries its index as further columns.
        index = (native.schema.pandas_metadata or {}).get("index_columns", [])
        names = native.schema.names
        self.places = [
            j for j, name in enumerate(names) if not (name in index or STORED_INDEX.fullmatch(name))
        ]
        super().__init__(native, native.num_rows, [names[j] for j in self.places])

    def column(self, j: int) -> Dense:
        return read_column(self.native.column(self.places[j]), self.name(j))

    def is_copied(self) -> bool:
        return any(getattr(self.native.column(j), "num_chunks", 1) > 1 for j in self.places)

    def replace(self, columns: dict[int, Array]) -> Any:
        table = self.native
        for j, values in columns.items():
            table = table.set_column(self.places[j], self.labels[j], pa.array(values))
        return table


def holds_lists(kind: Any) -> bool:
    return hasattr(getattr(kind, "storage_type", kind), "value_field")


def read_column(column: Any, name: str) -> Dense:
    """Numbers are read where they lie, with their nulls as a mask."""
    column = _plain(column)
    kind = column.type
    if holds_lists(kind):
        return _read_lists(column, name)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        bare = pa.Array.from_buffers(
            kind, len(column), [None, column.buffers()[1]], 0, column.offset
        )
        values = bare.to_numpy()
    elif pa.types.is_boolean(kind):
        values = column.fill_null(False).to_numpy(zero_copy_only=False)
    else:
        return as_dense(column.to_numpy(zero_copy_only=False), name)
    return Marked(values, _nulls(column)) if column.null_count else values


def _plain(column: Any) -> Any:
    """One array, without encodings."""
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if isinstance(column.type, pa.FixedShapeTensorType):
        return column.storage
    if pa.types.is_dictionary(column.type):
        return _plain(column.dictionary_decode())
    if pa.types.is_run_end_encoded(column.type):
        return _plain(pc.run_end_decode(column))
    if pa.types.is_decimal(column.type) or pa.types.is_null(column.type):
        return column.cast(pa.float64())
    return column


def _nulls(column: Any) -> Array:
    nulls: Array = column.is_null().to_numpy(zero_copy_only=False)
    return nulls


def _read_lists(column: Any, name: str) -> Dense:
    """The matrix of lists of one length. A null is a row of gaps."""
    lengths = pc.min_max(pc.list_value_length(column)).as_py()
    if lengths["min"] != lengths["max"]:
        raise ValueError(
            f"{name} holds lists of {lengths['min']} to {lengths['max']} values. "
            "Pad or cut them to one length."
        )
    flat = read_column(column.flatten(), name)
    if len(flat.shape) != 1:
        raise ValueError(f"{name} holds lists of lists. Flatten each into one list.")
    width = lengths["max"] or 0
    if width == 0:
        return np.empty((len(column), 0))
    # flatten leaves out the null rows, so each borrows the values of a neighbour, and is masked.
    rows: Any = np.maximum(np.cumsum(~_nulls(column)) - 1, 0) if column.null_count else slice(None)

    def shaped(array: Array) -> Array:
        matrix: Array = array.reshape(-1, width)[rows]
        return matrix

    matrix: Dense
    if isinstance(flat, Marked):
        mask = None if flat.mask is None else shaped(flat.mask)
        matrix = replace(flat, array=shaped(flat.array), mask=mask)
    else:
        matrix = shaped(flat)
    return with_gaps(matrix, _nulls(column)) if column.null_count else matrix
