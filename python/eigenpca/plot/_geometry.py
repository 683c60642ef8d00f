"""Plots of point clouds. 3-D points get 3-D axes; on 2-D axes they are seen from above."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .._arrays import Array
from ..geometry import BoundingBox, PrincipalAxes
from ..geometry._inputs import as_count, as_flag, as_points
from ._canvas import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def axes(
    points: ArrayLike,
    result: PrincipalAxes | BoundingBox,
    *,
    box: bool | BoundingBox = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw points with their outliers, the main axis at its min-max span, and the 3σ ellipse.

    Parameters
    ----------
    points : (..., 2) or (..., 3) array
    result : PrincipalAxes or BoundingBox
        What `principal_axes` returned for those points. A `BoundingBox` draws only that box.
    box : bool or BoundingBox
        Also draw the box along the axes, or this one.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    if not isinstance(result, (PrincipalAxes, BoundingBox)):
        raise TypeError(
            f"result is a {type(result).__name__}. "
            "Pass what principal_axes or bounding_box returned."
        )
    if isinstance(result, BoundingBox):
        cloud = _cloud(points, (len(as_points(points)[0]), len(result.center)), "result")
        ax = _stage(ax, cloud)
        _draw(ax, cloud, ".", markersize=3, color="C0", label="points")
        _draw_box(ax, result.corners)
        ax.set_title(" × ".join(f"{side:.4g}" for side in result.extents))
    else:
        cloud = _cloud(points, (result.inliers.size, len(result.mean)), "result")
        ax = _stage(ax, cloud)
        if isinstance(box, BoundingBox):
            _draw_box(ax, box.corners)
        elif as_flag(box, "box"):
            _draw_box(ax, result.box)
        _draw_fit(ax, cloud, result)
    ax.set_aspect("equal", adjustable="datalim")
    return ax


def _draw_box(ax: Axes, corners: Array) -> None:
    """As one line, which runs round the bottom and the top, and twice along some edges."""
    path = (
        [0, 1, 2, 3, 0] if len(corners) == 4 else [0, 1, 2, 3, 0, 4, 5, 1, 5, 6, 2, 6, 7, 3, 7, 4]
    )
    _draw(ax, corners[path], "-", color="C4", linewidth=1, label="box")


def _draw_fit(ax: Axes, cloud: Array, result: PrincipalAxes) -> None:
    inliers = result.inliers.ravel()
    outliers = ~inliers & ~np.isnan(result.residuals.ravel())
    _draw(ax, cloud[inliers], ".", markersize=3, color="C0", label="points")
    if outliers.any():
        _draw(ax, cloud[outliers], "x", markersize=4, color="C3", label="outliers")
    along = result.projections[result.inliers]
    ends = result.mean + np.outer([along.min(), along.max()], result.direction)
    _draw(ax, ends, "-", color="C1", linewidth=2, label="main axis")
    _draw(ax, result.ellipse(3), "--", color="C2", linewidth=1, label="3σ ellipse")
    ax.set_title(f"{_heading(result)}, span {result.span_minmax:.4g}")
    ax.legend(loc="upper left" if result.angle < 90 else "upper right")


def direction_field(
    points: ArrayLike, directions: ArrayLike, *, ax: Axes | None = None, cells: int = 25
) -> Axes:
    """Draw points, and in each cell of a grid a short line along one point's direction.

    Parameters
    ----------
    points, directions : (..., 2) or (..., 3) arrays
    ax : matplotlib.axes.Axes, optional
    cells : int
        How many cells span the longest side of the cloud.

    Returns
    -------
    matplotlib.axes.Axes
    """
    field = as_points(directions, "directions")[0]
    cloud = _cloud(points, field.shape, "directions")
    if as_count(cells, "cells") < 1:
        raise ValueError(f"cells is {cells}, but it must be at least 1.")
    ax = _stage(ax, cloud)
    _draw(ax, cloud, ".", markersize=2, color="0.75")
    known = np.flatnonzero(np.isfinite(cloud + field).all(axis=1))
    if known.size > 0:
        size = (np.ptp(cloud[known], axis=0).max() or 1.0) / cells
        place = (cloud[known] - cloud[known].min(axis=0)) / size
        central_first = np.argsort(((place - place.round()) ** 2).sum(axis=1), kind="stable")
        firsts = np.unique(place.round()[central_first].astype(int), axis=0, return_index=True)[1]
        shown = known[central_first[firsts]]
        half = 0.4 * size * field[shown]
        strokes = np.stack([cloud[shown] - half, cloud[shown] + half, half * np.nan], axis=1)
        _draw(ax, strokes.reshape(-1, cloud.shape[1]), "-", color="C0", linewidth=1.5)
    ax.set_aspect("equal", adjustable="datalim")
    return ax


def _heading(result: PrincipalAxes) -> str:
    if result.reliability == "undefined":
        return "no main direction"
    vector = ", ".join(f"{entry:.2f}" for entry in result.direction)
    way = f"{result.angle:.1f}°" if len(result.direction) == 2 else f"({vector})"
    return f"{way} ± {result.angle_error:.2g}°, {result.reliability}"


def _cloud(points: ArrayLike, shape: tuple[int, ...], other: str) -> Array:
    cloud = as_points(points)[0].astype(np.float64, copy=False)
    if cloud.shape[1] not in (2, 3):
        raise ValueError(f"points has shape {cloud.shape}, but it must be (n, 2) or (n, 3).")
    if cloud.shape != shape:
        raise ValueError(f"points has shape {cloud.shape}, but {other} is for shape {shape}.")
    return cloud


def _stage(ax: Axes | None, cloud: Array) -> Axes:
    ax = canvas(ax, projection="3d" if cloud.shape[1] == 3 else None)
    ax.set(xlabel="x", ylabel="y", **({"zlabel": "z"} if ax.name == "3d" else {}))
    return ax


def _draw(ax: Axes, points: Array, style: str, **options: Any) -> None:
    x, y, *height = points.T
    if ax.name == "3d":
        ax.plot(x, y, height[0] if height else np.zeros_like(x), style, **options)
    else:
        ax.plot(x, y, style, **options)
