"""What analysts do with a fitted model: control limits, rotation, tables and export."""

from __future__ import annotations

import copy
import numbers
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from eigenpca import _core
from eigenpca._arrays import Array
from eigenpca._fitted import Fitted
from eigenpca._inputs import read, read_weights
from eigenpca._progress import with_bar
from eigenpca._values import Blocks

if TYPE_CHECKING:
    from eigenpca._methods import Methods

Self = TypeVar("Self", bound="Analysis")


@dataclass(frozen=True, eq=False)
class Varimax:
    """Rotated components, largest variance first. Later changes to the model do not reach it.

    Attributes
    ----------
    loadings : ndarray of shape (k, d)
        ``rotation.T @ model.loadings_``, each row with its largest entry positive.
    variance : ndarray of shape (k,)
        The sum of each row's squares.
    rotation : ndarray of shape (k, k)
        Orthogonal.
    """

    loadings: Array
    variance: Array
    rotation: Array
    _whitening: Methods = field(repr=False)

    def transform(self, X: Any) -> Any:
        """(n, k): the rotated scores, which have unit variance on the rows that were fitted."""
        scores = self._whitening._map("transform", X)
        return scores @ self.rotation.astype(scores.dtype)


class Analysis(Fitted):
    progress: bool

    def calibrate(
        self: Self, X: Any, alpha: float = 0.01, folds: int = 5, *, sample_weight: Any = None
    ) -> Self:
        """Set ``limits_.t2`` and ``limits_.q``, and return the model.

        Parameters
        ----------
        X : array-like of shape (n, d)
            The rows that the model was fitted on, in time order.
        alpha : float
            The share of new normal rows that should pass each limit.
        folds : int
            Q's limit comes from this many refits, each without one contiguous block of rows.
        sample_weight : array-like of shape (n,), optional
            That of the fit.
        """
        if not isinstance(alpha, numbers.Real):
            raise TypeError(f"alpha={alpha!r} must be a number in (0, 1).")
        if not isinstance(folds, numbers.Integral) or abs(int(folds)) >= 2**63:
            raise TypeError(f"folds={folds!r} must be an integer from 2 to the number of rows.")
        state = self._fitted()
        values, names = read(X)
        if isinstance(values, Blocks) and values.shuffled:
            raise ValueError(
                "X shuffles its rows, and calibrate needs them in order. Turn that off."
            )
        weights = read_weights(sample_weight, values)
        arguments = state, values, names, weights, self, float(alpha), int(folds)
        if self.progress:
            with_bar(lambda bar: _core.calibrate(*arguments, bar))
        else:
            _core.calibrate(*arguments, None)
        return self

    def varimax(self) -> Varimax:
        """The rotation that makes each component load on few features, as R's ``varimax``."""
        model = self._model(take_changes=True)
        whitening: Any = copy.copy(self)
        whitening.whiten = True
        return Varimax(*_core.varimax(model, self), whitening)

    def feature_table(
        self, kind: Literal["loadings", "correlation", "cos2", "contribution"] = "loadings"
    ) -> Any:
        """A pandas table with a row for each feature and a column for each component.

        ``"correlation"`` is that of the feature with the scores, and ``"cos2"`` its square.
        ``"contribution"`` is the feature's part of the component, in percent.
        """
        import pandas

        values = _core.feature_table(self._model(take_changes=True), str(kind), self)
        names = self._fitted().feature_names() or [f"x{j}" for j in range(values.shape[1])]
        return pandas.DataFrame(
            values.T, names, [f"PC{i + 1}" for i in range(len(values))], copy=True
        )

    def to_sklearn(self) -> Any:
        """A fitted scikit-learn estimator with the same ``transform``, for exporters.

        It is a ``PCA``, or a ``Pipeline`` that ends in one if features are scaled or gaps filled.
        """
        from eigenpca._export import to_sklearn

        return to_sklearn(self)
