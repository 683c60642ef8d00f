"""pandas tables."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from eigenpca._arrays import Array, as_dense, as_numbers
from eigenpca._containers.tables import Frame, stack_lists, with_gaps
from eigenpca._values import Dense, InMemory, Marked, Names, Sparse, names_of

#: Copying a table with fewer values than this is quicker than describing its columns.
_SMALL_TABLE = 200_000
_NULLABLE = (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)


def as_table(X: Any) -> Frame | None:
    if isinstance(X, pd.Series):
        if len(X) == 0 or np.ndim(X.iloc[X.notna().argmax()]) == 0:
            return None
        X = X.to_frame()
    return PandasFrame(X, len(X), X.columns.tolist()) if isinstance(X, pd.DataFrame) else None


class PandasFrame(Frame):
    def read(self) -> tuple[InMemory, Names]:
        types = self.native.dtypes.tolist()
        if self._is_one_array(set(types)):
            return self.native.to_numpy(), names_of(self.labels)
        if 2 * sum(map(_is_sparse, types)) > len(types) and (matrix := self._as_sparse()):
            return matrix, names_of(self.labels)
        return super().read()

    def column(self, j: int) -> Dense:
        return _read_column(self.native.iloc[:, j].array, self.name(j))

    def is_copied(self) -> bool:
        types = self.native.dtypes.tolist()
        return types == [np.dtype(object)] or any(
            isinstance(kind, pd.ArrowDtype)
            and self.native.iloc[:, j].array.__arrow_array__().num_chunks > 1
            for j, kind in enumerate(types)
        )

    def slice(self, start: int, stop: int) -> Any:
        return self.native.iloc[start:stop]

    def replace(self, columns: dict[int, Array]) -> Any:
        table = self.native.copy()
        for j, values in columns.items():
            table.isetitem(j, values)
        return table

    def _is_one_array(self, types: set[Any]) -> bool:
        """Whether to take the table whole: that is quick, but it may copy."""
        dtype = types.pop() if len(types) == 1 else None
        if not isinstance(dtype, np.dtype) or dtype.kind not in "fiub" or dtype.itemsize > 8:
            return False
        if self.native.size < _SMALL_TABLE:
            return True
        top = self.slice(0, 2)
        return bool(np.may_share_memory(top.to_numpy(), top.iloc[:, 0].to_numpy()))

    def _as_sparse(self) -> Sparse | None:
        """The non-zeros as one CSC matrix, unless its one type would round some integers."""
        places, parts = [], []
        for j, (_, series) in enumerate(self.native.items()):
            if _is_sparse(series.dtype):
                places.append(series.array.sp_index.indices)
                parts.append(as_numbers(series.array.sp_values, self.name(j)))
                continue
            column = self.column(j)
            values = column.array if isinstance(column, Marked) else column
            if values.ndim != 1 or _is_rounded(values):
                return None
            values = column.decoded() if isinstance(column, Marked) else column
            places.append(np.flatnonzero(values).astype(np.int32))
            parts.append(values[places[-1]])
        offsets = np.cumsum([0, *map(len, parts)], dtype=np.int64)
        shape = self.rows, len(parts)
        return Sparse(shape, "csc", offsets, np.concatenate(places), np.concatenate(parts))


def _is_rounded(values: Array) -> bool:
    """Whether it holds integers that float64 does not."""
    return values.dtype.kind in "iu" and bool((np.abs(values / 2**53) > 1).any())


def _is_sparse(dtype: object) -> bool:
    return isinstance(dtype, pd.SparseDtype) and pd.notna(dtype.fill_value) and not dtype.fill_value


def _read_column(array: Any, name: str) -> Dense:
    if isinstance(array, _NULLABLE):
        # No public call gives the values without a copy.
        return Marked(array._data, array._mask) if array._mask.any() else as_dense(array._data)
    if isinstance(array.dtype, pd.ArrowDtype):
        from eigenpca._containers.arrow import read_column

        return read_column(array.__arrow_array__(), name)
    levels = np.asarray(array.categories if isinstance(array, pd.Categorical) else ())
    if levels.size and levels.dtype.kind in "iu":  # a null would turn them into floats
        return with_gaps(levels[array.codes], array.codes < 0)
    values = np.asarray(array)
    return stack_lists(values, name) if values.dtype == object else as_dense(values, name)
