"""Families and links, in the estimators and in formulas."""

import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from conftest import assert_same_model, problem
from numpy.testing import assert_allclose
from sklearn import linear_model as sk
from test_glm import assert_same

import gradfit
from gradfit import glm

pytestmark = pytest.mark.filterwarnings("ignore:.*software", "ignore:The .* link function")

LINKS, FAMILIES = sm.families.links, sm.families
CASES = {
    "gamma": (gradfit.GammaRegressor, {}, FAMILIES.Gamma(LINKS.Log())),
    "gamma inverse": (gradfit.GammaRegressor, {"link": "inverse"}, FAMILIES.Gamma()),
    "tweedie": (gradfit.TweedieRegressor, {"power": 1.3}, FAMILIES.Tweedie(var_power=1.3)),
    "counts": (
        gradfit.NegativeBinomialRegressor,
        {"theta": 2},
        FAMILIES.NegativeBinomial(alpha=0.5),
    ),
    "sqrt": (gradfit.PoissonRegressor, {"link": "sqrt"}, FAMILIES.Poisson(LINKS.Sqrt())),
    "linear log": (gradfit.LinearRegression, {"link": "log"}, FAMILIES.Gaussian(LINKS.Log())),
    "probit": (gradfit.LogisticRegression, {"link": "probit"}, FAMILIES.Binomial(LINKS.Probit())),
    "cloglog": (
        gradfit.LogisticRegression,
        {"link": "cloglog"},
        FAMILIES.Binomial(LINKS.CLogLog()),
    ),
}


def data(name, rows=500):
    rng = np.random.default_rng(2)
    X = rng.uniform(-1, 1, (rows, 3))
    amounts = rng.gamma(2, np.exp(1 + X @ [0.3, -0.2, 0.1]) / 2)
    if name in ("probit", "cloglog"):
        return X, (amounts > 2.5) * 1
    return X, rng.poisson(amounts) if name in ("counts", "sqrt", "tweedie") else amounts


def means(model, X):
    return model.predict_proba(X)[:, 1] if hasattr(model, "classes_") else model.predict(X)


@pytest.mark.parametrize("name", CASES)
def test_an_estimator_agrees_with_statsmodels_everywhere(name, tmp_path):
    (kind, settings, family), (X, y) = CASES[name], data(name)
    theirs = sm.GLM(y, sm.add_constant(X), family).fit(tol=1e-13)
    spread = da.from_array(X, (200, 3))
    for rows, backend in (X, "cpu"), (X, "gpu"), (spread, "cpu"):
        model = kind(std_errors=True, tol=1e-9, backend=backend, **settings).fit(rows, y)
        assert_allclose(np.append(model.intercept_, model.coef_), theirs.params, rtol=1e-5)
        assert_allclose(np.ravel(model.std_errors_), theirs.bse[1:], rtol=1e-5)
    model.save(tmp_path / "m.json")
    for own in model, gradfit.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(model)):
        assert type(own) is kind and own.get_params().items() >= settings.items()
        for rows in X, X[:2], spread:
            assert_allclose(means(own, rows), theirs.fittedvalues[: len(rows)], rtol=1e-6)
    if name not in ("probit", "cloglog", "linear log"):
        assert model.score(X, y) == pytest.approx(1 - theirs.deviance / theirs.null_deviance)


def test_a_penalty_means_what_it_does_in_scikit_learn():
    X, y = data("gamma")
    theirs = sk.GammaRegressor(alpha=0.1, solver="newton-cholesky", tol=1e-12).fit(X, y)
    assert_same_model(gradfit.GammaRegressor(l2=0.1, tol=1e-10).fit(X, y), theirs, 1e-8)
    assert_same_model(gradfit.GammaRegressorCV(penalties=[0.1], tol=1e-10).fit(X, y), theirs, 1e-8)


def test_theta_is_its_maximum_likelihood_estimate():
    X, y = data("counts")
    theirs = sm.NegativeBinomial(y, sm.add_constant(X)).fit(method="newton", disp=False)
    model = gradfit.NegativeBinomialRegressor(tol=1e-9).fit(X, y)
    assert model.theta_ == pytest.approx(1 / theirs.params[-1])
    fit = glm("y ~ .", pd.DataFrame(X).assign(y=y), family="negative-binomial")
    assert fit.theta == pytest.approx(model.theta_, rel=1e-5)


def test_a_model_of_the_first_class_keeps_its_lopsided_link(command, tmp_path):
    X, y = data("cloglog")
    table = pd.DataFrame(X, columns=list("abc"))
    table.assign(y=y).to_csv(tmp_path / "d.csv", index=False)
    command("fit d.csv --family logistic --link cloglog --positive 0 -o m.json")
    wanted = gradfit.LogisticRegression(link="cloglog").fit(table, 1 - y).predict_proba(table)
    assert_allclose(gradfit.load(tmp_path / "m.json").predict_proba(table), wanted[:, ::-1], 1e-5)


def test_firth_and_exposures():
    X, y = problem("logistic", rows=40, columns=2)
    assert gradfit.LogisticRegression(firth=True).fit(X, X[:, 0] > 0).report_["converged"]
    with pytest.raises(ValueError, match='needs link="log"'):
        gradfit.PoissonRegressor(link="sqrt").fit(X, y, exposure=2)


@pytest.mark.parametrize("spread", [False, True])
def test_trials_are_given_in_three_ways(spread):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": np.linspace(-2, 2, 60), "n": rng.integers(1, 20, 60)})
    table["dead"] = rng.binomial(table.n, 1 / (1 + np.exp(-table.x)))
    outcomes = np.c_[table.dead, table.n - table.dead]
    theirs = sm.GLM(outcomes, sm.add_constant(table.x), FAMILIES.Binomial()).fit(tol=1e-12)
    for formula, keywords in [
        ("dead ~ x", {"trials": "n"}),
        ("I(dead / n) ~ x", {"weights": "n", "family": "binomial"}),
        ("cbind(dead, n - dead) ~ x", {"family": "binomial"}),
    ]:
        fit = glm(formula, dd.from_pandas(table, 3) if spread else table, tol=1e-10, **keywords)
        assert_same(fit.std_errors, dict(zip(["(Intercept)", "x"], theirs.bse, strict=True)))
        assert_allclose(fit.predict(table), theirs.fittedvalues)
        assert fit.metrics["deviance"] == pytest.approx(theirs.deviance)
        assert fit.metrics["log_likelihood"] == pytest.approx(theirs.llf)
