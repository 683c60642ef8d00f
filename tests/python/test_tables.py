import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal

from eigenpca import PCA
from oracle import assert_same_model, normal

COLUMNS = {
    "a": [1.5, 2, None, 4, 7],
    "b": [3, None, 4, 1, 9],
    "c": [True, False, None, True, True],
    "d": [2, 0, 1, 8, 5],
}
VALUES = np.array(list(COLUMNS.values()), dtype=float).T
MAKERS = {
    "pandas": pd.DataFrame,
    "nullable": lambda c: pd.DataFrame(c).convert_dtypes(),
    "pandas on arrow": lambda c: pa.table(c).to_pandas(types_mapper=pd.ArrowDtype),
    "objects": lambda c: pd.DataFrame(c, dtype=object),
    "polars": lambda c: pl.DataFrame(c, strict=False),
    "small integers": lambda c: pl.DataFrame(c, strict=False).with_columns(
        pl.col(pl.Int64).cast(pl.Int8)
    ),
    "arrow": pa.table,
    "arrow batch": pa.record_batch,
    "chunked arrow": lambda c: pa.concat_tables([pa.table(c)[:2], pa.table(c)[2:]]),
}
every_table = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)


@every_table
def test_a_table_equals_its_array(make):
    model = PCA(2, missing="mean").fit(make(COLUMNS))
    assert_same_model(model, PCA(2, missing="mean").fit(VALUES))
    assert_array_equal(model.feature_names_in_, list("abcd"))
    assert model.report_.n_missing == 3
    assert_allclose(model.transform(make(COLUMNS)), model.transform(VALUES), atol=1e-14)


@every_table
def test_errors_name_the_column(make):
    with pytest.raises(ValueError, match=r"NaN at row 1, column 1 \('b'\)"):
        PCA().fit(make(COLUMNS))
    with pytest.raises(ValueError, match=r"Column 'city' holds .*'Oslo'"):
        PCA().fit(make({**COLUMNS, "city": ["Oslo"] * 5}))
    with pytest.raises(ValueError, match=r"every row of column 4 \('void'\)"):
        PCA(missing="mean").fit(make({**COLUMNS, "void": [None] * 5}))


@every_table
@pytest.mark.parametrize("method", ["transform", "score_samples", "partial_fit"])
def test_changed_columns_are_refused(make, method):
    call = getattr(PCA(2, missing="zero").fit(make(COLUMNS)), method)
    with pytest.raises(ValueError, match=r"same order.*\nColumn 0 is 'd'"):
        call(make(dict(reversed(COLUMNS.items()))))
    with pytest.raises(ValueError, match=r"unseen at fit time:\n- A\n"):
        call(make({name.upper(): values for name, values in COLUMNS.items()}))


def test_numbered_columns_are_checked_but_are_not_names():
    table = pd.DataFrame(normal(9, 3))
    model = PCA(2).fit(table)
    assert not hasattr(model, "feature_names_in_")
    with pytest.raises(ValueError, match="same order"):
        model.transform(table[[2, 1, 0]])
    assert_array_equal(model.fit(table.add_prefix("x")).feature_names_in_, ["x0", "x1", "x2"])
    assert not hasattr(model.fit(table.to_numpy()), "feature_names_in_")


def test_unusual_columns():
    X = np.round(normal(9, 3) * 10)
    table = pd.DataFrame(X, columns=["a", "a", "b"]).astype({"b": "int32"})
    assert_same_model(PCA().fit(table), PCA().fit(X))
    exact = pa.table({str(j): [decimal.Decimal(int(v)) for v in X[:, j]] for j in range(3)})
    assert_same_model(PCA().fit(exact), PCA().fit(X))
    assert_same_model(PCA().fit(pd.DataFrame(X).astype(pd.SparseDtype(float, 0))), PCA().fit(X))
    with pytest.raises(TypeError, match=r"Column 'when'.*datetime"):
        PCA().fit(table.assign(when=pd.Timestamp("2020")))
    with pytest.raises(TypeError, match="Collect it"):
        PCA().fit(pl.DataFrame(X).lazy())
    with pytest.raises(ValueError, match="1D"):
        PCA().fit(table["b"])
    with pytest.raises(ValueError, match="empty"):
        PCA().fit(table[[]])


@pytest.mark.parametrize(
    "make", [pd.DataFrame, pl.DataFrame, lambda X: pd.DataFrame(dict(enumerate(X.T)), copy=False)]
)
def test_large_float32_tables(make):
    X = normal(30_000, 12).astype(np.float32) * np.arange(1, 13, dtype=np.float32)
    scores = PCA(2).fit_transform(make(X))
    assert scores.dtype == np.float32
    assert_allclose(scores, PCA(2).fit_transform(X), atol=1e-4)


def test_output_tables():
    table = pd.DataFrame(normal(9, 3), list("rstuvwxyz"), list("abc"))
    model = PCA(2).fit(table)
    expected = pd.DataFrame(model.transform(table), table.index, ["pca0", "pca1"])
    with sklearn.config_context(transform_output="pandas"):
        pd.testing.assert_frame_equal(model.transform(table), expected)
        assert type(PCA(2).set_output(transform="default").fit_transform(table)) is np.ndarray
    pd.testing.assert_frame_equal(
        model.set_output(transform="pandas").fit_transform(table), expected
    )
    scores = model.set_output(transform="polars").transform(table)
    assert scores.columns == ["pca0", "pca1"]
    assert_allclose(model.inverse_transform(scores), model.inverse_transform(expected))
    with pytest.raises(ValueError, match="'excel'"):
        model.set_output(transform="excel")


def test_a_stream_takes_the_first_real_names():
    X = normal(9, 3)
    named = pd.DataFrame(X, columns=list("abc"))
    model = PCA(2).partial_fit(X).partial_fit(pd.DataFrame(X))
    assert not hasattr(model, "feature_names_in_")
    assert_array_equal(model.merge(PCA().partial_fit(named)).feature_names_in_, list("abc"))
    with pytest.raises(ValueError, match="same order"):
        model.transform(named[list("cba")])
