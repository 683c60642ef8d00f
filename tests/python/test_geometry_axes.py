"""principal_axes and grouped_axes."""

import dataclasses

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import special_ortho_group

from eigenpca.geometry import PrincipalAxes, grouped_axes, principal_axes

FIELDS = [field.name for field in dataclasses.fields(PrincipalAxes)]
MAP = np.array([4.5e5, 5.4e6, 0.0])


def cloud(n, scales, seed=0):
    turn = special_ortho_group.rvs(len(scales), random_state=seed)
    return np.random.default_rng(seed).normal(size=(n, len(scales))) * scales @ turn, turn


def outline(rng, n=300):
    t = rng.uniform(0, 2 * np.pi, n)
    z = (50 * np.cos(t) + 10j * np.sin(t)) * np.exp(1j * np.radians(27))
    return np.c_[z.real, z.imag] + rng.normal(0, 0.5, (n, 2))


@pytest.mark.parametrize("scales", [[5, 1], [5, 2, 1]])
@pytest.mark.parametrize("n", [4, 37, 300, 5000])
def test_every_field_matches_numpy(n, scales):
    points = cloud(n, scales)[0] + 7
    r = principal_axes(points)
    centred = points - points.mean(axis=0)
    _, singular, axes = np.linalg.svd(centred, full_matrices=False)
    values = singular**2 / (n - 1)
    along = centred @ r.axes.T
    assert_allclose(r.mean, points.mean(axis=0), rtol=1e-13)
    assert_allclose(r.eigenvalues, values, rtol=1e-10)
    assert_allclose(np.abs(r.axes @ axes.T), np.eye(len(scales)), atol=1e-10)
    assert np.linalg.det(r.axes) == pytest.approx(1)
    assert_array_equal(r.direction, r.axes[0])
    assert r.direction[0] > 0
    assert r.eigenvalue == r.eigenvalues[0]
    assert r.angle == pytest.approx(np.degrees(np.arctan2(axes[0, 1], axes[0, 0])) % 180)
    assert_allclose(r.projections, along[:, 0], atol=1e-12)
    assert_allclose(r.residuals, np.linalg.norm(along[:, 1:], axis=1), atol=1e-12)
    assert_allclose(r.extents, np.ptp(along, axis=0))
    assert r.span_minmax == r.extents[0]
    assert r.span_3sigma == pytest.approx(6 * values[0] ** 0.5)
    assert r.span(1.5) == pytest.approx(3 * values[0] ** 0.5)
    assert r.span_percentile == pytest.approx(np.ptp(np.percentile(along[:, 0], [1, 99])))
    assert r.eigenvalue_ratio == pytest.approx(values[0] / values[1])
    assert r.axis_ratio == pytest.approx((values[1] / values[0]) ** 0.5)
    assert r.inliers.dtype == bool
    assert r.inliers.all()
    corners = (r.box - r.mean) @ r.axes.T
    assert len(np.unique(corners.round(6), axis=0)) == 2 ** len(scales)
    assert_allclose(corners.min(axis=0), along.min(axis=0))
    assert_allclose(corners.max(axis=0), along.max(axis=0))
    ring = (r.ellipse(2) - r.mean) @ r.axes.T
    assert_allclose((ring**2 / values).sum(axis=1), 4)
    assert_array_equal(ring[0], ring[-1])


def test_an_ellipse_outline_and_the_error_of_its_angle():
    rng = np.random.default_rng(1)
    results = [principal_axes(outline(rng)) for _ in range(400)]
    angles = [r.angle for r in results]
    assert np.mean(angles) == pytest.approx(27, abs=0.1)
    assert np.mean([r.span_minmax for r in results]) == pytest.approx(102, abs=1)
    assert np.mean([r.span_3sigma for r in results]) == pytest.approx(212, abs=2)
    assert np.mean([r.angle_error for r in results]) == pytest.approx(np.std(angles), rel=0.1)


@pytest.mark.parametrize(
    ("ratio", "grade"),
    [(1, "undefined"), (1.49, "undefined"), (1.51, "usable"), (2.99, "usable"), (3.01, "reliable")],
)
def test_reliability(ratio, grade):
    t = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    r = principal_axes(np.c_[ratio**0.5 * np.cos(t), np.sin(t)])
    assert r.reliability == grade
    assert np.isnan(r.angle) == (grade == "undefined")
    assert 0 <= r.angle_error <= 90


