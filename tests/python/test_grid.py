"""Solver x shape x type x layout x rank x instruction set, against the oracle."""

import itertools

import numpy as np
import pytest

import eigenpca
from eigenpca import PCA
from oracle import EXACT_SOLVERS, assert_within_bound, decaying, normal, prepared, run_python

SHAPES = [
    (2, 1, 1),
    (9, 3, None),
    (700, 8, 2),
    (90, 21, None),
    (25, 70, None),
    (330, 130, 4),
    (110, 420, 6),
]
TYPES = ["f8", "f4", "f2", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "?", ">f8", ">f4", ">i2"]


def unaligned(X):
    copy = np.empty(X.nbytes + 1, np.uint8)[1:].view(X.dtype).reshape(X.shape)
    copy[...] = X
    return copy


LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "strided": lambda X: np.repeat(np.repeat(X, 2, 0), 3, 1)[::2, ::3],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": unaligned,
}


def make(n, d, dtype, full_rank):
    X = decaying(n, d) + normal(1, d, 5)
    if not full_rank:
        X = X[:, np.arange(d) % max(1, min(n, d) // 8)]
    if np.dtype(dtype).kind in "iu":
        X = np.round(100 * (X - X.min()) / np.ptp(X))
    return X.mean(0) < X if dtype == "?" else X.astype(dtype)


def check_cell(solver, shape, dtype, layout, full_rank):
    n, d, k = shape
    X = LAYOUTS[layout](make(n, d, dtype, full_rank))
    X.flags.writeable = False
    model = PCA(k, svd_solver=solver).fit(X)
    single = X.dtype.kind == "f" and X.itemsize < 8
    assert_within_bound(model, X, single=single)
    scores = model.transform(X)
    assert scores.dtype == (np.float32 if single else np.float64)
    expected = prepared(X) @ model.components_.T
    np.testing.assert_allclose(
        scores, expected, atol=(1e-5 if single else 1e-12) * np.abs(expected).max()
    )


def cells(solver, shape):
    """Each type and layout with each rank. The shape decides which type meets which layout."""
    layouts = itertools.islice(itertools.cycle(LAYOUTS), shape[0] % 5, None)
    pairs = {*zip(TYPES, layouts, strict=False), *itertools.product(["f8", "f4"], LAYOUTS)}
    if solver == "jacobi" and shape[1] > 200:
        pairs = {("f8", "C"), ("f4", "F")}
    for (dtype, layout), full_rank in itertools.product(sorted(pairs), [True, False]):
        yield solver, shape, dtype, layout, full_rank


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("solver", EXACT_SOLVERS)
def test_grid(solver, shape):
    for cell in cells(solver, shape):
        print(cell)
        check_cell(*cell)


@pytest.mark.parametrize("isa", ["baseline", "avx2", "avx512"])
def test_grid_on_each_instruction_set(isa):
    order = ["baseline", "avx2", "avx512"]
    config = eigenpca.show_config()
    if order.index(isa) > order.index(config["available_isa"]):
        pytest.skip(f"this CPU cannot run {isa}")
    run_python(
        f"""
        import eigenpca
        from test_grid import *
        assert eigenpca.show_config()["isa"] == {isa!r}
        for i, (solver, shape) in enumerate(itertools.product(EXACT_SOLVERS, SHAPES)):
            for cell in list(cells(solver, shape))[i % 5 :: 5]:
                check_cell(*cell)
        """,
        EIGENPCA_ISA=isa,
    )


def test_unknown_instruction_set_is_named():
    process = run_python("import eigenpca", check=False, EIGENPCA_ISA="sse9")
    assert "EIGENPCA_ISA is 'sse9'" in process.stderr
