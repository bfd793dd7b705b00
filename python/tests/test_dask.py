"""Fits on two worker processes equal local ones."""

import os
import signal
import time

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from conftest import assert_same_model, problem, weights
from distributed import Client, LocalCluster, futures_of, wait
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, StratifiedKFold, TimeSeriesSplit

import gradfit
from gradfit import LinearRegression, LogisticRegression, PoissonRegressor
from gradfit._dask.workers import Workers, take_turns

pytestmark = pytest.mark.filterwarnings("ignore:.*software adapter")

UNEVEN = (0, 250, 1, 0, 49, 300, 0)
CASES = {
    "linear": ("linear", LinearRegression()),
    "lasso": ("linear", LinearRegression(l1=0.1, standardize=True)),
    "logistic": ("logistic", LogisticRegression(std_errors="robust")),
    "lbfgs": ("logistic", LogisticRegression(solver="lbfgs", fit_intercept=False)),
    "multinomial": ("multinomial", LogisticRegression(C=0.5, class_weight="balanced")),
    "poisson": ("poisson", PoissonRegressor(solver="newton")),
}


@pytest.fixture(scope="module")
def cluster():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    # Even without a dashboard the scheduler serves HTTP, by default on a fixed port.
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(
        n_workers=2, threads_per_worker=1, scheduler_kwargs=scheduler, **settings
    ) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        client.wait_for_workers(2)
        yield client


def spread(X, chunks=UNEVEN):
    return da.from_array(X, (chunks, *X.shape[1:]))


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
@pytest.mark.parametrize("case", CASES)
def test_uneven_empty_and_one_class_partitions(client, case, backend):
    family, estimator = CASES[case]
    X, y = problem(family)
    order = np.argsort(y)
    X, y, w = X[order], y[order], weights(len(y))
    local = clone(estimator).set_params(tol=1e-8).fit(X, y, w)
    remote = clone(local).set_params(backend=backend).fit(spread(X), spread(y), spread(w))

    assert remote.report_["backend"] == backend
    assert remote.report_["rows_used"] == np.count_nonzero(w)
    assert_same_model(remote, local, 1e-6)
    if estimator.std_errors:
        assert_allclose(remote.std_errors_, local.std_errors_, rtol=1e-6)
        assert remote.report_["metrics"] == pytest.approx(local.report_["metrics"])


@pytest.mark.parametrize("penalty", [{"l2": 0.1}, {"l1": 0.01}], ids=str)
def test_several_targets_on_workers(client, penalty):
    X, y = problem("linear")
    Y = np.column_stack([y, X[:, 1] - 3 * y, np.sin(y)])
    local = gradfit.LinearRegression(tol=1e-8, **penalty).fit(X, Y)
    remote = clone(local).fit(spread(X), spread(Y))

    assert_same_model(remote, local, 1e-6)
    assert_allclose(remote.predict(spread(X)).compute(), local.predict(X), atol=1e-6)


RESAMPLED = np.random.default_rng(0).integers(0, 400, 900) ** 2 // 400
GROUPS = np.arange(600) % 11
SPLITTERS = {
    "stratified": (StratifiedKFold(3), None),
    "in time": (TimeSeriesSplit(2), None),
    "repeats": ([(RESAMPLED, np.arange(400, 600))], None),
    "groups": (3, GROUPS),
    "splitter of groups": (GroupKFold(2), GROUPS),
}


@pytest.mark.parametrize("name", SPLITTERS)
def test_given_splits_score_as_in_one_process(client, name):
    (cv, groups), (X, y) = SPLITTERS[name], problem("logistic")
    search = gradfit.LogisticRegressionCV(cv=cv, penalties=[0.3, 0.01], metric="auc", tol=1e-8)
    local = clone(search).fit(X, y, groups=groups)
    lazy_groups = None if groups is None else spread(groups, 200)
    remote = search.fit(spread(X, (250, 0, 350)), y, groups=lazy_groups)
    assert_allclose(remote.scores_, local.scores_, rtol=1e-6)
    assert_same_model(remote, local, 1e-6)


