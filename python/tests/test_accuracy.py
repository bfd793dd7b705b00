"""Coefficients, standard errors and scores against scikit-learn's and statsmodels'."""

import numpy as np
import pytest
import statsmodels.api as sm
from conftest import assert_same_model, problem, weights
from numpy.testing import assert_allclose
from sklearn import linear_model as sk
from sklearn.model_selection import GroupKFold, KFold, cross_val_score

import gradfit

pytestmark = pytest.mark.filterwarnings("ignore:.*software adapter")

TIGHT = {"tol": 1e-12, "max_iter": 100_000}
NEWTON = {"solver": "newton-cholesky", **TIGHT}
W = weights(600)

PAIRS = {
    "ols": ("linear", gradfit.LinearRegression(), sk.LinearRegression()),
    "origin": (
        "linear",
        gradfit.LinearRegression(fit_intercept=False),
        sk.LinearRegression(fit_intercept=False),
    ),
    "ridge": ("linear", gradfit.LinearRegression(l2=0.3), sk.Ridge(alpha=0.3 * W.sum())),
    "net": (
        "linear",
        gradfit.LinearRegression(l1=0.1, l2=0.1),
        sk.ElasticNet(alpha=0.2, l1_ratio=0.5, **TIGHT),
    ),
    "logit": ("logistic", gradfit.LogisticRegression(), sk.LogisticRegression(C=np.inf, **NEWTON)),
    "C": ("logistic", gradfit.LogisticRegression(C=0.05), sk.LogisticRegression(C=0.05, **NEWTON)),
    "lasso C": (
        "logistic",
        gradfit.LogisticRegression(C=0.02, l1_ratio=1),
        sk.LogisticRegression(C=0.02, l1_ratio=1, solver="saga", random_state=0, **TIGHT),
    ),
    "balanced": (
        "multinomial",
        gradfit.LogisticRegression(C=1, class_weight="balanced"),
        sk.LogisticRegression(class_weight="balanced", **NEWTON),
    ),
    "class weights": (
        "logistic",
        gradfit.LogisticRegression(C=1, class_weight={1: 3}),
        sk.LogisticRegression(class_weight={1: 3}, **NEWTON),
    ),
    "softmax": (
        "multinomial",
        gradfit.LogisticRegression(),
        sk.LogisticRegression(C=np.inf, **NEWTON),
    ),
    "poisson": ("poisson", gradfit.PoissonRegressor(l2=1), sk.PoissonRegressor(**NEWTON)),
}


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
@pytest.mark.parametrize("case", PAIRS)
def test_matches_scikit_learn(case, backend):
    family, ours, theirs = PAIRS[case]
    X, y = problem(family)
    ours.set_params(backend=backend, tol=1e-10).fit(X, y, W)
    theirs.fit(X, y, W)

    assert ours.report_["backend"] == backend
    assert_same_model(ours, theirs, 1e-8)
    assert_allclose(ours.score(X, y, W), theirs.score(X, y, W), rtol=1e-7)
    for method in ("predict", "predict_proba", "predict_log_proba", "decision_function"):
        if hasattr(theirs, method):
            expected = getattr(theirs, method)(X)
            assert_allclose(getattr(ours, method)(X), expected, atol=1e-7, strict=True)


@pytest.mark.parametrize("solver", ["newton", "lbfgs", "gd"])
def test_every_exact_solver_finds_the_optimum(solver):
    X, y = problem("logistic")
    model = gradfit.LogisticRegression(solver=solver).fit(X, y)
    assert model.report_["solver"] == solver
    assert_same_model(model, sk.LogisticRegression(C=np.inf, **NEWTON).fit(X, y), 1e-5)


def test_sgd_follows_its_seed():
    X, y = problem("linear")
    settings = {"solver": "sgd", "batch_size": 8, "max_iter": 3, "tol": 0, "learning_rate": 0.01}
    first, again, other = (
        gradfit.LinearRegression(random_state=seed, **settings).fit(X, y).coef_
        for seed in (1, 1, 2)
    )
    assert (first == again).all()
    assert (first != other).all()


def test_standardize_penalises_z_scores():
    X, y = problem("linear")
    model = gradfit.LinearRegression(l1=0.1, standardize=True, tol=1e-10).fit(X, y)
    expected = sk.Lasso(alpha=0.1, **TIGHT).fit(X / X.std(axis=0), y).coef_ / X.std(axis=0)
    assert_allclose(model.coef_, expected, atol=1e-8)


def test_exposure_and_standard_errors_match_statsmodels():
    X, y = problem("poisson")
    exposure = np.linspace(0.8, 1.3, len(y))
    ours = gradfit.PoissonRegressor(std_errors=True, tol=1e-10).fit(X, y, exposure=exposure)
    theirs = sm.GLM(y, sm.add_constant(X), sm.families.Poisson(), exposure=exposure).fit(tol=1e-13)

    assert_allclose([ours.intercept_, *ours.coef_], theirs.params, atol=1e-9)
    assert_allclose([ours.intercept_std_error_, *ours.std_errors_], theirs.bse, rtol=1e-7)
    assert_allclose([ours.intercept_p_value_, *ours.p_values_], theirs.pvalues, rtol=1e-5)
    assert_allclose(ours.predict(X, exposure=exposure), theirs.fittedvalues, rtol=1e-8)
    assert_allclose(ours.report_["metrics"]["aic"], theirs.aic)


