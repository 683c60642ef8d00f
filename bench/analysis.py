"""What is done round a fit, each on a small and a large input, beside its peer."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scanpy
import scipy.sparse
from sklearn import covariance, decomposition, impute

import cases
from eigenpca import PCA
from race import Race, run_races, with_peak_bytes
from report import print_table

NUMPY = "NumPy"
rng = np.random.default_rng(0)


def factors(n: int, d: int, k: int) -> Any:
    return rng.normal(size=(n, k)) @ rng.normal(size=(k, d)) + rng.normal(size=(n, d))


def log_counts(n: int, d: int) -> Any:
    """Cells of 20 types, with about 7% of the counts above zero."""
    rates = rng.gamma(0.5, 2, (20, d)) * rng.lognormal(-3.5, 1.5, d)
    parts = (rng.poisson(rates[rng.integers(0, 20, 1000)]) for _ in range(n // 1000))
    return scipy.sparse.vstack([scipy.sparse.csr_matrix(p, dtype="f4") for p in parts]).log1p()


def cell_race(n: int, d: int) -> Race:
    X = log_counts(n, d)

    def with_scanpy() -> Any:
        cells = scanpy.AnnData(X.copy())
        scanpy.pp.scale(cells, max_value=10)
        scanpy.pp.pca(cells, 50)
        return cells.obsm["X_pca"]

    def error(scores: Any) -> float:
        theirs = with_scanpy().std(0, dtype=float)
        return float(np.abs(scores.std(0, dtype=float) / theirs - 1).max())

    ours = partial(PCA(50, standardize=True, clip=10).fit_transform, X)
    return Race(f"single cells: {n:,} × {d:,}, k = 50", ours, {"scanpy": with_scanpy}, error)


def genotype_race(n: int, d: int) -> Race:
    frequencies = (rng.uniform(0.1, 0.9, d) + rng.normal(0, 0.05, (5, d))).clip(0.01, 0.99)
    whole = np.array([rng.binomial(2, frequencies[i % 5]) for i in range(n)], np.int8)
    gappy = np.where(rng.random(whole.shape, np.float32) < 0.02, np.int8(-1), whole)

    def by_hand() -> Any:
        counts = np.where(gappy < 0, np.float32(np.nan), gappy)
        p = np.nanmean(counts, 0) / 2
        return decomposition.PCA(10).fit(np.nan_to_num((counts - 2 * p) / np.sqrt(2 * p * (1 - p))))

    return Race(
        f"genotypes with 2% gaps: {n:,} × {d:,}, k = 10",
        partial(PCA(10, standardize="binomial", missing="mean", missing_values=-1).fit, gappy),
        {
            "ours without gaps": partial(PCA(10, standardize="binomial").fit, whole),
            "NumPy + scikit-learn": by_hand,
        },
    )


def grid_race(n: int, d: int) -> Race:
    grid = cases.power_law(n, d) + 288
    grid[:, np.arange(d) % 100 < 30] = np.nan
    return Race(
        f"grid with 30% land: {n:,} × {d:,}, k = 10",
        partial(PCA(10, missing="mean").fit, grid),
        {"scikit-learn": lambda: decomposition.PCA(10).fit(grid[:, ~np.isnan(grid).all(0)])},
    )


def robust_race(n: int, d: int, k: int) -> Race:
    X = cases.power_law(n, d)
    X[::5] += 4 * X.std() * rng.normal(size=d)
    peers: dict[str, Callable[[], Any]] = {"our ordinary fit": partial(PCA(k).fit, X)}
    if d < 50:
        peers["scikit-learn's MinCovDet"] = partial(covariance.MinCovDet().fit, X)
    return Race(f"robust: {n:,} × {d:,}, k = {k}", partial(PCA(k, robust=True).fit, X), peers)


def parallel_race(n: int, d: int) -> Race:
    X = factors(n, d, 5)

    def by_hand() -> Any:
        """With 20 shuffles, the default of R's psych."""
        return [np.linalg.eigvalsh(np.corrcoef(rng.permuted(X, axis=0).T)) for _ in range(20)]

    ours = partial(PCA("parallel", standardize=True).fit, X)
    return Race(f"parallel: {n:,} × {d:,}", ours, {"NumPy, 20 shuffles": by_hand})


