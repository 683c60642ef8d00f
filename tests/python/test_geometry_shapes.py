"""branches and align."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree
from scipy.stats import special_ortho_group

from eigenpca.geometry import align, branches, principal_axes

# Each arm is (x, y, degrees, length), from its start.
SHAPES = {
    "bar": [(0, 0, 20, 100)],
    "L": [(0, 0, 0, 100), (0, 0, 90, 60)],
    "Y": [(0, 0, 270, 80), (0, 0, 50, 70), (0, 0, 130, 70)],
    "T": [(-50, 0, 0, 100), (0, 0, 90, 70)],
    "X": [(-50, 0, 0, 100), (-25, -43, 60, 100)],
    "V": [(0, 0, 0, 80), (0, 0, 150, 80)],
    "blobs": [(0, 0, 10, 50), (100, 0, 70, 50), (0, 90, 140, 50), (150, 150, 10, 50)],
    "rails": [(0, 0, 0, 100), (0, 20, 0, 100)],
    "dashes": [(0, 0, 0, 60), (120, 0, 0, 60)],
}


def draw(arms, d, count, seed, noise=1.5):
    rng = np.random.default_rng(seed)
    x, y, degrees, length = np.array(arms, dtype=float).T[..., None]
    heading = np.exp(1j * np.radians(degrees))
    z = (x + 1j * y + heading * length * rng.uniform(size=(len(arms), count))).ravel()
    turn = special_ortho_group.rvs(d, random_state=seed)
    points = np.c_[z.real, z.imag] @ turn[:2] + rng.normal(0, noise, (len(z), d))
    return points, np.c_[heading.real, heading.imag] @ turn[:2]


@pytest.mark.parametrize("d", [2, 3])
@pytest.mark.parametrize("count", [100, 400, 3000])
@pytest.mark.parametrize("shape", SHAPES)
def test_shapes_come_apart_into_their_arms(shape, count, d):
    for seed in range(3):
        points, directions = draw(SHAPES[shape], d, count, seed)
        r = branches(points)
        owners = [np.bincount(arm).argmax() for arm in r.labels.reshape(-1, count)]
        assert sorted(owners) == list(range(len(r.axes)))
        for owner, direction in zip(owners, directions, strict=True):
            assert abs(r.axes[owner].direction @ direction) > np.cos(np.radians(3))


def test_an_l_of_pixels_and_of_exact_lines():
    for width in (1, 4, 12):
        image = np.zeros((100, 80), dtype=bool)
        image[:width] = image[:, :width] = True
        r = branches(np.argwhere(image))
        assert_allclose(np.abs([part.direction for part in r.axes]), np.eye(2), atol=0.03)


@pytest.mark.parametrize("n", [2, 5, 30, 2000])
def test_one_blob_stays_whole(n):
    assert len(branches(np.random.default_rng(n).normal(size=(n, 2))).axes) == 1
    assert len(branches(np.ones((n, 3))).axes) == 1


def test_many_blobs():
    arms = [(150 * (i % 5), 150 * (i // 5), 37 * i, 50) for i in range(20)]
    assert np.bincount(branches(draw(arms, 2, 150, 0)[0]).labels).tolist() == [150] * 20


def test_parts_are_ordered_and_keep_the_place_of_nan():
    points, _ = draw(SHAPES["Y"], 2, 200, 0)
    points[9, 0] = np.nan
    r = branches(points)
    assert np.flatnonzero(r.labels < 0).tolist() == [9]
    assert (np.diff(np.bincount(r.labels[r.labels >= 0])) <= 0).all()
    assert_array_equal(r.axes[1].box, principal_axes(points[r.labels == 1]).box)
    assert_array_equal(branches(points * 1e-100).labels, r.labels)
    assert_array_equal(branches(points + 5e6).labels, r.labels)


def wedge(d, seed, n=1500):
    return np.random.default_rng(seed).dirichlet(np.ones(d + 1), n)[:, :d] * [9, 4, 2][:d]


@pytest.mark.parametrize("d", [2, 3])
def test_align_recovers_random_poses(d):
    source = wedge(d, 0)
    rng = np.random.default_rng(1)
    for turn in special_ortho_group.rvs(d, size=40, random_state=2):
        shift = rng.normal(0, 1e3, d)
        r = align(source, rng.permutation(source @ turn.T + shift))
        assert_allclose(r.transform, np.r_[np.c_[turn, shift], [np.eye(d + 1)[d]]], atol=1e-9)
        assert r.rmse < 1e-9
        assert not r.ambiguous


@pytest.mark.parametrize("d", [2, 3])
def test_align_of_another_sample_and_of_a_mirror_image(d):
    source, target = wedge(d, 0), wedge(d, 1, 4000)
    r = align(source, target)
    assert_allclose(r.transform[:d, :d], np.eye(d), atol=0.1)
    moved = source @ r.transform[:d, :d].T + r.transform[:d, d]
    assert r.rmse == pytest.approx(np.sqrt(np.mean(KDTree(target).query(moved)[0] ** 2)))
    assert np.linalg.det(align(source, source[:, ::-1]).transform) == pytest.approx(1)


def test_symmetry_is_ambiguous():
    t = np.linspace(0, 2 * np.pi, 300, endpoint=False)
    trefoil = (2 + np.cos(3 * t))[:, None] * np.c_[np.cos(t), np.sin(t)]
    box = np.random.default_rng(0).uniform(size=(2000, 3)) * [5, 3, 1]
    for shape in (trefoil, box, np.indices((9, 4)).reshape(2, -1).T, np.ones((4, 3))):
        r = align(shape, shape @ special_ortho_group.rvs(shape.shape[1], random_state=1))
        assert r.ambiguous
        assert np.isfinite(r.transform).all()
