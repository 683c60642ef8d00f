"""Everything in memory but the plain fit, each beside scikit-learn."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn import decomposition, impute, pipeline, preprocessing

import cases
import eigenpca
from race import Race

SKLEARN = "scikit-learn"


def fit_race(name: str, X: Any, k: Any, theirs: str = "auto", **options: Any) -> Race:
    values = np.asarray(X)
    exact = cases.singular_values(values)

    def error(model: Any) -> float:
        return cases.share_of_bound(model.singular_values_, exact, values.dtype)

    peer = decomposition.PCA(k, svd_solver=theirs)
    label = SKLEARN + ("" if theirs == "auto" else f" {theirs}") + "*" * (error(peer.fit(X)) > 1)
    title = f"{name}: {cases.describe(len(values), values.shape[1], k, values.dtype.str)}"
    return Race(
        title.replace("f8", "uint8"),
        partial(eigenpca.PCA(k, **options).fit, X),
        {label: partial(peer.fit, X)},
        error,
    )


def preparing() -> Iterator[Race]:
    X = cases.power_law(200_000, 256)
    steps = [preprocessing.StandardScaler(), decomposition.PCA(16)]
    ours = eigenpca.PCA(16, standardize=True)
    yield Race(
        "standardize: 200,000 × 256",
        partial(ours.fit, X),
        {"scaler + PCA": partial(pipeline.make_pipeline(*steps).fit, X)},
    )
    X[np.random.default_rng(0).random(X.shape) < 0.02] = np.nan
    chain = pipeline.make_pipeline(impute.SimpleImputer(), *steps)
    ours = eigenpca.PCA(16, standardize=True, missing="mean")
    yield Race(
        "the same with 2% gaps, missing='mean'",
        partial(ours.fit, X),
        {"imputer + scaler + PCA": partial(chain.fit, X)},
    )


def methods() -> Iterator[Race]:
    for n, d, k, dtype in [
        (500_000, 6, 2, "f8"),
        (200_000, 128, 16, "f4"),
        (30_000, 600, 40, "f8"),
        (40_000, 768, 128, "f4"),
    ]:
        X = cases.power_law(n, d, dtype)
        ours, theirs = eigenpca.PCA(k).fit(X), decomposition.PCA(k).fit(X)
        inputs = {
            "transform": X,
            "inverse_transform": ours.transform(X),
            "score_samples": X,
            "fit_transform": X,
        }
        for method, data in inputs.items():
            yield Race(
                f"{method}: {cases.describe(n, d, k, dtype)}",
                partial(getattr(ours, method), data),
                {SKLEARN: partial(getattr(theirs, method), data)},
            )
        yield Race(
            "transform, one row of it",
            partial(ours.transform, X[:1]),
            {SKLEARN: partial(theirs.transform, X[:1])},
        )


def solvers() -> Iterator[Race]:
    X = cases.power_law(8000, 700)
    for solver, theirs in [
        ("covariance_eigh",) * 2,
        ("full",) * 2,
        ("lanczos", "arpack"),
        ("randomized",) * 2,
    ]:
        yield fit_race(solver, X, 20, theirs, svd_solver=solver)
    yield fit_race(
        "randomized", cases.power_law(3000, 4000), 30, "randomized", svd_solver="randomized"
    )
    yield fit_race("gram", cases.power_law(400, 9000), None, svd_solver="gram")
    for X in (cases.power_law(3000, 16), cases.power_law(3000, 120), cases.power_law(600, 500)):
        for solver in ("jacobi", "full"):
            yield fit_race(solver, X, None, "full", svd_solver=solver)


def inputs() -> Iterator[Race]:
    X = cases.power_law(80_000, 200)
    yield fit_race("Fortran order", np.asfortranarray(X), 10)
    yield fit_race("DataFrame", pd.DataFrame(X).add_prefix("x"), 10)
    yield fit_race("small DataFrame", pd.DataFrame(X[:300, :12]).add_prefix("x"), 3)
    yield fit_race("int64", (X * 1000).astype(np.int64), 10)
    yield fit_race(
        "images", (128 + 400 * cases.power_law(50_000, 784)).clip(0, 255).astype(np.uint8), 40
    )
    yield fit_race("fraction", X, 0.95)
    yield fit_race("fraction", cases.power_law(4000, 2500), 0.8)
    yield fit_race("mle", cases.power_law(5000, 80), "mle")


def spectra() -> Iterator[Race]:
    for n, d, k in [(30_000, 300, 10), (4000, 1500, 10), (3000, 3000, 30)]:
        yield fit_race("flat spectrum", cases.with_deviations(n, d, np.ones(d)), k)
    for n, d, rank, most in [
        (50_000, 100, 97, None),
        (50_000, 100, 10, None),
        (5000, 1200, 10, 20),
    ]:
        yield fit_race(f"rank {rank}", cases.with_deviations(n, d, np.linspace(1, 0.1, rank)), most)
    for dtype in ("f8", "f4"):
        yield fit_race(
            "deviations over 8 decades",
            cases.with_deviations(50_000, 100, np.geomspace(1, 1e-8, 100), dtype),
            None,
        )
        yield fit_race(
            "units over 6 decades",
            (cases.power_law(50_000, 100) * np.geomspace(1, 1e6, 100)).astype(dtype),
            None,
        )


def races() -> Iterator[Race]:
    for group in (preparing, methods, solvers, inputs, spectra):
        yield from group()
