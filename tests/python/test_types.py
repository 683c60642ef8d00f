"""Masks, short floats and booleans are read in place, and as what they mean."""

import tracemalloc

import ml_dtypes
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from astropy import units
from astropy.utils.masked import Masked
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from eigenpca import PCA
from oracle import assert_same_model, assert_within_bound, decaying, normal

X = normal(200, 4) * [3, 2, 1, 0.5]


@pytest.mark.parametrize(
    "name", ["bfloat16", "float8_e5m2", "float8_e4m3fn", "float6_e2m3fn", "float4_e2m1fn", "int4"]
)
def test_short_formats(name):
    short = X.astype(getattr(ml_dtypes, name))
    for values in (short, short[::-2, ::-1], np.ma.masked_where(X > 5, short)):
        same = np.where(np.ma.getmaskarray(values), np.nan, np.asarray(values).astype(np.float32))
        model = PCA(3, missing="mean").fit(values)
        assert_same_model(model, PCA(3, missing="mean").fit(same), 1e-4)
        assert_allclose(model.transform(values), model.transform(same), atol=1e-4)


def test_true_is_one_whatever_its_byte():
    bits = ((X > 0) * np.uint8(255)).view(bool)
    assert_same_model(PCA().fit(bits), PCA().fit((X > 0) * 1.0))


@pytest.mark.parametrize("form", ["coo", "csr"])
def test_true_stored_twice_is_one(form):
    cols = np.random.default_rng(0).integers(0, 8, 300)
    events = sparse.csr_array((np.ones(300, bool), cols, np.arange(0, 301, 6))).asformat(form)
    assert_same_model(PCA().fit(events), PCA().fit(events.toarray()), 1e-7)
    assert events.nnz == 300


@pytest.mark.parametrize(
    "make",
    [
        lambda m: m,
        list,
        lambda m: (m.data[0], *m[1:]),
        lambda m: m.astype(object),
        lambda m: np.ma.array(np.asfortranarray(m.data), mask=m.mask),
        lambda m: Masked(m.data * units.m, m.mask),
    ],
    ids=["array", "list", "tuple", "objects", "two layouts", "astropy"],
)
def test_masks_are_gaps(make):
    gaps = X > 4
    gaps[0] = False
    masked = np.ma.array(np.where(gaps, -9999, X), mask=gaps)
    model = PCA(missing="mean").fit(make(masked))
    assert_same_model(model, PCA(missing="mean").fit(masked.filled(np.nan)))
    assert_array_equal(model.impute(make(masked))[~gaps], X[~gaps])


@pytest.mark.parametrize(
    "make",
    [
        lambda values, gaps: np.ma.array(values.T, mask=gaps.T),
        lambda values, gaps: pd.DataFrame(
            dict(enumerate(map(pd.arrays.IntegerArray, values, gaps)))
        ),
        lambda values, gaps: pa.table(
            [pa.array(v, mask=g) for v, g in zip(values, gaps, strict=True)], list("abcd")
        ),
    ],
    ids=["masked", "nullable", "arrow"],
)
def test_masked_integers_are_not_copied_as_floats(make):
    values = (normal(4, 100_000) * 20).astype(np.int8)
    data = make(values, values == 0)
    right = PCA(2, missing="mean").fit(np.where(values == 0, np.nan, values).T)
    PCA(missing="mean").fit(data[:50])  # imports the adapter
    tracemalloc.start()
    model = PCA(2, missing="mean").fit(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * values.nbytes
    assert_same_model(model, right)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_each_bit_of_a_long_integer_counts(dtype, order):
    limits = np.iinfo(dtype)
    edges = {sign * 2**bit for bit in (0, 11, 31, 32, 53, 62, 63) for sign in (-1, 1)}
    starts = [start - 3 for start in sorted(edges) if limits.min < start < limits.max - 9]
    starts = [max(start, limits.min) for start in starts] + [limits.min, limits.max - 7]
    steps = np.random.default_rng(0).integers(0, 8, (200, len(starts)))
    X = np.array(np.array(starts, object) + steps.astype(object), dtype, order=order)
    assert_allclose(PCA().fit(X).singular_values_, PCA().fit(steps * 1.0).singular_values_, 1e-12)


@pytest.mark.parametrize("fit", ["fit", "partial_fit"])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "u2"])
def test_pixels_in_a_wider_type(dtype, fit):
    pixels = (128 + 900 * decaying(3000, 140)).clip(0, 255).round().astype(dtype)
    pixels[:, :40] = 0
    assert_within_bound(getattr(PCA(30), fit)(pixels), pixels, one_pass=fit == "partial_fit")
