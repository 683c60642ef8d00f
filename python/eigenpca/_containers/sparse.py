"""Sparse matrices of SciPy, PyTorch and the ``sparse`` package."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from eigenpca._arrays import Array, as_dense, is_tensor, require_matrix
from eigenpca._values import Sparse


def is_sparse(X: Any) -> bool:
    if is_tensor(X):
        return "sparse" in str(X.layout)
    scipy = sys.modules.get("scipy.sparse")
    return hasattr(type(X), "to_scipy_sparse") or bool(scipy and scipy.issparse(X))


def read_sparse(X: Any) -> Sparse:
    require_matrix(tuple(X.shape))
    if is_tensor(X):
        return _describe(X, *_tensor_parts(X.detach()))
    if hasattr(X, "to_scipy_sparse"):
        X = X.to_scipy_sparse()
    if X.format not in ("csr", "csc", "coo"):
        X = X.tocoo()
    outer, inner = (X.row, X.col) if X.format == "coo" else (X.indptr, X.indices)
    return _describe(X, X.format, outer, inner, X.data)


def _tensor_parts(X: Any) -> tuple[str, Any, Any, Any]:
    if str(X.layout) == "torch.sparse_csr":
        return "csr", X.crow_indices(), X.col_indices(), X.values()
    if str(X.layout) == "torch.sparse_csc":
        return "csc", X.ccol_indices(), X.row_indices(), X.values()
    X = X.to_sparse_coo().coalesce()
    if X.dense_dim():
        raise TypeError("X is a tensor with dense rows. Pass X.to_dense().")
    return "coo", X.indices()[0], X.indices()[1], X.values()


def _describe(X: Any, format: str, outer: Any, inner: Any, data: Any) -> Sparse:
    values = as_dense(data)
    return Sparse((X.shape[0], X.shape[1]), format, _indices(outer), _indices(inner), values)


def _indices(indices: Any) -> Array:
    array = np.asarray(indices)
    if array.dtype.kind not in "iu":
        raise TypeError(f"The sparse matrix has indices of type {array.dtype}. Use integers.")
    return np.require(array, np.int32 if array.dtype == np.int32 else np.int64, ["C", "A"])
