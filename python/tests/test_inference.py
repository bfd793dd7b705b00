"""Standard errors against statsmodels, and alike from arrays, frames, files and Dask."""

import json
import pickle
import runpy
from types import SimpleNamespace

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import statsmodels.api as sm
from conftest import ROOT, problem
from numpy.testing import assert_allclose

import gradfit
from gradfit import LinearRegression, LogisticRegression, PoissonRegressor

intervals = SimpleNamespace(**runpy.run_path(str(ROOT / "benches/intervals.py")))
FIRMS = np.array([f"firm {row * 7 % 41}" for row in range(600)])
YEARS = 1990 + np.arange(600) // 20


@pytest.mark.parametrize("kind", ["classical", "hc0", "hc1", "hc2", "hc3"])
def test_precision_weights_are_those_of_weighted_least_squares(kind):
    (X, y), weights = problem("linear"), np.geomspace(0.1, 30, 600)
    model = LinearRegression(covariance=kind, weight_kind="precision").fit(X, y, weights)
    name = "nonrobust" if kind == "classical" else kind.upper()
    wanted = sm.WLS(y, sm.add_constant(X), weights).fit(cov_type=name).cov_params()
    assert_allclose(model.covariance_matrix_, wanted, rtol=1e-7)
    assert_allclose(pickle.loads(pickle.dumps(model)).covariance_matrix_, wanted, rtol=1e-7)


def test_one_way_clusters_are_those_of_statsmodels():
    X, y = problem("poisson")
    model = PoissonRegressor(tol=1e-10).fit(X, y, cluster=FIRMS)
    groups = {"groups": np.unique(FIRMS, return_inverse=True)[1]}
    peer = sm.GLM(y, sm.add_constant(X), sm.families.Poisson())
    wanted = peer.fit(tol=1e-12, cov_type="cluster", cov_kwds=groups).cov_params()
    assert_allclose(model.covariance_matrix_, wanted, rtol=1e-6)


def test_two_way_clusters_are_alike_however_the_rows_come(tmp_path, command):
    X, y = problem("logistic")
    frame = pd.DataFrame(X, columns=[*"abcde"]).assign(firm=FIRMS, year=YEARS, y=y)
    frame.to_csv(tmp_path / "rows.csv", index=False)
    wanted = json.loads(command("fit rows.csv --cluster firm,year --tol 1e-10 --json"))
    lazy = dd.from_pandas(frame, npartitions=4)
    for features, target, cluster in [
        (X, y, [FIRMS, YEARS]),
        (scipy.sparse.csr_array(X), y, np.c_[FIRMS, YEARS]),
        (frame[[*"abcde"]], y, frame[["firm", "year"]]),
        (lazy[[*"abcde"]], lazy.y, lazy[["firm", "year"]]),
        (da.from_array(X, (170, 5)), y, [FIRMS, da.from_array(1.0 * YEARS, 250)]),
    ]:
        model = LogisticRegression(tol=1e-10).fit(features, target, cluster=cluster)
        assert_allclose(model.std_errors_[0], [*wanted["std_errors"].values()], rtol=1e-7)
        assert [way["count"] for way in model.report_["inference"]["clusters"]] == [41, 30]


def test_a_view_that_repeats_rows_keeps_them_apart_under_sampling_weights():
    (X, y), rows = problem("linear"), np.arange(900) % 600
    model, weights = LinearRegression(std_errors=True, weight_kind="sampling"), 1.5 + rows % 7
    wanted = model.fit(X[rows], y[rows], weights).std_errors_
    assert_allclose(model.fit(gradfit.Dataset(X)[rows], y[rows], weights).std_errors_, wanted)


def test_fractional_counts_are_questioned():
    X, y = problem("linear")
    with pytest.warns(gradfit.FitWarning, match='weight_kind="sampling"'):
        LinearRegression(std_errors="robust").fit(X, y, np.full(600, 2317.46))


@pytest.mark.parametrize(
    ("cluster", "message"),
    [
        ([None, *FIRMS[1:]], "missing labels"),
        (pd.Series([pd.NA, *FIRMS[1:]]), "missing labels"),
        (np.where(YEARS > 1990, YEARS, np.nan), "missing labels"),
        (FIRMS[1:], "600 rows"),
        ([FIRMS, YEARS, YEARS], "one column or two"),
    ],
)
def test_bad_clusters_are_refused(cluster, message):
    with pytest.raises(ValueError, match=message):
        LinearRegression().fit(*problem("linear"), cluster=cluster)


@pytest.mark.parametrize("cluster", [None, "firm"])
def test_a_seed_gives_the_same_replicates_however_the_rows_come(tmp_path, command, cluster):
    X, y = problem("poisson", columns=2)
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(firm=FIRMS, y=y)
    frame.to_csv(tmp_path / "rows.csv", index=False)
    flags = "--family poisson --features a,b --bootstrap 40 --seed 3 --replicates all.csv"
    command(f"fit rows.csv {flags} {'--cluster firm' if cluster else ''} --covariance-matrix v.csv")
    wanted = pd.read_csv(tmp_path / "all.csv", index_col="replicate")
    assert_allclose(pd.read_csv(tmp_path / "v.csv", index_col="term"), wanted.cov(), rtol=1e-9)
    model = PoissonRegressor(bootstrap=40, random_state=3)
    for features in X, scipy.sparse.csr_array(X), da.from_array(X, ((250, 0, 1, 349), 2)):
        model.fit(features, y, cluster=FIRMS if cluster else None)
        assert_allclose(model.replicates_, wanted, atol=1e-5)
    fit = gradfit.glm("y ~ a + b", frame, family="poisson", bootstrap=40, seed=3, cluster=cluster)
    assert_allclose(fit.replicates["b"], wanted["b"], atol=1e-5)
    assert_allclose(fit.covariance_matrix, wanted.cov(), rtol=1e-3)
    assert fit.verdicts["b"]["digits"] >= 4


@pytest.mark.parametrize(("kind", "simulate"), intervals.CASES)
def test_intervals_cover_as_often_as_those_of_rs_formulas(kind, simulate):
    found = intervals.intervals(kind, simulate, draws=60)
    # Of 60 intervals that each cover 93% of the time, 11 miss less than once in 300.
    assert intervals.coverage(found)[0] >= 50 / 60
    if kind == "bootstrap":
        widths = np.diff(found).mean(axis=0)
        assert_allclose(widths[0], widths[1], rtol=0.06)
    else:
        assert_allclose(found[:, 0], found[:, 1], atol=1e-5)
