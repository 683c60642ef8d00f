"""Point cloud geometry against NumPy, SciPy, scikit-learn and small_gicp.

Set EIGENPCA_BENCH_SCAN to an (n, 3) .npy file to add a real scan to the generated ones.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from sklearn.covariance import MinCovDet
from sklearn.mixture import GaussianMixture

from eigenpca import geometry
from race import Race

Array = NDArray[Any]
THREADS = 2
NEIGHBOURS = 20


def races() -> Iterator[Race]:
    rng = np.random.default_rng(0)
    yield _axes_race(rng)
    yield _mcd_race(rng)
    yield _grouped_race(rng)
    yield _align_race(rng)
    yield _branches_race(rng)
    scan = _scan(rng, 1000, 1000)
    yield _normals_race("1,000,000 shuffled points", rng.permutation(scan))
    yield _normals_race("1,000,000 points in scan order", scan)
    if path := os.environ.get("EIGENPCA_BENCH_SCAN"):
        yield _normals_race(Path(path).name, np.load(path).astype(np.float64))


def _sine(a: Array, b: Array) -> float:
    """The largest sine of the angle between matching unit vectors."""
    return float(np.linalg.norm(a - b * (a * b).sum(axis=-1, keepdims=True), axis=-1).max())


def _numpy_axes(points: Array) -> dict[str, Any]:
    """The main fields of principal_axes, for 2-D points."""
    mean = points.mean(axis=0)
    centred = points - mean
    values, vectors = np.linalg.eigh(centred.T @ centred / (len(points) - 1))
    direction = vectors[:, 1] if vectors[0, 1] >= 0 else -vectors[:, 1]
    axes = np.array([direction, [-direction[1], direction[0]]])
    along, across = axes @ centred.T
    low, high = (along.min(), across.min()), (along.max(), across.max())
    first, last = np.percentile(along, [1, 99])
    error = np.linalg.norm(along * across) / ((values[1] - values[0]) * (len(points) - 1))
    return {
        "direction": direction,
        "angle": np.degrees(np.arctan2(direction[1], direction[0])) % 180,
        "angle_error": np.degrees(error),
        "projections": along,
        "residuals": np.abs(across),
        "spans": (high[0] - low[0], 6 * np.sqrt(values[1]), last - first),
        "eigenvalue_ratio": values[1] / values[0],
        "box": mean + np.array([low, (high[0], low[1]), high, (low[0], high[1])]) @ axes,
    }


def _axes_race(rng: np.random.Generator) -> Race:
    points = rng.normal(size=(300, 2)) @ [[30, 15], [-2, 4]] + 200

    def error(result: Any) -> float:
        return _sine(result.direction, _numpy_axes(points)["direction"])

    peers: dict[str, Any] = {"NumPy": lambda: _numpy_axes(points)}
    return Race("principal_axes, 300 × 2", lambda: geometry.principal_axes(points), peers, error)


def _mcd_race(rng: np.random.Generator) -> Race:
    points = rng.normal(size=(10_000, 3)) * [5, 2, 1]
    points[:2000] += [0, 15, 10]

    def theirs() -> Any:
        return MinCovDet(random_state=0).fit(points)

    def error(result: Any) -> float:
        """How far our log determinant lies above theirs."""
        masks = result.support, theirs().raw_support_
        ours, other = (np.linalg.slogdet(np.cov(points[mask].T))[1] for mask in masks)
        return max(float(ours - other), 0.0)

    return Race("mcd, 10,000 × 3", lambda: geometry.mcd(points), {"MinCovDet": theirs}, error)


def _grouped_race(rng: np.random.Generator) -> Race:
    labels = rng.permutation(np.repeat(np.arange(5000), 100))
    points = rng.normal(size=(len(labels), 2)) @ [[3, 1], [0, 1]] + 50 * labels[:, None]

    def loop() -> Array:
        objects = points[np.argsort(labels, kind="stable")].reshape(5000, 100, 2)
        return np.array([_numpy_axes(one)["direction"] for one in objects])

    def error(result: Any) -> float:
        return _sine(result.direction, loop())

    name = "grouped_axes, 5,000 objects of 100 points"
    return Race(name, lambda: geometry.grouped_axes(points, labels), {"NumPy loop": loop}, error)


def _align_race(rng: np.random.Generator) -> Race:
    source = rng.dirichlet(np.ones(4), 20_000)[:, :3] * [9, 4, 2]
    turn = Rotation.from_rotvec([1.0, -2.0, 0.5]).as_matrix()
    target = rng.permutation(source @ turn.T + 10)

    def theirs() -> object:
        clouds = [cloud - cloud.mean(axis=0) for cloud in (source, target)]
        frames = [np.linalg.eigh(cloud.T @ cloud)[1] for cloud in clouds]
        first, second = (frame * np.linalg.det(frame) for frame in frames)
        tree = KDTree(clouds[1])

        def rmse(rotation: Array, step: int = 40) -> float:
            gaps = tree.query(clouds[0][::step] @ rotation.T, workers=THREADS)[0]
            return float(np.sqrt(np.mean(gaps**2)))

        signs = [1, 1, 1], [-1, -1, 1], [1, -1, -1], [-1, 1, -1]
        best = min((second * sign @ first.T for sign in signs), key=rmse)
        return best, rmse(best, 1)

    def error(result: Any) -> float:
        return float(np.abs(result.transform[:3, :3] - turn).max())

    name = "align, 20,000 × 3"
    return Race(name, lambda: geometry.align(source, target), {"NumPy and SciPy": theirs}, error)


def _branches_race(rng: np.random.Generator) -> Race:
    angles = np.radians([50, 130, 270])
    arms = np.column_stack([np.cos(angles), np.sin(angles)])
    points = np.repeat(arms, 3000, axis=0) * rng.uniform(0, 80, (9000, 1))
    points += rng.normal(0, 1.5, points.shape)

    def error(result: Any) -> float:
        return max(min(_sine(part.direction, arm) for part in result.axes) for arm in arms)

    peers: dict[str, Any] = {
        "GaussianMixture, told the count": lambda: GaussianMixture(3, random_state=0).fit(points)
    }
    return Race("branches, a Y of 9,000 points", lambda: geometry.branches(points), peers, error)


def _scan(rng: np.random.Generator, lines: int, per_line: int) -> Array:
    """Rolling ground under a swinging mirror, which crowds the points at the ends of each line."""
    time = np.arange(lines * per_line) / per_line
    x, y = 0.3 * time, 150 * np.sin(np.pi * time)
    ground = np.column_stack([x, y, 8 * np.sin(x / 25) * np.cos(y / 40)])
    return rng.normal(ground, 0.03)


def _normals_race(name: str, points: Array) -> Race:
    import small_gicp

    def theirs() -> object:
        cloud = small_gicp.PointCloud(points)
        tree = small_gicp.KdTree(cloud, num_threads=THREADS)
        small_gicp.estimate_normals(cloud, tree, num_neighbors=NEIGHBOURS, num_threads=THREADS)
        return cloud

    def error(result: Any) -> float:
        rows = np.flatnonzero(result.valid)[::500]
        gaps, nearest = KDTree(points).query(points[rows], NEIGHBOURS + 1)
        untied = gaps[:, -1] > gaps[:, -2] * (1 + 1e-12)
        near = points[nearest[untied, :-1]] - points[rows[untied], None]
        exact = np.linalg.svd(near - near.mean(axis=1, keepdims=True))[2][:, 2]
        return _sine(result.normals[rows[untied]], exact)

    def ours() -> object:
        return geometry.local_pca(points, NEIGHBOURS, n_jobs=THREADS)

    return Race(f"normals, {name}", ours, {"small_gicp": theirs}, error)