def test_blocks_deal_their_own_folds():
    """Copies of a block deal alike, so their folds score as those of one copy."""
    X, y = problem("poisson")
    exposure, search = 1.0 + GROUPS, gradfit.PoissonRegressorCV(penalties=[0.1], train_metrics=True)
    local = clone(search).fit(X, y, exposure=exposure)
    twice = spread(np.vstack([X, X]), 600)
    remote = search.fit(twice, np.tile(y, 2), exposure=np.tile(exposure, 2))
    assert_allclose(np.sort(remote.scores_), np.sort(local.scores_), rtol=1e-6)
    assert remote.report_["metrics"]["rmse"] == pytest.approx(local.report_["metrics"]["rmse"])


def test_columns_of_a_merged_frame_stay_paired_on_a_cluster(client):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.normal(size=600), "shop": rng.integers(0, 60, 600)})
    shops = dd.from_pandas(pd.DataFrame({"shop": np.arange(60), "lift": np.arange(60.0)}), 4)
    merged = dd.from_pandas(rows, npartitions=5).merge(shops, on="shop", broadcast=False)
    X, y = merged[["x"]], 2 * merged.x + merged.lift
    search = gradfit.LinearRegressionCV(penalties=[0], cv=2)
    search.fit(X, y, offset=merged.lift, groups=merged.shop)
    assert_allclose(search.coef_, [2])
    assert search.score(X, y, offset=merged.lift) == pytest.approx(1)


def test_partitions_large_enough_to_be_sampled(client):
    X, y = problem("logistic", rows=40_000)
    X = X.astype(np.float32)
    remote = LogisticRegression().fit(spread(X, 7_000), y)
    assert_same_model(remote, LogisticRegression(tol=1e-10).fit(X, y), 1e-6)


def test_blocks_need_not_line_up_and_predictions_are_lazy(client):
    X, y = problem("poisson")
    exposure = np.linspace(0.5, 2, len(y))
    local = PoissonRegressor().fit(X, y, exposure=exposure)
    rows, lazy_exposure = da.from_array(X, (170, 2)), da.from_array(exposure, 77)
    remote = PoissonRegressor().fit(rows, y, exposure=lazy_exposure)
    assert_same_model(remote, local, 1e-6)

    counts = remote.predict(rows, exposure=lazy_exposure)
    assert isinstance(counts, da.Array)
    assert_allclose(counts.compute(), remote.predict(X, exposure=exposure))
    assert remote.score(rows, y, exposure=2) == pytest.approx(remote.score(X, y, exposure=2))


@pytest.mark.filterwarnings("ignore:Dask currently has limited support")
def test_frames_with_text_labels_and_unknown_lengths(client):
    X, y = problem("multinomial", columns=2)
    table = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "kind": np.array(["x", "y", "z"])[y]})
    lazy = dd.from_pandas(table, npartitions=3)
    lazy, table = lazy[lazy.a > -2], table[table.a > -2]
    remote = LogisticRegression().fit(lazy[["a", "b"]], lazy["kind"])
    local = LogisticRegression().fit(table[["a", "b"]], table["kind"])

    assert_same_model(remote, local, 1e-6)
    assert "regression of kind" in remote.summary()
    assert list(remote.feature_names_in_) == ["a", "b"]
    for method in (remote.predict, remote.predict_proba):
        assert_array_equal(method(lazy[["a", "b"]]).compute(), method(table[["a", "b"]]))


def test_hard_cases_merge_their_factors_and_margins(client):
    X, y = problem("linear")
    X = np.column_stack([X, X[:, 0] + X[:, 1]])
    with pytest.warns(gradfit.FitWarning, match="6 is .* of 1 and 2"):
        assert_same_model(LinearRegression().fit(spread(X), y), LinearRegression().fit(X, y), 1e-6)
    with pytest.warns(gradfit.SeparationWarning):
        LogisticRegression().fit(spread(X[:, :2]), X[:, 0] > -1)


def test_rows_stay_where_they_are_even_beside_an_idle_worker(client):
    X, y = problem("logistic", rows=20_000)
    busy, idle = client.nthreads()
    rows, labels = client.persist([spread(X, 1000), spread(y, 1000)], workers=[busy])
    wait([rows, labels])

    def received(dask_worker):
        return {key for entry in dask_worker.transfer_incoming_log for key in entry["keys"]}

    LogisticRegression().fit(rows, labels)
    assert not client.run(received)[idle] & {future.key for future in futures_of(rows)}


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_a_worker_is_killed_in_mid_fit(client, monkeypatch, backend):
    X, y = problem("logistic", rows=4000)
    attempt, calls, killed = Workers.attempt, [], []

    def kill_at_the_fifth_call(workers, call):
        calls.append(call)
        if len(calls) == 5:
            killed.append(client.run(os.getpid)[workers.homes[0]])
            os.kill(killed[0], signal.SIGKILL)
        return attempt(workers, call)

    monkeypatch.setattr(Workers, "attempt", kill_at_the_fifth_call)
    model = LogisticRegression(solver="newton", backend=backend).fit(spread(X, 500), spread(y, 500))
    assert killed
    assert calls[5] == calls[4]
    assert_same_model(model, LogisticRegression(tol=1e-10).fit(X, y), 1e-6)


