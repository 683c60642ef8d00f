"""Data where it lives gives the result of the same values in a plain array."""

from collections import Counter

import anndata
import dask.array as da
import h5py
import netCDF4
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xarray as xr
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from eigenpca import PCA, IncrementalPCA, _values, pca
from eigenpca._inputs import read
from oracle import assert_same_model, assert_within_bound, decaying, normal

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TALL = np.round(decaying(600, 12) * 1000) + 1e6
WIDE = np.random.default_rng(0).binomial(2, np.linspace(0.1, 0.9, 3000), (40, 3000)).astype("i1")
WIDE[:15, ::3] = 2
PER_ROW = [
    "transform",
    "score_samples",
    "reconstruction_error",
    "hotelling_t2",
    "q_residual",
    "contributions",
]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(_values, "BLOCK_BYTES", 10_000)


def hdf5(X, path, **layout):
    with h5py.File(path, "w") as file:
        file.create_dataset("X", data=X, **layout)
    return h5py.File(path, "r")["X"]


def netcdf(X, path):
    with netCDF4.Dataset(path, "w") as file:
        dimensions = [file.createDimension(*pair) for pair in zip("tx", X.shape, strict=True)]
        variable = file.createVariable("X", X.dtype, dimensions, chunksizes=(20, 5), fill_value=-99)
        variable[:] = np.ma.masked_invalid(X)
    return path


def backed(X, path):
    anndata.AnnData(X).write_h5ad(path.with_suffix(".h5ad"))
    return anndata.read_h5ad(path.with_suffix(".h5ad"), backed="r")


def parquet(X, path):
    pq.write_table(pa.table({"embedding": list(X)}), path, row_group_size=170)
    return path


class Loader:
    """Like a DataLoader: it can be iterated again, and gives labels with its small batches."""

    def __init__(self, X):
        self.X, self.passes = X, 0

    def __iter__(self):
        self.passes += 1
        memory = np.empty((7, self.X.shape[1]), self.X.dtype)
        for start in range(0, len(self.X), 7):
            rows = self.X[start : start + 7]
            memory[: len(rows)] = rows
            yield [memory[: len(rows)], np.zeros(len(rows))]


class Slices:
    """The least that a container must offer. It counts how often each row is read."""

    def __init__(self, X):
        self.X, self.shape, self.dtype, self.reads = X, X.shape, X.dtype, Counter()

    def __getitem__(self, rows):
        self.reads.update(range(len(self.X))[rows])
        return self.X[rows]


