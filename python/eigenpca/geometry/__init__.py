"""Directions, spans, normals and alignment of 2-D and 3-D point clouds.

Points are an array of shape (..., 2) or (..., 3) and any numeric type, or records or a table with
fields x, y and perhaps z. Points that hold NaN are skipped, and per-point results keep their place,
as NaN, False or -1, and their shape. Results are float64, and they repeat bit for bit, whatever
the number of threads.
"""

from ._functions import (
    align,
    bounding_box,
    branches,
    direction_field,
    grouped_axes,
    local_pca,
    mcd,
    principal_axes,
)
from ._results import MCD, Alignment, BoundingBox, Branches, GroupedAxes, LocalPCA, PrincipalAxes

__all__ = [
    "MCD",
    "Alignment",
    "BoundingBox",
    "Branches",
    "GroupedAxes",
    "LocalPCA",
    "PrincipalAxes",
    "align",
    "bounding_box",
    "branches",
    "direction_field",
    "grouped_axes",
    "local_pca",
    "mcd",
    "principal_axes",
]
