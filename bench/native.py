"""The same calls through C++ (native.cpp) and through Python."""

from __future__ import annotations

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse

import cases
import eigenpca
from race import Work, best_seconds
from report import duration, print_table

SHAPES = [(300, 3, 2), (300_000, 3, 2), (40_000, 300, 20), (900, 800, 800)]


def python_calls(X: cases.Array, k: int) -> dict[str, Work]:
    model = eigenpca.PCA(k).fit(X)
    scores = model.transform(X)
    gappy = np.where(X.max() / 2 < X, np.nan, X)
    return {
        "fit": partial(model.fit, X),
        "transform": partial(model.transform, X),
        "transform_out": partial(model.transform, X, out=scores),
        "one_row": partial(model.transform, X[:1]),
        "inverse_transform": partial(model.inverse_transform, scores),
        "score_samples": partial(model.score_samples, X),
        "partial_fit": lambda: eigenpca.PCA(k).partial_fit(X).n_components_,
        "sparse_fit": partial(
            eigenpca.PCA(k).fit, scipy.sparse.csr_array(np.where(X.max() / 2 < X, X, 0))
        ),
        "clip": partial(eigenpca.PCA(k, clip=1).fit, X),
        "halflife": partial(eigenpca.PCA(k, halflife=10_000).fit, X),
        "robust": partial(eigenpca.PCA(k, robust=True).fit, X),
        "parallel": partial(eigenpca.PCA("parallel").fit, X),
        "q_residual": partial(model.q_residual, X),
        "contributions": partial(model.contributions, X),
        "calibrate": partial(model.calibrate, X),
        "varimax": model.varimax,
        "truncate": partial(model.truncate, 1),
        "impute": partial(eigenpca.PCA(k, missing="mean").fit(gappy).impute, gappy),
        "bounding_box": partial(eigenpca.geometry.bounding_box, X),
        "principal_axes": partial(eigenpca.geometry.principal_axes, X),
        "local_pca": partial(eigenpca.geometry.local_pca, X),
    }


def run(programs: Path) -> None:
    rows: dict[str, list[str]] = {}
    for column, (n, d, k) in enumerate(SHAPES):
        X = cases.power_law(n, d)
        with tempfile.NamedTemporaryFile() as file:
            X.tofile(file.name)
            lines = subprocess.check_output(
                [programs / "eigenpca_native", file.name, *map(str, (n, d, k))], text=True
            )
        calls = python_calls(X, k)
        for name, seconds in map(str.split, lines.splitlines()):
            rows.setdefault(name, [""] * len(SHAPES))[column] = (
                f"{duration(float(seconds))} / {duration(best_seconds(calls[name], 0.5))}"
            )
    print_table(
        ["C++ / Python", *(cases.describe(*shape, "f8") for shape in SHAPES)],
        ([name, *cells] for name, cells in rows.items()),
    )