MAKERS = {
    "hdf5": hdf5,
    "hdf5, compressed": lambda X, p: hdf5(X, p, chunks=(10, 5), compression="gzip"),
    "hdf5, by columns": lambda X, p: hdf5(X, p, chunks=(len(X), 2)),
    "hdf5, big-endian": lambda X, p: hdf5(X.astype(X.dtype.newbyteorder(">")), p),
    "zarr": lambda X, p: zarr.array(X, store=p, chunks=(len(X) // 3, X.shape[1] // 2)),
    "netcdf": lambda X, p: netCDF4.Dataset(netcdf(X, p))["X"],
    "xarray": lambda X, p: xr.DataArray(X),
    "xarray on disk": lambda X, p: xr.open_dataarray(netcdf(X, p)),
    "xarray on dask": lambda X, p: xr.DataArray(X).chunk(200),
    "anndata": lambda X, p: anndata.AnnData(X),
    "anndata, backed": backed,
    "anndata, backed csr": lambda X, p: backed(sparse.csr_matrix(X), p),
    "anndata, backed csc": lambda X, p: backed(sparse.csc_matrix(X), p),
    "slices": lambda X, p: Slices(X),
    "list": lambda X, p: [X[:1], X[:0], X[1:300], X[300:]],
    "list of files": lambda X, p: [hdf5(X[:250], p), da.from_array(X[250:], 200)],
    "sparse list": lambda X, p: [sparse.csr_array(part) for part in np.array_split(X, 3)],
    "loader": lambda X, p: Loader(X),
    "parquet file": lambda X, p: pq.ParquetFile(parquet(X, p)),
    "chunked table": lambda X, p: pl.concat(map(pl.DataFrame, np.array_split(X, 2)), rechunk=False),
    "arrow lists": lambda X, p: pq.read_table(parquet(X, p)),
    "polars lists": lambda X, p: pl.read_parquet(parquet(X, p)),
    "pandas lists": lambda X, p: pd.read_parquet(parquet(X, p)),
}
every_container = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)


@every_container
def test_fit_and_every_per_row_method(make, tmp_path):
    X = make(TALL, tmp_path / "data")
    model = PCA(3).fit(X)
    assert_within_bound(model, TALL, one_pass=True)
    assert_same_model(model, PCA(3).fit(TALL), 1e-7)
    for method in PER_ROW:
        expected = getattr(model, method)(TALL)
        assert_allclose(getattr(model, method)(X), expected, atol=1e-7 * abs(expected).max())
    out = np.empty((600, 3))
    assert model.transform(X, out=out) is out
    assert_allclose(out, model.transform(TALL), atol=1e-6)
    with pytest.raises(ValueError, match=r"\(599, 3\)"):
        model.transform(X, out=out[1:])


@every_container
def test_weights_and_gaps(make, tmp_path):
    values, weights = TALL.copy(), np.arange(600) % 4
    values[::17, 3] = values[5::40, 8] = np.nan
    X = make(values, tmp_path / "data")
    for missing in ("mean", "drop"):
        right = PCA(3, missing=missing, standardize=True).fit(values, sample_weight=weights)
        got = PCA(3, missing=missing, standardize=True).fit(X, sample_weight=weights)
        assert_same_model(got, right, 1e-7)
    filled = got.impute(X)
    filled = filled.to_df() if isinstance(filled, anndata.AnnData) else filled
    assert_allclose(np.asarray(filled), right.impute(values), 1e-9)
    with pytest.raises(ValueError, match=r"NaN at row \d+, column [38]"):
        PCA().fit(X)
    with pytest.raises(ValueError, match="sample_weight"):
        got.fit(X, sample_weight=weights[1:])


@pytest.mark.parametrize(
    "name", ["hdf5", "hdf5, by columns", "zarr", "anndata, backed csc", "list"]
)
def test_wide_data_and_streams(name, tmp_path):
    X = MAKERS[name](WIDE, tmp_path / "data")
    right = PCA(2).fit(WIDE)
    assert_same_model(PCA(2).fit(X), right, 1e-6)
    assert_allclose(right.transform(X), right.transform(WIDE), atol=1e-9)
    X = MAKERS[name](TALL, tmp_path / "more")
    twice = IncrementalPCA(3).fit(X).partial_fit(X)
    assert_same_model(twice, PCA(3).fit(TALL, sample_weight=2), 1e-7)


@pytest.mark.parametrize("name", ["zarr", "netcdf", "xarray on disk", "anndata, backed csr"])
def test_files_are_not_loaded_whole(name, tmp_path):
    blocks = read(MAKERS[name](TALL, tmp_path / "data"))[0]
    assert max(block.shape[0] for block in blocks.by_rows()) <= 200


def test_a_wide_table_in_chunks():
    X = WIDE[:, :200]
    table = MAKERS["chunked table"](X, None)
    assert read(table)[0].by_columns
    assert_same_model(PCA(2).fit(table), PCA(2).fit(X), 1e-7)


def test_tall_data_is_read_once():
    values = normal(600, 12)
    stored, loader = Slices(values), Loader(values)
    assert_same_model(PCA(3).fit(stored), PCA(3).fit(loader))
    assert stored.reads == Counter(range(600)) and loader.passes == 1


def test_wide_data_is_read_by_columns():
    class Chunked(Slices):
        chunks, largest = (40, 100), 0

        def __getitem__(self, key):
            self.reads[0] += self.X[key].size
            self.largest = max(self.largest, self.X[key].size)
            return self.X[key]

    X = Chunked(WIDE)
    assert PCA(2, standardize="binomial").fit(X).report_.solver == "gram"
    assert X.reads[0] <= 3 * WIDE.size and X.largest <= 10_000


def test_iterators(tmp_path):
    table = pd.DataFrame(TALL).add_prefix("x")
    table.to_csv(tmp_path / "table.csv", index=False)
    right = PCA(3).fit(table)
    for fresh in (
        lambda: (part for part in np.array_split(TALL, 50)),
        lambda: pd.read_csv(tmp_path / "table.csv", chunksize=250),
        lambda: pa.table(table).to_reader(250),
    ):
        model = PCA(3).fit(fresh())
        assert_same_model(model, right, 1e-7)
        assert_allclose(model.transform(fresh()), right.transform(table), atol=1e-5)
        batches = fresh()
        for call in (model.fit_transform, pca):
            with pytest.raises(TypeError, match="only once"):
                call(batches)
        with pytest.raises(ValueError, match="clip"):
            PCA(clip=3).fit(batches)
        assert PCA().fit(batches).n_samples_ == 600
    assert_array_equal(model.feature_names_in_, table.columns)


def test_names_of_anndata_and_xarray():
    genes = [f"gene{j}" for j in range(12)]
    cells = anndata.AnnData(TALL, var=pd.DataFrame(index=genes))
    grid = xr.DataArray(TALL, dims=("cell", "gene"), coords={"gene": genes})
    for X in (cells, grid):
        model = PCA(2).fit(X)
        assert_array_equal(model.feature_names_in_, genes)
        with pytest.raises(ValueError, match="same order"):
            model.transform(X[:, ::-1])
    xr.testing.assert_identical(model.impute(grid), grid)
    assert isinstance(model.transform(grid.chunk(200)), da.Array)


def test_packed_netcdf_values_are_unpacked(tmp_path):
    with netCDF4.Dataset(tmp_path / "packed.nc", "w") as file:
        dimensions = [file.createDimension("t", 600), file.createDimension("x", 12)]
        variable = file.createVariable("X", "i2", dimensions, fill_value=-999)
        variable.scale_factor, variable.add_offset = 0.01, 280.0
        variable[:] = np.ma.masked_greater(normal(600, 12), 2.5) + 280
        model = PCA(3, missing="mean")
        assert_same_model(
            model.fit(variable), PCA(3, missing="mean").fit(variable[:].filled(np.nan))
        )
    assert model.report_.n_missing > 0


def test_records_on_disk(tmp_path):
    records = np.rec.fromarrays(TALL.T[:3], names="a,b,c")
    model = PCA().fit(hdf5(records, tmp_path / "data"))
    assert_same_model(model, PCA().fit(TALL[:, :3]), 1e-7)
    assert_array_equal(model.feature_names_in_, list("abc"))


def failing(error):
    class Failing(Slices):
        def __getitem__(self, rows):
            return error(self) if rows.start > 300 else self.X[rows]

    return Failing(TALL)


def throw(error):
    raise error


TABLE = pd.DataFrame(TALL).add_prefix("x")


@pytest.mark.parametrize("method", ["fit", "partial_fit", "transform"])
@pytest.mark.parametrize(
    ("X", "error", "words"),
    [
        (failing(lambda X: throw(OSError("bad sector"))), OSError, "bad sector"),
        (failing(lambda X: throw(KeyboardInterrupt())), KeyboardInterrupt, None),
        (failing(lambda X: X.X[:1]), ValueError, "keep its shape"),
        ([TALL, TALL[:, 1:]], ValueError, "Batch 1 of X has 11 columns"),
        ([TABLE, TABLE.iloc[:, ::-1]], ValueError, "Column 0 is 'x11' in batch 1"),
        ([TALL, TALL + 1j], ValueError, "Batch 1.*Complex"),
        ([TALL[:0]], ValueError, "empty"),
        ("data.h5", TypeError, "Open the file"),
        ({"a": TALL}, TypeError, "Pass one array"),
        (xr.Dataset({"a": ("t", TALL[0])}), TypeError, "one of its variables"),
        (anndata.AnnData(shape=(3, 12)), ValueError, "no X"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_failed_read_leaves_the_model_alone(X, error, words, method):
    model = PCA(3).partial_fit(TALL)
    with pytest.raises(error, match=words):
        getattr(model, method)(X)
    assert_same_model(model, PCA(3).partial_fit(TALL), 0)


def test_data_that_changes_between_passes():
    class Shrinking(Loader):
        def __iter__(self):
            self.X = self.X[:-7]
            return super().__iter__()

    with pytest.raises(ValueError, match="keep its shape"):
        PCA(2, clip=1).fit(Shrinking(normal(300, 20)))


def test_a_batch_may_call_the_library():
    first = PCA(6).fit(TALL)
    second = PCA(2).fit(first.transform(part) for part in np.array_split(TALL, 5))
    assert_allclose(second.singular_values_, first.singular_values_[:2])


@pytest.mark.parametrize("name", ["hdf5", "loader", "xarray on dask"])
@pytest.mark.parametrize(
    "options",
    [
        {"svd_solver": "full"},
        {"svd_solver": "gram"},
        {"svd_solver": "lanczos"},
        {"n_components": "parallel"},
        {"robust": True},
        {"halflife": 100},
        {"clip": 1.5, "standardize": True},
        {"missing": "iterative", "missing_values": 1e6},
    ],
    ids=str,
)
def test_every_option(name, options, tmp_path):
    options = {"n_components": 3, **options}
    X = MAKERS[name](TALL, tmp_path / "data")
    got, right = PCA(**options).fit(X), PCA(**options).fit(TALL)
    assert_allclose(got.singular_values_, right.singular_values_, 1e-7)
    assert_allclose(got.transform(TALL), right.transform(TALL), atol=1e-3)


def test_batches_of_several_types_count_as_float64():
    assert PCA(2).fit([TALL.astype(np.float32), TALL]).components_.dtype == np.float64


def test_errors_count_rows_across_blocks(tmp_path):
    values = TALL.copy()
    values[555, 7] = np.inf
    model = PCA(3).fit(TALL)
    for X in (hdf5(values, tmp_path / "data"), np.array_split(values, 9)):
        for call in (model.fit, model.transform, model.q_residual):
            with pytest.raises(ValueError, match="row 555, column 7"):
                call(X)
