"""Threads, interruptions and the progress bar."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import threadpoolctl
from numpy.testing import assert_array_equal
from scipy import sparse

import eigenpca
from eigenpca import PCA
from oracle import assert_same_model, assert_within_bound, decaying, run_python

X = decaying(6000, 120)


@pytest.mark.parametrize("n_jobs", [1, 3, 64, -1])
@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_any_number_of_threads(n_jobs, dtype):
    for data, k, solver in [
        (X, 9, "auto"),
        (X, 9, "full"),
        (X.T, 9, "auto"),
        (decaying(900, 800), 2, "auto"),
        (decaying(900, 800), 90, "auto"),
    ]:
        data = data.astype(dtype)
        assert_within_bound(PCA(k, svd_solver=solver, n_jobs=n_jobs).fit(data), data)
    thin = np.where(np.abs(X) > 0.2, X, 0).astype(dtype)
    assert_within_bound(PCA(3, n_jobs=n_jobs).fit(sparse.csr_array(thin)), thin, one_pass=True)


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
@pytest.mark.parametrize("openmp", ["1", "0"])
@pytest.mark.parametrize(
    ("setting", "n_jobs", "started"), [("1", None, 0), ("3", None, 2), ("3", 1, 0), ("1", 4, 3)]
)
def test_threads_that_are_started(setting, n_jobs, started, openmp):
    run_python(
        f"""
        import os, eigenpca, oracle
        X = oracle.normal(20000, 100)
        before = len(os.listdir("/proc/self/task"))
        eigenpca.PCA(2, n_jobs={n_jobs}).fit(X)
        # A slow call goes on from the library's pool to OpenMP's.
        pools = range(1, 2 + {openmp})
        assert len(os.listdir("/proc/self/task")) - before in [{started} * n for n in pools]
        """,
        OMP_NUM_THREADS=setting,
        EIGENPCA_OPENMP=openmp,
    )


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_a_call_that_moves_on_to_openmp_gives_the_same_bits(dtype):
    class Slow:
        shape, pause = (6 * len(X), X.shape[1]), 0

        def __getitem__(self, rows):
            time.sleep(self.pause)
            return np.tile(X, (6, 1))[rows].astype(dtype)

    stored = Slow()
    stored.dtype = np.dtype(dtype)
    quick = PCA(5, n_jobs=3).fit(stored)
    stored.pause = 0.03
    assert_array_equal(PCA(5, n_jobs=3).fit(stored).components_, quick.components_)


@pytest.mark.skipif(
    not eigenpca._core.config()["openmp"] or sys.platform == "win32",
    reason="needs OpenMP as a shared library",
)
@pytest.mark.parametrize("limit", [1, 3])
def test_threadpoolctl(limit):
    with threadpoolctl.threadpool_limits(limit, "openmp"):
        assert eigenpca.show_config()["threads"] == limit
        limited = PCA(5).fit(X)
    assert_array_equal(limited.components_, PCA(5, n_jobs=limit).fit(X).components_)


@pytest.mark.parametrize(("data", "k"), [(X, 5), (decaying(760, 720), None)], ids=["few", "all"])
def test_sixteen_threads_fit_at_once(data, k):
    with ThreadPoolExecutor(16) as pool:
        for model in pool.map(lambda _: PCA(k).fit(data), range(16)):
            assert_within_bound(model, data)


def test_sixteen_threads_feed_one_stream():
    model = PCA(5)
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(model.partial_fit, np.split(X, 60)))
    assert_same_model(model, PCA(5).fit(X))


def test_transform_while_another_thread_refits():
    inputs = [X[:900], X[900:] + 1]
    expected = [PCA(4).fit(data).transform(X[:500]) for data in inputs]
    model, stop = PCA(4).fit(inputs[0]), threading.Event()

    def refit():
        for i in range(60):
            model.fit(inputs[i % 2])
        stop.set()

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(refit)
        while not running.done():
            scores = model.transform(X[:500])
            assert any(np.array_equal(scores, one) for one in expected)
    assert stop.is_set()


@pytest.mark.parametrize(
    "call",
    [
        "fit(endless)",
        "partial_fit(endless)",
        "set_params(svd_solver='full').fit(endless)",
        "transform(endless, out=sink)",
    ],
)
def test_ctrl_c(call):
    # Left alone, the call would take days, so it ends only if the signal is noticed.
    run_python(f"""
        import signal, threading, numpy as np, pytest, eigenpca, oracle
        signal.signal(signal.SIGINT, signal.default_int_handler)
        model = eigenpca.PCA(2).fit(oracle.normal(500, 200))
        before = model.components_.copy()
        endless = np.broadcast_to(np.arange(200.0), (10**12, 200))
        sink = np.lib.stride_tricks.as_strided(np.zeros(2), (10**12, 2), (0, 8))
        threading.Timer(0.3, signal.raise_signal, (signal.SIGINT,)).start()
        with pytest.raises(KeyboardInterrupt):
            model.{call}
        assert np.array_equal(model.components_, before) and model.n_samples_ == 500
    """)


@pytest.mark.parametrize("progress", [False, True])
def test_the_bar_shows_only_if_asked(progress):
    process = run_python(f"""
        import numpy as np, eigenpca
        X = np.broadcast_to(np.arange(400.0), (500_000, 400))
        eigenpca.PCA(1, progress={progress}, n_jobs=1).fit(X)
    """)
    assert process.stdout == ""
    assert (
        "reading" in process.stderr and "100%" in process.stderr
        if progress
        else process.stderr == ""
    )


@pytest.mark.parametrize("n_jobs", [1, 3])
@pytest.mark.parametrize("order", [95, 96, 97, 481, 577])
def test_lanczos_on_a_triangle_whose_order_is_near_a_whole_block(order, n_jobs):
    data = decaying(600, order)
    model = PCA(6, svd_solver="lanczos", n_jobs=n_jobs).partial_fit(data)
    assert_within_bound(model, data, one_pass=True)
    assert model.report_.solver == "lanczos"
