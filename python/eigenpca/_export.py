"""A fitted model as scikit-learn's own estimators, which exporters such as skl2onnx know."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from eigenpca import _core
from eigenpca._arrays import Array
from eigenpca._fitted import Fitted


def to_sklearn(fitted: Fitted) -> Any:
    model = fitted._model(take_changes=True)
    if np.isfinite(model.clip):
        raise ValueError(
            f"scikit-learn has no step that clips as clip={model.clip:g} does. Fit without "
            "clip, or clip the data yourself."
        )
    steps = _imputers(model, model.missing, model.missing_values)
    if (model.scale != 1).any():
        steps.append(_scaler(model.scale))
    steps.append(_projection(fitted, model))
    if hasattr(fitted, "feature_names_in_"):
        steps[0].feature_names_in_ = fitted.feature_names_in_
    return make_pipeline(*steps) if len(steps) > 1 else steps[0]


def _imputers(model: _core.Model, missing: str, code: float) -> list[Any]:
    """Under the other policies, scikit-learn refuses NaN; a code would pass for a value."""
    if missing in ("mean", "zero"):
        row = (model.mean + model.fill)[None]
        markers = [np.nan] if np.isnan(code) else [np.nan, code]
        return [
            SimpleImputer(missing_values=marker, keep_empty_features=True).fit(row)
            for marker in markers
        ]
    if not np.isnan(code):
        raise ValueError(
            f"scikit-learn has no step for missing={missing!r}, and would take missing_values="
            f"{code:g} for a value. Fit with missing='mean', or mark the gaps with NaN."
        )
    return []


def _scaler(scale: Array) -> Any:
    # The centring is left to the PCA, which can do it for sparse data.
    scaler = StandardScaler(with_mean=False).fit(np.zeros((1, len(scale))))
    scaler.scale_ = scale.copy()
    scaler.var_ = scale**2
    return scaler


def _projection(fitted: Fitted, model: _core.Model) -> Any:
    components = fitted.components_.copy()
    pca = PCA(len(components), whiten=bool(getattr(fitted, "whiten", False)))
    silent = np.zeros(len(components), bool)
    silent[list(model.null_components)] = model.ridge == 0
    # scikit-learn whitens rounding, and takes no deviation to be below the machine's epsilon.
    if pca.whiten and (silent | (model.deviations < np.finfo(components.dtype).eps)).any():
        components /= np.where(silent, np.inf, model.deviations)[:, None]
        pca.whiten = False
    pca.components_ = components
    pca.mean_ = (model.mean / model.scale).astype(components.dtype)
    for name in ("explained_variance_", "explained_variance_ratio_", "singular_values_"):
        setattr(pca, name, getattr(fitted, name).astype(components.dtype))
    for name in ("n_components_", "n_features_in_", "n_samples_", "noise_variance_"):
        setattr(pca, name, getattr(fitted, name))
    return pca
