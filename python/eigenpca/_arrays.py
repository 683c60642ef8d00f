"""Turns anything array-like into a NumPy array that the extension can read in place."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def as_numbers(values: Any, name: str = "X") -> Array:
    """An array of real numbers, of any shape. A numeric array is returned without a copy."""
    if hasattr(values, "mask") and isinstance(values, np.ma.MaskedArray):
        values = _unmask(values)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    kind = array.dtype.kind
    if kind in "fiub":
        return array if array.itemsize <= 8 else array.astype(np.float64)
    if kind == "c":
        raise ValueError(
            f"Complex data not supported: {name} has type {array.dtype}. "
            "Pass the real and imaginary parts as separate columns."
        )
    if kind in "OUST":
        return _from_objects(array, name)
    raise TypeError(f"{name} has type {array.dtype}, which is not numeric. Convert it to numbers.")


def _unmask(values: np.ma.MaskedArray[Any, Any]) -> Array:
    if not np.ma.is_masked(values):
        return np.asarray(values)
    return np.where(np.ma.getmaskarray(values), np.nan, np.asarray(values))


def _from_objects(array: Array, name: str) -> Array:
    numbers = np.empty(array.shape)
    for index, value in np.ndenumerate(array):
        try:
            if isinstance(value, (str, bytes)):
                raise ValueError("strings are not converted to float")
            numbers[index] = np.nan if _is_null(value) else float(value)
        except (TypeError, ValueError, OverflowError) as error:
            place = ", ".join(
                f"{axis} {i}" for axis, i in zip(("row", "column"), index, strict=False)
            )
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(
                f"{name} holds {value!r:.60} at {place or 'its top level'}, which is not a number "
                f"({error}). Encode it as a number or remove it."
            ) from None
    return numbers


def _is_null(value: object) -> bool:
    return value is None or type(value).__name__ == "NAType"
