"""Test data, and the reference that results are held to: a float64 SVD of data centred twice."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXACT_SOLVERS = ["auto", "covariance_eigh", "gram", "full", "lanczos", "jacobi"]


def normal(n, d, seed=0):
    return np.random.default_rng(seed).normal(size=(n, d))


def with_spectrum(n, d, singular_values, seed=0):
    """Centred data with exactly these singular values, in random directions."""
    rank = len(singular_values)
    left = normal(n, rank, seed)
    left = np.linalg.qr(left - left.mean(0))[0]
    right = np.linalg.qr(normal(d, rank, seed + 1))[0]
    return (left * singular_values) @ right.T


def decaying(n, d, seed=0):
    return with_spectrum(n, d, np.sqrt(n) * np.arange(1.0, min(n - 1, d) + 1) ** -0.7, seed)


def prepared(X, center=True, standardize=False):
    X = np.asarray(X, dtype=np.float64)
    Z = X - X[0]
    Z -= Z.mean(0)
    Z -= Z.mean(0)
    scale = Z.std(0, ddof=1) if standardize else np.ones(X.shape[1])
    return (Z if center else X) / np.where(scale > 0, scale, 1)


def assert_within_bound(model, X, *, one_pass=False, single=None):
    X = np.asarray(X)
    if single is None:
        single = X.dtype in (np.float32, np.float16)
    relative, absolute, residual = (
        (1e-4, 1e-6, 1e-5) if single else (1e-8, 1e-7 if one_pass else 1e-13, 1e-8)
    )
    Z = prepared(X, model.center, model.standardize)
    unit = np.abs(Z).max() or 1.0
    Z /= unit
    k = model.n_components_
    exact = np.linalg.svd(Z, compute_uv=False)
    found = model.singular_values_ / unit
    np.testing.assert_array_less(
        np.abs(found - exact[:k]), relative * exact[:k] + absolute * exact[0] + 1e-300
    )
    V = model.components_.astype(np.float64).T
    assert model.components_.dtype == (np.float32 if single else np.float64)
    misses = np.linalg.norm(Z.T @ (Z @ V) - V * found**2, axis=0)
    assert misses.max() <= residual * exact[0] ** 2
    assert np.abs(V.T @ V - np.eye(k)).max() < (1e-6 if single else 1e-12)
    assert np.all(V.max(0) >= -V.min(0) * (1 - 1e-4))
    assert model.report_.exact


def assert_same_model(a, b, tolerance=1e-9):
    """Signs included."""
    top = b.explained_variance_[0]
    np.testing.assert_allclose(
        a.explained_variance_, b.explained_variance_, rtol=tolerance, atol=1e-13 * top
    )
    np.testing.assert_allclose(
        a.explained_variance_ratio_, b.explained_variance_ratio_, atol=tolerance
    )
    np.testing.assert_allclose(a.components_, b.components_, atol=1000 * tolerance)
    np.testing.assert_allclose(a.mean_, b.mean_, rtol=tolerance, atol=tolerance * np.sqrt(top))
    np.testing.assert_allclose(a.scale_, b.scale_, rtol=tolerance)
    np.testing.assert_allclose(
        a.noise_variance_, b.noise_variance_, rtol=100 * tolerance, atol=1e-13 * top
    )
    assert a.n_samples_ == b.n_samples_


def code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def run_python(code, *, check=True, cwd=None, **env):
    """Runs code in a new interpreter that can import this module, and returns the process."""
    path = os.pathsep.join(filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")]))
    process = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env={**os.environ, "PYTHONPATH": path, **env},
        capture_output=True,
        text=True,
        timeout=600,
        cwd=cwd,
    )
    assert not check or process.returncode == 0, process.stdout[-4000:] + process.stderr[-4000:]
    return process
