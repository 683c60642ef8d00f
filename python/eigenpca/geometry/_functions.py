"""The geometry functions: each converts its inputs, calls the extension and wraps the result."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .._arrays import Array
from .._core import geometry as _core
from ._inputs import (
    Shape,
    as_count,
    as_flag,
    as_jobs,
    as_labels,
    as_orient,
    as_points,
    as_real,
    as_vector,
    as_weights,
)
from ._results import (
    MCD,
    Alignment,
    BoundingBox,
    Branches,
    Floats,
    GroupedAxes,
    LocalPCA,
    PrincipalAxes,
    build,
    shaped,
)

Robust = Literal["trim", "mcd", "pursuit"]


def principal_axes(
    points: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    robust: Robust | None = None,
    max_outliers: float = 0.5,
    standardize: bool = False,
    orient: ArrayLike | Literal["skew"] | None = None,
    n_jobs: int | None = None,
) -> PrincipalAxes:
    """Find which way an object points, how long it is, and how far to trust that.

    Parameters
    ----------
    points : (..., 2) or (..., 3) array
        At least two points.
    weights : (...) array, optional
        How many times each point counts, such as a pixel's intensity. A weight of 0 leaves it out.
    robust : {"trim", "mcd", "pursuit"}, optional
        How to leave out outliers. "trim" suits a few percent of them; "mcd" and "pursuit" suit
        large clumps too. Each keeps an outline whole.
    max_outliers : float
        The largest share that `robust` may leave out, from 0 to 0.5.
    standardize : bool
        Find the direction on z-scores. The result is in the input's units.
    orient : "skew" or (d,) array, optional
        The main axis points along this vector, or for "skew" towards the shape's longer tail.
        By default x >= 0, or the next coordinate where x is 0.
    n_jobs : int, optional
        Threads. By default OpenMP's setting; -1 is every CPU.

    Returns
    -------
    PrincipalAxes
    """
    rows, shape = as_points(points)
    options = _axes_options(standardize, orient, max_outliers, weights, shape)
    found = _core.principal_axes(rows, robust, *options, as_jobs(n_jobs))
    return build(PrincipalAxes, (*found[:-3], *shaped(found[-3:], shape)))


def _axes_options(
    standardize: Any, orient: Any, max_outliers: Any, weights: Any, shape: Shape
) -> tuple[bool, Array | str | None, float, Array | None]:
    return (
        as_flag(standardize, "standardize"),
        as_orient(orient, "skew"),
        as_real(max_outliers, "max_outliers"),
        as_weights(weights, shape),
    )


def grouped_axes(
    points: ArrayLike,
    labels: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    robust: Robust | None = None,
    max_outliers: float = 0.5,
    standardize: bool = False,
    orient: ArrayLike | Literal["skew"] | None = None,
    n_jobs: int | None = None,
) -> GroupedAxes:
    """Find the principal axes of many objects in one parallel call.

    Parameters
    ----------
    points : (..., 2) or (..., 3) array
    labels : (...) array of numbers or strings
        Each point's object, in any order. No label is special, not even -1.
    weights, robust, max_outliers, standardize, orient, n_jobs
        As in `principal_axes`.

    Returns
    -------
    GroupedAxes
    """
    rows, shape = as_points(points)
    codes, names = as_labels(labels, shape)
    options = _axes_options(standardize, orient, max_outliers, weights, shape)
    *shared, grades, along, across, used, found, counts = _core.grouped_axes(
        rows, codes, robust, *options, as_jobs(n_jobs)
    )
    reliability = np.array(grades, dtype="U9")
    distinct = found if names is None else names
    per_point = shaped((along, across, used), shape)
    return build(GroupedAxes, (*shared, reliability, *per_point, distinct, counts))


def bounding_box(
    points: ArrayLike, up: ArrayLike | None = None, *, n_jobs: int | None = None
) -> BoundingBox:
    """Find the box of least area or volume that holds every point.

    It is exact in 2-D and with `up`. In 3-D it is a search, which does not prove its minimum.

    Parameters
    ----------
    points : (..., 2) or (..., 3) array
    up : (d,) array, optional
        The last axis is held to this direction.
    n_jobs : int, optional
        As in `principal_axes`.

    Returns
    -------
    BoundingBox
    """
    found = _core.bounding_box(as_points(points)[0], as_vector(up, "up"), as_jobs(n_jobs))
    return build(BoundingBox, found)


def mcd(points: ArrayLike, *, n_jobs: int | None = None) -> MCD:
    """Estimate location and covariance from data of which up to half may be outliers.

    Parameters
    ----------
    points : (n, d) array
        For any small d, and n > d.
    n_jobs : int, optional
        As in `principal_axes`.

    Returns
    -------
    MCD
    """
    rows, shape = as_points(points, any_width=True)
    location, covariance, *masks, exact_fit = _core.mcd(rows, as_jobs(n_jobs))
    return build(MCD, (location, covariance, *shaped(masks, shape), exact_fit))


def local_pca(
    points: ArrayLike,
    k: int = 20,
    *,
    at: ArrayLike | None = None,
    radius: float | None = None,
    max_neighbours: int | None = None,
    weighted: bool = False,
    viewpoint: ArrayLike | None = None,
    orient: ArrayLike | Literal["consistent"] | None = None,
    n_jobs: int | None = None,
) -> LocalPCA:
    """Find the normal, direction and shape features around every point.

    Parameters
    ----------
    points : (..., 2) or (..., 3) array
    k : int
        The exact k nearest points are used, the point itself included. Of points at the same
        distance, the earlier rows are taken.
    at : (..., d) array, optional
        Give the results around these places, from their neighbours among `points`.
    radius : float, optional
        Use every point within this distance instead, and ignore `k`.
    max_neighbours : int, optional
        With `radius`, use no more than this many points: the nearest.
    weighted : bool
        Weight a neighbour at distance r by exp(-2 r² / h²); h is the radius or the k-th distance.
    viewpoint : (d,) array, optional
        Normals face this position. By default each normal's largest entry is positive.
    orient : "consistent" or (d,) array, optional
        Normals point along this vector, or agree over each connected surface and point out of a
        closed one.
    n_jobs : int, optional
        As in `principal_axes`.

    Returns
    -------
    LocalPCA
    """
    rows, shape = as_points(points)
    places, shape = (None, shape) if at is None else as_points(at, "at")
    found = _core.local_pca(
        rows,
        places,
        as_count(k, "k"),
        None if radius is None else as_real(radius, "radius"),
        None if max_neighbours is None else as_count(max_neighbours, "max_neighbours"),
        as_flag(weighted, "weighted"),
        as_vector(viewpoint, "viewpoint"),
        as_orient(orient, "consistent"),
        as_jobs(n_jobs),
    )
    return build(LocalPCA, shaped(found, shape))


def direction_field(points: ArrayLike, k: int = 20, *, n_jobs: int | None = None) -> Floats:
    """Find the local direction at every point, median-smoothed with v and -v treated alike.

    Parameters
    ----------
    points : (..., 2) or (..., 3) array
    k : int
        The neighbours, both of the fit and of the median.
    n_jobs : int, optional
        As in `principal_axes`.

    Returns
    -------
    (..., d) array
        Unit vectors with x >= 0; NaN where a point's neighbours all coincide.
    """
    rows, shape = as_points(points)
    field = _core.direction_field(rows, as_count(k, "k"), as_jobs(n_jobs))
    return field.reshape(*shape, rows.shape[1])


def branches(points: ArrayLike, *, n_jobs: int | None = None) -> Branches:
    """Split an L, a Y or several blobs into straight parts, and choose their number.

    Parameters
    ----------
    points : (..., 2) or (..., 3) array
    n_jobs : int, optional
        As in `principal_axes`.

    Returns
    -------
    Branches
    """
    rows, shape = as_points(points)
    labels, parts = _core.branches(rows, as_jobs(n_jobs))
    return Branches(labels.reshape(shape), tuple(build(PrincipalAxes, part) for part in parts))


def align(
    source: ArrayLike,
    target: ArrayLike,
    *,
    refine: bool = True,
    overlap: float = 1.0,
    n_jobs: int | None = None,
) -> Alignment:
    """Find the rigid motion that takes one cloud onto another, from any pose.

    Parameters
    ----------
    source, target : (..., d) arrays
        Two samples of one object or scene, with d of 2 or 3. Points need not correspond.
    refine : bool
        Start from the principal frames and from the identity, and refine by ICP. If False, the
        motion is that between the frames, which needs both clouds to cover the whole object.
    overlap : float
        The share of the source that the target also covers. Only the closest points are fitted.
    n_jobs : int, optional
        As in `principal_axes`.

    Returns
    -------
    Alignment
    """
    moving, fixed = as_points(source, "source")[0], as_points(target, "target")[0]
    options = as_flag(refine, "refine"), as_real(overlap, "overlap"), as_jobs(n_jobs)
    return build(Alignment, _core.align(moving, fixed, *options))
