"""Directions, spans, normals and alignment of 2-D and 3-D point clouds.

Points are the rows of an (n, 2) or (n, 3) array of any numeric type. Points that hold NaN are
skipped, and per-point results keep their place, as NaN, False or -1. Results are float64, and
they repeat bit for bit, whatever the number of threads.
"""

from ._functions import (
    align,
    branches,
    direction_field,
    grouped_axes,
    local_pca,
    mcd,
    principal_axes,
)
from ._results import MCD, Alignment, Branches, GroupedAxes, LocalPCA, PrincipalAxes

__all__ = [
    "MCD",
    "Alignment",
    "Branches",
    "GroupedAxes",
    "LocalPCA",
    "PrincipalAxes",
    "align",
    "branches",
    "direction_field",
    "grouped_axes",
    "local_pca",
    "mcd",
    "principal_axes",
]
