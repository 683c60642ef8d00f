"""What the point cloud plots draw."""

import itertools

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from eigenpca.geometry import bounding_box, direction_field, principal_axes
from eigenpca.plot import _geometry as plot


def stage(d):
    points = np.random.default_rng(0).normal(size=(200, d)) * [9, 1, 1][:d]
    points[:4, 1] += 30
    points[4] = np.nan
    return points, Figure().add_subplot(projection="3d" if d == 3 else None)


def drawn(line):
    return np.transpose(line.get_data_3d() if hasattr(line, "get_data_3d") else line.get_data())


@pytest.mark.parametrize("d", [2, 3])
def test_axes(d):
    points, ax = stage(d)
    r = principal_axes(points, robust="pursuit")
    assert plot.axes(points, r, ax=ax) is ax
    lines = {line.get_label(): drawn(line) for line in ax.lines}
    assert_allclose(lines["points"], points[r.inliers])
    assert_allclose(lines["outliers"][:4], points[:4])
    assert_allclose(np.diff(lines["main axis"], axis=0)[0], r.span_minmax * r.direction)
    assert_allclose(lines["3σ ellipse"], r.ellipse(3))
    assert ax.get_aspect() in (1, "equal")
    ax.figure.draw_without_rendering()
    with pytest.raises(ValueError, match="result is for shape"):
        plot.axes(points[1:], r, ax=ax)


@pytest.mark.parametrize("d", [2, 3])
def test_direction_field(d):
    points, ax = stage(d)
    field = direction_field(points)
    assert plot.direction_field(points, field, ax=ax, cells=10) is ax
    start, end, _ = drawn(ax.lines[1]).reshape(-1, 3, d).transpose(1, 0, 2)
    assert 10 <= len(start) <= 50
    rows = np.nanargmin(np.linalg.norm(points[:, None] - (start + end) / 2, axis=2), axis=0)
    assert_allclose((end - start) / np.linalg.norm(end - start, axis=1)[:, None], field[rows])


@pytest.mark.parametrize("d", [2, 3])
def test_axes_draw_every_edge_of_a_box(d):
    points = np.random.default_rng(0).normal(size=(8, 5, d)) * [5, 2, 1][:d]
    fit, box = principal_axes(points), bounding_box(points)
    for ax, corners in [
        (plot.axes(points, fit, box=True), fit.box),
        (plot.axes(points, fit, box=box), box.corners),
        (plot.axes(points, box), box.corners),
    ]:
        (line,) = (line for line in ax.lines if line.get_label() == "box")
        path = np.transpose(line.get_data_3d() if d == 3 else line.get_data())
        visited = [corners.tolist().index(corner) for corner in path.tolist()]
        assert len(set(map(frozenset, itertools.pairwise(visited)))) == d * 2 ** (d - 1)
