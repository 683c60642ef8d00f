"""partial_fit, merge and memory maps."""

import copy
import pickle
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import decomposition

import eigenpca
from eigenpca import PCA, IncrementalPCA
from oracle import (
    assert_same_model,
    assert_within_bound,
    decaying,
    normal,
    prepared,
    run_python,
    with_spectrum,
)

CUTS = [1, 2, 40, 41, 500, 503, 560, 620, 680, 740, 800]


def streamed(X, cuts=CUTS, weights=None, **parameters):
    model = PCA(**parameters)
    for rows in np.split(np.arange(len(X)), cuts):
        model.partial_fit(X[rows], sample_weight=None if weights is None else weights[rows])
    return model


@pytest.mark.parametrize("solver", ["auto", "covariance_eigh", "lanczos", "jacobi"])
@pytest.mark.parametrize(("d", "k"), [(3, None), (40, 0.9), (150, 5)])
@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_a_stream_equals_fit(solver, d, k, offset):
    X = decaying(1200, d) + offset
    model = streamed(X, n_components=k, svd_solver=solver)
    assert_within_bound(model, X, one_pass=True)
    assert_same_model(model, PCA(k).fit(X))
    assert_allclose(model.transform(X), PCA(k).fit_transform(X), atol=1e-7)


@pytest.mark.parametrize("dtype", ["f4", "f2", "u1", "i8"])
def test_stream_types(dtype):
    X = np.abs(20 * decaying(1200, 30)).astype(dtype)
    assert_within_bound(streamed(X), X, one_pass=True)


def test_single_rows_of_rank_deficient_data():
    X = 0.1 * np.eye(5)[np.random.default_rng(0).integers(0, 5, 30_000)]
    model = streamed(X, np.arange(1, len(X)))
    assert_within_bound(model, X, one_pass=True)
    assert model.report_.rank == 4


def test_batches_of_very_different_magnitudes():
    X = normal(900, 4) * np.repeat([0, 1e-150, 1e150], 300)[:, None]
    for order in (X, X[::-1], X[:600]):
        assert_within_bound(streamed(order, [300, 599]), order, one_pass=True)


def test_an_early_leader_is_overtaken():
    first = np.c_[np.resize([3.0, -3], 10), np.zeros(10)]
    second = np.c_[np.zeros(200), np.resize([1.0, -1], 200)]
    model = IncrementalPCA(1).partial_fit(first)
    assert_allclose(model.components_, [[1, 0]])
    assert_allclose(model.partial_fit(second).components_, [[0, 1]])


def test_results_wait_for_enough_rows():
    X = normal(9, 5)
    model = PCA(3).partial_fit(X[:1])
    assert (model.n_samples_seen_, model.n_features_in_) == (1, 5)
    with pytest.raises(ValueError, match="1 sample"):
        model.transform(X)
    with pytest.raises(ValueError, match="n_components=3"):
        model.partial_fit(X[1:2]).transform(X)
    assert_same_model(model.partial_fit(X[2:]), PCA(3).fit(X))


@pytest.mark.parametrize("missing", ["drop", "mean", "zero"])
@pytest.mark.parametrize("options", [{}, {"standardize": True}, {"center": False}], ids=str)
@pytest.mark.parametrize("weighted", [False, True])
def test_options_give_what_fit_gives(missing, options, weighted):
    X = (
        decaying(1200, 12)
        + np.linspace(0, 5, 1200)[:, None]
        + (1e6 if missing != "zero" and not options else 0)
    )
    X[100:900][np.random.default_rng(0).random((800, 12)) < 0.03] = np.nan
    X[:500, 4] = np.nan
    weights = np.random.default_rng(1).integers(0, 3, 1200) * 0.5 if weighted else None
    parameters = {"n_components": 6, "missing": missing, **options}
    reference = PCA(**parameters).fit(X, sample_weight=weights)
    model = streamed(X, weights=weights, **parameters)
    assert model.n_samples_seen_ == reference.n_samples_
    assert_same_model(model, reference)
    assert model.report_.n_missing == reference.report_.n_missing
    assert_allclose(model.transform(X), reference.transform(X), atol=1e-7)


def test_merge():
    X = decaying(900, 20) + np.arange(900)[:, None]
    parts = [PCA(4).partial_fit(part) for part in np.split(X, [1, 300, 330])]
    total = PCA(4)
    for part in [parts[2], PCA(), parts[0], parts[3], parts[1]]:
        assert total.merge(part) is total
    assert_same_model(total, PCA(4).fit(X))
    assert_same_model(parts[1], PCA(4).fit(X[1:300]))
    assert_same_model(total.merge(total), PCA(4).fit(np.r_[X, X]))
    for other, words in [
        (PCA().partial_fit(X[:, :5]), "5 features"),
        (PCA(missing="drop").partial_fit(X), "policy"),
        (X, "ndarray"),
    ]:
        with pytest.raises((ValueError, TypeError), match=words):
            total.merge(other)
    assert total.n_samples_seen_ == 1800


def test_partial_fit_after_fit_continues_or_refuses():
    X = decaying(700, 300)
    assert_same_model(PCA(3).fit(X[:400, :50]).partial_fit(X[400:, :50]), PCA(3).fit(X[:, :50]))
    assert_same_model(IncrementalPCA(3).fit(X[:100]).partial_fit(X[100:]), PCA(3).fit(X))
    with pytest.raises(ValueError, match="through partial_fit"):
        PCA(3).fit(X).partial_fit(X)


