"""The methods that take data. They read it, hand it to the extension, and wrap the result."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from eigenpca import _core
from eigenpca._analysis import Analysis
from eigenpca._arrays import Array
from eigenpca._inputs import count_rows, is_dask, is_plain, read, read_weights
from eigenpca._progress import with_bar

Self = TypeVar("Self", bound="Methods")


class Methods(Analysis):
    """``X`` may be any numeric array, a table, a sparse matrix, or Dask data."""

    # Defaults for the parameters that a class, or an older pickle, does not have.
    batch_size: int | None = None
    missing_values: float | None = None
    clip: float | None = None
    robust = False
    halflife: float | None = None
    progress = False
    _all_ratios = False

    def _learn(
        self: Self,
        state: _core.Estimator,
        method: str,
        X: Any,
        sample_weight: Any,
        solve: bool = False,
    ) -> Self:
        names_before = state.feature_names()
        if is_dask(X):
            from eigenpca._dask import learn

            learn(state, method, X, sample_weight, self.get_params())
        else:
            values, names = read(X)
            weights = None if sample_weight is None else read_weights(sample_weight, values)
            # An empty batch adds nothing to a stream, but an empty fit is refused.
            call = getattr(state, "fit" if solve and not count_rows(values) else method)
            if self.progress:
                with_bar(lambda bar: call(values, names, weights, self, bar))
            else:
                call(values, names, weights, self, None)
        if solve or method == "fit":
            state.model(self)
        labels = X.columns if hasattr(X, "index") and hasattr(X, "columns") else ()
        return self._adopt(state, names_before, lambda: not all(isinstance(x, str) for x in labels))

    def _adopt(
        self: Self, state: _core.Estimator, names_before: list[str], numbered: Callable[[], bool]
    ) -> Self:
        if state is not self._state or state.feature_names() != names_before:
            self._numbered = numbered()
        vars(state).pop("shown", None)
        self._state = state
        return self

    def __copy__(self: Self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(self.__getstate__())
        if self._state is not None:
            twin._state = self._state.copy()
        return twin

    def _map(self, method: str, X: Any, out: Array | None = None) -> Any:
        state = self._fitted()
        if is_dask(X):
            from eigenpca._dask import map_rows

            return map_rows(state, method, X, self.get_params(), out)
        values, names = read(X)
        if self.progress:
            return with_bar(lambda bar: state.map_rows(method, values, names, self, bar, out))
        return state.map_rows(method, values, names, self, None, out)

    def fit(self: Self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Find the components, forgetting any earlier data.

        Parameters
        ----------
        X : array-like of shape (n, d)
        y : ignored
        sample_weight : array-like of shape (n,), optional
            Counts: a weight of 3 is the same as three copies of the row.
        """
        state = _core.Estimator()
        if sample_weight is None and is_plain(X) and not (self.progress or self._numbered):
            # A small fit takes microseconds, so the usual case goes straight to the extension.
            state.fit(X, None, None, self, None)
            self._state = state
            return self
        return self._learn(state, "fit", X, sample_weight)

    def partial_fit(
        self: Self, X: Any, y: object = None, sample_weight: Any = None, *, check_input: bool = True
    ) -> Self:
        """Add a batch of any size. The result is that of ``fit`` on all the rows so far.

        The decomposition waits until a result is read. A bad batch is refused whole.
        ``check_input`` has no effect, since the checks cost nothing.
        """
        self._take_changes()
        return self._learn(self._stream(), "partial_fit", X, sample_weight)

    def merge(self: Self, other: Methods) -> Self:
        """Add the rows that another streamed model has seen. ``other`` is not changed."""
        if not isinstance(other, Methods):
            raise TypeError(f"merge takes another eigenpca model, not {type(other).__name__}.")
        self._take_changes()
        other._take_changes()
        state = self._stream()
        names_before = state.feature_names()
        state.merge(other._state or _core.Estimator(), self)
        return self._adopt(state, names_before, lambda: other._numbered)

    def transform(self, X: Any, *, out: Array | None = None) -> Any:
        """The scores of ``X``, of shape (n, k). Dask data gives a lazy array.

        ``out``, a float64 or float32 array or memory map of that shape, receives the scores and
        is returned.
        """
        if out is None:
            scores = self._map("transform", X)
            return self._as_output(scores, X) if type(scores) is np.ndarray else scores
        if not isinstance(out, np.ndarray) or out.dtype not in (np.float64, np.float32):
            kind = getattr(out, "dtype", type(out).__name__)
            raise TypeError(f"out has type {kind}. Pass a float64 or float32 array or memory map.")
        if isinstance(X, np.ndarray) and np.shares_memory(X, out):
            raise ValueError(
                "out shares memory with X, which would be overwritten. Pass a separate array."
            )
        return self._map("transform", X, out)

    def fit_transform(self, X: Any, y: object = None, sample_weight: Any = None) -> Any:
        """The same as ``fit(X).transform(X)``."""
        # A subclass's fit may not take weights.
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return self.fit(X, y, **weights).transform(X)

    def inverse_transform(self, X: Any) -> Any:
        """From scores of shape (n, k), or (k,), back to the input's units."""
        if np.ndim(X) == 1:
            return self._map("inverse_transform", np.asarray(X)[None])[0]
        return self._map("inverse_transform", X)

    def score_samples(self, X: Any) -> Any:
        """(n,): each row's log-likelihood under probabilistic PCA, in the input's units."""
        return self._map("score_samples", X)

    def score(self, X: Any, y: object = None) -> float:
        """The mean log-likelihood of the rows that are not dropped."""
        return float(np.nanmean(self.score_samples(X)))

    def reconstruction_error(self, X: Any) -> Any:
        """(n,): each row's mean squared distance from its reconstruction, in the input's units."""
        return self._map("reconstruction_error", X)

    def hotelling_t2(self, X: Any) -> Any:
        """(n,): the sum of each row's squared scores, each divided by its component's variance."""
        return self._map("hotelling_t2", X)

    def q_residual(self, X: Any) -> Any:
        """(n,): Q, each row's squared distance from the components' span, in scaled units."""
        return self._map("q_residual", X)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, atomically, that :func:`eigenpca.load` and C++ can open."""
        from eigenpca._files import save

        save(self, path)
