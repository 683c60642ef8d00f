import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from eigenpca import PCA
from oracle import EXACT_SOLVERS, assert_same_model, assert_within_bound, normal


def counts(n, d, density=0.05, seed=0):
    """Counts with a few hidden factors, and some empty rows and columns."""
    rng = np.random.default_rng(seed)
    rates = rng.gamma(0.3, size=(n, 12)) / np.arange(1, 13) @ rng.gamma(0.3, size=(12, d))
    X = rng.poisson(rates * density / rates.mean()).astype(np.float64)
    X[::17] = X[:, ::13] = 0
    return X


@pytest.mark.parametrize("solver", EXACT_SOLVERS)
@pytest.mark.parametrize(
    ("shape", "k"), [((400, 60), None), ((40, 150), None), ((500, 130), 0.5)], ids=str
)
@pytest.mark.parametrize("density", [0.03, 0.7])
@pytest.mark.parametrize("standardize", [False, True])
def test_sparse_equals_dense(solver, shape, k, density, standardize):
    X = counts(*shape, density)
    model = PCA(k, svd_solver=solver, standardize=standardize).fit(sparse.csr_array(X))
    assert_within_bound(model, X, one_pass=True)
    reference = PCA(k, standardize=standardize).fit(X)
    assert model.report_.rank == reference.report_.rank
    assert model.report_.constant_features == reference.report_.constant_features
    assert_allclose(model.components_[:3], reference.components_[:3], atol=1e-6)
    for method in ("transform", "reconstruction_error"):
        assert_allclose(
            getattr(model, method)(sparse.csr_array(X)), getattr(model, method)(X), atol=1e-10
        )


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("shape", [(5000, 1500), (1200, 5000)], ids=str)
@pytest.mark.parametrize("k", [8, 40])
def test_lanczos_on_the_non_zeros(shape, dtype, k):
    X = counts(*shape, 0.01).astype(dtype)
    model = PCA(k, svd_solver="lanczos").fit(sparse.csr_array(X))
    assert_within_bound(model, X, one_pass=True)


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8"])
@pytest.mark.parametrize("density", [0.02, 0.3])
def test_long_columns_are_read_in_bands_of_rows(dtype, density):
    X = counts(50_001, 120, density).astype(dtype)
    X[:, 5] = 1000 + np.arange(len(X)) % 3
    X[:20_000, 7] = X[30_000:, 8] = 0
    columns = sparse.csc_array(X)
    if dtype == "i8":
        columns.indices, columns.indptr = columns.indices.astype("i8"), columns.indptr.astype("i8")
    model = PCA(3).fit(columns)
    assert_within_bound(model, X, one_pass=True)
    atol = 1e-3 if dtype == "f4" else 1e-10
    assert_allclose(model.transform(columns), model.transform(X), atol=atol)
    weights = np.arange(len(X)) % 4
    found, expected = (
        PCA(3, svd_solver="randomized").fit(data, sample_weight=weights) for data in (columns, X)
    )
    assert_allclose(found.singular_values_, expected.singular_values_, rtol=1e-3)


def test_tall_csc_by_lanczos_equals_csr():
    X = sparse.vstack([sparse.csr_array(counts(5000, 1500, 0.02))] * 11, format="csr")
    by_rows, by_columns = (PCA(4, svd_solver="lanczos").fit(X.asformat(f)) for f in ("csr", "csc"))
    assert by_columns.report_.solver == "lanczos"
    assert_allclose(by_columns.singular_values_, by_rows.singular_values_, rtol=1e-8)
    assert_allclose(by_columns.components_, by_rows.components_, atol=1e-6)


def test_a_matrix_that_could_never_be_dense():
    n = 400_000
    rows = np.arange(n)
    X = sparse.coo_array((np.r_[np.full(n, 1e-3), 30, 20], (np.r_[rows, 5, 9], np.r_[rows, 1, 2])))
    model = PCA(2).fit(X)
    assert_allclose(model.singular_values_, [30, 20], rtol=1e-5)
    assert model.transform(X)[[5, 9], [0, 1]] == pytest.approx([30, 20], rel=1e-4)


