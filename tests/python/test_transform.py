import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from eigenpca import PCA
from oracle import normal

FORMS = [np.asarray, np.asfortranarray, sparse.csr_array, sparse.csc_array]


def by_definition(model, X):
    """From the model's float64 values."""
    weights, offset = model.affine()
    return X.astype(float) @ weights.astype(float) + offset


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("offset", [0, 30])
@pytest.mark.parametrize(("d", "k"), [(70, 3), (90, 65), (150, 128), (1100, 70)])
def test_every_tiling(dtype, offset, d, k):
    X = (normal(16 * k + 131, d) + offset).astype(dtype)
    model = PCA(k).fit(X[: 2 * k])
    expected = by_definition(model, X)
    tolerance = {"f8": 1e-11, "f4": 1e-4}[dtype]
    for rows in (1, 2, 96, 97, len(X)):
        for data_order, out_order in ("CC", "CF", "FC"):
            out = np.empty((rows, k), dtype, order=out_order)
            model.transform(np.asarray(X[:rows], order=data_order), out=out)
            assert_allclose(out, expected[:rows], atol=tolerance, rtol=0)
    assert_allclose(model.transform(model.inverse_transform(out)), out, atol=tolerance, rtol=0)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("units", [[1e7, 1, 1, 1], [1e7, 1e3, 1, 1e-5], [1e15, 1, 1e-15, 1]])
def test_float32_scores_of_columns_of_very_different_size(form, whiten, units):
    X = ((normal(2000, 4) * [1, 3, 2, 1] + [1, 0, 1e5, 2]) * units).astype("f4")
    model = PCA(whiten=whiten).fit(X)
    expected = by_definition(model, X)
    assert (expected.std(0) > 0).all()
    assert (np.abs(model.transform(form(X)) - expected).max(0) < 1e-4 * expected.std(0)).all()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize("fitted", ["error", "drop", "mean", "zero", "iterative"])
def test_the_policy_for_gaps_can_change_after_the_fit(form, center, fitted):
    X = normal(50, 4) + 3
    model = PCA(2, missing=fitted, center=center).fit(X)
    rows = form([[np.nan, 1, 2, 3], [4, 0, 2, 3]])
    filled = lambda value: by_definition(model, np.array([[value, 1, 2, 3], [4, 0, 2, 3]]))  # noqa: E731
    assert_allclose(model.set_params(missing="drop").transform(rows), filled(np.nan))
    assert_allclose(model.set_params(missing="zero").transform(rows), filled(0))
    with pytest.raises(ValueError, match="NaN at row 0, column 0"):
        model.set_params(missing="error").transform(rows)
    model.set_params(missing="mean")
    if fitted == "zero" and not center:
        with pytest.raises(ValueError, match="does not know the means"):
            model.transform(rows)
    else:
        assert_allclose(model.transform(rows), filled(X[:, 0].mean()))


def test_a_sliding_window():
    X = np.lib.stride_tricks.sliding_window_view(normal(3000, 1)[:, 0], 40)
    model = PCA(5).fit(X)
    assert_allclose(model.singular_values_, PCA(5).fit(X.copy()).singular_values_)
    assert_allclose(model.transform(X), by_definition(model, X), atol=1e-12)
