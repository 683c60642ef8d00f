"""The slowest corners beside scikit-learn's default, on random shapes, types and layouts."""

from __future__ import annotations

import time
from collections.abc import Iterator
from functools import partial
from statistics import median

import numpy as np
import sklearn.decomposition

import cases
import eigenpca
from race import best_seconds
from report import print_table
from sweep import shapes

METHODS = ("fit", "transform", "inverse_transform")


def problems(count: int, seed: int) -> Iterator[tuple[str, cases.Array, int | None]]:
    rng = np.random.default_rng(seed)
    for n, d in shapes(rng, count, most_work=6e9):
        k = (None, 2, max(1, min(n, d) // 10), min(n, d) // 2)[rng.integers(4)]
        dtype = str(rng.choice(["f8", "f4"]))
        X, name = cases.power_law(n, d, dtype), cases.describe(n, d, k, dtype)
        yield (name, X, k) if rng.random() < 0.6 else (f"{name}, by columns", X.T.copy().T, k)


def run(count: int = 60, seed: int = 0) -> None:
    found: dict[str, list[tuple[float, str]]] = {method: [] for method in METHODS}
    for name, X, k in problems(count, seed):
        seconds = []
        for model in (eigenpca.PCA(k), sklearn.decomposition.PCA(k)):
            scores = model.fit_transform(X)
            time.sleep(0.15)  # until the other library's threads stop spinning
            seconds.append(
                [
                    best_seconds(partial(getattr(model, method), data), 0.15, 0)
                    for method, data in zip(METHODS, (X, X, scores), strict=True)
                ]
            )
        for method, ours, theirs in zip(METHODS, *seconds, strict=True):
            found[method].append((theirs / ours, name))
    print_table(
        ["method", "median speed-up", "the least", "where"],
        (
            [method, f"{median(r for r, _ in rows):.1f}x", f"{min(rows)[0]:.2f}x", min(rows)[1]]
            for method, rows in found.items()
        ),
    )
