"""What serving a model needs: small pickles, and single rows."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from conftest import problem
from numpy.testing import assert_allclose, assert_array_equal

from gradfit import LinearRegression, LogisticRegression, PoissonRegressor


@pytest.mark.parametrize(("outputs", "columns", "ratio"), [(50, 300, 1.2), (1, 5000, 2.2)])
def test_a_pickle_is_little_larger_than_the_coefficients(outputs, columns, ratio):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100, columns)), np.squeeze(rng.normal(size=(100, outputs)))
    model = LinearRegression(l2=0.1).fit(X, y)
    report, data = model.report_, pickle.dumps(model)
    restored = pickle.loads(data)
    assert len(data) < ratio * model.coef_.nbytes
    assert restored.report_ == report
    assert_array_equal(restored.coef_, model.coef_, strict=True)


def test_a_pickle_keeps_changed_coefficients_and_levels():
    X, y = problem("multinomial", columns=2)
    rows = pd.DataFrame({"a": X[:, 0], "b": pd.Categorical(X[:, 1] > 2)})
    model = LogisticRegression().fit(rows, y)
    for _ in range(2):
        restored = pickle.loads(pickle.dumps(model))
        assert_array_equal(restored.predict_proba(rows), model.predict_proba(rows))
        assert list(restored.feature_names_in_) == ["a", "b"]
        model.coef_[1] = 0


def test_the_report_has_the_tables_of_the_command_line(command, tmp_path):
    X, y = problem("multinomial", columns=2)
    rows = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": np.array(["u", "v", "w"])[y]})
    rows.round(3).to_csv(tmp_path / "rows.csv", index=False)
    theirs = json.loads(command("fit rows.csv --std-errors --json --backend cpu"))
    model = LogisticRegression(std_errors=True, backend="cpu")
    ours = model.fit(rows[["a", "b"]].round(3), rows.y).report_
    assert list(ours) == list(theirs)
    for key in "coefficients", "standardized", "std_errors", "p_values", "intervals":
        assert ours[key] == theirs[key]


@pytest.mark.parametrize(
    ("family", "estimator", "method"),
    [
        ("linear", LinearRegression(l1=10), "predict"),
        ("poisson", PoissonRegressor(), "predict"),
        ("logistic", LogisticRegression(), "predict_proba"),
        ("multinomial", LogisticRegression(), "predict_proba"),
    ],
)
def test_one_row_is_predicted_and_checked_as_many_are(family, estimator, method):
    X, y = problem(family)
    predict = getattr(estimator.fit(X, y), method)
    assert_allclose(predict(X[7:8]), predict(X)[7:8], rtol=1e-13, strict=True)
    with pytest.raises(ValueError, match="row 1 has NaN"):
        predict(X[7:8] * [1, 1, np.nan, 1, 1])
    with pytest.raises(ValueError, match="has 4 features"):
        predict(X[7:8, 1:])
