from typing import Any

import numpy as np
from numpy.typing import NDArray

_Array = NDArray[Any]
_Fields = tuple[Any, ...]

def principal_axes(
    points: _Array,
    robust: str | None,
    standardize: bool,
    orient: _Array | str | None,
    max_outliers: float,
    weights: _Array | None,
    n_jobs: int,
    /,
) -> _Fields: ...
def grouped_axes(
    points: _Array,
    labels: _Array,
    robust: str | None,
    standardize: bool,
    orient: _Array | str | None,
    max_outliers: float,
    weights: _Array | None,
    n_jobs: int,
    /,
) -> _Fields: ...
def bounding_box(points: _Array, up: _Array | None, n_jobs: int, /) -> _Fields: ...
def mcd(points: _Array, n_jobs: int, /) -> _Fields: ...
def local_pca(
    points: _Array,
    at: _Array | None,
    k: int,
    radius: float | None,
    max_neighbours: int | None,
    weighted: bool,
    viewpoint: _Array | None,
    orient: _Array | str | None,
    n_jobs: int,
    /,
) -> _Fields: ...
def direction_field(points: _Array, k: int, n_jobs: int, /) -> NDArray[np.float64]: ...
def branches(points: _Array, n_jobs: int, /) -> _Fields: ...
def align(
    source: _Array, target: _Array, refine: bool, overlap: float, n_jobs: int, /
) -> _Fields: ...
def ellipse(
    mean: _Array, axes: _Array, eigenvalues: _Array, n_sigma: float, count: int, /
) -> NDArray[np.float64]: ...
