"""Gives the result of ``impute`` the form of the container that came in."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from eigenpca import _values
from eigenpca._containers.tables import Frame, as_table
from eigenpca._inputs import is_anndata, is_dask, is_xarray, read_block
from eigenpca._values import Array, Marked

Fill = Callable[[Any], Any]


def impute(fill: Fill, X: Any, code: float | None) -> Any:
    """``fill`` returns the filled matrix of any container. ``code`` is ``missing_values``."""
    if is_xarray(X):
        return X.copy(data=fill(X))
    if is_anndata(X) and hasattr(X, "to_memory"):
        cells = X.to_memory(copy=True)
        fill(cells[:1])  # checks the names
        cells.X = impute(fill, cells.X, code)
        return cells
    scipy = sys.modules.get("scipy.sparse")
    if scipy and scipy.issparse(X):
        # With 0 as the code, what is not stored is a gap too.
        return type(X)(fill(X)) if code == 0 else _impute_stored(fill, X, code)
    filled = fill(X)
    table = None if is_dask(X) else as_table(X)
    return _refilled(table, filled) if table and len(table.labels) == filled.shape[1] else filled


def impute_partitions(fill: Fill, X: Any, code: float | None) -> Any:
    """A lazy Dask table, from a ``fill`` that takes a block's values."""
    # Each column's type is promised before any gap is seen. Without a code, integers have none.
    kept = "fiub" if code is None else "f"
    types = {
        label: dtype if isinstance(dtype, np.dtype) and dtype.kind in kept else np.dtype(float)
        for label, dtype in X.dtypes.items()
    }
    return X.map_partitions(partial(_impute_partition, fill, types), meta=X._meta.astype(types))


def _impute_partition(fill: Fill, types: dict[Any, Any], part: Any) -> Any:
    if len(part) and (table := as_table(part)):
        part = _refilled(table, fill(read_block(part)[0]))
    return part.astype(types)


def _refilled(table: Frame, filled: Array) -> Any:
    """Columns without gaps are kept as they are, with their types."""
    changed = {}
    for j, new in enumerate(filled.T):
        old = table.column(j)
        old = old.decoded() if isinstance(old, Marked) else old
        if not np.array_equal(old.ravel(), new):
            changed[j] = np.ascontiguousarray(new, np.float32 if old.dtype == np.float32 else None)
    return table.replace(changed)


def _impute_stored(fill: Fill, X: Any, code: float | None) -> Any:
    """Filled rows are dense, so only those with gaps are made, a block at a time."""
    matrix = X.tocsr(copy=True)
    matrix.sum_duplicates()
    result = matrix.astype(fill(matrix[:1]).dtype)
    gaps = np.flatnonzero(np.isnan(matrix.data) | (matrix.data == code))
    rows, places = np.unique(np.searchsorted(matrix.indptr, gaps, "right") - 1, return_inverse=True)
    step = max(1, _values.BLOCK_BYTES // (8 * X.shape[1]))
    for start in range(0, len(rows), step):
        own = slice(*np.searchsorted(places, [start, start + step]))
        block = fill(matrix[rows[start : start + step]])
        result.data[gaps[own]] = block[places[own] - start, matrix.indices[gaps[own]]]
    return result.asformat(X.format)
