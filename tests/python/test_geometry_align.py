"""align."""

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree
from scipy.stats import special_ortho_group

from eigenpca.geometry import align


def wedge(d, seed, n=1500):
    return np.random.default_rng(seed).dirichlet(np.ones(d + 1), n)[:, :d] * [9, 4, 2][:d]


@pytest.mark.parametrize("d", [2, 3])
@pytest.mark.parametrize("refine", [True, False])
def test_align_recovers_random_poses(d, refine):
    source = wedge(d, 0)
    rng = np.random.default_rng(1)
    for turn in special_ortho_group.rvs(d, size=8, random_state=2):
        shift = rng.normal(0, 1e3, d)
        r = align(source, rng.permutation(source @ turn.T + shift), refine=refine)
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


def lump(d, seed, n=2500):
    """Points on a closed curve or surface that has no symmetry."""
    rays = np.random.default_rng(seed).normal(size=(n, d))
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    bumps = special_ortho_group.rvs(d, size=6, random_state=0)[:, 0]
    return rays * (1 + np.exp(6 * (rays @ bumps.T - 1)) @ np.linspace(0.1, 0.6, 6))[:, None]


def degrees_off(result, turn):
    d = len(turn)
    return np.degrees(np.linalg.norm(result.transform[:d, :d] - turn) / 2**0.5)


@pytest.mark.parametrize("d", [2, 3])
@pytest.mark.parametrize("stretch", [1, 2])
@pytest.mark.parametrize("seed", range(4))
def test_two_samplings_with_a_tenth_cut_away(d, stretch, seed):
    clouds = [lump(d, seed + k) * [stretch, 1, 1][:d] for k in (0, 10)]
    turn = special_ortho_group.rvs(d, random_state=seed)
    heights = clouds[seed % 2] @ turn[0]
    clouds[seed % 2] = clouds[seed % 2][heights < np.quantile(heights, 0.9)]
    r = align(clouds[0], clouds[1] @ turn.T + 5e6)
    assert degrees_off(r, turn) < 0.2
    assert_allclose(r.transform[:d, d], 5e6, rtol=0, atol=0.01)
    assert not r.ambiguous


def test_part_of_the_source_strays_and_threads():
    source, target = lump(3, 0), lump(3, 1)
    turn = special_ortho_group.rvs(3, random_state=4)
    target = target[target[:, 0] < 0.4] @ turn.T
    source[:50], target[:50] = -9999, 3.4e38
    r = align(source, target, overlap=0.6, n_jobs=1)
    assert degrees_off(r, turn) < 0.5
    gaps = KDTree(target).query(source @ r.transform[:3, :3].T + r.transform[:3, 3])[0]
    assert r.rmse == pytest.approx(np.sqrt(np.mean(np.sort(gaps)[:1500] ** 2)))
    assert_array_equal(align(source, target, overlap=0.6, n_jobs=3).transform, r.transform)


def test_two_samplings_of_a_solid():
    turn = special_ortho_group.rvs(3, random_state=5)
    assert degrees_off(align(wedge(3, 0, 15_000), wedge(3, 1, 15_000) @ turn.T), turn) < 0.5


@pytest.mark.parametrize(
    "mesh",
    [trimesh.creation.box([3, 2, 1]), trimesh.creation.cylinder(1, 4), trimesh.creation.cone(1, 3)],
)
def test_a_symmetric_surface_is_ambiguous(mesh):
    source, target = (trimesh.sample.sample_surface(mesh, 2000, seed=seed)[0] for seed in (0, 1))
    assert align(source, target).ambiguous
    assert align(source, source + 1).ambiguous


def test_a_poor_fit_and_degenerate_clouds_are_ambiguous():
    assert align(lump(3, 0), lump(3, 1) * [1.5, 1, 0.7]).ambiguous
    line = np.outer(np.arange(50) ** 2, [1, 2, 3])
    for source, target in [(line, line[:, ::-1]), (line[:2], line), (line, np.ones((3, 3)))]:
        r = align(source, target)
        assert r.ambiguous
        assert np.linalg.det(r.transform) == pytest.approx(1)
    assert align(line, line[:, ::-1]).rmse < 1e-9


def test_a_flat_shape_in_space():
    source, target = (np.pad(lump(2, seed), [(0, 0), (0, 1)]) for seed in (0, 1))
    turn = special_ortho_group.rvs(3, random_state=6)
    assert degrees_off(align(source, target @ turn.T), turn) < 0.2
