"""The statistics of gaps: missing="iterative", impute, and the likelihood of what was observed."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn import datasets

from eigenpca import PCA
from oracle import normal


def punched(X, share, seed=0):
    return np.where(np.random.default_rng(seed).random(X.shape) < share, np.nan, X)


def signal_and_noise(n, d, rank=3, noise=0.3):
    return normal(n, rank, 4) @ normal(rank, d, 5) + noise * normal(n, d, 6)


def iterative(k=None, **options):
    return PCA(k, missing="iterative", **options)


def assert_same_fit(a, b, tolerance=1e-5):
    assert_allclose(a.explained_variance_, b.explained_variance_, rtol=tolerance)
    assert_allclose(a.noise_variance_, b.noise_variance_, rtol=tolerance)
    assert_allclose(a.components_, b.components_, atol=10 * tolerance)


@pytest.mark.parametrize("load", [datasets.load_wine, datasets.load_breast_cancer])
def test_unscaled_tables_keep_their_variances(load):
    whole = load().data
    model = iterative().fit(punched(whole, 0.15))
    assert model.report_.converged
    assert_allclose(model.explained_variance_[:4], PCA(4).fit(whole).explained_variance_, rtol=0.3)
    assert_allclose(model.var_, whole.var(0), rtol=0.3)


def test_neither_units_nor_k_change_the_expected_covariance():
    X, units = punched(signal_and_noise(200, 6, 2), 0.25), np.geomspace(1e-4, 1e4, 6)
    model, scaled = iterative().fit(X), iterative().fit((X + 1e4) * units)
    assert_allclose(scaled.mean_ / units - 1e4, model.mean_, atol=1e-6)
    W = scaled.loadings_ / units
    assert_allclose(W.T @ W, model.get_covariance(), atol=1e-5)
    assert_same_fit(iterative(2).fit(X), model.truncate(2), 1e-9)


@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_extreme_magnitudes(unit):
    X = punched(signal_and_noise(100, 6, 2), 0.2)
    expected = iterative(2).fit(X).singular_values_
    assert_allclose(iterative(2).fit(X * unit).singular_values_ / unit, expected, rtol=1e-5)


@pytest.mark.parametrize(("shape", "share"), [((600, 16), 0.5), ((40, 300), 0.4)], ids=str)
def test_the_fill_does_not_bias_the_noise(shape, share):
    whole = signal_and_noise(*shape)
    model, right = iterative(3).fit(punched(whole, share)), PCA(3).fit(whole)
    assert_allclose(model.noise_variance_, right.noise_variance_, rtol=0.06)
    assert_allclose(model.explained_variance_, right.explained_variance_, rtol=0.1)
    assert_allclose(model.components_ @ model.components_.T, np.eye(3), atol=1e-12)


@pytest.mark.parametrize("rank", [1, 3, 5])
def test_the_fill_does_not_bias_mle(rank):
    X = punched(signal_and_noise(500, 18, rank), 0.4)
    assert iterative("mle").fit(X).n_components_ == rank


def test_all_components_of_wide_data():
    whole = signal_and_noise(30, 200)
    model, right = iterative().fit(punched(whole, 0.3)), PCA().fit(whole)
    assert (model.n_components_, model.report_.rank) == (30, 29)
    assert_allclose(model.explained_variance_[:3], right.explained_variance_[:3], rtol=0.02)
    assert_allclose(model.explained_variance_[3:].sum(), right.explained_variance_[3:].sum(), 0.05)


def test_gaps_that_depend_on_another_column():
    # With one column complete, the likeliest model is a regression on it (Anderson, 1957).
    X = normal(3000, 2) @ [[1, 0.8], [0, 0.6]]
    seen = X[:, 0] < 0
    slope, intercept = np.polyfit(*X[seen].T, 1)
    X[~seen, 1] = np.nan
    model = iterative().fit(X)
    assert_allclose(model.mean_[1], intercept + slope * X[:, 0].mean(), atol=5e-3)
    assert_allclose(model.get_covariance()[0, 1], slope * X[:, 0].var(ddof=1), rtol=1e-2)


@pytest.mark.parametrize("shape", [(150, 8), (20, 60)], ids=str)
def test_weights_are_copies_and_order_does_not_matter(shape):
    X = punched(signal_and_noise(*shape), 0.2)
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    model = iterative(3).fit(X, sample_weight=weights)
    assert_same_fit(model, iterative(3).fit(np.repeat(X, weights, 0)[::-1]))
    assert model.n_samples_ == weights.sum()


@pytest.mark.parametrize("shape", [(25, 100), (80, 25)], ids=str)
def test_repeated_rows_are_not_learnt_by_heart(shape):
    whole = np.repeat(signal_and_noise(*shape), 40, 0)
    X = np.repeat(punched(whole[::40], 0.3), 40, 0)
    assert_allclose(iterative(3).fit(X).noise_variance_, PCA(3).fit(whole).noise_variance_, 0.15)


def test_few_valued_rows_count_each_time():
    first = np.arange(2000) % 2
    whole = np.c_[first, first ^ (np.arange(2000) % 11 == 0)].astype(float)
    X = np.c_[first, punched(whole[:, 1], 0.5)]
    assert_allclose(iterative().fit(X).get_covariance(), np.cov(whole.T), rtol=0.03)


@pytest.mark.parametrize("weights", [None, 10.0 ** (np.arange(12) % 7)], ids=["even", "extreme"])
@pytest.mark.parametrize("d", [1, 30])
def test_almost_empty_data_stays_in_its_range(d, weights):
    X = punched(np.random.default_rng(2).random((12, d)), 0.75)
    X[:2] = [[0], [1]]
    assert iterative(1).fit(X, sample_weight=weights).var_.max() < 1


def test_a_halflife_is_a_set_of_weights():
    X = punched(signal_and_noise(200, 6, 2), 0.2)
    weights = 0.5 ** (np.arange(200)[::-1] / 60)
    assert_same_fit(iterative(2, halflife=60).fit(X), iterative(2).fit(X, sample_weight=weights))


def test_codes_and_masks_mark_gaps():
    X = punched(np.round(8 * signal_and_noise(100, 6, 2)), 0.2)
    coded, right = np.nan_to_num(X, nan=-128).astype(np.int8), iterative(2).fit(X)
    model = iterative(2, missing_values=-128).fit(coded)
    assert_same_fit(model, right)
    assert_allclose(model.impute(coded), right.impute(X), atol=1e-4)
    assert_same_fit(iterative(2).fit(np.ma.masked_equal(coded, -128)), right)


@pytest.mark.parametrize("shape", [(150, 8), (20, 60)], ids=str)
def test_empty_and_constant_columns_change_nothing(shape):
    X = punched(signal_and_noise(*shape), 0.2)
    wider = np.c_[np.full(len(X), np.nan), punched(np.full(len(X), 0.1), 0.3), X]
    model, right = iterative(3).fit(wider), iterative(3).fit(X)
    assert (model.report_.empty_features, model.report_.constant_features) == ((0,), (1,))
    assert_allclose(model.components_, np.c_[np.zeros((3, 2)), right.components_], atol=1e-5)
    assert np.isnan(model.impute(wider)[:, 0]).all()
    assert_allclose(model.impute(wider)[:, 1], 0.1)


@pytest.mark.parametrize("rule", [True, "pareto", "binomial", np.arange(1.0, 7)], ids=str)
def test_each_scaling_divides_the_same_expected_covariance(rule):
    X = punched((signal_and_noise(200, 6, 2) > 0) + (signal_and_noise(200, 6, 2) > 1.0) * 1.0, 0.2)
    model = iterative(standardize=rule).fit(X)
    assert_allclose(model.scale_, PCA(standardize=rule, missing="mean").fit(X).scale_)
    assert_allclose(model.get_covariance(), iterative().fit(X).get_covariance(), atol=1e-6)


@pytest.mark.parametrize("shape", [(300, 8), (30, 80)], ids=str)
@pytest.mark.parametrize("options", [{"center": False}, {"clip": 2, "standardize": True}], ids=str)
def test_one_gap_leaves_the_fit_of_the_complete_data(shape, options):
    whole = signal_and_noise(*shape, noise=0.05) + 2
    X = whole.copy()
    X[np.abs(whole[:, 3] - 2).argmin(), 3] = np.nan
    model, right = iterative(3, **options).fit(X), PCA(3, **options).fit(whole)
    assert_allclose(model.explained_variance_, right.explained_variance_, rtol=3e-3)
    assert_allclose(model.transform(whole), right.transform(whole), atol=0.1)


def test_columns_with_one_or_two_values_stay_in_their_range():
    X = signal_and_noise(200, 10)
    X[2:, 0] = X[1:, 1] = np.nan
    model = iterative(3).fit(X)
    assert model.report_.converged and model.var_[0] < 3 * np.nanvar(X[:, 0], ddof=1)


@pytest.mark.parametrize("policy", ["mean", "iterative"])
@pytest.mark.parametrize("k", [0, 2, 7])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, np.float32])
def test_a_row_is_conditioned_on_what_was_observed(policy, k, form):
    whole = signal_and_noise(200, 7) * np.arange(1, 8) + 3
    dtype, close = (np.float32, 2e-4) if form is np.float32 else (np.float64, 1e-9)
    model = PCA(k, standardize=True, missing=policy).fit(whole.astype(dtype))
    X = punched(whole[:40], np.linspace(0, 0.9, 40)[:, None]).astype(dtype)
    X[-1] = np.nan
    C, mean = model.get_covariance(), model.mean_
    filled, likelihoods = model.impute(form(X)), model.score_samples(form(X))
    filled = filled.toarray() if sparse.issparse(filled) else filled
    assert_array_equal(filled[~np.isnan(X)], X[~np.isnan(X)])
    for row, got, likelihood in zip(X, filled, likelihoods, strict=True):
        seen = ~np.isnan(row)
        z, block = (row - mean)[seen], C[seen][:, seen]
        assert_allclose(got, mean + C[:, seen] @ np.linalg.solve(block, z), atol=close)
        right = stats.multivariate_normal(cov=block).logpdf(z) if seen.any() else 0
        assert_allclose(likelihood, right, atol=close)


@pytest.mark.parametrize("k", [2, 5])
def test_conditioning_in_units_that_are_far_apart(k):
    whole = signal_and_noise(200, 5, 2) * [1e7, 1e4, 1, 1, 1]
    model = PCA(k, missing="mean").fit(whole)
    row = np.r_[np.nan, np.nan, np.nan, whole[0, 3:]]
    exact = np.vectorize(Fraction)
    V, noise = exact(model.components_), Fraction(model.noise_variance_)
    C = V.T @ (V * (exact(model.explained_variance_) - noise)[:, None]) + np.diag([noise] * 5)
    C, z = C.astype(float), row[3:] - model.mean_[3:]
    assert_allclose(model.impute([row])[0], model.mean_ + C[:, 3:] @ np.linalg.solve(C[3:, 3:], z))
    right = stats.multivariate_normal(cov=C[3:, 3:]).logpdf(z)
    assert_allclose(model.score_samples([row]), right, rtol=1e-7)


def test_impute_needs_no_policy_and_refuses_infinity():
    X = signal_and_noise(100, 5)
    model = PCA(3).fit(X)
    X[1, 2] = np.nan
    assert np.isfinite(model.impute(X)).all()
    X[1, 3] = np.inf
    with pytest.raises(ValueError, match=r"infinity.*row 1, column 3"):
        model.impute(X)
