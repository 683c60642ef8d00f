"""Points as cameras, scanners and tables hold them."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from eigenpca import geometry as g

POINTS = np.random.default_rng(0).normal(size=(60, 3)).astype("f4") * np.float32([5, 2, 1])
COLUMNS = {"red": np.arange(60), "z": POINTS[:, 2], "x": POINTS[:, 0], "y": POINTS[:, 1]}


@pytest.mark.parametrize("shape", [(60, 1), (6, 10), (2, 3, 10)])
@pytest.mark.parametrize("d", [2, 3])
def test_results_keep_the_shape_of_the_points(shape, d):
    flat = POINTS[:, :d].copy()
    flat[7] = np.nan
    for field in [
        lambda x: g.principal_axes(x, weights=np.ones(x.shape[:-1])).residuals,
        lambda x: g.grouped_axes(x, np.arange(60).reshape(x.shape[:-1]) % 2).inliers,
        lambda x: g.mcd(x).support,
        lambda x: g.local_pca(x).normals,
        lambda x: g.local_pca(flat, at=x).counts,
        lambda x: g.branches(x).labels,
        g.direction_field,
    ]:
        expected = field(flat)
        assert_array_equal(
            field(flat.reshape(*shape, d)),
            expected.reshape(shape + expected.shape[1:]),
            strict=True,
        )


@pytest.mark.parametrize(
    "container",
    [
        pd.DataFrame,
        pl.DataFrame,
        pa.table,
        lambda columns: pd.DataFrame(columns).rename(columns=str.upper),
        lambda columns: pd.DataFrame(columns)[["x", "y", "z"]].rename(columns={"z": "height"}),
        lambda columns: np.rec.fromarrays(list(columns.values()), names=list(columns)),
        lambda columns: pd.DataFrame(columns).to_records(index=False, column_dtypes=">f4"),
    ],
)
def test_fields_are_taken_by_name(container):
    points = container(COLUMNS)
    assert_array_equal(g.principal_axes(points).box, g.principal_axes(POINTS).box)
    assert_array_equal(g.bounding_box(points).corners, g.bounding_box(POINTS).corners)
    assert g.align(points, POINTS).rmse < 1e-12


def test_mcd_takes_every_column_of_a_table():
    assert g.mcd(pd.DataFrame(COLUMNS)).location.shape == (4,)
