"""The jobs of docs/recipes.md, each against the steps that its users would otherwise take.

test_monitoring.py, test_robust.py, test_analysis.py and test_export.py have the other jobs.
"""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine

from eigenpca import PCA
from oracle import assert_same_model, normal


def assert_scores_of(prepared, scores, tolerance):
    left, values, _ = np.linalg.svd(prepared - prepared.mean(0), full_matrices=False)
    expected = (left * values)[:, : scores.shape[1]]
    expected *= np.sign((expected * scores).sum(0))
    assert_allclose(scores, expected, atol=tolerance * np.abs(expected).max())


@pytest.mark.parametrize("form", [scipy.sparse.csr_array, scipy.sparse.csc_array, np.asarray])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-3), (np.float64, 1e-7)])
def test_single_cells(form, dtype, tolerance):
    """scanpy's scale(max_value=10) and pca."""
    rng = np.random.default_rng(0)
    rates = rng.gamma(0.3, 1, (6, 200)) * np.geomspace(1e-3, 3, 200)
    cells = np.log1p(rng.poisson(rates[rng.integers(0, 6, 600)])).astype(dtype)
    deviations = cells.std(0, ddof=1, dtype=float)
    scaled = (cells - cells.mean(0, dtype=float)) / np.where(deviations > 0, deviations, 1)
    assert scaled.max() > 20 and (deviations == 0).any()
    scores = PCA(5, standardize=True, clip=10).fit_transform(form(cells))
    assert_scores_of(scaled.clip(-10, 10), scores, tolerance)


def test_genotypes():
    rng = np.random.default_rng(0)
    frequencies = (rng.uniform(0, 1, 2000) + rng.normal(0, 0.1, (3, 2000))).clip(0, 1)
    genotypes = rng.binomial(2, frequencies[np.arange(150) % 3]).astype(np.int8)
    genotypes[rng.random(genotypes.shape) < 0.03] = -1
    model = PCA(2, standardize="binomial", missing="mean", missing_values=-1)
    tracemalloc.start()
    scores = model.fit_transform(genotypes)
    allocated = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert allocated < genotypes.nbytes / 4
    counts = np.where(genotypes < 0, np.nan, genotypes)
    p = np.nanmean(counts, 0) / 2
    spread = np.sqrt(2 * p * (1 - p))
    assert_scores_of(np.nan_to_num(counts - 2 * p) / np.where(spread > 0, spread, 1), scores, 1e-7)


@pytest.mark.parametrize("missing", ["mean", "drop", "zero", "iterative"])
def test_climate_grids(missing):
    grid = 288 + normal(40, 3) @ normal(3, 120, 1) + 0.1 * normal(40, 120, 2)
    land = np.arange(120) % 7 < 2
    grid[:, land] = np.nan
    model, sea = PCA(3, missing=missing).fit(grid), PCA(3).fit(grid[:, ~land])
    assert model.report_.empty_features == tuple(np.flatnonzero(land))
    assert_allclose(model.components_[:, ~land], sea.components_, atol=1e-9)
    assert not model.components_[:, land].any()
    restored = model.inverse_transform(model.transform(grid))
    assert_array_equal(np.isnan(restored), np.isnan(grid))
    assert_allclose(restored[:, ~land], sea.inverse_transform(sea.transform(grid[:, ~land])))


def test_a_half_life_follows_a_drift():
    X = normal(3000, 3) @ normal(3, 12, 1) + 0.3 * normal(3000, 12, 2)
    X[500:] += np.arange(2500)[:, None] / 10_000 * normal(1, 12, 3)
    frozen = PCA(3).fit(X[:500]).calibrate(X[:500])
    assert (frozen.q_residual(X[-1000:]) > frozen.limits_.q).mean() > 0.2
    model = PCA(3, halflife=150).partial_fit(X[:500])
    limit = model.calibrate(X[:500]).limits_.q
    alarms = []
    for batch in np.split(X[500:], 100):
        alarms.extend(model.q_residual(batch) > limit)
        model.partial_fit(batch)
    # The model lags by about 1.4 half-lives, which adds a little to the 1%.
    assert np.mean(alarms[-1000:]) < 0.04
    weights = 0.5 ** (np.arange(3000)[::-1] / 150)
    assert_allclose(model.components_, PCA(3).fit(X, sample_weight=weights).components_, atol=1e-8)


def test_embeddings_keep_their_neighbours_only_without_centring():
    vectors = (normal(500, 48) + 3) / np.arange(1, 49) ** 0.8
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)

    def neighbours(points):
        unit = points / np.linalg.norm(points, axis=1, keepdims=True)
        return np.argsort(-unit @ unit.T)[:, 1:11]

    def recall(model):
        found = neighbours(model.transform(vectors))
        return (found[:, :, None] == neighbours(vectors)[:, None]).any(2).mean()

    whole = PCA(center=False).fit(vectors)
    assert recall(whole) == 1 and recall(PCA().fit(vectors)) < 0.9
    assert recall(whole.truncate(8)) < recall(whole.truncate(24)) < 1
    assert_same_model(whole.truncate(8), PCA(8, center=False).fit(vectors))


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_gaps(form):
    whole = load_wine().data
    gaps = np.random.default_rng(0).random(whole.shape) < 0.1
    table = form(np.where(gaps, np.nan, whole))
    filled = PCA(3, standardize=True, missing="iterative").fit(table).impute(table)
    assert type(filled) is type(table)
    assert_array_equal(np.asarray(filled)[~gaps], whole[~gaps])
    # In deviations, so filling with the mean is off by 1.
    assert np.sqrt(np.mean(((np.asarray(filled) - whole) / whole.std(0))[gaps] ** 2)) < 0.8
