"""Bad input to the geometry functions is refused with its cause."""

import numpy as np
import pytest

from eigenpca import geometry as g

POINTS = np.random.default_rng(0).normal(size=(30, 3))
FUNCTIONS = {
    "principal_axes": g.principal_axes,
    "grouped_axes": lambda x, **options: g.grouped_axes(x, np.zeros(len(x), int), **options),
    "bounding_box": g.bounding_box,
    "mcd": g.mcd,
    "local_pca": g.local_pca,
    "direction_field": g.direction_field,
    "branches": g.branches,
    "align": lambda x, **options: g.align(POINTS, x, **options),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_bad_points(name):
    function = FUNCTIONS[name]
    infinite = POINTS.copy()
    infinite[4, 2] = -np.inf
    with pytest.raises(ValueError, match="-infinity at row 4, column 2"):
        function(infinite)
    with pytest.raises(ValueError, match=r"shape \(2, 30\).*transpose"):
        function(POINTS[:, :2].T)
    with pytest.raises(ValueError, match=r"shape \(30,\)"):
        function(POINTS[:, 0])
    with pytest.raises(ValueError, match="Complex"):
        function(POINTS * 1j)
    with pytest.raises(ValueError, match="n_jobs is 0"):
        function(POINTS, n_jobs=0)
    if name != "grouped_axes":
        with pytest.raises(ValueError, match=r"0 point\(s\) without NaN, but at least"):
            function(POINTS * np.nan)


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: g.principal_axes(POINTS[:1]), ValueError, "1 point.*at least 2"),
        (lambda: g.principal_axes(np.ones((9, 4))), ValueError, r"\(n, 2\) or \(n, 3\)"),
        (lambda: g.principal_axes(POINTS, robust="ransac"), ValueError, "'ransac'.*'trim'"),
        (lambda: g.principal_axes(POINTS, robust=True), ValueError, "robust is 'True'"),
        (lambda: g.principal_axes(POINTS, orient="up"), ValueError, "'up'.*'skew'"),
        (lambda: g.principal_axes(POINTS, orient=[1, 0]), ValueError, "orient has 2 coord"),
        (lambda: g.principal_axes(POINTS, orient=[0, 0, 0]), ValueError, "zero vector"),
        (lambda: g.principal_axes(POINTS, standardize="no"), TypeError, "True or False"),
        (lambda: g.principal_axes(POINTS).span(-1), ValueError, "n_sigma is -1"),
        (lambda: g.principal_axes(POINTS).ellipse(np.nan), ValueError, "n_sigma is nan"),
        (lambda: g.grouped_axes(POINTS, [1, 2]), ValueError, "2 entries, but there are 30"),
        (lambda: g.grouped_axes(POINTS[:2], [1, np.nan]), ValueError, "NaN at row 1"),
        (lambda: g.grouped_axes(POINTS[:2], [1, None]), TypeError, "all numbers or all strings"),
        (lambda: g.mcd(POINTS[:3]), ValueError, "more rows than columns"),
        (lambda: g.local_pca(POINTS, 31), ValueError, "k is 31, but there are only 30"),
        (lambda: g.local_pca(POINTS, 2), ValueError, "k is 2.*at least 3"),
        (lambda: g.local_pca(POINTS, 2.5), TypeError, "k is 2.5"),
        (lambda: g.local_pca(POINTS, radius=0), ValueError, "radius is 0"),
        (lambda: g.local_pca(POINTS, viewpoint=[0, 0, np.inf]), ValueError, "viewpoint holds inf"),
        (lambda: g.direction_field(POINTS, 0), ValueError, "k is 0"),
        (lambda: g.align(POINTS, POINTS[:, :2]), ValueError, "3-D but target is 2-D"),
        (lambda: g.align(POINTS, POINTS, overlap=0), ValueError, "overlap is 0"),
        (lambda: g.align(POINTS, np.r_[POINTS, [[1e308] * 3]]), ValueError, "target holds.*NaN"),
        (lambda: g.local_pca(np.r_[POINTS, [[1e308] * 3]]), ValueError, "points holds.*NaN"),
        (lambda: g.principal_axes(POINTS, weights=[1, 2]), ValueError, "2 entries, but there"),
        (lambda: g.principal_axes(POINTS, weights=[]), ValueError, "weights is empty"),
        (lambda: g.principal_axes(POINTS, weights=[0] * 30), ValueError, "0 for every point"),
        (lambda: g.principal_axes(POINTS[:2], weights=[1, -1]), ValueError, "-1 at row 1"),
        (lambda: g.principal_axes(POINTS, weights=np.ones((5, 6))), ValueError, r"shape \(5, 6\)"),
        (lambda: g.principal_axes(POINTS, max_outliers=1.5), ValueError, "max_outliers is 1.5"),
        (lambda: g.principal_axes(np.zeros(5, "f4, f4")), ValueError, "needs x, y"),
        (lambda: g.bounding_box(POINTS[:0]), ValueError, "0 point.*at least 1"),
        (lambda: g.bounding_box(POINTS, [0, 0, 0]), ValueError, "up is the zero vector"),
        (lambda: g.local_pca(POINTS, at=POINTS[:, :2]), ValueError, "3-D but at is 2-D"),
        (lambda: g.local_pca(POINTS, max_neighbours=5), ValueError, "there is no radius"),
        (lambda: g.local_pca(POINTS, radius=1, max_neighbours=2), ValueError, "at least 3"),
        (lambda: g.local_pca(POINTS, orient="skew"), ValueError, "'consistent'"),
        (
            lambda: g.local_pca(POINTS, orient=[0, 0, 1], viewpoint=[0, 0, 1]),
            ValueError,
            "only one",
        ),
    ],
)
def test_bad_arguments(call, kind, words):
    with pytest.raises(kind, match=words):
        call()
