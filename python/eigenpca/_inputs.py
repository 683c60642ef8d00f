"""Chooses the adapter that describes a container to the extension."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Set
from typing import Any

import numpy as np

from eigenpca._arrays import Array, as_dense, as_numbers, require_matrix
from eigenpca._containers import batches, sparse, stored, tables
from eigenpca._values import Blocks, InMemory, Names, Values, names_of


def is_plain(X: object) -> bool:
    """Whether the extension can read ``X`` as it is, among the commonest types."""
    return type(X) is np.ndarray and X.ndim == 2 and X.dtype.char in "dflqbB"


def is_dask(X: object) -> bool:
    return type(X).__module__.startswith(("dask.", "dask_expr."))


def is_anndata(X: object) -> bool:
    return hasattr(type(X), "var_names") and hasattr(type(X), "X")


def is_xarray(X: object) -> bool:
    return hasattr(type(X), "coords") and hasattr(type(X), "dims")


def read(X: Any, once: bool = False) -> tuple[Values, Names]:
    """The values of ``X``, and its column names if it has any.

    An iterator is refused, unless the caller reads it only ``once``.
    """
    if is_plain(X):
        return X, None
    if not once:
        refuse_iterator(X)
    if is_anndata(X) or is_xarray(X):
        inner, names = _unwrap(X)
        return read(inner)[0], names
    if is_dask(X):
        from eigenpca._containers.dask import read_dask

        return read_dask(X)
    if sparse.is_sparse(X):
        return sparse.read_sparse(X), None
    if (table := tables.as_table(X)) is not None:
        return stored.read_slices(table, read_block) if table.is_copied() else table.read()
    if stored.is_stored(X):
        return stored.read_stored(X, read_block)
    if batches.is_batches(X):
        return batches.read_batches(X, read)
    return _read_array(X), None


def read_block(X: Any) -> tuple[InMemory, Names]:
    """The same for one block, which is loaded if it is not in memory."""
    if is_plain(X):
        return X, None
    if is_anndata(X) or is_xarray(X):
        inner, names = _unwrap(X)
        return read_block(inner)[0], names
    if sparse.is_sparse(X):
        return sparse.read_sparse(X), None
    if (table := tables.as_table(X)) is not None:
        return table.read()
    return _read_array(X), None


def refuse_iterator(X: object) -> None:
    if isinstance(X, Iterator):
        raise TypeError(
            f"X is a {type(X).__name__}, which can be read only once, but this call needs more. "
            "Pass a list of its batches, or call fit and then transform, each with a new iterator."
        )


def read_weights(sample_weight: Any, values: Values) -> Array | None:
    if sample_weight is None:
        return None
    if hasattr(values, "weigh"):  # Dask's tasks need the weights too
        weights: Array = values.weigh(sample_weight)
        return weights
    return as_weights(sample_weight, values)


def as_weights(sample_weight: Any, values: Values) -> Array:
    weights = as_numbers(sample_weight, "sample_weight")
    if weights.ndim > 1:
        raise ValueError(f"sample_weight has shape {weights.shape}. Give one weight for each row.")
    if weights.ndim == 1 and isinstance(values, Blocks) and values.shuffled:
        raise ValueError("X shuffles its rows, so sample_weight cannot follow them. Turn that off.")
    if weights.ndim == 0:
        if isinstance(values, Blocks) and values.once:
            raise ValueError(
                "sample_weight is one number, and an iterator's rows cannot be counted. "
                "Give one weight for each row, or give the batches to partial_fit."
            )
        rows = values.count_rows() if isinstance(values, Blocks) else values.shape[0]
        weights = np.full(rows, weights)
    return np.require(weights, np.float64, ["C", "A"])


def _unwrap(X: Any) -> tuple[Any, Names]:
    """The matrix inside an AnnData or an xarray, and the labels of its columns."""
    if is_anndata(X):
        if (matrix := X.X) is None:
            raise ValueError("This AnnData has no X. Pass one of its layers.")
        return matrix, names_of(X.var_names.tolist())
    if hasattr(type(X), "data_vars"):
        raise TypeError("X is an xarray Dataset. Pass one of its variables, or X.to_dataarray().T.")
    require_matrix(X.shape)
    labels = X.indexes.get(X.dims[1])
    # Asking a variable that is still on disk for its data would load it whole.
    inner = X.data if X.chunks or X.variable._in_memory else X.variable
    return inner, None if labels is None else names_of(labels.tolist())


def _require_same_labels(rows: Any) -> None:
    for i, row in enumerate(rows):
        if hasattr(row, "iloc") and not row.index.equals(rows[0].index):
            raise ValueError(f"Row {i} of X has other labels than row 0. Pass pd.DataFrame(X).")


def _read_array(X: Any) -> InMemory:
    if isinstance(X, str | os.PathLike):
        raise TypeError(f"X is the path or text {X!r:.60}. Open the file, and pass its array.")
    if isinstance(X, Mapping | Set) or hasattr(type(X), "create_group"):
        raise TypeError(f"X is a {type(X).__name__}. Pass one array from it, or make it a table.")
    if isinstance(X, list | tuple) and X and hasattr(type(X[0]), "iloc"):
        _require_same_labels(X)
    holds_rows = type(X) is np.ndarray and X.ndim == 1 and X.dtype == object
    array = tables.stack_lists(X, "X") if holds_rows else as_dense(X)
    require_matrix(array.shape)
    return array
