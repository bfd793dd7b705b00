"""What an array or a frame declares is honoured, and what a fit learnt is not guessed again."""

import io
import json

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from conftest import problem
from numpy.testing import assert_allclose
from sklearn.linear_model import LassoCV
from sklearn.model_selection import GridSearchCV, KFold, ShuffleSplit, TimeSeriesSplit

import gradfit
from gradfit import (
    Dataset,
    FitWarning,
    LinearRegression,
    LinearRegressionCV,
    LogisticRegression,
    LogisticRegressionCV,
    PoissonRegressor,
)

ROWS = np.arange(30)
STORES = pd.DataFrame(
    {"x": ROWS % 7 / 2, "store": pd.Categorical.from_codes(ROWS % 3, [90, 10, 50])}
)
SALES = 2 * STORES.x + 3 * (STORES.store == 10)
KINDS = {
    "pandas": lambda X: X,
    "dataset": Dataset,
    "dask": lambda X: dd.from_pandas(X, npartitions=2),
}


def predicted(command, line):
    return pd.read_csv(io.StringIO(command(line))).prediction


@pytest.mark.parametrize("kind", KINDS)
def test_a_categorical_column_is_labels(kind, command, tmp_path):
    model = LinearRegression().fit(KINDS[kind](STORES), SALES.to_numpy())
    assert_allclose(model.coef_, [2, 3, 0], atol=1e-9)
    assert list(model.report_["coefficients"]) == ["x", "store=10", "store=50"]
    for X in (
        STORES,
        STORES.astype({"store": int}),
        STORES.astype({"store": int}).astype("category"),
    ):
        assert_allclose(model.predict(KINDS[kind](X.assign(x=STORES.x))), SALES, atol=1e-9)
    with pytest.raises(ValueError, match='has "7" on row 1, which the fit has not seen'):
        model.predict(STORES.assign(store=7))

    model.save(tmp_path / "m.json")
    STORES.to_csv(tmp_path / "rows.csv", index=False)
    assert_allclose(predicted(command, "predict m.json rows.csv"), SALES, atol=1e-9)
    assert_allclose(gradfit.load(tmp_path / "m.json").predict(STORES), SALES, atol=1e-9)


@pytest.mark.parametrize("make", [*KINDS.values(), pl.from_pandas, pa.table])
@pytest.mark.parametrize("dtype", ["string", object])
def test_text_made_of_digits_is_labels(make, dtype):
    with pytest.warns(FitWarning, match="so they are labels") as caught:
        X = make(STORES.astype({"store": str}).astype({"store": dtype}))
        model = LinearRegression().fit(X, SALES.to_numpy())
    assert caught[0].filename == __file__
    expected = {"x": 2, "store=50": -3, "store=90": -3}
    assert model.report_["coefficients"] == pytest.approx(expected)
    assert_allclose(model.predict(X), SALES, atol=1e-9)


def test_text_that_is_no_set_of_labels():
    X = pd.DataFrame({"size": ROWS.astype(str)})
    with pytest.warns(FitWarning, match="read as numbers"):
        assert_allclose(LinearRegression().fit(X, 2.0 * ROWS).coef_, [2])
    faults = {
        "where a number belongs": X["size"].replace("7", "seven"),
        "30 different values": "no. " + X["size"],
        "dates": [f"2024-01-0{1 + row % 3}" for row in ROWS],
    }
    for message, values in faults.items():
        with pytest.raises(ValueError, match=message):
            LinearRegression().fit(X.assign(size=values), ROWS)


def test_a_level_that_no_row_has_is_not_the_reference():
    kept = STORES.store != 90
    with pytest.warns(FitWarning, match="store=90 is constant"):
        model = LinearRegression().fit(STORES[kept], SALES[kept])
    assert model.report_["coefficients"]["store=50"] == pytest.approx(-3)


