"""local_pca and direction_field, against a brute-force search."""

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from eigenpca.geometry import direction_field, local_pca


def make(kind, d, n=900):
    rng = np.random.default_rng(d)
    points = rng.normal(size=(n, d))
    if kind == "ties":
        points = (points * 3).round()
    elif kind == "uneven":
        points *= 10 ** rng.uniform(-5, 2, (n, 1))
    elif kind == "heaps":
        points[: n // 2] = points[rng.integers(0, 3, n // 2)]
    elif kind == "stray":
        points[:5] *= 1e9
    return rng.permutation(points)


def covariances(points, k=None, radius=None, weighted=False):
    squares = cdist(points, points, "sqeuclidean")
    if radius is None:
        nearest = np.argsort(squares, axis=1, kind="stable")[:, :k]
        squares = np.take_along_axis(squares, nearest, axis=1)
        weights, width = np.ones(squares.shape), np.maximum(squares[:, -1:], 1e-300)
    else:
        nearest, weights, width = None, 1.0 * (squares <= radius**2), radius**2
    if weighted:
        weights *= np.exp(-2 * squares / width)
    offsets = points[nearest] - points[:, None]
    total = weights.sum(axis=1, keepdims=True)
    offsets -= (weights[:, None] @ offsets) / total[:, None]
    divisor = np.maximum(total - (weights**2).sum(axis=1, keepdims=True) / total, 1e-300)
    return (offsets.transpose(0, 2, 1) * (weights / divisor)[:, None]) @ offsets


@pytest.mark.parametrize("d", [2, 3])
@pytest.mark.parametrize("kind", ["normal", "ties", "uneven", "heaps", "stray"])
@pytest.mark.parametrize(
    "options",
    [
        {"k": 3},
        {"k": 20},
        {"k": 40, "weighted": True},
        {"k": 150},
        {"radius": 1.0},
        {"radius": 2.0, "weighted": True},
    ],
    ids=str,
)
def test_neighbourhoods_are_exact(kind, d, options):
    points = make(kind, d, 900 if "k" in options else 400)
    r = local_pca(points, **options)
    expected = covariances(points, **options)
    values = np.linalg.eigvalsh(expected)[:, ::-1]
    scale = np.maximum(values[:, :1], 1e-300)
    assert_allclose(r.eigenvalues / scale, values / scale, atol=1e-11)
    assert r.valid[values[:, d - 2] > 1e-12 * scale[:, 0]].all()
    assert not r.valid[values[:, d - 2] < 1e-15 * scale[:, 0]].any()
    assert_array_equal(np.isnan(r.normals).any(axis=1), ~r.valid)
    for vectors, value in ((r.directions, values[:, :1]), (r.normals, values[:, -1:])):
        residual = (expected @ vectors[..., None])[..., 0] - value * vectors
        assert_allclose((residual / scale)[r.valid], 0, atol=1e-11)
        assert_allclose(np.linalg.norm(vectors[r.valid], axis=1), 1)


@pytest.mark.parametrize("d", [2, 3])
def test_features_and_signs(d):
    r = local_pca(make("normal", d))
    first, second, third = np.pad(r.eigenvalues, [(0, 0), (0, 3 - d)]).T
    assert_allclose(r.curvature, r.eigenvalues[:, -1] / (first + second + third))
    assert_allclose(r.linearity, (first - second) / first)
    assert_allclose(r.planarity, (second - third) / first)
    assert (r.directions[:, 0] >= 0).all()
    assert_array_equal(r.normals.max(axis=1), np.abs(r.normals).max(axis=1))


def test_normals_face_the_viewpoint():
    sphere = make("normal", 3, 3000)
    sphere /= np.linalg.norm(sphere, axis=1, keepdims=True)
    normals = local_pca(40 * sphere + 100, viewpoint=[100, 100, 100]).normals
    assert (normals * sphere).sum(axis=1).max() < -0.99


def test_neither_offset_nor_units_nor_threads_matter():
    offset = np.array([4.5e5, 5.4e6, 0])
    far = make("normal", 3, 6000) * [0.05, 0.05, 0.001] + offset
    r = local_pca(far - offset, n_jobs=1)
    assert_array_equal(local_pca(far - offset, n_jobs=3).normals, r.normals)
    for moved in (far, (far - offset) * 1e-200, (far - offset) * 1e200):
        assert_allclose(local_pca(moved).normals, r.normals, atol=1e-12)


def test_no_normal_is_made_up():
    grid = np.indices((6, 6, 6)).reshape(3, -1).T
    assert not local_pca(grid, radius=0.5).valid.any()
    assert local_pca(grid, radius=1).valid.all()
    direction = np.array([2, 3, 6]) / 7
    line = local_pca(np.outer(np.arange(99) / 10, direction) + 5e6)
    assert not line.valid.any()
    assert np.isnan(line.normals).all()
    assert_allclose(line.directions @ direction, 1)


def test_a_nearly_collinear_strip_has_the_right_normal():
    turn = np.linalg.qr(make("normal", 3, 3))[0]
    strip = make("normal", 3, 30) * [1, 1e-4, 1e-7] @ turn
    assert_allclose(np.abs(local_pca(strip, 30).normals @ turn[2]), 1, atol=1e-6)


@pytest.mark.parametrize("options", [{"k": 20}, {"radius": 0.3}], ids=str)
def test_half_a_million_duplicates(options):
    points = np.zeros((502_000, 3))
    points[:2000] = make("normal", 3, 2000)
    r = local_pca(points, **options)
    assert (r.valid[2000:] == ("radius" in options)).all()
    far = np.flatnonzero(np.linalg.norm(points, axis=1) > 2)
    assert_allclose(
        r.eigenvalues[far], local_pca(points[:2020], **options).eigenvalues[far], atol=1e-14
    )


def test_points_with_nan_keep_their_place():
    points = make("normal", 3)
    points[::7, 1] = np.nan
    kept = ~np.isnan(points[:, 1])
    r = local_pca(points)
    assert_array_equal(r.valid, kept)
    assert_array_equal(r.normals[kept], local_pca(points[kept]).normals)
    assert np.isnan(r.curvature[~kept]).all()
    assert_array_equal(np.isnan(direction_field(points)[:, 0]), ~kept)


@pytest.mark.parametrize("d", [2, 3])
def test_the_field_follows_a_ring_and_is_smoother_than_its_input(d):
    rng = np.random.default_rng(0)
    t = rng.uniform(0, 2 * np.pi, 1000)
    ring = np.c_[np.cos(t), np.sin(t), 0 * t][:, :d] + rng.normal(0, 0.012, (1000, d))
    tangent = np.c_[-np.sin(t), np.cos(t), 0 * t][:, :d]
    field = direction_field(ring)
    smooth, raw = (
        np.degrees(np.arccos(np.abs((v * tangent).sum(axis=1)).clip(max=1)))
        for v in (field, local_pca(ring).directions)
    )
    assert smooth.mean() < 0.9 * raw.mean()
    # Where the tangent is vertical, neighbouring directions have opposite signs.
    assert np.median(smooth[np.abs(tangent[:, 0]) < 0.2]) < 6
    turn = np.linalg.qr(rng.normal(size=(d, d)))[0]
    assert_allclose(np.abs((direction_field(ring @ turn) * (field @ turn)).sum(axis=1)), 1)


@pytest.mark.parametrize("d", [2, 3])
@pytest.mark.parametrize("kind", ["normal", "ties", "uneven", "heaps"])
@pytest.mark.parametrize(
    "options",
    [
        {"k": 9},
        {"radius": 1.0},
        {"radius": 1.0, "max_neighbours": 7},
        {"radius": 1e9, "max_neighbours": 40},
        {"radius": 0.5, "max_neighbours": 800},
    ],
    ids=str,
)
def test_neighbourhoods_at_other_places_are_exact(kind, d, options):
    points = make(kind, d)
    rng = np.random.default_rng(0)
    places = np.r_[points[:40], rng.normal(0, 2, (60, d)).round(), rng.normal(0, 1e3, (5, d))]
    r = local_pca(points, at=places, **options)
    most = options.get("k", options.get("max_neighbours"))
    for i, squares in enumerate(cdist(places, points, "sqeuclidean")):
        nearest = np.argsort(squares, kind="stable")[:most]
        near = points[nearest[squares[nearest] <= options.get("radius", np.inf) ** 2]]
        assert r.counts[i] == len(near)
        values = (
            np.linalg.eigvalsh(np.cov((near - near[0]).T))[::-1] if len(near) > 1 else np.zeros(d)
        )
        assert_allclose(r.eigenvalues[i], values, atol=1e-11 * values[0])
    assert_array_equal(local_pca(points, **options).counts[:40], r.counts[:40])


def test_no_places_and_places_with_nan():
    points = make("normal", 3)
    assert local_pca(points, at=np.empty((0, 3))).normals.shape == (0, 3)
    assert local_pca(points, at=[[np.nan, 0, 0], [0, 0, 0]]).counts.tolist() == [0, 20]
    assert not local_pca(points, at=[[np.nan, 0, 0]], orient="consistent").valid.any()


@pytest.mark.parametrize("offset", [0, -5, 1000])
@pytest.mark.parametrize(
    "options", [{}, {"radius": 0.5, "weighted": True}, {"orient": "consistent"}], ids=str
)
def test_rounding_to_float32_makes_no_normal(offset, options):
    line = np.outer(np.arange(300) / 30, [2, 3, 6]) / 7 + offset
    assert not local_pca(line.astype("f4"), **options).valid.any()
    sheet = make("normal", 3) * [0.1, 0.1, 0] + offset
    assert local_pca(sheet.astype("f4"), k=20).valid.all()


SOLIDS = {
    "torus": trimesh.creation.torus(2, 0.6),
    "capsule": trimesh.creation.capsule(3, 1),
    "cube": trimesh.creation.box([1, 1, 1]),
    "plate": trimesh.creation.box([1, 1, 0.08]),
}


@pytest.mark.parametrize("name", SOLIDS)
def test_consistent_normals_point_outward(name):
    points, faces = trimesh.sample.sample_surface(SOLIDS[name], 4000, seed=0)
    outward = SOLIDS[name].face_normals[faces]
    twice = np.r_[points, 30 - points, points[:2000]]
    r = local_pca(twice, orient="consistent", n_jobs=1)
    assert ((r.normals * np.r_[outward, -outward, outward[:2000]]).sum(axis=1) > 0).mean() > 0.995
    assert_array_equal(local_pca(twice, orient="consistent", n_jobs=3).normals, r.normals)
    few = local_pca(points, at=points[:50], orient="consistent").normals
    assert ((few * outward[:50]).sum(axis=1) > 0).all()


def test_normals_of_a_curve_of_open_ground_and_along_a_vector():
    t = np.random.default_rng(0).uniform(0, 2 * np.pi, 500)
    ring = np.c_[np.cos(t), np.sin(t)]
    assert ((local_pca(ring, orient="consistent").normals * ring).sum(axis=1) > 0.99).all()
    assert (local_pca(ring, orient=[-1, 2]).normals @ [-1, 2] >= 0).all()
    ground = make("normal", 3) * [1, 1, 0.001]
    assert (local_pca(ground, orient="consistent").normals[:, 2] > 0.9).all()
