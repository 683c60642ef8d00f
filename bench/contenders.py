"""Each library's ways to fit dense data."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import faiss
import numpy as np
import sklearn.decomposition
import sklearnex.decomposition

import eigenpca
from cases import Array

OURS, DEFAULT = "eigenpca", "scikit-learn"


def contenders(X: Array, k: int | None) -> dict[str, Callable[[], Any]]:
    """Settings that would take ten times as long as the default, or more, are left out."""
    n, d = X.shape
    side = min(n, d)
    count = k or side

    def fit(kind: Any, **options: Any) -> Any:
        return kind(k, **options).fit(X)

    found: dict[str, Callable[[], Any]] = {
        OURS: lambda: eigenpca.PCA(k).fit(X),
        DEFAULT: lambda: sklearn.decomposition.PCA(k).fit(X),
    }
    solvers = {
        "covariance_eigh": d <= 2000,
        "full": n * d * side <= 5e9,
        "arpack": count < side and (n * d < 5e7 or n < 20 * d),
        "randomized": count < side and (n * d < 5e7 or n < 20 * d),
    }
    for solver in filter(solvers.get, solvers):
        found[f"scikit-learn {solver}"] = partial(fit, sklearn.decomposition.PCA, svd_solver=solver)
    found["intelex"] = partial(fit, sklearnex.decomposition.PCA)
    if d <= 2000:
        found["intelex covariance_eigh"] = partial(
            fit, sklearnex.decomposition.PCA, svd_solver="covariance_eigh"
        )
    if side <= 1000:
        found["faiss"] = partial(_faiss, X.astype(np.float32), count)
    if side <= 128:
        found["OpenCV"] = lambda: cv2.PCACompute2(X, np.empty(0), maxComponents=count)
    return found


def singular_values_of(result: Any, n: int, k: int) -> Array:
    if isinstance(result, tuple):  # OpenCV divides by n
        return np.asarray(np.sqrt(result[2].ravel().astype(float) * n))
    if hasattr(result, "singular_values_"):
        return np.asarray(result.singular_values_)
    return np.asarray(np.sqrt(faiss.vector_to_array(result.eigenvalues)[:k].clip(0).astype(float)))


def _faiss(X: Array, k: int) -> Any:
    model = faiss.PCAMatrix(X.shape[1], k)
    model.max_points_per_d = len(X)  # or it would fit a sample of the rows
    model.train(X)
    return model