@pytest.mark.parametrize("make", [pd.DataFrame.to_numpy, *KINDS.values()])
def test_a_loaded_model_knows_what_was_missing(make, command, tmp_path):
    (tmp_path / "rows.csv").write_text("1,2\n2,4\n-999,6\n6,12\n")
    new = make(pd.DataFrame([[-999.0], [np.nan], [5.0]]))
    command("fit rows.csv --na=-999 --missing impute -o m.json")
    assert_allclose(gradfit.load(tmp_path / "m.json").predict(new), [6, 6, 10])
    command("fit rows.csv --na=-999 -o m.json")
    with pytest.raises(ValueError, match="row 1 has NaN"):
        np.asarray(gradfit.load(tmp_path / "m.json").predict(new))


@pytest.mark.parametrize("make", [*KINDS.values(), pl.from_pandas, pa.table, pd.DataFrame.to_numpy])
@pytest.mark.parametrize("kind", ["datetime64", "timedelta64"])
def test_times_are_brought_to_the_unit_of_the_fit(make, kind, tmp_path):
    days = pd.DataFrame({"day": ROWS.astype(f"{kind}[D]")})
    model = LinearRegression().fit(make(days.astype(f"{kind}[ns]")), 1.0 * ROWS)
    new = make(days.astype(f"{kind}[ms]"))
    assert_allclose(model.predict(new), ROWS, atol=1e-9)
    model.save(tmp_path / "m.json")
    assert_allclose(gradfit.load(tmp_path / "m.json").predict(new), ROWS, atol=1e-9)


def test_dates_without_a_time_and_beyond_the_range_of_nanoseconds():
    days = ROWS.astype("datetime64[D]")
    model = LinearRegression().fit(pl.DataFrame({"day": days}), 1.0 * ROWS)
    assert_allclose(model.predict(pd.DataFrame({"day": days})), ROWS, atol=1e-9)
    model.fit(days.astype("datetime64[ns]")[:, None], 1.0 * ROWS)
    assert_allclose(model.predict(days[:, None] + 200_000), ROWS + 200_000)


def test_times_and_plain_numbers_are_not_mixed_in_silence():
    numbers, times = (pd.DataFrame({"t": ROWS.astype(kind)}) for kind in (float, "timedelta64[s]"))
    for fitted, new, message in (numbers, times, "knows no unit"), (times, numbers, "to be in s"):
        with pytest.warns(FitWarning, match=message):
            assert_allclose(LinearRegression().fit(fitted, ROWS).predict(new), ROWS, atol=1e-9)


def test_a_missing_time_is_no_number():
    days = pd.DataFrame({"day": pd.to_datetime([None, "2020-01-01", "2020-01-03"], utc=True)})
    with pytest.raises(ValueError, match="NaN"):
        LinearRegression(missing="error").fit(days, [1, 2, 3])


def test_an_exposure_that_is_a_duration_keeps_its_unit():
    X, y = problem("poisson", rows=30)
    spans = (1 + ROWS % 3).astype("timedelta64[D]")
    model = PoissonRegressor().fit(X, y, exposure=spans)
    assert_allclose(model.predict(X, exposure=spans.astype("timedelta64[s]")).sum(), y.sum())


@pytest.mark.parametrize("spread", [np.asarray, da.from_array])
@pytest.mark.parametrize("name", ["y", "sample_weight", "offset", "exposure"])
def test_masked_values_are_never_used(name, spread):
    X, y = problem("poisson", rows=30)
    arguments = {"y": y, name: np.ma.masked_where(ROWS == 4, y + 1.0)}
    with pytest.raises(ValueError, match=r"masked|NaN|finite"):
        PoissonRegressor().fit(spread(X), **arguments)
    with pytest.raises(ValueError, match=r"masked|NaN|finite"):
        PoissonRegressor().fit(X, y).score(X, **arguments)


def test_a_loaded_model_has_sorted_classes(command, tmp_path):
    X, y = problem("logistic", columns=1)
    rows = pd.DataFrame({"x": X[:, 0], "lift": np.cos(X[:, 0]), "y": np.array(["a", "b"])[y]})
    rows.to_csv(tmp_path / "rows.csv", index=False)
    command("fit rows.csv --positive a --offset lift -o m.json")
    model = gradfit.load(tmp_path / "m.json")
    assert list(model.classes_) == ["a", "b"]
    of_a = json.loads(command("predict m.json rows.csv --json"))["columns"]["probability"]
    assert_allclose(model.predict_proba(rows[["x"]], offset=rows.lift)[:, 0], of_a)