@pytest.mark.parametrize("offset", [0, 1])
@pytest.mark.parametrize("scales", [[3, 0], [3, 0, 0], [3, 1, 0]])
@pytest.mark.parametrize("seed", range(5))
def test_flat_clouds_have_zero_spans(scales, offset, seed):
    points, turn = cloud(200, scales, seed)
    r = principal_axes(points + offset * MAP[: len(scales)])
    flat = np.array(scales) == 0
    assert_array_equal(r.eigenvalues == 0, flat)
    assert_array_equal(r.extents == 0, flat)
    assert_allclose(r.axes[flat] @ turn[~flat].T, 0, atol=1e-9)
    assert_allclose(r.axes @ r.axes.T, np.eye(len(scales)), atol=1e-14)
    assert (r.eigenvalue_ratio == np.inf) == flat[1]


def test_tiny_eigenvalues_keep_their_digits():
    points, _ = cloud(500, [1, 1e-4, 1e-5])
    _, singular, axes = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    r = principal_axes(points)
    assert_allclose(r.eigenvalues, singular**2 / 499, rtol=1e-9)
    assert_allclose(np.abs(r.axes @ axes.T), np.eye(3), atol=1e-10)


@pytest.mark.parametrize("robust", [None, "trim", "mcd", "pursuit"])
@pytest.mark.parametrize("value", [0, 0.1, 1e300])
def test_repeated_points(robust, value):
    r = principal_axes(np.full((30, 3), value), robust=robust)
    assert_array_equal(r.mean, value)
    assert_array_equal(r.axes, np.eye(3))
    assert (r.span_minmax, r.span_3sigma, r.reliability) == (0, 0, "undefined")
    assert r.inliers.all()


@pytest.mark.parametrize("unit", [1e-300, 1e-150, 1e150, 1e300])
def test_units_do_not_matter(unit):
    points, _ = cloud(100, [5, 2, 1])
    r, scaled = principal_axes(points), principal_axes(points * unit)
    assert_allclose(scaled.axes, r.axes, atol=1e-13)
    assert scaled.span_3sigma / unit == pytest.approx(r.span_3sigma)
    assert scaled.angle_error == pytest.approx(r.angle_error)


def test_a_small_patch_in_map_coordinates():
    far = cloud(200, [0.05, 0.03, 0.001])[0] + MAP
    assert_allclose(principal_axes(far).axes, principal_axes(far - MAP).axes, atol=1e-14)


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        lambda x: np.repeat(x[::-1], 2, axis=1)[::-1, ::2],
        *(lambda x, t=t: x.astype(t) for t in ["f2", "f4", ">f8", "i2", "i8", object]),
    ],
)
def test_any_layout_or_type_gives_the_same_bits(form):
    points = cloud(90, [50, 20, 9])[0].round()
    for name in FIELDS:
        assert_array_equal(*(getattr(principal_axes(x), name) for x in (form(points), points)))


@pytest.mark.parametrize("robust", [None, "trim", "mcd", "pursuit"])
def test_points_with_nan_keep_their_place(robust):
    points, _ = cloud(60, [5, 1])
    points[[0, 17], [1, 0]] = np.nan
    kept = ~np.isnan(points).any(axis=1)
    r, clean = principal_axes(points, robust=robust), principal_axes(points[kept], robust=robust)
    assert_array_equal(r.axes, clean.axes)
    assert_array_equal(r.projections[kept], clean.projections)
    assert_array_equal(r.inliers[kept], clean.inliers)
    assert np.isnan(r.residuals[~kept]).all()
    assert not r.inliers[~kept].any()


def test_orientation():
    assert_array_equal(principal_axes([[1, 5], [1, 2], [1, -4]]).axes, [[0, 1], [-1, 0]])
    assert principal_axes([[3, 1], [-2, 1]], orient=[-1, 0]).angle == 0
    points, _ = cloud(50, [5, 2, 1])
    r = principal_axes(points, orient=-principal_axes(points).direction)
    assert_array_equal(r.direction, -principal_axes(points).direction)
    assert np.linalg.det(r.axes) == pytest.approx(1)


@pytest.mark.parametrize("d", [2, 3])
def test_skew_turns_with_the_object(d):
    points = np.random.default_rng(2).exponential(size=(400, d)) * [5, 2, 1][:d]
    first = principal_axes(points, orient="skew")
    assert (first.projections**3).sum() > 0
    for turn in special_ortho_group.rvs(d, size=20, random_state=3):
        assert_allclose(
            principal_axes(points @ turn, orient="skew").axes, first.axes @ turn, atol=1e-9
        )


@pytest.mark.parametrize("d", [2, 3])
def test_standardize_reports_in_the_inputs_units(d):
    points = cloud(300, [5, 2, 1][:d])[0] * [1000, 1, 30][:d]
    r = principal_axes(points, standardize=True)
    expected = np.linalg.eigh(np.corrcoef(points.T))[1][:, -1] * points.std(axis=0)
    assert_allclose(r.direction, expected / np.linalg.norm(expected) * np.sign(expected[0]))
    assert_allclose(r.eigenvalues, (points @ r.axes.T).var(axis=0, ddof=1))
    assert r.span_minmax == pytest.approx(np.ptp(points @ r.direction))
    assert np.linalg.det(r.axes) == pytest.approx(1)
    points[:, 0] = 0.1
    assert principal_axes(points, standardize=True).direction[0] == 0


