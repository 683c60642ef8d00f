"""branches."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import special_ortho_group

from eigenpca.geometry import branches, principal_axes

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


@pytest.mark.parametrize("far", [160, -9999, 1e9, 1e300])
@pytest.mark.parametrize("copies", [1, 100])
def test_strays_are_in_no_part(far, copies):
    points, _ = draw(SHAPES["L"], 2, 400, 1)
    r = branches(np.r_[points, np.full((copies, 2), far)])
    assert (r.labels[800:] == -1).all()
    assert (r.labels[:800] == branches(points).labels).mean() > 0.98


@pytest.mark.parametrize("shape", ["L", "Y", "T", "X"])
def test_thick_arms(shape):
    for seed in range(6):
        points, directions = draw(SHAPES[shape], 2 + seed % 2, 400, seed, noise=4)
        found = np.array([part.direction for part in branches(points).axes])
        assert len(found) == len(directions)
        assert np.abs(found @ directions.T).max(axis=0).min() > np.cos(np.radians(3))