def test_a_saved_model_knows_an_exposure_from_an_offset(command, tmp_path):
    X, y = problem("poisson", columns=1)
    rows = pd.DataFrame({"x": X[:, 0], "years": 1 + np.arange(600) % 3, "lift": np.cos(X[:, 0])})
    rows.to_csv(tmp_path / "rows.csv", index=False)
    model = PoissonRegressor().fit(rows[["x"]], y, exposure=rows.years)
    model.save(tmp_path / "m.json")
    assert "fitted with --exposure" in command("predict m.json rows.csv --offset years --json")
    with pytest.warns(FitWarning, match="an exposure alone"):
        model.predict(rows[["x"]], offset=rows.years)
    model.fit(rows[["x"]], y, exposure=rows.years, offset=rows.lift).save(tmp_path / "m.json")
    counts = predicted(command, "predict m.json rows.csv --exposure years --offset lift")
    assert_allclose(counts.sum(), y.sum())


@pytest.mark.parametrize("labels", [[0, 1], [1, 2], [2, 0]])
def test_numbered_columns_keep_their_numbers(labels, command, tmp_path):
    rows = pd.DataFrame(problem("linear", columns=3)[0])
    y = rows[labels] @ [2, -1]
    model = LinearRegression().fit(rows[labels], y)
    assert_allclose(model.predict(rows[labels[::-1]]), y, atol=1e-9)
    model.save(tmp_path / "m.json")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    assert_allclose(predicted(command, "predict m.json rows.csv --header"), y, atol=1e-9)
    assert_allclose(gradfit.load(tmp_path / "m.json").predict(rows[labels]), y, atol=1e-9)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("spread", [np.asarray, da.from_array])
@pytest.mark.parametrize("class_weight", [None, {0: 1, 1: 3}, "balanced"])
def test_folds_divide_counts_as_they_would_repeats(class_weight, spread):
    X, y = np.repeat([[0.0], [1], [2]], 2, axis=0), np.tile([0, 1], 3)
    counts = np.array([90, 10, 50, 50, 20, 80])
    search = LogisticRegressionCV(penalties=[1, 1e-3], class_weight=class_weight)
    repeated = sklearn.clone(search).fit(X.repeat(counts, axis=0), y.repeat(counts))
    search.fit(spread(X), y, counts)
    assert_allclose(np.sort(search.scores_), np.sort(repeated.scores_), rtol=1e-5)


def test_the_reference_class_is_held_at_zero():
    X, y = problem("multinomial")
    free, held = LogisticRegression().fit(X, y), LogisticRegression(reference_class=2).fit(X, y)
    assert_allclose(held.coef_, free.coef_ - free.coef_[2], atol=1e-5)


@pytest.mark.parametrize("cv", [TimeSeriesSplit(3), ShuffleSplit(4, random_state=0)])
def test_any_splitter_scores_as_scikit_learns(cv):
    X, y = problem("linear")
    penalties = [0.3, 0.1, 0.01]
    ours = LinearRegressionCV(cv=cv, l1_ratio=1, penalties=penalties).fit(X, y)
    theirs = LassoCV(cv=cv, alphas=penalties, tol=1e-12).fit(X, y)
    assert_allclose(ours.scores_**2, theirs.mse_path_, rtol=1e-4)


def test_an_exposure_inside_a_search():
    X, y = problem("poisson")
    years = 1.0 + np.arange(len(y)) % 3
    search = GridSearchCV(PoissonRegressor(), {"l2": [0.1]}, cv=KFold(2), error_score="raise")
    with sklearn.config_context(enable_metadata_routing=True):
        routed = search.fit(X, y, exposure=years).cv_results_["split0_test_score"][0]
    model = PoissonRegressor(l2=0.1).fit(X[300:], y[300:], exposure=years[300:])
    assert_allclose(routed, model.score(X[:300], y[:300], exposure=years[:300]))
    with pytest.warns(FitWarning, match="enable_metadata_routing"):
        unrouted = search.fit(X, y, exposure=years).cv_results_["split0_test_score"][0]
    assert_allclose(unrouted, model.score(X[:300], y[:300], exposure=2.0))
