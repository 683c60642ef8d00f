"""The drop-in promise."""

import copy
import pickle
import re
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn.decomposition
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import base, compose, datasets, exceptions, linear_model, model_selection, pipeline
from sklearn.utils import estimator_checks, estimator_html_repr

from eigenpca import PCA, IncrementalPCA
from oracle import normal, run_python

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*does not inherit from", "ignore::sklearn.exceptions.SkipTestWarning"
)


@pytest.mark.parametrize(
    "model",
    [PCA(), PCA(2, whiten=True), PCA(missing="mean", standardize=True), IncrementalPCA()],
    ids=repr,
)
def test_check_estimator(model):
    results = estimator_checks.check_estimator(model)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize(
    "check",
    [
        "dataframe_column_names_consistency",
        "transformer_get_feature_names_out",
        "transformer_get_feature_names_out_pandas",
        "get_feature_names_out_error",
        "set_output_transform",
        "set_output_transform_pandas",
        "global_output_transform_pandas",
        "set_output_transform_polars",
        "global_set_output_transform_polars",
    ],
)
def test_further_checks(check):
    assert getattr(estimator_checks, f"check_{check}")("PCA", PCA()) is None


@pytest.mark.parametrize("ours", [PCA, IncrementalPCA])
def test_same_parameters_methods_and_attributes(ours):
    theirs = getattr(sklearn.decomposition, ours.__name__)()
    assert theirs.get_params().items() <= ours().get_params().items()
    X = pd.DataFrame(normal(20, 3), columns=list("abc"))
    names = {
        name
        for name in dir(theirs.fit(X))
        if not name.startswith("_") and "request" not in name and "routing" not in name
    }
    assert names <= set(dir(ours().fit(X)))


def test_pipelines_and_searches():
    X, y = datasets.load_iris(return_X_y=True, as_frame=True)

    def search(kind):
        columns = compose.ColumnTransformer(
            [("pca", kind(), list(X.columns[:3]))], remainder="passthrough"
        )
        steps = pipeline.make_pipeline(columns, linear_model.RidgeClassifier()).set_output(
            transform="pandas"
        )
        grid = {"columntransformer__pca__n_components": [1, 2]}
        return model_selection.GridSearchCV(steps, grid, cv=3).fit(X, y)

    ours, theirs = search(PCA), search(sklearn.decomposition.PCA)
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
    pd.testing.assert_frame_equal(
        ours.best_estimator_[0].transform(X), theirs.best_estimator_[0].transform(X)
    )
    assert "PCA" in estimator_html_repr(ours)
    by_likelihood = model_selection.GridSearchCV(PCA(), {"n_components": [1, 3]}, n_jobs=2).fit(X)
    assert by_likelihood.best_params_ == {"n_components": 3}


def test_copies(tmp_path):
    X = normal(30, 4)
    model = PCA(2, whiten=True).fit(X)
    joblib.dump(model, tmp_path / "model")
    copies = [
        pickle.loads(pickle.dumps(model, protocol))
        for protocol in range(pickle.HIGHEST_PROTOCOL + 1)
    ]
    for again in [
        *copies,
        joblib.load(tmp_path / "model"),
        copy.deepcopy(model),
        base.clone(model).fit(X),
    ]:
        assert repr(again) == "PCA(n_components=2, whiten=True)"
        assert_array_equal(again.transform(X), model.transform(X))
    with pytest.raises(exceptions.NotFittedError):
        base.clone(model).transform(X)


def test_importing_and_fitting_need_only_numpy():
    run_python("""
        import sys, numpy
        before = set(sys.modules)
        import eigenpca, eigenpca.geometry
        eigenpca.PCA(1).fit_transform(numpy.eye(3))
        new = {name.partition(".")[0] for name in set(sys.modules) - before}
        assert new - sys.stdlib_module_names <= {"eigenpca", "numpy"}, new
    """)


