"""The geometry functions: each converts its inputs, calls the extension and wraps the result."""

from __future__ import annotations

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from .._core import geometry as _core
from ._inputs import as_count, as_flag, as_jobs, as_labels, as_orient, as_points, as_real, as_vector
from ._results import MCD, Alignment, Branches, Floats, GroupedAxes, LocalPCA, PrincipalAxes, build

Robust = Literal["trim", "mcd", "pursuit"]


def principal_axes(
    points: ArrayLike,
    *,
    robust: Robust | None = None,
    standardize: bool = False,
    orient: ArrayLike | Literal["skew"] | None = None,
    n_jobs: int | None = None,
) -> PrincipalAxes:
    """Find which way an object points, how long it is, and how far to trust that.

    Parameters
    ----------
    points : (n, 2) or (n, 3) array
        At least two points.
    robust : {"trim", "mcd", "pursuit"}, optional
        How to leave out outliers. "trim" suits a few percent of them, "mcd" up to about 20%, and
        "pursuit" more.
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
    scaled = as_flag(standardize, "standardize")
    found = _core.principal_axes(
        as_points(points), robust, scaled, as_orient(orient), as_jobs(n_jobs)
    )
    return build(PrincipalAxes, found)


def grouped_axes(
    points: ArrayLike,
    labels: ArrayLike,
    *,
    robust: Robust | None = None,
    standardize: bool = False,
    orient: ArrayLike | Literal["skew"] | None = None,
    n_jobs: int | None = None,
) -> GroupedAxes:
    """Find the principal axes of many objects in one parallel call.

    Parameters
    ----------
    points : (n, 2) or (n, 3) array
    labels : (n,) array of numbers or strings
        Each point's object, in any order. No label is special, not even -1.
    robust, standardize, orient, n_jobs
        As in `principal_axes`.

    Returns
    -------
    GroupedAxes
    """
    codes, names = as_labels(labels)
    options = robust, as_flag(standardize, "standardize"), as_orient(orient), as_jobs(n_jobs)
    *shared, grades, along, across, used, found, counts = _core.grouped_axes(
        as_points(points), codes, *options
    )
    reliability = np.array(grades, dtype="U9")
    distinct = found if names is None else names
    return build(GroupedAxes, (*shared, reliability, along, across, used, distinct, counts))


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
    return build(MCD, _core.mcd(as_points(points), as_jobs(n_jobs)))


def local_pca(
    points: ArrayLike,
    k: int = 20,
    *,
    radius: float | None = None,
    weighted: bool = False,
    viewpoint: ArrayLike | None = None,
    n_jobs: int | None = None,
) -> LocalPCA:
    """Find the normal, direction and shape features around every point.

    Parameters
    ----------
    points : (n, 2) or (n, 3) array
    k : int
        The exact k nearest points are used, the point itself included. Of points at the same
        distance, the earlier rows are taken.
    radius : float, optional
        Use every point within this distance instead, and ignore `k`.
    weighted : bool
        Weight a neighbour at distance r by exp(-2 r² / h²); h is the radius or the k-th distance.
    viewpoint : (d,) array, optional
        Normals face this position. By default each normal's largest entry is positive.
    n_jobs : int, optional
        As in `principal_axes`.

    Returns
    -------
    LocalPCA
    """
    found = _core.local_pca(
        as_points(points),
        as_count(k, "k"),
        None if radius is None else as_real(radius, "radius"),
        as_flag(weighted, "weighted"),
        None if viewpoint is None else as_vector(viewpoint, "viewpoint"),
        as_jobs(n_jobs),
    )
    return build(LocalPCA, found)


def direction_field(points: ArrayLike, k: int = 20, *, n_jobs: int | None = None) -> Floats:
    """Find the local direction at every point, median-smoothed with v and -v treated alike.

    Parameters
    ----------
    points : (n, 2) or (n, 3) array
    k : int
        The neighbours, both of the fit and of the median.
    n_jobs : int, optional
        As in `principal_axes`.

    Returns
    -------
    (n, d) array
        Unit vectors with x >= 0; NaN where a point's neighbours all coincide.
    """
    return _core.direction_field(as_points(points), as_count(k, "k"), as_jobs(n_jobs))


def branches(points: ArrayLike, *, n_jobs: int | None = None) -> Branches:
    """Split an L, a Y or several blobs into straight parts, and choose their number.

    Parameters
    ----------
    points : (n, 2) or (n, 3) array
    n_jobs : int, optional
        As in `principal_axes`.

    Returns
    -------
    Branches
    """
    labels, parts = _core.branches(as_points(points), as_jobs(n_jobs))
    return Branches(labels, tuple(build(PrincipalAxes, part) for part in parts))


def align(source: ArrayLike, target: ArrayLike, *, n_jobs: int | None = None) -> Alignment:
    """Find the rigid motion that brings two clouds' principal frames together: a start for ICP.

    Parameters
    ----------
    source, target : (n, d) and (m, d) arrays
        Two samples of the same whole object, with d of 2 or 3. Rows need not correspond.
    n_jobs : int, optional
        As in `principal_axes`.

    Returns
    -------
    Alignment
    """
    clouds = as_points(source, "source"), as_points(target, "target")
    return build(Alignment, _core.align(*clouds, as_jobs(n_jobs)))
