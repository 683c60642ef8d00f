"""Data where it lives: the time, passes and memory of each fit, at a tenth of its size and in full.

``size`` scales every job's rows (the genotypes' columns): 1 is a 4 GB file.
"""

from __future__ import annotations

import math
import resource
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import anndata
import dask.array
import h5py
import numpy as np
import scipy.sparse
import zarr
from sklearn import decomposition

import cases
import eigenpca
from race import Work, best_seconds, with_peak_bytes
from report import duration, megabytes, print_table

da: Any = dask.array

#: Slow peers run on this many rows at most, and their time is scaled up to the job's.
PEER_ROWS = 10_000


@dataclass
class Job:
    name: str
    work: Work
    data_bytes: int
    #: What it is compared with, and the factor that scales that time to the whole job.
    others: dict[str, tuple[Work, float]] = field(default_factory=dict)
    #: The same fit on a container that counts its reads, and returns the passes.
    passes: Callable[[], float] | None = None
    #: The most bytes that the whole process may hold while the work runs.
    limit: int = resource.RLIM_INFINITY


class Counted:
    """A stored array that counts the values that are read from it."""

    def __init__(self, X: Any) -> None:
        self.X, self.values = X, 0

    def __getattr__(self, name: str) -> Any:
        if name not in ("shape", "dtype", "ndim", "chunks", "format", "group"):
            raise AttributeError(name)
        return getattr(self.X, name)

    def __getitem__(self, key: Any) -> Any:
        block = self.X[key]
        self.values += math.prod(block.shape)
        return block


def passes(fit: Callable[[Any], object], X: Any) -> float:
    counted = Counted(X)
    fit(counted)
    return float(counted.values / math.prod(X.shape))


def stored_job(name: str, fit: Callable[[Any], object], X: Any, data_bytes: int) -> Job:
    return Job(name, partial(fit, X), data_bytes, passes=partial(passes, fit, X))


def on_some_rows(peer: str, fit: Callable[[Any], object], head: Any, rows: int) -> dict[str, Any]:
    return {f"{peer}, timed on {head.shape[0]:,} rows": (partial(fit, head), rows / head.shape[0])}


def read_then_fit(X: Any, in_memory: cases.Array) -> None:
    """Blocks are read and dropped, which is quicker than filling fresh memory."""
    for start in range(0, len(in_memory), PEER_ROWS):
        X[start : start + PEER_ROWS]
    eigenpca.PCA(50).fit(in_memory)


