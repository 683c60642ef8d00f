"""Control limits, on simulated plants."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.signal
import scipy.sparse
import scipy.stats
from numpy.testing import assert_allclose

from eigenpca import PCA, IncrementalPCA


def plant(n, d=30, k=5, memory=0.0, seed=0):
    """Sensors in very different units follow k hidden states. Both have that autocorrelation."""
    rng = np.random.default_rng(seed)
    mixing, noise = rng.normal(size=(k, d)), rng.uniform(0.3, 0.8, d)
    shocks = scipy.signal.lfilter([1], [1, -memory], rng.normal(size=(n + 50, k + d)), axis=0)[50:]
    return (shocks[:, :k] @ mixing + shocks[:, k:] * noise + 100) * np.geomspace(0.01, 1000, d)


def limits(model):
    return model.limits_.t2, model.limits_.q


def test_the_limits_are_those_of_the_textbook_distributions():
    n, k, alpha = 200, 5, 0.02
    X = plant(n)
    model = PCA(k, standardize=True).fit(X)
    assert model.calibrate(X, alpha, folds=4) is model
    q = np.concatenate(
        [
            PCA(k, standardize=True).fit(np.delete(X, block, 0)).q_residual(X[block])
            for block in np.split(np.arange(n), 4)
        ]
    )
    expected = (
        k * (n * n - 1) / (n * (n - k)) * scipy.stats.f.isf(alpha, k, n - k),
        q.var() / (2 * q.mean()) * scipy.stats.chi2.isf(alpha, 2 * q.mean() ** 2 / q.var()),
    )
    assert_allclose(limits(model), expected, rtol=1e-9)


@pytest.mark.parametrize("alpha", [1e-9, 0.01, 0.5, 0.99])
@pytest.mark.parametrize(("n", "k"), [(8, 1), (8, 4), (50, 2), (50_000, 3), (5e7, 4), (5e20, 2)])
def test_the_f_quantile(n, k, alpha):
    X, weights = plant(8, 6), np.full(8, n / 8)
    model = PCA(k).fit(X, sample_weight=weights).calibrate(X, alpha, sample_weight=weights)
    finite = min(n, 1e9)
    factor = k * (finite - 1 / finite) / (finite - k)
    assert_allclose(model.limits_.t2, factor * scipy.stats.f.isf(alpha, k, finite - k), rtol=1e-6)


@pytest.mark.parametrize(
    ("n", "d", "k", "memory"),
    [(500, 30, 5, 0), (500, 50, 11, 0.8), (500, 30, 3, 0.5), (100, 150, 5, 0), (2000, 8, 5, 0.9)],
)
def test_false_alarms(n, d, k, memory):
    rates = []
    for seed in range(5):
        train, test = np.split(plant(n + 3000, d, 5, memory, seed), [n])
        model = PCA(k, standardize=True).fit(train).calibrate(train)
        statistics = np.c_[model.hotelling_t2(test), model.q_residual(test)]
        rates.append((statistics > limits(model)).mean(0))
    assert (np.mean(rates, 0) > 0.002).all() and (np.mean(rates, 0) < 0.025).all()


def test_contributions_blame_a_biased_sensor():
    train, test = np.split(plant(1100), [500])
    model = PCA(5, standardize=True).fit(train).calibrate(train)
    sensors = np.arange(len(test)) % 30
    test[np.arange(len(test)), sensors] += 4 * model.scale_[sensors]
    assert (model.q_residual(test) > model.limits_.q).mean() > 0.95
    assert (model.contributions(test).argmax(1) == sensors).mean() > 0.95


def test_every_form_of_the_rows_gives_the_same_limits():
    X = plant(120, 8, 2)
    model = PCA(2, standardize=True).fit(X)
    expected = limits(model.calibrate(X))
    assert limits(pickle.loads(pickle.dumps(model))) == expected
    for held in (pd.DataFrame(X), scipy.sparse.csr_array(X)):
        assert_allclose(limits(model.fit(held).calibrate(held)), expected)
    stream = IncrementalPCA(2, standardize=True).partial_fit(X[:50]).partial_fit(X[50:])
    assert_allclose(limits(stream.calibrate(X)), expected)
    assert not hasattr(stream.partial_fit(X), "limits_") and not hasattr(model.fit(X), "limits_")
    gappy = np.insert(X, [3, 3, 70], np.nan, 0)
    dropping = PCA(2, standardize=True, missing="drop").fit(gappy)
    assert_allclose(limits(dropping.calibrate(gappy)), expected)
    doubled = model.fit(X, sample_weight=2).calibrate(X, sample_weight=2)
    twice = np.repeat(X, 2, 0)
    assert_allclose(limits(doubled), limits(PCA(2, standardize=True).fit(twice).calibrate(twice)))


def test_a_robust_model_is_calibrated_on_its_inliers():
    X = plant(300, 8, 2)
    X[::10, 3] *= 2
    model = PCA(2, standardize=True, robust=True).fit(X).calibrate(X)
    kept = X[model.inliers_]
    assert_allclose(limits(model), limits(PCA(2, standardize=True).fit(kept).calibrate(kept)))
    with pytest.raises(ValueError, match="judged 300"):
        model.calibrate(kept)


def test_with_no_residual_or_no_components():
    X = plant(60, 4, 2)
    model = PCA().fit(X).calibrate(X)
    assert not (model.q_residual(X) > model.limits_.q).any()
    assert PCA(0).fit(X).calibrate(X).limits_.t2 == 0


def test_refusals_leave_the_limits():
    X = plant(40, 6, 2)
    model = PCA(2).fit(X).calibrate(X)
    before = limits(model)
    for alpha in (0, 1, -0.1, np.nan):
        with pytest.raises(ValueError, match=r"\(0, 1\)"):
            model.calibrate(X, alpha)
    for folds in (1, 41):
        with pytest.raises(ValueError, match="between 2 and the number of rows"):
            model.calibrate(X, folds=folds)
    with pytest.raises(TypeError, match=r"folds=2\.5"):
        model.calibrate(X, folds=2.5)
    with pytest.raises(ValueError, match="5 features"):
        model.calibrate(X[:, :5])
    with pytest.raises(ValueError, match="2 rows remain"):
        model.calibrate(X[:4], folds=2)
    with pytest.raises(ValueError, match="3 entries"):
        model.calibrate(X, sample_weight=[1, 2, 3])
    assert limits(model) == before
