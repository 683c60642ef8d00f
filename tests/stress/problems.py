"""Seeded problems that are hard for a PCA: awkward spectra, structure, types and routes."""

from dataclasses import dataclass, field

import numpy as np


@dataclass
class Case:
    X: np.ndarray
    route: str
    options: dict = field(default_factory=dict)
    weights: np.ndarray | None = None
    label: str = ""


def pick(rng, items):
    return items[rng.integers(len(items))]


def shape_of(rng):
    """Most are small. The rest are large enough for Lanczos, 16 bits or a correction to pay."""
    between = lambda low, high: int(np.exp(rng.uniform(np.log(low), np.log(high))))  # noqa: E731
    size = rng.random()
    if size < 0.62:
        return between(3, 400), between(2, 60)
    if size < 0.76:
        return between(3, 50), between(40, 500)
    if size < 0.86:
        return between(1000, 30_000), between(2, 20)
    if size < 0.95:
        return between(2500, 9000), between(40, 100)
    if size < 0.975:
        return between(64, 110), between(2500, 6000)
    if size < 0.995:
        return between(300, 500), between(250, 450)
    return pick(rng, [(5000, 300), (300, 5000), (900, 800)])


def variances_of(rng, rank):
    """Returns them, and a count that cuts them where it hurts."""
    kind = pick(rng, ["power", "geometric", "cluster", "plateaus", "cliff", "ties", "flat"])
    i = np.arange(1.0, rank + 1)
    first = int(rng.integers(0, min(rank, 6)))
    width = int(rng.integers(1, min(rank - first, 60) + 1))
    cut = first + int(rng.integers(1, width + 1))
    if kind == "power":
        values = i ** -rng.uniform(0.5, 4)
    elif kind == "geometric":
        values = np.geomspace(1, 10 ** -rng.uniform(1, 30), rank)
    elif kind == "flat":
        values = np.ones(rank) + 0.1 * rng.random(rank)
    elif kind == "plateaus":
        values = 10.0 ** -(i // max(width // 2, 1)).clip(0, 12)
    elif kind == "cliff":
        values = np.where(i <= cut, 1 / i, 10 ** -rng.uniform(3, 34) / i)
    else:
        values = 10 ** -rng.uniform(0.01, 3) * np.linspace(1, 0.01, rank)
        spread = 0 if kind == "ties" else 10 ** -rng.uniform(1, 10)
        values[first : first + width] = 1 + spread * rng.random(width) ** pick(rng, [1, 8])
        values[:first] = 10 ** rng.uniform(0.1, 5, first)
        cut = min(rank, cut + pick(rng, [0, 0, width]))
    return kind, np.sort(values)[::-1], cut


def from_spectrum(rng, n, d):
    rank = min(n - 1, d)
    kind, values, cut = variances_of(rng, rank)
    left = rng.standard_normal((n, rank))
    left = np.linalg.qr(left - left.mean(0))[0] * np.sqrt(values * n)
    if rank == d and rng.random() < 0.25:
        return kind + " on axes", left, cut
    return kind, left @ np.linalg.qr(rng.standard_normal((d, rank)))[0].T, cut


def from_structure(rng, n, d):
    kind = pick(
        rng, ["repeated", "periodic", "sorted", "few-valued", "one-hot", "tails", "twins", "spike"]
    )
    mix = lambda rows: (  # noqa: E731
        rng.standard_normal((rows, 3)) @ rng.standard_normal((3, d))
        + pick(rng, [0.03, 0.3, 1]) * rng.standard_normal((rows, d))
    )
    distinct = int(rng.integers(2, min(n, 40) + 1))
    if kind == "repeated":
        X = mix(distinct)[np.sort(np.arange(n) % distinct)]
    elif kind == "periodic":
        X = mix(distinct)[np.arange(n) % distinct]
    elif kind == "sorted":
        X = np.sort(mix(n), axis=0)
    elif kind == "few-valued":
        X = np.digitize(mix(n), [-1, 0.5][: rng.integers(1, 3)]).astype(float)
    elif kind == "one-hot":
        levels = rng.integers(0, d, n)
        X = np.eye(d)[pick(rng, [levels, np.sort(levels), np.arange(n) % d])]
    elif kind == "tails":
        X = mix(n) * np.exp(rng.standard_normal((n, 1)) * 2) * rng.standard_t(2, (n, d))
    elif kind == "twins":
        X = mix(n)[:, np.sort(rng.integers(0, max(d // pick(rng, [2, 20]), 1), d))]
    else:
        X = mix(n)
        X[rng.integers(n)] *= 10 ** rng.uniform(1, 6)
    return kind, X, int(rng.integers(1, min(n - 1, d, 12) + 1))


def with_units(rng, X, single):
    d = X.shape[1]
    kind = pick(rng, ["", "", "", "graded", "timestamp", "constant", "far"])
    if kind == "graded":
        X = X * 10 ** rng.uniform(0, rng.uniform(1, 10 if single else 14), d)
    elif kind == "timestamp":
        X[:, rng.integers(d)] = 1.7e9 + np.linspace(0, 3e8, len(X))
    elif kind == "constant":
        X[:, rng.random(d) < 0.5] = 0.1
    elif kind == "far":
        X = X + 10 ** rng.uniform(0, 3 if single else 9) * rng.standard_normal(d)
    return kind, X


def as_type(rng, X, dtype):
    if dtype[0] == "f":
        return (X / max(np.abs(X).max() / 6e4, 1) if dtype == "f2" else X).astype(dtype)
    top = {"u1": 127, "i1": 127, "i2": 3e4, "i8": 1e6}[dtype]
    largest = np.abs(X).max()
    whole = np.rint(X if np.all(np.rint(X) == X) and largest <= top else X * top / largest)
    offset = {"u1": 128, "i8": pick(rng, [0, 17 * 10**17])}.get(dtype, 0)
    return (whole.astype("i8") + offset).astype(dtype)


def make(seed):
    rng = np.random.default_rng(seed)
    n, d = shape_of(rng)
    dtype = pick(rng, ["f8"] * 6 + ["f4"] * 5 + ["f2", "u1", "i1", "i2", "i8"])
    kind, X, cut = pick(rng, [from_spectrum, from_structure])(rng, n, d)
    units, X = with_units(rng, X, dtype in ("f4", "f2"))
    X = np.asarray(as_type(rng, X, dtype), order=pick(rng, "CCF"))
    routes = ["array"] * 6 + ["stream", "stream", "sparse", "rows", "columns"]
    route = "dask" if rng.random() < 0.01 else pick(rng, routes)
    if route == "sparse" and dtype == "f2":
        route = "array"

    rules = [cut] * 5 + [None, None, 0.9, 0.999, "kaiser"]
    options = {"n_components": pick(rng, rules), "whiten": True}
    solvers = ["auto"] * 5 + ["lanczos"] * 2 + ["covariance_eigh"] * (d <= 1000)
    if route != "stream":
        solvers += ["gram"] * (n <= 500) + ["full"]
    if route == "stream" and d > 1000:
        route = "array"
    options["svd_solver"] = pick(rng, solvers + ["jacobi"] * (d <= 40))
    options["standardize"] = bool(rng.random() < 0.2)
    options["center"] = bool(rng.random() > 0.08 or dtype == "i8")
    weights = None
    if rng.random() < 0.12:
        weights = rng.integers(0, 4, n) * 1.0
        weights[:3] = 1
        weights[rng.integers(n)] = pick(rng, [1, 1e3, 1e12])
        if not isinstance(options["n_components"], str | float | None):
            options["n_components"] = min(cut, int((weights > 0).sum()))
    label = f"{seed}: {n} x {d} {dtype} {kind} {units} by {route}, {options}"
    return Case(X, route, options, weights, label + (" weighted" if weights is not None else ""))
