"""What the geometry functions return. The fields are in the order of the C++ results."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._core import geometry as _core
from ._inputs import Shape, as_count, as_real

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Number = TypeVar("Number", float, Floats)
Grade = TypeVar("Grade")
Result = TypeVar("Result")


def build(kind: type[Result], values: Iterable[Any]) -> Result:
    """`kind(*values)`, without the microseconds that a frozen dataclass takes to set its fields."""
    result: Any = object.__new__(kind)
    result.__dict__.update(zip(result.__match_args__, values, strict=True))
    return result  # type: ignore[no-any-return]


def shaped(fields: Sequence[Any], shape: Shape) -> Sequence[Any]:
    """Per-point arrays, in the shape in which the points came."""
    if len(shape) == 1:
        return fields
    return [array.reshape(shape + array.shape[1:]) for array in fields]


@dataclass(frozen=True, eq=False)
class _AxesFields(Generic[Number, Grade]):
    mean: Floats
    axes: Floats
    eigenvalues: Floats
    direction: Floats
    extents: Floats
    box: Floats = field(repr=False)
    eigenvalue: Number
    angle: Number
    angle_error: Number
    span_minmax: Number
    span_3sigma: Number
    span_percentile: Number
    eigenvalue_ratio: Number
    axis_ratio: Number
    reliability: Grade
    projections: Floats = field(repr=False)
    residuals: Floats = field(repr=False)
    inliers: Mask = field(repr=False)

    def span(self, n_sigma: float) -> Number:
        """The length from -`n_sigma` to +`n_sigma` standard deviations along the main axis."""
        if not 0 < as_real(n_sigma, "n_sigma") < np.inf:
            raise ValueError(f"n_sigma is {n_sigma}, but it must be positive and finite.")
        return self.span_3sigma * (float(n_sigma) / 3)


@dataclass(frozen=True, eq=False)
class PrincipalAxes(_AxesFields[float, Literal["reliable", "usable", "undefined"]]):
    """Which way one object points, how long it is, and how far to trust that.

    Attributes
    ----------
    mean : (d,) array
    axes : (d, d) array
        One axis a row; a rotation.
    eigenvalues : (d,) array
        The variance along each axis. Axes whose eigenvalues lie within 5% of each other are turned
        to give the smallest box.
    direction, eigenvalue
        The first axis and its variance.
    extents : (d,) array
        max - min of the inliers along each axis.
    box : (2**d, d) array
        The corners of the box along the axes, in order around the bottom and then the top.
    angle : float
        Degrees from x towards y, in [0, 180). NaN if `reliability` is "undefined".
    angle_error : float
        The standard error of the main direction in degrees; at most 90.
    span_minmax, span_3sigma, span_percentile : float
        Of the inliers along the main axis: max - min, six standard deviations, and the 1st to the
        99th percentile.
    eigenvalue_ratio, axis_ratio : float
        The first eigenvalue over the second, infinite for a line; and its inverse square root.
    reliability : str
        "reliable" above a ratio of 3, "usable" from 1.5, else "undefined".
    projections, residuals : (n,) arrays
        Each point's position along the main axis, and its distance from it.
    inliers : (n,) bool array
        The points that were used.
    """

    def ellipse(self, n_sigma: float = 3.0, count: int = 101) -> Floats:
        """(count, d): a closed outline at `n_sigma` standard deviations, on the first two axes."""
        size = as_real(n_sigma, "n_sigma")
        return _core.ellipse(self.mean, self.axes, self.eigenvalues, size, as_count(count, "count"))


@dataclass(frozen=True, eq=False)
class GroupedAxes(_AxesFields[Floats, NDArray[np.str_]]):
    """The fields of `PrincipalAxes` for g objects.

    Each per-object field gains a first axis of length g. `projections`, `residuals` and `inliers`
    have one entry for each input point, relative to its own object.

    Attributes
    ----------
    labels : (g,) array
        The distinct labels, ascending.
    counts : (g,) array
        Each object's points without NaN. An object that has none, or no weight, is NaN
        throughout.
    """

    labels: NDArray[Any]
    counts: NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class BoundingBox:
    """The smallest box that holds some points.

    Attributes
    ----------
    center : (d,) array
    axes : (d, d) array
        One axis a row, the longest first; a rotation. With `up`, that is the last.
    extents : (d,) array
        The side along each axis.
    corners : (2**d, d) array
        In order around the bottom and then the top.
    volume : float
        In 2-D, the area.
    """

    center: Floats
    axes: Floats
    extents: Floats
    corners: Floats = field(repr=False)
    volume: float


@dataclass(frozen=True, eq=False)
class MCD:
    """A minimum covariance determinant estimate.

    Attributes
    ----------
    location : (d,) array
        The mean of the inliers.
    covariance : (d, d) array
        Their covariance, scaled up for the tails that were cut from normal data.
    support : (n,) bool array
        The (n + d + 1) // 2 rows whose covariance has the least determinant.
    inliers : (n,) bool array
        The rows inside the 97.5% tolerance ellipsoid; for an exact fit, those in the hyperplane.
    exact_fit : bool
        Whether the support lies in a hyperplane.
    """

    location: Floats
    covariance: Floats
    support: Mask = field(repr=False)
    inliers: Mask = field(repr=False)
    exact_fit: bool


@dataclass(frozen=True, eq=False)
class LocalPCA:
    """The shape around each point. What a neighbourhood does not determine is NaN.

    Attributes
    ----------
    normals, directions : (n, d) arrays
        The axes of least and of most variance.
    eigenvalues : (n, d) array
        l1 >= l2 >= l3, where l3 counts as 0 in 2-D.
    curvature : (n,) array
        The smallest of the d eigenvalues over their sum.
    linearity, planarity : (n,) arrays
        (l1 - l2) / l1 and (l2 - l3) / l1.
    valid : (n,) bool array
        Whether the point has a normal.
    counts : (n,) array
        The points in the neighbourhood.
    """

    normals: Floats
    directions: Floats
    eigenvalues: Floats
    curvature: Floats
    linearity: Floats
    planarity: Floats
    valid: Mask
    counts: NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Branches:
    """A shape split into straight parts.

    Attributes
    ----------
    labels : (n,) array
        Each point's part, or -1 if it holds NaN or lies far from every part.
        Part 0 has the most points.
    axes : tuple of PrincipalAxes
        `axes[i]` is `principal_axes(points[labels == i])`.
    """

    labels: NDArray[np.int64]
    axes: tuple[PrincipalAxes, ...]


@dataclass(frozen=True, eq=False)
class Alignment:
    """A rigid motion between two clouds.

    Attributes
    ----------
    transform : (d + 1, d + 1) array
        Homogeneous; it takes the source onto the target.
    rmse : float
        The root mean square distance from each moved point to its nearest target point, over
        the closest `overlap` share of them.
    ambiguous : bool
        Whether another pose fits about as well, or even this one fits poorly.
    """

    transform: Floats
    rmse: float
    ambiguous: bool
