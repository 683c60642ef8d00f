"""Polars tables, and those of any other library that narwhals knows."""

from __future__ import annotations

from typing import Any

import narwhals as nw
import numpy as np

from eigenpca._arrays import Array, as_dense
from eigenpca._containers.tables import STORED_INDEX, Frame, stack_lists
from eigenpca._values import Dense, Marked


def as_table(X: Any) -> Frame | None:
    frame = nw.from_native(X, pass_through=True, allow_series=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy table. Collect it first, or pass an iterable of its batches.")
    if isinstance(frame, nw.Series) and frame.dtype in (nw.List, nw.Array):
        frame = frame.to_frame()
    return PolarsFrame(frame) if isinstance(frame, nw.DataFrame) else None


class PolarsFrame(Frame):
    def __init__(self, frame: nw.DataFrame[Any]) -> None:
        labels = [label for label in frame.columns if not STORED_INDEX.fullmatch(str(label))]
        super().__init__(frame.to_native(), len(frame), labels)
        self.frame = frame

    def column(self, j: int) -> Dense:
        column = self.frame.get_column(self.labels[j])
        dtype = column.dtype
        if dtype in (nw.List, nw.Array):
            return _read_lists(column, self.name(j))
        if dtype in (nw.Int128, nw.UInt128, nw.Decimal):
            return column.cast(nw.Float64).to_numpy()
        if (dtype.is_integer() or dtype == nw.Boolean) and column.null_count():
            # The library would hand these over as floats, or as objects.
            filled = column.fill_null(False if dtype == nw.Boolean else 0)
            return Marked(filled.to_numpy(), column.is_null().to_numpy())
        return as_dense(column.to_numpy(), self.name(j))

    def is_copied(self) -> bool:
        return self.frame.implementation.is_polars() and any(
            column.n_chunks() > 1 or column.has_nulls() for column in self.native.iter_columns()
        )

    def replace(self, columns: dict[int, Array]) -> Any:
        library = self.frame.implementation
        new = [nw.new_series(self.labels[j], v, backend=library) for j, v in columns.items()]
        return self.frame.with_columns(new).to_native()


def _read_lists(column: nw.Series[Any], name: str) -> Dense:
    if column.implementation.is_polars() and len(column) and not column.null_count():
        native = column.to_native()
        if (
            column.dtype == nw.List
            and (lengths := native.list.len()).n_unique() == 1
            and lengths[0]
        ):
            native = native.list.to_array(lengths[0])
        if (matrix := native.to_numpy()).ndim > 1:
            return as_dense(matrix, name)
    return stack_lists(np.fromiter(column.to_list(), object), name)