def numpy_varimax(loadings: Any) -> Any:
    rows = loadings / np.linalg.norm(loadings, axis=1, keepdims=True)
    turned, trace = rows, 0.0
    while True:
        left, values, right = np.linalg.svd(rows.T @ (turned * (turned**2 - (turned**2).mean(0))))
        turned = rows @ (left @ right)
        if values.sum() < trace * (1 + 1e-5):
            return loadings @ (left @ right)
        trace = values.sum()


def model_races(n: int, d: int, k: int) -> Iterator[Race]:
    X = factors(n, d, k)
    ours, theirs = PCA(k).fit(X), decomposition.PCA(k).fit(X)
    size = f"{n:,} × {d:,}, k = {k}"

    def residuals(model: Any, rows: Any) -> Any:
        return rows - model.inverse_transform(model.transform(rows))

    def held_out() -> Any:
        blocks = np.array_split(np.arange(n), 5)
        fits = (decomposition.PCA(k).fit(np.delete(X, block, 0)) for block in blocks)
        return [(residuals(f, X[b]) ** 2).sum(1) for f, b in zip(fits, blocks, strict=True)]

    left_over = 1 - (theirs.components_**2).sum(0)
    gappy = np.where(rng.random(X.shape) < 0.02, np.nan, X)
    filling, by_mean = PCA(k, missing="mean").fit(gappy), impute.SimpleImputer().fit(gappy)
    rivals: dict[str, tuple[Callable[[], Any], str, Callable[[], Any]]] = {
        "q_residual": (
            lambda: ours.q_residual(X),
            NUMPY,
            lambda: (residuals(theirs, X) ** 2).sum(1),
        ),
        "contributions": (
            lambda: ours.contributions(X),
            NUMPY,
            lambda: residuals(theirs, X) ** 2 / left_over,
        ),
        "calibrate": (lambda: ours.calibrate(X), "scikit-learn", held_out),
        "varimax": (ours.varimax, NUMPY, lambda: numpy_varimax(ours.loadings_.T)),
        "impute": (lambda: filling.impute(gappy), "column means", lambda: by_mean.transform(gappy)),
        "truncate": (lambda: ours.truncate(2), "a refit", lambda: PCA(2).fit(X)),
        "halflife": (lambda: PCA(k, halflife=n / 4).fit(X), "ours without", lambda: PCA(k).fit(X)),
    }
    for name, (work, peer, rival) in rivals.items():
        yield Race(f"{name}: {size}", work, {peer: rival})


def run(shrink: int = 1) -> None:
    """``shrink`` divides the large sizes, for a quick check."""
    cells = [cell_race(3000 // min(shrink, 3), 500), cell_race(30_000 // shrink, 2000 // shrink)]

    def races() -> Iterator[Race]:
        yield from cells
        yield genotype_race(200, 2000)
        yield genotype_race(1500 // shrink, 30_000 // shrink)
        yield grid_race(120, 600)
        yield grid_race(600 // shrink, 30_000 // shrink)
        yield robust_race(200, 10, 2)
        yield robust_race(10_000 // shrink, 500 // shrink, 5)
        yield parallel_race(2436, 25)
        yield parallel_race(10_000 // shrink, 300 // shrink)
        yield from model_races(500, 52, 11)
        yield from model_races(40_000 // shrink, 400 // shrink, 20)

    run_races(races())

    def megabytes(race: Race) -> list[str]:
        peaks = (with_peak_bytes(work)[1] for work in (race.ours, race.peers["scanpy"]))
        return [race.name, *(f"{peak / 1e6:.0f} MB" for peak in peaks)]

    print_table(["memory above the input", "eigenpca", "scanpy"], map(megabytes, cells))
