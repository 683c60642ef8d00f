"""The fitted attributes. Each is read from the compiled model when it is asked for."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable
from contextlib import suppress
from numbers import Integral
from typing import Any, Generic, TypeVar, cast

import numpy as np

from eigenpca import _core, _edits
from eigenpca._arrays import Array
from eigenpca._errors import not_fitted
from eigenpca._protocol import Transformer
from eigenpca._results import FitReport, Limits, Summary
from eigenpca._shown import Shown

Value = TypeVar("Value")
Self = TypeVar("Self", bound="Fitted")


class Attribute(Generic[Value]):
    """Like a property, but the user may assign to it, or change it in place if it is an array."""

    def __init__(self, read: Callable[[Any], Value]) -> None:
        self.read = read
        self.name = read.__name__
        self.__doc__ = read.__doc__

    def __get__(self, owner: Fitted | None, kind: type | None = None) -> Value:
        if owner is None:
            return cast(Value, self)
        # Taken before the value, so that a value from before a new batch is never kept after it.
        shown = _shown(owner._state) if owner._state is not None else Shown()
        if (held := shown.get(self.name)) is not None or self.name in shown.assigned:
            return cast(Value, held)
        value = self.read(owner)
        if isinstance(value, np.ndarray) and self.name in _edits.FIELDS:
            return cast(Value, shown.lend(self.name, value))
        return value

    def __set__(self, owner: Fitted, value: Value) -> None:
        _shown(owner._stream()).assign(self.name, value)


def _shown(state: _core.Estimator) -> Shown:
    shown: Shown = vars(state).get("shown") or vars(state).setdefault("shown", Shown())
    return shown


def _has_model(state: _core.Estimator) -> bool:
    """Until there are components, attributes that were assigned are only placeholders."""
    return state.n_features() > 0 or _shown(state).get("components_") is not None


def _squared(array: Array) -> Array:
    with np.errstate(over="ignore", under="ignore"):
        squares: Array = np.square(array)
    return squares


class Fitted(Transformer):
    """The compiled model, and what can be read from it."""

    #: A fit replaces this in one step, so another thread sees the old model or the new one.
    _state: _core.Estimator | None = None
    #: The columns had labels, but not strings: they are checked, and not shown as names.
    _numbered = False

    def __sklearn_is_fitted__(self) -> bool:
        state = self._state
        return state is not None and _has_model(state)

    def __getstate__(self) -> dict[str, Any]:
        self._take_changes()
        return dict(vars(self))

    def _stream(self) -> _core.Estimator:
        # setdefault is atomic, so threads that send their first batches at once share one stream.
        state: _core.Estimator = vars(self).setdefault("_state", _core.Estimator())
        return state

    def _take_changes(self) -> None:
        """Gives the compiled model whatever the user has done to the attributes."""
        state = self._state
        if state is None or not (shown := vars(state).get("shown")):
            return
        if (new := shown.changes()) and _has_model(state):
            vars(state)["shown"] = shown.keep(new, _edits.apply(state, new, self))
            if "feature_names_in_" in new:
                self._numbered = False

    def _fitted(self, take_changes: bool = True) -> _core.Estimator:
        state = self._state
        if (
            state is not None
            and "shown" in vars(state)
            and (take_changes or not state.n_features())
        ):
            self._take_changes()
        if state is None or not state.n_features():
            raise not_fitted(
                f"This {type(self).__name__} instance is not fitted yet. "
                "Call fit or partial_fit first."
            )
        return state

    def _model(self, take_changes: bool = False) -> _core.Model:
        """Attributes are changed one at a time, so reading one does not ask them all to agree."""
        state = self._fitted(take_changes)
        try:
            return state.model(self)
        except ValueError as error:  # a stream that cannot give a result yet
            raise not_fitted(str(error)) from None

    @Attribute
    def components_(self) -> Array:
        """(k, d): orthonormal rows, each with its largest entry positive."""
        model = self._model()
        components = model.components.reshape(model.n_components, model.n_features)
        if not model.single:
            return components
        with np.errstate(under="ignore"):
            return components.astype(np.float32)

    @Attribute
    def explained_variance_(self) -> Array:
        """(k,): the variance along each component, dividing by n - 1, plus ``ridge``."""
        return _squared(self._model().deviations)

    @Attribute
    def explained_variance_ratio_(self) -> Array:
        """(k,): each component's share of the total variance."""
        return self._model().explained_variance_ratio

    @Attribute
    def singular_values_(self) -> Array:
        """(k,): those of the centred and scaled data."""
        return self._model().singular_values

    @property
    def loadings_(self) -> Array:
        """(k, d): each component times its standard deviation."""
        deviations = self._model(take_changes=True).deviations
        loadings: Array = self.components_ * deviations[:, None]
        return loadings

    @Attribute
    def mean_(self) -> Array:
        """(d,): what is subtracted from each row; zeros if ``center=False``."""
        return self._model().mean

    @Attribute
    def scale_(self) -> Array:
        """(d,): what each feature is divided by; ones unless ``standardize`` is set."""
        return self._model().scale

    @Attribute
    def var_(self) -> Array:
        """(d,): each feature's variance, dividing by n."""
        return _squared(self._model().feature_deviations)

    @Attribute
    def noise_variance_(self) -> float:
        """The mean variance of the d - k directions that the components leave out."""
        model, state = self._model(), self._fitted(take_changes=False)
        # It follows the components that are dropped, but must not settle edits that are half made.
        if (dropping := _shown(state).assigned.get("components_")) is not None:
            with suppress(ValueError, TypeError):
                model = _edits.edited(state, {"components_": dropping}, self)
        deviation = model.noise_deviation
        return deviation * deviation

    @Attribute
    def n_components_(self) -> int:
        state = self._fitted(take_changes=False)
        return len(_shown(state).assigned.get("components_", range(self._model().n_components)))

    @Attribute
    def n_features_in_(self) -> int:
        return self._fitted(take_changes=False).n_features()

    @Attribute
    def n_samples_(self) -> int | float:
        """The number of rows that were used, or the sum of their weights."""
        total = self._fitted(take_changes=False).n_samples()
        return int(total) if total.is_integer() else total

    n_samples_seen_ = n_samples_

    @Attribute
    def feature_names_in_(self) -> Array:
        """(d,): the column names, if the data had any."""
        names = self._fitted(take_changes=False).feature_names()
        if not names or self._numbered:
            raise AttributeError("The data had no feature names, so there is no feature_names_in_.")
        return np.array(names, dtype=object)

    @property
    def report_(self) -> FitReport:
        model = self._model(take_changes=True)
        return FitReport(*(getattr(model, field.name) for field in dataclasses.fields(FitReport)))

    @property
    def limits_(self) -> Limits:
        """The control limits ``t2`` and ``q``, once ``calibrate`` has set them."""
        limits = self._model(take_changes=True).limits
        if limits is None:
            raise AttributeError("This model has no limits_. Call calibrate to set them.")
        return Limits(*limits)

    @property
    def inliers_(self) -> Array:
        """(n,): after a fit with ``robust=True``, True for each row that was used."""
        inliers = self._model().inliers
        if not len(inliers):
            raise AttributeError("This model has no inliers_. Fit it with robust=True.")
        return inliers.astype(bool)

    def truncate(self: Self, k: int) -> Self:
        """A new model, as if fitted with ``k`` components. It has no ``limits_``."""
        if not isinstance(k, Integral) or isinstance(k, bool):
            raise TypeError(f"k={k!r} is not a number of components. Pass an integer.")
        model = self._model(take_changes=True).truncate(k)
        smaller = copy.copy(self)
        smaller._fitted().assign(model, [])
        vars(smaller)["n_components"] = int(k)
        return smaller

    def affine(self) -> tuple[Array, Array]:
        """``W`` of shape (d, k) and ``b`` of shape (k,), with ``transform(X)`` = ``X @ W + b``.

        Both are float64. It holds for rows without gaps, and a model with ``clip`` is refused.
        """
        return self._model(take_changes=True).affine(self)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """(k,): the class's name in lower case, numbered: ``pca0``, ``pca1``, ..."""
        if input_features is not None:
            given = list(input_features)
            if given != list(getattr(self, "feature_names_in_", given)):
                raise ValueError("input_features is not equal to feature_names_in_. Leave it out.")
            if len(given) != self.n_features_in_:
                raise ValueError(
                    "input_features should have length equal to number of features "
                    f"({self.n_features_in_}), got {len(given)}."
                )
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{i}" for i in range(self.n_components_)], dtype=object)

    def get_covariance(self) -> Array:
        """(d, d): the probabilistic model's covariance, in the input's units."""
        return self._fitted().covariance(False, self)

    def get_precision(self) -> Array:
        """(d, d): the inverse of ``get_covariance()``."""
        return self._fitted().covariance(True, self)

    def summary(self) -> Summary:
        """A table of each component's variance, ratio and cumulative ratio."""
        report = self.report_
        names = self._fitted().feature_names()
        constant, empty = (
            [names[j] if names else str(j) for j in features]
            for features in (report.constant_features, report.empty_features)
        )
        tied = [f"PC{i + 1}" for i in report.tied]
        notes = {
            f"Constant features: {_some(constant)}": constant,
            f"Left out, since nothing was observed: {_some(empty)}": empty,
            f"Tied, so their directions are arbitrary: {_some(tied)}": tied,
            f"Missing values: {report.n_missing}": report.n_missing,
            f"Approximate: the residual is {report.residual:.1e}": not report.exact,
            "The filled values had not settled": not report.converged,
        }
        ratio = self.explained_variance_ratio_
        return Summary(
            self.explained_variance_, ratio, np.cumsum(ratio), tuple(filter(notes.get, notes))
        )


def _some(names: list[str]) -> str:
    return ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")