def embeddings(size: float, folder: Path) -> Iterator[Job]:
    block = cases.power_law(2000, 768, "f4")
    n = len(block) * max(1, round(650 * size))
    # A map of the page cache is memory that does not count against the limit.
    held = np.memmap(folder / "held", "f4", "w+", shape=(min(n, 100_000), 768))
    with h5py.File(folder / "rows.h5", "w") as file:
        stores = {
            "HDF5": file.create_dataset("X", (n, 768), "f4"),
            "Zarr": zarr.create_array(
                folder / "rows.zarr",
                shape=(n, 768),
                chunks=block.shape,
                dtype="f4",
                compressors=None,
            ),
        }
        for kind, X in stores.items():
            for start in range(0, n, len(block)):
                X[start : start + len(block)] = np.roll(block, start // len(block), 0)
            job = stored_job(f"{kind}, {n:,} × 768 f32", eigenpca.PCA(50).fit, X, n * 768 * 4)
            job.limit = 2**30
            held[:] = X[: len(held)]
            job.others = {
                f"reading and fitting in memory, timed on {len(held):,} rows": (
                    partial(read_then_fit, X, held),
                    n / len(held),
                ),
                **on_some_rows(
                    "IncrementalPCA", decomposition.IncrementalPCA(50).fit, X[:PEER_ROWS], n
                ),
            }
            yield job


def scanpy_chunked(X: Any) -> None:
    import scanpy

    scanpy.pp.pca(anndata.AnnData(X), 50, chunked=True, chunk_size=PEER_ROWS // 2)


def cells(size: float, folder: Path) -> Iterator[Job]:
    block = cases.counts(2500, 2000, 0.05)
    counts = scipy.sparse.vstack([block] * max(1, round(200 * size)), format="csr")
    anndata.AnnData(counts).write_h5ad(folder / "cells.h5ad")
    X = anndata.read_h5ad(folder / "cells.h5ad", backed="r").X
    n = X.shape[0]
    job = stored_job(f"backed AnnData, {n:,} × 2,000", eigenpca.PCA(50).fit, X, 8 * counts.nnz)
    job.others = on_some_rows("scanpy, chunked", scanpy_chunked, counts[: PEER_ROWS // 2], n)
    yield job


def genotypes(size: float, folder: Path) -> Iterator[Job]:
    rng = np.random.default_rng(0)
    frequencies = rng.beta(2, 2, (10, 1000))[np.arange(2500) % 10]
    block = rng.binomial(2, frequencies).astype(np.int8)
    d = 1000 * max(3, round(500 * size))
    fit = eigenpca.PCA(9, standardize="binomial").fit
    with h5py.File(folder / "genotypes.h5", "w") as file:
        X = file.create_dataset("X", (2500, d), "i1", chunks=(500, 1000))
        for start in range(0, d, 1000):
            X[:, start : start + 1000] = np.roll(block, start // 100, 0)
        yield stored_job(f"HDF5 genotypes, 2,500 × {d:,} int8", fit, X, 2500 * d)

        def on_dask(X: Any) -> object:
            return fit(da.from_array(X, (2500, min(d // 3, 10_000)), name=False, lock=True))

        yield stored_job("the same on Dask", on_dask, X, 2500 * d)


def sparse_forms(size: float, _: Path) -> Iterator[Job]:
    block = cases.counts(2000, 2000, 0.05)
    csr = scipy.sparse.vstack([block] * max(1, round(100 * size)), format="csr")
    n, wide = csr.shape[0], csr.copy()
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    full = scipy.sparse.hstack([csr, 1 + np.arange(n, dtype="f4")[:, None] % 3], format="csr")
    for name, X in {"64-bit indices": wide, "CSC": csr.tocsc(), "a full column": full}.items():
        work = partial(eigenpca.PCA(10, svd_solver="lanczos").fit, X)
        yield Job(f"sparse, {n:,} × 2,000, {name}", work, X.data.nbytes + X.indices.nbytes)
    model = eigenpca.PCA(50).fit(block)
    for method in ("hotelling_t2", "reconstruction_error", "score_samples"):
        others = {"transform": (partial(model.transform, csr), 1.0)}
        yield Job(f"{method} of it", partial(getattr(model, method), csr), 8 * csr.nnz, {**others})
    few = csr[: n // 10]
    hashed = scipy.sparse.csr_matrix((few.data, few.indices * 523, few.indptr), (n // 10, 2**20))
    yield Job(
        f"{n // 10:,} × 2²⁰ hashed columns",
        partial(eigenpca.PCA(5).fit, hashed),
        8 * hashed.nnz,
        on_some_rows("scikit-learn", decomposition.PCA(5).fit, hashed, n // 10),
    )


def stream(X: cases.Array) -> object:
    model = eigenpca.PCA(20)
    for start in range(0, len(X), 1000):
        model.partial_fit(X[start : start + 1000])
    return model.singular_values_


def exactly(X: cases.Array) -> None:
    assert eigenpca.IncrementalPCA(20).fit(X).report_.exact


def in_memory(size: float, _: Path) -> Iterator[Job]:
    n = max(200, round(10_000 * size))
    rng = np.random.default_rng(0)
    values = rng.integers(-1, 3, (100 * n, 200), np.int8)
    work = partial(eigenpca.PCA(10, missing="mean").fit, np.ma.masked_less(values, 0, copy=False))
    yield Job(f"masked int8, {100 * n:,} × 200", work, values.nbytes)
    X = cases.with_deviations(n, 10_000, 1 / np.arange(1, 101), "f4")
    yield Job(f"IncrementalPCA.fit, {n:,} × 10,000, exact", partial(exactly, X), X.nbytes)
    X = X[:, :8192]
    whole = partial(eigenpca.PCA(20, svd_solver="covariance_eigh").fit, X)
    # A share of the variance keeps a fit of float64 from rounding to 16 bits, as a stream must.
    in_double = partial(eigenpca.PCA(0.97, svd_solver="covariance_eigh").fit, X.astype("f8"))
    others = {"covariance_eigh": (whole, 1.0), "the same in float64": (in_double, 1.0)}
    yield Job(f"stream, {n:,} × 8,192", partial(stream, X), X.nbytes, {**others})


Maker = Callable[[float, Path], Iterator[Job]]
MAKERS: list[Maker] = [embeddings, cells, genotypes, sparse_forms, in_memory]


def seconds(work: Work) -> float:
    return best_seconds(work, 0.2, 0)


@contextmanager
def data_limit(most_bytes: int) -> Iterator[None]:
    before = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_DATA, before)


def measure(make: Maker, size: float, compare: bool) -> list[list[str]]:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for job in make(size, Path(folder)):
            with data_limit(job.limit):
                ours, peak = with_peak_bytes(partial(seconds, job.work))
            times = {name: seconds(w) * by for name, (w, by) in job.others.items() if compare}
            others = (f"{name}: {duration(t)} (**{t / ours:.1f}x**)" for name, t in times.items())
            count = f"{job.passes():.2g}" if job.passes and compare else ""
            sizes = megabytes(job.data_bytes), megabytes(peak)
            rows.append([job.name, duration(ours), *sizes, count, "; ".join(others)])
    return rows


def run(size: float) -> None:
    def rows(make: Maker) -> Iterator[list[str]]:
        # Each in a process of its own, so that no freed memory hides the next one's peak.
        results = []
        for share in (1, 0.1):
            with ProcessPoolExecutor(1, get_context("spawn")) as child:
                results.append(child.submit(measure, make, size * share, share == 1).result())
        for full, tenth in zip(*results, strict=True):
            yield [*full, f"{tenth[1]}, {tenth[3]}"]

    header = ["work", "time", "data", "peak memory", "passes", "others (our speed-up)", "a tenth"]
    print_table(header, (row for make in MAKERS for row in rows(make)))
