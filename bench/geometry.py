"""Point cloud geometry against NumPy, SciPy, scikit-learn, OpenCV, trimesh, small_gicp and Open3D.

Open3D is raced if it is installed. Real scans are added from the environment: EIGENPCA_BENCH_SCAN
is an (n, 3) .npy file, and EIGENPCA_BENCH_PAIR an .npz file of `source`, `target` and their motion
`T_target_source`.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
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


def scaling_races(sizes: tuple[int, ...] = (10**4, 10**5, 10**6, 10**7)) -> Iterator[Race]:
    """Boxes, ICP and oriented normals as the cloud grows. A peer drops out once it takes long."""
    rng = np.random.default_rng(0)
    for n in sizes:
        yield _rectangle_race(rng, n)
        yield _box_race(rng, n)
        yield _icp_race(f"two samplings of {n:,} points", *_scan_pair(rng, n))
        if n <= 10**6:  # ten million take most of a minute over the rounds
            yield _orientation_race(rng, max(n, 20_000))
            yield _places_race(rng, n)
    if path := os.environ.get("EIGENPCA_BENCH_PAIR"):
        pair = np.load(path)
        clouds = (pair[name].astype(np.float64) for name in ("source", "target", "T_target_source"))
        yield _icp_race(Path(path).name, *clouds)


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

    name = "align by frames alone, 20,000 × 3"
    return Race(
        name,
        lambda: geometry.align(source, target, refine=False),
        {"NumPy and SciPy": theirs},
        error,
    )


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


def _rectangle_race(rng: np.random.Generator, n: int) -> Race:
    import cv2

    points = (rng.uniform(size=(n, 2)) @ [[300, 150], [-20, 40]]).astype(np.float32)

    def error(result: Any) -> float:
        return float(abs(result.volume / np.prod(cv2.minAreaRect(points)[1]) - 1))

    peers: dict[str, Any] = {"OpenCV": lambda: cv2.minAreaRect(points)}
    return Race(f"bounding_box, {n:,} × 2", lambda: geometry.bounding_box(points), peers, error)


def _box_race(rng: np.random.Generator, n: int) -> Race:
    trimesh = import_module("trimesh")
    points = Rotation.from_rotvec([1.0, -2.0, 0.5]).apply(rng.uniform(size=(n, 3)) * [5, 3, 1])

    def theirs() -> Any:
        return trimesh.bounds.oriented_bounds(points)

    def error(result: Any) -> float:
        """How far our volume lies above theirs."""
        return max(float(result.volume / theirs()[1].prod() - 1), 0.0)

    race = Race(f"bounding_box, {n:,} × 3", lambda: geometry.bounding_box(points), {})
    return replace(race, peers={"trimesh": theirs}, error=error) if n <= 10**6 else race


def _scan_pair(rng: np.random.Generator, n: int) -> tuple[Array, Array, Array]:
    """Two samplings of rolling ground, and a motion small enough for a peer that needs a start."""
    x, y = rng.uniform(0, 1, (2, 2, n)) * [[[40]], [[25]]]
    height = 2 * np.sin(x**2 / 150) * np.cos(y / 4) + y**2 / 200
    source, target = np.stack([x, y, rng.normal(height, 0.01)], axis=-1)
    motion = np.eye(4)
    motion[:3] = np.c_[Rotation.from_rotvec([0.01, 0, 0.02]).as_matrix(), [0.3, -0.2, 0.1]]
    return source, target @ motion[:3, :3].T + motion[:3, 3], motion


def _icp_race(name: str, source: Array, target: Array, motion: Array) -> Race:
    import small_gicp

    def error(result: Any) -> float:
        """In degrees."""
        turn = Rotation.from_matrix(result.transform[:3, :3] @ motion[:3, :3].T)
        return float(np.degrees(turn.magnitude()))

    def ours() -> object:
        return geometry.align(source, target, n_jobs=THREADS)

    peers: dict[str, Any] = {
        "small_gicp, from a good start": lambda: small_gicp.align(
            target, source, num_threads=THREADS
        )
    }
    return Race(f"align, {name}", ours, peers, error)


def _torus(rng: np.random.Generator, n: int) -> tuple[Array, Array]:
    """Points and their outward normals."""
    around, over = rng.uniform(0, 2 * np.pi, (2, n, 1))
    spoke = np.hstack([np.cos(around), np.sin(around), 0 * around])
    normals = spoke * np.cos(over) + np.sin(over) * [0, 0, 1]
    return 2 * spoke + 0.6 * normals, normals


def _orientation_race(rng: np.random.Generator, n: int) -> Race:
    points, outward = _torus(rng, n)

    def theirs() -> object:
        open3d = import_module("open3d")
        cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points))
        cloud.estimate_normals(open3d.geometry.KDTreeSearchParamKNN(NEIGHBOURS))
        cloud.orient_normals_consistent_tangent_plane(NEIGHBOURS)
        return cloud

    def error(result: Any) -> float:
        """The share that points inward."""
        return float(((result.normals * outward).sum(axis=1) <= 0).mean())

    def ours() -> object:
        return geometry.local_pca(points, NEIGHBOURS, orient="consistent", n_jobs=THREADS)

    peers: dict[str, Any] = {"Open3D": theirs} if n <= 20_000 and find_spec("open3d") else {}
    return Race(f"consistent normals, a torus of {n:,} points", ours, peers, error)


def _places_race(rng: np.random.Generator, n: int) -> Race:
    points, places = _torus(rng, n)[0], _torus(rng, n)[0]
    radius = (300 / n) ** 0.5  # holds about as many points as the cap

    def ours() -> object:
        return geometry.local_pca(
            points, at=places, radius=radius, max_neighbours=NEIGHBOURS, n_jobs=THREADS
        )

    peers: dict[str, Any] = {
        "our own, without them": lambda: geometry.local_pca(points, NEIGHBOURS, n_jobs=THREADS)
    }
    return Race(f"normals with at and max_neighbours, {n:,} points", ours, peers)
