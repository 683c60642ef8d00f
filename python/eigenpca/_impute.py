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


def impute(fill: Fill, X: Any) -> Any:
    """``fill`` returns the filled matrix of any container."""
    if is_xarray(X):
        return X.copy(data=fill(X))
    scipy = sys.modules.get("scipy.sparse")
    if scipy and scipy.issparse(X) and X.ndim == 2 and X.shape[0]:
        return _impute_sparse(fill, X, scipy)
    filled = fill(X)
    if is_dask(X) or is_anndata(X) or (table := as_table(X)) is None:
        return filled
    return filled if len(table.labels) != filled.shape[1] else _refilled(table, filled)


def impute_partitions(fill: Fill, X: Any, coded: bool) -> Any:
    """A lazy Dask table. Each column's type is promised before any gap has been seen.

    ``fill`` takes a block's values. If ``coded``, a column of integers can have gaps too.
    """
    kinds = "f" if coded else "fiub"
    types = {
        label: dtype if isinstance(dtype, np.dtype) and dtype.kind in kinds else np.dtype(float)
        for label, dtype in X.dtypes.items()
    }
    return X.map_partitions(partial(_impute_partition, fill, types), meta=X._meta.astype(types))


def _impute_partition(fill: Fill, types: dict[Any, Any], part: Any) -> Any:
    filled = impute(lambda table: fill(read_block(table)[0]), part) if len(part) else part
    return filled.astype(types)


def _refilled(table: Frame, filled: Array) -> Any:
    """Columns without gaps are kept as they are, with their types."""
    changed = {}
    for j, new in enumerate(filled.T):
        old = table.column(j)
        old = old.decoded() if isinstance(old, Marked) else old
        if not np.array_equal(old.ravel(), new):
            changed[j] = np.ascontiguousarray(new, np.float32 if old.dtype == np.float32 else None)
    return table.replace(changed)


def _impute_sparse(fill: Fill, X: Any, scipy: Any) -> Any:
    """Filled rows are dense, so they are made a block at a time."""
    rows = X.tocsr()
    step = max(1, _values.BLOCK_BYTES // (8 * max(X.shape[1], 1)))
    parts = [type(rows)(fill(rows[i : i + step])) for i in range(0, X.shape[0], step)]
    return scipy.vstack(parts, format=X.format)