def scrambled(X, kind):
    """Each entry in two parts, in random order."""
    coo = sparse.coo_array(X)
    order = np.random.default_rng(0).permutation(2 * coo.nnz)
    values, rows, cols = (
        np.r_[a, b][order]
        for a, b in [(coo.data - 1, np.ones(coo.nnz)), (coo.row, coo.row), (coo.col, coo.col)]
    )
    if kind == "coo":
        return sparse.coo_array((values, (rows, cols)), X.shape)
    outer, inner, lines = (rows, cols, X.shape[0]) if kind == "csr" else (cols, rows, X.shape[1])
    order = np.argsort(outer, kind="stable")
    starts = np.searchsorted(outer[order], np.arange(lines + 1))
    return getattr(sparse, f"{kind}_array")((values[order], inner[order], starts), X.shape)


def with_wide_indices(X, form=sparse.csr_array):
    X = form(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


COMPRESSED = [sparse.csr_array, sparse.csc_array]
FORMS = {
    **{
        f"{kind}_{style}": getattr(sparse, f"{kind}_{style}")
        for kind in ("csr", "csc", "coo", "lil", "dok", "bsr")
        for style in ("array", "matrix")
    },
    **{
        f"scrambled {kind}": lambda X, kind=kind: scrambled(X, kind)
        for kind in ("csr", "csc", "coo")
    },
    "int64 indices": with_wide_indices,
    "int64 indices, by columns": lambda X: with_wide_indices(X, sparse.csc_array),
    "uint64 values, by columns": lambda X: sparse.csc_array(X.astype(np.uint64)),
    "int16 values": lambda X: sparse.csr_array(X.astype(np.int16)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form(form):
    X = counts(200, 30, 0.2)
    given = FORMS[form](X)
    before = given.copy()
    model = PCA(5).fit(given)
    assert_same_model(model, PCA(5).fit(X))
    assert_allclose(model.transform(given), model.transform(X), atol=1e-12)
    if "scrambled" in form:
        assert_array_equal(given.data, before.data)


@pytest.mark.parametrize("solver", ["auto", "lanczos", "gram"])
@pytest.mark.parametrize("zeros", [0, 1, 300])
@pytest.mark.parametrize("form", COMPRESSED)
def test_a_nearly_full_column_with_a_huge_mean(solver, zeros, form):
    X = counts(900, 400)
    X[zeros:, 1] = 1.7e9 + normal(900 - zeros, 1)[:, 0]
    for standardize in (False, True):
        model = PCA(6, svd_solver=solver, standardize=standardize).fit(form(X))
        assert_within_bound(model, X)
        scores = model.transform(X)
        assert_allclose(model.transform(form(X)), scores, atol=1e-13 * np.abs(scores).max())


@pytest.mark.parametrize(
    ("dtype", "factor"), [("f8", 1e150), ("f8", 1e-150), ("f4", 1e30), ("f4", 1e-30)]
)
def test_any_magnitude(dtype, factor):
    X = (counts(3000, 900) * factor).astype(dtype)
    for k in (3, 200):
        assert_within_bound(PCA(k).fit(sparse.csr_array(X)), X, one_pass=True)


@pytest.mark.parametrize("missing", ["drop", "mean", "zero"])
@pytest.mark.parametrize(
    ("shape", "solver"),
    [((600, 50), "auto"), ((2000, 700), "lanczos"), ((60, 300), "auto")],
    ids=str,
)
@pytest.mark.parametrize("form", COMPRESSED)
def test_gaps_and_weights(missing, shape, solver, form):
    X = counts(*shape, 0.1)
    X[:, 2] += 40
    X[3::9, 1] = X[4::11, 2] = np.nan
    weights = np.random.default_rng(0).integers(0, 3, len(X))
    model = PCA(4, missing=missing, svd_solver=solver).fit(form(X), sample_weight=weights)
    assert_same_model(model, PCA(4, missing=missing).fit(X, sample_weight=weights), 1e-8)
    assert_allclose(model.transform(form(X)), model.transform(X), atol=1e-10)


@pytest.mark.parametrize("form", COMPRESSED)
@pytest.mark.parametrize("wide", [False, True])
def test_long_float32_sums_do_not_drift(form, wide):
    """Three values, each repeated in a long run of a row or of a column."""
    n = 300_000
    lines = np.repeat([0, 1, 2], [150_000, 100_000, 50_000])
    X = sparse.coo_array((np.full(n, 0.7, "f4"), (np.arange(n), lines)), (n, 400))
    model = PCA(2, center=False, svd_solver="lanczos").fit(form(X.T if wide else X))
    assert_allclose(model.singular_values_, 0.7 * np.sqrt([150_000, 100_000]), rtol=1e-6)


@pytest.mark.parametrize("form", COMPRESSED)
@pytest.mark.parametrize("d", [7, 700])
def test_repeated_rows_invent_no_component(form, d):
    X = sparse.csr_array(0.7 * np.eye(7, d))[np.arange(210_000) % 7]
    model = PCA(7, svd_solver="covariance_eigh").fit(form(X))
    assert_allclose(model.singular_values_[:6], 0.7 * np.sqrt(30_000), rtol=1e-14)
    assert model.report_.rank == 6


@pytest.mark.parametrize("form", [*COMPRESSED, sparse.coo_array])
@pytest.mark.parametrize("solver", ["covariance_eigh", "lanczos", "full"])
@pytest.mark.parametrize(("dtype", "offset"), [("i8", -(2**62)), ("u8", 2**63 + 2**62)])
def test_integers_that_a_float_would_round(form, solver, dtype, offset):
    small = counts(300, 40, 0.3)
    small[:, 1] = np.arange(300) % 50
    X = small.astype(dtype)
    X[:, 1] += np.array(offset, dtype)
    model, reference = PCA(3, svd_solver=solver).fit(form(X)), PCA(3).fit(small)
    assert_allclose(model.singular_values_, reference.singular_values_, rtol=1e-9)
    assert_allclose(model.transform(form(X)), reference.transform(small), atol=1e-6)


@pytest.mark.parametrize("form", COMPRESSED)
@pytest.mark.parametrize("solver", ["covariance_eigh", "lanczos"])
@pytest.mark.parametrize("heavy", [[1e12], [1e30, 1e15]], ids=str)
def test_heavy_weights(form, solver, heavy):
    X = 0.7 * counts(120, 30, 0.3)
    X[2, :10] = X[1, :10] = 0.7
    weights = np.r_[1, heavy, np.ones(119 - len(heavy))]
    model = PCA(3, standardize=True, svd_solver=solver).fit(form(X), sample_weight=weights)
    reference = PCA(3, standardize=True).fit(X, sample_weight=weights)
    assert_allclose(model.scale_, reference.scale_, rtol=1e-10)
    assert_allclose(model.singular_values_, reference.singular_values_, rtol=1e-8)


def test_duplicates_of_a_boolean_count_once():
    rng = np.random.default_rng(0)
    X = sparse.coo_array((rng.random(500) < 0.8, rng.integers(0, [[40], [9]], (2, 500))))
    assert_same_model(PCA(4).fit(X), PCA(4).fit(X.toarray()))


@pytest.mark.parametrize("form", COMPRESSED)
@pytest.mark.parametrize("solver", ["covariance_eigh", "lanczos", "gram"])
@pytest.mark.parametrize(
    "options",
    [
        {"standardize": True, "clip": 3},
        {"clip": 0.05},
        {"missing": "mean", "missing_values": 2, "clip": 1},
        {"missing": "mean", "missing_values": 0},
        {"missing": "drop", "missing_values": 3},
    ],
    ids=str,
)
def test_limits_and_codes(form, solver, options):
    X = counts(400, 60, 0.3).astype(np.int32)
    model = PCA(4, svd_solver=solver, **options).fit(form(X))
    assert_same_model(model, PCA(4, **options).fit(X), 1e-7)
    assert_allclose(model.transform(form(X)), model.transform(X), atol=1e-10)


@pytest.mark.parametrize("form", COMPRESSED)
def test_the_first_bad_value_is_named(form):
    X = counts(40, 20, 0.3)
    X[30, 1] = X[7, 15] = X[7, 18] = np.nan
    with pytest.raises(ValueError, match="NaN at row 7, column 15"):
        PCA(2).fit(form(X))


MEMORY = r"""
import re, sys, numpy as np, scipy.sparse, eigenpca
peak = lambda: 1024 * int(re.findall(r"VmHWM:\s*(\d+)", open("/proc/self/status").read())[0])
X = getattr(scipy.sparse, sys.argv[1])((40_000, 1000), dtype="u1")
lines, length = X.shape if X.format == "csr" else X.shape[::-1]
X.indptr = np.arange(lines + 1) * (length // 8)
X.indices = np.add.outer(np.arange(lines) % 8, np.arange(0, length, 8)).ravel()
X.data = np.random.default_rng(0).integers(1, 9, len(X.indices), "u1")
before = peak()
eigenpca.PCA(2, n_jobs=1, svd_solver="randomized", iterated_power=1).fit_transform(X)
print((peak() - before) / len(X.data))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("form", ["csr_array", "csc_array"])
def test_sorted_entries_are_not_copied(form):
    bytes_per_entry = float(subprocess.check_output([sys.executable, "-c", MEMORY, form]))
    assert bytes_per_entry < 5  # a copy of 32-bit indices and bytes would take that alone


def test_no_entries_at_all():
    model = PCA(2).fit(sparse.csc_array((9, 4)))
    assert model.report_.rank == 0
    assert_array_equal(model.transform(sparse.csr_array((3, 4))), 0)


@pytest.mark.parametrize("kind", ["csr", "csc"])
@pytest.mark.parametrize(
    ("field", "change", "words"),
    [
        ("indices", lambda a: np.r_[a[:-1], 10**6].astype(a.dtype), "1000000.*outside its shape"),
        ("indices", lambda a: np.r_[-1, a[1:]].astype(a.dtype), "-1.*outside its shape"),
        ("indices", lambda a: a[:5], "5 indices"),
        ("indices", lambda a: a + 0.5, "float64"),
        ("data", lambda a: a[:5], "5 values"),
        ("data", lambda a: a * np.nan, "NaN at row"),
        ("data", lambda a: a * 1j, "Complex"),
        ("indptr", lambda a: a[:-1], "indptr has"),
        ("indptr", lambda a: a + 1, "starts at 1"),
        ("indptr", lambda a: np.r_[0, 10**6, a[2:]], "decreases at position 2"),
    ],
)
def test_broken_arrays(kind, field, change, words):
    X = getattr(sparse, f"{kind}_array")(counts(40, 20, 0.3))
    model = PCA(2).fit(X)
    setattr(X, field, change(getattr(X, field)))
    for method in (model.fit, model.transform):
        with pytest.raises((ValueError, TypeError), match=words):
            method(X)


def hashed(X, kind="csr", width=2**17):
    """X's columns, far apart among columns without an entry."""
    columns = np.sort(np.random.default_rng(0).choice(width, X.shape[1], replace=False))
    narrow = sparse.csr_array(X)
    wide = sparse.csr_array((narrow.data, columns[narrow.indices], narrow.indptr), (len(X), width))
    return wide.asformat(kind), columns


@pytest.mark.parametrize("kind", ["csr", "csc"])
@pytest.mark.parametrize(
    "options",
    [{}, {"center": False}, {"standardize": "binomial"}, {"standardize": True, "clip": 3}],
    ids=str,
)
def test_hashed_columns(kind, options):
    X = counts(300, 90, 0.3).clip(0, 2)
    X[:, 5] = 2
    wide, columns = hashed(X, kind)
    weights = np.arange(300) % 3
    model = PCA(4, **options).fit(wide, sample_weight=weights)
    # A policy for gaps changes nothing here, but has every column measured.
    reference = PCA(4, missing="mean", **options).fit(wide, sample_weight=weights)
    assert_same_model(model, reference, 1e-7)
    assert model.report_.constant_features == reference.report_.constant_features
    scores = PCA(4, **options).fit(X, sample_weight=weights).transform(X)
    assert_allclose(model.transform(wide), scores, atol=1e-6)
    assert_allclose(model.transform(wide[[1, 2]].toarray()), scores[1:3], atol=1e-6)
    assert_allclose(model.score_samples(wide), reference.score_samples(wide), rtol=1e-6)
    assert not np.delete(model.components_, columns, axis=1).any()


@pytest.mark.parametrize("k", [0, 3, 4, 6])
def test_more_components_than_hashed_columns_vary(k):
    wide, _ = hashed(np.c_[normal(30, 3), np.ones((30, 2))].astype(np.float32))
    model, reference = PCA(k).fit(wide), PCA(k, missing="mean").fit(wide)
    assert_allclose(model.components_, reference.components_, atol=1e-5)
    assert_allclose(model.noise_variance_, reference.noise_variance_, atol=1e-10)
    assert_allclose(model.transform(wide.toarray()), reference.transform(wide), atol=1e-4)


def test_a_gap_in_a_hashed_column_is_named_by_its_own_number():
    X = normal(30, 5)
    X[7, 3] = np.nan
    wide, columns = hashed(X)
    with pytest.raises(ValueError, match=f"NaN at row 7, column {columns[3]}\\b"):
        PCA(2).fit(wide)
