"""The jobs for which people want a faster PCA, against the fastest exact way to do each today."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import sklearn.decomposition
from sklearn.datasets import load_sample_images

from cases import Array, share_of_bound, with_deviations
from eigenpca import PCA
from race import time_all
from report import duration, print_table


@dataclass(frozen=True)
class Job:
    name: str
    X: Array
    k: int | None
    standardize: bool = False


def embeddings(n: int, d: int) -> Array:
    """Rows of unit length off the origin, with variances that fall as 1 / i."""
    X = with_deviations(n, d, np.arange(1.0, d + 1) ** -0.5, "f4")
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    return X


def cells(n: int, d: int) -> Array:
    """Logarithms of counts, of 30 kinds of cell."""
    rng = np.random.default_rng(0)
    kinds = rng.gamma(0.3, 1, d) * rng.lognormal(0, 0.8, (30, d))
    return np.concatenate(
        [np.log1p(rng.poisson(kinds[rng.integers(0, 30, n // 10)]), dtype="f4") for _ in range(10)]
    )


def genotypes(n: int, d: int) -> Array:
    """Allele counts of five populations, which have drifted apart as those of continents have."""
    rng = np.random.default_rng(0)
    ancestral = rng.uniform(0.05, 0.95, d)
    frequencies = rng.beta(ancestral * 9, (1 - ancestral) * 9, (5, d)).clip(0.02, 0.98).astype("f4")
    X = np.empty((n, d), np.int8)
    for i in range(n):
        X[i] = (rng.random((2, d), "f4") < frequencies[i % 5]).sum(0)
    return X


def images(n: int) -> Array:
    """28 x 28 grey patches of two photographs."""
    rng = np.random.default_rng(0)
    grey = np.mean(load_sample_images().images, axis=-1).astype("u1")
    patches = np.lib.stride_tricks.sliding_window_view(grey, (28, 28), axis=(1, 2))
    chosen: Array = patches[tuple(rng.integers(0, size, n) for size in patches.shape[:3])]
    return chosen.reshape(n, 784)


def jobs() -> Iterator[Job]:
    X = embeddings(100_000, 768)
    for k in (128, 256, 384, None):
        yield Job("embeddings", X, k)
    yield Job("embeddings", embeddings(50_000, 1536), 512)
    yield Job("embeddings", embeddings(50_000, 1024).astype("f2"), 256)
    yield Job("cells", cells(50_000, 2000), 50)
    yield Job("genotypes, standardised", genotypes(2500, 60_000), 10, True)
    X = images(60_000)
    yield Job("images", X, 50)
    yield Job("images", X / np.float32(255), 150)
    yield Job("table", with_deviations(4000, 2000, np.arange(1.0, 2001) ** -0.5), None)


def centred(job: Job, dtype: np.dtype[Any]) -> Array:
    Z: Array = job.X.astype(dtype)
    Z -= Z.mean(0)
    if job.standardize:
        Z /= np.sqrt(np.einsum("ij,ij->j", Z, Z) / (len(Z) - 1))
    return Z


def by_hand(job: Job, dtype: np.dtype[Any]) -> Array:
    """Centre, one BLAS product, eigh. Returns the singular values."""
    Z = centred(job, dtype)
    tall = len(Z) >= Z.shape[1]
    values, vectors = np.linalg.eigh(Z.T @ Z if tall else Z @ Z.T)
    if not tall:
        np.matmul(vectors[:, ::-1][:, : job.k].T.copy(), Z)
    singular: Array = np.sqrt(values[::-1][: job.k].clip(0))
    return singular


def by_sklearn(job: Job, dtype: np.dtype[Any], solver: str) -> Array:
    X = centred(job, dtype) if job.standardize else job.X.astype(dtype, copy=False)
    singular: Array = sklearn.decomposition.PCA(job.k, svd_solver=solver).fit(X).singular_values_
    return singular


def peers(job: Job) -> dict[str, Callable[[], Array]]:
    dtype = np.dtype(np.float64 if job.X.dtype == np.float64 else np.float32)
    n, d = job.X.shape
    solvers = ["covariance_eigh"] * (n >= d) + ["arpack"] * (
        20 * (job.k or d) < min(n, d) and d > 1000
    )
    named = {f"scikit-learn {s}": partial(by_sklearn, job, dtype, s) for s in solvers}
    return {"NumPy": partial(by_hand, job, dtype), **named}


def run() -> None:
    ratios = []

    def row(job: Job) -> list[str]:
        model, others = PCA(job.k, standardize=job.standardize), peers(job)
        times = time_all({"": partial(model.fit, job.X), **others}, rounds=4)
        ours = times.pop("")
        best = min(times, key=times.__getitem__)
        ratios.append(times[best] / ours)
        exact = by_hand(job, np.dtype(np.float64))
        bound = "f4" if job.X.dtype in (np.float32, np.float16) else "f8"
        errors = [share_of_bound(s, exact, bound) for s in (model.singular_values_, others[best]())]
        n, d = job.X.shape
        return [
            f"{job.name}, {n:,} × {d:,} {job.X.dtype}, k = {job.k or 'all'}",
            duration(ours),
            f"{errors[0]:.1g}",
            f"{duration(times[best])} {best}",
            f"{errors[1]:.1g}",
            f"**{ratios[-1]:.1f}x**",
        ]

    def rows() -> Iterator[list[str]]:
        yield from map(row, jobs())
        yield ["geometric mean", "", "", "", "", f"**{np.exp(np.log(ratios).mean()):.2f}x**"]

    print_table(
        ["job", "eigenpca", "error / bound", "fastest peer", "its error", "speed-up"], rows()
    )
