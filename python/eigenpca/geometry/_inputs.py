"""Converts arguments to the types that the extension takes. It checks their values itself."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np

from .._arrays import Array, as_numbers


def as_points(points: Any, name: str = "points") -> Array:
    array = as_numbers(points, name)
    if array.ndim != 2:
        raise ValueError(
            f"{name} has shape {array.shape}, but it must be a 2-D array with one point a row, "
            "such as (n, 2) or (n, 3). Reshape it."
        )
    return array


def as_vector(vector: Any, name: str) -> Array:
    array = as_numbers(vector, name)
    if array.ndim != 1 or array.size == 0:
        raise ValueError(f"{name} has shape {array.shape}, but it must be a vector of coordinates.")
    return array


def as_orient(orient: Any) -> Array | str | None:
    if orient is None:
        return None
    if not isinstance(orient, str):
        return as_vector(orient, "orient")
    if orient != "skew":
        raise ValueError(f"orient is {orient!r}, but it must be 'skew', a vector or None.")
    return orient


def as_count(value: Any, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, np.integer)):
        raise TypeError(f"{name} is {value!r}, but it must be an integer.")
    if abs(int(value)) >= 2**31:
        raise ValueError(f"{name} is {value}, which is out of range. Use a smaller number.")
    return int(value)


def as_real(value: Any, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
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


def as_labels(labels: Any) -> tuple[Array, Array | None]:
    """Integer codes, and the labels that they stand for unless they are the labels themselves."""
    array = np.asarray(labels)
    if array.ndim != 1:
        raise ValueError(f"labels has shape {array.shape}. Give one label for each point.")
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
