"""Fits a case by its route, and holds the result to the promises of docs/solvers.md."""

import numpy as np
import scipy.sparse
from scipy.linalg.lapack import dgejsv

from eigenpca import PCA


class Stored:
    """An array as a file offers it, in chunks of whole columns."""

    def __init__(self, X):
        self.X, self.shape, self.dtype, self.ndim = X, X.shape, X.dtype, 2
        self.chunks = (len(X), max(X.shape[1] // 3, 1))

    def __getitem__(self, where):
        return self.X[where]


def fit(case):
    X, weights, model = case.X, case.weights, PCA(**case.options)
    pieces = np.array_split(np.arange(len(X)), min(len(X), 1 + len(X) % 23))
    if case.route == "stream":
        for rows in pieces:
            model.partial_fit(X[rows], sample_weight=None if weights is None else weights[rows])
        return model
    if case.route == "sparse":
        X = (scipy.sparse.csr_array if len(X) % 2 else scipy.sparse.csc_array)(X)
    elif case.route == "rows":
        X = [X[rows] for rows in pieces]
    elif case.route == "columns":
        X = Stored(X)
    elif case.route == "dask":
        import dask.array

        X = dask.array.from_array(X, (max(len(X) // 3, 1), max(X.shape[1] // 2, 1)))
    return model.fit(X, sample_weight=weights)


def prepared(case):
    """Z, centred twice, and the total weight."""
    X = case.X
    w = np.ones(len(X)) if case.weights is None else case.weights
    X, w = X[w > 0], w[w > 0]
    wide = X.astype("i8" if X.dtype.kind in "iu" else "f8")
    Z = (wide - wide[w.argmax()]).astype("f8")
    for _ in range(2):
        Z -= w @ Z / w.sum()
    scale = np.ones(Z.shape[1])
    if case.options["standardize"]:
        scale = np.sqrt(w @ Z**2 / (w.sum() - 1))
        if X.dtype.kind == "f":  # what varies only by the rounding of its mean is constant
            scale[scale <= 4.44e-16 * np.abs(w @ wide / w.sum())] = 0
            Z[:, scale == 0] = 0
    Z = Z if case.options["center"] else X.astype("f8")
    return Z / np.where(scale > 0, scale, 1) * np.sqrt(w)[:, None], w.sum()


def oracle(Z):
    """Singular values and right vectors. LAPACK's Jacobi SVD keeps small columns accurate."""
    norms = np.linalg.norm(Z, axis=0)
    if norms[norms > 0].min() > 1e-4 * norms.max():
        _, values, rows = np.linalg.svd(Z, full_matrices=False)
        return values, rows.T
    tall = len(Z) >= Z.shape[1]
    values, left, right, work, _, info = dgejsv(Z if tall else Z.T, joba=2, jobr=0)
    assert info == 0
    return values * work[0] / work[1], right if tall else left


def errors_allowed(case, Z, values, V):
    norms = np.linalg.norm(Z, axis=0)
    local = values[0] * np.minimum(1, norms @ np.abs(V) / norms.max())
    # The oracle's own centring is rounded, which shows where columns or rows cancel.
    rank = np.linalg.matrix_rank(Z / norms.clip(1e-300), rtol=1e-12)
    expected = min((norms > 0).sum(), len(Z) - case.options["center"])
    own = 4e-15 * values[0] * ((rank < expected) | (np.arange(len(values)) >= expected))
    if case.X.dtype in (np.float32, np.float16):
        return 1e-4 * values + 1e-6 * local + own, 1e-5
    one_pass = case.route in ("stream", "dask", "sparse")
    floor = 1e-7 * local if one_pass else np.minimum(1e-13 * values[0], 1e-7 * local)
    return 1e-8 * values + floor + own, 1e-8


def counts_allowed(rule, values, allowed, d):
    """The least and the most that the rule picks for any values within the bound."""
    low, high = np.maximum(values - allowed, 0) ** 2, (values + allowed) ** 2
    total = np.sum(values**2)
    if rule == "kaiser":
        return max((low > total / d * (1 + 1e-9)).sum(), 1), max((high > total / d).sum(), 1)
    return (np.searchsorted(np.cumsum(v), rule * total) + 1 for v in (high, low))


def check(case):
    """Returns the solver, and the worst error and residual as shares of the bound."""
    model = fit(case)
    Z, _ = prepared(case)
    k, report = model.n_components_, model.report_
    assert report.exact
    if not Z.any():
        assert report.rank == 0
        return report.solver, 0.0, 0.0
    unit = np.abs(Z).max()
    Z = Z / unit
    values, V = oracle(Z)
    allowed, allowed_residual = errors_allowed(case, Z, values, V)
    found = model.singular_values_ / unit
    size = min(k, len(values))
    assert not found[size:].any()
    error = np.max(np.abs(found[:size] - values[:size]) / (allowed[:size] + 1e-300))
    assert error <= 1, f"singular values are off by {error:.3g} bounds"

    W = model.components_.astype("f8").T
    misses = np.linalg.norm(Z.T @ (Z @ W) - W * found**2, axis=0)
    residual = misses.max() / (allowed_residual * values[0] ** 2)
    assert residual <= 1, f"a residual is {residual:.3g} bounds"
    overlap = np.abs(W.T @ W - np.eye(k)).max()
    assert overlap < (1e-6 if model.components_.dtype == "f4" else 1e-12), f"overlap {overlap:.3g}"

    check_rank(case, model, Z, values, V, unit)
    rule = case.options["n_components"]
    if isinstance(rule, str | float):
        least, most = counts_allowed(rule, values, allowed, Z.shape[1])
        assert min(least, max(report.rank, 1)) <= k <= most, f"k = {k}, not {least} to {most}"
    return report.solver, error, residual


def check_rank(case, model, Z, values, V, unit):
    """What is plainly there counts and whitens to 1; what is plainly not whitens to 0."""
    k = min(model.n_components_, len(values))
    single = case.X.dtype in (np.float32, np.float16)
    norms = np.linalg.norm(Z, axis=0)
    weight = len(case.X) if case.weights is None else case.weights.sum()
    sizes = np.abs(model.mean_) / model.scale_ / unit * np.sqrt(weight) * (case.X.dtype.kind == "f")
    precision = 1.2e-7 if single else 2.3e-16
    noise = (1e-5 if single else 1e-6) * values[0] * np.minimum(1, norms @ np.abs(V) / norms.max())
    solid = values[:k] > (noise + 30 * precision * sizes @ np.abs(V))[:k] + 1e-12 * values[0]
    most = np.linalg.matrix_rank(Z / norms.clip(1e-300), rtol=1e-15)
    assert solid.sum() <= model.report_.rank <= most, (
        f"rank {model.report_.rank} ({solid.sum()}, {most})"
    )
    if case.weights is None and case.options["center"]:
        spread = model.transform(case.X).astype("f8").std(0, ddof=1)
        assert (spread > 0).sum() == model.report_.rank
        assert np.abs(spread[:k][solid] - 1).max(initial=0) < 0.15, "whitened scores are off"
