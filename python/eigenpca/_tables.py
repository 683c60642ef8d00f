"""pandas, Polars and Arrow tables, in and out."""

from __future__ import annotations

import importlib
import sys
from typing import Any

import narwhals as nw
import numpy as np

from eigenpca._arrays import Array, as_numbers


def read_table(X: Any) -> tuple[Array | list[Array], list[str]] | None:
    """A table's values, with nulls as NaN, and its names. None if ``X`` is not a table."""
    if _is_pandas(X):
        names = [str(label) for label in X.columns.tolist()]
        if _is_one_array(X):
            return X.to_numpy(), names
        # narwhals refuses repeated names, which pandas allows.
        frame = nw.from_native(
            X.set_axis(range(X.shape[1]), axis=1) if X.columns.has_duplicates else X
        )
    else:
        arrow = sys.modules.get("pyarrow")
        batch = arrow is not None and isinstance(X, arrow.RecordBatch)
        frame = nw.from_native(sys.modules["pyarrow"].table(X) if batch else X, pass_through=True)
        if isinstance(frame, nw.LazyFrame):
            raise TypeError(
                "X is a lazy table. Collect it first, or give its batches to partial_fit."
            )
        if not isinstance(frame, nw.DataFrame):
            return None
        names = frame.columns
    return [_read_column(*pair) for pair in zip(frame.iter_columns(), names, strict=True)], names


def make_table(kind: str, values: Array, names: list[str], like: Any) -> Any:
    """A pandas or Polars table. It takes the index of ``like``, if both have one."""
    library = importlib.import_module(kind)
    if kind == "polars":
        return library.DataFrame(values, schema=names, orient="row")
    return library.DataFrame(values, like.index if _is_pandas(like) else None, names, copy=False)


def _is_pandas(X: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(X, pandas.DataFrame)


def _is_one_array(X: Any) -> bool:
    """Whether to take a pandas table whole: that is quick, but it may copy."""
    types = set(X.dtypes.array)
    dtype = types.pop() if len(types) == 1 else None
    if not isinstance(dtype, np.dtype) or dtype.kind not in "fiub" or dtype.itemsize > 8:
        return False
    return bool(X.size < 200_000 or np.may_share_memory(X[:2].to_numpy(), X.iloc[:2, 0].to_numpy()))


def _read_column(column: nw.Series[Any], label: object) -> Array:
    dtype = column.dtype
    values = (column.cast(nw.Float64) if dtype in (nw.Int128, nw.UInt128) else column).to_numpy()
    # Nulls can make a library hand integers over as objects, or as float32.
    if (dtype.is_numeric() or dtype == nw.Boolean) and (
        values.dtype.kind == "O" or (values.dtype == np.float32 and not dtype.is_float())
    ):
        values = column.cast(nw.Float64).to_numpy()
    numbers = as_numbers(values, f"Column {label!r}")
    if numbers.ndim != 1:
        raise ValueError(f"Column {label!r} holds lists. Spread them over separate columns.")
    return numbers.astype(numbers.dtype.newbyteorder("="), copy=False)
