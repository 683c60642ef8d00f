import errno
import os
import pickle
import signal
import struct

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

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
    for model in (
        eigenpca.load(OLD_FILES / "model-v1.epca"),
        pickle.loads((OLD_FILES / "model-v1.pickle").read_bytes()),
    ):
        assert model.get_params() == PCA(2, **options).get_params()
        assert_array_equal(model.feature_names_in_, table.columns)
        assert_allclose(model.transform(table), PCA(2, **options).fit_transform(table), atol=1e-12)
    stream = eigenpca.load(OLD_FILES / "stream-v1.epca")
    assert_same_model(stream.partial_fit(table[3:]), PCA(2, **options).fit(table))


def test_every_truncation_and_every_changed_byte_is_refused(path):
    data = path.read_bytes()
    for i in range(len(data)):
        path.write_bytes(data[:i])
        with pytest.raises(ValueError, match="truncated"):
            eigenpca.load(path)
        path.write_bytes(data[:i] + bytes([data[i] ^ 4]) + data[i + 1 :])
        with pytest.raises(ValueError, match=r"damaged|not an eigenpca model|newer"):
            eigenpca.load(path)


def test_other_files(path):
    data = path.read_bytes()
    assert sealed(data[:-8]) == data
    for content, words in [
        (sealed(data[:8] + struct.pack("<I", 3) + data[12:-8]), "version 3.*Upgrade"),
        (b"x,y\n1,2\n", "not an eigenpca model"),
        (data + b"\0", "longer"),
    ]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=words):
            eigenpca.load(path)
    with pytest.raises(FileNotFoundError, match="absent"):
        eigenpca.load(path.parent / "absent")
    with pytest.raises(IsADirectoryError):
        eigenpca.load(path.parent)


@pytest.mark.parametrize("size", [2**40, 2**63 - 1, 2**64 - 1])
def test_a_false_size_allocates_nothing(path, size):
    body = path.read_bytes()[:-8]
    refused = 0
    for i in range(12, len(body) - 8):
        path.write_bytes(sealed(body[:i] + struct.pack("<Q", size) + body[i + 8 :]))
        try:
            eigenpca.load(path)
        except ValueError:
            refused += 1
    assert refused > 200


def test_saving_keeps_links_and_permissions(path):
    path.chmod(0o600)
    link = path.with_name("link")
    link.symlink_to(path)
    PCA(1).fit(X).save(link)
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o600
    assert eigenpca.load(path).n_components_ == 1
    with pytest.raises(FileNotFoundError, match="nowhere"):
        PCA(1).fit(X).save(path.parent / "nowhere" / "model")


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
