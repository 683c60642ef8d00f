"""Describes arrays, sparse matrices and tables to the extension, without copying them."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from eigenpca._arrays import Array, as_numbers

#: A 2-D array, a list of columns, or (format, rows, columns, outer, inner, values).
Values = Array | list[Array] | tuple[str, int, int, Array, Array, Array]


def is_plain(X: object) -> bool:
    """Whether the extension can read ``X`` as it is, among the commonest types."""
    return type(X) is np.ndarray and X.ndim == 2 and X.dtype.char in "dflB"


def read(X: Any) -> tuple[Values, list[str] | None]:
    """The values of ``X``, and its column names if it has any."""
    if is_plain(X):
        return X, None
    sparse = sys.modules.get("scipy.sparse")
    if sparse and sparse.issparse(X):
        return _read_sparse(X), None
    if hasattr(X, "collect_schema") or hasattr(X, "columns"):
        from eigenpca._tables import read_table

        if table := read_table(X):
            return table
    array = as_numbers(X)
    require_matrix(array.shape)
    return array, None


def read_weights(sample_weight: Any, values: Values) -> Array:
    weights = as_numbers(sample_weight, "sample_weight")
    if weights.ndim > 1:
        raise ValueError(f"sample_weight has shape {weights.shape}. Give one weight for each row.")
    if weights.ndim == 0:
        weights = np.full(count_rows(values), weights)
    return np.require(weights, np.float64, ["C", "A"])


def count_rows(values: Values) -> int:
    if isinstance(values, tuple):
        return values[1]
    return len(values[0] if isinstance(values, list) and values else values)


def is_dask(X: object) -> bool:
    return type(X) is not np.ndarray and type(X).__module__.startswith(("dask.", "dask_expr."))


def require_matrix(shape: tuple[int, ...]) -> None:
    if len(shape) < 2:
        raise ValueError(
            f"Expected 2D array, got {len(shape)}D array of shape {shape} instead. "
            "Reshape your data with X.reshape(-1, 1) if it is one feature, "
            "or X.reshape(1, -1) if it is one sample."
        )
    if len(shape) > 2:
        raise ValueError(
            f"Expected 2D array, got {len(shape)}D array of shape {shape} instead. "
            "Flatten each sample, with X.reshape(len(X), -1)."
        )


def _read_sparse(X: Any) -> Values:
    require_matrix(X.shape)
    if X.format not in ("csr", "csc", "coo"):
        X = X.tocoo()
    outer, inner = (X.row, X.col) if X.format == "coo" else (X.indptr, X.indices)
    return X.format, X.shape[0], X.shape[1], _indices(outer), _indices(inner), as_numbers(X.data)


def _indices(indices: Any) -> Array:
    array = np.asarray(indices)
    if array.dtype.kind not in "iu":
        raise TypeError(f"The sparse matrix has indices of type {array.dtype}. Use integers.")
    return np.require(array, np.int32 if array.dtype == np.int32 else np.int64, ["C", "A"])
