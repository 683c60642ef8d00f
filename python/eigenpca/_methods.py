"""The methods that take data. They read it, hand it to the extension, and wrap the result."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np

from eigenpca import _core
from eigenpca._analysis import Analysis
from eigenpca._arrays import Array, as_numbers
from eigenpca._containers.tables import as_table
from eigenpca._impute import impute, impute_partitions
from eigenpca._inputs import is_dask, is_plain, read, read_weights, refuse_iterator
from eigenpca._progress import Progress, Result, with_bar
from eigenpca._rows import for_tasks, map_rows
from eigenpca._values import Blocks, Labels

if TYPE_CHECKING:
    from eigenpca._files import File

Self = TypeVar("Self", bound="Methods")

#: Those that a stream may refuse, whatever its data.
_STREAM_OPTIONS = ("clip", "robust", "missing", "svd_solver", "halflife", "ridge")


class Methods(Analysis):
    """``X`` may be any numeric array, a table, a sparse matrix, a file, batches or Dask data."""

    # Defaults for the parameters that a class, or an older pickle, does not have.
    batch_size: int | None = None
    missing_values: float | None = None
    clip: float | None = None
    robust = False
    halflife: float | None = None
    progress = False
    _all_ratios = False

    def _learn(self: Self, state: _core.Estimator, method: str, X: Any, sample_weight: Any) -> Self:
        names_before = state.feature_names()
        if isinstance(X, Iterator):
            self._require_streamable()
        values, names = read(X, once=True)
        weights = read_weights(sample_weight, values)
        if isinstance(values, Blocks) and values.shuffled and self.robust:
            raise ValueError("X shuffles its rows, so robust=True cannot mark them. Turn that off.")
        # An iterator is fitted as a stream.
        once = isinstance(values, Blocks) and values.once
        call = getattr(state, "partial_fit" if once else method)

        def learn(progress: Progress | None) -> None:
            if isinstance(values, Blocks):
                values.prepare(self, progress)
            call(values, names, weights, self, progress)

        self._showing(learn)
        if once and method != "partial_fit":
            state.model(self)
        return self._adopt(state, names_before, isinstance(names, Labels))

    def _require_streamable(self) -> None:
        """Has a trial stream refuse bad options, before an iterator loses a batch."""
        trial = {name: getattr(self, name) for name in _STREAM_OPTIONS if hasattr(self, name)}
        if isinstance(count := getattr(self, "n_components", None), str):
            trial["n_components"] = count
        _core.Estimator().partial_fit(np.zeros((1, 1)), None, None, trial, None)

    def _showing(self, work: Callable[[Progress | None], Result]) -> Result:
        return with_bar(work) if self.progress else work(None)

    def _adopt(self: Self, state: _core.Estimator, names_before: list[str], numbered: bool) -> Self:
        if state is not self._state or state.feature_names() != names_before:
            self._numbered = numbered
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
        if is_plain(X) and out is None and not self.progress:
            return state.map_rows(method, X, None, self, None, None)
        return self._showing(partial(map_rows, state, method, X, self, out))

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
        return self._adopt(state, names_before, other._numbered)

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
        return self._map("transform", X, out)

    def fit_transform(self, X: Any, y: object = None, sample_weight: Any = None) -> Any:
        """The same as ``fit(X).transform(X)``."""
        refuse_iterator(X)
        # A subclass's fit may not take weights.
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return self.fit(X, y, **weights).transform(X)

    def inverse_transform(self, X: Any) -> Any:
        """From scores of shape (n, k), or (k,), back to the input's units."""
        flat_list = isinstance(X, list | tuple) and not any(map(np.ndim, X[:1]))
        if flat_list or (len(getattr(X, "shape", ())) == 1 and as_table(X) is None):
            return self._map("inverse_transform", as_numbers(X)[None])[0]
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

    def contributions(self, X: Any, statistic: Literal["q", "t2"] = "q") -> Any:
        """(n, d): how much of Q, or of T², goes away if that feature alone is corrected."""
        if statistic not in ("q", "t2"):
            raise ValueError(f"statistic={statistic!r} is not known. Use 'q' or 't2'.")
        return self._map(f"{statistic} contributions", X)

    def impute(self, X: Any) -> Any:
        """``X`` with each gap at its expected value, given the rest of its row.

        A table, an xarray, an AnnData or a SciPy sparse matrix comes back as one of its kind, and
        Dask data stays lazy. Observed entries are untouched.
        """
        if is_dask(X) and hasattr(type(X), "columns") and X.shape[1] > 1:
            self._map("impute", X)  # refuses wrong columns now
            fill = for_tasks(self._fitted(), "impute", None, self)
            return impute_partitions(fill, X, self.missing_values)
        return impute(partial(self._map, "impute"), X, self.missing_values)

    def save(self, path: File) -> None:
        """Write one file, atomically, that :func:`eigenpca.load` and C++ can open.

        ``path`` may also be a file that is open for writing bytes.
        """
        from eigenpca._files import save

        save(self, path)
