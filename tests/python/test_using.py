"""What a fitted model gives: smaller models, its affine map, and each row's statistics."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

from eigenpca import PCA, IncrementalPCA
from oracle import decaying, normal

X = decaying(120, 8) * np.geomspace(1, 30, 8) + 5
MEASURES = ("q_residual", "hotelling_t2", "reconstruction_error", "score_samples")


@pytest.mark.parametrize("data", [X, X[:6], X[:, [0, 1, 2, 0, 1]]], ids=["tall", "wide", "flat"])
@pytest.mark.parametrize("options", [{}, {"standardize": True, "ridge": 0.1}], ids=str)
@pytest.mark.parametrize("k", [0, 2, 4])
def test_truncate_is_a_fit_with_fewer_components(data, options, k):
    model = PCA(5, whiten=True, **options).fit(data)
    before = model.transform(data)
    small, right = model.truncate(k), PCA(k, whiten=True, **options).fit(data)
    assert small.get_params() == right.get_params()
    assert (small.report_.rank, small.report_.tied) == (right.report_.rank, right.report_.tied)
    for name in ("explained_variance_ratio_", "singular_values_", "noise_variance_"):
        assert_allclose(getattr(small, name), getattr(right, name), atol=1e-9)
    assert_allclose(small.get_covariance(), right.get_covariance(), atol=1e-9)
    assert_array_equal(small._model().later_ratios[: 5 - k], model.explained_variance_ratio_[k:])
    assert_allclose(pickle.loads(pickle.dumps(small)).transform(data), before[:, :k], atol=1e-9)
    assert_array_equal(model.transform(data), before)


def test_a_truncated_stream_goes_on_alone():
    model = IncrementalPCA(4).fit(X[:60])
    small = model.truncate(2).partial_fit(X[60:])
    assert_allclose(small.components_, PCA(2).fit(X).components_, atol=1e-9)
    assert model.n_samples_ == 60


@pytest.mark.parametrize(("k", "error"), [(4, ValueError), (-1, ValueError), (0.5, TypeError)])
def test_truncate_refuses(k, error):
    with pytest.raises(error, match=f"k={k}"):
        PCA(3).fit(X).truncate(k)


@pytest.mark.parametrize("whiten", [False, True])
def test_affine_is_transform(whiten):
    flat = np.c_[X, X[:, 0]]
    model = PCA(whiten=whiten, standardize=True).fit(flat)
    model.components_[1] *= -1
    W, b = model.affine()
    rows = normal(5, 9)
    assert_allclose(rows @ W + b, model.transform(rows), atol=1e-10)


def test_affine_refuses_clip():
    with pytest.raises(ValueError, match="clip=3"):
        PCA(2, clip=3).fit(X).affine()


def by_definition(model, data):
    z = (data - model.mean_) / model.scale_
    if model.clip:
        z = z.clip(-model.clip, model.clip) - model._model().clipped_mean
    V = model._model().components.reshape(model.components_.shape)
    y = z @ V.T
    covariance = model.get_covariance() / np.outer(model.scale_, model.scale_)
    return {
        "q_residual": np.sum((z - y @ V) ** 2, 1),
        "hotelling_t2": np.sum(y**2 / model.explained_variance_, 1),
        "reconstruction_error": np.mean((data - model.inverse_transform(y)) ** 2, 1),
        "score_samples": stats.multivariate_normal(cov=covariance).logpdf(z)
        - np.log(model.scale_).sum(),
    }


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.csc_array, np.float32])
@pytest.mark.parametrize(
    "options", [{}, {"standardize": True}, {"standardize": True, "clip": 2}], ids=str
)
@pytest.mark.parametrize("k", [0, 3, 40])
def test_each_measure_is_its_definition(form, options, k):
    data = np.random.default_rng(0).poisson(np.geomspace(0.1, 20, 50), (200, 50)).astype(float)
    model = PCA(k, **options).fit(form(data))
    for name, right in by_definition(model, data).items():
        got = getattr(model, name)(form(data))
        assert_allclose(got, right, rtol=1e-4 if form is np.float32 else 1e-9, err_msg=name)


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_array, np.float32])
@pytest.mark.parametrize("standardize", [False, True])
def test_a_tiny_residual_is_not_lost_to_cancellation(form, standardize):
    data = np.kron(np.eye(3), np.outer(np.arange(1.0, 9), [1, 2, 4]))
    model = PCA(3, center=False, standardize=standardize).fit(form(data))
    data[::2, 0] += 2.0**-20
    for name in ("q_residual", "reconstruction_error"):
        right = getattr(model, name)(data)
        assert right[0] > 1e-15
        assert_allclose(getattr(model, name)(form(data)), right, rtol=1e-6, atol=1e-25)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, np.float32])
@pytest.mark.parametrize("k", [2, None])
def test_each_measure_follows_the_present_policy(form, k):
    data = X.copy()
    model = PCA(k).fit(form(data))
    data[3, 1] = np.nan
    for name in MEASURES:
        with pytest.raises(ValueError, match="row 3, column 1"):
            getattr(model.set_params(missing="error"), name)(form(data))
        zeroed = getattr(model, name)(form(np.nan_to_num(data)))
        assert_allclose(getattr(model.set_params(missing="zero"), name)(form(data)), zeroed, 1e-4)
        dropped = getattr(model.set_params(missing="drop"), name)(form(data))
        assert np.flatnonzero(np.isnan(dropped)).tolist() == [3], name


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_array, np.float32])
@pytest.mark.parametrize("unit", [1e-18, 1, 1e18])
def test_measures_far_from_the_origin_and_in_any_unit(form, unit):
    data = (np.c_[X, np.eye(120, 3)] + np.r_[1e5, 300, np.zeros(9)]) * unit
    data = data.astype(np.float32).astype(float)
    model = PCA(3).fit(form(data))
    for name in MEASURES:
        close = 1e-4 if form is np.float32 else 1e-9
        assert_allclose(getattr(model, name)(form(data)), getattr(model, name)(data), rtol=close)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("k", [3, None])
def test_empty_features_are_left_out(form, k):
    wider = np.insert(X, 2, np.nan, axis=1)
    model, right = PCA(k, missing="mean").fit(wider), PCA(k).fit(X)
    for name in MEASURES:
        assert_allclose(getattr(model, name)(form(wider)), getattr(right, name)(X), atol=1e-9)
    for name in ("get_covariance", "get_precision"):
        padded = np.insert(np.insert(getattr(right, name)(), 2, 0, 0), 2, 0, 1)
        assert_allclose(getattr(model, name)(), padded, atol=1e-8)
    assert_allclose(model.contributions(wider), np.insert(right.contributions(X), 2, 0, 1), 0, 1e-9)
    assert_allclose(model.truncate(1).noise_variance_, PCA(1).fit(X).noise_variance_)
    assert "observed: 2" in repr(model.summary())


@pytest.mark.parametrize(("statistic", "name"), [("q", "q_residual"), ("t2", "hotelling_t2")])
def test_a_contribution_is_what_the_best_correction_takes_away(statistic, name):
    model = PCA(3, standardize=True).fit(X)
    measure, got = getattr(model, name), model.contributions(X, statistic)
    for j, step in enumerate(np.diag(model.scale_)):
        low, middle, high = measure(X - step), measure(X), measure(X + step)
        depth = (high - low) ** 2 / (8 * (high + low - 2 * middle))  # of the parabola's vertex
        assert_allclose(got[:, j], depth, atol=1e-9)


def test_contributions_blame_a_biased_sensor():
    plant = normal(600, 4) @ normal(4, 20, 1) + 0.2 * normal(600, 20, 2)
    model = PCA(4, standardize=True).fit(plant[:400])
    sensors = np.arange(200) % 20
    blamed = model.contributions(plant[400:] + 2 * np.eye(20)[sensors]).argmax(1)
    assert np.mean(blamed == sensors) > 0.95


def test_attributes_that_a_model_may_lack():
    model = PCA(2).fit(X)
    for name, advice in (("limits_", "calibrate"), ("inliers_", "robust=True")):
        with pytest.raises(AttributeError, match=advice):
            getattr(model, name)
    assert model.calibrate(X).limits_.q > 0 and not hasattr(model.truncate(1), "limits_")
