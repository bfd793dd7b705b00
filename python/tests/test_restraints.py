"""Bounds, penalty factors and wide linear fits, against scikit-learn and SciPy."""

import numpy as np
import pandas as pd
import pytest
from conftest import assert_same_model, problem
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import lsq_linear
from sklearn import linear_model

from gradfit import LinearRegression, LinearRegressionCV, LogisticRegression

pytestmark = pytest.mark.filterwarnings("ignore:.*software adapter")


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_bounded_least_squares(backend):
    X, y = problem("linear", columns=12)
    lower, upper = np.linspace(-0.2, 0.1, 12), 0.15
    ours = LinearRegression(lower_bounds=lower, upper_bounds=upper, backend=backend).fit(X, y)
    wanted = lsq_linear(X - X.mean(0), y - y.mean(), (lower, upper), method="bvls")

    assert_allclose(ours.coef_, wanted.x, atol=1e-9)
    assert_array_equal(ours.coef_ == lower, wanted.active_mask < 0)
    assert (ours.coef_ == lower).any() and (ours.coef_ == upper).any()


def test_a_factor_is_a_change_of_units_in_a_wide_lasso():
    X, y = problem("linear", rows=50, columns=300)
    factors = np.linspace(0.5, 2, 300)
    ours = LinearRegression(l1=0.1, penalty_factors=factors, lower_bounds=0).fit(X, y)
    theirs = linear_model.Lasso(0.1, positive=True, tol=1e-13, max_iter=10**6).fit(X / factors, y)

    assert_allclose(ours.coef_, theirs.coef_ / factors, atol=1e-8)


def test_values_go_by_name_in_fit_and_cv():
    X, y = problem("linear", columns=3)
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).assign(kind=pd.Categorical(np.arange(600) % 3))
    fixed = pd.Series({"kind": 0.5, "a": -1.0})
    for estimator in (LinearRegression, LinearRegressionCV):
        model = estimator(lower_bounds=fixed, upper_bounds=dict(fixed)).fit(frame, y)
        assert model.coef_[[0, 3, 4]].tolist() == [-1, 0.5, 0.5]
    with pytest.raises(ValueError, match="lower_bounds names"):
        LinearRegression(lower_bounds={"d": 0}).fit(frame, y)
    with pytest.raises(TypeError, match="names of columns"):
        LinearRegression(penalty_factors={0: 1}).fit(X, y)


def test_bounds_of_several_classes_hold_in_coef():
    X, y = problem("multinomial")
    model = LogisticRegression(lower_bounds=0).fit(X, y)

    assert model.coef_.min() == 0 < model.coef_.max() and not model.coef_[0].any()


@pytest.mark.parametrize("order", ["C", "F"])
def test_wide_ridge_and_least_norm(order):
    X, y = problem("linear", rows=40, columns=200)
    X = np.asarray(X, order=order)

    assert_same_model(LinearRegression(l2=0.1).fit(X, y), linear_model.Ridge(4).fit(X, y), 1e-10)
    ours = LinearRegression(least_norm=True).fit(X, y)
    assert_same_model(ours, linear_model.LinearRegression().fit(X, y), 1e-10)


@pytest.mark.filterwarnings("ignore:the best penalty")
@pytest.mark.parametrize("columns", [5, 200])
def test_leaving_one_out(columns):
    X, y = problem("linear", rows=60, columns=columns)
    penalties = np.array([10, 1, 0.01])
    ours = LinearRegressionCV(cv="leave_one_out", penalties=penalties).fit(X, y)
    theirs = linear_model.RidgeCV(alphas=59 * penalties, store_cv_results=True).fit(X, y)

    assert_allclose(ours.scores_, theirs.cv_results_.T, rtol=1e-7, atol=1e-12)


@pytest.mark.parametrize("columns", [8, 300])
def test_a_lasso_starts_beside_an_offset_that_saturates_every_row(columns):
    X, y = problem("logistic", rows=200, columns=columns)
    plain = LogisticRegression(l1=0.01).fit(X, y)
    shifted = LogisticRegression(l1=0.01).fit(X, y, offset=np.full(200, 25.0))

    assert shifted.report_["converged"]
    assert_allclose(shifted.coef_, plain.coef_, atol=1e-6)
