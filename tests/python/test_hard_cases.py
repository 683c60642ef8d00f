"""Faults that users report of other PCA software."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from eigenpca import PCA
from oracle import EXACT_SOLVERS, assert_within_bound, normal, prepared, with_spectrum

every_solver = pytest.mark.parametrize("solver", EXACT_SOLVERS)


@every_solver
@pytest.mark.parametrize(
    ("dtype", "offset"), [("f4", 1000), ("f8", 5e6), ("f8", 1.7e9), ("f8", 1e15)]
)
def test_data_far_from_the_origin(solver, dtype, offset):
    X = (normal(2000 if solver != "gram" else 300, 3) * [3, 2, 1] + offset).astype(dtype)
    model = PCA(svd_solver=solver).fit(X)
    assert_within_bound(model, X)
    assert_allclose(
        model.transform(X), prepared(X) @ model.components_.T, atol=1e-5 if dtype == "f4" else 1e-13
    )


@pytest.mark.parametrize("d", [2, 40])
def test_long_float32_columns(d):
    X = (normal(450_000, d) + 3000).astype(np.float32)
    model = PCA(2).fit(X)
    assert_allclose(model.mean_, X.mean(0, dtype=np.float64), atol=1e-5)
    assert_allclose(model.explained_variance_, 1, atol=0.03)


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_integers_beyond_53_bits(dtype):
    small = np.round(normal(500, 3) * [30, 20, 10] + 200).astype(dtype)
    model = PCA().fit(small + dtype(1_700_000_000_000_000_001))
    assert_within_bound(model, small)
    assert_allclose(
        model.transform(small + dtype(1_700_000_000_000_000_001)),
        PCA().fit_transform(small),
        atol=1e-10,
    )


@every_solver
@pytest.mark.parametrize("factor", [1, 1e-150, 1e150, 1e-290, 1e300])
def test_graded_scales_at_any_magnitude(solver, factor):
    X = with_spectrum(300, 4, np.array([1, 1e-3, 1e-9, 1e-11]))
    model = PCA(svd_solver=solver).fit(X * factor)
    assert_within_bound(model, X * factor)
    reference = PCA().fit(X)
    assert_allclose(model.components_, reference.components_, atol=1e-5)
    assert_allclose(model.explained_variance_ratio_, reference.explained_variance_ratio_, rtol=1e-4)


@every_solver
@pytest.mark.parametrize("factor", [1e-25, 1e25, 1e-42, 5e37])
def test_float32_at_any_magnitude(solver, factor):
    X = (normal(500, 120) / np.arange(1, 121) * factor).astype(np.float32)
    model = PCA(4, svd_solver=solver, whiten=True).fit(X)
    assert_within_bound(model, X)
    assert_allclose(model.transform(X).std(0, ddof=1), 1, rtol=1e-4)


def test_values_at_the_ends_of_the_range_give_no_nan():
    X = np.sign(normal(50, 12) + 0.7) * 1.7e308
    model = PCA(3, whiten=True).fit(X)
    assert_allclose(model.components_, PCA(3).fit(np.sign(X)).components_, atol=1e-12)
    for values in (
        model.transform(X),
        model.explained_variance_,
        model.mean_,
        model.score_samples(X),
    ):
        assert not np.isnan(values).any()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("size", [1e-30, 1, 1e30])
def test_structure_that_a_sample_of_rows_would_miss(dtype, size):
    X = np.zeros((40_000, 20))
    X[1::2] = normal(20_000, 20) + 1e4
    X[:, 3] = 0
    X[12_345, 3] = 1e7
    X = (X * size).astype(dtype)
    assert_within_bound(PCA().fit(X), X)
    assert_within_bound(PCA(standardize=True).fit(X), X)


@every_solver
def test_flat_spectrum(solver):
    X = normal(600, 200)
    assert_within_bound(PCA(3, svd_solver=solver).fit(X), X)


def test_copies_of_two_nearly_equal_float32_columns():
    a = np.random.default_rng(0).random(30_000) < 0.3
    b = a ^ (np.random.default_rng(1).random(30_000) < 0.001)
    X = np.repeat(np.c_[a, b], 100, axis=1).astype(np.float32) * np.float32(0.7)
    assert_within_bound(PCA(2).fit(X), X)


@every_solver
@pytest.mark.parametrize(("dtype", "offset"), [("f8", 0), ("f8", 1e6), ("f4", 0), ("f4", 100)])
def test_whitening_does_not_amplify_rounding(solver, dtype, offset):
    X = (normal(300, 3) + offset).astype(dtype)
    X = np.c_[X, X.sum(1)]
    model = PCA(whiten=True, svd_solver=solver).fit(X)
    assert model.report_.rank == 3
    scores = model.transform(X + (1e-4 * normal(300, 4, 1)).astype(dtype))
    assert_array_equal(scores[:, 3], 0)
    assert_allclose(scores[:, :3].std(0, ddof=1), 1, rtol=1e-3)


@pytest.mark.parametrize("k", [2, 3])
def test_whitening_leaves_the_model_alone(k):
    X = normal(500, 3) * [10, 3, 1]
    plain, white = PCA(k).fit(X), PCA(k, whiten=True).fit(X)
    assert_allclose(white.get_covariance(), plain.get_covariance())
    assert white.score(X) == plain.score(X)


@pytest.mark.parametrize("solver", [*EXACT_SOLVERS, "randomized"])
@pytest.mark.parametrize("shape", [(70, 5), (5, 70), (800, 800)], ids=str)
def test_constant_matrix(solver, shape):
    X = np.full(shape, 0.1)
    model = PCA(4, svd_solver=solver, whiten=True).fit(X)
    assert model.report_.rank == 0
    assert model.report_.constant_features == tuple(range(shape[1]))
    for zeros in (model.explained_variance_, model.explained_variance_ratio_, model.transform(X)):
        assert_array_equal(zeros, 0)
    assert_array_equal(model.mean_, 0.1)
    assert_allclose(model.components_ @ model.components_.T, np.eye(4))
    assert np.isfinite(model.score(X))


@pytest.mark.parametrize("solver", [*EXACT_SOLVERS, "randomized"])
@pytest.mark.parametrize("k", [5, None])
def test_rank_one_matrix_of_signs(solver, k):
    signs = np.sign(normal(800, 2))
    X = np.outer(signs[:, 0], signs[:, 1])
    model = PCA(k, svd_solver=solver).fit(X)
    assert_allclose(model.explained_variance_[0], X.var(0, ddof=1).sum())
    if solver != "randomized":
        assert_within_bound(model, X)
        assert model.report_.rank == 1
    assert np.isfinite(model.transform(X)).all()


def test_constant_is_told_from_tiny():
    X = np.c_[np.full(100, 0.1), 1e-12 * normal(100, 1), np.resize([0.3, 0.1 + 0.2], 100)]
    model = PCA(standardize=True).fit(X)
    assert model.report_.constant_features == (0, 2)
    assert_allclose(model.scale_, [1, X[:, 1].std(ddof=1), 1])
    assert_allclose(model.explained_variance_, [1, 0, 0])
    assert_array_equal(model.loadings_[:, [0, 2]], 0)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@every_solver
def test_signs_do_not_depend_on_row_order(solver, dtype):
    X = (normal(200, 2) @ [[1, 0.5], [0.5, 3]]).astype(dtype)
    for seed in range(20):
        model = PCA(standardize=True, svd_solver=solver).fit(
            np.random.default_rng(seed).permutation(X)
        )
        assert_array_equal(np.sign(model.components_), [[1, 1], [1, -1]])


@pytest.mark.parametrize("unit", [1, 1e3, 1e-9])
@pytest.mark.parametrize("noise", [0, 0.01])
def test_mle_does_not_depend_on_units(unit, noise):
    X = normal(400, 3) @ normal(3, 10, 1) + noise * normal(400, 10, 2)
    assert PCA("mle").fit(X * unit).n_components_ == 3


@pytest.mark.parametrize("shape", [(3000, 60), (20, 60)], ids=str)
def test_fraction_next_to_one(shape):
    model = PCA(1 - 1e-8).fit(normal(*shape).astype(np.float32))
    assert model.n_components_ == len(model.components_) == min(shape[0] - 1, shape[1])


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_small_noise_variance(dtype):
    X = (normal(4000, 3) @ normal(3, 100, 1) + 1e-4 * normal(4000, 100, 2)).astype(dtype)
    tail = np.linalg.svd(prepared(X), compute_uv=False)[3:]
    assert_allclose(PCA(3).fit(X).noise_variance_, np.mean(tail**2) / 3999, rtol=1e-3)


@pytest.mark.parametrize("shape", [(2**31 + 6, 1), (2**27 + 2, 17)], ids=str)
def test_more_than_two_billion_elements(shape):
    n, d = shape
    line = np.zeros(n + d, np.uint8)  # untouched pages cost no memory
    line[n - 1 : n + d] = 200
    model = PCA(1).fit(np.lib.stride_tricks.as_strided(line, shape, (1, 1)))
    tail = np.lib.stride_tricks.as_strided(line[n - d :], (d, d), (1, 1)).astype(float)
    mean = tail.sum(0) / n
    assert model.n_samples_ == n
    assert_allclose(model.mean_, mean, rtol=1e-12)
    assert_allclose(
        model.explained_variance_,
        np.linalg.eigvalsh(tail.T @ tail - n * np.outer(mean, mean))[-1] / (n - 1),
        rtol=1e-9,
    )


@pytest.mark.parametrize(("dtype", "offset"), [("f4", 1.7e9), ("i8", 17 * 10**17)])
def test_a_coarsely_rounded_column_is_still_data(dtype, offset):
    X = (normal(1000, 3) * [100, 20, 10]).astype(dtype) + np.array([offset, 0, 0], dtype)
    model = PCA(1.0, whiten=True).fit(X)
    assert model.report_.rank == 3
    assert_allclose(model.transform(X).std(0, ddof=1), 1, rtol=1e-4)


def test_rounding_that_exceeds_a_true_small_component():
    X = (normal(1000, 3) * [1, 1, 5e-5] + [1e4, 1e4, 0]).astype(np.float32)
    X = np.c_[X, X[:, 0] + X[:, 1]]
    model = PCA(whiten=True).fit(X)
    assert model.report_.rank == 3
    assert_allclose(model.transform(X).std(0, ddof=1), [1, 1, 0, 1], rtol=1e-3)


@every_solver
def test_noise_variance_beside_a_dominant_component(solver):
    X = normal(300, 40) * np.r_[1e9, np.ones(39)]
    far = (normal(200, 300) + 1e4).astype(np.float32)
    for data, center, k in [(X, True, 1), (far, False, 12)]:
        tail = np.linalg.svd(prepared(data, center), compute_uv=False)[k:]
        model = PCA(k, center=center, svd_solver=solver).fit(data)
        noise = np.sum(tail**2) / (data.shape[1] - k) / (len(data) - 1)
        assert_allclose(model.noise_variance_, noise, rtol=1e-2 if k > 1 else 1e-6)
    assert PCA(3, svd_solver=solver).fit(X[:, [1, 2, 3, 1]]).noise_variance_ == 0
