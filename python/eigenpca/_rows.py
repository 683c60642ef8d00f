"""Runs a method that maps rows to rows over any container."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from eigenpca import _core
from eigenpca._inputs import read
from eigenpca._progress import Progress
from eigenpca._values import Array, Blocks, InMemory, Marked, Names, Sparse, Table


def map_rows(
    state: _core.Estimator,
    method: str,
    X: Any,
    parameters: object,
    out: Array | None,
    progress: Progress | None,
) -> Any:
    """The result as an array, which is lazy for Dask data unless there is an ``out``."""
    values, names = read(X, once=True)
    if isinstance(values, Blocks):
        empty = state.empty_result(method, values, names, parameters)
        if out is None and hasattr(values, "map"):
            return values.map(for_tasks(state, method, names, parameters), empty)
        if values.rows is None:
            apply = partial(_apply, state, method, names, parameters)
            return _map_uncounted(apply, values, empty, out, progress)
        if method == "transform" and values.prefers_columns:
            values.by_rows = None
        else:
            values.by_columns = None
    elif out is not None and _overlaps(values, out):
        raise ValueError(
            "out shares memory with X, which would be overwritten. Pass a separate array."
        )
    return state.map_rows(method, values, names, parameters, progress, out)


def task_parameters(parameters: object) -> dict[str, Any]:
    """What tasks need. Dask runs one on each core, so each takes one thread unless told."""
    known = _core.call_parameters(parameters)
    return {**known, "n_jobs": known["n_jobs"] or 1}


def for_tasks(
    state: _core.Estimator, method: str, names: Names, parameters: object
) -> Callable[[InMemory], Array]:
    """The method as it is now: later batches must not change a result that is already promised."""
    frozen = _core.Estimator()
    frozen.assign(state.model(parameters), state.feature_names())
    return partial(_apply, frozen, method, names, task_parameters(parameters))


def _overlaps(values: InMemory, out: Array) -> bool:
    if isinstance(values, Table):
        return any(_overlaps(column, out) for column in values.columns)
    if isinstance(values, Sparse):
        return _overlaps(values.values, out)
    return np.shares_memory(values.array if isinstance(values, Marked) else values, out)


def _apply(
    state: _core.Estimator, method: str, names: Names, parameters: object, block: InMemory
) -> Array:
    return state.map_rows(method, block, names, parameters, None, None)


def _map_uncounted(
    apply: Callable[[InMemory], Array],
    blocks: Blocks,
    empty: Array,
    out: Array | None,
    progress: Progress | None,
) -> Array:
    """One pass over blocks whose rows are not known beforehand."""
    assert blocks.by_rows is not None
    parts, done = [empty], 0
    if out is not None and out.shape[1:] != empty.shape[1:]:
        raise ValueError(f"out has shape {out.shape}, but the result has {empty.shape[1]} columns.")
    for block in blocks.by_rows():
        try:
            part = apply(block)
        except ValueError as error:
            raise ValueError(f"Counting from row {done} of X: {error}") from None
        if out is None:
            parts.append(part)
        elif done + len(part) > len(out):
            raise ValueError(f"out has shape {out.shape}, but X has more rows than that.")
        else:
            out[done : done + len(part)] = part
        done += len(part)
        if progress:
            progress(f"{done:,} rows", 0.0 if out is None else done / len(out))
    if out is not None and done != len(out):
        raise ValueError(f"out has shape {out.shape}, but X has {done} rows.")
    return np.concatenate(parts) if out is None else out
