"""bounding_box."""

import cv2
import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from scipy.spatial import ConvexHull
from scipy.stats import special_ortho_group

from eigenpca.geometry import bounding_box


def make(kind, d, n):
    rng = np.random.default_rng(n)
    normal = rng.normal(size=(n, d))
    points = {
        "normal": normal * [3, 2, 1][:d],
        "ties": normal.round(),
        "heavy": rng.standard_t(2, (n, d)),
        "simplex": rng.dirichlet(np.ones(d + 1), n)[:, :d],
        "plate": rng.uniform(size=(n, d)) * [9, 1e-3, 7][:d],
        "shell": normal / np.linalg.norm(normal, axis=1, keepdims=True) * [2, 1, 1][:d],
    }[kind]
    return points @ special_ortho_group.rvs(d, random_state=n)


KINDS = ["normal", "ties", "heavy", "simplex", "plate", "shell"]


def assert_fits(box, points):
    along = (points - box.center) @ box.axes.T
    tolerance = 1e-13 * np.abs(points).max()
    assert_allclose(along.max(axis=0), box.extents / 2, atol=tolerance)
    assert_allclose(along.min(axis=0), -box.extents / 2, atol=tolerance)
    assert_allclose(
        np.abs((box.corners - box.center) @ box.axes.T) - box.extents / 2, 0, atol=tolerance
    )
    assert np.linalg.det(box.axes) == pytest.approx(1)
    assert box.volume == pytest.approx(box.extents.prod())


def least_area(points):
    corners = points[ConvexHull(points).vertices] @ [1, 1j]
    edges = corners - np.roll(corners, 1)
    turned = corners * (np.abs(edges) / edges)[:, None]
    return (np.ptp(turned.real, axis=1) * np.ptp(turned.imag, axis=1)).min()


@pytest.mark.parametrize("n", [8, 200, 1500])
@pytest.mark.parametrize("kind", KINDS)
def test_the_rectangle_is_exact(kind, n):
    points = make(kind, 2, n)
    box = bounding_box(points)
    assert_fits(box, points)
    assert box.volume == pytest.approx(least_area(points), rel=1e-10)
    assert box.volume == pytest.approx(np.prod(cv2.minAreaRect(points.astype("f4"))[1]), rel=2e-3)


@pytest.mark.parametrize("n", [9, 300, 9000])
@pytest.mark.parametrize("kind", KINDS)
def test_the_box_is_as_small_as_that_of_trimesh(kind, n):
    points = make(kind, 3, 500 if (kind, n) == ("shell", 9000) else n)
    box = bounding_box(points)
    assert_fits(box, points)
    assert (np.diff(box.extents) <= 0).all()
    assert box.volume < 1.01 * trimesh.bounds.oriented_bounds(points)[1].prod()


def test_one_axis_is_held_to_up():
    points = make("simplex", 3, 3000)
    turn = special_ortho_group.rvs(3, random_state=0)
    box = bounding_box(points, up=5 * turn[2])
    assert_fits(box, points)
    assert_allclose(box.axes[2], turn[2], atol=1e-15)
    assert box.extents[:2].prod() == pytest.approx(least_area(points @ turn[:2].T))
    flat = bounding_box(points[:, :2], up=[0, 1])
    assert_allclose(flat.axes, np.eye(2))
    assert_allclose(flat.extents, np.ptp(points[:, :2], axis=0))


@pytest.mark.parametrize("offset", [0, 5.4e6])
@pytest.mark.parametrize("sides", [(0, 0, 0), (5, 0, 0), (5, 3, 0), (5, 3, 0.01), (5, 0), (0, 0)])
def test_degenerate_clouds_and_map_coordinates(sides, offset):
    d = len(sides)
    grid = np.indices((4,) * d).reshape(d, -1).T / 3 * sides
    points = grid @ special_ortho_group.rvs(d, random_state=1) + offset
    box = bounding_box(np.r_[points, [[np.nan] * d]])
    assert_fits(box, points)
    assert_allclose(box.extents, sides, rtol=1e-6)
    assert bounding_box(points[:1]).center.tolist() == points[0].tolist()
