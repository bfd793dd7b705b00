"""Rows of a ``Dataset`` fit as their copy does, and stay on the device."""

import pickle

import numpy as np
import pandas as pd
import pytest
from conftest import assert_same_model, problem, weights
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score, cross_validate

from gradfit import (
    Dataset,
    LinearRegression,
    LinearRegressionCV,
    LogisticRegression,
    LogisticRegressionCV,
    PoissonRegressor,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*software adapter")

RNG = np.random.default_rng(5)
KEYS = {
    "slice": slice(500, 50, -2),
    "mask": RNG.random(600) < 0.7,
    "shuffled": RNG.permutation(600)[:400] - 600,
    "repeated": RNG.integers(0, 600, 700),
    "few": list(range(0, 600, 9)),
}
ESTIMATORS = {
    "robust": ("linear", LinearRegression(std_errors="robust")),
    "balanced": ("multinomial", LogisticRegression(C=0.1, class_weight="balanced")),
    "standardized": ("poisson", PoissonRegressor(l1=0.01, standardize=True)),
    "folds": ("logistic", LogisticRegressionCV(cv=3, penalties=4)),
    "splitter": ("linear", LinearRegressionCV(cv=KFold(3), penalties=4)),
}


@pytest.mark.filterwarnings("ignore:the best penalty")
@pytest.mark.parametrize("case", ESTIMATORS)
@pytest.mark.parametrize("key", KEYS)
def test_a_view_fits_as_its_copy_does(key, case):
    (family, estimator), rows = ESTIMATORS[case], KEYS[key]
    X, y = problem(family)
    view, X, y, offset = Dataset(X)[rows], X[rows], y[rows], X[rows, 0] / 10
    extra = {} if family == "multinomial" else {"offset": offset}
    ours, copied = (
        clone(estimator).set_params(tol=1e-10).fit(data, y, weights(len(y)), **extra)
        for data in (view, X)
    )
    assert_same_model(ours, copied, 1e-8)
    for count in "rows_used", "rows_dropped":
        assert ours.report_[count] == copied.report_[count]
    for name in {"std_errors_", "scores_", "penalties_"} & set(vars(copied)):
        assert_allclose(getattr(ours, name), getattr(copied, name), rtol=1e-7)
    assert_allclose(ours.predict(view, **extra), ours.predict(X, **extra), rtol=1e-12)
    assert ours.score(view, y, **extra) == pytest.approx(copied.score(X, y, **extra))


@pytest.mark.filterwarnings("ignore:the best penalty")
def test_groups_and_sgd_follow_the_views_own_order():
    X, y = problem("logistic")
    rows = KEYS["shuffled"]
    both = Dataset(X)[rows], X[rows]
    search = LogisticRegressionCV(cv=3, penalties=[0.1, 0.01], tol=1e-10)
    assert_allclose(*(clone(search).fit(X, y[rows], groups=rows % 17).scores_ for X in both), 1e-8)
    sgd = LogisticRegression(solver="sgd", tol=0.5, batch_size=8)
    assert_same_model(*(clone(sgd).fit(X, y[rows]) for X in both), atol=0)


def test_repeats_of_a_row_may_have_their_own_targets():
    X, y = problem("linear")
    rows = KEYS["repeated"]
    y = y[rows] + np.arange(len(rows)) % 3
    assert_same_model(*(LinearRegression().fit(X, y) for X in (Dataset(X)[rows], X[rows])), atol=0)


def test_errors_count_the_views_rows_and_other_rows_may_hold_anything():
    X, y = problem("logistic")
    X[103, 1] = np.nan
    data = Dataset(X, backend="gpu")
    model = LogisticRegression().fit(data[200:], y[200:])
    assert_same_model(model, LogisticRegression(tol=1e-10).fit(X[200:], y[200:]), 1e-5)
    assert_array_equal(model.predict(data[200:]), model.predict(X[200:]))
    with pytest.raises(ValueError, match="column 2 is NaN in row 4:"):
        LogisticRegression().fit(data[100:], y[100:])
    rows = np.r_[200:600, 200]
    with pytest.raises(ValueError, match="weight is -1 in row 401"):
        LogisticRegression().fit(data[rows], y[rows], np.r_[np.full(400, 2), -1])
    with pytest.raises(ValueError, match="0 sample"):
        LogisticRegression().fit(data[:0], y[:0])


def test_indexing_follows_numpy_and_a_pickle_keeps_rows_and_names():
    X, y = problem("linear", columns=2)
    data = Dataset(pd.DataFrame(X, columns=["a", "b"]), backend="cpu")
    view, X, y = data[100:][::2, :], X[100::2], y[100::2]
    assert repr(view) == "Dataset(250 x 2 float64, backend='cpu')"
    for key in (-1, (3, 1), (slice(None), 0), ([4, 2], ...), (..., 1), [[1, 2], [3, 4]]):
        assert_array_equal(view[key], X[key], strict=True)
    with pytest.raises(IndexError):
        view[[250]]
    model = LinearRegression().fit(pickle.loads(pickle.dumps(view)), y)
    assert list(model.feature_names_in_) == ["a", "b"]
    assert_same_model(model, LinearRegression().fit(X, y), 1e-9)


@pytest.mark.filterwarnings("ignore:the best penalty")
def test_searches_upload_the_features_once():
    X, y = problem("logistic", rows=3000, columns=64)
    X = X.astype(np.float32)

    def uploads(estimator, *_):
        return estimator.report_["work"]["uploaded_bytes"] / X.nbytes

    data = Dataset(X, backend="gpu")
    first, *later = cross_val_score(LogisticRegression(), data, y, cv=3, scoring=uploads)
    assert first >= 1
    inner = LogisticRegressionCV(cv=2, penalties=[0.1, 0.01])
    later += list(cross_validate(inner, data, y, cv=2, scoring=uploads)["test_score"])
    search = GridSearchCV(LogisticRegression(), {"C": [0.01, 1]}, cv=2, scoring=uploads)
    later += list(search.fit(data, y).cv_results_["mean_test_score"])
    # Targets and weights are still sent. A copy of a fold would be half of the features or more.
    assert max(later) < 0.25
    assert uploads(search.best_estimator_) < 0.25


def test_a_search_scores_as_on_the_array():
    X, y = problem("logistic")
    search = GridSearchCV(LogisticRegression(), {"C": [0.01, 1]}, cv=3, scoring="neg_log_loss")
    ours, plain = (clone(search).fit(X, y) for X in (Dataset(X, backend="gpu"), X))
    assert_allclose(*(found.cv_results_["mean_test_score"] for found in (ours, plain)), rtol=1e-5)
    assert ours.best_estimator_.report_["backend"] == "gpu"
