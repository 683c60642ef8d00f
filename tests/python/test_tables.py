import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import sklearn
from astropy.io import fits
from astropy.table import QTable, Table
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from eigenpca import PCA
from eigenpca._inputs import read
from eigenpca._values import Sparse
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
    model = PCA(missing="mean").fit(make({**COLUMNS, "void": [None] * 5}))
    assert model.report_.empty_features == (4,)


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


@every_table
def test_impute_returns_the_same_kind_of_table(make):
    table = make(COLUMNS)
    model = PCA(2, missing="mean").fit(table)
    filled = model.impute(table)
    assert type(filled) is type(table)
    assert_allclose(np.array([filled[c] for c in "abcd"], float).T, model.impute(VALUES))
    assert np.asarray(filled["d"]).dtype == np.asarray(table["d"]).dtype
    assert model.fit(table).report_.n_missing == 3


def test_impute_keeps_the_index_large_integers_and_sparsity():
    table = pd.DataFrame({"t": 2**60 + np.arange(5), "a": np.float32(VALUES[:, 0])}, list("vwxyz"))
    filled = PCA(1, missing="mean").fit(table).impute(table)
    assert filled.notna().all(axis=None)
    pd.testing.assert_frame_equal(filled.drop("x"), table.drop("x"), check_exact=True)
    model = PCA(2, missing="mean").fit(VALUES)
    matrix = model.impute(sparse.csc_array(VALUES))
    assert isinstance(matrix, sparse.csc_array)
    assert_allclose(matrix.toarray(), model.impute(VALUES))


@pytest.mark.parametrize(
    "make",
    [
        lambda c: pd.DataFrame({k: pd.array(v, "Int64") for k, v in c.items()}),
        lambda c: pd.DataFrame({k: pd.Categorical(pd.array(v, "Int64")) for k, v in c.items()}),
        pl.DataFrame,
        pa.table,
    ],
    ids=["nullable", "categorical", "polars", "arrow"],
)
def test_a_null_does_not_round_large_integers(make):
    times = [1_700_000_000_000_000_000 + i for i in range(100)]
    model = PCA(missing="drop").fit(make({"t": [*times, None]}))
    assert model.explained_variance_[0] == pytest.approx(np.arange(100).var(ddof=1))


@pytest.mark.parametrize("encode", [pc.dictionary_encode, pc.run_end_encode, lambda a: a])
def test_nulls_in_encoded_and_sliced_arrow_columns(encode):
    table = pa.table({"a": encode(pa.array([7, 10, None, 20, 20, None, 90]))})[1:]
    for X in (table, table.to_batches()[0]):
        assert PCA(missing="mean").fit(X).mean_[0] == 35


@pytest.mark.parametrize("name", [None, "id"])
def test_a_stored_pandas_index_is_no_feature(name):
    table = pd.DataFrame(normal(9, 3), pd.Index(np.arange(9) ** 2, name=name), list("abc"))
    stored = pa.Table.from_pandas(table)
    assert_same_model(PCA().fit(stored), PCA().fit(table))
    assert name or PCA().fit(pl.from_arrow(stored)).n_features_in_ == 3


def test_a_large_table_with_a_float_index():
    X = normal(60_000, 4)
    assert_same_model(PCA().fit(pd.DataFrame(X, X[:, 0])), PCA().fit(X))


@pytest.mark.parametrize(
    "make",
    [
        lambda rows: pd.DataFrame({"v": rows}),
        lambda rows: pd.Series([row and np.array(row, float) for row in rows]),
        lambda rows: pd.Series(rows).to_numpy(),
        lambda rows: pa.table({"v": rows}).to_pandas(types_mapper=pd.ArrowDtype),
        lambda rows: pl.DataFrame({"v": rows}),
        lambda rows: pl.Series(rows, dtype=pl.Array(pl.Float64, 4)),
        lambda rows: pa.table({"v": [[0.0], *rows]})[1:],
        lambda rows: pa.array([[0.0] * 4, *rows], pa.list_(pa.float64(), 4))[1:],
    ],
    ids=[
        "pandas",
        "series",
        "objects",
        "pandas on arrow",
        "polars",
        "polars array",
        "arrow",
        "arrow array",
    ],
)
@pytest.mark.parametrize("null_row", [False, True])
def test_a_column_of_lists_is_a_matrix(make, null_row):
    rows = [[None if np.isnan(v) else v for v in row] for row in VALUES.tolist()]
    right = np.r_[np.full((int(null_row), 4), np.nan), VALUES]
    model = PCA(2, missing="mean").fit(make([None] * null_row + rows))
    assert_same_model(model, PCA(2, missing="mean").fit(right))
    assert not hasattr(model, "feature_names_in_")


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_lists_that_are_no_matrix(make):
    with pytest.raises(
        ValueError, match=r"Column 'v' (is not a rectangular|holds lists of 1 to 2)"
    ):
        PCA().fit(make({"v": [[1.0, 2.0], [3.0]]}))
    with pytest.raises(ValueError, match=r"Column 'v' holds lists\. Select it alone"):
        PCA().fit(make({"id": [1, 2], "v": [[1.0, 2.0], [3.0, 5.0]]}))


def test_sparse_columns_stay_sparse():
    table = pd.get_dummies(pd.DataFrame({"a": VALUES[:, 0], "b": list("xyzxy")}), sparse=True)
    assert isinstance(read(table)[0], Sparse)
    right = PCA(2, missing="mean").fit(table.to_numpy(float))
    assert_same_model(PCA(2, missing="mean").fit(table), right, 1e-7)
    unstored_gaps = pd.DataFrame(VALUES).astype(pd.SparseDtype(float, np.nan))
    assert PCA(2, missing="mean").fit(unstored_gaps).report_.n_missing == 3


def test_records_and_astropy_tables(tmp_path):
    masked = np.ma.fix_invalid(VALUES, fill_value=0)
    table = Table(
        [masked[:, j].astype(kind) for j, kind in enumerate(["f8", ">i2", "u1", "i8"])],
        names=list("abcd"),
    )
    table["a"].unit = "m"
    table[["a", "b", "d"]].write(tmp_path / "table.fits")
    right = PCA(2, missing="mean").fit(VALUES)
    for X in (table, QTable(table), table.as_array(), np.rec.fromarrays(VALUES.T, names="a,b,c,d")):
        model = PCA(2, missing="mean").fit(X)
        assert_same_model(model, right)
        assert_array_equal(model.feature_names_in_, list("abcd"))
        assert_allclose(np.asarray(model.impute(X)["a"]), right.impute(VALUES)[:, 0])
        with pytest.raises(ValueError, match="same order"):
            model.transform(X[list("dcba")])
    assert model.impute(table)["a"].unit == "m"
    for X in (Table.read(tmp_path / "table.fits"), fits.getdata(tmp_path / "table.fits")):
        from_disk = PCA(2, missing="mean").fit(X)
        assert_same_model(from_disk, PCA(2, missing="mean").fit(VALUES[:, [0, 1, 3]]))


def test_rows_with_their_labels_in_another_order():
    row = pd.Series([1.0, 2.0], ["a", "b"])
    with pytest.raises(ValueError, match="Row 2 of X has other labels"):
        PCA().fit([row, 2 * row, row[::-1]])
