import os

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from eigenpca import PCA, IncrementalPCA, _values
from oracle import assert_same_model, assert_within_bound, decaying, normal

TALL = decaying(2000, 30) + 5e6
WIDE = normal(150, 40) / np.arange(1, 41) @ normal(40, 2500, 1) + 0.01 * normal(150, 2500, 2) + 1000


@pytest.fixture(scope="module")
def client():
    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**settings) as cluster, Client(cluster, set_as_default=False) as connected:
        yield connected


@pytest.mark.parametrize("chunks", [-1, (90, 7), ((1, 0, 1500, 499), -1)], ids=str)
def test_any_chunks(chunks):
    X = da.from_array(TALL, chunks)
    model = PCA(5).fit(X)
    assert_within_bound(model, TALL, one_pass=True)
    assert_same_model(model, PCA(5).fit(TALL))
    for method in ("transform", "score_samples", "reconstruction_error", "hotelling_t2"):
        lazy = getattr(model, method)(X)
        assert isinstance(lazy, da.Array)
        assert_allclose(lazy.compute(), getattr(model, method)(TALL), atol=1e-12)
    assert_allclose(
        model.inverse_transform(model.transform(X)).compute(),
        model.inverse_transform(model.transform(TALL)),
    )
    assert model.score(X) == pytest.approx(model.score(TALL))
    assert_allclose(model.transform(X, out=np.empty((2000, 5))), model.transform(TALL), atol=1e-12)


def test_chunks_of_unknown_size():
    X = da.from_array(TALL, (100, 12))
    rows, cols = TALL[:, 0] > 5e6, np.arange(30) % 4 > 0
    rows[:300] = False
    chosen = X[da.from_array(rows, 100)]
    weights = np.arange(rows.sum()) % 3
    model = PCA(3).fit(chosen, sample_weight=weights)
    assert_same_model(model, PCA(3).fit(TALL[rows], sample_weight=weights))
    assert_allclose(model.transform(chosen).compute(), model.transform(TALL[rows]), atol=1e-12)
    assert_same_model(PCA(3).fit(X[:, da.from_array(cols, 12)]), PCA(3).fit(TALL[:, cols]))


def test_one_pass_and_a_lazy_transform():
    reads = []

    def noted(block):
        reads.append(len(block))
        return block

    X = da.from_array(TALL, (250, -1)).map_blocks(noted, meta=TALL[:0])
    model = IncrementalPCA(2).fit(X)
    lazy, expected = model.transform(X), model.transform(TALL)
    assert sum(reads) == len(TALL)
    model.partial_fit(TALL[:500] * 2)
    assert_allclose(lazy.compute(), expected, atol=1e-12)


def test_float32_and_sparse_blocks():
    X = np.where(normal(900, 40) > 1, decaying(900, 40), 0).astype(np.float32)
    blocks = da.from_array(X, (200, -1)).map_blocks(sparse.csr_matrix)
    model = PCA(4).fit(blocks)
    assert_within_bound(model, X)
    assert model.transform(blocks).compute().dtype == np.float32


def test_tables():
    table = pd.DataFrame(TALL[:, :4], columns=list("abcd")).astype({"b": "Float64"})
    table["d"] = (table["d"] > 5e6).astype("boolean")
    table.loc[::50, "b"] = pd.NA
    parts = dd.from_pandas(table, npartitions=7)
    model = PCA(2, missing="mean", standardize=True).fit(parts)
    assert_same_model(model, PCA(2, missing="mean", standardize=True).fit(table))
    assert_array_equal(model.feature_names_in_, list("abcd"))
    assert_allclose(model.transform(parts).compute(), model.transform(table), atol=1e-12)
    with pytest.raises(ValueError, match="same order"):
        model.transform(parts[list("bacd")])
    with pytest.raises(ValueError, match="Column 'name'"):
        model.fit(parts.assign(name="x"))


@pytest.mark.parametrize(
    "options",
    [{}, {"standardize": True, "missing": "drop"}, {"missing": "zero", "center": False}],
    ids=str,
)
@pytest.mark.parametrize(("chunks", "solver"), [((40, 900), "auto"), ((40, -1), "lanczos")])
def test_wide_data(options, chunks, solver):
    X = WIDE - (1000 if "center" in options else 0)
    if options:
        X[::20, 5] = np.nan
    weights = np.arange(150) % 3
    model = PCA(4, svd_solver=solver, **options).fit(
        da.from_array(X, chunks), sample_weight=weights
    )
    assert model.report_.exact
    assert_same_model(model, PCA(4, **options).fit(X, sample_weight=weights), 1e-8)


def test_bad_input():
    model = PCA(2).fit(TALL)
    bad = TALL.copy()
    bad[1010, 3] = np.inf
    X = da.from_array(bad, (500, -1))
    for data, words in [
        (X, "block 2.*infinity.*row 1010, column 3"),
        (X[:0], "empty"),
        (X[0], "1D"),
        (X[:1], "1 sample"),
    ]:
        with pytest.raises(ValueError, match=words):
            model.fit(data)
    assert_same_model(model, PCA(2).fit(TALL))
    with pytest.raises(TypeError, match="int64"):
        model.transform(X, out=np.empty((2000, 2), np.int64))
    with pytest.raises(ValueError, match="29 features"):
        model.transform(X[:, 1:])


