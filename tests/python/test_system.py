"""The process around a call: its stack, its limits, its forks, its exit, and what it saves to."""

import os
import stat
import sys
import textwrap

import numpy as np
import pytest

import eigenpca
from eigenpca import PCA
from oracle import run_python

on_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")

PRELUDE = """
import os, signal, threading, time, numpy as np
X = np.random.default_rng(0).normal(size=(3000, 260))

def in_child(work):
    if (child := os.fork()) == 0:
        signal.alarm(60)
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
"""


def run(code, **env):
    process = run_python(PRELUDE + textwrap.dedent(code), PYTHONWARNINGS="ignore", **env)
    assert process.stderr == ""
    return process.stdout


def test_a_stack_of_128_kb():
    run(
        """
        import scipy.sparse
        from eigenpca import PCA, geometry

        def work():
            for data in (X[:700], X[:700].astype("f4"), X[:700].T):
                for k, solver in [(5, "auto"), (200, "auto"), (5, "full"), (5, "lanczos")]:
                    model = PCA(k, svd_solver=solver, n_jobs=1).fit(data)
                    model.inverse_transform(model.transform(data))
                    model.score_samples(data[:10])
            PCA(3).fit_transform(scipy.sparse.csr_array(X[:300]))
            geometry.local_pca(X[:, :3], 30)

        threading.stack_size(128 * 1024)
        threading.Thread(target=work).start()
        """,
        OMP_STACKSIZE="128K",
    )


@pytest.mark.parametrize(
    "call",
    [
        "model.transform(X)",
        "PCA(1).fit(np.broadcast_to(X[0], (10**12, 260)))",
        "PCA().fit(X[:300])",
        "geometry.principal_axes(X[:, :3])",
    ],
)
def test_exit_while_a_daemon_thread_is_in_a_call(call):
    run(f"""
        from eigenpca import PCA, geometry
        model = PCA().fit(X)

        def serve():
            while True:
                {call}

        class Slow:  # so that the thread asks for the GIL while Python shuts down
            def __del__(self, sleep=time.sleep):
                sleep(0.15)

        import sys
        sys.slow = Slow()
        threading.Thread(target=serve, daemon=True).start()
        time.sleep(0.05)
    """)


def test_exit_while_a_daemon_thread_is_in_lapack():
    run(
        """
        import scipy.linalg, eigenpca
        square = np.resize(X, (901, 863))

        def serve():
            while True:
                eigenpca.PCA(svd_solver="full").fit(square)

        start = time.process_time()
        threading.Thread(target=serve, daemon=True).start()
        while time.process_time() < start + 0.2:
            time.sleep(0.005)
        """,
        OPENBLAS_NUM_THREADS="1",
    )


@on_posix
def test_a_forked_child_uses_threads_if_asked_and_never_lapack():
    run("""
        import sys, eigenpca
        expected = eigenpca.PCA(3, n_jobs=2).fit(X[:, :100]).components_

        def work():
            assert eigenpca._core.config()["threads"] == 1
            assert np.array_equal(eigenpca.PCA(3, n_jobs=2).fit(X[:, :100]).components_, expected)
            for n_jobs in (None, 1, 64):
                eigenpca.PCA(n_jobs=n_jobs).fit(X[:600])
            assert "scipy.linalg" not in sys.modules

        in_child(work)
    """)


@on_linux
@pytest.mark.skipif(not eigenpca._core.config()["openmp"], reason="built without OpenMP")
def test_import_in_a_child_whose_parent_used_openmp():
    run("""
        import ctypes
        nothing = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
        ctypes.CDLL("libgomp.so.1").GOMP_parallel(nothing, None, 2, 0)
        in_child(lambda: __import__("eigenpca").PCA(3, n_jobs=2).fit(X))
    """)


@on_posix
def test_fork_while_another_thread_streams():
    run("""
        import pytest, eigenpca
        model = eigenpca.PCA(3, n_jobs=1).partial_fit(X)
        endless = np.broadcast_to(X[0], (10**12, 260))
        thread = threading.Thread(target=model.partial_fit, args=(endless,), daemon=True)
        start = time.process_time()
        thread.start()
        while time.process_time() < start + 0.1:
            time.sleep(0.01)

        def work():
            with pytest.raises(RuntimeError, match="forked while another thread"):
                model.partial_fit(X)

        in_child(work)
    """)


@on_linux
def test_under_an_address_space_limit_a_fit_succeeds_or_raises_memory_error():
    outcomes = run("""
        import resource, eigenpca
        expected = eigenpca.PCA(n_jobs=1).fit(X).singular_values_
        size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        for megabytes in (0, 1, 2, 4, 8, 9, 10, 12, 17, 24, 40, 80, 200):
            resource.setrlimit(resource.RLIMIT_AS, (size + megabytes * 2**20, -1))
            try:
                found = eigenpca.PCA(n_jobs=8).fit(X).singular_values_
                print("right" if np.allclose(found, expected) else "wrong")
            except MemoryError:
                print("refused")
    """).split()
    assert set(outcomes) <= {"right", "refused"} and outcomes[-1] == "right"


@pytest.fixture
def model():
    return PCA().fit(np.eye(3))


@on_posix
def test_save_keeps_links_permissions_and_owner(model, tmp_path):
    link, target = tmp_path / "link", tmp_path / "folder" / "model"
    target.parent.mkdir()
    link.symlink_to("step")
    (tmp_path / "step").symlink_to("folder/model")
    model.save(link)
    target.chmod(0o640)
    if os.getuid() == 0:
        os.chown(target, 1234, 4321)
    before = target.stat()
    PCA(1).fit(np.eye(3)).save(link)
    after = target.stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (
        before.st_mode,
        before.st_uid,
        before.st_gid,
    )
    assert link.is_symlink() and eigenpca.load(target).n_components_ == 1
    assert os.listdir(target.parent) == ["model"]


@on_posix
def test_save_writes_through_to_pipes_and_open_files(model, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        model.save(pipe)
        assert stat.S_ISFIFO(pipe.stat().st_mode) and reader.read(8) == b"EIGENPCA"
    with open(tmp_path / "file", "w+b") as file:
        model.save(f"/dev/fd/{file.fileno()}")
        file.seek(0)
        assert file.read(8) == b"EIGENPCA"


@on_posix
def test_save_refuses_a_loop_of_links(model, tmp_path):
    (link := tmp_path / "loop").symlink_to("loop")
    with pytest.raises(OSError, match="symbolic links"):
        model.save(link)
    assert link.is_symlink()