@pytest.mark.parametrize("rows", [3, 700])
def test_a_bad_batch_changes_nothing(rows):
    X = decaying(1200, 9)
    model = PCA(3).partial_fit(X[:5])
    bad = X[:rows].copy()
    bad[-1, -1] = np.nan
    with pytest.raises(ValueError, match=f"row {rows - 1}"):
        model.partial_fit(bad)
    assert_same_model(model.partial_fit(X[5:]), PCA(3).fit(X))
    fresh = PCA()
    with pytest.raises(ValueError, match="NaN"):
        fresh.partial_fit(bad)
    assert not hasattr(fresh, "n_features_in_")


@pytest.mark.parametrize(
    ("d", "options", "words"),
    [
        (4, {"missing": "iterative"}, "missing='iterative'"),
        (4, {"svd_solver": "full"}, "svd_solver='full'"),
        (4, {"svd_solver": "gram"}, "svd_solver='gram'"),
        (4, {"n_components": 5}, "n_components=5"),
        (9000, {"standardize": True}, "standardize"),
        (9000, {"missing": "mean"}, "missing='mean'"),
        (9000, {"n_components": 0.5}, "n_components"),
    ],
)
def test_options_that_a_stream_cannot_honour(d, options, words):
    with pytest.raises(ValueError, match=words):
        PCA(**options).partial_fit(normal(5, d))


@pytest.mark.parametrize(("d", "missing"), [(20, "mean"), (700, "error"), (8200, "drop")])
@pytest.mark.parametrize("cut", [1, 70])
def test_a_stream_is_saved_and_continued(tmp_path, d, missing, cut):
    X = with_spectrum(150, d, np.arange(10.0, 0, -1))
    if missing != "error":
        X[::7, 3] = np.nan
    model = IncrementalPCA(4, missing=missing).partial_fit(X[:cut])
    pickled = pickle.loads(pickle.dumps(model))
    model.save(tmp_path / "stream")
    for again in (pickled, eigenpca.load(tmp_path / "stream"), model):
        assert type(again) is IncrementalPCA
        assert_same_model(again.partial_fit(X[cut:]), PCA(4, missing=missing).fit(X))


def test_sparse_and_dense_batches_mix():
    X = sparse.random(1500, 60, density=0.05, random_state=0, format="csr")
    model = (
        PCA(5).partial_fit(X[:1]).partial_fit(X[1:600].tocsc()).partial_fit(X[600:700].toarray())
    )
    assert_same_model(model.partial_fit(X[700:]), PCA(5).fit(X.toarray()))


@pytest.mark.parametrize("center", [True, False])
def test_a_wide_stream_keeps_a_sketch(center):
    X = normal(600, 200) / np.arange(1, 201) ** 0.5 @ normal(200, 8300, 1) + 0.1
    exact = PCA(5, center=center).fit(X)
    halves = [streamed(half, [100, 200], n_components=5, center=center) for half in np.split(X, 2)]
    model = halves[0].merge(halves[1])
    assert not model.report_.exact
    error = np.abs(model.explained_variance_ / exact.explained_variance_ - 1).max()
    assert error < 1e-3
    assert_allclose(model.mean_, exact.mean_, atol=1e-12)
    assert_allclose(model.components_[0], exact.components_[0], atol=1e-4)
    if center:
        theirs = decomposition.IncrementalPCA(5, batch_size=100).fit(X)
        assert error < np.abs(theirs.explained_variance_ / exact.explained_variance_ - 1).max()


@pytest.mark.parametrize("dtype", ["f8", "f2", ">i2"])
def test_memory_maps(tmp_path, dtype):
    X = (50 * decaying(3000, 20)).astype(dtype)
    X.tofile(tmp_path / "x")
    mapped = np.memmap(tmp_path / "x", dtype, "r", shape=X.shape)
    model = PCA(3).fit(mapped)
    assert_within_bound(model, X)
    out = np.memmap(tmp_path / "scores", "f8", "w+", shape=(3000, 3))
    model.transform(mapped, out=out)
    out.flush()
    assert_allclose(
        np.fromfile(tmp_path / "scores").reshape(3000, 3),
        prepared(X) @ model.components_.T,
        atol=1e-4,
    )
    assert_array_equal(mapped, X)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_map_larger_than_the_data_limit(tmp_path):
    run_python(f"""
        import resource, numpy as np, eigenpca
        X = np.memmap({str(tmp_path / "x")!r}, "f4", "w+", shape=(2_000_000, 40))
        X[::1000, 5] = 1
        X.flush()
        X = np.memmap(X.filename, "f4", "r", shape=X.shape)
        eigenpca.PCA(2).fit(X[:100_000])
        used = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
        # Not 8 MiB, which a thread's stack would take whole.
        resource.setrlimit(resource.RLIMIT_DATA, (used + 2**22, -1))
        for solver in ("auto", "full", "lanczos"):
            model = eigenpca.PCA(1, svd_solver=solver, missing="mean").fit(X)
            assert abs(model.explained_variance_[0] / 0.000999 - 1) < 1e-4
    """)


def test_empty_batches_young_streams_and_copies():
    X = normal(50, 5)
    model = IncrementalPCA(3).partial_fit(X[:0])
    assert not hasattr(model, "n_features_in_")
    assert not hasattr(model.partial_fit(X[:2]), "components_")
    copy.copy(model).partial_fit(X)
    assert_same_model(model.partial_fit(X[:0]).partial_fit(X[2:]), PCA(3).fit(X))
    with pytest.raises(ValueError, match="empty"):
        model.fit(X[:0])
