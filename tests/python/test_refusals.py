"""Bad input gets an error that names the cause, and the model stays as it was."""

import pickle
import sys

import numpy as np
import pytest

from eigenpca import PCA, NotFittedError, pca
from oracle import normal, run_python

GOOD = normal(30, 4)


def spoiled(value, shape=(30, 4), dtype=float):
    X = normal(*shape).astype(dtype)
    X[17, 2] = value
    return X


BAD_DATA = [
    (np.empty((0, 4)), r"empty.*shape=\(0, 4\)"),
    (np.empty((4, 0)), r"empty.*shape=\(4, 0\)"),
    (GOOD[:1], "1 sample"),
    (GOOD[0], r"1D array.*reshape\(-1, 1\)"),
    (3.0, "0D array"),
    (np.zeros((3, 3, 3)), "3D array"),
    (GOOD + 1j, "Complex"),
    ([[1, 2], [3]], "rectangular"),
    (np.array([["a", "b"], ["c", "d"]]), "'a'.* row 0, column 0"),
    (spoiled("1.5", dtype=object), "'1.5' at row 17, column 2"),
    (np.zeros((3, 3), "datetime64[s]"), "datetime64"),
    (spoiled(np.nan), "NaN at row 17, column 2.*missing"),
    (spoiled(None, dtype=object), "NaN at row 17, column 2"),
    (np.ma.masked_invalid(spoiled(np.inf)), "NaN at row 17, column 2"),
    (spoiled(-np.inf), r"infinity \(-inf\) at row 17, column 2"),
    (spoiled(np.nan, (30, 900), np.float32), "NaN at row 17, column 2"),
    (spoiled(np.inf, (9000, 30), np.float16), "infinity.* row 17, column 2"),
]
BAD_PARAMETERS = [
    ({"n_components": 5}, r"n_components=5 must be between 0 and .*=4"),
    ({"n_components": -1}, "n_components=-1"),
    ({"n_components": 10**30}, "n_components=1"),
    ({"n_components": 2.0}, "For a count, pass an integer"),
    ({"n_components": float("nan")}, "n_components=nan"),
    ({"n_components": True}, "n_components=True"),
    ({"n_components": "best"}, "'mle', 'kaiser', 'elbow'"),
    ({"svd_solver": "fast"}, "svd_solver='fast'.*'gram'"),
    ({"missing": "skip"}, "missing='skip'.*'drop'"),
    ({"whiten": "no"}, "whiten='no'.*True or False"),
    ({"ridge": -1}, "ridge=-1"),
    ({"tol": "tight"}, "tol='tight'"),
    ({"n_jobs": 0}, "n_jobs=0"),
    ({"random_state": -3}, "random_state=-3"),
    ({"iterated_power": -1}, "iterated_power=-1"),
    ({"n_oversamples": 0}, "n_oversamples=0"),
    ({"power_iteration_normalizer": "svd"}, "'QR'"),
    ({"n_components": np.array([0.9])}, "a count, a fraction"),
    ({"standardize": "range"}, "'pareto', 'binomial'"),
    ({"standardize": 2}, "standardize=2.*one divisor"),
    ({"standardize": [1, 1, 0, 1]}, "column 2.*above 0"),
    ({"clip": 0}, "clip=0.*above 0"),
    ({"clip": "ten"}, "clip='ten'.*None or a number"),
    ({"halflife": -5}, "halflife=-5.*above 0"),
    ({"missing_values": np.inf}, "missing_values=inf.*finite"),
    ({"robust": "yes"}, "robust='yes'.*True or False"),
]
BAD_WEIGHTS = [
    (np.ones(29), "29 entries, but X has 30 rows"),
    (np.ones((30, 2)), r"shape \(30, 2\)"),
    (np.r_[np.ones(29), -1], "-1 at row 29"),
    (np.r_[np.nan, np.ones(29)], "nan at row 0"),
    (np.full(30, 1 / 30), "sums to 1.*counts"),
    (np.zeros(30), "every weight is zero"),
    ([], "0 entries"),
]


@pytest.fixture
def model():
    fitted = PCA(2).fit(GOOD)
    before = pickle.dumps(fitted._state)
    yield fitted
    assert pickle.dumps(fitted._state) == before


@pytest.mark.parametrize(("X", "words"), BAD_DATA, ids=[words for _, words in BAD_DATA])
def test_bad_data(model, X, words):
    with pytest.raises((ValueError, TypeError), match=words):
        model.fit(X)


@pytest.mark.parametrize(("parameters", "words"), BAD_PARAMETERS, ids=str)
def test_bad_parameters(model, parameters, words):
    with pytest.raises((ValueError, TypeError), match=words):
        model.set_params(**parameters).fit(GOOD)


@pytest.mark.parametrize(("weights", "words"), BAD_WEIGHTS, ids=[words for _, words in BAD_WEIGHTS])
def test_bad_weights(model, weights, words):
    with pytest.raises(ValueError, match=words):
        model.fit(GOOD, sample_weight=weights)


@pytest.mark.parametrize(
    "method", ["transform", "score_samples", "reconstruction_error", "hotelling_t2", "partial_fit"]
)
def test_bad_new_rows(model, method):
    for X, words in [
        (GOOD[:, :3], "X has 3 features.*expecting 4"),
        (spoiled(np.nan), "NaN at row 17"),
        (spoiled(np.inf), "infinity"),
    ]:
        with pytest.raises(ValueError, match=words):
            getattr(model, method)(X)


def test_bad_scores_and_outputs(model):
    with pytest.raises(ValueError, match=r"4 columns.*2 components"):
        model.inverse_transform(GOOD)
    read_only = np.broadcast_to(0.0, (30, 2))
    X = GOOD.copy()
    for out, words in [
        (np.empty((30, 3)), r"\(30, 3\).*\(30, 2\)"),
        (np.empty((30, 2), int), "int64"),
        (read_only, "read-only"),
        (X[:, :2], "shares memory"),
        ([], "list"),
    ]:
        with pytest.raises((ValueError, TypeError), match=words):
            model.transform(X, out=out)
    with pytest.raises(ValueError, match="shares memory"):
        model.transform(memoryview(X), out=X[:, :2])


def test_not_fitted(tmp_path):
    model = PCA()
    for call in (
        lambda: model.transform(GOOD),
        lambda: model.components_,
        model.summary,
        lambda: model.save(tmp_path / "m"),
    ):
        with pytest.raises(NotFittedError, match="not fitted") as caught:
            call()
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), NotFittedError)
    assert not hasattr(model, "n_features_in_")


def test_unknown_option_of_the_function():
    with pytest.raises(TypeError, match="whitten"):
        pca(GOOD, 2, whitten=True)


@pytest.mark.parametrize(
    "solver", ["auto", "covariance_eigh", "gram", "full", "jacobi", "lanczos", "randomized"]
)
def test_a_job_too_large_is_refused_at_once(model, solver):
    X = np.broadcast_to(np.arange(200_000.0), (200_000, 200_000))
    with pytest.raises(MemoryError, match="GiB"):
        model.set_params(n_components=None, svd_solver=solver).fit(X)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_failed_allocation_leaves_the_model_alone():
    run_python("""
        import resource, numpy as np, pytest, eigenpca, oracle
        X = oracle.normal(2500, 1400)
        model = eigenpca.PCA(svd_solver="covariance_eigh").fit(X[:, :100])
        before = model.components_.copy()
        pages = int(open("/proc/self/statm").read().split()[0])
        resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + 2**22, -1))
        with pytest.raises(MemoryError):
            model.fit(X)
        assert np.array_equal(model.components_, before)
    """)
