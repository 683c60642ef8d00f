"""Generated data, and the error of a result on it."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

Array = NDArray[Any]

#: Rows, columns, components and type.
DENSE: list[tuple[int, int, int | None, str]] = [
    (150, 4, 2, "f8"),
    (1797, 64, 10, "f8"),
    (2_000_000, 3, 3, "f8"),
    (1_000_000, 32, 8, "f8"),
    (200_000, 128, 16, "f4"),
    (10_000, 500, 50, "f8"),
    (5000, 1000, 50, "f8"),
    (5000, 1000, None, "f8"),
    (60_000, 784, 50, "f4"),
    (100_000, 768, 128, "f4"),
    (100, 20_000, 10, "f8"),
    (1000, 20_000, 50, "f4"),
    (5000, 5000, 20, "f8"),
    (20_000, 2000, 50, "f4"),
]


def describe(n: int, d: int, k: object, dtype: str) -> str:
    return f"{n:,} × {d:,}, k = {'all' if k is None else k}, f{8 * np.dtype(dtype).itemsize}"


def with_deviations(n: int, d: int, deviations: Array, dtype: str = "f8", seed: int = 0) -> Array:
    """Normal data with these deviations along random directions, a little off the origin."""
    rng = np.random.default_rng(seed)
    directions = np.linalg.qr(rng.standard_normal((d, len(deviations))))[0].T * deviations[:, None]
    X: Array = rng.standard_normal((n, len(deviations))) @ directions
    X += rng.standard_normal(d) * np.sqrt(np.sum(deviations**2) / d)
    return X.astype(dtype, copy=False)


def power_law(n: int, d: int, dtype: str = "f8") -> Array:
    """Deviations that fall as i ** -0.7 onto a noise floor of 0.005."""
    return with_deviations(n, d, np.hypot(np.arange(1.0, min(n, d) + 1) ** -0.7, 0.005), dtype)


def counts(n: int, d: int, density: float) -> Any:
    """float32 CSR counts: each row mixes a few of 100 topics, of falling popularity."""
    rng = np.random.default_rng(0)
    topics = rng.gamma(0.1, size=(100, d)).astype("f4")
    blocks = []
    for start in range(0, n, 5000):
        rates = (
            rng.gamma(0.1, size=(min(5000, n - start), 100)) * np.arange(1, 101) ** -0.7
        ).astype("f4") @ topics
        rates *= 1.08 * density / rates.mean()
        blocks.append(scipy.sparse.csr_matrix(rng.poisson(rates).astype("f4")))
    return scipy.sparse.vstack(blocks, format="csr")


def singular_values(X: Array) -> Array:
    """The reference, in float64. Squaring is accurate enough over three decades."""
    Z = X - X.mean(0, dtype=np.float64)
    Z -= Z.mean(0)
    values = np.linalg.eigvalsh(Z.T @ Z if len(Z) >= Z.shape[1] else Z @ Z.T)[::-1]
    result: Array = (
        np.sqrt(values.clip(0))
        if values[-2] > 1e-6 * values[0] or min(Z.shape) > 2000
        else np.linalg.svd(Z, compute_uv=False)
    )
    return result


def share_of_bound(found: Array, exact: Array, dtype: Any) -> float:
    """The worst error in a singular value, over what eigenpca promises. Above 1 is a miss."""
    relative, absolute = (1e-4, 1e-6) if np.dtype(dtype) == np.float32 else (1e-8, 1e-13)
    exact = exact[: len(found)]
    return float(np.max(np.abs(found - exact) / (relative * exact + absolute * exact[0])))
