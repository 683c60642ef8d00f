"""Data on which a small residual, or a forecast of rounding, would mislead."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from eigenpca import PCA, IncrementalPCA
from oracle import assert_within_bound, decaying, normal, prepared, with_spectrum


def on_axes(n, variances):
    left = normal(n, len(variances))
    return np.linalg.qr(left - left.mean(0))[0] * np.sqrt(variances)


@pytest.mark.parametrize("width", [1e-3, 1e-5, 1e-7, 0])
@pytest.mark.parametrize("k", [2, 9, 30, 45])
def test_a_cluster_wider_than_the_block(width, k):
    variances = np.r_[3e4, 1 + width * np.linspace(1, 0, 40), np.geomspace(1e-2, 1e-6, 459)]
    model = PCA(k, svd_solver="lanczos").fit(on_axes(520, variances))
    assert_allclose(model.singular_values_, np.sqrt(variances[:k]), rtol=1e-8, atol=2e-11)
    # Here a direct solver is too slow to take over.
    large = scipy.sparse.diags_array(np.sqrt(np.r_[variances, np.full(2500, 1e-6)]))
    model = PCA(k, center=False).fit(large.tocsr())
    assert model.report_.solver == "lanczos"
    assert_allclose(model.singular_values_, np.sqrt(variances[:k]), rtol=1e-8, atol=2e-11)


def test_one_value_that_barely_stands_out_of_a_plateau():
    variances = np.r_[100, 1 + 1e-6, np.ones(498)]
    model = PCA(2, svd_solver="lanczos").fit(on_axes(520, variances))
    assert model.report_.solver == "lanczos"
    assert_allclose(model.singular_values_, np.sqrt(variances[:2]), rtol=1e-8)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_kaiser_counts_the_edge_of_a_bulk(dtype):
    X = normal(1300, 5) @ normal(5, 700, 1) + 1.75 * normal(1300, 700, 2)
    values = np.linalg.eigvalsh(np.cov(X.T))
    above = (values > values.mean()).sum()
    assert above > 5
    assert PCA("kaiser").fit(X.astype(dtype)).n_components_ == above


@pytest.mark.parametrize("width", [40, 100, 400])
@pytest.mark.parametrize("arrange", [np.repeat, lambda x, times, axis: np.tile(x, (times, 1))])
def test_repeated_float32_rows_add_no_component(width, arrange):
    rows = normal(4, width).astype("f4")
    X = arrange(rows, 2000, axis=0)
    model = PCA(6, whiten=True).fit(X)
    assert model.report_.rank == 3
    assert not model.transform(rows + np.float32(0.01))[:, 3:].any()
    assert_allclose(
        model.singular_values_[:3], np.linalg.svd(prepared(rows))[1][:3] * 2000**0.5, 1e-4
    )


@pytest.mark.parametrize("batch", [70, 700_000])
@pytest.mark.parametrize("order", [np.sort, np.asarray])
def test_a_long_stream_of_categories_adds_no_component(batch, order):
    X = np.eye(7)[order(np.arange(700_000) % 7)]
    model = PCA(whiten=True)
    for first in range(0, len(X), batch):
        model.partial_fit(X[first : first + batch])
    assert model.report_.rank == 6
    assert model.singular_values_[6] <= 1e-7 * model.singular_values_[0]
    assert model.transform(X[:1] + 0.01)[0, 6] == 0


ROUTES = {
    "array": lambda X, k: PCA(k).fit(X),
    "full": lambda X, k: PCA(k, svd_solver="full").fit(X),
    "lanczos": lambda X, k: PCA(k, svd_solver="lanczos").fit(X),
    "stream": lambda X, k: IncrementalPCA(k).fit(X),
    "blocks": lambda X, k: PCA(k).fit(np.array_split(X, 3)),
    "sparse": lambda X, k: PCA(k).fit(scipy.sparse.csr_array(X)),
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("shape", [(3000, 4), (400, 150), (30, 200)], ids=str)
@pytest.mark.parametrize(("dtype", "unit"), [("f4", 1), ("f8", 1), ("f8", 1e9)])
def test_small_columns_beside_a_timestamp(route, shape, dtype, unit):
    X = decaying(*shape)
    X[:, 1] = unit * (1.7e9 + np.linspace(0, 3e8, len(X)))
    X = X.astype(dtype)
    # So far below the first, the others are those of what a regression on it leaves.
    Z = prepared(X)
    time = Z[:, 1] / np.linalg.norm(Z[:, 1])
    rest = np.delete(Z, 1, axis=1)
    right = np.linalg.svd(rest - np.outer(time, time @ rest), compute_uv=False)[:3]
    model = ROUTES[route](X, 4)
    assert_allclose(model.singular_values_[1:], right, 1e-4 if dtype == "f4" else 1e-7)
    assert (model.report_.rank, model.report_.tied) == (4, ())


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("batch", [7, 50, 600])
@pytest.mark.parametrize("missing", ["error", "mean"])
def test_nanoseconds_are_not_rounded(standardize, batch, missing):
    near = pd.DataFrame({"t": np.arange(600), "x": np.arange(600) % 7.0})
    if missing == "mean":
        near.loc[::9, "x"] = np.nan
    far = near.assign(t=near.t + 17 * 10**17)
    model = PCA(standardize=standardize, missing=missing)
    for first in range(0, 600, batch):
        model.partial_fit(far[first : first + batch])
    right = PCA(standardize=standardize, missing=missing).fit(near)
    assert_allclose(model.singular_values_, right.singular_values_, 1e-8)


@pytest.mark.parametrize("dtype", ["f4", "f8", "u1"])
@pytest.mark.parametrize("k", [5, None])
@pytest.mark.parametrize("kind", ["smooth", "binary", "one outlier", "a copied column", "borders"])
def test_cheap_products_meet_the_bound(dtype, k, kind):
    X = decaying(12_000, 200) * 40
    if kind == "binary":
        X = X > 1
    elif kind == "one outlier":
        X[77] *= 300 if dtype != "u1" else 3
    elif kind == "a copied column":
        X[:, 7] = X[:, 150]
    elif kind == "borders":
        X[:, np.arange(200) % 20 < 4] = 0
    X = (np.clip(X + 128, 0, 255) if dtype == "u1" else X).astype(dtype)
    model = PCA(k).fit(X)
    assert_within_bound(model, X)
    assert_array_equal(model.components_, PCA(k).fit(X).components_)


def test_saving_a_stream_leaves_it_alone():
    X = normal(60, 3) * [1, 1e-3, 1e-9]
    kept, saved = PCA().partial_fit(X), PCA().partial_fit(X)
    assert X[5].tobytes() not in pickle.dumps(saved)
    assert_array_equal(saved.singular_values_, kept.singular_values_)


@pytest.mark.parametrize("shape", [(6000, 64), (30, 12), (6000, 12), (300, 256), (20, 64)], ids=str)
@pytest.mark.parametrize("dtype", ["f4", "f8", "u1"])
def test_shape_and_type_alone_decide_whether_a_fit_can_go_on(shape, dtype):
    X = (50 * normal(*shape) + 128).clip(0, 255).astype(dtype)
    expected = shape[0] >= shape[1] and shape[1] <= (16 if dtype == "f4" else 256)
    for n_jobs, k in [(1, None), (2, None), (2, 1)]:
        model = PCA(k, n_jobs=n_jobs).fit(X)
        if expected:
            assert model.partial_fit(X).n_samples_ == 2 * len(X)
        else:
            with pytest.raises(ValueError, match="did not keep the sums"):
                model.partial_fit(X)


def test_a_wide_stream_adds_batches_in_place():
    X = normal(900, 6) @ normal(6, 2100, 1) * np.geomspace(1, 100, 900)[:, None] + 1e6
    weights = np.arange(900) % 3
    model = PCA(4, halflife=500).partial_fit(
        scipy.sparse.csr_array(X[:100]), sample_weight=weights[:100]
    )
    for rows in np.split(np.arange(100, 900), 2):
        model.partial_fit(X[rows], sample_weight=weights[rows])
    right = PCA(4, halflife=500).fit(X, sample_weight=weights)
    assert_allclose(model.singular_values_, right.singular_values_, 1e-8)
    assert_allclose(model.components_, right.components_, atol=1e-6)


@pytest.mark.parametrize("standardize", [False, True])
def test_incremental_fit_of_a_wide_array_is_exact(standardize):
    X = decaying(150, 8200)
    model = IncrementalPCA(3, standardize=standardize).fit(X)
    assert_within_bound(model, X)
    if standardize:  # a sketch cannot be standardised
        with pytest.raises(ValueError, match="did not keep the sums"):
            model.partial_fit(X)
    else:
        assert model.partial_fit(X).n_samples_ == 300


WAYS = {
    "array": lambda model, X: model.fit(X),
    "sparse": lambda model, X: model.fit(scipy.sparse.csr_array(X)),
    "blocks": lambda model, X: model.fit(np.split(X, 7)),
    "stream": lambda model, X: model.fit(iter(np.split(X, 7))),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_sensor_that_stopped_reporting_long_ago_keeps_its_mean(way):
    X = normal(700, 3) + 5
    X[100:, 0] = np.nan
    weights = 0.5 ** (np.arange(699, -1, -1) / 10)
    mean = np.average(X[:100, 0], weights=weights[:100])
    model = WAYS[way](PCA(missing="mean", halflife=10, center=False), X)
    filled = np.where(np.isnan(X), mean, X) * np.sqrt(weights)[:, None]
    assert_allclose(model.singular_values_, np.linalg.svd(filled, compute_uv=False), 1e-8)
    assert_allclose(WAYS[way](PCA(missing="mean", halflife=10), X).mean_[0], mean, 1e-12)


def test_a_column_seen_only_in_rows_without_weight_is_empty():
    X = normal(40_000, 3) + 5
    X[20_000:, 0] = np.nan
    weights = np.arange(40_000) // 20_000
    model = PCA(missing="mean", center=False).fit(np.split(X, 2), sample_weight=weights)
    assert model.report_.empty_features == (0,)
    assert_allclose(model.singular_values_, np.linalg.svd(X[20_000:, 1:], compute_uv=False), 1e-8)


def test_a_stream_takes_a_gap_in_a_row_without_weight():
    X = normal(200, 3)
    X[1, 1] = np.nan
    model = PCA(missing="mean").partial_fit(X[:10], sample_weight=np.arange(10) != 1)
    right = PCA().fit(np.delete(X, 1, axis=0))
    assert_allclose(model.partial_fit(X[10:]).singular_values_, right.singular_values_, 1e-8)


def test_a_standardised_stream_survives_a_column_that_went_quiet():
    X = normal(10_500, 3)
    X[100:, 0] = 0
    model = PCA(halflife=10, standardize=True).fit(iter(np.split(X, 21)))
    right = PCA(halflife=10, standardize=True).fit(X)
    assert_allclose(model.explained_variance_, right.explained_variance_, 1e-6)


def test_units_at_the_ends_of_float64():
    X = normal(50, 4)
    model = PCA().fit(X * [1e150, 1e150, 1e150, 1e-200])
    assert_allclose(model.singular_values_, [*1e150 * PCA().fit(X[:, :3]).singular_values_, 0])
    for size, divisor in [(1e-10, 1e300), (1e160, 1e-160)]:
        with pytest.raises(ValueError, match="out of the range"):
            PCA(standardize=np.full(4, divisor)).fit(X * size)
    with pytest.raises(ValueError, match="clip=1"):
        PCA(clip=1).fit(X * 1e165)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("way", ["array", "blocks", "stream"])
def test_a_long_integer_stays_constant_under_weights(way, standardize):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 100, (40_000, 3))
    X[:, 0] = 17 * 10**17 + 11_748
    weights = rng.uniform(0.1, 3, len(X))
    data = {"array": X, "blocks": np.split(X, 8), "stream": iter(np.split(X, 8))}[way]
    model = PCA(standardize=standardize).fit(data, sample_weight=weights)
    right = PCA(standardize=standardize).fit(X[:, 1:], sample_weight=weights)
    assert model.report_.constant_features == (0,)
    assert_allclose(model.singular_values_, [*right.singular_values_, 0], 1e-8)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("missing", ["error", "mean"])
@pytest.mark.parametrize("solver", ["covariance_eigh", "gram", "lanczos"])
def test_long_integers_that_vary_less_than_doubles_are_spaced(solver, missing, standardize):
    X = np.random.default_rng(0).integers(0, 1000, (18, 6))
    weights = np.r_[1e12, np.ones(17)]
    model = PCA(4, svd_solver=solver, missing=missing, standardize=standardize)
    right = model.fit(X, sample_weight=weights).singular_values_
    assert_allclose(model.fit(X + 17 * 10**17, sample_weight=weights).singular_values_, right, 1e-8)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("noise", [1e-2, 1e-4, 1e-6])
@pytest.mark.parametrize(("shape", "k"), [((3000, 150), 15), ((3000, 150), 60), ((150, 3000), 60)])
def test_components_that_reach_into_faint_noise(shape, k, noise, dtype):
    signal = (normal(shape[0], 20, 1) * 0.8 ** np.arange(20)) @ normal(20, shape[1], 2)
    X = (signal + noise * normal(*shape)).astype(dtype)
    model = PCA(k).fit(X)
    assert_within_bound(model, X)
    rest = np.linalg.svd(prepared(X), compute_uv=False)[k:] ** 2 / (len(X) - 1)
    if noise > 1e-6 or dtype == "f8":
        assert_allclose(model.noise_variance_, rest.sum() / (shape[1] - k), rtol=1e-2)


@pytest.mark.parametrize("width", [1e-2, 1e-5, 1e-7, 0])
def test_small_values_in_a_cluster_that_k_cuts(width):
    values = np.r_[1, 0.5, 1e-4 * (1 + width * np.linspace(1, 0, 60)), np.full(38, 1e-5)]
    X = with_spectrum(2000, 100, values)
    assert_within_bound(PCA(30).fit(X), X)
