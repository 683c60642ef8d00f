import contextlib
import errno
import gzip
import io
import os
import pickle
import signal
import struct
from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

import eigenpca
from eigenpca import PCA, IncrementalPCA
from oracle import ROOT, assert_same_model, normal, run_python

X = normal(40, 3) * [3, 2, 1] + 1.7e9
OLD_FILES = ROOT / "tests" / "files"


@pytest.fixture
def path(tmp_path):
    PCA(2).fit(pd.DataFrame(X, columns=list("abc"))).save(tmp_path / "model.epca")
    return tmp_path / "model.epca"


def sealed(body):
    """The bytes with their checksum, as docs/model-format.md defines it."""
    digest = 0xCBF29CE484222325
    for byte in body:
        digest = (digest ^ byte) * 0x100000001B3 % 2**64
    return bytes(body) + struct.pack("<Q", digest)


@pytest.mark.parametrize(
    "model",
    [
        PCA(2, whiten=True, standardize=True, missing="mean", ridge=0.1, n_jobs=1),
        PCA(0.9, center=False, missing="zero", svd_solver="arpack", copy=False),
        PCA(np.int64(1), missing="iterative", svd_solver="randomized", random_state=0).set_output(
            transform="pandas"
        ),
        IncrementalPCA("kaiser", batch_size=7, missing="drop"),
        IncrementalPCA(1, standardize="pareto", missing="mean", missing_values=-1, halflife=9),
        PCA("parallel", standardize=True, clip=1.5, missing="mean"),
    ],
    ids=repr,
)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_model_comes_back_whole(tmp_path, model, dtype):
    table = pd.DataFrame((X - 1.7e9 + 50).astype(dtype), columns=["größe", "a\nb", ""])
    table.iloc[3, 1] = np.nan
    model.fit(table).save(tmp_path / "modèle")
    again = eigenpca.load(str(tmp_path / "modèle"))
    assert (type(again), again.get_params(), again.report_) == (
        type(model),
        model.get_params(),
        model.report_,
    )
    assert_array_equal(again.feature_names_in_, table.columns)
    assert type(again.transform(table)) is type(model.transform(table))
    assert_array_equal(again.transform(table), model.transform(table))
    assert_array_equal(again.score_samples(table), model.score_samples(table))


def test_version_1_files_still_open():
    rows = np.array([[1, 2, 9], [4, np.nan, 7], [2, 8, 3], [5, 1, 1], [7, 4, 6.0]])
    table = pd.DataFrame(rows, columns=["x", "y", "z"])
    options = {"standardize": True, "missing": "mean", "whiten": True}
    # That release scaled a column by its filled values, and a saved model keeps its scales.
    as_saved = PCA(2, standardize=True, whiten=True).fit_transform(table.fillna(table.mean()))
    for model in (
        eigenpca.load(OLD_FILES / "model-v1.epca"),
        pickle.loads((OLD_FILES / "model-v1.pickle").read_bytes()),
    ):
        assert model.get_params() == PCA(2, **options).get_params()
        assert_array_equal(model.feature_names_in_, table.columns)
        assert_allclose(model.transform(table), as_saved, atol=1e-12)
    stream = eigenpca.load(OLD_FILES / "stream-v1.epca")
    assert_same_model(stream.partial_fit(table[3:]), PCA(2, **options).fit(table))


WIDE = np.arange(40.0).reshape(4, 10) ** 3 % 11


@pytest.mark.parametrize(
    ("name", "model", "weights"),
    [
        ("wide", PCA(1), None),
        ("ridge", PCA(2, ridge=0.5, standardize=True), None),
        ("fractions", PCA(1), [0.5, 0.5, 0.5, 0.9]),
        ("counts", PCA(2), [1, 2, 3, 1]),
    ],
)
def test_version_1_noise_is_spread_over_every_direction(name, model, weights):
    old = eigenpca.load(OLD_FILES / f"{name}-v1.epca")
    assert old.get_params() == model.fit(WIDE, sample_weight=weights).get_params()
    assert_allclose(old.get_covariance(), model.get_covariance(), atol=1e-12)
    assert pickle.loads(pickle.dumps(old)).noise_variance_ == old.noise_variance_


def test_a_version_1_stream_with_gaps_is_migrated_and_goes_on():
    rows = np.where(WIDE == 5, np.nan, WIDE)[:, :5]
    old = pickle.loads((OLD_FILES / "wide-stream-v1.pickle").read_bytes())
    assert_same_model(old, PCA(1, missing="mean").fit(rows[:3]))
    assert_same_model(old.partial_fit(rows[3:]), PCA(1, missing="mean").fit(rows))


def version_2_models():
    """With the robust fit below, they use every field that version 2 added."""
    rows = np.c_[np.arange(90.0).reshape(30, 3) ** 2 % 97 / 8, np.full(30, -1)]
    rows[7, :2] = 90
    coded = {"missing": "mean", "missing_values": -1}
    model = PCA(1, standardize=[1, 2, 3, 4], clip=20, **coded).fit(rows)
    stream = IncrementalPCA(2, standardize="pareto", halflife=10, **coded).fit(rows)
    return rows, {"model": model.calibrate(rows), "stream": stream}


def test_version_2_files_still_open():
    rows, models = version_2_models()
    old = {name: eigenpca.load(OLD_FILES / f"{name}-v2.epca") for name in models}
    for name, model in models.items():
        assert_equal(old[name].get_params(), model.get_params())
        assert old[name].report_.empty_features == (3,)
        assert_allclose(old[name].score_samples(rows), model.score_samples(rows))
    assert_allclose(astuple(old["model"].limits_), astuple(models["model"].limits_))
    robust = eigenpca.load(OLD_FILES / "robust-v2.epca")  # of the first three columns
    assert robust.robust and robust.inliers_.sum() == robust.n_samples_ and not robust.inliers_[7]
    loaded, kept = (m["stream"].partial_fit(rows) for m in (old, models))
    assert_allclose(loaded.get_covariance(), kept.get_covariance())
    assert_allclose(loaded.n_samples_, kept.n_samples_, rtol=1e-14)


