"""Row statistics beside transform, and the filling of gaps beside scikit-learn's imputers."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import decomposition, impute, pipeline
from sklearn.experimental import enable_iterative_imputer  # noqa: F401

import cases
import eigenpca
from race import Race


def measures(name: str, X: Any, k: int, **options: Any) -> Iterator[Race]:
    model = eigenpca.PCA(k, **options).fit(X[: X.shape[0] // 10])
    for method in ("hotelling_t2", "q_residual", "reconstruction_error", "score_samples"):
        peers = {"our transform": partial(model.transform, X)}
        yield Race(f"{method}: {name}", partial(getattr(model, method), X), peers)


def gaps(n: int, d: int, share: float, peer: Any) -> Race:
    """The error is the largest relative one in a variance, against the complete data's."""
    rng = np.random.default_rng(0)
    whole = rng.normal(size=(n, 5)) @ rng.normal(size=(5, d)) + 0.3 * rng.normal(size=(n, d))
    X = np.where(rng.random((n, d)) < share, np.nan, whole)
    right = eigenpca.PCA(5).fit(whole).explained_variance_
    chain = pipeline.make_pipeline(peer, decomposition.PCA(5))
    return Race(
        f"missing='iterative': {n:,} × {d:,}, {share:.0%} gaps",
        partial(eigenpca.PCA(5, missing="iterative").fit, X),
        {f"{type(peer).__name__} + PCA": partial(chain.fit, X)},
        lambda model: float(np.abs(model.explained_variance_ / right - 1).max()),
    )


def races(size: int = 100_000) -> Iterator[Race]:
    d = size // 5
    X = sparse.random_array((size, d), density=50 / d, format="csr", rng=0)
    yield from measures(f"sparse {size:,} × {d:,}", X, 20)
    yield from measures("the same, standardised", X, 20, standardize=True)
    yield from measures(f"float32 {size:,} × 256", cases.power_law(size, 256, "f4"), 32)
    yield gaps(size // 10, 40, 0.2, impute.IterativeImputer())
    yield gaps(200, size // 50, 0.2, impute.KNNImputer())