#: scikit-learn's tests that do not pass: the one reason for each, and how it must fail.
DIFFERENCES = {
    "test_pca_svd_solver_auto": ("it reads a private name", "_fit_svd_solver"),
    "test_sparse_pca_solver_error": ("every solver takes sparse data", "DID NOT RAISE"),
    "test_n_components_mle_error": ("every solver takes 'mle'", "DID NOT RAISE"),
    "test_pca_validation": ("every solver takes 0 to min(n, d) components", "DID NOT RAISE|Regex"),
    "test_n_components_none": ("arpack finds the last component too", "assert 4 == 3"),
    "test_pca_score": ("whitening leaves the likelihood alone", r"assert (\S+) > \1"),
    "test_pca_n_components_mostly_explained_variance_ratio": (
        "a fraction that is reached exactly is enough",
        "assert 3 == 4",
    ),
    "test_incremental_pca_sparse": ("partial_fit takes sparse batches", "DID NOT RAISE"),
    "test_incremental_pca_set_params": ("k may change between batches", "DID NOT RAISE"),
    "test_incremental_pca_validation": ("the error for too large a k has other words", "Regex"),
}


@pytest.mark.parametrize(("name", "least"), [("test_pca", 300), ("test_incremental_pca", 18)])
def test_scikit_learns_own_tests(name, least):
    path = Path(sklearn.decomposition.__file__).parent / "tests" / f"{name}.py"
    process = run_python(
        f"""
        import pytest, sklearn.decomposition as theirs, eigenpca
        theirs.PCA, theirs.IncrementalPCA = eigenpca.PCA, eigenpca.IncrementalPCA
        flags = ["-rfE", "--tb=no", "-p", "no:cacheprovider"]
        flags += ["--confcutdir", {str(path.parents[2])!r}]
        pytest.main([{str(path)!r}, *flags, "-k", "not array_api"])
        """,
        SKLEARN_SKIP_NETWORK_TESTS="1",
        COLUMNS="500",
    )
    for test, line in re.findall(
        r"^(?:FAILED|ERROR) \S*?::(\w+)(.*)", process.stdout, re.MULTILINE
    ):
        reason, failure = DIFFERENCES[test]
        assert re.search(failure, line), f"{test} may fail only because {reason}"
    assert int(re.search(r"(\d+) passed", process.stdout)[1]) >= least


def test_a_subclass_with_its_own_fit():
    class Doubling(PCA):
        def fit(self, X, y=None):
            return super().fit(2 * X)

    X = normal(9, 3)
    assert_array_equal(Doubling(2).fit_transform(X), PCA(2).fit(2 * X).transform(X))


def test_parameters_are_read_through_their_attributes():
    class Kept(PCA):
        whiten = property(lambda self: self._w, lambda self, value: setattr(self, "_w", value))

    X = normal(300, 3) * [3, 2, 0.5]
    model = Kept(np.array(0.9)).set_params(whiten=np.True_)
    assert_allclose(model.fit_transform(X).std(0, ddof=1), [1, 1])


def test_nested_parameters():
    class Nesting(PCA):
        def __init__(self, inner=None):
            super().__init__()
            self.inner = inner

    model = Nesting().set_params(inner__whiten=True, inner=PCA(3))
    assert model.get_params()["inner__whiten"] is True
    assert list(model.get_params(deep=False)) == ["inner"]
    assert repr(base.clone(model)) == "Nesting(inner=PCA(n_components=3, whiten=True))"


def test_metadata_routing():
    X, y, weights = normal(60, 4), np.arange(60) % 2, np.full(60, 3.0)
    with pytest.raises(RuntimeError, match="enable_metadata_routing"):
        PCA().set_fit_request(sample_weight=True)
    with sklearn.config_context(enable_metadata_routing=True):
        last = linear_model.RidgeClassifier().set_fit_request(sample_weight=True)
        with pytest.raises(ValueError, match="sample_weight"):
            pipeline.make_pipeline(PCA(2), last).fit(X, y, sample_weight=weights)
        for request, more, total in [(True, {}, 180), (False, {}, 60), ("w", {"w": y + 1}, 90)]:
            steps = pipeline.make_pipeline(PCA(2).set_fit_request(sample_weight=request), last)
            assert base.clone(steps).fit(X, y, sample_weight=weights, **more)[0].n_samples_ == total
        with pytest.raises(TypeError, match="weight"):
            PCA().set_partial_fit_request(weight=True)
