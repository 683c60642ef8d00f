"""The methods that fit several times, on data that is not in memory and with every preparation."""

import dask.array
import h5py
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from eigenpca import PCA
from oracle import assert_same_model, normal

X = normal(240, 3) @ normal(3, 16, 1) + 0.3 * normal(240, 16, 2)
X[::8, 4] += 25


@pytest.fixture(params=["hdf5", "batches", "sparse batches", "dask"])
def held(request, tmp_path):
    with h5py.File(tmp_path / "rows.h5", "w") as file:
        batches = np.split(X, [1, 100, 170])
        yield {
            "hdf5": file.create_dataset("X", data=X, chunks=(50, 16)),
            "batches": batches,
            "sparse batches": [scipy.sparse.csr_array(batch) for batch in batches],
            "dask": dask.array.from_array(X, (130, 16)),
        }[request.param]


def test_data_in_blocks(held):
    models = [
        PCA("parallel", standardize=True, robust=True).fit(rows).calibrate(rows)
        for rows in (held, X)
    ]
    assert_array_equal(models[0].inliers_, models[1].inliers_)
    assert_same_model(*models)
    assert_allclose(*((model.limits_.t2, model.limits_.q) for model in models))
    assert_allclose(*(m.varimax().transform(x) for m, x in zip(models, (held, X), strict=True)))


def test_weights_on_data_in_blocks(held):
    weights = np.arange(240) % 3
    models = [PCA("parallel", robust=True).fit(rows, sample_weight=weights) for rows in (held, X)]
    assert_same_model(*models)
    for model, rows in zip(models, (held, X), strict=True):
        model.calibrate(rows, sample_weight=weights)
    assert_allclose(*(model.limits_.q for model in models))


def test_rows_must_keep_their_order():
    class RandomSampler:
        pass

    class Loader:
        """As a DataLoader with shuffle=True."""

        sampler = RandomSampler()

        def __iter__(self):
            return iter(np.split(np.random.default_rng().permutation(X), 4))

    with pytest.raises(ValueError, match="shuffles"):
        PCA(3, robust=True).fit(Loader())
    with pytest.raises(ValueError, match="shuffles"):
        PCA(3).fit(X).calibrate(Loader())


@pytest.mark.parametrize("options", [{"robust": True}, {"n_components": "parallel"}], ids=str)
def test_one_pass_is_not_enough(options):
    with pytest.raises(ValueError, match=r"robust|parallel"):
        PCA(**options).partial_fit(X)
    with pytest.raises(ValueError, match=r"robust|parallel"):
        PCA(**options).fit(batch for batch in np.split(X, 2))
    with pytest.raises((ValueError, TypeError), match=r"once|generator"):
        PCA(2).fit(X).calibrate(batch for batch in np.split(X, 2))


@pytest.mark.parametrize(
    "options",
    [
        {"standardize": "pareto"},
        {"standardize": np.linspace(1, 2, 16)},
        {"standardize": True, "clip": 8},
        {"center": False},
    ],
    ids=lambda options: "-".join(options),
)
def test_every_preparation(options):
    model = PCA(3, robust=True, **options).fit(X)
    assert not model.inliers_[::8].any() and model.inliers_.sum() >= 0.9 * 210
    ordinary = PCA(3, **options).fit(X[model.inliers_])
    assert_same_model(model, ordinary)
    assert_allclose(model.calibrate(X).limits_.q, ordinary.calibrate(X[model.inliers_]).limits_.q)


@pytest.mark.parametrize("missing", ["mean", "drop"])
def test_codes_masks_and_empty_columns(missing):
    gappy = X.copy()
    gappy[5::20, 7] = np.nan
    plain = PCA("parallel", standardize=True, robust=True, missing=missing)
    plain.fit(gappy).calibrate(gappy)
    wider = np.insert(gappy, 2, np.nan, 1)
    for rows in (wider, np.nan_to_num(wider, nan=-999), np.ma.masked_invalid(wider)):
        model = PCA(**{**plain.get_params(), "missing_values": -999}).fit(rows).calibrate(rows)
        assert_array_equal(model.inliers_, plain.inliers_)
        assert_allclose(model.limits_.q, plain.limits_.q)
        for table in (lambda m: m.varimax().loadings.T, lambda m: m.feature_table("cos2")):
            assert_allclose(table(model), np.insert(np.array(table(plain)), 2, 0, 0), atol=1e-9)
        if missing == "mean":
            filled = np.ma.filled(rows, np.nan)
            assert_allclose(model.to_sklearn().transform(filled), model.transform(rows), atol=1e-9)


@pytest.mark.parametrize("missing", ["mean", "iterative"])
def test_columns_that_only_outliers_fill(missing):
    rows = np.c_[normal(60, 3), np.full((60, 2), np.nan)]
    rows[:5, :4] = 30 + normal(5, 4, 1)
    model = PCA(2, robust=True, missing=missing).fit(rows)
    assert not model.inliers_[:5].any() and model.report_.empty_features == (3, 4)


def test_strangers_among_genotypes():
    rng = np.random.default_rng(0)
    frequencies = rng.uniform(0.2, 0.8, 600) + rng.normal(0, [[0.06], [0.06], [0.3]], (3, 600))
    origin = np.r_[np.arange(110) % 2, [2] * 10]
    genotypes = rng.binomial(2, frequencies.clip(0.02, 0.98)[origin]).astype(np.int8)
    model = PCA("parallel", standardize="binomial", robust=True).fit(genotypes)
    assert not model.inliers_[110:].any() and model.inliers_[:110].mean() >= 0.9
    assert model.n_components_ == 1


def test_a_half_life_is_a_weight():
    weights = 0.5 ** (np.arange(240)[::-1] / 100)
    decaying = PCA("parallel", robust=True, halflife=100).fit(X).calibrate(X)
    weighted = PCA("parallel", robust=True).fit(X, sample_weight=weights)
    assert_array_equal(decaying.inliers_, weighted.inliers_)
    assert_allclose(decaying.components_, weighted.components_, atol=1e-9)
    assert_allclose(decaying.limits_.q, weighted.calibrate(X, sample_weight=weights).limits_.q)


def test_what_cannot_be_exported():
    with pytest.raises(ValueError, match="clip=4"):
        PCA(2, clip=4).fit(X).to_sklearn()
    with pytest.raises(ValueError, match="missing_values=-1"):
        PCA(2, missing="drop", missing_values=-1).fit(X).to_sklearn()
