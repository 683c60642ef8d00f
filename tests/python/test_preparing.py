"""Scaling, weights, ridge and gaps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from eigenpca import PCA
from oracle import EXACT_SOLVERS, assert_same_model, assert_within_bound, decaying, normal

every_solver = pytest.mark.parametrize("solver", EXACT_SOLVERS)
every_shape = pytest.mark.parametrize("shape", [(300, 5), (200, 24), (30, 90)], ids=str)


def table(n, d):
    return (decaying(n, d) + 3 * normal(1, d, 3)) * np.geomspace(0.1, 10, d)


def with_gaps(X, share=0.05, seed=0):
    return np.where(np.random.default_rng(seed).random(X.shape) < share, np.nan, X).astype(X.dtype)


@every_solver
@every_shape
@pytest.mark.parametrize(("center", "standardize"), [(True, True), (False, False), (False, True)])
def test_centring_and_scaling(solver, shape, center, standardize):
    X = table(*shape)
    model = PCA(center=center, standardize=standardize, svd_solver=solver).fit(X)
    assert_within_bound(model, X)
    assert_allclose(model.mean_, X.mean(0) * center)
    assert_allclose(model.scale_, X.std(0, ddof=1) if standardize else 1)
    assert_allclose(model.inverse_transform(model.transform(X)), X, atol=1e-10)


def test_standardising_ignores_each_columns_unit():
    X = decaying(200, 6)
    units = np.array([1e-200, 1e-20, 1, 1e20, 1e200, 3])
    assert_allclose(
        PCA(standardize=True).fit_transform(X * units),
        PCA(standardize=True).fit_transform(X),
        atol=1e-11,
    )


@every_solver
@every_shape
@pytest.mark.parametrize("standardize", [False, True])
def test_integer_weights_equal_repeated_rows(solver, shape, standardize):
    X = table(*shape)
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    X[weights == 0] *= 1e200
    weighted = PCA(svd_solver=solver, standardize=standardize).fit(X, sample_weight=weights)
    assert_same_model(weighted, PCA(standardize=standardize).fit(np.repeat(X, weights, 0)))


def test_fractional_weights_in_float32():
    X = table(3000, 60).astype(np.float32)
    weights = np.random.default_rng(0).random(3000)
    expected = (
        np.linalg.eigvalsh(np.cov(X.T, aweights=weights, ddof=0))[::-1]
        * weights.sum()
        / (weights.sum() - 1)
    )
    assert_allclose(
        PCA(5).fit(X, sample_weight=weights).explained_variance_, expected[:5], rtol=1e-5
    )


@pytest.mark.parametrize("k", [2, 4])
def test_ridge(k):
    X = normal(100, 3) @ normal(3, 4, 1)
    plain, model = PCA(k).fit(X), PCA(k, ridge=0.5, whiten=True).fit(X)
    assert_allclose(model.explained_variance_, plain.explained_variance_ + 0.5)
    assert_allclose(model.get_covariance(), plain.get_covariance() + 0.5 * np.eye(4), atol=1e-12)
    assert_allclose(
        model.explained_variance_ratio_, model.explained_variance_ / (X.var(0, ddof=1).sum() + 2)
    )
    assert_allclose(
        model.transform(X + 1), plain.transform(X + 1) / np.sqrt(model.explained_variance_)
    )
    assert_array_equal(model.singular_values_, plain.singular_values_)


@every_solver
@every_shape
@pytest.mark.parametrize("policy", ["drop", "mean", "zero"])
@pytest.mark.parametrize("center", [True, False])
def test_gaps(solver, shape, policy, center):
    X = with_gaps(table(*shape), 0.3 / shape[1])
    gaps = np.isnan(X)
    filled = np.where(gaps, {"drop": np.nan, "mean": np.nanmean(X, 0), "zero": 0}[policy], X)
    complete = ~np.isnan(filled).any(1)
    model = PCA(4, missing=policy, standardize=True, center=center, svd_solver=solver).fit(X)
    divisors = np.nanstd(X if policy == "mean" else filled[complete], 0, ddof=1)
    reference = PCA(4, standardize=divisors, center=center).fit(filled[complete])
    assert_same_model(model, reference)
    assert model.report_.n_missing == gaps.sum()
    for method in ("transform", "q_residual", "reconstruction_error", "hotelling_t2"):
        result = getattr(model, method)(X)
        assert_allclose(result[complete], getattr(reference, method)(filled[complete]), atol=1e-7)
        assert np.isnan(result[~complete]).all()
    if policy != "mean":  # under which a row has the likelihood of what was observed
        assert_allclose(model.score(X), reference.score(filled[complete]))


@pytest.mark.parametrize(("dtype", "offset"), [("f8", 1.7e9), ("f4", 1000), ("f2", 10)])
def test_mean_fill_far_from_the_origin(dtype, offset):
    X = with_gaps((3 * decaying(4000, 40) + offset).astype(dtype))
    X[:3990, 7] = np.nan
    moved = X.astype(np.float64) - offset
    filled = np.where(np.isnan(X), np.nanmean(moved, 0), moved)
    assert_within_bound(PCA(10, missing="mean").fit(X), filled, single=dtype != "f8")


@pytest.mark.parametrize("policy", ["drop", "mean", "zero", "iterative"])
def test_no_policy_allows_infinity(policy):
    X = with_gaps(normal(50, 4))
    X[20] = [np.nan, np.inf, 0, 0]
    with pytest.raises(ValueError, match=r"infinity.*row 20, column 1"):
        PCA(2, missing=policy).fit(X)
    with pytest.raises(ValueError, match=r"infinity.*row 20, column 1"):
        PCA(2, missing=policy).fit(X[:20]).transform(X)


def test_dropping_every_row():
    with pytest.raises(ValueError, match=r"0 sample.*without NaN"):
        PCA(missing="drop").fit(np.where(np.eye(4), np.nan, 1))


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("shape", [(300, 12), (40, 100)], ids=str)
def test_iterative_recovers_low_rank_data(shape, standardize):
    truth = normal(shape[0], 3) @ normal(3, shape[1], 1) + 50
    X = with_gaps(truth, 0.15)
    original = X.copy()
    model = PCA(3, missing="iterative", standardize=standardize).fit(X[10:])
    assert_array_equal(X, original)
    assert model.report_.converged and model.report_.n_missing == np.isnan(X[10:]).sum()
    right = PCA(3, standardize=model.scale_).fit(truth[10:])
    assert_allclose(model.explained_variance_, right.explained_variance_, rtol=1e-5)
    assert_allclose(model.inverse_transform(model.transform(X)), truth, atol=1e-4)
    assert_array_equal(model.transform(np.full((1, shape[1]), np.nan)), 0)


@pytest.mark.parametrize("k", [3, None, 0.97])
def test_iterative_beats_the_mean_on_noisy_data(k):
    truth = normal(500, 3) @ normal(3, 10, 1) + 0.2 * normal(500, 10, 2)
    X = with_gaps(truth, 0.2)

    def error(policy):
        model = PCA(k, missing=policy).fit(X)
        return np.mean((model.inverse_transform(model.transform(X)) - truth)[np.isnan(X)] ** 2)

    assert error("iterative") < 0.2 * error("mean")


@pytest.mark.parametrize(
    "options", [{"n_components": "elbow"}, {"n_components": 0.5, "ridge": 5}], ids=str
)
def test_rules_treat_weights_as_repeated_rows(options):
    X = normal(30, 100)
    weighted = PCA(**options).fit(X, sample_weight=np.full(30, 3))
    assert weighted.n_components_ == PCA(**options).fit(np.repeat(X, 3, 0)).n_components_


def test_a_policy_takes_effect_after_the_fit():
    X = (normal(2000, 100) * np.r_[1e4, np.ones(99)]).astype(np.float32)
    X[:50, 1] = np.nan
    model = PCA(1, missing="drop").fit(X)
    assert model.report_.n_missing == 50
    assert model.score(X) == pytest.approx(model.score(X[50:]))
    with pytest.raises(ValueError, match="NaN at row 0, column 1"):
        model.set_params(missing="error").score(X)
