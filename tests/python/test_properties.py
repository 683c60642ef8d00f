"""Moving, scaling, turning, shuffling and splitting the data change only what they should."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from eigenpca import PCA
from oracle import EXACT_SOLVERS, assert_same_model, assert_within_bound, normal, with_spectrum

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=120)
seeds = st.integers(0, 2**16)


@st.composite
def problems(draw):
    """Data whose leading variances are well apart, on a grid so that moving it rounds nothing."""
    n, d = draw(st.integers(4, 90)), draw(st.integers(1, 40))
    rank = min(n - 1, d)
    X = np.round(with_spectrum(n, d, 0.8 ** np.arange(rank), draw(seeds)) * 2**20) / 2**10
    return X, PCA(
        draw(st.integers(1, min(rank, 6))), svd_solver=draw(st.sampled_from(EXACT_SOLVERS))
    )


def refit(model, X):
    return PCA(**model.get_params()).fit(X)


@seeded
@given(problems(), st.integers(-(2**40), 2**40))
def test_moving(problem, offset):
    X, model = problem
    assert_allclose(
        refit(model, X + offset).transform(X + offset), model.fit_transform(X), atol=1e-5
    )


@seeded
@given(problems(), st.integers(-900, 900))
def test_scaling(problem, exponent):
    X, model = problem
    scaled = refit(model, np.ldexp(X, exponent))
    assert_array_equal(scaled.components_, model.fit(X).components_)
    assert_array_equal(scaled.singular_values_, np.ldexp(model.singular_values_, exponent))


@seeded
@given(problems(), seeds)
def test_turning(problem, seed):
    X, model = problem
    turn = np.linalg.qr(normal(X.shape[1], X.shape[1], seed))[0]
    assert_allclose(
        np.abs(refit(model, X @ turn).components_ @ turn.T),
        np.abs(model.fit(X).components_),
        atol=1e-7,
    )


@seeded
@given(problems(), seeds)
def test_shuffling(problem, seed):
    X, model = problem
    assert_same_model(refit(model, np.random.default_rng(seed).permutation(X)), model.fit(X))


@seeded
@given(problems(), st.lists(st.integers(1, 90), max_size=6))
def test_splitting(problem, cuts):
    X, model = problem
    total = PCA(model.n_components)
    for part in reversed(np.split(X, sorted({cut for cut in cuts if cut < len(X)}))):
        total.merge(PCA().partial_fit(part))
    assert_same_model(total, model.fit(X))


@settings(seeded, max_examples=500)
@given(
    arrays.arrays(
        st.sampled_from(["f8", "f4"]).map(np.dtype),
        st.tuples(st.integers(2, 24), st.integers(1, 24)),
        elements=st.floats(-(2.0**100), 2.0**100, width=32),
    ),
    st.sampled_from(EXACT_SOLVERS),
    st.booleans(),
)
def test_any_finite_matrix(X, solver, as_sparse):
    model = PCA(svd_solver=solver, whiten=True).fit(sparse.csr_array(X) if as_sparse else X)
    assert_within_bound(model, X, one_pass=as_sparse)
    assert np.isfinite(model.transform(X)).all()
    assert not np.isnan(model.score_samples(X)).any()
