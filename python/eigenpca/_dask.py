"""Dask arrays and tables. Tasks run the same compiled code as a local fit, a block at a time."""

from __future__ import annotations

import functools
import importlib
import itertools
from collections.abc import Callable
from typing import Any

import dask
import dask.array
import numpy as np
from dask.callbacks import Callback

from eigenpca import _core
from eigenpca._arrays import Array
from eigenpca._inputs import Values, read, read_weights, require_matrix
from eigenpca._progress import Progress, with_bar

Parameters = dict[str, Any]
# Dask's own annotations are incomplete.
da: Any = dask.array
delayed: Any = dask.delayed  # type: ignore[attr-defined]
get_scheduler: Any = dask.base.get_scheduler


def learn(
    state: _core.Estimator, method: str, X: Any, sample_weight: Any, parameters: Parameters
) -> None:
    """Adds ``X`` to ``state``, in one pass unless it is wide and can be read again."""
    X = _whole_rows(X)
    shared = _for_tasks(parameters)
    blocks = list(
        zip(
            np.ravel(X.to_delayed()) if _is_array(X) else X.to_delayed(),
            _weights(sample_weight, X),
            strict=False,
        )
    )
    wide = method == "fit" and _is_wide(X.shape[1], parameters)
    parts = [delayed(_summarize)(i, *block, wide, shared) for i, block in enumerate(blocks)]
    finish = functools.partial(_finish, state, parts, blocks, wide, parameters)
    return with_bar(finish) if parameters["progress"] else finish(None)


def map_rows(
    state: _core.Estimator, method: str, X: Any, parameters: Parameters, out: Array | None
) -> Any:
    model = state.model(parameters)
    width = {"transform": model.n_components, "inverse_transform": model.n_features}.get(method)
    X = _whole_rows(X)
    # Later batches must not change a result that is already promised.
    call = functools.partial(_map_block, state.copy(), method, _for_tasks(parameters), width)
    # One made-up row shows a wrong width or wrong names now, and gives the result's type.
    probe = call(np.zeros((1, X.shape[1]), X.dtype) if _is_array(X) else X._meta_nonempty[:1])
    blocks = np.ravel(X.to_delayed()) if _is_array(X) else X.to_delayed()
    heights = X.chunks[0] if _is_array(X) else [np.nan] * len(blocks)
    task = delayed(call, pure=False)
    result = da.concatenate(
        [
            da.from_delayed(delayed(_call)(task, block), (height, *probe.shape[1:]), probe.dtype)
            for block, height in zip(blocks, heights, strict=True)
        ]
    )
    if out is None:
        return result
    if result.compute_chunk_sizes().shape != out.shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {result.shape}.")
    # A worker would fill its own copy of out, so the blocks come back here, one at a time.
    for block, end in zip(result.blocks, np.cumsum(result.chunks[0]), strict=True):
        out[end - len(block) : end] = block.compute()
    return out


def _is_array(X: Any) -> bool:
    return not hasattr(X, "columns")


def _whole_rows(X: Any) -> Any:
    require_matrix(X.shape)
    if not _is_array(X):
        return X
    if np.isnan(X.shape[1]):
        X = X[:, :].copy().compute_chunk_sizes()
    return X.rechunk({1: -1}) if X.numblocks[1] > 1 else X


def _is_wide(features: int, parameters: Parameters) -> bool:
    """Whether a dozen passes with thin blocks beat one pass that sends d x d matrices."""
    count = parameters["n_components"]
    few = isinstance(count, int | np.integer) and 16 * count < features
    able = parameters["missing"] != "mean" and parameters.get("svd_solver") not in (
        "covariance_eigh",
        "jacobi",
    )
    return features > 8192 or (features > 2048 and bool(few) and able)


def _for_tasks(parameters: Parameters) -> Parameters:
    """Dask already runs a task on each core, so each takes one thread unless told otherwise."""
    public = {name: value for name, value in parameters.items() if not name.startswith("_")}
    return {**public, "n_jobs": parameters["n_jobs"] or 1, "random_state": None}


