"""Inputs large enough for each solver to take its own path, on spectra that are hard for it."""

import numpy as np
import pytest
from sklearn import datasets, decomposition

from eigenpca import PCA
from oracle import (
    EXACT_SOLVERS,
    assert_same_model,
    assert_within_bound,
    decaying,
    normal,
    with_spectrum,
)

SPECTRA = {
    "power law": lambda p: np.arange(1.0, p + 1) ** -0.7,
    "flat": lambda p: np.linspace(1.01, 1, p),
    "geometric": lambda p: 0.4 ** np.arange(p),
    "low rank": lambda p: np.array([5.0, 4, 3, 2, 1]),
    "cliff onto noise": lambda p: np.r_[3, 2, 1, 1e-9 * np.linspace(2, 1, p - 3)],
    "cliff onto decay": lambda p: np.r_[1, 1e-6 * np.arange(1.0, p) ** -1.0],
    "repeated": lambda p: np.r_[np.full(20, 3.0), np.arange(1.0, p - 19) ** -1.0],
    "all equal": np.ones,
}


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("shape", [(1500, 900), (700, 1600), (4000, 150)], ids=str)
@pytest.mark.parametrize("spectrum", SPECTRA)
def test_hard_spectra(spectrum, shape, dtype):
    X = with_spectrum(*shape, SPECTRA[spectrum](min(shape) - 1)).astype(dtype)
    for k, solver in [(2, "auto"), (24, "auto"), (24, "lanczos")]:
        assert_within_bound(PCA(k, svd_solver=solver).fit(X), X)


@pytest.mark.parametrize(("solver", "order"), [("auto", 320), ("auto", 720), ("full", 320)])
@pytest.mark.parametrize("spectrum", SPECTRA)
def test_all_components_of_a_large_matrix(spectrum, solver, order):
    X = with_spectrum(1400, order, SPECTRA[spectrum](order))
    for n_jobs in (None, 1):  # with LAPACK and without
        assert_within_bound(PCA(svd_solver=solver, n_jobs=n_jobs).fit(X), X)


@pytest.mark.parametrize("gap", 10.0 ** np.arange(-15, -6))
def test_eigenvalues_that_are_all_but_equal(gap):
    X = with_spectrum(300, 240, 1 + gap * np.arange(240)[::-1])
    for k in (100, None):
        assert_within_bound(PCA(k).fit(X), X)


@pytest.mark.parametrize(
    ("shape", "k", "solver"),
    [((3000, 20), 5, "covariance_eigh"), ((60, 20000), 5, "gram"), ((2000, 2000), 3, "lanczos")],
)
def test_auto_picks_by_shape(shape, k, solver):
    X = with_spectrum(*shape, np.arange(1.0, 20) ** -1.5)
    assert PCA(k).fit(X).report_.solver == solver


def test_lanczos_hands_over_on_a_flat_spectrum():
    X = normal(3000, 1100)
    model = PCA(300, svd_solver="lanczos").fit(X)
    assert model.report_.solver == "covariance_eigh"
    assert_within_bound(model, X)


@pytest.mark.parametrize("solver", [*EXACT_SOLVERS, "arpack"])
def test_solvers_agree_signs_and_null_directions_included(solver):
    X = with_spectrum(80, 30, np.linspace(9, 1, 12)) + 100
    model = PCA(16, svd_solver=solver).fit(X - 100)
    assert_same_model(model, PCA(16).fit(X - 100))
    assert model.report_.solver == {"auto": "covariance_eigh", "arpack": "lanczos"}.get(
        solver, solver
    )


@pytest.mark.parametrize("shape", [(900, 700), (3000, 60), (90, 3000)], ids=str)
def test_randomized_reports_its_residual(shape):
    X = decaying(*shape)
    errors = []
    for power in (0, 8):
        model = PCA(8, svd_solver="randomized", iterated_power=power).fit(X)
        assert (model.report_.solver, model.report_.exact) == ("randomized", False)
        V, values = model.components_.T, model.explained_variance_
        errors.append(
            np.linalg.norm(X.T @ (X @ V) / (len(X) - 1) - V * values, axis=0).max() / values[0]
        )
        assert errors[-1] <= 3 * model.report_.residual + 1e-12
    assert errors[1] < 1e-5 < errors[0]


def test_random_state_seeds_randomized_only():
    X = normal(200, 100)

    def components(solver, seed):
        return PCA(3, svd_solver=solver, random_state=seed).fit(X).components_

    assert np.array_equal(components("randomized", None), components("randomized", None))
    assert not np.array_equal(components("randomized", 1), components("randomized", 2))
    assert np.array_equal(*(components("randomized", np.random.default_rng(1)) for _ in range(2)))
    assert np.array_equal(components("lanczos", 1), components("lanczos", 2))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    ("shape", "k"), [((9000, 40), 5), ((1200, 1100), 4), ((50, 4000), 9)], ids=str
)
def test_repeated_calls_give_the_same_bits(shape, k, dtype):
    X = decaying(*shape).astype(dtype)
    first = PCA(k).fit(X)
    for offset in range(1, 4):
        moved = np.empty(X.size + offset, dtype)[offset:].reshape(shape)
        moved[...] = X
        again = PCA(k)
        assert np.array_equal(again.fit_transform(moved), first.transform(X))
        assert np.array_equal(again.components_, first.components_)


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("name", ["iris", "wine", "diabetes", "digits"])
def test_equal_to_scikit_learn_on_benign_data(name, whiten):
    X = getattr(datasets, f"load_{name}")().data
    ours = PCA(3, whiten=whiten).fit(X)
    theirs = decomposition.PCA(3, whiten=whiten, svd_solver="full").fit(X)
    for attribute in (
        "components_",
        "explained_variance_",
        "explained_variance_ratio_",
        "singular_values_",
        "mean_",
        "noise_variance_",
    ):
        np.testing.assert_allclose(
            getattr(ours, attribute), getattr(theirs, attribute), rtol=1e-9, atol=1e-11
        )
    scores = theirs.transform(X)
    np.testing.assert_allclose(ours.transform(X), scores, atol=1e-8)
    np.testing.assert_allclose(
        ours.inverse_transform(scores), theirs.inverse_transform(scores), atol=1e-8
    )
