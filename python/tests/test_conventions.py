"""The estimators behave as scikit-learn's do."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import assert_same_model, problem
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import gradfit
from gradfit import LinearRegression, LogisticRegression, PoissonRegressor

ESTIMATORS = [getattr(gradfit, name)() for name in gradfit.__all__ if "Regress" in name]
ESTIMATORS.append(LogisticRegression(C=1))


@pytest.mark.filterwarnings("ignore")  # The checks fit tiny, separable data.
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_scikit_learn_checks(estimator):
    results = check_estimator(estimator, on_fail=None)
    failures = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert failures == {}
    assert sum(result["status"] == "passed" for result in results) > 50
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


def test_pipeline_in_a_parallel_grid_search():
    X, y = problem("logistic")
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    grid = {"logisticregression__l2": [1e-3, 1e3]}
    search = GridSearchCV(pipeline, grid, scoring="neg_log_loss", n_jobs=2, cv=3).fit(X, y)
    assert search.best_params_ == {"logisticregression__l2": 1e-3}


def test_a_pickle_keeps_the_report_and_names_only_public_classes():
    X, y = problem("multinomial")
    model = LogisticRegression(std_errors=True).fit(X, y)
    data = pickle.dumps(model)
    restored = pickle.loads(data)
    assert b"_logistic" not in data
    assert (restored.summary(), restored.report_) == (model.summary(), model.report_)
    np.testing.assert_array_equal(restored.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_frames_give_their_names(library):
    X, y = problem("logistic", columns=2)
    columns = {"dose": X[:, 0], "age": X[:, 1].round().astype(int), "smokes": X[:, 0] > X[:, 1]}
    frame = library.DataFrame(columns)
    labels = library.Series(
        name="outcome", **{"data" if library is pd else "values": np.array(["ill", "well"])[y]}
    )
    model = LogisticRegression().fit(frame, labels)

    assert list(model.feature_names_in_) == list(columns)
    assert list(model.classes_) == ["ill", "well"]
    assert "Logistic regression of outcome: well against ill" in model.summary()
    assert_same_model(
        model, LogisticRegression().fit(np.column_stack(list(columns.values())), y), 1e-12
    )
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[["age", "dose", "smokes"]])


def test_predictions_follow_changed_coefficients_but_save_refuses(tmp_path):
    X, y = problem("linear")
    model = LinearRegression().fit(X, y)
    model.coef_[0] = 0
    np.testing.assert_allclose(model.predict(X), X @ model.coef_ + model.intercept_)
    with pytest.raises(ValueError, match="was changed"):
        model.save(tmp_path / "model.json")


def test_a_failed_fit_leaves_no_stale_model():
    X, y = problem("poisson")
    model = PoissonRegressor(std_errors=True).fit(X, y)
    with pytest.raises(ValueError, match="cannot be negative"):
        model.fit(X, -y)
    with pytest.raises(NotFittedError):
        model.predict(X)
    assert not hasattr(model.set_params(std_errors=False).fit(X, y), "std_errors_")


def test_warnings_name_parameters_and_point_at_the_caller():
    X, y = problem("logistic")
    with pytest.warns(ConvergenceWarning, match='raise max_iter, or use solver="auto"') as caught:
        model = LogisticRegression(solver="gd", max_iter=2).fit(X, y)
    assert caught[0].filename == __file__
    assert model.n_iter_ == 2
    assert "--" not in model.summary().split("Warning")[1]
    with pytest.warns(gradfit.SeparationWarning, match=r"l2=0\.001"):
        LogisticRegression().fit(X, X[:, 0] > 0)
    with pytest.warns(gradfit.FitWarning, match="6 is .* of 1, so"):
        LogisticRegression().fit(np.column_stack([X, X[:, 0]]), y)


@pytest.mark.parametrize(
    ("parameters", "error", "message"),
    [
        ({"l2": -1}, ValueError, "l2 must be a finite number"),
        ({"l2": "big"}, TypeError, "l2 must be a number"),
        ({"C": 0}, ValueError, "C must be positive"),
        ({"C": 1, "l2": 1}, ValueError, "only one of the two"),
        ({"l1_ratio": 1}, ValueError, "give C"),
        ({"solver": "liblinear"}, ValueError, "no solver is called"),
        ({"backend": "cuda"}, ValueError, "backend must be one of"),
        ({"max_iter": -1}, ValueError, "max_iter must be between"),
        ({"n_jobs": 0}, ValueError, "n_jobs cannot be 0"),
        ({"gpu_memory": "1GiB"}, TypeError, "in bytes"),
        ({"std_errors": True, "l1": 1}, ValueError, "not valid for a penalised fit"),
        ({"class_weight": {"yes": 2}}, ValueError, "class_weight names"),
        ({"device": "no such card"}, gradfit.DeviceError, "no such card"),
    ],
)
def test_bad_parameters(parameters, error, message):
    with pytest.raises(error, match=message):
        LogisticRegression(**parameters).fit(*problem("logistic"))


def test_divergence_suggests_a_rate():
    with pytest.raises(gradfit.DivergenceError, match="try") as caught:
        LinearRegression(solver="gd", learning_rate=50).fit(*problem("linear"))
    assert type(pickle.loads(pickle.dumps(caught.value))) is gradfit.DivergenceError


def test_bad_data():
    X, y = problem("logistic")
    frame = pd.DataFrame(X, columns=list("abcde"))
    frame.loc[6, "c"] = np.nan
    with pytest.raises(ValueError, match="column 3 is NaN in row 7"):
        LogisticRegression().fit(frame.to_numpy(), y)
    with pytest.raises(ValueError, match="column c is NaN in row 7"):
        LogisticRegression(missing="error").fit(frame, y)
    with pytest.raises(ValueError, match="masked values"):
        LogisticRegression().fit(np.ma.masked_less(X, -2), y)
    with pytest.raises(ValueError, match="missing values"):
        LogisticRegression().fit(X, np.array(["a", "b", None], object)[np.arange(len(y)) % 3])
    with pytest.raises(ValueError, match="weights must be finite"):
        LogisticRegression(C=1).fit(X, y, sample_weight=np.where(y, -1, 2))
    with pytest.raises(ValueError, match="exposures must be positive"):
        PoissonRegressor().fit(X, y, exposure=y)
    with pytest.raises(ValueError, match="need one too"):
        PoissonRegressor().fit(X, y, exposure=2).predict(X)


def test_a_row_of_weight_zero_may_hold_anything():
    X, y = problem("logistic")
    junk_X, junk_y = np.vstack([X, np.full((2, 5), np.nan)]), np.append(y, [7, np.nan])
    model = LogisticRegression().fit(junk_X, junk_y, sample_weight=np.arange(602) < 600)
    assert list(model.classes_) == [0, 1]
    assert_same_model(model, LogisticRegression().fit(X, y), 1e-9)