@pytest.mark.parametrize("name", sorted(file.name for file in OLD_FILES.glob("*.epca")))
def test_a_mutated_file_with_a_true_checksum_is_refused_or_usable(name):
    body, rng = (OLD_FILES / name).read_bytes()[:-8], np.random.default_rng(0)
    numbers = [0, 1, 2, 3, -1, 2**62, 0.5, -1.0, 1e308, 5e-324, np.inf, np.nan]
    patches = [struct.pack("<q" if isinstance(x, int) else "<d", x) for x in numbers] + [b"\1"]
    opened = 0
    for _ in range(300):
        at, patch = rng.integers(20, len(body) - 8), patches[rng.integers(len(patches))]
        with contextlib.suppress(ValueError, TypeError):
            model = eigenpca.load(io.BytesIO(sealed(body[:at] + patch + body[at + len(patch) :])))
            opened += 1
            rows = np.where(np.eye(3, model.n_features_in_), np.nan, 1)
            model.set_params(missing="iterative", n_jobs=1).score_samples(rows)
            model.inverse_transform(model.truncate(model.n_components_).transform(rows))
            model.contributions(rows), model.impute(rows), model.get_precision(), model.affine()
    assert 0 < opened < 300


def test_every_truncation_and_every_changed_byte_is_refused(path):
    data = path.read_bytes()
    for i in range(len(data)):
        with pytest.raises(ValueError, match="truncated"):
            eigenpca.load(io.BytesIO(data[:i]))
        with pytest.raises(ValueError, match=r"damaged|not an eigenpca model|newer"):
            eigenpca.load(io.BytesIO(data[:i] + bytes([data[i] ^ 4]) + data[i + 1 :]))


def test_other_files(path):
    data = path.read_bytes()
    assert sealed(data[:-8]) == data
    for content, words in [
        (sealed(data[:8] + struct.pack("<I", 3) + data[12:-8]), "version 3.*Upgrade"),
        (b"x,y\n1,2\n", "not an eigenpca model"),
        (data + b"\0", "longer"),
        (data[:-1], "truncated"),
    ]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=words):
            eigenpca.load(path)
    with pytest.raises(FileNotFoundError, match="absent"):
        eigenpca.load(path.parent / "absent")
    with pytest.raises(IsADirectoryError if os.name == "posix" else PermissionError):  # as open()
        eigenpca.load(path.parent)


@pytest.mark.parametrize("size", [2**40, 2**63 - 1, 2**64 - 1])
def test_a_false_size_allocates_nothing(path, size):
    body = path.read_bytes()[:-8]
    refused = 0
    for i in range(12, len(body) - 8):
        try:
            eigenpca.load(io.BytesIO(sealed(body[:i] + struct.pack("<Q", size) + body[i + 8 :])))
        except ValueError:
            refused += 1
    assert refused > 200


def test_a_folder_that_is_not_there(path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        PCA(1).fit(X).save(path.parent / "nowhere" / "model")


def test_open_files_hold_one_model_after_another(path):
    first, second = eigenpca.load(path), IncrementalPCA(1).partial_fit(X)
    file = io.BytesIO()
    first.save(file)
    assert file.getvalue() == path.read_bytes()
    second.save(file)
    file.write(b"rest")
    file.seek(0)
    for model in (first, second):
        assert_array_equal(eigenpca.load(file).components_, model.components_)
    assert file.read() == b"rest"
    with gzip.open(path, "wb") as packed:
        second.save(packed)
    with gzip.open(path) as packed:
        assert eigenpca.load(packed).partial_fit(X).n_samples_ == 80


class Trickle(io.RawIOBase):
    """An unbuffered file that moves seven bytes at a time."""

    def __init__(self):
        self.held = bytearray()

    def write(self, data):
        self.held += data[:7]
        return len(data[:7])

    def read(self, size):
        taken = self.held[: min(size, 7)]
        del self.held[: len(taken)]
        return taken


def test_short_reads_and_writes():
    model, file = PCA(2).fit(X), Trickle()
    model.save(file)
    assert_array_equal(eigenpca.load(file).transform(X), model.transform(X))


def test_what_is_no_binary_file(path):
    data = path.read_bytes()
    for content in (b"", data[:30], data[:12] + b"\xff" * 8 + data[20:]):
        with pytest.raises(ValueError, match="truncated"):
            eigenpca.load(io.BytesIO(content))
    for call in (eigenpca.load, PCA(1).fit(X).save):
        with pytest.raises(TypeError, match="open as text"):
            call(io.StringIO())
        with pytest.raises(TypeError, match="path or an open binary file, not int"):
            call(3)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX")
@pytest.mark.parametrize("fatal", [False, True], ids=["no room", "killed"])
def test_the_old_file_survives_a_failed_save(path, fatal):
    before = path.read_bytes()
    process = run_python(
        f"""
        import resource, signal, eigenpca, oracle
        model = eigenpca.PCA().fit(oracle.normal(200, 100))
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if {fatal} else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
        model.save({str(path)!r})
        """,
        check=False,
    )
    assert path.read_bytes() == before
    if fatal:
        assert process.returncode == -signal.SIGXFSZ
    else:
        assert f"OSError: [Errno {errno.EFBIG}]" in process.stderr
        assert os.listdir(path.parent) == [path.name]