@pytest.mark.parametrize("data", [TALL, WIDE], ids=["tall", "wide"])
def test_on_a_cluster(client, data):
    with client.as_current():
        X = client.persist(da.from_array(data, (len(data) // 5, -1)))
        model = PCA(3).fit(X)
        assert_allclose(model.transform(X).compute(), model.transform(data), atol=1e-10)
    assert_same_model(model, PCA(3).fit(data), 1e-8)


@pytest.mark.parametrize("scheduler", ["threads", "synchronous", "cluster"])
def test_the_bar_counts_blocks(client, scheduler, capsys):
    with dask.config.set(scheduler=client if scheduler == "cluster" else scheduler):
        model = PCA(5, progress=True).fit(da.from_array(TALL, (500, -1)))
    assert_within_bound(model, TALL, one_pass=True)
    shown = capsys.readouterr().err
    assert all(f"{share}%" in shown for share in (25, 50, 75, 100))


def test_a_worker_dies_during_a_fit(client, tmp_path):
    marker, parent = tmp_path / "killed", os.getpid()

    def fatal_once(block, block_id=None):
        if block_id[0] == 11 and os.getpid() != parent and not marker.exists():
            marker.touch()
            os._exit(1)
        return block

    with client.as_current():
        model = PCA(3).fit(da.from_array(TALL, (100, -1)).map_blocks(fatal_once, meta=TALL[:0]))
    assert marker.exists()
    assert_same_model(model, PCA(3).fit(TALL))


def test_a_groupby_keeps_all_its_rows():
    table = pd.DataFrame(TALL[:, :3], columns=list("abc")).assign(user=np.arange(2000) % 500)
    means = dd.from_pandas(table, 20).groupby("user").mean()
    model = PCA(2).fit(means)
    assert_same_model(model, PCA(2).fit(table.groupby("user").mean()), 1e-7)
    assert model.transform(means).compute().shape == (500, 2)


@pytest.mark.parametrize("own", [True, False], ids=["its own column", "another table"])
def test_weights_stay_with_their_rows(own):
    table = pd.DataFrame(normal(2000, 3), columns=list("abc"))
    table = table.assign(w=(10 * table.a.abs()).round(), g=np.arange(2000) % 37)
    lazy = dd.from_pandas(table, 6).set_index("g") if own else dd.from_pandas(table, 6)
    weights = lazy.w if own else dd.from_pandas(table.w.set_axis(table.index + 9), 4)
    got = PCA().fit(lazy[list("abc")], sample_weight=weights)
    assert_same_model(got, PCA().fit(table[list("abc")], sample_weight=table.w))


def test_an_empty_first_block_keeps_float64():
    lazy = da.from_array(TALL, (500, -1))[da.arange(2000, chunks=500) >= 500]
    model = PCA().fit(lazy)
    assert_allclose(model.inverse_transform(model.transform(lazy)).compute(), TALL[500:], 0, 1e-6)


def test_transform_takes_the_tables_that_fit_takes():
    X = np.round(normal(90, 3) * 3)
    table = pd.DataFrame(X, columns=list("abc")).astype({"a": object})
    with dask.config.set({"dataframe.convert-string": False}):
        odd = dd.from_pandas(table, 3).astype({"b": "category"})
        lists = dd.from_pandas(pd.DataFrame({"v": list(X)}), 3)
    for parts in (odd, lists):
        assert_allclose(PCA(2).fit_transform(parts).compute(), PCA(2).fit_transform(X), atol=1e-9)


def test_partitions_must_have_the_tables_columns():
    table = pd.DataFrame(normal(9, 3), columns=list("abc"))
    parts = dd.from_map(lambda order: table[list(order)], ["abc", "cba"], enforce_metadata=False)
    with pytest.raises(ValueError, match="same columns, in the same order"):
        PCA().fit(parts)


def test_impute_is_lazy():
    table = pd.DataFrame(normal(90, 3), columns=list("abc")).assign(n=np.arange(90))
    table.loc[::7, "b"] = np.nan
    model = PCA(2, missing="mean").fit(table)
    filled = model.impute(dd.from_pandas(table, 3))
    pd.testing.assert_frame_equal(filled.compute(), model.impute(table))
    assert_allclose(model.impute(da.from_array(table.to_numpy(), 20)).compute(), filled.compute())


@pytest.mark.parametrize("chunks", [(75, 500), (30, -1)])
def test_wide_data_takes_few_passes(chunks, monkeypatch):
    monkeypatch.setattr(_values, "BLOCK_BYTES", 200_000)
    reads = []

    def noted(block):
        reads.append(block.size)
        return block

    X = da.from_array(WIDE, chunks).map_blocks(noted, meta=WIDE[:0])
    weights = np.arange(150) % 3
    model = PCA(4).fit(X, sample_weight=weights)
    assert model.report_.solver == "gram" and sum(reads) <= 3 * WIDE.size
    assert_same_model(model, PCA(4).fit(WIDE, sample_weight=weights), 1e-7)


@pytest.mark.parametrize(
    "options", [{"halflife": 300}, {"clip": 1.5, "standardize": True}], ids=str
)
def test_options_that_need_more_than_sums(options):
    parts = dd.from_pandas(pd.DataFrame(TALL[:, :5]), 4)
    assert_same_model(PCA(2, **options).fit(parts), PCA(2, **options).fit(TALL[:, :5]), 1e-7)


def test_the_folds_of_calibrate_reach_the_blocks():
    model = PCA(3).fit(TALL)
    expected = model.calibrate(TALL).limits_.q
    assert model.calibrate(da.from_array(TALL, (500, -1))).limits_.q == pytest.approx(expected)
