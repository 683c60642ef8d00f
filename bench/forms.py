"""Data that is read in place although it is not a plain float matrix."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import decomposition

import eigenpca
from race import Race


def with_wide_indices(X: Any) -> Any:
    X = X.copy()
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def sparse_forms(n: int, d: int, k: int) -> Iterator[Race]:
    rng = np.random.default_rng(0)
    rates = rng.gamma(0.3, size=(n, 20)).astype("f4") @ rng.gamma(0.3, size=(20, d)).astype("f4")
    plain = sparse.csr_array(rng.poisson(0.08 * rates / rates.mean()).astype("f4"))
    model, peer = eigenpca.PCA(k).fit(plain), decomposition.PCA(k).fit(plain)
    forms = {
        "float32 CSR": plain,
        "float32 CSC": plain.tocsc(),
        "int64 CSR, 64-bit indices": with_wide_indices(plain.astype(np.int64)),
    }
    for name, X in forms.items():
        title = f"{n:,} × {d:,} counts, k = {k}, {name}"
        fit = partial(decomposition.PCA(k).fit, X)
        yield Race(f"fit: {title}", partial(eigenpca.PCA(k).fit, X), {"scikit-learn": fit})
        transform = partial(peer.transform, X)
        yield Race("its transform", partial(model.transform, X), {"scikit-learn": transform})
    clipped = eigenpca.PCA(k, standardize=True, clip=10).fit(plain)
    yield Race(
        "transform of the float32 CSR, clip=10",
        partial(clipped.transform, plain),
        {"ours without clip": partial(model.transform, plain)},
    )


def marked_gaps(n: int, d: int, k: int) -> Iterator[Race]:
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (n, d), np.int8)
    gaps = rng.integers(0, 50, X.shape, np.int8) == 0
    plain = {"ours without gaps": partial(eigenpca.PCA(k).fit(X[: 4 * k]).transform, X)}
    model = eigenpca.PCA(k, missing="mean", missing_values=-1).fit(X[: 4 * k])
    title = f"transform: {n:,} × {d:,} int8, k = {k}"
    yield Race(f"{title}, gaps as −1", partial(model.transform, np.where(gaps, -1, X)), plain)
    model = eigenpca.PCA(k, missing="mean").fit(X[: 4 * k])
    yield Race(f"{title}, masked", partial(model.transform, np.ma.array(X, mask=gaps)), plain)


def races(shrink: int = 1) -> Iterator[Race]:
    yield from sparse_forms(30_000 // shrink, 2000 // shrink, 50 // shrink)
    yield from marked_gaps(2500 // shrink, 20_000 // shrink, 10)