def test_robust_errors_and_offsets_match_statsmodels():
    X, y = problem("linear")
    offset = np.sin(X[:, 0])
    ours = gradfit.LinearRegression(std_errors="robust").fit(X, y, offset=offset)
    theirs = sm.OLS(y - offset, sm.add_constant(X)).fit(cov_type="HC1")
    assert_allclose(ours.std_errors_, theirs.bse[1:], rtol=1e-6)
    assert_allclose(ours.predict(X, offset=offset), theirs.fittedvalues + offset, atol=1e-5)


def test_multinomial_errors_describe_contrasts_with_the_first_class():
    X, y = problem("multinomial")
    ours = gradfit.LogisticRegression(std_errors=True, tol=1e-10).fit(X, y)
    theirs = sm.MNLogit(y, sm.add_constant(X)).fit(disp=False)
    assert_allclose(ours.coef_[1:], theirs.params[1:].T, atol=1e-8)
    assert_allclose(ours.std_errors_[1:], theirs.bse[1:].T, rtol=1e-6)
    assert np.isnan(ours.std_errors_[0]).all()


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
@pytest.mark.parametrize(
    ("family", "name", "scoring"),
    [
        ("linear", "LinearRegression", "neg_root_mean_squared_error"),
        ("logistic", "LogisticRegression", "neg_log_loss"),
        ("multinomial", "LogisticRegression", "neg_log_loss"),
        ("poisson", "PoissonRegressor", "neg_mean_poisson_deviance"),
    ],
)
def test_cross_validation_equals_separate_fits(family, name, scoring, backend):
    X, y = problem(family, rows=300)
    folds, single = KFold(3, shuffle=True, random_state=0), getattr(gradfit, name)
    chosen = getattr(gradfit, f"{name}CV")(cv=folds, penalties=[0.01, 1, 1e-4], l1_ratio=0.25)
    chosen.set_params(backend=backend).fit(X, y)

    assert list(chosen.penalties_) == [1, 0.01, 1e-4]
    expected = [
        -cross_val_score(single(l1=p / 4, l2=p * 3 / 4), X, y, cv=folds, scoring=scoring)
        for p in chosen.penalties_
    ]
    assert_allclose(chosen.scores_, expected, rtol=1e-4)
    assert chosen.penalty_ == chosen.penalties_[np.mean(expected, axis=1).argmin()]
    assert_same_model(chosen, single(l1=chosen.l1_, l2=chosen.l2_).fit(X, y), 1e-5)
    assert "<- best" in chosen.summary()


@pytest.mark.parametrize("cv", [3, GroupKFold(3)], ids=["count", "splitter"])
def test_groups_share_a_fold(cv):
    X, y = problem("linear")
    groups = np.array(["a", "b", "c"]).repeat(200)
    model = gradfit.LinearRegressionCV(cv=cv, penalties=[1e-9]).fit(X, y, groups=groups)
    expected = cross_val_score(
        sk.LinearRegression(), X, y, cv=3, scoring="neg_root_mean_squared_error"
    )
    assert_allclose(sorted(model.scores_[0]), sorted(-expected), rtol=1e-5)


def test_a_split_of_rows_that_do_not_exist_is_refused():
    with pytest.raises(ValueError, match="does not suit the 600 rows"):
        gradfit.LinearRegressionCV(cv=[([0, 1], [600])]).fit(*problem("linear"))


def test_a_small_class_lowers_the_number_of_folds():
    X, _ = problem("logistic", rows=40, columns=2)
    model = gradfit.LogisticRegressionCV(penalties=[0.1, 1])
    with pytest.warns(gradfit.FitWarning, match="3 folds are used instead of 5") as caught:
        model.fit(X, np.arange(40) < 3)
    assert caught[0].filename == __file__
    assert model.scores_.shape == (2, 3)


@pytest.mark.filterwarnings("ignore::gradfit.FitWarning")
@pytest.mark.parametrize("seed", range(3))
def test_a_weak_ridge_is_followed_to_a_vanishing_loss(seed):
    rng, y, l2 = np.random.default_rng(seed), np.arange(30) % 2, 1e-8
    X = rng.normal(size=(30, 200)) * 10.0 ** rng.integers(-6, 7, 200)
    model = gradfit.LogisticRegression(l2=l2).fit(X, y)
    assert model.report_["objective"] < 1e-13

    sign, scales = 2 * y - 1, X.std(axis=0)
    Z, ridge = np.c_[np.ones(30), (X - X.mean(axis=0)) / scales], np.r_[0, l2 / scales**2]
    theta = np.r_[0, model.coef_[0] * scales]
    misses = 1 / (1 + np.exp(sign * model.decision_function(X)))
    gradient = ridge * theta - (sign * misses) @ Z / 30
    hessian = np.diag(ridge) + Z.T * misses * (1 - misses) @ Z / 30
    assert abs(np.linalg.solve(hessian, gradient)).max() < 1e-6 * abs(theta).max()


@pytest.mark.filterwarnings("ignore::gradfit.FitWarning")
def test_a_weak_ridge_settles_a_column_whose_gain_is_lost_in_rounding():
    rng, y, l2 = np.random.default_rng(0), np.arange(200) % 2, 1e-16
    X = np.c_[rng.normal(size=200), np.arange(200) == 1]
    model = gradfit.LogisticRegression(l2=l2).fit(X, y)
    miss = 1 / (1 + np.exp(model.decision_function(X)[1]))
    assert_allclose(miss / 200, l2 * model.coef_[0, 1], rtol=1e-4)
