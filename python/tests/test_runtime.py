"""Memory, the device handle, threads, signals and forks."""

import gc
import pickle
import subprocess
import sys
import textwrap
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from conftest import assert_same_model, problem

import gradfit
from gradfit import Dataset, LinearRegression, LogisticRegression

pytestmark = pytest.mark.filterwarnings("ignore:.*software adapter")
unix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and POSIX signals")


def run_script(code):
    prelude = "import os, signal, threading, time, gradfit\nfrom conftest import problem\n"
    script = [sys.executable, "-c", prelude + textwrap.dedent(code)]
    done = subprocess.run(script, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def unaligned(X):
    moved = np.ndarray(X.shape, X.dtype, bytearray(X.nbytes + 1), offset=1)
    moved[:] = X
    return moved


BORROWED = {
    "rows": lambda X: X,
    "columns": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "gaps between rows": lambda X: X[::2],
    "gaps between columns": lambda X: X[:, ::2],
    "backwards": lambda X: X[::-1],
    "mirrored": lambda X: X[:, ::-1],
    "pandas": pd.DataFrame,
}
COPIED = {
    "unaligned": unaligned,
    "big-endian": lambda X: X.astype(">f8"),
    "float16": lambda X: X.astype(np.float16),
    "integers": lambda X: X.astype(np.int32),
}


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
@pytest.mark.parametrize("layout", BORROWED | COPIED)
def test_any_layout_gives_the_same_fit(layout, backend):
    X, y = problem("linear", columns=11)
    X = (BORROWED | COPIED)[layout](X)
    plain, y = np.ascontiguousarray(X, np.float64), y[: len(X)]
    model = LinearRegression(backend=backend, tol=1e-10).fit(X, y)
    assert_same_model(model, LinearRegression(tol=1e-10).fit(plain, y), 1e-8)
    np.testing.assert_allclose(model.predict(X), plain @ model.coef_ + model.intercept_)


@pytest.mark.parametrize("layout", BORROWED)
def test_features_are_not_copied(layout):
    X, y = problem("logistic", rows=10_000, columns=100)
    X = BORROWED[layout](X)
    tracemalloc.start()
    LogisticRegression().fit(X, y[: len(X)]).predict_proba(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < np.asarray(X).nbytes / 5


def test_a_dataset_serves_many_fits_and_keeps_its_array_alive():
    X, y = problem("logistic")
    expected = [LogisticRegression(l2=l2).fit(X, y) for l2 in (0.01, 1)]
    probabilities = expected[1].predict_proba(X)
    data, array = Dataset(X, backend="gpu"), weakref.ref(X)
    assert np.shares_memory(data, X)
    del X
    for reference in expected:
        model = LogisticRegression(l2=reference.l2).fit(data, y)
        assert model.report_["device"]["name"] == gradfit.devices()[0]["name"]
        assert_same_model(model, reference, 1e-5)
    np.testing.assert_allclose(model.predict_proba(data), probabilities, atol=1e-5)
    assert_same_model(
        LogisticRegression(l2=1).fit(pickle.loads(pickle.dumps(data)), y), model, 1e-9
    )
    with pytest.raises(ValueError, match="on the Dataset alone"):
        LogisticRegression(backend="cpu").fit(data, y)
    del data
    gc.collect()
    assert array() is None


def test_a_dataset_keeps_column_names():
    X, y = problem("linear", columns=2)
    model = LinearRegression().fit(Dataset(pd.DataFrame(X, columns=["a", "b"])), y)
    assert list(model.feature_names_in_) == list(model.report_["coefficients"]) == ["a", "b"]


def test_the_number_of_threads_changes_no_bit():
    X, y = problem("logistic", rows=30_000, columns=20)
    assert_same_model(*(LogisticRegression(n_jobs=n).fit(X, y) for n in (1, 3)), atol=0)


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_threads_fit_one_dataset_at_once(backend):
    X, y = problem("logistic", rows=3000)
    data, penalties = Dataset(X, backend=backend), np.geomspace(1e-3, 1, 8)
    with ThreadPoolExecutor(4) as threads:
        models = list(threads.map(lambda l2: LogisticRegression(l2=l2).fit(data, y), penalties))
    for model in models:
        assert_same_model(model, LogisticRegression(l2=model.l2).fit(data, y), atol=0)


@unix_only
@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_ctrl_c_from_another_thread_ends_an_endless_fit(backend):
    # The timer is a Python thread, so it can only fire if the fit has released the GIL.
    assert "interrupted, and usable" in run_script(f"""
        X, y = problem("logistic", rows=20_000)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        model = gradfit.LogisticRegression(solver="sgd", tol=0, max_iter=10**9, backend="{backend}")
        threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            model.fit(X, y)
        except KeyboardInterrupt:
            model.set_params(solver="auto", tol=1e-6).fit(X, y)
            print("interrupted, and usable")
    """)


@unix_only
def test_after_a_fork_the_cpu_works_and_the_gpu_raises():
    printed = run_script("""
        X, y = problem("logistic", rows=20_000)
        data = gradfit.Dataset(X, backend="gpu")
        gradfit.LogisticRegression().fit(data, y)
        parent = gradfit.LogisticRegression().fit(X, y)
        if os.fork() == 0:
            signal.alarm(60)
            print((gradfit.LogisticRegression().fit(X, y).coef_ == parent.coef_).all())
            for rows in (data, X):
                try:
                    gradfit.LogisticRegression(backend="gpu").fit(rows, y)
                except gradfit.DeviceError as error:
                    print(error)
            del data
            print("freed", flush=True)
            os._exit(0)
        assert os.wait()[1] == 0
        gradfit.LogisticRegression().fit(data, y)
    """)
    assert printed.startswith("True\n")
    assert printed.count("was forked") == 2
    assert printed.endswith("freed\n")


def test_dask_is_optional():
    assert "fitted" in run_script("""
        import sys
        sys.modules["dask"] = None
        gradfit.LinearRegression().fit(*problem("linear"))
        print("fitted")
    """)
