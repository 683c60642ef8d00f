"""Changing the fitted attributes, as programs written for scikit-learn do."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn.decomposition
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import eigenpca
from eigenpca import PCA, IncrementalPCA
from oracle import decaying, normal

X = decaying(300, 6) + 3


def flip_one(model):
    model.components_[1] *= -1


def flip_all(model):
    model.components_ *= -1


def reorder(model):
    model.components_ = model.components_[[2, 0, 1]]
    model.explained_variance_ = model.explained_variance_[[2, 0, 1]]


def truncate(model):
    model.explained_variance_ = model.explained_variance_[:2]
    model.components_ = model.components_[:2]
    model.n_components_ = 2


def move(model):
    model.mean_[:] = 0


def stretch(model):
    model.components_ *= 7
    model.explained_variance_ += 0.5


def show_percentages(model):
    model.explained_variance_ratio_ *= 100


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize(
    "change", [flip_one, flip_all, reorder, truncate, move, stretch, show_percentages]
)
def test_a_change_does_what_it_does_in_scikit_learn(change, whiten, dtype, tmp_path):
    data = X.astype(dtype)
    theirs = sklearn.decomposition.PCA(3, whiten=whiten, svd_solver="full").fit(data.astype("f8"))
    change(theirs)
    expected = theirs.transform(data.astype("f8"))
    close = {"rtol": 0, "atol": (1e-9 if dtype == "f8" else 1e-4) * np.abs(expected).max()}

    def saved(model):
        model.save(tmp_path / "model")
        return eigenpca.load(tmp_path / "model")

    for carry in (lambda m: m, copy.copy, lambda m: pickle.loads(pickle.dumps(m)), saved):
        model = PCA(3, whiten=whiten).fit(data)
        change(model)
        model = carry(model)
        assert_allclose(model.transform(data), expected, **close)
        assert_allclose(model.transform(sparse.csr_array(data)), expected, **close)
        back = theirs.inverse_transform(expected)
        assert_allclose(model.inverse_transform(expected), back, **close)
        assert_allclose(model.components_, theirs.components_, atol=1e-5)
        assert model.n_components_ == theirs.n_components_


def test_an_array_stays_live_until_the_next_fit():
    model = PCA(2).fit(X)
    scores, components = model.transform(X), model.components_
    for sign in (-1, 1, -1):
        components *= -1
        assert_array_equal(model.transform(X), sign * scores)
    twin = copy.copy(model)
    model.fit(X)
    components[:] = 0
    assert_array_equal(model.transform(X), scores)
    assert_array_equal(twin.transform(X), -scores)


def test_chosen_components_keep_their_variances():
    model = PCA(4, whiten=True).fit(X)
    scores, ratios = model.transform(X), model.explained_variance_ratio_
    model.components_ = model.components_[[3, 1]]
    assert_allclose(model.transform(X), scores[:, [3, 1]])
    assert_array_equal(model.explained_variance_ratio_, ratios[[3, 1]])


def test_a_null_component_still_whitens_to_zero():
    flat = np.c_[X[:, :2], X[:, :2].sum(1)]
    model = PCA(whiten=True).fit(flat)
    reorder(model)
    assert not model.transform(flat + 1e-9)[:, 0].any() and model.report_.rank == 2


def test_a_model_from_saved_attributes():
    table = pd.DataFrame(X, columns=list("abcdef"))
    theirs = sklearn.decomposition.PCA(3, svd_solver="full").fit(table)
    model = PCA(3)
    for name, value in vars(theirs).items():
        if name.endswith("_"):
            setattr(model, name, value)
    assert_allclose(model.transform(table), theirs.transform(table), atol=1e-12)
    assert_allclose(model.score(table), theirs.score(table))
    assert list(model.feature_names_in_) == list("abcdef") and model.n_samples_ == 300


@pytest.mark.parametrize("missing", ["zero", "mean"])
def test_gaps_follow_an_assigned_mean(missing):
    model = PCA(missing=missing)
    model.components_, model.mean_, model.explained_variance_ = np.eye(2), [3, 4], [1, 1]
    assert model.transform([[np.nan, 5]]).tolist() == [[-3 if missing == "zero" else 0, 1]]


def test_a_half_built_model_says_what_it_lacks():
    model = PCA()
    model.components_ = np.eye(6)
    with pytest.raises(eigenpca.NotFittedError, match="mean_"):
        model.transform(X)


def test_placeholders_do_not_stop_a_stream():
    model = IncrementalPCA(2)
    model.components_, model.n_samples_seen_ = None, 0
    assert model.partial_fit(X).n_samples_seen_ == 300 and model.components_.shape == (2, 6)


def test_the_next_batch_undoes_a_change():
    model = IncrementalPCA(2).fit(X[:100])
    flip_all(model)
    assert_allclose(model.partial_fit(X[100:]).components_, PCA(2).fit(X).components_)


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("components_", normal(2, 5), r"\(2, 5\).*6 columns"),
        ("components_", np.full((2, 6), np.nan), "components_ was changed to hold nan"),
        ("explained_variance_", [1, -1], "hold -1"),
        ("explained_variance_", [1, 2, 3], r"must be \(2,\)"),
        ("scale_", np.zeros(6), "hold 0"),
        ("mean_", "abc", "not a number"),
        ("n_components_", 1, "n_components_ is 1"),
    ],
)
def test_a_bad_value_is_named_and_can_be_mended(name, value, words):
    model = PCA(2).fit(X)
    scores, good = model.transform(X), getattr(model, name)
    setattr(model, name, value)
    with pytest.raises(ValueError, match=words):
        model.transform(X)
    setattr(model, name, good)
    assert_allclose(model.transform(X), scores, atol=1e-14)


def test_likelihoods_refuse_components_that_are_not_orthonormal():
    model = PCA(2).fit(X)
    score = model.score(X)
    flip_one(model)
    assert_allclose(model.score(X), score)
    stretch(model)
    for call in (lambda: model.score(X), model.get_precision, lambda: model.hotelling_t2(X)):
        with pytest.raises(ValueError, match="no longer orthonormal"):
            call()


@pytest.mark.parametrize("kept", [[0, 1], [3, 1], []], ids=str)
@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_dropped_variance_joins_the_noise(kept, dtype):
    model = PCA(4).fit(X.astype(dtype))
    total, variances = np.trace(model.get_covariance()), model.explained_variance_[kept]
    model.components_ = model.components_[kept]
    noise = (total - variances.sum()) / (6 - len(kept))
    assert_allclose(model.noise_variance_, noise)
    model.transform(X)
    assert_allclose(model.noise_variance_, noise)


def test_an_assigned_noise_is_kept():
    model = PCA(4).fit(X)
    model.noise_variance_, model.components_ = 0.25, model.components_[:2]
    assert model.truncate(2).noise_variance_ == 0.25


@pytest.mark.parametrize("factor", [1 / 3, 1e12])
def test_a_null_component_stays_null_until_it_gets_a_variance(factor):
    flat = np.c_[X + 1e7, (X + 1e7).sum(1)]
    model = PCA(whiten=True).fit(flat)
    model.explained_variance_ *= factor
    assert model.report_.rank == 6 and not model.transform(flat + 1e-3)[:, 6].any()
    model.explained_variance_ += 1e-3 * factor
    assert model.report_.rank == 7 and model.transform(flat + 1e-3)[:, 6].all()


def test_limits_last_until_the_statistics_change():
    model = PCA(3).fit(X).calibrate(X)
    limits = model.limits_
    flip_one(model)
    assert model.limits_ == limits
    model.explained_variance_ *= 2
    assert not hasattr(model, "limits_")


def test_an_array_is_watched_while_any_view_of_it_is_held():
    model = PCA(2).fit(X)
    scores, row = model.transform(X), model.components_[1][::-1]
    model.transform(X)
    row *= -1
    assert_array_equal(model.transform(X), scores * [1, -1])
    del row
    assert_array_equal(model.transform(X), scores * [1, -1])
    assert not model._state.shown._loans
