import numpy as np
import onnxruntime
import pandas as pd
import pytest
import scipy.sparse
import skl2onnx
import sklearn.decomposition
from numpy.testing import assert_allclose

from eigenpca import PCA
from oracle import decaying, normal

X = decaying(80, 6) * [1, 2, 30, 1, 0.1, 5] + 3


def through_onnx(estimator, rows):
    graph = skl2onnx.to_onnx(estimator, rows[:1])
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    return session.run(None, {"X": rows})[0]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"center": False},
        {"whiten": True, "ridge": 0.5},
        {"whiten": True, "standardize": True},
        {"standardize": "pareto"},
    ],
    ids=str,
)
def test_every_export_reproduces_transform(options, dtype):
    rows = X.astype(dtype)
    model = PCA(5, **options).fit(rows).truncate(3)
    expected = model.transform(rows)
    close = {"rtol": 0, "atol": 100 * np.finfo(dtype).eps * np.abs(expected).max()}
    weights, offset = model.affine()
    exported = model.to_sklearn()
    assert_allclose(rows @ weights + offset, expected, **close)
    assert_allclose(exported.transform(rows), expected, **close)
    assert_allclose(exported.transform(scipy.sparse.csr_array(rows)), expected, **close)
    assert_allclose(through_onnx(exported, rows), expected, **close)
    assert_allclose(exported.inverse_transform(expected), model.inverse_transform(expected), 1e-3)


@pytest.mark.parametrize("missing", ["mean", "zero"])
def test_gaps_are_filled(missing):
    rows = X.astype(np.float32)
    rows[::5, 1] = np.nan
    model = PCA(3, standardize=True, missing=missing).fit(rows)
    assert_allclose(model.to_sklearn().transform(rows), model.transform(rows), atol=1e-4)
    assert_allclose(through_onnx(model.to_sklearn(), rows), model.transform(rows), atol=1e-4)


def test_a_plain_model_is_a_plain_pca_with_its_names():
    table = pd.DataFrame(X, columns=list("abcdef"))
    exported = PCA(2).fit(table).to_sklearn()
    assert type(exported) is sklearn.decomposition.PCA
    assert_allclose(exported.transform(table), sklearn.decomposition.PCA(2).fit_transform(table))
    for estimator in (exported, PCA(2, standardize=True).fit(table).to_sklearn()):
        with pytest.raises(ValueError, match="same order"):
            estimator.transform(table[list("bacdef")])


@pytest.mark.parametrize("unit", [1, 1e-30])
def test_whitening_past_the_rank(unit):
    model = PCA(4, whiten=True).fit(normal(30, 2) @ normal(2, 6, 1) * unit)
    assert_allclose(model.to_sklearn().transform(X * unit), model.transform(X * unit), atol=1e-9)