def _weights(sample_weight: Any, X: Any) -> list[Any]:
    count = X.numblocks[0] if _is_array(X) else X.npartitions
    if sample_weight is None or np.isscalar(sample_weight):
        return [sample_weight] * count
    if not _is_array(X):
        heights = tuple(X.map_partitions(len).compute())
    else:
        heights = (X.copy().compute_chunk_sizes() if np.isnan(X.shape[0]) else X).chunks[0]
    weights = da.asarray(sample_weight)
    if np.isnan(weights.shape).any():
        weights = weights.copy().compute_chunk_sizes()
    if weights.shape != (sum(heights),):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but X has {sum(heights)} rows. "
            "Give one weight for each row."
        )
    return list(weights.rechunk((heights,)).to_delayed())


def _tree(parts: list[Any], combine: Callable[..., Any]) -> Any:
    """Its shape depends on the number of parts alone, so the sum is the same on every run."""
    while len(parts) > 1:
        parts = [delayed(combine)(*parts[i : i + 8]) for i in range(0, len(parts), 8)]
    return parts[0]


def _compute_showing(progress: Progress, total: Any, parts: list[Any]) -> Any:
    """Computes ``total``, and reports the share of ``parts`` that are done."""
    progress("reading", 0.0)
    client = getattr(get_scheduler(), "__self__", None)
    if client is None:
        keys, done = {part.key for part in parts}, itertools.count(1)

        def count(key: object, *_: object) -> None:
            if key in keys:
                progress("reading", next(done) / len(parts))

        # Given to this computation alone, since another thread may be computing too.
        return total.compute(callbacks=[*Callback.active, (None, None, None, count, None)])
    # Waiting for the parts themselves would keep all their sums in memory.
    result, *marks = client.compute([total, *map(delayed(bool), parts)])
    finished = importlib.import_module("distributed").as_completed(marks, loop=client.loop)
    for number, _ in enumerate(finished, 1):
        progress("reading", number / len(parts))
    return result.result()


def _finish(
    state: _core.Estimator,
    parts: list[Any],
    blocks: list[tuple[Any, Any]],
    wide: bool,
    parameters: Parameters,
    progress: Progress | None,
) -> None:
    shared = _for_tasks(parameters)
    total = _tree(parts, functools.partial(_merge, shared))
    sums = _compute_showing(progress, total, parts) if progress else total.compute()
    if sums.n_features() == 0:
        raise ValueError(
            "X is empty: none of its blocks has a row. Check the filters that made it."
        )
    state.merge(sums, parameters)
    if not wide:
        return
    known = delayed(sums, pure=False)

    def product(vectors: Array) -> Array:
        sent = delayed(vectors, pure=False)
        shares = [delayed(_product)(known, *block, sent, shared) for block in blocks]
        result: Array = _tree(shares, _add).compute()
        return result

    state.solve_from(product, parameters, progress)


def _read_block(block: Any, weights: Any) -> tuple[Values, list[str] | None, Array | None]:
    values, names = read(block)
    return values, names, None if weights is None else read_weights(weights, values)


def _summarize(
    index: int, block: Any, weights: Any, wide: bool, parameters: Parameters
) -> _core.Estimator:
    sums = _core.Estimator()
    if block.shape[0] > 0:
        try:
            (sums.survey if wide else sums.partial_fit)(
                *_read_block(block, weights), parameters, None
            )
        except ValueError as error:
            raise ValueError(f"In block {index} of the Dask data: {error}") from None
    return sums


def _merge(parameters: Parameters, *parts: _core.Estimator) -> _core.Estimator:
    # A task may be run again after a worker dies, so it leaves its inputs alone.
    total = _core.Estimator()
    for part in parts:
        total.merge(part, parameters)
    return total


def _product(
    sums: _core.Estimator, block: Any, weights: Any, vectors: Array, parameters: Parameters
) -> Array:
    if block.shape[0] == 0:
        return np.zeros_like(vectors)
    values, _, counts = _read_block(block, weights)
    return sums.block_product(values, counts, vectors, parameters)


def _add(*shares: Array) -> Array:
    return functools.reduce(np.add, shares)


def _call(function: Callable[[Any], Array], block: Any) -> Array:
    return function(block)


def _map_block(
    state: _core.Estimator, method: str, parameters: Parameters, width: int | None, block: Any
) -> Array:
    if block.shape[0] == 0:
        # float32 gives way to the other blocks' type when they are joined.
        return np.empty((0,) if width is None else (0, width), np.float32)
    return state.map_rows(method, *read(block), parameters, None, None)