@pytest.mark.parametrize(("backend", "chosen"), [("auto", [None, "1"]), ("cpu", [None, None])])
def test_each_worker_of_a_host_takes_its_own_card(client, monkeypatch, backend, chosen):
    def fake_two_cards(dask_worker):
        real, dask_worker.asked = gradfit._native.Dataset, set()

        def record(array, names, backend, adapter, memory):
            dask_worker.asked.add((backend, adapter))
            return real(array, names, "cpu", None, memory)

        def two_cards():
            assert backend != "cpu", "the CPU backend needs no driver"
            return [{"type": "discrete", "api": "vulkan"}] * 2

        dask_worker.patch = pytest.MonkeyPatch()
        dask_worker.patch.setattr(gradfit._native, "Dataset", record)
        dask_worker.patch.setattr(gradfit._devices, "devices", two_cards)

    X, y = problem("logistic")
    workers = sorted(client.nthreads())
    halves = [
        client.persist(spread(half, 100), workers=[worker])
        for half, worker in zip(np.split(X, 2), workers, strict=True)
    ]
    monkeypatch.delattr(gradfit._native, "devices")  # The client needs no driver either.
    client.run(fake_two_cards)
    try:
        model = LogisticRegression(backend=backend).fit(da.concatenate(halves), y)
    finally:
        asked = client.run(lambda dask_worker: dask_worker.patch.undo() or dask_worker.asked)
    assert [asked[worker] for worker in workers] == [{(backend, card)} for card in chosen]
    assert_same_model(model, LogisticRegression(backend="cpu").fit(X, y), 1e-6)


def test_a_new_worker_takes_the_turn_of_the_one_that_died():
    turns = take_turns(["tcp://b:1", "tcp://a:2", "tcp://a:1", "tcp://a:3"], {})
    assert turns == {"tcp://a:1": 0, "tcp://a:2": 1, "tcp://a:3": 2, "tcp://b:1": 0}
    later = take_turns(["tcp://a:2", "tcp://a:3", "tcp://a:9"], turns)
    assert later == {"tcp://a:2": 1, "tcp://a:3": 2, "tcp://a:9": 0}


def test_a_fit_leaves_nothing_on_the_workers(client):
    X, y = problem("logistic")
    model = LogisticRegression().fit(spread(X), y)
    deadline = time.monotonic() + 30
    while any(client.has_what().values()) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert model.report_["converged"]
    assert not any(client.has_what().values())


def test_errors_come_back_from_workers(client):
    X, y = problem("logistic")
    X[260, 1] = np.inf
    with pytest.raises(ValueError, match="block 4 of X: column 2 is inf in row 10"):
        LogisticRegression().fit(spread(X), y)
    with pytest.raises(gradfit.DeviceError):
        LogisticRegression(device="no such card").fit(spread(X[:, :1]), y)
    unreadable = da.from_delayed(dask.delayed(np.load)("absent.npy"), (600, 5), float)
    with pytest.raises(FileNotFoundError):
        LogisticRegression().fit(unreadable, y)


def test_refusals(client):
    X, y = problem("logistic")
    with pytest.raises(ValueError, match='use solver="auto"'):
        LogisticRegression(solver="sgd").fit(spread(X), y)
    with pytest.raises(ValueError, match="number of groups"):
        gradfit.LogisticRegressionCV().fit(spread(X), y, groups=np.arange(600) % 3)
    with pytest.raises(ValueError, match="X has 600 rows"):
        LogisticRegression().fit(spread(X), y[1:])
    with pytest.raises(ValueError, match="only one class"):
        LogisticRegression().fit(spread(X), np.ones(600))


def test_without_a_client():
    X, y = problem("multinomial")
    model = LogisticRegression().fit(spread(X), spread(y))
    assert_same_model(model, LogisticRegression().fit(X, y), 1e-6)