@pytest.mark.parametrize("options", [{}, {"robust": "trim", "orient": "skew"}])
@pytest.mark.parametrize(
    "names", [np.arange(-3, 97), np.arange(100) << 50, np.arange(100, 200).astype(str)]
)
def test_groups_equal_separate_calls(names, options):
    rng = np.random.default_rng(4)
    group = rng.integers(0, 100, 3000)
    points = cloud(3000, [5, 2, 1])[0] + 1e4 * group[:, None]
    points[5] = np.nan
    g = grouped_axes(points, names[group], **options)
    assert_array_equal(g.labels, names)
    assert_array_equal(g.counts, np.bincount(np.delete(group, 5)))
    for i in {*range(0, 100, 11), group[5]}:
        one = principal_axes(points[group == i], **options)
        for name in FIELDS:
            where = group == i if name in ("projections", "residuals", "inliers") else i
            assert_array_equal(getattr(g, name)[where], getattr(one, name))


def test_groups_too_small_for_a_direction():
    g = grouped_axes([[1, 2], [np.nan, 0], [0, 0], [3, 4]], [7, 8, 9, 9])
    assert g.reliability.tolist() == ["undefined", "undefined", "reliable"]
    assert_allclose(g.span_minmax, [0, np.nan, 5])
    assert grouped_axes(np.empty((0, 2)), []).axes.shape == (0, 2, 2)


@pytest.mark.parametrize("sides", [(10, 1, 1), (4, 4, 1), (2, 2, 2), (3, 3)])
def test_tied_axes_follow_the_sides(sides):
    grid = np.stack(np.meshgrid(*(np.linspace(0, side, 9) for side in sides)), axis=-1)
    for turn in special_ortho_group.rvs(len(sides), size=5, random_state=0):
        r = principal_axes(grid @ turn)
        assert_allclose(r.extents, sides, rtol=1e-9)
        assert np.linalg.det(r.axes) == pytest.approx(1)


@pytest.mark.parametrize("kind", ["f4", "f2"])
def test_a_line_is_flat_to_the_precision_of_its_type(kind):
    line = np.outer(np.linspace(-7, 7, 200), [2, 3, 6]) / 7 + [0, 1, -2]
    assert principal_axes(line.astype(kind)).eigenvalue_ratio == np.inf
    assert principal_axes(cloud(50, [1, 1])[0].astype("f4") * np.float32([1e6, 1e-4])).extents.all()


@pytest.mark.parametrize("options", [{}, {"orient": "skew"}, {"robust": "mcd"}, {"robust": "trim"}])
def test_whole_weights_are_repeated_points(options):
    points, _ = cloud(120, [5, 2, 1])
    points[:3] += 40
    counts = np.random.default_rng(0).integers(0, 5, 120)
    r = principal_axes(points, weights=counts, **options)
    expected = principal_axes(points.repeat(counts, axis=0), **options)
    assert not r.inliers[counts == 0].any()
    for name in set(FIELDS) - {"reliability", "inliers"}:
        value = getattr(r, name)
        per_point = name in ("projections", "residuals")
        assert_allclose(
            value.repeat(counts) if per_point else value, getattr(expected, name), atol=1e-10
        )


@pytest.mark.parametrize("unit", [1e-200, 1e-3, 255, 1e200])
def test_intensities_give_the_angle_of_the_image_moments(unit):
    y, x = np.indices((50, 70))
    image = np.exp(-((0.8 * x + 0.6 * y - 40) ** 2) / 300 - (0.8 * y - 0.6 * x) ** 2 / 20)
    moments = cv2.moments(image)
    angle = np.degrees(np.arctan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2)
    pixels = np.stack([x, y], axis=-1)
    r = principal_axes(pixels, weights=image * unit)
    assert r.angle == pytest.approx(angle, abs=1e-9)
    assert r.eigenvalues.sum() == pytest.approx(
        (moments["mu20"] + moments["mu02"]) / moments["m00"], rel=0.01
    )
    assert grouped_axes(pixels, 0 * x, weights=image * unit).angle == r.angle


def test_a_group_without_weight_is_nan():
    g = grouped_axes([[0, 0], [3, 4], [1, 1], [2, 2]], [0, 0, 1, 1], weights=[1, 2, 0, 0])
    assert_allclose(g.span_minmax, [5, np.nan])


def test_results_are_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        principal_axes(np.eye(2)).angle = 0
