"""The fitted attributes. Each is read from the compiled model when it is asked for."""

from __future__ import annotations

from typing import Any

import numpy as np

from eigenpca import _core
from eigenpca._arrays import Array
from eigenpca._errors import not_fitted
from eigenpca._protocol import Transformer
from eigenpca._results import FitReport, Summary


def _frozen(array: Array) -> Array:
    array.flags.writeable = False
    return array


def _squared(array: Array) -> Array:
    with np.errstate(over="ignore", under="ignore"):
        return _frozen(np.square(array))


class Fitted(Transformer):
    """The arrays are read-only, since ``transform`` would not notice a change to them."""

    #: A fit replaces this in one step, so another thread sees the old model or the new one.
    _state: _core.Estimator | None = None
    #: The columns had labels, but not strings: they are checked, and not shown as names.
    _numbered = False

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None and self._state.n_features() > 0

    def _fitted(self) -> _core.Estimator:
        state = self._state
        if state is None or not state.n_features():
            raise not_fitted(
                f"This {type(self).__name__} instance is not fitted yet. "
                "Call fit or partial_fit first."
            )
        return state

    def _model(self) -> _core.Model:
        try:
            return self._fitted().model(self.__dict__)
        except ValueError as error:  # a stream that cannot give a result yet
            raise not_fitted(str(error)) from None

    @property
    def components_(self) -> Array:
        """(k, d): orthonormal rows, each with its largest entry positive."""
        state, model = self._fitted(), self._model()
        components = model.components.reshape(model.n_components, model.n_features)
        if not model.single:
            return components
        cached: tuple[_core.Model, Array] | None = vars(state).get("float32")
        if cached is None or cached[0] is not model:
            with np.errstate(under="ignore"):
                cached = vars(state)["float32"] = model, _frozen(components.astype(np.float32))
        return cached[1]

    @property
    def explained_variance_(self) -> Array:
        """(k,): the variance along each component, dividing by n - 1, plus ``ridge``."""
        return _squared(self._model().deviations)

    @property
    def explained_variance_ratio_(self) -> Array:
        """(k,): each component's share of the total variance."""
        return self._model().explained_variance_ratio

    @property
    def singular_values_(self) -> Array:
        """(k,): those of the centred and scaled data."""
        return self._model().singular_values

    @property
    def loadings_(self) -> Array:
        """(k, d): each component times its standard deviation."""
        loadings: Array = self.components_ * self._model().deviations[:, None]
        return loadings

    @property
    def mean_(self) -> Array:
        """(d,): what is subtracted from each row; zeros if ``center=False``."""
        return self._model().mean

    @property
    def scale_(self) -> Array:
        """(d,): what each feature is divided by; ones unless ``standardize=True``."""
        return self._model().scale

    @property
    def var_(self) -> Array:
        """(d,): each feature's variance, dividing by n."""
        return _squared(self._model().feature_deviations)

    @property
    def noise_variance_(self) -> float:
        """The mean variance of the components that were left out."""
        deviation = self._model().noise_deviation
        return deviation * deviation

    @property
    def n_components_(self) -> int:
        return self._model().n_components

    @property
    def n_features_in_(self) -> int:
        return self._fitted().n_features()

    @property
    def n_samples_(self) -> int | float:
        """The number of rows that were used, or the sum of their weights."""
        total = self._fitted().n_samples()
        return int(total) if total.is_integer() else total

    n_samples_seen_ = n_samples_

    @property
    def feature_names_in_(self) -> Array:
        """(d,): the column names, if the data had any."""
        names = self._fitted().feature_names()
        if not names or self._numbered:
            raise AttributeError("The data had no feature names, so there is no feature_names_in_.")
        return np.array(names, dtype=object)

    @property
    def report_(self) -> FitReport:
        return FitReport(**self._model().report)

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
        return self._fitted().covariance(False, self.__dict__)

    def get_precision(self) -> Array:
        """(d, d): the inverse of ``get_covariance()``."""
        return self._fitted().covariance(True, self.__dict__)

    def summary(self) -> Summary:
        """A table of each component's variance, ratio and cumulative ratio."""
        report = self.report_
        names = self._fitted().feature_names()
        constant = [names[j] if names else str(j) for j in report.constant_features]
        tied = [f"PC{i + 1}" for i in report.tied]
        notes = {
            f"Constant features: {_some(constant)}": constant,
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
