"""Converts arguments to the types that the extension takes. It checks their values itself."""

from __future__ import annotations

import math
import numbers
from typing import Any

import numpy as np

from .._arrays import Array, as_numbers

Shape = tuple[int, ...]


def as_points(points: Any, name: str = "points", *, any_width: bool = False) -> tuple[Array, Shape]:
    """One point a row, and the shape in which the points came, without the coordinates' axis."""
    plain = type(points) is np.ndarray and points.dtype.names is None
    array = as_numbers(points if plain else _coordinates(points, name, any_width), name)
    if array.ndim == 2:
        return array, array.shape[:1]
    if array.ndim < 2 or not (any_width or array.shape[-1] in (2, 3)):
        raise ValueError(
            f"{name} has shape {array.shape}, but it must hold points with their coordinates on "
            "the last axis, such as (n, 2), (n, 3) or (height, width, 3). Reshape it."
        )
    shape = array.shape[:-1]
    return array.reshape(math.prod(shape), array.shape[-1]), shape


def _coordinates(points: Any, name: str, any_width: bool) -> Any:
    """The fields x, y and z of records or of a table, side by side. Anything else, as it is."""
    columns = getattr(points, "column_names", getattr(points, "columns", None))
    if columns is None and not isinstance(points, (np.ndarray, list, tuple)):
        points = np.asarray(points)
    records = getattr(getattr(points, "dtype", None), "names", None)
    if records is None and (columns is None or any_width):
        return points
    fields = list(records or () if columns is None else columns)
    named = {str(field).lower(): field for field in sorted(fields, key=str)}  # "x" beats "X"
    # In a table of three columns, the third is the height under any name.
    if {"x", "y"} <= named.keys() and ("z" in named or records or len(fields) != 3):
        chosen = [named[axis] for axis in "xyz" if axis in named]
        return np.stack([as_numbers(points[field], name) for field in chosen], axis=-1)
    if records is not None:
        raise ValueError(f"{name} has the fields {fields}, but it needs x, y and perhaps z.")
    return points


def per_point(array: Array, shape: Shape, name: str) -> Array:
    """One value for each point, in a row. They may come in the points' shape, or flat."""
    if array.ndim != 1 and array.shape != shape:
        raise ValueError(
            f"{name} has shape {array.shape}. Give one value for each point, in shape {shape}."
        )
    return array.reshape(-1)


def as_weights(weights: Any, shape: Shape) -> Array | None:
    if weights is None:
        return None
    array = per_point(as_numbers(weights, "weights"), shape, "weights")
    if array.size == 0 < math.prod(shape):
        raise ValueError("weights is empty. Give one weight for each point, or None.")
    return array


def as_vector(vector: Any, name: str) -> Array | None:
    if vector is None:
        return None
    array = as_numbers(vector, name)
    if array.ndim != 1 or array.size == 0:
        raise ValueError(f"{name} has shape {array.shape}, but it must be a vector of coordinates.")
    return array


def as_orient(orient: Any, rule: str) -> Array | str | None:
    if not isinstance(orient, str):
        return as_vector(orient, "orient")
    if orient != rule:
        raise ValueError(f"orient is {orient!r}, but it must be {rule!r}, a vector or None.")
    return orient


def as_count(value: Any, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, np.integer)):
        raise TypeError(f"{name} is {value!r}, but it must be an integer.")
    if abs(int(value)) >= 2**31:
        raise ValueError(f"{name} is {value}, which is out of range. Use a smaller number.")
    return int(value)


def as_real(value: Any, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, (float, numbers.Real)):
        raise TypeError(f"{name} is {value!r}, but it must be a number.")
    return float(value)


def as_flag(value: Any, name: str) -> bool:
    if not isinstance(value, (bool, np.bool_)):
        raise TypeError(f"{name} is {value!r}, but it must be True or False.")
    return bool(value)


def as_jobs(n_jobs: Any) -> int:
    if n_jobs is None:
        return 0
    if as_count(n_jobs, "n_jobs") == 0:
        raise ValueError("n_jobs is 0. Give a number of threads, -1 for every CPU, or None.")
    return int(n_jobs)


def as_labels(labels: Any, shape: Shape) -> tuple[Array, Array | None]:
    """Integer codes, and the labels that they stand for unless they are the labels themselves."""
    array = per_point(np.asarray(labels), shape, "labels")
    if array.dtype.kind in "iu" and np.can_cast(array.dtype, np.int64):
        return array, None
    try:
        missing = np.flatnonzero(array != array)
        if missing.size > 0:
            raise ValueError(f"labels is NaN at row {missing[0]}. Give every point a label.")
        names, codes = np.unique(array, return_inverse=True)
    except TypeError as error:
        raise TypeError(f"labels must be all numbers or all strings: {error}") from None
    return codes, names
