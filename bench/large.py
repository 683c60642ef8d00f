"""Streams, sparse matrices, Dask and memory maps."""

from __future__ import annotations

import resource
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any

import dask.array
import numpy as np
import scipy.sparse
from sklearn import decomposition

import cases
import eigenpca
from race import Race, Work, best_seconds, with_peak_bytes
from report import duration, megabytes, print_table

da: Any = dask.array


def stream(kind: Any, batches: list[cases.Array]) -> Any:
    model = kind(16)
    for batch in batches:
        model.partial_fit(batch)
    return model.singular_values_


def fit(kind: Any, k: int, X: Any) -> Any:
    return kind(k).fit(X).singular_values_


def race(name: str, exact: cases.Array, dtype: str, ours: Work, peer: str, theirs: Work) -> Race:
    error = partial(cases.share_of_bound, exact=exact, dtype=dtype)
    return Race(name, ours, {peer + "*" * (error(theirs()) > 1): theirs}, error)


def races() -> Iterator[Race]:
    import dask_ml.decomposition

    for n, d, rows in [(200_000, 256, 5000), (10_000, 64, 20), (2000, 10_000, 200)]:
        X = cases.power_law(n, d)
        feed = partial(stream, batches=np.split(X, n // rows))
        yield race(
            f"stream: {n:,} × {d:,} in batches of {rows:,}",
            cases.singular_values(X),
            "f8",
            partial(feed, eigenpca.IncrementalPCA),
            "scikit-learn",
            partial(feed, decomposition.IncrementalPCA),
        )
    for n, d, density, k in [(50_000, 5000, 0.05, 50), (3000, 30_000, 0.01, 20)]:
        csr = cases.counts(n, d, density)
        exact = fit(partial(decomposition.PCA, svd_solver="arpack"), k, csr.astype(np.float64))
        for counts in (csr, csr.tocsc()):
            name = (
                f"{counts.format}: {cases.describe(n, d, k, 'f4')}, {counts.nnz / n / d:.1%} full"
            )
            yield race(
                name,
                exact,
                "f4",
                partial(fit, eigenpca.PCA, k, counts),
                "scikit-learn",
                partial(fit, decomposition.PCA, k, counts),
            )
    for n, d, rows in [(400_000, 128, 25_000), (4000, 3000, 1000)]:
        X = cases.power_law(n, d)
        blocks = da.from_array(X, (rows, -1), name=False).persist()
        yield race(
            f"Dask: {cases.describe(n, d, 16, 'f8')}",
            cases.singular_values(X),
            "f8",
            partial(fit, eigenpca.PCA, 16, blocks),
            "dask-ml",
            partial(fit, dask_ml.decomposition.PCA, 16, blocks),
        )


def scaling() -> None:
    """Time and working memory at ten times the rows."""
    X, counts = cases.power_law(50_000, 256), cases.counts(10_000, 5000, 0.05)
    broad = cases.power_law(12_500, 1000)
    block = da.from_array(X, -1, name=False).persist()
    routes: dict[str, Callable[[int], Work]] = {
        "in memory, 50,000 × 256": lambda m: partial(fit, eigenpca.PCA, 16, np.tile(X, (m, 1))),
        "in memory, 12,500 × 1,000": lambda m: partial(
            fit, eigenpca.PCA, 50, np.tile(broad, (m, 1))
        ),
        "stream, 50,000 × 256": lambda m: partial(stream, eigenpca.PCA, np.split(X, 10) * m),
        "Dask, 100,000 × 256": lambda m: partial(
            fit, eigenpca.PCA, 16, da.concatenate([block] * 2 * m)
        ),
        "sparse, 10,000 × 5,000": lambda m: partial(
            fit, eigenpca.PCA, 50, scipy.sparse.vstack([counts] * m)
        ),
    }

    def row(name: str) -> list[str]:
        works = [routes[name](1), routes[name](10)]
        return [
            name,
            *(duration(best_seconds(work, 1)) for work in works),
            *(megabytes(with_peak_bytes(work)[1]) for work in works),
        ]

    print_table(
        ["route", "time", "at 10x the rows", "working memory", "at 10x the rows"], map(row, routes)
    )


def _fit_map(path: str) -> tuple[float, cases.Array]:
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
    X = np.memmap(path, np.float64, "r").reshape(-1, 1000)
    model = eigenpca.PCA(20)
    return best_seconds(partial(model.fit, X), 0), np.array(model.singular_values_)


def memory_map() -> None:
    block = cases.power_law(10_000, 1000)
    with (
        tempfile.NamedTemporaryFile() as file,
        ProcessPoolExecutor(1, get_context("spawn")) as child,
    ):
        for _ in range(100):
            block.tofile(file.file)
        file.flush()
        seconds, found = child.submit(_fit_map, file.name).result()
    error = cases.share_of_bound(found, 10 * cases.singular_values(block), "f8")
    print(
        f"\nA map of 1,000,000 × 1,000 float64 under a data limit of 1 GiB: "
        f"{duration(seconds)}, error / bound {error:.0e}."
    )
