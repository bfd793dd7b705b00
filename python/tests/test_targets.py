"""A linear fit of several targets equals a fit of each."""

import io
import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from conftest import assert_same_model, problem, weights
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.base import clone

import gradfit
from gradfit import LinearRegression

pytestmark = pytest.mark.filterwarnings("ignore:.*software adapter")

X = problem("linear")[0]
Y = np.column_stack([problem("linear", seed=k)[1] + k * X[:, k] for k in range(3)]) * [1, 50, 0.01]
PLACES = {
    "cpu": lambda X: X,
    "gpu": lambda X: gradfit.Dataset(X, backend="gpu"),
    "view": lambda X: gradfit.Dataset(np.vstack([X, X]))[:600],
    "dask": lambda X: da.from_array(X, ((250, 0, 350), 5)),
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    "settings", [{"train_metrics": True}, {"l2": 0.1}, {"l1": 0.01}, {"std_errors": True}], ids=str
)
def test_each_row_of_coefficients_is_that_of_its_own_fit(settings, place):
    w, offset, estimator = weights(600), np.cos(X[:, 0]), LinearRegression(tol=1e-9, **settings)
    model = clone(estimator).fit(PLACES[place](X), Y, w, offset=offset)
    predicted = np.asarray(model.predict(PLACES[place](X), offset=offset))
    for k, own in enumerate(model.report_["targets"].values()):
        alone = estimator.fit(X, Y[:, k], w, offset=offset)
        assert_allclose(model.coef_[k], alone.coef_, rtol=1e-6)
        assert_allclose(predicted[:, k], alone.predict(X, offset=offset), atol=1e-6)
        assert own["objective"] == pytest.approx(alone.report_["objective"])
        assert own["metrics"] == pytest.approx(alone.report_["metrics"])
        if estimator.std_errors:
            assert_allclose(model.std_errors_[k], alone.std_errors_)


@pytest.mark.parametrize("rows", [40, 600])
def test_a_ridge_equals_scikit_learns_in_a_few_passes(rows):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(rows, 100)), rng.normal(size=(rows, 30)).astype(np.float32)
    ours = LinearRegression(l2=1 / rows).fit(X, Y)
    theirs = linear_model.Ridge().fit(X, Y.astype(float))
    assert_same_model(ours, theirs, 1e-8)
    assert ours.score(X, Y) == pytest.approx(theirs.score(X, Y))
    assert ours.report_["passes"] <= 5


def test_names_go_through_files_and_pickles(command, tmp_path):
    rows = pd.DataFrame(np.hstack([X, Y]), columns=[*"abcde", "u", "v", "w"])
    lazy, targets = dd.from_pandas(rows, npartitions=2), ["w", "u"]
    model = LinearRegression().fit(lazy[[*"abcde"]], lazy[targets])
    model.save(tmp_path / "m.json")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    predicted = pd.read_csv(io.StringIO(command("predict m.json rows.csv")))
    assert list(predicted) == ["prediction_w", "prediction_u"]
    for copy in gradfit.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(model)):
        assert_allclose(copy.predict(rows[[*"abcde"]]), predicted)


def test_refusals():
    with pytest.raises(ValueError, match="only LinearRegression takes several"):
        gradfit.LinearRegressionCV().fit(X, Y)
    with pytest.raises(ValueError, match="y3 is NaN in row 1"):
        LinearRegression().fit(X, Y * [1, 1, np.nan])
    with pytest.raises(ValueError, match="X has 600 rows"):
        LinearRegression().fit(X, Y[1:])
