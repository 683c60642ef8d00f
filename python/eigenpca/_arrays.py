"""Turns anything array-like into a NumPy array that the extension can read in place."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from eigenpca._values import Array as Array
from eigenpca._values import Dense, Marked


def as_numbers(values: Any, name: str = "X") -> Array:
    """An array of real numbers, with NaN in its gaps. A plain numeric array is not copied."""
    dense = as_dense(values, name)
    return dense.decoded() if isinstance(dense, Marked) else dense


def as_dense(values: Any, name: str = "X") -> Dense:
    """Like ``as_numbers``, but masks and short floats are described rather than converted."""
    if is_tensor(values):
        return _from_tensor(values, name)
    array, mask = _split_mask(values, name)
    dense = _from_array(array, mask, name)
    if mask is None or not mask.any():
        return dense
    return replace(dense, mask=mask) if isinstance(dense, Marked) else Marked(dense, mask)


def is_tensor(values: object) -> bool:
    return hasattr(values, "__torch_function__") and hasattr(values, "detach")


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


def _is_masked(values: object) -> bool:
    """Whether it is NumPy's masked array, or astropy's."""
    return isinstance(values, np.ndarray) and hasattr(values, "mask")


def _split_mask(values: Any, name: str) -> tuple[Array, Array | None]:
    """The values and their mask, which np.asarray would drop."""
    listed = isinstance(values, list | tuple)
    if listed and any(map(is_tensor, values[:1])):
        values = [as_numbers(row, name) for row in values]
    try:
        if listed and any(map(_is_masked, values)):
            rows = [_split_mask(row, name) for row in values]
            masks = [np.zeros(row.shape, bool) if mask is None else mask for row, mask in rows]
            return np.array([row for row, _ in rows]), np.array(masks)
        array: Any = np.asanyarray(values)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    if not _is_masked(array):
        return np.asarray(array), None
    return np.asarray(getattr(array, "unmasked", array)), np.broadcast_to(array.mask, array.shape)


def _from_array(array: Array, mask: Array | None, name: str) -> Dense:
    dtype = array.dtype
    if dtype.name == "bfloat16":
        return Marked(array.view(np.uint16), bfloat16=True)
    # ml_dtypes adds 8-bit formats to NumPy, and some of them claim the kind of its own types.
    if dtype.itemsize == 1 and not issubclass(dtype.type, np.number | np.bool_ | np.flexible):
        codes = np.arange(256, dtype=np.uint8).view(dtype).astype(np.float32)
        return Marked(array.view(np.uint8), codes=codes)
    if dtype.kind in "fiub":
        return array if array.itemsize <= 8 else array.astype(np.float64)
    if dtype.kind == "c":
        raise ValueError(
            f"Complex data not supported: {name} has type {dtype}. "
            "Pass the real and imaginary parts as separate columns."
        )
    if dtype.kind in "OUST":
        return _from_objects(array, mask, name)
    raise TypeError(f"{name} has type {dtype}, which is not numeric. Convert it to numbers.")


def _from_tensor(tensor: Any, name: str) -> Dense:
    import torch

    if tensor.device.type != "cpu":
        raise TypeError(f"{name} is on the device {tensor.device}. Move it with .cpu().")
    tensor = tensor.detach()
    if tensor.dtype == torch.bfloat16:
        return Marked(tensor.view(torch.int16).numpy().view(np.uint16), bfloat16=True)
    if str(tensor.dtype).startswith("torch.float8"):
        codes = torch.arange(256, dtype=torch.uint8).view(tensor.dtype).float().numpy()
        return Marked(tensor.view(torch.uint8).numpy(), codes=codes)
    return _from_array(tensor.numpy(force=True), None, name)


def _from_objects(array: Array, mask: Array | None, name: str) -> Array:
    numbers = np.full(array.shape, np.nan)
    for index, value in np.ndenumerate(array):
        if is_null(value) or (mask is not None and mask[index]):
            continue
        try:
            if isinstance(value, (str, bytes)):
                raise ValueError("strings are not converted to float")
            numbers[index] = float(value)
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


def is_null(value: object) -> bool:
    return value is None or type(value).__name__ in ("NAType", "MaskedConstant")
